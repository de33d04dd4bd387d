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

/// How a GPU spells what the probe relies on, from LLVM's "User Guide for AMDGPU Backend".
#[derive(Clone, Copy)]
struct Spelling {
    target: &'static str,
    /// What marks a load or store as one that goes past the caches.
    system_load: &'static str,
    system_store: &'static str,
    agent_store: &'static str,
    /// Parts of the waits for loads, for stores and for a reading of the real-time clock.
    load_wait: &'static str,
    store_wait: &'static str,
    clock_wait: &'static str,
    real_time: &'static str,
    /// Parts of each way to read the cycle counter. A reading has one of them once.
    cycles: &'static [&'static str],
    has_short_counter: bool,
    /// Parts of the instructions that read a wave's place.
    place: &'static [&'static str],
}

const CDNA2: Spelling = Spelling {
    target: "gfx90a",
    system_load: "glc",
    system_store: "",
    agent_store: "",
    load_wait: "vmcnt(0)",
    store_wait: "vmcnt(0)",
    clock_wait: "lgkmcnt(0)",
    real_time: "s_memrealtime",
    cycles: &["s_memtime"],
    has_short_counter: false,
    place: &["HW_ID, 8, 5)", "HW_ID, 13, 3)"],
};
const CDNA3: Spelling = Spelling {
    target: "gfx942",
    system_load: "sc0 sc1",
    system_store: "sc0 sc1",
    agent_store: "sc1",
    place: &["HW_ID, 8, 5)", "HW_ID, 13, 2)", "XCC_ID, 0, 4)"],
    ..CDNA2
};
const CDNA4: Spelling = Spelling { target: "gfx950", ..CDNA3 };
const RDNA2: Spelling = Spelling {
    target: "gfx1030",
    system_load: "glc dlc",
    store_wait: "s_waitcnt_vscnt null, 0x0",
    cycles: &["s_memtime", "SHADER_CYCLES"],
    has_short_counter: true,
    place: &["HW_ID1, 10, 4)", "HW_ID1, 16, 1)", "HW_ID1, 18, 3)"],
    ..CDNA2
};
const RDNA3: Spelling = Spelling { target: "gfx1100", system_load: "glc", real_time: "MSG_RTN_GET_REALTIME", ..RDNA2 };
const RDNA4: Spelling = Spelling {
    target: "gfx1201",
    system_load: "scope:SCOPE_SYS",
    system_store: "scope:SCOPE_SYS",
    agent_store: "scope:SCOPE_DEV",
    load_wait: "s_wait_loadcnt 0x0",
    store_wait: "s_wait_storecnt 0x0",
    clock_wait: "s_wait_kmcnt 0x0",
    cycles: &["SHADER_CYCLES_LO"],
    has_short_counter: false,
    ..RDNA3
};

fn cache_bits(instruction: &str) -> String {
    let is_cache_bit =
        |word: &&str| ["glc", "slc", "dlc", "sc0", "sc1", "nt"].contains(word) || word.starts_with("scope:");
    Vec::from_iter(instruction.split(' ').filter(is_cache_bit)).join(" ")
}

fn check_orderings(code: &[String], gpu: &Spelling) {
    // From gfx11 on, widths are spelled in bits.
    let spellings = [("_b64 ", "_dwordx2 "), ("_b32 ", "_dword "), ("add_u64 ", "add_x2 ")];
    let respelled = |line: &String| spellings.iter().fold(line.clone(), |line, (new, old)| line.replace(new, old));
    let code = Vec::from_iter(code.iter().map(respelled));
    let kept = ["global_", "flat_", "s_sleep", "s_cbranch", "s_branch", "s_setpc", gpu.load_wait, gpu.store_wait];
    let mut steps: Vec<&str> = code.iter().map(String::as_str).collect();
    steps.retain(|step| kept.iter().any(|part| step.contains(part)));
    let all = |start: &str| Vec::from_iter(steps.iter().copied().filter(|step| step.starts_with(start)));

    // No cache is invalidated or written back, so there is no wait after a write-back that LLVM could drop.
    let flushes = ["buffer_inv", "buffer_wb", "buffer_gl", "global_inv", "global_wb"];
    assert!(!code.iter().any(|line| flushes.iter().any(|flush| line.starts_with(flush))), "{code:#?}");

    // The cursor and the abort word are loaded past the caches, and each has arrived before the wave branches.
    for load in ["global_load_dwordx2 ", "global_load_dword "] {
        let is_awaited = |steps: &[&str]| {
            steps[0].starts_with(load) && cache_bits(steps[0]) == gpu.system_load && steps[1].contains(gpu.load_wait)
        };
        assert!(steps.windows(2).any(is_awaited), "{load} in {steps:#?}");
    }
    // A waiting wave sleeps in a loop of its own, in which it touches no memory.
    assert!(steps.windows(2).any(|steps| steps[0] == "s_sleep 32" && steps[1].starts_with("s_cbranch")), "{steps:#?}");

    // Every store goes past the caches, but for the copy of the cursor, which stays on the device.
    let mut stores = all("global_store");
    let copy = stores.iter().position(|store| cache_bits(store) == gpu.agent_store).expect("the cursor's copy");
    stores.remove(copy);
    assert!(stores.len() >= 6 && stores.iter().all(|store| cache_bits(store) == gpu.system_store), "{stores:#?}");
    assert_eq!(all("flat_"), [""; 0]);

    // The last word before the body has arrived, with all before it, when the header is stored in one piece.
    let last = steps.iter().position(|step| step.starts_with("global_store") && step.contains("offset:32")).unwrap();
    let waits = Vec::from_iter(steps[last + 1..].iter().take_while(|step| step.starts_with("s_wait")));
    let header = steps[last + 1 + waits.len()];
    assert!(waits.iter().any(|wait| wait.contains(gpu.store_wait)), "{steps:#?}");
    assert!(header.starts_with("global_store_dwordx2") && !header.contains("offset:"), "{steps:#?}");

    // No atomic has system scope, which would need the link's support, and none is a loop of compare-and-swap.
    let atomics = all("global_atomic");
    let is_local_add =
        |step: &&str| step.starts_with("global_atomic_add_x2") && !step.contains("sc1") && !step.contains("SYS");
    assert!(!atomics.is_empty() && atomics.iter().all(is_local_add), "{steps:#?}");

    for field in gpu.place {
        assert!(code.iter().any(|line| line.starts_with("s_getreg") && line.ends_with(field)), "{field} in {code:#?}");
    }
}

/// A block reads the real-time clock once, and has the answer before it starts to count cycles.
fn check_clocks(block_clone: &[String], gpu: &Spelling) {
    let has = |line: &str, parts: &[&str]| parts.iter().any(|part| line.contains(part));
    let after_real_time = block_clone.iter().skip_while(|line| !line.contains(gpu.real_time));
    let mut before_cycles = after_real_time.take_while(|line| !has(line, gpu.cycles));
    assert!(before_cycles.any(|line| line.contains(gpu.clock_wait)), "{block_clone:#?}");
    let count = |parts: &[&str]| block_clone.iter().filter(|line| has(line, parts)).count();
    let blocks = count(&["s_swappc"]);
    let laps_cut_short = if gpu.has_short_counter { blocks } else { 0 };
    let counts = [count(&[gpu.real_time]), count(gpu.cycles), count(&[", 0xfffff"]) - count(&[", 0xffffff"])];
    assert_eq!(counts, [blocks, 2 * blocks, laps_cut_short], "{block_clone:#?}");
}

#[test]
fn the_probe_orders_its_records_without_flushing_caches_and_reads_real_time() {
    let folder = scratch();
    let ir = folder.path().join("probed.ll");
    for gpu in [CDNA2, CDNA3, CDNA4, RDNA2, RDNA3, RDNA4] {
        omniprobe().args(["rewrite", "--target", gpu.target, "-o"]).args([&ir, &source("intrinsics.ll")]).succeed();
        let mut builds = vec![(Clang::V22, "-mattr="), (Clang::Newest, "-mattr=")];
        builds.extend((gpu.target != CDNA4.target).then_some((Clang::V19, "-mattr=")));
        builds.extend(gpu.place.eq(RDNA2.place).then_some((Clang::V22, "-mattr=+wavefrontsize64")));
        for (clang, features) in builds {
            println!("{} with {clang:?} {features}", gpu.target);
            let mut llc = Command::new(clang.program("llc"));
            let assembly = llc.args([&format!("-mcpu={}", gpu.target), features, "-o", "-"]).arg(&ir).succeed().stdout;
            let functions = functions(&assembly);
            for probe in ["__omniprobe_access", "__omniprobe_block"] {
                check_orderings(&functions[probe], &gpu);
            }
            assert!(functions["__omniprobe_access"].iter().any(|line| line.contains(gpu.real_time)));
            check_clocks(&functions["__omniprobe_k2_aggregate"], &gpu);
        }
    }
}
