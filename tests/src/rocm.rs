//! The releases of ROCm that tests run on, and the compilers that go with them.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::tool;

/// One of the compilers that `scripts/setup` installs.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Clang {
    V19,
    V22,
    /// The newest that Debian served when the toolchain was installed.
    Newest,
}

impl Clang {
    /// A program from this compiler's `bin` folder, such as `clang++` or `llvm-mc`.
    pub fn program(self, name: &str) -> PathBuf {
        let part = match self {
            Self::V19 => "llvm19",
            Self::V22 => "llvm22",
            Self::Newest => "llvm_newest",
        };
        tool(part).join("bin").join(name)
    }

    /// The release to use with this compiler, in place of `wanted`. The newest cannot compile the headers of HIP 6.
    pub(crate) fn rocm(self, wanted: Rocm) -> Rocm {
        if self == Self::Newest { Rocm::V7 } else { wanted }
    }

    /// The flags that find the headers and device libraries of [`Rocm::chosen`].
    pub fn hip_flags(self) -> Vec<OsString> {
        self.rocm(Rocm::chosen()).compile_flags(self)
    }

    /// The flags that link the HIP runtime of [`Rocm::chosen`].
    pub fn link_flags(self) -> Vec<OsString> {
        self.rocm(Rocm::chosen()).link_flags()
    }
}

/// A release of ROCm: its HIP, ROCr, headers and device libraries.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Rocm {
    V6,
    V7,
    /// With hipBLASLt, MIOpen and others of AMD's libraries too.
    V7WithLibraries,
}

impl Rocm {
    /// The release that a test gets unless it names one: 6, or what `$OMNIPROBE_TEST_ROCM` says.
    pub fn chosen() -> Self {
        match std::env::var("OMNIPROBE_TEST_ROCM").as_deref() {
            Err(_) | Ok("6") => Self::V6,
            Ok("7") => Self::V7,
            Ok(other) => panic!("OMNIPROBE_TEST_ROCM is {other:?}; set it to 6 or 7"),
        }
    }

    /// The folder that holds its `bin`, `include` and `lib`.
    pub fn path(self) -> PathBuf {
        tool(match self {
            Self::V6 => "rocm",
            Self::V7 => "rocm7",
            Self::V7WithLibraries => "amdlibs",
        })
    }

    /// The compiler whose LLVM this release comes with.
    pub fn clang(self) -> Clang {
        if self == Self::V6 { Clang::V19 } else { Clang::V22 }
    }

    /// The flags with which `clang` finds HIP's headers and device libraries.
    pub fn compile_flags(self, clang: Clang) -> Vec<OsString> {
        let path = self.path();
        let mut flags =
            vec![format!("--rocm-path={}", path.display()).into(), "-isystem".into(), path.join("include").into()];
        match (self, clang) {
            (Self::V6, Clang::V19) => {}
            // HIP 6's headers use a macro that later compilers no longer define.
            (Self::V6, _) => flags.push("-D__AMDGCN_WAVEFRONT_SIZE=64".into()),
            // ROCm 7's device libraries are in a bitcode that clang 19 cannot read.
            (_, Clang::V19) => {
                let libraries = Self::V6.path().join("amdgcn/bitcode");
                flags.push(format!("--rocm-device-lib-path={}", libraries.display()).into());
            }
            _ => {}
        }
        flags
    }

    /// The flags with which a program finds this release's libraries, when it is linked and when it runs.
    pub fn library_flags(self) -> Vec<OsString> {
        let lib = self.path().join("lib");
        let lib = lib.display();
        let mut flags = vec![format!("-L{lib}"), format!("-Wl,-rpath,{lib}")];
        if self != Self::V6 {
            flags.extend([
                // Debian's libraries need its newer glibc, so the program starts through Debian's loader, and its
                // search path holds for the libraries that they load in turn.
                format!("-Wl,--dynamic-linker={lib}/ld-linux-x86-64.so.2"),
                "-Wl,--disable-new-dtags,--allow-shlib-undefined".into(),
            ]);
        }
        flags.into_iter().map(OsString::from).collect()
    }

    /// The flags that link the HIP runtime.
    pub fn link_flags(self) -> Vec<OsString> {
        [self.library_flags(), vec!["-lamdhip64".into()]].concat()
    }
}
