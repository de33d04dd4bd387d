//! Asks the dynamic loader which file an address belongs to.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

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
