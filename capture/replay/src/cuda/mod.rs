//! An NVIDIA card as a [`Device`], beneath the driver API. After a kernel has faulted, no call succeeds.

mod files;
mod launch;
mod layout;
mod memory;
mod sys;

use std::ffi::{CString, OsStr};
use std::time::Duration;

use anyhow::{Context, bail};
use omniprobe_capture::{AllocationKind, Capture, Description, Launch, Pages, Symbol};
use omniprobe_transport::text;

pub use self::files::kernels;
use self::launch::Prepared;
pub use self::layout::Layout;
use self::memory::Memory;
use self::sys::{Driver, Handle, get};
use crate::addresses;
use crate::code::Code;
use crate::device::{Device, DeviceMemory, Fault, Module};

/// How long the stream is held while a launch and its events are queued, so that the host's part is not timed.
const QUEUEING_TIME: Duration = Duration::from_millis(1);

pub struct Cuda {
    memory: Memory,
    /// Those before and after the kernel.
    events: [Handle; 2],
    /// What the captured variables held when they were loaded, once that is known.
    initial: Option<Pages>,
    loaded: Option<(Code, Handle)>,
    prepared: Option<Prepared>,
    has_moved_host_memory: bool,
}

impl Cuda {
    /// This process has taken the `layout`.
    pub fn new(library: &OsStr, description: &Description, layout: Layout, saved: &Pages) -> anyhow::Result<Self> {
        let driver = Driver::open(library, &description.architecture)?;
        // The driver notes which addresses are free when it starts, and gives none of the others later.
        // SAFETY: those ranges only kept others out.
        layout.reservations.iter().try_for_each(|range| unsafe { addresses::give_back(range) })?;
        let device = find_device(&driver, &description.architecture)?;
        layout.reservations.iter().try_for_each(|range| memory::reserve(&driver, range))?;
        driver.push_context(get(|context| driver.retain_context(context, device))?)?;
        let is_on_device = |start: u64| layout.on_device.iter().any(|range| range.contains(&start));
        let has_moved_host_memory =
            description.allocations.iter().any(|it| it.kind == AllocationKind::Host && is_on_device(it.start));
        let memory = Memory::new(driver, device, layout, saved)?;
        let event = || get(|event| memory.driver.create_event(event, 0));
        let events = [event()?, event()?];
        Ok(Self { memory, events, initial: None, loaded: None, prepared: None, has_moved_host_memory })
    }

    fn load_file(&self, file: &[u8]) -> anyhow::Result<Handle> {
        // PTX must end with NUL, and the driver may read any file again when it loads a function lazily.
        let file = [file, &[0]].concat().leak();
        // SAFETY: the file lasts as long as the process, which is here to run it, whatever it holds.
        get(|module| unsafe { self.memory.driver.load_module(module, file.as_ptr()) }).map_err(|failure| {
            anyhow::anyhow!("the driver does not load it ({}); compile it for this GPU, without -rdc", failure.name)
        })
    }

    /// `None` for one that the driver keeps to itself.
    fn variable(&self, module: Handle, name: &str) -> Option<Symbol> {
        let symbol = CString::new(text::to_bytes(name)).ok()?;
        // SAFETY: the name ends with NUL.
        let found =
            get(|(start, bytes): &mut _| unsafe { self.memory.driver.variable(start, bytes, module, symbol.as_ptr()) });
        found.ok().map(|(start, bytes)| Symbol::new(name.into(), start, bytes))
    }

    /// `fresh` is the captured file, which nothing has run in. Only a loader knows the initial values that PTX gives.
    fn initial_values(&self, description: &Description, fresh: Handle) -> anyhow::Result<Pages> {
        let mut initial = Pages::default();
        for captured in &description.variables {
            let Some(loaded) = self.variable(fresh, &captured.name) else { continue };
            let mut bytes = vec![0; loaded.bytes.min(captured.bytes) as usize];
            self.memory.download(loaded.start, &mut bytes)?;
            initial.write(captured.start, &bytes);
        }
        Ok(initial)
    }
}

/// Starts the driver, and gives the first GPU of this `architecture`.
fn find_device(driver: &Driver, architecture: &str) -> anyhow::Result<i32> {
    driver.init(0).with_context(|| format!("the capture needs an {architecture}, and NVIDIA's driver finds no GPU"))?;
    let mut others = Vec::new();
    for ordinal in 0..get(|count| driver.device_count(count))? {
        let device = get(|device| driver.device(device, ordinal))?;
        let attribute = |attribute| get(|value| driver.device_attribute(value, attribute, device));
        let name = format!("sm_{}{}", attribute(sys::DEVICE_MAJOR)?, attribute(sys::DEVICE_MINOR)?);
        if name == architecture {
            return Ok(device);
        }
        others.push(name);
    }
    bail!("the capture is for {architecture}, which is not among this machine's GPUs ({})", others.join(", "))
}

extern "C" fn hold_stream(_: usize) {
    std::thread::sleep(QUEUEING_TIME);
}

impl Device for Cuda {
    fn memory(&mut self) -> &mut dyn DeviceMemory {
        &mut self.memory
    }

    fn load(&mut self, capture: &Capture, code: Code) -> anyhow::Result<Module> {
        let (description, module) = (&capture.description, self.load_file(&code.bytes)?);
        let (driver, symbol) = (&self.memory.driver, CString::new(text::to_bytes(&code.symbol))?);
        // SAFETY: the name ends with NUL.
        let function = get(|function| unsafe { driver.function(function, module, symbol.as_ptr()) })
            .context("its code lacks the kernel")?;
        driver.load_function(function)?;

        let names = files::listing(description, &code.bytes).variables;
        let variables = Vec::from_iter(names.iter().filter_map(|name| self.variable(module, name)));
        let initial = match self.initial.take() {
            Some(known) => known,
            None if code.bytes == capture.code || description.variables.is_empty() => {
                self.initial_values(description, module)?
            }
            None => self.initial_values(description, self.load_file(&capture.code)?)?,
        };
        self.memory.add_variables(variables.iter().map(|it| it.start..it.start + it.bytes));
        (self.initial, self.loaded) = (Some(initial.clone()), Some((code, function)));
        Ok(Module { variables, initial, ..Module::default() })
    }

    fn prepare(&mut self, description: &Description, launch: &Launch, arguments: &[u8]) -> anyhow::Result<()> {
        let (code, function) = self.loaded.as_ref().context("no kernel has been loaded")?;
        self.prepared = Some(Prepared::new(&self.memory.driver, (code, *function), description, launch, arguments)?);
        Ok(())
    }

    fn run(&mut self) -> anyhow::Result<u64> {
        let (Memory { driver, stream, .. }, [start, end]) = (&self.memory, self.events);
        let prepared = self.prepared.as_ref().context("no kernel has been loaded")?;
        driver.call_host(*stream, hold_stream, 0)?;
        driver.record_event(start, *stream)?;
        if let Err(failure) = prepared.submit(driver, *stream) {
            bail!("the driver refuses to launch it in this shape ({})", failure.name);
        }
        if let Err(failure) = driver.record_event(end, *stream).and_then(|()| driver.synchronize(*stream)) {
            let what =
                if failure.status == sys::ILLEGAL_ADDRESS { "used an address outside the memory" } else { "stopped" };
            bail!(Fault(format!("it {what} ({})", failure.name)));
        }
        Ok((f64::from(get(|milliseconds| driver.elapsed(milliseconds, start, end))?) * 1e6).round() as u64)
    }

    fn notes(&self) -> Vec<String> {
        let moved =
            "pinned host memory is replayed as device memory, which is faster, since the two share a reservation";
        self.has_moved_host_memory.then(|| moved.into()).into_iter().collect()
    }
}
