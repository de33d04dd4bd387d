//! Takes a Triton kernel's script from the hook, which has written one for each kernel that the program compiled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::bail;
use omniprobe_capture::{Capture, Description, Language, SOURCES, Source};
use serde::Deserialize;

use super::build::store;
use crate::cli::variables::Variables;
use crate::commands::replay::sources::checksum;

/// What `omniprobe_triton/script.py` writes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Recipe {
    error: Option<String>,
    python: String,
    name: String,
    script: String,
    settings: BTreeMap<String, String>,
    /// Of the first arguments' elements.
    types: Vec<String>,
}

/// It is no part of the finished capture.
pub fn folder(staging: &Path) -> PathBuf {
    staging.join("scripts")
}

pub fn variables(staging: &Path) -> anyhow::Result<Variables> {
    let variables = [
        ("OMNIPROBE_CAPTURE_SCRIPTS", folder(staging)),
        ("OMNIPROBE_CAPTURE_COMMAND", std::env::current_exe()?),
        // With its own launcher, torch.compile loads cached binaries behind Triton's back, and no script is written.
        ("TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER", "0".into()),
        ("TORCHINDUCTOR_CACHE_DIR", crate::cache::directory()?.join("inductor-capture")),
    ];
    Ok(variables.map(|(name, path)| (name.into(), path.into())).into())
}

/// Says whether the kernel is one of Triton's.
pub fn add_script(capture: &Capture, description: &mut Description) -> anyhow::Result<bool> {
    let Ok(text) = std::fs::read(folder(&capture.path).join(checksum(&capture.code))) else { return Ok(false) };
    let recipe: Recipe = serde_json::from_slice(&text)?;
    if let Some(error) = recipe.error {
        bail!("the Triton kernel cannot be made into a script: {error}");
    }
    let mut source = Source::default();
    // A script's folder comes first when Python imports, so its name must be no module's.
    (source.copy, source.md5) =
        (format!("{:.100}_script.py", recipe.name.replace('/', "_")), checksum(recipe.script.as_bytes()));
    store(&capture.path.join(SOURCES).join(&source.copy), recipe.script.as_bytes())?;
    let build = &mut description.build;
    (build.language, build.command, build.sources) = (Language::Triton, vec![recipe.python], vec![source]);
    build.settings = recipe.settings;
    description.arguments.iter_mut().zip(recipe.types).for_each(|(argument, name)| argument.element_type = Some(name));
    Ok(true)
}
