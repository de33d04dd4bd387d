//! From the original's argument block to the clone's.

use omniprobe_codeobj::{KernelArgument, KernelMetadata};
use omniprobe_transport::text;

use super::sys::Packet;

/// Checks that `clone` takes the arguments of `original` and one pointer, and gives that pointer's offset.
pub fn descriptor_offset(original: &KernelMetadata, clone: &KernelMetadata) -> Option<usize> {
    let mut theirs = clone.explicit_arguments();
    let same = original
        .explicit_arguments()
        .all(|ours| theirs.next().is_some_and(|it| (it.offset, it.size) == (ours.offset, ours.size)));
    let extra = theirs.next().filter(|extra| same && extra.size == 8 && theirs.next().is_none())?;
    let in_block =
        |kernel: &KernelMetadata| kernel.arguments.iter().all(|it| place(it).end <= kernel.argument_bytes as usize);
    (in_block(original) && in_block(clone)).then_some(extra.offset as usize)
}

/// Fills `block` for `clone`, all but the descriptor's pointer. [`descriptor_offset`] has passed the two kernels.
pub fn translate(original: &KernelMetadata, values: &[u8], clone: &KernelMetadata, packet: &Packet, block: &mut [u8]) {
    block.fill(0);
    for argument in original.explicit_arguments() {
        block[place(argument)].copy_from_slice(&values[place(argument)]);
    }
    for hidden in clone.arguments.iter().filter(|argument| argument.is_hidden() && argument.kind != "hidden_none") {
        let target = &mut block[place(hidden)];
        match original.arguments.iter().find(|same| same.kind == hidden.kind && same.size == hidden.size) {
            Some(same) => target.copy_from_slice(&values[place(same)]),
            None => {
                let derived = derive(&hidden.kind, original, packet).unwrap_or(0).to_le_bytes();
                target.iter_mut().zip(derived).for_each(|(byte, value)| *byte = value);
            }
        }
    }
}

/// A hidden argument that the runtime did not supply, because the original has no use for it.
fn derive(kind: &str, original: &KernelMetadata, packet: &Packet) -> Option<u64> {
    let value = match kind {
        "hidden_grid_dims" => u32::from(packet.setup & 3),
        "hidden_dynamic_lds_size" => packet.group_segment_size.saturating_sub(original.lds_bytes),
        _ => {
            let (name, axis) = kind.rsplit_once('_')?;
            let axis = ["x", "y", "z"].iter().position(|&letter| letter == axis)?;
            let (items, group) = (packet.grid_size[axis], u32::from(packet.workgroup_size[axis]));
            match name {
                "hidden_block_count" => items.checked_div(group)?,
                "hidden_group_size" => group,
                "hidden_remainder" => items.checked_rem(group)?,
                _ => return None,
            }
        }
    };
    Some(value.into())
}

/// The name and the bytes of each explicit argument.
pub fn explicit<'a>(kernel: &'a KernelMetadata, values: &'a [u8]) -> impl Iterator<Item = (Option<String>, &'a [u8])> {
    kernel.explicit_arguments().map(|argument| {
        let name = argument.name.strip_suffix(b".coerce").unwrap_or(&argument.name);
        ((!name.is_empty()).then(|| text::from_bytes(name)), values.get(place(argument)).unwrap_or_default())
    })
}

fn place(argument: &KernelArgument) -> std::ops::Range<usize> {
    argument.offset as usize..argument.offset as usize + argument.size as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel(arguments: &[(&str, u32, u32)]) -> KernelMetadata {
        let argument = |&(kind, offset, size): &(&str, u32, u32)| KernelArgument {
            kind: kind.into(),
            offset,
            size,
            name: Vec::new(),
        };
        KernelMetadata {
            arguments: arguments.iter().map(argument).collect(),
            argument_bytes: 40,
            ..KernelMetadata::default()
        }
    }

    #[test]
    fn hidden_arguments_move_by_kind_and_missing_ones_come_from_the_packet() {
        let original = kernel(&[("by_value", 0, 4), ("hidden_hostcall_buffer", 8, 8)]);
        let clone = kernel(&[
            ("by_value", 0, 4),
            ("global_buffer", 8, 8),
            ("hidden_block_count_y", 16, 4),
            ("hidden_group_size_y", 20, 2),
            ("hidden_remainder_y", 22, 2),
            ("hidden_hostcall_buffer", 32, 8),
        ]);
        let mut packet = Packet::default();
        (packet.grid_size, packet.workgroup_size) = ([1, 23, 1], [1, 4, 1]);
        let (values, mut block): (Vec<u8>, _) = ((1..=40).collect(), [0xff; 40]);

        assert_eq!(descriptor_offset(&original, &clone), Some(8));
        translate(&original, &values, &clone, &packet, &mut block);
        assert_eq!(block[..8], [1, 2, 3, 4, 0, 0, 0, 0]);
        assert_eq!(block[16..24], [5, 0, 0, 0, 4, 0, 3, 0]);
        assert_eq!(block[32..], values[8..16]);
    }

    #[test]
    fn a_kernel_with_other_arguments_is_no_clone() {
        let original = kernel(&[("by_value", 0, 4)]);
        assert_eq!(descriptor_offset(&original, &kernel(&[("by_value", 0, 8), ("global_buffer", 8, 8)])), None);
        assert_eq!(descriptor_offset(&original, &original), None);
        assert_eq!(descriptor_offset(&original, &kernel(&[("by_value", 0, 4), ("global_buffer", 40, 8)])), None);
    }
}
