//! What an instruction costs, by its name in PTX, in LLVM's IR or in AMD's machine code.

use std::collections::BTreeMap;

use omniprobe_arch::Card;

/// What compilers fold into other instructions.
const FREE: [&str; 12] = [
    "mov",
    "cvta",
    "ld.param",
    "st.param",
    "ld.const",
    "bitcast",
    "addrspacecast",
    "trunc",
    "extractelement",
    "insertelement",
    "extractvalue",
    "freeze",
];
/// What runs on the few units for special functions.
const SPECIAL: [&str; 9] = ["ex2", "lg2", "exp", "log", "sin", "cos", "rcp", "rsqrt", "rsq"];
/// What compilers expand into a routine.
const ROUTINES: [&str; 9] = ["div", "rem", "sqrt", "fdiv", "sdiv", "udiv", "srem", "urem", "frem"];

/// The clocks for which a unit is busy with one execution of some code.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clocks {
    pub issue: f64,
    pub matrix: f64,
}

pub(super) fn clocks(card: &Card, instructions: &BTreeMap<String, u32>) -> Clocks {
    let mut sum = Clocks::default();
    for (name, &times) in instructions {
        let operations = matrix_operations(name);
        sum.matrix += f64::from(times) * operations.unwrap_or(0.0) / card.matrix_rate;
        sum.issue +=
            f64::from(times) * if operations.is_some() { 1.0 } else { issue_slots(card, name) } / card.issue_rate;
    }
    sum
}

/// The cost in ordinary instructions.
fn issue_slots(card: &Card, name: &str) -> f64 {
    let words = || name.split(['.', '_']);
    let is_machine_code = name.starts_with("v_");
    let operation = words().nth(is_machine_code.into()).unwrap_or_default();
    let is_free = |free: &&str| name.strip_prefix(free).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    // AMD issues scalar and memory instructions beside vector ones.
    let is_beside =
        ["s_", "ds_", "global_", "flat_", "buffer_", "scratch_"].iter().any(|start| name.starts_with(start));
    let moves_data = matches!(operation, "ld" | "st" | "selp" | "atom" | "red");
    let width = if !moves_data && words().any(|word| word == "f64") { card.double_cost } else { 1.0 };
    match operation {
        _ if is_beside || FREE.iter().any(is_free) => 0.0,
        _ if SPECIAL.contains(&operation) => 4.0 * width,
        _ if ROUTINES.contains(&operation) && !is_machine_code => 10.0 * width,
        _ => width,
    }
}

/// A wave's operations in a matrix product, counted as if they were on 16-bit floats.
fn matrix_operations(name: &str) -> Option<f64> {
    let words = || name.split(['.', '_']);
    let waves = words().find_map(|word| match word {
        "mma" | "mfma" | "smfmac" | "swmmac" => Some(1.0),
        // In PTX, loads and stores of matrices start with this word too.
        "wmma" if !name.starts_with("wmma") => Some(1.0),
        "wgmma" => Some(4.0),
        _ => None,
    })?;
    // A shape is `m16n8k16` or `32x32x8`, and AMD's older names end with the type: `32x32x8f16`.
    let shape = |word: &str| {
        let sizes = word.strip_prefix('m').unwrap_or(word).splitn(3, ['n', 'k', 'x']);
        let sizes = sizes.map(|size| size.split(|c: char| !c.is_ascii_digit()).next()?.parse::<f64>().ok());
        sizes.collect::<Option<Vec<_>>>().filter(|sizes| sizes.len() == 3)
    };
    let products: f64 = words().find_map(shape)?.iter().product();
    let has = |types: &[&str]| types.iter().any(|of_type| name.contains(of_type));
    let cost = match () {
        () if has(&["tf32", "xf32"]) => 2.0,
        () if has(&["iu4"]) => 0.25,
        () if has(&["i8", "s8", "u8", "fp8", "bf8", "e4m3", "e5m2"]) => 0.5,
        () if has(&["f16"]) => 1.0,
        () => 8.0,
    };
    Some(2.0 * products * cost / waves)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matrix_products_are_counted_from_their_shapes() {
        for (name, operations) in [
            ("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", Some(4096.0)),
            ("mma.m16n8k8.tf32", Some(4096.0)),
            ("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16", Some(65536.0)),
            ("v_mfma_f32_32x32x8f16", Some(16384.0)),
            ("v_mfma_f32_16x16x4_f32", Some(16384.0)),
            ("v_wmma_f32_16x16x16_f16", Some(8192.0)),
            ("v_swmmac_i32_16x16x32_iu8", Some(8192.0)),
            ("wmma.load.a.sync.aligned.row.m16n16k16.f16", None),
            ("wgmma.fence.sync.aligned", None),
            ("fma.rn.f32", None),
        ] {
            assert_eq!(matrix_operations(name), operations, "{name}");
        }
    }

    #[test]
    fn instructions_cost_what_the_card_makes_of_them() {
        let names =
            ["mov.u32", "fma.rn.f32", "fma.rn.f64", "ld.global.f64", "ex2.approx.f32", "v_mov_b32", "s_add_u32"];
        assert_eq!(names.map(|name| issue_slots(Card::of("sm_89"), name)), [0.0, 1.0, 64.0, 1.0, 4.0, 1.0, 0.0]);
    }
}
