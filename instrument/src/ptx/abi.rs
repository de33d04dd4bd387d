//! What the host and the code in `device/nvidia/` agree on.
//!
//! **Records** are first written to a mirror of the ring in device memory, since small writes across PCIe are slow. The
//! warp that completes a chunk of the mirror copies it to the ring in one piece. A patch that counts writes its few
//! examples to the ring itself, and so needs [a ring of its own](Link::direct).
//!
//! **After every clone** the [`FINISH_KERNEL`] runs in the same stream. It pads and publishes each ring's last chunk,
//! sums and zeroes the counters, and writes the rings' heads and the sums to host memory. It adds 1 to each of those
//! words, so the dispatch has ended when none is 0.

use std::fmt::Write;

use bytemuck::{Pod, Zeroable};
use omniprobe_transport::record::{RecordBuffer, Totals};
use omniprobe_transport::ring::{CURSOR_STRIDE, Geometry, Tickets};
use omniprobe_transport::{Descriptor, Record, Space, WorkgroupFilter};

use super::inline::Library;
use super::sums;
use crate::device::{self, SECTOR_BYTES, WARP_LANES, offsets};

/// The constant that holds a module's [`Link`].
pub const LINK_SYMBOL: &str = "op_link";
/// Takes [`FinishOrders`], in blocks of 32 threads, at least one for each ring.
pub const FINISH_KERNEL: &str = "omniprobe_finish";
/// The same for several dispatches, such as a graph's. It takes [`BATCH_DISPATCHES`] orders, and its grid has a row for
/// each one that is in use.
pub const BATCH_FINISH_KERNEL: &str = "omniprobe_finish_batch";
/// A warp has a lane for each.
pub const BATCH_DISPATCHES: usize = WARP_LANES as usize;
/// Starts the names of the probes' functions. Their `YIELD` instructions must be taken out of the machine code: each
/// lets lanes that wait at the end of a branch go on alone, after which the warp's accesses would be counted in parts.
pub const PROBE_PREFIX: &str = "op_probe_";
/// Seldom called, and so never inlined.
pub(super) const EXAMPLE_FUNCTION: &str = "op_probe_example";
/// The probes need independent thread scheduling.
pub const OLDEST_ARCHITECTURE: u32 = 70;

pub(super) const OLDEST_VERSION: (u32, u32) = (6, 4);
/// In place of `sample_every`, this lets the device skip the filter.
const UNFILTERED: u32 = 0;
const CHUNK_BYTES: u32 = 4096;
/// In a wave's word: an earlier dispatch of the same kernel and shape has sent examples.
const IS_REPEAT: u32 = 4;
/// A counter has four quotas of examples.
const QUOTA_BYTES: usize = 16;
/// Each copy of the counters has a plane for each of their sums: executions, shortfall and waste.
pub(super) const SUMS: usize = 3;
/// Enough for every SM to have a copy of its own, or nearly.
const MAX_COPIES: usize = 128;
const MAX_COPIES_BYTES: usize = 256 << 10;

/// Where a context's rings are. Addresses are the device's.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    rings: u64,
    cursors: u64,
    abort: u64,
    tickets: u64,
    /// How many bytes of each chunk have been written: a 32-bit word for every 512 bytes of the mirror.
    fills: u64,
    mirror: u64,
    ring_bytes: u32,
    ring_stride: u32,
    ring_mask: u32,
    chunk_bytes: u32,
}

impl Link {
    /// The zeroed device memory that [`Link::new`] needs at the descriptor's `tickets`.
    pub fn device_bytes(geometry: Geometry) -> usize {
        Self::mirror_offset(geometry) + geometry.count as usize * geometry.bytes as usize
    }

    pub fn new(descriptor: &Descriptor) -> Self {
        let &Descriptor { rings, cursors, abort, tickets, ring_bytes, ring_stride, ring_mask, .. } = descriptor;
        let geometry = Geometry { count: ring_mask + 1, bytes: ring_bytes };
        let fills = tickets + u64::from(geometry.count) * size_of::<Tickets>() as u64;
        let mirror = tickets + Self::mirror_offset(geometry) as u64;
        // A record that does not fit waits for two chunks.
        let chunk_bytes = CHUNK_BYTES.min(ring_bytes / 2);
        Self { rings, cursors, abort, tickets, fills, mirror, ring_bytes, ring_stride, ring_mask, chunk_bytes }
    }

    /// Leaves the second half of the rings free for [`Self::direct`]. The finish kernel still closes them all.
    pub fn halved(self) -> Self {
        Self { ring_mask: self.ring_mask / 2, ..self }
    }

    /// One of the rings that were left free, for the dispatch of a patch that counts.
    pub fn direct(self, tag: u16) -> Self {
        let ring = u64::from(self.ring_mask + 1 + (u32::from(tag) & self.ring_mask));
        Self {
            rings: self.rings + ring * u64::from(self.ring_stride),
            cursors: self.cursors + ring * CURSOR_STRIDE as u64,
            tickets: self.tickets + ring * size_of::<Tickets>() as u64,
            ring_mask: 0,
            ..self
        }
    }

    fn mirror_offset(geometry: Geometry) -> usize {
        (geometry.count as usize * (size_of::<Tickets>() + geometry.bytes as usize / 128)).next_multiple_of(4096)
    }
}

/// The tickets with which to take over a ring whose head is known.
pub fn tickets(head: u64, geometry: Geometry) -> Tickets {
    let mut spare = [0; 15];
    // The copy of the cursor, which must not be more than a ring behind.
    spare[1] = head.saturating_sub(geometry.bytes.into());
    Tickets { head, spare }
}

/// A clone's last parameter.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Orders {
    pub(super) counters: u64,
    /// What all waves' words have in common.
    wave: u32,
    /// The bits of an SM's number that pick its ring and its copy of the counters.
    pub(super) sm_mask: u32,
    filter: WorkgroupFilter,
    /// The flat index of the workgroup that sends the most examples.
    exemplar: u32,
    quotas: u64,
}

impl Orders {
    /// `counters` is zeroed device memory of [`Counters::device_bytes`].
    pub fn new(tag: u16, filter: WorkgroupFilter, grid: [u32; 3], counters: u64, copies: usize) -> Self {
        let [x, y, z] = filter.start;
        let first = z.wrapping_mul(grid[1]).wrapping_add(y).wrapping_mul(grid[0]).wrapping_add(x);
        let mut filter = WorkgroupFilter { sample_every: filter.sample_every.max(1), ..filter };
        let exemplar = first.checked_next_multiple_of(filter.sample_every).unwrap_or(0);
        if filter == WorkgroupFilter::ALL {
            filter.sample_every = UNFILTERED;
        }
        let (wave, sm_mask) = (device::tag_bits(tag) as u32, copies as u32 - 1);
        Self { counters, wave, sm_mask, filter, exemplar, quotas: counters }
    }

    /// For a kernel and shape that have been counted before. Each site then sends one example, if it has waste.
    pub fn repeated(self) -> Self {
        Self { wave: self.wave | IS_REPEAT, exemplar: u32::MAX, ..self }
    }

    pub(super) fn is_whole_repeat(&self) -> bool {
        self.wave & IS_REPEAT != 0 && self.filter.sample_every == UNFILTERED
    }

    /// Dispatches that have the same `quotas` send only the examples that none of them has sent yet. Those are device
    /// memory of [`Counters::quota_bytes`], which is zeroed once.
    pub fn sharing(self, quotas: u64) -> Self {
        Self { quotas, ..self }
    }
}

/// The parameter of the [`FINISH_KERNEL`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FinishOrders {
    /// Zeroed host memory: a word for each ring, then [`Counters::result_words`].
    results: u64,
    quotas: u64,
    tallies: u64,
    plane_bytes: u32,
    copies: u32,
    counters: u32,
    rings: u32,
}

/// Counts the executions of sites whose addresses differ only by constants that change no count.
#[derive(Debug)]
pub(super) struct Counter {
    pub what: Counted,
    /// Each site, and how far its addresses lie from those of the first.
    pub sites: Vec<(u32, i32)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Counted {
    /// Of so many bytes for each lane.
    Global(u32),
    Shared,
    /// Bulk copies, whose bytes are in the plane of the shortfall.
    Copies,
}

impl Counter {
    pub fn of_accesses(space: Space, bytes: u32) -> Self {
        Self { what: if space == Space::Lds { Counted::Shared } else { Counted::Global(bytes) }, sites: Vec::new() }
    }
}

/// A clone's counters. In device memory their quotas come first, then the copies of their tallies.
#[derive(Debug, Default)]
pub struct Counters(pub(super) Vec<Counter>);

impl Counters {
    /// How many copies suit a grid: a power of two. Copies spread the atomics.
    pub fn copies(&self, grid: [u32; 3]) -> usize {
        // Copies of nothing take no room, and let the records reach every ring.
        if self.0.is_empty() {
            return Geometry::MAX_COUNT as usize;
        }
        let workgroups = grid.iter().fold(1usize, |product, &size| product.saturating_mul(size as usize));
        1 << (MAX_COPIES_BYTES / self.copy_bytes().max(1)).min(workgroups).clamp(1, MAX_COPIES).ilog2()
    }

    pub fn device_bytes(&self, copies: usize) -> usize {
        self.quota_bytes() + copies * self.copy_bytes()
    }

    pub fn result_words(&self) -> usize {
        SUMS * self.0.len()
    }

    /// The finish kernel's parameter and its number of blocks.
    pub fn finish(&self, counters: u64, copies: usize, rings: u32, results: u64) -> (FinishOrders, u32) {
        let orders = FinishOrders {
            results,
            quotas: counters,
            tallies: counters + self.quota_bytes() as u64,
            plane_bytes: self.plane_bytes() as u32,
            copies: copies as u32,
            counters: self.0.len() as u32,
            rings,
        };
        (orders, rings.max(orders.counters))
    }

    /// Turns the finish kernel's sums, less their 1, into a record for each site that was counted.
    pub fn totals(&self, sums: &[u64], tag: u16) -> Vec<u64> {
        let mut records = RecordBuffer::with_tag(tag);
        for (counter, &[executions, shortfall, waste]) in self.0.iter().zip(sums.as_chunks().0) {
            let global = |lines_needed: u64| {
                let lines_used = lines_needed.wrapping_add(waste);
                Totals { space: Space::Global, executions, lines_needed, lines_used, ..Totals::default() }
            };
            let totals = match counter.what {
                // The device counts only what differs from a full warp's ideal, which saves it two atomics.
                Counted::Global(bytes) => {
                    global(executions.wrapping_mul((WARP_LANES * bytes / SECTOR_BYTES).into()).wrapping_sub(shortfall))
                }
                Counted::Shared => Totals { space: Space::Lds, executions, bank_conflicts: waste, ..Totals::default() },
                Counted::Copies => global(shortfall.div_ceil(SECTOR_BYTES.into())),
            };
            for &(site, _) in counter.sites.iter().filter(|_| executions > 0) {
                records.push(&Record::Totals(Totals { site, ..totals }));
            }
        }
        records.words().to_vec()
    }

    /// Each lane reads the quotas of the counter that it would keep, even beyond the last one.
    pub fn quota_bytes(&self) -> usize {
        QUOTA_BYTES * self.0.len().next_multiple_of(WARP_LANES as usize)
    }

    pub(super) fn plane_bytes(&self) -> usize {
        (size_of::<u64>() * self.0.len()).next_multiple_of(128)
    }

    fn copy_bytes(&self) -> usize {
        SUMS * self.plane_bytes()
    }

    /// Where each counter's sites start in the table, and where the last one's end; then the sites and their offsets.
    pub(super) fn site_table(&self) -> Vec<u32> {
        let starts = self.0.iter().scan(0, |end, counter| Some(std::mem::replace(end, *end + counter.sites.len())));
        let sites = self.0.iter().flat_map(|counter| &counter.sites);
        let starts = starts.chain([sites.clone().count()]).map(|start| (4 * (self.0.len() + 1) + 8 * start) as u32);
        starts.chain(sites.flat_map(|&(site, offset)| [site, offset as u32])).collect()
    }
}

/// The module of the [`FINISH_KERNEL`] and the [`BATCH_FINISH_KERNEL`].
pub fn finish_module() -> String {
    let kernel = |(name, dispatches): (&str, usize)| {
        let bytes = dispatches * size_of::<FinishOrders>();
        fill_in(device::NVIDIA_FINISH, &[("all_orders_bytes", bytes)], &[("kernel", name)])
    };
    let kernels = [(FINISH_KERNEL, 1), (BATCH_FINISH_KERNEL, BATCH_DISPATCHES)].map(kernel);
    device_code(OLDEST_VERSION, &format!("sm_{OLDEST_ARCHITECTURE}"), 0) + &kernels.concat()
}

/// A module's header, and the function that sends records.
pub(super) fn device_code((major, minor): (u32, u32), target: &str, variables: usize) -> String {
    let mut code = format!(".version {major}.{minor}\n.target {target}\n.address_size 64\n");
    let _ = writeln!(code, ".visible .const .align 8 .b8 {LINK_SYMBOL}[{}];", size_of::<Link>() + 8 * variables);
    let send = fill_in(device::NVIDIA_SEND, &[], &[("load_link", "ld.const"), ("link", LINK_SYMBOL)]);
    code + &Library::new(&send).flattened("op_probe_send", "")
}

/// The table and the functions through which a clone counts.
pub(super) fn counting_code(counters: &Counters, has_redux: bool) -> (String, String) {
    let sizes = [("quotas_bytes", counters.quota_bytes()), ("plane_bytes", counters.plane_bytes())];
    let words: Vec<_> = counters.site_table().iter().map(u32::to_string).collect();
    let table = format!(".global .align 4 .u32 op_sites[{}] = {{{}}};\n", words.len(), words.join(", "));
    let redux = if has_redux { device::NVIDIA_REDUX } else { "" };
    let code = [redux, device::NVIDIA_QUICK, device::NVIDIA_MEASURE, device::NVIDIA_TALLY, device::NVIDIA_CACHED_COPY];
    (table, fill_in(&code.concat(), &sizes, &[("load", "mov")]))
}

/// The start of a clone's body.
pub(super) fn prologue() -> String {
    fill_in(device::NVIDIA_PROLOGUE, &[], &[("load_orders", "ld.param"), ("orders", "op_orders")])
}

/// Fills in device code, with the offsets of the structures above.
pub(super) fn fill_in(code: &str, more: &[(&str, usize)], texts: &[(&str, &str)]) -> String {
    let link =
        offsets!(Link: rings, cursors, abort, tickets, fills, mirror, ring_bytes, ring_stride, ring_mask, chunk_bytes);
    let orders =
        offsets!(Orders: counters, quotas, wave, sm_mask, filter.start, filter.end, filter.sample_every, exemplar);
    let finish = offsets!(FinishOrders: results, quotas, tallies, plane_bytes, copies, counters, rings);
    let sizes = [
        ("finish_orders_bytes", size_of::<FinishOrders>()),
        ("quota_bytes", QUOTA_BYTES),
        ("planes", SUMS),
        ("most_copies", MAX_COPIES),
        ("is_repeat", IS_REPEAT as usize),
        ("unfiltered", UNFILTERED as usize),
    ];
    device::fill(code, &[&link[..], &orders, &finish, &sizes, &sums::CONSTANTS, more].concat(), texts)
}
