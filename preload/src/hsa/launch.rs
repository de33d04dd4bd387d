//! Rewrites one dispatch packet.
//!
//! The program's completion signal always stays on the kernel's own packet, so it fires, with its timestamps, as it
//! would have. Our signal goes on the packet if there is none, and otherwise on a barrier behind it.
//!
//! A clone is followed by a gate: a barrier that holds the queue until the daemon has been told of the end. Whatever
//! the program has waited for is therefore reported whole, even if it dies the next moment.

use std::sync::Arc;

use omniprobe_instrument::amd::{AmdDescriptor, counters};
use omniprobe_transport::control::{Message, Route, Unchanged};
use omniprobe_transport::{Clock, Descriptor, Dispatch, Probes};

use super::api::Result;
use super::completion::{Counters, Outlet, Pending, Probed, Work};
use super::executables::LoadedKernel;
use super::memory::{self, DeviceBuffer};
use super::pairing::{Paired, Substitute};
use super::queues::Queue;
use super::sys::Packet;
use super::{amd_clones, arguments};
use crate::guard::lock;

/// Counters are copied, to spread the atomics, until they fill about this much. The host reads them across the link.
const COUNTER_BYTES: usize = 32 << 10;
const MOST_COUNTER_COPIES: u32 = 64;
/// A stack for a clone that makes calls of unknown depth where its original made none.
const SPARE_STACK_BYTES: u32 = 4096;
const MOST_SCRATCH_BYTES: u32 = (128 << 10) - 16;
const MOST_LDS_BYTES: u32 = 64 << 10;

/// The packets to submit, in order.
pub type Packets = [Option<Packet>; 3];

pub fn rewrite(queue: &Arc<Queue>, packet: &Packet) -> Packets {
    let (runtime, launched) = (queue.runtime, crate::process::now());
    let id = runtime.client.next_dispatch_id();
    let kernel = runtime.kernels.find(packet.kernel_object);
    let paired = kernel.paired.get_or_init(|| Paired::new(runtime, &kernel, &queue.device.gpu));
    let values =
        memory::read_arguments(runtime, &queue.device, packet.kernarg_address, paired.metadata.argument_bytes as usize);
    let dispatch = Dispatch {
        id,
        grid: packet.workgroups(),
        workgroup_size: packet.workgroup_size.map(u32::from),
        lds_bytes: packet.group_segment_size,
        arguments: arguments::describe(&paired.metadata, values.as_deref().unwrap_or_default()),
        ..Dispatch::default()
    };
    let launch = Launch { queue, packet, kernel: &kernel, paired };
    let swapped = paired.known.choose().and_then(|()| launch.swap(values, &dispatch).map_err(Unchanged::Skipped));
    swapped.unwrap_or_else(|why| launch.time(dispatch, why, launched))
}

struct Launch<'a> {
    queue: &'a Arc<Queue>,
    packet: &'a Packet,
    kernel: &'a Arc<LoadedKernel>,
    paired: &'a Paired,
}

impl Launch<'_> {
    fn time(&self, dispatch: Dispatch, why: Unchanged, launched: u64) -> Packets {
        let (runtime, mut packet) = (self.queue.runtime, *self.packet);
        let untimed = why == Unchanged::Runtime && runtime.client.settings().instrument;
        let Some(signals) = (!untimed).then(|| runtime.completions.signals(runtime).ok()).flatten() else {
            runtime.client.send(&Message::Original { kernel: self.paired.known.id, dispatch, why, timing: None });
            return [Some(packet), None, None];
        };
        runtime.api.store_signal(signals.done, 1);
        // The timestamps of a packet with a signal are the program's, so barriers on both sides take ours.
        let bracketed = packet.completion_signal != 0;
        let packets = if bracketed {
            [Packet::barrier(0, signals.other), packet, Packet::barrier(0, signals.done)].map(Some)
        } else {
            packet.completion_signal = signals.done;
            [Some(packet), None, None]
        };
        let work = Work::Timed { dispatch: Box::new(dispatch), why, launched, bracketed };
        runtime.completions.watch(Pending { queue: self.queue.clone(), kernel: self.kernel.clone(), signals, work });
        packets
    }

    fn swap(&self, values: Result<Vec<u8>>, dispatch: &Dispatch) -> Result<Packets> {
        let (runtime, device) = (self.queue.runtime, &self.queue.device);
        let (clone, values) = (self.paired.clone.as_ref()?, values?);
        let mut packet = self.resized_for(clone)?;

        let descriptor_at = (clone.metadata.argument_bytes as usize).next_multiple_of(64);
        let mut block = device.arguments.take(runtime, device.agent, descriptor_at + size_of::<Descriptor>())?;
        let signals = runtime.completions.signals(runtime)?;
        let opened = if clone.is_amds { self.use_sub_buffers(dispatch) } else { self.use_rings(clone, dispatch) };
        let (route, descriptor, outlet) = opened.inspect_err(|_| runtime.completions.recycle(signals))?;

        let descriptor_address = block.address() + descriptor_at as u64;
        let (clone_arguments, after) = block.bytes_mut().split_at_mut(descriptor_at);
        if clone.stand_in.is_some() {
            clone_arguments[..values.len()].copy_from_slice(&values);
        } else {
            arguments::translate(&self.paired.metadata, &values, &clone.metadata, self.packet, clone_arguments);
        }
        clone_arguments[clone.descriptor_offset..][..8].copy_from_slice(&descriptor_address.to_le_bytes());
        after[..descriptor.len()].copy_from_slice(&descriptor);
        (packet.kernel_object, packet.kernarg_address) = (clone.kernel_object, block.address());
        packet.fence_with_host();

        let dispatch = Dispatch {
            probes: clone.probes,
            filter: runtime.client.settings().filter,
            counted: matches!(outlet, Outlet::Rings(Some(_))),
            ..dispatch.clone()
        };
        if !runtime.client.send(&Message::Begin { route, kernel: self.paired.known.id, dispatch }) {
            runtime.completions.recycle(signals);
            return Err("the daemon has gone".into());
        }

        // `done` goes from 2 to 1 when the kernel ends, and to 0 when the gate has been passed.
        runtime.api.store_signal(signals.done, 2);
        runtime.api.store_signal(signals.other, 1);
        let marker = (packet.completion_signal != 0).then(|| Packet::barrier(0, signals.done));
        if marker.is_none() {
            packet.completion_signal = signals.done;
        }
        let work = Work::Probed(Probed { route, outlet, _arguments: block });
        runtime.completions.watch(Pending { queue: self.queue.clone(), kernel: self.kernel.clone(), signals, work });
        Ok([Some(packet), marker, Some(Packet::barrier(signals.other, signals.done))])
    }

    /// The packet with the clone's fixed LDS and scratch, and what the program asked for beyond the original's.
    fn resized_for(&self, clone: &Substitute) -> Result<Packet> {
        let (original, theirs, mut packet) = (&self.paired.metadata, &clone.metadata, *self.packet);
        if clone.stand_in.is_some() {
            return Ok(packet);
        }
        // On the software GPU, registers do not limit how many workgroups are resident.
        if self.queue.cooperative && self.queue.device.gpu.clock != Clock::Instructions {
            return Err(
                "it was launched cooperatively, and a clone's workgroups might not all be resident at once".into()
            );
        }
        let work_items: u64 = packet.workgroup_size.iter().map(|&size| u64::from(size)).product();
        if work_items > theirs.max_workgroup_size.into() && theirs.max_workgroup_size < original.max_workgroup_size {
            return Err(format!(
                "its clone cannot run {work_items} threads in a workgroup; rebuild it with `omniprobe cc`"
            ));
        }
        let dynamic_stack = packet.private_segment_size.saturating_sub(original.scratch_bytes);
        // The clone's frames are larger, so the same depth of calls needs more.
        let stack =
            if theirs.dynamic_stack { dynamic_stack.saturating_mul(2).max(SPARE_STACK_BYTES) } else { dynamic_stack };
        packet.private_segment_size =
            theirs.scratch_bytes.saturating_add(stack).min(MOST_SCRATCH_BYTES.max(packet.private_segment_size));
        packet.group_segment_size =
            theirs.lds_bytes.saturating_add(packet.group_segment_size.saturating_sub(original.lds_bytes));
        if packet.group_segment_size > MOST_LDS_BYTES.max(self.packet.group_segment_size)
            || theirs.scratch_bytes > packet.private_segment_size
        {
            return Err("its clone needs more LDS or scratch than the GPU has".into());
        }
        Ok(packet)
    }

    /// Gives the dispatch's route, the descriptor's bytes, and what is to be collected at the end; as does the next.
    fn use_sub_buffers(&self, dispatch: &Dispatch) -> Result<(Route, Vec<u8>, Outlet)> {
        if dispatch.grid.iter().any(|&workgroups| workgroups > amd_clones::MOST_WORKGROUPS) {
            self.queue.runtime.client.notice(
                "a grid has more than 65536 workgroups in one axis, and AMD's plugins report indices modulo that; rebuild with `omniprobe cc`",
            );
        }
        let channel = self.queue.sub_buffers()?;
        Ok((channel.claim(), bytemuck::bytes_of(&channel.descriptor).into(), Outlet::SubBuffers))
    }

    fn use_rings(&self, clone: &Substitute, dispatch: &Dispatch) -> Result<(Route, Vec<u8>, Outlet)> {
        let (runtime, device) = (self.queue.runtime, &self.queue.device);
        let (settings, rings) = (runtime.client.settings(), device.rings(runtime)?);
        let site_count = clone.sites.sites.len() as u32;
        let affordable = (COUNTER_BYTES / counters::bytes(site_count, 1).max(1)).clamp(1, MOST_COUNTER_COPIES as usize);
        let copies = if device.gpu.clock == Clock::Instructions { 1 } else { 1 << affordable.ilog2() };
        let counts = clone.probes.contains(Probes::ACCESSES)
            && !settings.needs.every_access
            && site_count > 0
            && device.host_reaches_memory;
        let counters = (counts && clone.stand_in.is_none()).then(|| self.counters(site_count, copies)).transpose()?;
        let route = rings.channel.claim()?;
        let descriptor = Descriptor {
            counters: counters.as_ref().map_or(0, |counters| counters.buffer.address()),
            counter_copy_mask: copies - 1,
            tag: route.tag.into(),
            probes: clone.probes,
            site_count,
            grid: dispatch.grid,
            workgroup_size: dispatch.workgroup_size,
            filter: settings.filter,
            ..rings.descriptor
        };
        let descriptor = AmdDescriptor::new(descriptor, device.tick_nanoseconds.filter(|_| clone.has_real_time));
        Ok((route, bytemuck::bytes_of(&descriptor).into(), Outlet::Rings(counters)))
    }

    fn counters(&self, site_count: u32, copies: u32) -> Result<Counters> {
        let bytes = counters::bytes(site_count, copies);
        let mut current = lock(&self.queue.counters);
        let buffer = match current.take().filter(|buffer| buffer.bytes() >= bytes) {
            Some(buffer) => buffer,
            None => Arc::new(DeviceBuffer::new(self.queue.runtime, &self.queue.device, bytes.next_power_of_two())?),
        };
        Ok(Counters { buffer: current.insert(buffer).clone(), bytes, site_count })
    }
}
