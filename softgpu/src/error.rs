//! Why the GPU cannot go on.

use std::fmt;

use omniprobe_isa::{AddressSpace, Cause, Fault};

use crate::image::Image;

/// What stopped the GPU. Its text is one line for the user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The interpreter does not know the architecture of this name.
    #[error("the software GPU cannot emulate {0}")]
    NotEmulated(&'static str),
    /// A packet, or something that it points at, is not valid.
    #[error("the software GPU stopped at a bad packet: {0}")]
    BadPacket(String),
    /// A wave faulted.
    #[error("the software GPU stopped in {0}")]
    Kernel(Box<KernelFault>),
    /// A thread of the scheduler panicked.
    #[error("the software GPU stopped because of a bug of its own")]
    Bug,
}

/// Where a wave faulted, and why.
#[derive(Debug)]
#[non_exhaustive]
pub struct KernelFault {
    /// The demangled name. A kernel that is not in a code object has none.
    pub kernel: Option<String>,
    /// The distance from the kernel's first instruction. It is negative in a called function that lies before it.
    pub offset: i64,
    /// The instruction's name, if it could be decoded.
    pub mnemonic: Option<&'static str>,
    /// The id of the wave's workgroup.
    pub workgroup: [u32; 3],
    /// What went wrong.
    pub cause: Cause,
}

impl Error {
    pub(crate) fn in_kernel(
        memory: &AddressSpace,
        kernel_object: u64,
        code_start: u64,
        workgroup: [u32; 3],
        fault: Fault,
    ) -> Self {
        let symbol = Image::around(memory, kernel_object).and_then(|image| image.symbol_at(kernel_object));
        let kernel = symbol.map(|symbol| omniprobe_codeobj::demangle(symbol.strip_suffix(".kd").unwrap_or(&symbol)));
        let offset = fault.pc.wrapping_sub(code_start).cast_signed();
        Self::Kernel(Box::new(KernelFault { kernel, offset, mnemonic: fault.mnemonic, workgroup, cause: fault.cause }))
    }
}

impl fmt::Display for KernelFault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.kernel {
            Some(name) => write!(out, "kernel {}", name.replace(char::is_control, "?"))?,
            None => write!(out, "one of the runtime's built-in kernels")?,
        }
        let sign = if self.offset < 0 { "-" } else { "" };
        write!(out, " at offset {sign}{:#x}", self.offset.unsigned_abs())?;
        if let Some(mnemonic) = self.mnemonic {
            write!(out, " ({mnemonic})")?;
        }
        let [x, y, z] = self.workgroup;
        write!(out, ", in workgroup ({x}, {y}, {z}): {}", self.cause)
    }
}
