//! Writes the code that begins and ends a function's sums.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::counting::counted;
use super::{Writer, line};
use crate::device::WARP_LANES;
use crate::ptx::plan::Probe;
use crate::ptx::statement::{Instruction, Statement};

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
            line!(self, ".reg .b32 %op_lane, %op_lane_bit, %op_whole, %op_one;");
            line!(self, "mov.u32 %op_lane, %laneid; mov.u32 %op_lane_bit, %lanemask_eq;");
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
