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
    for (clang, target) in [(Clang::V19, "gfx942"), (Clang::V22, "gfx950"), (Clang::Newest, "gfx942")] {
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

/// What marks a load or store as one that goes past the caches, from LLVM's "User Guide for AMDGPU Backend".
struct Scopes {
    target: &'static str,
    system_load: &'static str,
    system_store: &'static str,
    agent_store: &'static str,
}

const CDNA3: Scopes = Scopes { target: "gfx942", system_load: "sc0 sc1", system_store: "sc0 sc1", agent_store: "sc1" };
const CDNA2: Scopes = Scopes { target: "gfx90a", system_load: "glc", system_store: "", agent_store: "" };

fn cache_bits(instruction: &str) -> String {
    let is_cache_bit = |word: &&str| ["glc", "slc", "sc0", "sc1", "nt"].contains(word);
    Vec::from_iter(instruction.split(' ').filter(is_cache_bit)).join(" ")
}

fn check_orderings(code: &[String], scopes: &Scopes) {
    let waits = |instruction: &str| instruction.starts_with("s_waitcnt") && instruction.contains("vmcnt(0)");
    let kept = ["global_", "flat_", "s_sleep", "s_cbranch", "s_branch", "s_setpc"];
    let mut steps: Vec<&str> = code.iter().map(String::as_str).collect();
    steps.retain(|step| waits(step) || kept.iter().any(|start| step.starts_with(start)));
    let all = |start: &str| Vec::from_iter(steps.iter().copied().filter(|step| step.starts_with(start)));

    // No cache is invalidated or written back, so there is no wait after a write-back that LLVM could drop.
    let flushes = ["buffer_inv", "buffer_wb"];
    assert!(!code.iter().any(|line| flushes.iter().any(|flush| line.starts_with(flush))), "{code:#?}");

    // The cursor and the abort word are loaded past the caches, and each has arrived before the wave branches.
    for load in ["global_load_dwordx2 ", "global_load_dword "] {
        let is_awaited = |steps: &[&str]| {
            steps[0].starts_with(load) && cache_bits(steps[0]) == scopes.system_load && waits(steps[1])
        };
        assert!(steps.windows(2).any(is_awaited), "{load} in {steps:#?}");
    }
    // A waiting wave sleeps in a loop of its own, in which it touches no memory.
    assert!(steps.windows(2).any(|steps| steps[0] == "s_sleep 32" && steps[1].starts_with("s_cbranch")), "{steps:#?}");

    // Every store goes past the caches, but for the copy of the cursor, which stays on the device.
    let mut stores = all("global_store");
    let copy = stores.iter().position(|store| cache_bits(store) == scopes.agent_store).expect("the cursor's copy");
    stores.remove(copy);
    assert!(stores.len() >= 6 && stores.iter().all(|store| cache_bits(store) == scopes.system_store), "{stores:#?}");
    assert_eq!(all("flat_"), [""; 0]);

    // The last word before the body has arrived, with all before it, when the header is stored in one piece.
    let last = steps.iter().position(|step| step.starts_with("global_store") && step.contains("offset:32")).unwrap();
    let header = steps[last + 2];
    assert!(waits(steps[last + 1]), "{steps:#?}");
    assert!(header.starts_with("global_store_dwordx2") && !header.contains("offset:"), "{steps:#?}");

    // No atomic has system scope, which would need the link's support, and none is a loop of compare-and-swap.
    let atomics = all("global_atomic");
    assert!(!atomics.is_empty());
    assert!(atomics.iter().all(|step| step.starts_with("global_atomic_add_x2") && !step.contains("sc1")), "{steps:#?}");
}

/// A block reads the real-time clock once, and has the answer before it starts to count cycles.
fn check_clocks(block_clone: &[String]) {
    let kept = ["s_memrealtime", "s_memtime", "s_waitcnt", "s_swappc"];
    let steps = block_clone.iter().filter(|line| kept.iter().any(|start| line.starts_with(start)));
    let steps = Vec::from_iter(steps.skip_while(|step| !step.starts_with("s_memrealtime")));
    assert!(steps[1].contains("lgkmcnt(0)"), "{steps:#?}");
    let count = |start| steps.iter().filter(|step| step.starts_with(start)).count();
    assert_eq!((count("s_memrealtime"), count("s_memtime")), (count("s_swappc"), 2 * count("s_swappc")));
}

#[test]
fn the_probe_orders_its_records_without_flushing_caches_and_reads_real_time() {
    let folder = scratch();
    let ir = folder.path().join("probed.ll");
    let gfx950 = Scopes { target: "gfx950", ..CDNA3 };
    let with_every_clang = |scopes| [Clang::V19, Clang::V22, Clang::Newest].map(|clang| (clang, scopes));
    for (clang, scopes) in [&with_every_clang(&CDNA2)[..], &with_every_clang(&CDNA3), &[(Clang::V22, &gfx950)]].concat()
    {
        omniprobe().args(["rewrite", "--target", scopes.target, "-o"]).args([&ir, &source("intrinsics.ll")]).succeed();
        let mut llc = Command::new(clang.program("llc"));
        let assembly = llc.args([&format!("-mcpu={}", scopes.target), "-o", "-"]).arg(&ir).succeed().stdout;
        let functions = functions(&assembly);
        for probe in ["__omniprobe_access", "__omniprobe_block"] {
            check_orderings(&functions[probe], scopes);
        }
        assert!(functions["__omniprobe_access"].iter().any(|line| line.starts_with("s_memrealtime")));
        check_clocks(&functions["__omniprobe_k2_aggregate"]);
    }
}
