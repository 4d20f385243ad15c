// A label's time over the iterations or windows, and the distribution of its calls.

const PLOT = { height: 68, top: 5, floor: 50, gutter: 46, bar: 6 };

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

/**
 * An empty plot whose horizontal axis runs from `left` to `width`.
 * @param {string} title
 * @param {number} left
 * @param {number} width
 * @param {[share: number, text: string][]} ticks
 */
function axes(title, left, width, ticks) {
  const svg = shape("svg", { width, height: PLOT.height, role: "img", "aria-label": title });
  svg.append(shape("path", { class: "axis", d: `M${left},${PLOT.floor + 0.5}H${width}` }));
  for (const [share, text] of ticks) {
    const anchor = share === 0 ? "start" : share === 1 ? "end" : "middle";
    const x = left + share * (width - left);
    svg.append(shape("text", { x, y: PLOT.floor + 12, "text-anchor": anchor }, text));
  }
  return svg;
}

/**
 * @param {Timeline} timeline
 * @param {Unit} unit
 * @param {string[]} ranks
 * @param {number} width
 */
function plotTimeline({ stride, points, outliers }, unit, ranks, width) {
  const first = points[0][0];
  const last = Math.max(points[points.length - 1][0], ...outliers.map((point) => point.iteration));
  const span = Math.max(last - first, 1);
  const top = Math.max(1, ...points.map(([, nanos]) => nanos ?? 0), ...outliers.map((point) => point.nanos));
  /** @param {number} iteration */
  const x = (iteration) => PLOT.gutter + ((iteration - first) / span) * (width - PLOT.gutter);
  /** @param {number} nanos */
  const y = (nanos) => PLOT.floor - (nanos / top) * (PLOT.floor - PLOT.top);

  const steps = Math.min(span, width > 400 ? 4 : 1);
  const ticks = new Set(Array.from({ length: steps + 1 }, (_, at) => Math.round((at * (last - first)) / steps)));
  const svg = axes(`Time per ${unit}`, PLOT.gutter, width, [...ticks].map((at) => [at / span, `#${first + at}`]));
  const beside = { x: PLOT.gutter - 7, "text-anchor": "end" };
  svg.append(shape("text", { ...beside, y: PLOT.top + 4 }, time(top)), shape("text", { ...beside, y: PLOT.floor }, "0"));

  // An unknown time breaks the line.
  /** @type {[number, number][][]} */
  const stretches = [[]];
  for (const [iteration, nanos] of points) {
    if (nanos === null) stretches.push([]);
    else stretches[stretches.length - 1].push([x(iteration), y(nanos)]);
  }
  for (const stretch of stretches.filter((stretch) => stretch.length > 0)) {
    const line = `M${stretch.join("L")}h0`;
    svg.append(shape("path", { class: "area", d: `${line}V${PLOT.floor}H${stretch[0][0]}Z` }));
    svg.append(shape("path", { class: "curve", d: line }));
  }

  for (const { iteration, file, nanos } of outliers) {
    const ring = shape("circle", { class: "outlier", cx: x(iteration), cy: y(nanos), r: 3.5 });
    const where = ranks.length > 0 ? ` of ${ranks[file]}` : "";
    svg.append(withTip(ring, () => [`Outlier: ${unit} ${iteration}${where}`, time(nanos)]));
  }

  return withTip(svg, (event) => {
    const pointer = event.clientX - svg.getBoundingClientRect().left;
    const [iteration, nanos] = points.reduce((best, point) =>
      Math.abs(x(point[0]) - pointer) < Math.abs(x(best[0]) - pointer) ? point : best);
    const title = unit === "window" ? "Window" : "Iteration";
    const which = stride > 1 ? `${title}s ${iteration} to ${iteration + stride - 1}` : `${title} ${iteration}`;
    const isMean = stride > 1 || ranks.length > 0;
    return [which, nanos === null ? "unknown" : (isMean ? "mean " : "") + time(nanos)];
  });
}

/**
 * The lengths are on a logarithmic axis.
 * @param {Histogram} histogram
 * @param {Stats} stats
 * @param {number} width
 */
function plotHistogram(histogram, stats, width) {
  const low = Math.log(Math.max(stats.min_ns, 1));
  const range = Math.log(Math.max(stats.max_ns, 1)) - low;
  // A bar is at least as wide as the widest bucket, or the gaps between buckets would show.
  const bars = Math.max(1, Math.floor(Math.min(width / PLOT.bar, range * 32)));
  /** @param {number} share */
  const lengthAt = (share) => time(Math.exp(low + share * range));

  /** @type {number[]} */
  const counts = new Array(bars).fill(0);
  for (const [middle, calls] of histogram) {
    const at = bars > 1 ? Math.floor(((Math.log(middle) - low) / range) * bars) : 0;
    counts[Math.max(0, Math.min(bars - 1, at))] += calls;
  }

  /** @type {[number, string][]} */
  const ticks = [[0, time(stats.min_ns)], [1, time(stats.max_ns)]];
  if (width > 200) ticks.push([0.5, lengthAt(0.5)]);
  const svg = axes("Length of a call", 0, width, ticks);
  const most = Math.max(...counts);
  counts.forEach((calls, at) => {
    if (calls === 0) return;
    const height = Math.max(2, (calls / most) * (PLOT.floor - PLOT.top));
    const box = { x: (at * width) / bars, y: PLOT.floor - height, width: width / bars - 1, height };
    const lengths = `about ${lengthAt(at / bars)} to ${lengthAt((at + 1) / bars)}`;
    svg.append(withTip(shape("rect", { class: "bar", ...box }), () => [counted(calls, "call"), lengths]));
  });
  return svg;
}
