//! The rig itself.

use crate::support::*;
use libloading::Library;
use rig::{Driver, Gpu};
use std::process::Command;

fn load_driver() -> Result<Library, libloading::Error> {
    // SAFETY: loading the driver has no preconditions.
    unsafe { Library::new("libcuda.so.1") }
}

#[test]
fn each_child_gives_its_own_output() {
    for word in ["one", "two"] {
        let child = rig::child().env("WORD", word);
        let Some(output) = child.run(|| {
            println!("{}", std::env::var("WORD").unwrap());
            eprintln!("{word}");
        }) else {
            return;
        };
        assert_eq!(output.stdout, format!("{word}\n"));
        assert_eq!(output.stderr, output.stdout);
    }
}

#[test]
#[should_panic(expected = "the child failed")]
fn a_failing_child_fails_the_test() {
    rig::isolated(|| std::process::exit(1));
}

#[test]
#[should_panic(expected = "illegal driver calls")]
fn a_violation_fails_the_test() {
    // This driver is simulated on every machine.
    let driver = Driver::Without("cuGraphUpload");
    rig::child().driver(driver).run(|| {
        let _gpu = Gpu::new();
        Event(0xdead).query();
    });
}

#[test]
#[should_panic(expected = "was killed")]
fn a_hung_child_is_killed() {
    rig::child().deadline(rig::ms(200)).run(|| {
        loop {
            std::thread::park();
        }
    });
}

#[test]
fn a_driver_can_be_absent_or_a_stub() {
    let with = |driver| rig::child().driver(driver);
    with(Driver::None).run(|| assert!(load_driver().is_err() && rig::sim().is_none()));
    with(Driver::Stub).run(|| assert_eq!(cu!(cuInit(0)), 34));
}

#[test]
fn a_driver_can_lack_a_symbol() {
    let versions = ["cuEventElapsedTime", "cuEventElapsedTime_v2"];
    for missing in versions {
        rig::child().driver(Driver::Without(missing)).run(|| {
            let library = load_driver().unwrap();
            for name in versions {
                // SAFETY: the symbol is only looked for.
                let found = unsafe { library.get::<*const ()>(name) };
                assert_eq!(found.is_err(), name == missing);
            }
        });
    }
}

#[test]
fn the_spin_kernel_assembles() {
    let Some(ptxas) = rig::find_tool("ptxas", "PTXAS") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("spin.ptx");
    std::fs::write(&source, rig::SPIN_PTX).unwrap();
    let mut command = Command::new(ptxas);
    command.args(["-arch=sm_90", "-o"]);
    command.arg(source.with_extension("cubin")).arg(source);
    rig::Output::from(command.output().unwrap()).assert_clean();
}
