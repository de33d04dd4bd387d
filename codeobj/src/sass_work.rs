//! Tells the instructions of NVIDIA's machine code apart as far as their cost differs, and finds its branches.

use crate::sass::INSTRUCTION_BYTES;

/// What an instruction is, for an estimate of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Work {
    /// It does what the PTX instruction of this name does. Every instruction of ordinary cost is an `add`.
    Like(&'static str),
    /// It may jump to this offset in its function.
    Branch(u64),
    Exit,
    /// It loads or stores so many bytes of each thread's local memory.
    Local {
        is_store: bool,
        bytes: u32,
    },
}

/// Each instruction of a function's `code`, with its offset. `architecture` is 90 for sm_90.
pub fn instructions(code: &[u8], architecture: u32) -> impl Iterator<Item = (u64, Work)> {
    let all = (0..).step_by(INSTRUCTION_BYTES).zip(code.as_chunks().0);
    all.map(move |(offset, bytes)| (offset, decode(u128::from_le_bytes(*bytes), offset, architecture)))
}

fn decode(bits: u128, offset: u64, architecture: u32) -> Work {
    let field = |start: u32, length: u32| (bits >> start) as u64 & ((1 << length) - 1);
    // The three bits above these say what sort of operands it has.
    match field(0, 9) {
        0x147 => {
            let words = (field(34, 48) << 16).cast_signed() >> 16;
            let words = if architecture >= 90 { words << 8 | field(16, 8).cast_signed() } else { words };
            Work::Branch((offset + INSTRUCTION_BYTES as u64).wrapping_add_signed(words << 2))
        }
        0x14d => Work::Exit,
        opcode @ (0x183 | 0x187) => {
            Work::Local { is_store: opcode == 0x187, bytes: [1, 1, 2, 2, 4, 8, 16, 16][field(73, 3) as usize] }
        }
        0x028 | 0x029 | 0x02b => Work::Like("fma.f64"),
        0x108 => Work::Like("ex2.approx.f32"),
        0x03c => Work::Like(match (field(83, 1), field(78, 1), field(75, 1)) {
            (1, 1, _) => "mma.m16n8k4.tf32",
            (1, ..) => "mma.m16n8k8.tf32",
            (.., 1) => "mma.m16n8k16.f16",
            _ => "mma.m16n8k8.f16",
        }),
        _ => Work::Like("add"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words and their meanings are from `nvdisasm -hex`.
    #[test]
    fn instructions_are_read_as_nvdisasm_reads_them() {
        for (architecture, offset, low, high, work) in [
            (80, 0x50, 0x00000a9000008947u64, 0x000fea0003800000u64, Work::Branch(0xaf0)),
            (80, 0x810, 0xfffff99000003947, 0x000fea000383ffff, Work::Branch(0x1b0)),
            (90, 0x50, 0x0000000800948947, 0x000fea0003800000, Work::Branch(0xab0)),
            (90, 0x7e0, 0xfffffff800543947, 0x000fee000383ffff, Work::Branch(0x140)),
            (120, 0x60, 0x0000001108187547, 0x000fea000b800000, Work::Branch(0x10d0)),
            (90, 0, 0x000000000000794d, 0x000fea0003800000, Work::Exit),
            (90, 0, 0x0000001215007387, 0x0011e20000100800, Work::Local { is_store: true, bytes: 4 }),
            (90, 0, 0x00000000000b7983, 0x001ea20000100800, Work::Local { is_store: false, bytes: 4 }),
            (90, 0, 0x3ff000000e06742b, 0x004fd00000000006, Work::Like("fma.f64")),
            (90, 0, 0x0000001400147308, 0x000fe20000000400, Work::Like("ex2.approx.f32")),
            (90, 0, 0x00000004040c723c, 0x000fde00000418ff, Work::Like("mma.m16n8k16.f16")),
            (90, 0, 0x00000004040c723c, 0x000fde000004100c, Work::Like("mma.m16n8k8.f16")),
            (90, 0, 0x00000004040c723c, 0x000fde000008100c, Work::Like("mma.m16n8k8.tf32")),
            (90, 0, 0x00000004040c723c, 0x000fde000008500c, Work::Like("mma.m16n8k4.tf32")),
        ] {
            assert_eq!(decode(u128::from(high) << 64 | u128::from(low), offset, architecture), work, "{low:#x}");
        }
    }
}
