//! Builds the shared libraries that the executable carries, since `cargo install` ships none.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARIES: [&str; 4] = ["instrument/plugin", "preload", "preload/sdk", "softgpu"];
const THEIR_DEPENDENCIES: [&str; 5] = ["arch", "codeobj", "instrument", "transport", "Cargo.lock"];

fn main() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package lies in the workspace");
    for path in LIBRARIES.iter().chain(&THEIR_DEPENDENCIES) {
        println!("cargo::rerun-if-changed={}", workspace.join(path).display());
    }

    // OUT_DIR is <target>/<profile>/build/<package>/out. The outer cargo holds the lock on <target>/<profile>, and
    // one folder beside it lets every profile share the result.
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let target = out.ancestors().nth(4).unwrap_or(&out).join("embedded");

    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo.current_dir(workspace).args(["build", "--lib", "--profile", "embedded", "--target-dir"]).arg(&target);
    for library in LIBRARIES {
        cargo.args(["-p", &format!("omniprobe-{}", library.rsplit('/').next().unwrap_or(library))]);
    }
    // Under clippy these would turn the build into another lint run.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS").env_remove("CARGO_BUILD_TARGET");
    assert!(cargo.status().expect("cargo starts").success(), "the embedded libraries did not build");
    println!("cargo::rustc-env=OMNIPROBE_EMBEDDED={}", target.join("embedded").display());
}
