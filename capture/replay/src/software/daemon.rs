//! Plays the preload's part for a replay that is analysed: tells the daemon of the dispatch, and has the software GPU
//! observe it into rings.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use anyhow::{Context, ensure};
use omniprobe_arch::Architecture;
use omniprobe_capture::{AllocationKind, Description};
use omniprobe_codeobj::{LineTable, demangle};
use omniprobe_instrument::machine::{self, Survey};
use omniprobe_instrument::scope::Scope;
use omniprobe_selection::sample_step;
use omniprobe_softgpu::{AddressSpace, DispatchPacket, Gpu};
use omniprobe_transport::control::{self, Address, Build, Choices, Decoder, Frame, Message, Route, Settings};
use omniprobe_transport::observation::Request;
use omniprobe_transport::ring::{Geometry, RingSet, Tickets};
use omniprobe_transport::{
    Allocation, Argument, Clock, Descriptor, Dispatch, Kernel, Probes, Probing, Process, Provenance, Resources, text,
};

use crate::{addresses, amd};

const CHANNEL: u32 = 1;
const RINGS: Geometry = Geometry { count: 8, bytes: 256 << 10 };
/// Where the descriptor lies behind the pointer to it, in the spare page behind the arguments.
const DESCRIPTOR_DISTANCE: u64 = 256;

pub struct Daemon {
    socket: UnixStream,
    settings: Settings,
    choices: Choices,
    rings: Arc<RingSet>,
    tickets: u64,
    description: Description,
    /// The labels of the versions that have yet to run, last first.
    labels: Vec<Option<String>>,
    dispatches: u16,
}

impl Daemon {
    pub fn connect(labels: &[&str], description: &Description) -> anyhow::Result<Self> {
        let address = Address(std::env::var(control::SOCKET_VARIABLE).context("there is no daemon")?);
        let socket = UnixStream::connect_addr(&address.resolve()?)?;
        let (pid, rank) = (std::process::id(), None);
        let host = text::from_bytes(rustix::system::uname().nodename().to_bytes());
        let process = Process { pid, host, rank, program: description.program.clone() };
        send(&socket, &Message::Hello { protocol: control::PROTOCOL, process }, None)?;
        let mut decoder = Decoder::default();
        let (settings, choices): (Settings, Choices) = loop {
            match decoder.message()? {
                Some(reply) => break reply,
                None => ensure!(decoder.fill(&socket)?, "the daemon hung up"),
            }
        };

        let rings = Arc::new(RingSet::create(RINGS)?);
        let message = Message::Rings { id: CHANNEL, geometry: RINGS };
        send(&socket, &Frame::Message(message), Some(rings.memory().as_fd()))?;
        // Waves wait for room in the rings, and a daemon that has gone makes none.
        let (mut watched, abandoned) = (socket.try_clone()?, rings.clone());
        std::thread::spawn(move || (watched.read(&mut [0]), abandoned.abort()));

        let tickets = addresses::take_near(0, u64::from(RINGS.count) * size_of::<Tickets>() as u64)?;
        let label = |&label: &&str| if labels.len() > 1 { Some(label.into()) } else { description.variant.clone() };
        let (labels, description) = (labels.iter().rev().map(label).collect(), description.clone());
        let daemon = Self { socket, settings, choices, rings, tickets, description, labels, dispatches: 0 };
        for allocation in daemon.description.allocations.iter().filter(|it| it.kind != AllocationKind::Module) {
            let label = match allocation.kind {
                AllocationKind::Host => Some("pinned host memory"),
                AllocationKind::Managed => Some("managed memory"),
                AllocationKind::Runtime => Some("the runtime's memory"),
                _ => None,
            };
            daemon.announce(allocation.range(), allocation.number, label)?;
        }
        Ok(daemon)
    }

    /// Calls `launch` with a packet that runs the same kernel under observation.
    pub fn observe(
        &mut self,
        gpu: &Gpu,
        space: &AddressSpace,
        code: &amd::Kernel,
        mut packet: DispatchPacket,
        launch: impl FnOnce(DispatchPacket) -> anyhow::Result<u64>,
    ) -> anyhow::Result<u64> {
        let (object, delta) = (code.object(), packet.kernel_object - code.descriptor);
        let probes = self.settings.needs.probes & (Probes::ACCESSES | Probes::BLOCKS | Probes::SCRATCH);
        let scope = Scope::parse(self.settings.scope.as_deref().unwrap_or_default())?;
        let listing =
            Architecture::find(&self.description.architecture).and_then(|gpu| machine::Code::read(&object, gpu));
        let survey = listing.as_ref().and_then(|listing| machine::survey(listing, &code.symbol, probes, &scope));
        let Survey { sites, mut watches, .. } = survey.context("its machine code cannot be read")?;
        watches.iter_mut().for_each(|watch| watch.address += delta);

        self.dispatches += 1;
        let (id, route) = (u64::from(self.dispatches), Route { channel: CHANNEL, tag: self.dispatches });
        let dispatch = Dispatch { id, probes, ..self.dispatch(space, code, &packet) };
        let descriptor = Descriptor {
            tag: route.tag.into(),
            probes,
            site_count: sites.sites.len() as u32,
            grid: dispatch.grid,
            workgroup_size: dispatch.workgroup_size,
            filter: dispatch.filter,
            ..self.rings.descriptor(self.rings.memory().as_ptr() as u64, self.tickets)
        };
        let mut build = Build::default();
        build.checksums = LineTable::read(&object).map(|lines| lines.checksums()).unwrap_or_default();
        let mut provenance = Box::<Provenance>::default();
        provenance.probing = Probing::Interpreter;
        provenance.resources = self.resources(code).filter(|_| probes.contains(Probes::SCRATCH)).map(Arc::new);
        let kernel = Box::new(Kernel { sites: sites.into(), ..self.kernel(code) });
        self.announce_variables(code, delta)?;
        self.rings.claim_tag(route.tag);
        self.send(Frame::Build { kernel: id, build })?;
        self.send(Frame::Message(Message::Kernel { id, kernel }))?;
        self.send(Frame::Provenance { dispatch: id, provenance })?;
        self.send(Frame::Message(Message::Begin { route, kernel: id, dispatch }))?;

        let descriptor_offset = u64::from(code.metadata.argument_bytes).next_multiple_of(8);
        let (pointer, linkage) =
            (packet.arguments + descriptor_offset, object.section_addresses(".got").unwrap_or_default());
        let request = Request {
            kernel_object: packet.kernel_object,
            descriptor_offset,
            linkage: [linkage.start, linkage.end].map(|address| address.wrapping_add(delta)),
            watches: watches.as_ptr(),
            watch_count: watches.len(),
        };
        // SAFETY: a spare page follows the arguments. The watches outlive the call, and the rings outlive the dispatch.
        packet.kernel_object = unsafe {
            (pointer as *mut u64).write(pointer + DESCRIPTOR_DISTANCE);
            ((pointer + DESCRIPTOR_DISTANCE) as *mut Descriptor).write(descriptor);
            gpu.observed_kernels().add(&request)
        };
        let ended = launch(packet);

        // SAFETY: each ring's tickets start with its head, and last as long as the process.
        let head =
            |ring| unsafe { std::sync::atomic::AtomicU64::from_ptr((self.tickets as *mut Tickets).add(ring).cast()) };
        let heads = (0..RINGS.count as usize).map(|ring| head(ring).load(Acquire)).collect();
        let incomplete = ended.is_err().then(|| "the kernel faulted".into());
        self.send(Frame::Message(Message::End { route, heads, records: Vec::new(), incomplete }))?;
        ended
    }

    /// The numbers of the workgroups that the user has chosen.
    pub fn chosen_workgroups(&self, packet: &DispatchPacket) -> Vec<u64> {
        let grid @ [width, height, depth] = packet.workgroups();
        let ids = (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])));
        (0..).zip(ids).filter(|&(_, id)| self.settings.filter.keeps(id, grid)).map(|(number, _)| number).collect()
    }

    fn kernel(&mut self, code: &amd::Kernel) -> Kernel {
        let (architecture, symbol) = (self.description.architecture.clone(), text::from_bytes(&code.symbol));
        Kernel {
            name: demangle(&symbol),
            symbol,
            gpu: omniprobe_transport::Gpu {
                architecture,
                index: 0,
                wave_size: code.metadata.wave_size,
                clock: Clock::Instructions,
            },
            code_hash: xxhash_rust::xxh3::xxh3_64(&code.bytes),
            variant: self.labels.pop().flatten(),
            ..Kernel::default()
        }
    }

    fn resources(&self, code: &amd::Kernel) -> Option<Resources> {
        let descriptor = code.object().kernel_descriptor(code.descriptor)?;
        let mut resources = Resources::default();
        resources.registers = descriptor.vector_registers(Architecture::find(&self.description.architecture)?);
        resources.scratch_bytes = code.metadata.scratch_bytes;
        Some(resources)
    }

    fn dispatch(&self, space: &AddressSpace, code: &amd::Kernel, packet: &DispatchPacket) -> Dispatch {
        let mut arguments = Vec::new();
        for (index, argument) in (0..).zip(self.description.explicit_arguments()) {
            for offset in argument.place().step_by(8).filter(|&offset| offset < code.metadata.argument_bytes as usize) {
                let word = space.read(packet.arguments + offset as u64).map_or(0, u64::from_le_bytes);
                let value = word & u64::MAX >> (64 - 8 * (argument.place().end - offset).min(8));
                arguments.push(Argument { index, name: argument.name.clone(), bytes: argument.bytes, value });
            }
        }
        let (workgroup_size, grid) = (packet.workgroup.map(u32::from), packet.workgroups());
        let (lds_bytes, mut filter) = (packet.lds_bytes, self.settings.filter);
        filter.sample_every = self.choices.fewest_workgroups.map_or(filter.sample_every, |it| sample_step(grid, it));
        Dispatch { grid, workgroup_size, lds_bytes, arguments, filter, ..Dispatch::default() }
    }

    /// Constants need have no symbol, so what lies between the variables is announced too.
    fn announce_variables(&self, code: &amd::Kernel, delta: u64) -> anyhow::Result<()> {
        let (mut covered, end) = (0, code.addresses()?.end);
        for variable in code.object().variables().into_iter().filter(|it| it.address.saturating_add(it.size) <= end) {
            if covered <= variable.address {
                self.announce(delta + covered..delta + variable.address, 0, Some("constants"))?;
                covered = variable.address + variable.size;
                let name = demangle(&text::from_bytes(variable.name));
                self.announce(delta + variable.address..delta + covered, 0, Some(&name))?;
            }
        }
        self.announce(delta + covered..delta + end, 0, Some("constants"))
    }

    fn announce(&self, range: std::ops::Range<u64>, number: u64, label: Option<&str>) -> anyhow::Result<()> {
        let allocation =
            Allocation { start: range.start, bytes: range.end - range.start, number, label: label.map(Into::into) };
        if range.is_empty() { Ok(()) } else { self.send(Frame::Message(Message::Allocated(allocation))) }
    }

    fn send(&self, frame: Frame) -> anyhow::Result<()> {
        send(&self.socket, &frame, None)
    }
}

fn send(socket: &UnixStream, message: &impl serde::Serialize, descriptor: Option<BorrowedFd>) -> anyhow::Result<()> {
    let mut frame = Vec::new();
    control::encode(&mut frame, message)?;
    control::send(socket, &frame, descriptor).context("the daemon has gone")
}
