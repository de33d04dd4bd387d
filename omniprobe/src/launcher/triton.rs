//! Gets the hook in `omniprobe/python` into every Python program of a run.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use omniprobe_transport::Probes;

use crate::cache;
use crate::cli::variables::Variables;
use crate::config::RunConfig;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../python/", $name)))),*]
    };
}

const HOOK: &[(&str, &str)] = &embedded![
    "omniprobe_triton/__init__.py",
    "omniprobe_triton/autotuning.py",
    "omniprobe_triton/cache.py",
    "omniprobe_triton/clones.py",
    "omniprobe_triton/codegen.py",
    "omniprobe_triton/files.py",
    "omniprobe_triton/hook.py",
    "omniprobe_triton/line_tables.py",
    "omniprobe_triton/message.py",
    "omniprobe_triton/notes.py",
    "omniprobe_triton/script.py",
    "omniprobe_triton/script.template",
    "omniprobe_triton/static_launcher.py",
    "omniprobe_triton/variables.py",
    "omniprobe_triton/variants.py",
    "sitecustomize.py",
];

const NOTES_VARIABLE: &str = "OMNIPROBE_KERNEL_NOTES";

/// Notes are read as a kernel is loaded, so a folder that has not changed for this long is of no more use.
const NOTES_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

pub fn variables(config: &RunConfig) -> anyhow::Result<Variables> {
    let cache = cache::directory()?;
    let mut python_path = vec![unpack(&cache)?.into_os_string()];
    python_path.extend(std::env::var_os("PYTHONPATH").filter(|earlier| !earlier.is_empty()));
    let mut variables = vec![("PYTHONPATH".into(), python_path.join(":".as_ref()))];
    if std::env::var_os(NOTES_VARIABLE).is_none() {
        variables.push((NOTES_VARIABLE.into(), fresh_notes_folder(&cache.join("notes")).into()));
    }
    if config.instruments {
        variables.extend([
            ("OMNIPROBE_TRITON_CACHE".into(), cache.join("triton").into()),
            ("OMNIPROBE_TRITON_REWRITER".into(), std::env::current_exe()?.into()),
            ("OMNIPROBE_TRITON_CLONES".into(), clone_kind(config).into()),
            ("OMNIPROBE_JIT_SOURCES".into(), cache.join("sources").into()),
            // What torch.compile stores depends on the notes and the lines that the hook keeps.
            ("TORCHINDUCTOR_CACHE_DIR".into(), cache.join("inductor").into()),
        ]);
    }
    Ok(variables)
}

/// Each kind of clone takes as long to compile as the kernel, so only the one that this run uses is made.
fn clone_kind(config: &RunConfig) -> &'static str {
    match config.probes() {
        Some(probes) if !probes.contains(Probes::BLOCKS) => "accesses",
        Some(probes) if !probes.contains(Probes::ACCESSES) => "blocks",
        _ => "both",
    }
}

fn unpack(cache: &Path) -> anyhow::Result<PathBuf> {
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    HOOK.iter().for_each(|(_, text)| hash.update(text.as_bytes()));
    let folder = cache.join(format!("python-{:016x}", hash.digest()));
    for (name, text) in HOOK {
        cache::store(&folder.join(name), text.as_bytes()).with_context(|| {
            format!("cannot unpack into {}; set OMNIPROBE_CACHE to a folder with free space", folder.display())
        })?;
    }
    Ok(folder)
}

/// A name for this run's folder, which the hook makes if it has something to say. Clears what killed runs left.
fn fresh_notes_folder(parent: &Path) -> PathBuf {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|folder| folder.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > NOTES_LIFETIME) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    parent.join(format!("{}-{:x}", std::process::id(), now.as_nanos()))
}

/// Removes a run's notes when it is dropped.
pub struct Notes(Option<PathBuf>);

impl Notes {
    pub fn named_in(variables: &Variables) -> Self {
        Self(variables.iter().find(|(name, _)| name == NOTES_VARIABLE).map(|(_, folder)| folder.into()))
    }
}

impl Drop for Notes {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            _ = fs::remove_dir_all(folder);
        }
    }
}
