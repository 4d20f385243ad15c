//! Turns the ticks of a clock into nanoseconds on the *axis*, which is the one time scale of the
//! timeline.
//!
//! A CPU's counter can restart, as after a suspend. The axis notices that when it is next read, and
//! gives the new ticks a new *origin*, so that time on it goes on rising.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::engine::model::Clock;
use crate::sys::{PerProcess, lock};

/// The counters of two cores can disagree by less than this.
const SKEW_NANOS: u64 = 1_000_000;

pub struct TimeAxis(Mutex<(Mapping, Instant)>);

/// The axis as it was at one tick, which serves for all ticks before that.
#[derive(Clone, Copy)]
pub struct Mapping {
    clock: Clock,
    read_at: u64,
    origin: Origin,
    before_restart: Origin,
}

#[derive(Clone, Copy)]
struct Origin {
    tick: u64,
    nanos: u64,
}

impl TimeAxis {
    /// Profilers on the system's clock share one, so that its error cannot move them apart. The
    /// axis of any `other` clock starts at the time that the system's has now.
    pub fn of(other: Option<Clock>) -> Arc<Self> {
        static SYSTEM: PerProcess<Arc<TimeAxis>> =
            PerProcess::new(|_| TimeAxis::new(Clock::system(), 0));
        let Some(clock) = other else { return Arc::clone(&SYSTEM) };
        let system = SYSTEM.read();
        Self::new(clock, system.time_of(system.read_at))
    }

    fn new(clock: Clock, nanos: u64) -> Arc<Self> {
        let origin = Origin { tick: clock.now(), nanos };
        let mapping = Mapping { clock, read_at: origin.tick, origin, before_restart: origin };
        Arc::new(Self(Mutex::new((mapping, Instant::now()))))
    }

    pub fn read(&self) -> Mapping {
        let (mapping, read_at) = &mut *lock(&self.0);
        let now = mapping.clock.now();
        if mapping.clock.between(now, mapping.read_at) > SKEW_NANOS {
            let nanos = mapping.time_of(mapping.read_at) + read_at.elapsed().as_nanos() as u64;
            (mapping.before_restart, mapping.origin) = (mapping.origin, Origin { tick: 0, nanos });
        }
        (mapping.read_at, *read_at) = (now, Instant::now());
        *mapping
    }
}

impl Mapping {
    pub fn time_of(&self, tick: u64) -> u64 {
        let is_older = self.clock.between(self.read_at, tick) > SKEW_NANOS;
        let origin = if is_older { self.before_restart } else { self.origin };
        self.clock.between(origin.tick, tick).saturating_add(origin.nanos)
    }
}
