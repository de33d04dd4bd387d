//! Users' own analyzers, in C and in Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Run, omniprobe, read_csv, repository, scratch, sum};

use super::analyze;
use super::live::run_tiles;

/// Builds a library from C source.
fn library(folder: &Path, source: &str) -> PathBuf {
    let [path, library] = ["mine.c", "libmine.so"].map(|name| folder.join(name));
    fs::write(&path, source).unwrap();
    let mut compile = Command::new("cc");
    compile.args(["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-I"]).arg(repository("analyzers/include"));
    compile.arg(path).arg("-o").arg(&library).succeed();
    library
}

fn example() -> String {
    fs::read_to_string(repository("assets/examples/analyzers/lane_use.c")).unwrap()
}

#[test]
fn the_c_example_runs_on_a_live_program() {
    let folder = scratch();
    let (library, output) = (library(folder.path(), &example()), folder.path().join("out.csv"));
    run_tiles(&["-i", "-k", "transpose<double", "-a", library.to_str().unwrap()], &output);
    let rows = read_csv(&output);
    // Each of 64 x 64 doubles is read and written, in global memory and in LDS.
    assert_eq!((rows.len(), sum(&rows, "bytes")), (4, 4 * 64 * 64 * 8));
    assert!(rows.iter().all(|row| row.text("file").ends_with("tiles.hip") && row.text("fullness") == "1.0"));
    assert!(analyze("lds").arg("-a").arg(library).succeed().stdout.contains("LaneUse of lds.bin, dispatch 1"));
}

#[test]
fn the_c_example_has_a_section_in_the_page() {
    let folder = scratch();
    let (library, page) = (library(folder.path(), &example()), folder.path().join("report.html"));
    analyze("lds").args(["-a", "MemoryAnalysis"]).arg(library).arg("-l").arg(&page).succeed();
    let page = fs::read_to_string(page).unwrap();
    let (_, section) = page.split_once("<h2>LaneUse</h2>").unwrap();
    assert!(
        section.contains(r#"<th class="n">fullness</th></tr></thead><tbody><tr><td class="n">1</td>"#),
        "{section}"
    );
}

#[test]
fn a_library_sees_every_field_that_the_loggers_do() {
    let source = r#"#include <omniprobe_analyzer.h>
        static void *begin(const omniprobe_dispatch *d) { return (void *)(uintptr_t)(d->id + d->wave_size); }
        static void each(void *state, const omniprobe_record *r, omniprobe_rows *rows) {
          uint64_t cells[] = {(uintptr_t)state, r->line, r->column, r->mask, r->time, r->workgroup[0], r->wave,
            r->shader_engine, r->compute_unit, r->block, r->kind, r->lanes > 0 && r->addresses ? r->addresses[r->lanes - 1] : 0};
          rows->add(rows, (const omniprobe_value *)cells);
        }
        static void merge(void *a, const void *b) { (void)a, (void)b; }
        static const char *end(void *state, omniprobe_rows *rows) { (void)state, (void)rows; return NULL; }
        static void release(void *state) { (void)state; }
        const omniprobe_analyzer *omniprobe_analyzer_entry(void) {
          static const omniprobe_column columns[] = {{"state", 1}, {"line", 1}, {"column", 1}, {"exec", 1}, {"timestamp", 1},
            {"block_idx_x", 1}, {"wave_num", 1}, {"se_id", 1}, {"cu_id", 1}, {"block", 1}, {"kind", 1}, {"last", 1}};
          static const omniprobe_analyzer it = {1, 3, "Echo", columns, 12, begin, each, merge, end, release};
          return &it;
        }"#;
    let folder = scratch();
    let mut command = analyze("mixed-gfx90a");
    command.args(["-a", "BasicBlockLogger", "AddressLogger"]).arg(library(folder.path(), source));
    command.arg("-l").arg(folder.path().join("out.csv")).succeed();
    let table = |name: &str| read_csv(&folder.path().join(format!("out.{name}.csv")));
    let (blocks, accesses): (Vec<_>, Vec<_>) = table("Echo").into_iter().partition(|row| row.number("kind") == 0);
    for column in ["line", "column", "exec", "timestamp", "block_idx_x", "wave_num", "se_id", "cu_id", "block"] {
        assert!(
            blocks
                .iter()
                .map(|row| row.number(column))
                .eq(table("BasicBlockLogger").iter().map(|row| row.number(column)))
        );
    }
    let (echoed, logged) = (accesses.last().unwrap(), table("AddressLogger").pop().unwrap());
    assert_eq!(
        (format!("{:#018x}", echoed.number("last")).as_str(), echoed.number("state")),
        (logged.text("address_63"), 65)
    );
}

#[test]
fn a_library_that_reports_a_failure_fails_the_run() {
    let folder = scratch();
    let library = library(folder.path(), &example().replace("return NULL;", "return \"out of ideas\";"));
    assert!(
        analyze("lds").arg("-a").arg(library).finish().exited_with(125).stderr.contains("LaneUse failed: out of ideas")
    );
}

#[test]
fn other_libraries_are_refused_before_the_program_starts() {
    let folder = scratch();
    for (source, complaint) in [
        ("void missing(void); void getMessageHandlers(void) { missing(); }".into(), "AMD's Omniprobe"),
        ("int unrelated;".into(), "does not export omniprobe_analyzer_entry"),
        (example().replace("OMNIPROBE_ANALYZER_VERSION", "2"), "version 2"),
        (example().replace("{\"line\"", "{\"kernel\""), "two columns called kernel"),
        (example().replace("OMNIPROBE_ACCESS", "0"), "must ask for"),
    ] {
        let mut command = omniprobe();
        command.args(["--emulate", "gfx942", "-i", "-a"]).arg(library(folder.path(), &source));
        let run = command.args(["--", "echo", "started"]).finish().exited_with(2);
        assert!(run.stderr.contains(complaint) && run.stdout.is_empty(), "{}", run.stderr);
    }
}

#[test]
fn the_rust_example_reads_a_trace() {
    let folder = scratch();
    let [trace, pages, footprint] = ["run.trace", "pages.csv", "footprint.csv"].map(|name| folder.path().join(name));
    run_tiles(&["-i", "--page-size", "4K", "--record", trace.to_str().unwrap()], &pages);
    let page = folder.path().join("report.html");
    for output in [&footprint, &page] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(repository("")).args(["run", "--quiet", "-p", "omniprobe", "--example", "footprint", "--"]);
        assert!(cargo.arg(&trace).arg(output).status().unwrap().success());
    }
    let (rows, pages) = (read_csv(&footprint), read_csv(&pages));
    assert_eq!((rows.len(), sum(&rows, "pages")), (5, pages.len() as u64));
    let first_row =
        format!(r#"<td class="n">{}</td><td class="n">{}</td>"#, rows[0].text("dispatch"), rows[0].text("pages"));
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("<h2>Footprint</h2>") && page.contains(&first_row));
}
