//! Decides where probes go, and numbers their sites and counters.

use std::collections::BTreeMap;

use omniprobe_transport::{
    AccessSite, BlockSite, IsaAccess, Location, Probes, SharedArray, Site, SiteKind, SiteTable, Space, Stretch,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::abi::{Counted, Counter, Counters};
use super::access::{Access, Touch, cached_copy_site, touch};
use super::addresses::{Fact, Facts};
use super::copies::{self, BulkCopy};
use super::merge::{self, Found};
use super::places::Places;
use super::program::{Function, Program, Reach};
use super::sharing::{Count, Operands, Sharing};
use super::statement::{Instruction, Statement};
use super::token::{Binding, Name, Token, has_word};
use super::unit::{SymbolKind, Variable, declared};
use super::values::Values;
use super::{Options, increments};
use crate::sites::{ScopeRule, SiteBuilder};

/// Code to put before a statement.
#[derive(Debug)]
pub enum Probe<'a> {
    LeaveBlock {
        site: u32,
    },
    EnterBlock,
    Send {
        access: Access<'a>,
        site: u32,
    },
    Count(Count<'a>),
    /// Copies are counted on the device even if accesses are sent.
    Copy {
        copy: BulkCopy<'a>,
        counter: u32,
    },
    /// So are the conflicts of a `cp.async.ca` in L1, which depend on both its accesses.
    CachedCopy {
        accesses: Box<[Access<'a>; 2]>,
        counter: u32,
    },
}

#[derive(Default)]
pub struct Plan<'a> {
    pub sites: SiteTable,
    pub counters: Counters,
    /// One for each block site.
    pub stretches: Vec<Stretch>,
    /// For each function, the probes by the index of the statement that they precede.
    pub probes: Vec<BTreeMap<usize, Vec<Probe<'a>>>>,
}

pub fn plan<'a>(program: &'a Program, reach: &Reach<'a>, options: &Options) -> Plan<'a> {
    let (mut plan, mut sites) = (Plan::default(), SiteBuilder::new(ScopeRule::nvidia(options.scope)));
    let loads_tensors = reach.functions.iter().any(|function| copies::loads_tensors(&function.body));
    for function in &reach.functions {
        let unit = &program.units[function.definition.unit];
        let (arrays, addresses) = shared_arrays(program, reach, function);
        let facts = Facts::new(&function.body, addresses);
        let mut planner = Planner {
            counters: &mut plan.counters,
            stretches: &mut plan.stretches,
            sites: &mut sites,
            options,
            places: Places::new(unit, function.definition.name),
            increments: increments::find(&function.body, &facts, program.machine),
            facts,
            arrays,
            loads_tensors,
            probes: BTreeMap::new(),
            writes: FxHashMap::default(),
            values: Values::new(function),
            stretch: Vec::new(),
            block: None,
            blocks: 0,
        };
        planner.walk(&function.body);
        let probes = planner.probes;
        plan.probes.push(probes);
    }
    Plan { sites: sites.finish(), ..plan }
}

/// The shared arrays that a function can name, and what is known of their addresses.
fn shared_arrays<'a>(
    program: &'a Program,
    reach: &Reach<'a>,
    function: &Function<'a>,
) -> (Vec<Variable<'a>>, FxHashMap<Name<'a>, Fact>) {
    let (mut arrays, mut addresses) = (Vec::new(), FxHashMap::default());
    for found in reach.symbols.iter().filter(|found| matches!(found.symbol.kind, SymbolKind::Shared)) {
        let head: Vec<_> = program.units[found.unit].tokens(&found.symbol.head).collect();
        for array in declared(&head).into_iter().filter(|array| array.name == found.name) {
            addresses.insert((array.name, Binding::Free), Fact::new(0, array.alignment.ilog2(), Some(arrays.len())));
            arrays.push(array);
        }
    }
    // ptxas lays a kernel's own arrays out in order, and makes use of the alignment that happens to result.
    let is_laid_out = reach.functions.len() == 1 && arrays.iter().all(|array| array.bytes == 0);
    let mut end = 0u32;
    for statement in &function.body {
        let Statement::Directive(tokens) = statement else { continue };
        for array in if has_word(&tokens[..1], "shared") { declared(tokens) } else { Vec::new() } {
            let start = end.checked_next_multiple_of(array.alignment).unwrap_or(0);
            let known_bits = if is_laid_out { 7 } else { array.alignment.ilog2() };
            addresses.insert((array.name, Binding::Variable), Fact::new(start, known_bits, Some(arrays.len())));
            arrays.push(array);
            end = start.saturating_add(array.bytes);
        }
    }
    (arrays, addresses)
}

struct Planner<'a, 'b, 's> {
    counters: &'b mut Counters,
    stretches: &'b mut Vec<Stretch>,
    sites: &'b mut SiteBuilder<'s>,
    options: &'b Options<'b>,
    places: Places<'a>,
    facts: Facts<'a>,
    increments: FxHashSet<usize>,
    arrays: Vec<Variable<'a>>,
    loads_tensors: bool,
    probes: BTreeMap<usize, Vec<Probe<'a>>>,
    writes: FxHashMap<Name<'a>, u32>,
    values: Values<'a>,
    /// Accesses since the last point at which lanes may have parted or joined.
    stretch: Vec<Found<'a>>,
    /// The block being read: its first statement, its site and what it holds.
    block: Option<(usize, Site, BlockSite, Stretch)>,
    blocks: u32,
}

impl<'a> Planner<'a, '_, '_> {
    fn walk(&mut self, body: &[Statement<'a>]) {
        let targets: FxHashSet<&str> = body
            .iter()
            .flat_map(|statement| match statement {
                Statement::Instruction(instruction) if instruction.ends_block() => &instruction.tokens[..],
                Statement::Directive(tokens) if tokens[0].text == ".branchtargets" => tokens,
                _ => &[],
            })
            .map(|token| token.text)
            .collect();
        for (index, statement) in body.iter().enumerate() {
            match statement {
                Statement::Label(label) if targets.contains(label) => {
                    self.end_block(index);
                    self.values.pass_label();
                }
                Statement::Place(tokens, comment) => self.places.read(tokens, comment),
                Statement::Instruction(instruction) => self.read(index, instruction),
                _ => {}
            }
        }
        self.end_block(body.len());
    }

    fn read(&mut self, index: usize, instruction: &Instruction<'a>) {
        if self.options.probes.contains(Probes::BLOCKS) {
            self.add_to_block(index, instruction);
        }
        if self.options.probes.contains(Probes::ACCESSES) {
            if let Some(copy) = copies::find(instruction, self.loads_tensors) {
                self.add_copy(index, copy);
            }
            match touch(instruction) {
                Touch::Nothing => {}
                Touch::Uncovered(name) => self.sites.add_uncovered(name),
                Touch::Accesses(accesses) => {
                    if let (&[read, write], true) = (&accesses[..], instruction.has("ca")) {
                        self.add_cached_copy(index, [read, write]);
                    }
                    accesses.into_iter().for_each(|access| self.add_access(index, access));
                }
            }
        }
        for result in instruction.results() {
            *self.writes.entry(result.name()).or_default() += 1;
        }
        self.values.read(instruction);
        if instruction.ends_block() {
            self.end_block(index);
        } else if matches!(instruction.operation(), "call" | "bar" | "barrier" | "membar" | "fence" | "mbarrier") {
            self.end_stretch();
        }
    }

    fn add_to_block(&mut self, index: usize, instruction: &Instruction) {
        // A jump that follows a conditional one is no block to the user.
        if self.block.is_none() && !instruction.ends_block() {
            let block = BlockSite { index: self.blocks, ..BlockSite::default() };
            self.block = Some((index, self.places.site(SiteKind::default()), block, Stretch::default()));
            self.blocks += 1;
        }
        if let Some((_, site, block, stretch)) = &mut self.block {
            *stretch.instructions.entry(instruction.opcode.into()).or_default() += 1;
            *block.instructions.entry(instruction.operation().into()).or_default() += 1;
            let alongside =
                |place: &&Location| (&place.file, &place.function) == (&site.location.file, &site.location.function);
            block.end_line = block.end_line.max(self.places.now.iter().find(alongside).map_or(0, |place| place.line));
        }
    }

    fn end_block(&mut self, end: usize) {
        self.end_stretch();
        let Some((start, site, block, mut stretch)) = self.block.take() else { return };
        if let Some(site) = self.sites.add(Site { kind: SiteKind::Block(block), ..site }) {
            stretch.anchors = vec![vec![site]];
            self.stretches.push(stretch);
            self.probes.entry(start).or_default().insert(0, Probe::EnterBlock);
            self.probes.entry(end).or_default().push(Probe::LeaveBlock { site });
        }
    }

    fn add_copy(&mut self, statement: usize, copy: BulkCopy<'a>) {
        let known = copy.size.integer().map(|size| size as u32).or(self.facts.of(Some(copy.size)).value());
        let bytes = known.unwrap_or(0);
        let isa = Some(IsaAccess { mnemonic: copy.name.into(), bytes });
        let kind = SiteKind::Access(AccessSite { kind: copy.kind, bytes, isa, ..AccessSite::default() });
        let Some(site) = self.sites.add(self.places.site(kind)) else { return };
        self.probes.entry(statement).or_default().push(Probe::Copy { copy, counter: self.counters.0.len() as u32 });
        self.counters.0.push(Counter { what: Counted::Copies, sites: vec![(site, 0)] });
    }

    fn add_cached_copy(&mut self, statement: usize, accesses: [Access<'a>; 2]) {
        let Some(site) = self.sites.add(self.places.site(cached_copy_site(accesses[0].bytes))) else { return };
        let probe = Probe::CachedCopy { accesses: accesses.into(), counter: self.counters.0.len() as u32 };
        self.probes.entry(statement).or_default().push(probe);
        self.counters.0.push(Counter { what: Counted::Shared, sites: vec![(site, 0)] });
    }

    fn add_access(&mut self, statement: usize, mut access: Access<'a>) {
        if access.space == Some(Space::Scratch)
            && (self.options.count || !self.options.probes.contains(Probes::SCRATCH))
        {
            return;
        }
        let value = |token: Token<'a>| (token.name(), self.writes.get(&token.name()).copied().unwrap_or(0));
        let inputs =
            (access.address.base.map(value), access.guard.map(|guard| (value(guard.predicate), guard.negated)));
        let operands = Operands {
            base: access.address.base.map(|base| self.values.of(base)).unwrap_or_default(),
            guard: access.guard.map(|guard| (self.values.of(guard.predicate), guard.negated)),
        };
        let site = self.places.site(SiteKind::default());
        access.is_increment = access.space == Some(Space::Lds) && self.increments.contains(&statement);
        self.stretch.push(Found { access, inputs, operands, merged_from: None, statement, site });
    }

    fn end_stretch(&mut self) {
        let mut stretch = std::mem::take(&mut self.stretch);
        merge::merge(&mut stretch, &self.facts);
        let mut sharing = Sharing::default();
        for Found { access, operands, merged_from, statement, site, .. } in stretch {
            let base = self.facts.of(access.address.base);
            let array = base.array.map(|index| self.arrays[index]).map(|array| {
                let element_bytes = array.alignment.min(merged_from.unwrap_or(access.bytes));
                let row_bytes =
                    base.row_bytes(element_bytes).filter(|&row| array.bytes.is_multiple_of(row)).unwrap_or(0);
                SharedArray { name: array.name.into(), bytes: array.bytes, element_bytes, row_bytes }
            });
            let isa = access.is_increment.then(|| IsaAccess { mnemonic: IsaAccess::INCREMENT.into(), bytes: 4 });
            let kind = AccessSite { kind: access.kind, bytes: access.bytes, ir_bytes: merged_from, isa, array };
            let Some(site) = self.sites.add(Site { kind: SiteKind::Access(kind), ..site }) else { continue };
            if self.options.count {
                sharing.add(self.counters, statement, site, access, operands);
            } else {
                self.probes.entry(statement).or_default().push(Probe::Send { access, site });
            }
        }
        for (statement, count) in sharing.probes {
            self.probes.entry(statement).or_default().push(Probe::Count(count));
        }
    }
}
