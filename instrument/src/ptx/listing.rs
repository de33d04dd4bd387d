//! What the driver finds in a cubin, a fatbin or a file of PTX. It has no call that lists a module's variables.

use std::collections::BTreeSet;

use omniprobe_codeobj::cubin_names;
use omniprobe_codeobj::fatbin::{self, Kind};
use omniprobe_transport::text;

use super::unit::{SymbolKind, Unit};

/// Raw symbols, from all the code in a file that one GPU can run.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    pub kernels: BTreeSet<String>,
    pub variables: BTreeSet<String>,
    /// The functions that it calls and the driver supplies, such as `vprintf`.
    pub imports: BTreeSet<String>,
    /// The sources that its lines name.
    pub files: BTreeSet<String>,
}

impl Listing {
    /// `gpu` is a name such as `sm_90`. What cannot be read is left out.
    pub fn read(binary: &[u8], gpu: &str) -> Self {
        let architecture: u32 = gpu.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(0);
        let mut listing = Self::default();
        let Ok(entries) = fatbin::entries(binary) else {
            listing.add(binary);
            return listing;
        };
        for entry in entries.into_iter().filter(|entry| entry.architecture <= architecture) {
            let is_same_family = entry.architecture / 10 == architecture / 10;
            if entry.kind == Kind::Ptx || entry.kind == Kind::Cubin && is_same_family {
                entry.contents().iter().for_each(|code| listing.add(code));
            }
        }
        listing
    }

    fn add(&mut self, code: &[u8]) {
        if code.starts_with(b"\x7fELF") {
            let (names, spelled) = (cubin_names::read(code), |name: &Vec<u8>| text::from_bytes(name));
            self.kernels.extend(names.kernels.iter().map(spelled));
            self.variables.extend(names.variables.iter().map(spelled));
            self.imports.extend(names.imports.iter().map(spelled));
            self.files.extend(names.files.iter().map(spelled));
        } else if let Ok(unit) = Unit::parse(code) {
            self.files.extend(unit.files.into_values());
            for (name, symbol) in unit.symbols {
                match symbol.kind {
                    SymbolKind::Function { is_kernel: true, body: Some(_) } => _ = self.kernels.insert(name),
                    SymbolKind::Function { body: None, .. } => _ = self.imports.insert(name),
                    SymbolKind::Variable { defined: true } => _ = self.variables.insert(name),
                    _ => {}
                }
            }
        }
    }
}
