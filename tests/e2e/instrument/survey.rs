//! The survey of machine code, on code that LLVM assembled.

use std::fs;
use std::process::Command;

use omniprobe_arch::GFX90A;
use omniprobe_codeobj::CodeObject;
use omniprobe_instrument::machine::{Code, survey};
use omniprobe_instrument::scope::Scope;
use omniprobe_tests::{Clang, Run, scratch};
use omniprobe_transport::Probes;

/// The software GPU cannot run the typed load, whose second dword looks like the start of an instruction of 8 bytes.
const KERNEL: &str = "
    .text
    .globl cold
    .type cold, @function
    .p2align 8
cold:
    s_cbranch_scc0 .Lwarm
    tbuffer_load_format_x v0, off, s[0:3], -1
.Lwarm:
    global_load_dword v1, v[2:3], off
    ds_read2_b32 v[4:5], v0 offset1:1
    s_endpgm

    .rodata
    .p2align 6
    .amdhsa_kernel cold
        .amdhsa_group_segment_fixed_size 384
        .amdhsa_private_segment_fixed_size 48
        .amdhsa_kernarg_size 24
        .amdhsa_next_free_vgpr 8
        .amdhsa_next_free_sgpr 8
        .amdhsa_accum_offset 8
    .end_amdhsa_kernel
";

#[test]
fn an_instruction_that_cannot_be_run_hides_no_site_after_it() {
    let folder = scratch();
    let [source, object, module] = ["cold.s", "cold.o", "cold.hsaco"].map(|name| folder.path().join(name));
    fs::write(&source, KERNEL).unwrap();
    let mut assembler = Command::new(Clang::V19.program("llvm-mc"));
    assembler
        .args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj", "-o"])
        .args([&object, &source])
        .succeed();
    Command::new(Clang::V19.program("ld.lld")).args(["-shared", "-o"]).args([&module, &object]).succeed();
    let bytes = fs::read(module).unwrap();
    let file = CodeObject::parse(&bytes).unwrap();

    let address = file.kernel_descriptors()[0].address;
    let descriptor = file.kernel_descriptor(address).unwrap();
    assert_eq!((descriptor.lds_bytes, descriptor.scratch_bytes, descriptor.argument_bytes), (384, 48, 24));
    assert_eq!(descriptor.code_start(address), file.functions()[0].address);
    assert!(GFX90A.elf_machines.contains(&file.machine()));

    let code = Code::read(&file, &GFX90A).unwrap();
    let found = survey(&code, b"cold", Probes::ACCESSES | Probes::BLOCKS, &Scope::default()).unwrap();
    let sites = found.sites.sites.iter().map(|site| match site.access() {
        Some(access) => {
            let isa = access.isa.as_ref().unwrap();
            format!("{} {} {} {}", site.location.file, isa.mnemonic, access.bytes, isa.bytes)
        }
        None => format!("{} block", site.location.file),
    });
    let expected = [
        "cold+0x4 tbuffer_load_format_x 4 4",
        "cold+0xc global_load_dword 4 4",
        "cold+0x14 ds_read2_b32 4 8",
        "cold+0x0 block",
        "cold+0x4 block",
        "cold+0xc block",
    ];
    assert_eq!(Vec::from_iter(sites), expected);
    assert_eq!(found.watches.len(), expected.len());
}
