//! The timeline: every span as a *slice* of a Chrome trace.
//!
//! A lane gathers its slices and sends them a *page* at a time. On the writer's thread, a `Canvas`
//! draws the items: all at once, or those that the flight recorder has kept.

mod canvas;
mod chrome;
mod everything;
mod flight;
mod item;
mod pages;
mod rows;

pub use everything::Everything;
pub use flight::FlightRecorder;
pub use item::{Author, Content, Execution, Note, Placement, Shape, Slice, TIMELINE, new_id, send};
pub use pages::Pages;
