//! Futures that do nothing but wait to be polled again.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// Makes a timed future that is ready at poll number `POLLS`, and polls it until then.
#[inline(always)]
pub fn future_of<const POLLS: u32>() {
    let mut left = POLLS;
    let inner = poll_fn(move |_| {
        left -= 1;
        if left == 0 { Poll::Ready(()) } else { Poll::Pending }
    });
    let mut future = pin!(devspan::future!("polled", inner));
    for poll in 1..=POLLS {
        let result = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        assert_eq!(result.is_ready(), poll == POLLS);
    }
}
