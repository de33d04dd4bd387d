//! Names the program's allocations after the kernel arguments that point into them.

use omniprobe_events::{Allocation, Argument, Dispatch};

/// The index of the allocation that holds `address`. `allocations` is sorted by address.
#[inline]
pub fn find(allocations: &[Allocation], address: u64) -> Option<usize> {
    let index = allocations.partition_point(|allocation| allocation.start <= address).checked_sub(1)?;
    (address - allocations[index].start < allocations[index].bytes).then_some(index)
}

/// Such as `in (argument 0)`, `argument 1, argument 2`, a device variable's name, or `allocation 7`.
///
/// A struct or a lambda that carries several buffers gives each the place of its pointer: `argument 0 at byte 8`.
pub fn name(dispatch: &Dispatch, allocation: &Allocation) -> String {
    let holds = |field: &Argument| field.bytes >= 8 && field.value.wrapping_sub(allocation.start) < allocation.bytes;
    let points_elsewhere = |field: &Argument| !holds(field) && find(&dispatch.allocations, field.value).is_some();
    let mut names = Vec::new();
    for fields in dispatch.arguments.chunk_by(|first, second| first.index == second.index) {
        let Some(position) = fields.iter().position(holds) else { continue };
        let mut place = format!("argument {}", fields[position].index);
        if fields.iter().any(points_elsewhere) {
            place += &format!(" at byte {}", position * 8);
        }
        names.push(fields[position].name.as_ref().map_or(place.clone(), |name| format!("{name} ({place})")));
    }
    match &allocation.label {
        _ if !names.is_empty() => names.join(", "),
        Some(label) => label.clone(),
        None => by_number(allocation),
    }
}

/// Such as `argument 0 and argument 2`. A framework's pool has another name at each launch, and no part is said twice.
pub(crate) fn list(names: &[String]) -> String {
    let (mut said, mut kept) = (Vec::new(), Vec::new());
    for name in names {
        let new: Vec<_> = name.split(", ").filter(|part| !part.contains("argument ") || !said.contains(part)).collect();
        kept.extend((!new.is_empty()).then(|| new.join(", ")));
        said.extend(new);
    }
    kept.join(" and ")
}

fn by_number(allocation: &Allocation) -> String {
    format!("allocation {}", allocation.number)
}

/// A name that no other allocation of the process has, for one whose [`name`] is `role`.
pub(crate) fn unique_name(allocation: &Allocation, role: &str) -> String {
    if role == by_number(allocation) { role.into() } else { format!("{role} ({})", by_number(allocation)) }
}

/// Undoes [`unique_name`].
pub(crate) fn role<'a>(allocation: &Allocation, name: &'a str) -> &'a str {
    name.strip_suffix(&format!(" ({})", by_number(allocation))).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_names_each_argument_once() {
        let names = ["argument 1, argument 2", "argument 2", "argument 0, argument 1", "table<1, 2>"].map(String::from);
        assert_eq!(super::list(&names), "argument 1, argument 2 and argument 0 and table<1, 2>");
    }
}
