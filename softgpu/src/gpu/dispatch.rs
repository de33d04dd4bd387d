//! One launch of a kernel: its packet, its descriptor, and the workgroups that have yet to start.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use omniprobe_isa::{LANES, SCRATCH_DESCRIPTOR};

use super::fault;
use super::observation::Observation;
use crate::driver::Driver;
use crate::model::{COMPUTE_UNITS, SIMDS_PER_UNIT, WAVES_PER_SIMD};

const LARGEST_WORKGROUP: u64 = 1024;

/// `hsa_kernel_dispatch_packet_t`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct DispatchPacket {
    _header: [u16; 2],
    workgroup: [u16; 3],
    _reserved: u16,
    grid: [u32; 3],
    scratch_bytes: u32,
    pub lds_bytes: u32,
    kernel_object: u64,
    pub arguments: u64,
    _also_reserved: u64,
    pub completion_signal: u64,
}

/// The kernel descriptor of a code object. The header of the runtime's built-in kernels agrees in these fields.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct KernelDescriptor {
    _segment_sizes: [u32; 4],
    entry_offset: i64,
    _reserved: [u32; 6],
    resources1: u32,
    resources2: u32,
    properties: u16,
    /// The count and the offset of the arguments' dwords that start in registers.
    preload: u16,
    _also_reserved: u32,
}

pub struct Dispatch {
    pub packet: DispatchPacket,
    /// The real one, if the packet names a stand-in.
    pub kernel_object: u64,
    pub observation: Option<Arc<Observation>>,
    pub code_start: u64,
    pub entry: u64,
    /// The first value of the `MODE` register.
    pub mode: u32,
    user_sgprs: Vec<u32>,
    resources2: u32,
    workgroups: [u64; 3],
    next_workgroup: AtomicU64,
    /// Workgroups that have started and not ended. It changes only under the scheduler's lock.
    pub resident: AtomicU32,
    /// Its queue was destroyed.
    pub cancelled: AtomicBool,
    pub start_timestamp: u64,
    pub instructions: AtomicU64,
    pub last_tick: AtomicU64,
    /// How often a wave has reached the grid's barrier.
    pub arrivals: AtomicU64,
}

impl Dispatch {
    pub fn new(driver: &Driver, packet: DispatchPacket, packet_address: u64, queue: u64, id: u64) -> Self {
        let stand_in = driver.stand_ins.find(packet.kernel_object);
        let kernel_object = stand_in.as_ref().map_or(packet.kernel_object, |stand_in| stand_in.kernel_object);
        let Some(descriptor) = driver.memory.space.read::<64>(kernel_object) else {
            fault::bad_packet(format_args!("{kernel_object:#x} is not a kernel"));
        };
        let descriptor: KernelDescriptor = bytemuck::cast(descriptor);
        let [x, y, z] = packet.workgroup.map(u64::from);
        if !(1..=LARGEST_WORKGROUP).contains(&(x * y * z)) || packet.lds_bytes > driver.model.architecture.lds_bytes {
            let lds = packet.lds_bytes;
            fault::bad_packet(format_args!("a workgroup of {x} x {y} x {z} with {lds} bytes of LDS does not fit"));
        }
        let code_start = kernel_object.wrapping_add_signed(descriptor.entry_offset);
        // The code before this offset only loads the arguments that older firmware does not.
        let skipped = if descriptor.preload & 0x7f != 0 { 256 } else { 0 };
        Self {
            packet,
            kernel_object,
            observation: stand_in
                .map(|stand_in| Arc::new(Observation::new(driver, stand_in, &packet, packet_address, queue))),
            code_start,
            entry: code_start.wrapping_add(skipped),
            mode: descriptor.resources1 >> 12 & 0xff
                | (descriptor.resources1 >> 21 & 1) << 8
                | (descriptor.resources1 >> 23 & 1) << 9,
            user_sgprs: user_sgprs(driver, &descriptor, &packet, [packet_address, queue, packet.arguments, id, 0]),
            resources2: descriptor.resources2,
            workgroups: [0, 1, 2].map(|axis| u64::from(packet.grid[axis].div_ceil(packet.workgroup[axis].into()))),
            next_workgroup: AtomicU64::new(0),
            resident: AtomicU32::new(0),
            cancelled: AtomicBool::new(false),
            start_timestamp: driver.clock.timestamp(),
            instructions: AtomicU64::new(0),
            last_tick: AtomicU64::new(0),
            arrivals: AtomicU64::new(0),
        }
    }

    fn total_workgroups(&self) -> u64 {
        (self.workgroups[0] * self.workgroups[1]).saturating_mul(self.workgroups[2])
    }

    pub fn unstarted_workgroups(&self) -> u64 {
        if self.cancelled.load(Relaxed) {
            0
        } else {
            self.total_workgroups().saturating_sub(self.next_workgroup.load(Relaxed))
        }
    }

    pub fn waves_per_workgroup(&self) -> u32 {
        self.packet.workgroup.iter().map(|&size| u32::from(size)).product::<u32>().div_ceil(LANES as u32)
    }

    /// Whether the advertised GPU could hold one more workgroup, had it nothing else to do.
    pub fn has_room(&self) -> bool {
        self.resident.load(Relaxed) < COMPUTE_UNITS * (SIMDS_PER_UNIT * WAVES_PER_SIMD / self.waves_per_workgroup())
    }

    /// The number of the next workgroup to start, in the order of x, then y, then z.
    pub fn claim_workgroup(&self) -> Option<u64> {
        let number = self.next_workgroup.fetch_add(1, Relaxed);
        (number < self.total_workgroups() && !self.cancelled.load(Relaxed)).then_some(number)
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

    /// Fills in the scalar registers that a wave starts with.
    pub fn initial_sgprs(&self, sgprs: &mut Vec<u32>, id: [u32; 3], wave: u32, waves: u32) {
        let information = u32::from(wave == 0) << 31 | wave << 6 | waves;
        let scratch_offset = 0;
        let optional = [(7, id[0]), (8, id[1]), (9, id[2]), (10, information), (0, scratch_offset)];
        sgprs.clone_from(&self.user_sgprs);
        sgprs.extend(optional.iter().filter(|(bit, _)| self.resources2 >> bit & 1 != 0).map(|(_, value)| value));
    }

    /// The bits of the packed work-item id that the kernel asks for.
    pub fn work_item_mask(&self) -> u32 {
        (1 << (10 * (1 + (self.resources2 >> 11 & 3).min(2)))) - 1
    }
}

/// `pairs` are the packet, the queue, the arguments, the dispatch's id and the base of flat scratch.
fn user_sgprs(driver: &Driver, descriptor: &KernelDescriptor, packet: &DispatchPacket, pairs: [u64; 5]) -> Vec<u32> {
    let wanted = |bit: usize| descriptor.properties >> bit & 1 != 0;
    let mut sgprs = if wanted(0) { SCRATCH_DESCRIPTOR.to_vec() } else { Vec::new() };
    for (_, pair) in pairs.into_iter().enumerate().filter(|(index, _)| wanted(index + 1)) {
        sgprs.extend([pair as u32, (pair >> 32) as u32]);
    }
    sgprs.extend(wanted(6).then_some(packet.scratch_bytes));
    let (count, first) = (u64::from(descriptor.preload & 0x7f), u64::from(descriptor.preload >> 7));
    let argument = |dword| driver.memory.space.read(packet.arguments + 4 * dword).map_or(0, u32::from_le_bytes);
    sgprs.extend((first..first + count).map(argument));
    sgprs.resize((descriptor.resources2 >> 1 & 31) as usize, 0);
    sgprs
}
