//! A context that kernels run in, with its kernels, its rings and the events that time launches.

use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_transport::{Clock, Gpu, Timing};
use rustc_hash::FxHashMap;

use super::driver::{Driver, Failure, Outcome, get};
use super::images::{self, Image};
use super::kernel::Kernel;
use super::rings::Rings;
use super::session::Session;
use super::sys::{self, Handle};
use super::tails::Tails;
use crate::core::guard::lock;
use crate::core::process;

/// Made ahead, since making one costs more than recording it.
const FIRST_EVENTS: usize = 256;
/// The driver gives times between events as 32-bit floats, so they must stay short to be exact.
const MAX_ANCHOR_MILLISECONDS: f32 = 1000.0;

pub struct Context {
    pub handle: Handle,
    /// The driver gives no other context this one.
    pub id: u64,
    pub gpu: Gpu,
    pub architecture: u32,
    pub multiprocessors: u32,
    /// Ours. It waits for no other.
    pub stream: Handle,
    /// By the handles that the program launches them with.
    kernels: Mutex<FxHashMap<Handle, Arc<Kernel>>>,
    rings: OnceLock<Outcome<Arc<Rings>>>,
    /// Whether the callbacks of patches have been loaded.
    pub callbacks: OnceLock<Outcome<()>>,
    /// Held while clones are made.
    pub cloning: Mutex<()>,
    pub tails: Tails,
    events: Mutex<Vec<Handle>>,
    /// An event, and the host's time when it happened.
    anchor: Mutex<(Handle, u64)>,
}

pub fn nanoseconds(milliseconds: f32) -> i64 {
    (f64::from(milliseconds) * 1e6).round() as i64
}

impl Context {
    /// `handle` must be current.
    pub fn new(driver: &Driver, handle: Handle, id: u64) -> Result<Self, Failure> {
        let device = get(|device| driver.context_device(device))?;
        let attribute =
            |attribute| get(|value| driver.device_attribute(value, attribute, device)).map(i32::cast_unsigned);
        let architecture = attribute(sys::DEVICE_MAJOR)? * 10 + attribute(sys::DEVICE_MINOR)?;
        let clock = Clock::Nanoseconds { cycles_per_nanosecond: f64::from(attribute(sys::DEVICE_CLOCK_RATE)?) / 1e6 };
        let stream = get(|stream| driver.create_stream(stream, sys::STREAM_NON_BLOCKING))?;
        let new_event = || get(|event| driver.create_event(event, 0));
        let events = (0..FIRST_EVENTS).map(|_| new_event()).collect::<Result<_, _>>()?;
        let anchor = new_event()?;
        driver.record_event(anchor, stream)?;
        driver.synchronize_stream(stream)?;
        Ok(Self {
            handle,
            id,
            gpu: Gpu { architecture: format!("sm_{architecture}"), index: device as u32, wave_size: 32, clock },
            architecture,
            multiprocessors: attribute(sys::DEVICE_MULTIPROCESSORS)?,
            stream,
            kernels: Mutex::default(),
            rings: OnceLock::new(),
            callbacks: OnceLock::new(),
            cloning: Mutex::default(),
            tails: Tails::new(id),
            events: Mutex::new(events),
            anchor: Mutex::new((anchor, process::now())),
        })
    }

    /// An event, which must be given back. This context must be current.
    pub fn event(&self, driver: &Driver) -> Result<Handle, Failure> {
        let spare = lock(&self.events).pop();
        spare.map_or_else(|| get(|event| driver.create_event(event, 0)), Ok)
    }

    /// Records an event, which must be given back.
    pub fn mark(&self, driver: &Driver, stream: Handle) -> Option<Handle> {
        let event = self.event(driver).ok()?;
        driver.record_event(event, stream).inspect_err(|_| self.give_back(event)).ok().map(|()| event)
    }

    pub fn give_back(&self, event: Handle) {
        lock(&self.events).push(event);
    }

    /// The times of two events that have happened. It takes `start` over.
    pub fn timing(&self, driver: &Driver, launched: u64, mut start: Handle, end: Handle) -> Option<Timing> {
        let between = |start, end| get(|milliseconds| driver.elapsed(milliseconds, start, end)).ok();
        let mut anchor = lock(&self.anchor);
        let timing = between(anchor.0, start).zip(between(start, end)).map(|(since, took)| {
            let started = anchor.1.saturating_add_signed(nanoseconds(since)).max(launched);
            if since > MAX_ANCHOR_MILLISECONDS {
                start = std::mem::replace(&mut *anchor, (start, started)).0;
            }
            Timing { launched, start: started, end: started.saturating_add_signed(nanoseconds(took)) }
        });
        self.give_back(start);
        timing
    }

    /// The kernel that the program means by a `CUfunction` or a `CUkernel`.
    pub fn kernel(&self, session: &Session, handle: Handle) -> Result<Arc<Kernel>, Failure> {
        if let Some(kernel) = lock(&self.kernels).get(&handle) {
            return Ok(kernel.clone());
        }
        let _entered = session.driver.enter(self.handle)?;
        let kernel = match get(|function| session.driver.kernel_function(function, handle)) {
            Ok(function) if function != handle => {
                images::adopt_function(session, function, handle);
                self.kernel(session, function)?
            }
            _ => Arc::new(Kernel::new(session, &self.gpu, handle)?),
        };
        Ok(lock(&self.kernels).entry(handle).or_insert(kernel).clone())
    }

    /// Forgets the kernels whose image `is_gone`, and gives each once.
    pub fn remove_kernels(&self, is_gone: impl Fn(&Arc<Image>) -> bool) -> Vec<Arc<Kernel>> {
        let mut kernels = lock(&self.kernels);
        let gone = kernels.extract_if(|_, kernel| kernel.image.as_ref().is_some_and(&is_gone));
        // A kernel is listed under its function, and perhaps under its `CUkernel` too.
        gone.filter(|(handle, kernel)| *handle == kernel.function).map(|(_, kernel)| kernel).collect()
    }

    /// Makes the rings, unless that has been tried. It loads a module, so this context must be current and idle.
    pub fn open_rings(&self, session: &Session) {
        self.rings.get_or_init(|| Rings::new(session, self.architecture, self.stream).map(Arc::new));
    }

    pub fn rings(&self) -> Outcome<&Arc<Rings>> {
        Ok(self.rings.get().ok_or("there are no rings")?.as_ref()?)
    }
}
