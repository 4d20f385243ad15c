// Names that stay apart where room is short: the start that one shares with another gives way first.

/** A shorter start is not worth an ellipsis. */
const SHORTEST_SHARED_START = 10;

/**
 * How much of each label gives way.
 * @type {Map<string, number>}
 */
const sharedStarts = new Map();

/** @param {Row[]} rows */
function findSharedStarts(rows) {
  sharedStarts.clear();
  // A key says little without its label, so the two stay together.
  const labels = [...new Set(rows.map((row) => labelOf(row.name)))].sort();
  labels.forEach((label, at) => {
    const lengths = [labels[at - 1], labels[at + 1]].map((other) => commonLength(label, other ?? ""));
    sharedStarts.set(label, wordStart(label, Math.max(...lengths)));
  });
}

/** @param {string} name */
function labelOf(name) {
  return name.split("[")[0];
}

/**
 * @param {string} one
 * @param {string} other
 */
function commonLength(one, other) {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length += 1;
  return length;
}

/**
 * Where the word begins that has the letter at `index`, or 0 if too little comes before it.
 * @param {string} label
 * @param {number} index
 */
function wordStart(label, index) {
  const start = label.slice(0, index).replace(/[\p{L}\p{N}]{0,8}[\ud800-\udbff]?$/u, "").length;
  return start < SHORTEST_SHARED_START ? 0 : start;
}

/**
 * The contents for an element of the class `named`.
 * @param {string} name
 * @param {string} after
 */
function nameParts(name, after = "") {
  const cut = sharedStarts.get(labelOf(name)) ?? 0;
  const own = element("span", "own", name.slice(cut) + after);
  return cut > 0 ? [element("span", "shared", name.slice(0, cut)), own] : [own];
}
