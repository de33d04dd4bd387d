//! The lines that the software GPU prints, and the statuses with which it ends a program.

use std::fmt::Arguments;
use std::io::Write;

/// What a shell reports when ROCr aborts the program for a fault on a card.
pub const FAULT: i32 = 128 + libc::SIGABRT;
pub const BAD_USAGE: i32 = 2;
pub const INTERNAL_ERROR: i32 = 125;

pub fn warn(message: Arguments) {
    let _ = std::io::stderr().write_all(format!("omniprobe: {message}\n").as_bytes());
}

/// Ends the process with one message. Its other threads may be waiting for the GPU, so no exit handler runs.
pub fn stop(status: i32, message: Arguments) -> ! {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // The lock is never released, so a second fault says nothing.
    let _stderr = std::io::stderr().lock();
    // SAFETY: `stdout` is the C library's own stream.
    unsafe { libc::fflush(stdout) };
    warn(message);
    // SAFETY: `_exit` takes no pointers.
    unsafe { libc::_exit(status) }
}
