//! One process's connection: turns its messages into jobs for the drain threads.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use omniprobe_transport::control::{self, Choices, Decoder, Frame, Message, PROTOCOL, Route, Settings, Unchanged};
use omniprobe_transport::ring::RingSet;
use omniprobe_transport::{Allocation, Dispatch, Kernel, Process, Provenance, Sources, SubBuffers};
use rustc_hash::FxHashMap;
use tokio::io::Interest;
use tokio::sync::watch;

use super::drain::{ChannelId, Drains, Job, Memory};
use super::flight::{Flight, Landing};
use super::tally::Tally;

const HEARTBEAT: Duration = Duration::from_millis(50);

/// What all connections share.
pub struct Shared<R> {
    pub settings: Rc<Settings>,
    pub choices: Rc<Choices>,
    pub drains: Arc<Drains<R>>,
    pub tally: Rc<RefCell<Tally>>,
}

impl<R> Clone for Shared<R> {
    fn clone(&self) -> Self {
        let Self { settings, choices, drains, tally } = self;
        Self { settings: settings.clone(), choices: choices.clone(), drains: drains.clone(), tally: tally.clone() }
    }
}

struct Channel {
    id: ChannelId,
    threads: usize,
    memory: Memory,
}

struct Connection<R: Send> {
    shared: Shared<R>,
    process: Option<Arc<Process>>,
    kernels: FxHashMap<u64, Arc<Kernel>>,
    allocations: Arc<Vec<Allocation>>,
    /// By dispatch id, until the dispatch's own message comes.
    provenances: FxHashMap<u64, Box<Provenance>>,
    channels: FxHashMap<u32, Channel>,
    flights: FxHashMap<Route, Arc<Flight<R>>>,
    /// Why the dispatches that are still running when the connection ends are incomplete.
    parting: &'static str,
}

pub async fn serve<R: Send>(stream: UnixStream, shared: Shared<R>, mut cut_off: watch::Receiver<bool>) {
    let mut connection = Connection {
        shared,
        process: None,
        kernels: FxHashMap::default(),
        allocations: Arc::default(),
        provenances: FxHashMap::default(),
        channels: FxHashMap::default(),
        flights: FxHashMap::default(),
        parting: "the program ended, or gave up on the daemon, before the kernel did",
    };
    let loss = tokio::select! {
        result = connection.listen(stream) => result.err().map(|error| format!("{error:#}")),
        _ = cut_off.wait_for(|&cut_off| cut_off) => Some("the daemon was told to stop".into()),
    };
    if let (Some(loss), process) = (loss, &connection.process) {
        connection.parting = "the daemon stopped listening before the kernel ended";
        let process = process.as_ref().map_or("a process".into(), |process| format!("process {}", process.pid));
        connection.shared.tally.borrow_mut().lose(format!("{process} was not followed to its end: {loss}"));
    }
}

impl<R: Send> Connection<R> {
    async fn listen(&mut self, stream: UnixStream) -> anyhow::Result<()> {
        stream.set_nonblocking(true)?;
        let stream = tokio::net::UnixStream::from_std(stream)?;
        let (mut decoder, mut heartbeat) = (Decoder::default(), tokio::time::interval(HEARTBEAT));
        loop {
            tokio::select! {
                _ = heartbeat.tick() => self.channels.values().for_each(|channel| channel.memory.liveness().beat()),
                ready = stream.readable() => {
                    ready?;
                    match stream.try_io(Interest::READABLE, || decoder.fill(&stream)) {
                        Ok(true) => {}
                        Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                        Err(error) if error.kind() != ErrorKind::ConnectionReset => return Err(error.into()),
                        _ => return self.part(),
                    }
                    while let Some(frame) = self.next_frame(&mut decoder).context("it sent a message that makes no sense")? {
                        match frame {
                            Frame::Message(message) => self.take(message, &mut decoder, &stream).await?,
                            Frame::Provenance { dispatch, provenance } => drop(self.provenances.insert(dispatch, provenance)),
                            _ => bail!("it sent a message that this daemon does not know"),
                        }
                    }
                    // A busy process must not keep the others, or the heartbeats, waiting.
                    tokio::task::yield_now().await;
                }
            }
        }
    }

    /// The greeting is a bare message, so that a preload of any version can be told that it is the wrong one.
    fn next_frame(&self, decoder: &mut Decoder) -> io::Result<Option<Frame>> {
        if self.process.is_some() { decoder.message() } else { Ok(decoder.message()?.map(Frame::Message)) }
    }

    /// A process that gives up on the daemon cannot say so over the socket, so it sets a flag in its rings.
    fn part(&self) -> anyhow::Result<()> {
        let abandoned = self.channels.values().any(|channel| channel.memory.liveness().is_abandoned());
        ensure!(!abandoned, "it gave up on the daemon, which was stopped for longer than --patience or cut off");
        Ok(())
    }

    async fn take(
        &mut self,
        message: Message,
        decoder: &mut Decoder,
        stream: &tokio::net::UnixStream,
    ) -> anyhow::Result<()> {
        match message {
            Message::Hello { protocol, process } => {
                self.process = Some(Arc::new(process));
                ensure!(protocol == PROTOCOL, "its preload is from another version of omniprobe; use the daemon's own");
                reply(stream, &self.shared.settings, &self.shared.choices).await?;
            }
            Message::Rings { id, geometry } => {
                let rings = RingSet::open(decoder.descriptor().context("its rings came without memory")?, geometry)?;
                self.open(id, Memory::Rings(Arc::new(rings)), geometry.count as usize)?;
            }
            Message::SubBuffers { id, geometry } => {
                let buffers =
                    SubBuffers::open(decoder.descriptor().context("its buffers came without memory")?, geometry)?;
                // One thread, since the sites are learnt from the messages.
                self.open(id, Memory::SubBuffers(Arc::new(buffers)), 1)?;
            }
            Message::Kernel { id, mut kernel } => {
                kernel.sources = Sources::read(&kernel.sites);
                self.kernels.insert(id, Arc::from(kernel));
            }
            Message::Unloaded { kernel } => drop(self.kernels.remove(&kernel)),
            Message::Allocated(allocation) => Allocation::insert(Arc::make_mut(&mut self.allocations), allocation),
            Message::Freed { start } => {
                if let Ok(at) = self.allocations.binary_search_by_key(&start, |allocation| allocation.start) {
                    Arc::make_mut(&mut self.allocations).remove(at);
                }
            }
            Message::Begin { route, kernel, dispatch } => self.begin(route, self.complete(dispatch, kernel)?)?,
            Message::End { route, heads, records, incomplete } => {
                self.land(route, Landing { heads, records, incomplete, cancelled: false })?;
            }
            Message::Cancel { route } => self.land(route, Landing { cancelled: true, ..Landing::default() })?,
            Message::Original { kernel, dispatch, why, timing } => {
                let dispatch = self.complete(dispatch, kernel)?;
                // The duration log has every dispatch, as AMD's does.
                let timing = timing.filter(|_| why != Unchanged::Runtime || !self.shared.settings.instrument);
                self.shared.tally.borrow_mut().original(&dispatch, why);
                let provenance = self.provenances.remove(&dispatch.id);
                if let Some(timing) = timing {
                    self.shared.drains.send_timing(dispatch, provenance, timing);
                }
            }
            Message::Notice(line) => self.shared.tally.borrow_mut().say_once(line),
        }
        Ok(())
    }

    fn open(&mut self, id: u32, memory: Memory, threads: usize) -> anyhow::Result<()> {
        ensure!(!self.channels.contains_key(&id), "it opened a channel twice");
        let drains = &self.shared.drains;
        let channel = Channel { id: drains.new_channel(), threads: threads.min(drains.threads()), memory };
        drains.send(channel.threads, || Job::Open { channel: channel.id, memory: channel.memory.clone() });
        self.channels.insert(id, channel);
        Ok(())
    }

    /// Fills in what travels in messages of its own.
    fn complete(&self, dispatch: Dispatch, kernel: u64) -> anyhow::Result<Dispatch> {
        let process = self.process.clone().context("it did not say who it is")?;
        let kernel = self.kernels.get(&kernel).context("it launched a kernel that it had not described")?.clone();
        Ok(Dispatch { process, kernel, allocations: self.allocations.clone(), ..dispatch })
    }

    fn begin(&mut self, route: Route, dispatch: Dispatch) -> anyhow::Result<()> {
        let channel = self.channels.get(&route.channel).context("it used a channel that it had not opened")?;
        ensure!(!self.flights.contains_key(&route), "it gave two dispatches one tag");
        self.shared.tally.borrow_mut().begin(&dispatch);
        let provenance = self.provenances.remove(&dispatch.id);
        let flight = Arc::new(Flight::new(dispatch, provenance, channel.threads));
        self.shared.drains.send(channel.threads, || Job::Begin {
            channel: channel.id,
            tag: route.tag,
            flight: flight.clone(),
        });
        self.flights.insert(route, flight);
        Ok(())
    }

    fn land(&mut self, route: Route, landing: Landing) -> anyhow::Result<()> {
        let (Some(flight), Some(channel)) = (self.flights.remove(&route), self.channels.get(&route.channel)) else {
            bail!("it ended a dispatch that had not begun");
        };
        self.shared.tally.borrow_mut().end(&flight.dispatch, landing.cancelled);
        let _ = flight.landing.set(landing);
        self.shared.drains.send(channel.threads, || Job::End { channel: channel.id, tag: route.tag });
        Ok(())
    }
}

impl<R: Send> Drop for Connection<R> {
    fn drop(&mut self) {
        let mut left: Vec<_> = self.flights.iter().map(|(&route, flight)| (flight.dispatch.id, route)).collect();
        left.sort_unstable_by_key(|&(id, _)| id);
        for (_, route) in left {
            let _ = self.land(route, Landing { incomplete: Some(self.parting.into()), ..Landing::default() });
        }
        for channel in self.channels.values() {
            self.shared.drains.send(channel.threads, || Job::Close { channel: channel.id });
        }
    }
}

async fn reply(stream: &tokio::net::UnixStream, settings: &Settings, choices: &Choices) -> io::Result<()> {
    let mut frame = Vec::new();
    control::encode(&mut frame, &(settings, choices))?;
    let mut rest = &frame[..];
    while !rest.is_empty() {
        stream.writable().await?;
        match stream.try_write(rest) {
            Ok(sent) => rest = &rest[sent..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
