//! What a dispatch's waves start with, as the kernel's descriptor asks: their size, their mode and their registers.

use omniprobe_arch::{Architecture, Encoding, Feature};
use omniprobe_codeobj::KernelDescriptor;
use omniprobe_isa::{AddressSpace, LANES, SCRATCH_DESCRIPTOR};

use crate::gpu::Gpu;
use crate::launch::DispatchPacket;
use crate::size::{COMPUTE_UNITS, SIMDS_PER_UNIT, compute_unit, waves_per_simd};

/// The operand code of `ttmp7`.
const FIRST_ARCHITECTED_ID: usize = 115;

pub struct Start {
    architecture: &'static Architecture,
    /// The lanes of a wave.
    pub lanes: u32,
    /// The first value of the `MODE` register.
    pub mode: u32,
    user_sgprs: Vec<u32>,
    resources2: u32,
}

impl Start {
    /// `pairs` are the packet, the queue, the arguments, the dispatch's id and the base of flat scratch.
    pub fn new(gpu: &Gpu, descriptor: &KernelDescriptor, packet: &DispatchPacket, pairs: [u64; 5]) -> Self {
        let bit = |number: u32| descriptor.resources1 >> number & 1;
        // On gfx12 these two bits mean other things, and the modes are gone.
        let clamp_and_ieee = if gpu.architecture.encoding == Encoding::Gfx12 { 0 } else { bit(21) | bit(23) << 1 };
        Self {
            architecture: gpu.architecture,
            lanes: descriptor.lanes(gpu.architecture),
            mode: descriptor.resources1 >> 12 & 0xff | clamp_and_ieee << 8 | bit(26) << 23,
            user_sgprs: user_sgprs(&gpu.memory, descriptor, packet, pairs),
            resources2: descriptor.resources2,
        }
    }

    /// The waves that a compute unit holds at once.
    pub fn waves_per_unit(&self) -> u32 {
        SIMDS_PER_UNIT * waves_per_simd(self.architecture)
    }

    /// Fills in the scalar registers of one of the `waves` of the workgroup `id`.
    pub fn sgprs(&self, sgprs: &mut Vec<u32>, id: [u32; 3], wave: u32, waves: u32) {
        let wanted = |bit: u32, value: u32| (self.resources2 >> bit & 1 != 0).then_some(value);
        let ids = [0, 1, 2].map(|axis| wanted(7 + axis, id[axis as usize]));
        let is_radeon = self.architecture.has(Feature::WorkgroupProcessors);
        let information = wanted(10, u32::from(wave == 0) << 31 | wave << if is_radeon { 20 } else { 6 } | waves);
        let scratch_offset = wanted(0, 0);
        sgprs.clone_from(&self.user_sgprs);
        if self.architecture.has(Feature::ArchitectedWorkgroupIds) {
            let [_, y, z] = ids.map(Option::unwrap_or_default);
            let has_y_or_z = ids[1].or(ids[2]).is_some();
            sgprs.extend(information);
            sgprs.resize(FIRST_ARCHITECTED_ID, 0);
            sgprs.extend([y | z << 16, wave << 25 | u32::from(has_y_or_z) << 30, id[0]]);
        } else {
            sgprs.extend(ids.into_iter().chain([information, scratch_offset]).flatten());
        }
    }

    /// For each wave of a workgroup of this size, the packed ids of its work-items, as far as the kernel asks for them.
    pub fn work_item_ids(&self, [width, height, depth]: [u32; 3]) -> Vec<[u32; LANES]> {
        let mask = (1 << (10 * (1 + (self.resources2 >> 11 & 3).min(2)))) - 1;
        let mut waves = vec![[0; LANES]; (width * height * depth).div_ceil(self.lanes) as usize];
        let rows = (0..depth).flat_map(|z| (0..height).map(move |y| z << 20 | y << 10));
        let ids = rows.flat_map(|row| (0..width).map(move |x| (row | x) & mask));
        waves.iter_mut().flat_map(|wave| &mut wave[..self.lanes as usize]).zip(ids).for_each(|(lane, id)| *lane = id);
        waves
    }

    /// Deals each compute unit's waves round its SIMDs.
    pub fn hardware_id(&self, workgroup: u64, wave: u32, waves: u32) -> u32 {
        let (round, unit) = (workgroup / u64::from(COMPUTE_UNITS), compute_unit(workgroup));
        let place = (round as u32).wrapping_mul(waves).wrapping_add(wave) % self.waves_per_unit();
        let (unit_bit, simd_bit) = if self.architecture.has(Feature::WorkgroupProcessors) { (10, 8) } else { (8, 4) };
        unit << unit_bit | (place % SIMDS_PER_UNIT) << simd_bit | (place / SIMDS_PER_UNIT)
    }
}

fn user_sgprs(
    memory: &AddressSpace,
    descriptor: &KernelDescriptor,
    packet: &DispatchPacket,
    pairs: [u64; 5],
) -> Vec<u32> {
    let wanted = |bit: usize| descriptor.properties >> bit & 1 != 0;
    let mut sgprs = if wanted(0) { SCRATCH_DESCRIPTOR.to_vec() } else { Vec::new() };
    for (_, pair) in pairs.into_iter().enumerate().filter(|(index, _)| wanted(index + 1)) {
        sgprs.extend([pair as u32, (pair >> 32) as u32]);
    }
    sgprs.extend(wanted(6).then_some(packet.scratch_bytes));
    let (count, first) = (u64::from(descriptor.preload & 0x7f), u64::from(descriptor.preload >> 7));
    let argument = |dword: u64| memory.read(packet.arguments.wrapping_add(4 * dword)).map_or(0, u32::from_le_bytes);
    sgprs.extend((first..first + count).map(argument));
    sgprs.resize((descriptor.resources2 >> 1 & 31) as usize, 0);
    sgprs
}
