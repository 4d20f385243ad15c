//! Taking turns at the listeners, and noting what they hear.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use devspan::monitoring::*;
use devspan::{Profiler, ProfilerGuard};
use rig::ms;

/// Listeners are global, so one test has them at a time. It gets a profiler of its own too.
pub struct Turn {
    _entered: ProfilerGuard,
    _lock: MutexGuard<'static, ()>,
}

pub fn turn() -> Turn {
    static TURN: Mutex<()> = Mutex::new(());
    let _lock = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    Turn { _entered: Profiler::with_clock("test", || 0).enter(), _lock }
}

impl Drop for Turn {
    fn drop(&mut self) {
        clear_listeners();
        // A profiler that was never read would print its totals.
        devspan::totals();
    }
}

/// What listeners have heard.
#[derive(Clone, Default)]
pub struct Log(pub Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn note(&self, note: impl ToString) {
        self.0.lock().unwrap().push(note.to_string());
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// Registers a listener that notes each event as `who:name`, and then does `more`.
    pub fn listen_and(
        &self,
        who: &'static str,
        more: impl Fn(&str) + Send + Sync + 'static,
    ) -> ListenerId {
        let log = self.clone();
        register_event_listener(move |name| {
            log.note(format!("{who}:{name}"));
            more(name);
        })
    }

    pub fn listen(&self, who: &'static str) -> ListenerId {
        self.listen_and(who, |_| ())
    }

    /// Registers a listener of each kind.
    pub fn listen_to_all(&self) {
        self.listen("event");
        let [a, b, c] = [(); 3].map(|()| self.clone());
        register_event_duration_listener(move |name, time| a.note(format!("{name} took {time:?}")));
        register_scalar_listener(move |name, value| b.note(format!("{name} is {value}")));
        register_summary_listener(move |summary| c.note(format!("#{}", summary.iteration())));
    }
}

pub fn record_one_of_each() {
    record_event("retry");
    record_event_duration("load", ms(12));
    record_scalar("loss", 0.25);
}
