// The tables of totals: by label, by place in the call tree, and by rank.

/**
 * @param {string} title
 * @param {Clock} clock
 * @param {Sum} sum
 * @returns {Column<Row>}
 */
function sumColumn(title, clock, sum) {
  return { title, value: (row) => row[clock]?.[sum], show: (row) => (row[clock] ? marked(row[clock], sum) : "") };
}

/**
 * @param {string} title
 * @param {"bytes" | "flops" | "items"} work
 * @param {string} unit
 * @returns {Column<Row>}
 */
function rateColumn(title, work, unit) {
  return figureColumn(title, (row) => row[work]?.per_second ?? undefined, (perSecond) => rate(perSecond) + unit);
}

/** @param {string} verdict */
function badge(verdict) {
  const made = element("span", "verdict", verdict);
  made.dataset.verdict = verdict;
  return made;
}

/**
 * @param {Row[]} rows
 * @param {Clock} clock
 * @param {Column<Row>} labelColumn
 */
function drawRows(rows, clock, labelColumn) {
  /** @param {Row} row */
  const calls = (row) => (clock === "active" ? null : row[clock]);
  drawTable("rows", rows, [
    labelColumn,
    figureColumn("Calls", (row) => row.count || undefined, whole),
    sumColumn("Host", "host", "total_ns"),
    { title: "CPU", value: (row) => row.cpu?.total_ns, show: ({ cpu }) => (cpu ? marked({ ...cpu, self_ns: 0 }) : "") },
    { title: "Busy", value: (row) => row.busy?.total_ns, show: ({ busy }) => (busy ? marked(busy) : "") },
    sumColumn("Device", "device", "total_ns"),
    ...activityColumns((/** @type {Row} */ row) => row.activity),
    {
      id: "share",
      title: `${capitalised(clock)} share`,
      value: (row) => row.shares[clock],
      show: ({ [clock]: stats, shares: { [clock]: part } }) => (stats && part !== null ? `${marks(stats)}${percent(part)}` : ""),
    },
    sumColumn("Self", clock, "self_ns"),
    figureColumn("Waiting", (row) => (clock === "host" ? (row.waiting_ns ?? undefined) : undefined)),
    figureColumn("Mean", (row) => calls(row)?.mean_ns),
    figureColumn("Median", (row) => calls(row)?.p50_ns),
    figureColumn("p99", (row) => calls(row)?.p99_ns),
    figureColumn("Max", (row) => calls(row)?.max_ns),
    rateColumn("Bytes", "bytes", "B/s"),
    figureColumn("Of peak", (row) => row.bytes?.share_of_peak ?? undefined, percent),
    rateColumn("Flops", "flops", "FLOP/s"),
    rateColumn("Items", "items", "/s"),
    figureColumn("Lag in", (row) => row.lag?.at_start_ns),
    figureColumn("Lag out", (row) => row.lag?.at_end_ns),
    { title: "Verdict", value: (row) => row.verdict, show: (row) => badge(row.verdict ?? "") },
    { title: "Notes", value: (row) => row.notes },
  ]);
}

/**
 * @param {Row[]} rows
 * @param {Clock} clock
 * @param {Record<string, string>} advice
 */
function drawLegend(rows, clock, advice) {
  const verdicts = new Set(rows.flatMap((row) => row.verdict ?? []));
  const times = rows.flatMap((row) => [row.host ?? [], row.device ?? []].flat());
  /** @type {[boolean, string][]} */
  const notes = [
    [rows.some((row) => row.is_sum), "[*] The sum of that label's keys."],
    [times.some((stats) => stats.is_partial) || rows.some((row) => row.cpu?.is_partial), "≥ Only some of the calls have a time on this clock."],
    [rows.some((row) => row.activity?.is_partial), "≥ Some records were lost or had not come, or kernels were off for some of the calls."],
    [times.some((stats) => stats.self_is_estimate), "~ Estimated from a sample of the calls."],
    [clock === "host" && rows.some((row) => row.waiting_ns !== null), "Waiting: about this much of the self time, its thread did not run. CPU time tells that, or else the busiest thread of its children."],
    [rows.some((row) => row.balance), "even: the mean thread's time in its children, as a share of the busiest thread's."],
    [rows.some((row) => row.notes?.includes("overhead")), "overhead: devspan costs over 5% of this time."],
  ];
  byId("legend").replaceChildren(
    ...[...verdicts].map((verdict) => element("li", "", badge(verdict), ` ${advice[verdict]}`)),
    ...notes.filter(([isShown]) => isShown).map(([, note]) => element("li", "", note)),
  );
}

/**
 * The terminal's table. A label can have another verdict in each of its places.
 * @param {Printed} printed
 * @param {(name: string) => boolean} isSought
 */
function drawPlaces({ columns, notes }, isSought) {
  const labels = columns[0]?.cells ?? [];
  const found = [...labels.keys()].filter((at) => at > 0 && isSought(labels[at]));
  byId("places-section").hidden = labels.length === 0;
  /** @type {(tag: string, at: number) => HTMLElement} */
  const line = (tag, at) => element("tr", "", ...columns.map(({ is_words, cells }, column) => {
    if (at > 0 && column === 0) {
      const name = cells[at].replace(/^[ │├└─]*/, "");
      const branches = element("span", "branches", cells[at].slice(0, cells[at].length - name.length));
      return element(tag, "words", withTip(element("span", "branch named", branches, ...nameParts(name)), () => [name]));
    }
    const isVerdict = at > 0 && cells[0] === "verdict" && cells[at] !== "";
    return element(tag, is_words ? "words" : "", isVerdict ? badge(cells[at]) : cells[at]);
  }));
  const lines = found.slice(0, MOST_TABLE_ROWS).map((at) => line("td", at));
  fillTable("places", line("th", 0), lines, found.length);
  byId("places-legend").replaceChildren(...notes.map((note) => element("li", "", note)));
}

/**
 * @param {Row[]} rows
 * @param {Clock} clock
 * @param {Column<Row>} labelColumn
 * @param {Peers} peers
 */
function drawRanks(rows, clock, labelColumn, [, many]) {
  /** @param {Row} row */
  const spread = (row) => row.ranks?.[clock];
  /** @param {Row} row */
  const waited = (row) => (clock === "active" && row.ranks?.waited?.max_ns ? row.ranks.waited : undefined);
  const listed = rows.filter(spread);
  byId("ranks-section").hidden = listed.length === 0;
  drawTable("ranks", listed, [
    labelColumn,
    figureColumn(capitalised(many), (row) => spread(row)?.ranks, whole),
    figureColumn("Min", (row) => spread(row)?.min_ns),
    figureColumn("Median", (row) => spread(row)?.median_ns),
    figureColumn("Max", (row) => spread(row)?.max_ns),
    { title: "Slowest", value: (row) => spread(row)?.slowest },
    figureColumn("Least waited", (row) => waited(row)?.min_ns),
    figureColumn("Median waited", (row) => waited(row)?.median_ns),
    figureColumn("Most waited", (row) => waited(row)?.max_ns),
    { title: "Waited most", value: (row) => waited(row)?.slowest },
  ]);
}
