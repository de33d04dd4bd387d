//! Makes and loads clones, and chooses the one for a launch.
//!
//! Loading a module waits for every running kernel, and one of those may be waiting for the very launch that needs the
//! module. So nothing is loaded until the context is idle, and a small module's kernels are all cloned at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use omniprobe_instrument::ptx::abi::{self, Counters};
use omniprobe_instrument::ptx::{KernelClone, Options, Program};
use omniprobe_transport::SiteTable;

use super::contexts::Context;
use super::driver::{Driver, Outcome, get};
use super::kernels::{self, Kernel};
use super::pending::Queue;
use super::rings::Rings;
use super::sources::Built;
use super::sys::{self, Handle, Shape};
use super::{Session, allocations, compile};
use crate::guard::{lock, shielded};

/// A module is small if it has no more kernels than this, with no more PTX than this.
const BATCH_KERNELS: usize = 64;
const BATCH_BYTES: usize = 512 << 10;
const REGISTERS_PER_SM: u32 = 1 << 16;
const MAX_BLOCKS_PER_SM: u64 = 32;

pub struct Clone {
    pub function: Handle,
    pub sites: Arc<SiteTable>,
    pub counters: Counters,
    module: Handle,
    variables: Vec<u64>,
    /// The values of [`sys::FUNCTION_SETTINGS`] that were last copied from the original.
    settings: Mutex<[Option<u32>; sys::FUNCTION_SETTINGS.len()]>,
}

/// An index into [`Kernel::clones`].
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Roomy = 0,
    Tight = 1,
}

/// The clone to launch in `kernel`'s place. The context must be current.
pub fn choose(session: &'static Session, queue: &Queue, kernel: &Arc<Kernel>, shape: Shape) -> Outcome<Arc<Clone>> {
    let (driver, context) = (&session.driver, &queue.context);
    let blocks = shape.grid.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
    let threads = shape.block.iter().fold(1u32, |product, &size| product.saturating_mul(size));
    let per_sm = blocks.div_ceil(context.multiprocessors.max(1).into());
    let runs_at_once = |function| {
        let resident =
            get(|resident| driver.occupancy(resident, function, threads as i32, shape.shared_bytes as usize));
        resident.is_ok_and(|resident| resident as u64 >= per_sm)
    };
    // Blocks that all run at once may wait for each other, so those of the clone must too.
    let must_run_at_once = (2..=MAX_BLOCKS_PER_SM).contains(&per_sm) && runs_at_once(kernel.function);
    for fit in [Fit::Roomy, Fit::Tight] {
        let clone = prepared(session, queue, kernel, fit)?;
        clone.copy_settings(driver, kernel.function);
        if !must_run_at_once || runs_at_once(clone.function) {
            return Ok(clone);
        }
    }
    Err("all its blocks run at once and may wait for each other, but those of its clone would not fit".into())
}

fn prepared(session: &'static Session, queue: &Queue, kernel: &Arc<Kernel>, fit: Fit) -> Outcome<Arc<Clone>> {
    let (context, slot) = (&*queue.context, &kernel.clones[fit as usize]);
    if let Some(known) = slot.get() {
        return known.clone();
    }
    let _cloning = lock(&context.cloning);
    if slot.get().is_none() {
        match source(session, context, kernel) {
            Err(why) => drop(slot.set(Err(why))),
            Ok(program) => {
                session.pending.wait_until_idle(session, queue)?;
                let siblings =
                    if fit == Fit::Roomy { siblings(session, context, kernel, &program) } else { Vec::new() };
                make(session, context, &program, &[vec![kernel.clone()], siblings].concat(), fit);
            }
        }
    }
    slot.get_or_init(|| Err("omniprobe failed while making its clone; please report this".into())).clone()
}

fn source(session: &Session, context: &Context, kernel: &Kernel) -> Outcome<Arc<Program>> {
    if context.architecture < abi::OLDEST_ARCHITECTURE {
        return Err(format!("probes need sm_{} or later", abi::OLDEST_ARCHITECTURE));
    }
    let image = kernel.image.as_ref().ok_or("it was loaded by a call that omniprobe does not see")?;
    let attribute = |attribute| session.driver.attribute(kernel.function, attribute);
    image.program(Built {
        source: attribute(sys::FUNCTION_PTX_VERSION)?,
        machine: attribute(sys::FUNCTION_BINARY_VERSION)?,
    })
}

/// The other wanted kernels of a small module.
fn siblings(session: &Session, context: &Context, kernel: &Kernel, program: &Program) -> Vec<Arc<Kernel>> {
    let names: Vec<_> = program.kernels().collect();
    if names.len() > BATCH_KERNELS || names.iter().map(|(_, bytes)| bytes).sum::<usize>() > BATCH_BYTES {
        return Vec::new();
    }
    let find = |name| kernels::find(session, context, session.driver.function(kernel.module, name).ok()?).ok();
    let others =
        names.into_iter().filter(|(name, _)| *name != kernel.description.symbol).filter_map(|(name, _)| find(name));
    others.filter(|other| other.known.wanted.is_ok() && other.clones[Fit::Roomy as usize].get().is_none()).collect()
}

/// Compiles on all cores, and then loads.
fn make(session: &Session, context: &Context, program: &Program, kernels: &[Arc<Kernel>], fit: Fit) {
    let (next, built) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        let Ok(_entered) = session.driver.enter(context.handle) else { return };
        while let Some(kernel) = kernels.get(next.fetch_add(1, Ordering::Relaxed)) {
            let outcome = shielded(|| build(session, context, program, kernel, fit));
            lock(&built).extend(outcome.map(|outcome| (kernel, outcome)));
        }
    };
    let rings = std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(kernels.len() + 1) {
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        let rings = context.rings.get_or_init(|| Rings::new(session, context));
        work();
        rings
    });
    for (kernel, outcome) in lock(&built).drain(..) {
        let loaded = outcome.and_then(|(clone, cubin)| load(session, context, rings.as_ref()?, kernel, clone, &cubin));
        let _ = kernel.clones[fit as usize].set(loaded.map(Arc::new));
    }
}

fn build(
    session: &Session,
    context: &Context,
    program: &Program,
    kernel: &Kernel,
    fit: Fit,
) -> Outcome<(KernelClone, Vec<u8>)> {
    let attribute = |attribute| session.driver.attribute(kernel.function, attribute);
    // Registers are given out in eights, and to four warps at a time.
    let max_registers = match fit {
        Fit::Roomy => REGISTERS_PER_SM / attribute(sys::FUNCTION_MAX_THREADS)?.max(1).next_multiple_of(128) / 8 * 8,
        Fit::Tight => attribute(sys::FUNCTION_REGISTERS)?.next_multiple_of(8),
    };
    let (probes, count, max_registers) = (session.probes(), session.counts(), max_registers.clamp(32, 255));
    let options = Options { probes, count, scope: &session.scope, max_registers };
    let clone = program.clone_kernel(&kernel.description.symbol, &options).map_err(|error| error.to_string())?;
    let cubin = compile::compile(session, context, &clone.ptx, clone.max_registers)?;
    Ok((clone, cubin))
}

fn load(
    session: &Session,
    context: &Context,
    rings: &Rings,
    kernel: &Kernel,
    clone: KernelClone,
    cubin: &[u8],
) -> Outcome<Clone> {
    let driver = &session.driver;
    let mut variables = Vec::new();
    for name in &clone.variables {
        let missing = |_| format!("the driver does not give the address of its variable {name}");
        let (address, bytes) = driver.variable(kernel.module, name).map_err(missing)?;
        allocations::add_variable(session, address, bytes as u64, name);
        variables.push(address);
    }
    let module = compile::load(driver, cubin)?;
    // The linker drops the table from a clone that has no use for it.
    if let Ok((table, _)) = driver.variable(module, abi::LINK_SYMBOL) {
        context.upload(driver, table, &[bytemuck::bytes_of(&rings.link), bytemuck::cast_slice(&variables)].concat())?;
    } else if !clone.sites.sites.is_empty() || !variables.is_empty() {
        return Err("its clone has lost the table of addresses".into());
    }
    let mut sites = clone.sites;
    for place in sites.sites.iter_mut().flat_map(|site| std::iter::once(&mut site.location).chain(&mut site.inlined_at))
    {
        place.function = omniprobe_codeobj::demangle(&place.function);
    }
    let function = driver.function(module, &kernel.description.symbol)?;
    Ok(Clone {
        function,
        sites: Arc::new(sites),
        counters: clone.counters,
        module,
        variables,
        settings: Mutex::default(),
    })
}

impl Clone {
    /// The program may change the original's attributes between launches. If one cannot be set and it matters, the
    /// clone's launch fails, and the original runs.
    fn copy_settings(&self, driver: &Driver, original: Handle) {
        for (attribute, copied) in sys::FUNCTION_SETTINGS.into_iter().zip(&mut *lock(&self.settings)) {
            let value = driver.attribute(original, attribute).ok();
            if let Some(value) = value.filter(|_| std::mem::replace(copied, value) != value)
                && driver.attribute(self.function, attribute).ok() != Some(value)
            {
                let _ = driver.set_function_attribute(self.function, attribute, value.cast_signed());
            }
        }
    }
}

/// The driver lets a clone that is still running end first, as it does for the program's own module.
pub fn unload(session: &Session, context: &Context, kernel: &Kernel) {
    for clone in kernel.clones.iter().filter_map(|slot| slot.get()?.as_ref().ok()) {
        clone.variables.iter().for_each(|&address| _ = allocations::remove(session, address, 1));
        if let Ok(_entered) = session.driver.enter(context.handle) {
            let _ = session.driver.unload_module(clone.module);
        }
    }
}
