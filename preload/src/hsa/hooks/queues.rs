//! Has the packets of each of the program's queues pass through [`launch`].
//!
//! Profilers do the same, and a queue can have several handlers. A tool that came before us has made the queue
//! interceptible by the time that we get it. One that comes after us may not call our `create`, but must ask for an
//! interceptible queue.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use crate::core::guard::{lock, shielded};
use crate::core::process::file_at;
use crate::hsa::queue::Queue;
use crate::hsa::runtime::{Runtime, runtime};
use crate::hsa::sys::{self, Handle, Packet, PacketWriter, QueueDescription, SUCCESS, Status};
use crate::hsa::{capture, launch};

/// With this set, HIP rings the hardware's doorbell itself, and an intercepted queue would never run.
const DIRECT_DOORBELL: &str = "DEBUG_CLR_DIRECT_DOORBELL";

/// The arguments of `hsa_queue_create`.
#[derive(Clone, Copy)]
struct Request {
    agent: Handle,
    size: u32,
    kind: u32,
    callback: *mut c_void,
    data: *mut c_void,
    private_size: u32,
    group_size: u32,
}

impl Request {
    /// # Safety
    /// The request and `result` are the program's.
    unsafe fn make(self, create: sys::QueueCreate, result: *mut *mut sys::Queue) -> Status {
        let Self { agent, size, kind, callback, data, private_size, group_size } = self;
        // SAFETY: the caller vouches for the arguments.
        unsafe { create(agent, size, kind, callback, data, private_size, group_size, result) }
    }

    /// Our state for a new queue. `None` if the queue is to be left alone.
    fn prepare(self, runtime: &'static Runtime) -> Option<Arc<Queue>> {
        let session = &runtime.session;
        let device = session.client.is_connected().then(|| runtime.devices.get(&session.api, self.agent))??;
        if std::env::var_os(DIRECT_DOORBELL).is_some_and(|value| value != "0") {
            return unseen(runtime, &format!("unset {DIRECT_DOORBELL}"));
        }
        if let Err(why) = runtime.completions.start_watching(session) {
            return unseen(runtime, &why);
        }
        if session.client.settings().instrument {
            // Loading waits for one of the runtime's queues, which by the first launch may be waiting for that launch.
            let _ = device.finish_kernel(&session.api);
        }
        Some(Queue::new(session, device, self.kind == sys::QUEUE_TYPE_COOPERATIVE))
    }

    /// A new queue with our handler.
    ///
    /// # Safety
    /// The request is the program's.
    unsafe fn make_ours(self, runtime: &Runtime, queue: &Arc<Queue>) -> Option<*mut sys::Queue> {
        let mut ours = std::ptr::null_mut();
        // SAFETY: the caller vouches for the request, and the queue is new.
        unsafe {
            if self.make(runtime.session.api.extension.hsa_amd_queue_intercept_create, &mut ours) != SUCCESS {
                return None;
            }
            if !register(runtime, ours, queue) {
                unseen::<()>(runtime, "the runtime takes no handler for it");
            }
        }
        Some(ours)
    }

    /// The queue for the program to have in place of `made`, which was made as it asked. `None` if it keeps that one.
    ///
    /// # Safety
    /// The request is the program's, and the program has not seen `made` yet.
    unsafe fn intercept(self, runtime: &'static Runtime, made: *mut sys::Queue) -> Option<*mut sys::Queue> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let queue = self.prepare(runtime).filter(|_| !lock(&runtime.queues).contains_key(&(made as usize)))?;
        let _alone = lock(&ONE_AT_A_TIME);
        if let Some(ours) = share_cooperative(runtime, made) {
            return Some(ours);
        }
        // SAFETY: the caller vouches for the request and for `made`.
        let ours = unsafe {
            if register(runtime, made, &queue) {
                return None;
            }
            self.make_ours(runtime, &queue)
                .or_else(|| unseen(runtime, "the runtime has no interceptible queue to give"))?
        };
        lock(&queue.plain).push(made as usize);
        Some(ours)
    }
}

/// Our queue over `plain`, if that is a cooperative queue which the program has already.
fn share_cooperative(runtime: &Runtime, plain: *mut sys::Queue) -> Option<*mut sys::Queue> {
    let queues = lock(&runtime.queues);
    let (&ours, queue) = queues.iter().find(|(_, queue)| lock(&queue.plain).contains(&(plain as usize)))?;
    lock(&queue.plain).push(plain as usize);
    Some(ours as *mut sys::Queue)
}

/// Adds our handler to a queue. It fails unless the queue is interceptible.
///
/// # Safety
/// `handle` is a queue that has had no packets yet.
unsafe fn register(runtime: &Runtime, handle: *mut sys::Queue, queue: &Arc<Queue>) -> bool {
    let (functions, data) = (&runtime.session.api.extension, Arc::as_ptr(queue).cast_mut().cast());
    // SAFETY: the handler's data is the queue, which the runtime's list keeps until the queue has been destroyed.
    unsafe {
        if (functions.hsa_amd_queue_intercept_register)(handle, on_packets, data) != SUCCESS {
            return false;
        }
        (functions.hsa_amd_profiling_set_profiler_enabled)(handle, 1);
    }
    lock(&runtime.queues).insert(handle as usize, queue.clone());
    true
}

fn unseen<T>(runtime: &Runtime, why: &str) -> Option<T> {
    let what = "a queue could not be intercepted, so its kernels run unchanged and are not counted";
    runtime.session.client.notice(format!("{what}; {why}"));
    None
}

/// Whether the `hsa_queue_create` that we replaced is the runtime's own.
fn is_first_tool(runtime: &Runtime) -> bool {
    let api = &runtime.session.api;
    file_at(api.core.hsa_queue_create as _) == file_at(api.extension.hsa_amd_queue_intercept_register as _)
}

pub unsafe extern "C" fn create(
    agent: Handle,
    size: u32,
    kind: u32,
    callback: *mut c_void,
    data: *mut c_void,
    private_size: u32,
    group_size: u32,
    result: *mut *mut sys::Queue,
) -> Status {
    let (runtime, request) = (runtime(), Request { agent, size, kind, callback, data, private_size, group_size });
    // SAFETY: the arguments are the program's, and on success `result` holds a new queue.
    unsafe {
        // Unless another tool has to see the call, or the queue is shared, there is no need for a plain queue.
        let make_directly = || {
            let is_possible = kind != sys::QUEUE_TYPE_COOPERATIVE && !result.is_null() && is_first_tool(runtime);
            if is_possible { request.make_ours(runtime, &request.prepare(runtime)?) } else { None }
        };
        if let Some(ours) = shielded(make_directly).flatten() {
            *result = ours;
            return SUCCESS;
        }
        let status = request.make(runtime.session.api.core.hsa_queue_create, result);
        if status == SUCCESS
            && let Some(ours) = shielded(|| request.intercept(runtime, *result)).flatten()
        {
            *result = ours;
        }
        status
    }
}

pub unsafe extern "C" fn create_interceptible(
    agent: Handle,
    size: u32,
    kind: u32,
    callback: *mut c_void,
    data: *mut c_void,
    private_size: u32,
    group_size: u32,
    result: *mut *mut sys::Queue,
) -> Status {
    let (runtime, request) = (runtime(), Request { agent, size, kind, callback, data, private_size, group_size });
    // SAFETY: the arguments are the other tool's, and on success `result` holds a new queue.
    unsafe {
        let status = request.make(runtime.session.api.extension.hsa_amd_queue_intercept_create, result);
        if status == SUCCESS {
            shielded(|| request.prepare(runtime).map(|queue| register(runtime, *result, &queue)));
        }
        status
    }
}

/// The runtime checks the descriptions and makes plain queues; the compute queues among them are then replaced.
pub unsafe extern "C" fn create_described(agent: Handle, descriptions: *mut QueueDescription, count: u32) -> Status {
    let runtime = runtime();
    let Some(recent) = &runtime.session.api.recent else { return sys::ERROR };
    // SAFETY: the program's arguments are passed on as they came.
    let status = unsafe { (recent.hsa_amd_queue_create)(agent, descriptions, count) };
    for index in 0..if descriptions.is_null() { 0 } else { count as usize } {
        // SAFETY: the program gave `count` descriptions, and the earlier ones were of the size that we know.
        let description = unsafe { &mut *descriptions.add(index) };
        if description.version != 1 {
            unseen::<()>(runtime, "this ROCm is newer than omniprobe");
            break;
        }
        if description.engine == 0 && !description.queue.is_null() {
            // SAFETY: the runtime has accepted the description.
            shielded(|| unsafe { replace(runtime, agent, description) });
        }
    }
    status
}

unsafe fn replace(runtime: &'static Runtime, agent: Handle, description: &mut QueueDescription) {
    let QueueDescription { kind, callback, callback_data: data, private_segment_size: private_size, .. } = *description;
    let size = description.size_in_bytes / size_of::<Packet>() as u32;
    let request = Request { agent, size, kind, callback, data, private_size, group_size: u32::MAX };
    let functions = &runtime.session.api.extension;
    // SAFETY: the values are the program's, and it has not yet seen the plain queue.
    unsafe {
        let Some(ours) = request.intercept(runtime, description.queue) else { return };
        description.queue = ours;
        // Every queue of such a runtime comes this way, and the GPU has few. So the plain one is not kept.
        let queue = lock(&runtime.queues).get(&(ours as usize)).cloned().filter(|queue| !queue.cooperative);
        if let Some(plain) = queue.and_then(|queue| lock(&queue.plain).pop()) {
            (runtime.session.api.core.hsa_queue_destroy)(plain as *mut sys::Queue);
        }
        if description.priority != sys::AMD_QUEUE_PRIORITY_NORMAL {
            (functions.hsa_amd_queue_set_priority)(ours, description.priority);
        }
        if description.cu_mask_bits > 0 {
            (functions.hsa_amd_queue_cu_set_mask)(ours, description.cu_mask_bits, description.cu_mask);
        }
    }
}

pub unsafe extern "C" fn destroy(handle: *mut sys::Queue) -> Status {
    let runtime = runtime();
    // SAFETY: each use below gives back a queue that the runtime made, as often as it was asked for.
    let give_back = |handle: usize| unsafe { (runtime.session.api.core.hsa_queue_destroy)(handle as *mut sys::Queue) };
    let handle = handle as usize;
    let mut queues = if runtime.is_live() { lock(&runtime.queues) } else { return give_back(handle) };
    let Some(queue) = queues.get(&handle).cloned() else {
        drop(queues);
        return give_back(handle);
    };
    let mut plain = lock(&queue.plain);
    let replaced = plain.pop();
    if let Some(shared) = replaced.filter(|_| !plain.is_empty()) {
        return give_back(shared);
    }
    drop(plain);
    queues.remove(&handle);
    drop(queues);

    shielded(|| runtime.completions.prepare_to_drop(&queue));
    if let Some(replaced) = replaced {
        give_back(replaced);
    }
    // Destroying our cooperative queue would free the runtime's under its feet. So ours is left, unused, and only its
    // reference to the runtime's is given back.
    let status = give_back(replaced.filter(|_| queue.cooperative).unwrap_or(handle));
    shielded(|| runtime.completions.drop_queue(&queue));
    status
}

unsafe extern "C" fn on_packets(
    packets: *const Packet,
    count: u64,
    _index: u64,
    queue: *mut c_void,
    writer: PacketWriter,
) {
    // SAFETY: the runtime passes `count` packets, and the data that was registered, which is in a live `Arc`.
    let (packets, queue) = unsafe {
        Arc::increment_strong_count(queue.cast::<Queue>());
        (std::slice::from_raw_parts(packets, count as usize), Arc::from_raw(queue.cast::<Queue>()))
    };
    let Runtime { session, kernels, completions, shadows, .. } = runtime();
    // SAFETY: this is the queue's handler, and the writer is the one that it was given.
    shielded(|| unsafe { queue.ask_for_hardware(writer) });
    let submit = |packets: &[Packet]| {
        // SAFETY: as above.
        if unsafe { queue.submit(packets, writer) } {
            completions.watch_backlog(&queue);
        }
    };
    let mut rewritten = Vec::with_capacity(packets.len() + 2);
    let mut capturing = None;
    for packet in packets {
        let replace = || match crate::core::capture::request() {
            None => {
                let mut pass_on = |now: &[Packet]| submit(&Vec::from_iter(rewritten.drain(..).chain(now.to_vec())));
                let packets = launch::rewrite(kernels, completions, shadows, &queue, packet, &mut pass_on);
                rewritten.extend(packets.into_iter().flatten());
                Some(())
            }
            Some(request) => {
                let begun = capture::offer(request, kernels, &queue, packet)?;
                rewritten.extend(capturing.insert(begun).packets);
                Some(())
            }
        };
        let is_replaced =
            packet.is_dispatch() && session.client.is_connected() && shielded(replace).flatten().is_some();
        if !is_replaced {
            rewritten.push(*packet);
        }
    }
    submit(&rewritten);
    capturing.into_iter().for_each(capture::Capturing::wait);
}
