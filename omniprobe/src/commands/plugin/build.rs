//! Builds a plugin into the cache: the C++ entry, once for each compiler, linked with the rewriter as data.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use omniprobe_instrument::amd::BackEnd;
use xxhash_rust::xxh3::xxh3_64;

use super::Plugin;
use super::compiler::{Clang, first_complaint};
use crate::cache;
use crate::message::say;

const ENTRY: &str = include_str!("../../../../instrument/plugin/entry.cpp");
static REWRITER: &[u8] = include_bytes!(concat!(env!("OMNIPROBE_EMBEDDED"), "/libomniprobe_plugin.so"));
const TESTED_RELEASES: &str = "19 to 24";
/// The name of what each step of the build writes.
const OUTPUT: &str = "output";

impl Plugin {
    /// The plugin's path. The file needs nothing else of ours, so it may be copied anywhere.
    pub fn build(self, clang: &Clang) -> anyhow::Result<PathBuf> {
        let executable = clang.executable()?;
        let file = fs::metadata(&executable)?;
        let identity = format!("{executable:?} {} {} {} {ENTRY}", clang.version, file.size(), file.mtime());
        let folder = cache::directory()?.join(format!("plugins/{:016x}", xxh3_64(identity.as_bytes())));
        let plugin = folder.join(format!("{:016x}/{}", xxh3_64(REWRITER), self.file));

        create_once(&plugin, |work| {
            let entry = folder.join("entry.o");
            create_once(&entry, |work| compile_entry(clang, work))?;
            fs::write(work.join("rewriter"), REWRITER)?;
            fs::write(work.join("data.s"), self.data(clang.back_end(work)?))?;
            let mut link = host_compiler(clang, work)?;
            build_step(clang, work, link.args(["-shared", "data.s"]).arg(entry))
        })?;
        Ok(plugin)
    }

    /// Assembly for the constants that the entry declares.
    fn data(self, back_end: BackEnd) -> String {
        let clones: u32 = self.clones.iter().map(|probes| 1 << probes.0).sum();
        let own_alignment = u8::from(back_end.copies_use_own_alignment);
        format!(
            r#".section .rodata
               .globl omniprobe_clones, omniprobe_copies_use_own_alignment, omniprobe_library_start, omniprobe_library_end
               .balign 4
               omniprobe_clones: .4byte {clones}
               omniprobe_copies_use_own_alignment: .byte {own_alignment}
               omniprobe_library_start: .incbin "rewriter"
               omniprobe_library_end:
               .section .note.GNU-stack, "", %progbits
            "#
        )
    }
}

fn compile_entry(clang: &Clang, work: &Path) -> anyhow::Result<()> {
    let headers = std::path::absolute(clang.headers()?)?;
    say(format_args!("building the plugin for {}; this is done once", clang.executable()?.display()));
    fs::write(work.join("entry.cpp"), ENTRY)?;
    let mut command = host_compiler(clang, work)?;
    command.args(["-std=c++17", "-O1", "-DNDEBUG", "-fno-rtti", "-fno-exceptions", "-fvisibility-inlines-hidden"]);
    build_step(clang, work, command.arg("-I").arg(headers).args(["-c", "entry.cpp"]))
}

/// The compiler, set to write [`OUTPUT`] in `work`.
fn host_compiler(clang: &Clang, work: &Path) -> anyhow::Result<Command> {
    let mut command = Command::new(clang.executable()?);
    command.args(["--driver-mode=g++", "-fPIC", "-w", "-o", OUTPUT]).current_dir(work).stdin(Stdio::null());
    Ok(command)
}

/// Runs `command`. If it fails, a trivial library shows whether the fault lies with the compiler or with the plugin.
fn build_step(clang: &Clang, work: &Path, command: &mut Command) -> anyhow::Result<()> {
    let result = command.output()?;
    if result.status.success() {
        return Ok(());
    }
    let compiler = command.get_program().display();
    fs::write(work.join("trivial.cpp"), "#include <string>\nstd::string text;\n")?;
    let trivial = host_compiler(clang, work)?.args(["-shared", "trivial.cpp"]).output()?;
    if !trivial.status.success() {
        bail!(
            "{compiler} cannot build the plugin, for which it needs a C++ library and a linker for this machine: {}",
            first_complaint(&trivial)
        );
    }
    bail!(
        "{compiler} builds other C++, but not the plugin against the headers of LLVM {}: {}. If those headers are whole \
         and this compiler's own, omniprobe does not fit this release yet: use clang {TESTED_RELEASES}, and report this \
         line. With --emulate, a program needs no instrumented build",
        clang.major,
        first_complaint(&result)
    )
}

/// Unless `output` exists, lets `make` write [`OUTPUT`] in a folder of its own, and moves that file there.
///
/// Of the compiles of a parallel build, one does the work and the others wait. None sees half a file.
fn create_once(output: &Path, make: impl FnOnce(&Path) -> anyhow::Result<()>) -> anyhow::Result<()> {
    if output.exists() {
        return Ok(());
    }
    let folder = output.parent().context("the cache has no folder")?;
    let lock = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock")));
    let lock = lock.with_context(|| format!("cannot write to {}", folder.display()))?;
    // Where the file system has no locks, the work is only done more than once.
    let _ = lock.lock();
    if output.exists() {
        return Ok(());
    }
    let work = tempfile::tempdir_in(folder)?;
    make(work.path())?;
    Ok(fs::rename(work.path().join(OUTPUT), output)?)
}
