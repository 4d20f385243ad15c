//! Each rule passes and fails on a tiny crate.

use std::fs;

const ROOT: (&str, &str) = ("lib.rs", "mod m;");

fn check(layers: &str, files: &[(&str, &str)]) -> Vec<String> {
    let src = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = src.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    crate::check(src.path(), layers).unwrap()
}

/// A module with the children `a`, which imports `b`, and `b`.
fn family(parent: &str, b: &str) -> Vec<String> {
    let (parent, b) = (format!("mod a; mod b; {parent}"), format!("pub struct B;\n{b}"));
    let a = "use super::b::B; pub struct A; pub fn a() {}
        #[macro_export] macro_rules! shout { () => {} }";
    check("m", &[ROOT, ("m/mod.rs", &parent), ("m/a.rs", a), ("m/b.rs", &b)])
}

#[test]
fn every_way_to_mention_an_item_closes_a_cycle() {
    let cycle = ["cycle:\n    m/a.rs:1 imports m/b.rs\n    m/b.rs:2 imports m/a.rs"];
    for (parent, b) in [
        ("", "use crate::m::{a::A as Other};"),
        ("", "use super::a::*;"),
        ("", "fn f(_: Vec<super::a::A>) {}"),
        ("", "fn f() { use super::a; }"),
        ("", "fn f() { assert!(g([0..crate::m::a::a()])); }"),
        ("", "fn f() { crate::shout!(); }"),
        ("", "mod inner { type T = super::super::a::A; }"),
        ("", "pub use super::a::A; fn f(_: A) {}"),
        ("pub use a::A as Renamed;", "use super::Renamed;"),
        ("pub use a::a;", "fn f() { super::a() }"),
        ("pub use self::a::*; pub use b::*;", "use crate::m; fn f(_: m::A) {}"),
    ] {
        assert_eq!(family(parent, b), cycle, "{b}");
    }
}

#[test]
fn what_imports_nothing_closes_no_cycle() {
    for b in [
        "/// [`super::a::A`]\nfn f() {}",
        "pub use super::a::A;",
        "#[cfg(test)] mod tests { use crate::m::a::A; }",
        "#[cfg(all(test, unix))] mod tests;",
        "macro_rules! make { () => { $crate::m::a::A } }",
        "pub(in crate::m) fn f(a: u8) -> u8 { a }",
        "use super::*; pub use super::b::*; fn f(_: Unknown) {}",
    ] {
        assert_eq!(family("pub use b::*;", b), [""; 0], "{b}");
    }
}

#[test]
fn a_parent_imports_its_child_only_by_using_it() {
    assert_eq!(family("pub use b::B; fn help() {}", "use super::help;"), [""; 0]);
    let breaches = family("fn help() { a::a() }", "use super::help;");
    assert!(breaches[0].ends_with("m/b.rs:2 imports m/mod.rs\n    m/mod.rs:1 imports m/a.rs"));
}

#[test]
fn imports_run_down_the_layers() {
    let files = [
        ("lib.rs", "mod top; mod topic; pub const ON: bool = true;"),
        ("top.rs", "mod low; use crate::{ON, topic::T}; use low::L;"),
        ("top/low.rs", "pub struct L;"),
        ("topic.rs", "pub struct T;"),
    ];
    assert_eq!(check("# top\ntop\ntopic top::low", &files), [""; 0]);
    for (layers, breach) in [
        ("topic\ntop", "top.rs:1: imports topic.rs, but `topic` is above `top`"),
        ("top topic", "top.rs:1: imports topic.rs, but `topic` is beside `top`"),
        ("top::low\ntop\ntopic", "top.rs:1: imports top/low.rs, but `top::low` is above `top`"),
        ("top", "topic.rs: is in no layer"),
    ] {
        assert_eq!(check(layers, &files), [breach]);
    }
}

#[test]
fn a_module_and_its_twin_are_both_checked() {
    let root = "mod top; #[cfg_attr(not(on), path = \"inert/m.rs\")] mod m;";
    let uses = "use crate::top::T;";
    let files =
        [("lib.rs", root), ("top.rs", "pub struct T;"), ("m.rs", uses), ("inert/m.rs", uses)];
    let breach = |file| format!("{file}:1: imports top.rs, but `top` is above `m`");
    assert_eq!(check("top\nm", &files), ["m.rs", "inert/m.rs"].map(breach));
}

#[test]
fn inherent_impls_stay_with_their_type() {
    assert_eq!(
        family("impl Clone for b::B {}", "impl B {} mod inner { impl super::B {} }"),
        [""; 0]
    );
    assert_eq!(family("use b::B; impl B {}", ""), ["m/mod.rs:1: `impl B` belongs in m/b.rs"]);
}

#[test]
fn one_file_reads_the_environment() {
    let with = |settings, other| {
        check(
            "sys",
            &[
                ("lib.rs", "mod sys;"),
                ("sys/mod.rs", &format!("mod settings; {other}")),
                ("sys/settings.rs", settings),
            ],
        )
    };
    for code in [
        "fn f() { ::std::env::var(\"A\"); }",
        "use std::env; fn f() { dbg!(env::var_os(\"A\")); }",
        "use std::env::var as get;",
    ] {
        assert_eq!(with(code, "fn f() { std::env::args(); }"), [""; 0]);
        assert_eq!(with("", code), ["sys/mod.rs:1: only sys/settings.rs may read the environment"]);
    }
}
