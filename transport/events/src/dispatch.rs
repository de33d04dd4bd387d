//! What ran, where, and how it ended. Traces store these types by field name.

use std::sync::Arc;

use omniprobe_arch::Vendor;
use serde::{Deserialize, Serialize};

use crate::{Probes, SiteTable, Sources, WorkgroupFilter};

/// A process that launches kernels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    /// Its process id.
    pub pid: u32,
    /// The name of its machine.
    pub host: String,
    /// Its rank, if mpirun or srun started it.
    pub rank: Option<u32>,
    /// The name of its executable.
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

/// The device that a kernel is loaded on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gpu {
    /// Such as `gfx942` or `sm_90`; empty if it is not known.
    pub architecture: String,
    /// The device's number within its process.
    pub index: u32,
    /// The number of lanes in a wave.
    pub wave_size: u32,
    /// The units of its times.
    pub clock: Clock,
}

/// The units of a record's time and of a block's ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    /// Both are shader clock cycles.
    #[default]
    Cycles,
    /// Both count instructions. The software GPU has this clock.
    Instructions,
    /// Times are nanoseconds and ticks are cycles.
    Nanoseconds {
        /// The rate of the shader clock.
        cycles_per_nanosecond: f64,
    },
}

impl Clock {
    /// A record's time in the unit of ticks, so that the two can be added and compared.
    pub fn time_in_ticks(self, time: u64) -> u64 {
        match self {
            Self::Cycles | Self::Instructions => time,
            Self::Nanoseconds { cycles_per_nanosecond } => (time as f64 * cycles_per_nanosecond) as u64,
        }
    }
}

/// One loaded kernel. Kernels that share a name each have their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    /// The raw symbol, without `.kd`.
    pub symbol: String,
    /// The demangled name: `copy(float*, int)`.
    pub name: String,
    /// The device that it is loaded on.
    pub gpu: Gpu,
    /// A hash of the code, which tells apart kernels of one name and is the same in every run.
    pub code_hash: u64,
    /// The autotuner's configuration, where the compiler gives it: `BLOCK_M=64, num_warps=4`.
    pub variant: Option<String>,
    /// What is probed in it. The table is empty for a kernel that is only timed.
    pub sites: Arc<SiteTable>,
    /// For a clone from AMD's plugins: the names that the file hashes in its messages may stand for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hashed_files: Vec<String>,
    /// The source lines around its sites. The daemon fills this in.
    pub sources: Sources,
}

impl Kernel {
    /// The name as AMD's tool shows it: `copy(float*, int) [clone .kd]` or `add_kernel.kd`. NVIDIA's have no suffix.
    pub fn display_name(&self) -> String {
        let amd = Vendor::of(&self.gpu.architecture) == Some(Vendor::Amd) && !self.symbol.is_empty();
        let suffix = if self.name == self.symbol { ".kd" } else { " [clone .kd]" };
        format!("{}{}", self.name, if amd { suffix } else { "" })
    }
}

/// Memory that the program may use from a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allocation {
    /// Its first address.
    pub start: u64,
    /// Its size.
    pub bytes: u64,
    /// Counts the process's allocations, from 1. Memory that the runtime keeps for itself has 0.
    pub number: u64,
    /// A device variable's name, or what else the memory is; `None` for the program's plain allocations.
    pub label: Option<String>,
}

impl Allocation {
    /// Adds `new` to a list that is in address order. Entries that it overlaps must have been freed without our seeing
    /// it, and are removed.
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
    /// The parameter's name, if the compiler recorded it.
    pub name: Option<String>,
    /// The size of the whole argument.
    pub bytes: u32,
    /// Its bytes, as a little-endian number.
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
    /// The threads in a workgroup, in x, y and z.
    pub workgroup_size: [u32; 3],
    /// Static and dynamic LDS.
    pub lds_bytes: u32,
    /// The arguments that it was launched with.
    pub arguments: Vec<Argument>,
    /// The probes that were on: those that were asked for and that the clone has.
    pub probes: Probes,
    /// The workgroups whose probes were on. A shadow run that ran out of time has as many, but at irregular steps.
    pub filter: WorkgroupFilter,
    /// Whether accesses could be counted on the device, so that access records are only examples.
    pub counted: bool,
    // Many dispatches share the fields below, so they travel in messages of their own.
    /// The process that launched it.
    #[serde(skip)]
    pub process: Arc<Process>,
    /// The kernel that it ran.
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
    /// When the kernel started, on the device's clock.
    pub start: u64,
    /// When the kernel ended, on the same clock.
    pub end: u64,
}
