//! What a replay needs of a GPU.

use omniprobe_capture::{PAGE_BYTES, Page};
use omniprobe_softgpu::DispatchPacket;

use crate::code::Code;

/// Fills the pages that were not saved. It is far from zero as a number of any type, and is no address.
pub const FILLER: Page = [0xfb; PAGE_BYTES];

/// A kernel has stopped, as this clause says.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// A GPU that has all of a capture's allocations, at their addresses. Pages are in those, or in code that it has loaded.
pub trait Device {
    /// Gives what the loader added to the file's addresses, which is `wish` if that is possible.
    fn load(&mut self, code: &Code, wish: u64) -> anyhow::Result<u64>;

    /// Gives zeroed memory that both the host and kernels can use, for as long as the process lasts.
    fn share(&mut self, bytes: usize) -> anyhow::Result<u64>;

    /// The address of the `amd_queue_t` that kernels run from.
    fn queue(&self) -> u64;

    /// `pages` are in order.
    fn write(&mut self, pages: &[(u64, &Page)]) -> anyhow::Result<()>;

    /// Shows `take` the pages at `addresses`, which are in order.
    fn read(&mut self, addresses: &[u64], take: &mut dyn FnMut(u64, &Page)) -> anyhow::Result<()>;

    /// Runs the kernel that was loaded last, and gives its time in nanoseconds. The error may be a [`Fault`].
    fn run(&mut self, code: &Code, packet: DispatchPacket) -> anyhow::Result<u64>;

    /// The pages that started as [`FILLER`].
    fn unsaved(&self) -> Unsaved;
}

/// Addresses of pages, in order.
pub enum Unsaved {
    /// Those that a kernel has touched.
    Touched(Vec<u64>),
    /// All of them, since the device cannot tell.
    All(Vec<u64>),
}
