//! Stand-ins for listening processes, on sockets in a folder of the test's own.

use std::fs::DirBuilder;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use devspan::__raw::attach;

use crate::support::*;

/// No system has a process with this ID.
pub const PID: u32 = 2_000_000_000;
pub const OK: &str = "devspan 1 ok\n";

pub struct Machine(pub Folder);

pub struct Client {
    pub request: String,
    stream: UnixStream,
}

impl Machine {
    pub fn new() -> Self {
        let machine = Self(Folder::with("run", "precious"));
        DirBuilder::new().mode(0o700).create(machine.sockets()).unwrap();
        machine
    }

    pub fn sockets(&self) -> PathBuf {
        self.0.path(&attach::folder(Some("."), rustix::process::geteuid().as_raw()))
    }

    pub fn bind(&self, pid: u32) -> UnixListener {
        UnixListener::bind(self.sockets().join(attach::socket_name(pid))).unwrap()
    }

    /// A socket that was bound and closed could live on in a child that another test has forked.
    pub fn leave_stale_socket(&self, pid: u32) {
        let path = self.sockets().join(attach::socket_name(pid));
        drop(self.bind(pid));
        wait_until(|| UnixStream::connect(&path).is_err());
    }

    pub fn listen(&self, pid: u32, serve: impl Fn(Client) + Send + Sync + 'static) {
        let (listener, serve) = (self.bind(pid), Arc::new(serve));
        thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let (serve, mut request) = (Arc::clone(&serve), String::new());
                if BufReader::new(&stream).read_line(&mut request).is_ok_and(|read| read > 0) {
                    thread::spawn(move || serve(Client { request, stream }));
                }
            }
        });
    }

    /// `PID` among the `arguments` stands for that constant.
    pub fn start(&self, arguments: &str) -> Child {
        let mut command = self.0.command(&arguments.replace("PID", &PID.to_string()));
        command.env(attach::FOLDER_VARIABLE, ".").stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Output {
        finish(self.start(arguments))
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path(name)).unwrap_or_default()
    }
}

impl Client {
    pub fn send(&mut self, text: &str) {
        _ = self.stream.write_all(text.as_bytes());
    }

    pub fn wait_for_leaving(&mut self) {
        _ = self.stream.read(&mut [0]);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.stream.shutdown(std::net::Shutdown::Both);
    }
}

pub fn finish(child: Child) -> Output {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Output { code: output.status.code().unwrap(), stdout, stderr }
}

#[track_caller]
pub fn wait_until(is_so: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came about");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A header and one window, without the `end` line.
pub fn windows() -> String {
    let header = devspan::__raw::run_file::Header {
        command: vec!["server".into(), "\x1b".into()],
        pid: PID.into(),
        marks_end: true,
        ..Default::default()
    };
    file_of(&header, [Line::new(0).span("request", host(12_000_000))])
}
