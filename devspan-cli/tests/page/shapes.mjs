// Makes pages in $PAGES of runs with awkward shapes.

import { makePage, makePageOf, MS, once } from "./files.mjs";

/** Each of the `spans` has the fields of a path and those of its part. */
function line(iteration, spans, more = {}) {
  return {
    kind: "iteration",
    iteration,
    wall: 100 * MS,
    paths: spans.map(({ label, key, parent }) => ({ label, key, parent })),
    parts: spans.map((span, path) => ({ ...span, path, calls: 1 })),
    ...more,
  };
}

const request = (number, nanos, more) => line(number, [{ label: "request", host: once(nanos) }], more);
const unfinished = { kind: "unfinished" };

makePageOf("unfinished", [[...[0, 1, 2, 3, 4, 5].map((number) => request(number, MS)), request(6, 90 * MS, unfinished)]]);
makePageOf("endless", [[request(0, MS, unfinished)]]);
makePageOf("spikes", [Array.from({ length: 10000 }, (_, number) => request(number, [5000, 5003].includes(number) ? 9 * MS : MS))]);
makePageOf("runs", [1, 3, 1].map((millis) => [0, 1].map((number) => request(number, millis * MS))), false);

export const STAGES = ["decode", "resize", "encode", "upload", "verify"];
makePage("long", (number) => line(number, STAGES.map((stage) => ({ label: `my_crate::pipeline::stages::image::${stage}`, host: once(MS) }))));

const small = Array.from({ length: 700 }, (_, at) => ({ label: `f${at}`, host: once(1000) }));
makePage("many", (number) => line(number, small));
makePage("sliver", (number) => line(number, [{ label: "wide", host: once(50 * MS) }, { label: "thin", host: once(0.1 * MS) }]));

/** `pool` waits for `job` on other threads, and `fetch` for a disk. */
makePage("waits", (number) => line(number, [
  { label: "pool", host: once(50 * MS), jobs: [48 * MS, 12 * MS] },
  { label: "job", parent: 0, host: once(60 * MS, 10 * MS) },
  { label: "inner", parent: 1, host: once(50 * MS, 20 * MS) },
  { label: "fetch", host: once(40 * MS), cpu: { calls: 1, time: MS } },
]));

const queued = { calls: 1, at_start: 2 * MS, at_end: 3 * MS, queued: 1, queued_time: MS };
const drained = { calls: 1, at_start: MS, drained: 1, drained_time: MS };
makePage("keys", (number) => line(number, [queued, drained].flatMap((lag, key) => [
  { label: "layer", key: `${key}`, host: once(2 * MS, MS), busy: once(MS), items: 4 },
  { label: "matmul", parent: 2 * key, host: once(MS), device: once(MS), asked: 1, lag, bytes: 5e6, device_bytes: 5e6 },
])));
