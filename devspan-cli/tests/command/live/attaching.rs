use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use devspan::__raw::run_file::END;

use super::mock::*;

/// Both commands fail with `message`, and leave the files as they were.
#[track_caller]
fn assert_refused(machine: &Machine, pid: u32, message: &str) {
    for arguments in [format!("top {pid}"), format!("record {pid} -o run --trace new")] {
        let output = machine.run(&arguments);
        assert!(output.code == 2 && output.stdout.is_empty(), "{output:#?}");
        assert!(output.stderr.contains(message), "no {message:?} in {output:#?}");
    }
    assert!(machine.read("run") == "precious" && !machine.0.path("new").exists());
}

#[test]
fn a_missing_socket_is_explained() {
    let (machine, own) = (Machine::new(), std::process::id());
    assert_refused(&machine, PID, "there is no process 2000000000");
    assert_refused(&machine, 0, "there is no process 0");
    assert_refused(&machine, own, "is missing. Build the program with devspan's feature `profile`");
    fs::remove_dir(machine.sockets()).unwrap();
    assert_refused(&machine, own, "DEVSPAN_LISTEN=1");
}

#[test]
fn a_stale_socket_is_explained() {
    let (machine, own) = (Machine::new(), std::process::id());
    for pid in [PID, own] {
        machine.leave_stale_socket(pid);
    }
    assert_refused(&machine, PID, "has ended, and has left the stale socket");
    assert_refused(&machine, own, ".sock is stale");
}

#[test]
#[cfg(target_os = "linux")]
fn another_users_process_is_explained() {
    let (user, message) = (rustix::process::geteuid(), "belongs to another user");
    if user.is_root() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).uid(65_534).spawn().unwrap();
        assert_refused(&Machine::new(), child.id(), message);
        child.wait().unwrap();
    } else if fs::metadata("/proc/1").is_ok_and(|it| it.uid() != user.as_raw()) {
        assert_refused(&Machine::new(), 1, message);
    } else {
        eprintln!("SKIPPED: needs a process of another user");
    }
}

#[test]
fn a_folder_that_is_not_private_is_not_trusted() {
    let (machine, message) = (Machine::new(), "is not a folder of this user's alone");
    machine.listen(PID, |mut client| client.send(&[OK, &windows(), END].concat()));
    fs::set_permissions(machine.sockets(), fs::Permissions::from_mode(0o770)).unwrap();
    assert_refused(&machine, PID, message);
    assert!(machine.run("top").stderr.contains(message));

    fs::set_permissions(machine.sockets(), fs::Permissions::from_mode(0o700)).unwrap();
    fs::rename(machine.sockets(), machine.0.path("elsewhere")).unwrap();
    symlink("elsewhere", machine.sockets()).unwrap();
    assert_refused(&machine, PID, message);
}

#[test]
fn a_wrong_answer_is_explained() {
    for (answer, message) in [
        ("devspan 2 ok\n".into(), "the process speaks version 2 of devspan's protocol"),
        ("devspan 1 refused 8 are \x1b here\n".into(), r"process 2000000000: 8 are \u{1b} here"),
        ("HTTP/1.1 400\n".into(), "does not speak devspan's protocol"),
        ("x".repeat(100_000), "does not speak devspan's protocol"),
        (String::new(), "closed the connection without an answer"),
        (OK.into(), "sent no run file"),
        (format!("{OK}rubbish\n"), "not a devspan run file"),
    ] {
        let machine = Machine::new();
        machine.listen(PID, move |mut client| client.send(&answer));
        assert_refused(&machine, PID, message);
    }
}

#[test]
fn the_list_has_those_that_listen() {
    let machine = Machine::new();
    assert!(machine.run("top").stdout.starts_with("No process of this user listens."));
    machine.listen(PID, |mut client| {
        assert_eq!(client.request, "devspan 1 header\n");
        client.send(&[OK, &windows()].concat());
    });
    machine.listen(30, |mut client| client.send("devspan 1 refused too many\n"));
    machine.leave_stale_socket(31);
    let _stopped = machine.bind(32);
    let expected = "       PID  command
        30  (too many)
        32  (the process has not answered for 2s. It may be stopped)
2000000000  server \\u{1b}
";
    assert_eq!(machine.run("top").stdout, expected);
}

#[test]
fn one_frame_has_the_window_that_leaving_cuts_and_tells_of_an_early_end() {
    for (waits, last, fact) in [
        (true, END, "\nthe last 10.0ms\n"),
        (false, END, "\nthe process has ended; the last 10.0ms\n"),
        (false, "", "\nthe process was killed, or has dropped this command; the last 10.0ms\n"),
    ] {
        let (machine, text) = (Machine::new(), windows());
        machine.listen(PID, move |mut client| {
            let (header, window) = text.split_at(text.find('\n').unwrap() + 1);
            client.send(&[OK, header].concat());
            if waits {
                client.wait_for_leaving();
            }
            client.send(&[window, last].concat());
        });
        let frame =
            machine.run(if waits { "top PID --interval 50ms" } else { "top PID --interval 1h" });
        assert!(frame.stdout.contains(fact) && frame.stdout.contains("12.0ms"), "{frame:#?}");
    }
}
