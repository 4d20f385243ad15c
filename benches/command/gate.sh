#!/bin/bash
# How often `devspan diff --fail-over 5%` fails on real runs: of identical builds, and of builds
# that do 20% more work under one of eleven labels. Each trial makes new runs, 4 s for one a side.
#
# usage: gate.sh [TRIALS [RUNS_A_SIDE]]
set -euo pipefail
# shellcheck source=benches/command/lib.sh
source "$(dirname "$0")/lib.sh"

trials=${1:-100}
runs=${2:-1}

# tally TITLE BASE NEW LABELS: notes the worst verdict of the labels that match.
tally() {
    local table outcome=passed
    table=$(devspan diff "$scratch/$2" "$scratch/$3" --fail-over 5% || [ $? -eq 1 ])
    if grep -q "^$4 .* inconclusive$" <<<"$table"; then outcome=inconclusive; fi
    if grep -q "^$4 .* REGRESSION$" <<<"$table"; then outcome=failed; fi
    echo "$1: $outcome" >>"$scratch/outcomes"
}

mkdir "$scratch"/{print,first,second,stencil}
for _ in $(seq "$trials"); do
    for run in $(seq "$runs"); do
        DEVSPAN_OUT=$scratch/print/$run.jsonl command_workload 400 print 20
        DEVSPAN_OUT=$scratch/first/$run.jsonl command_workload 400
        DEVSPAN_OUT=$scratch/second/$run.jsonl command_workload 400
        DEVSPAN_OUT=$scratch/stencil/$run.jsonl command_workload 400 stencil 20
    done
    # Either of two identical runs can be the base, and only the slower can raise an alarm.
    tally "identical builds" first second '.*'
    tally "identical builds" second first '.*'
    # A busy neighbour barely slows `stencil`, which waits for its own results, but slows `print`.
    tally "20% more in stencil" second stencil stencil
    tally "20% more in print" first print print
done
echo "$trials trials, $runs a side, $(print_load)"
sort "$scratch/outcomes" | uniq -c
