#!/bin/bash
# What the slowest and the open calls add to a span. It builds a copy of devspan that keeps neither, and
# times a span with both builds in turn, in the order ABBA.
#
# usage: without-calls.sh [ROUNDS]
set -euo pipefail
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/without-calls

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
git ls-files -z | xargs -0 cp --parents -t "$scratch"
cd "$scratch"

# build NAME
build() {
    cp "$(cargo bench -q --bench services --features profile --no-run --message-format json |
        sed -n 's/.*"executable":"\([^"]*\/services-[^"]*\)".*/\1/p')" "$1"
}

# replace FILE OLD NEW
replace() {
    local file=devspan/src/engine/record/$1 text
    text=$(<"$file")
    [[ $text == *"$2"* ]] || { echo "$file no longer has: $2" >&2 && exit 1; }
    echo "${text//"$2"/"$3"}" >"$file"
}

build with
replace board.rs 'self.cell.store(cell, Release);' '_ = cell;'
replace board.rs 'self.start.store(start, Release);' '_ = start;'
replace board.rs 'self.start.store(END, Relaxed);' ''
replace cells.rs 'rank().enter(&mut cell.longest);' '_ = rank;'
replace cells.rs 'cell.longest[SLOWEST_KEPT - 1].length() as u32;' 'length as u32;'
build without

for _ in $(seq "${1:-200}"); do
    for build in with without without with; do echo -n "$(DEVSPAN=1 ./$build span 2>totals) "; done
    echo
done | awk '{ print ($1 + $4 - $2 - $3) / 2 }' | sort -g | awk '
    { added[NR] = $1 }
    END {
        printf "Floors added: %.3f, with quartiles of %.3f and %.3f\n",
            added[int((NR + 1) / 2)], added[int((NR + 3) / 4)], added[int((3 * NR + 3) / 4)]
    }'
