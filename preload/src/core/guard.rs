//! Keeps this library's troubles out of the program.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What the user is told after a panic.
pub const PANICKED: &str = "omniprobe failed; please report this";

/// Runs `work`, and gives `None` if it panics. Every entry from C that may panic goes through here.
#[inline(always)]
pub fn shielded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Locks `mutex` even after a panic: giving up would be worse for the program than going on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tells the user directly, for when there is no daemon to do it.
pub fn warn(message: &str) {
    let line = format!("omniprobe: {message}\n");
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Starts a thread that never takes one of the program's signals.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<std::thread::JoinHandle<()>> {
    // SAFETY: the sets are plain data that these calls fill in. The new thread inherits the full mask, and this
    // thread's own is put back.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let thread = std::thread::Builder::new().name(name.into()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        thread
    }
}
