//! A program that uses everything that the library crates made public in release 0.1 (commit 4a94d8b).
//!
//! The test is that it compiles; none of it runs. It names every path, calls every function with its released
//! signature, implements every trait, builds every struct and variant, matches every enum exhaustively, and asks every
//! type for the traits that it had. The modules were generated once, from rustdoc's JSON for that commit.
//!
//! **Never edit those modules.** An error in one means that a user's program no longer compiles, so mend the library:
//! re-export a moved item from the crate's `compat` module, or give a type that must grow a successor.

#![allow(dead_code, unused_imports, deprecated, clippy::all)]

use std::panic::{RefUnwindSafe, UnwindSafe};

/// Compiles only if the type has the traits.
macro_rules! implements {
    ($type:ty: $($traits:tt)+) => {
        fn check<Checked: ?Sized + $($traits)+>() {}
        check::<$type>();
    };
}

/// The traits that the compiler gives a type if all its fields have them.
trait AllAutoTraits: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}

impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> AllAutoTraits for T {}

#[rustfmt::skip]
mod analyzers;
#[rustfmt::skip]
mod codeobj;
#[rustfmt::skip]
mod instrument;
#[rustfmt::skip]
mod isa;
#[rustfmt::skip]
mod report;
#[rustfmt::skip]
mod transport;
