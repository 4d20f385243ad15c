//! What a GPU really did. *Work* is a kernel, a copy or a fill, and belongs to the spans that were
//! open where it was launched. A *gap* is a time in which a device ran none.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use core::time::Duration;

use super::stats::Stats;
use crate::text::{OVERFLOW, debug_by_methods};

/// A longer gap is not the cost of a launch.
pub const SHORT_GAP_NANOS: u64 = 50_000;
/// The most that one part lists. Further names are counted as one.
const MOST_KERNEL_NAMES: usize = 4_096;

/// The kernels, copies and fills that were launched in some spans, and the waits for them.
///
/// See [`set_kernels`](crate::set_kernels).
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Activity(#[doc(hidden)] pub RawActivity);

/// What an [`Activity`] is made of. All but `own_kernels` includes the children.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RawActivity {
    pub sums: ActivitySums,
    /// How many devices the profiler has used. Only a summary has this.
    pub devices: u64,
    /// The most bytes a second that the memory of one of its devices can move.
    pub peak: u64,
    /// The nanoseconds in each driver function that waited.
    pub waits: BTreeMap<Arc<str>, u64>,
    pub own_kernels: BTreeMap<Arc<str>, Stats>,
}

/// Declares each sum once, for merging and for files.
macro_rules! sums {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Counts, and times in nanoseconds.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct ActivitySums {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl ActivitySums {
            /// Each sum, with its name in files.
            pub fn fields(&mut self) -> impl Iterator<Item = (&'static str, &mut u64)> {
                [$((stringify!($name), &mut self.$name)),*].into_iter()
            }

            pub fn merge(&mut self, other: &Self) {
                add_fields!(self, other => $($name),*);
            }
        }
    };
}

sums! {
    /// The calls of this path that ended while activity was on.
    watched,
    /// The wall time in which activity was on. Only a summary has any.
    watched_time,
    kernels,
    copies,
    fills,
    copied_bytes,
    lost,
    /// The reasons to think that work is missing, other than `lost`.
    doubts,
    /// Each moment counts once for each device, iteration and path.
    active,
    /// The part of `active` that other paths of its label have counted too.
    in_other_paths,
    /// The part that other iterations of its path have counted too.
    in_other_iterations,
    /// The part that any other path or iteration of its label has counted too.
    in_either,
    /// The gaps while it was open.
    idle,
    /// The short ones among them that follow no wait and are not inside a replay, and their time.
    launch_gaps,
    launch_idle,
    /// The time of the long ones that ended when the host launched.
    host_idle,
    /// The time of the other long ones, whose work was queued already.
    queued_idle,
    /// Of the gaps that its launches ended, the time before the iteration began. It is not in
    /// `idle`.
    carried_idle,
    /// The launches that added to a graph, and so ran nothing.
    captured,
    wait_calls,
    /// The gaps that followed its waits, each cut to the time waited.
    stalled,
    pageable_copies,
    pageable_bytes,
    /// The time of the pageable copies, with the gaps inside their driver calls.
    pageable_time,
    /// The time of NCCL's kernels, and the part of it in which other work ran too.
    communication,
    communication_overlapped,
}

impl Activity {
    /// The time in which at least one of the kernels, copies and fills ran. Gaps are left out, and
    /// overlap counts once for each device.
    pub fn active(&self) -> Duration {
        Duration::from_nanos(self.0.sums.active.saturating_sub(self.0.sums.in_other_paths))
    }

    /// The time in which a device ran nothing while these spans were open on the thread whose
    /// launch ended the gap.
    pub fn idle(&self) -> Duration {
        Duration::from_nanos(self.0.sums.idle)
    }

    /// The idle time as a share of idle and active time together, if there is either.
    pub fn idle_share(&self) -> Option<f64> {
        let whole = self.idle() + self.active();
        (!whole.is_zero()).then(|| self.idle().div_duration_f64(whole))
    }

    /// How many kernels ran.
    pub fn kernels(&self) -> u64 {
        self.0.sums.kernels
    }

    /// How many copies ran.
    pub fn copies(&self) -> u64 {
        self.0.sums.copies
    }

    /// How many kernels, copies and fills ran. Each node of a graph's replay counts.
    pub fn launches(&self) -> u64 {
        self.kernels().saturating_add(self.copies()).saturating_add(self.0.sums.fills)
    }

    /// The bytes of all copies.
    pub fn copied_bytes(&self) -> u64 {
        self.0.sums.copied_bytes
    }

    /// How many records were dropped, came without times, or were given up on.
    pub fn lost(&self) -> u64 {
        self.0.sums.lost
    }

    /// Whether these figures leave out some work, as `>=` does in a table: records are lost or
    /// have not come yet, or activity was off for some of the calls.
    pub fn is_partial(&self) -> bool {
        self.lost() > 0 || self.0.sums.doubts > 0
    }

    /// The host time inside driver calls that wait for the device.
    pub fn waited(&self) -> Duration {
        self.waits().map(|(_, time)| time).sum()
    }

    /// That time for each driver function, in order of name.
    pub fn waits(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.0.waits.iter().map(|(call, &nanos)| (&**call, Duration::from_nanos(nanos)))
    }

    /// The driver function that waited longest.
    pub fn longest_wait(&self) -> Option<&str> {
        self.waits().max_by_key(|&(_, time)| time).map(|(call, _)| call)
    }

    /// Adds `other`, if there is one, to `activity`.
    #[doc(hidden)]
    pub fn merge(activity: &mut Option<Box<Self>>, other: Option<&Self>) {
        let Some(Self(more)) = other else { return };
        let Self(raw) = &mut **activity.get_or_insert_default();
        raw.include(more);
        for (name, times) in &more.own_kernels {
            raw.add_kernel(name, times);
        }
    }
}

impl RawActivity {
    /// For a summary: the nanoseconds that its devices had, all together. While the host runs
    /// ahead, that is more than the wall time.
    pub fn period(&self) -> u64 {
        let ActivitySums { watched_time, active, idle, .. } = self.sums;
        watched_time.saturating_mul(self.devices.max(1)).max(active.saturating_add(idle))
    }

    /// Adds all that a parent has of its child's activity.
    pub fn include(&mut self, other: &Self) {
        self.sums.merge(&other.sums);
        (self.devices, self.peak) = (self.devices.max(other.devices), self.peak.max(other.peak));
        for (call, &nanos) in &other.waits {
            self.add_wait(call, nanos);
        }
    }

    pub fn add_wait(&mut self, call: &Arc<str>, nanos: u64) {
        let sum = self.waits.entry(Arc::clone(call)).or_default();
        *sum = sum.saturating_add(nanos);
    }

    pub fn add_kernel(&mut self, name: &Arc<str>, times: &Stats) {
        let known = &mut self.own_kernels;
        let has_room = known.len() < MOST_KERNEL_NAMES || known.contains_key(name);
        let name = if has_room { Arc::clone(name) } else { OVERFLOW.into() };
        known.entry(name).and_modify(|own| own.0.merge(&times.0)).or_insert_with(|| times.clone());
    }
}

impl ActivitySums {
    /// Moves `carried_idle` into `idle`, as far as that stays within `time`. The gap at an
    /// iteration's end is measured only by the next iteration's first launch. So each iteration
    /// counts the gap that it has inherited in place of its own last one.
    pub fn take_in_carried_idle(&mut self, time: u64) {
        let carried = core::mem::take(&mut self.carried_idle).min(time.saturating_sub(self.idle));
        (self.idle, self.host_idle) = (self.idle + carried, self.host_idle.saturating_add(carried));
    }

    /// Makes the sums of several iterations count each moment once.
    pub fn join_iterations(&mut self) {
        let repeated = core::mem::take(&mut self.in_other_iterations);
        self.active = self.active.saturating_sub(repeated);
        self.in_either = self.in_either.saturating_sub(repeated);
        self.in_other_paths = self.in_either;
    }
}

debug_by_methods! { Activity { active, idle, kernels, copies, copied_bytes, waited, lost, .. } }
