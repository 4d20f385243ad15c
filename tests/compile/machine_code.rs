//! Without `profile`, annotations leave no instruction and no label.

use crate::rustc::{Compilation, Mode};

fn assembly(mode: Mode, flags: &[&str]) -> String {
    let flags = [&["--emit=asm=-", "-Ccodegen-units=1"], flags].concat();
    let output = Compilation { flags: &flags, ..Compilation::of("passes/twin.rs", mode) }.run();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn assert_same_as_plain(flags: &[&str]) {
    let annotated = [flags, &["--cfg=annotated"]].concat();
    let (plain, off) = (assembly(Mode::Off, flags), assembly(Mode::Off, &annotated));
    let difference = (1..).zip(plain.lines().zip(off.lines())).find(|(_, (a, b))| a != b);
    assert_eq!(difference, None);
    assert_eq!(plain.len(), off.len());
    assert!(plain.contains("checksum") && !off.contains("LABEL"));
    assert!(assembly(Mode::On, &annotated).contains("LABEL"), "the comparison could not fail");
}

#[test]
fn unoptimised_code_is_the_same() {
    assert_same_as_plain(&["-Copt-level=0"]);
}

#[test]
fn optimised_code_is_the_same_even_with_futures_and_intervals() {
    assert_same_as_plain(&["-Copt-level=3", "--cfg=handles"]);
}
