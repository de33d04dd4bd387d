//! Why a wave stops running.

/// Why [`Interpreter::run`](crate::Interpreter::run) returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The wave used up its instructions.
    Preempted,
    /// The wave is waiting for somebody else, in `s_sleep`.
    Sleep,
    Barrier,
    /// A barrier for this many waves, from any workgroups of the dispatch.
    GridBarrier(u32),
    /// The wave asks the driver to look at the signal mailboxes.
    Interrupt,
    End,
}

/// What stopped a wave for good.
#[derive(Debug)]
pub struct Fault {
    /// The address of the instruction.
    pub pc: u64,
    /// Absent if there was no instruction to decode.
    pub mnemonic: Option<&'static str>,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("the instruction that starts {0:08x} {1:08x} is invalid or not implemented")]
    UnknownInstruction(u32, u32),
    #[error("address {0:#x} is outside the memory that the GPU can reach")]
    Unmapped(u64),
    #[error("the atomic access at {0:#x} is not aligned")]
    MisalignedAtomic(u64),
    #[error("private address {0:#x} is beyond the largest stack")]
    StackOverflow(u32),
    #[error("the kernel trapped, as abort() and a failed assert() do")]
    Trap,
    #[error("{0} is not implemented")]
    Unsupported(&'static str),
}
