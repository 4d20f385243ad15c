//! Filters, against a matcher that works in another way. The first line is the filter, and each
//! other line a label.
#![no_main]

extern crate alloc;

#[allow(dead_code)]
#[path = "../../../../devspan/src/filter.rs"]
mod filter;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.split('\n');
    let patterns = lines.next().unwrap_or_default();
    let list = Vec::from_iter(patterns.split(',').map(str::trim).filter(|it| !it.is_empty()));
    let parsed = filter::Filter::parse(patterns);
    assert_eq!(parsed.is_none(), list.contains(&"-"));
    let Some(parsed) = parsed else { return };

    let (unwanted, wanted): (Vec<&str>, Vec<&str>) =
        list.iter().partition(|it| it.starts_with('-'));
    for label in lines {
        let is_wanted = wanted.is_empty() || wanted.iter().any(|it| matches(it, label));
        let is_unwanted = unwanted.iter().any(|it| matches(&it[1..], label));
        assert_eq!(parsed.allows(label), is_wanted && !is_unwanted, "{patterns:?} {label:?}");
        // The tracing layer gives it patterns that may hold commas and spaces.
        assert_eq!(filter::matches(patterns, label), matches(patterns, label));
    }
});

/// Keeps every length of `label` that the pattern so far can match.
fn matches(pattern: &str, label: &str) -> bool {
    let label = Vec::from_iter(label.chars());
    let mut lengths = vec![0];
    for wanted in pattern.chars() {
        let Some(&shortest) = lengths.first() else { return false };
        lengths = match wanted {
            '*' => (shortest..=label.len()).collect(),
            _ => lengths
                .iter()
                .filter(|&&at| label.get(at) == Some(&wanted))
                .map(|at| at + 1)
                .collect(),
        };
    }
    lengths.contains(&label.len())
}
