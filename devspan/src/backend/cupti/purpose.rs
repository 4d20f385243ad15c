//! Tells from a driver function's name whether it launches work, copies or waits. A function that a
//! later driver adds is then known without a change here.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Kernel,
    Replay,
    Fill,
    /// It waits if the host's side is pageable memory.
    AsyncCopy,
    /// It waits if either side is the host's.
    Copy,
    Wait,
    /// No function has this by its name: a launch has added to a graph instead.
    Capture,
}

impl Purpose {
    pub fn queues_work(self) -> bool {
        !matches!(self, Self::Wait | Self::Capture)
    }

    /// Also gives the name without the endings of its variants, such as `_v2_ptsz`.
    pub fn of(function: &str) -> Option<(Self, &str)> {
        let name = function.split('_').next()?;
        let purpose = match name {
            "cuLaunchHostFunc" => return None,
            "cuGraphLaunch" => Self::Replay,
            "cuMemFree" | "cuMemFreeHost" => Self::Wait,
            _ if name.starts_with("cuLaunch") => Self::Kernel,
            _ if name.starts_with("cuMemset") => Self::Fill,
            _ if name.starts_with("cuMemcpy") && name.ends_with("Async") => Self::AsyncCopy,
            _ if name.starts_with("cuMemcpy") => Self::Copy,
            _ if name.ends_with("Synchronize") => Self::Wait,
            _ => return None,
        };
        Some((purpose, name))
    }
}
