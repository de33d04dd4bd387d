//! The functions of other libraries that this one replaces. Each passes on the calls that are not meant for it.

use std::ffi::{CStr, c_int, c_ulong, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::driver::Driver;

/// Calls the definition that this library hides. Where the C library is too old to have one, the call fails.
macro_rules! next {
    ($name:ident($($argument:ident: $kind:ty),*) -> $result:ty) => {{
        use std::{ffi::CStr, ffi::c_void, sync::atomic::AtomicPtr};
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        const NAME: &CStr = match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        };
        let next = $crate::interpose::find_next(&NEXT, NAME);
        if next.is_null() {
            $crate::interpose::fail(libc::ENOSYS)
        } else {
            // SAFETY: the hidden function has this signature, and gets the caller's own arguments. On x86-64 a variadic
            // function takes integers and pointers as a fixed one does.
            unsafe { std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($kind),*) -> $result>(next)($($argument),*) }
        }
    }};
}

/// Defines each name as `body`, which gives `None` to pass the call on.
macro_rules! interpose {
    ($first:ident $(| $other:ident)+ ($($argument:ident: $kind:ty),*) -> $result:ty $body:block) => {
        interpose!($first($($argument: $kind),*) -> $result $body);
        interpose!($($other)|+ ($($argument: $kind),*) -> $result $body);
    };
    ($name:ident($($argument:ident: $kind:ty),*) -> $result:ty $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $kind),*) -> $result {
            let answer: Option<$result> = $body;
            answer.unwrap_or_else(|| next!($name($($argument: $kind),*) -> $result))
        }
    };
}

mod drm;
mod hip;
mod paths;

fn find_next(cache: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    if cache.load(Relaxed).is_null() {
        cache.store(look_up_next(name), Relaxed);
    }
    cache.load(Relaxed)
}

fn look_up_next(name: &CStr) -> *mut c_void {
    // SAFETY: all the names are C strings.
    unsafe {
        // Before glibc 2.36, `dlsym` gives the first version of `realpath`, which cannot allocate its result.
        if name == c"realpath" {
            return libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), c"GLIBC_2.3".as_ptr());
        }
        let found = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        let is_of_libdrm = [b"amdgpu".as_slice(), b"drm"].iter().any(|prefix| name.to_bytes().starts_with(prefix));
        if !found.is_null() || !is_of_libdrm {
            return found;
        }
        // A library that was opened privately is not searched, so libdrm may have to be asked by name.
        let library = if name.to_bytes().starts_with(b"drm") { c"libdrm.so.2" } else { c"libdrm_amdgpu.so.1" };
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        if library.is_null() { null_mut() } else { libc::dlsym(library, name.as_ptr()) }
    }
}

/// The result of a C function, with the value by which it says that it failed.
trait CResult {
    const FAILURE: Self;
}

impl CResult for c_int {
    const FAILURE: Self = -1;
}

impl CResult for isize {
    const FAILURE: Self = -1;
}

impl<T> CResult for *mut T {
    const FAILURE: Self = null_mut();
}

fn fail<T: CResult>(errno: c_int) -> T {
    // SAFETY: the C library gives this thread's errno.
    unsafe { *libc::__errno_location() = errno };
    T::FAILURE
}

interpose!(ioctl(descriptor: c_int, request: c_ulong, arguments: *mut c_void) -> c_int {
    Driver::for_request(descriptor, request).map(|driver| {
        // SAFETY: the caller passes what the request calls for.
        unsafe { driver.ioctl(request, arguments) }.map_or_else(fail, |()| 0)
    })
});
