#!/bin/bash
# The requests that the tokio example serves while `devspan top` watches it, as a share of those that
# it serves alone. One process has both in turn, in the order ABBA. It needs tmux.
#
# usage: viewer.sh [ROUNDS [SECONDS_A_TURN]]
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build -q --release -p devspan-cli
cargo build -q --release --features profile --example tokio_server
built=${CARGO_TARGET_DIR:-$PWD/target}/release

rounds=${1:-20}
seconds=${2:-3}
scratch=$(mktemp -d)
export DEVSPAN_SOCKETS=$scratch LC_ALL=C.UTF-8
tmux() { command tmux -S "$scratch/tmux" -f /dev/null "$@"; }
trap 'tmux kill-server; rm -r "$scratch"' EXIT
tmux new-session -d -x 80 -y 24 cat

served() {
    echo >&"${server[1]}"
    read -r -u "${server[0]}" count
    echo "$count $EPOCHREALTIME"
}

# turn alone|watched: prints that word, the requests and their time.
turn() {
    if [ "$1" = watched ]; then tmux new-window "exec '$built/devspan' top $pid"; fi
    sleep 0.5
    served >"$scratch/ends"
    sleep "$seconds"
    served >>"$scratch/ends"
    if [ "$1" = watched ]; then
        tmux capture-pane -p | grep -q '^request' || { echo "top shows no request" >&2 && exit 1; }
        tmux kill-window
    fi
    paste -s "$scratch/ends" | awk -v state="$1" '{ print state, $3 - $1, $4 - $2 }'
}

# measure TITLE VALUE_OF_DEVSPAN LOAD
measure() {
    coproc server {
        DEVSPAN=$2 DEVSPAN_LISTEN=1 exec "$built/examples/tokio_server" "$3" --stdin 2>/dev/null
    }
    pid=$!
    sleep 1
    for _ in $(seq "$rounds"); do
        for state in alone watched watched alone; do turn $state; done
    done >"$scratch/turns"
    kill "$pid"
    wait "$pid" || true
    awk -v title="$1" '
        { requests[$1] += $2; time[$1] += $3 }
        NR % 4 == 0 {
            alone = requests["alone"] / time["alone"]
            ratio = 100 * requests["watched"] / time["watched"] / alone
            rounds++; sum += ratio; squares += ratio ^ 2; rates += alone
            delete requests; delete time
        }
        END {
            mean = sum / rounds
            error = rounds > 1 ? sqrt((squares / rounds - mean ^ 2) / (rounds - 1)) : 0
            printf "%s: %.1f%% (standard error %.1f) of %.0f requests a second\n", title, mean, error, rates / rounds
        }' "$scratch/turns"
}

measure "steady load, against dormant" 0 --serve
measure "saturated, against dormant" 0 --saturate
measure "saturated, against recording" 1 --saturate
echo "$rounds rounds, load average $(cut -d' ' -f1 /proc/loadavg) on $(nproc) cores"
