// Writes run files, and makes pages of them in $PAGES with the `devspan` on PATH.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

export const MS = 1e6;

/** Statistics of one call. */
export function once(nanos, self = nanos) {
  const shift = Math.floor(Math.log2(nanos)) - 5;
  return { count: 1, total: nanos, self, min: nanos, max: nanos, histogram: [[32 * shift + (nanos >> shift), 1]] };
}

/** Each of the `ranks` makes the iteration of a number. */
export function makePage(name, ...ranks) {
  const files = ranks.map((line, rank) => {
    const header = { kind: "header", format: "devspan-run", version: 1, command: [], host: "n", pid: rank, rank, start_unix_ms: 0 };
    const lines = [header, ...Array.from({ length: 10 }, (_, number) => line(number))];
    const file = `${process.env.PAGES}/${name}-${rank}.jsonl`;
    writeFileSync(file, lines.map((it) => `${JSON.stringify(it)}\n`).join(""));
    return file;
  });
  execFileSync("devspan", ["report", ...files, "-o", `${process.env.PAGES}/${name}.html`]);
}
