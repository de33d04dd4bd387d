//! The contexts that kernels run in, from their first launch until they are destroyed.

use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_transport::{Clock, Gpu, Timing};
use rustc_hash::FxHashMap;

use super::driver::{Driver, Failure, Outcome, get};
use super::images::Image;
use super::kernels::Kernel;
use super::rings::{Rings, Spare};
use super::sys::{self, Handle};
use super::{Original, Session, allocations, clones};
use crate::guard::lock;
use crate::process;

/// Made ahead, since making one costs more than recording it.
const FIRST_EVENTS: usize = 256;
/// The driver gives times between events as 32-bit floats, so they must stay short to be exact.
const MAX_ANCHOR_MILLISECONDS: f32 = 1000.0;

pub struct Context {
    pub handle: Handle,
    pub gpu: Gpu,
    pub architecture: u32,
    pub multiprocessors: u32,
    /// Ours. It waits for no other.
    pub stream: Handle,
    /// By the handles that the program launches them with.
    pub kernels: Mutex<FxHashMap<Handle, Arc<Kernel>>>,
    pub rings: OnceLock<Outcome<Rings>>,
    /// Held while clones are made.
    pub cloning: Mutex<()>,
    events: Mutex<Vec<Handle>>,
    /// An event, and the host's time when it happened.
    anchor: Mutex<(Handle, u64)>,
}

#[derive(Default)]
pub struct Contexts {
    /// By id, since a primary context keeps its handle through a reset.
    live: FxHashMap<u64, Arc<Context>>,
    /// Each device's primary context, and how often it is retained.
    primaries: FxHashMap<i32, (Handle, u32)>,
    /// The rings of destroyed contexts.
    pub spare_rings: Vec<Spare>,
}

/// What is known of `handle`, which must be current.
pub fn current(session: &Session, handle: Handle) -> Result<Arc<Context>, Failure> {
    let id = get(|id| session.driver.context_id(handle, id))?;
    let mut contexts = lock(&session.contexts);
    if let Some(context) = contexts.live.get(&id) {
        return Ok(context.clone());
    }
    let context = Arc::new(Context::new(&session.driver, handle)?);
    contexts.live.insert(id, context.clone());
    Ok(context)
}

impl Context {
    fn new(driver: &Driver, handle: Handle) -> Result<Self, Failure> {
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
            gpu: Gpu { architecture: format!("sm_{architecture}"), index: device as u32, wave_size: 32, clock },
            architecture,
            multiprocessors: attribute(sys::DEVICE_MULTIPROCESSORS)?,
            stream,
            kernels: Mutex::default(),
            rings: OnceLock::new(),
            cloning: Mutex::default(),
            events: Mutex::new(events),
            anchor: Mutex::new((anchor, process::now())),
        })
    }

    /// Records an event, which must be given back.
    pub fn mark(&self, driver: &Driver, stream: Handle) -> Option<Handle> {
        let spare = lock(&self.events).pop();
        let event = spare.or_else(|| get(|event| driver.create_event(event, 0)).ok())?;
        driver.record_event(event, stream).inspect_err(|_| self.give_back(event)).ok().map(|()| event)
    }

    pub fn give_back(&self, event: Handle) {
        lock(&self.events).push(event);
    }

    /// The times of two events that have happened. It takes `start` over.
    pub fn timing(&self, driver: &Driver, launched: u64, mut start: Handle, end: Handle) -> Option<Timing> {
        let between = |start, end| get(|milliseconds| driver.elapsed(milliseconds, start, end)).ok();
        let nanoseconds = |milliseconds: f32| (f64::from(milliseconds) * 1e6).round() as i64;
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

    /// Copies `data` to the device, and waits for that alone.
    pub fn upload(&self, driver: &Driver, address: u64, data: &[u8]) -> Result<(), Failure> {
        // SAFETY: the data outlives the copy.
        unsafe { driver.upload(address, data.as_ptr(), data.len(), self.stream) }?;
        driver.synchronize_stream(self.stream)
    }
}

/// Forgets the kernels of an image that is being unloaded, and unloads their clones.
pub fn forget_image(session: &Session, image: &Arc<Image>) {
    let contexts: Vec<_> = lock(&session.contexts).live.values().cloned().collect();
    for context in contexts {
        let is_its = |kernel: &Kernel| kernel.image.as_ref().is_some_and(|own| Arc::ptr_eq(own, image));
        let gone: Vec<_> = lock(&context.kernels).extract_if(|_, kernel| is_its(kernel)).collect();
        // A kernel is listed under its function, and perhaps under its `CUkernel` too.
        for (_, kernel) in gone.iter().filter(|(handle, kernel)| *handle == kernel.function) {
            clones::unload(session, &context, kernel);
        }
    }
}

pub fn retained(session: &Session, device: i32, handle: Handle) -> Option<()> {
    let mut contexts = lock(&session.contexts);
    let primary = contexts.primaries.entry(device).or_default();
    *primary = (handle, primary.1 + 1);
    Some(())
}

pub fn release(session: &'static Session, device: i32, original: &Original) -> Option<()> {
    let mut contexts = lock(&session.contexts);
    let (handle, retains) = contexts.primaries.get_mut(&device)?;
    *retains = retains.saturating_sub(1);
    let handle = (*retains == 0).then_some(*handle)?;
    drop(contexts);
    // The runtime may hold a reference that we have not seen.
    let is_gone =
        || matches!(get(|(flags, active): &mut _| session.driver.primary_state(device, flags, active)), Ok((_, 0)));
    close(session, handle, || original.run() == sys::SUCCESS && is_gone())
}

pub fn reset(session: &'static Session, device: i32, original: &Original) -> Option<()> {
    let handle = lock(&session.contexts).primaries.get(&device)?.0;
    destroy(session, handle, original)
}

pub fn destroy(session: &'static Session, handle: Handle, original: &Original) -> Option<()> {
    close(session, handle, || original.run() == sys::SUCCESS)
}

/// Reports what ran in a context before `destroy` takes its events and memory away.
fn close(session: &'static Session, handle: Handle, destroy: impl FnOnce() -> bool) -> Option<()> {
    let id = get(|id| session.driver.context_id(handle, id)).ok()?;
    let context = lock(&session.contexts).live.get(&id).cloned();
    if let Some(context) = &context {
        session.pending.finish(session, Some(context), "its context was destroyed while it ran");
    }
    destroy().then_some(())?;
    allocations::remove_context(session, handle);
    let mut contexts = lock(&session.contexts);
    contexts.live.remove(&id);
    contexts.spare_rings.extend(context?.rings.get()?.as_ref().ok()?.spare());
    Some(())
}
