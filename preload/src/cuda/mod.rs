//! CUDA programs, as they were built.
//!
//! [`hooks`] see the program load [`images`] and launch their kernels, alone or in [`graphs`]. A [`launch`] is swapped
//! for that of a clone, which [`cloning`] compiles from the image's PTX. Where there can be no clone, [`patching`] puts
//! probes into the machine code. Any other launch is timed, or only counted if it is one of the [`routines`]. Nothing
//! waits for a kernel: a thread of ours reports what has ended, from the [`pending`] list. Under `omniprobe capture`,
//! launches go to [`capture`] instead.
//!
//! Each module keeps its own share of the process's state, and is only reached through a live [`session`].

mod allocations;
mod arguments;
mod assemble;
mod capture;
mod clone;
mod cloning;
mod compile;
mod context;
mod contexts;
mod cupti;
mod dlsym;
mod driver;
mod graphs;
mod hooks;
mod images;
mod inventory;
mod kernel;
mod launch;
mod lookup;
mod original;
mod patch;
mod patching;
mod pending;
mod probed;
mod queue;
mod rehearsal;
mod repeats;
mod request;
mod resources;
mod rings;
mod routines;
mod sanitizer;
mod session;
mod shortcut;
mod sources;
mod subscription;
mod sys;
mod tails;
mod teardown;
mod timed;
