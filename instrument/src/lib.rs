//! Code in, sites and instrumented clones out.
//!
//! There is a front end for each kind of code: [`amd`] for LLVM IR, [`ptx`] for PTX, and [`machine`] for AMD's machine
//! code, which gets sites but no clone. All three number their sites through `sites`, which applies the [`scope`]. The
//! probes that the clones call are in `device`.

pub mod amd;
mod device;
mod ir;
pub mod machine;
pub mod ptx;
pub mod scope;
mod sites;
mod symbols;

pub use ir::syntax::ir_text;
