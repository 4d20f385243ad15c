// What the reader has chosen, and the sections that follow from it.

/** How many labels are plotted unasked. They go by self time, or they would be one chain of callers. */
const PLOTTED_LABELS = 4;

/** @type {Clock[]} */
const CLOCKS = ["host", "device", "active"];

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent ?? "");

const view = {
  profile: data.profilers[0],
  clock: data.clock,
  /** The name of a label to plot besides the largest ones. */
  chosen: "",
};

/**
 * The rows, largest first on the chosen clock.
 * @param {Sum} sum
 */
function rowsBy(sum) {
  /** @param {Row} row */
  const size = (row) => row[view.clock]?.[sum] ?? -1;
  return [...view.profile.rows].sort((a, b) => size(b) - size(a));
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
  const sum = data.ranks.length > 0 ? ", all ranks" : "";
  const counts = [[`Iterations${sum}`, whole(iterations)], [`Windows${sum}`, whole(windows)]];
  const shown = is_mixed ? counts : [counts[unit === "window" ? 1 : 0]];
  const facts = [...shown, [`Wall time${sum}`, time(wall_ns)], ...activityFacts(view.profile), ...data.facts];
  byId("facts").replaceChildren(...facts.map(([name, value]) =>
    withTip(element("div", "", element("dt", "", name), element("dd", "", value)), () => [name, value])));
}

/**
 * @param {HTMLElement} name
 * @param {(((width: number) => SVGElement) | string)[]} plots Each is drawn, or says why it is not.
 */
function addStrip(name, plots) {
  const boxes = plots.map(() => element("div", "plot faint"));
  byId("strips").append(element("div", "strip", name, ...boxes));
  plots.forEach((plot, at) => boxes[at].append(typeof plot === "string" ? plot : plot(boxes[at].clientWidth)));
}

function drawStrips() {
  const { profile, clock, chosen } = view;
  const [wall, kind] = clock === "active" ? [profile.active, "active time"] : [profile.wall, "wall time"];
  const { unit } = profile;
  const others = unit === "window" ? "iterations" : "windows";
  byId("period").textContent = `Time per ${unit}${profile.is_mixed ? `, without the ${others}` : ""}`;
  byId("strips").replaceChildren();
  if (wall) {
    const name = element("div", "name wall", element("b", "", `whole ${unit}`), element("small", "", kind));
    addStrip(name, [(width) => plotTimeline(wall, unit, data.ranks, width)]);
  }
  /** @param {Row} row */
  const hasTime = (row) => (clock === "active" ? row.active?.total_ns : row[clock]);
  for (const row of rowsBy("self_ns").filter((row, at) => row.name === chosen || (at < PLOTTED_LABELS && hasTime(row)))) {
    const calls = callsOf(row);
    const [stats, timeline, histogram] = [row[clock], row.timelines[clock], row.histograms[clock]];
    const sums = [stats && marked(stats), row.count > 0 && counted(row.count, "call")].filter(Boolean).join(" in ");
    const name = element("div", row.name === chosen ? "name chosen" : "name", element("b", "", row.name), element("small", "", sums));
    const missing = !stats ? `No ${clock} time.`
      : row.is_plotted[clock] ? `No finished ${unit} has its whole ${clock} time.`
      : "Only the largest labels are plotted. Pick this one with --filter.";
    addStrip(withTip(coloured(name, row.name), () => [row.name, sums]), [
      timeline ? (width) => plotTimeline(timeline, unit, data.ranks, width) : missing,
      calls && histogram ? (width) => plotHistogram(histogram, calls, width) : "",
    ]);
  }
}

/** @type {Column<Row>} */
const LABEL_COLUMN = {
  title: "Label",
  value: (row) => row.name,
  show: ({ name }) => {
    const button = coloured(element("button", "label", name), name);
    button.title = name;
    button.onclick = () => {
      choose(name);
      document.querySelector(".chosen")?.parentElement?.scrollIntoView({ block: "nearest" });
    };
    return button;
  },
};

/**
 * @param {string} title
 * @param {Clock} clock
 * @param {Sum} sum
 * @returns {Column<Row>}
 */
function sumColumn(title, clock, sum) {
  return { title, value: (row) => row[clock]?.[sum], show: (row) => (row[clock] ? marked(row[clock], sum) : "") };
}

/** @param {string} verdict */
function badge(verdict) {
  const made = element("span", "verdict", verdict);
  made.dataset.verdict = verdict;
  return made;
}

function drawRows() {
  const { clock } = view;
  const sought = /** @type {HTMLInputElement} */ (byId("search")).value.toLowerCase();
  const rows = rowsBy("total_ns").filter((row) => row.name.toLowerCase().includes(sought));
  const which = clock[0].toUpperCase() + clock.slice(1);
  /** @type {Column<Row>} */
  const share = {
    title: `${which} share`,
    value: (row) => row.shares[clock],
    show: ({ [clock]: stats, shares: { [clock]: part } }) =>
      stats && part !== null ? `${marks(stats)}${percent(part)}` : "",
  };
  drawTable("rows", rows, [
    LABEL_COLUMN,
    figureColumn("Calls", (row) => row.count || undefined, whole),
    sumColumn("Host", "host", "total_ns"),
    sumColumn("Device", "device", "total_ns"),
    ...activityColumns((/** @type {Row} */ row) => row.activity),
    share,
    sumColumn("Self", clock, "self_ns"),
    figureColumn("Mean", (row) => callsOf(row)?.mean_ns),
    figureColumn("Median", (row) => callsOf(row)?.p50_ns),
    figureColumn("p99", (row) => callsOf(row)?.p99_ns),
    figureColumn("Max", (row) => callsOf(row)?.max_ns),
    { title: "Verdict", value: (row) => row.verdict, show: (row) => badge(row.verdict ?? "") },
    { title: "Notes", value: (row) => row.notes },
  ]);

  drawSlowest(rows, LABEL_COLUMN);

  const verdicts = new Set(rows.flatMap((row) => row.verdict ?? []));
  const legend = [...verdicts].map((verdict) => element("li", "", badge(verdict), ` ${data.advice[verdict]}`));
  const times = rows.flatMap((row) => [row.host ?? [], row.device ?? []].flat());
  if (times.some((stats) => stats.is_partial)) {
    legend.push(element("li", "", "≥ Only some of the calls have a time on this clock."));
  }
  if (rows.some((row) => row.activity?.is_partial)) {
    legend.push(element("li", "", "≥ Some records were lost or had not come, or kernels were off for some of the calls."));
  }
  if (times.some((stats) => stats.self_is_estimate)) {
    legend.push(element("li", "", "~ Estimated from a sample of the calls."));
  }
  if (rows.some((row) => row.notes?.includes("overhead"))) {
    legend.push(element("li", "", "overhead: devspan costs over 5% of this time."));
  }
  byId("legend").replaceChildren(...legend);
}

function drawRanks() {
  /** @param {Row} row */
  const spread = (row) => row.ranks?.[view.clock];
  const rows = rowsBy("total_ns").filter(spread);
  byId("ranks-section").hidden = rows.length === 0;
  byId("straggler").textContent = view.profile.straggler;
  drawTable("ranks", rows, [
    LABEL_COLUMN,
    figureColumn("Ranks", (row) => spread(row)?.ranks, whole),
    figureColumn("Min", (row) => spread(row)?.min_ns),
    figureColumn("Median", (row) => spread(row)?.median_ns),
    figureColumn("Max", (row) => spread(row)?.max_ns),
    { title: "Slowest", value: (row) => spread(row)?.slowest },
  ]);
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
  drawFlame(view.profile.tree, clock, choose);
  drawRows();
  drawRanks();
  drawStrips();
}

/** @param {Profile} profile */
function showProfile(profile) {
  view.profile = profile;
  /** @param {Clock} clock */
  const has = (clock) => clock === "host" || profile.rows.some((row) => row[clock]);
  for (const clock of CLOCKS) {
    byId(clock).toggleAttribute("disabled", !has(clock));
    byId(clock).title = has(clock) ? "" : lacking(clock);
  }
  drawFacts();
  drawFindings(profile.findings);
  drawOpen(profile.open);
  drawKernels(profile.kernels);
  drawGpus(profile.activity_per_rank);
  drawEvents();
  showClock(has(view.clock) ? view.clock : "host");
}

function start() {
  document.title = `${data.title} · devspan`;
  byId("title").textContent = data.title;
  byId("warnings").append(...data.warnings.map((warning) => element("li", "", warning)));

  const profilers = /** @type {HTMLSelectElement} */ (byId("profiler"));
  profilers.append(...data.profilers.map(({ name }) => new Option(name ?? "global profiler")));
  profilers.hidden = data.profilers.every(({ name }) => name === null);
  profilers.onchange = () => showProfile(data.profilers[profilers.selectedIndex]);

  for (const clock of CLOCKS) byId(clock).onclick = () => showClock(clock);
  byId("search").oninput = drawRows;
  window.onresize = drawStrips;
  showProfile(view.profile);
}

start();
