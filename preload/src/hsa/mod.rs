//! AMD GPUs, through the API table of the HSA runtime.
//!
//! [`entry`] gets the table and installs the [`hooks`]. They learn which [`kernels`] are loaded, and show each queue's
//! packets to [`launch`], which swaps a dispatch for the clone that [`pairing`] finds. The packets then wait in the
//! queue's [`backlog`] for room on the GPU, and [`completion`] reports them when they have ended. On a
//! card, a kernel with no clone gets a [`shadow`] run. Under `omniprobe capture`, the packets go to [`capture`] instead.
//!
//! Nothing here calls HIP, and the program's packets are always passed on.

mod amd_clones;
mod api;
mod arguments;
mod backlog;
mod capture;
mod completion;
mod copy;
mod device;
mod disassembler;
mod entry;
mod finish;
mod hooks;
mod kernels;
mod launch;
mod memory;
mod object;
mod observe;
mod origin;
mod packet;
mod pairing;
mod queue;
mod rehearsal;
mod resources;
mod runtime;
mod sdk;
mod session;
mod shadow;
mod sys;
mod traits;
mod wait;
