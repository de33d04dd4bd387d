//! What the end-to-end tests share: the toolchain, compiling HIP programs, and running commands under a time limit.

mod hip;
mod rocm;
mod run;
mod table;
mod toolchain;

pub use hip::HipBuild;
pub use rocm::{Clang, Rocm};
pub use run::{Finished, Run, observing, omniprobe, omniprobe_path, wait_for_line};
pub use table::{Row, read_csv, sum};
pub use toolchain::{python, repository, scratch, tool};
