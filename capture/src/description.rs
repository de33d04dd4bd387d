//! All that a capture says besides code and memory. It is stored as JSON, by field name, so fields may only be added.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

/// Addresses end below this.
const ADDRESS_LIMIT: u64 = 1 << 57;

/// The name in [`Description::needs`] of a launch that has a [`Launch::cluster_size`].
pub(crate) const CLUSTERS: &str = "clusters";

/// One dispatch. Start from `default()` and set the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Description {
    /// What a reader must know beyond version 1 to replay it rightly. A reader refuses a name that it does not know.
    pub needs: Vec<String>,
    /// The executable that launched it.
    pub program: String,
    /// The GPU, such as `gfx942` or `sm_90`. The vendor and the kind of code follow from it.
    pub architecture: String,
    /// Whether the GPU was the software GPU.
    pub emulated: bool,
    /// The kernel's raw symbol.
    pub symbol: String,
    /// Its demangled name.
    pub name: String,
    /// The autotuner's configuration, where the compiler gives it.
    pub variant: Option<String>,
    /// Which of the kernel's dispatches it was, from 1.
    pub dispatch: u64,
    /// How it was launched.
    pub launch: Launch,
    /// The kernel's arguments, the runtime's hidden ones too.
    pub arguments: Vec<Argument>,
    /// The block that holds them.
    pub argument_block: Vec<u8>,
    /// The size of the file that the kernel was loaded from.
    pub code_bytes: u64,
    /// What the loader added to the addresses in that file, if it loaded the file as one block.
    pub code_delta: Option<u64>,
    /// Where that file's variables lay.
    pub variables: Vec<Symbol>,
    /// The memory that the kernel may use, in address order. No two overlap, but they may share a page.
    pub allocations: Vec<Allocation>,
    /// Which of its pages were saved.
    pub extent: Extent,
    /// How exactly it is known what the kernel wrote.
    pub writes: Writes,
    /// Why there are no results, as a clause. If this is `None`, the capture has them.
    pub unfinished: Option<String>,
    /// How long the dispatch took in the program.
    pub nanoseconds: Option<u64>,
    /// How the code was made.
    pub build: Build,
}

/// The shape of a launch, and what it asks of the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Launch {
    /// The grid, in threads. On AMD it need not be whole workgroups.
    pub threads: [u64; 3],
    /// The threads of a workgroup.
    pub workgroup_size: [u32; 3],
    /// How many of the three axes the launch names.
    pub dimensions: u32,
    /// The LDS, or shared memory, that the launch adds to the kernel's own.
    pub dynamic_lds_bytes: u32,
    /// The stack that the launch adds to each thread's own. On NVIDIA it is the context's limit on that stack.
    pub dynamic_stack_bytes: u32,
    /// Whether all its workgroups must be resident at once.
    pub cooperative: bool,
    /// The workgroups of a cluster, if the launch has clusters.
    pub cluster_size: Option<[u32; 3]>,
    /// The vendor's number for the way in which clusters are placed, or 0 for its default.
    pub cluster_policy: u32,
    /// The percentage of the L1 cache that the launch would like to have as LDS.
    pub lds_carveout: Option<u32>,
}

impl Launch {
    /// The grid, in workgroups. A last, partial one counts.
    pub fn workgroups(&self) -> [u64; 3] {
        std::array::from_fn(|axis| self.threads[axis].div_ceil(self.workgroup_size[axis].max(1).into()))
    }
}

/// One argument's place in the block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Argument {
    /// Its name, if the compiler recorded it.
    pub name: Option<String>,
    /// Its first byte.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
    /// For a pointer, the type of its elements, such as `f32`, if the kernel's name does not tell.
    pub element_type: Option<String>,
    /// For one that the runtime supplies, the vendor's word for it, such as `hidden_block_count_x`.
    pub hidden: Option<String>,
}

impl Argument {
    /// Its bytes' indices in the block.
    pub fn place(&self) -> Range<usize> {
        self.offset as usize..self.offset as usize + self.bytes as usize
    }
}

/// A loaded variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Symbol {
    /// Its raw name.
    pub name: String,
    /// Its address.
    pub start: u64,
    /// Its size.
    pub bytes: u64,
}

impl Symbol {
    /// The variable of this name at these addresses.
    pub fn new(name: String, start: u64, bytes: u64) -> Self {
        Self { name, start, bytes }
    }
}

/// A range of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Allocation {
    /// Its first address.
    pub start: u64,
    /// Its size.
    pub bytes: u64,
    /// What kind of memory it is.
    pub kind: AllocationKind,
    /// Counts the process's allocations from 1, or is 0.
    pub number: u64,
}

impl Allocation {
    /// An allocation with no number.
    pub fn new(range: Range<u64>, kind: AllocationKind) -> Self {
        Self { start: range.start, bytes: range.end - range.start, kind, number: 0 }
    }

    /// Its addresses.
    pub fn range(&self) -> Range<u64> {
        self.start..self.start + self.bytes
    }

    /// The addresses of the pages that it touches.
    pub fn pages(&self) -> Range<u64> {
        let page = crate::PAGE_BYTES as u64;
        self.start / page * page..(self.start + self.bytes).next_multiple_of(page)
    }
}

/// What an [`Allocation`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AllocationKind {
    /// Host memory that the GPU can reach.
    Host,
    /// Memory that moves between the host and the GPU.
    Managed,
    /// Where the kernel's own code and variables were loaded. A replay may load them elsewhere.
    Module,
    /// What the runtime keeps for kernels to use, such as a grid's barrier. It is restored, but not compared.
    Runtime,
    /// The GPU's own memory.
    #[default]
    #[serde(other)]
    Device,
}

/// Which pages a capture holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extent {
    /// Every allocation that the arguments and the variables lead to, whole.
    Reachable,
    /// Every allocation, whole.
    All,
    /// The pages that the kernel touched.
    #[default]
    #[serde(other)]
    Touched,
}

/// What a capture's marks mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Writes {
    /// Exactly the bytes that were written are marked.
    Bytes,
    /// The pages that changed are marked, whole.
    #[default]
    #[serde(other)]
    Pages,
}

/// The sources and the command that gave the code, as far as they are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Build {
    /// What the sources are.
    pub language: Language,
    /// The folder in which the compiler ran.
    pub directory: String,
    /// The compiler and its arguments, or nothing.
    pub command: Vec<String>,
    /// The file that was compiled comes first.
    pub sources: Vec<Source>,
    /// The values of the constants that it was compiled with, as far as they are known.
    pub settings: BTreeMap<String, String>,
}

/// How a [`Build`] is repeated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    /// The command is clang's or hipcc's.
    #[default]
    Hip,
    /// The command is nvcc's.
    Cuda,
    /// The command is Python, and the one source is a script for it.
    Triton,
    /// A later release's.
    #[serde(other)]
    Unknown,
}

/// A source file of which a capture holds a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Source {
    /// Where it was, or nothing if it was made for the capture.
    pub path: String,
    /// Where its copy is, within [`SOURCES`](crate::SOURCES).
    pub copy: String,
    /// The MD5 sum of its text in hexadecimal, which tells whether the copy has been edited.
    pub md5: String,
}

impl Description {
    /// The arguments that the source declares.
    pub fn explicit_arguments(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.hidden.is_none())
    }

    /// The value of the hidden pointer of this kind, unless it is null.
    pub fn hidden_pointer(&self, kind: &str) -> Option<u64> {
        let argument = self.arguments.iter().find(|argument| argument.hidden.as_deref() == Some(kind))?;
        let bytes = self.argument_block.get(argument.place())?.try_into().ok()?;
        Some(u64::from_le_bytes(bytes)).filter(|&pointer| pointer != 0)
    }

    /// The allocation that holds `address`, or else one that shares its page.
    pub fn allocation_at(&self, address: u64) -> Option<&Allocation> {
        let next = self.allocations.partition_point(|allocation| allocation.start <= address);
        let neighbours = self.allocations.iter().take(next + 1).skip(next.saturating_sub(1));
        neighbours.into_iter().find(|allocation| allocation.pages().contains(&address))
    }

    /// Sets [`Self::launch`], and notes what a reader must know to repeat it.
    pub fn set_launch(&mut self, launch: Launch) {
        self.launch = launch;
        self.needs.extend(launch.cluster_size.map(|_| CLUSTERS.into()));
    }

    /// What those who use a description rely on.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let is_range = |start: u64, bytes: u64| start.checked_add(bytes).is_some_and(|end| end < ADDRESS_LIMIT);
        let is_inside = |copy: &str| Path::new(copy).components().all(|part| matches!(part, Component::Normal(_)));
        if !self.allocations.iter().all(|it| it.bytes > 0 && is_range(it.start, it.bytes))
            || !self.variables.iter().all(|it| is_range(it.start, it.bytes))
            || !is_range(self.code_delta.unwrap_or(0), 0)
        {
            Err("an address is impossible")
        } else if !self.allocations.is_sorted_by(|first, second| first.range().end <= second.start) {
            Err("allocations overlap")
        } else if self.arguments.iter().any(|argument| argument.place().end > self.argument_block.len()) {
            Err("an argument lies outside its block")
        } else if !self.build.sources.iter().all(|source| is_inside(&source.copy)) {
            Err("a source lies outside the capture")
        } else {
            Ok(())
        }
    }
}
