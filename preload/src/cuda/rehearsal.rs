//! An NVIDIA card as the stage of a [rehearsal](crate::core::rehearsal).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omniprobe_capture::Allocation;
use omniprobe_instrument::ptx::Listing;

use super::arguments::Arguments;
use super::context::nanoseconds;
use super::driver::{Outcome, get};
use super::inventory::{self, Inventory};
use super::kernel::Kernel;
use super::queue::Queue;
use super::session::Session;
use super::sys::{self, Handle, Pointers, Status};
use super::{patching, pending, subscription};
use crate::core::rehearsal::Stage;

/// Of the functions that the driver supplies, this one ends the program, and so does no harm twice.
const ASSERTION: &str = "__assertfail";

/// A kernel gets a surface as a number, which says nothing of the memory behind it.
static HAS_SURFACES: AtomicBool = AtomicBool::new(false);

pub fn note_surface() {
    HAS_SURFACES.store(true, Relaxed);
}

pub struct Card<'a> {
    session: &'static Session,
    queue: &'a Queue,
    function: Handle,
    arguments: &'a Arguments,
    /// Makes the program's call with this function and these parameters.
    call: &'a dyn Fn(Handle, Pointers) -> Status,
    inventory: Inventory,
    /// The event before the kernel, once that has been launched.
    start: Option<Handle>,
}

impl<'a> Card<'a> {
    /// Waits until the context, which must be current, is idle.
    pub fn new(
        session: &'static Session,
        queue: &'a Queue,
        kernel: &Kernel,
        arguments: &'a Arguments,
        call: &'a dyn Fn(Handle, Pointers) -> Status,
    ) -> Outcome<Self> {
        let binary = kernel.image.as_ref().and_then(|image| image.binary()).ok_or("its code was not seen")?;
        let listing = Listing::read(binary, &queue.context.gpu.architecture);
        if !listing.kernels.contains(kernel.symbol()) {
            return Err("its code cannot be read".into());
        }
        if let Some(function) = listing.imports.iter().find(|&name| name != ASSERTION) {
            return Err(format!("its module calls {function}"));
        }
        if HAS_SURFACES.load(Relaxed) {
            return Err("the program has surfaces, which cannot be put back".into());
        }
        let variables = inventory::variables(session, kernel, listing);
        if let Some(managed) = variables.iter().find(|it| inventory::is_managed(session, it.start)) {
            return Err(format!("the host may be using its module's managed variable {}", managed.name));
        }
        let busy = "other work keeps the GPU busy";
        pending::wait_until_idle(session, queue).map_err(|_| busy)?;
        queue.wait(session, session.client.patience()).map(|end| queue.context.give_back(end)).map_err(|_| busy)?;
        if !patching::restore(session, queue, kernel) {
            return Err("its module is patched for another launch".into());
        }
        let inventory = Inventory::new(session, &variables, &[]);
        Ok(Self { session, queue, function: kernel.function, arguments, call, inventory, start: None })
    }
}

impl Drop for Card<'_> {
    fn drop(&mut self) {
        self.start.into_iter().for_each(|event| self.queue.context.give_back(event));
    }
}

impl Stage for Card<'_> {
    fn allocations(&self) -> Vec<Allocation> {
        self.inventory.allocations()
    }

    fn arguments(&self) -> &[u8] {
        self.arguments.block()
    }

    fn is_mapped(&self, address: u64) -> bool {
        get(|(start, bytes): &mut _| self.session.driver.address_range(start, bytes, address)).is_ok()
    }

    fn read(&mut self, start: u64, bytes: &mut [u8]) -> Outcome<()> {
        let (driver, stream) = (&self.session.driver, self.queue.context.stream);
        // SAFETY: the copy has ended before the buffer is given back.
        unsafe { driver.copy(bytes.as_mut_ptr(), start, bytes.len(), stream) }?;
        Ok(driver.synchronize_stream(stream)?)
    }

    fn write(&mut self, start: u64, bytes: &[u8]) -> Outcome<()> {
        let (driver, stream) = (&self.session.driver, self.queue.context.stream);
        // SAFETY: as for reading.
        unsafe { driver.upload(start, bytes.as_ptr(), bytes.len(), stream) }?;
        Ok(driver.synchronize_stream(stream)?)
    }

    fn launch(&mut self) -> Outcome<()> {
        let mut parameters = self.arguments.pointers();
        self.start =
            Some(self.queue.context.mark(&self.session.driver, self.queue.stream).ok_or("it cannot be timed")?);
        match subscription::launch_plainly(|| (self.call)(self.function, parameters.as_mut_ptr())) {
            sys::SUCCESS => Ok(()),
            status => Err(format!("the driver refused to launch it, with CUDA error {status}")),
        }
    }

    fn finish(&mut self) -> Outcome<u64> {
        let end = self.queue.wait(self.session, self.session.client.patience()).map_err(|why| format!("it {why}"))?;
        let start = self.start.ok_or("it was not launched")?;
        let took = get(|milliseconds| self.session.driver.elapsed(milliseconds, start, end));
        self.queue.context.give_back(end);
        Ok(nanoseconds(took?).max(0).cast_unsigned())
    }
}
