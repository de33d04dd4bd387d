//! The software GPU as a library, with no runtime above it.

mod daemon;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, bail};
use omniprobe_arch::Architecture;
use omniprobe_capture::{Description, PAGE_BYTES, Page, Pages};
use omniprobe_softgpu::{AddressSpace, DispatchPacket, Error, Gpu, Launch};

use self::daemon::Daemon;
use crate::addresses::{self, Region};
use crate::amd::{Agent, Kernel};
use crate::device::{DeviceMemory, FILLER, Fault, Unsaved};
use crate::job::Job;

/// Where the packet lies behind the queue, in the page that they share.
const PACKET_OFFSET: u64 = 1024;

pub struct Software {
    gpu: Gpu,
    space: Arc<AddressSpace>,
    /// The pages that were not saved, and that a kernel has asked for.
    filled: Arc<Mutex<BTreeSet<u64>>>,
    queue: u64,
    daemon: Option<Daemon>,
    runs_only_chosen: bool,
}

impl Software {
    /// This process has taken the `regions`.
    pub fn new(job: &Job, description: &Description, regions: Vec<Region>, saved: &Pages) -> anyhow::Result<Self> {
        let name = &description.architecture;
        let architecture =
            Architecture::find(name).with_context(|| format!("the software GPU cannot emulate {name}"))?;
        let (space, filled) = (Arc::<AddressSpace>::default(), Arc::<Mutex<BTreeSet<u64>>>::default());
        for (address, _) in regions.iter().flat_map(|region| saved.within(region.range.clone())) {
            // SAFETY: the regions last as long as the process.
            unsafe { space.map(address, 1) };
        }
        let fill = {
            let filled = filled.clone();
            move |page: u64| {
                let next = regions.partition_point(|region| region.range.end <= page);
                let is_ours = regions.get(next).is_some_and(|region| region.range.contains(&page));
                // The lock keeps a second wave from using the page before it has been filled.
                let mut filled = filled.lock().unwrap_or_else(PoisonError::into_inner);
                if is_ours && filled.insert(page) {
                    // SAFETY: the page is in a region, and no wave has had it yet.
                    unsafe { (page as *mut Page).write(FILLER) };
                }
                is_ours
            }
        };
        // SAFETY: it admits only pages of the regions.
        unsafe { space.map_on_demand(fill) };
        let labels = Vec::from_iter(job.versions.iter().map(|version| version.label.as_str()));
        let daemon = job.is_analysed.then(|| Daemon::connect(&labels, description)).transpose()?;
        let (gpu, runs_only_chosen) = (Gpu::new(architecture, space.clone())?, job.runs_only_chosen);
        let mut device = Self { gpu, space, filled, queue: 0, daemon, runs_only_chosen };
        device.queue = device.share(PAGE_BYTES)?;
        Ok(device)
    }

    fn map(&self, wish: u64, bytes: u64) -> anyhow::Result<u64> {
        let start = addresses::take_near(wish, bytes).context("there is not enough memory")?;
        // SAFETY: the mapping lasts as long as the process.
        unsafe { self.space.map(start, bytes) };
        Ok(start)
    }
}

impl Agent for Software {
    fn load(&mut self, code: &Kernel, wish: u64) -> anyhow::Result<u64> {
        let delta = self.map(wish, code.addresses()?.end)?;
        self.write(&Vec::from_iter(code.image(delta)?.iter()))?;
        Ok(delta)
    }

    fn share(&mut self, bytes: usize) -> anyhow::Result<u64> {
        self.map(0, bytes as u64)
    }

    fn queue(&self) -> u64 {
        self.queue
    }

    fn run(&mut self, code: &Kernel, packet: DispatchPacket) -> anyhow::Result<u64> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let (gpu, queue) = (&self.gpu, self.queue);
        let mut work = Launch::new(queue + PACKET_OFFSET).in_queue(queue, 0);
        if let Some(daemon) = self.daemon.as_ref().filter(|_| self.runs_only_chosen) {
            work = work.only_workgroups(daemon.chosen_workgroups(&packet));
        }
        let launch = |packet: DispatchPacket| {
            // SAFETY: the place is in the queue's page, and no kernel is running.
            unsafe { ((queue + PACKET_OFFSET) as *mut DispatchPacket).write(packet) };
            match gpu.run_on_threads(&work, threads) {
                Ok(instructions) => Ok(instructions),
                Err(Error::Kernel(fault)) => {
                    let line = code.line_at(fault.offset).map(|line| format!(" ({line})")).unwrap_or_default();
                    bail!(Fault(format!("it stopped in {fault}{line}")))
                }
                Err(other) => bail!(other),
            }
        };
        match &mut self.daemon {
            Some(daemon) => daemon.observe(gpu, &self.space, code, packet, launch),
            None => launch(packet),
        }
    }
}

impl DeviceMemory for Software {
    fn write(&mut self, pages: &[(u64, &Page)]) -> anyhow::Result<()> {
        for &(address, page) in pages {
            anyhow::ensure!(self.space.contains(address, PAGE_BYTES as u64), "a page lies outside its memory");
            // SAFETY: the page is one that was mapped for kernels, and none is running.
            unsafe { (address as *mut Page).write_unaligned(*page) };
        }
        Ok(())
    }

    fn read(&mut self, addresses: &[u64], take: &mut dyn FnMut(u64, &Page)) -> anyhow::Result<()> {
        for &address in addresses {
            take(address, &self.space.read(address).context("a page lies outside its memory")?);
        }
        Ok(())
    }

    fn unsaved(&self) -> Unsaved {
        Unsaved::Touched(self.filled.lock().unwrap_or_else(PoisonError::into_inner).iter().copied().collect())
    }
}
