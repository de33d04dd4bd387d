//! The C interface through which the preload follows one dispatch on the software GPU.

use std::ffi::CStr;

/// The symbol of the [`Watch`] function.
pub const WATCH: &CStr = c"omniprobe_softgpu_watch";

/// Has the callbacks follow the next dispatch with this completion signal. Says whether there is a software GPU.
pub type Watch = extern "C" fn(u64, &Callbacks) -> bool;

/// See [`Callbacks::access`].
pub type Access = unsafe extern "C" fn(start: u64, bytes: u64, reads: bool, writes: bool);
/// See [`Callbacks::fault`].
pub type Fault = unsafe extern "C" fn(text: *const u8, bytes: usize);

/// They are called on the software GPU's threads.
#[derive(Clone, Copy)]
#[repr(C)]
#[non_exhaustive]
pub struct Callbacks {
    /// A wave is about to touch a range, whose pages can be read.
    pub access: Access,
    /// A wave has faulted, as this UTF-8 text says. The process ends when this returns.
    pub fault: Fault,
}

impl Callbacks {
    /// Both functions must last as long as the process.
    pub fn new(access: Access, fault: Fault) -> Self {
        Self { access, fault }
    }
}
