//! `top` and `record`. The step `.ci/steps/62-top` runs them on a real server and a real terminal.

#[cfg(unix)]
mod attaching;
mod files;
#[cfg(unix)]
mod mock;
#[cfg(unix)]
mod record;
