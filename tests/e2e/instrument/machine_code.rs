//! The code that is really generated: the originals are untouched, and the probe follows LLVM's AMDGPU memory model.

use std::collections::BTreeMap;
use std::process::Command;

use omniprobe_tests::{Clang, Run, omniprobe, scratch};

use super::{plain, source, through_cc};

/// Each function's instructions, without comments, directives and the numbers that labels have from their place.
fn functions(assembly: &str) -> BTreeMap<&str, Vec<String>> {
    let (mut functions, mut current) = (BTreeMap::<_, Vec<_>>::new(), None);
    for line in assembly.lines().map(|line| line.split(';').next().unwrap().trim_end()) {
        match line.strip_prefix('\t') {
            _ if line.starts_with(".Lfunc_end") => current = None,
            None if !line.starts_with('.') && line.ends_with(':') => current = line.strip_suffix(':'),
            Some(instruction) if !instruction.starts_with('.') || instruction.starts_with("\t.amdhsa") => {
                let instruction = instruction.split(".LBB").next().unwrap().trim();
                current.into_iter().for_each(|name| functions.entry(name).or_default().push(instruction.into()));
            }
            _ => {}
        }
    }
    functions
}

fn assembly(mut compiler: Command) -> String {
    compiler.args(["--offload-device-only", "-S", "-o", "-"]).arg(source("features.hip")).succeed().stdout
}

/// A field of a kernel's descriptor.
fn descriptor_field<'a>(assembly: &'a str, kernel: &str, field: &str) -> &'a str {
    let descriptor = assembly.split_once(&format!(".amdhsa_kernel {kernel}\n")).unwrap().1;
    descriptor.split_once(&format!(".amdhsa_{field} ")).unwrap().1.lines().next().unwrap()
}

#[test]
fn originals_keep_their_machine_code_and_clones_their_limits() {
    for (clang, target) in [(Clang::V19, "gfx942"), (Clang::V22, "gfx950")] {
        let (before, after) = (assembly(plain(clang, target)), assembly(through_cc(clang, target)));
        let (originals, all) = (functions(&before), functions(&after));
        assert!(originals.len() >= 15, "{:?}", originals.keys());
        for (name, code) in &originals {
            // LLVM reserves for an indirect call as many registers as any function of the module has.
            let compared = |line: &&String| !(name.contains("out_of_reach") && line.starts_with('.'));
            let [code, now] = [code, &all[name]].map(|code| Vec::from_iter(code.iter().filter(compared)));
            assert_eq!(code, now, "{name} for {target}");
        }
        let kernels: Vec<_> = before.lines().filter_map(|line| line.trim().strip_prefix(".amdhsa_kernel ")).collect();
        assert_eq!(kernels.len(), 10);
        for (kernel, probes) in kernels.into_iter().flat_map(|kernel| (1..=3).map(move |probes| (kernel, probes))) {
            let clone = format!("__omniprobe_k{probes}_{kernel}");
            let lds = "group_segment_fixed_size";
            assert_eq!(descriptor_field(&after, &clone, lds), descriptor_field(&before, kernel, lds), "{clone}");
        }
        // Sixteen waves fit on a compute unit only with 128 registers or fewer.
        let registers = descriptor_field(&after, "__omniprobe_k3__Z7crowdedPKfPf", "next_free_vgpr");
        assert!(registers.parse::<u32>().unwrap() <= 128, "{registers}");
    }
}

/// The instructions that carry the ring's orderings, from the tables in LLVM's "User Guide for AMDGPU Backend".
struct Orderings {
    target: &'static str,
    /// What marks a load or store as one that the host sees at once.
    system_load: &'static str,
    system_store: &'static str,
    acquire: &'static [&'static str],
    write_back: &'static str,
}

const CDNA3: Orderings = Orderings {
    target: "gfx942",
    system_load: " sc0 sc1",
    system_store: " sc0 sc1",
    acquire: &["buffer_inv sc0 sc1"],
    write_back: "buffer_wbl2 sc0 sc1",
};
const CDNA2: Orderings = Orderings {
    target: "gfx90a",
    system_load: " glc",
    system_store: "",
    acquire: &["buffer_invl2", "buffer_wbinvl1_vol"],
    write_back: "buffer_wbl2",
};

fn check_orderings(code: &[String], orderings: &Orderings) {
    let waits = |instruction: &str| instruction.starts_with("s_waitcnt") && instruction.contains("vmcnt(0)");
    let memory = ["global_", "flat_", "buffer_", "s_sleep", "s_setpc"];
    let mut steps: Vec<&str> = code.iter().map(String::as_str).collect();
    steps.retain(|step| waits(step) || memory.iter().any(|start| step.starts_with(start)));
    let only = |wanted: &str| {
        assert_eq!(steps.iter().filter(|&&step| step == wanted).count(), 1, "{wanted} in {steps:#?}");
        steps.iter().position(|&step| step == wanted).unwrap()
    };

    // The cursor is loaded past the caches, and has arrived before they are invalidated.
    let acquire = only(orderings.acquire[0]);
    assert!(
        steps[acquire - 2].starts_with("global_load_dwordx2") && steps[acquire - 2].ends_with(orderings.system_load)
    );
    assert!(waits(steps[acquire - 1]));
    assert_eq!(&steps[acquire..][..orderings.acquire.len()], orderings.acquire);
    // A waiting wave sleeps, and loads the abort word afresh.
    let abort = steps[only("s_sleep 32") + 1];
    assert!(abort.starts_with("global_load_dword ") && abort.ends_with(orderings.system_load), "{abort}");
    // The body is written back and has arrived before the header is stored, in one piece.
    let release = only(orderings.write_back);
    assert!(steps[release - 1].starts_with("global_store") && waits(steps[release + 1]), "{steps:#?}");
    let header = steps[release + 2];
    assert!(header.starts_with("global_store_dwordx2") && header.ends_with(orderings.system_store), "{header}");
    // No atomic has system scope, which would need the link's support, and none is a loop of compare-and-swap.
    let mut atomics = steps.iter().filter(|step| step.contains("atomic")).peekable();
    assert!(atomics.peek().is_some());
    assert!(atomics.all(|step| step.starts_with("global_atomic_add_x2") && !step.contains("sc1")), "{steps:#?}");
}

#[test]
fn the_probe_has_the_cache_and_wait_instructions_that_the_ring_needs() {
    let folder = scratch();
    let ir = folder.path().join("probed.ll");
    let gfx950 = Orderings { target: "gfx950", ..CDNA3 };
    let cases =
        [(Clang::V19, &CDNA2), (Clang::V19, &CDNA3), (Clang::V22, &CDNA2), (Clang::V22, &CDNA3), (Clang::V22, &gfx950)];
    for (clang, orderings) in cases {
        omniprobe()
            .args(["rewrite", "--target", orderings.target, "-o"])
            .args([&ir, &source("intrinsics.ll")])
            .succeed();
        let mut llc = Command::new(clang.program("llc"));
        let assembly = llc.args([&format!("-mcpu={}", orderings.target), "-o", "-"]).arg(&ir).succeed().stdout;
        let functions = functions(&assembly);
        for probe in ["__omniprobe_access", "__omniprobe_block"] {
            check_orderings(&functions[probe], orderings);
        }
    }
}
