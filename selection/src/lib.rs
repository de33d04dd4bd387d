//! Applies the user's filters, to a live run and to stored records alike.
//!
//! A [`KernelFilter`] judges kernels by their names and libraries, with [`Pattern`]s that take a bounded time. A
//! [`DispatchFilter`] then judges each launch. The preload asks both before a launch, and [`stored`] asks both of what a
//! file holds, so that the two give the same result.

#![deny(missing_docs)]

mod dispatches;
mod kernels;
mod names;
mod pattern;
pub mod stored;
mod workgroups;

pub use dispatches::{DispatchFilter, History, Shape};
pub use kernels::KernelFilter;
pub use pattern::{Pattern, PatternError, Undecided};
pub use workgroups::sample_step;
