//! The CPU time of a lane's open spans. As with host time, each moment counts once for a label.

use crate::engine::model::{ByToken, Token, thread_cpu_nanos};
use crate::sys::QuickMap;

pub struct CpuTimes {
    /// For each span its label, its first reading, and what its label had claimed by then.
    open: ByToken<(u32, u64, u64)>,
    /// By label, a running sum.
    claimed: QuickMap<u32, u64>,
}

impl CpuTimes {
    pub fn begin(&mut self, token: Token, label: u32) {
        let claimed = *self.claimed.entry(label).or_default();
        if let Some(now) = thread_cpu_nanos() {
            self.open.push(token, || (label, now, claimed));
        }
    }

    /// The span's time, less what calls of its label that ended meanwhile have claimed.
    #[inline]
    pub fn end(&mut self, token: Token) -> Option<u64> {
        let (label, start, before) = self.open.take(token)?;
        let (time, claimed) =
            (thread_cpu_nanos()?.saturating_sub(start), self.claimed.get_mut(&label)?);
        let own = time.saturating_sub(claimed.wrapping_sub(before));
        *claimed = claimed.wrapping_add(own);
        Some(own)
    }
}

impl Default for CpuTimes {
    fn default() -> Self {
        Self { open: ByToken(Vec::new()), claimed: QuickMap::default() }
    }
}
