//! Accepts guests, and serves each on a thread of its own: reads its request, switches on spans and
//! perhaps kernels, and sends its data. When the guest leaves, all of that is switched back.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::socket::{self, Listener};
use crate::attach::{self, LONGEST_LINE, Request};
use crate::engine::activity::service;
use crate::engine::collect::{Plan, Viewer, timer};
use crate::engine::entry::kernels;
use crate::engine::output::{Payload, RunFile, Sink, TIMELINE, Target, Writer, timeline};
use crate::engine::profiler;
use crate::sys::patience::PATIENCE;
use crate::sys::{OnDrop, PerProcess, background, inside, process, settings};

const MOST_GUESTS: usize = 8;
/// A guest's thread looks this often whether its writer has given up, or the process is ending.
const GLANCE: Duration = Duration::from_millis(50);
/// Exit waits no longer for the guests to get their last lines.
const FAREWELL: Duration = Duration::from_millis(250);

static PATH: PerProcess<OnceLock<PathBuf>> = PerProcess::fresh();
static GUESTS: PerProcess<AtomicUsize> = PerProcess::fresh();

pub fn listen() -> Result<(), String> {
    let (listener, path) = socket::bind()?;
    PATH.get().get_or_init(|| path);
    process::at_exit(leave);
    background::spawn("devspan-listener", move || accept(&listener))
        .map(drop)
        .map_err(|it| it.to_string())
}

extern "C" fn leave() {
    let Some(path) = PATH.get().get() else { return };
    process::note_exiting();
    let _ = std::fs::remove_file(path);
    let began = Instant::now();
    while GUESTS.load(SeqCst) > 0 && began.elapsed() < FAREWELL {
        sleep(Duration::from_millis(1));
    }
}

fn accept(listener: &Listener) {
    background::yield_to_the_program();
    while let Some(client) = listener.accept() {
        let Ok(client) = client else {
            // The program has used up its descriptors or its memory for now.
            sleep(GLANCE);
            continue;
        };
        let others = GUESTS.fetch_add(1, SeqCst);
        let counted = OnDrop(|| _ = GUESTS.fetch_sub(1, SeqCst));
        if others >= MOST_GUESTS {
            let _ = refuse(&client, &format!("{MOST_GUESTS} commands are attached already"));
            // A client that connects in a loop must not keep a core busy.
            sleep(Duration::from_millis(1));
            continue;
        }
        let _ = background::spawn("devspan-guest", move || {
            let _counted = counted;
            let _ = serve(&client);
            // A forked child may hold a copy of the descriptor.
            let _ = client.shutdown(Shutdown::Both);
        });
    }
}

fn refuse(mut client: &UnixStream, reason: &str) -> io::Result<()> {
    client.write_all(attach::answer(Err(reason)).as_bytes())
}

fn serve(client: &UnixStream) -> io::Result<()> {
    background::yield_to_the_program();
    client.set_read_timeout(Some(GLANCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    match Request::parse(&first_line(client)?) {
        Err(reason) => refuse(client, &reason),
        Ok(Request::Header) => {
            welcome(client, Box::<RunFile>::default())?.close_by(Instant::now() + PATIENCE);
            Ok(())
        }
        Ok(Request::Windows { interval_ms, kernels }) => {
            send_windows(client, Duration::from_millis(interval_ms), kernels)
        }
        Ok(Request::Timeline) => send_timeline(client),
    }
}

fn first_line(client: &UnixStream) -> io::Result<String> {
    let (began, mut line) = (Instant::now(), Vec::new());
    let mut input = BufReader::with_capacity(1, client.take(LONGEST_LINE as u64));
    while !line.ends_with(b"\n") {
        match input.fill_buf() {
            Ok(&[byte]) => {
                line.push(byte);
                input.consume(1);
            }
            Ok(_) => break,
            Err(error) if is_a_timeout(&error) => {}
            Err(error) => return Err(error),
        }
        if began.elapsed() >= PATIENCE || process::is_exiting() {
            return Err(ErrorKind::TimedOut.into());
        }
    }
    Ok(String::from_utf8_lossy(&line).into())
}

fn send_windows(client: &UnixStream, interval: Duration, asks_for_kernels: bool) -> io::Result<()> {
    // A process that has never been on has not acted on `DEVSPAN_KERNELS` yet.
    let wants_kernels = asks_for_kernels || (!profiler::has_been_on() && settings::kernels());
    let has_kernels = match wants_kernels.then(|| count_for_kernels(true)) {
        Some(Ok(())) => true,
        Some(Err(error)) if asks_for_kernels => {
            return refuse(client, &format!("kernels cannot be switched on: {error}"));
        }
        _ => false,
    };
    let kernels = OnDrop(|| {
        if has_kernels {
            let _ = count_for_kernels(false);
        }
    });

    let viewer: Viewer = welcome(client, Box::<RunFile>::default())?;
    change_guests(true, |plan| plan.viewers.push((Arc::clone(&viewer), interval)));
    wait_for_leaving(client, &viewer);
    service::catch_up();
    change_guests(false, |plan| plan.viewers.retain(|(known, _)| !Arc::ptr_eq(known, &viewer)));
    drop(kernels);
    // This thread and the writer hold the sink. Any other holder is a series whose last window
    // still waits for device times.
    let deadline = Instant::now() + PATIENCE;
    while Arc::strong_count(&viewer) > 2 && Instant::now() < deadline && !process::is_exiting() {
        sleep(Duration::from_millis(1));
    }
    viewer.close_by(deadline);
    Ok(())
}

fn send_timeline(client: &UnixStream) -> io::Result<()> {
    /// The writer may have a full backlog to turn into text.
    const LONGEST_CLOSE: Duration = Duration::from_secs(60);
    let sink = welcome(client, timeline::writer(None))?;
    TIMELINE.add_guest(&sink);
    change_guests(true, |_| ());
    wait_for_leaving(client, &sink);
    timer::draw_all();
    change_guests(false, |_| ());
    TIMELINE.remove_guest(&sink);
    timer::note_files();
    sink.close_by(Instant::now() + LONGEST_CLOSE);
    Ok(())
}

fn welcome<T: Payload>(
    mut client: &UnixStream,
    writer: Box<dyn Writer<T>>,
) -> io::Result<Arc<Sink<T>>> {
    let socket = File::from(OwnedFd::from(client.try_clone()?));
    client.write_all(attach::answer(Ok(())).as_bytes())?;
    Ok(Sink::start(Target::Guest(socket), writer, None))
}

/// Returns when the guest sends anything, closes its end or stops reading, or when the process
/// exits.
fn wait_for_leaving<T: Payload>(mut client: &UnixStream, sink: &Sink<T>) {
    while client.read(&mut [0]).is_err_and(|it| is_a_timeout(&it))
        && !sink.has_ended()
        && !process::is_exiting()
    {}
}

fn change_guests(has_come: bool, also: impl FnOnce(&mut Plan)) {
    timer::change(|plan| {
        plan.guests = if has_come { plan.guests + 1 } else { plan.guests - 1 };
        also(plan);
    });
}

fn count_for_kernels(has_come: bool) -> Result<(), crate::error::Error> {
    // The last reference to a profiler must not go inside devspan, where it could not close.
    let profilers = inside::leave(profiler::all);
    let readable = profilers.iter().filter(|it| it.recording.info.has_system_clock());
    let readable: Vec<_> = readable.cloned().collect();
    let mut outcome = Ok(());
    process::unless_exiting(|| outcome = kernels::count_guest(&readable, has_come));
    inside::leave(|| drop((readable, profilers)));
    outcome
}

fn is_a_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}
