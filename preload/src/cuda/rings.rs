//! What instrumented dispatches need in one context: rings, memory for counters and results, and the finish kernel.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytemuck::Zeroable;
use omniprobe_instrument::ptx::abi::{self, Counters, FinishOrders, Link};
use omniprobe_transport::SharedMemory;
use omniprobe_transport::ring::Geometry;

use super::compile;
use super::driver::{Driver, Outcome, get};
use super::session::Session;
use super::sys::{self, Handle};
use crate::core::channel::{Channel, Traffic};
use crate::core::guard::lock;
use crate::core::pool::{Block, Pool};

/// Enough rings for the threads of a large host. Larger ones stream no faster, and take a millisecond a megabyte to pin.
const STREAMING: Geometry = Geometry { count: 64, bytes: 1 << 18 };
/// Only examples travel.
const COUNTING: Geometry = Geometry { count: 16, bytes: 1 << 18 };
const DEVICE_SLAB_BYTES: usize = 16 << 20;
const CONSTANT_SLAB_BYTES: usize = 4 << 20;
const HOST_SLAB_BYTES: usize = 1 << 20;
const FINISH_REGISTERS: u32 = 32;

pub struct Rings {
    pub channel: Arc<Channel>,
    pub link: Link,
    pub finish: Handle,
    batch_finish: Handle,
    /// The furthest that each ring's head is known to have come; `None` once a dispatch has ended badly.
    heads: Mutex<Option<Vec<u64>>>,
    /// The context's stream for our own work.
    pub stream: Handle,
    /// Both kinds of block are all zeros while they are free.
    counters: Arc<Pool<()>>,
    results: Arc<Pool<Arc<SharedMemory>>>,
    /// For what the host fills in.
    constants: Arc<Pool<()>>,
}

/// Rings that no context uses, with their heads.
struct Spare(Arc<Channel>, Vec<u64>);

/// The rings of destroyed contexts.
static SPARE_RINGS: Mutex<Vec<Spare>> = Mutex::new(Vec::new());

/// One dispatch's counters on the device and results on the host.
pub struct Scratch {
    pub counters: Block<()>,
    pub results: Block<Arc<SharedMemory>>,
    words: usize,
}

impl Scratch {
    fn words(&self) -> &[AtomicU64] {
        &self.results.slab().words()[self.results.place().start / 8..][..self.words]
    }

    /// The heads and then the sums, once the finish kernel has written them all.
    pub fn results(&self) -> Option<Vec<u64>> {
        self.words().iter().map(|word| word.load(Ordering::Acquire).checked_sub(1)).collect()
    }
}

/// The finish kernel zeroes the counters.
impl Drop for Scratch {
    fn drop(&mut self) {
        self.words().iter().for_each(|word| word.store(0, Ordering::Relaxed));
    }
}

fn pin(driver: &Driver, memory: &SharedMemory) -> Outcome<u64> {
    // SAFETY: the mapping is kept for as long as the context lives.
    unsafe {
        driver.pin(memory.as_ptr(), memory.size(), sys::HOST_REGISTER_DEVICE_MAP)?;
        Ok(get(|address| driver.pinned_address(address, memory.as_ptr(), 0))?)
    }
}

fn zeroed(driver: &Driver, stream: Handle, bytes: usize) -> Outcome<u64> {
    let address = get(|address| driver.allocate(address, bytes))?;
    driver.fill(address, 0, bytes, stream)?;
    driver.synchronize_stream(stream)?;
    Ok(address)
}

impl Rings {
    /// The context must be current.
    pub fn new(session: &Session, architecture: u32, stream: Handle) -> Outcome<Self> {
        let driver = &session.driver;
        let spare = lock(&SPARE_RINGS).pop();
        let Spare(channel, heads) = spare.map_or_else(|| open(session), Ok)?;
        let geometry = channel.rings().geometry();
        let tickets = zeroed(driver, stream, Link::device_bytes(geometry))?;
        let starts: Vec<_> = heads.iter().map(|&head| abi::tickets(head, geometry)).collect();
        driver.upload_now(tickets, bytemuck::cast_slice(&starts), stream)?;
        let link = Link::new(&channel.rings().descriptor(pin(driver, channel.rings().memory())?, tickets));
        let link = if session.counts() { link.halved() } else { link };

        let module =
            compile::load(driver, &compile::compile(session, architecture, &abi::finish_module(), FINISH_REGISTERS)?)?;
        driver.upload_now(driver.variable(module, abi::LINK_SYMBOL)?.0, bytemuck::bytes_of(&link), stream)?;
        let finish = driver.function(module, abi::FINISH_KERNEL)?;
        let batch_finish = driver.function(module, abi::BATCH_FINISH_KERNEL)?;
        let (counters, results) = (Pool::new(DEVICE_SLAB_BYTES), Pool::new(HOST_SLAB_BYTES));
        let constants = Pool::new(CONSTANT_SLAB_BYTES);
        let heads = Mutex::new(Some(heads));
        Ok(Self { channel, link, finish, batch_finish, heads, stream, counters, results, constants })
    }

    pub fn count(&self) -> u32 {
        self.channel.rings().geometry().count
    }

    /// How far the daemon has come, which shows that a kernel is still at work.
    pub fn bytes_read(&self) -> u64 {
        let cursors = (0..self.count() as usize).map(|ring| self.channel.rings().ring(ring).1.load(Ordering::Relaxed));
        cursors.fold(0, u64::wrapping_add)
    }

    pub fn scratch(&self, driver: &Driver, counter_bytes: usize, sums: usize) -> Outcome<Scratch> {
        let words = self.count() as usize + sums;
        let counters = self.counters.take(counter_bytes, |bytes| Ok((zeroed(driver, self.stream, bytes)?, ())))?;
        let results = self.results.take(words * 8, |bytes| {
            let memory =
                SharedMemory::create(bytes).map_err(|error| format!("there is no memory for results: {error}"))?;
            Ok((pin(driver, &memory)?, Arc::new(memory)))
        })?;
        Ok(Scratch { counters, results, words })
    }

    /// Launches one finish kernel for at most [`abi::BATCH_DISPATCHES`], each given by its orders and its blocks.
    pub fn launch_finish(&self, driver: &Driver, stream: Handle, dispatches: &[(FinishOrders, u32)]) -> Outcome<()> {
        if let [(orders, blocks)] = dispatches {
            return Ok(driver.launch_warps(self.finish, [*blocks, 1], stream, orders)?);
        }
        let (mut all, mut most_blocks) = ([FinishOrders::zeroed(); abi::BATCH_DISPATCHES], 0);
        for (index, &(orders, blocks)) in dispatches.iter().enumerate() {
            (all[index], most_blocks) = (orders, blocks.max(most_blocks));
        }
        Ok(driver.launch_warps(self.batch_finish, [most_blocks, dispatches.len() as u32], stream, &all)?)
    }

    /// Device memory that may hold anything.
    pub fn constant_block(&self, driver: &Driver, bytes: usize) -> Outcome<Block<()>> {
        self.constants.take(bytes, |bytes| Ok((get(|address| driver.allocate(address, bytes))?, ())))
    }

    /// Quotas of examples, for all the repeated dispatches of the code that has these `counters`.
    pub fn quotas(&self, driver: &Driver, counters: &Counters) -> Outcome<Block<()>> {
        let block = self.constant_block(driver, counters.quota_bytes())?;
        driver.upload_now(block.address(), &vec![0; counters.quota_bytes().max(1)], self.stream)?;
        Ok(block)
    }

    /// Notes the heads with which a dispatch has ended.
    pub fn advance(&self, heads: &[u64]) {
        for (furthest, &head) in lock(&self.heads).iter_mut().flatten().zip(heads) {
            *furthest = head.max(*furthest);
        }
    }

    /// Notes that a dispatch may have left tickets unpublished, behind which later ones would wait for ever.
    pub fn spoil(&self) {
        *lock(&self.heads) = None;
        self.channel.rings().abort();
    }

    /// Their context is gone. Keeps them for another, if that can go on where this one left off.
    pub fn retire(&self) {
        if let Some(heads) = lock(&self.heads).take().filter(|_| !self.channel.rings().is_aborted()) {
            lock(&SPARE_RINGS).push(Spare(self.channel.clone(), heads));
        }
    }
}

fn open(session: &Session) -> Outcome<Spare> {
    let only_counts = session.counts() && session.probes() == omniprobe_transport::Probes::ACCESSES;
    let (default, traffic) = if only_counts { (COUNTING, Traffic::OnlyExamples) } else { (STREAMING, Traffic::Any) };
    let geometry = session.client.geometry(default);
    // Patches that count need a ring of their own.
    let count = geometry.count.max(if session.counts() { 2 } else { 1 });
    let channel = session.client.open_channel(Geometry { count, ..geometry }, traffic);
    let channel = channel.map_err(|error| format!("no rings could be made: {error}"))?;
    let heads = vec![0; channel.rings().geometry().count as usize];
    Ok(Spare(Arc::new(channel), heads))
}
