//! Keys and rates on the host.

use devspan::{Row, future, profiled, span};

use super::support::{complete, pass, pause, record};

#[test]
fn integers_and_strings_of_any_type_are_keys() {
    let summary = record(|| {
        let owned = String::from("x");
        for i in 0..2 {
            span!("a", key = i, {});
        }
        span!("a", key = 1_u8, {});
        span!("a", key = i128::MIN, {});
        span!("a", key = "x", {});
        span!("a", key = owned, {});
        span!("a", key = format!("{owned}{}", 1), {});
        complete(future!("a", key = owned, async move { drop(owned) }));
        span!("a", {});
    });
    let count = |key: &str| summary.get_keyed("a", key).map(Row::count);
    let keys = ["0", "1", &i128::MIN.to_string(), "x", "x1"];
    assert_eq!(keys.map(count), [1, 2, 1, 3, 1].map(Some));
    assert_eq!((summary.get("a").unwrap().count(), summary.rows().len()), (1, 6));
}

#[test]
fn a_million_keys_make_a_bounded_number_of_rows_and_an_exact_count() {
    let summary = record(|| (0..1_000_000).for_each(|id| span!("request", key = id, {})));
    assert_eq!(summary.rows().len(), 1_024 + 1);
    assert_eq!(summary.get_keyed("request", 1_023).unwrap().count(), 1);
    assert_eq!(summary.get_keyed("request", "(overflow)").unwrap().count(), 1_000_000 - 1_024);
}

#[test]
fn a_long_key_goes_to_the_overflow_row() {
    let summary =
        record(|| (256..=257).for_each(|length| span!("a", key = "k".repeat(length), {})));
    for key in [&"k".repeat(256), "(overflow)"] {
        assert_eq!(summary.get_keyed("a", key).unwrap().count(), 1);
    }
}

#[test]
fn work_is_summed_and_divided_by_host_time() {
    #[profiled(bytes = 4 * n, flops = 2_000 * n, items = n)]
    fn multiply(n: u64) {
        pass(1_000);
    }
    let summary = record(|| {
        [1_000, 3_000].into_iter().for_each(multiply);
        complete(future!("fetch", items = 5, pause()));
    });
    let row = summary.get("multiply").unwrap();
    let fetched = summary.get("fetch").unwrap().items();
    let works = [row.bytes(), row.flops(), row.items(), fetched].map(Option::unwrap);
    assert_eq!(works.map(|work| work.total()), [16_000, 8_000_000, 4_000, 5]);
    assert_eq!(works.map(|work| work.per_second().unwrap().round()), [8e9, 4e12, 2e9, 5e7]);
    let table = summary.to_string();
    assert!(table.contains("8.00GB/s") && table.contains("4.00TFLOP/s"), "{table}");
}
