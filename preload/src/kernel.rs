//! Which kernels and dispatches the user asked for.

use std::sync::atomic::{AtomicU64, Ordering};

use omniprobe_transport::Kernel;
use omniprobe_transport::control::{DispatchChoice, Settings, Unchanged};
use regress::Regex;

const RUNTIME_PREFIX: &str = "__amd_rocclr_";

/// The daemon's settings, ready to be applied.
pub struct Selection {
    instrument: bool,
    kernels: Option<Regex>,
    names_runtime_kernels: bool,
    excluded_libraries: Vec<Regex>,
    dispatches: DispatchChoice,
}

/// A loaded kernel's standing with the user's options.
pub struct KnownKernel {
    /// Its id in control messages.
    pub id: u64,
    /// `Err` if none of its dispatches is to be instrumented.
    pub wanted: Result<(), Unchanged>,
    dispatches: DispatchChoice,
    launches: AtomicU64,
}

impl Selection {
    pub fn new(settings: &Settings) -> Result<Self, regress::Error> {
        let pattern = settings.kernels.as_deref();
        let names = |word: &str| pattern.is_some_and(|pattern| pattern.contains(word));
        Ok(Self {
            instrument: settings.instrument,
            kernels: pattern.map(Regex::new).transpose()?,
            // `-k copy` means the program's own copy kernels.
            names_runtime_kernels: ["rocclr", "copyBuffer", "fillBuffer"].into_iter().any(names),
            excluded_libraries: settings
                .excluded_libraries
                .iter()
                .map(|path| Regex::new(path))
                .collect::<Result<_, _>>()?,
            dispatches: settings.dispatches,
        })
    }

    pub fn know(&self, id: u64, kernel: &Kernel, library: Option<&str>) -> KnownKernel {
        let names = [&kernel.display_name(), &kernel.name, omniprobe_codeobj::base_name(&kernel.name)];
        let matches = self.kernels.as_ref().is_none_or(|regex| names.iter().any(|name| regex.find(name).is_some()));
        let excluded =
            library.is_some_and(|path| self.excluded_libraries.iter().any(|regex| regex.find(path).is_some()));
        let wanted = if kernel.symbol.starts_with(RUNTIME_PREFIX) && !(self.names_runtime_kernels && matches) {
            Err(Unchanged::Runtime)
        } else if self.instrument && matches && !excluded {
            Ok(())
        } else {
            Err(Unchanged::Deselected)
        };
        KnownKernel { id, wanted, dispatches: self.dispatches, launches: AtomicU64::new(0) }
    }
}

impl KnownKernel {
    /// Counts a launch, and says whether it is to be instrumented.
    pub fn choose(&self) -> Result<(), Unchanged> {
        self.wanted.clone()?;
        let launch = self.launches.fetch_add(1, Ordering::Relaxed) + 1;
        let chosen = match self.dispatches {
            DispatchChoice::All => true,
            DispatchChoice::Range { start, end } => (start..end).contains(&launch),
            DispatchChoice::Random => fastrand::Rng::with_seed(crate::process::now()).u32(..100) == 0,
        };
        if chosen { Ok(()) } else { Err(Unchanged::Deselected) }
    }
}

#[cfg(test)]
mod tests {
    use omniprobe_transport::Gpu;

    use super::*;

    fn know(settings: Settings, symbol: &str) -> KnownKernel {
        let gpu = Gpu { architecture: "gfx942".into(), ..Gpu::default() };
        let kernel =
            Kernel { symbol: symbol.into(), name: omniprobe_codeobj::demangle(symbol), gpu, ..Kernel::default() };
        Selection::new(&Settings { instrument: true, ..settings }).unwrap().know(1, &kernel, None)
    }

    fn wanted(pattern: &str, symbol: &str) -> Result<(), Unchanged> {
        know(Settings { kernels: Some(pattern.into()), ..Settings::default() }, symbol).wanted
    }

    #[test]
    fn anchored_patterns_match_every_spelling_of_the_name() {
        for pattern in [r"^copy$", r"^copy\(float\*, int\)$", r"^copy\(float\*,\ int\)\ \[clone\ \.kd\]$"] {
            assert_eq!(wanted(pattern, "_Z4copyPfi"), Ok(()), "{pattern}");
            assert_eq!(wanted(pattern, "_Z5copy2Pfi"), Err(Unchanged::Deselected), "{pattern}");
        }
        assert_eq!(wanted(r"^add\.kd$", "add"), Ok(()));
    }

    #[test]
    fn the_runtimes_kernels_must_be_named() {
        assert_eq!(wanted("copy", "__amd_rocclr_copyBuffer"), Err(Unchanged::Runtime));
        assert_eq!(wanted("rocclr_copy", "__amd_rocclr_copyBuffer"), Ok(()));
    }

    #[test]
    fn random_takes_about_one_in_a_hundred() {
        let kernel = know(Settings { dispatches: DispatchChoice::Random, ..Settings::default() }, "k");
        let chosen = (0..100_000).filter(|_| kernel.choose().is_ok()).count();
        assert!((700..1300).contains(&chosen), "{chosen}");
    }
}
