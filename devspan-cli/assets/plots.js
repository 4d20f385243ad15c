// A label's time over the iterations or windows, and the distribution of its calls.

const PLOT = { height: 68, top: 5, floor: 50, gutter: 46, bar: 6, ring: 3.5 };

/**
 * An empty plot whose horizontal axis runs from `left` to `width`.
 * @param {string} title
 * @param {number} left
 * @param {number} width
 * @param {[share: number, text: string][]} ticks
 */
function axes(title, left, width, ticks) {
  const svg = shape("svg", { width, height: PLOT.height, role: "application", "aria-label": `${title}. The arrow keys read it.` });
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

  const isMean = stride > 1 || ranks.length > 0;
  /** @type {Stop[]} */
  const stops = points.map(([iteration, nanos]) => ({
    x: x(iteration),
    lines: () => [
      stride > 1 ? `${capitalised(unit)}s ${iteration} to ${iteration + stride - 1}` : `${capitalised(unit)} ${iteration}`,
      nanos === null ? "unknown" : (isMean ? "mean " : "") + time(nanos),
    ],
  }));

  /** @type {[x: number, y: number][]} */
  const rings = [];
  const apart = 2 * PLOT.ring + 2;
  for (const { iteration, file, nanos } of [...outliers].sort((a, b) => a.iteration - b.iteration)) {
    // A ring that would cover another moves aside, towards the side that has more room.
    const [cy, step] = [y(nanos), x(iteration) > width - apart * outliers.length ? -1 : 1];
    let cx = x(iteration);
    while (rings.some(([x, y]) => Math.hypot(x - cx, y - cy) < apart)) cx += step;
    rings.push([cx, cy]);
    svg.append(shape("circle", { class: "outlier", cx, cy, r: PLOT.ring }));
    const where = ranks.length > 0 ? ` of ${ranks[file]}` : "";
    stops.push({ x: cx, ring: cy, lines: () => [`Outlier: ${unit} ${iteration}${where}`, time(nanos)] });
  }
  return withStops(svg, stops.sort((a, b) => a.x - b.x));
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
  const ticks = bars > 1 ? [[0, time(stats.min_ns)], [1, time(stats.max_ns)]] : [];
  if (width > 200 || bars === 1) ticks.push([0.5, lengthAt(0.5)]);
  const svg = axes("Length of a call", 0, width, ticks);
  const most = Math.max(...counts);
  const thickness = Math.min(width / bars - 1, 2 * PLOT.bar);
  const stops = counts.flatMap((calls, at) => {
    if (calls === 0) return [];
    const [x, height] = [((at + 0.5) * width) / bars, Math.max(2, (calls / most) * (PLOT.floor - PLOT.top))];
    svg.append(shape("rect", { class: "bar", x: x - thickness / 2, y: PLOT.floor - height, width: thickness, height }));
    const ends = new Set([lengthAt(at / bars), lengthAt((at + 1) / bars)]);
    return [{ x, lines: () => [counted(calls, "call"), `about ${[...ends].join(" to ")}`] }];
  });
  return stops.length > 0 ? withStops(svg, stops) : svg;
}
