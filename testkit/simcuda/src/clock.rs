//! The host's clock, real or virtual, and the device's. All times are in nanoseconds.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

static VIRTUAL: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("SIMCUDA_CLOCK").is_some_and(|clock| clock == "virtual"));
static VIRTUAL_NOW: AtomicU64 = AtomicU64::new(1_000_000_000);
static COSTS: AtomicBool = AtomicBool::new(true);

pub fn is_virtual() -> bool {
    *VIRTUAL
}

pub fn now() -> u64 {
    if is_virtual() {
        return VIRTUAL_NOW.load(SeqCst);
    }
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Moves the virtual clock forward to `time`, unless it is past that already.
pub fn jump_to(time: u64) {
    VIRTUAL_NOW.fetch_max(time, SeqCst);
}

/// Spends the host time that a call costs.
pub fn charge(cost: u64) {
    if !COSTS.load(SeqCst) {
        return;
    }
    if is_virtual() {
        VIRTUAL_NOW.fetch_add(cost, SeqCst);
        return;
    }
    let end = now() + cost;
    while now() < end {
        std::hint::spin_loop();
    }
}

pub fn set_costs(enabled: bool) {
    COSTS.store(enabled, SeqCst);
}

/// The device's time as a function of the host's.
pub struct DeviceClock {
    /// One per change of drift, so that a change leaves earlier timestamps as they were.
    segments: Vec<Segment>,
}

struct Segment {
    host: u64,
    device: i128,
    drift: f64,
}

impl Default for DeviceClock {
    fn default() -> Self {
        let segments = vec![Segment { host: 0, device: 1_700_000_000_123_456_789, drift: 0.0 }];
        Self { segments }
    }
}

impl DeviceClock {
    fn segment(&self, host: u64) -> &Segment {
        &self.segments[self.segments.partition_point(|s| s.host <= host) - 1]
    }

    pub fn timestamp(&self, host: u64) -> i128 {
        let segment = self.segment(host);
        let passed = host - segment.host;
        segment.device + i128::from(passed) + (passed as f64 * segment.drift).round() as i128
    }

    /// How long the host sees `duration` of device time take, from `start`.
    pub fn host_duration(&self, start: u64, duration: u64) -> u64 {
        (duration as f64 / (1.0 + self.segment(start).drift)).round() as u64
    }

    pub fn set_drift(&mut self, ppm: f64) {
        let host = now();
        self.segments.push(Segment { host, device: self.timestamp(host), drift: ppm / 1e6 });
    }
}
