//! Stands in for KFD, AMD's kernel driver, so that the real ROCm runtime runs on the software GPU.
//!
//! This library goes in `LD_PRELOAD`, with `OMNIPROBE_EMULATE` naming a GPU. `interpose` catches the runtime's calls.
//! `sysfs` has the files that describe the machine, and `driver` answers requests and hands queues to the scheduler of
//! `omniprobe-softgpu`. `targets` says when the program's code does not fit the GPU. No thread starts until the
//! process creates a queue.

mod driver;
mod exit;
mod interpose;
mod loader;
mod model;
mod sysfs;
mod targets;
mod watch;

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
/// As for [`omniprobe_softgpu::ObservedKernels::add`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omniprobe_softgpu_observe(request: &Request) -> u64 {
    // SAFETY: the caller's promise.
    Driver::current().map_or(0, |driver| unsafe { driver.scheduler.gpu().observed_kernels().add(request) })
}

/// See [`observation::Release`].
#[unsafe(no_mangle)]
pub extern "C" fn omniprobe_softgpu_release(handle: u64) {
    if let Some(driver) = Driver::current() {
        driver.scheduler.gpu().observed_kernels().remove(handle);
    }
}
