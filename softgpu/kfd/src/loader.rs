//! Asks the dynamic loader which files are loaded, and which of them an address belongs to.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Whether a library with this `SONAME` is in the process, however it was opened.
pub fn is_loaded(name: &str) -> bool {
    let Ok(name) = CString::new(name) else { return false };
    // SAFETY: the name is a C string, nothing is loaded, and the handle is only given back.
    unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        !library.is_null() && libc::dlclose(library) == 0
    }
}

/// A loaded executable or shared library.
pub struct Library(libc::Dl_info);

impl Library {
    /// The one that holds `address`. This allocates nothing, so a signal handler may call it.
    pub fn around(address: *const c_void) -> Option<Self> {
        // SAFETY: the description is plain numbers, and the address is not followed.
        unsafe {
            let mut info = std::mem::zeroed();
            (libc::dladdr(address, &mut info) != 0).then_some(Self(info))
        }
    }

    pub fn base(&self) -> usize {
        self.0.dli_fbase as usize
    }

    pub fn name(&self) -> &CStr {
        // SAFETY: the loader keeps the name while the library is loaded, and callers ask about code that is in use.
        unsafe { CStr::from_ptr(self.0.dli_fname) }
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.name().to_bytes()))
    }
}
