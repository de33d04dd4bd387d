//! What the driver and the machine code say of a kernel and its GPU, for estimates of time.

use omniprobe_codeobj::cubin_code;
use omniprobe_instrument::ptx::{Options, work};
use omniprobe_transport::{Device, Resources, Stretch, text};

use super::context::Context;
use super::driver::get;
use super::kernel::Kernel;
use super::session::Session;
use super::sources::Built;
use super::sys;

const FUNCTION_LOCAL_BYTES: i32 = 3;
const DEVICE_MEMORY_KILOHERTZ: i32 = 36;
const DEVICE_MEMORY_BUS_BITS: i32 = 37;
const DEVICE_L2_BYTES: i32 = 38;

/// `kernel` has been cloned or patched by now. The context must be current.
pub fn describe(session: &Session, context: &Context, kernel: &Kernel) -> Resources {
    let attribute = |attribute| session.driver.attribute(kernel.function, attribute).unwrap_or(0);
    let mut resources = Resources::default();
    resources.registers = attribute(sys::FUNCTION_REGISTERS);
    resources.scratch_bytes = attribute(FUNCTION_LOCAL_BYTES);
    resources.device = Some(device(session, context));
    let is_patched = kernel.has_no_clone();
    if !is_patched {
        let built =
            Built { source: attribute(sys::FUNCTION_PTX_VERSION), machine: attribute(sys::FUNCTION_BINARY_VERSION) };
        resources.stretches = stretches_of_clone(session, kernel, built).unwrap_or_default();
    }
    // A clone probes its local arrays, and their instructions cannot be told from spills in the machine code.
    let mut names = resources.stretches.iter().flat_map(|stretch| stretch.instructions.keys());
    let has_spills = resources.scratch_bytes > 0 && !names.any(|name| name.contains(".local"));
    if let Some(module) = kernel.code.as_ref().filter(|_| is_patched || has_spills)
        && let Some(code) = cubin_code::reachable(&module.cubin, &text::to_bytes(kernel.symbol())).first()
    {
        let (stretches, spills) = work::read(code, context.architecture);
        resources.spills = spills;
        if is_patched && session.scope.is_everything() {
            resources.stretches = stretches;
        } else {
            resources.spills.iter_mut().for_each(|spill| spill.anchors.clear());
        }
    }
    resources
}

fn stretches_of_clone(session: &Session, kernel: &Kernel, built: Built) -> Option<Vec<Stretch>> {
    let options = Options { probes: session.probes(), count: false, scope: &session.scope, max_registers: 0 };
    kernel.image.as_ref()?.program(built).ok()?.stretches(kernel.symbol(), &options).ok()
}

fn device(session: &Session, context: &Context) -> Device {
    let attribute = |attribute| {
        let value = get(|value| session.driver.device_attribute(value, attribute, context.gpu.index.cast_signed()));
        value.map_or(0, i32::cast_unsigned)
    };
    let mut device = Device::default();
    device.units = context.multiprocessors;
    device.gigahertz = f64::from(attribute(sys::DEVICE_CLOCK_RATE)) / 1e6;
    // The bus moves data twice in each clock.
    let bus_bytes = f64::from(attribute(DEVICE_MEMORY_BUS_BITS) / 8);
    device.dram_rate = 2.0 * bus_bytes * f64::from(attribute(DEVICE_MEMORY_KILOHERTZ)) / 1e6;
    device.cache_bytes = attribute(DEVICE_L2_BYTES).into();
    device
}
