// The call tree as a flame graph, roots at the top.

const FRAME_HEIGHT = 26;
/** In pixels. Narrower frames are gathered in one, and the keyboard passes over them. */
const NARROWEST_FRAME = 12;
/** Into how many groups a zoomed frame of others is split, while its members are still too narrow. */
const GROUPS = 8;

/**
 * The way from the roots to the frame that the reader zoomed into. It outlasts a change of clock.
 * @type {Frame[]}
 */
let zoomed = [];

/** @param {Clock} clock */
function lacking(clock) {
  return `No span has ${clock === "active" ? "an" : "a"} ${clock} time.`;
}

/**
 * @param {string} name
 * @param {Frame[]} children
 * @returns {Frame}
 */
function groupOf(name, children) {
  return { name, is_group: true, is_kernel: false, count: 0, waiting_ns: null, host: null, device: null, active: null, children };
}

/**
 * @param {Frame[]} roots
 * @param {Clock} clock
 * @param {(name: string) => void} choose
 */
function drawFlame(roots, clock, choose) {
  const all = groupOf("all spans", roots);
  const graph = byId("flame");

  // Children on other threads or streams can outlast their parent, so a width is not its total.
  /** @type {Map<Frame, number>} */
  const widths = new Map();
  /** @type {(frame: Frame) => number} */
  const widthOf = (frame) => {
    const own = frame[clock]?.self_ns ?? 0;
    const width = widths.get(frame) ?? frame.children.reduce((sum, child) => sum + widthOf(child), own);
    widths.set(frame, width);
    return width;
  };

  /** @param {Frame} frame */
  const waitingOf = (frame) => (clock === "host" ? (frame.waiting_ns ?? 0) : 0);

  /** @param {Frame} frame */
  const describe = (frame) => {
    const stats = frame[clock];
    const share = `${percent(widthOf(frame) / widthOf(all))} of the graph`;
    if (!stats) return [frame.name, share];
    if (frame.is_kernel) return [frame.name, `kernel, ${marked(stats)} in ${counted(frame.count, "run")}`, share];
    const waiting = waitingOf(frame) > 0 ? `, of which about ${time(waitingOf(frame))} waiting` : "";
    const sums = `total ${marked(stats)}, self ${marked(stats, "self_ns")}${waiting}`;
    return [frame.name, sums, counted(frame.count, "call"), share];
  };

  /**
   * Its children, widest first, with the narrow ones in groups.
   * @param {Frame} frame
   * @param {number} least The time that is just wide enough.
   * @param {boolean} isZoomed
   */
  const below = (frame, least, isZoomed) => {
    const children = frame.children.filter((child) => widthOf(child) > 0).sort((a, b) => widthOf(b) - widthOf(a));
    const wide = children.filter((child) => widthOf(child) >= least);
    const narrow = children.slice(wide.length);
    const isOthers = frame.is_group && frame !== all;
    if (isOthers && !isZoomed) return [];
    const size = isOthers ? Math.ceil(narrow.length / GROUPS) : narrow.length;
    for (let at = 0; at < narrow.length; at += size) {
      const members = narrow.slice(at, at + size);
      wide.push(members.length > 1 ? groupOf(`${whole(members.length)} others`, members) : members[0]);
    }
    return wide;
  };

  /** Gives the frame that fills the width. */
  const draw = () => {
    const trail = [all, ...zoomed.filter((frame) => widthOf(frame) > 0)];
    const full = widthOf(trail[trail.length - 1]);
    const least = (full * NARROWEST_FRAME) / Math.max(graph.clientWidth, 10 * NARROWEST_FRAME);
    /** @type {HTMLElement[]} */
    const boxes = [];
    let depth = 1;

    /** @type {(path: Frame[], left: number) => void} */
    const place = (path, left) => {
      const frame = path[path.length - 1];
      const isAncestor = path.length < trail.length;
      const share = isAncestor ? 1 : widthOf(frame) / full;
      if (widthOf(frame) < least / NARROWEST_FRAME) return;

      const stats = frame[clock];
      const isWaiting = stats !== null && waitingOf(frame) > stats.total_ns / 2;
      const figure = stats ? ` ${marked(stats)}${isWaiting ? ", mostly waiting" : ""}` : "";
      const box = element("button", "frame named", ...nameParts(frame.name, figure));
      box.style.cssText = `left:${100 * left}%;width:${100 * share}%;top:${FRAME_HEIGHT * (path.length - 1)}px`;
      box.classList.toggle("ancestor", isAncestor || frame.is_group === true);
      box.classList.toggle("kernel", frame.is_kernel);
      box.classList.toggle("waiting", isWaiting);
      // A group is the only way to its members.
      if (widthOf(frame) < least && !frame.is_group) box.tabIndex = -1;
      box.onclick = () => {
        zoomed = path.slice(1);
        if (!frame.is_group && !frame.is_kernel) choose(frame.name);
        const filling = draw();
        filling.focus();
        const { left, top } = filling.getBoundingClientRect();
        showTip(describe(frame), left, top + 8);
      };
      boxes.push(withTip(coloured(box, frame.name), () => describe(frame)));
      depth = Math.max(depth, path.length);

      for (const child of isAncestor ? [trail[path.length]] : below(frame, least, path.length === trail.length)) {
        place([...path, child], left);
        left += widthOf(child) / full;
      }
    };

    if (full > 0) place([all], 0);
    else boxes.push(element("span", "faint", lacking(clock)));
    graph.replaceChildren(...boxes);
    graph.style.height = `${FRAME_HEIGHT * depth}px`;
    return boxes[trail.length - 1];
  };
  draw();
}
