# Shared by .ci/run and each step. It moves to the root of the checkout.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Downloaded tools are kept here between runs.
export CI_CACHE=${CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/devspan-ci}
mkdir -p "$CI_CACHE"

# Each build is made once and never debugged.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0

# A test whose outside program is missing fails instead of skipping.
export RIG_REQUIRE_TOOLS=1

# Steps run side by side, and the installers must not. For a subshell, which holds the lock until it ends.
wait_for_other_installs() {
    exec 9>"$CI_CACHE/lock"
    flock 9
}

# apt_install PACKAGE...
apt_install() (
    wait_for_other_installs
    if [ "$(dpkg-query -W -f '${db:Status-Abbrev}\n' "$@" 2>/dev/null | grep -c '^ii')" -lt $# ]; then
        local as_root=()
        [ "$(id -u)" -eq 0 ] || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "$@" >/dev/null
    fi
)

# install_once NAME COMMAND...: fills $CI_CACHE/NAME, unless the same command has done so before.
install_once() (
    wait_for_other_installs
    local folder=$CI_CACHE/$1
    shift
    if [ "$(cat "$folder.installed" 2>/dev/null)" != "$*" ]; then
        rm -rf "$folder"
        "$@"
        echo "$*" >"$folder.installed"
    fi
)

# conda_install NAME PACKAGE...: from conda-forge, into $CI_CACHE/NAME.
conda_install() {
    install_once "$1" micromamba create -q -y -p "$CI_CACHE/$1" -c conda-forge "${@:2}"
}

# pip_install NAME PACKAGE...: into $CI_CACHE/NAME, which is a folder for PYTHONPATH.
pip_install() {
    install_once "$1" python3 -m pip install -q --disable-pip-version-check \
        --root-user-action ignore --target "$CI_CACHE/$1" "${@:2}"
}

# npm_install NAME PACKAGE...: into $CI_CACHE/NAME/node_modules.
npm_install() {
    install_once "$1" npm install --silent --no-audit --no-fund --prefix "$CI_CACHE/$1" "${@:2}"
}

# Sets NSYS, PTXAS and CUDA_HEADER, which the tests look for.
use_nvidia_tools() {
    conda_install nsight nsight-compute=2026.1
    pip_install cuda nvidia-cuda-nvcc-cu12==12.9.86 nvidia-cuda-runtime-cu12==12.9.79
    NSYS=$(echo "$CI_CACHE"/nsight/nsight-compute-*/host/target-linux-x64/nsys)
    export NSYS PTXAS=$CI_CACHE/cuda/nvidia/cuda_nvcc/bin/ptxas
    export CUDA_HEADER=$CI_CACHE/cuda/nvidia/cuda_runtime/include/cuda.h
}

# Puts first on PATH a Rust that has its own source and the standard libraries of other targets.
use_cross_rust() {
    conda_install rust-cross rust=1.94 rust-src rust-std-aarch64-unknown-linux-gnu \
        rust-std-aarch64-apple-darwin rust-std-x86_64-pc-windows-msvc \
        rust-std-wasm32-unknown-unknown
    export PATH=$CI_CACHE/rust-cross/bin:$PATH
}
