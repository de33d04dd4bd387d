//! Rewrites one dispatch packet.
//!
//! The program's completion signal always stays on the kernel's own packet, so it fires, with its timestamps, as it
//! would have. Our signal goes on the packet if there is none, and otherwise on a packet behind it.
//!
//! A clone is followed by the finish kernel, and then by a hold: a barrier that stops the queue until the daemon has
//! been told of the end. Whatever the program has waited for is therefore reported whole, even if it dies at once.

use std::borrow::Cow;
use std::sync::Arc;

use omniprobe_instrument::amd::{AmdDescriptor, counters};
use omniprobe_transport::control::{Route, Unchanged};
use omniprobe_transport::{Descriptor, Probes};

use super::api::Result;
use super::backlog::MOST_PACKETS;
use super::completion::{Completions, Outlet, Probed, Stage, Submitted};
use super::finish::{Finish, Layout, Orders};
use super::kernels::{Kernels, LoadedKernel};
use super::memory::{self, ArgumentBlock};
use super::pairing::{Method, Paired, Probing};
use super::queue::Queue;
use super::rehearsal::{self, Rehearsed};
use super::shadow::{Shadow, Shadows};
use super::sys::Packet;
use super::{amd_clones, arguments};
use crate::core::guard::shielded;
use crate::core::launch::{Launch, Numbered, Reports};
use crate::core::process;
use crate::core::rehearsal::{HasRun, Turn};

/// Counters are copied, to spread the atomics, until they fill about this much.
const COUNTER_BYTES: usize = 256 << 10;
/// A stack for a clone that makes calls of unknown depth where its original made none.
const SPARE_STACK_BYTES: u32 = 4096;
const MOST_SCRATCH_BYTES: u32 = (128 << 10) - 16;

/// The packets to submit, in order.
pub type Packets = [Option<Packet>; MOST_PACKETS];

/// `pass_on` submits packets at once, behind all earlier ones. Shadow runs and rehearsals need that.
pub fn rewrite(
    kernels: &Kernels,
    completions: &Completions,
    shadows: &Shadows,
    queue: &Arc<Queue>,
    packet: &Packet,
    pass_on: &mut dyn FnMut(&[Packet]),
) -> Packets {
    let (session, launched) = (queue.session, process::now());
    let kernel = kernels.find(packet.kernel_object);
    let paired = kernel.paired(session, &queue.device.gpu);
    let argument_bytes = paired.metadata.argument_bytes as usize;
    let values = memory::read_arguments(&session.api, &queue.device.traits, packet.kernarg_address, argument_bytes);
    let arguments = arguments::explicit(&paired.metadata, values.as_deref().unwrap_or_default());
    let mut launch = Numbered::new(&paired.known, packet.shape()).with_arguments(arguments);

    let rewriter = Rewriter { completions, queue, packet, paired };
    let (mut turn, mut has_run) = (Turn::take(session.client), false);
    let swapped = match paired.probing.as_ref().map(|probing| &probing.method) {
        Ok(Method::Shadow(plan)) => {
            launch.provenance.probing = omniprobe_transport::Probing::Shadow;
            launch.try_clone(|| Ok((values?, completions.signals(&session.api)?))).and_then(|(values, signals)| {
                let shadow = Shadow { shadows, queue, object: &kernel.object, plan, packet, signal: signals.done };
                let follower = shadow.run(&launch, values, pass_on);
                completions.recycle_if_done(&session.api, signals);
                Ok([Some(follower?), None, None])
            })
        }
        method => {
            if let Ok(Method::Observed { .. }) = method {
                launch.provenance.probing = omniprobe_transport::Probing::Interpreter;
            }
            launch.try_clone(|| {
                let (mut launch, values) = (Cow::Borrowed(&launch), values?);
                if let Some(turn) = turn.as_mut().filter(|_| method.is_ok()) {
                    let (metadata, module) = (&paired.metadata, kernel.object.range.clone());
                    let rehearsed = Rehearsed { queue, packet, metadata, module, values: &values, pass_on };
                    let outcome = turn.rehearse(launch.to_mut(), || rehearsal::Card::new(rehearsed, completions));
                    has_run = outcome.is_err();
                    outcome.map_err(|HasRun(why)| why)?;
                }
                rewriter.swap(&launch, &kernel, &values)
            })
        }
    };
    swapped.unwrap_or_else(|why| match has_run {
        true => rewriter.follow(launch, why),
        false => rewriter.time(launch, why, launched),
    })
}

struct Rewriter<'a> {
    completions: &'a Completions,
    queue: &'a Arc<Queue>,
    packet: &'a Packet,
    paired: &'a Paired,
}

/// Where one dispatch of a clone sends its records.
struct Destination {
    route: Route,
    /// What the clone's extra argument points at.
    descriptor: Vec<u8>,
    outlet: Outlet,
}

impl Rewriter<'_> {
    /// The kernel has been passed on already, without the program's signal.
    fn follow(&self, launch: Launch, why: Unchanged) -> Packets {
        shielded(|| Reports::new(self.queue.session.client).original(launch.unchanged(why), None));
        [Some(Packet::fence(self.packet.completion_signal)), None, None]
    }

    fn time(&self, launch: Launch, why: Unchanged, launched: u64) -> Packets {
        let (session, mut packet) = (self.queue.session, *self.packet);
        let is_timed = why != Unchanged::Runtime || !session.client.settings().instrument;
        let original = launch.unchanged(why);
        let Some(signals) = is_timed.then(|| self.completions.signals(&session.api).ok()).flatten() else {
            Reports::new(session.client).original(original, None);
            return [Some(packet), None, None];
        };
        session.api.store_signal(signals.done, 1);
        // The timestamps of a packet with a signal are the program's, so barriers on both sides take ours.
        let program_is_told_first = packet.completion_signal != 0;
        let packets = if program_is_told_first {
            [Packet::barrier(0, signals.other), packet, Packet::barrier(0, signals.done)].map(Some)
        } else {
            packet.completion_signal = signals.done;
            [Some(packet), None, None]
        };
        let stage = Stage::Timed { original: original.into(), launched };
        self.completions.watch(self.queue, Submitted { signals, program_is_told_first, stage });
        packets
    }

    fn swap(&self, launch: &Launch, kernel: &Arc<LoadedKernel>, values: &[u8]) -> Result<Packets> {
        let (api, device) = (&self.queue.session.api, &self.queue.device);
        let probing = self.paired.probing.as_ref()?;
        let mut packet = self.resized_for(probing)?;

        // One block holds the clone's arguments, its descriptor, and the finish kernel's arguments.
        let descriptor_at = (probing.metadata.argument_bytes as usize).next_multiple_of(64);
        let orders_at = descriptor_at + size_of::<AmdDescriptor>().next_multiple_of(64);
        let block_bytes = orders_at + size_of::<Orders>();
        let mut block = ArgumentBlock::take(&device.arguments, self.queue.session, device.agent, block_bytes)?;
        let signals = self.completions.signals(api)?;
        let begun = self.destination(probing).and_then(|destination| {
            let counted = matches!(&destination.outlet, Outlet::Rings(finish) if finish.counters() != 0);
            Ok((launch.begin(destination.route, probing.probes, counted)?, destination))
        });
        let (dispatch, Destination { descriptor, outlet, .. }) =
            begun.inspect_err(|_| self.completions.recycle(signals))?;

        let (address, bytes) = (block.address(), block.bytes_mut());
        match probing.method {
            Method::Observed { .. } | Method::Shadow(_) => bytes[..values.len()].copy_from_slice(values),
            Method::Clone { .. } | Method::AmdClone => {
                let clones = &mut bytes[..descriptor_at];
                arguments::translate(&self.paired.metadata, values, &probing.metadata, self.packet, clones);
            }
        }
        bytes[probing.descriptor_offset..][..8].copy_from_slice(&(address + descriptor_at as u64).to_le_bytes());
        bytes[descriptor_at..][..descriptor.len()].copy_from_slice(&descriptor);
        (packet.kernel_object, packet.kernarg_address) = (probing.kernel_object, address);
        packet.fence_with_host();

        let mut follower = Packet::barrier(0, 0);
        if let Outlet::Rings(finish) = &outlet {
            bytes[orders_at..][..size_of::<Orders>()].copy_from_slice(bytemuck::bytes_of(&finish.orders()));
            follower = finish.packet(address + orders_at as u64);
        }
        follower.completion_signal = signals.done;
        api.store_signal(signals.done, 2);
        api.store_signal(signals.other, 1);
        let stage = Stage::Probed(Probed { dispatch, outlet, _kept: (block, kernel.clone()) });
        let program_is_told_first = packet.completion_signal != 0;
        self.completions.watch(self.queue, Submitted { signals, program_is_told_first, stage });
        Ok([packet, follower, Packet::barrier(signals.other, signals.done)].map(Some))
    }

    /// The packet with the clone's fixed LDS and scratch, and what the program asked for beyond the original's.
    fn resized_for(&self, probing: &Probing) -> Result<Packet> {
        let (original, clone, mut packet) = (&self.paired.metadata, &probing.metadata, *self.packet);
        if packet.is_vendor_dispatch() {
            return Err("it was launched in clusters of workgroups, which omniprobe cannot probe on AMD GPUs".into());
        }
        if matches!(probing.method, Method::Observed { .. }) {
            return Ok(packet);
        }
        if self.queue.cooperative && self.queue.device.traits.registers_limit_residence {
            return Err(
                "it was launched cooperatively, and a clone's workgroups might not all be resident at once".into()
            );
        }
        let work_items: u64 = packet.workgroup_size.iter().map(|&size| u64::from(size)).product();
        if work_items > clone.max_workgroup_size.into() && clone.max_workgroup_size < original.max_workgroup_size {
            return Err(format!(
                "its clone cannot run {work_items} threads in a workgroup; rebuild it with `omniprobe cc`"
            ));
        }
        let dynamic_stack = packet.private_segment_size.saturating_sub(original.scratch_bytes);
        // The clone's frames are larger, so the same depth of calls needs more.
        let stack =
            if clone.dynamic_stack { dynamic_stack.saturating_mul(2).max(SPARE_STACK_BYTES) } else { dynamic_stack };
        packet.private_segment_size =
            clone.scratch_bytes.saturating_add(stack).min(MOST_SCRATCH_BYTES.max(packet.private_segment_size));
        packet.group_segment_size =
            clone.lds_bytes.saturating_add(packet.group_segment_size.saturating_sub(original.lds_bytes));
        let most_lds_bytes = self.queue.device.architecture.map_or(0, |architecture| architecture.lds_bytes);
        if packet.group_segment_size > most_lds_bytes.max(self.packet.group_segment_size)
            || clone.scratch_bytes > packet.private_segment_size
        {
            return Err("its clone needs more LDS or scratch than the GPU has".into());
        }
        Ok(packet)
    }

    fn destination(&self, probing: &Probing) -> Result<Destination> {
        match probing.method {
            Method::AmdClone => self.sub_buffers(),
            _ => self.rings(probing),
        }
    }

    fn sub_buffers(&self) -> Result<Destination> {
        if self.packet.shape().grid.iter().any(|&workgroups| workgroups > amd_clones::MOST_WORKGROUPS) {
            self.queue.session.client.notice(
                "a grid has more than 65536 workgroups in one axis, and AMD's plugins report indices modulo that; \
                 rebuild with `omniprobe cc`",
            );
        }
        let channel = self.queue.sub_buffers()?;
        let descriptor = bytemuck::bytes_of(&channel.descriptor).into();
        Ok(Destination { route: channel.claim(), descriptor, outlet: Outlet::SubBuffers })
    }

    fn rings(&self, probing: &Probing) -> Result<Destination> {
        let (session, device, shape) = (self.queue.session, &self.queue.device, self.packet.shape());
        let rings = device.rings(session)?;
        let layout = self.layout(probing, rings.count());
        let finish = match device.finish_kernel(&session.api) {
            Ok(kernel_object) => {
                let tally = self.queue.tally(layout.counter_bytes(), layout.result_bytes())?;
                Some(Finish { kernel_object, tickets: rings.descriptor.tickets, layout, tally })
            }
            Err(why) => {
                let slower =
                    "every access is streamed, which is slower, since the kernel that sums counters is missing";
                session.client.notice(format!("{slower}: {why}"));
                None
            }
        };
        let route = rings.channel.claim()?;
        let descriptor = Descriptor {
            counters: finish.as_ref().map_or(0, Finish::counters),
            counter_copy_mask: layout.copies - 1,
            tag: route.tag.into(),
            probes: probing.probes,
            site_count: probing.sites.sites.len() as u32,
            grid: shape.grid,
            workgroup_size: shape.workgroup_size,
            filter: session.client.selection().workgroups(shape.grid),
            ..rings.descriptor
        };
        let tick_nanoseconds = device.traits.tick_nanoseconds.filter(|_| probing.method.has_real_time());
        let descriptor =
            AmdDescriptor::new(descriptor, tick_nanoseconds).sending_irregular(device.traits.is_interpreted);
        let outlet = finish.map_or(Outlet::RingsAlone, Outlet::Rings);
        Ok(Destination { route, descriptor: bytemuck::bytes_of(&descriptor).into(), outlet })
    }

    fn layout(&self, probing: &Probing, rings: u32) -> Layout {
        let counts = matches!(probing.method, Method::Clone { .. })
            && probing.probes.contains(Probes::ACCESSES)
            && !self.queue.session.client.settings().needs.every_access;
        let sites = if counts { probing.sites.sites.len() as u32 } else { 0 };
        let affordable = COUNTER_BYTES / counters::bytes(sites, 1).max(1);
        let copies = 1 << affordable.clamp(1, self.queue.device.traits.most_counter_copies as usize).ilog2();
        Layout { rings, sites, copies }
    }
}
