// Writes run files, and makes pages of them in $PAGES with the `devspan` on PATH.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

export const MS = 1e6;

/** Statistics of one call. */
export function once(nanos, self = nanos) {
  const shift = Math.floor(Math.log2(nanos)) - 5;
  return { count: 1, total: nanos, self, min: nanos, max: nanos, histogram: [[32 * shift + (nanos >> shift), 1]] };
}

/** Each of the `ranks` makes the iteration of a number, from 0 to 9. */
export function makePage(name, ...ranks) {
  makePageOf(name, ranks.map((line) => Array.from({ length: 10 }, (_, number) => line(number))));
}

/** Takes the lines of each file. Files that have no ranks are runs, a minute apart. */
export function makePageOf(name, contents, haveRanks = true) {
  const files = contents.map((iterations, rank) => {
    const start = haveRanks ? { rank, start_unix_ms: 0 } : { start_unix_ms: 60000 * rank };
    const lines = [{ kind: "header", format: "devspan-run", version: 1, command: [], host: "n", pid: rank, ...start }, ...iterations];
    const file = `${process.env.PAGES}/${name}-${rank}.jsonl`;
    writeFileSync(file, lines.map((it) => `${JSON.stringify(it)}\n`).join(""));
    return file;
  });
  execFileSync("devspan", ["report", ...files, "-o", `${process.env.PAGES}/${name}.html`]);
}
