//! Taking turns at the run file, which is the whole process's.

use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use devspan::{Profiler, Summary};

use crate::support::Folder;

pub type Rotate = Arc<dyn Fn() + Send + Sync>;

/// Whether this build records. If not, it says that the test is skipped.
pub fn can_record() -> bool {
    if !devspan::ENABLED {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let _ = writeln!(std::io::stderr(), "SKIPPED: needs the feature profile ({test})");
    }
    devspan::ENABLED
}

/// Gives the totals of `program`, and a folder with its files in `run`. The program gets a function
/// that starts the next file.
pub fn record(profiler: fn() -> Profiler, program: impl FnOnce(Rotate)) -> (Summary, Folder) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = Folder::with("run/0000.jsonl", "");
    let (run, files) = (folder.path("run"), AtomicU32::new(0));
    let rotate = move || {
        let file = run.join(format!("{:04}.jsonl", files.fetch_add(1, Relaxed)));
        devspan::set_run_file(file.to_str()).unwrap();
    };
    rotate();
    let _entered = profiler().enter();
    program(Arc::new(rotate));
    devspan::flush();
    devspan::set_run_file(None).unwrap();
    (devspan::totals(), folder)
}
