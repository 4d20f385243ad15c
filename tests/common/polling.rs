//! Polls futures by hand, so that a test decides what happens between the polls.
#![allow(dead_code, reason = "each test target uses a part of it")]

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

pub type Boxed<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Is pending once.
pub async fn pause() {
    let mut has_paused = false;
    poll_fn(|_| match std::mem::replace(&mut has_paused, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await;
}

/// Whether it has completed.
pub fn poll(future: &mut Pin<Box<impl Future + ?Sized>>) -> bool {
    future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// Polls it once. Its spans stay open until the result is dropped.
#[must_use]
pub fn started<'a>(future: impl Future<Output = ()> + 'a) -> Boxed<'a> {
    let mut future = Box::pin(future);
    assert!(!poll(&mut future));
    future
}

/// Polls it to its end, and calls `wait` between the polls.
pub fn drive(future: impl Future, mut wait: impl FnMut()) {
    let mut future = Box::pin(future);
    while !poll(&mut future) {
        wait();
    }
}

/// Each poll goes to all that have not completed, in order.
pub async fn join(mut futures: Vec<Boxed<'_>>) {
    poll_fn(|_| {
        futures.retain_mut(|future| !poll(future));
        if futures.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}
