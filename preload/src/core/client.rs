//! Speaks to the daemon, and lets the program go on when the daemon is lost.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once, OnceLock, Weak};
use std::time::Duration;

use omniprobe_transport::control::{
    self, Address, Build, Choices, Decoder, Frame, Message, PROTOCOL, Settings, Unchanged,
};
use omniprobe_transport::ring::{Geometry, RingSet};
use omniprobe_transport::{Account, Dispatch, Ledger, Liveness, Provenance};
use rustix::event::{PollFd, PollFlags, Timespec};

use super::channel::{Channel, Traffic};
use super::guard::{lock, spawn, warn};
use super::process;
use super::selection::Selection;

const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
const WATCH_INTERVAL_MS: u64 = 100;

/// Shared memory on which waves may be waiting for the daemon.
pub trait Waits: Send + Sync {
    fn liveness(&self) -> Liveness<'_>;
    /// Lets the waves go on without the daemon.
    fn release(&self) -> Released;
}

/// Whether [`Waits::release`] must be called again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Released {
    ForGood,
    ForNow,
}

impl Waits for RingSet {
    fn liveness(&self) -> Liveness<'_> {
        self.liveness()
    }

    fn release(&self) -> Released {
        self.abort();
        Released::ForGood
    }
}

pub struct Client {
    socket: UnixStream,
    socket_inode: u64,
    /// What is to go with the next write. It is held while sending, so that messages stay whole.
    frames: Mutex<Vec<u8>>,
    connected: AtomicBool,
    inherited: AtomicBool,
    settings: Settings,
    choices: Choices,
    selection: Selection,
    waits: Mutex<Vec<Weak<dyn Waits>>>,
    watching: Once,
    ledger: OnceLock<Option<Ledger>>,
    accounts: AtomicUsize,
    last_channel: AtomicU32,
    last_kernel: AtomicU64,
    last_dispatch: AtomicU64,
    last_allocation: AtomicU64,
}

impl Client {
    /// Greets the daemon, and takes its settings.
    pub fn connect(address: &Address) -> io::Result<Self> {
        let socket = UnixStream::connect_addr(&address.resolve()?)?;
        // A program with a closed standard stream must not find the socket in its place.
        let socket = UnixStream::from(rustix::io::fcntl_dupfd_cloexec(socket, 3)?);
        if !control::same_user(&socket) {
            return Err(io::Error::other("it belongs to another user"));
        }
        socket.set_read_timeout(Some(GREETING_TIMEOUT))?;
        let (mut frames, mut decoder) = (Vec::new(), Decoder::default());
        control::encode(&mut frames, &Message::Hello { protocol: PROTOCOL, process: process::describe() })?;
        control::send(&socket, &frames, None)?;
        let (settings, choices) = loop {
            match decoder.message()? {
                Some(reply) => break reply,
                None if decoder.fill(&socket)? => {}
                None => return Err(io::Error::other("it hung up")),
            }
        };
        Self::new(socket, settings, choices)
    }

    pub fn new(socket: UnixStream, settings: Settings, choices: Choices) -> io::Result<Self> {
        socket.set_write_timeout(Some(Duration::from_millis(settings.patience_ms.max(1))))?;
        Ok(Self {
            socket_inode: rustix::fs::fstat(&socket)?.st_ino,
            socket,
            frames: Mutex::default(),
            inherited: AtomicBool::new(false),
            connected: AtomicBool::new(true),
            selection: Selection::new(&settings, &choices, process::now()).map_err(io::Error::other)?,
            settings,
            choices,
            waits: Mutex::default(),
            watching: Once::new(),
            ledger: OnceLock::new(),
            accounts: AtomicUsize::new(0),
            last_channel: AtomicU32::new(0),
            last_kernel: AtomicU64::new(0),
            last_dispatch: AtomicU64::new(0),
            last_allocation: AtomicU64::new(0),
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The user's `--patience`.
    pub fn patience(&self) -> Duration {
        Duration::from_millis(self.settings.patience_ms)
    }

    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// True in the child of a fork, where another thread of the parent may have held any lock.
    pub fn is_inherited(&self) -> bool {
        self.inherited.load(Ordering::Relaxed)
    }

    /// For the child of a fork to call at once.
    pub fn leave_to_parent(&self) {
        self.inherited.store(true, Ordering::Relaxed);
        self.connected.store(false, Ordering::Relaxed);
        if self.owns_socket() {
            // SAFETY: the client is never dropped and, being disconnected, never uses the socket again. Left open,
            // it would hide the parent's death from the daemon.
            unsafe { libc::close(self.socket.as_raw_fd()) };
        }
    }

    /// Once this is false it stays so, and every launch should pass through untouched.
    pub fn is_connected(&self) -> bool {
        self.connected.load(Ordering::Relaxed)
    }

    /// Says whether the daemon took the message. It waits no longer than the daemon's patience.
    pub fn send(&self, message: &Message) -> bool {
        self.send_with(std::slice::from_ref(message), None)
    }

    /// Sends many messages in one write, and perhaps a descriptor that belongs to one of them.
    pub fn send_with(&self, messages: &[Message], fd: Option<BorrowedFd>) -> bool {
        self.send_frames(messages.iter().map(Frame::Message), fd)
    }

    /// Call this before the dispatch's `Begin` or `Original` is sent.
    pub fn send_provenance(&self, dispatch: u64, provenance: Provenance) {
        if let Some(frame) = provenance_frame(dispatch, provenance) {
            self.send_frames([frame], None);
        }
    }

    /// Has a dispatch's provenance and its `Begin` go with the next write.
    pub fn queue_begin(&self, dispatch: u64, provenance: Provenance, begin: &Message) {
        self.queue(provenance_frame(dispatch, provenance).into_iter().chain([Frame::Message(begin)]));
    }

    /// Has a kernel's build and its `description` go with the next write.
    pub fn queue_kernel(&self, kernel: u64, build: Build, description: &Message) {
        self.queue([Frame::Build { kernel, build }, Frame::Message(description)]);
    }

    /// Has these go with the next write. Each write delays a launch, so messages are gathered.
    pub fn queue<'a>(&self, all: impl IntoIterator<Item = Frame<&'a Message>>) {
        if !self.is_connected() {
            return;
        }
        let mut frames = lock(&self.frames);
        if all.into_iter().try_for_each(|frame| control::encode(&mut frames, &frame)).is_err() {
            self.disconnect("a kernel is too large to be described to the daemon");
        }
    }

    /// Says whether the daemon took all that was queued.
    pub fn send_queued(&self) -> bool {
        self.send_frames([], None)
    }

    /// A new account for the launches of `kernel` that are like `dispatch`, unless the ledger is full.
    pub fn open_account(&self, kernel: u64, dispatch: Dispatch, why: Unchanged) -> Option<Account<'_>> {
        let share = || Ledger::create().ok().filter(|ledger| self.send_frames([Frame::Ledger], Some(ledger.as_fd())));
        let number = self.accounts.fetch_add(1, Ordering::Relaxed);
        let account = self.ledger.get_or_init(share).as_ref()?.account(number)?;
        self.queue([Frame::Account { number, kernel, dispatch, why }]);
        Some(account)
    }

    /// Has the daemon start a shadow's process on `socket`.
    pub fn ask_for_shadow(&self, socket: BorrowedFd) -> bool {
        self.send_frames([Frame::Shadow], Some(socket))
    }

    fn send_frames<'a>(&self, all: impl IntoIterator<Item = Frame<&'a Message>>, fd: Option<BorrowedFd>) -> bool {
        if !self.is_connected() {
            return false;
        }
        let mut frames = lock(&self.frames);
        if !self.owns_socket() {
            self.disconnect("the program closed the connection to the daemon");
        } else if let Err(error) = all
            .into_iter()
            .try_for_each(|frame| control::encode(&mut frames, &frame))
            .and_then(|()| control::send(&self.socket, &frames, fd))
        {
            let stalled = error.kind() == io::ErrorKind::WouldBlock;
            self.disconnect(if stalled { "the daemon has stopped" } else { "the daemon has gone" });
        }
        frames.clear();
        self.is_connected()
    }

    /// One line for the user. The daemon prints each text once.
    pub fn notice(&self, text: impl Into<String>) {
        self.send(&Message::Notice(text.into()));
    }

    #[inline]
    pub fn last_dispatch_id(&self) -> u64 {
        self.last_dispatch.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn next_dispatch_id(&self) -> u64 {
        self.last_dispatch.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn next_allocation_number(&self) -> u64 {
        self.last_allocation.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn next_channel_id(&self) -> u32 {
        self.last_channel.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn next_kernel_id(&self) -> u64 {
        self.last_kernel.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// What the user's options say, and `default` where they are silent.
    pub fn geometry(&self, default: Geometry) -> Geometry {
        let count = self.settings.ring_count.unwrap_or(default.count);
        Geometry { count, bytes: self.settings.ring_bytes.unwrap_or(default.bytes) }
    }

    /// Creates rings, and hands them to the daemon.
    pub fn open_channel(&self, geometry: Geometry, traffic: Traffic) -> io::Result<Channel> {
        let (id, rings) = (self.next_channel_id(), Arc::new(RingSet::create(geometry)?));
        self.queue((traffic == Traffic::OnlyExamples).then_some(Frame::OnlyExamples(id)));
        self.watch_over(Arc::downgrade(&rings) as Weak<dyn Waits>);
        if !self.send_with(&[Message::Rings { id, geometry }], Some(rings.memory().as_fd())) {
            return Err(io::ErrorKind::NotConnected.into());
        }
        Ok(Channel::new(id, rings))
    }

    /// Has `waits` released if the daemon dies or stops.
    pub fn watch_over(&self, waits: Weak<dyn Waits>) {
        let mut all = lock(&self.waits);
        all.retain(|earlier| earlier.strong_count() > 0);
        all.push(waits);
    }

    /// Ends the connection without a word: the process is leaving.
    pub fn hang_up(&self) -> bool {
        let was_connected = self.connected.swap(false, Ordering::Relaxed);
        if was_connected && self.owns_socket() {
            let _ = self.socket.shutdown(std::net::Shutdown::Both);
        }
        was_connected
    }

    fn disconnect(&self, why: &str) {
        if self.is_connected() {
            self.live_waits().iter().for_each(|waits| waits.liveness().abandon());
        }
        if self.hang_up() {
            warn(&format!("{why}; the program goes on with its original kernels, and the report is incomplete"));
        }
    }

    /// Programs that close every descriptor may have given the number to a file of their own.
    fn owns_socket(&self) -> bool {
        rustix::fs::fstat(&self.socket).is_ok_and(|status| status.st_ino == self.socket_inode)
    }

    fn live_waits(&self) -> Vec<Arc<dyn Waits>> {
        lock(&self.waits).iter().filter_map(Weak::upgrade).collect()
    }

    /// Starts the thread that notices when the daemon dies or stops, unless it runs already.
    pub fn start_watching(&'static self) {
        self.watching.call_once(|| {
            if let Err(error) = spawn("omniprobe-watch", || self.watch()) {
                self.disconnect(&format!("no thread could be started ({error})"));
            }
        });
    }

    fn watch(&self) {
        // Intervals are counted, not timed, so that a job that is suspended whole finds nothing amiss when it resumes.
        let (mut last_beat, mut silent_ms) = (0, 0);
        while self.is_connected() {
            let mut socket = [PollFd::new(&self.socket, PollFlags::RDHUP)];
            let interval = Timespec { tv_sec: 0, tv_nsec: WATCH_INTERVAL_MS as i64 * 1_000_000 };
            if rustix::event::poll(&mut socket, Some(&interval)).is_ok_and(|ready| ready > 0) {
                self.disconnect("the daemon has gone");
            }
            let beat = self.live_waits().iter().map(|waits| waits.liveness().heartbeat()).reduce(u64::wrapping_add);
            silent_ms = if beat == Some(last_beat) { silent_ms + WATCH_INTERVAL_MS } else { 0 };
            last_beat = beat.unwrap_or(0);
            if silent_ms >= self.settings.patience_ms {
                self.disconnect("the daemon has stopped");
            }
        }
        // Rings stay released. AMD's sub-buffers must be emptied for as long as a clone that uses them may run.
        loop {
            let released: Vec<_> = self.live_waits().iter().map(|waits| waits.release()).collect();
            if released.iter().all(|&released| released == Released::ForGood) {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// `None` if there is nothing to say.
fn provenance_frame<'a>(dispatch: u64, provenance: Provenance) -> Option<Frame<&'a Message>> {
    (provenance != Provenance::default()).then(|| Frame::Provenance { dispatch, provenance: provenance.into() })
}
