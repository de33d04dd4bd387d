//! The names of functions' parameters.

use std::collections::BTreeMap;

use gimli::{DebuggingInformationEntry, DwAt, Dwarf, Unit, constants};

use super::Reader;

/// By a function's symbol. A parameter that has no name is empty.
pub type ParameterNames = BTreeMap<Vec<u8>, Vec<Vec<u8>>>;

/// Of every unit up to the first that is damaged.
pub(super) fn read(dwarf: &Dwarf<Reader>) -> ParameterNames {
    let (mut headers, mut names) = (dwarf.units(), ParameterNames::new());
    while let Ok(Some(header)) = headers.next()
        && dwarf.unit(header).and_then(|unit| read_unit(dwarf, &unit, &mut names)).is_ok()
    {}
    names
}

fn read_unit(dwarf: &Dwarf<Reader>, unit: &Unit<Reader>, names: &mut ParameterNames) -> gimli::Result<()> {
    let text = |entry: &DebuggingInformationEntry<Reader>, attribute: DwAt| {
        Some(dwarf.attr_string(unit, entry.attr_value(attribute)?).ok()?.to_vec())
    };
    // The depth and the symbol of the function whose entries these are.
    let (mut entries, mut function) = (unit.entries(), None);
    while let Some(entry) = entries.next_dfs()? {
        function = function.filter(|(depth, _)| entry.depth() > *depth);
        match (entry.tag(), &function) {
            (constants::DW_TAG_subprogram, None) if entry.attr_value(constants::DW_AT_low_pc).is_some() => {
                let symbol = text(entry, constants::DW_AT_linkage_name).or_else(|| text(entry, constants::DW_AT_name));
                // A clone describes itself as its original once more.
                function = symbol.filter(|symbol| !names.contains_key(symbol)).map(|symbol| (entry.depth(), symbol));
            }
            (constants::DW_TAG_formal_parameter, Some((depth, symbol))) if entry.depth() == depth + 1 => {
                names.entry(symbol.clone()).or_default().push(text(entry, constants::DW_AT_name).unwrap_or_default());
            }
            _ => {}
        }
    }
    Ok(())
}
