#!/bin/bash
# How often `devspan diff --fail-over 5%` fails on real runs: of identical builds, and of a build
# that does 20% more work under one of its eleven labels. Each trial makes new runs.
#
# usage: gate.sh [TRIALS [RUNS_A_SIDE]]
set -euo pipefail
# shellcheck source=benches/command/lib.sh
source "$(dirname "$0")/lib.sh"

trials=${1:-100}
runs=${2:-1}

# compare BASE NEW: prints the table. Only an error ends the script.
compare() {
    devspan diff "$1" "$2" --fail-over 5% || [ $? -eq 1 ]
}

alarms=0 caught=0
for _ in $(seq "$trials"); do
    rm -rf "$scratch"/{same,base,slow}
    mkdir "$scratch"/{same,base,slow}
    for run in $(seq "$runs"); do
        DEVSPAN_OUT=$scratch/same/$run.jsonl command_workload
        DEVSPAN_OUT=$scratch/base/$run.jsonl command_workload
        DEVSPAN_OUT=$scratch/slow/$run.jsonl command_workload 20
    done
    same=$(compare "$scratch/base" "$scratch/same")
    slow=$(compare "$scratch/base" "$scratch/slow")
    if grep -q REGRESSION <<<"$same"; then alarms=$((alarms + 1)); fi
    if grep -q '^stencil .*REGRESSION' <<<"$slow"; then caught=$((caught + 1)); fi
done
echo "$runs a side: $alarms/$trials false alarms, $caught/$trials slowdowns caught, $(print_load)"
