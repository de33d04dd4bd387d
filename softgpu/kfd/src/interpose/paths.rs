//! The C library's functions that take a path. The driver's paths are sent elsewhere, and all others pass unchanged.
//!
//! The driver's folders under `/sys` lead to real ones, so descriptors, listings and relative paths need no help.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::{DIR, FILE};

use super::fail;
use crate::driver::{self, Driver};
use crate::model::Model;
use crate::sysfs;

/// What the caller does with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Inspect,
    Read,
    Write,
}

impl Use {
    fn of_flags(flags: c_int) -> Self {
        if flags & (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) == 0 { Self::Read } else { Self::Write }
    }

    /// # Safety
    /// `mode` must be a C string.
    unsafe fn of_mode(mode: *const c_char) -> Self {
        // SAFETY: the caller's promise.
        let mode = unsafe { CStr::from_ptr(mode) }.to_bytes();
        if mode.starts_with(b"r") && !mode.contains(&b'+') { Self::Read } else { Self::Write }
    }
}

/// The path to use in place of one of the driver's, or an errno. Any other path gives `Ok(None)`.
///
/// # Safety
/// `path` must be null or a C string.
unsafe fn replacement(path: *const c_char, purpose: Use) -> Result<Option<CString>, c_int> {
    if path.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    if is_device(path, purpose) {
        return Ok(Some(driver::DEVICE.into()));
    }
    match sysfs::real_path(path) {
        Some(_) if purpose == Use::Write => Err(libc::EACCES),
        real => Ok(real),
    }
}

/// Whether `path` names one of the driver's devices. Opening `/dev/kfd` starts the driver.
fn is_device(path: &Path, purpose: Use) -> bool {
    let path = path.as_os_str().as_bytes();
    if path == b"/dev/kfd" {
        return if purpose == Use::Inspect { Model::get().is_some() } else { Driver::start().is_some() };
    }
    let Some(minor) = path.strip_prefix(b"/dev/dri/renderD") else { return false };
    // Until the program asks for a compute GPU, the machine's own graphics cards stay in its reach.
    let is_emulated = |model: Model| model.gpus().any(|gpu| gpu.render_minor().to_string().as_bytes() == minor);
    Driver::current().is_some_and(|driver| is_emulated(driver.model))
}

/// Defines each name as the hidden function, called with the replacement of its argument `$path`.
macro_rules! redirect {
    ($first:ident $(| $other:ident)+ ($($argument:ident: $kind:ty),*) -> $result:ty; $path:ident, $purpose:expr) => {
        redirect!($first($($argument: $kind),*) -> $result; $path, $purpose);
        redirect!($($other)|+ ($($argument: $kind),*) -> $result; $path, $purpose);
    };
    ($name:ident($($argument:ident: $kind:ty),*) -> $result:ty; $path:ident, $purpose:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $kind),*) -> $result {
            // SAFETY: the caller passes C strings.
            let replacement = match unsafe { replacement($path, $purpose) } {
                Ok(replacement) => replacement,
                Err(errno) => return fail(errno),
            };
            let $path = replacement.as_deref().map_or($path, CStr::as_ptr);
            next!($name($($argument: $kind),*) -> $result)
        }
    };
}

type Text = *const c_char;
type Pointer = *mut c_void;

redirect!(open | open64(path: Text, flags: c_int, mode: c_uint) -> c_int; path, Use::of_flags(flags));
redirect!(openat | openat64(at: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int; path, Use::of_flags(flags));
redirect!(fopen | fopen64(path: Text, mode: Text) -> *mut FILE; path, Use::of_mode(mode));
redirect!(freopen | freopen64(path: Text, mode: Text, stream: *mut FILE) -> *mut FILE; path, Use::of_mode(mode));

redirect!(opendir(path: Text) -> *mut DIR; path, Use::Inspect);
redirect!(scandir | scandir64(path: Text, list: Pointer, keep: Pointer, order: Pointer) -> c_int; path, Use::Inspect);
redirect!(chdir(path: Text) -> c_int; path, Use::Inspect);

redirect!(stat | stat64 | lstat | lstat64(path: Text, status: Pointer) -> c_int; path, Use::Inspect);
redirect!(fstatat | fstatat64(at: c_int, path: Text, status: Pointer, flags: c_int) -> c_int; path, Use::Inspect);
redirect!(statx(at: c_int, path: Text, flags: c_int, mask: c_uint, status: Pointer) -> c_int; path, Use::Inspect);
redirect!(access | eaccess | euidaccess(path: Text, mode: c_int) -> c_int; path, Use::Inspect);
redirect!(faccessat(at: c_int, path: Text, mode: c_int, flags: c_int) -> c_int; path, Use::Inspect);
redirect!(getxattr | lgetxattr(path: Text, name: Text, value: Pointer, size: usize) -> isize; path, Use::Inspect);
redirect!(listxattr | llistxattr(path: Text, names: Pointer, size: usize) -> isize; path, Use::Inspect);

// The links among the driver's files are relative, so they read the same wherever the files lie.
redirect!(readlink(path: Text, target: Pointer, size: usize) -> isize; path, Use::Inspect);
redirect!(readlinkat(at: c_int, path: Text, target: Pointer, size: usize) -> isize; path, Use::Inspect);

// Programs that were built with `_FORTIFY_SOURCE` call these.
redirect!(__open_2 | __open64_2(path: Text, flags: c_int) -> c_int; path, Use::of_flags(flags));
redirect!(__openat_2 | __openat64_2(at: c_int, path: Text, flags: c_int) -> c_int; path, Use::of_flags(flags));
redirect!(__readlink_chk(path: Text, target: Pointer, size: usize, room: usize) -> isize; path, Use::Inspect);
redirect!(
    __readlinkat_chk(at: c_int, path: Text, target: Pointer, size: usize, room: usize) -> isize;
    path, Use::Inspect
);

// Programs that were built before glibc 2.33, as Python's wheels are, call these in place of the `stat` family.
redirect!(
    __xstat | __xstat64 | __lxstat | __lxstat64(version: c_int, path: Text, status: Pointer) -> c_int;
    path, Use::Inspect
);
redirect!(
    __fxstatat | __fxstatat64(version: c_int, at: c_int, path: Text, status: Pointer, flags: c_int) -> c_int;
    path, Use::Inspect
);

/// Resolves one of the driver's paths under `/sys`, and gives the result as it would be there.
///
/// # Safety
/// The arguments must be as `realpath` needs them.
unsafe fn resolve(path: Text, buffer: *mut c_char) -> Option<*mut c_char> {
    // SAFETY: the caller's promise.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?;
    let real = sysfs::real_path(Path::new(OsStr::from_bytes(path.to_bytes())))?;
    let path = real.as_ptr();
    let resolved = next!(realpath(path: Text, buffer: *mut c_char) -> *mut c_char);
    if !resolved.is_null() {
        // SAFETY: the result is a C string, and its own end is moved to its start.
        unsafe {
            let whole = CStr::from_ptr(resolved).to_bytes_with_nul();
            let (length, skipped) = (whole.len(), sysfs::length_of_real_root(whole));
            resolved.copy_from(resolved.add(skipped), length - skipped);
        }
    }
    Some(resolved)
}

interpose!(realpath(path: Text, buffer: *mut c_char) -> *mut c_char {
    // SAFETY: the caller passes what `realpath` needs.
    unsafe { resolve(path, buffer) }
});

interpose!(__realpath_chk(path: Text, buffer: *mut c_char, room: usize) -> *mut c_char {
    // SAFETY: the buffer is large enough for any path. The C library deals with one that is not.
    (room >= libc::PATH_MAX as usize).then(|| unsafe { resolve(path, buffer) }).flatten()
});

interpose!(canonicalize_file_name(path: Text) -> *mut c_char {
    // SAFETY: the caller passes a C string.
    unsafe { resolve(path, std::ptr::null_mut()) }
});
