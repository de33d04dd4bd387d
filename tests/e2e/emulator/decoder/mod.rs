//! The decoder against LLVM's disassembler, for every opcode of every format on every GPU that it knows.

mod formats;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use omniprobe_arch::{ARCHITECTURES, Architecture, Encoding};
use omniprobe_decoder::AccessKind::{Atomic, Read, Write as Store};
use omniprobe_decoder::Space::{Flat, Global, Lds, Scratch};
use omniprobe_decoder::{Access, Flow, Instruction, decode};
use omniprobe_tests::{Clang, Run, scratch};

const MARKER: u32 = 0xb01f_0000;
/// The rows that stand for several GPUs, and LLVM's name for one of them.
const MEMBERS: [(&str, &str); 5] =
    [("gfx9", "gfx900"), ("RDNA2", "gfx1030"), ("RDNA3", "gfx1101"), ("RDNA3.5", "gfx1151"), ("RDNA4", "gfx1200")];

/// Parts of the names that the interpreter lacks. Only graphics, debuggers and trap handlers use them, or nothing.
const NOT_INTERPRETED: &[&str] = &[
    "_format_",
    "image_",
    "_fork",
    "_join",
    "s_rfe",
    "s_endpgm_",
    "s_setkill",
    "s_sethalt",
    "s_sendmsghalt",
    "s_scratch_",
    "screen_partition",
    "v_mqsad_u32",
    "ds_condxchg",
    "ds_append",
    "ds_consume",
    "ds_gws_sema",
    "buffer_store_lds",
    // This is only the first half of a scaled matrix product.
    "v_mfma_ld_scale",
    "v_interp_",
    "_param_load",
    "_direct_load",
    "_gs_reg_",
    "_ordered_",
    "_bvh_",
    "s_code_end",
    "s_subvector_",
    "s_alloc_vgpr",
    "_block",
    // All that concerns barriers other than the workgroup's, or who reaches one first.
    "s_barrier_init",
    "s_barrier_join",
    "s_barrier_leave",
    "s_barrier_signal_isfirst",
    "s_get_barrier_state",
];

/// One line of LLVM's listing.
struct Listed {
    mnemonic: String,
    operands: String,
    code: Vec<u8>,
}

impl Listed {
    fn read(line: &str) -> Option<Self> {
        // LLVM prints an operand that is not allowed with a comment.
        let (text, code) = line.split_once("; encoding:").filter(|(text, _)| !text.contains("/*"))?;
        let (name, operands) = text.trim_start().split_once(' ')?;
        let bare = ["_e32", "_e64", "_e64_dpp", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix));
        let byte = |digits: &str| u8::from_str_radix(&digits[..2], 16).unwrap();
        let code = code.split("0x").skip(1).map(byte).collect();
        Some(Self { mnemonic: bare.unwrap_or(name).into(), operands: operands.trim().into(), code })
    }

    fn second_mnemonic(&self) -> Option<&str> {
        self.operands.split_once(" :: ")?.1.split(' ').next()
    }

    /// The number of registers in the first operand, which is written like `v0` or `v[0:3]`.
    fn destination_registers(&self) -> u32 {
        let first = self.operands.split(',').next().unwrap().trim_matches(|letter: char| !letter.is_ascii_digit());
        first.split_once(':').map_or(1, |(low, high)| high.parse::<u32>().unwrap() - low.parse::<u32>().unwrap() + 1)
    }
}

fn llvm_mc(architecture: &Architecture, action: &str, input: &str) -> String {
    let folder = scratch();
    std::fs::write(folder.path().join("input"), input).unwrap();
    let cpu = MEMBERS.iter().find(|(row, _)| *row == architecture.name).map_or(architecture.name, |member| member.1);
    let mut llvm = Command::new(Clang::V22.program("llvm-mc"));
    llvm.args(["-triple=amdgcn-amd-amdhsa", "-mcpu", cpu, action, "-show-encoding"]);
    // Without this, LLVM leaves out some instructions that name halves of registers.
    llvm.args(matches!(architecture.encoding, Encoding::Gfx11 | Encoding::Gfx12).then_some("-mattr=+real-true16"));
    llvm.arg(folder.path().join("input")).finish().stdout
}

/// Each filling of each opcode, and what LLVM makes of it.
fn every_opcode(architecture: &Architecture) -> Vec<(Vec<u8>, Option<Listed>)> {
    let bytes = if architecture.encoding == Encoding::Gfx9 { 8 } else { 12 };
    let codes: Vec<_> =
        formats::every_opcode(architecture.encoding).map(|code| code.to_le_bytes()[..bytes].to_vec()).collect();
    let mut input = String::new();
    for bytes in codes.iter().flat_map(|code| [code.to_vec(), MARKER.to_le_bytes().to_vec()]) {
        writeln!(input, "[{}]", bytes.iter().map(|byte| format!("{byte:#x} ")).collect::<String>()).unwrap();
    }
    let listing = format!("\n{}", llvm_mc(architecture, "-disassemble", &input));
    let first_of = |lines: &str| Listed::read(lines.lines().skip(1).find(|line| line.contains("; encoding:"))?);
    let listed: Vec<_> = listing.split("s_movk_i32 s31, 0x0").map(first_of).collect();
    assert_eq!(listed.len(), codes.len() + 1, "llvm-mc lost its place");
    codes.into_iter().zip(listed).collect()
}

/// The registers that a plain load fills.
fn loaded_registers(instruction: &Instruction) -> Option<u32> {
    let is_plain = |access: &Access| access.kind == Read && !access.fills_lds;
    let access = instruction.access().filter(is_plain).filter(|_| !instruction.mnemonic().starts_with("image_"))?;
    Some((access.bytes << u32::from(access.paired)).div_ceil(4))
}

#[test]
fn the_decoder_agrees_with_llvm_on_every_opcode() {
    for architecture in ARCHITECTURES.iter().filter(|row| formats::every_opcode(row.encoding).next().is_some()) {
        let (mut ours, mut theirs, mut differences) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (code, listed) in every_opcode(architecture) {
            let decoded = decode(architecture, &code);
            ours.extend(decoded.map(|it| it.mnemonic().to_owned()));
            let Some(listed) = listed else { continue };
            let agrees = decoded.is_some_and(|it| {
                (it.mnemonic(), it.bytes()) == (&listed.mnemonic, listed.code.len() as u64)
                    && it.second_mnemonic(architecture) == listed.second_mnemonic()
                    && loaded_registers(&it).is_none_or(|registers| registers == listed.destination_registers())
            });
            if !agrees {
                differences.push(format!("{decoded:x?} for LLVM's {} {}", listed.mnemonic, listed.operands));
            }
            theirs.insert(listed.mnemonic);
        }
        let name = architecture.name;
        assert!(differences.is_empty(), "{name}:\n{}", differences.join("\n"));
        assert_eq!(ours.difference(&theirs).collect::<Vec<_>>(), [""; 0], "{name} has no such instructions");
        assert!(ours.len() > 1000, "{name}: {}", ours.len());
    }
}

#[test]
fn the_interpreter_has_every_instruction_that_kernels_use() {
    for architecture in ARCHITECTURES.iter().filter(|row| row.is_interpreted()) {
        let (mut valid, mut interpreted) = (BTreeSet::new(), BTreeSet::new());
        for (code, listed) in every_opcode(architecture) {
            valid.extend(listed.map(|listed| listed.mnemonic));
            interpreted.extend(omniprobe_isa::Instruction::decode(architecture, &code).map(|it| it.mnemonic().into()));
        }
        let is_excused =
            |name: &&String| name.starts_with("exp") || NOT_INTERPRETED.iter().any(|part| name.contains(part));
        let missing: Vec<_> = valid.difference(&interpreted).filter(|name| !is_excused(name)).collect();
        assert_eq!(missing, [""; 0], "{}", architecture.name);
        assert!(interpreted.len() > 1000, "{}: {}", architecture.name, interpreted.len());
    }
}

fn assemble(gpu: &str, line: &str) -> Instruction {
    let architecture = Architecture::find(gpu).unwrap();
    let listed = llvm_mc(architecture, "-assemble", line).lines().find_map(Listed::read).expect(line);
    let instruction = decode(architecture, &listed.code).expect(line);
    assert_eq!((instruction.mnemonic(), instruction.bytes()), (&*listed.mnemonic, listed.code.len() as u64));
    instruction
}

#[test]
fn memory_operands() {
    let plain = |space, kind, bytes| Some(Access { space, kind, bytes, paired: false, fills_lds: false });
    let paired = |kind, bytes| plain(Lds, kind, bytes).map(|access| Access { paired: true, ..access });
    let to_lds = |bytes| plain(Global, Read, bytes).map(|access| Access { fills_lds: true, ..access });
    for (gpu, line, expected) in [
        ("gfx942", "s_store_dwordx4 s[4:7], s[0:1], 0", plain(Global, Store, 16)),
        ("gfx942", "s_atomic_cmpswap_x2 s[4:7], s[0:1], 0", plain(Global, Atomic, 8)),
        ("gfx942", "s_scratch_load_dword s4, s[0:1], 0", plain(Scratch, Read, 4)),
        ("gfx942", "flat_store_byte_d16_hi v[0:1], v2", plain(Flat, Store, 1)),
        ("gfx942", "global_atomic_min_f64 v[0:1], v[2:3], off", plain(Global, Atomic, 8)),
        ("gfx942", "scratch_load_ushort v0, v1, off", plain(Scratch, Read, 2)),
        ("gfx942", "buffer_load_dword off, s[0:3], 0 lds", to_lds(4)),
        ("gfx90a", "global_load_ubyte v[0:1], off lds", to_lds(1)),
        ("gfx950", "global_load_lds_dwordx4 v[0:1], off", to_lds(16)),
        ("gfx90a", "tbuffer_store_format_xyz v[0:2], off, s[0:3], 0", plain(Global, Store, 12)),
        ("gfx90a", "image_sample v[0:2], v4, s[0:7], s[8:11] dmask:7", plain(Global, Read, 12)),
        ("gfx942", "ds_write2st64_b64 v0, v[2:3], v[4:5]", paired(Store, 8)),
        ("gfx942", "ds_wrxchg2_rtn_b32 v[0:1], v2, v3, v4", paired(Atomic, 4)),
        ("gfx942", "ds_pk_add_f16 v0, v1", plain(Lds, Atomic, 4)),
        ("gfx950", "ds_read_b64_tr_b16 v[0:1], v2", plain(Lds, Read, 8)),
        ("gfx906", "ds_add_u32 v0, v1 gds", None),
        ("gfx942", "ds_bpermute_b32 v0, v1, v2", None),
        ("gfx942", "buffer_wbl2", None),
        ("gfx1100", "ds_store_2addr_stride64_b64 v0, v[2:3], v[4:5]", paired(Store, 8)),
        ("gfx1100", "ds_storexchg_2addr_rtn_b32 v[0:1], v2, v3, v4", paired(Atomic, 4)),
        ("gfx1100", "ds_add_u32 v0, v1 gds", None),
        ("gfx1100", "global_store_d16_hi_b8 v[0:1], v2, off", plain(Global, Store, 1)),
        ("gfx1100", "buffer_atomic_cmpswap_b64 v[0:3], off, s[0:3], 0", plain(Global, Atomic, 8)),
        ("gfx1201", "s_load_u16 s4, s[0:1], 0", plain(Global, Read, 2)),
        ("gfx1201", "scratch_store_b96 off, v[0:2], s0", plain(Scratch, Store, 12)),
        ("gfx1201", "flat_atomic_pk_add_bf16 v[0:1], v2", plain(Flat, Atomic, 4)),
        ("gfx1201", "image_load v[0:2], v4, s[0:7] dmask:7 dim:1D", plain(Global, Read, 12)),
        ("gfx1201", "global_wb", None),
        ("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[0:3], v20, v21", None),
    ] {
        assert_eq!(assemble(gpu, line).access(), expected, "{line}");
    }
}

#[test]
fn flow() {
    for (line, expected) in [
        ("s_branch 65533", Flow::Branch(-12)),
        ("s_cbranch_cdbgsys 2", Flow::Branch(8)),
        ("s_cbranch_i_fork s[0:1], 3", Flow::Branch(12)),
        ("s_call_b64 s[0:1], 5", Flow::Call),
        ("s_swappc_b64 s[0:1], s[2:3]", Flow::Call),
        ("s_setpc_b64 s[0:1]", Flow::Jump),
        ("s_cbranch_join s0", Flow::Jump),
        ("s_endpgm_saved", Flow::End),
        ("s_trap 2", Flow::End),
        ("s_trap 3", Flow::Next),
        ("s_setvskip 1, 0", Flow::Next),
    ] {
        assert_eq!(assemble("gfx942", line).flow(), expected, "{line}");
    }
}
