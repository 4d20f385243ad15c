//! Annotations change nothing that the program can observe.

use std::cell::{Cell, RefCell};
use std::future::{pending, ready};
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use devspan::{Profiler, future, interval, profiled, span};

pub fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Keeps spans out of the global profiler, which would print them at exit.
pub fn quietly(test: impl FnOnce()) {
    let profiler = Profiler::new("test");
    let _entered = profiler.enter();
    test();
    profiler.totals();
}

thread_local!(static DROPPED: RefCell<String> = const { RefCell::new(String::new()) });

struct Loud(char);

impl Drop for Loud {
    fn drop(&mut self) {
        DROPPED.with_borrow_mut(|dropped| dropped.push(self.0));
    }
}

/// Defines functions whose parameters have every shape, and `drops`, which calls them.
macro_rules! droppers {
    ($(#[$attribute:meta])? $name:ident) => {
        $(#[$attribute])?
        mod $name {
            use super::*;

            struct Pair(Loud, Loud);

            fn plain(_a: Loud, _: Loud, (_c, _): (Loud, Loud), e: Loud) -> char {
                let _f = Loud('f');
                Loud('g').0.max(e.0)
            }

            fn exits(a: Loud, _: Loud, (_c, _): (Loud, Loud), e: Loud) -> impl Future<Output = char> {
                let _f = Loud('f');
                if e.0 > a.0 {
                    return ready(Loud('g').0);
                }
                ready(a.0)
            }

            async fn named(a: Loud, _: Loud, (_c, _d): (Loud, Loud), e: Pair, waits: bool) {
                let _g = Loud('g');
                let (_h, _half) = (Loud(a.0.to_ascii_uppercase()), e.0);
                if waits {
                    pending::<()>().await;
                }
            }

            impl Pair {
                async fn partial(self, _c: Loud, (_, _e): (Loud, Loud), _: Loud, _g: Loud, waits: bool) {
                    let _h = Loud(self.1.0.to_ascii_uppercase());
                    if waits {
                        pending::<()>().await;
                    }
                }
            }

            pub fn drops() -> String {
                let pair = |a, b| (Loud(a), Loud(b));
                plain(Loud('a'), Loud('b'), pair('c', 'd'), Loud('e'));
                drop(exits(Loud('a'), Loud('b'), pair('c', 'd'), Loud('e')));
                for (is_polled, waits) in [(true, false), (true, true), (false, false)] {
                    let e = Pair(Loud('e'), Loud('f'));
                    let named = pin!(named(Loud('a'), Loud('b'), pair('c', 'd'), e, waits));
                    let receiver = Pair(Loud('a'), Loud('b'));
                    let partial = pin!(receiver.partial(Loud('c'), pair('d', 'e'), Loud('f'), Loud('g'), waits));
                    if is_polled {
                        assert_eq!([poll(named).is_pending(), poll(partial).is_pending()], [waits; 2]);
                    }
                }
                DROPPED.take()
            }
        }
    };
}

droppers!(plain);
droppers!(
    #[profiled]
    annotated
);

#[test]
fn parameters_drop_in_their_order_when_completed_cancelled_or_never_polled() {
    quietly(|| assert_eq!(annotated::drops(), plain::drops()));
}

#[test]
fn an_option_that_uses_part_of_a_tuple_keeps_the_order_of_the_rest() {
    type Parts = (Loud, Loud, (Loud, Loud), Loud);
    async fn plain((_a, _): (Loud, u8), (_, _c, (_, _e), _): Parts, _g: Loud) {}
    #[profiled(key = u32::from(c.0))]
    async fn mentioned((_a, _n): (Loud, u8), (_, c, (_, _e), _): Parts, _g: Loud) {}
    #[profiled(key = u32::from(c.0))]
    async fn declared((_a, _): (Loud, u8), (_, c, (_, _e), _): Parts, _g: Loud) {}

    fn drops<F: Future>(function: fn((Loud, u8), Parts, Loud) -> F) -> String {
        let parts = (Loud('b'), Loud('c'), (Loud('d'), Loud('e')), Loud('f'));
        assert!(poll(pin!(function((Loud('a'), 0), parts, Loud('g')))).is_ready());
        DROPPED.take()
    }
    quietly(|| assert_eq!([drops(plain), drops(mentioned), drops(declared)], ["gecbdfa"; 3]));
}

#[test]
fn callers_and_lines_are_the_users() {
    #[profiled]
    #[track_caller]
    fn lines() -> (u32, u32) {
        (Location::caller().line(), line!())
    }
    quietly(|| assert_eq!(lines(), (line!(), line!() - 2)));

    #[profiled]
    #[track_caller]
    fn later() -> impl Future<Output = u32> {
        assert!(Location::caller().line() > line!());
        ready(Location::caller().line())
    }
    quietly(|| assert_eq!(poll(pin!(later())), Poll::Ready(line!())));
}

#[test]
fn control_flow_passes_through_a_block() {
    fn first_even(words: &[&str]) -> Result<Option<u8>, std::num::ParseIntError> {
        for word in words {
            let number: u8 = span!("parse", {
                match *word {
                    "skip" => continue,
                    "stop" => break,
                    _ => word.parse()?,
                }
            });
            span!("test", {
                if number.is_multiple_of(2) {
                    return Ok(Some(number));
                }
            });
        }
        Ok(None)
    }
    quietly(|| {
        assert_eq!(first_even(&["1", "skip", "4", "x"]), Ok(Some(4)));
        assert_eq!(first_even(&["1", "stop", "4"]), Ok(None));
        assert!(first_even(&["x"]).is_err());
    });
}

#[test]
fn a_macros_fragments_keep_their_precedence() {
    macro_rules! doubled {
        ($value:expr, $visibility:vis, $block:block, $item:item) => {{
            struct Sums;
            #[profiled]
            impl Sums {
                const CONSTANT: u8 = $value * 2;
                $visibility fn plain() -> u8 { $value * 2 }
                fn after_an_item() -> u8 { const TWO: u8 = 2; $value * TWO }
                fn block() -> u8 $block
                $item
                async fn future() -> u8 { $value * 2 }
            }
            let Poll::Ready(future) = poll(pin!(Sums::future())) else { unreachable!() };
            let in_a_span = span!("block", { $value * 2 });
            [Sums::CONSTANT, Sums::plain(), Sums::after_an_item(), Sums::block(), Sums::item(), future, in_a_span]
        }};
    }
    quietly(|| {
        assert_eq!(
            doubled!(
                1 + 2,
                pub,
                { 6 },
                fn item() -> u8 {
                    6
                }
            ),
            [6; 7]
        );
        assert_eq!(devspan::totals().rows().len(), if devspan::ENABLED { 6 } else { 0 });
    });
}

#[test]
fn options_are_evaluated_once_with_profile_and_never_without() {
    #[profiled(items = count())]
    async fn function(count: impl Fn() -> u64) {}

    quietly(|| {
        let calls = Cell::new(0);
        let count = || calls.replace(calls.get() + 1);
        span!("statement", key = count(), bytes = count());
        span!("block", flops = count(), {});
        interval!("interval", items = count()).end();
        assert!(poll(pin!(future!("future", key = count(), function(count)))).is_ready());
        assert_eq!(calls.get(), if devspan::ENABLED { 6 } else { 0 });
    });
}

#[test]
fn futures_keep_their_auto_traits() {
    fn is_everything<T: Send + Sync + UnwindSafe + RefUnwindSafe>(value: T) -> T {
        value
    }
    fn is_send(_: impl Send) {}

    #[profiled(key = std::rc::Rc::<str>::from("a temporary that is not Send"))]
    async fn takes(not_sync: Cell<u8>) -> u8 {
        ready(()).await;
        not_sync.get()
    }
    #[profiled]
    async fn nothing() {}

    quietly(|| {
        is_send(takes(Cell::new(1)));
        is_send(is_everything(nothing()));
        is_everything(interval!("interval")).end();
        let mut unpinned = is_everything(future!("future", ready(7)));
        assert_eq!(poll(Pin::new(&mut unpinned)), Poll::Ready(7));
    });
}

/// Ten `async fn`s, each of which holds the array across its call of the next.
macro_rules! nest {
    ($(#[$attribute:meta])? $name:ident) => {
        $(#[$attribute])?
        mod $name {
            pub async fn f0(array: [u8; 16_384]) -> u8 {
                std::future::ready(()).await;
                array[0]
            }
            nest!($(#[$attribute])? f1 f0 f2 f1 f3 f2 f4 f3 f5 f4 f6 f5 f7 f6 f8 f7 f9 f8);
        }
    };
    (#[$attribute:meta] $($outer:ident $inner:ident)*) => {$(
        #[$attribute]
        pub async fn $outer(array: [u8; 16_384]) -> u8 {
            $inner(array).await + array[1]
        }
    )*};
}

nest!(
    #[allow(clippy::large_types_passed_by_value)]
    plain_nest
);
nest!(
    #[devspan::profiled]
    annotated_nest
);

#[test]
fn a_future_grows_by_a_constant_per_level() {
    let array = [0; 16_384];
    let growth = size_of_val(&annotated_nest::f9(array)) - size_of_val(&plain_nest::f9(array));
    let most = 10 * 320 * usize::from(devspan::ENABLED);
    assert!(growth <= most, "{growth} bytes");
}
