//! What a code object says of a kernel's registers and scratch memory, for estimates of time.

use omniprobe_arch::{Architecture, Feature};
use omniprobe_codeobj::{CodeObject, KernelMetadata};
use omniprobe_instrument::machine;
use omniprobe_transport::{Gpu, Resources};

use super::object::LoadedObject;

/// The interpreter records each access to scratch, so a kernel that `is_observed` needs no list of them.
pub fn describe(
    object: &LoadedObject,
    symbol: &[u8],
    metadata: &KernelMetadata,
    gpu: &Gpu,
    is_observed: bool,
) -> Option<Resources> {
    let architecture = Architecture::find(&gpu.architecture)?;
    let address = object.kernel_objects.get(symbol)?.wrapping_sub(object.delta);
    let descriptor = CodeObject::parse(&object.bytes).ok()?.kernel_descriptor(address)?;
    let mut resources = Resources::default();
    resources.registers = descriptor.vector_registers(architecture);
    resources.scratch_bytes = metadata.scratch_bytes;
    if metadata.scratch_bytes > 0 && !is_observed {
        let buffers_are_scratch = !architecture.has(Feature::ArchitectedScratch);
        resources.spills = machine::spills(object.code(architecture)?, symbol, buffers_are_scratch);
    }
    Some(resources)
}
