//! A card, beneath the HSA runtime. A kernel that faults here ends the process, with the runtime's own message.

mod agents;
mod memory;
mod sys;

use std::ffi::{CString, OsStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU16, Ordering, fence};

use anyhow::Context;
use omniprobe_capture::{Description, PAGE_BYTES, Page, Pages};
use omniprobe_softgpu::DispatchPacket;

use self::agents::Agents;
use self::memory::Memory;
use self::sys::{Handle, Queue, call};
use crate::addresses::Region;
use crate::amd::{Agent, Kernel};
use crate::device::{DeviceMemory, FILLER, Unsaved};

const QUEUE_PACKETS: u32 = 1024;
const PACKET_TYPE_INVALID: u16 = 1;

pub struct Card {
    memory: Memory,
    queue: *mut Queue,
    unsaved: Vec<u64>,
}

impl Card {
    /// This process has taken the `regions`.
    pub fn new(
        library: &OsStr,
        description: &Description,
        regions: Vec<Region>,
        saved: &Pages,
    ) -> anyhow::Result<Self> {
        let mut memory = Memory::new(Agents::start(library, &description.architecture)?, regions)?;
        let pages = memory.regions.iter().flat_map(|region| region.range.clone().step_by(PAGE_BYTES));
        let unsaved = Vec::from_iter(pages.filter(|&page| saved.get(page).is_none()));
        memory.write(&Vec::from_iter(unsaved.iter().map(|&page| (page, &FILLER))))?;

        let (Agents { runtime, gpu, .. }, mut queue) = (&memory.agents, null_mut());
        let kind = if description.launch.cooperative { sys::QUEUE_TYPE_COOPERATIVE } else { sys::QUEUE_TYPE_MULTI };
        call!(runtime, hsa_queue_create(
            *gpu => Handle, QUEUE_PACKETS => u32, kind => u32, stop => extern "C" fn(u32, *mut Queue, *mut c_void),
            null() => *const c_void, u32::MAX => u32, u32::MAX => u32, &mut queue => &mut *mut Queue
        ));
        call!(runtime, hsa_amd_profiling_set_profiler_enabled(queue => *mut Queue, 1 => i32));
        Ok(Self { memory, queue, unsaved })
    }

    fn submit(&self, mut packet: DispatchPacket, signal: Handle) -> anyhow::Result<()> {
        let runtime = &self.memory.agents.runtime;
        (packet.header, packet.completion_signal) = (PACKET_TYPE_INVALID, signal);
        let index = call!(runtime, hsa_queue_add_write_index_relaxed(self.queue => *mut Queue, 1 => u64) -> u64);
        // SAFETY: the queue is empty, so the slot is ours until its header is valid.
        let doorbell = unsafe {
            let slot = (*self.queue).packets.add((index % u64::from((*self.queue).size)) as usize);
            slot.write(packet);
            // The ring may be in write-combined memory, where only a full fence orders stores.
            fence(Ordering::SeqCst);
            AtomicU16::from_ptr(slot.cast()).store(sys::DISPATCH_HEADER, Ordering::SeqCst);
            (*self.queue).doorbell
        };
        call!(runtime, hsa_signal_store_screlease(doorbell => Handle, index as i64 => i64) -> ());
        Ok(())
    }
}

/// The packet will never complete.
extern "C" fn stop(status: u32, _queue: *mut Queue, _data: *mut c_void) {
    eprintln!("the GPU stopped the kernel with status {status:#x}");
    std::process::abort();
}

impl Agent for Card {
    fn load(&mut self, code: &Kernel, _wish: u64) -> anyhow::Result<u64> {
        let Agents { runtime, gpu, .. } = &self.memory.agents;
        // The runtime reads the file for as long as it is loaded.
        let (file, name) = (code.bytes.clone().leak(), CString::new([&code.symbol[..], b".kd"].concat())?);
        let (mut profile, mut reader, mut executable, mut symbol, mut address) = (0, 0, 0, 0, 0);
        call!(runtime, hsa_agent_get_info(*gpu => Handle, sys::AGENT_INFO_PROFILE => u32, &mut profile => &mut u32));
        call!(runtime, hsa_code_object_reader_create_from_memory(file.as_ptr() => *const u8, file.len() => usize, &mut reader => &mut Handle));
        call!(runtime, hsa_executable_create_alt(profile => u32, 0 => u32, null() => *const c_char, &mut executable => &mut Handle));
        let status = call!(runtime, hsa_executable_load_agent_code_object(
            executable => Handle, *gpu => Handle, reader => Handle, null() => *const c_char, null_mut() => *mut Handle
        ) -> u32);
        anyhow::ensure!(
            status == 0,
            "the runtime does not load it (status {status:#x}); check that it was built for this GPU's xnack and sramecc"
        );
        call!(runtime, hsa_executable_freeze(executable => Handle, null() => *const c_char));
        call!(runtime, hsa_executable_get_symbol_by_name(executable => Handle, name.as_ptr() => *const c_char, gpu => &Handle, &mut symbol => &mut Handle));
        call!(runtime, hsa_executable_symbol_get_info(symbol => Handle, sys::EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT => u32, &mut address => &mut u64));
        address.checked_sub(code.descriptor).context("the runtime gave it no address")
    }

    fn share(&mut self, bytes: usize) -> anyhow::Result<u64> {
        self.memory.share(bytes)
    }

    fn queue(&self) -> u64 {
        self.queue as u64
    }

    fn run(&mut self, _code: &Kernel, packet: DispatchPacket) -> anyhow::Result<u64> {
        let signal = self.memory.complete(|signal| self.submit(packet, signal))?;
        let (Agents { runtime, gpu, .. }, mut ticks, mut hertz) = (&self.memory.agents, [0; 2], 0);
        call!(runtime, hsa_amd_profiling_get_dispatch_time(*gpu => Handle, signal => Handle, &mut ticks => &mut [u64; 2]));
        call!(runtime, hsa_system_get_info(sys::SYSTEM_INFO_TIMESTAMP_FREQUENCY => u32, &mut hertz => &mut u64));
        Ok((u128::from(ticks[1].saturating_sub(ticks[0])) * 1_000_000_000 / u128::from(hertz.max(1))) as u64)
    }
}

impl DeviceMemory for Card {
    fn write(&mut self, pages: &[(u64, &Page)]) -> anyhow::Result<()> {
        self.memory.write(pages)
    }

    fn read(&mut self, addresses: &[u64], take: &mut dyn FnMut(u64, &Page)) -> anyhow::Result<()> {
        self.memory.read(addresses, take)
    }

    fn unsaved(&self) -> Unsaved {
        Unsaved::All(self.unsaved.clone())
    }
}
