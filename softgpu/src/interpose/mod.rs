//! The functions of the C library and libdrm that lead to the kernel driver. Each passes on what is not for it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use libc::{DIR, FILE, dirent64};

use crate::driver::{self, Driver, topology};

/// Calls the definition that this library hides.
macro_rules! next {
    ($name:ident($($argument:ident: $kind:ty),*) -> $result:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
        // SAFETY: the hidden function has this signature, and gets the caller's own arguments. On x86-64 a variadic
        // function takes integers and pointers as a fixed one does.
        unsafe {
            let next = find_next(&NEXT, concat!(stringify!($name), "\0").as_ptr().cast());
            std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($kind),*) -> $result>(next)($($argument),*)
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

/// # Safety
/// `name` must be a C string.
unsafe fn find_next(cache: &AtomicPtr<c_void>, name: *const c_char) -> *mut c_void {
    if cache.load(Relaxed).is_null() {
        // SAFETY: all the names are C strings.
        let found = unsafe {
            let found = libc::dlsym(libc::RTLD_NEXT, name);
            // A library that was opened privately is not searched, so libdrm may have to be asked by name.
            if found.is_null() {
                libc::dlsym(libc::dlopen(c"libdrm_amdgpu.so.1".as_ptr(), libc::RTLD_LAZY), name)
            } else {
                found
            }
        };
        cache.store(found, Relaxed);
    }
    cache.load(Relaxed)
}

/// # Safety
/// `path` must be null or a C string that outlives the result.
unsafe fn text<'a>(path: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if path.is_null() { b"" } else { unsafe { CStr::from_ptr(path) }.to_bytes() }
}

fn fail(errno: c_int) -> c_int {
    // SAFETY: the C library gives this thread's errno.
    unsafe { *libc::__errno_location() = errno };
    -1
}

/// The runtime maps its devices to get memory, which is just what mapping `/dev/zero` gives.
fn open_device() -> c_int {
    let (path, flags, mode) = (c"/dev/zero".as_ptr(), libc::O_RDWR | libc::O_CLOEXEC, 0);
    next!(open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int)
}

interpose!(open | open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller passes a C string.
    match unsafe { text(path) } {
        b"/dev/kfd" => driver::open(open_device),
        path if path.starts_with(b"/dev/dri/renderD") => Driver::current().map(|_| open_device()),
        _ => None,
    }
});

interpose!(ioctl(descriptor: c_int, request: c_ulong, arguments: *mut c_void) -> c_int {
    Driver::for_request(descriptor, request).map(|driver| {
        // SAFETY: the caller passes what the request calls for.
        unsafe { driver.ioctl(request, arguments) }.map_or_else(fail, |()| 0)
    })
});

/// The driver, and the part of `path` below its topology folder.
///
/// # Safety
/// As for [`text`].
unsafe fn in_topology<'a>(path: *const c_char) -> Option<(&'static Driver, &'a str)> {
    // SAFETY: the caller's promise.
    let path = unsafe { text(path) };
    let below = topology::ROOTS.iter().find_map(|root| path.strip_prefix(root.as_bytes()))?;
    Some((Driver::current()?, str::from_utf8(below).ok()?.trim_matches('/')))
}

fn stream_of(content: Option<String>) -> *mut FILE {
    let Some(content) = content else {
        fail(libc::ENOENT);
        return null_mut();
    };
    // SAFETY: the stream owns its buffer, and is checked before it is used.
    unsafe {
        let stream = libc::fmemopen(null_mut(), content.len() + 1, c"w+".as_ptr());
        if !stream.is_null() {
            libc::fwrite(content.as_ptr().cast(), 1, content.len(), stream);
            libc::rewind(stream);
        }
        stream
    }
}

interpose!(fopen | fopen64(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller passes a C string.
    unsafe { in_topology(path) }.map(|(driver, path)| stream_of(topology::file(driver.model, path)))
});

/// The one listing of the topology's nodes that is open. The runtime reads it under a lock of its own.
static LISTING: AtomicPtr<DIR> = AtomicPtr::new(null_mut());
static UNLISTED_NODES: AtomicU32 = AtomicU32::new(0);
// SAFETY: a directory entry is plain numbers.
static mut LISTED_NODE: dirent64 = unsafe { std::mem::zeroed() };

interpose!(opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: the caller passes a C string.
    unsafe { in_topology(path) }.filter(|&(_, path)| path == "nodes").map(|(driver, _)| {
        let path = c"/".as_ptr();
        LISTING.store(next!(opendir(path: *const c_char) -> *mut DIR), Relaxed);
        UNLISTED_NODES.store(driver.model.gpus + 1, Relaxed);
        LISTING.load(Relaxed)
    })
});

fn list_next_node() -> *mut dirent64 {
    let Ok(count) = UNLISTED_NODES.try_update(Relaxed, Relaxed, |count| count.checked_sub(1)) else {
        return null_mut();
    };
    let mut d_name = [0; 256];
    d_name.iter_mut().zip((count - 1).to_string().bytes()).for_each(|(to, digit)| *to = digit as c_char);
    let entry = &raw mut LISTED_NODE;
    // SAFETY: as with any listing, one thread reads it at a time.
    unsafe { entry.write(dirent64 { d_ino: count.into(), d_off: 0, d_reclen: 0, d_type: libc::DT_DIR, d_name }) };
    entry
}

interpose!(readdir | readdir64(listing: *mut DIR) -> *mut dirent64 {
    (!listing.is_null() && listing == LISTING.load(Relaxed)).then(list_next_node)
});

interpose!(closedir(listing: *mut DIR) -> c_int {
    let _ = LISTING.compare_exchange(listing, null_mut(), Relaxed, Relaxed);
    None
});

/// What stands for a libdrm device. Only its address is used.
static DRM_DEVICE: u8 = 0;

fn is_ours(device: *const u8) -> bool {
    std::ptr::eq(device, &DRM_DEVICE)
}

interpose!(drmOpenRender(minor: c_int) -> c_int { Driver::current().map(|_| open_device()) });

interpose!(amdgpu_device_initialize(descriptor: c_int, major: *mut u32, minor: *mut u32, device: *mut *const u8) -> c_int {
    Driver::current().map(|_| {
        // SAFETY: the caller passes places for the results.
        unsafe { (*major, *minor, *device) = (3, 57, &DRM_DEVICE) };
        0
    })
});

interpose!(amdgpu_device_deinitialize(device: *const u8) -> c_int { is_ours(device).then_some(0) });

interpose!(amdgpu_device_get_fd(device: *const u8) -> c_int { is_ours(device).then(open_device) });

interpose!(amdgpu_get_marketing_name(device: *const u8) -> *const c_char {
    is_ours(device).then_some(c"Omniprobe software GPU".as_ptr())
});

interpose!(amdgpu_query_gpu_info(device: *const u8, info: *mut driver::sys::GpuInfo) -> c_int {
    is_ours(device).then(|| {
        // SAFETY: the caller passes a place for the result.
        unsafe { info.write(topology::gpu_info()) };
        0
    })
});
