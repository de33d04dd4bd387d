//! The kernel that follows each clone and brings its results to the host. Its source is `finish.cl`.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use omniprobe_instrument::amd::counters;
use omniprobe_transport::ring::Tickets;

use super::api::{Api, Result};
use super::memory::{DeviceBuffer, HostBuffer};
use super::sys::{Handle, Packet};
use super::traits::Traits;
use crate::core::launch::Results;

/// One code object for each GPU, each padded to this size.
const CODE_OBJECT_BYTES: usize = 8192;
static CODE_OBJECTS: &Aligned<[u8]> = &Aligned(*include_bytes!("finish.bin"));
const WORKGROUP_SIZE: u16 = 64;

/// The runtime reads ELF headers in place.
#[repr(align(8))]
struct Aligned<T: ?Sized>(T);

/// Loads the kernel onto `agent`, which compilers call `gpu`, and gives its kernel object.
pub fn load(api: &Api, agent: Handle, gpu: &str) -> Result<u64> {
    let code_object = code_object(gpu).ok_or("omniprobe has none for this GPU")?;
    api.load_kernel(agent, code_object, c"omniprobe_finish.kd")
}

/// A code object's metadata names its GPU. One row of the table can stand for several, whose code the runtime tells apart.
fn code_object(gpu: &str) -> Option<&'static [u8]> {
    let target = format!("amdgcn-amd-amdhsa--{gpu}");
    let names_it = |text: &[u8]| text.starts_with(target.as_bytes()) && !text[target.len()].is_ascii_alphanumeric();
    CODE_OBJECTS.0.chunks(CODE_OBJECT_BYTES).find(|bytes| bytes.windows(target.len() + 1).any(names_it))
}

/// The counters that a queue's clones add to, and the host memory that the finish kernel writes.
pub struct Tally {
    counters: DeviceBuffer,
    results: HostBuffer,
}

impl Tally {
    pub fn new(
        api: &'static Api,
        agent: Handle,
        traits: &Traits,
        counter_bytes: usize,
        result_bytes: usize,
    ) -> Result<Self> {
        Ok(Self {
            counters: DeviceBuffer::new(api, agent, traits, counter_bytes.next_power_of_two())?,
            results: HostBuffer::new(api, agent, result_bytes.next_power_of_two())?,
        })
    }

    pub fn holds(&self, counter_bytes: usize, result_bytes: usize) -> bool {
        self.counters.bytes() >= counter_bytes && self.results.bytes() >= result_bytes
    }
}

/// What the finish kernel collects for one dispatch.
#[derive(Clone, Copy)]
pub struct Layout {
    pub rings: u32,
    /// The sites that are counted. It is 0 if all accesses are streamed.
    pub sites: u32,
    pub copies: u32,
}

impl Layout {
    pub fn counter_bytes(self) -> usize {
        counters::bytes(self.sites, self.copies)
    }

    /// The results are the rings' heads, and then counters that have only one copy.
    pub fn result_bytes(self) -> usize {
        self.rings as usize * 8 + counters::bytes(self.sites, 1)
    }
}

/// The kernel's arguments.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Orders {
    tickets: u64,
    counters: u64,
    results: u64,
    rings: u32,
    ticket_words: u32,
    example_words: u32,
    copy_words: u32,
    copies: u32,
    unused: u32,
}

/// One dispatch of the finish kernel.
pub struct Finish {
    pub kernel_object: u64,
    pub tickets: u64,
    pub layout: Layout,
    pub tally: Arc<Tally>,
}

impl Finish {
    /// The address of the counters, or 0 if nothing is counted.
    pub fn counters(&self) -> u64 {
        if self.layout.sites == 0 { 0 } else { self.tally.counters.address() }
    }

    pub fn orders(&self) -> Orders {
        let words = |copies| (counters::bytes(self.layout.sites, copies) / 8) as u32;
        Orders {
            tickets: self.tickets,
            counters: self.counters(),
            results: self.tally.results.address(),
            rings: self.layout.rings,
            ticket_words: size_of::<Tickets>() as u32 / 8,
            example_words: words(0),
            copy_words: words(1) - words(0),
            copies: self.layout.copies,
            unused: 0,
        }
    }

    /// The dispatch's packet, once [`Self::orders`] have been written to `arguments`.
    pub fn packet(&self, arguments: u64) -> Packet {
        let Orders { rings, example_words, copy_words, .. } = self.orders();
        let threads = rings.max(example_words).max(copy_words);
        Packet::dispatch(self.kernel_object, arguments, threads.div_ceil(WORKGROUP_SIZE.into()), WORKGROUP_SIZE)
    }

    /// Call this once the dispatch has ended, and before its queue goes on.
    pub fn results(&self) -> Results {
        let mut heads = self.tally.results.read(self.layout.result_bytes());
        let sums = heads.split_off(self.layout.rings as usize);
        Results { heads, totals: counters::to_records(&sums, self.layout.sites).words().to_vec() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gpu_gets_its_own_code_object() {
        const ELF_MACHINE: usize = 48;
        let machines = ["gfx90a", "gfx950", "gfx1030", "gfx1102", "gfx1201", "gfx110", "gfx1010"]
            .map(|gpu| code_object(gpu).map(|bytes| bytes[ELF_MACHINE]));
        assert_eq!(machines, [Some(0x3f), Some(0x4f), Some(0x36), Some(0x47), Some(0x4e), None, None]);
    }
}
