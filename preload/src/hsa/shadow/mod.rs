//! Shadow runs: a card runs a kernel that has no clone, and an interpreter in another process runs it first, on a copy.
//!
//! All of it happens on the launching thread, which passes the packets on one at a time:
//!
//! | Packet | Once it has ended |
//! |---|---|
//! | A barrier | The earlier work is done. The interpreter runs, and we serve it the [`pages`] that it asks for. |
//! | The kernel, unchanged but for its signal | The interpreter compares the results, and sends its records. |
//! | A barrier with the program's signal | The program may change the results. |
//!
//! No packet ever waits for us, and each of our own waits has a limit. Whatever goes wrong, the kernel is passed on.

mod pages;

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use omniprobe_transport::control::Unchanged;
use omniprobe_transport::observation::Watch;
use omniprobe_transport::ring::Geometry;
use omniprobe_transport::shadow::{Answer, CHUNK_BYTES, Float, Job, Link, Order, Verdict};
use omniprobe_transport::{Probes, WorkgroupFilter};
use rustc_hash::FxHashMap;

use super::api::Result;
use super::copy::Copier;
use super::object::LoadedObject;
use super::queue::Queue;
use super::sys::{Handle, Packet};
use super::wait::{drain, wait_for};
use crate::core::channel::{Channel, Traffic};
use crate::core::guard::{lock, shielded};
use crate::core::launch::{Launch, Reports, Results, Shape};

/// One process writes to them, as fast as it can copy.
const RINGS: Geometry = Geometry { count: 16, bytes: 1 << 20 };
/// The queue and each copy get this many budgets, since they may be waiting for the very thread that waits for them.
const PATIENCE_IN_BUDGETS: u32 = 5;
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
const ONCE: &str = "a kernel with no clone gets a shadow run only at its first dispatch of each shape; -d all gives \
                    every dispatch one, and --no-shadow none";

/// What a kernel's shadow runs need.
pub struct Plan {
    pub watches: Vec<Watch>,
    pub linkage: std::ops::Range<u64>,
    pub probes: Probes,
    pub floats: Vec<Float>,
    /// Why it has no clone, and the cure.
    pub no_clone: Option<String>,
    /// How the last run of each shape went. One that has failed is not tried again.
    pub tried: Mutex<FxHashMap<Shape, Result<()>>>,
}

/// What all the shadow runs of a process share.
pub struct Shadows {
    copier: Mutex<Copier>,
    /// The rings, and how many bytes each has handed out.
    channel: OnceLock<Result<(Channel, Mutex<Vec<u64>>)>>,
    /// For each queue that has not drained in time, the signal that will say when it has.
    undrained: Mutex<FxHashMap<usize, Handle>>,
}

impl Default for Shadows {
    fn default() -> Self {
        let copier = Copier::new(CHUNK_BYTES as usize).into();
        Self { copier, channel: OnceLock::new(), undrained: Mutex::default() }
    }
}

/// One dispatch's shadow run.
pub struct Shadow<'a> {
    pub shadows: &'a Shadows,
    pub queue: &'a Queue,
    pub object: &'a LoadedObject,
    pub plan: &'a Plan,
    pub packet: &'a Packet,
    /// A signal of ours. It is at 0 again afterwards, unless the GPU has yet to use it.
    pub signal: Handle,
}

impl Shadow<'_> {
    /// Passes the kernel on and gives the packet that must follow it, or else says why it is to run as any other.
    pub fn run(
        &self,
        launch: &Launch,
        arguments: Vec<u8>,
        pass_on: &mut dyn FnMut(&[Packet]),
    ) -> std::result::Result<Packet, Unchanged> {
        let (client, shape) = (self.queue.session.client, self.packet.shape());
        match lock(&self.plan.tried).get(&shape).cloned() {
            Some(Err(why)) => return Err(Unchanged::Skipped(why)),
            Some(Ok(())) if client.choices().shadow_once => {
                client.notice(ONCE);
                return Err(Unchanged::Deselected);
            }
            _ => {}
        }
        let ran = self.drain(pass_on).and_then(|()| self.interpret(arguments)).map_err(|why| self.excuse(&why));
        lock(&self.plan.tried).insert(shape, ran.as_ref().map(drop).map_err(Clone::clone));
        let (link, sample_every) = ran.map_err(Unchanged::Skipped)?;

        let mut kernel = Packet { completion_signal: self.signal, ..*self.packet };
        kernel.fence_with_host();
        self.queue.session.api.store_signal(self.signal, 1);
        pass_on(&[kernel]);
        // From here on a panic must not reach the caller, which would pass the kernel on again.
        shielded(|| {
            if let Err(why) = self.conclude(link, launch.clone().sampled(sample_every)) {
                Reports::new(client).original(launch.clone().unchanged(Unchanged::Skipped(self.excuse(&why))), None);
            }
        });
        Ok(Packet::fence(self.packet.completion_signal))
    }

    fn excuse(&self, why: &str) -> String {
        let failure = format!("its shadow run was given up, since {why}");
        self.plan.no_clone.as_ref().map_or(failure.clone(), |no_clone| format!("{failure}; {no_clone}"))
    }

    fn budget(&self) -> Duration {
        self.queue.session.client.choices().shadow_budget.unwrap_or_default()
    }

    fn patience(&self) -> Duration {
        self.budget().saturating_mul(PATIENCE_IN_BUDGETS).max(LEAST_PATIENCE)
    }

    /// For what cannot be waiting for this thread.
    fn long_patience(&self) -> Duration {
        self.patience().max(self.queue.session.client.patience())
    }

    /// Waits until the work before the kernel has ended, and has written its results to memory.
    fn drain(&self, pass_on: &mut dyn FnMut(&[Packet])) -> Result<()> {
        let (api, key) = (&self.queue.session.api, std::ptr::from_ref(self.queue) as usize);
        let is_stuck = lock(&self.shadows.undrained).get(&key).is_some_and(|&signal| api.load_signal(signal) > 0);
        if !is_stuck {
            if drain(api, self.signal, pass_on, self.patience()) {
                lock(&self.shadows.undrained).remove(&key);
                return Ok(());
            }
            lock(&self.shadows.undrained).insert(key, self.signal);
        }
        let seconds = self.patience().as_secs_f64();
        Err(format!("its queue had not drained after {seconds} s (if that is only slow, raise --shadow-budget)"))
    }

    /// Gives the link to the interpreter, and one in how many workgroups it has run.
    fn interpret(&self, arguments: Vec<u8>) -> Result<(Link, u32)> {
        if self.packet.is_vendor_dispatch() {
            return Err("it was launched in clusters of workgroups".into());
        }
        let (client, (ours, theirs)) = (self.queue.session.client, UnixStream::pair().map_err(broken)?);
        if !client.ask_for_shadow(theirs.as_fd()) {
            return Err("the daemon has gone".into());
        }
        drop(theirs);
        let mut link = Link::new(ours);
        link.limit(self.long_patience()).map_err(broken)?;
        let filter: WorkgroupFilter = client.selection().workgroups(self.packet.shape().grid);
        let job = Job {
            architecture: self.queue.device.gpu.architecture.clone(),
            packet: bytemuck::cast(*self.packet),
            arguments,
            linkage: self.plan.linkage.clone(),
            watches: self.plan.watches.clone(),
            probes: self.plan.probes,
            filter,
            floats: self.plan.floats.clone(),
            budget: self.budget(),
        };
        match self.order(&mut link, &Order::Run(job.into()), None)? {
            Answer::Ran { sample_every } => Ok((link, sample_every)),
            _ => Err(broken(ErrorKind::InvalidData.into())),
        }
    }

    fn conclude(&self, mut link: Link, mut launch: Launch) -> Result<()> {
        let (session, patience) = (self.queue.session, self.long_patience());
        launch.provenance.doubt = if wait_for(&session.api, self.signal, patience) {
            let times = session.api.packet_times(self.queue.device.agent, self.signal);
            launch.provenance.nanoseconds = times.and_then(|[start, end]| end.checked_sub(start));
            let Answer::Checked(verdict) = self.order(&mut link, &Order::Check, None)? else {
                return Err(broken(ErrorKind::InvalidData.into()));
            };
            self.judge(launch.name(), verdict)
        } else {
            let seconds = patience.as_secs_f64();
            Some(format!(
                "the card had not finished after {seconds} s (--patience), so it did not check the shadow run"
            ))
        };

        let open = || {
            let channel = session.client.open_channel(session.client.geometry(RINGS), Traffic::Any);
            let channel = channel.map_err(|why| format!("no rings could be made ({why})"))?;
            let heads = vec![0; channel.rings().geometry().count as usize];
            Ok((channel, heads.into()))
        };
        let (channel, heads) = self.shadows.channel.get_or_init(open).as_ref().map_err(Clone::clone)?;
        let (mut heads, rings, route) = (lock(heads), channel.rings(), channel.claim()?);
        let dispatch = launch.begin(route, self.plan.probes, false)?;
        let order = Order::Publish { geometry: rings.geometry(), heads: heads.clone(), tag: route.tag };
        let results = match self.order(&mut link, &order, Some(rings.memory().as_fd())) {
            Ok(Answer::Published(new_heads, true)) => {
                heads.clone_from(&new_heads);
                Ok(Results { heads: new_heads, ..Results::default() })
            }
            _ => {
                rings.abort();
                Err("the shadow run stopped while it sent its records".into())
            }
        };
        Reports::new(session.client).end(dispatch, results);
        Ok(())
    }

    /// Why the figures may be wrong.
    fn judge(&self, kernel: &str, verdict: Verdict) -> Option<String> {
        let (client, Verdict { compared, different, first, depends_on_order }) = (self.queue.session.client, verdict);
        let Some((address, [ours, cards])) = first else {
            if client.settings().verbose {
                client.notice(format!("the card agrees with the shadow run of {kernel} on {compared} bytes"));
            }
            return None;
        };
        if depends_on_order {
            let cause = "its results depend on the order of its atomics";
            client.notice(format!("the card could not check the shadow run of {kernel:.300}: {cause}"));
            return None;
        }
        Some(format!(
            "the shadow run differs from the card in {different} of {compared} bytes, first at {address:#x} with \
             {ours:#010x} for {cards:#010x}; unless the kernel has a race or reads a clock, please report this"
        ))
    }

    /// Gives an order, and serves memory until the answer comes.
    fn order(&self, link: &mut Link, order: &Order, descriptor: Option<BorrowedFd>) -> Result<Answer> {
        link.send(order, &[], descriptor).map_err(broken)?;
        let mut read = self.bytes_read();
        loop {
            match link.receive() {
                Ok(Answer::Fetch(address)) => self.serve(link, address).map_err(broken)?,
                Ok(Answer::Failed(why)) => return Err(why),
                Ok(answer) => return Ok(answer),
                // A slow analyzer may take its time over the records.
                Err(error) if error.kind() == ErrorKind::WouldBlock && read != self.bytes_read() => {
                    read = self.bytes_read();
                }
                Err(error) => return Err(broken(error)),
            }
        }
    }

    fn bytes_read(&self) -> u64 {
        let Some(Ok((channel, _))) = self.shadows.channel.get() else { return 0 };
        let rings = channel.rings();
        (0..rings.geometry().count as usize).map(|ring| rings.ring(ring).1.load(Acquire)).fold(0, u64::wrapping_add)
    }

    fn serve(&self, link: &Link, address: u64) -> io::Result<()> {
        let read = pages::read(self.queue, self.object, &mut lock(&self.shadows.copier), address, self.patience());
        let chunk = read.as_ref().map(|(start, bytes)| *start..start + bytes.len() as u64);
        link.send(&chunk, read.as_ref().map_or(&[], |(_, bytes)| bytes), None)
    }
}

fn broken(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::WouldBlock => "the interpreter did not answer".into(),
        ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
            "the interpreter's process ended".into()
        }
        _ => format!("the interpreter could not be reached ({error})"),
    }
}
