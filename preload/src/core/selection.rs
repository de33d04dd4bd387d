//! Which kernels and dispatches the user asked for.

use std::sync::Mutex;

use omniprobe_transport::Kernel;
use omniprobe_transport::control::{DispatchChoice, Settings, Unchanged};
use regress::Regex;

use super::guard::lock;

const RUNTIME_PREFIX: &str = "__amd_rocclr_";

/// The daemon's settings, ready to be applied.
pub struct Selection {
    instrument: bool,
    kernels: Option<Regex>,
    names_runtime_kernels: bool,
    excluded_libraries: Vec<Regex>,
    dispatches: DispatchChoice,
    /// Our own, since a thread's generator would repeat itself in the children of a fork.
    random: Mutex<fastrand::Rng>,
}

impl Selection {
    pub fn new(settings: &Settings, seed: u64) -> Result<Self, regress::Error> {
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
            random: Mutex::new(fastrand::Rng::with_seed(seed)),
        })
    }

    /// Whether any dispatch of `kernel`, which came from the file `library`, is to be instrumented.
    pub fn wants(&self, kernel: &Kernel, library: Option<&str>) -> Result<(), Unchanged> {
        let names = [&kernel.display_name(), &kernel.name, omniprobe_codeobj::base_name(&kernel.name)];
        let matches = self.kernels.as_ref().is_none_or(|regex| names.iter().any(|name| regex.find(name).is_some()));
        if kernel.symbol.starts_with(RUNTIME_PREFIX) && !(self.names_runtime_kernels && matches) {
            Err(Unchanged::Runtime)
        } else if self.instrument && matches && !library.is_some_and(|path| self.excludes(path)) {
            Ok(())
        } else {
            Err(Unchanged::Deselected)
        }
    }

    /// Whether the library filter names the file at `path`.
    pub fn excludes(&self, path: &str) -> bool {
        self.excluded_libraries.iter().any(|regex| regex.find(path).is_some())
    }

    /// Whether a wanted kernel's dispatch of this `number`, counted from 1, is to be instrumented.
    pub fn chooses(&self, number: u64) -> bool {
        match self.dispatches {
            DispatchChoice::All => true,
            DispatchChoice::Range { start, end } => (start..end).contains(&number),
            DispatchChoice::Random => lock(&self.random).u32(..100) == 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use omniprobe_transport::Gpu;

    use super::*;

    fn wanted(pattern: &str, symbol: &str) -> Result<(), Unchanged> {
        let gpu = Gpu { architecture: "gfx942".into(), ..Gpu::default() };
        let kernel =
            Kernel { symbol: symbol.into(), name: omniprobe_codeobj::demangle(symbol), gpu, ..Kernel::default() };
        let settings = Settings { instrument: true, kernels: Some(pattern.into()), ..Settings::default() };
        Selection::new(&settings, 0).unwrap().wants(&kernel, None)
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
        let settings = Settings { dispatches: DispatchChoice::Random, ..Settings::default() };
        let selection = Selection::new(&settings, 7).unwrap();
        let chosen = (1..=100_000).filter(|&number| selection.chooses(number)).count();
        assert!((700..1300).contains(&chosen), "{chosen}");
    }
}
