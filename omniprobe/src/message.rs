//! Lines for the user, on stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError, mpsc};

use omniprobe_transport::text::printable;

/// Takes the text while a thread of its own does the writing.
static PRINTER: Mutex<Option<mpsc::Sender<String>>> = Mutex::new(None);

/// Prints one line in one write, so that it stays whole beside the program's output. A closed stderr is no error.
pub fn say(message: impl Display) {
    write(format!("omniprobe: {}\n", printable(&message.to_string())));
}

pub fn write(text: String) {
    match &*PRINTER.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(printer) => drop(printer.send(text)),
        None => write_now(text),
    }
}

fn write_now(text: String) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// While `work` runs, a stderr that nobody reads holds up no caller of [`say`]. All is written before this returns.
pub fn without_waiting<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    let replace = |printer| *PRINTER.lock().unwrap_or_else(PoisonError::into_inner) = printer;
    let (printer, texts) = mpsc::channel();
    let thread = std::thread::Builder::new().name("messages".into()).spawn(|| texts.into_iter().for_each(write_now))?;
    replace(Some(printer));
    let result = work();
    replace(None);
    let _ = thread.join();
    Ok(result)
}
