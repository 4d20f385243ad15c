//! Every way to record, each returning how many spans it ended.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::{mem, thread};

use devspan::{Profiler, Stream, future, interval, span};
use fastrand::Rng;

const KINDS: [fn(&mut Rng, &Stream) -> u64; 10] = [
    recursive,
    keyed,
    sampled,
    on_device,
    short_futures,
    travelling_future,
    travelling_interval,
    in_context,
    in_destructor,
    on_passing_profiler,
];

/// Does some of them on the current profiler.
pub fn some(seed: u64, stream: &Stream) -> u64 {
    let mut rng = Rng::with_seed(seed);
    (0..rng.u32(1..30)).map(|_| KINDS[rng.usize(..KINDS.len())](&mut rng, stream)).sum()
}

fn recursive(rng: &mut Rng, _: &Stream) -> u64 {
    fn descend(depth: u64) {
        span!("recursive");
        (0..10).for_each(|_| span!("leaf", {}));
        if depth > 1 {
            descend(depth - 1);
        }
    }
    let depth = rng.u64(1..40);
    descend(depth);
    11 * depth
}

fn keyed(rng: &mut Rng, _: &Stream) -> u64 {
    for _ in 0..20 {
        let name = format!("name {}", rng.u8(..8));
        span!("by number", key = rng.u32(..64), bytes = 1);
        span!("by name", key = name.as_str(), tag = name);
    }
    40
}

fn sampled(_: &mut Rng, _: &Stream) -> u64 {
    (0..200).for_each(|_| span!("sampled", every = 16, { span!("below", {}) }));
    400
}

fn on_device(rng: &mut Rng, stream: &Stream) -> u64 {
    // Now and then, enough for the thread to collect finished events itself.
    let launches = if rng.u8(..30) == 0 { 1_500 } else { 20 };
    let _current = stream.make_current();
    span!("step");
    (0..launches).for_each(|_| span!("kernel", {}));
    1 + launches
}

/// Without options, so that their first polls take the fast path.
fn short_futures(rng: &mut Rng, _: &Stream) -> u64 {
    for _ in 0..100 {
        let wait = poll_fn(|_| if rng.u8(..4) == 0 { Poll::Pending } else { Poll::Ready(()) });
        let mut task = pin!(future!("short", key = 1, wait));
        while task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
    }
    100
}

/// It is polled here, and then completed or cancelled on another thread.
fn travelling_future(rng: &mut Rng, _: &Stream) -> u64 {
    let mut has_waited = false;
    let wait_once = poll_fn(move |_| {
        span!("poll");
        if mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }
    });
    let poll = |task: Pin<&mut _>| Future::poll(task, &mut Context::from_waker(Waker::noop()));
    let mut task = Box::pin(future!("task", tag = rng.u64(..), wait_once));
    assert!(poll(task.as_mut()).is_pending());
    let completes = rng.bool();
    thread::spawn(move || assert!(!completes || poll(task.as_mut()).is_ready())).join().unwrap();
    2 + u64::from(completes)
}

fn travelling_interval(_: &mut Rng, stream: &Stream) -> u64 {
    let request = interval!("request", tag = "a tag of text", stream = stream);
    thread::spawn(|| request.end()).join().unwrap();
    1
}

fn in_context(rng: &mut Rng, stream: &Stream) -> u64 {
    let _current = stream.make_current();
    span!("batch");
    let shards = [sampled, keyed].map(|kind| {
        let (context, mut rng, stream) = (devspan::context(), rng.fork(), stream.clone());
        thread::spawn(move || context.run(|| kind(&mut rng, &stream)))
    });
    1 + shards.into_iter().map(|shard| shard.join().unwrap()).sum::<u64>()
}

/// In a thread-local's destructor, before or after devspan's own.
fn in_destructor(rng: &mut Rng, _: &Stream) -> u64 {
    struct LastWords(devspan::Context);
    impl Drop for LastWords {
        fn drop(&mut self) {
            self.0.run(|| span!("last words", {}));
        }
    }
    thread_local!(static LAST_WORDS: Cell<Option<LastWords>> = const { Cell::new(None) });

    let (context, is_first) = (devspan::context(), rng.bool());
    let live = move || {
        if is_first {
            LAST_WORDS.set(None);
        }
        context.run(|| span!("life", {}));
        LAST_WORDS.set(Some(LastWords(context)));
    };
    thread::spawn(live).join().unwrap();
    2
}

/// Its last handle is dropped by either of two threads, perhaps with device times still to come.
fn on_passing_profiler(rng: &mut Rng, stream: &Stream) -> u64 {
    let profiler = Profiler::new("passing");
    let reader = profiler.clone();
    let reader = thread::spawn(move || drop(reader.end_iteration()));
    {
        let _entered = profiler.enter();
        on_device(rng, stream);
    }
    drop(profiler);
    reader.join().unwrap();
    0
}
