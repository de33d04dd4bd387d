//! The machine code of a kernel that has no source, to be shown in the source's place.

use std::collections::{BTreeMap, BTreeSet};

use omniprobe_codeobj::CodeObject;
use omniprobe_decoder::Flow;
use omniprobe_transport::shadow::Float;
use omniprobe_transport::{Sources, text};

use super::code::{Code, branch_target};
use super::survey::Survey;

/// Instructions that are kept on each side of a site.
const CONTEXT: usize = 8;

/// The labels of `kernel`, and its instructions near the sites of `survey`. It is empty if any site has a source line.
///
/// `print` gives the text of an instruction's bytes. Where it cannot, the name stands alone.
pub fn disassembly(
    file: &CodeObject,
    code: &Code,
    kernel: &[u8],
    survey: &Survey,
    mut print: impl FnMut(&[u8]) -> Option<String>,
) -> Sources {
    let mut sources = Sources::default();
    let has_no_lines = survey.sites.sites.iter().all(|site| site.location.line == 0);
    let Some(listing) = has_no_lines.then(|| code.reachable_from(kernel)).flatten() else { return sources };
    let labels = BTreeMap::from_iter(file.labels().into_iter().map(|it| (it.address, text::from_bytes(it.name))));
    // A block is watched at its first instruction that has lanes, and named by its very first.
    let watched = BTreeSet::from_iter(survey.watches.iter().map(|watch| watch.address));
    let places = BTreeMap::from_iter(listing.keys().copied().zip(0usize..));
    let firsts = survey.watches.iter().filter_map(|it| places.get(&it.address)?.checked_sub(it.place as usize));
    let sites = BTreeSet::from_iter(firsts.chain(watched.iter().filter_map(|address| places.get(address).copied())));

    for (place, (&address, instruction)) in listing.iter().enumerate() {
        let is_near = sites.range(place.saturating_sub(CONTEXT)..=place + CONTEXT).next().is_some();
        if let Some(label) = labels.get(&address) {
            sources.add_label(&code.site_at(address).location, label.clone());
        }
        if is_near {
            let text = match instruction.flow() {
                Flow::Branch(offset) => {
                    let target = branch_target(address, offset);
                    let unnamed = || code.site_at(target).location.file.rsplit('+').next().map(String::from);
                    let name = labels.get(&target).cloned().or_else(unnamed);
                    name.map(|name| format!("{} {name}", instruction.mnemonic()))
                }
                _ => file.bytes_at(address, instruction.bytes()).and_then(&mut print),
            };
            let text = text.unwrap_or_else(|| instruction.mnemonic().into());
            sources.add_instruction(&code.site_at(address).location, text);
        }
    }
    sources
}

/// The formats in which `kernel` can leave the results of floating-point arithmetic.
pub fn floats(code: &Code, kernel: &[u8]) -> Vec<Float> {
    let names = BTreeSet::from_iter(code.reachable_from(kernel).iter().flatten().map(|(_, it)| it.mnemonic()));
    // Most GPUs have no instruction that rounds to bfloat, so kernels do that with integer ones.
    let signs = [(Float::F32, "_f32"), (Float::F16, "_f16"), (Float::Bf16, "_f32"), (Float::F64, "_f64")];
    signs.into_iter().filter(|(_, sign)| names.iter().any(|name| name.contains(sign))).map(|(float, _)| float).collect()
}
