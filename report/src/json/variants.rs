//! The ranking of each kernel's variants, with names whole.

use omniprobe_analyzers::summary::{Variant, Variants};
use serde_json::{Value, json};

use super::process;

pub(crate) fn document(variants: &Variants, coverage: &str) -> String {
    let mut problems = Vec::new();
    for (family, problem) in variants.problems.iter().flat_map(|(family, all)| all.iter().map(move |it| (family, it))) {
        problems.push(json!({
            "kernel": family,
            "shape": problem.shape(),
            "process": process(&problem.process),
            "variants": Value::from_iter((1..).zip(problem.ranked()).map(variant)),
        }));
    }
    let coverage = Value::from_iter(coverage.lines());
    format!(
        "{:#}\n",
        json!({ "version": 1, "problems": problems, "omitted_dispatches": variants.omitted, "coverage": coverage })
    )
}

fn variant((rank, variant): (u32, &Variant)) -> Value {
    json!({
        "rank": rank,
        "kernel": variant.kernel.name,
        "variant": variant.name(),
        "grid": variant.grid,
        "workgroup_size": variant.workgroup_size,
        "code_hash": format!("{:016x}", variant.kernel.code_hash),
        "timed_dispatches": variant.timed,
        "fastest_ns": variant.fastest,
        "mean_ns": variant.total_time.checked_div(variant.timed),
        "analysed_dispatches": variant.analysed,
        "partly_analysed": variant.partial,
        "excess_lines": variant.per_dispatch(variant.figures.excess_lines()),
        "bank_conflicts": variant.per_dispatch(variant.figures.bank_conflicts),
    })
}
