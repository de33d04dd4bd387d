//! The shared libraries that this executable carries, unpacked into the cache.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::cache;

macro_rules! embedded {
    ($name:literal) => {
        ($name, include_bytes!(concat!(env!("OMNIPROBE_EMBEDDED"), "/", $name)))
    };
}

const PRELOAD: (&str, &[u8]) = embedded!("libomniprobe_preload.so");
const SDK_TOOL: (&str, &[u8]) = embedded!("libomniprobe_sdk.so");
/// Scripts know the driver's stand-in by the software GPU's name.
const SOFTGPU: (&str, &[u8]) = ("libomniprobe_softgpu.so", embedded!("libomniprobe_kfd.so").1);

/// The name of AMD's preload, which scripts put in `LD_PRELOAD` themselves.
const AMD_PRELOAD: &str = "liblogDuration64.so";

pub struct Libraries {
    folder: PathBuf,
}

impl Libraries {
    pub fn unpack() -> anyhow::Result<Self> {
        let (executable, all) = (std::env::current_exe()?, [PRELOAD, SDK_TOOL, SOFTGPU]);
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        hash.update(executable.as_os_str().as_encoded_bytes());
        all.iter().for_each(|(_, bytes)| hash.update(bytes));
        let folder = cache::directory()?.join(format!("lib-{:016x}", hash.digest()));

        let cannot =
            || format!("cannot unpack into {}; set OMNIPROBE_CACHE to a folder with free space", folder.display());
        for (name, bytes) in all {
            cache::store(&folder.join(name), bytes).with_context(cannot)?;
        }
        // A preload with no launcher looks beside itself for the daemon.
        for (link, target) in [("omniprobe", &*executable), (AMD_PRELOAD, Path::new(PRELOAD.0))] {
            match std::os::unix::fs::symlink(target, folder.join(link)) {
                Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                    return Err(error).with_context(cannot);
                }
                _ => {}
            }
        }
        Ok(Self { folder })
    }

    pub fn preload(&self) -> PathBuf {
        self.folder.join(PRELOAD.0)
    }

    pub fn softgpu(&self) -> PathBuf {
        self.folder.join(SOFTGPU.0)
    }
}
