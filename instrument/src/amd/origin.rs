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

/// The part of an address that is not constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Base<'a> {
    root: &'a str,
    /// Each index and its stride.
    indices: Vec<(&'a str, u32)>,
}

/// The values of one function.
pub(super) struct Values<'m, 'a> {
    pub module: &'m Module<'a>,
    definitions: FxHashMap<&'a str, Instruction<'a>>,
    /// Structs that are passed to a kernel by value, and lie among its arguments.
    arguments: Vec<&'a str>,
    /// Parameters that are `__restrict__`.
    restricted: Vec<&'a str>,
}

impl<'m, 'a> Values<'m, 'a> {
    pub fn new(module: &'m Module<'a>, function: &Function<'a>, blocks: &[Block<'a>]) -> Self {
        let instructions = blocks.iter().flat_map(|block| &block.instructions);
        let marked = |attribute: &str| {
            let parameters = list(function.parameters).into_iter();
            let parameters = parameters.filter(|text| Items(text).any(|item| item == attribute));
            parameters.filter_map(|text| Items(text).last()).collect::<Vec<_>>()
        };
        Self {
            module,
            definitions: instructions.filter_map(|&instruction| Some((instruction.result?, instruction))).collect(),
            arguments: marked("byref"),
            restricted: marked("noalias"),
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

    pub fn base_and_offset(&self, pointer: &'a str) -> (Base<'a>, i64) {
        let (mut base, mut offset) = (Base { root: pointer, indices: Vec::new() }, 0i64);
        for _ in 0..MAX_STEPS {
            let Some((mut inner, constant)) = self.element_address(base.root) else { break };
            inner.indices.append(&mut base.indices);
            (base, offset) = (inner, offset.wrapping_add(constant));
        }
        (base, offset)
    }

    /// Whether nothing can be reached from both.
    pub fn are_apart(&self, one: &Base, other: &Base) -> bool {
        one.root != other.root && (self.restricted.contains(&one.root) || self.restricted.contains(&other.root))
    }

    /// Takes one `getelementptr` apart.
    fn element_address(&self, pointer: &str) -> Option<(Base<'a>, i64)> {
        let instruction = self.definition(pointer).filter(|instruction| instruction.opcode == "getelementptr")?;
        let operands = list(instruction.operands);
        let [mut of, root, ref indices @ ..] = operands[..] else { return None };
        let (mut base, mut offset) = (Base { root: Operand::parse(root)?.value, indices: Vec::new() }, 0i64);
        for (level, index) in indices.iter().enumerate() {
            let (index, types) = (Operand::parse(index)?, &self.module.types);
            if level > 0 {
                let Some((_, element)) = sequence(of) else {
                    let (at, field) = types.field(of, index.value.parse().ok()?)?;
                    (of, offset) = (field, offset.wrapping_add(at.into()));
                    continue;
                };
                of = element;
            }
            match (index.number(), types.stride(of)?) {
                (Some(number), stride) => offset = offset.wrapping_add(number.wrapping_mul(stride.into())),
                (None, stride) => base.indices.push((index.value, stride)),
            }
        }
        Some((base, offset))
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
