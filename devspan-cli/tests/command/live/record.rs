use std::process::Child;
use std::sync::{Arc, Mutex};

use devspan::__raw::run_file::END;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::mock::*;

const EVENTS: &str =
    "{\"traceEvents\":[\n{\"ph\":\"M\"},\n{\"ph\":\"X\",\"name\":\"request\",\"ts\":5.000}";
const CLOSING: &str = "\n],\"otherData\":{\"dropped\":0,\"complete\":true}}\n";

/// Serves until the command leaves. Returns the requests, in the order in which their clients left.
fn faithful(machine: &Machine) -> Arc<Mutex<Vec<String>>> {
    let requests = Arc::<Mutex<Vec<_>>>::default();
    let noted = Arc::clone(&requests);
    machine.listen(PID, move |mut client| {
        let is_timeline = client.request.contains("timeline");
        let first = if is_timeline { EVENTS.into() } else { windows() };
        client.send(&[OK, &first].concat());
        client.wait_for_leaving();
        noted.lock().unwrap().push(client.request.clone());
        client.send(if is_timeline { CLOSING } else { END });
    });
    requests
}

/// Starts a recording without an end, and waits for the first of both files.
fn recording(machine: &Machine) -> Child {
    let child = machine.start("record PID -o run --trace trace");
    wait_until(|| machine.read("run") == windows() && machine.read("trace").contains("request"));
    child
}

#[track_caller]
fn assert_complete(machine: &Machine) {
    assert_eq!(machine.read("run"), windows() + END);
    assert_eq!(machine.read("trace"), [EVENTS, CLOSING].concat());
}

#[track_caller]
fn assert_readable_and_marked(machine: &Machine) {
    let report = machine.run("report run");
    assert!(
        report.stdout.contains("request") && report.stderr.contains("incomplete"),
        "{report:#?}"
    );
    let trace: Value = serde_json::from_str(&machine.read("trace")).unwrap();
    assert_eq!(trace["traceEvents"][1]["name"], "request");
    assert_eq!(trace["traceEvents"][2]["name"], "devspan: the timeline is incomplete");
    assert_eq!(
        (&trace["traceEvents"][2]["ts"], &trace["otherData"]["complete"]),
        (&5.0.into(), &false.into())
    );
}

#[test]
fn both_files_are_written_and_the_windows_are_closed_first() {
    let machine = Machine::new();
    machine.0.write("trace", "longer than the new one ".repeat(100));
    let requests = faithful(&machine);
    let output =
        machine.run("record PID --for 100ms -o run --trace trace --kernels --interval 250ms");
    let messages = Vec::from_iter(output.stderr.lines());
    assert!(output.code == 0 && messages.len() == 2, "{output:#?}");
    assert!(messages[0].starts_with("warning: CUPTI cannot be unloaded."));
    assert!(messages[1].ends_with(" of process 2000000000 to run and trace."));
    let expected = ["devspan 1 windows interval_ms=250 kernels=1\n", "devspan 1 timeline\n"];
    assert_eq!(*requests.lock().unwrap(), expected);
    assert_complete(&machine);
}

#[test]
fn a_pipe_gets_only_the_last_ending() {
    let machine = Machine::new();
    faithful(&machine);
    let output = machine.run("record PID --for 100ms -o run --trace /dev/stdout");
    assert_eq!(output.stdout, [EVENTS, CLOSING].concat(), "{output:#?}");
}

#[test]
fn a_signal_ends_it_with_complete_files() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let machine = Machine::new();
        faithful(&machine);
        let child = recording(&machine);
        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = finish(child);
        assert!(output.code == 0 && output.stderr.starts_with("Wrote "), "{output:#?}");
        assert_complete(&machine);
    }
}

#[test]
fn a_killed_command_leaves_files_that_open() {
    let machine = Machine::new();
    faithful(&machine);
    let mut child = recording(&machine);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_readable_and_marked(&machine);
}

fn ending_early([of_windows, of_timeline]: [&'static str; 2]) -> (Machine, crate::support::Output) {
    let machine = Machine::new();
    machine.listen(PID, move |mut client| match client.request.contains("timeline") {
        true => client.send(&[OK, EVENTS, of_timeline].concat()),
        false => client.send(&[OK, &windows(), of_windows].concat()),
    });
    let output = machine.run("record PID --for 1h -o run --trace trace");
    (machine, output)
}

#[test]
fn a_killed_process_leaves_files_that_open() {
    let (machine, output) = ending_early(["{\"kind\":\"itera", ",\n{\"ph\":"]);
    assert!(
        output.code == 2 && output.stderr.contains("in run and trace is incomplete"),
        "{output:#?}"
    );
    assert_readable_and_marked(&machine);
}

#[test]
fn a_process_that_exits_leaves_complete_files() {
    let (machine, output) = ending_early([END, CLOSING]);
    assert!(
        output.code == 0 && output.stderr.contains("process 2000000000 ended after"),
        "{output:#?}"
    );
    assert_complete(&machine);
}

#[test]
fn records_that_the_process_dropped_are_told() {
    let (_, output) =
        ending_early([END, "\n],\"otherData\":{\"dropped\":9,\"complete\":false}}\n"]);
    assert!(
        output.code == 0 && output.stderr.contains("the timeline lacks 9 records"),
        "{output:#?}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_ends_it() {
    let machine = Machine::new();
    faithful(&machine);
    let output = machine.run("record PID -o run --trace /dev/full");
    assert!(output.code == 2 && output.stderr.contains("cannot write /dev/full"), "{output:#?}");
    assert_eq!(machine.read("run"), windows() + END);
}
