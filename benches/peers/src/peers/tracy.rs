//! Until a viewer connects, Tracy keeps every span in memory, and page faults make it look slow.
//! So a thread here plays the viewer, and throws away what it gets.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tracy_client::Client;

use super::Peer;
use crate::sockets;
use crate::timing::BATCH;

/// From TracyProtocol.hpp in tracy-client-sys.
const PROTOCOL_VERSION: u32 = 83;
const WELCOME: u8 = 1;

/// With no spans left to send, Tracy still reports the system's load, but in fewer bytes than this.
const IDLE_BYTES: usize = 1_024;
const IDLE_TIME: Duration = Duration::from_millis(300);

static RECEIVED_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Tracy {
    stream: TcpStream,
    viewer: JoinHandle<()>,
}

pub fn start() -> Box<dyn Peer> {
    Client::start();
    let stream = connect();
    let mut incoming = stream.try_clone().unwrap();
    let viewer = thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(bytes @ 1..) = incoming.read(&mut buffer) {
            RECEIVED_BYTES.fetch_add(bytes, Relaxed);
        }
    });
    Box::new(Tracy { stream, viewer })
}

fn connect() -> TcpStream {
    let look = |_| {
        thread::sleep(Duration::from_millis(10));
        sockets::listening_port()
    };
    let port = (0..1_000).find_map(look).expect("Tracy does not listen on 127.0.0.1");
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    stream.write_all(&[&b"TracyPrf"[..], &PROTOCOL_VERSION.to_le_bytes()].concat()).unwrap();
    let mut answer = [0];
    stream.read_exact(&mut answer).unwrap();
    assert_eq!(answer, [WELCOME], "Tracy has another PROTOCOL_VERSION");
    stream
}

impl Peer for Tracy {
    fn record(&mut self) {
        for _ in 0..BATCH {
            let _span = tracy_client::span!("empty");
        }
    }

    /// Only a real viewer could count them.
    fn finish(self: Box<Self>) -> Option<u64> {
        while RECEIVED_BYTES.swap(0, Relaxed) >= IDLE_BYTES {
            thread::sleep(IDLE_TIME);
        }
        assert!(!self.viewer.is_finished(), "Tracy hung up");
        self.stream.shutdown(Shutdown::Both).unwrap();
        self.viewer.join().unwrap();
        None
    }
}
