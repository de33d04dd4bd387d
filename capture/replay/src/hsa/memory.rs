//! A card's memory at the capture's addresses. The host may be unable to map it, so the runtime copies to and from it.

use std::ops::Range;
use std::ptr::null;

use anyhow::Context;
use omniprobe_capture::{PAGE_BYTES, Page};

use super::agents::Agents;
use super::sys::{self, Access, Handle, call};
use crate::addresses::{self, AddressTaken, Region};

const STAGING_PAGES: usize = 4096;

pub struct Memory {
    pub agents: Agents,
    /// In order. Those on the host are pinned.
    pub regions: Vec<Region>,
    staging: u64,
    signal: Handle,
}

impl Memory {
    /// This process has taken the `regions`.
    pub fn new(agents: Agents, regions: Vec<Region>) -> anyhow::Result<Self> {
        let mut memory = Self { agents, regions: Vec::new(), staging: 0, signal: 0 };
        // First, while the runtime has had little occasion to map anything else.
        for Region { range, is_on_host } in regions {
            let is_on_host = is_on_host && memory.pin(&range)?;
            if !is_on_host {
                memory.reserve(&range)?;
                let megabytes = (range.end - range.start).div_ceil(1 << 20);
                memory
                    .back(&range)
                    .with_context(|| format!("the GPU cannot give {megabytes} MiB of memory; free some"))?;
            }
            memory.regions.push(Region { range, is_on_host });
        }
        memory.staging = memory.share(STAGING_PAGES * PAGE_BYTES)?;
        call!(memory.agents.runtime, hsa_signal_create(0 => i64, 0 => u32, null() => *const Handle, &mut memory.signal => &mut Handle));
        Ok(memory)
    }

    /// Says whether the GPU now reaches this host memory by the host's own addresses.
    fn pin(&self, range: &Range<u64>) -> anyhow::Result<bool> {
        let (Agents { runtime, gpu, .. }, bytes, mut address) = (&self.agents, range.end - range.start, 0);
        call!(runtime, hsa_amd_memory_lock(range.start => u64, bytes => u64, gpu => &Handle, 1 => i32, &mut address => &mut u64));
        if address != range.start {
            call!(runtime, hsa_amd_memory_unlock(range.start => u64));
        }
        Ok(address == range.start)
    }

    /// Hands the addresses over to the runtime. If they are not free, it gives others and reports success.
    fn reserve(&self, range: &Range<u64>) -> anyhow::Result<()> {
        let (bytes, mut address) = (range.end - range.start, 0);
        // SAFETY: the range only kept others out.
        unsafe { addresses::give_back(range) }?;
        call!(self.agents.runtime, hsa_amd_vmem_address_reserve(&mut address => &mut u64, bytes => u64, range.start => u64, 0 => u64));
        anyhow::ensure!(
            address == range.start,
            AddressTaken { range: range.clone(), cause: "the runtime gave others".into() }
        );
        Ok(())
    }

    fn back(&self, range: &Range<u64>) -> anyhow::Result<()> {
        let (Agents { runtime, gpu, gpu_pool, .. }, bytes, mut handle) = (&self.agents, range.end - range.start, 0);
        let access = Access { permissions: sys::ACCESS_PERMISSION_RW, agent: *gpu };
        call!(runtime, hsa_amd_vmem_handle_create(*gpu_pool => Handle, bytes => u64, 0 => u32, 0 => u64, &mut handle => &mut Handle));
        call!(runtime, hsa_amd_vmem_map(range.start => u64, bytes => u64, 0 => u64, handle => Handle, 0 => u64));
        call!(runtime, hsa_amd_vmem_set_access(range.start => u64, bytes => u64, &access => &Access, 1 => usize));
        Ok(())
    }

    pub fn share(&self, bytes: usize) -> anyhow::Result<u64> {
        let (Agents { runtime, gpu, host_pool, .. }, mut address) = (&self.agents, 0);
        call!(runtime, hsa_amd_memory_pool_allocate(*host_pool => Handle, bytes => usize, 0 => u32, &mut address => &mut u64));
        call!(runtime, hsa_amd_agents_allow_access(1 => u32, gpu => &Handle, null() => *const u32, address => u64));
        // SAFETY: the allocation is new, and is the host's.
        unsafe { std::ptr::write_bytes(address as *mut u8, 0, bytes) };
        Ok(address)
    }

    pub fn write(&mut self, pages: &[(u64, &Page)]) -> anyhow::Result<()> {
        for run in self.runs(pages, |page| page.0) {
            let (start, is_on_host) = (run[0].0, self.is_on_host(run[0].0));
            let target = if is_on_host { start } else { self.staging } as *mut Page;
            // SAFETY: the run fits in its region and in the staging buffer, and the GPU is idle.
            run.iter().enumerate().for_each(|(index, (_, page))| unsafe { target.add(index).write(**page) });
            if !is_on_host {
                self.copy((start, self.agents.gpu), (self.staging, self.agents.host), run.len())?;
            }
        }
        Ok(())
    }

    pub fn read(&mut self, addresses: &[u64], take: &mut dyn FnMut(u64, &Page)) -> anyhow::Result<()> {
        for run in self.runs(addresses, |&address| address) {
            let source = if self.is_on_host(run[0]) { run[0] } else { self.staging };
            if source == self.staging {
                self.copy((self.staging, self.agents.host), (run[0], self.agents.gpu), run.len())?;
            }
            // SAFETY: as for writing.
            let pages = unsafe { std::slice::from_raw_parts(source as *const Page, run.len()) };
            run.iter().zip(pages).for_each(|(&address, page)| take(address, page));
        }
        Ok(())
    }

    /// Calls `submit` with a signal, and waits until the GPU has completed that.
    pub fn complete(&self, submit: impl FnOnce(Handle) -> anyhow::Result<()>) -> anyhow::Result<Handle> {
        let (runtime, signal) = (&self.agents.runtime, self.signal);
        call!(runtime, hsa_signal_store_screlease(signal => Handle, 1 => i64) -> ());
        submit(signal)?;
        let (below, blocked) = (sys::SIGNAL_CONDITION_LT, sys::WAIT_STATE_BLOCKED);
        while call!(runtime, hsa_signal_wait_scacquire(signal => Handle, below => u32, 1 => i64, u64::MAX => u64, blocked => u32) -> i64)
            > 0
        {}
        Ok(signal)
    }

    /// Each side is an address and the agent whose memory that is.
    fn copy(&self, to: (u64, Handle), from: (u64, Handle), pages: usize) -> anyhow::Result<()> {
        let submit = |signal| {
            call!(self.agents.runtime, hsa_amd_memory_async_copy(
                to.0 => u64, to.1 => Handle, from.0 => u64, from.1 => Handle, pages * PAGE_BYTES => usize,
                0 => u32, null() => *const Handle, signal => Handle
            ));
            Ok(())
        };
        self.complete(submit).map(drop)
    }

    /// The region that holds a page. The loaded code is in none.
    fn region(&self, page: u64) -> Option<usize> {
        let next = self.regions.partition_point(|region| region.range.end <= page);
        self.regions.get(next).filter(|region| region.range.contains(&page)).map(|_| next)
    }

    fn is_on_host(&self, page: u64) -> bool {
        self.region(page).is_some_and(|index| self.regions[index].is_on_host)
    }

    /// Splits sorted pages into runs that one copy can move.
    fn runs<'a, T>(&self, pages: &'a [T], address: impl Fn(&T) -> u64) -> Vec<&'a [T]> {
        let follows = |first: &T, second: &T| {
            let (first, second) = (address(first), address(second));
            first + PAGE_BYTES as u64 == second && self.region(first) == self.region(second)
        };
        pages.chunk_by(follows).flat_map(|run| run.chunks(STAGING_PAGES)).collect()
    }
}
