//! The decoder against LLVM's disassembler, for every opcode of every encoding.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use omniprobe_isa::{Target, decode};
use omniprobe_tests::{Clang, Run, scratch};

/// Stands second in the short encodings, as a literal or as the next instruction.
const NOP: u64 = 0xbf80_0000 << 32;
const MARKER: u32 = 0xb01f_0000;

/// Each encoding's fixed bits, where its opcode starts, how many opcodes there are, and some fillings of its operands.
const ENCODINGS: &[(u64, u32, u64, &[u64])] = &[
    (0x8000_0000 | NOP, 23, 0x60, &[0x04_08_0c, 0x04_08_ff, 0x04_ff_0c]),
    (0xb000_0000 | NOP, 23, 0x1d, &[0x04_0001]),
    (0xbe80_0000 | NOP, 8, 0x100, &[0x04_00_08, 0x04_00_ff]),
    (0xbf00_0000 | NOP, 16, 0x80, &[0x04_08, 0x04_ff]),
    (0xbf80_0000 | NOP, 16, 0x80, &[0, 1]),
    (0xc000_0000, 18, 0x100, &[0, 0x10_0002_0000]),
    // VOP2, VOPC and VOP1: plain, with a literal, with SDWA and with DPP.
    (0, 25, 0x3e, &[NOP | 0x100, NOP | 0xff, 0x0606_0600_0000_00f9, 0xff00_e400_0000_00fa]),
    (0x7c00_0000, 17, 0x100, &[NOP | 0x100, NOP | 0xff, 0x0606_0000_0000_00f9]),
    (0x7e00_0000, 9, 0x100, &[NOP | 0x100, 0x0006_0600_0000_00f9, 0xff00_e400_0000_00fa]),
    // llvm-mc crashes on v_swap_b32 with a literal.
    (0x7e00_0000, 9, 0x51, &[NOP, NOP | 0xff]),
    (0xd000_0000, 16, 0x380, &[0, 0x100 << 32]),
    (0xd380_0000, 16, 0x80, &[0x1800_0100_0000_4000, 0x1802_0100_0000_4000, 0x1c02_0100_0000_4000, 0x0402_0100 << 32]),
    (0xd800_0000, 17, 0x100, &[0]),
    // ds_gws_init and ds_gws_barrier.
    (0xd933_0000, 19, 2, &[0]),
    (0xdc00_0000, 18, 0x80, &[0, 1 << 16]),
    (0xdc00_4000, 18, 0x80, &[0, 0x7f << 48]),
    (0xdc00_8000, 18, 0x80, &[0, 0x7f << 48, 1 << 16]),
    (0xe000_0000, 18, 0x80, &[0, 1 << 12, 1 << 16]),
];

/// Parts of the names of what only graphics, debuggers and trap handlers use, or no compiler emits.
const NOT_IMPLEMENTED: &[&str] = &[
    "_format_",
    "_fork",
    "_join",
    "_cdbg",
    "s_rfe",
    "s_endpgm_",
    "s_setkill",
    "s_sethalt",
    "s_sendmsg",
    "s_scratch_",
    "s_atc_",
    "s_dcache_discard",
    "screen_partition",
    "v_mqsad_u32",
    "ds_condxchg",
    "ds_append",
    "ds_consume",
    "buffer_store_lds",
];

/// LLVM's mnemonic and length for the first instruction in each of `codes`.
fn disassemble(target: Target, codes: &[u64]) -> Vec<Option<(String, u64)>> {
    let mut input = String::new();
    for code in codes {
        for bytes in [&code.to_le_bytes()[..], &MARKER.to_le_bytes()] {
            writeln!(input, "[{}]", bytes.iter().map(|byte| format!("{byte:#x} ")).collect::<String>()).unwrap();
        }
    }
    let folder = scratch();
    std::fs::write(folder.path().join("codes"), input).unwrap();
    let mut llvm = Command::new(Clang::V22.program("llvm-mc"));
    llvm.args(["-triple=amdgcn-amd-amdhsa", "-mcpu", target.name(), "-disassemble", "-show-encoding"]);
    let listing = llvm.arg(folder.path().join("codes")).finish().stdout;
    let first_of = |lines: &str| {
        let (text, encoding) = lines.lines().skip(1).find_map(|line| line.split_once("; encoding:"))?;
        // LLVM prints an operand that is not allowed with a comment.
        let name = text.split_whitespace().next().filter(|_| !text.contains("/*"))?;
        let bare = ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix));
        Some((bare.unwrap_or(name).to_owned(), encoding.split(',').count() as u64))
    };
    let found: Vec<_> = format!("\n{listing}").split("s_movk_i32 s31, 0x0").map(first_of).collect();
    assert_eq!(found.len(), codes.len() + 1, "llvm-mc lost its place");
    found
}

#[test]
fn the_decoder_agrees_with_llvm_on_every_opcode() {
    let variants = |&(fixed, shift, count, fillings): &(u64, u32, u64, &'static [u64])| {
        (0..count).flat_map(move |opcode| fillings.iter().map(move |filling| fixed | opcode << shift | filling))
    };
    let codes: Vec<_> = ENCODINGS.iter().flat_map(variants).collect();
    for target in [Target::Gfx90a, Target::Gfx942] {
        let (mut ours, mut theirs, mut differences) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (code, expected) in codes.iter().zip(disassemble(target, &codes)) {
            let decoded = decode(target, &code.to_le_bytes()).map(|it| (it.mnemonic().to_owned(), it.bytes()));
            ours.extend(decoded.iter().map(|it| it.0.clone()));
            let Some(expected) = expected else { continue };
            theirs.insert(expected.0.clone());
            let excused = decoded.is_none() && NOT_IMPLEMENTED.iter().any(|part| expected.0.contains(part));
            if !excused && decoded.as_ref() != Some(&expected) {
                differences.push(format!("{code:016x}: {decoded:?} for LLVM's {expected:?}"));
            }
        }
        assert!(differences.is_empty(), "{target:?}:\n{}", differences.join("\n"));
        assert_eq!(ours.difference(&theirs).collect::<Vec<_>>(), [""; 0], "{target:?} has no such instructions");
        assert!(ours.len() > 1000, "{target:?}: {}", ours.len());
    }
}
