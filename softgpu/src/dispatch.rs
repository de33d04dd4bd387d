//! A launch that has begun: its packet, what its waves start with, and the workgroups that have yet to start.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use omniprobe_codeobj::KernelDescriptor;

use crate::error::Error;
use crate::gpu::Gpu;
use crate::launch::{DispatchPacket, Launch};
use crate::observation::Observation;
use crate::size::COMPUTE_UNITS;
use crate::start::Start;
use crate::watch::Watch;

const LARGEST_WORKGROUP: u64 = 1024;

pub struct Dispatch {
    pub packet: DispatchPacket,
    /// The address of the descriptor, even if the packet names an observed kernel by its handle.
    pub kernel_object: u64,
    pub observation: Option<Arc<Observation>>,
    pub watch: Option<Arc<Watch>>,
    pub code_start: u64,
    pub entry: u64,
    pub start: Start,
    /// The size of the grid, in workgroups.
    workgroups: [u64; 3],
    workgroups_to_run: u64,
    chosen_workgroups: Option<Vec<u64>>,
    next_workgroup: AtomicU64,
    /// Workgroups that have started and not ended. It changes only under the scheduler's lock.
    pub resident: AtomicU32,
    /// Its queue was destroyed, or another thread has met a fault.
    pub cancelled: AtomicBool,
    pub start_timestamp: u64,
    pub instructions: AtomicU64,
    pub last_tick: AtomicU64,
    /// How often a wave has reached the grid's barrier.
    pub arrivals: AtomicU64,
}

impl Dispatch {
    pub fn new(gpu: &Gpu, launch: &Launch) -> Result<Self, Error> {
        let &Launch { packet_address, queue_address, id, .. } = launch;
        let outside = || Error::BadPacket(format!("{packet_address:#x} is outside the GPU's memory"));
        let packet: DispatchPacket = bytemuck::cast(gpu.memory.read::<64>(packet_address).ok_or_else(outside)?);
        let observed = gpu.observed_kernels().find(packet.kernel_object);
        let kernel_object = observed.as_ref().map_or(packet.kernel_object, |observed| observed.kernel_object);
        let Some(descriptor) = gpu.memory.read(kernel_object).map(KernelDescriptor::from_bytes) else {
            return Err(Error::BadPacket(format!("{kernel_object:#x} is not a kernel")));
        };
        let ([x, y, z], lds) = (packet.workgroup.map(u64::from), packet.lds_bytes);
        if !(1..=LARGEST_WORKGROUP).contains(&(x * y * z)) || lds > gpu.architecture.lds_bytes {
            let reason = format!("a workgroup of {x} x {y} x {z} with {lds} bytes of LDS does not fit");
            return Err(Error::BadPacket(reason));
        }
        let workgroups = [0, 1, 2].map(|axis| u64::from(packet.grid[axis].div_ceil(packet.workgroup[axis].into())));
        let in_grid = (workgroups[0] * workgroups[1]).saturating_mul(workgroups[2]);
        if let Some(number) = launch.chosen_workgroups.iter().flatten().find(|&&number| number >= in_grid) {
            return Err(Error::BadPacket(format!("a grid of {in_grid} has no workgroup {number}")));
        }
        let observation = observed.map(|kernel| Observation::new(&gpu.memory, kernel, launch, packet.arguments));
        let pointers = [packet_address, queue_address, packet.arguments, id, 0];
        let code_start = descriptor.code_start(kernel_object);
        // The code before this offset only loads the arguments that older firmware does not.
        let skipped = if descriptor.preload & 0x7f != 0 { 256 } else { 0 };
        Ok(Self {
            packet,
            kernel_object,
            observation: observation.transpose()?.map(Arc::new),
            watch: gpu.watchers.take(launch, &packet),
            code_start,
            entry: code_start.wrapping_add(skipped),
            start: Start::new(gpu, &descriptor, &packet, pointers),
            workgroups,
            workgroups_to_run: launch.chosen_workgroups.as_ref().map_or(in_grid, |chosen| chosen.len() as u64),
            chosen_workgroups: launch.chosen_workgroups.clone(),
            next_workgroup: AtomicU64::new(0),
            resident: AtomicU32::new(0),
            cancelled: AtomicBool::new(false),
            start_timestamp: gpu.clock.timestamp(),
            instructions: AtomicU64::new(0),
            last_tick: AtomicU64::new(0),
            arrivals: AtomicU64::new(0),
        })
    }

    pub fn unstarted_workgroups(&self) -> u64 {
        if self.cancelled.load(Relaxed) {
            0
        } else {
            self.workgroups_to_run.saturating_sub(self.next_workgroup.load(Relaxed))
        }
    }

    pub fn waves_per_workgroup(&self) -> u32 {
        self.packet.workgroup.iter().map(|&size| u32::from(size)).product::<u32>().div_ceil(self.start.lanes)
    }

    /// How many of its workgroups the GPU could hold at once, had it nothing else to do.
    pub fn most_resident(&self) -> u32 {
        COMPUTE_UNITS * (self.start.waves_per_unit() / self.waves_per_workgroup())
    }

    /// The number of the next workgroup to start. They are numbered along x first, then y, then z.
    pub fn claim_workgroup(&self) -> Option<u64> {
        let turn = self.next_workgroup.fetch_add(1, Relaxed);
        if turn >= self.workgroups_to_run || self.cancelled.load(Relaxed) {
            return None;
        }
        Some(self.chosen_workgroups.as_ref().map_or(turn, |chosen| chosen[turn as usize]))
    }

    pub fn workgroup_id(&self, number: u64) -> [u32; 3] {
        let [x, y, _] = self.workgroups;
        [number % x, number / x % y, number / x / y].map(|id| id as u32)
    }

    /// A workgroup at the edge of the grid may be smaller than the others.
    pub fn workgroup_size(&self, id: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| {
            let full = u32::from(self.packet.workgroup[axis]);
            full.min(self.packet.grid[axis] - id[axis] * full)
        })
    }
}
