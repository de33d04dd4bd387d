//! Runs PTX for one warp, so that the probes can be held against the memory model with no GPU.
//!
//! It knows only the instructions that the probes use. Lanes that have parted run from the earliest place on, and so
//! join again as soon as they can.

mod arithmetic;
mod tests;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::program::{Function, Program, Reach};
use super::statement::{Instruction, Statement};
use super::token::{Binding, Name, Token, type_bytes};
use super::unit::{Unit, function_name};

const LANES: usize = 32;
type Values = [u64; LANES];
type Registers<'a> = FxHashMap<Name<'a>, Values>;

/// A call of the function that sends records.
struct Sent {
    form: u64,
    site: u32,
    mask: u32,
    addresses: Values,
}

#[derive(Default)]
struct Machine {
    /// One address space serves for all. What was never written is 0.
    memory: FxHashMap<u64, u8>,
    /// The values of special registers, and the addresses of variables and parameters.
    names: FxHashMap<&'static str, u64>,
    /// What each `ld.local` gives.
    input: VecDeque<Values>,
    sent: Vec<Sent>,
    calls: FxHashMap<String, usize>,
    exited: u32,
}

fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 == 1)
}

fn ballot(mask: u32, holds: impl Fn(usize) -> bool) -> u32 {
    lanes(mask).filter(|&lane| holds(lane)).map(|lane| 1 << lane).sum()
}

/// The label of that name in the innermost braces around statement `from` that have one.
fn label(body: &[Statement], from: usize, name: &str) -> usize {
    let (mut open, mut own, mut found) = (vec![0], Vec::new(), Vec::new());
    for (index, statement) in body.iter().enumerate() {
        match statement {
            Statement::Open => open.push(index + 1),
            Statement::Close => drop(open.pop()),
            Statement::Label(label) if *label == name => found.push((open[open.len() - 1], index)),
            _ if index == from => own = open.clone(),
            _ => {}
        }
    }
    found.into_iter().filter(|(braces, _)| own.contains(braces)).max().expect("the label is in reach").1
}

/// The registers that a function's head declares: its results, and its parameters.
fn signature<'a>(function: &Function<'a>) -> [Vec<Name<'a>>; 2] {
    let bound = |token: &Token<'a>| {
        let instructions = function.body.iter().filter_map(|it| match it {
            Statement::Instruction(instruction) => Some(instruction),
            _ => None,
        });
        let is_outermost = |it: &&Token| matches!(it.binding, Binding::Register { scope: 0, .. });
        let mut uses = instructions.flat_map(|it| &it.tokens).filter(is_outermost);
        uses.find(|it| it.text == token.text).unwrap_or(token).name()
    };
    let (results, parameters) = function.head.split_at(function_name(&function.head).unwrap());
    [results, parameters].map(|tokens| tokens.iter().filter(|it| it.text.starts_with('%')).map(bound).collect())
}

impl Machine {
    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.memory.extend((address..).zip(bytes.iter().copied()));
    }

    fn read(&self, address: u64, bytes: u32) -> u64 {
        let byte = |offset: u32| self.memory.get(&(address + u64::from(offset))).map_or(0, |&byte| u64::from(byte));
        (0..bytes).map(|offset| byte(offset) << (8 * offset)).sum()
    }

    /// Runs the kernel `name` of `ptx`, in the lanes of `mask`.
    fn launch(&mut self, ptx: &str, name: &str, mask: u32) {
        let program = Program::new(vec![Unit::parse(ptx.as_bytes()).unwrap()]);
        let reach = program.reach(name).unwrap();
        self.exited = 0;
        self.run(&reach, &reach.functions[0], &mut Registers::default(), mask);
    }

    fn run<'a>(&mut self, reach: &Reach<'a>, function: &Function<'a>, registers: &mut Registers<'a>, mut alive: u32) {
        let (mut places, mut labels) = ([0; LANES], FxHashMap::default());
        while let Some(place) = lanes(alive).map(|lane| places[lane]).min() {
            let here = ballot(alive, |lane| places[lane] == place);
            lanes(here).for_each(|lane| places[lane] += 1);
            let instruction = match function.body.get(place) {
                Some(Statement::Instruction(instruction)) => instruction,
                Some(_) => continue,
                None => return,
            };
            let active = instruction.guard.map_or(here, |guard| {
                let values = self.value(registers, &[guard.predicate]);
                ballot(here, |lane| (values[lane] != 0) != guard.negated)
            });
            match instruction.operation() {
                _ if active == 0 => {}
                "bra" => {
                    assert!(active == here || !instruction.has("uni"), "lanes part at {instruction:?}");
                    let find = || label(&function.body, place, instruction.tokens[0].text);
                    let target = *labels.entry(place).or_insert_with(find);
                    lanes(active).for_each(|lane| places[lane] = target);
                }
                "ret" => alive &= !active,
                "exit" => self.exited |= active,
                "call" => self.call(reach, instruction, registers, active),
                _ => self.execute(instruction, registers, active),
            }
            alive &= !self.exited;
        }
    }

    fn call<'a>(&mut self, reach: &Reach<'a>, call: &Instruction<'a>, registers: &mut Registers<'a>, active: u32) {
        let name = call.tokens[call.callee().unwrap()].text;
        *self.calls.entry(name.into()).or_default() += 1;
        let list = call.operands().pop().unwrap();
        let arguments = list[1..list.len() - 1].split(|token| token.text == ",").map(|it| self.value(registers, it));
        let arguments: Vec<_> = arguments.collect();
        if let ("op_probe_send", [_, form, site, _, wanted, addresses, _]) = (name, &arguments[..]) {
            let (first, mask) = (active.trailing_zeros() as usize, ballot(active, |lane| wanted[lane] as u32 != 0));
            return self.sent.push(Sent { form: form[first], site: site[first] as u32, mask, addresses: *addresses });
        }
        let function = reach.functions.iter().find(|function| function.definition.name == name).unwrap();
        let [results, parameters] = signature(function);
        assert_eq!(parameters.len(), arguments.len(), "{name}");
        let mut own = parameters.into_iter().zip(arguments).collect();
        self.run(reach, function, &mut own, active);
        for result in results {
            set(registers, &call.tokens[1], active, own[&result]);
        }
    }

    /// An operand, or an address within brackets. Operators apply from left to right.
    fn value(&self, registers: &Registers, tokens: &[Token]) -> Values {
        let (mut values, mut operator) = ([0u64; LANES], "+");
        for token in tokens.iter().filter(|token| !matches!(token.text, "[" | "]")) {
            let register = registers.get(&token.name());
            let term = |lane: usize| match token.text {
                // A register that was never written must not pass for 0.
                _ if token.is_register() => register.map_or(0xdead_beef, |values| values[lane]),
                "%laneid" | "%tid.x" => lane as u64,
                "%lanemask_eq" => 1 << lane,
                "%lanemask_lt" => (1 << lane) - 1,
                name => token.integer().map_or_else(|| self.names.get(name).copied().unwrap_or(0), |it| it as u64),
            };
            match token.text {
                "+" | "-" | "|" | "*" | "/" | "!" => operator = token.text,
                _ => values.iter_mut().enumerate().for_each(|(lane, value)| match operator {
                    "+" => *value = value.wrapping_add(term(lane)),
                    "-" => *value = value.wrapping_sub(term(lane)),
                    "|" => *value |= term(lane),
                    "*" => *value *= term(lane),
                    "/" => *value /= term(lane),
                    _ => *value = (term(lane) == 0).into(),
                }),
            }
        }
        values
    }

    fn execute<'a>(&mut self, instruction: &Instruction<'a>, registers: &mut Registers<'a>, active: u32) {
        let parts = |tokens: &[Token<'a>]| -> Vec<Vec<Token<'a>>> {
            let inner = tokens.split(|token| matches!(token.text, "{" | "," | "}"));
            inner.filter(|part| !part.is_empty()).map(Vec::from).collect()
        };
        let operands: Vec<_> = instruction.operands().into_iter().map(parts).collect();
        let all: Vec<_> = operands.iter().flatten().map(|operand| self.value(registers, operand)).collect();
        let (targets, bytes) = (operands.first().map_or(0, Vec::len), instruction.qualifiers().find_map(type_bytes));
        let (sources, bytes) = (&all[targets..], bytes.unwrap_or(0));
        if instruction.has("sync") && !instruction.has("aligned") {
            let named = all.last().unwrap();
            assert!(lanes(active).all(|lane| named[lane] as u32 == active), "{active:#x} are at {instruction:?}");
        }
        let offsets = (0..).step_by(bytes.max(1) as usize);
        let results: Vec<Values> = match instruction.operation() {
            "fence" | "bar" | "ldmatrix" | "cp" => Vec::new(),
            "ld" if instruction.has("local") => vec![self.input.pop_front().unwrap()],
            "ld" if instruction.has("s32") => vec![sources[0].map(|at| self.read(at, bytes) as i32 as u64)],
            "ld" => offsets.take(targets).map(|offset| sources[0].map(|at| self.read(at + offset, bytes))).collect(),
            "st" => {
                for (offset, values) in offsets.zip(sources) {
                    let part = |lane: usize| values[lane].to_le_bytes()[..bytes as usize].to_vec();
                    lanes(active).for_each(|lane| self.write(all[0][lane] + offset, &part(lane)));
                }
                Vec::new()
            }
            operation @ ("red" | "atom") => {
                let (&[addresses, amounts], mut old) = (all.last_chunk().unwrap(), [0; LANES]);
                for lane in lanes(active) {
                    old[lane] = self.read(addresses[lane], bytes);
                    let combine = if instruction.has("or") { std::ops::BitOr::bitor } else { u64::wrapping_add };
                    self.write(addresses[lane], &combine(old[lane], amounts[lane]).to_le_bytes()[..bytes as usize]);
                }
                Vec::from_iter((operation == "atom").then_some(old))
            }
            "mov" if targets == 2 => vec![sources[0], sources[0].map(|value| value >> 32)],
            _ => vec![std::array::from_fn(|lane| arithmetic::result(instruction, sources, active, lane))],
        };
        for (target, values) in operands.iter().flatten().zip(results) {
            set(registers, &target[0], active, values);
        }
    }
}

fn set<'a>(registers: &mut Registers<'a>, target: &Token<'a>, active: u32, values: Values) {
    let Binding::Register { bits, .. } = target.binding else { panic!("{target:?} is no register") };
    let register = registers.entry(target.name()).or_insert([0xdead_beef & u64::MAX >> (64 - bits); LANES]);
    lanes(active).for_each(|lane| register[lane] = values[lane] & u64::MAX >> (64 - bits));
}
