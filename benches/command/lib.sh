# Builds what the scripts beside it measure, and gives them a scratch folder.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
cargo build -q --release -p devspan-cli
cargo build -q --release --features profile,timers --example router --example command_workload

built=${CARGO_TARGET_DIR:-$PWD/target}/release
PATH=$built:$built/examples:$PATH
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

print_load() {
    echo "load average $(cut -d' ' -f1 /proc/loadavg) on $(nproc) cores"
}
