//! Finds the two files of NVIDIA's that patching needs, in a CUDA toolkit, a conda environment or NVIDIA's wheels.

use std::env;
use std::path::{Path, PathBuf};

/// One of those files.
pub struct Tool {
    pub name: &'static str,
    /// If this is set, it names the only file that is tried.
    pub variable: &'static str,
    /// The wheel that has it for CUDA 13 and later.
    package: &'static str,
    /// The wheel that has it for CUDA 12.
    older_package: &'static str,
    /// Where it may be within a toolkit or a folder of Python packages. A `*` ends a folder's name.
    folders: &'static [&'static str],
}

/// The library of the Sanitizer API.
pub const SANITIZER: Tool = Tool {
    name: "libsanitizer-public.so",
    variable: "OMNIPROBE_SANITIZER",
    package: "nvidia-cuda-sanitizer-api",
    older_package: "nvidia-cuda-sanitizer-api-cu12",
    folders: &[
        "compute-sanitizer",
        // The wheel has it in the first of these since 13.4, and in the second before.
        "nvidia/cu*/compute-sanitizer",
        "nvidia/cu*/lib",
        "nvidia/cuda_sanitizer_api/*",
        "lib/nvidia-cuda-toolkit/*",
    ],
};

/// The assembler. The driver's own cannot make patches.
pub const PTXAS: Tool = Tool {
    name: "ptxas",
    variable: "OMNIPROBE_PTXAS",
    package: "nvidia-cuda-nvcc",
    older_package: "nvidia-cuda-nvcc-cu12",
    folders: &["bin", "nvidia/cu*/bin", "triton/backends/nvidia/bin"],
};

impl Tool {
    /// Every copy that there is, best first. `packages` are folders of Python packages that the program uses.
    pub fn find(&self, packages: &[PathBuf]) -> Vec<PathBuf> {
        match env::var_os(self.variable).filter(|path| !path.is_empty()) {
            Some(path) => Path::new(&path).canonicalize().into_iter().collect(),
            None => self.find_in(&[packages, &usual_roots()].concat()),
        }
    }

    fn find_in(&self, roots: &[PathBuf]) -> Vec<PathBuf> {
        let folders = roots.iter().flat_map(|root| self.folders.iter().flat_map(|folder| expand(root, folder)));
        let mut found = Vec::new();
        for path in folders.filter_map(|folder| folder.join(self.name).canonicalize().ok()) {
            if !found.contains(&path) {
                found.push(path);
            }
        }
        found
    }

    /// What to say when [`Self::find`] finds nothing. `driver` is the CUDA version that the driver supports, as 13000.
    pub fn missing(&self, driver: Option<i32>) -> String {
        if let Some(path) = env::var_os(self.variable).filter(|path| !path.is_empty()) {
            return format!("{} names {}, which does not exist", self.variable, path.display());
        }
        let package = match driver.map(|version| (version / 1000, version % 1000 / 10)) {
            Some((..13, _)) => self.older_package.into(),
            Some((major, minor)) => format!("'{}<{major}.{}'", self.package, minor + 1),
            None => self.package.into(),
        };
        format!("{} was not found; run `pip install {package}`, or name it in {}", self.name, self.variable)
    }
}

/// Toolkits and environments that the variables name, those of the programs on `PATH`, and the system's.
fn usual_roots() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter_map(|folder| folder.parent().map(Path::to_owned));
    let users = env::home_dir().map(|home| home.join(".local"));
    let systems =
        ["usr/local/cuda", "usr/local/cuda-*", "opt/cuda"].into_iter().flat_map(|it| expand("/".as_ref(), it));
    // A relative folder would be wherever the program happens to be.
    let prefixes = named.map(PathBuf::from).chain(on_path).chain(users).chain(systems).filter(|it| it.is_absolute());
    let with_packages = |prefix: PathBuf| {
        let packages = ["site", "dist"].map(|kind| expand(&prefix, &format!("lib/python3*/{kind}-packages")));
        [vec![prefix], packages.concat()].concat()
    };
    prefixes.flat_map(with_packages).collect()
}

/// The paths below `root` that fit `pattern`, those with later names first.
fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![root.to_owned()], |folders, part| {
        let Some(start) = part.strip_suffix('*') else { return folders.iter().map(|it| it.join(part)).collect() };
        let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let fitting = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()));
        let mut paths: Vec<_> = fitting.map(|entry| entry.path()).collect();
        paths.sort_by(|a, b| b.cmp(a));
        paths
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_copy_is_found_once_in_wheels_and_toolkits() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let folders = [
            "site/nvidia/cuda_sanitizer_api/compute-sanitizer",
            "site/nvidia/cu13/compute-sanitizer",
            "site/nvidia/cuda_sanitizer_api/lib",
            "site/nvidia/cu13/lib",
            "cuda/compute-sanitizer",
        ];
        let files = folders.map(|folder| root.join(folder).join(SANITIZER.name));
        for file in &files {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let roots = ["site", "absent", "cuda", "site"].map(|folder| root.join(folder));
        assert_eq!(SANITIZER.find_in(&roots), files);
        assert_eq!(PTXAS.find_in(&roots), [] as [PathBuf; 0]);
    }

    #[test]
    fn the_wheel_that_is_named_suits_the_driver() {
        let tool = Tool { variable: "OMNIPROBE_NEVER_SET", ..SANITIZER };
        assert!(tool.missing(Some(12080)).contains("`pip install nvidia-cuda-sanitizer-api-cu12`"));
        assert!(tool.missing(Some(13000)).contains("`pip install 'nvidia-cuda-sanitizer-api<13.1'`"));
    }
}
