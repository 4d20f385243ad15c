// Makes the pages `activity`, `activity-ranks` and `lossy` in $PAGES.

import { makePage, MS, once } from "./files.mjs";

export const AWKWARD_KERNEL = "</script><img src=x onerror=console.log(1)>";

function kernel(name, nanos) {
  return { kernels: 1, active: nanos, devices: 1, own_kernels: [{ name, time: once(nanos) }] };
}

/** The GPU has nothing to do during `load`. Its largest kernel takes `gemm`. */
function iteration(number, gemm, lost) {
  const wait = { wait_calls: 1, waits: [{ call: "cuStreamSynchronize", time: gemm + MS }] };
  const step = { kernels: 2, active: gemm + MS, devices: 1, idle: 4 * MS, host_idle: 3.2 * MS, lost, ...wait };
  const wall = gemm + 6 * MS;
  const parts = [
    ["step", once(wall, 0.9 * MS), step],
    ["load", once(4 * MS), { idle: 4 * MS, host_idle: 3.2 * MS }],
    ["forward", once(0.1 * MS), { ...kernel("void nn::gemm<float>(float*)", gemm), lost }],
    ["sample", once(gemm + MS), { ...kernel(AWKWARD_KERNEL, MS), ...wait }],
  ];
  return {
    kind: "iteration",
    iteration: number,
    wall,
    paths: parts.map(([label], at) => ({ label, parent: at > 0 ? 0 : undefined })),
    parts: parts.map(([, host, activity], path) => ({ path, calls: 1, host, activity: { watched: 1, ...activity } })),
    activity: { ...step, watched_time: wall },
  };
}

makePage("activity", (number) => iteration(number, (number === 6 ? 14 : 4) * MS, 0));
makePage("activity-ranks", ...[4, 9, 4].map((millis) => (number) => iteration(number, millis * MS, 0)));
makePage("lossy", (number) => iteration(number, 4 * MS, number === 3 ? 2 : 0));
