//! Guards that send a thread's spans to another profiler, parent or stream.

use super::lane::Token;
use super::lane::edges::Position;
use super::session::Recorder;
use super::span::Span;
use super::thread;
use crate::backend::current::{self, Choice, Scope};

/// While it lives, this thread's spans go to one profiler.
pub struct Entered(Option<Token>);

impl Entered {
    pub fn new(recorder: &Recorder) -> Self {
        Self(thread::with_locks(|thread| thread.enter_profiler(recorder.clone())))
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        let _recorder =
            self.0.map(|token| thread::with_locks(|thread| thread.leave_profiler(token)));
    }
}

/// A profiler, a parent span and a stream.
#[derive(Clone)]
pub struct Context {
    place: Option<(Recorder, Position)>,
    stream: Choice,
}

impl Context {
    pub fn current() -> Self {
        let place = thread::with_locks(|thread| {
            (thread.recorder().clone(), thread.current_lane().position())
        });
        Self { place, stream: current::choice() }
    }

    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let Some((recorder, position)) = &self.place else { return work() };
        let _profiler = Entered::new(recorder);
        let visit = thread::with_locks(|thread| {
            let token = thread.tokens.next();
            thread.current_lane().visit(token, *position, None);
            token
        });
        let _parent = Span::of(visit);
        // Without a stream on either side, spans stay on the fast path.
        let is_needed = current::is_chosen() || !matches!(self.stream, Choice::Ambient);
        let _stream = is_needed.then(|| Scope::enter(self.stream.clone()));
        work()
    }
}
