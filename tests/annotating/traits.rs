//! Public types have the same traits with and without `profile`, whatever they hold in each mode.

use std::fmt::Debug;
use std::future::Ready;
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

use devspan::*;
use static_assertions::{assert_impl_all, assert_not_impl_any, const_assert};

macro_rules! go_anywhere {
    ($($type:ty),*) => {$(
        assert_impl_all!($type: Debug, Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
    )*};
}

macro_rules! stay_on_their_thread {
    ($($type:ty),*) => {$(
        assert_impl_all!($type: Debug, Unpin, UnwindSafe, RefUnwindSafe);
        assert_not_impl_any!($type: Send, Sync, Clone);
        const_assert!(std::mem::needs_drop::<$type>());
    )*};
}

go_anywhere!(Context, FlushGuard, GraphSpans, Interval, Profiled<Ready<u8>>, Profiler, Stream);
go_anywhere!(Summary, Row, Node, Stats, Untimed, Lag, Verdict, Work, Event, Scalars);
go_anywhere!(Error, ErrorKind, DefaultStream, monitoring::ListenerId);
stay_on_their_thread!(ProfilerGuard, StreamGuard);

// The pin projection in `Profiled` is sound only while it is `Unpin` no more than its future.
assert_not_impl_any!(Profiled<PhantomPinned>: Unpin);
assert_not_impl_any!(Profiled<Rc<u8>>: Send, Sync);

#[cfg(feature = "timers")]
mod timers {
    use super::*;

    assert_impl_all!(Timer: Debug, Send, Sync);
    assert_impl_all!(StoppedTimer: Debug, Send, Sync);
    assert_impl_all!(DeviceTimer: Debug, Send, Sync);
    assert_impl_all!(TryTimeError: std::error::Error, Send, Sync);
    assert_impl_all!(device::HostClocked: Debug, Send, Sync);
    go_anywhere!(device::Quirks, testing::DeviceSleepCtl);
}
