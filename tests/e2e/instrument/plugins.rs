//! The plugins under plain `-fpass-plugin`, in the ways that programs are put together, and the scope.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Clang, Run, omniprobe, repository, scratch, sum, tool};

use super::{Analysis, plain, probed, program, source, through_cc};

const ADDRESSES: &str = "libAMDGCNSubmitAddressMessages-rocm.so";
const BLOCKS: &str = "libAMDGCNSubmitBBStart-rocm.so";
const INTERVALS: &str = "libAMDGCNSubmitBBInterval-rocm.so";

fn plugin(clang: Clang, name: &str) -> PathBuf {
    let printed = omniprobe().args(["plugin", "--cc"]).arg(clang.program("clang++")).arg(name).succeed().stdout;
    let path = PathBuf::from(printed.strip_suffix('\n').unwrap());
    assert_eq!(path.file_name().unwrap(), name);
    path
}

fn with_plugin(clang: Clang, plugin: &Path) -> Command {
    let mut command = plain(clang, "gfx942");
    command.arg(format!("-fpass-plugin={}", plugin.display()));
    command
}

/// Compiles library.hip into a code object of its own.
fn code_object(compiler: &mut Command, output: &Path) {
    compiler
        .args(["--offload-device-only", "--no-gpu-bundle-output", "-o"])
        .arg(output)
        .arg(source("library.hip"))
        .succeed();
}

fn load(launcher: &mut Command, analyzer: &str, module: &Path) -> Analysis {
    let loader = program("loader.hip").flags(&["-ldl"]).build();
    let arguments = [module.as_os_str(), "spread".as_ref()];
    let count = if module.extension().unwrap() == "so" { 1 } else { 2 };
    let analysis = Analysis::of(launcher, analyzer, &loader, &arguments[..count]);
    assert_eq!(analysis.run.stdout, "64512\n");
    analysis
}

#[test]
fn calls_are_followed_across_translation_units() {
    for clang in [Clang::V19, Clang::V22] {
        let folder = scratch();
        let mut link = plain(clang, "gfx942");
        for unit in ["main", "middle", "foreign", "leaf"] {
            let object = folder.path().join(format!("{unit}.o"));
            let mut compiler = match unit {
                "foreign" => plain(clang, "gfx942"),
                _ if clang == Clang::V22 => through_cc(clang, "gfx942"),
                _ => with_plugin(clang, &plugin(clang, ADDRESSES)),
            };
            compiler
                .args(["-g", "-fgpu-rdc", "-c", "-o"])
                .arg(&object)
                .arg(source(&format!("separate/{unit}.hip")))
                .succeed();
            link.arg(object);
        }
        let program = folder.path().join("separate");
        link.args(["-fgpu-rdc", "--hip-link", "-o"]).arg(&program).args(clang.link_flags()).succeed();

        let analysis = Analysis::memory(&mut probed("gfx942"), &program);
        assert_eq!(analysis.run.stdout, "separate: ok\n");
        let expected = [
            "leaf.hip 3 read 4",
            "leaf.hip 5 read 8",
            "main.hip 10 read 1",
            "main.hip 10 write 2",
            "middle.hip 6 read 64",
        ];
        assert_eq!(analysis.lines(&["file", "line", "kind", "lines_used"]), expected);
        assert!(analysis.run.stderr.contains("call to foreign(int const*), which was not instrumented"));
        if clang == Clang::V22 {
            let blocks = Analysis::of(&mut probed("gfx942"), "BasicBlockAnalysis", &program, &[]);
            assert_eq!(
                blocks.lines(&["function", "Count"]),
                ["across_units 1", "every_other 1", "fixed<4> 1", "strided 1"]
            );
        }
    }
}

#[test]
fn the_cmake_example_builds_with_a_plugin() {
    let (build, cmake, clang) = (scratch(), tool("cmake").join("bin"), Clang::V19);
    let flags: Vec<_> = clang.hip_flags().into_iter().map(|flag| flag.into_string().unwrap()).collect();
    let mut configure = Command::new(cmake.join("cmake"));
    configure.arg("-GNinja").arg("-S").arg(repository("assets/examples/cmake")).arg("-B").arg(build.path());
    for (variable, value) in [
        ("CMAKE_MAKE_PROGRAM", cmake.join("ninja")),
        ("CMAKE_HIP_COMPILER", clang.program("clang++")),
        ("CMAKE_HIP_COMPILER_ROCM_ROOT", tool("rocm")),
        ("CMAKE_PREFIX_PATH", tool("rocm")),
        ("CMAKE_BUILD_RPATH", tool("rocm").join("lib")),
        ("CMAKE_HIP_FLAGS", flags.join(" ").into()),
        ("CMAKE_HIP_PLATFORM", "amd".into()),
        ("CMAKE_HIP_ARCHITECTURES", "gfx942".into()),
        ("CMAKE_BUILD_TYPE", "Release".into()),
        ("OMNIPROBE_PLUGIN", plugin(clang, ADDRESSES)),
    ] {
        configure.arg(format!("-D{variable}={}", value.display()));
    }
    configure.succeed();
    Command::new(cmake.join("cmake")).arg("--build").arg(build.path()).succeed();
    let analysis = Analysis::memory(&mut probed("gfx942"), &build.path().join("sum_columns"));
    assert_eq!(analysis.run.stdout, "sum_columns: ok\n");
    assert_eq!(analysis.lines(&["file", "line", "lines_used"]), ["main.hip 10 2", "matrix.hip 4 4096"]);
}

#[test]
fn a_copied_plugin_instruments_a_library_for_dlopen() {
    let folder = scratch();
    let (copy, library) = (folder.path().join("plugin.so"), folder.path().join("libspread.so"));
    fs::copy(plugin(Clang::V19, ADDRESSES), &copy).unwrap();
    let mut compiler = with_plugin(Clang::V19, &copy);
    compiler.env_clear().env("PATH", "/usr/bin:/bin").args(["-g", "-shared", "-fPIC", "-o"]).arg(&library);
    compiler.arg(source("library.hip")).args(Clang::V19.link_flags()).succeed();
    let analysis = load(&mut probed("gfx942"), "MemoryAnalysis", &library);
    assert_eq!(analysis.lines(&["file", "line", "lines_used"]), ["library.hip 5 64", "library.hip 6 2"]);
}

#[test]
fn a_stripped_code_object_without_lines_gives_right_figures() {
    let folder = scratch();
    let module = folder.path().join("spread.hsaco");
    let mut compiler = with_plugin(Clang::V19, &plugin(Clang::V19, ADDRESSES));
    compiler.arg(format!("-fpass-plugin={}", plugin(Clang::V19, BLOCKS).display()));
    code_object(
        compiler.args(["-ffunction-sections", "-fdata-sections", "-Xoffload-linker", "--gc-sections"]),
        &module,
    );
    // ROCr 6 needs the rest of the symbol table, so the manifests alone are taken out of it.
    Command::new(Clang::V19.program("llvm-strip"))
        .args(["--strip-all", "--wildcard", "--keep-symbol=!__omniprobe_m*", "--keep-symbol=*"])
        .arg(&module)
        .succeed();

    let accesses = load(&mut probed("gfx942"), "MemoryAnalysis", &module);
    assert_eq!(accesses.lines(&["line", "kind", "lines_used"]), ["0 read 64", "0 write 2"]);
    assert!(accesses.run.stderr.contains("-gline-tables-only"));
    assert_eq!(load(&mut probed("gfx942"), "BasicBlockAnalysis", &module).lines(&["function", "Count"]), ["spread 1"]);
}

#[test]
fn clones_of_device_abi_1_still_run() {
    let module = repository("tests/fixtures/spread.abi1.hsaco");
    for flags in [&[][..], &["--stream"]] {
        let accesses = load(probed("gfx942").args(flags), "MemoryAnalysis", &module);
        assert_eq!(accesses.lines(&["line", "kind", "lines_used"]), ["5 read 64", "6 write 2"]);
    }
    assert_eq!(load(&mut probed("gfx942"), "BasicBlockAnalysis", &module).lines(&["function", "Count"]), ["spread 1"]);
}

#[test]
fn the_interval_plugin_sends_intervals() {
    let folder = scratch();
    let program = folder.path().join("blocks");
    let mut compiler = with_plugin(Clang::V19, &plugin(Clang::V19, INTERVALS));
    compiler.arg("-g").env("INSTRUMENTATION_SCOPE", "blocks.hip:7").arg(source("blocks.hip"));
    compiler.arg("-o").arg(&program).args(Clang::V19.link_flags()).succeed();
    let run = probed("gfx942").args(["-a", "Heatmap", "--"]).arg(&program).arg("10").succeed();
    assert!(run.stdout.contains("total time for all 40 intervals"), "{}", run.stdout);
}

#[test]
fn the_scope_limits_accesses_and_blocks() {
    let folder = scratch();
    let (scope, module) = (folder.path().join("scope.txt"), folder.path().join("spread.hsaco"));
    fs::write(&scope, "\u{feff}# the store\r\n library.hip:6 ").unwrap();
    let mut compiler = through_cc(Clang::V19, "gfx942");
    code_object(compiler.env("INSTRUMENTATION_SCOPE", "other.hip").env("INSTRUMENTATION_SCOPE_FILE", &scope), &module);
    assert_eq!(load(&mut probed("gfx942"), "MemoryAnalysis", &module).lines(&["line", "kind"]), ["6 write"]);
    assert_eq!(sum(&load(&mut probed("gfx942"), "BasicBlockAnalysis", &module).rows, "Count"), 1);
}

#[test]
fn a_bad_scope_fails_the_compile() {
    let folder = scratch();
    let output = folder.path().join("spread.o");
    let plugin = plugin(Clang::V19, BLOCKS);
    for (mut compiler, status) in [(with_plugin(Clang::V19, &plugin), 1), (through_cc(Clang::V19, "gfx942"), 2)] {
        compiler.env("INSTRUMENTATION_SCOPE", "a.h;library.hip:9:4").args(["-c", "-o"]).arg(&output);
        let stderr = compiler.arg(source("library.hip")).finish().exited_with(status).stderr;
        assert!(stderr.contains("INSTRUMENTATION_SCOPE, entry 'library.hip:9:4': 9:4 holds no line"), "{stderr}");
        assert!(!output.exists());
    }
}
