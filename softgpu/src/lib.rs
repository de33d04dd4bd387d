//! A GPU in software: it runs dispatches of AMD machine code on a memory that it is given.
//!
//! GPU addresses are this process's addresses, and an [`AddressSpace`] says which of them kernels may touch. A [`Gpu`]
//! is made over one. It needs no runtime and keeps no global state, so a process can have several.
//!
//! There are three ways to give it work. [`Gpu::run`] runs one [`Launch`] on the calling thread, and a [`Runner`] one
//! of its workgroups. A [`Scheduler`] serves AQL [`Queue`]s with threads of its own, as the library in `softgpu/kfd`
//! has it do beneath ROCr.
//!
//! ```no_run
//! use std::sync::Arc;
//! use omniprobe_softgpu::{AddressSpace, Gpu, Launch};
//!
//! # let (start, bytes, packet) = (0, 0, 0);
//! let memory = Arc::new(AddressSpace::default());
//! // SAFETY: the range holds the code, the packet, the arguments and the data, and outlives the GPU.
//! unsafe { memory.map(start, bytes) };
//! let gpu = Gpu::new(&omniprobe_arch::GFX942, memory)?;
//! let instructions = gpu.run(&Launch::new(packet).only_workgroups([0, 7]))?;
//! # Ok::<(), omniprobe_softgpu::Error>(())
//! ```

#![deny(missing_docs)]

mod alone;
mod clock;
mod dispatch;
mod error;
mod gpu;
mod image;
mod launch;
mod observation;
mod queues;
mod run;
mod size;
mod start;
mod watch;
mod workgroup;

pub use alone::{Progress, Runner};
pub use clock::host_time;
pub use error::{Error, KernelFault};
pub use gpu::Gpu;
pub use launch::{DispatchPacket, Launch};
pub use observation::ObservedKernels;
pub use omniprobe_isa::{AddressSpace, Effect, LDS_APERTURE, SCRATCH_APERTURE, Watcher};
pub use queues::{Host, Queue, Scheduler};
pub use size::{CLOCK_MHZ, COMPUTE_UNITS, SIMDS_PER_UNIT, waves_per_simd};
pub use watch::DispatchWatcher;

#[cfg(test)]
mod tests;
