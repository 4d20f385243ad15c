//! Each library, behind one trait.

mod coarse_prof;
mod devspan;
mod fastrace;
mod hotpath;
mod metrics;
mod mutex_map;
mod puffin;
mod tracing;
mod tracy;

pub use hotpath::SERVER_OFF as HOTPATH_SERVER_OFF;

pub trait Peer {
    /// Opens and closes `BATCH` empty spans.
    fn record(&mut self);

    /// Gets the figures of those spans, if the library has a way to.
    fn read(&mut self) {}

    /// Waits for background work, and returns how many spans the library has reported in all.
    fn finish(self: Box<Self>) -> Option<u64>;
}

pub struct Entry {
    pub name: &'static str,
    pub read_out: &'static str,
    /// Most libraries can be started only once in a process.
    pub start: fn() -> Box<dyn Peer>,
}

pub const ENTRIES: [Entry; 9] = [
    Entry { name: "devspan", read_out: "tree, self time, quantiles", start: devspan::start },
    Entry { name: "tracy-client", read_out: "none: only in the viewer", start: tracy::start },
    Entry { name: "hotpath", read_out: "none until the end", start: hotpath::start },
    Entry { name: "fastrace", read_out: "every span", start: fastrace::start },
    Entry { name: "coarse-prof", read_out: "tree, as text", start: coarse_prof::start },
    Entry { name: "puffin", read_out: "tree", start: puffin::start },
    Entry { name: "metrics", read_out: "quantiles", start: metrics::start },
    Entry { name: "tracing with a timing layer", read_out: "count, total", start: tracing::start },
    Entry { name: "`Mutex<HashMap>`", read_out: "count, total", start: mutex_map::start },
];
