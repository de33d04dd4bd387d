//! Patches the module of a kernel that is chosen and has no clone, and restores it for a launch that is not chosen.
//!
//! Both wait for every running kernel, as loading a module does. So, like [`cloning`](super::cloning), they first make
//! sure that the context is idle.
//!
//! A patched kernel needs more registers, and a graph's node keeps the number that it was made with. So before a node
//! runs patched code it is made again, and the module of a node that cannot be is barred from patching.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use omniprobe_instrument::ptx::{abi, patch};

use super::driver::Outcome;
use super::kernel::Kernel;
use super::patch::{Hold, LoadedPatch};
use super::queue::Queue;
use super::sanitizer::Sanitizer;
use super::session::Session;
use super::subscription::{self, Module};
use super::{assemble, pending, routines};
use crate::core::guard::lock;

const BUSY: &str = "other kernels keep running, and may be waiting for it; launch it once while the device is idle";

const BARRED: &str = "a kernel of its module is in a CUDA graph whose nodes cannot be changed";
const ALL_BARRED: &str = "the program has a CUDA graph whose kernels are not all known, and a patch could break those";

/// Held for each call that patches.
static PATCHING: Mutex<()> = Mutex::new(());
static IS_ALL_BARRED: AtomicBool = AtomicBool::new(false);

/// While this lives, no other thread patches or restores a module.
pub struct Standstill(#[expect(dead_code)] MutexGuard<'static, ()>);

impl Standstill {
    /// `None` if there can be no patches.
    pub fn begin() -> Option<Self> {
        matches!(subscription::sanitizer(), Some(Ok(_))).then(|| Self(lock(&PATCHING)))
    }

    /// Restores `module` for good, even if that means waiting for running kernels.
    pub fn bar(&self, module: &Module) {
        module.is_barred.store(true, Ordering::Relaxed);
        if let (true, Some(Ok(sanitizer))) =
            (module.is_patched.swap(false, Ordering::Relaxed), subscription::sanitizer())
        {
            let _ = sanitizer.unpatch(module.handle);
        }
    }

    pub fn bar_all(&self) {
        IS_ALL_BARRED.store(true, Ordering::Relaxed);
        subscription::modules().iter().for_each(|module| self.bar(module));
    }
}

/// Bars `modules`, once the dispatches that need their patches have had the time to end.
pub fn bar(session: &Session, modules: &[Arc<Module>]) {
    if modules.iter().any(|module| module.users.load(Ordering::Relaxed) > 0) {
        pending::wait_briefly(session);
    }
    Standstill::begin().inspect(|standstill| modules.iter().for_each(|module| standstill.bar(module)));
}

fn check_allowed(module: &Module) -> Outcome<()> {
    match (IS_ALL_BARRED.load(Ordering::Relaxed), module.is_barred.load(Ordering::Relaxed)) {
        (true, _) => Err(ALL_BARRED.into()),
        (_, true) => Err(BARRED.into()),
        _ => Ok(()),
    }
}

/// Makes `kernel` call the probes for as long as the hold is kept. The context must be current.
pub fn patch(session: &Session, queue: &Queue, kernel: &Kernel) -> Outcome<(Arc<LoadedPatch>, Hold)> {
    let sanitizer = subscription::sanitizer().ok_or("--no-patching was given")??;
    if queue.context.architecture < abi::OLDEST_ARCHITECTURE {
        return Err(format!("probes need sm_{} or later", abi::OLDEST_ARCHITECTURE));
    }
    let module = kernel.code.as_ref().ok_or("the Sanitizer API did not see its module being loaded")?;
    check_allowed(module)?;
    let loaded = loaded(session, sanitizer, queue, kernel, module)?;
    let (hold, is_patched) = {
        let _patching = lock(&PATCHING);
        (Hold::new(module), module.is_patched.load(Ordering::Relaxed))
    };
    if !is_patched && !loaded.patch.sites.sites.is_empty() {
        pending::wait_until_idle(session, queue).map_err(|_| BUSY)?;
        let _patching = lock(&PATCHING);
        check_allowed(module)?;
        if !module.is_patched.load(Ordering::Relaxed) {
            let calls = patch::CALLBACKS.iter().flat_map(|it| it.instructions.iter().map(|&kind| (kind, it.name())));
            subscription::follow_launches(sanitizer)?;
            sanitizer.patch(module.handle, calls)?;
            module.is_patched.store(true, Ordering::Relaxed);
            routines::forget();
        }
    }
    kernel.announce_sites(|| Arc::new(loaded.patch.sites.clone()));
    Ok((loaded, hold))
}

fn loaded(
    session: &Session,
    sanitizer: &Sanitizer,
    queue: &Queue,
    kernel: &Kernel,
    module: &Module,
) -> Outcome<Arc<LoadedPatch>> {
    let context = &queue.context;
    if context.callbacks.get().is_none() {
        pending::wait_until_idle(session, queue).map_err(|_| BUSY)?;
        let _patching = lock(&PATCHING);
        context.open_rings(session);
        context
            .callbacks
            .get_or_init(|| assemble::load_callbacks(session, sanitizer, context.handle, context.architecture));
    }
    context.callbacks.wait().clone()?;
    let load =
        || LoadedPatch::load(session, sanitizer, context.rings()?, module, kernel.symbol(), context.architecture);
    kernel.patch.get_or_init(|| load().map(Arc::new)).clone()
}

/// Takes the patches out of `kernel`'s module if it can, and so out of the context's others.
/// Says whether the kernel now runs at its own speed.
pub fn restore(session: &Session, queue: &Queue, kernel: &Kernel) -> bool {
    let Some(module) = kernel.code.as_ref().filter(|module| module.is_patched.load(Ordering::Relaxed)) else {
        return true;
    };
    let Ok(_entered) = session.driver.enter(queue.context.handle) else { return false };
    let (Some(Ok(sanitizer)), Ok(())) = (subscription::sanitizer(), pending::wait_until_idle(session, queue)) else {
        return false;
    };
    let _patching = lock(&PATCHING);
    let mut patched = subscription::modules();
    patched.retain(|other| {
        let is_idle = other.context == module.context && other.users.load(Ordering::Relaxed) == 0;
        if is_idle && other.is_patched.load(Ordering::Relaxed) && sanitizer.unpatch(other.handle).is_ok() {
            other.is_patched.store(false, Ordering::Relaxed);
        }
        other.is_patched.load(Ordering::Relaxed)
    });
    if patched.is_empty() {
        subscription::ignore_launches(sanitizer);
    }
    !module.is_patched.load(Ordering::Relaxed)
}
