//! What a function is compiled for. A function can call only one that has waves of its own size, and on Radeon each
//! function chooses its size, so a module has one copy of the probe for each size that it uses.

use std::collections::BTreeMap;

use omniprobe_arch::{Architecture, Feature};

use crate::ir::{Function, Module};

const FEATURES: &str = "\"target-features\"";

#[derive(Clone, Debug)]
pub(super) struct Processor {
    /// The attributes that name the GPU and its features.
    pub attributes: String,
    /// Ends the names of the probe's functions. It is empty for the GPU's usual size of wave.
    pub suffix: &'static str,
}

/// The processors of a module's functions, by their suffixes.
pub(super) struct Processors<'m, 'a> {
    module: &'m Module<'a>,
    has_two_wave_sizes: bool,
    first: &'m Function<'a>,
    by_suffix: BTreeMap<&'static str, Processor>,
}

impl<'m, 'a> Processors<'m, 'a> {
    /// `first` stands for functions that are only declared, and name no features.
    pub fn new(
        module: &'m Module<'a>,
        gpu: &Architecture,
        first: &'m Function<'a>,
        others: impl Iterator<Item = &'m Function<'a>>,
    ) -> Self {
        let has_two_wave_sizes = gpu.has(Feature::TwoWaveSizes);
        let mut processors = Self { module, has_two_wave_sizes, first, by_suffix: BTreeMap::new() };
        for function in std::iter::once(first).chain(others) {
            let suffix = processors.suffix(function);
            let attribute = |key| module.attribute(function, key).map(|value| format!("{key}={value} "));
            let attributes = || ["\"target-cpu\"", FEATURES].into_iter().filter_map(attribute).collect();
            processors.by_suffix.entry(suffix).or_insert_with(|| Processor { attributes: attributes(), suffix });
        }
        processors
    }

    fn suffix(&self, function: &Function<'a>) -> &'static str {
        let features = match self.module.attribute(function, FEATURES) {
            None if function.body.is_none() => self.module.attribute(self.first, FEATURES),
            own => own,
        };
        let is_wide = self.has_two_wave_sizes && features.is_some_and(|features| features.contains("+wavefrontsize64"));
        if is_wide { ".wave64" } else { "" }
    }

    pub fn of(&self, function: &Function<'a>) -> &Processor {
        self.by_suffix.get(self.suffix(function)).unwrap_or_else(|| &self.by_suffix[self.suffix(self.first)])
    }

    pub fn all(&self) -> impl Iterator<Item = &Processor> {
        self.by_suffix.values()
    }
}
