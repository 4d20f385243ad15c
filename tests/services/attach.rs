//! The process's side of attaching. Each test is its own client.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use devspan::__raw::attach::{self, Request};
use devspan::span;
use serde_json::Value;

use crate::support::{calls_of, in_a_folder, listen, until};

const DORMANT: [(&str, &str); 2] = [("DEVSPAN", "0"), ("DEVSPAN_LISTEN", "1")];
const WINDOWS: Request = Request::Windows { interval_ms: 50, kernels: false };

struct Client(BufReader<UnixStream>);

fn folder() -> PathBuf {
    // SAFETY: it takes nothing.
    attach::folder(Some("."), unsafe { libc::geteuid() }).into()
}

fn socket() -> PathBuf {
    folder().join(attach::socket_name(std::process::id()))
}

impl Client {
    fn send(bytes: &[u8]) -> Result<Self, String> {
        let mut client = Self(BufReader::new(UnixStream::connect(socket()).unwrap()));
        let _ = client.0.get_mut().write_all(bytes);
        let mut answer = String::new();
        client.0.read_line(&mut answer).unwrap();
        attach::parse_answer(&answer).map(|()| client)
    }

    fn ask(request: Request) -> Self {
        Self::send(request.line().as_bytes()).unwrap()
    }

    /// Returns once spans are on for it.
    fn watch(request: Request) -> Self {
        let mut client = Self::ask(request);
        let mut lines = (&mut client.0).lines();
        assert!(lines.any(|line| line.unwrap().contains("\"window\":true")));
        client
    }

    fn leave(mut self) -> String {
        self.0.get_ref().shutdown(Shutdown::Write).unwrap();
        let mut rest = String::new();
        self.0.read_to_string(&mut rest).unwrap();
        rest
    }
}

fn calls_in(text: &str) -> u64 {
    text.lines().map(|line| calls_of(&serde_json::from_str(line).unwrap())).sum()
}

fn guests_have_left() -> bool {
    let names = fs::read_dir("/proc/self/task")
        .unwrap()
        .map(|it| fs::read_to_string(it.unwrap().path().join("comm")));
    !names.flatten().any(|name| name.contains("guest") || name.contains("writer"))
}

#[test]
fn there_is_a_socket_only_on_request_and_only_for_its_user() {
    in_a_folder(&[], || {
        span!("first", {});
        assert_eq!(fs::read_dir(".").unwrap().count(), 0);
    });
    in_a_folder(&DORMANT, || {
        // A killed process with this ID has left its socket.
        fs::create_dir(folder()).unwrap();
        fs::set_permissions(folder(), fs::Permissions::from_mode(0o700)).unwrap();
        drop(UnixListener::bind(socket()).unwrap());
        span!("first", {});
        assert_eq!(fs::metadata(socket()).unwrap().permissions().mode() & 0o777, 0o600);
        let header: Value =
            serde_json::from_str(Client::ask(Request::Header).leave().lines().next().unwrap())
                .unwrap();
        assert_eq!(header["pid"], std::process::id());
    });
    let stderr = in_a_folder(&DORMANT, || {
        fs::create_dir(folder()).unwrap();
        fs::set_permissions(folder(), fs::Permissions::from_mode(0o777)).unwrap();
        span!("first", {});
        assert!(!socket().exists());
    });
    assert!(stderr.contains("its folder is not this user's alone"), "{stderr}");
}

#[test]
fn a_dormant_program_records_for_its_viewers_alone() {
    let variables =
        [DORMANT[0], DORMANT[1], ("DEVSPAN_OUT", "run.jsonl"), ("DEVSPAN_WINDOW", "10ms")];
    let stderr = in_a_folder(&variables, || {
        let heard = listen();
        span!("before", {});
        let first = Client::watch(WINDOWS);
        (0..30).for_each(|_| (span!("seen", {}), devspan::log_summary()).1);
        let second = Client::watch(WINDOWS);
        (0..12).for_each(|_| span!("seen", {}));
        let open = devspan::interval!("across");
        assert_eq!(calls_in(&second.leave()), 12);
        let text = first.leave();
        assert!(
            calls_in(&text) == 42
                && text.contains("across")
                && text.ends_with("{\"kind\":\"end\"}\n")
        );
        drop(open);

        assert!(
            devspan::totals().is_empty() && heard.lock().unwrap().iter().all(|it| it.is_empty())
        );
        assert!(!fs::exists("run.jsonl").unwrap());
        span!("unseen", {});
        assert_eq!(calls_in(&Client::watch(WINDOWS).leave()), 0);
    });
    assert_eq!(stderr, "");
}

#[test]
fn a_viewer_takes_nothing_from_a_program_that_records_and_leaves_it_as_it_last_chose() {
    in_a_folder(&DORMANT[1..], || {
        span!("call", {});
        let viewer = Client::watch(WINDOWS);
        span!("call", {});
        devspan::set_enabled(false);
        span!("call", {});
        devspan::set_enabled(true);
        span!("call", {});
        assert_eq!(calls_in(&viewer.leave()), 3);
        span!("call", {});
        assert_eq!(devspan::take_summary().get("call").unwrap().count(), 4);
    });
}

#[test]
fn a_dormant_program_listens_whatever_it_calls_first_and_its_timeline_stays_empty() {
    let firsts: [fn(); 3] = [
        || devspan::monitoring::record_event("first"),
        || drop(devspan::context()),
        || devspan::set_run_file(None).unwrap(),
    ];
    for first in firsts {
        in_a_folder(&DORMANT, || {
            first();
            assert!(socket().exists());
            devspan::set_trace_file(Some("own.json")).unwrap();
            let viewer = Client::watch(WINDOWS);
            span!("seen", {});
            assert_eq!(calls_in(&viewer.leave()), 1);
            devspan::flush();
            assert!(!fs::read_to_string("own.json").unwrap().contains("seen"));
        });
    }
}

#[test]
fn a_viewers_cuts_leave_the_programs_windows_their_earlier_time() {
    in_a_folder(&[DORMANT[1], ("DEVSPAN_WINDOW", "24h")], || {
        let (heard, long) = (listen(), devspan::interval!("request"));
        span!("beat", { std::thread::sleep(rig::ms(300)) });
        devspan::flush();
        let first = Client::watch(WINDOWS);
        let short = Vec::from_iter((0..100).map(|_| devspan::interval!("request")));
        first.leave();
        drop((long, short));
        devspan::flush();
        let table = heard.lock().unwrap().last().unwrap().to_string();
        assert!(table.contains("s earlier"), "{table}");
    });
}

#[test]
fn a_guests_timeline_runs_beside_the_programs_own() {
    in_a_folder(&[DORMANT[1], ("DEVSPAN_TRACE", "own.json")], || {
        span!("before", {});
        devspan::flush();
        let (timeline, viewer) = (Client::ask(Request::Timeline), Client::watch(WINDOWS));
        span!("during", {});
        let _open = devspan::interval!("hung");
        viewer.leave();
        let text = timeline.leave();
        let trace: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(trace["otherData"]["complete"], true);
        assert_eq!(
            ["before", "during", "hung"].map(|name| text.contains(name)),
            [false, true, true]
        );
        span!("after", {});
        devspan::flush();
        let own = fs::read_to_string("own.json").unwrap();
        assert!(["before", "during", "after"].iter().all(|name| own.contains(name)));
    });
}

#[test]
fn kernels_are_on_for_as_long_as_a_guest_wants_them() {
    in_a_folder(&DORMANT[1..], || {
        let gpu = rig::Gpu::new();
        let cuda = gpu.non_blocking_stream();
        let step = || span!("step", { (gpu.launch(&cuda, rig::us(50)), gpu.synchronize()) });
        step();
        let viewer = Client::watch(Request::Windows { interval_ms: 50, kernels: true });
        step();
        assert!(viewer.leave().contains("\"kernels\":1"));
        devspan::take_summary();
        step();
        assert!(devspan::take_summary().get("step").unwrap().activity().is_none());
    });
    in_a_folder(&[DORMANT[1], ("DEVSPAN_CUPTI", "/nowhere")], || {
        span!("first", {});
        let request = Request::Windows { interval_ms: 50, kernels: true }.line();
        let reason = Client::send(request.as_bytes()).err().unwrap();
        assert!(reason.starts_with("kernels cannot be switched on: "), "{reason}");
    });
}

#[test]
fn rubbish_another_version_and_a_crowd_are_refused_in_silence() {
    let stderr = in_a_folder(&DORMANT, || {
        span!("first", {});
        let refusal = |bytes: &[u8]| Client::send(bytes).err().unwrap();
        assert!(refusal(b"devspan 2 windows\n").starts_with("the command speaks version 2"));
        assert!(refusal(b"GET / HTTP/1.1\r\n").ends_with("does not speak devspan's protocol"));
        assert!(refusal(&[0xff; 4 * attach::LONGEST_LINE]).ends_with("protocol"));
        for request in ["timeline /tmp/x", "windows interval_ms=0 kernels=0"] {
            assert!(
                refusal(format!("devspan 1 {request}\n").as_bytes())
                    .starts_with("the request is not")
            );
        }
        until(guests_have_left);
        let crowd: Vec<_> = (0..8).map(|_| Client::ask(WINDOWS)).collect();
        assert_eq!(refusal(WINDOWS.line().as_bytes()), "8 commands are attached already");
        drop(crowd);
        until(guests_have_left);
    });
    assert_eq!(stderr, "");
}

#[test]
fn a_client_that_says_or_takes_nothing_is_dropped() {
    let stderr = in_a_folder(&DORMANT, || {
        span!("first", {});
        let _mute = UnixStream::connect(socket()).unwrap();
        let _deaf = Client::watch(WINDOWS);
        until(|| {
            (0..1_000).for_each(|key| span!("bulk", key = key, {}));
            guests_have_left()
        });
        span!("unseen", {});
        assert_eq!(calls_in(&Client::watch(WINDOWS).leave()), 0);
    });
    assert_eq!(stderr, "");
}
