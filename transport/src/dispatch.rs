//! What ran, where, and how it ended. Traces store these types by field name.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Probes, SiteTable, Sources, WorkgroupFilter};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub pid: u32,
    pub host: String,
    /// Under mpirun or srun.
    pub rank: Option<u32>,
    pub program: String,
}

impl Process {
    /// The calling process's rank, as MPI launchers and Slurm give it.
    pub fn rank_from_environment() -> Option<u32> {
        const VARIABLES: [&str; 6] =
            ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "RANK", "SLURM_PROCID"];
        VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gpu {
    /// Such as `gfx942` or `sm_90`; empty if it is not known.
    pub architecture: String,
    /// The device's number within its process.
    pub index: u32,
    pub wave_size: u32,
    pub clock: Clock,
}

/// The units of a record's time and of a block's ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    /// Both are shader clock cycles.
    #[default]
    Cycles,
    /// Both are instructions: this is the software GPU.
    Instructions,
    /// Times are nanoseconds and ticks are cycles.
    Nanoseconds { cycles_per_nanosecond: f64 },
}

/// One loaded kernel. Two kernels of one name are two of these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    /// The raw symbol, without `.kd`.
    pub symbol: String,
    /// The demangled name: `copy(float*, int)`.
    pub name: String,
    pub gpu: Gpu,
    /// A hash of the code, which tells apart kernels of one name and is the same in every run.
    pub code_hash: u64,
    /// The autotuner's configuration, where the compiler gives it: `BLOCK_M=64, num_warps=4`.
    pub variant: Option<String>,
    /// Empty for a kernel that is only timed.
    pub sites: Arc<SiteTable>,
    /// For a clone from AMD's plugins: the names that the file hashes in its messages may stand for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hashed_files: Vec<String>,
    /// The daemon fills this in.
    pub sources: Sources,
}

impl Kernel {
    /// The name as AMD's tool shows it: `copy(float*, int) [clone .kd]` or `add_kernel.kd`. NVIDIA's have no suffix.
    pub fn display_name(&self) -> String {
        let amd = self.gpu.architecture.starts_with("gfx") && !self.symbol.is_empty();
        let suffix = if self.name == self.symbol { ".kd" } else { " [clone .kd]" };
        format!("{}{}", self.name, if amd { suffix } else { "" })
    }
}

/// Memory that the program may use from a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allocation {
    pub start: u64,
    pub bytes: u64,
    /// Counts the process's allocations, from 1.
    pub number: u64,
    /// A device variable's name, or what else the memory is; `None` for the program's plain allocations.
    pub label: Option<String>,
}

impl Allocation {
    /// Adds `new` to a list in address order. What it overlaps must have been freed unseen, and goes.
    pub fn insert(list: &mut Vec<Self>, new: Self) {
        let first =
            list.partition_point(|old| old.start < new.start && old.start.saturating_add(old.bytes) <= new.start);
        let past = list.partition_point(|old| old.start < new.start.saturating_add(new.bytes.max(1)));
        list.splice(first..past.max(first), [new]);
    }
}

/// A kernel argument of at most 8 bytes, or one 8-byte field of a larger one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Argument {
    /// Its place in the parameter list, from 0.
    pub index: u32,
    pub name: Option<String>,
    /// The size of the whole argument.
    pub bytes: u32,
    pub value: u64,
}

/// One launch of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dispatch {
    /// Counts every kernel launch of the process, from 1.
    pub id: u64,
    /// Workgroups in the grid; zeros if that is not known.
    pub grid: [u32; 3],
    pub workgroup_size: [u32; 3],
    /// Static and dynamic LDS.
    pub lds_bytes: u32,
    pub arguments: Vec<Argument>,
    /// The probes that were on: those that were asked for and that the clone has.
    pub probes: Probes,
    pub filter: WorkgroupFilter,
    /// Whether accesses could be counted on the device, so that access records are only examples.
    pub counted: bool,
    // Many dispatches share the fields below, so they travel in messages of their own.
    #[serde(skip)]
    pub process: Arc<Process>,
    #[serde(skip)]
    pub kernel: Arc<Kernel>,
    /// What was allocated at the launch, by address. Empty if allocations are not known.
    #[serde(skip)]
    pub allocations: Arc<Vec<Allocation>>,
}

/// How an instrumented dispatch ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The dispatch's kernel, with the sites that were learnt while it ran.
    pub kernel: Arc<Kernel>,
    /// Why the records are not all there, as a clause: `the program died while the kernel ran`.
    pub incomplete: Option<String>,
}

/// When a dispatch that was not instrumented ran, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timing {
    /// The host's `CLOCK_MONOTONIC` at the launch.
    pub launched: u64,
    pub start: u64,
    pub end: u64,
}
