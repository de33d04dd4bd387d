//! Tests of the whole product, against real compilers and runtimes. They install the tools that they need.

mod capture;
mod cuda;
mod emulator;
mod instrument;
mod launcher;
mod libraries;
mod outputs;
mod rehearsal;
mod shadow;
mod triton;
mod workflows;
