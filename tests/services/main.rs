//! What a server uses: windows, the flight recorder of calls, the budget and attaching.
#![cfg(all(feature = "profile", feature = "timers", target_os = "linux"))]

mod attach;
mod budget;
mod flight;
mod support;
mod windows;
