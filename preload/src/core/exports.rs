//! Finds the function that one of our exports stands before.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use super::guard::shielded;
use super::process;

/// Another library's function of the same name as one of ours.
pub struct Next {
    name: &'static CStr,
    address: OnceLock<Option<usize>>,
}

impl Next {
    /// `name` ends with NUL.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("the name must end with NUL") };
        Self { name, address: OnceLock::new() }
    }

    /// A library that a Python extension has loaded is not among those that `RTLD_NEXT` searches.
    pub fn find(&self) -> Option<usize> {
        let in_any_library = || {
            let ours = process::this_library();
            let others = process::loaded_libraries().into_iter().filter(|library| Some(library) != ours.as_ref());
            let paths = others.filter_map(|library| CString::new(library.as_os_str().as_bytes()).ok());
            paths.filter_map(|path| loaded(&path)).find_map(|library| symbol(library, self.name))
        };
        *self.address.get_or_init(|| shielded(|| symbol(libc::RTLD_NEXT, self.name).or_else(in_any_library)).flatten())
    }
}

/// The library `name`, if the program has loaded it. It then stays loaded.
pub fn loaded(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: with `RTLD_NOLOAD` this only takes a reference.
    Some(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).filter(|it| !it.is_null())
}

/// `library` is one from [`loaded`], `RTLD_DEFAULT` or `RTLD_NEXT`.
pub fn symbol(library: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: the name ends with NUL.
    Some(unsafe { libc::dlsym(library, name.as_ptr()) }.expose_provenance()).filter(|&address| address != 0)
}

/// # Safety
/// `F` is a pointer to a function with the signature of `name`.
pub unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    symbol(library, name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}
