//! What patches need of NVIDIA's machine code, against ptxas and nvdisasm.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use omniprobe_codeobj::cubin_code;
use omniprobe_codeobj::sass::{self, Instruction};
use omniprobe_instrument::ptx::patch::{self, Patch};
use omniprobe_instrument::ptx::work;
use omniprobe_instrument::scope::Scope;
use omniprobe_tests::{Run, scratch};

use super::{cuda_tool, nvcc};

const ARCHITECTURES: [u32; 5] = [75, 80, 90, 100, 120];
const ACCESSES: [&str; 14] =
    ["LDG", "STG", "LDS", "STS", "LD", "ST", "LDSM", "STSM", "LDGSTS", "ATOMG", "ATOMS", "ATOM", "RED", "REDG"];

/// An access's name, its bytes for each lane, and its source line.
type Accesses = BTreeMap<u64, (String, u32, u32)>;

/// Each kernel's accesses by their offsets, as nvdisasm lists them.
fn listed(cubin: &Path) -> BTreeMap<String, Accesses> {
    let listing = cuda_tool("nvdisasm").args(["--print-code", "--print-line-info"]).arg(cubin).succeed().stdout;
    let (mut kernels, mut kernel, mut line) = (BTreeMap::<String, Accesses>::new(), "", 0);
    for text in listing.lines().map(str::trim) {
        if let Some(name) = text.strip_prefix(".text.") {
            kernel = name.trim_end_matches(':');
        } else if let Some((_, number)) = text.strip_prefix("//## File").and_then(|rest| rest.split_once(", line ")) {
            line = number.split(' ').next().unwrap().parse().unwrap();
        } else if let Some((offset, code)) = text.strip_prefix("/*").and_then(|rest| rest.split_once("*/")) {
            let mnemonic = code.split_whitespace().find(|word| !word.starts_with('@') || *word == "@!PT");
            let parts: Vec<_> = mnemonic.unwrap_or_default().split('.').collect();
            if ACCESSES.contains(&parts[0]) && !parts.contains(&"ARRIVE") {
                let access = (parts[0].into(), width(&parts), line);
                kernels.entry(kernel.into()).or_default().insert(u64::from_str_radix(offset, 16).unwrap(), access);
            }
        }
    }
    kernels
}

fn width(parts: &[&str]) -> u32 {
    let named = parts.iter().find_map(|part| match *part {
        "LDSM" | "STSM" | "128" | "F32x4" => Some(16),
        "64" | "S64" | "F64" | "F32x2" => Some(8),
        "U16" | "S16" => Some(2),
        "U8" | "S8" => Some(1),
        _ => None,
    });
    named.unwrap_or(4)
}

#[test]
fn accesses_and_their_lines_are_those_that_nvdisasm_lists() {
    let folder = scratch();
    let sources = [
        ("assets/workloads/patterns.cu", &ARCHITECTURES[..2]),
        ("tests/programs/cuda/accesses.cu", &ARCHITECTURES[2..]),
    ];
    for (source, architectures) in sources {
        let ptx = nvcc(
            folder.path(),
            source,
            &["-ptx", "-lineinfo", &format!("-arch=sm_{}", architectures[0])],
            "source.ptx",
        );
        for &architecture in architectures {
            let path = folder.path().join("code.cubin");
            cuda_tool("ptxas")
                .args(["-lineinfo", &format!("-arch=sm_{architecture}")])
                .arg(&ptx)
                .arg("-o")
                .arg(&path)
                .succeed();
            let (cubin, kernels) = (std::fs::read(&path).unwrap(), listed(&path));
            assert!(kernels.len() >= 14, "{kernels:?}");
            for (kernel, expected) in kernels {
                let function = &cubin_code::reachable(&cubin, kernel.as_bytes())[0];
                let decoded = sass::memory_instructions(function.code, architecture).filter_map(|(offset, it)| {
                    let Instruction::Access(access) = it else { return None };
                    Some((offset, (access.name.into(), access.bytes, function.lines(offset).first()?.line)))
                });
                assert_eq!(decoded.collect::<Accesses>(), expected, "{kernel} for sm_{architecture}");
            }
        }
    }
}

#[test]
fn a_damaged_cubin_causes_no_panic() {
    let folder = scratch();
    let path = nvcc(folder.path(), "tests/programs/cuda/kernels.cu", &["-cubin", "-lineinfo"], "kernels.cubin");
    let sites = |cubin: &[u8]| {
        let functions = cubin_code::reachable(cubin, b"fill").into_iter().map(|function| (function, 0));
        Patch::new(&Vec::from_iter(functions), 90, true, &Scope::default()).sites.sites.len()
    };
    let mut cubin = std::fs::read(path).unwrap();
    assert_eq!(sites(&cubin), 2);
    for at in 0..cubin.len() {
        cubin[at] ^= 0xff;
        sites(&cubin);
        cubin[at] ^= 0xff;
    }
}

#[test]
fn the_callbacks_assemble_as_patches() {
    let folder = scratch();
    for count in [true, false] {
        std::fs::write(folder.path().join("probes.ptx"), patch::callbacks(count)).unwrap();
        for architecture in ARCHITECTURES {
            let flags = [&format!("-arch=sm_{architecture}"), "probes.ptx", "-o", "probes.cubin"];
            cuda_tool("ptxas").args(patch::PTXAS_FLAGS).args(flags).current_dir(folder.path()).succeed();
            let listing = cuda_tool("nvdisasm").arg("probes.cubin").current_dir(folder.path()).succeed().stdout;
            // ptxas lets a vote or a shuffle that waits for its lanes overwrite the predicates that an R2P has set.
            for block in listing.split("R2P").skip(1).filter_map(|rest| rest.split("BRA").next()) {
                let mut waiting = block.split("WARPSYNC.COLLECTIVE").skip(1).filter_map(|it| it.lines().nth(1));
                assert!(waiting.all(|it| it.contains("MATCH")), "for sm_{architecture}: {block}");
            }
            if count && architecture == 90 {
                let mut usual = listing
                    .split(".text.op_probe_")
                    .filter(|it| it.starts_with("global:") || it.starts_with("shared:"));
                assert!(
                    usual.clone().count() == 2 && usual.all(|it| it.matches("STL").count() <= 1),
                    "registers are saved"
                );
            }
        }
    }
}

#[test]
fn a_patch_s_sites_tell_how_often_spills_and_arithmetic_run() {
    let folder = scratch();
    let cubin =
        std::fs::read(nvcc(folder.path(), "assets/workloads/more_costs.cu", &["-cubin"], "costs.cubin")).unwrap();
    let read = |name: &str| {
        let kernel = cubin_code::reachable(&cubin, format!("_Z8spillingILb{name}EEvPKfPfi").as_bytes()).remove(0);
        let (stretches, spills) = work::read(&kernel, 90);
        let sites = Patch::new(&[(kernel, 0)], 90, false, &Scope::default()).sites.sites.len() as u32;
        let anchors = stretches.iter().flat_map(|stretch| stretch.anchors.concat());
        assert_eq!(BTreeSet::from_iter(anchors), (0..sites).collect());
        spills
    };
    let spills = read("0");
    assert!(spills.iter().any(|spill| spill.is_in_loop) && spills.iter().any(|spill| !spill.is_in_loop));
    assert_eq!(read("1"), []);
}
