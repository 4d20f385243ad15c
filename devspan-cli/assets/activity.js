// What the GPU really did: findings, kernels, and the columns that rows and ranks share.

/**
 * A figure that is only a lower bound where its activity is partial.
 * @template T
 * @param {string} title
 * @param {(item: T) => Activity | null} activityOf
 * @param {(activity: Activity, item: T) => number | undefined} figure
 * @param {(value: number) => string} format
 * @returns {Column<T>}
 */
function activityColumn(title, activityOf, figure, format = time) {
  /** @param {T} item */
  const value = (item) => {
    const activity = activityOf(item);
    return activity && figure(activity, item);
  };
  return { title, value, show: (item) => (activityOf(item)?.is_partial ? "≥" : "") + format(value(item) ?? 0) };
}

/**
 * @template T
 * @param {(item: T) => Activity | null} activityOf
 * @returns {Column<T>[]}
 */
function activityColumns(activityOf) {
  return [
    activityColumn("Active", activityOf, (activity) => activity.active_ns),
    figureColumn("Idle", (item) => activityOf(item)?.idle_share ?? undefined, percent),
    activityColumn("Launches", activityOf, (activity) => activity.launches, whole),
    activityColumn("Waited", activityOf, (activity) => activity.waited_ns || undefined),
  ];
}

/**
 * @param {Profile} profile
 * @returns {[name: string, value: string][]}
 */
function activityFacts({ activity, wall_ns }) {
  if (!activity) return [];
  const mark = activity.is_partial ? "≥" : "";
  const devices = activity.devices > 1 ? ` of ${activity.devices} devices` : "";
  const watched = activity.watched_ns < 0.99 * wall_ns ? ` in the ${time(activity.watched_ns)} watched` : "";
  const lost = activity.lost > 0 ? `, ${whole(activity.lost)} lost` : "";
  const share = `${mark}${percent(activity.active_share)}${devices}${watched}`;
  return [["GPU active", `${mark}${time(activity.active_ns)} (${share})${lost}`]];
}

/**
 * @param {Finding[]} findings
 * @param {Peers} peers
 */
function drawFindings(findings, [, many]) {
  byId("findings-section").hidden = findings.length === 0;
  byId("findings").replaceChildren(...findings.map((finding) => {
    const { place, title, evidence, advice, rank, ranks } = finding;
    const stake = element("div", "stake", element("b", "", time(finding.at_stake_ns)), element("small", "", percent(finding.share)));
    const whose = rank === null ? "" : ` ${rank}${ranks > 1 ? `, the worst of ${ranks} ${many}` : ""}`;
    const heading = element("div", "", coloured(element("b", "place", place), place), `: ${title}`, element("small", "", whose));
    return element("li", "", stake, element("div", "", heading, element("div", "faint", `${evidence}.`), advice));
  }));
}

/** @param {Kernel[]} kernels */
function drawKernels(kernels) {
  byId("kernels-section").hidden = kernels.length === 0;
  drawTable("kernels", kernels, [
    {
      title: "Kernel",
      value: (kernel) => kernel.short_name,
      show: (kernel) => withTip(element("button", "kernel label", kernel.short_name), () => [kernel.short_name, kernel.full_name]),
    },
    { title: "In", value: (kernel) => kernel.place, show: ({ place }) => coloured(element("span", "label named", ...nameParts(place)), place) },
    { title: "Runs", value: (kernel) => kernel.time.count, show: ({ time }) => marks(time) + whole(time.count) },
    { title: "Total", value: (kernel) => kernel.time.total_ns, show: (kernel) => marked(kernel.time) },
    figureColumn("Mean", (kernel) => kernel.time.mean_ns),
    figureColumn("Median", (kernel) => kernel.time.p50_ns),
    figureColumn("p99", (kernel) => kernel.time.p99_ns),
    figureColumn("Max", (kernel) => kernel.time.max_ns),
  ]);
}

/**
 * @param {RankActivity[]} ranks
 * @param {Peers} peers
 */
function drawGpus(ranks, [one]) {
  byId("gpus-section").hidden = ranks.length === 0;
  /** @param {RankActivity} rank */
  const itself = (rank) => rank;
  drawTable("gpus", ranks, [
    { title: capitalised(one), value: (rank) => rank.name },
    figureColumn("Devices", (rank) => rank.devices, whole),
    activityColumn("Active share", itself, (_, rank) => rank.active_share, percent),
    ...activityColumns(itself),
    figureColumn("Lost", (rank) => rank.lost || undefined, whole),
  ]);
}
