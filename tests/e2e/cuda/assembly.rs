//! Clones of what nvcc makes, put through the real ptxas.

use std::collections::BTreeMap;
use std::path::Path;

use omniprobe_codeobj::fatbin::{self, Kind};
use omniprobe_instrument::ptx::{Error, KernelClone, Options, Program, Unit, abi};
use omniprobe_instrument::scope::Scope;
use omniprobe_tests::{Run, scratch};
use omniprobe_transport::{AccessKind, Probes};

use super::{cuda_tool, nvcc};

fn unit(folder: &Path, source: &str, flags: &[&str]) -> Unit {
    let ptx = nvcc(folder, source, &[&["-ptx", "-lineinfo"], flags].concat(), "source.ptx");
    Unit::parse(&std::fs::read(ptx).unwrap()).unwrap()
}

fn clone_of(program: &Program, kernel: &str, probes: Probes, count: bool) -> Result<KernelClone, Error> {
    program.clone_kernel(kernel, &Options { probes, count, scope: &Scope::default(), max_registers: 64 })
}

/// Assembles and links as the driver does, and gives the machine code's listing of resources.
fn assemble(folder: &Path, ptx: &str) -> String {
    std::fs::write(folder.join("clone.ptx"), ptx).unwrap();
    let architecture = if ptx.contains(".target sm_90a") { "-arch=sm_90a" } else { "-arch=sm_90" };
    let flags = ["-c", "-v", architecture, "--maxrregcount=64", "clone.ptx", "-o", "clone.o"];
    cuda_tool("ptxas").args(flags).current_dir(folder).succeed().stderr
}

/// Assembles each kernel's clones, and gives the kernels that have none.
fn assemble_all(source: &str, flags: &[&str]) -> Vec<(String, Error)> {
    let folder = scratch();
    let program = Program::new(vec![unit(folder.path(), source, flags)]);
    assert!(program.kernels().count() > 1);
    let mut refused = Vec::new();
    for (kernel, _) in program.kernels() {
        for (probes, count) in [(Probes::ACCESSES, true), (Probes::ACCESSES | Probes::BLOCKS, false)] {
            match clone_of(&program, kernel, probes, count) {
                Ok(clone) => {
                    assert!(!clone.sites.sites.is_empty(), "{kernel}");
                    assemble(folder.path(), &clone.ptx);
                }
                Err(why) if count => refused.push((omniprobe_codeobj::demangle(kernel), why)),
                Err(_) => {}
            }
        }
    }
    refused
}

#[test]
fn the_workloads_clones_assemble() {
    assert_eq!(assemble_all("assets/workloads/patterns.cu", &[]), []);
    assert_eq!(assemble_all("assets/workloads/overhead.cu", &[]), []);
    assemble(scratch().path(), &abi::finish_module());
}

#[test]
fn every_kind_of_access_assembles() {
    assert_eq!(assemble_all("tests/programs/cuda/accesses.cu", &[]), []);
    assert_eq!(assemble_all("tests/programs/cuda/copies.cu", &[]), []);
}

#[test]
fn kernels_that_manage_their_registers_assemble() {
    assert_eq!(assemble_all("tests/programs/cuda/registers.cu", &["-arch=sm_90a"]), []);
}

/// A function that saves registers takes twice as long. Before sm_80 there is no `redux`.
#[test]
fn measuring_needs_no_stack() {
    let folder = scratch();
    for machine in [75, 90] {
        let unit = unit(folder.path(), "assets/workloads/overhead.cu", &["-arch=sm_75"]);
        let program = Program::new(vec![unit]).assembled_for(machine);
        let ptx = clone_of(&program, "_Z6matmulPKfS0_Pf", Probes::ACCESSES, true).unwrap().ptx;
        assert_eq!(ptx.contains("redux"), machine == 90);
        let listing = assemble(folder.path(), &ptx);
        let frames = listing.split("properties for op_probe_measure").skip(1).map(|it| it.split_whitespace().nth(1));
        assert_eq!(frames.collect::<Vec<_>>(), [Some("0"); 3], "{listing}");
    }
}

#[test]
fn only_an_indirect_call_is_refused() {
    let refused = assemble_all("tests/programs/cuda/features.cu", &[]);
    assert_eq!(refused, [("through_pointer(int*)".into(), Error::IndirectCall)]);
}

#[test]
fn a_debug_build_assembles() {
    assert_eq!(assemble_all("tests/programs/cuda/kernels.cu", &["-G"]), []);
}

#[test]
fn separately_compiled_files_make_one_clone() {
    let folder = scratch();
    let units = ["main", "library"]
        .map(|file| unit(folder.path(), &format!("tests/programs/cuda/linked_{file}.cu"), &["-rdc=true"]));
    let clone = clone_of(&Program::new(units.into()), "_Z12across_filesPKiPi", Probes::ACCESSES, true).unwrap();
    assert_eq!(clone.variables, ["offset"]);
    assert!(clone.sites.sites.iter().any(|site| site.location.file.ends_with("linked_library.cu")));
    assemble(folder.path(), &clone.ptx);
    cuda_tool("nvlink").args(["-arch=sm_90", "clone.o", "-o", "clone.cubin"]).current_dir(folder.path()).succeed();
}

/// A `YIELD` within a divergent loop would keep the warp from coming together after it.
#[test]
fn probes_do_not_yield() {
    let folder = scratch();
    let program = Program::new(vec![unit(folder.path(), "tests/programs/cuda/accesses.cu", &[])]);
    assemble(folder.path(), &clone_of(&program, "_Z11ragged_rowsPKfPf", Probes::ACCESSES, true).unwrap().ptx);
    let yields =
        || cuda_tool("nvdisasm").arg("clone.o").current_dir(folder.path()).succeed().stdout.matches("YIELD").count();
    assert!(yields() > 0);
    let mut cubin = std::fs::read(folder.path().join("clone.o")).unwrap();
    omniprobe_codeobj::cubin::remove_yields(&mut cubin, abi::PROBE_PREFIX);
    std::fs::write(folder.path().join("clone.o"), cubin).unwrap();
    assert_eq!(yields(), 0);
}

/// The program of `source`, and the name and listing of each kernel that ptxas makes of it.
fn with_machine_code(source: &str) -> (Program, Vec<(String, String)>) {
    let folder = scratch();
    let program = Program::new(vec![unit(folder.path(), source, &[])]);
    cuda_tool("ptxas").args(["-arch=sm_90", "source.ptx", "-o", "source.cubin"]).current_dir(folder.path()).succeed();
    let listing = cuda_tool("cuobjdump").args(["-sass", "source.cubin"]).current_dir(folder.path()).succeed().stdout;
    let named = |function: &str| (function.split_whitespace().next().unwrap().into(), function.into());
    let functions: Vec<_> = listing.split("Function : ").skip(1).map(named).collect();
    assert_eq!(functions.len(), program.kernels().count());
    (program, functions)
}

#[test]
fn increments_are_those_that_ptxas_makes() {
    let increments = |program: &Program, kernel: &str| {
        let sites = clone_of(program, kernel, Probes::ACCESSES, true).unwrap().sites.sites;
        sites.iter().filter(|site| site.access().unwrap().isa.is_some()).count()
    };
    let (program, functions) = with_machine_code("tests/programs/cuda/increments.cu");
    for (kernel, function) in functions {
        assert_eq!(increments(&program, &kernel), function.matches("ATOMS.POPC.INC").count(), "{kernel}");
    }
    assert_eq!([increments(&program, "one"), increments(&program.assembled_for(75), "one")], [1, 0]);
}

/// The sites on shared arrays must be the instructions that ptxas makes of the original.
#[test]
fn shared_sites_have_the_machines_widths() {
    let (program, functions) = with_machine_code("tests/programs/cuda/merging.cu");
    for (kernel, function) in functions {
        let (mut machine, mut ours) = (BTreeMap::<_, u32>::new(), BTreeMap::new());
        for mnemonic in function.split_whitespace().filter(|word| word.starts_with("LDS") || word.starts_with("STS")) {
            let bits: u32 = mnemonic.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(32);
            *machine.entry((mnemonic.starts_with("LDS"), bits / 8)).or_default() += 1;
        }
        let sites = clone_of(&program, &kernel, Probes::ACCESSES, true).unwrap().sites.sites;
        for access in sites.iter().filter_map(|site| site.access()).filter(|access| access.array.is_some()) {
            *ours.entry((access.kind == AccessKind::Read, access.bytes)).or_default() += 1;
        }
        assert_eq!(ours, machine, "{kernel}");
    }
}

#[test]
fn ptx_comes_out_of_every_packing_and_out_of_a_cubin() {
    let folder = scratch();
    let build =
        |flags: &[&str]| std::fs::read(nvcc(folder.path(), "tests/programs/cuda/kernels.cu", flags, "packed")).unwrap();
    let kernels = |ptx: &[u8]| Program::new(vec![Unit::parse(ptx).unwrap()]).kernels().count();
    let mut sizes = Vec::new();
    for packing in ["--no-compress", "--compress-mode=speed", "--compress-mode=size"] {
        let packed = build(&["-fatbin", packing]);
        let entries = fatbin::entries(&packed).unwrap();
        let ptx = entries.iter().find(|entry| entry.kind == Kind::Ptx && entry.architecture == 90).unwrap();
        assert_eq!(kernels(&ptx.contents().unwrap()), 2, "{packing}");
        sizes.push(packed.len());
    }
    assert!(sizes.is_sorted_by(|larger, smaller| larger > smaller), "{sizes:?}");

    let cubin = build(&["-cubin", "-lineinfo"]);
    assert_eq!(omniprobe_codeobj::cubin::size(cubin.first_chunk().unwrap()), Some(cubin.len()));
    let [embedded] = &omniprobe_codeobj::cubin::embedded_ptx(&cubin)[..] else { panic!("not one text") };
    let program = Program::new(vec![Unit::parse(embedded).unwrap()]);
    assemble(folder.path(), &clone_of(&program, "fill", Probes::ACCESSES, true).unwrap().ptx);
}

#[test]
fn local_memory_is_probed_only_when_it_is_asked_for() {
    let folder = scratch();
    let program = Program::new(vec![unit(folder.path(), "assets/workloads/costs.cu", &[])]);
    let kernel = program.kernels().map(|(name, _)| name).find(|name| name.contains("private_arrayILb0")).unwrap();
    let [plain, with_scratch] = [Probes::NONE, Probes::SCRATCH]
        .map(|more| clone_of(&program, kernel, Probes::ACCESSES | Probes::BLOCKS | more, false).unwrap());
    let accesses = |clone: &KernelClone| clone.sites.sites.iter().filter(|site| site.access().is_some()).count();
    // Stores clear the array, four loads and stores update it, and one load reads it.
    assert_eq!(accesses(&plain), 2);
    assert!(accesses(&with_scratch) >= 2 + 10);
    assemble(folder.path(), &with_scratch.ptx);
}
