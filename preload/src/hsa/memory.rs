//! Memory of this library's own that a GPU can reach.

use std::sync::atomic::{AtomicU64, Ordering, fence};
use std::sync::{Arc, Mutex};

use omniprobe_transport::SharedMemory;

use super::Runtime;
use super::api::{Result, check};
use super::device::Device;
use super::sys::{self, Handle};
use crate::guard::lock;

const SMALLEST_BLOCK: usize = 256;
const SLAB_BYTES: usize = 256 << 10;

/// An allocation from one of the runtime's pools.
struct PoolMemory {
    runtime: &'static Runtime,
    address: u64,
    bytes: usize,
}

impl PoolMemory {
    fn new(runtime: &'static Runtime, pool: Handle, bytes: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: the result goes to a local.
        let status = unsafe { (runtime.api.extension.hsa_amd_memory_pool_allocate)(pool, bytes, 0, &mut address) };
        check("allocating memory for the probes", status).map(|()| Self { runtime, address, bytes })
    }

    /// Host memory that `agent` reads and writes without caching.
    fn on_host(runtime: &'static Runtime, agent: Handle, bytes: usize) -> Result<Self> {
        let pool = runtime
            .api
            .pool(&runtime.api.agents(sys::DEVICE_TYPE_CPU), sys::AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT)?;
        let memory = Self::new(runtime, pool, bytes)?;
        // SAFETY: one agent is listed, and the flags must be null.
        let status =
            unsafe { (runtime.api.extension.hsa_amd_agents_allow_access)(1, &agent, std::ptr::null(), memory.address) };
        check("hsa_amd_agents_allow_access", status).map(|()| memory)
    }
}

impl Drop for PoolMemory {
    fn drop(&mut self) {
        if self.runtime.is_open() {
            // SAFETY: the memory is ours, and each dispatch that uses it holds it until it has ended.
            unsafe { (self.runtime.api.extension.hsa_amd_memory_pool_free)(self.address) };
        }
    }
}

/// Device memory that starts zeroed, and that the host can read.
///
/// The host goes to it directly where it can, as it can on every Instinct card. The runtime's copies are a last resort:
/// they share a queue with the program's, and one of those may be waiting for a gate that we have yet to open.
pub struct DeviceBuffer {
    memory: PoolMemory,
    direct: bool,
}

impl DeviceBuffer {
    pub fn new(runtime: &'static Runtime, device: &Device, bytes: usize) -> Result<Self> {
        let pool = runtime.api.pool(&[device.agent], sys::AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)?;
        let memory = PoolMemory::new(runtime, pool, bytes.max(1).next_multiple_of(4096))?;
        let (buffer, functions) = (Self { memory, direct: device.host_reaches_memory }, &runtime.api.extension);
        if !buffer.direct {
            // SAFETY: the range is our allocation.
            let status = unsafe { (functions.hsa_amd_memory_fill)(buffer.address(), 0, buffer.bytes() / 4) };
            return check("hsa_amd_memory_fill", status).map(|()| buffer);
        }
        let agents = [vec![device.agent], runtime.api.agents(sys::DEVICE_TYPE_CPU)].concat();
        // SAFETY: the count is the list's, and the flags must be null.
        let status = unsafe {
            (functions.hsa_amd_agents_allow_access)(
                agents.len() as u32,
                agents.as_ptr(),
                std::ptr::null(),
                buffer.address(),
            )
        };
        check("hsa_amd_agents_allow_access", status)?;
        buffer.take(buffer.bytes());
        Ok(buffer)
    }

    pub fn address(&self) -> u64 {
        self.memory.address
    }

    pub fn bytes(&self) -> usize {
        self.memory.bytes
    }

    /// Every `step`th word of the first `bytes`.
    pub fn read(&self, bytes: usize, step: usize) -> Result<Vec<u64>> {
        if self.direct {
            return Ok(self.words(bytes).iter().step_by(step).map(|word| word.load(Ordering::Acquire)).collect());
        }
        let mut copy = vec![0u64; bytes.min(self.bytes()) / 8];
        // SAFETY: both ranges are ours, and the copy has ended when the call returns.
        let status = unsafe {
            (self.memory.runtime.api.core.hsa_memory_copy)(copy.as_mut_ptr() as u64, self.address(), copy.len() * 8)
        };
        check("hsa_memory_copy", status).map(|()| copy.into_iter().step_by(step).collect())
    }

    /// Reads and zeroes the first `bytes`. Gives nothing unless the host can reach the memory.
    pub fn take(&self, bytes: usize) -> Vec<u64> {
        let words = self.words(bytes);
        let values: Vec<_> = words.iter().map(|word| word.load(Ordering::Acquire)).collect();
        words.iter().for_each(|word| word.store(0, Ordering::Relaxed));
        // Writes across the link are posted: reading one back waits until they have all arrived.
        fence(Ordering::SeqCst);
        std::hint::black_box(words.last().map(|word| word.load(Ordering::Acquire)));
        values
    }

    fn words(&self, bytes: usize) -> &[AtomicU64] {
        let count = if self.direct { bytes.min(self.bytes()) / 8 } else { 0 };
        // SAFETY: the words lie in our allocation, which the host may access, and atomics allow other writers.
        unsafe { std::slice::from_raw_parts(self.address() as *const AtomicU64, count) }
    }
}

/// Shared memory that a GPU can reach, fine-grained, until this is dropped.
pub struct Pinned {
    runtime: &'static Runtime,
    host: u64,
    device: u64,
}

impl Pinned {
    pub fn new(runtime: &'static Runtime, agent: Handle, memory: &SharedMemory) -> Result<Self> {
        let pool = runtime
            .api
            .pool(&runtime.api.agents(sys::DEVICE_TYPE_CPU), sys::AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED)?;
        let (lock_to_pool, host, mut device) =
            (runtime.api.extension.hsa_amd_memory_lock_to_pool, memory.as_ptr() as u64, 0);
        // SAFETY: the range is the mapping's, one agent is listed, and the result goes to a local.
        let status = unsafe { lock_to_pool(host, memory.size(), &agent, 1, pool, 0, &mut device) };
        check("pinning the rings", status).map(|()| Self { runtime, host, device })
    }

    /// The GPU's address of it.
    pub fn address(&self) -> u64 {
        self.device
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if self.runtime.is_open() {
            // SAFETY: the range was pinned in `new`.
            unsafe { (self.runtime.api.extension.hsa_amd_memory_unlock)(self.host) };
        }
    }
}

/// Kernel argument blocks, cut from slabs because the runtime's allocator is slow. Sizes are powers of two.
#[derive(Default)]
pub struct ArgumentPool {
    free: Mutex<[Vec<u64>; 32]>,
    slabs: Mutex<Vec<PoolMemory>>,
}

/// Goes back to its pool when dropped.
pub struct ArgumentBlock {
    pool: Arc<ArgumentPool>,
    address: u64,
    bytes: usize,
}

impl ArgumentPool {
    pub fn take(self: &Arc<Self>, runtime: &'static Runtime, agent: Handle, bytes: usize) -> Result<ArgumentBlock> {
        let bytes = bytes.max(SMALLEST_BLOCK).next_power_of_two();
        let mut free = lock(&self.free);
        let blocks = free.get_mut(bytes.ilog2() as usize).ok_or("the kernel's arguments are too large")?;
        if blocks.is_empty() {
            let slab = PoolMemory::on_host(runtime, agent, bytes.max(SLAB_BYTES))?;
            blocks.extend((slab.address..slab.address + slab.bytes as u64).step_by(bytes));
            lock(&self.slabs).push(slab);
        }
        let address = blocks.pop().ok_or("there is no memory for the kernel's arguments")?;
        Ok(ArgumentBlock { pool: self.clone(), address, bytes })
    }
}

impl ArgumentBlock {
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block is host memory that nobody else has, and its pool keeps the slab.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut u8, self.bytes) }
    }
}

impl Drop for ArgumentBlock {
    fn drop(&mut self) {
        lock(&self.pool.free)[self.bytes.ilog2() as usize].push(self.address);
    }
}

/// Copies a packet's arguments, which may lie in the device's memory.
pub fn read_arguments(runtime: &Runtime, device: &Device, address: u64, bytes: usize) -> Result<Vec<u8>> {
    if bytes == 0 || address == 0 {
        return if bytes == 0 {
            Ok(Vec::new())
        } else {
            Err("the dispatch has no arguments, though its kernel takes some".into())
        };
    }
    if device.host_reaches_memory {
        // SAFETY: the GPU is about to read the same bytes, and the host can reach all that it can.
        return Ok(unsafe { std::slice::from_raw_parts(address as *const u8, bytes) }.to_vec());
    }
    let mut copy = vec![0u8; bytes];
    // SAFETY: the GPU is about to read the same bytes, and the destination is our vector.
    let status = unsafe { (runtime.api.core.hsa_memory_copy)(copy.as_mut_ptr() as u64, address, bytes) };
    check("reading the kernel's arguments", status).map(|()| copy)
}
