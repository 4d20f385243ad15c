//! The thread's current profiler, and guards that send its spans to another profiler, parent or stream.

use super::span::Span;
use super::thread::Thread;
use super::{access, environment};
use crate::backend::{Choice, Scope, current};
use crate::engine::model::{CallId, Token};
use crate::engine::profiler::{ProfilerRef, in_this_process};
use crate::engine::record::Position;

/// The profiler of this thread's spans. Absent in a silent process and inside devspan.
pub fn current_profiler() -> Option<ProfilerRef> {
    environment::obey();
    access::with_locks(|thread| thread.profiler().clone())
}

/// While it lives, this thread's spans go to one profiler.
pub struct Entered(Option<Token>);

impl Entered {
    pub fn new(profiler: &ProfilerRef) -> Self {
        Self(access::with_locks(|thread| {
            thread.enter_profiler(in_this_process(profiler).into_owned())
        }))
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        drop(self.0.map(|token| access::with_locks(|thread| thread.leave_profiler(token))));
    }
}

/// A profiler, a parent span and a stream.
#[derive(Clone)]
pub struct Context {
    parent: Option<(ProfilerRef, Position, CallId)>,
    stream: Choice,
}

impl Context {
    pub fn current() -> Self {
        environment::obey();
        let parent = access::with_locks(|thread| {
            let (profiler, lane) = (thread.profiler().clone(), thread.current_lane());
            (profiler, lane.position(), lane.link().call)
        });
        Self { parent, stream: current::choice() }
    }

    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let Some((profiler, position, call)) = &self.parent else { return work() };
        let _profiler = Entered::new(profiler);
        let visit = |thread: &mut Thread| {
            let token = Token::next();
            thread.current_lane().visit_under(token, *position, *call);
            token
        };
        let _parent =
            Span::of((!profiler.is_inherited()).then(|| access::with_locks(visit)).flatten());
        // Without a stream on either side, spans stay on the fast path.
        let is_needed = current::is_chosen() || !matches!(self.stream, Choice::Ambient);
        let _stream = is_needed.then(|| Scope::enter(self.stream.clone()));
        work()
    }
}
