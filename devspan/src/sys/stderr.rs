//! All that devspan prints goes through here.

use std::sync::Mutex;

use super::PerProcess;

/// Prints `text` and a newline. Unlike `eprintln!`, it survives a closed pipe and an unread one.
pub fn print(mut text: String) {
    text.push('\n');
    #[cfg(unix)]
    super::printer::print(&text);
    #[cfg(not(unix))]
    print_by_courier(text);
}

/// The width of the terminal, if that is where it prints.
pub fn columns() -> Option<usize> {
    #[cfg(unix)]
    return super::descriptor::columns_of_stderr();
    #[cfg(not(unix))]
    return None;
}

#[cfg(not(unix))]
fn print_by_courier(text: String) {
    use super::courier::Courier;
    static COURIER: std::sync::OnceLock<Option<Courier>> = std::sync::OnceLock::new();
    // A Windows console needs the standard library to convert the text.
    let write = |text: &str| _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
    // Windows has ended all other threads when a library's exit handlers run.
    let has_threads = !super::process::is_exiting();
    match has_threads.then(|| COURIER.get_or_init(|| Courier::start(write).ok())) {
        Some(Some(courier)) => courier.print(text, super::patience::PATIENCE),
        _ => write(&text),
    }
}

/// Prints a message from devspan, unless it has been printed before.
pub fn warn_once(message: String) {
    const MOST_WARNINGS: usize = 32;
    static SAID: PerProcess<Mutex<Vec<String>>> = PerProcess::fresh();

    let line = format!("devspan: {}", crate::text::printable(&message));
    super::process::watch();
    let mut said = super::sync::lock(&SAID);
    if said.len() < MOST_WARNINGS && !said.contains(&message) {
        said.push(message);
        drop(said);
        print(line);
    }
}
