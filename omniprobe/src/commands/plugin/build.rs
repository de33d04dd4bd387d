//! Builds a plugin into the cache: the C++ entry, once for each compiler, linked with the rewriter as data.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use xxhash_rust::xxh3::xxh3_64;

use super::Plugin;
use super::compiler::Clang;
use crate::cache;
use crate::message::say;

const ENTRY: &str = include_str!("../../../../instrument/plugin/entry.cpp");
static REWRITER: &[u8] = include_bytes!(concat!(env!("OMNIPROBE_EMBEDDED"), "/libomniprobe_plugin.so"));

impl Plugin {
    /// The plugin's path. The file needs nothing else of ours, so it may be copied anywhere.
    pub fn build(self, clang: &Clang) -> anyhow::Result<PathBuf> {
        let executable = clang.executable()?;
        let file = fs::metadata(&executable)?;
        let identity = format!("{executable:?} {} {} {} {ENTRY}", clang.version, file.size(), file.mtime());
        let folder = cache::directory()?.join(format!("plugins/{:016x}", xxh3_64(identity.as_bytes())));
        let plugin = folder.join(format!("{:016x}/{}", xxh3_64(REWRITER), self.file));
        let compiler = || {
            let mut command = Command::new(&executable);
            command.args(["--driver-mode=g++", "-fPIC", "-w"]).stdin(Stdio::null());
            command
        };

        create_once(&plugin, |work| {
            let entry = folder.join("entry.o");
            create_once(&entry, |work| {
                let headers = clang.headers()?;
                say(format_args!("building the plugin for {}; this is done once", executable.display()));
                fs::write(work.join("entry.cpp"), ENTRY)?;
                let mut command = compiler();
                command.args([
                    "-std=c++17",
                    "-O1",
                    "-DNDEBUG",
                    "-fno-rtti",
                    "-fno-exceptions",
                    "-fvisibility-inlines-hidden",
                ]);
                command.arg("-I").arg(std::path::absolute(headers)?).args(["-c", "entry.cpp"]);
                Ok(command)
            })?;
            fs::write(work.join("rewriter"), REWRITER)?;
            fs::write(work.join("data.s"), self.data())?;
            let mut command = compiler();
            command.args(["-shared", "data.s"]).arg(entry);
            Ok(command)
        })?;
        Ok(plugin)
    }

    /// Assembly for the constants that the entry declares.
    fn data(self) -> String {
        let clones: u32 = self.clones.iter().map(|probes| 1 << probes.0).sum();
        format!(
            r#".section .rodata
               .globl omniprobe_clones, omniprobe_library_start, omniprobe_library_end
               .balign 4
               omniprobe_clones: .4byte {clones}
               omniprobe_library_start: .incbin "rewriter"
               omniprobe_library_end:
               .section .note.GNU-stack, "", %progbits
            "#
        )
    }
}

/// Unless `output` exists, runs the compiler command that `prepare` gives, in a folder of its own.
///
/// Of the compiles of a parallel build, one does the work and the others wait. None sees half a file.
fn create_once(output: &Path, prepare: impl FnOnce(&Path) -> anyhow::Result<Command>) -> anyhow::Result<()> {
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
    let mut command = prepare(work.path())?;
    let result = command.args(["-o", "output"]).current_dir(&work).output()?;
    if !result.status.success() {
        let complaints = String::from_utf8_lossy(&result.stderr);
        let first = complaints.lines().find(|line| line.contains("error") || line.contains("cannot"));
        bail!(
            "{} cannot build the plugin, for which it needs a C++ library and a linker for this machine: {}",
            command.get_program().display(),
            first.unwrap_or(&result.status.to_string())
        );
    }
    Ok(fs::rename(work.path().join("output"), output)?)
}
