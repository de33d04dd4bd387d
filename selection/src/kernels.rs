//! Which kernels the user asked for.

use omniprobe_codeobj::base_name;
use omniprobe_transport::Kernel;
use omniprobe_transport::control::{Settings, Unchanged};

use crate::names::short_spellings;
use crate::pattern::{Pattern, PatternError, Undecided};

const RUNTIME_PREFIX: &str = "__amd_rocclr_";

/// `-k` and the library filter.
pub struct KernelFilter {
    names: Option<Pattern>,
    names_runtime_kernels: bool,
    excluded_libraries: Vec<Pattern>,
}

impl KernelFilter {
    /// Compiles the patterns in `settings`.
    pub fn new(settings: &Settings) -> Result<Self, PatternError> {
        let pattern = settings.kernels.as_deref();
        let names = |word: &str| pattern.is_some_and(|pattern| pattern.contains(word));
        let libraries = settings.excluded_libraries.iter().map(|path| Pattern::new(path));
        Ok(Self {
            names: pattern.map(Pattern::new).transpose()?,
            // `-k copy` means the program's own copy kernels.
            names_runtime_kernels: ["rocclr", "copyBuffer", "fillBuffer"].into_iter().any(names),
            excluded_libraries: libraries.collect::<Result<_, _>>()?,
        })
    }

    /// Whether `kernel`, which came from the file `library`, is asked for.
    pub fn wants(&self, kernel: &Kernel, library: Option<&str>) -> Result<(), Unchanged> {
        let is_runtimes = kernel.symbol.starts_with(RUNTIME_PREFIX);
        if is_runtimes && !(self.names_runtime_kernels && self.matches(kernel) == Ok(true)) {
            return Err(Unchanged::Runtime);
        }
        if library.is_some_and(|path| self.excludes(path)) {
            return Err(Unchanged::Deselected);
        }
        match self.matches(kernel) {
            Ok(true) => Ok(()),
            Ok(false) => Err(Unchanged::Deselected),
            Err(Undecided) => Err(Unchanged::Skipped(
                "-k takes too many steps on its name, so it is not known whether it matches; \
                 write the pattern without nested repeats, or without look-arounds, \\b and back-references"
                    .into(),
            )),
        }
    }

    /// Whether the library filter names the file at `path`.
    pub fn excludes(&self, path: &str) -> bool {
        self.excluded_libraries.iter().any(|pattern| pattern.is_in(path) == Ok(true))
    }

    fn matches(&self, kernel: &Kernel) -> Result<bool, Undecided> {
        let Some(pattern) = &self.names else { return Ok(true) };
        let displayed = kernel.display_name();
        let mut spellings = vec![base_name(&kernel.name), &kernel.name, &displayed];
        // `^(?!.*cub::)` rejects `cub::scan`, and must not take it back as `scan`.
        if !pattern.is_negative() {
            spellings.extend(short_spellings(&kernel.name));
        }
        spellings.sort_unstable_by_key(|spelling| (spelling.len(), *spelling));
        spellings.dedup();
        // The short ones come first, and what is too long to decide only gets longer.
        spellings.into_iter().map(|name| pattern.is_in(name)).find(|found| *found != Ok(false)).unwrap_or(Ok(false))
    }
}

#[cfg(test)]
mod tests {
    use omniprobe_transport::Gpu;

    use super::*;

    const FILL: &str = "_ZN3lib2ns4fillIfEEvPT_";

    fn wanted(pattern: &str, symbol: &str) -> Result<(), Unchanged> {
        let gpu = Gpu { architecture: "gfx942".into(), ..Gpu::default() };
        let kernel =
            Kernel { symbol: symbol.into(), name: omniprobe_codeobj::demangle(symbol), gpu, ..Kernel::default() };
        let settings = Settings { kernels: Some(pattern.into()), ..Settings::default() };
        KernelFilter::new(&settings).unwrap().wants(&kernel, None)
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
    fn a_template_is_named_with_or_without_each_of_its_parts() {
        for name in
            ["fill", "ns::fill", "lib::ns::fill", "fill<float>", r"fill<float>\(float\*\)", "void lib::ns::fill"]
        {
            assert_eq!(wanted(&format!("^{name}$"), FILL), Ok(()), "{name}");
        }
        for name in ["ill", "float", "ns", "lib::fill", "fill<int>", "void"] {
            assert_eq!(wanted(&format!("^{name}$"), FILL), Err(Unchanged::Deselected), "{name}");
        }
    }

    #[test]
    fn what_a_pattern_rejects_is_not_taken_back_under_a_shorter_name() {
        for pattern in ["^(?!.*ns::)", "^(?!.*float)", "(?<!ns::)fill"] {
            assert_eq!(wanted(pattern, FILL), Err(Unchanged::Deselected), "{pattern}");
        }
        assert_eq!(wanted("^(?!.*int)", FILL), Ok(()));
    }

    #[test]
    fn a_name_that_cannot_be_decided_is_skipped_with_the_cure() {
        let Err(Unchanged::Skipped(why)) = wanted(r"^(.*)*\1x$", &"a".repeat(3000)) else { panic!() };
        assert!(why.contains("without nested repeats"));
    }

    #[test]
    fn the_runtimes_kernels_must_be_named() {
        assert_eq!(wanted("copy", "__amd_rocclr_copyBuffer"), Err(Unchanged::Runtime));
        assert_eq!(wanted("rocclr_copy", "__amd_rocclr_copyBuffer"), Ok(()));
    }
}
