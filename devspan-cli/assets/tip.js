// The tooltip, for a mouse, a finger and the keyboard.

/**
 * Shows `lines` above a point of the window, or below it where there is no room.
 * @param {string[]} lines
 * @param {number} x
 * @param {number} y
 */
function showTip(lines, x, y) {
  const tip = byId("tip");
  tip.textContent = lines.join("\n");
  tip.hidden = false;
  tip.style.left = "0";
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = y - tip.offsetHeight - 12;
  // In the page's coordinates, so that it stays with its target while that scrolls into view.
  tip.style.left = `${Math.max(0, Math.min(x + 12, room))}px`;
  tip.style.top = `${scrollY + (above > 0 ? above : y + 20)}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}

/**
 * @param {HTMLElement | SVGElement} target
 * @param {(event: PointerEvent) => void} show
 */
function onPointing(target, show) {
  target.onpointermove = target.onpointerdown = (event) => {
    event.stopPropagation();
    show(event);
  };
  // A finger leaves as soon as it is lifted. Its tip stays until the next touch.
  target.onpointerleave = (event) => event.pointerType === "touch" || hideTip();
  target.onblur = () => target.matches(":hover") || hideTip();
}

/**
 * Shows `lines` while `target` is pointed at or has the keyboard's focus.
 * @template {HTMLElement | SVGElement} T
 * @param {T} target
 * @param {() => string[]} lines
 */
function withTip(target, lines) {
  onPointing(target, (event) => showTip(lines(), event.clientX, event.clientY));
  target.onfocus = () => {
    const { left, top } = target.getBoundingClientRect();
    if (target.matches(":focus-visible")) showTip(lines(), left, top + 8);
  };
  return target;
}

/**
 * Lets each of a plot's stops be read: the nearest by pointing, and all in turn with the arrow keys.
 * @param {SVGElement} svg
 * @param {Stop[]} stops From left to right.
 */
function withStops(svg, stops) {
  const cursor = shape("path", { class: "cursor" });
  svg.prepend(cursor);
  let current = 0;

  /** @param {number} at */
  const show = (at) => {
    current = Math.max(0, Math.min(stops.length - 1, at));
    const { x, lines } = stops[current];
    const { left, top } = svg.getBoundingClientRect();
    cursor.setAttribute("d", `M${x},0V${PLOT.floor}`);
    showTip(lines(), left + x, top + 8);
  };

  onPointing(svg, (event) => {
    const { left, top } = svg.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    const reach = event.pointerType === "touch" ? 20 : 7;
    /** @param {Stop} stop A ring within reach comes before any point. */
    const distance = (stop) => {
      if (stop.ring === undefined) return reach + Math.abs(stop.x - x);
      const direct = Math.hypot(stop.x - x, stop.ring - y);
      return direct < reach ? direct : Infinity;
    };
    show(stops.reduce((best, stop, at) => (distance(stop) < distance(stops[best]) ? at : best), 0));
  });

  svg.tabIndex = 0;
  svg.onfocus = () => svg.matches(":focus-visible") && show(current);
  svg.onkeydown = (event) => {
    const rings = stops.flatMap((stop, at) => (stop.ring === undefined ? [] : [at]));
    /** @type {Record<string, number>} */
    const targets = {
      ArrowLeft: current - 1,
      ArrowRight: current + 1,
      ArrowUp: rings.find((at) => at > current) ?? rings[0] ?? current,
      ArrowDown: rings.filter((at) => at < current).at(-1) ?? rings.at(-1) ?? current,
      Home: 0,
      End: stops.length - 1,
    };
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    show(targets[event.key]);
  };
  return svg;
}
