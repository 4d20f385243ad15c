//! What devspan costs, as ratios to two raw reads of the CPU's counter.
//!
//! ```sh
//! cargo bench --bench overhead --features profile,timers,tracing            # all rows
//! cargo bench --bench overhead --features profile,timers,tracing -- nested  # those that match
//! ```

#[path = "overhead/accuracy.rs"]
mod accuracy;
#[cfg(feature = "timers")]
#[path = "overhead/free_device.rs"]
mod free_device;
#[path = "overhead/harness.rs"]
mod harness;
#[path = "overhead/labels.rs"]
mod labels;
#[path = "overhead/polled.rs"]
mod polled;
#[cfg(feature = "tracing")]
#[path = "overhead/through_tracing.rs"]
mod through_tracing;
#[path = "common/timing.rs"]
mod timing;
#[path = "overhead/work.rs"]
mod work;

use harness::{Case, Goal};

fn main() {
    if !devspan::ENABLED {
        return println!("There is nothing to measure without `--features profile`.");
    }
    harness::run(&[
        Case::new("empty span", Goal::Floors(1.3), work::empty_spans),
        Case::new("nested 8 deep among 1,000 labels", Goal::Floors(1.6), work::nested_spans),
        Case::new("  the same, read-out aside", Goal::None, work::nested_spans_unread),
        Case::new("  the same, 992 of them idle", Goal::None, work::nested_spans_of_one_chain),
        Case::new(
            "empty span on every core",
            Goal::OfCase("empty span", 1.15),
            work::spans_on_every_core::<true>,
        ),
        Case::new("  the same, a profiler to each", Goal::None, work::spans_on_every_core::<false>),
        Case::new("every = 64", Goal::Floors(0.2), work::sampled_spans),
        Case::new("empty span, writing a timeline", Goal::Floors(1.7), work::traced_spans),
        Case::new("empty call", Goal::None, work::empty_calls),
        Case::new("switched off", Goal::FloorsOver("empty call", 0.05), work::switched_off_spans),
        Case::new("filtered out", Goal::FloorsOver("empty call", 0.05), work::filtered_spans),
        Case::new("key = i", Goal::Floors(1.6), work::keyed_spans),
        Case::new("key = text", Goal::None, work::spans_keyed_by_text),
        Case::new("future, one poll", Goal::Floors(4.0), work::futures::<1>),
        Case::new("future, two polls", Goal::None, work::futures::<2>),
        #[cfg(feature = "tracing")]
        Case::new("tracing, with init()", Goal::Floors(2.5), through_tracing::with_init),
        #[cfg(feature = "tracing")]
        Case::new("tracing, with layer()", Goal::Floors(2.5), through_tracing::with_the_layer),
        #[cfg(feature = "tracing")]
        Case::new("tracing, with an empty layer", Goal::None, through_tracing::with_an_empty_layer),
        #[cfg(feature = "timers")]
        Case::new("device span, device calls aside", Goal::Floors(5.0), work::device_spans),
        Case::new(
            "end iteration: 20 labels, 10,000 idle",
            Goal::Floors(500.0),
            work::iterations::<10_000>,
        ),
        Case::new("end iteration: 20 labels, none idle", Goal::None, work::iterations::<0>),
    ]);
}
