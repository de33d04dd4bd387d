//! Writes a unit: copies of functions that share one site table and one set of probes.
//!
//! A kernel's unit holds its clone and the functions that it calls, so site ids are constants. A library holds the
//! functions that other translation units may call. Its ids are known only after linking: see [`Role::Ruler`].

use std::collections::BTreeSet;
use std::fmt::Write;

use omniprobe_arch::Architecture;
use omniprobe_transport::record::Kind;
use omniprobe_transport::{AccessKind, AccessSite, Location, Probes, SharedArray, Site, SiteKind, Space};
use rustc_hash::FxHashMap;

use super::access::Access;
use super::attributes::Attributes;
use super::code::{Code, ORDERS, value};
use super::dialect::Dialect;
use super::manifest::{Manifest, PREFIX, Role};
use super::probe;
use super::processor::Processors;
use super::step::Step;
use super::survey::{Survey, SurveyedBlock, Widths};
use crate::device::{self, Shape};
use crate::ir::Module;
use crate::ir::syntax::{Items, Tokens, global, inside, list, name, offset};
use crate::sites::{ScopeRule, SiteBuilder};

/// In a library's function, the id of the first library site in the running kernel's table.
const FIRST: &str = "%omniprobe.first";
/// Stands for the number of a kernel's own sites, until all are known.
const SITE_COUNT: &str = "%omniprobe.site.count";

/// What units are made from.
pub(super) struct Source<'s, 'a> {
    pub module: &'s Module<'a>,
    pub surveys: &'s FxHashMap<usize, Survey<'a>>,
    pub widths: &'s Widths,
    pub gpu: &'static Architecture,
    pub processors: &'s Processors<'s, 'a>,
    pub dialect: &'s Dialect,
    pub scope: ScopeRule<'s>,
}

pub(super) enum Owner<'s> {
    /// The index of a kernel, and the LDS variables of which its clones get their own.
    Kernel(usize, &'s BTreeSet<String>),
    /// The library's name, and the indices of the functions that it offers.
    Library(&'s str, &'s BTreeSet<usize>),
}

/// Accesses that agree in this are one site, as are the copies that unrolling makes.
type SiteKey = (Vec<Location>, AccessKind, bool, u32, Option<u32>, Option<SharedArray>);

pub(super) struct Unit<'s, 'a> {
    source: &'s Source<'s, 'a>,
    owner: Owner<'s>,
    probes: Probes,
    sites: SiteBuilder<'s>,
    ids: FxHashMap<SiteKey, u32>,
    lds_sites: BTreeSet<u32>,
    code: Code,
}

/// A block's clock, which runs only while the block's own instructions do.
struct Stopwatch {
    /// The real-time clock and the cycle counter at the block's entry.
    entered: [String; 2],
    /// The cycles up to the latest stop.
    ticks: String,
    started: String,
}

impl<'s, 'a> Unit<'s, 'a> {
    /// Gives the text of copies of `functions`, and their manifest.
    pub fn write(
        source: &'s Source<'s, 'a>,
        owner: Owner<'s>,
        functions: &BTreeSet<usize>,
        probes: Probes,
        attributes: &mut Attributes,
    ) -> (String, Manifest) {
        let mut unit = Self {
            source,
            owner,
            probes,
            sites: SiteBuilder::new(source.scope),
            ids: FxHashMap::default(),
            lds_sites: BTreeSet::new(),
            code: Code::new('p'),
        };
        let mut imports = Vec::new();
        for &index in functions {
            match source.surveys.get(&index) {
                Some(survey) => unit.function(index, survey, attributes),
                None => imports.push(source.module.functions[index].name.clone()),
            }
        }
        let table = unit.sites.finish();
        let mut text = unit.code.text.replace(SITE_COUNT, &table.sites.len().to_string());
        if let Owner::Kernel(kernel, own_variables) = unit.owner {
            text = with_own_variables(&text, source.module, probes, kernel, own_variables);
        }
        (text, Manifest { table, lds_sites: unit.lds_sites, imports, ..Manifest::default() })
    }

    /// The symbol of a function's copy, and its linkage.
    fn symbol(&self, index: usize) -> (String, &'a str) {
        let function = &self.source.module.functions[index];
        let name = &function.name;
        match self.owner {
            _ if function.body.is_none() => (Role::Export.symbol(self.probes, name), ""),
            Owner::Kernel(kernel, _) if kernel == index => {
                (Role::Kernel.symbol(self.probes, name), companion_linkage(function.linkage()))
            }
            Owner::Kernel(kernel, _) => (format!("{PREFIX}f{}_{kernel}_{name}", self.probes.0), "internal"),
            Owner::Library(_, offered) if offered.contains(&index) => {
                (Role::Export.symbol(self.probes, name), "hidden")
            }
            Owner::Library(..) => (format!("{PREFIX}f{}_{name}", self.probes.0), "internal"),
        }
    }

    fn function(&mut self, index: usize, survey: &Survey<'a>, attributes: &mut Attributes) {
        let module = self.source.module;
        let function = &module.functions[index];
        let (symbol, linkage) = self.symbol(index);
        let symbol = global(&symbol);
        let mut suffix = attributes.for_copy(function.suffix, module);
        // Many translation units may offer an instantiated template, and any of them must win over a forwarder.
        if linkage == "hidden" && function.linkage() == "weak_odr" {
            let _ = writeln!(self.code.text, "${} = comdat any", &symbol[1..]);
            let group_end = Items(&suffix)
                .find(|item| item.starts_with('#'))
                .map_or(0, |group| offset(&suffix, group) + group.len());
            suffix.insert_str(group_end, " comdat");
        }
        let added = match self.owner {
            _ if function.is_kernel() => "ptr addrspace(1) %omniprobe.descriptor".into(),
            Owner::Kernel(..) => format!("i64 {ORDERS}"),
            Owner::Library(..) => format!("i64 {ORDERS}, i32 {FIRST}"),
        };
        let parameters = append(function.parameters, &added);
        let start = self.code.text.len();
        let _ = writeln!(self.code.text, "define {linkage} {} {symbol}({parameters}){suffix} {{", function.signature());
        for (number, block) in survey.blocks.iter().enumerate() {
            let _ = writeln!(self.code.text, "{}", block.label);
            if number == 0 {
                self.prologue(function.is_kernel());
            }
            self.block(block, attributes);
        }
        self.code.text += "}\n\n";
        let copy = self.code.text.split_off(start);
        self.code.text += &probe::renamed(&copy, self.source.processors.of(function));
        for what in &survey.uncovered {
            self.sites.add_uncovered(what.clone());
        }
        if self.probes.contains(Probes::ACCESSES) {
            self.sites.leave_out(survey.accesses_out_of_scope);
        }
        if self.probes != Probes::ACCESSES {
            self.sites.leave_out(survey.blocks.iter().filter(|block| block.site.is_none()).count() as u32);
        }
    }

    fn prologue(&mut self, is_kernel: bool) {
        let (code, probes) = (&mut self.code, self.probes);
        if is_kernel {
            code.line(format_args!(
                "{ORDERS} = call i64 @__omniprobe_enter(ptr addrspace(1) %omniprobe.descriptor, i32 {})",
                probes.0
            ));
        } else if let Owner::Library(library, _) = self.owner {
            let rulers = [Role::Ruler.symbol(probes, library), format!("__start_{}", ruler_section(probes))];
            let [own, start] = rulers.map(|ruler| value!(code, "ptrtoint ptr addrspace(4) {} to i32", global(&ruler)));
            let before = value!(code, "sub i32 {own}, {start}");
            code.line(format_args!("%omniprobe.base = add i32 {FIRST}, {before}"));
        }
    }

    fn block(&mut self, block: &SurveyedBlock<'a>, attributes: &mut Attributes) {
        let site = block.site.as_ref().filter(|_| self.probes != Probes::ACCESSES);
        let mut stopwatch = None;
        for (number, step) in (1..).zip(&block.steps) {
            if site.is_some() && stopwatch.is_none() && step.instruction.opcode != "phi" {
                stopwatch = Some(self.enter());
            }
            if self.probes.contains(Probes::ACCESSES) && !step.accesses.is_empty() {
                self.untimed(&mut stopwatch, |unit| {
                    unit.code.text += &step.setup;
                    step.accesses.iter().for_each(|access| unit.access(access, &step.frames));
                });
            }
            if let Some((site, stopwatch)) = site.zip(stopwatch.take_if(|_| number == block.steps.len())) {
                self.leave(site, stopwatch);
            }
            match step.callee {
                Some(callee) => self.untimed(&mut stopwatch, |unit| unit.call(step, callee, attributes)),
                None => self.instruction(step, step.instruction.text.len() - step.instruction.attachments.len()),
            }
        }
    }

    fn enter(&mut self) -> Stopwatch {
        let real_time = value!(self.code, "{}", self.source.dialect.real_time);
        // That clock is slow to answer, which must not count as the block's time.
        self.wait();
        let now = self.clock();
        Stopwatch { entered: [real_time, now.clone()], ticks: "0".into(), started: now }
    }

    /// Waits for all loads, stores and readings of a clock.
    fn wait(&mut self) {
        self.code.line(format_args!("{}", self.source.dialect.wait));
    }

    fn clock(&mut self) -> String {
        let now = value!(self.code, "call i64 @llvm.readcyclecounter()");
        self.pin();
        now
    }

    /// Without this the scheduler moves a block's arithmetic out from between the readings of the clock.
    fn pin(&mut self) {
        self.code.line(format_args!("call void @llvm.amdgcn.sched.barrier(i32 0)"));
    }

    /// A call waits for all loads and stores, so they are waited for here, where the time is still the block's.
    fn stop(&mut self, stopwatch: &mut Stopwatch) {
        self.pin();
        self.wait();
        let now = self.clock();
        let mut lap = value!(self.code, "sub i64 {now}, {}", stopwatch.started);
        if let Some(mask) = self.source.dialect.cycle_mask {
            lap = value!(self.code, "and i64 {lap}, {mask}");
        }
        stopwatch.ticks = value!(self.code, "add i64 {}, {lap}", stopwatch.ticks);
    }

    fn untimed(&mut self, stopwatch: &mut Option<Stopwatch>, write: impl FnOnce(&mut Self)) {
        let Some(stopwatch) = stopwatch else { return write(self) };
        self.stop(stopwatch);
        write(self);
        stopwatch.started = self.clock();
    }

    fn leave(&mut self, site: &Site, mut stopwatch: Stopwatch) {
        self.stop(&mut stopwatch);
        let id = self.sites.add_admitted(site.clone());
        let site = self.site_value(id);
        let form = device::form(if self.probes == Probes::INTERVALS { Kind::Interval } else { Kind::Block }, 1);
        let Stopwatch { entered: [real_time, cycles], ticks, .. } = stopwatch;
        self.code.line(format_args!(
            "call void @__omniprobe_block(i64 {ORDERS}, i32 {site}, i32 {form}, i64 {real_time}, i64 {cycles}, i64 {ticks})"
        ));
    }

    fn access(&mut self, access: &Access, frames: &[Location]) {
        let &Access { ref orders, space, by_lds_instruction, kind, bytes, .. } = access;
        let address = self.code.advance(&access.address, access.offset);
        let unmerged = self.source.widths.get(&(frames[0].clone(), kind)).copied().unwrap_or(access.ir_bytes);
        let ir_bytes = Some(unmerged.min(access.ir_bytes)).filter(|&ir_bytes| ir_bytes != bytes);
        let array = access.array.clone().filter(|_| space == Space::Lds);
        let sites = &mut self.sites;
        let mut add = |(frames, .., array): &SiteKey| {
            let kind = SiteKind::Access(AccessSite { kind, bytes, ir_bytes, isa: None, array: array.clone() });
            sites.add_admitted(Site { location: frames[0].clone(), inlined_at: frames[1..].into(), kind })
        };
        let key = (frames.to_vec(), kind, by_lds_instruction, bytes, ir_bytes, array);
        let id = if frames[0].line == 0 { add(&key) } else { *self.ids.entry(key).or_insert_with_key(add) };
        self.lds_sites.extend(by_lds_instruction.then_some(id));

        let site = self.site_value(id);
        let shape = Shape::of(self.source.gpu, space, kind, bytes);
        let arguments =
            format!("i64 {orders}, i64 {address}, i32 {site}, i32 {}, i32 {}", shape.word, shape.group as i32);
        match &access.length {
            Some(length) => self.code.line(format_args!("call void @__omniprobe_range({arguments}, i64 {length})")),
            None => self.code.line(format_args!("call void @__omniprobe_access({arguments})")),
        }
    }

    fn site_value(&mut self, id: u32) -> String {
        match self.owner {
            Owner::Kernel(..) => id.to_string(),
            Owner::Library(..) => value!(self.code, "add i32 %omniprobe.base, {id}"),
        }
    }

    fn call(&mut self, step: &Step<'a>, callee: usize, attributes: &mut Attributes) {
        let instruction = &step.instruction;
        let Some(call) = instruction.call() else { return };
        let added = match self.owner {
            Owner::Library(..) => format!("i64 {ORDERS}, i32 {FIRST}"),
            Owner::Kernel(..) if self.source.surveys.contains_key(&callee) => format!("i64 {ORDERS}"),
            Owner::Kernel(..) => format!("i64 {ORDERS}, i32 {SITE_COUNT}"),
        };
        // From the opcode on, because the call may no longer be the last thing that its function does.
        let start =
            &instruction.text[offset(instruction.text, instruction.opcode)..offset(instruction.text, call.callee)];
        let suffix = &instruction.operands[offset(instruction.operands, call.arguments) + call.arguments.len()..];
        let suffix = attributes.for_copy(suffix, self.source.module);
        let (result, symbol) =
            (instruction.result.map(|result| format!("{result} = ")), global(&self.symbol(callee).0));
        let arguments = append(inside(call.arguments), &added);
        self.code.line(format_args!("{}{start}{symbol}({arguments}){suffix}", result.unwrap_or_default()));
    }

    /// Copies an instruction without its line: the site table has that, and the line table stays the original's alone.
    fn instruction(&mut self, step: &Step, end: usize) {
        let text = &step.instruction.text[..end];
        let kept = list(step.instruction.attachments)
            .into_iter()
            .filter(|node| !matches!(Tokens(node).next(), Some("!dbg" | "!DIAssignID")));
        let kept: String = kept.flat_map(|node| [", ", node]).collect();
        match Items(text).take(3).find(|&item| item == "musttail") {
            Some(marker) => self.code.line(format_args!(
                "{}{}{kept}",
                &text[..offset(text, marker)],
                &text[offset(text, marker) + marker.len()..]
            )),
            None => self.code.line(format_args!("{text}{kept}")),
        }
    }
}

/// `text` with copies of the LDS `variables` that only this clone of `kernel` uses.
fn with_own_variables(
    text: &str,
    module: &Module,
    probes: Probes,
    kernel: usize,
    variables: &BTreeSet<String>,
) -> String {
    // LDS is laid out by size and then by name, so the new name starts with the old.
    let own = |name: &str| global(&format!("{name}.omniprobe{}_{kernel}", probes.0));
    let (mut renamed, mut copied) = (String::new(), 0);
    for name in variables {
        let variable = &module.variables[name];
        let align = list(variable.statement).into_iter().find(|part| part.starts_with("align"));
        let align = align.map(|align| format!(", {align}")).unwrap_or_default();
        let _ = writeln!(renamed, "{} = internal addrspace(3) global {} undef{align}", own(name), variable.of_type);
    }
    let tokens = Tokens(if variables.is_empty() { "" } else { text });
    for token in tokens.filter(|token| token.starts_with('@') && variables.contains(&name(token))) {
        renamed.extend([&text[copied..offset(text, token)], &own(&name(token))]);
        copied = offset(text, token) + token.len();
    }
    renamed + &text[copied..]
}

/// The linkage of a kernel's clone and manifest. Nothing refers to them, so it must not let them be dropped.
pub(super) fn companion_linkage(kernel_linkage: &str) -> &'static str {
    match kernel_linkage {
        "external" => "protected",
        "internal" | "private" => "internal",
        _ => "weak_odr protected",
    }
}

pub(super) fn ruler_section(probes: Probes) -> String {
    format!("omniprobe_rulers_{}", probes.0)
}

fn append(list: &str, more: &str) -> String {
    if Items(list).next().is_none() { more.into() } else { format!("{list}, {more}") }
}
