//! A kernel's name, its file's path and its source line stay text in every output.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use omniprobe_tests::{HipBuild, Run, read_csv, repository};

use super::support::{Folder, has};

const STAND_IN: &str = "KERNEL_NAME_THAT_THE_TEST_REPLACES_IN_THE_EXECUTABLE_FILE";
const NAME: &str = "=1+1,\"</title><script>alert(1)</script>\x1b[2J[a](b){0}'";
const FOLDER: &str = "@SUM(1) \"><img src=x> \x1b]0;é\x07#?";
const COMMENT: &str = "</pre><a href=x>link</a> &lt; \x1b[31m \u{202e}";

/// Builds `./hostile`, and gives its kernel's name.
fn build(folder: &Folder) -> String {
    let source = fs::read_to_string(repository("tests/programs/workflows/hostile.hip")).unwrap();
    let path = folder.join(FOLDER).join("k.hip");
    fs::create_dir(folder.join(FOLDER)).unwrap();
    fs::write(&path, source.replace("COMMENT", COMMENT)).unwrap();
    let build = HipBuild::new(path.to_str().unwrap()).flags(&["-gline-tables-only"]);
    build.command(&folder.join("hostile")).current_dir(folder.path()).succeed();

    let name = format!("{NAME:_<0$}", STAND_IN.len());
    let mut program = fs::read(folder.join("hostile")).unwrap();
    while let Some(at) = program.windows(name.len()).position(|window| window == STAND_IN.as_bytes()) {
        program[at..][..name.len()].copy_from_slice(name.as_bytes());
    }
    fs::write(folder.join("hostile"), program).unwrap();
    fs::set_permissions(folder.join("hostile"), fs::Permissions::from_mode(0o755)).unwrap();
    name
}

#[track_caller]
fn check_terminal(text: &str) {
    assert!(!text.contains(['\x1b', '\x07', '\u{202e}']), "{text:?}");
    has(text, "</script>\\u{1b}[2J");
}

#[test]
fn hostile_names_stay_text() {
    let folder = Folder::new();
    let name = build(&folder);
    let flags = "--emulate gfx942 -a MemoryAnalysis Heatmap --fail-on excess-lines --record run.trace";
    // A clone could not be paired with a name that was patched in.
    let run =
        folder.command(flags).args(["--", "./hostile"]).env("OMNIPROBE_OBSERVE", "always").finish().exited_with(3);
    check_terminal(&run.stdout);
    check_terminal(&run.stderr);
    has(&run.stdout, "&lt; \\u{1b}[31m \\u{202e}");
    for ending in ["csv", "json", "sarif"] {
        folder.omniprobe(&format!("analyze run.trace -a MemoryAnalysis -l run.{ending}"), 0);
    }

    folder.omniprobe("merge run.csv -l merged.csv", 0);
    for table in ["run.csv", "merged.csv"] {
        let row = &read_csv(&folder.join(table))[0];
        assert_eq!(
            [row.text("kernel"), row.text("file")],
            [format!("'{name}"), format!("{}/k.hip", folder.join(FOLDER).display())]
        );
    }
    check_terminal(&folder.omniprobe("merge run.csv", 0).stdout);
    has(&folder.omniprobe("merge run.csv run.json run.trace", 0).stdout, "of 1 kernel");
    fs::write(folder.join("better.csv"), folder.text("run.csv").replace(",2,64,", ",2,2,")).unwrap();
    check_terminal(&folder.omniprobe("diff better.csv run.trace -l diff.json", 3).stdout);
    assert_eq!(folder.json("diff.json")["worse"][0]["kernel"], name);
    assert_eq!(folder.json("run.json")[0]["metadata"]["kernel"], name);

    let result = &folder.json("run.sarif")["runs"][0]["results"][0];
    has(result["message"]["text"].as_str().unwrap(), "\\[a\\](b){{0}}");
    assert_eq!(result["locations"][0]["logicalLocations"][0]["fullyQualifiedName"], name);
    let uri = "%40SUM%281%29%20%22%3E%3Cimg%20src%3Dx%3E%20%1B%5D0%3B%C3%A9%07%23%3F/k.hip";
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], uri);

    folder.omniprobe("analyze run.trace -l report.html", 0);
    let views = folder.browse("report.html")["views"].take();
    for view in views.as_array().unwrap() {
        assert_eq!([&view["scripts"], &view["links"], &view["requests"]], [1, 0, 0]);
        has(view["text"].as_str().unwrap(), "</title><script>alert(1)</script>");
        has(view["text"].as_str().unwrap(), "</pre><a href=x>link</a> &lt;");
    }
    has(views[1]["text"].as_str().unwrap(), "\"><img src=x>");
    assert_eq!(views[1]["images"], 0);
    assert!(!views[1]["plots"].as_array().unwrap().is_empty());
}
