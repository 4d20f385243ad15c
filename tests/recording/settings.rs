//! The `DEVSPAN*` variables, and their twins in code.

use devspan::span;

use crate::clock::{shape, stderr_of};

fn print_shape() {
    for _ in 0..2 {
        span!("attn", { span!("attn_mask", { span!("attn_qk", {}) }) });
        span!("mlp", {});
    }
    eprintln!("{}", shape(&devspan::take_summary()));
}

const EVERYTHING: &str = "attn×2(attn_mask×2(attn_qk×2)) mlp×2\n";

#[test]
fn devspan_switches_off_in_any_letter_case() {
    for value in ["0", "off", "OFF", "false", "False", " 0 "] {
        assert_eq!(stderr_of(&[("DEVSPAN", value)], print_shape), "\n");
    }
    for value in ["1", "On", "TRUE", ""] {
        assert_eq!(stderr_of(&[("DEVSPAN", value)], print_shape), EVERYTHING);
    }
}

#[test]
fn code_overrides_devspan() {
    let stderr = stderr_of(&[("DEVSPAN", "0")], || {
        span!("early", {});
        devspan::set_enabled(true);
        print_shape();
    });
    assert_eq!(stderr, EVERYTHING);
}

#[test]
fn a_bad_value_gets_one_line_that_names_it_and_what_is_accepted() {
    let cases = [
        ("DEVSPAN", "maybe\n", "0, off, false"),
        ("DEVSPAN_WARMUP", "-3", "a number"),
        ("DEVSPAN_FILTER", "a,-", "commas"),
        ("DEVSPAN_STREAM", "default", "legacy, per-thread"),
    ];
    for (name, value, accepted) in cases {
        let stderr = stderr_of(&[(name, value)], || {
            print_shape();
            std::thread::spawn(|| devspan::Profiler::new("second").totals()).join().unwrap();
        });
        let (warning, rest) = stderr.split_once('\n').unwrap();
        assert!(
            warning.contains(&format!("{name}={value:?}")) && warning.contains(accepted),
            "{warning}"
        );
        assert_eq!(rest, EVERYTHING);
    }
}

#[test]
fn off_leaves_each_other_variable_unset() {
    for name in ["WARMUP", "FILTER", "STREAM", "OUT", "TRACE", "TRACE_SLOWEST"] {
        let stderr = stderr_of(&[(&format!("DEVSPAN_{name}"), "Off")], || {
            let folder = tempfile::tempdir().unwrap();
            std::env::set_current_dir(&folder).unwrap();
            print_shape();
            devspan::flush();
            assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
        });
        assert_eq!(stderr, EVERYTHING);
    }
}

#[test]
fn the_filter_drops_labels_and_keeps_their_children() {
    let stderr = stderr_of(&[("DEVSPAN_FILTER", "attn*,-attn_mask")], || {
        print_shape();
        devspan::set_filter("-attn").unwrap();
        print_shape();
        assert!(devspan::set_filter("-").is_err());
        devspan::set_filter("").unwrap();
        print_shape();
    });
    assert_eq!(stderr, format!("attn×2(attn_qk×2)\nattn_mask×2(attn_qk×2) mlp×2\n{EVERYTHING}"));
}

#[test]
fn devspan_warmup_leaves_iterations_out_of_the_totals() {
    let stderr = stderr_of(&[("DEVSPAN_WARMUP", "3")], || {
        for _ in 0..5 {
            span!("step", {});
            devspan::end_iteration();
        }
        eprintln!("{}", shape(&devspan::totals()));
    });
    assert_eq!(stderr, "step×2\n");
}

#[test]
fn a_setting_that_leaves_nothing_to_see_says_so() {
    let cases = [
        ("DEVSPAN_WARMUP", "1", "the warm-up is set to 1, and 0 iterations ended"),
        ("DEVSPAN_FILTER", "setp", "the filter left out every label"),
        ("DEVSPAN_TRACE_SLOWEST", "2", "no effect without DEVSPAN_TRACE"),
        ("DEVSPAN_OUT", "1", "it takes the path of a file"),
    ];
    for (name, value, message) in cases {
        let stderr = stderr_of(&[(name, value)], || span!("step", {}));
        assert_eq!(stderr.matches(message).count(), 1, "{stderr}");
    }
}

#[test]
fn a_filter_tells_apart_the_labels_of_one_generic_site() {
    fn step<const IS_HIDDEN: bool>() {
        span!(if IS_HIDDEN { "hidden" } else { "shown" });
        span!("also_hidden");
    }
    let stderr = stderr_of(&[("DEVSPAN_FILTER", "shown")], || {
        (0..3).for_each(|_| _ = (step::<true>(), step::<false>()));
        eprintln!("{}", shape(&devspan::take_summary()));
    });
    assert_eq!(stderr, "shown×3\n");
}
