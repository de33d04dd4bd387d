//! A version's packet and arguments: the program's own values, and hidden ones that fit this launch and this process.

use anyhow::{Context, ensure};
use omniprobe_arch::Architecture;
use omniprobe_capture::{Description, Launch};
use omniprobe_softgpu::DispatchPacket;

use super::kernel::Kernel;

pub const HOSTCALL_BUFFER: &str = "hidden_hostcall_buffer";
const MOST_THREADS: u64 = 1024;
const MOST_ARGUMENT_BYTES: u32 = 1 << 20;

/// All but the kernel's and the arguments' addresses.
pub fn packet(
    description: &Description,
    kernel: &Kernel,
    is_original: bool,
    launch: &Launch,
) -> anyhow::Result<DispatchPacket> {
    let threads = launch.workgroup_size.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
    // What the program did worked, whatever the metadata says.
    let is_as_captured = is_original && launch.workgroup_size == description.launch.workgroup_size;
    let declared = Some(u64::from(kernel.metadata.max_workgroup_size)).filter(|&most| most > 0 && !is_as_captured);
    let most = declared.unwrap_or(MOST_THREADS).min(MOST_THREADS);
    ensure!((1..=most).contains(&threads), "its workgroups have {threads} threads, and it can have 1 to {most}");

    let mut packet = DispatchPacket::default();
    packet.workgroup = launch.workgroup_size.map(|size| size as u16);
    for (size, threads) in packet.grid.iter_mut().zip(launch.threads) {
        *size = threads.try_into().ok().context("its grid has more than 2^32 threads along one axis")?;
    }
    let used_axes = launch.threads.iter().rposition(|&threads| threads > 1).map_or(1, |axis| axis as u32 + 1);
    packet.setup = launch.dimensions.clamp(used_axes, 3) as u16;
    packet.lds_bytes = kernel.metadata.lds_bytes.saturating_add(launch.dynamic_lds_bytes);
    packet.scratch_bytes = kernel.metadata.scratch_bytes.saturating_add(launch.dynamic_stack_bytes);
    let most = Architecture::find(&description.architecture).map_or(u32::MAX, |gpu| gpu.lds_bytes);
    ensure!(packet.lds_bytes <= most, "it needs {} bytes of LDS, and the GPU has {most}", packet.lds_bytes);
    Ok(packet)
}

/// The memory of this process's own that hidden arguments point at.
#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    pub queue: u64,
    pub hostcall_buffer: u64,
}

/// `captured` is the capture's block, with its pointers to variables moved.
pub fn block(
    description: &Description,
    captured: &[u8],
    kernel: &Kernel,
    packet: &DispatchPacket,
    surroundings: Surroundings,
) -> anyhow::Result<Vec<u8>> {
    ensure!(kernel.metadata.argument_bytes <= MOST_ARGUMENT_BYTES, "its arguments are too large");
    let mut block = captured.to_vec();
    block.resize(kernel.metadata.argument_bytes as usize, 0);

    for hidden in kernel.metadata.arguments.iter().filter(|it| it.is_hidden() && it.kind != "hidden_none") {
        let value = match hidden.kind.as_str() {
            HOSTCALL_BUFFER => Some(surroundings.hostcall_buffer),
            "hidden_queue_ptr" => Some(surroundings.queue),
            "hidden_grid_dims" => Some(packet.setup.into()),
            "hidden_dynamic_lds_size" => Some((packet.lds_bytes - kernel.metadata.lds_bytes).into()),
            kind => of_grid(kind, packet),
        };
        let same = description.arguments.iter().find(|it| it.hidden.as_ref() == Some(&hidden.kind));
        let bytes = value.map(|value| value.to_le_bytes().to_vec()).or_else(|| Some(captured[same?.place()].to_vec()));
        let place = block.iter_mut().skip(hidden.offset as usize).take(hidden.size as usize);
        place.zip(bytes.into_iter().flatten().chain(std::iter::repeat(0))).for_each(|(byte, value)| *byte = value);
    }
    Ok(block)
}

fn of_grid(kind: &str, packet: &DispatchPacket) -> Option<u64> {
    let (name, letter) = kind.rsplit_once('_')?;
    let axis = ["x", "y", "z"].into_iter().position(|axis| axis == letter)?;
    let (threads, size) = (u64::from(packet.grid[axis]), u64::from(packet.workgroup[axis]));
    let values =
        [("hidden_block_count", threads / size), ("hidden_group_size", size), ("hidden_remainder", threads % size)];
    values.into_iter().find(|(known, _)| *known == name).map(|(_, value)| value)
}
