//! From a kernel to its source: line tables in every form, and files that have moved or changed.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use omniprobe_tests::{HipBuild, Run, read_csv};

use super::support::{Folder, has};

/// It needs no header, and so compiles in a moment.
const KERNEL: &str = r#"#define KERNEL __attribute__((global))
struct dim3 { unsigned x, y = 1, z = 1; };
extern "C" int hipMalloc(float **, unsigned long), hipDeviceSynchronize();
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);
KERNEL void spread(float *p) { p[__builtin_amdgcn_workitem_id_x() * 32] = 1; }
int main() {
  float *p;
  void *arguments[] = {&p};
  return hipMalloc(&p, 8192) || hipLaunchKernel((void *)spread, {1}, {64}, arguments, 0, 0) || hipDeviceSynchronize();
}
"#;

/// Builds `source` as `./app`.
fn build(folder: &Folder, source: &Path, flags: &str, has_clones: bool) {
    let build = HipBuild::new(source.to_str().unwrap()).flags(&["-nogpuinc"]);
    let build = build.flags(&Vec::from_iter(flags.split_whitespace()));
    let build = if has_clones { build.instrumented() } else { build };
    build.command(&folder.join("app")).current_dir(folder.path()).succeed();
}

#[test]
fn lines_are_found_however_debug_information_is_asked_for() {
    let folder = Folder::new();
    fs::write(folder.join("k.hip"), KERNEL).unwrap();
    for flags in [
        "-g",
        "-g1",
        "-g3",
        "-ggdb",
        "-gdwarf-2",
        "-gdwarf-4",
        "-g -gdwarf64",
        "-g -gz",
        "-g -gsplit-dwarf",
        "-g -gembed-source -gdwarf-5",
        "-gline-directives-only",
        "-g -gno-column-info -fdebug-info-for-profiling",
        "-g -fdebug-compilation-dir=.",
        "-g -fgpu-rdc --hip-link",
    ] {
        for has_clones in [false, true] {
            build(&folder, &folder.join("k.hip"), flags, has_clones);
            let command = "-i -a MemoryAnalysis -l out.csv -- ./app";
            let _ = if has_clones { folder.emulate(command, 0) } else { folder.observe(command, 0) };
            let rows = read_csv(&folder.join("out.csv"));
            let places = Vec::from_iter(rows.iter().map(|it| (it.text("file").ends_with("k.hip"), it.number("line"))));
            assert_eq!(places, [(true, 5)], "{flags}, clones: {has_clones}");
        }
    }
}

#[test]
fn a_source_that_has_moved_is_mapped_and_one_that_has_changed_is_not_shown() {
    let folder = Folder::new();
    let (old, new) = (folder.join("old"), folder.join("new"));
    fs::create_dir(&old).unwrap();
    fs::write(old.join("k.hip"), KERNEL).unwrap();
    build(&folder, &old.join("k.hip"), "", true);
    fs::rename(&old, &new).unwrap();

    has(&folder.emulate("-a MemoryAnalysis --record run.trace -- ./app", 0).stderr, "add --source-map OLD=NEW");
    let flags = format!("-a MemoryAnalysis --source-map {}=new", old.display());
    let live = format!("-i {flags} -- ./app");
    for report in [folder.emulate(&live, 0), folder.omniprobe(&format!("analyze run.trace {flags}"), 0)] {
        has(&report.stdout, "/new/k.hip:5:73\nKERNEL void spread");
    }

    fs::write(new.join("k.hip"), format!("\n{KERNEL}")).unwrap();
    let stale = folder.emulate(&live, 0);
    has(&stale.stderr, "k.hip has changed since the build");
    assert!(!stale.stdout.contains("hipLaunchKernel"), "{}", stale.stdout);

    // DWARF 4 has no checksums.
    build(&folder, &new.join("k.hip"), "-gdwarf-4", true);
    fs::File::open(new.join("k.hip")).unwrap().set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    has(&folder.emulate(&live, 0).stderr, "k.hip is newer than the build");
}

#[test]
fn every_sarif_result_has_a_file_and_a_line_even_without_line_tables() {
    let folder = Folder::new();
    fs::write(folder.join("k.hip"), KERNEL).unwrap();
    build(&folder, &folder.join("k.hip"), "", false);
    folder.observe("-i -l out.sarif -- ./app", 0);
    let place = &folder.json("out.sarif")["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&"no-source-line".into(), &1.into())
    );
}
