//! Names the program's allocations after the kernel arguments that point into them.

use omniprobe_events::{Allocation, Dispatch};

/// The index of the allocation that holds `address`. `allocations` is sorted by address.
#[inline]
pub fn find(allocations: &[Allocation], address: u64) -> Option<usize> {
    let index = allocations.partition_point(|allocation| allocation.start <= address).checked_sub(1)?;
    (address - allocations[index].start < allocations[index].bytes).then_some(index)
}

/// Such as `in (argument 0)`, `argument 1, argument 2`, a device variable's name, or `allocation 7`.
pub fn name(dispatch: &Dispatch, allocation: &Allocation) -> String {
    let mut names = Vec::new();
    for argument in &dispatch.arguments {
        if argument.bytes >= 8 && argument.value.wrapping_sub(allocation.start) < allocation.bytes {
            names.push(match &argument.name {
                Some(name) => format!("{name} (argument {})", argument.index),
                None => format!("argument {}", argument.index),
            });
        }
    }
    names.dedup();
    match &allocation.label {
        Some(label) if names.is_empty() => label.clone(),
        None if names.is_empty() => format!("allocation {}", allocation.number),
        _ => names.join(", "),
    }
}
