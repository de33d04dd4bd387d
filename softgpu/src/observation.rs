//! Observation: a kernel runs as it is, and its accesses and blocks are recorded as a clone's probes would.

use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use omniprobe_isa::{AddressSpace, Footprint, Instruction, Observer, Wave};
use omniprobe_transport::observation::{Request, Watch, WatchKind};
use omniprobe_transport::record::{self, RecordBuffer, Span};
use omniprobe_transport::ring::{CURSOR_STRIDE, Tickets, try_publish};
use omniprobe_transport::{Descriptor, Probes, Record, Space};
use rustc_hash::FxHashMap;

use crate::error::Error;
use crate::launch::Launch;
use crate::size::compute_unit;

const PACKET_BYTES: u64 = 64;
const QUEUE_BYTES: u64 = 256;

/// A kernel and what to watch in it. Its address is its handle.
pub struct ObservedKernel {
    id: u64,
    pub kernel_object: u64,
    descriptor_offset: u64,
    /// In address order.
    watches: Vec<Watch>,
    /// The code object's table of addresses, which is no part of the program's data.
    linkage: Range<u64>,
}

/// The kernels that a GPU records as it runs them.
#[derive(Default)]
pub struct ObservedKernels {
    by_handle: Mutex<FxHashMap<u64, Arc<ObservedKernel>>>,
    made: AtomicU64,
}

impl ObservedKernels {
    /// Gives a handle that a packet can name in place of the request's kernel object.
    ///
    /// # Safety
    /// The request must point at as many watches as it says. Unless a launch keeps its records, its arguments
    /// must lead to a `Descriptor` whose rings stay valid until the dispatch has ended.
    pub unsafe fn add(&self, request: &Request) -> u64 {
        let &Request { kernel_object, descriptor_offset, linkage: [start, end], .. } = request;
        // SAFETY: the caller's promise.
        let mut watches = unsafe { slice::from_raw_parts(request.watches, request.watch_count) }.to_vec();
        watches.sort_by_key(|watch| watch.address);
        let id = self.made.fetch_add(1, Ordering::Relaxed) + 1;
        let kernel = Arc::new(ObservedKernel { id, kernel_object, descriptor_offset, watches, linkage: start..end });
        let handle = Arc::as_ptr(&kernel) as u64;
        self.by_handle.lock().unwrap().insert(handle, kernel);
        handle
    }

    /// Forgets a handle. Its dispatches that have begun go on.
    pub fn remove(&self, handle: u64) {
        self.by_handle.lock().unwrap().remove(&handle);
    }

    pub(crate) fn find(&self, handle: u64) -> Option<Arc<ObservedKernel>> {
        self.by_handle.lock().unwrap().get(&handle).cloned()
    }
}

/// The observation of one dispatch.
pub struct Observation {
    kernel: Arc<ObservedKernel>,
    descriptor: Descriptor,
    /// What a kernel reads to learn about its launch.
    bookkeeping: [Range<u64>; 4],
    /// Where the records go if there are no rings.
    kept: Option<Mutex<Vec<u64>>>,
}

impl Observation {
    pub fn new(
        memory: &AddressSpace,
        kernel: Arc<ObservedKernel>,
        launch: &Launch,
        arguments: u64,
    ) -> Result<Self, Error> {
        let arguments = arguments..arguments + kernel.descriptor_offset;
        let given = || {
            let bytes = memory.read::<{ size_of::<Descriptor>() }>(u64::from_le_bytes(memory.read(arguments.end)?))?;
            Some(bytemuck::pod_read_unaligned(&bytes))
        };
        let made = launch.kept_records.map(|probes| Descriptor { probes, ..Descriptor::default() });
        let Some(descriptor) = made.or_else(given) else {
            return Err(Error::BadPacket("an observed kernel has no descriptor among its arguments".into()));
        };
        let (packet, queue) = (launch.packet_address, launch.queue_address);
        let bookkeeping =
            [arguments, packet..packet + PACKET_BYTES, queue..queue + QUEUE_BYTES, kernel.linkage.clone()];
        Ok(Self { kernel, descriptor, bookkeeping, kept: made.map(|_| Mutex::default()) })
    }

    /// Moves the records that have been kept to the end of `records`.
    pub fn take_records(&self, records: &mut Vec<u64>) {
        self.kept.iter().for_each(|kept| records.append(&mut kept.lock().unwrap()));
    }

    /// One ring's words, its cursor and its count of bytes handed out, and the abort word.
    fn ring(&self, workgroup: u64) -> (&[AtomicU64], &AtomicU64, &AtomicU64, &AtomicU32) {
        let Descriptor { rings, cursors, abort, tickets, ring_stride, ring_mask, .. } = self.descriptor;
        let ring = workgroup & u64::from(ring_mask);
        // SAFETY: whoever added the kernel promised that this memory lasts until the dispatch has ended.
        unsafe {
            (
                slice::from_raw_parts((rings + ring * u64::from(ring_stride)) as _, ring_stride as usize / 8),
                AtomicU64::from_ptr((cursors + ring * CURSOR_STRIDE as u64) as _),
                AtomicU64::from_ptr((tickets + ring * size_of::<Tickets>() as u64) as _),
                AtomicU32::from_ptr(abort as _),
            )
        }
    }
}

/// Records one workgroup's waves, and holds the records until there is room for them.
pub struct Recorder {
    observation: Arc<Observation>,
    records: RecordBuffer,
    published_words: usize,
    workgroup: u64,
    /// The fields of the running wave's records that do not change as it runs.
    wave: record::Wave,
    is_on: bool,
}

impl Recorder {
    pub fn new(observation: Arc<Observation>) -> Self {
        let records = RecordBuffer::with_tag(observation.descriptor.tag as u16);
        Self { observation, records, published_words: 0, workgroup: 0, wave: record::Wave::default(), is_on: false }
    }

    /// Everything recorded so far must have been published.
    pub fn start_workgroup(&mut self, number: u64, id: [u32; 3]) {
        let Descriptor { filter, grid, .. } = self.observation.descriptor;
        (self.workgroup, self.wave.workgroup, self.is_on) = (number, id, filter.keeps(id, grid));
        self.wave.compute_unit = compute_unit(number) as u16;
    }

    /// Nothing if the filter leaves the workgroup out.
    pub fn for_wave(&mut self, index: usize) -> Option<&mut dyn Observer> {
        self.wave.index = index as u8;
        self.is_on.then_some(self)
    }

    /// Says whether nothing is left to publish. A ticket is taken only when there is room, so no other wave is held up.
    pub fn publish(&mut self) -> bool {
        if let Some(kept) = &self.observation.kept {
            kept.lock().unwrap().extend(self.records.words());
            self.records.clear();
            return true;
        }
        let (ring, cursor, head, abort) = self.observation.ring(self.workgroup);
        let capacity = u64::from(self.observation.descriptor.ring_bytes);
        while let rest @ [header, ..] = &self.records.words()[self.published_words..] {
            let record = &rest[..usize::from(*header as u8)];
            let limit = cursor.load(Ordering::Acquire) + capacity;
            let advanced = |ticket| Some(ticket + size_of_val(record) as u64).filter(|&end| end <= limit);
            match head.try_update(Ordering::Relaxed, Ordering::Relaxed, advanced) {
                Ok(ticket) => _ = try_publish(ring, cursor, ticket, record),
                Err(_) if abort.load(Ordering::Acquire) == 0 => return false,
                Err(_) => {
                    // Tickets that are never written tell the reader of the loss.
                    head.fetch_add(size_of_val(rest) as u64, Ordering::Relaxed);
                    self.is_on = false;
                    break;
                }
            }
            self.published_words += record.len();
        }
        self.records.clear();
        self.published_words = 0;
        true
    }

    fn record_access(&mut self, watch: Watch, Footprint { is_lds, mut lanes, addresses }: Footprint, time: u64) {
        if watch.kind == if is_lds { WatchKind::GlobalAccess } else { WatchKind::LdsAccess } {
            return;
        }
        if !is_lds {
            let is_bookkeeping =
                |lane: usize| self.observation.bookkeeping.iter().any(|range| range.contains(&addresses[lane]));
            // Lanes mix the two only through a flat pointer that is chosen lane by lane, which is rare.
            if lanes != 0 && is_bookkeeping(lanes.trailing_zeros() as usize) {
                lanes &= (0..addresses.len()).map(|lane| u64::from(!is_bookkeeping(lane)) << lane).sum::<u64>();
            }
        }
        let space = if is_lds { Space::Lds } else { Space::Global };
        self.records.push_lanes(watch.site, space, record::Wave { mask: lanes, time, ..self.wave }, addresses);
    }
}

impl Observer for Recorder {
    fn id(&self) -> u64 {
        self.observation.kernel.id
    }

    fn tags(&self, pc: u64) -> Range<u32> {
        let before = |end: u64| self.observation.kernel.watches.partition_point(|watch| watch.address < end) as u32;
        before(pc)..before(pc + 1)
    }

    fn observe(&mut self, tag: u32, instruction: &Instruction, wave: &Wave) {
        let watch = self.observation.kernel.watches[tag as usize];
        match watch.kind {
            _ if wave.exec() == 0 => {}
            WatchKind::Block => {
                let wave = record::Wave { mask: wave.exec(), time: wave.clock - u64::from(watch.place), ..self.wave };
                self.records.push(&Record::Block(Span { site: watch.site, wave, ticks: watch.length.into() }));
            }
            _ => {
                instruction.footprints(wave, &mut |footprint| self.record_access(watch, footprint, wave.clock));
                if self.observation.descriptor.probes.contains(Probes::SCRATCH)
                    && let Some((mask, offsets)) = instruction.scratch_footprint(wave)
                {
                    let wave = record::Wave { mask, time: wave.clock, ..self.wave };
                    self.records.push_lanes(watch.site, Space::Scratch, wave, &offsets);
                }
            }
        }
    }
}
