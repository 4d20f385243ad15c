//! The memory of this process, as Linux counts it.

/// The resident memory now, in KiB.
pub fn resident_kib() -> i64 {
    let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").expect("this needs Linux");
    let kib = |line: &str| line.strip_prefix("Rss:")?.strip_suffix("kB")?.trim().parse().ok();
    rollup.lines().find_map(kib).expect("the kernel reports `Rss`")
}
