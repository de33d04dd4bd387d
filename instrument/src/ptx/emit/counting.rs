//! Writes the probes that count on the device, and the code that begins and ends a function's sums.

use std::collections::BTreeMap;
use std::ops::Range;

use omniprobe_arch::BANK_BYTES;
use omniprobe_transport::{AccessKind, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Writer, line};
use crate::device::{self, WARP_LANES};
use crate::ptx::abi::{EXAMPLE_FUNCTION, PROBE_PREFIX};
use crate::ptx::access::{Access, Condition};
use crate::ptx::copies::BulkCopy;
use crate::ptx::inline::Library;
use crate::ptx::plan::{Plan, Probe};
use crate::ptx::program::Reach;
use crate::ptx::statement::{Instruction, Statement};
use crate::ptx::sums::CLAIMED;

/// With more, the time to compile the quick probes outweighs what they save.
const MOST_QUICK_COUNTERS: usize = 512;
pub const CACHED_COPY_FUNCTION: &str = "op_probe_cached_copy";

/// How a module counts.
pub struct Counting<'a> {
    library: Library<'a>,
    is_quick: bool,
    has_redux: bool,
    /// Whether a called function can end its thread, and with it the sums of its callers.
    calls_may_exit: bool,
}

/// One of the functions of `measure.ptx`.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Sectors,
    Words,
    Banks,
}

impl Method {
    const ALL: [Self; 3] = [Self::Sectors, Self::Words, Self::Banks];

    fn of(access: &Access, space: Space) -> Self {
        let broadcasts = access.kind != AccessKind::ReadWrite || access.is_increment;
        match space {
            Space::Lds if access.bytes <= BANK_BYTES && broadcasts => Self::Words,
            Space::Lds => Self::Banks,
            _ => Self::Sectors,
        }
    }

    fn name(self) -> &'static str {
        ["measure_sectors", "measure_words", "measure_banks"][self as usize]
    }

    /// How many of an access's bytes and kind it takes, after the address.
    fn more_parameters(self) -> usize {
        [1, 0, 2][self as usize]
    }
}

fn counted<'p, 'a>(probes: &'p BTreeMap<usize, Vec<Probe<'a>>>) -> impl Iterator<Item = (&'p Access<'a>, u32)> {
    probes.values().flatten().filter_map(|probe| match probe {
        Probe::Count { access, counter } => Some((access, *counter)),
        _ => None,
    })
}

impl<'a> Counting<'a> {
    pub fn new(code: &'a str, reach: &Reach, plan: &Plan, has_redux: bool) -> Self {
        let exits = |statement: &Statement| matches!(statement, Statement::Instruction(it) if it.operation() == "exit");
        Self {
            library: Library::new(code),
            is_quick: plan.counters.0.len() <= MOST_QUICK_COUNTERS,
            has_redux,
            calls_may_exit: reach.functions[1..].iter().any(|function| function.body.iter().any(exits)),
        }
    }

    /// The functions that the probes of `plan` call.
    pub fn functions(&self, plan: &Plan) -> String {
        let is_used = |method: &Method| {
            let spaces = |access: &Access| access.space.map_or([Space::Global, Space::Lds], |space| [space; 2]);
            let mut accesses = plan.probes.iter().flat_map(counted).map(|(access, _)| access);
            accesses.any(|access| spaces(access).iter().any(|&space| Method::of(access, space) == *method))
        };
        let names = Method::ALL.into_iter().filter(is_used).map(Method::name).chain(["tally"]);
        let functions =
            names.map(|name| self.library.callable(&format!("op_{name}"), &format!("{PROBE_PREFIX}{name}")));
        self.library.flattened(EXAMPLE_FUNCTION, EXAMPLE_FUNCTION) + &functions.collect::<String>()
    }

    /// The function that counts cached copies, if `plan` has any.
    pub fn cached_copy_function(&self, plan: &Plan) -> Option<String> {
        let mut probes = plan.probes.iter().flat_map(BTreeMap::values).flatten();
        probes
            .any(|it| matches!(it, Probe::CachedCopy { .. }))
            .then(|| self.library.flattened(CACHED_COPY_FUNCTION, ""))
    }

    fn inlined(&self, call: &str) -> String {
        self.library.expand(call, EXAMPLE_FUNCTION)
    }

    pub fn copy(&self, copy: &BulkCopy, counter: u32) -> String {
        let unless = copy.guard.map_or(String::new(), |guard| format!("{} mov.u32 %op_on, 0;", guard.opposite()));
        let call = format!("call op_count_copy, (%op_wave, %op_counters, {counter}, %op_on, {});", copy.size.text);
        format!("selp.u32 %op_on, 1, 0, %op_kept; {unless}\n{}", self.inlined(&call))
    }

    /// Counts an access in `space`. The registers `on` and `address` say whether a lane makes it, and where.
    pub fn probe(&self, access: &Access, space: Space, counter: u32, on: &str, address: &str) -> String {
        let (method, sums) = (Method::of(access, space), format!("%op_sums{}", counter / WARP_LANES));
        let keeper = counter % WARP_LANES;
        let common = format!("{sums}, {keeper}, {on}, {address}");
        let quick = match method {
            Method::Sectors => Some(format!("op_quick_sectors, ({common}, {})", access.bytes)),
            // Lanes of less than a word mostly share theirs.
            Method::Words if access.bytes < BANK_BYTES => Some(format!("op_quick_row, ({common})")),
            _ if !self.has_redux || access.bytes < BANK_BYTES => None,
            _ => {
                let lanes = if let Some(Condition::LaneBelow(lanes)) = access.condition { lanes } else { WARP_LANES };
                let expected = u32::MAX >> (WARP_LANES - lanes);
                Some(format!("op_quick_banks, ({common}, {}, {expected:#x})", access.bytes.ilog2()))
            }
        };
        let for_whole_warps = |call: Option<String>, otherwise: &str| {
            let Some(call) = call.filter(|_| self.is_quick) else { return String::new() };
            let body = self.inlined(&format!("call ({sums}), {call};"));
            format!(
                "setp.ne.u32 %op_test, %op_word, %op_whole; @%op_test bra.uni {otherwise};\n{body}bra.uni OP_DONE;\n"
            )
        };
        let quick = for_whole_warps(quick, "OP_SLOW");
        let quick_tally = for_whole_warps(Some(format!("op_quick_tally, ({sums}, {keeper}, %op_one)")), "OP_TALLY");
        let values = [access.bytes, access.kind as u32];
        let more: String = values.iter().take(method.more_parameters()).map(|it| format!(", {it}")).collect();
        let (name, form) = (method.name(), device::space_bits(space));
        format!(
            "{{ activemask.b32 %op_word;
{quick}OP_SLOW: @!%op_kept bra.uni OP_DONE;
call (%op_one), {PROBE_PREFIX}{name}, (%op_word, {on}, {address}{more});
setp.eq.u32 %op_test, %op_one, 0; @%op_test bra.uni OP_DONE;
{quick_tally}OP_TALLY:
call ({sums}), {PROBE_PREFIX}tally, (%op_word, {sums}, %op_wave, {counter}, %op_counters, %op_quotas, %op_one, {form});
setp.lt.u32 %op_test, {sums}, {CLAIMED:#x}; @%op_test bra.uni OP_DONE;
xor.b32 {sums}, {sums}, {CLAIMED:#x};
call {EXAMPLE_FUNCTION}, (%op_wave, {counter}, %op_word, {form}, {on}, {address});
OP_DONE: }}"
        )
    }
}

/// The sums of the function that is being written.
#[derive(Default)]
pub struct Sums<'a> {
    /// The numbers of their registers.
    registers: Range<u32>,
    /// Until the statement of this index, they are empty.
    first_use: usize,
    /// The labels at which a kernel does nothing but end.
    ends: FxHashSet<&'a str>,
}

impl<'a> Sums<'a> {
    pub fn new(body: &[Statement<'a>], probes: &BTreeMap<usize, Vec<Probe<'a>>>, is_kernel: bool) -> Self {
        let counters = || counted(probes).flat_map(|(it, counter)| [counter, counter + u32::from(it.space.is_none())]);
        let Some((first, last)) = counters().min().zip(counters().max()) else { return Self::default() };
        let may_count = |(index, statement)| probes.contains_key(&index) || matches!(statement, &Statement::Label(_));
        Self {
            registers: first / WARP_LANES..last / WARP_LANES + 1,
            first_use: body.iter().enumerate().position(may_count).unwrap_or(0),
            ends: if is_kernel { ends(body) } else { FxHashSet::default() },
        }
    }
}

fn leaves(instruction: &Instruction) -> bool {
    matches!(instruction.operation(), "ret" | "exit")
}

fn ends<'a>(body: &[Statement<'a>]) -> FxHashSet<&'a str> {
    let (mut is_end, mut labels) = (true, FxHashMap::default());
    for statement in body.iter().rev() {
        match statement {
            Statement::Instruction(instruction) => is_end = leaves(instruction) && instruction.guard.is_none(),
            // Braces let several labels have one name.
            Statement::Label(label) => *labels.entry(*label).or_insert(true) &= is_end,
            _ => {}
        }
    }
    labels.into_iter().filter(|&(_, is_end)| is_end).map(|(label, _)| label).collect()
}

impl<'a> Writer<'a, '_> {
    pub fn begin_sums(&mut self) {
        if !self.sums.registers.is_empty() {
            line!(self, ".reg .b32 %op_lane, %op_whole, %op_one; mov.u32 %op_lane, %laneid;");
            line!(self, "selp.u32 %op_whole, -1, 0, %op_kept;");
        }
        for register in self.sums.registers.clone() {
            let first = register * WARP_LANES;
            let call = format!("call (%op_sums{register}), op_begin_sums, (%op_wave, %op_quotas, {first});");
            line!(self, ".reg .b32 %op_sums{register};\n{}", self.counting.inlined(&call));
        }
    }

    pub fn store_sums(&mut self) {
        for register in self.sums.registers.clone() {
            let (sums, first) = (format!("%op_sums{register}"), register * WARP_LANES);
            let call = format!("call ({sums}), op_end_sums, ({sums}, %op_wave, %op_counters, {first});");
            line!(self, "{}", self.counting.inlined(&call));
        }
    }

    /// Writes the `index`th statement, and before it stores the sums if they might otherwise be lost.
    pub fn counted_instruction(&mut self, index: usize, instruction: &Instruction<'a>) {
        let target = instruction.tokens.first().filter(|_| instruction.operation() == "bra");
        let jumps_to_end = target.is_some_and(|label| self.sums.ends.contains(label.text));
        if self.sums.registers.is_empty() || !(jumps_to_end || leaves(instruction)) {
            if self.counting.calls_may_exit && instruction.callee().is_some() {
                self.store_sums();
            }
            return self.instruction(instruction);
        }
        // Each way out has code of its own. At a common one, lanes would wait for the rest of their warp, which may
        // be at a barrier that counts on their having left.
        line!(self, "{{");
        if let Some(guard) = instruction.guard {
            line!(self, "{} bra OP_STAY;", guard.opposite());
        }
        if index >= self.sums.first_use {
            self.store_sums();
        }
        line!(self, "{}; OP_STAY: }}", if jumps_to_end { "ret" } else { instruction.operation() });
    }
}
