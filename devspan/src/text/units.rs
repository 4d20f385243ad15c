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

/// `2026-03-01 14:02:07.118`, in UTC.
pub fn time_of_day(unix_ms: u64) -> String {
    const DAYS_IN_400_YEARS: u64 = 146_097;
    let (days, ms) = (unix_ms / 86_400_000, unix_ms % 86_400_000);
    let (mut year, mut day) = (1970 + days / DAYS_IN_400_YEARS * 400, days % DAYS_IN_400_YEARS);
    let leap_days =
        |year: u64| u64::from(year.is_multiple_of(if year.is_multiple_of(100) { 400 } else { 4 }));
    while let Some(rest) = day.checked_sub(365 + leap_days(year)) {
        (year, day) = (year + 1, rest);
    }
    let mut month = 1;
    for length in [31, 28 + leap_days(year), 31, 30, 31, 30, 31, 31, 30, 31, 30] {
        let Some(rest) = day.checked_sub(length) else { break };
        (month, day) = (month + 1, rest);
    }
    let [hour, minute, second] = [ms / 3_600_000, ms / 60_000 % 60, ms / 1_000 % 60];
    format!("{year}-{month:02}-{:02} {hour:02}:{minute:02}:{second:02}.{:03}", day + 1, ms % 1_000)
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
    fn dates_allow_for_leap_years() {
        for (unix_ms, text) in [
            (0, "1970-01-01 00:00:00.000"),
            (951_868_799_999, "2000-02-29 23:59:59.999"),
            (1_798_761_599_001, "2026-12-31 23:59:59.001"),
            (4_107_542_400_000, "2100-03-01 00:00:00.000"),
        ] {
            assert_eq!(time_of_day(unix_ms), text);
        }
    }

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
