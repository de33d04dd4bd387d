//! Builds the shared libraries that the executable carries, since `cargo install` ships none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each is the package `omniprobe-NAME`.
const LIBRARIES: [&str; 4] = ["kfd", "plugin", "preload", "sdk"];
const PROFILE: &str = "embedded";

fn main() {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR"));
    let workspace = package.parent().expect("the package lies in the workspace");
    let target = target_folder();

    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo
        .current_dir(workspace)
        .args(["build", "--locked", "--lib", "--profile", PROFILE, "--target-dir"])
        .arg(&target);
    for library in LIBRARIES {
        cargo.args(["-p", &format!("omniprobe-{library}")]);
    }
    // Under clippy these would turn the build into another lint run.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS").env_remove("CARGO_BUILD_TARGET");
    // The lists of sources must have whole paths, whatever the user's configuration says.
    cargo.env("CARGO_BUILD_DEP_INFO_BASEDIR", "/");
    assert!(cargo.status().expect("cargo starts").success(), "the embedded libraries did not build");

    let built = target.join(PROFILE);
    let mut inputs = BTreeSet::from([workspace.join("Cargo.toml"), workspace.join("Cargo.lock")]);
    for source in LIBRARIES.into_iter().flat_map(|library| sources(&built, library)) {
        inputs.extend(source.ancestors().map(|folder| folder.join("Cargo.toml")).find(|manifest| manifest.exists()));
        inputs.insert(source);
    }
    for input in inputs {
        // With whole paths, another checkout that shares the target folder would get this one's libraries.
        let input = input.strip_prefix(workspace).map_or(input.clone(), |inside| Path::new("..").join(inside));
        println!("cargo::rerun-if-changed={}", input.display());
    }
    println!("cargo::rustc-env=OMNIPROBE_EMBEDDED={}", built.display());
}

/// The outer cargo holds a lock on its profile's folder. A folder beside that one is free, and all profiles share it.
fn target_folder() -> PathBuf {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let locked = out.ancestors().find(|folder| folder.join(".cargo-lock").exists());
    locked.and_then(Path::parent).unwrap_or(&out).join(PROFILE)
}

/// The files of the workspace that went into a library, from the rule for `make` that cargo writes beside it.
fn sources(built: &Path, library: &str) -> Vec<PathBuf> {
    let rule = fs::read_to_string(built.join(format!("libomniprobe_{library}.d"))).expect("cargo lists the sources");
    // A space inside a path is escaped, and the first path is the library's own.
    let rule = rule.trim_end().replace("\\ ", "\0");
    rule.split(' ').skip(1).map(|path| Path::new("/").join(path.replace('\0', " "))).collect()
}
