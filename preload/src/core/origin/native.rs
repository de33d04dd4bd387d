//! The launching thread's native stack.

use std::ffi::{CStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use omniprobe_transport::{ReturnAddress, text};
use rustc_hash::FxHashMap;

use crate::core::guard::lock;
use crate::core::process;

const MOST_FRAMES: usize = 96;
/// Templates put a few frames between the user's line and the runtime, but not this many.
const MOST_CALLS: usize = 24;
/// How the names of the files begin that launch kernels for their callers, as a replay does, or that start threads.
const NOT_THE_USERS: [&str; 20] = [
    "omniprobe",
    "libomniprobe",
    "libcuda",
    "libcublas",
    "libcudnn",
    "libcufft",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libnccl",
    "libamdhip",
    "libhsa",
    "libhip",
    "libroc",
    "librccl",
    "libMIOpen",
    "libtorch",
    "libc10",
    "libc.so",
    "libstdc++",
];

/// What has been found for each return address so far.
pub type Known<T> = LazyLock<Mutex<FxHashMap<usize, Option<T>>>>;

/// What `find` makes of each return address, from the innermost outwards. It runs with no lock of ours held, since it
/// takes the loader's.
pub fn on_stack<T: Clone>(known: &'static Known<T>, find: fn(usize) -> Option<T>) -> impl Iterator<Item = T> {
    let mut addresses = [std::ptr::null_mut(); MOST_FRAMES];
    // SAFETY: there is room for that many.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), MOST_FRAMES as i32) };
    addresses.into_iter().take(count.max(0) as usize).filter_map(move |address| {
        let address = address.expose_provenance();
        let earlier = lock(known).get(&address).cloned();
        earlier.unwrap_or_else(|| {
            let found = find(address);
            lock(known).insert(address, found.clone());
            found
        })
    })
}

/// The calls on the stack that may be the user's. Reading their files' line tables is left to the daemon.
pub fn calls() -> Vec<ReturnAddress> {
    static KNOWN: Known<ReturnAddress> = LazyLock::new(Mutex::default);
    on_stack(&KNOWN, in_users_file).take(MOST_CALLS).collect()
}

fn in_users_file(address: usize) -> Option<ReturnAddress> {
    /// By the loader's names. Asking the kernel for a path takes longer than all the rest of a launch.
    static FILES: LazyLock<Mutex<FxHashMap<PathBuf, Option<String>>>> = LazyLock::new(Mutex::default);
    let (path, address) = locate(address as u64)?;
    let file = lock(&FILES).entry(path).or_insert_with_key(|path| users_file(path)).clone()?;
    Some(ReturnAddress::new(file, address))
}

/// The real path of a loaded file, if it may be the user's.
fn users_file(path: &Path) -> Option<String> {
    let path = if path.as_os_str().is_empty() { &process::executable()? } else { path };
    let name = text::from_bytes(path.file_name()?.as_bytes());
    (!NOT_THE_USERS.iter().any(|start| name.starts_with(start))).then(|| process::real_path(path))
}

/// The loaded file that holds `address`, and that file's own number for it. The executable has no name.
fn locate(address: u64) -> Option<(PathBuf, u64)> {
    type Search = (u64, Option<(PathBuf, u64)>);
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _size: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a record with a name and that many headers, and `search` is the caller's.
        unsafe {
            let (file, (address, found)) = (&*file, &mut *search.cast::<Search>());
            let address = address.wrapping_sub(file.dlpi_addr);
            let holds =
                |it: &libc::Elf64_Phdr| it.p_type == libc::PT_LOAD && address.wrapping_sub(it.p_vaddr) < it.p_memsz;
            if std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()).iter().any(holds) {
                *found = Some((process::path_of(CStr::from_ptr(file.dlpi_name)).into(), address));
            }
            found.is_some().into()
        }
    }
    let mut search: Search = (address, None);
    // SAFETY: `visit` gets the pair that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}
