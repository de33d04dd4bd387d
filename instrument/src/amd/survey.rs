//! Goes through a function once, for what all its copies need: accesses, blocks, calls and what cannot be probed.

use std::collections::{BTreeMap, BTreeSet};

use omniprobe_codeobj::{base_name, demangle};
use omniprobe_transport::{AccessKind, BlockSite, Location, Site, SiteKind};
use rustc_hash::FxHashMap;

use super::access::Reader;
use super::back_end::Target;
use super::code::Code;
use super::neighbours;
use super::origin::{Values, space};
use super::step::Step;
use crate::ir::syntax::{Tokens, list, name, unquote};
use crate::ir::{Block, Call, Function, Instruction, Module};
use crate::sites::ScopeRule;

/// How the functions of HIP and of ROCm's device libraries start. They are the runtime's code and not the user's.
const RUNTIME_FUNCTIONS: [&str; 6] = ["__ockl_", "__ocml", "__asan_", "__printf_", "__assert", "__cxa_"];
/// Those of them that move the program's data, and not just the runtime's.
const RUNTIME_ACCESSES: [&str; 2] = ["__ockl_image_", "__ockl_atomic_"];
const MEMORY_MNEMONICS: [&str; 10] =
    ["global_", "flat_", "buffer_", "tbuffer_", "image_", "ds_", "s_load", "s_store", "s_buffer_", "s_atomic"];
const IDLE_MNEMONICS: [&str; 9] = [
    "ds_swizzle",
    "ds_permute",
    "ds_bpermute",
    "ds_nop",
    "buffer_inv",
    "buffer_wb",
    "buffer_gl",
    "global_inv",
    "global_wb",
];

pub(super) struct Survey<'a> {
    pub blocks: Vec<SurveyedBlock<'a>>,
    /// Indices of the functions that it calls and that are to be copied or imported.
    pub callees: BTreeSet<usize>,
    pub uncovered: Vec<String>,
    /// How many accesses, probed or not, the scope leaves out.
    pub accesses_out_of_scope: u32,
    /// The LDS variables that it names.
    pub lds_variables: BTreeSet<String>,
    /// Whether it calls code of the user's that cannot be copied.
    pub escapes: bool,
    target: Target,
}

pub(super) struct SurveyedBlock<'a> {
    pub label: &'a str,
    /// `None` out of scope.
    pub site: Option<Site>,
    pub steps: Vec<Step<'a>>,
}

/// The width of the access at each place in the source, before neighbours were merged.
pub(super) type Widths = FxHashMap<(Location, AccessKind), u32>;

pub(super) fn is_runtime_function(name: &str) -> bool {
    name == "printf" || RUNTIME_FUNCTIONS.iter().any(|start| name.starts_with(start))
}

pub(super) fn widths(module: &Module) -> Widths {
    let mut widths = Widths::default();
    for function in &module.functions {
        for instruction in function.blocks().iter().flat_map(|block| &block.instructions) {
            let (kind, of_type) = match instruction.opcode {
                "load" => (AccessKind::Read, list(instruction.operands).first().copied()),
                "store" => (AccessKind::Write, instruction.operand(0).map(|stored| stored.of_type)),
                _ => continue,
            };
            let place = module.debug.frames(instruction).into_iter().next();
            if let Some((place, bytes)) = place.zip(of_type.and_then(|of_type| module.types.bytes(of_type))) {
                widths.entry((place, kind)).or_insert(bytes);
            }
        }
    }
    widths
}

impl<'a> Survey<'a> {
    pub fn of(function: &Function<'a>, module: &Module<'a>, scope: ScopeRule, target: Target) -> Self {
        let blocks = function.blocks();
        let values = Values::new(module, function, &blocks);
        let globals = Tokens(function.body.unwrap_or_default()).filter(|token| token.starts_with('@')).map(name);
        let in_lds =
            |name: &String| module.variables.get(name).is_some_and(|variable| variable.address_space == space::LDS);
        let mut survey = Self {
            blocks: Vec::new(),
            callees: BTreeSet::new(),
            uncovered: Vec::new(),
            accesses_out_of_scope: 0,
            lds_variables: globals.filter(in_lds).collect(),
            escapes: false,
            target,
        };
        let nowhere = Location { function: base_name(&demangle(&function.name)).into(), ..Location::default() };
        let mut code = Code::new('a');
        for (index, block) in (0..).zip(&blocks) {
            let mut steps: Vec<_> = block
                .instructions
                .iter()
                .map(|&instruction| survey.step(instruction, &values, scope, &mut code))
                .collect();
            neighbours::join(&mut steps, &values);
            place_accesses(&mut steps, &nowhere);
            for step in steps.iter_mut().filter(|step| !scope.admits(&step.frames)) {
                survey.accesses_out_of_scope += std::mem::take(&mut step.accesses).len() as u32;
            }
            let site = block_site(index, block, &steps, scope, &nowhere);
            survey.blocks.push(SurveyedBlock { label: block.label, site, steps });
        }
        survey
    }

    fn step(
        &mut self,
        instruction: Instruction<'a>,
        values: &Values<'_, 'a>,
        scope: ScopeRule,
        code: &mut Code,
    ) -> Step<'a> {
        let debug = &values.module.debug;
        let mut frames = debug.frames(&instruction);
        let (mut accesses, mut uncovered) = (Vec::new(), None);
        let call = instruction.call();
        match Reader::read(&instruction, values, self.target, code) {
            Some((found, _)) if found.is_empty() => {}
            Some((found, pointer)) => {
                // An access that was moved out of a loop, or joined with its twin in another branch, has lost its line.
                if let Some(address) =
                    pointer.and_then(|pointer| values.definition(pointer)).filter(|_| frames.is_empty())
                {
                    frames = debug.frames(address);
                }
                accesses = found;
            }
            None => uncovered = Some(operation(&instruction)),
        }
        let callee = call.and_then(|call| self.follow(&call, values.module, &mut uncovered));
        if scope.admits(&frames) {
            self.uncovered.extend(uncovered);
        } else {
            self.accesses_out_of_scope += u32::from(uncovered.is_some());
        }
        Step { instruction, setup: std::mem::take(&mut code.text), accesses, frames, callee }
    }

    /// The function that a call goes to, if the clone is to call a copy of it.
    fn follow(&mut self, call: &Call, module: &Module, uncovered: &mut Option<String>) -> Option<usize> {
        if let Some(assembly) = call.assembly {
            *uncovered = memory_mnemonic(&unquote(assembly)).map(|mnemonic| format!("inline assembly ({mnemonic})"));
            return None;
        }
        let name = name(call.callee);
        let direct = call.callee.starts_with('@');
        if direct && (name.starts_with("llvm.") || is_runtime_function(&name)) {
            if RUNTIME_ACCESSES.iter().any(|start| name.starts_with(start)) {
                *uncovered = Some(format!("call to {name}"));
            }
            return None;
        }
        let index = module.function(&name).filter(|_| direct);
        *uncovered = match index.map(|index| &module.functions[index]) {
            None => Some("indirect call".into()),
            Some(callee) if callee.is_variadic() => Some(format!("call to {}, which is variadic", demangle(&name))),
            Some(callee) if callee.is_kernel() || matches!(callee.linkage(), "weak" | "linkonce") => {
                Some(format!("call to {}, which the linker may replace", demangle(&name)))
            }
            Some(_) => None,
        };
        self.escapes |= uncovered.is_some();
        let callee = index.filter(|_| uncovered.is_none());
        self.callees.extend(callee);
        callee
    }
}

/// Gives an access that still has no line that of the next instruction with one, which as a rule uses its value.
fn place_accesses(steps: &mut [Step], nowhere: &Location) {
    let mut next = std::slice::from_ref(nowhere);
    for step in steps.iter_mut().rev() {
        if !step.frames.is_empty() {
            next = &step.frames;
        } else if !step.accesses.is_empty() {
            step.frames = next.into();
        }
    }
}

/// The opcode, or the name of an intrinsic.
fn operation(instruction: &Instruction) -> String {
    let intrinsic = instruction.call().map(|call| call.callee).filter(|callee| callee.starts_with("@llvm."));
    intrinsic.map_or_else(|| instruction.opcode.into(), name)
}

fn memory_mnemonic(assembly: &[u8]) -> Option<String> {
    let assembly = String::from_utf8_lossy(assembly);
    let mut words = assembly.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let starts = |word: &str, starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
    words.find(|word| starts(word, &MEMORY_MNEMONICS) && !starts(word, &IDLE_MNEMONICS)).map(String::from)
}

/// A block's lines are those in the innermost function that holds all of it, so that an inlined `threadIdx.x` does not
/// move the block into a header.
fn block_site(index: u32, block: &Block, steps: &[Step], scope: ScopeRule, nowhere: &Location) -> Option<Site> {
    let chains: Vec<&[Location]> = steps
        .iter()
        .map(|step| &step.frames[..])
        .filter(|frames| frames.first().is_some_and(|place| place.line > 0))
        .collect();
    if !steps.iter().any(|step| scope.admits(&step.frames)) {
        return None;
    }
    let first = chains.first().copied().unwrap_or_default();
    let shared = |&calls: &usize| {
        chains.iter().all(|frames| frames.len() > calls && frames.ends_with(&first[first.len() - calls..]))
    };
    let calls = (0..first.len()).take_while(shared).last().unwrap_or(0);
    let places = chains.iter().map(|frames| &frames[frames.len() - 1 - calls]);
    let places = places.filter(|place| place.file == first[first.len() - 1 - calls].file);
    let mut instructions = BTreeMap::new();
    for instruction in block.instructions.iter().filter(|instruction| instruction.opcode != "phi") {
        *instructions.entry(operation(instruction)).or_default() += 1;
    }
    let end_line = places.clone().map(|place| place.line).max().unwrap_or(0);
    Some(Site {
        location: places.min().unwrap_or(nowhere).clone(),
        inlined_at: first[first.len() - calls..].into(),
        kind: SiteKind::Block(BlockSite { index, end_line, instructions }),
    })
}
