// Makes the pages `windows`, `windows-ranks` and `mixed` in $PAGES.

import { makePage, MS, once } from "./files.mjs";

export const AWKWARD_TAG = "</script><img src=x onerror=console.log(1)>";
/** 2026-09-21 14:13:20 UTC */
const START = 1790000000000;

/** The request of window 6 is slow, and another hangs from window 8 on. */
function line(number, window = true) {
  const length = (number === 6 ? 900 : 10 + number) * MS;
  const part = (path, host, tag) => {
    return { path, calls: 1, host, slowest: [{ length: host.max, ended_unix_ms: START + number * 1000, tag }] };
  };
  const hung = { label: "request", key: "GET", tag: AWKWARD_TAG, age: (number - 7) * 1000 * MS, unlisted: 3 };
  return {
    kind: "iteration",
    iteration: number,
    window,
    wall: 1000 * MS,
    paths: [{ label: "request" }, { label: "parse", parent: 0 }],
    parts: [part(0, once(length, length - MS), number === 9 ? `${AWKWARD_TAG}\n` : `id-${number}`), part(1, once(MS))],
    open: number >= 8 ? [hung] : [],
  };
}

makePage("windows", line);
makePage("windows-ranks", line, (number) => ({ ...line(number), open: [] }));
makePage("mixed", (number) => line(number, number >= 3));
