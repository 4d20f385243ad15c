//! CUDA's two default streams.

/// One of the two streams that every CUDA context has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DefaultStream {
    /// The null stream, which cudarc calls `default_stream()`.
    Legacy,
    /// A different stream on each thread. It is candle's default.
    PerThread,
}
