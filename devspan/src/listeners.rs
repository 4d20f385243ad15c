//! The registered *listeners*, and how they are called.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};

use crate::forks::Inherited;
use crate::message::{Message, Topic};

/// Listeners that record may call one another this deep.
const MOST_NESTING: usize = 8;
/// The ID that the listeners of the metrics export share. `add` never gives it.
#[cfg(any(feature = "metrics", feature = "metrics-0_24"))]
pub const EXPORT: u64 = u64::MAX;

/// Replaced as a whole, so that listeners run outside the lock.
static ALL: Inherited<Option<Arc<[Arc<Listener>]>>> = Inherited::new();
/// A bit for each `Topic` that has a listener.
static TOPICS: AtomicU8 = AtomicU8::new(0);

thread_local! {
    /// A hash of each listener that is running on this thread, with the name that it was given.
    static RUNNING: Cell<[Option<u64>; MOST_NESTING]> = const { Cell::new([None; MOST_NESTING]) };
}

struct Listener {
    id: u64,
    topic: Topic,
    is_removed: AtomicBool,
    call: Box<dyn Fn(Message<'_>) + Send + Sync>,
}

impl Listener {
    fn new(id: u64, topic: Topic, call: impl Fn(Message<'_>) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { id, topic, is_removed: AtomicBool::new(false), call: Box::new(call) })
    }
}

/// Returns the listener's ID.
pub fn add(topic: Topic, call: impl Fn(Message<'_>) + Send + Sync + 'static) -> u64 {
    static ADDED: AtomicU64 = AtomicU64::new(0);
    let id = ADDED.fetch_add(1, Relaxed);
    let listener = Listener::new(id, topic, call);
    edit(|listeners| listeners.push(listener));
    id
}

/// Has `call` listen to `topics` under the ID [`EXPORT`], unless there are such listeners already.
#[cfg(any(feature = "metrics", feature = "metrics-0_24"))]
pub fn add_export(topics: &[Topic], call: fn(Message<'_>)) {
    edit(|listeners| {
        if listeners.iter().all(|it| it.id != EXPORT) {
            listeners.extend(topics.iter().map(|&topic| Listener::new(EXPORT, topic, call)));
        }
    });
}

/// Removes the listener `id`, or all. Returns whether there was one.
pub fn remove(id: Option<u64>) -> bool {
    let is_meant = |listener: &mut Arc<Listener>| id.is_none_or(|id| id == listener.id);
    // They are dropped out here, since their captures' destructors may record.
    let removed: Vec<_> = edit(|listeners| listeners.extract_if(.., is_meant).collect());
    for listener in &removed {
        listener.is_removed.store(true, Relaxed);
    }
    !removed.is_empty()
}

#[inline]
pub fn any(topic: Topic) -> bool {
    TOPICS.load(Relaxed) & topic as u8 != 0
}

pub fn tell(topic: Topic, message: Message<'_>) {
    let outer = RUNNING.get();
    let Some(depth) = outer.iter().position(Option::is_none) else { return };
    let listeners = ALL.get();
    for listener in listeners.as_deref().unwrap_or_default().iter().filter(|it| it.topic == topic) {
        let mut hasher = DefaultHasher::new();
        (listener.id, topic as u8).hash(&mut hasher);
        if let Message::Record(name, _) = message {
            name.hash(&mut hasher);
        }
        let mut running = outer;
        running[depth] = Some(hasher.finish());
        // Telling a listener what it is being told already would never end.
        if !outer.contains(&running[depth]) && !listener.is_removed.load(Relaxed) {
            RUNNING.set(running);
            // The panic hook has reported it.
            let _ = catch_unwind(AssertUnwindSafe(|| (listener.call)(message)));
            RUNNING.set(outer);
        }
    }
}

fn edit<R>(edit: impl FnOnce(&mut Vec<Arc<Listener>>) -> R) -> R {
    // A record from inside the global allocator must not come back for the lock.
    let outer = RUNNING.replace([Some(0); MOST_NESTING]);
    let result = ALL.edit(|all| {
        let mut listeners = all.as_deref().unwrap_or_default().to_vec();
        let result = edit(&mut listeners);
        TOPICS.store(listeners.iter().fold(0, |topics, it| topics | it.topic as u8), Relaxed);
        *all = Some(listeners.into());
        result
    });
    RUNNING.set(outer);
    result
}
