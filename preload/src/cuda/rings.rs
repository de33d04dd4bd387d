//! What instrumented dispatches need in one context: rings, memory for counters and results, and the finish kernel.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use omniprobe_instrument::ptx::abi::{self, Link};
use omniprobe_transport::SharedMemory;
use omniprobe_transport::ring::Geometry;
use rustc_hash::FxHashMap;

use super::contexts::Context;
use super::driver::{Driver, Outcome, get};
use super::sys::{self, Handle};
use super::{Session, compile};
use crate::channel::Channel;
use crate::guard::lock;

/// Enough rings for the threads of a large host. Larger ones stream no faster, and take a millisecond a megabyte to pin.
const STREAMING: Geometry = Geometry { count: 64, bytes: 1 << 18 };
/// Only examples travel.
const COUNTING: Geometry = Geometry { count: 16, bytes: 1 << 18 };
const DEVICE_SLAB_BYTES: usize = 16 << 20;
const HOST_SLAB_BYTES: usize = 1 << 20;
const FINISH_REGISTERS: u32 = 32;

pub struct Rings {
    pub channel: Arc<Channel>,
    pub link: Link,
    pub finish: Handle,
    /// The furthest that each ring's head is known to have come; `None` once a dispatch has ended badly.
    heads: Mutex<Option<Vec<u64>>>,
    counters: Mutex<Pool<()>>,
    results: Mutex<Pool<Arc<SharedMemory>>>,
}

/// Rings that no context uses, with their heads.
pub struct Spare(Arc<Channel>, Vec<u64>);

/// A zeroed piece of a slab, whose memory `T` keeps alive.
pub struct Block<T> {
    /// The device's address.
    pub address: u64,
    slab: T,
    place: Range<usize>,
}

/// Blocks whose sizes are powers of two. They are never given back to the driver, which would wait for all kernels.
struct Pool<T> {
    free: FxHashMap<usize, Vec<Block<T>>>,
    /// What is left of the newest slab.
    rest: Option<Block<T>>,
}

impl<T: Clone> Pool<T> {
    fn new() -> Self {
        Self { free: FxHashMap::default(), rest: None }
    }

    fn take(
        &mut self,
        bytes: usize,
        slab_bytes: usize,
        new_slab: impl FnOnce(usize) -> Outcome<(u64, T)>,
    ) -> Outcome<Block<T>> {
        let bytes = bytes.next_power_of_two().max(128);
        if let Some(block) = self.free.get_mut(&bytes).and_then(Vec::pop) {
            return Ok(block);
        }
        let Block { address, slab, place } = match self.rest.take().filter(|rest| rest.place.len() >= bytes) {
            Some(rest) => rest,
            None => new_slab(slab_bytes.max(bytes)).map(|(address, slab)| Block {
                address,
                slab,
                place: 0..slab_bytes.max(bytes),
            })?,
        };
        let end = place.start + bytes;
        self.rest = Some(Block { address: address + bytes as u64, slab: slab.clone(), place: end..place.end });
        Ok(Block { address, slab, place: place.start..end })
    }

    fn give_back(&mut self, block: Block<T>) {
        self.free.entry(block.place.len()).or_default().push(block);
    }
}

/// One dispatch's counters on the device and results on the host.
pub struct Scratch {
    pub counters: Block<()>,
    pub results: Block<Arc<SharedMemory>>,
    words: usize,
}

impl Scratch {
    fn words(&self) -> &[AtomicU64] {
        &self.results.slab.words()[self.results.place.start / 8..][..self.words]
    }

    /// The heads and then the sums, once the finish kernel has written them all.
    pub fn results(&self) -> Option<Vec<u64>> {
        self.words().iter().map(|word| word.load(Ordering::Acquire).checked_sub(1)).collect()
    }
}

fn pin(driver: &Driver, memory: &SharedMemory) -> Outcome<u64> {
    // SAFETY: the mapping is kept for as long as the context lives.
    unsafe {
        driver.pin(memory.as_ptr(), memory.size(), sys::HOST_REGISTER_DEVICE_MAP)?;
        Ok(get(|address| driver.pinned_address(address, memory.as_ptr(), 0))?)
    }
}

fn zeroed(driver: &Driver, context: &Context, bytes: usize) -> Outcome<u64> {
    let address = get(|address| driver.allocate(address, bytes))?;
    driver.fill(address, 0, bytes, context.stream)?;
    driver.synchronize_stream(context.stream)?;
    Ok(address)
}

impl Rings {
    /// The context must be current.
    pub fn new(session: &Session, context: &Context) -> Outcome<Self> {
        let driver = &session.driver;
        let spare = lock(&session.contexts).spare_rings.pop();
        let Spare(channel, heads) = spare.map_or_else(|| open(session), Ok)?;
        let geometry = channel.rings().geometry();
        let tickets = zeroed(driver, context, Link::device_bytes(geometry))?;
        let starts: Vec<_> = heads.iter().map(|&head| abi::tickets(head, geometry)).collect();
        context.upload(driver, tickets, bytemuck::cast_slice(&starts))?;
        let link = Link::new(&channel.rings().descriptor(pin(driver, channel.rings().memory())?, tickets));

        let module =
            compile::load(driver, &compile::compile(session, context, &abi::finish_module(), FINISH_REGISTERS)?)?;
        context.upload(driver, driver.variable(module, abi::LINK_SYMBOL)?.0, bytemuck::bytes_of(&link))?;
        let finish = driver.function(module, abi::FINISH_KERNEL)?;
        let (counters, results) = (Mutex::new(Pool::new()), Mutex::new(Pool::new()));
        Ok(Self { channel, link, finish, heads: Mutex::new(Some(heads)), counters, results })
    }

    pub fn count(&self) -> u32 {
        self.channel.rings().geometry().count
    }

    /// How far the daemon has come, which shows that a kernel is still at work.
    pub fn bytes_read(&self) -> u64 {
        let cursors = (0..self.count() as usize).map(|ring| self.channel.rings().ring(ring).1.load(Ordering::Relaxed));
        cursors.fold(0, u64::wrapping_add)
    }

    pub fn scratch(&self, driver: &Driver, context: &Context, counter_bytes: usize, sums: usize) -> Outcome<Scratch> {
        let words = self.count() as usize + sums;
        let counters = lock(&self.counters)
            .take(counter_bytes, DEVICE_SLAB_BYTES, |bytes| Ok((zeroed(driver, context, bytes)?, ())))?;
        let results = lock(&self.results).take(words * 8, HOST_SLAB_BYTES, |bytes| {
            let memory =
                SharedMemory::create(bytes).map_err(|error| format!("there is no memory for results: {error}"))?;
            Ok((pin(driver, &memory)?, Arc::new(memory)))
        })?;
        Ok(Scratch { counters, results, words })
    }

    /// Takes back the memory of a dispatch that has ended with these heads, or that never ran.
    pub fn give_back(&self, scratch: Scratch, heads: &[u64]) {
        scratch.words().iter().for_each(|word| word.store(0, Ordering::Relaxed));
        lock(&self.counters).give_back(scratch.counters);
        lock(&self.results).give_back(scratch.results);
        for (furthest, &head) in lock(&self.heads).iter_mut().flatten().zip(heads) {
            *furthest = head.max(*furthest);
        }
    }

    /// Notes that a dispatch may have left tickets unpublished, behind which later ones would wait for ever.
    pub fn spoil(&self) {
        *lock(&self.heads) = None;
        self.channel.rings().abort();
    }

    /// The rings, if another context can go on where this one left off.
    pub fn spare(&self) -> Option<Spare> {
        lock(&self.heads)
            .take()
            .filter(|_| !self.channel.rings().is_aborted())
            .map(|heads| Spare(self.channel.clone(), heads))
    }
}

fn open(session: &Session) -> Outcome<Spare> {
    let only_counts = session.counts() && session.probes() == omniprobe_transport::Probes::ACCESSES;
    let channel = session.client.open_channel(if only_counts { COUNTING } else { STREAMING });
    let channel = channel.map_err(|error| format!("no rings could be made: {error}"))?;
    let heads = vec![0; channel.rings().geometry().count as usize];
    Ok(Spare(Arc::new(channel), heads))
}
