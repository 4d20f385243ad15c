// What the reader has chosen, and the sections that follow from it.

/** How many labels are plotted unasked. They go by self time, or they would be one chain of callers. */
const PLOTTED_LABELS = 4;

/** @type {Clock[]} */
const CLOCKS = ["host", "device", "active"];

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent ?? "");

const menu = /** @type {HTMLSelectElement} */ (byId("profiler"));
const search = /** @type {HTMLInputElement} */ (byId("search"));

const view = {
  profile: data.profilers[0],
  clock: data.clock,
  /** The name of a label to plot besides the largest ones. */
  chosen: "",
};

/**
 * The rows, largest first.
 * @param {(row: Row) => number | undefined} size
 */
function rowsBy(size) {
  return [...view.profile.rows].sort((a, b) => (size(b) ?? -1) - (size(a) ?? -1));
}

/**
 * Its self time on the chosen clock, less the time in which its thread is known to have waited.
 * @param {Row} row
 */
function ownWork(row) {
  const own = row[view.clock]?.self_ns;
  return own && view.clock === "host" ? own - (row.waiting_ns ?? 0) : own;
}

/**
 * Its single calls on the chosen clock.
 * @param {Row} row
 */
function callsOf(row) {
  return view.clock === "active" ? null : row[view.clock];
}

/** @param {string} name */
function choose(name) {
  view.chosen = name;
  drawStrips();
}

function drawFacts() {
  const { iterations, windows, unit, is_mixed, wall_ns } = view.profile;
  const sum = data.ranks.length > 0 ? `, all ${data.peers[1]}` : "";
  const counts = [[`Iterations${sum}`, whole(iterations)], [`Windows${sum}`, whole(windows)]];
  const shown = is_mixed ? counts : [counts[unit === "window" ? 1 : 0]];
  const facts = [...shown, [`Wall time${sum}`, time(wall_ns)], ...activityFacts(view.profile), ...data.facts];
  byId("facts").replaceChildren(...facts.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))));
}

/**
 * @param {HTMLElement} name
 * @param {(((width: number) => SVGElement) | string)[]} plots Each is drawn, or says why it is not.
 * @param {string} note
 */
function addStrip(name, plots, note = "") {
  const boxes = plots.map(() => element("div", "plot faint"));
  byId("strips").append(element("div", "strip", name, ...boxes, element("small", "note", note)));
  plots.forEach((plot, at) => boxes[at].append(typeof plot === "string" ? plot : plot(boxes[at].clientWidth)));
}

/**
 * @param {Row} row
 * @param {boolean} hasTimelines
 */
function addLabelStrip(row, hasTimelines) {
  const { clock, profile: { unit } } = view;
  const calls = callsOf(row);
  const [stats, timeline, histogram] = [row[clock], row.timelines[clock], row.histograms[clock]];
  const sums = [stats && marked(stats), row.count > 0 && counted(row.count, "call")].filter(Boolean).join(" in ");
  const name = element("div", "name", element("b", "named", ...nameParts(row.name)), element("small", "", sums));
  name.classList.toggle("chosen", row.name === view.chosen);
  const missing = !stats ? `No ${clock} time.`
    : row.is_sum ? "Each of its keys has a plot of its own."
    : row.is_plotted[clock] ? `No finished ${unit} has its whole ${clock} time.`
    : "Only the largest labels are plotted. Pick this one with --filter.";
  const rest = hasTimelines && row.unfinished?.total_ns[clock];
  const restCalls = row.unfinished?.count ? ` in ${counted(row.unfinished.count, "call")}` : "";
  addStrip(withTip(coloured(name, row.name), () => [row.name, sums]), [
    !hasTimelines ? "" : timeline ? (width) => plotTimeline(timeline, unit, data.ranks, width) : missing,
    calls && histogram ? (width) => plotHistogram(histogram, calls, width) : "",
  ], rest ? `Not plotted: ${time(rest)}${restCalls} of the unfinished ${unit}.` : "");
}

function drawStrips() {
  const { profile, clock, chosen } = view;
  const [wall, kind] = clock === "active" ? [profile.active, "active time"] : [profile.wall, "wall time"];
  const { unit } = profile;
  const others = unit === "window" ? "iterations" : "windows";
  const hasTimelines = (profile.wall?.points.length ?? 0) > 1;
  const hasWaits = clock === "host" && profile.rows.some((row) => row.waiting_ns);
  byId("period").textContent = `Time per ${unit}${profile.is_mixed ? `, without the ${others}` : ""}`;
  byId("ranking").textContent = hasWaits ? "by self time, less waiting" : "by self time";
  byId("plots-section").classList.toggle("timeless", !hasTimelines);
  byId("timeless").textContent = hasTimelines ? ""
    : profile.iterations + profile.windows > 0 ? `There is only one ${unit}, so nothing is plotted over time.`
    : "This run has no iterations, so nothing is plotted over time. log_summary() ends one, and DEVSPAN_WINDOW=1s cuts windows.";
  byId("strips").replaceChildren();
  if (wall && hasTimelines) {
    const name = element("div", "name wall", element("b", "", `whole ${unit}`), element("small", "", kind));
    addStrip(name, [(width) => plotTimeline(wall, unit, data.ranks, width)]);
  }
  const rows = rowsBy(ownWork);
  const largest = rows.filter((row) => !row.is_sum && (clock === "active" ? row.active?.total_ns : row[clock])).slice(0, PLOTTED_LABELS);
  for (const row of rows.filter((row) => row.name === chosen || largest.includes(row))) addLabelStrip(row, hasTimelines);
}

/** @type {Column<Row>} */
const LABEL_COLUMN = {
  title: "Label",
  value: (row) => row.name,
  show: ({ name }) => {
    const button = coloured(element("button", "label named", ...nameParts(name)), name);
    button.title = name;
    button.onclick = () => {
      choose(name);
      document.querySelector(".chosen")?.parentElement?.scrollIntoView({ block: "nearest" });
    };
    return button;
  },
};

function drawTotals() {
  const { clock, profile } = view;
  const sought = search.value.trim().toLowerCase();
  /** @param {string} name */
  const isSought = (name) => name.toLowerCase().includes(sought);
  const rows = rowsBy((row) => row[clock]?.total_ns).filter((row) => isSought(row.name));
  drawRows(rows, clock, LABEL_COLUMN);
  drawLegend(rows, clock, data.advice);
  drawPlaces(profile.printed, isSought);
  drawSlowest(rows, LABEL_COLUMN);
  drawRanks(rows, clock, LABEL_COLUMN, data.peers);
}

function drawEvents() {
  const { events } = view.profile;
  /** @param {number} value */
  const rounded = (value) => `${Number.isInteger(value) ? value : Number(value.toPrecision(4))}`;
  byId("events-section").hidden = events.length === 0;
  drawTable("events", events, [
    { title: "Event", value: (event) => event.name },
    figureColumn("Count", (event) => event.count, whole),
    figureColumn("Total", (event) => event.durations?.total_ns),
    figureColumn("Longest", (event) => event.durations?.max_ns),
    figureColumn("Last", (event) => event.scalars?.last, rounded),
    figureColumn("Mean", (event) => event.scalars?.mean, rounded),
    figureColumn("Min", (event) => event.scalars?.min, rounded),
    figureColumn("Max", (event) => event.scalars?.max, rounded),
  ]);
}

/** @param {Clock} clock */
function showClock(clock) {
  view.clock = document.body.className = clock;
  for (const id of CLOCKS) byId(id).ariaPressed = String(id === clock);
  drawGraphs();
  drawTotals();
}

function drawGraphs() {
  hideTip();
  drawFlame(view.profile.tree, view.clock, choose);
  drawStrips();
}

/** @param {Profile} profile */
function showProfile(profile) {
  view.profile = profile;
  zoomed = [];
  findSharedStarts(profile.rows);
  /** @param {Clock} clock */
  const has = (clock) => clock === "host" || profile.rows.some((row) => row[clock]);
  for (const clock of CLOCKS) {
    byId(clock).toggleAttribute("disabled", !has(clock));
    byId(clock).title = has(clock) ? "" : lacking(clock);
  }
  drawFacts();
  drawFindings(profile.findings, data.peers);
  byId("straggler").textContent = profile.straggler;
  drawOpen(profile.open, data.peers);
  drawKernels(profile.kernels);
  drawGpus(profile.activity_per_rank, data.peers);
  drawEvents();
  showClock(has(view.clock) ? view.clock : "host");
}

/** The address holds the reader's choices, so that Back, a reload and a link all show the same. */
function remember() {
  const choices = new URLSearchParams({ profiler: `${menu.selectedIndex}`, clock: view.clock, find: search.value });
  try {
    history.replaceState(null, "", `#${choices}`);
  } catch {
    // A sandboxed frame has no address of its own.
  }
}

function recall() {
  const choices = new URLSearchParams(location.hash.slice(1));
  const at = Number(choices.get("profiler"));
  menu.selectedIndex = at in data.profilers ? at : 0;
  search.value = choices.get("find") ?? "";
  view.clock = CLOCKS.find((clock) => clock === choices.get("clock")) ?? data.clock;
  showProfile(data.profilers[menu.selectedIndex]);
}

/** @param {() => void} change */
function remembered(change) {
  return () => {
    change();
    remember();
  };
}

function start() {
  document.title = `${data.title} · devspan`;
  byId("title").textContent = data.title;
  byId("warnings").append(...data.warnings.map((warning) => element("li", "", warning)));
  for (const place of document.querySelectorAll(".peer")) place.textContent = data.peers[0];

  menu.append(...data.profilers.map(({ name }) => new Option(name ?? "global profiler")));
  menu.hidden = data.profilers.every(({ name }) => name === null);
  menu.onchange = remembered(() => showProfile(data.profilers[menu.selectedIndex]));
  for (const clock of CLOCKS) byId(clock).onclick = remembered(() => showClock(clock));
  search.oninput = remembered(drawTotals);

  document.onpointerdown = hideTip;
  document.onkeydown = (event) => {
    if (event.key === "Escape") hideTip();
  };
  window.onhashchange = recall;
  recall();

  // A phone changes the height whenever it scrolls, and a new drawing would lose the focus.
  let width = innerWidth;
  window.onresize = () => {
    if (innerWidth !== width) drawGraphs();
    width = innerWidth;
  };
}

start();
