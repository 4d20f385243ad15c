//! Figures with three significant digits and a readable unit.

use alloc::format;
use alloc::string::String;
use core::time::Duration;

/// `812ns`, `41.2us`, `45.6ms`, `1.23s`, `4500s`.
pub fn time(duration: Duration) -> String {
    match duration.as_nanos() {
        nanos @ ..1_000 => format!("{nanos}ns"),
        nanos => scaled(nanos as f64 / 1e3, &["us", "ms", "s"]),
    }
}

/// A time, after `~` if it is an estimate.
pub fn marked(duration: Duration, is_estimate: bool) -> String {
    format!("{}{}", if is_estimate { "~" } else { "" }, time(duration))
}

/// `2.50e-3`, `0.500`, `812`, `1.25G`.
pub fn rate(per_second: f64) -> String {
    match per_second {
        ..0.9995 => number(per_second),
        _ => scaled(per_second, &["", "k", "M", "G", "T", "P"]),
    }
}

/// Picks among `units`, each a thousand times the one before.
fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= 1e3;
        unit += 1;
    }
    let decimals = match value {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}{}", units[unit])
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// `1200`, `0.250`, `3.00e-4`.
pub fn number(value: f64) -> String {
    match value.abs() {
        size @ ..1e9 if size >= 99.95 || size == size as u64 as f64 => format!("{value:.0}"),
        0.9995..99.95 => format!("{value:.*}", if value.abs() < 9.995 { 2 } else { 1 }),
        0.1..0.9995 => format!("{value:.3}"),
        0.01..0.1 => format!("{value:.4}"),
        _ => format!("{value:.2e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_up_moves_to_the_next_unit() {
        let cases = [
            (0, "0ns"),
            (999, "999ns"),
            (1_000, "1.00us"),
            (9_996, "10.0us"),
            (41_234, "41.2us"),
            (99_960, "100us"),
            (999_499, "999us"),
            (999_500, "1.00ms"),
            (1_230_000_000, "1.23s"),
            (4_500_000_000_000, "4500s"),
        ];
        for (nanos, text) in cases {
            assert_eq!(time(Duration::from_nanos(nanos)), text);
        }
    }
}
