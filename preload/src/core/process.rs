//! Facts about this process.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use omniprobe_transport::{Process, text};

pub fn describe() -> Process {
    let program = std::env::current_exe().unwrap_or_default();
    Process {
        pid: std::process::id(),
        host: text::from_bytes(rustix::system::uname().nodename().to_bytes()),
        rank: Process::rank_from_environment(),
        program: text::from_bytes(program.as_os_str().as_bytes()),
    }
}

/// `CLOCK_MONOTONIC` in nanoseconds.
pub fn now() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn this_library() -> Option<PathBuf> {
    file_at(this_library as *const _)
}

/// The file in which `address` lies, if it is part of a loaded one.
pub fn file_at(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: `dladdr` fills in the plain struct, and the name is copied at once.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| path_of(CStr::from_ptr(info.dli_fname)).into())
    }
}

/// The libraries that the program has loaded so far.
pub fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _size: usize, files: *mut c_void) -> c_int {
        // SAFETY: the loader passes a record with a name, and `files` is the caller's vector.
        unsafe { (*files.cast::<Vec<PathBuf>>()).push(path_of(CStr::from_ptr((*file).dlpi_name)).into()) };
        0
    }
    let mut files = Vec::<PathBuf>::new();
    // SAFETY: `visit` gets the vector that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut files).cast()) };
    // The executable is listed too, with no name.
    files.retain(|file| !file.as_os_str().is_empty());
    files
}

/// The program's own file. /proc/self/exe would be the loader, if that was run by hand.
pub fn executable() -> Option<PathBuf> {
    // SAFETY: the call takes no pointers.
    let headers = unsafe { libc::getauxval(libc::AT_PHDR) };
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (start, end) = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
        let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        range.contains(&headers).then(|| OsStr::from_bytes(path).into())
    })
}

/// A file's path as the library filter sees it: absolute, with no links.
pub fn real_path(path: &Path) -> String {
    let real = std::fs::canonicalize(path);
    text::from_bytes(real.as_deref().unwrap_or(path).as_os_str().as_bytes())
}

pub fn path_of(name: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(name.to_bytes()))
}
