//! What the included files ask of their neighbours.

pub mod sys {
    pub(crate) use super::stderr;

    pub fn rank() -> Option<u64> {
        crate::afresh(&crate::settings::LAUNCHER).as_ref().map(|launcher| launcher.rank)
    }
}

pub mod stderr {
    use std::cell::RefCell;

    thread_local!(static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

    pub fn warn_once(message: String) {
        WARNINGS.with_borrow_mut(|all| all.push(message));
    }

    /// Removes and counts the warnings that begin with `start`.
    pub fn take(start: &str) -> usize {
        WARNINGS.with_borrow_mut(|all| all.extract_if(.., |it| it.starts_with(start)).count())
    }
}

pub mod os {
    use std::fs::{File, Metadata};
    use std::path::Path;

    pub fn host_name() -> String {
        std::env::var("HOSTNAME").unwrap_or_default()
    }

    pub fn duplicate_if_shared(_: &Path) -> Option<File> {
        unreachable!("no file is opened")
    }

    pub fn is_same(_: &File, _: &Metadata) -> bool {
        unreachable!("no file is opened")
    }

    pub fn try_lock(_: &File) -> bool {
        unreachable!("no file is opened")
    }
}

pub mod archive {
    pub fn move_aside(_: &std::path::Path, _: &std::fs::File) -> std::io::Result<()> {
        unreachable!("no file is opened")
    }
}
