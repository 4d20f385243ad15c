//! Prints to stderr on systems such as Windows, where any write may block.
//!
//! A *courier* thread makes the write. The caller waits for it, so that lines keep their order with
//! the program's own. If a write takes too long, the caller goes on, and later lines are left out
//! and counted until that write has returned.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use super::lock;

pub struct Courier(Mutex<State>);

struct State {
    texts: Sender<String>,
    written: Receiver<()>,
    is_stalled: bool,
    left_out: usize,
}

impl Courier {
    pub fn start(mut write: impl FnMut(&str) + Send + 'static) -> std::io::Result<Self> {
        let ((texts, to_write), (done, written)) = (mpsc::channel::<String>(), mpsc::channel());
        let serve = move || {
            for text in to_write {
                write(&text);
                if done.send(()).is_err() {
                    break;
                }
            }
        };
        super::library::pin();
        std::thread::Builder::new().name("devspan-stderr".into()).spawn(serve)?;
        Ok(Self(Mutex::new(State { texts, written, is_stalled: false, left_out: 0 })))
    }

    pub fn print(&self, mut text: String, patience: Duration) {
        let state = &mut *lock(&self.0);
        if state.is_stalled && state.written.try_recv().is_err() {
            return state.left_out += text.lines().count();
        }
        if let left_out @ 1.. = std::mem::take(&mut state.left_out) {
            text = format!("devspan: stderr was not read. Lines left out: {left_out}.\n{text}");
        }
        let _ = state.texts.send(text);
        state.is_stalled = state.written.recv_timeout(patience).is_err();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_that_takes_nothing_holds_the_caller_once_and_hears_what_it_missed() {
        let (pipe, reader) = mpsc::sync_channel(0);
        let courier = Courier::start(move |text| pipe.send(text.to_owned()).unwrap()).unwrap();
        courier.print("first\n".into(), Duration::ZERO);
        courier.print("lost\ntoo\n".into(), Duration::MAX);
        assert_eq!(reader.recv().unwrap(), "first\n");
        while lock(&courier.0).left_out > 0 {
            courier.print(String::new(), Duration::ZERO);
        }
        assert_eq!(reader.recv().unwrap(), "devspan: stderr was not read. Lines left out: 2.\n");
    }
}
