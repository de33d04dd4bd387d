//! Finds, among another compilation's kernels and variables, those that stand for the captured ones.

use anyhow::bail;
use omniprobe_capture::Description;
use omniprobe_codeobj::{base_name, demangle};

/// Says whether a kernel of this name and symbol is the one that is meant.
type Rule<'a> = &'a dyn Fn(&str, &str) -> bool;

/// Of `kernels`, each a symbol and its file, the one of this `name`, or else the one that corresponds to the captured.
pub fn choose<'a, T>(
    wanted: &Description,
    kernels: &'a [(String, T)],
    name: Option<&str>,
) -> anyhow::Result<&'a (String, T)> {
    let kernels = Vec::from_iter(kernels.iter().map(|kernel| (demangle(&kernel.0), kernel)));
    let (symbol, full_name) = name.map_or((&*wanted.symbol, &*wanted.name), |name| (name, name));
    let rules: [Rule; 4] = [
        &|their_name, their_symbol| their_symbol == symbol || their_name == full_name,
        &|their_name, _| base_name(their_name) == base_name(full_name),
        // A define may choose a template's arguments.
        &|their_name, _| without_template(their_name) == without_template(full_name),
        &|_, _| name.is_none(),
    ];
    for rule in rules {
        let mut fitting = Vec::from_iter(kernels.iter().filter(|(name, (symbol, _))| rule(name, symbol)));
        fitting.dedup_by_key(|(_, (symbol, _))| symbol.clone());
        if let [(_, kernel)] = fitting[..] {
            return Ok(kernel);
        }
    }
    let names: Vec<_> = kernels.iter().take(8).map(|(name, _)| base_name(name)).collect();
    match names.is_empty() {
        true => bail!("it has no kernels; a template needs to be launched or instantiated"),
        false => {
            bail!("it has no one kernel {}; choose among {} with --kernel", base_name(full_name), names.join(", "))
        }
    }
}

fn without_template(name: &str) -> &str {
    base_name(name).split('<').next().unwrap_or_default()
}

/// A variable's name without the hash of its compilation, which compilers add to those that other files cannot see.
pub fn without_unit(symbol: &str) -> String {
    // With -rdc, nvcc puts the hash first, after its length.
    let after_hash = symbol.strip_prefix("__nv_static_").and_then(|rest| {
        let (length, rest) = rest.split_once('_')?;
        rest.get(length.parse().ok()?..)?.strip_prefix('_')
    });
    let symbol = after_hash.unwrap_or(symbol);
    let suffix = [".static.", ".intern."].into_iter().find_map(|mark| symbol.find(mark));
    let name = demangle(&symbol[..suffix.unwrap_or(symbol.len())]);
    Vec::from_iter(name.split("::").filter(|scope| !scope.starts_with("_INTERNAL_"))).join("::")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_of_a_compilation_is_no_part_of_a_name() {
        for (symbol, name) in [
            ("_ZL5total.static.9f3a", "total"),
            ("__nv_static_21__f3be6d65_4_k_cu_bias_hidden", "hidden"),
            (
                "_ZN30_INTERNAL_f3be6d65_4_k_cu_bias32_GLOBAL__N__f3be6d65_4_k_cu_bias4anonE",
                "(anonymous namespace)::anon",
            ),
            ("_ZN1a2nsE", "a::ns"),
        ] {
            assert_eq!(without_unit(symbol), name);
        }
    }
}
