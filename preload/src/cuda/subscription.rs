//! What the Sanitizer API tells us: the machine code of each module, and the beginning of each launch.
//!
//! It must be subscribed to before the first context is created, and it keeps the driver's only subscription for
//! profilers until the process ends. So that is done only if kernels may have to be patched.

use std::cell::RefCell;
use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, RwLock, TryLockError};
use std::time::{Duration, Instant};

use omniprobe_instrument::ptx::toolkit::SANITIZER;
use omniprobe_transport::Probes;
use rustc_hash::FxHashMap;

use super::driver::{Outcome, get};
use super::sanitizer::{self, LaunchData, ModuleData, NodeData, Sanitizer};
use super::session::Session;
use super::sys::{self, Handle};
use crate::core::guard::{lock, shielded};
use crate::core::process;

const LAUNCHES: [sanitizer::Event; 2] = [sanitizer::LAUNCH, sanitizer::NODE_LAUNCH];
const PATIENCE: Duration = Duration::from_secs(2);

static IS_FOLLOWING: AtomicBool = AtomicBool::new(false);
/// Held for reading during each launch that is not probed.
static LAUNCHING: RwLock<()> = RwLock::new(());
static SUBSCRIPTION: OnceLock<Outcome<Sanitizer>> = OnceLock::new();
static MODULES: LazyLock<Mutex<FxHashMap<Handle, Arc<Module>>>> = LazyLock::new(Mutex::default);

thread_local! {
    /// The orders for the launch that this thread is making.
    static ORDERS: RefCell<Orders> = RefCell::default();
}

/// By their graph nodes. A plain launch's node is null.
pub type Orders = FxHashMap<Handle, Order>;

/// What the callbacks of one patched dispatch are to get.
pub struct Order {
    function: Handle,
    address: u64,
    pub is_handed_over: bool,
}

impl Order {
    pub fn new(function: Handle, address: u64) -> Self {
        Self { function, address, is_handed_over: false }
    }
}

/// A module in one context. It is patched and restored as a whole.
pub struct Module {
    pub handle: Handle,
    pub context: Handle,
    pub cubin: Vec<u8>,
    pub is_patched: AtomicBool,
    /// Set for good once it may run in a graph node that cannot be fitted to a patch.
    pub is_barred: AtomicBool,
    /// How many dispatches need it to stay patched.
    pub users: AtomicUsize,
}

/// Subscribes if the user's options call for it, unless that has been tried.
pub fn start(session: &Session) -> Option<()> {
    if session.client.choices().patching && session.probes().contains(Probes::ACCESSES) {
        SUBSCRIPTION.get_or_init(|| subscribe(session));
    }
    Some(())
}

fn subscribe(session: &Session) -> Outcome<Sanitizer> {
    let mut first_failure = None;
    for path in SANITIZER.find(&package_folders()) {
        match Sanitizer::subscribe(&path, called) {
            Ok(sanitizer) => {
                sanitizer.enable(sanitizer::MODULE_LOADED, true)?;
                sanitizer.enable(sanitizer::MODULE_UNLOADING, true)?;
                return Ok(sanitizer);
            }
            Err(why) => _ = first_failure.get_or_insert(why),
        }
    }
    Err(first_failure.unwrap_or_else(|| SANITIZER.missing(get(|version| session.driver.version(version)).ok())))
}

/// The folders of Python packages from which the program has loaded libraries.
pub fn package_folders() -> Vec<PathBuf> {
    let holds_packages =
        |folder: &&std::path::Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    let libraries = process::loaded_libraries();
    let mut folders: Vec<PathBuf> =
        libraries.iter().filter_map(|library| Some(library.ancestors().find(holds_packages)?.into())).collect();
    folders.sort();
    folders.dedup();
    folders
}

/// `None` if the user's options rule patching out.
pub fn sanitizer() -> Option<Outcome<&'static Sanitizer>> {
    SUBSCRIPTION.get().map(|subscription| subscription.as_ref().map_err(Clone::clone))
}

pub fn module(handle: Handle) -> Option<Arc<Module>> {
    lock(&MODULES).get(&handle).cloned()
}

/// A primary context keeps its handle through a reset, and its old modules must not be taken for its new ones.
pub fn forget(context: Handle) {
    lock(&MODULES).retain(|_, module| module.context != context);
}

pub fn modules() -> Vec<Arc<Module>> {
    lock(&MODULES).values().cloned().collect()
}

/// Has the API tell us of launches, as it must before a module is patched. Calls must not overlap.
pub fn follow_launches(sanitizer: &Sanitizer) -> Outcome<()> {
    if !IS_FOLLOWING.load(Ordering::Relaxed) {
        LAUNCHES.into_iter().try_for_each(|event| sanitizer.enable(event, true))?;
        // A launch that began untold would reach the patched code without orders.
        let began = Instant::now();
        while matches!(LAUNCHING.try_write(), Err(TryLockError::WouldBlock)) {
            if began.elapsed() > PATIENCE {
                return Err("another thread's launch does not return, and may be waiting for it".into());
            }
            std::thread::yield_now();
        }
        IS_FOLLOWING.store(true, Ordering::Relaxed);
    }
    Ok(())
}

/// Being told slows every launch, so that ends when no module is patched.
pub fn ignore_launches(sanitizer: &Sanitizer) {
    IS_FOLLOWING.store(false, Ordering::Relaxed);
    LAUNCHES.into_iter().for_each(|event| _ = sanitizer.enable(event, false));
}

/// Makes a launch that is not probed.
#[inline(always)]
pub fn launch_plainly<T>(launch: impl FnOnce() -> T) -> T {
    let _launching = LAUNCHING.read();
    launch()
}

/// Makes a launch in which patched dispatches get their `orders`. Gives them back afterwards.
pub fn launch_with<T>(orders: Orders, launch: impl FnOnce() -> T) -> (T, Orders) {
    if orders.is_empty() || ORDERS.try_with(|_| ()).is_err() {
        return (launch(), orders);
    }
    ORDERS.set(orders);
    let result = launch();
    (result, ORDERS.take())
}

/// Every launch must be given orders, if only null ones: patched code that has none gets a stray pointer.
fn hand_over(launch: &LaunchData, node: Handle) {
    let Some(Ok(sanitizer)) = SUBSCRIPTION.get() else { return };
    let give = |orders: &RefCell<Orders>| {
        let mut orders = orders.borrow_mut();
        let order = orders.get_mut(&node).filter(|order| order.function == launch.function)?;
        order.is_handed_over = sanitizer.set_orders(launch, order.address);
        Some(())
    };
    if ORDERS.try_with(give).ok().flatten().is_none() {
        sanitizer.set_orders(launch, 0);
    }
}

unsafe extern "C" fn called(_user: *mut c_void, domain: u32, number: u32, data: *const c_void) {
    // SAFETY: the event says what the data is, and that lives until this returns.
    shielded(|| unsafe {
        match (domain, number) {
            sanitizer::MODULE_LOADED => {
                let &ModuleData { context, module: handle, cubin, cubin_bytes } = &*data.cast();
                let cubin = if cubin.is_null() { &[] } else { std::slice::from_raw_parts(cubin, cubin_bytes) };
                let (is_patched, is_barred, users) = Default::default();
                let module = Module { handle, context, cubin: cubin.into(), is_patched, is_barred, users };
                lock(&MODULES).insert(handle, Arc::new(module));
            }
            sanitizer::MODULE_UNLOADING => drop(lock(&MODULES).remove(&(*data.cast::<ModuleData>()).module)),
            sanitizer::LAUNCH => hand_over(&*data.cast(), Handle::NULL),
            sanitizer::NODE_LAUNCH => {
                let node = &*data.cast::<NodeData>();
                if node.kind == sys::NODE_KERNEL {
                    hand_over(&node.launch, node.node);
                }
            }
            _ => {}
        }
    });
}
