//! What a capture says of a dispatch, from its packet and its code object.

use omniprobe_capture::{Argument, Description, Order, Symbol};
use omniprobe_codeobj::CodeObject;
use omniprobe_transport::{Gpu, Kernel, text};

use crate::core::capture;
use crate::hsa::api::Result;
use crate::hsa::kernels::LoadedKernel;
use crate::hsa::memory;
use crate::hsa::observe::SoftwareGpu;
use crate::hsa::queue::Queue;
use crate::hsa::sys::Packet;

/// As much as `-k` looks at.
pub fn kernel(loaded: &LoadedKernel, gpu: &Gpu) -> Kernel {
    let symbol = text::from_bytes(&loaded.symbol);
    Kernel { name: omniprobe_codeobj::demangle(&symbol), symbol, gpu: gpu.clone(), ..Kernel::default() }
}

/// All but the memory and the outcome.
pub fn dispatch(
    order: &Order,
    kernel: &Kernel,
    loaded: &LoadedKernel,
    queue: &Queue,
    packet: &Packet,
) -> Result<Description> {
    let object = &loaded.object;
    let (mut metadata, file) = (object.metadata(&loaded.symbol).cloned().zip(CodeObject::parse(&object.bytes).ok()))
        .ok_or("the kernel's code object has no metadata that can be read; build it as version 4 or later")?;
    if packet.is_vendor_dispatch() {
        return Err("the kernel was launched in clusters of workgroups, which omniprobe cannot replay".into());
    }
    object.name_arguments(&loaded.symbol, &mut metadata);
    let mut description = capture::describe(order, kernel);
    (description.emulated, description.variant) = (SoftwareGpu::find().is_some(), object.notes.variant.clone());

    let launch = &mut description.launch;
    (launch.threads, launch.workgroup_size) = (packet.grid_size.map(u64::from), packet.workgroup_size.map(u32::from));
    (launch.dimensions, launch.cooperative) = (u32::from(packet.setup & 3), queue.cooperative);
    launch.dynamic_lds_bytes = packet.group_segment_size.saturating_sub(metadata.lds_bytes);
    launch.dynamic_stack_bytes = packet.private_segment_size.saturating_sub(metadata.scratch_bytes);

    let (api, bytes) = (&queue.session.api, metadata.argument_bytes as usize);
    description.argument_block = memory::read_arguments(api, &queue.device.traits, packet.kernarg_address, bytes)?;
    for (index, declared) in metadata.arguments.iter().enumerate() {
        let mut argument = Argument::default();
        let name = text::from_bytes(declared.name.strip_suffix(b".coerce").unwrap_or(&declared.name));
        argument.name = object.notes.arguments.get(index).cloned().or(Some(name)).filter(|name| !name.is_empty());
        (argument.offset, argument.bytes) = (declared.offset, declared.size);
        argument.hidden = declared.is_hidden().then(|| declared.kind.clone());
        description.arguments.extend((argument.place().end <= bytes).then_some(argument));
    }

    description.code_delta = Some(object.delta);
    for variable in file.variables().into_iter().filter(|it| it.size > 0 && !it.name.starts_with(b"__omniprobe")) {
        let start = variable.address.wrapping_add(object.delta);
        if object.range.contains(&start) && variable.size <= object.range.end - start {
            description.variables.push(Symbol::new(text::from_bytes(variable.name), start, variable.size));
        }
    }
    Ok(description)
}
