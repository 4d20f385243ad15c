//! Compiles and runs the examples in the README and in these pages.
#![cfg(all(doctest, feature = "profile", feature = "timers", feature = "tracing"))]

macro_rules! pages {
    ($($module:ident = $path:literal,)*) => {$(
        #[doc = include_str!($path)]
        mod $module {}
    )*};
}

pages! {
    readme = "../README.md",
    contributing = "../CONTRIBUTING.md",
    annotating = "annotating.md",
    architecture = "architecture.md",
    building = "building.md",
    command = "command.md",
    cuda = "cuda.md",
    devices = "devices.md",
    files = "files.md",
    gate = "gate.md",
    kernels = "kernels.md",
    metrics = "metrics.md",
    monitoring = "monitoring.md",
    nsight = "nsight.md",
    performance = "performance.md",
    reading = "reading.md",
    servers = "servers.md",
    timelines = "timelines.md",
    timers = "timers.md",
    top = "top.md",
    tracing = "tracing.md",
}
