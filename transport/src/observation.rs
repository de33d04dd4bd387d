//! The C interface through which the preload asks the software GPU to observe a kernel that has no clone.
//!
//! The software GPU answers with a kernel object that behaves like a clone: it runs the kernel, finds a pointer to a
//! [`crate::Descriptor`] behind the arguments, and writes ordinary records into the rings.

use std::ffi::CStr;

/// What `omniprobe_softgpu_version` gives when it has this interface.
pub const VERSION: u32 = 1;
pub const OBSERVE: &CStr = c"omniprobe_softgpu_observe";
pub const RELEASE: &CStr = c"omniprobe_softgpu_release";

/// Gives the stand-in's kernel object, or 0 if this process has no software GPU.
pub type Observe = unsafe extern "C" fn(&Request) -> u64;
/// Frees a stand-in. Its dispatches that have begun go on.
pub type Release = extern "C" fn(u64);

/// Addresses are those of the loaded code object.
#[repr(C)]
pub struct Request {
    pub kernel_object: u64,
    /// Where the descriptor's address lies in the arguments. Reads of what comes before it are not accesses.
    pub descriptor_offset: u64,
    /// The start and end of the global offset table. Reads of it are not accesses either.
    pub linkage: [u64; 2],
    pub watches: *const Watch,
    pub watch_count: usize,
}

/// An instruction at which a record is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Watch {
    pub address: u64,
    pub site: u32,
    pub kind: WatchKind,
    /// For a block, the instructions in it, and how many of them come before this one.
    pub length: u32,
    pub place: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum WatchKind {
    Access,
    /// The two sides of a load straight into LDS are sites of their own.
    GlobalAccess,
    LdsAccess,
    Block,
}
