//! Which functions a profiled item times, and under what labels.

use devspan::{profiled, profiled as timed};

use super::support::record;

#[track_caller]
fn assert_labels(expected: &[&str], program: impl FnOnce()) {
    let summary = record(program);
    let mut labels = Vec::from_iter(summary.rows().iter().map(|row| row.label()));
    labels.sort_unstable();
    assert_eq!(labels, expected);
    assert!(summary.rows().iter().all(|row| row.count() == 1), "{summary}");
}

#[profiled]
mod engine {
    use super::{profiled, timed};

    pub struct Cache<T>(pub T);

    impl<T> Cache<T> {
        pub const fn constant(&self) {}

        pub fn r#match(&self) {}

        #[profiled(skip)]
        pub fn skipped(&self) {}

        #[timed("own label")]
        pub fn labelled(&self) {}

        #[cfg_attr(all(), profiled(host))]
        pub fn own_options(&self) {}
    }

    pub trait Visit {
        fn required(&self);

        fn provided(&self) {}
    }

    impl<T> Visit for &mut [self::Cache<T>] {
        fn required(&self) {}
    }

    pub fn free() {}

    pub mod nested {
        pub(crate) unsafe extern "C" fn deep() {}
    }

    #[profiled(skip)]
    pub mod left_out {
        pub fn quiet() {}
    }
}

#[test]
fn a_module_labels_every_function_that_can_be_timed() {
    use engine::{Cache, Visit};
    let expected = [
        "Cache::match",
        "Cache::own_options",
        "Visit::provided",
        "[Cache]::required",
        "deep",
        "free",
        "own label",
    ];
    assert_labels(&expected, || {
        let cache = Cache(1);
        cache.constant();
        cache.r#match();
        cache.skipped();
        cache.labelled();
        cache.own_options();
        let slice = &mut [cache][..];
        Visit::required(&slice);
        Visit::provided(&slice);
        engine::free();
        // SAFETY: it does nothing.
        unsafe { engine::nested::deep() };
        engine::left_out::quiet();
    });
}

#[test]
fn braces_in_a_signature_do_not_start_another_member() {
    struct Tile<const N: usize>;

    #[profiled]
    impl Tile<4> {
        fn rows<T: Into<Tile<{ 2 + 2 }>>>(_: T) -> impl Iterator<Item = u8> {
            0..4
        }

        fn split() -> Result<Tile<{ 4 / 2 }>, fn()> {
            Ok(Tile)
        }
    }
    assert_labels(&["Tile::rows", "Tile::split"], || {
        assert!(Tile::rows(Tile).count() == 4 && Tile::split().is_ok());
    });
}

#[test]
fn only_the_attribute_makes_a_function_naked() {
    #[profiled]
    #[unsafe(export_name = "naked_eye")]
    fn look() {}

    assert_labels(&["look"], look);
}

#[test]
fn a_label_may_depend_on_generics() {
    trait Named {
        const NAME: &str;
    }
    impl Named for u8 {
        const NAME: &str = "byte";
    }
    impl Named for char {
        const NAME: &str = concat!("let", "ter");
    }
    #[profiled(T::NAME)]
    fn generic<T: Named>(_: T) {}

    assert_labels(&["byte", "letter"], || {
        generic(1);
        generic('a');
    });
}

#[test]
fn members_inherit_options_unless_they_have_their_own() {
    struct Layer(u8);
    #[profiled(key = self.0)]
    impl Layer {
        fn forward(&self) {}

        #[profiled]
        fn reset() {}
    }
    let summary = record(|| {
        Layer(3).forward();
        Layer::reset();
    });
    assert!(summary.get_keyed("Layer::forward", 3).is_some(), "{summary}");
    assert!(summary.get("Layer::reset").is_some(), "{summary}");
}
