//! Picks the memory instructions out of NVIDIA's machine code. It knows the 128-bit instructions of sm_70 to sm_120.
//!
//! NVIDIA does not publish the encoding. A test holds these tables against `nvdisasm` for each architecture.

/// The size of every instruction.
pub const INSTRUCTION_BYTES: usize = 16;

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    Load,
    Store,
    Atomic,
    /// An atomic that adds 1, and serves the lanes on one word together.
    Increment,
    /// `cp.async`: it reads global memory and writes shared memory.
    Copy,
}

/// The memory that an instruction can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    Global,
    Shared,
    /// The address decides.
    Generic,
}

/// An instruction in which each lane accesses an address of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Its name, without modifiers.
    pub name: &'static str,
    pub operation: Operation,
    pub memory: Memory,
    /// For each lane.
    pub bytes: u32,
    /// A `cp.async.ca`, whose bytes pass through L1.
    pub is_cached_copy: bool,
}

/// An instruction that touches global or shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Instruction {
    Access(Access),
    /// It has no address for each lane. This is the name of the PTX that it stands for.
    Other(&'static str),
}

/// The memory instructions in a function's `code`, with their offsets. `architecture` is 90 for sm_90.
pub fn memory_instructions(code: &[u8], architecture: u32) -> impl Iterator<Item = (u64, Instruction)> {
    let instructions = (0..).step_by(INSTRUCTION_BYTES).zip(code.as_chunks().0);
    instructions.filter_map(move |(offset, bytes)| Some((offset, decode(u128::from_le_bytes(*bytes), architecture)?)))
}

fn decode(bits: u128, architecture: u32) -> Option<Instruction> {
    use {Memory::*, Operation::*};
    /// The guard `@!PT`. ptxas pads some fences with such loads.
    const NEVER: usize = 0xf;
    let field = |start: u32, length: u32| (bits >> start) as usize & ((1 << length) - 1);
    if field(12, 4) == NEVER {
        return None;
    }
    let plain = [1, 1, 2, 2, 4, 8, 16, 16][field(73, 3)];
    let float = [4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8][field(73, 4)];
    // sm_90 gave floating-point atomics opcodes of their own, and their types' numbers to others.
    let atomic = if architecture >= 90 { [4, 4, 8, 8, 16, 0, 0, 0] } else { [4, 4, 8, 4, 4, 8, 8, 0] }[field(73, 3)];
    let is_increment = field(87, 4) == if architecture >= 90 { 11 } else { 10 };
    let other = |name| Some(Instruction::Other(name));
    let (name, operation, memory, bytes) = match field(0, 12) {
        0x381 | 0x981 => ("LDG", Load, Global, plain),
        0x386 | 0x986 => ("STG", Store, Global, plain),
        0x97e if architecture >= 100 => ("LDG", Load, Global, 32),
        0x97f if architecture >= 100 => ("STG", Store, Global, 32),
        0x984 => ("LDS", Load, Shared, plain),
        0x388 | 0x988 => ("STS", Store, Shared, plain),
        0x980 => ("LD", Load, Generic, plain),
        0x385 | 0x985 => ("ST", Store, Generic, plain),
        0x83b => ("LDSM", Load, Shared, 16),
        0x844 => ("STSM", Store, Shared, 16),
        0xfae | 0xdae if architecture >= 100 => ("LDGSTS", Copy, Global, 4 << field(74, 2)),
        0xfae | 0xdae => ("LDGSTS", Copy, Global, plain),
        0x3a8 | 0x9a8 | 0x3a9 => ("ATOMG", Atomic, Global, atomic),
        0x9a3 => ("ATOMG", Atomic, Global, float),
        0x98e if architecture < 90 => ("RED", Atomic, Global, atomic),
        0x98e => ("REDG", Atomic, Global, atomic),
        0x9a6 => ("REDG", Atomic, Global, float),
        0x38a | 0x98a | 0x38b => ("ATOM", Atomic, Generic, atomic),
        0x9a2 => ("ATOM", Atomic, Generic, float),
        0xf8c if is_increment => ("ATOMS", Increment, Shared, 4),
        0x38c | 0x98c | 0x38d | 0x58d => ("ATOMS", Atomic, Shared, atomic),
        0xf8c | 0x5a7 | 0x5b2 | 0x9a7 => return other("mbarrier"),
        0x3b5 | 0x3b6 | 0x3b4 | 0x5b4 => return other("cp.async.bulk.tensor"),
        0x3ba => return other("cp.async.bulk"),
        0x3bb => return other("cp.reduce.async.bulk"),
        0x9f0..=0x9f3 | 0xdf0..=0xdf3 if architecture == 90 => return other("wgmma.mma_async"),
        0xdbd => return other("st.async"),
        0xdbe => return other("red.async"),
        0xb60 | 0xf60 | 0xb66 | 0xf66 => return other("tex"),
        0xb63 | 0xf63 => return other("tld4"),
        0xb99 | 0xf99 => return other("suld"),
        0xb9d | 0xf9d => return other("sust"),
        _ => return None,
    };
    let access = Access { name, operation, memory, bytes, is_cached_copy: operation == Copy && field(81, 1) == 1 };
    if bytes == 0 { other(name) } else { Some(Instruction::Access(access)) }
}
