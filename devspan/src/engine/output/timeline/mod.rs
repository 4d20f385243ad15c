//! The *timeline* is a Chrome trace that shows each call as a *slice*.
//!
//! A lane gathers its slices in `Pages`, and sends each page to the writer's thread as an *item*.
//! There a `Canvas` draws either every item as it arrives, or those that the flight recorder has
//! kept.

mod calls;
mod canvas;
mod chrome;
mod family;
mod flight;
mod item;
mod open;
mod pages;
mod rows;
mod work;

pub use self::{
    flight::{set_keeps_calls, writer},
    item::*,
    pages::Pages,
};
