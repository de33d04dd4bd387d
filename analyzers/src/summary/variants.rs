//! The variants of each kernel, such as an autotuner's configurations, side by side for each problem.

use std::collections::BTreeMap;
use std::sync::Arc;

use omniprobe_events::{Argument, Dispatch, Kernel, Process, Timing};

use crate::model::Figures;
use crate::names::{pieces, split_parameters};

/// For one kernel. An argument that counts iterations would otherwise make a problem of every dispatch.
const MAX_PROBLEMS: usize = 256;
const MAX_VARIANTS: usize = 1024;
/// An 8-byte argument from here on is taken for a pointer.
const LOWEST_POINTER: u64 = 1 << 40;

/// The variants of all kernels.
#[derive(Debug, Default)]
pub struct Variants {
    /// By the kernel's name without its template arguments and parameters.
    pub problems: BTreeMap<String, Vec<Problem>>,
    /// Dispatches that came after a kernel's places were all taken.
    pub omitted: u64,
}

/// The dispatches of one process that did the same operation with the same scalar arguments.
#[derive(Debug)]
pub struct Problem {
    /// The process.
    pub process: Arc<Process>,
    /// The arguments that are not pointers.
    pub scalars: Vec<Argument>,
    /// In the order in which they first ran.
    pub variants: Vec<Variant>,
}

/// One kernel's code with one shape of launch.
#[derive(Debug, Default)]
pub struct Variant {
    /// The kernel.
    pub kernel: Arc<Kernel>,
    /// Its workgroups in each dimension.
    pub grid: [u32; 3],
    /// Its workgroup size.
    pub workgroup_size: [u32; 3],
    /// The number of dispatches that ran without probes.
    pub timed: u64,
    /// The shortest of their times, in nanoseconds.
    pub fastest: Option<u64>,
    /// The sum of their times, in nanoseconds.
    pub total_time: u64,
    /// The number of dispatches whose waste was counted.
    pub analysed: u64,
    /// The sums of their figures.
    pub figures: Figures,
    /// Whether any of those was filtered, sampled or incomplete.
    pub partial: bool,
}

/// The autotuner's configuration, or else the grid, the workgroup size and the code hash.
pub fn variant_name(kernel: &Kernel, grid: [u32; 3], workgroup_size: [u32; 3]) -> String {
    let size = |[x, y, z]: [u32; 3]| format!("{x}x{y}x{z}");
    match &kernel.variant {
        Some(variant) => variant.clone(),
        None if grid == [0; 3] && kernel.code_hash == 0 => String::new(),
        None => format!("grid {} workgroup {} code {:016x}", size(grid), size(workgroup_size), kernel.code_hash),
    }
}

/// The code hash in a name that [`variant_name`] made from a launch's shape.
pub fn code_hash_in(variant: &str) -> Option<u64> {
    u64::from_str_radix(variant.rsplit_once(" code ").filter(|_| is_shape_name(variant))?.1, 16).ok()
}

/// Whether [`variant_name`] made this name from a launch's shape, for want of an autotuner's configuration.
pub fn is_shape_name(variant: &str) -> bool {
    variant.starts_with("grid ") && variant.contains(" code ")
}

impl Variants {
    /// Every problem, with the name of its kernel.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Problem)> {
        self.problems.iter().flat_map(|(name, problems)| problems.iter().map(move |problem| (name.as_str(), problem)))
    }

    /// Counts a dispatch that ran without probes.
    pub fn add_timing(&mut self, dispatch: &Dispatch, timing: Timing) {
        let Some(variant) = self.variant(dispatch) else { return };
        let time = timing.end.saturating_sub(timing.start);
        variant.timed += 1;
        variant.fastest = Some(variant.fastest.map_or(time, |fastest| fastest.min(time)));
        variant.total_time = variant.total_time.saturating_add(time);
    }

    /// Counts an analysed dispatch. It is `partial` if it was filtered, sampled or incomplete.
    pub fn add_figures(&mut self, dispatch: &Dispatch, figures: Figures, partial: bool) {
        let Some(variant) = self.variant(dispatch) else { return };
        variant.analysed += 1;
        variant.figures += figures;
        variant.partial |= partial;
    }

    fn variant(&mut self, dispatch: &Dispatch) -> Option<&mut Variant> {
        let Dispatch { kernel, process, grid, workgroup_size, .. } = dispatch;
        let is_scalar =
            |argument: &&Argument| argument.bytes < 8 || argument.bytes == 8 && !is_pointer(dispatch, argument);
        let scalars = || dispatch.arguments.iter().filter(is_scalar);
        let problem = find_or_add(
            self.problems.entry(family(&kernel.name)).or_default(),
            MAX_PROBLEMS,
            |it| {
                it.process == *process
                    && it.scalars.iter().map(|it| it.value).eq(scalars().map(|it| it.value))
                    && it.variants.first().is_none_or(|it| is_same_operation(&it.kernel.name, &kernel.name))
            },
            || Problem { process: process.clone(), scalars: scalars().cloned().collect(), variants: Vec::new() },
        );
        let is_it = |it: &Variant| {
            (it.kernel.code_hash, it.grid, it.workgroup_size) == (kernel.code_hash, *grid, *workgroup_size)
                && (&it.kernel.variant, &it.kernel.name) == (&kernel.variant, &kernel.name)
        };
        let new =
            || Variant { kernel: kernel.clone(), grid: *grid, workgroup_size: *workgroup_size, ..Variant::default() };
        let variant = problem.and_then(|problem| find_or_add(&mut problem.variants, MAX_VARIANTS, is_it, new));
        self.omitted += u64::from(variant.is_none());
        variant
    }
}

fn is_pointer(dispatch: &Dispatch, argument: &Argument) -> bool {
    (LOWEST_POINTER..1 << 57).contains(&argument.value)
        || crate::buffers::find(&dispatch.allocations, argument.value).is_some()
}

fn find_or_add<T>(
    items: &mut Vec<T>,
    most: usize,
    is_it: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> Option<&mut T> {
    let index = items.iter().rposition(is_it).unwrap_or(items.len());
    if index == items.len() && index < most {
        items.push(new());
    }
    items.get_mut(index)
}

/// `ck::gemm` for `void ck::gemm<64, float>(float*)`.
fn family(name: &str) -> String {
    let name = name.strip_prefix("void ").unwrap_or(name).replace("(anonymous namespace)::", "");
    name.split(['<', '(']).next().unwrap_or_default().into()
}

/// Sizes and switches among the template arguments make variants. Types, such as a functor, make other operations.
fn is_same_operation(first: &str, second: &str) -> bool {
    fn types(name: &str) -> impl Iterator<Item = &str> {
        // An enum's value is spelled as a cast.
        let is_value = |it: &str| {
            it.starts_with(|it: char| it.is_ascii_digit() || "-(".contains(it)) && it.ends_with(is_digit_or_suffix)
        };
        pieces(split_parameters(name).0).filter(move |it| !is_value(it) && !matches!(*it, "true" | "false"))
    }
    fn is_digit_or_suffix(character: char) -> bool {
        character.is_ascii_digit() || "ul".contains(character)
    }
    first == second || types(first).eq(types(second))
}

/// The types of a kernel's parameters, which only a C++ name has.
fn parameter_types(name: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts_parameters = move |character| {
        depth += i32::from(matches!(character, '<' | '(' | '{')) - i32::from(matches!(character, '>' | ')' | '}'));
        character == ',' && depth == 0
    };
    split_parameters(name).1.split(parts_parameters).map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// As its type reads it. Without a type, one that looks like a float is given both ways.
fn spell(&Argument { bytes, value, .. }: &Argument, type_name: Option<&str>) -> String {
    let float = f32::from_bits(value as u32);
    match (type_name, bytes) {
        (Some("float"), 4) => format!("{float:?}"),
        (Some("double"), 8) => format!("{:?}", f64::from_bits(value)),
        (Some("int"), 4) => (value as i32).to_string(),
        (Some("long" | "long long"), 8) => (value as i64).to_string(),
        (None, 4) if (1e-12..1e7).contains(&float.abs()) => format!("{value} ({float:?} as a float)"),
        _ => value.to_string(),
    }
}

impl Problem {
    /// Such as `M=512, N=512`.
    pub fn shape(&self) -> String {
        let name = |argument: &Argument| argument.name.clone().unwrap_or_else(|| format!("arg{}", argument.index));
        // Triton adds null pointers of its own after the parameters that have names.
        let has_names = self.scalars.iter().any(|argument| argument.name.is_some());
        let types = self.variants.first().map(|it| parameter_types(&it.kernel.name)).unwrap_or_default();
        self.scalars
            .iter()
            .filter(|it| !has_names || it.name.is_some() || it.value != 0)
            .map(|it| format!("{}={}", name(it), spell(it, types.get(it.index as usize).copied())))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Whether there was a choice of code or of workgroup size.
    pub fn has_choice(&self) -> bool {
        fn choice(variant: &Variant) -> impl PartialEq {
            (&variant.kernel.name, &variant.kernel.variant, variant.kernel.code_hash, variant.workgroup_size)
        }
        self.variants.windows(2).any(|pair| choice(&pair[0]) != choice(&pair[1]))
    }

    /// The fastest first; then those that were not timed, the least wasteful first.
    pub fn ranked(&self) -> Vec<&Variant> {
        let mut variants: Vec<_> = self.variants.iter().collect();
        variants.sort_by_key(|it| (it.fastest.is_none(), it.fastest, it.per_dispatch(it.figures.waste())));
        variants
    }
}

impl Variant {
    /// Its [`variant_name`].
    pub fn name(&self) -> String {
        variant_name(&self.kernel, self.grid, self.workgroup_size)
    }

    /// The mean of a sum of [`Variant::figures`], unless no dispatch was analysed.
    pub fn per_dispatch(&self, sum: u64) -> Option<u64> {
        (self.analysed > 0).then(|| sum.div_ceil(self.analysed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timed(names: &[&str], value: u64) -> Variants {
        let mut variants = Variants::default();
        for &name in names {
            let kernel = Arc::new(Kernel { name: name.into(), ..Kernel::default() });
            let arguments = vec![Argument { index: 1, name: None, bytes: 4, value }];
            variants.add_timing(&Dispatch { kernel, arguments, ..Dispatch::default() }, Timing::default());
        }
        variants
    }

    #[test]
    fn kernels_that_differ_in_a_functor_are_no_variants_of_each_other() {
        let names =
            ["void map<4, Add<float> >(int)", "void map<2, Add<float> >(int)", "void map<4, Fill<float> >(int)"];
        let sizes: Vec<_> = timed(&names, 7).iter().map(|(_, problem)| problem.variants.len()).collect();
        assert_eq!(sizes, [2, 1]);
    }

    #[test]
    fn an_argument_reads_as_its_type() {
        let shape = |name, value| timed(&[name], value).iter().next().unwrap().1.shape();
        assert_eq!(shape("k(Pair<int, int>*, float)", 1040187392), "arg1=0.125");
        assert_eq!(shape("k(float*, int)", 1040187392), "arg1=1040187392");
        assert_eq!(shape("k(float*, int)", u32::MAX.into()), "arg1=-1");
        assert_eq!(shape("triton_kernel", 1040187392), "arg1=1040187392 (0.125 as a float)");
        assert_eq!(shape("triton_kernel", 4096), "arg1=4096");
    }
}
