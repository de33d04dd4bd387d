//! Memory of this library's own that a GPU can reach.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering, fence};

use omniprobe_transport::SharedMemory;

use super::api::{Api, Result, check};
use super::session::Session;
use super::sys::{self, Handle};
use super::traits::Traits;
use crate::core::pool::{Block, Pool};

const PAGE_BYTES: usize = 4096;

/// An allocation from one of the runtime's pools.
struct PoolMemory {
    api: &'static Api,
    address: u64,
    bytes: usize,
}

impl PoolMemory {
    fn new(api: &'static Api, pool: Handle, bytes: usize) -> Result<Self> {
        let (bytes, mut address) = (bytes.max(1).next_multiple_of(PAGE_BYTES), 0);
        // SAFETY: the result goes to a local.
        let status = unsafe { (api.extension.hsa_amd_memory_pool_allocate)(pool, bytes, 0, &mut address) };
        check("allocating memory for the probes", status).map(|()| Self { api, address, bytes })
    }

    fn allow_access(&self, agents: &[Handle]) -> Result<()> {
        let allow = self.api.extension.hsa_amd_agents_allow_access;
        // SAFETY: the count is the list's, and the flags must be null.
        let status = unsafe { allow(agents.len() as u32, agents.as_ptr(), std::ptr::null(), self.address) };
        check("hsa_amd_agents_allow_access", status)
    }

    /// # Safety
    /// The host must be able to reach the memory.
    unsafe fn words(&self) -> &[AtomicU64] {
        // SAFETY: the words are our allocation, and atomics allow other writers.
        unsafe { std::slice::from_raw_parts(self.address as *const AtomicU64, self.bytes / 8) }
    }
}

impl Drop for PoolMemory {
    fn drop(&mut self) {
        if self.api.is_open() {
            // SAFETY: the memory is ours, and each dispatch that uses it holds it until it has ended.
            unsafe { (self.api.extension.hsa_amd_memory_pool_free)(self.address) };
        }
    }
}

/// Host memory that a GPU reads and writes without caching.
pub struct HostBuffer(PoolMemory);

impl HostBuffer {
    pub fn new(api: &'static Api, agent: Handle, bytes: usize) -> Result<Self> {
        let pool = api.pool(&api.agents(sys::DEVICE_TYPE_CPU), sys::AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT)?;
        let memory = PoolMemory::new(api, pool, bytes)?;
        memory.allow_access(&[agent]).map(|()| Self(memory))
    }

    pub fn address(&self) -> u64 {
        self.0.address
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// The words of the first `bytes`.
    pub fn read(&self, bytes: usize) -> Vec<u64> {
        // SAFETY: this is host memory.
        unsafe { self.0.words() }.iter().take(bytes / 8).map(|word| word.load(Ordering::Acquire)).collect()
    }
}

/// Device memory that starts zeroed.
pub struct DeviceBuffer(PoolMemory);

impl DeviceBuffer {
    /// The host zeroes it directly where it can, as it can on every Instinct card. The runtime's fill is a last
    /// resort: it shares a queue with the program's copies, which may be waiting for the launch at hand.
    pub fn new(api: &'static Api, agent: Handle, traits: &Traits, bytes: usize) -> Result<Self> {
        let pool = api.pool(&[agent], sys::AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)?;
        let memory = PoolMemory::new(api, pool, bytes)?;
        if !traits.host_reaches_memory {
            // SAFETY: the range is our allocation.
            let status = unsafe { (api.extension.hsa_amd_memory_fill)(memory.address, 0, memory.bytes / 4) };
            return check("hsa_amd_memory_fill", status).map(|()| Self(memory));
        }
        memory.allow_access(&[vec![agent], api.agents(sys::DEVICE_TYPE_CPU)].concat())?;
        // SAFETY: the host has just been given access.
        let words = unsafe { memory.words() };
        words.iter().for_each(|word| word.store(0, Ordering::Relaxed));
        // Writes across the link are posted: reading one back waits until they have all arrived.
        fence(Ordering::SeqCst);
        std::hint::black_box(words.last().map(|word| word.load(Ordering::Acquire)));
        api.flush_host_data_path(agent);
        Ok(Self(memory))
    }

    pub fn address(&self) -> u64 {
        self.0.address
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes
    }
}

/// Shared memory that a GPU can reach, fine-grained, until this is dropped.
pub struct Pinned {
    api: &'static Api,
    host: u64,
    device: u64,
}

impl Pinned {
    pub fn new(api: &'static Api, agent: Handle, memory: &SharedMemory) -> Result<Self> {
        let pool = api.pool(&api.agents(sys::DEVICE_TYPE_CPU), sys::AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED)?;
        let (lock_to_pool, host, mut device) = (api.extension.hsa_amd_memory_lock_to_pool, memory.as_ptr() as u64, 0);
        // SAFETY: the range is the mapping's, one agent is listed, and the result goes to a local.
        let status = unsafe { lock_to_pool(host, memory.size(), &agent, 1, pool, 0, &mut device) };
        check("pinning the rings", status).map(|()| Self { api, host, device })
    }

    /// The GPU's address of it.
    pub fn address(&self) -> u64 {
        self.device
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if self.api.is_open() {
            // SAFETY: the range was pinned in `new`.
            unsafe { (self.api.extension.hsa_amd_memory_unlock)(self.host) };
        }
    }
}

pub type ArgumentPool = Arc<Pool<Arc<HostBuffer>>>;

/// Host memory that holds the arguments of one dispatch.
pub struct ArgumentBlock(Block<Arc<HostBuffer>>);

impl ArgumentBlock {
    pub fn take(pool: &ArgumentPool, session: &'static Session, agent: Handle, bytes: usize) -> Result<Self> {
        let new_slab = |bytes| {
            let slab = HostBuffer::new(&session.api, agent, bytes)?;
            session.add_runtime_memory(slab.address(), slab.bytes(), "kernel arguments");
            Ok((slab.address(), Arc::new(slab)))
        };
        pool.take(bytes, new_slab).map(Self)
    }

    pub fn address(&self) -> u64 {
        self.0.address()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block is host memory that nobody else has, and it keeps its slab alive.
        unsafe { std::slice::from_raw_parts_mut(self.address() as *mut u8, self.0.place().len()) }
    }
}

/// Copies a packet's arguments, which may lie in the device's memory.
pub fn read_arguments(api: &Api, traits: &Traits, address: u64, bytes: usize) -> Result<Vec<u8>> {
    if bytes == 0 {
        return Ok(Vec::new());
    }
    if address == 0 {
        return Err("the dispatch has no arguments, though its kernel takes some".into());
    }
    if !traits.host_reaches_memory {
        return api.copy_to_host(address, bytes);
    }
    // SAFETY: the GPU is about to read the same bytes, and the host can reach all that it can.
    Ok(unsafe { std::slice::from_raw_parts(address as *const u8, bytes) }.to_vec())
}
