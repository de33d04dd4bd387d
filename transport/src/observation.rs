//! The C interface through which the preload asks the software GPU to observe a kernel that has no clone.
//!
//! The software GPU answers with a kernel object that behaves like a clone: it runs the kernel, finds a pointer to a
//! [`crate::Descriptor`] behind the arguments, and writes ordinary records into the rings.

use std::ffi::CStr;

use serde::{Deserialize, Serialize};

/// What `omniprobe_softgpu_version` gives when it has this interface.
pub const VERSION: u32 = 1;
/// The symbol of the [`Observe`] function.
pub const OBSERVE: &CStr = c"omniprobe_softgpu_observe";
/// The symbol of the [`Release`] function.
pub const RELEASE: &CStr = c"omniprobe_softgpu_release";

/// Gives a kernel object that runs the kernel under observation, or 0 if this process has no software GPU.
pub type Observe = unsafe extern "C" fn(&Request) -> u64;
/// Frees such a kernel object. Dispatches of it that have begun run to their end.
pub type Release = extern "C" fn(u64);

/// The kernel to observe, and what to record. Addresses are those of the loaded code object.
#[repr(C)]
pub struct Request {
    /// The address of the kernel's descriptor.
    pub kernel_object: u64,
    /// Where the descriptor's address lies in the arguments. Reads of what comes before it are not accesses.
    pub descriptor_offset: u64,
    /// The start and end of the global offset table. Reads of it are not accesses either.
    pub linkage: [u64; 2],
    /// The instructions at which records are made.
    pub watches: *const Watch,
    /// How many there are.
    pub watch_count: usize,
}

/// An instruction at which a record is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
pub struct Watch {
    /// The instruction's address.
    pub address: u64,
    /// The id of its site.
    pub site: u32,
    /// What is recorded.
    pub kind: WatchKind,
    /// For a block, the number of instructions in it.
    pub length: u32,
    /// For a block, how many of its instructions come before this one.
    pub place: u32,
}

/// What is recorded at a [`Watch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u32)]
pub enum WatchKind {
    /// The instruction's access to memory.
    Access,
    /// The read of a load that goes straight into LDS.
    GlobalAccess,
    /// The write of such a load, which is a site of its own.
    LdsAccess,
    /// The time in a basic block.
    Block,
}
