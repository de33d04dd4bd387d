//! Follows a pointer back to what it points into.

use omniprobe_transport::SharedArray;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::syntax::{Items, inside, list, name};
use crate::ir::{Block, Function, Instruction, Module, Operand, address_space, sequence};

/// LLVM's address spaces.
pub(super) mod space {
    pub const FLAT: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const LDS: u32 = 3;
    pub const CONSTANT: u32 = 4;
    pub const SCRATCH: u32 = 5;
    pub const BUFFER: u32 = 7;
}

/// Intrinsics that point at what the runtime passes to a kernel.
const LAUNCH_POINTERS: [&str; 4] = ["implicitarg.ptr", "dispatch.ptr", "queue.ptr", "kernarg.segment.ptr"];
const MAX_STEPS: usize = 512;

/// What a pointer may point into.
#[derive(Clone, Debug, Default)]
pub(super) struct Origin {
    pub global: bool,
    pub lds: bool,
    /// Whether it is a flat pointer that must be classified as the kernel runs.
    pub unknown: bool,
    pub array: Option<SharedArray>,
}

/// The values of one function.
pub(super) struct Values<'m, 'a> {
    pub module: &'m Module<'a>,
    definitions: FxHashMap<&'a str, Instruction<'a>>,
    /// Structs that are passed to a kernel by value, and lie among its arguments.
    arguments: Vec<&'a str>,
}

impl<'m, 'a> Values<'m, 'a> {
    pub fn new(module: &'m Module<'a>, function: &Function<'a>, blocks: &[Block<'a>]) -> Self {
        let instructions = blocks.iter().flat_map(|block| &block.instructions);
        let by_reference = list(function.parameters).into_iter().filter(|text| Items(text).any(|item| item == "byref"));
        Self {
            module,
            definitions: instructions.filter_map(|&instruction| Some((instruction.result?, instruction))).collect(),
            arguments: by_reference.filter_map(|text| Items(text).last()).collect(),
        }
    }

    pub fn definition(&self, value: &str) -> Option<&Instruction<'a>> {
        self.definitions.get(value)
    }

    /// Scratch, kernel arguments and the dispatch packet leave no mark on the answer: reading them is no access.
    pub fn origin(&self, value: &'a str, in_space: u32) -> Origin {
        let (mut origin, mut roots) = (Origin::default(), Vec::new());
        let (mut waiting, mut seen) = (vec![(value, in_space)], FxHashSet::default());
        while let Some((value, in_space)) = waiting.pop() {
            if in_space == space::SCRATCH || !seen.insert(value) || self.is_launch_data(value) {
                continue;
            }
            let sources = if seen.len() < MAX_STEPS { self.sources(value, in_space) } else { None };
            match (sources, in_space) {
                (Some(sources), _) => waiting.extend(sources),
                (None, space::FLAT) => origin.unknown = true,
                (None, space::LDS) => roots.push(value),
                (None, _) => origin.global = true,
            }
        }
        origin.lds = !roots.is_empty();
        if let [root] = roots[..] {
            origin.array = self.array(root).filter(|_| !origin.unknown);
        }
        origin
    }

    fn is_launch_data(&self, value: &str) -> bool {
        let callee = self
            .definition(value)
            .and_then(Instruction::call)
            .and_then(|call| call.callee.strip_prefix("@llvm.amdgcn."));
        self.arguments.contains(&value)
            || callee.is_some_and(|callee| LAUNCH_POINTERS.contains(&callee))
            || value.starts_with("@__oclc_")
    }

    /// The pointers from which one is made, or `None` for a root.
    fn sources(&self, value: &'a str, in_space: u32) -> Option<Vec<(&'a str, u32)>> {
        let instruction = if value.starts_with('%') { *self.definition(value)? } else { Instruction::parse(value) };
        let typed = |operand: Operand<'a>| Some((operand.value, address_space(operand.of_type)?));
        let operands = |indices: &[usize]| indices.iter().map(|&index| typed(instruction.operand(index)?)).collect();
        match instruction.opcode {
            "getelementptr" => operands(&[1]),
            "addrspacecast" | "bitcast" | "freeze" => operands(&[0]),
            "select" => operands(&[1, 2]),
            "phi" => {
                let arms = Items(instruction.operands).filter(|item| item.starts_with('['));
                arms.map(|arm| Some((*list(inside(arm)).first()?, in_space))).collect()
            }
            _ => None,
        }
    }

    fn array(&self, root: &str) -> Option<SharedArray> {
        let name = name(Some(root).filter(|root| root.starts_with('@'))?);
        let whole = self.module.variables.get(&name)?.of_type;
        let inner = |of: &&'a str| Some(sequence(of).filter(|_| of.starts_with('['))?.1);
        let levels: Vec<u32> =
            std::iter::successors(Some(whole), inner).map(|of| self.module.types.stride(of).unwrap_or(0)).collect();
        let (element_bytes, row_bytes) = match levels[..] {
            [_, .., row, element] => (element, row),
            // Untyped dynamic LDS.
            [0, 1] | [] => (0, 0),
            [.., element] => (element, 0),
        };
        Some(SharedArray { name, bytes: levels[0], element_bytes, row_bytes })
    }
}
