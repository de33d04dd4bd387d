//! Writes a clone's module.
//!
//! The module has no variables of the program's. It reads their addresses from a table, and reads `__constant__`
//! ones through global memory, so that clone and original always see the same values.

mod counting;
mod probes;
mod sums;

use std::borrow::Cow;
use std::collections::BTreeMap;

use self::counting::Counting;
use self::probes::PREAMBLE;
use self::sums::Sums;
use super::Options;
use super::abi::{self, Link, Orders};
use super::plan::{Plan, Probe};
use super::program::{Function, Program, Reach, Resolved};
use super::statement::{Instruction, Statement};
use super::token::{Binding, Gap, Token, has_word};
use super::unit::{SymbolKind, declared, function_name};

/// Read-only data that the compiler made up, such as format strings. The clone keeps a copy.
const LITERAL_PREFIXES: [&str; 6] = ["$str", "_$_str", "__unnamed_", "__cudart_", "__const_$", "printfFormat"];

/// ptxas refuses this pragma in code that is to be linked, as a clone is.
const SHARED_SPILLING: &str = "\"enable_smem_spilling\"";

/// The first architecture that has `redux`, and the first version of PTX.
const REDUX: (u32, (u32, u32)) = (80, (7, 0));

macro_rules! line {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.out.push_str(&line);
        $writer.out.push('\n');
    }};
}
use line;

/// How the clone refers to one of the program's symbols.
enum Spelling {
    Name(String),
    /// By this entry of the table of addresses.
    Linked(usize),
}

pub struct Writer<'a, 'b> {
    pub out: String,
    /// Whether the statement being written is in a block that is timed.
    pub is_timing: bool,
    /// The probe that is to follow the statement being written.
    after_load: String,
    counting: &'b Counting<'b>,
    sums: Sums<'a>,
    reach: &'b Reach<'a>,
    spellings: Vec<Spelling>,
    function: &'b Function<'a>,
}

/// The module's text, and the variables whose addresses it needs.
pub fn module<'a>(
    program: &'a Program,
    reach: &Reach<'a>,
    plan: &Plan<'a>,
    options: &Options,
) -> (String, Vec<String>) {
    let mut variables = Vec::new();
    let mut spell = |found: &Resolved| match found.symbol.kind {
        SymbolKind::Variable { defined }
            if !(defined && LITERAL_PREFIXES.iter().any(|start| found.name.starts_with(start))) =>
        {
            variables.push(found.name.to_owned());
            Spelling::Linked(variables.len() - 1)
        }
        SymbolKind::Function { is_kernel: true, .. } => Spelling::Name(found.name.into()),
        // Units may use one name for different things, and one dynamic array may be declared in several.
        _ if found.unit > 0 && (!found.symbol.exported || matches!(found.symbol.kind, SymbolKind::Shared)) => {
            Spelling::Name(format!("{}$op{}", found.name, found.unit))
        }
        _ => Spelling::Name(found.name.into()),
    };
    let spellings = reach.symbols.iter().map(&mut spell).collect();

    let units = || reach.symbols.iter().map(|found| &program.units[found.unit]);
    let has_redux = options.count && program.machine >= REDUX.0;
    let (architecture, version) = if has_redux { REDUX } else { (abi::OLDEST_ARCHITECTURE, abi::OLDEST_VERSION) };
    let version = units().map(|unit| unit.version).fold(version, Ord::max);
    let newest = units().max_by_key(|unit| (unit.architecture(), unit.target.len()));
    let newest = newest.filter(|unit| unit.architecture() >= architecture);
    let target = newest.map_or(format!("sm_{architecture}"), |unit| unit.target.clone());
    let mut out = abi::device_code(version, &target, variables.len());
    let (site_table, counting_code) = abi::counting_code(&plan.counters, has_redux);
    let counting = &Counting::new(&counting_code, reach, plan, has_redux);
    if options.count && !plan.counters.0.is_empty() {
        out += &site_table;
        out += &counting.functions(plan);
    }
    out.extend(counting.cached_copy_function(plan));
    let (sums, function) = (Sums::default(), &reach.functions[0]);
    let mut writer =
        Writer { out, is_timing: false, after_load: String::new(), counting, sums, reach, spellings, function };

    for (index, found) in reach.symbols.iter().enumerate().skip(1) {
        let head: Vec<_> = program.units[found.unit].tokens(&found.symbol.head).collect();
        writer.declare(index, &head);
    }
    for (function, probes) in reach.functions.iter().zip(&plan.probes) {
        writer.function = function;
        writer.define(probes, options);
    }
    (writer.out, variables)
}

/// The tokens as they stood, but for those that `replace` spells otherwise.
fn join<'t>(tokens: &[Token<'t>], mut replace: impl FnMut(usize, &Token<'t>) -> Cow<'t, str>) -> String {
    let mut text = String::new();
    for (index, token) in tokens.iter().enumerate() {
        text.push_str(if token.gap == Gap::None { "" } else { " " });
        text.push_str(&replace(index, token));
    }
    text
}

/// Adds `more` to the parenthesised list that follows `tokens[name]`, or that would.
fn with_list_extended(tokens: &[Token], name: usize, new_name: &str, lead: &str, more: &str) -> String {
    let plain = |tokens: &[Token]| join(tokens, |_, token| token.text.into());
    let rest = &tokens[name + 1..];
    let open = rest.iter().take(2).position(|token| token.text == "(");
    let close = open.and_then(|_| rest.iter().position(|token| token.text == ")"));
    let (list, rest) = open
        .zip(close)
        .and_then(|(open, close)| Some((rest.get(open + 1..close)?, &rest[close + 1..])))
        .unwrap_or((&[], rest));
    let comma = if list.is_empty() { "" } else { ", " };
    format!("{} {new_name}{lead}({}{comma}{more}){}", plain(&tokens[..name]), plain(list), plain(rest))
}

impl<'a> Writer<'a, '_> {
    fn declare(&mut self, index: usize, head: &[Token]) {
        let Spelling::Name(name) = &self.spellings[index] else { return };
        let found = self.reach.symbols[index];
        let text = match found.symbol.kind {
            SymbolKind::Function { body: Some(_), .. } => function_head(head, name),
            _ => join(head, |_, token| match token.text {
                ".const" => ".global".into(),
                ".visible" | ".weak" => "".into(),
                text if text == found.name => name.clone().into(),
                // Another name in the same declaration, which has a declaration of its own if it is used.
                text if matches!(found.symbol.kind, SymbolKind::Shared) && token.is_identifier() => {
                    format!("{text}$op_{index}").into()
                }
                text => text.into(),
            }),
        };
        line!(self, "{text};");
    }

    fn define(&mut self, probes: &BTreeMap<usize, Vec<Probe<'a>>>, options: &Options) {
        let Function { definition, head, body } = self.function;
        let is_kernel = self.function.is_kernel();
        if is_kernel {
            let orders = format!(".param .align 8 .b8 op_orders[{}]", size_of::<Orders>());
            let name = function_name(head).unwrap_or_default();
            line!(self, "{}", with_list_extended(head, name, definition.name, "", &orders));
            if !has_word(head, "maxnreg") {
                line!(self, ".maxnreg {}", options.max_registers);
            }
            line!(self, "{{\n{}", abi::prologue());
        } else {
            let index = self.reach.symbols.iter().position(|found| std::ptr::eq(found.symbol, definition.symbol));
            if let Some(Spelling::Name(name)) = index.map(|index| &self.spellings[index]) {
                line!(self, "{}\n{{", function_head(head, name));
            }
        }
        line!(self, "{PREAMBLE}\nand.b32 %op_word, %op_wave, 1; setp.ne.u32 %op_kept, %op_word, 0;");
        self.sums = Sums::new(body, probes, is_kernel);
        self.begin_sums();

        for index in 0..=body.len() {
            probes.get(&index).into_iter().flatten().for_each(|probe| self.probe(probe));
            match body.get(index) {
                Some(Statement::Open) => line!(self, "{{"),
                Some(Statement::Close) => line!(self, "}}"),
                None => {
                    self.store_sums();
                    line!(self, "}}");
                }
                Some(Statement::Label(label)) => line!(self, "{label}:"),
                Some(Statement::Place(..)) => {}
                Some(Statement::Directive(tokens)) if tokens.iter().any(|it| it.text == SHARED_SPILLING) => {}
                Some(Statement::Directive(tokens)) => line!(self, "{};", join(tokens, |_, token| token.text.into())),
                Some(Statement::Instruction(instruction)) => self.counted_instruction(index, instruction),
            }
            self.out += &std::mem::take(&mut self.after_load);
        }
    }

    fn instruction(&mut self, instruction: &Instruction<'a>) {
        let callee = instruction.callee().and_then(|at| Some((at, self.meaning(&instruction.tokens[at])?)));
        let operands = match callee.map(|(at, index)| (at, self.reach.symbols[index].symbol, &self.spellings[index])) {
            Some((at, symbol, Spelling::Name(name))) if symbol.is_defined() => {
                with_list_extended(&instruction.tokens, at, name, ", ", "%op_wave, %op_counters, %op_quotas")
            }
            _ if instruction.ends_block() => join(&instruction.tokens, |_, token| token.text.into()),
            _ => {
                let mut used = 0;
                join(&instruction.tokens, |_, token| self.operand(token, &mut used))
            }
        };

        let mut opcode = Cow::from(instruction.opcode);
        if instruction.has("const") && matches!(instruction.operation(), "ld" | "cvta") {
            opcode =
                opcode.replace(".const", if instruction.operation() == "ld" { ".global.nc" } else { ".global" }).into();
        }
        // `mov` and `cvta` may add an offset to a variable, but not to a register.
        let adds_offset = matches!(instruction.operation(), "mov" | "cvta") && operands.contains("%op_symbol0");
        let operands = match operands.split_once('+').filter(|_| adds_offset) {
            Some((operands, offset)) => {
                line!(self, "add.s64 %op_symbol0, %op_symbol0, {offset};");
                operands.into()
            }
            None => operands,
        };

        let guard = instruction.guard.map(|guard| format!("{guard} "));
        if callee.is_some() {
            self.stop_clock();
        }
        line!(self, "{}{opcode} {operands};", guard.unwrap_or_default());
        if callee.is_some() {
            self.start_clock();
        }
    }

    fn meaning(&self, token: &Token) -> Option<usize> {
        let is_free = token.binding == Binding::Free && token.is_identifier();
        is_free.then(|| self.reach.meanings.get(&(self.function.definition.unit, token.text)).copied()).flatten()
    }

    /// How to spell `token` in the next instruction. A variable's address is loaded first, into the `used`th register.
    pub fn operand<'t>(&mut self, token: &Token<'t>, used: &mut u32) -> Cow<'t, str> {
        match self.meaning(token).map(|index| &self.spellings[index]) {
            None => token.text.into(),
            Some(Spelling::Name(name)) => name.clone().into(),
            Some(Spelling::Linked(entry)) => {
                let register = format!("%op_symbol{used}");
                line!(self, "ld.const.u64 {register}, [{}+{}];", abi::LINK_SYMBOL, size_of::<Link>() + 8 * entry);
                *used += 1;
                register.into()
            }
        }
    }

    /// The state space of a variable whose generic address differs from its own.
    pub fn window(&self, variable: &Token) -> Option<&'static str> {
        if let Some(index) = self.meaning(variable) {
            return matches!(self.reach.symbols[index].symbol.kind, SymbolKind::Shared).then_some("shared");
        }
        let declares = |statement: &Statement| {
            matches!(statement, Statement::Directive(tokens)
                if has_word(tokens, "shared") && declared(tokens).iter().any(|array| array.name == variable.text))
        };
        Some(if self.function.body.iter().any(declares) { "shared" } else { "local" })
    }
}

/// A called function's head, private to the module, with the probes' state as more parameters.
fn function_head(head: &[Token], name: &str) -> String {
    let head = &head[usize::from(matches!(head[0].text, ".visible" | ".weak"))..];
    let state = ".reg .b32 %op_wave, .reg .b64 %op_counters, .reg .b64 %op_quotas";
    with_list_extended(head, function_name(head).unwrap_or_default(), name, "", state)
}
