//! Finds the driver's own functions, and puts our hooks in place of those that `cuGetProcAddress` gives the program.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::sys::{self, Status};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// Our replacement for one function of the driver.
pub struct Hook {
    pub symbol: &'static CStr,
    /// The version of CUDA that brought this form of the function.
    pub version: i32,
    pub address: fn() -> usize,
}

/// An address that is looked up until it is found.
pub struct Cached(AtomicUsize);

impl Cached {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    #[inline(always)]
    pub fn get(&self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        match self.0.load(Ordering::Acquire) {
            0 => self.fill(find),
            known => Some(known),
        }
    }

    #[cold]
    #[inline(never)]
    fn fill(&self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        find().inspect(|&address| self.0.store(address, Ordering::Release))
    }
}

fn address(pointer: *mut c_void) -> Option<usize> {
    (!pointer.is_null()).then_some(pointer as usize)
}

pub fn real_dlsym() -> Option<usize> {
    static REAL: Cached = Cached::new();
    // SAFETY: both names end with NUL.
    let versioned =
        |version: &CStr| address(unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) });
    REAL.get(|| versioned(c"GLIBC_2.2.5"))
}

pub fn find(handle: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: this is `dlsym`, with a handle that the program or `dlopen` gave.
    address(std::hint::black_box(unsafe { std::mem::transmute::<usize, Dlsym>(real_dlsym()?)(handle, name.as_ptr()) }))
}

/// A function of the driver, if the program has loaded one.
pub fn in_driver(name: &CStr) -> Option<usize> {
    static LIBRARY: Cached = Cached::new();
    // SAFETY: with `RTLD_NOLOAD` this only takes a reference, which is kept for good.
    let loaded = || address(unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) });
    find(LIBRARY.get(loaded)? as *mut c_void, name)
}

/// What a call by name would have reached without this library: another preloaded one, or the driver.
pub fn next(name: &CStr) -> Option<usize> {
    find(libc::RTLD_NEXT, name).or_else(|| in_driver(name))
}

/// Replaces what `cuGetProcAddress` found for `name`. The version and flags choose among several functions of one
/// name, so each hook `ask`s for the very function that it stands for.
///
/// # Safety
/// The pointers are those of a call of `cuGetProcAddress` that succeeded.
pub unsafe fn redirect(
    hooks: &[Hook],
    name: *const c_char,
    found: *mut usize,
    ask: impl Fn(*mut usize, i32, u64) -> Status,
) {
    // SAFETY: the driver has just used both.
    let (name, found) = unsafe { (CStr::from_ptr(name).to_bytes(), &mut *found) };
    let stands_for_it = |hook: &&Hook| {
        let symbol = hook.symbol.to_bytes();
        let (symbol, flags) = symbol
            .strip_suffix(b"_ptsz")
            .or_else(|| symbol.strip_suffix(b"_ptds"))
            .map_or((symbol, sys::LEGACY_STREAM_FLAG), |plain| (plain, sys::PER_THREAD_STREAM_FLAG));
        let mut function = 0;
        symbol.strip_suffix(b"_v2").unwrap_or(symbol) == name
            && ask(&raw mut function, hook.version, flags) == sys::SUCCESS
            && function == *found
            && function != 0
            && in_driver(hook.symbol).is_some()
    };
    if let Some(hook) = hooks.iter().find(stands_for_it) {
        *found = (hook.address)();
    }
}
