#!/bin/bash
# How often `devspan compare --fail-over 5%` fails on real runs: of identical builds, and of builds
# that do 20% more work under one label. Every trial makes new runs.
#
# usage: gate.sh [TRIALS [LABEL...]]    The labels are those of workload.rs, and `none`.
set -euo pipefail
# shellcheck source=benches/command/lib.sh
source "$(dirname "$0")/lib.sh"

trials=${1:-100}
labels=("${@:2}")
# Identical builds, and the labels that a busy neighbour disturbs most.
[ ${#labels[@]} -gt 0 ] || labels=(none draw hash print)

# trial LABEL: prints the outcome and the pairs of runs that it took.
trial() {
    local table status=0 outcome=passed
    table=$(devspan compare --fail-over 5% "command_workload 8 $1 00" "command_workload 8 $1 20") || status=$?
    [ $status -le 1 ]
    if [ $status -eq 1 ]; then
        outcome=elsewhere
        if grep -q "^$1\b.* REGRESSION$" <<<"$table"; then outcome=caught; fi
    elif grep -q '^Too noisy' <<<"$table"; then
        outcome=noisy
    fi
    echo "$1 $outcome $(sed -n 's/.* from \([0-9]*\) pairs.*/\1/p' <<<"$table")"
}

echo "Before: $(print_load)"
for _ in $(seq "$trials"); do
    for label in "${labels[@]}"; do
        trial "$label" >>"$scratch/outcomes"
    done
done
echo "After $SECONDS s: $(print_load)"

echo "20% more in  failed on it  failed elsewhere  too noisy  passed  mean pairs"
for label in "${labels[@]}"; do
    awk -v label="$label" '
        $1 == label { count[$2]++; pairs += $3; trials++ }
        END {
            printf "%-11s  %12d  %16d  %9d  %6d  %10.1f\n", label,
                count["caught"], count["elsewhere"], count["noisy"], count["passed"], pairs / trials
        }' "$scratch/outcomes"
done
