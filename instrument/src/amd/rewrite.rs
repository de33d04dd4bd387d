//! Adds clones to a module of LLVM IR. The module's own text is kept as it is, but for its list of used symbols.

use std::collections::BTreeSet;
use std::fmt::Write;

use omniprobe_arch::{Architecture, Vendor};
use omniprobe_transport::Probes;
use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::back_end::Target;
use super::dialect::Dialect;
use super::manifest::{Manifest, Role, is_clone};
use super::processor::Processors;
use super::survey::{self, Survey, is_runtime_function};
use super::unit::{Owner, Source, Unit, companion_linkage, ruler_section};
use super::{BackEnd, probe};
use crate::ir::syntax::{Items, global, inside, list, name, offset, quote};
use crate::ir::{Function, Module, ParseError, sequence};
use crate::scope::Scope;
use crate::sites::ScopeRule;

/// The clones that serve every analyzer, so that a run pays only for the probes that it uses.
pub const EVERY_CLONE: [Probes; 3] = [Probes::ACCESSES, Probes::BLOCKS, Probes(Probes::ACCESSES.0 | Probes::BLOCKS.0)];

/// The passes of LLVM's back end that merge, move or drop accesses, as a pipeline for optimisation level `level`.
///
/// A clone of a kernel that has been through them probes the instructions that its original will have.
pub fn merging_passes(level: u32) -> &'static str {
    match level {
        0 => "",
        1 => "function(infer-address-spaces,amdgpu-atomic-optimizer,scalarize-masked-mem-intrin,sink)",
        2 => {
            "function(infer-address-spaces,amdgpu-atomic-optimizer,separate-const-offset-from-gep,slsr,early-cse,\
              nary-reassociate,early-cse,scalarize-masked-mem-intrin,load-store-vectorizer,sink)"
        }
        _ => {
            "function(infer-address-spaces,amdgpu-atomic-optimizer,separate-const-offset-from-gep,slsr,gvn,\
              nary-reassociate,early-cse,scalarize-masked-mem-intrin,load-store-vectorizer,sink)"
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options<'o> {
    /// Each kernel gets one clone for each of these. [`Probes::INTERVALS`] goes with no other.
    pub clones: &'o [Probes],
    pub scope: &'o Scope,
    /// The GPU, such as `gfx942`, for a module whose functions name none.
    pub target: Option<&'o str>,
    /// The module as it was before [`merging_passes`], for the widths that accesses had then.
    pub unmerged: Option<&'o str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewritten {
    pub ir: String,
    /// Why the kernels were left without clones.
    pub warning: Option<String>,
}

/// [`rewrite_for`] the default back end.
pub fn rewrite(ir: &str, options: &Options) -> Result<Rewritten, ParseError> {
    rewrite_for(ir, options, BackEnd::default())
}

/// Adds clones to a module that `back_end` will compile. A module that is not for an AMD GPU comes back as it is.
pub fn rewrite_for(ir: &str, options: &Options, back_end: BackEnd) -> Result<Rewritten, ParseError> {
    let module = Module::parse(ir)?;
    let indices = |wanted: fn(&Function) -> bool| -> BTreeSet<usize> {
        let own = module
            .functions
            .iter()
            .enumerate()
            .filter(|(_, function)| function.body.is_some() && !is_clone(&function.name));
        own.filter(|(_, function)| wanted(function)).map(|(index, _)| index).collect()
    };
    let (kernels, offered) = (indices(|function| function.is_kernel()), indices(is_offered));
    let first = kernels.iter().chain(&offered).next().map(|&index| &module.functions[index]);
    let Some(first) = first.filter(|_| module.triple.starts_with("amdgcn") || module.triple.starts_with("amdgpu"))
    else {
        return Ok(Rewritten { ir: ir.into(), warning: None });
    };

    let mut additions =
        Additions { module: &module, attributes: Attributes::after(&module), text: String::new(), used: Vec::new() };
    let gpu = module.attribute(first, "\"target-cpu\"").map(name).filter(|gpu| !gpu.is_empty());
    let gpu = gpu.or_else(|| gpu_in_triple(&module.triple));
    let warning = match gpu_with_probes(gpu.as_deref().or(options.target).unwrap_or_default()) {
        Ok(gpu) => {
            let scope = ScopeRule::amd(options.scope);
            let surveys =
                survey_from(&module, kernels.union(&offered).copied().collect(), scope, Target { gpu, back_end });
            let surveyed = BTreeSet::from_iter(surveys.keys()).into_iter().map(|&index| &module.functions[index]);
            let (processors, dialect) = (&Processors::new(&module, gpu, first, surveyed), &Dialect::of(gpu));
            let widths =
                options.unmerged.map(Module::parse).transpose()?.as_ref().map(survey::widths).unwrap_or_default();
            let source =
                Source { module: &module, surveys: &surveys, widths: &widths, gpu, processors, dialect, scope };
            let library = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(ir.as_bytes()));
            for &probes in options.clones.iter().filter(|&&probes| !has_symbols_for(&module, probes)) {
                additions.clones(&source, &kernels, probes);
                additions.library(&source, &library, &offered, probes);
            }
            let probe = probe::definitions(&additions.text, &module, dialect, processors, &mut additions.attributes);
            additions.text += &probe;
            None
        }
        Err(refusal) => {
            let manifest = Manifest { refusal, ..Manifest::default() };
            for &kernel in kernels.iter().filter(|_| !has_symbols_for(&module, Probes::NONE)) {
                additions.manifest(&module.functions[kernel], Probes::NONE, &manifest);
            }
            Some(manifest.refusal).filter(|_| !kernels.is_empty())
        }
    };
    Ok(Rewritten { ir: additions.after(ir), warning })
}

/// The row for `name`, which may have features as in `gfx90a:xnack-`, or else why its kernels get no clones.
fn gpu_with_probes(name: &str) -> Result<&'static Architecture, String> {
    if name.is_empty() {
        return Err(
            "the IR names no GPU; name one with --offload-arch, or with --target for `omniprobe rewrite`".into()
        );
    }
    Architecture::find(name).filter(|gpu| gpu.vendor == Vendor::Amd && gpu.has_probes).ok_or_else(|| {
        let name = name.split(':').next().unwrap_or(name);
        format!("there are probes for gfx9 and for Radeon from gfx1030 to gfx1201, and none for {name}")
    })
}

/// From LLVM 24 on, only the triple names the GPU: `amdgpu9.0a-amd-amdhsa` is for gfx90a.
fn gpu_in_triple(triple: &str) -> Option<String> {
    let version = triple.strip_prefix("amdgpu")?.split('-').next().filter(|version| !version.is_empty())?;
    Some(format!("gfx{}", version.replace('.', "")))
}

/// Whether another translation unit may call a function without having its text.
fn is_offered(function: &Function) -> bool {
    matches!(function.linkage(), "external" | "weak_odr")
        && !function.is_kernel()
        && !function.is_variadic()
        && !is_runtime_function(&function.name)
}

/// Whether the pass has been here before, as when two plugins are given.
fn has_symbols_for(module: &Module, probes: Probes) -> bool {
    module.variables.keys().filter_map(|name| Role::of(name)).any(|(_, offered, _)| offered == probes)
}

/// Surveys the functions in `waiting`, and those defined here that they reach.
fn survey_from<'a>(
    module: &Module<'a>,
    mut waiting: Vec<usize>,
    scope: ScopeRule,
    target: Target,
) -> FxHashMap<usize, Survey<'a>> {
    let mut surveys = FxHashMap::default();
    while let Some(index) = waiting.pop() {
        if module.functions[index].body.is_some() && !surveys.contains_key(&index) {
            let survey = Survey::of(&module.functions[index], module, scope, target);
            waiting.extend(&survey.callees);
            surveys.insert(index, survey);
        }
    }
    surveys
}

/// `roots` and all that they call.
fn reached(source: &Source, roots: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
    let (mut reached, mut waiting) = (BTreeSet::new(), Vec::from_iter(roots));
    while let Some(index) = waiting.pop() {
        if reached.insert(index) {
            waiting.extend(source.surveys.get(&index).into_iter().flat_map(|survey| &survey.callees));
        }
    }
    reached
}

/// What the pass adds to a module.
struct Additions<'m, 'a> {
    module: &'m Module<'a>,
    attributes: Attributes,
    text: String,
    /// Constants that the linker must keep.
    used: Vec<String>,
}

impl Additions<'_, '_> {
    fn clones(&mut self, source: &Source, kernels: &BTreeSet<usize>, probes: Probes) {
        let units: Vec<_> = kernels.iter().map(|&kernel| (kernel, reached(source, [kernel]))).collect();
        let callees_lds = |(kernel, functions): &(usize, BTreeSet<usize>)| -> BTreeSet<&String> {
            let callees =
                functions.iter().filter(|&index| index != kernel).filter_map(|index| source.surveys.get(index));
            callees.flat_map(|survey| &survey.lds_variables).collect()
        };
        let mut users: FxHashMap<&String, usize> = FxHashMap::default();
        units.iter().flat_map(callees_lds).for_each(|variable| *users.entry(variable).or_default() += 1);

        for unit @ (kernel, functions) in &units {
            // LLVM places an LDS variable in another way once the callees of two kernels use it. A clone with its own
            // leaves the original as it was; that is safe if the clone runs no function but its copies.
            let closed = functions.iter().all(|index| source.surveys.get(index).is_some_and(|survey| !survey.escapes));
            let alone =
                |name: &&String| closed && users[name] == 1 && self.module.variables[*name].initializer.is_some();
            let own_variables = callees_lds(unit).into_iter().filter(alone).cloned().collect();
            let owner = Owner::Kernel(*kernel, &own_variables);
            let (text, manifest) = Unit::write(source, owner, functions, probes, &mut self.attributes);
            self.text += &text;
            self.manifest(&self.module.functions[*kernel], probes, &manifest);
        }

        // If the function's own translation unit was instrumented, its copy replaces the forwarder.
        let everything = source.surveys.values().flat_map(|survey| &survey.callees);
        for &import in everything.filter(|index| !source.surveys.contains_key(index)).collect::<BTreeSet<_>>() {
            let function = &source.module.functions[import];
            self.forwarder(
                source,
                function,
                "weak hidden",
                &Role::Export.symbol(probes, &function.name),
                &function.name,
            );
        }
    }

    fn library(&mut self, source: &Source, library: &str, offered: &BTreeSet<usize>, probes: Probes) {
        if offered.is_empty() {
            return;
        }
        let functions = reached(source, offered.iter().copied());
        let (text, mut manifest) =
            Unit::write(source, Owner::Library(library, offered), &functions, probes, &mut self.attributes);
        self.text += &text;
        for function in offered.iter().map(|&index| &source.module.functions[index]) {
            manifest.exports.push(function.name.clone());
            for alias in self.module.aliases_of(&function.name).into_iter().filter(|_| function.linkage() == "external")
            {
                let [from, to] = [alias, &function.name].map(|name| Role::Export.symbol(probes, name));
                self.forwarder(source, function, "hidden", &from, &to);
                manifest.exports.push(alias.into());
            }
        }
        let (section, ruler) = (ruler_section(probes), vec![0; manifest.table.sites.len().max(1)]);
        let _ = writeln!(self.text, "@__start_{section} = external hidden addrspace(4) constant i8");
        self.constant(
            &Role::Ruler.symbol(probes, library),
            "weak_odr protected",
            &ruler,
            &format!(", section \"{section}\""),
        );
        self.constant(&Role::Library.symbol(probes, library), "weak_odr protected", &manifest.encode(), "");
    }

    /// Defines `symbol`, with the arguments of an exported copy of `like`, as a call of `to`.
    fn forwarder<'a>(&mut self, source: &Source<'_, 'a>, like: &Function<'a>, linkage: &str, symbol: &str, to: &str) {
        let unnamed = |parameter| {
            Items(parameter)
                .skip(1)
                .last()
                .filter(|last| last.starts_with('%'))
                .map_or(parameter, |last| &parameter[..offset(parameter, last)])
        };
        let mut parameters: Vec<_> = list(like.parameters)
            .into_iter()
            .map(unnamed)
            .enumerate()
            .map(|(index, parameter)| format!("{parameter} %a{index}"))
            .collect();
        let plain = parameters.join(", ");
        parameters.push("i64 %orders, i32 %first".into());
        let parameters = parameters.join(", ");
        let (signature, result) = (like.signature(), like.result_type());
        let call = format!("call {signature} {}({})", global(to), if is_clone(to) { &parameters } else { &plain });
        let body = if result == "void" {
            format!("{call}\n  ret void")
        } else {
            format!("%result = {call}\n  ret {result} %result")
        };
        let group = self.attributes.group(format!("convergent nounwind {}", source.processors.of(like).attributes));
        let _ = writeln!(
            self.text,
            "define {linkage} {signature} {}({parameters}) {group} {{\n  {body}\n}}\n",
            global(symbol)
        );
    }

    fn manifest(&mut self, kernel: &Function, probes: Probes, manifest: &Manifest) {
        let symbol = Role::Manifest.symbol(probes, &kernel.name);
        self.constant(&symbol, companion_linkage(kernel.linkage()), &manifest.encode(), "");
    }

    fn constant(&mut self, symbol: &str, linkage: &str, bytes: &[u8], section: &str) {
        let (symbol, length) = (global(symbol), bytes.len());
        let _ = writeln!(
            self.text,
            "{symbol} = {linkage} addrspace(4) constant [{length} x i8] c{}{section}, align 1",
            quote(bytes)
        );
        self.used.push(symbol);
    }

    /// The module's text with the additions.
    fn after(self, ir: &str) -> String {
        let Self { module, attributes, text, used, .. } = self;
        let (mut kept, mut space, mut element, mut entries) = ([ir, ""], 1, "ptr", Vec::new());
        if let Some(old) = module.variables.get("llvm.used") {
            let start = offset(ir, old.statement);
            (kept, space) = ([&ir[..start], &ir[start + old.statement.len()..]], old.address_space);
            element = sequence(old.of_type).map_or(element, |(_, element)| element);
            let listed = old.initializer.filter(|listed| listed.starts_with('['));
            entries.extend(list(inside(listed.unwrap_or_default())).into_iter().map(String::from));
        }
        entries.extend(
            used.iter().map(|symbol| format!("{element} addrspacecast (ptr addrspace(4) {symbol} to {element})")),
        );
        let (count, entries) = (entries.len(), entries.join(", "));
        let used = format!(
            "@llvm.used = appending addrspace({space}) global [{count} x {element}] [{entries}], section \"llvm.metadata\"\n"
        );
        [kept[0], kept[1], "\n", &text, &used, &attributes.text].concat()
    }
}
