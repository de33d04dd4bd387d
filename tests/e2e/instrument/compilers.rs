//! `omniprobe cc` and `omniprobe plugin` with each kind of compiler, and with what can go wrong.

use std::fs;
use std::os::unix::fs::symlink;

use omniprobe_tests::{Clang, Finished, Run, omniprobe, repository, scratch, tool};

use super::{Analysis, plain, probed, source, through_cc, with_hip_flags};

#[test]
fn hipcc_builds_instrumented_programs() {
    let (folder, clang) = (scratch(), Clang::V19);
    // This hipcc asks for its distribution's clang by name.
    symlink(clang.program("clang++"), folder.path().join("clang++-17")).unwrap();
    let (object, program) = (folder.path().join("blocks.o"), folder.path().join("blocks"));
    let mut hipcc = omniprobe();
    hipcc.env("HIP_CLANG_PATH", folder.path()).env("HIP_PLATFORM", "amd").env("HIP_PATH", tool("rocm"));
    hipcc.args(["cc", "--"]).arg(tool("hipcc").join("usr/bin/hipcc"));
    with_hip_flags(hipcc, clang, "gfx942").args(["-c", "-o"]).arg(&object).arg(source("blocks.hip")).succeed();
    // A command that only links must not trip over the added flags.
    let mut link = omniprobe();
    link.args(["cc", "--"]).arg(clang.program("clang++")).args(["-Werror", "-o"]).args([&program, &object]);
    assert_eq!(link.args(clang.link_flags()).succeed().stderr, "");
    let analysis = Analysis::of(&mut probed("gfx942"), "MemoryAnalysis", &program, &["3".as_ref()]);
    assert_eq!(analysis.lines(&["line", "executions"]), ["12 4", "14 4", "15 4"]);
}

#[test]
fn host_code_is_untouched() {
    let [before, after] = [plain, through_cc].map(|compiler| {
        let flags = ["--offload-host-only", "-fuse-cuid=none", "-S", "-o", "-"];
        compiler(Clang::V19, "gfx942").args(flags).arg(source("library.hip")).succeed().stdout
    });
    assert!(before.contains("launch:"));
    assert_eq!(before, after);
}

#[test]
fn nvcc_gets_line_information() {
    let mut nvcc = omniprobe();
    nvcc.args(["cc", "--"]).arg(tool("cuda").join("bin/nvcc")).args(["--dryrun", "-ptx"]);
    let steps = nvcc.arg(repository("assets/workloads/patterns.cu")).succeed().stderr;
    assert!(steps.contains("-generate-line-info"), "{steps}");
}

#[test]
fn an_unsupported_gpu_is_compiled_unchanged_with_a_warning() {
    let mut compiler = through_cc(Clang::V19, "gfx1010");
    let run = compiler.args(["-Werror", "--offload-device-only", "-S", "-o", "-"]).arg(source("library.hip")).succeed();
    assert!(
        run.stderr.contains("without instrumentation") && run.stderr.contains("none for gfx1010"),
        "{}",
        run.stderr
    );
    assert_eq!(run.stdout.matches(".amdhsa_kernel ").count(), 1);
}

#[test]
fn spirv_is_said_to_get_no_clones() {
    let folder = scratch();
    let flags = folder.path().join("flags");
    fs::write(&flags, "-O3\n--offload-arch=amdgcnspirv\n").unwrap();
    for (flag, warnings) in [
        ("--offload-arch=gfx90a,amdgcnspirv".into(), 1),
        (format!("@{}", flags.display()), 1),
        ("-DNOT_amdgcnspirv".into(), 0),
    ] {
        let mut compiler = through_cc(Clang::V22, "gfx942");
        let run = compiler.args([&flag, "--offload-host-only", "-fsyntax-only"]).arg(source("library.hip")).succeed();
        let is_warning = |line: &&str| line.contains("gets no clones") && line.contains("--offload-arch=gfx942");
        assert_eq!(run.stderr.lines().filter(is_warning).count(), warnings, "{}", run.stderr);
    }
}

#[test]
fn a_plugin_that_does_not_build_is_given_its_real_cause() {
    let folder = scratch();
    let headers = folder.path().join("include");
    fs::create_dir_all(headers.join("llvm/Config")).unwrap();
    fs::create_dir_all(headers.join("llvm/AsmParser")).unwrap();
    fs::write(headers.join("llvm/Config/llvm-config.h"), "#define LLVM_VERSION_MAJOR 19\n").unwrap();
    fs::write(headers.join("llvm/AsmParser/LLParser.h"), "#error a changed interface\n#include <stop>\n").unwrap();
    let complaint = || {
        let mut command = omniprobe();
        command.env("OMNIPROBE_CACHE", folder.path()).env("OMNIPROBE_LLVM_INCLUDE", &headers);
        command.env("CPATH", &headers).args(["plugin", "--cc"]).arg(Clang::V19.program("clang++"));
        command.finish().exited_with(2).stderr
    };
    let stderr = complaint();
    assert!(stderr.contains("a changed interface") && stderr.contains("does not fit this release"), "{stderr}");
    assert!(!stderr.contains("C++ library"), "{stderr}");

    fs::write(headers.join("string"), "#error a broken library\n").unwrap();
    let stderr = complaint();
    assert!(stderr.contains("needs a C++ library") && stderr.contains("a broken library"), "{stderr}");
}

#[test]
fn racing_compiles_build_the_plugin_once() {
    let cache = scratch();
    let start = || {
        omniprobe()
            .env("OMNIPROBE_CACHE", cache.path())
            .args(["plugin", "--cc"])
            .arg(Clang::V19.program("clang++"))
            .start()
    };
    let runs = std::array::from_fn::<_, 6, _>(|_| start()).map(|child| Finished::wait_for(child).exited_with(0));
    assert_eq!(runs.iter().filter(|run| run.stderr.contains("building the plugin")).count(), 1);
    assert!(runs.iter().all(|run| run.stdout == runs[0].stdout));
    assert!(fs::read(runs[0].stdout.trim_end()).unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn bad_input_gets_one_line_with_the_cure() {
    let (cache, clang) = (scratch(), Clang::V19.program("clang++"));
    let (clang, not_ir) = (clang.to_str().unwrap(), cache.path().join("cut.ll"));
    fs::write(&not_ir, "\ndefine void @f() {\n").unwrap();
    for (arguments, cure) in [
        (&["cc", "--", clang, "a.hip"][..], "install rocm-llvm-dev"),
        (&["cc", "--", "no-such-compiler", "a.hip"], "give its path"),
        (&["plugin", "--cc", clang, "Addresses"], "choose from libAMDGCNSubmitAddressMessages-rocm.so"),
        (&["plugin", "--cc", clang, "libAMDGCNSubmitBBStart-triton.so"], "Triton needs no plugin"),
        (&["plugin", "--cc", "true"], "is not clang or hipcc"),
        (&["rewrite", not_ir.to_str().unwrap()], "line 2 of the IR: this bracket is not closed"),
    ] {
        let mut command = omniprobe();
        command.env("OMNIPROBE_CACHE", cache.path()).env("OMNIPROBE_LLVM_INCLUDE", cache.path());
        let stderr = command.args(arguments).finish().exited_with(2).stderr;
        assert!(stderr.contains(cure) && stderr.lines().count() == 1, "{stderr}");
    }
}
