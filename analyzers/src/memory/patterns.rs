//! The lane patterns that one site has shown. A pattern that comes again costs a look-up, not a count.

use omniprobe_events::Space;
use omniprobe_events::record::{Access, Lanes};
use rustc_hash::FxHashMap;

use crate::model::{Figures, Model, Operation};

/// Clean and wasteful patterns each get this many places, so that neither sort crowds out the other.
const PLACES: usize = 64;

/// [`Lanes`] that own their data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum OwnedLanes {
    Strided { base: u64, stride: i64 },
    Offsets { base: u64, offsets: Box<[i32]> },
    Addresses(Box<[u64]>),
}

impl OwnedLanes {
    fn new(lanes: Lanes) -> Self {
        match lanes {
            Lanes::Strided { base, stride } => Self::Strided { base, stride },
            Lanes::Offsets { base, offsets } => Self::Offsets { base, offsets: offsets.into() },
            Lanes::Addresses(addresses) => Self::Addresses(addresses.into()),
        }
    }

    #[inline(always)]
    pub fn borrow(&self) -> Lanes<'_> {
        match *self {
            Self::Strided { base, stride } => Lanes::Strided { base, stride },
            Self::Offsets { base, ref offsets } => Lanes::Offsets { base, offsets },
            Self::Addresses(ref addresses) => Lanes::Addresses(addresses),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub hash: u64,
    pub mask: u64,
    /// Those of the first execution.
    pub lanes: OwnedLanes,
    /// The figures of one execution.
    pub cost: Figures,
    pub executions: u64,
}

/// One thread's view of one site in one space.
pub(super) struct Patterns {
    pub site: u32,
    pub space: Space,
    pub figures: Figures,
    pub patterns: Vec<Pattern>,
    operation: Operation,
    /// The bits of a base address that tell patterns apart: the place in a line, or all of an LDS offset.
    base_bits: u64,
    by_hash: FxHashMap<u64, usize>,
    latest: usize,
    wasteful: usize,
    /// The mask, stride and alignment of the last strided access that was counted, and its cost.
    counted: ([u64; 3], Figures),
}

impl Patterns {
    pub fn new(model: &Model, site: u32, space: Space, operation: Operation) -> Self {
        let line = model.line_bytes(operation.kind);
        Self {
            site,
            space,
            figures: Figures::default(),
            patterns: Vec::new(),
            operation,
            base_bits: if space == Space::Lds { u64::MAX } else { u64::from(line) - 1 },
            by_hash: FxHashMap::default(),
            latest: 0,
            wasteful: 0,
            counted: Default::default(),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, model: &Model, access: &Access) {
        match self.patterns.get_mut(self.latest) {
            Some(pattern) if is_same(pattern, access, self.base_bits) => {
                pattern.executions += 1;
                self.figures += pattern.cost;
            }
            _ => self.add_other(model, access),
        }
    }

    fn add_other(&mut self, model: &Model, access: &Access) {
        let hash = hash(access, self.base_bits);
        let known = self.by_hash.get(&hash).copied();
        if let Some(index) = known.filter(|&index| is_same(&self.patterns[index], access, self.base_bits)) {
            self.latest = index;
            self.patterns[index].executions += 1;
            self.figures += self.patterns[index].cost;
            return;
        }
        let cost = self.cost(model, access);
        self.figures += cost;
        let wasteful = cost.waste() > 0;
        let taken = if wasteful { self.wasteful } else { self.patterns.len() - self.wasteful };
        if taken < PLACES && known.is_none() {
            self.wasteful += usize::from(wasteful);
            self.latest = self.patterns.len();
            self.by_hash.insert(hash, self.latest);
            let lanes = OwnedLanes::new(access.lanes);
            self.patterns.push(Pattern { hash, mask: access.wave.mask, lanes, cost, executions: 1 });
        }
    }

    /// A loop over LDS has more patterns than places, but they mostly differ by a shift that changes no conflict.
    fn cost(&mut self, model: &Model, access: &Access) -> Figures {
        match access.lanes {
            Lanes::Strided { base, stride } if self.space == Space::Lds && access.wave.mask != 0 => {
                let shape = [access.wave.mask, stride as u64, base % 16];
                if self.counted.0 != shape {
                    self.counted = (shape, model.cost(self.operation, access));
                }
                self.counted.1
            }
            _ => model.cost(self.operation, access),
        }
    }
}

#[inline(always)]
fn is_same(pattern: &Pattern, access: &Access, base_bits: u64) -> bool {
    pattern.mask == access.wave.mask
        && match (pattern.lanes.borrow(), access.lanes) {
            (Lanes::Strided { base: a, stride: known }, Lanes::Strided { base: b, stride }) => {
                (a ^ b) & base_bits == 0 && known == stride
            }
            (Lanes::Offsets { base: a, offsets: known }, Lanes::Offsets { base: b, offsets }) => {
                (a ^ b) & base_bits == 0 && known == offsets
            }
            (Lanes::Addresses(known), Lanes::Addresses(addresses)) => known == addresses,
            _ => false,
        }
}

fn hash(access: &Access, base_bits: u64) -> u64 {
    use std::hash::BuildHasher;
    let (base, body): (u64, &[u8]) = match &access.lanes {
        Lanes::Strided { base, stride } => (*base, bytemuck::bytes_of(stride)),
        Lanes::Offsets { base, offsets } => (*base, bytemuck::cast_slice(offsets)),
        Lanes::Addresses(addresses) => (0, bytemuck::cast_slice(addresses)),
    };
    rustc_hash::FxBuildHasher.hash_one((access.wave.mask, base & base_bits, body))
}
