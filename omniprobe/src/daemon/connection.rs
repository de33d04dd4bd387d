//! One process's connection: turns its messages into jobs for the drain threads.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use omniprobe_transport::control::{self, Decoder, Frame, Message, PROTOCOL, Route, Unchanged};
use omniprobe_transport::ring::RingSet;
use omniprobe_transport::{Ledger, SubBuffers};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::io::Interest;
use tokio::sync::watch;

use super::allocations::LateAllocations;
use super::catalogue::Catalogue;
use super::drain::{ChannelId, Job, Memory};
use super::flight::{Flight, Landing, Launched};
use super::shadows;
use super::shared::Shared;

const HEARTBEAT: Duration = Duration::from_millis(50);

struct Channel {
    id: ChannelId,
    threads: Range<usize>,
}

struct Connection<'m, R: Send> {
    shared: Rc<Shared<R>>,
    catalogue: Catalogue,
    channels: FxHashMap<u32, Channel>,
    /// For each channel that carries only examples, the kernels that have had a dispatch in it.
    examples_of: FxHashMap<u32, FxHashSet<u64>>,
    /// What the channels' waves write to, and where they look for the heartbeat.
    memories: &'m RefCell<Vec<Memory>>,
    flights: FxHashMap<Route, Arc<Flight<R>>>,
    late_allocations: LateAllocations,
    /// Why the dispatches that are still running when the connection ends are incomplete.
    parting: &'static str,
}

pub async fn serve<R: Send>(stream: UnixStream, shared: Rc<Shared<R>>, mut cut_off: watch::Receiver<bool>) {
    let memories = RefCell::default();
    let mut connection = Connection {
        shared,
        catalogue: Catalogue::default(),
        channels: FxHashMap::default(),
        examples_of: FxHashMap::default(),
        memories: &memories,
        flights: FxHashMap::default(),
        late_allocations: LateAllocations::default(),
        parting: "the program ended, or gave up on the daemon, before the kernel did",
    };
    let loss = tokio::select! {
        result = connection.listen(stream) => result.err().map(|error| format!("{error:#}")),
        _ = cut_off.wait_for(|&cut_off| cut_off) => Some("the daemon was told to stop".into()),
        never = beat(&memories) => match never {},
    };
    if let (Some(loss), process) = (loss, &connection.catalogue.process) {
        connection.parting = "the daemon stopped listening before the kernel ended";
        let process = process.as_ref().map_or("a process".into(), |process| format!("process {}", process.pid));
        connection.shared.tally.borrow_mut().lose(format!("{process} was not followed to its end: {loss}"));
    }
}

/// Nothing on this thread may block for long, or programs would take the daemon for dead.
async fn beat(memories: &RefCell<Vec<Memory>>) -> std::convert::Infallible {
    loop {
        memories.borrow().iter().for_each(|memory| memory.liveness().beat());
        tokio::time::sleep(HEARTBEAT).await;
    }
}

impl<R: Send> Connection<'_, R> {
    async fn listen(&mut self, stream: UnixStream) -> anyhow::Result<()> {
        stream.set_nonblocking(true)?;
        let (stream, mut decoder) = (tokio::net::UnixStream::from_std(stream)?, Decoder::default());
        loop {
            stream.readable().await?;
            match stream.try_io(Interest::READABLE, || decoder.fill(&stream)) {
                Ok(true) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                Err(error) if error.kind() != ErrorKind::ConnectionReset => return Err(error.into()),
                _ => return self.part(),
            }
            while let Some(frame) = self.next_frame(&mut decoder).context("it sent a message that makes no sense")? {
                self.take_frame(frame, &mut decoder, &stream).await?;
            }
            // A busy process must not keep the others, or the heartbeats, waiting.
            tokio::task::yield_now().await;
        }
    }

    /// The greeting is a bare message, so that a preload of any version can be told that it is the wrong one.
    fn next_frame(&self, decoder: &mut Decoder) -> io::Result<Option<Frame>> {
        if self.catalogue.process.is_some() { decoder.message() } else { Ok(decoder.message()?.map(Frame::Message)) }
    }

    /// A process that gives up on the daemon cannot say so over the socket, so it sets a flag in its rings.
    fn part(&self) -> anyhow::Result<()> {
        let abandoned = self.memories.borrow().iter().any(|memory| memory.liveness().is_abandoned());
        ensure!(!abandoned, "it gave up on the daemon, which was stopped for longer than --patience or cut off");
        Ok(())
    }

    async fn take_frame(
        &mut self,
        frame: Frame,
        decoder: &mut Decoder,
        stream: &tokio::net::UnixStream,
    ) -> anyhow::Result<()> {
        match frame {
            Frame::Message(message) => self.take(message, decoder, stream).await?,
            Frame::Provenance { dispatch, provenance } => {
                self.catalogue.provenances.insert(dispatch, provenance);
            }
            Frame::Build { kernel, build } => drop(self.catalogue.builds.insert(kernel, build)),
            Frame::Keep(route) => {
                let flight = self.flights.get(&route).context("it kept a dispatch that had not begun")?;
                self.catalogue.templates.insert(flight.dispatch().id, flight.launched.clone());
            }
            Frame::Again { template, dispatch, route } => {
                let launched = self.catalogue.again(template, dispatch)?;
                self.begin(route, launched)?;
            }
            Frame::Forget(template) => drop(self.catalogue.templates.remove(&template)),
            Frame::Ledger => {
                let memory = decoder.descriptor().context("its ledger came without memory")?;
                self.catalogue.ledger = Some(Ledger::open(memory)?);
            }
            Frame::Account { number, kernel, dispatch, why } => {
                self.catalogue.open_account(number, dispatch, kernel, why)?;
            }
            Frame::OnlyExamples(channel) => drop(self.examples_of.entry(channel).or_default()),
            Frame::Shadow => {
                let socket = decoder.descriptor().context("it asked for a shadow run without a socket")?;
                if let Err(error) = shadows::start(socket) {
                    self.shared.tally.borrow_mut().say_once(format!("a shadow run could not start: {error}"));
                }
            }
            _ => bail!("it sent a message that this daemon does not know"),
        }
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
                self.catalogue.process = Some(Arc::new(process));
                ensure!(protocol == PROTOCOL, "its preload is from another version of omniprobe; use the daemon's own");
                reply(stream, &(&self.shared.settings, &self.shared.choices)).await?;
            }
            Message::Rings { id, geometry } => {
                let rings = RingSet::open(decoder.descriptor().context("its rings came without memory")?, geometry)?;
                // Each of a channel's threads is woken for each dispatch, and takes the CPU from the program.
                let threads = if self.examples_of.contains_key(&id) { 1 } else { geometry.count as usize };
                self.open(id, Memory::Rings(Arc::new(rings)), threads)?;
            }
            Message::SubBuffers { id, geometry } => {
                let buffers =
                    SubBuffers::open(decoder.descriptor().context("its buffers came without memory")?, geometry)?;
                // One thread, since the sites are learnt from the messages.
                self.open(id, Memory::SubBuffers(Arc::new(buffers)), 1)?;
            }
            Message::Kernel { id, kernel } => self.catalogue.add_kernel(id, *kernel, &self.shared).await,
            Message::Unloaded { kernel } => drop(self.catalogue.kernels.remove(&kernel)),
            Message::Allocated(allocation) => {
                self.late_allocations.add(&allocation);
                self.catalogue.allocations.insert(allocation);
            }
            Message::Freed { start } => self.catalogue.allocations.remove(start),
            Message::Begin { route, kernel, dispatch } => {
                self.catalogue.find_callers(dispatch.id, kernel, &self.shared).await;
                let is_repeat = self.examples_of.get_mut(&route.channel).is_some_and(|kernels| !kernels.insert(kernel));
                if is_repeat {
                    self.shared.pause.allow();
                }
                let launched = self.catalogue.launched(dispatch, kernel)?;
                self.begin(route, Launched { is_repeat, ..launched })?;
            }
            Message::End { route, heads, records, incomplete } => {
                self.land(route, Landing { heads, records, incomplete, ..Landing::default() })?;
            }
            Message::Cancel { route } => self.land(route, Landing { cancelled: true, ..Landing::default() })?,
            Message::Original { kernel, dispatch, why, timing } => {
                let launched = self.catalogue.launched(dispatch, kernel)?;
                // The duration log has every dispatch, as AMD's does.
                let timing = timing.filter(|_| why != Unchanged::Runtime || !self.shared.settings.instrument);
                self.shared.tally.borrow_mut().original(&launched.dispatch, &why);
                if let Some(timing) = timing {
                    self.shared.drains.send_timing(launched, timing);
                }
            }
            Message::Notice(line) => self.shared.tally.borrow_mut().say_once(line),
        }
        Ok(())
    }

    fn open(&mut self, id: u32, memory: Memory, most_threads: usize) -> anyhow::Result<()> {
        ensure!(!self.channels.contains_key(&id), "it opened a channel twice");
        let drains = &self.shared.drains;
        let (channel, threads) = drains.new_channel(most_threads);
        drains.send(&threads, || Job::Open { channel, memory: memory.clone(), threads: threads.clone() });
        self.channels.insert(id, Channel { id: channel, threads });
        self.memories.borrow_mut().push(memory);
        Ok(())
    }

    fn begin(&mut self, route: Route, launched: Launched) -> anyhow::Result<()> {
        let channel = self.channels.get(&route.channel).context("it used a channel that it had not opened")?;
        ensure!(!self.flights.contains_key(&route), "it gave two dispatches one tag");
        self.shared.tally.borrow_mut().begin(&launched.dispatch);
        if launched.may_allocate {
            self.late_allocations.begin(route);
        }
        let flight = Arc::new(Flight::new(launched, channel.threads.len()));
        self.shared.drains.send(&channel.threads, || Job::Begin {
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
        self.shared.tally.borrow_mut().end(flight.dispatch(), landing.cancelled);
        let _ = flight.landing.set(Landing { late_allocations: self.late_allocations.end(route), ..landing });
        self.shared.drains.send(&channel.threads, || Job::End { channel: channel.id, tag: route.tag });
        Ok(())
    }
}

impl<R: Send> Drop for Connection<'_, R> {
    fn drop(&mut self) {
        let mut left: Vec<_> = self.flights.iter().map(|(&route, flight)| (flight.dispatch().id, route)).collect();
        left.sort_unstable_by_key(|&(id, _)| id);
        for (_, route) in left {
            let _ = self.land(route, Landing { incomplete: Some(self.parting.into()), ..Landing::default() });
        }
        for (account, dispatch, why) in self.catalogue.accounts() {
            if let launches @ 1.. = account.launches() {
                self.shared.tally.borrow_mut().untimed(dispatch, why, launches);
                self.shared.drains.send_untimed(dispatch.clone(), launches, account.mean());
            }
        }
        for channel in self.channels.values() {
            self.shared.drains.send(&channel.threads, || Job::Close { channel: channel.id });
        }
    }
}

async fn reply(stream: &tokio::net::UnixStream, answer: &impl serde::Serialize) -> io::Result<()> {
    let mut frame = Vec::new();
    control::encode(&mut frame, answer)?;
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
