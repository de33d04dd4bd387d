//! What a replay needs of a GPU.

use std::ops::Range;

use omniprobe_capture::{Capture, Description, Launch, PAGE_BYTES, Page, Pages, Symbol};

use crate::code::Code;

/// Fills the pages that were not saved. It is far from zero as a number of any type, and is no address.
pub const FILLER: Page = [0xfb; PAGE_BYTES];

/// A kernel has stopped, as this clause says.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// All of a capture's allocations, at their addresses. Pages are in those, or in code that has been loaded.
pub trait DeviceMemory {
    /// `pages` are in order.
    fn write(&mut self, pages: &[(u64, &Page)]) -> anyhow::Result<()>;

    /// Shows `take` the pages at `addresses`, which are in order.
    fn read(&mut self, addresses: &[u64], take: &mut dyn FnMut(u64, &Page)) -> anyhow::Result<()>;

    /// The pages that started as [`FILLER`].
    fn unsaved(&self) -> Unsaved;
}

/// A GPU of any vendor's. It runs the kernel that was loaded last.
pub trait Device {
    fn memory(&mut self) -> &mut dyn DeviceMemory;

    fn load(&mut self, capture: &Capture, code: Code) -> anyhow::Result<Module>;

    /// `arguments` is the capture's block, with its pointers to variables moved.
    fn prepare(&mut self, description: &Description, launch: &Launch, arguments: &[u8]) -> anyhow::Result<()>;

    /// Gives the kernel's time in nanoseconds. The error may be a [`Fault`].
    fn run(&mut self) -> anyhow::Result<u64>;

    /// How the kernel's runs have differed from the program's, each as a clause.
    fn notes(&self) -> Vec<String>;
}

/// Where the loader has put a version's file.
#[derive(Default)]
pub struct Module {
    pub variables: Vec<Symbol>,
    /// The whole of the captured file, if this is that file and was loaded as one block.
    pub block: Option<Move>,
    /// Otherwise, the first bytes of its functions, as far as their addresses are known.
    pub functions: Vec<Move>,
    /// What the captured variables held when they were loaded, at their captured addresses. Other pages were zeros.
    pub initial: Pages,
}

/// Bytes of the captured module that now lie elsewhere.
#[derive(Clone)]
pub struct Move {
    pub from: Range<u64>,
    pub to: u64,
}

/// Addresses of pages, in order.
pub enum Unsaved {
    /// Those that a kernel has touched.
    Touched(Vec<u64>),
    /// All of them, since the device cannot tell.
    All(Vec<u64>),
}
