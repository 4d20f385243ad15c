# Shared by the CI steps that build as a user does. Source .ci/lib.sh first.
# shellcheck shell=bash

# These steps share what they build, and build no more than they need.
export CARGO_TARGET_DIR=$PWD/target/apps CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

apt_install jq

fail() {
    echo "$*" >&2
    exit 1
}

# apps COMMAND ARGUMENT...: cargo, in the workspace of the applications.
apps() {
    cargo "$1" --locked --quiet --manifest-path checks/apps/Cargo.toml "${@:2}"
}

# The manifest of each crate that is published, as JSON.
published_crates() {
    local manifest
    for manifest in devspan*/Cargo.toml; do
        cargo metadata --no-deps --format-version 1 --manifest-path "$manifest" |
            jq -c --arg path "$PWD/$manifest" \
                '.packages[] | select(.manifest_path == $path and .publish != [])'
    done
}

devspan_features() {
    published_crates | jq -r 'select(.name == "devspan") | .features | del(.default) | keys[]'
}

# Lets programs link and load the simulated driver as libcuda.
use_simulated_driver() {
    local folder=$CARGO_TARGET_DIR/driver
    cargo build --locked --quiet -p simcuda "${UNOPTIMISED_DRIVER[@]}"
    mkdir -p "$folder"
    ln -sf ../debug/libsimcuda.so "$folder/libcuda.so"
    ln -sf ../debug/libsimcuda.so "$folder/libcuda.so.1"
    export LIBRARY_PATH=$folder LD_LIBRARY_PATH=$folder SIMCUDA_CLOCK=virtual
}
UNOPTIMISED_DRIVER=(--config=profile.dev.package.sim{cuda,ptx}.opt-level=0)

# expect_gpu_time COMMAND...: it prints three iterations with GPU time, and makes no illegal call.
expect_gpu_time() {
    "$@" 2>&1 | tee "$scratch/printed"
    [ "$(grep -c '^\[PROFILE\].* clear=[^ ]*(gpu=[1-9]' "$scratch/printed")" -eq 3 ] ||
        fail "expected three lines with GPU time from: $*"
    ! grep -q 'simcuda violation' "$scratch/printed" || fail "illegal driver calls from: $*"
}
