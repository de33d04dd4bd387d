//! Memory of this library's own that a GPU can reach.

use std::sync::{Arc, Mutex};

use omniprobe_transport::SharedMemory;

use super::Runtime;
use super::api::{Result, check};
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
pub struct DeviceBuffer {
    device: PoolMemory,
    /// Copies into ordinary memory would pin it each time.
    staging: Mutex<PoolMemory>,
}

impl DeviceBuffer {
    pub fn new(runtime: &'static Runtime, agent: Handle, bytes: usize) -> Result<Self> {
        let bytes = bytes.max(1).next_multiple_of(4096);
        let pool = runtime.api.pool(&[agent], sys::AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)?;
        let staging = Mutex::new(PoolMemory::on_host(runtime, agent, bytes)?);
        let buffer = Self { device: PoolMemory::new(runtime, pool, bytes)?, staging };
        buffer.zero(bytes).map(|()| buffer)
    }

    pub fn address(&self) -> u64 {
        self.device.address
    }

    pub fn bytes(&self) -> usize {
        self.device.bytes
    }

    pub fn zero(&self, bytes: usize) -> Result<()> {
        let (api, dwords) = (&self.device.runtime.api, bytes.min(self.bytes()) / 4);
        // SAFETY: the range lies in our allocation.
        check("hsa_amd_memory_fill", unsafe { (api.extension.hsa_amd_memory_fill)(self.address(), 0, dwords) })
    }

    /// Shows `look` a copy of the first `bytes`.
    pub fn read<T>(&self, bytes: usize, look: impl FnOnce(&[u64]) -> T) -> Result<T> {
        let (staging, bytes) = (lock(&self.staging), bytes.min(self.bytes()));
        // SAFETY: both allocations are ours and long enough; the copy has ended when the call returns, and the lock
        // keeps other copies out of the staging memory.
        unsafe {
            check(
                "hsa_memory_copy",
                (staging.runtime.api.core.hsa_memory_copy)(staging.address, self.address(), bytes),
            )?;
            Ok(look(std::slice::from_raw_parts(staging.address as *const u64, bytes / 8)))
        }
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

/// Copies a packet's arguments. Where the host cannot read them, as in a device's private memory, the runtime does.
pub fn read_arguments(runtime: &Runtime, address: u64, bytes: usize) -> Result<Vec<u8>> {
    let mut copy = vec![0u8; bytes];
    let local = libc::iovec { iov_base: copy.as_mut_ptr().cast(), iov_len: bytes };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: bytes };
    // SAFETY: the kernel checks the source, and the destination is our vector.
    if bytes == 0 || unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) } == bytes as isize {
        return Ok(copy);
    }
    if address == 0 {
        return Err("the dispatch has no arguments, though its kernel takes some".into());
    }
    // SAFETY: the GPU is about to read the same bytes, and the destination is our vector.
    let status = unsafe { (runtime.api.core.hsa_memory_copy)(copy.as_mut_ptr() as u64, address, bytes) };
    check("reading the kernel's arguments", status).map(|()| copy)
}
