//! Makes clones, and chooses the one for a launch.
//!
//! Loading a module waits for every running kernel, and one of those may be waiting for the very launch that needs the
//! module. So nothing is loaded until the context is idle, and a small module's kernels are all cloned at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use omniprobe_instrument::ptx::{KernelClone, Options, Program, abi};

use super::clone::LoadedClone;
use super::context::Context;
use super::driver::{Outcome, get};
use super::kernel::Kernel;
use super::queue::Queue;
use super::session::Session;
use super::sources::Built;
use super::sys::{self, Shape};
use super::{compile, pending};
use crate::core::guard::{lock, shielded};

/// A module is small if it has no more kernels than this, with no more PTX than this.
const BATCH_KERNELS: usize = 64;
const BATCH_BYTES: usize = 512 << 10;
const REGISTERS_PER_SM: u32 = 1 << 16;
/// Triton gives each thread many elements, and with none to spare the probes would make those spill.
const TRITON_SPARE_REGISTERS: u32 = 16;
const MAX_BLOCKS_PER_SM: u64 = 32;

/// An index into [`Kernel::clones`].
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Roomy = 0,
    Tight = 1,
}

/// The clone to launch in `kernel`'s place. The context must be current.
pub fn choose(session: &Session, queue: &Queue, kernel: &Arc<Kernel>, shape: Shape) -> Outcome<Arc<LoadedClone>> {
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
            kernel.announce_sites(|| clone.sites.clone());
            return Ok(clone);
        }
    }
    Err("all its blocks run at once and may wait for each other, but those of its clone would not fit".into())
}

fn prepared(session: &Session, queue: &Queue, kernel: &Arc<Kernel>, fit: Fit) -> Outcome<Arc<LoadedClone>> {
    let (context, slot) = (&*queue.context, &kernel.clones[fit as usize]);
    if let Some(known) = slot.get() {
        return known.clone();
    }
    let _cloning = lock(&context.cloning);
    if slot.get().is_none() {
        match source(session, context, kernel) {
            Err(why) => drop(slot.set(Err(why))),
            Ok(program) => {
                pending::wait_until_idle(session, queue)?;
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
    let find = |name| context.kernel(session, session.driver.function(kernel.module, name).ok()?).ok();
    let others = names.into_iter().filter(|(name, _)| *name != kernel.symbol()).filter_map(|(name, _)| find(name));
    others.filter(|other| other.known.is_wanted() && other.clones[Fit::Roomy as usize].get().is_none()).collect()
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
    std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(kernels.len() + 1) {
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        context.open_rings(session);
        work();
    });
    for (kernel, outcome) in lock(&built).drain(..) {
        let loaded = outcome.and_then(|(clone, cubin)| {
            LoadedClone::load(session, context.rings()?, kernel.module, kernel.symbol(), clone, &cubin)
        });
        let _ = kernel.clones[fit as usize].set(loaded.map(Arc::new));
    }
}

/// The most that each of an SM's `threads` can have. They are given out in eights, and to four warps at a time.
fn registers_for(threads: u32) -> u32 {
    REGISTERS_PER_SM / threads.max(1).next_multiple_of(128) / 8 * 8
}

fn build(
    session: &Session,
    context: &Context,
    program: &Program,
    kernel: &Kernel,
    fit: Fit,
) -> Outcome<(KernelClone, Vec<u8>)> {
    let attribute = |attribute| session.driver.attribute(kernel.function, attribute);
    let largest_block = attribute(sys::FUNCTION_MAX_THREADS)?;
    let own = attribute(sys::FUNCTION_REGISTERS)?.max(1).next_multiple_of(8);
    let spare = if kernel.known.description.variant.is_some() { TRITON_SPARE_REGISTERS } else { 0 };
    let max_registers = match fit {
        // Counting probes wait for each other's results, so more warps are worth more than the registers that spill.
        Fit::Roomy if session.counts() => {
            registers_for(REGISTERS_PER_SM / (own + spare) / 128 * 128).min(registers_for(largest_block))
        }
        Fit::Roomy => registers_for(largest_block),
        Fit::Tight => own,
    };
    let (probes, count, max_registers) = (session.probes(), session.counts(), max_registers.clamp(32, 255));
    let options = Options { probes, count, scope: &session.scope, max_registers };
    let clone = program.clone_kernel(kernel.symbol(), &options).map_err(|error| error.to_string())?;
    let cubin = compile::compile(session, context.architecture, &clone.ptx, clone.max_registers)?;
    Ok((clone, cubin))
}
