// Elements and units. Users' text only ever becomes text nodes.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * Gives `target` the colour that `name` has all over the page.
 * @param {HTMLElement} target
 * @param {string} name
 */
function coloured(target, name) {
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + (letter.codePointAt(0) ?? 0)) % 1000003;
  target.style.setProperty("--hue", String((hash * 137) % 360));
  return target;
}

/**
 * As the terminal shows it: `812ns`, `41.2us`, `1.23s`.
 * @param {number} nanos
 */
function time(nanos) {
  if (nanos < 999.5) return `${Math.round(nanos)}ns`;
  const [size, unit] = nanos < 999.5e3 ? [1e3, "us"] : nanos < 999.5e6 ? [1e6, "ms"] : [1e9, "s"];
  const value = nanos / size;
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0) + unit;
}

/**
 * What goes before a sum that is only a lower bound or an estimate.
 * @param {Sums} stats
 * @param {Sum} sum
 */
function marks(stats, sum = "total_ns") {
  const isEstimate = sum === "total_ns" ? stats.is_estimate : stats.self_is_estimate;
  return (stats.is_partial ? "≥" : "") + (isEstimate ? "~" : "");
}

/**
 * @param {Sums} stats
 * @param {Sum} sum
 */
function marked(stats, sum = "total_ns") {
  return marks(stats, sum) + time(stats[sum]);
}

/** @param {number} count */
function whole(count) {
  return count.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share */
function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * As the terminal shows it: `0.500`, `812`, `1.25G`.
 * @param {number} perSecond
 */
function rate(perSecond) {
  const rounded = Number(perSecond.toPrecision(3));
  if (rounded < 1) return rounded < 0.01 ? rounded.toExponential(2) : rounded.toPrecision(3);
  const step = Math.min(5, Math.floor(Math.log10(rounded) / 3));
  return (rounded / 1000 ** step).toPrecision(3) + ["", "k", "M", "G", "T", "P"][step];
}

/** @param {string} word */
function capitalised(word) {
  return word[0].toUpperCase() + word.slice(1);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} text
 */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}
