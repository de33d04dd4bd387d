//! The card that a dispatch is modelled on, and how much of it the dispatch fills.

use omniprobe_arch::{Architecture, Card, Feature, Vendor};
use omniprobe_events::{Dispatch, Provenance};

use crate::words::Terms;

/// What stops a unit from holding more of a kernel's waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scarce {
    Nothing,
    Registers,
    Lds,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Hardware {
    /// With the driver's figures, where it gave any.
    pub card: Card,
    pub is_nvidia: bool,
    pub lanes: u32,
    pub workgroups: f64,
    /// The threads of a workgroup.
    pub threads: u32,
    pub lds_bytes: u32,
    /// 0 if they are not known.
    pub registers: u32,
    pub scratch_bytes: Option<u32>,
}

impl Hardware {
    pub fn new(dispatch: &Dispatch, provenance: &Provenance) -> Self {
        let (gpu, resources) = (&dispatch.kernel.gpu, provenance.resources.as_deref());
        let mut card = *Card::of(&gpu.architecture);
        let device = resources.and_then(|resources| resources.device.as_ref());
        if let Some(device) = device.filter(|it| it.units > 0 && it.gigahertz > 0.0) {
            (card.units, card.gigahertz) = (device.units, device.gigahertz);
        }
        if let Some(device) = device.filter(|it| it.dram_rate > 0.0 && it.cache_bytes > 0) {
            (card.dram_rate, card.cache_bytes) = (device.dram_rate, device.cache_bytes);
        }
        let lanes = if gpu.wave_size == 32 { 32 } else { 64 };
        if let Some(row) = Architecture::find(&gpu.architecture).filter(|row| row.has(Feature::TwoWaveSizes)) {
            // A wave of 64 takes two turns for each instruction.
            card.issue_rate *= f64::from(row.lanes) / f64::from(lanes);
        }
        Self {
            card,
            is_nvidia: Vendor::of(&gpu.architecture) == Some(Vendor::Nvidia),
            lanes,
            workgroups: dispatch.grid.iter().map(|&size| f64::from(size.max(1))).product(),
            threads: dispatch.workgroup_size.iter().fold(1, |threads: u32, &size| threads.saturating_mul(size.max(1))),
            lds_bytes: dispatch.lds_bytes,
            registers: resources.map_or(0, |resources| resources.registers),
            scratch_bytes: resources.map(|resources| resources.scratch_bytes),
        }
    }

    pub fn terms(&self) -> Terms {
        if self.is_nvidia { Terms::NVIDIA } else { Terms::AMD }
    }

    pub fn waves_per_workgroup(&self) -> f64 {
        self.threads.div_ceil(self.lanes).into()
    }

    /// The waves of the whole dispatch.
    pub fn waves(&self) -> f64 {
        self.workgroups * self.waves_per_workgroup()
    }

    /// The workgroups that one unit has room for, and what keeps it from holding more.
    pub fn room(&self) -> (f64, Scarce) {
        let (card, waves) = (&self.card, self.threads.div_ceil(self.lanes));
        let wave_registers = self.registers.clamp(1, 512).next_multiple_of(8) * self.lanes;
        // Each quarter of a unit has registers of its own.
        let limits = [
            ((card.waves / waves).min(card.workgroups), Scarce::Nothing),
            (card.registers / 4 / wave_registers * 4 / waves, Scarce::Registers),
            (card.lds_bytes / self.lds_bytes.max(1), Scarce::Lds),
        ];
        let (workgroups, scarce) = limits.into_iter().min_by_key(|limit| limit.0).unwrap_or(limits[0]);
        (workgroups.max(1).into(), scarce)
    }

    /// The share of a unit's places for waves that the kernel can fill.
    pub fn occupancy(&self) -> f64 {
        (self.room().0 * self.waves_per_workgroup() / f64::from(self.card.waves)).min(1.0)
    }

    /// The workgroups that a busy unit holds in this dispatch.
    fn resident_workgroups(&self) -> f64 {
        self.room().0.min((self.workgroups / f64::from(self.card.units)).ceil())
    }

    pub fn resident_waves(&self) -> f64 {
        self.resident_workgroups() * self.waves_per_workgroup()
    }

    /// The waves that run at the same time on the whole card.
    pub fn concurrent_waves(&self) -> f64 {
        self.waves().min(self.resident_waves() * f64::from(self.card.units))
    }

    /// The units that share the work. The unit with the most workgroups ends last.
    pub fn busy_units(&self) -> f64 {
        self.workgroups / (self.workgroups / f64::from(self.card.units)).ceil()
    }

    /// The part of a unit's L1 that is left for caching.
    pub fn l1_bytes(&self) -> f64 {
        let lds = if self.card.has_unified_l1 { self.resident_workgroups() * f64::from(self.lds_bytes) } else { 0.0 };
        (f64::from(self.card.l1_bytes) - lds).max(f64::from(self.card.l1_bytes) / 10.0)
    }
}
