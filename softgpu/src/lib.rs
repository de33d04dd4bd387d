//! A software GPU beneath the real ROCm runtime.
//!
//! In `LD_PRELOAD`, with `OMNIPROBE_EMULATE` naming a target, this library stands in for the KFD kernel driver.
//! `interpose` catches the runtime's calls, `driver` answers them, and `gpu` reads the AQL queues and runs their
//! kernels on the interpreter in `omniprobe-isa`. Nothing happens until the process opens `/dev/kfd`.

mod driver;
mod exit;
mod gpu;
mod interpose;
mod model;
mod sysfs;
mod targets;

use omniprobe_transport::observation::{self, Request};

use driver::Driver;

/// Tells other libraries in the process that the software GPU is loaded, and which version of its interface it has.
#[unsafe(no_mangle)]
pub extern "C" fn omniprobe_softgpu_version() -> u32 {
    observation::VERSION
}

/// See [`observation::Observe`].
///
/// # Safety
/// The request must point at as many watches as it says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omniprobe_softgpu_observe(request: &Request) -> u64 {
    // SAFETY: the caller's promise.
    let watches = unsafe { std::slice::from_raw_parts(request.watches, request.watch_count) }.to_vec();
    let &Request { kernel_object, descriptor_offset, linkage: [start, end], .. } = request;
    Driver::current().map_or(0, |driver| driver.stand_ins.add(kernel_object, descriptor_offset, watches, start..end))
}

/// See [`observation::Release`].
#[unsafe(no_mangle)]
pub extern "C" fn omniprobe_softgpu_release(stand_in: u64) {
    if let Some(driver) = Driver::current() {
        driver.stand_ins.remove(stand_in);
    }
}
