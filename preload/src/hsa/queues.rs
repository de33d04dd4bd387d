//! Replaces the program's queues by ones whose packets pass through [`super::launch`].

use std::ffi::c_void;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::amd_clones::SubBufferChannel;
use super::device::Device;
use super::entry::runtime;
use super::memory::DeviceBuffer;
use super::sys::{self, Handle, Packet, PacketWriter, QueueDescription, SUCCESS, Status};
use super::{Runtime, launch};
use crate::guard::{lock, shielded};

pub struct Queue {
    pub runtime: &'static Runtime,
    pub device: Arc<Device>,
    pub cooperative: bool,
    /// One is enough, since the queue waits after each clone until its counters have been read and zeroed.
    pub counters: Mutex<Option<Arc<DeviceBuffer>>>,
    sub_buffers: OnceLock<Result<SubBufferChannel, String>>,
}

impl Queue {
    /// Made on first use.
    pub fn sub_buffers(&self) -> Result<&SubBufferChannel, String> {
        self.sub_buffers
            .get_or_init(|| SubBufferChannel::open(self.runtime, &self.device))
            .as_ref()
            .map_err(Clone::clone)
    }
}

/// By the address that the program knows.
#[derive(Default)]
pub struct Queues(Mutex<FxHashMap<usize, Arc<Queue>>>);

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
    unsafe fn make(self, create: sys::QueueCreate, result: *mut *mut sys::Queue) -> Status {
        // SAFETY: the arguments are the program's.
        unsafe {
            create(
                self.agent,
                self.size,
                self.kind,
                self.callback,
                self.data,
                self.private_size,
                self.group_size,
                result,
            )
        }
    }

    /// An intercepted queue, or `None` if the program should get a plain one.
    unsafe fn intercept(self, runtime: &'static Runtime) -> Option<*mut sys::Queue> {
        let device = runtime.client.is_connected().then(|| runtime.devices.get(runtime, self.agent))??;
        let cooperative = self.kind == sys::QUEUE_TYPE_COOPERATIVE;
        let queue =
            Arc::new(Queue { runtime, device, cooperative, counters: Mutex::default(), sub_buffers: OnceLock::new() });
        let (functions, mut handle) = (&runtime.api.extension, std::ptr::null_mut());
        // SAFETY: the handler's data is the queue, which `Queues` keeps until the runtime has destroyed its own.
        unsafe {
            if self.make(functions.hsa_amd_queue_intercept_create, &mut handle) != SUCCESS {
                return None;
            }
            (functions.hsa_amd_profiling_set_profiler_enabled)(handle, 1);
            if (functions.hsa_amd_queue_intercept_register)(handle, on_packets, Arc::as_ptr(&queue).cast_mut().cast())
                != SUCCESS
            {
                warn_unseen(runtime);
            }
        }
        lock(&runtime.queues.0).insert(handle as usize, queue);
        Some(handle)
    }
}

fn warn_unseen(runtime: &Runtime) {
    runtime.client.notice("a queue could not be intercepted, so its kernels run unchanged and are not counted");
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
    // SAFETY: the arguments are the program's, and `result` is written only if it is not null.
    unsafe {
        if let Some(queue) = shielded(|| if result.is_null() { None } else { request.intercept(runtime) }).flatten() {
            result.write(queue);
            return SUCCESS;
        }
        let status = request.make(runtime.api.core.hsa_queue_create, result);
        if status == SUCCESS && runtime.client.is_connected() && runtime.devices.get(runtime, agent).is_some() {
            warn_unseen(runtime);
        }
        status
    }
}

/// The runtime checks the descriptions and makes plain queues; the compute queues among them are then replaced.
pub unsafe extern "C" fn create_described(agent: Handle, descriptions: *mut QueueDescription, count: u32) -> Status {
    let runtime = runtime();
    let Some(recent) = &runtime.api.recent else { return sys::ERROR };
    // SAFETY: the program's arguments are passed on as they came.
    let status = unsafe { (recent.hsa_amd_queue_create)(agent, descriptions, count) };
    for index in 0..if descriptions.is_null() { 0 } else { count as usize } {
        // SAFETY: the program gave `count` descriptions, and the earlier ones were of the size that we know.
        let description = unsafe { &mut *descriptions.add(index) };
        if description.version != 1 {
            warn_unseen(runtime);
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
    // SAFETY: the values are the program's, and it has not yet seen the plain queue.
    unsafe {
        let request = Request { agent, size, kind, callback, data, private_size, group_size: u32::MAX };
        let Some(queue) = request.intercept(runtime) else { return warn_unseen(runtime) };
        if description.priority != sys::AMD_QUEUE_PRIORITY_NORMAL {
            (runtime.api.extension.hsa_amd_queue_set_priority)(queue, description.priority);
        }
        if description.cu_mask_bits > 0 {
            (runtime.api.extension.hsa_amd_queue_cu_set_mask)(queue, description.cu_mask_bits, description.cu_mask);
        }
        (runtime.api.core.hsa_queue_destroy)(std::mem::replace(&mut description.queue, queue));
    }
}

pub unsafe extern "C" fn destroy(handle: *mut sys::Queue) -> Status {
    let runtime = runtime();
    let queue = runtime.is_ours().then(|| lock(&runtime.queues.0).get(&(handle as usize)).cloned()).flatten();
    // All cooperative queues are one, and destroying an intercept queue would free it under the runtime's feet.
    if queue.as_ref().is_some_and(|queue| queue.cooperative) {
        return SUCCESS;
    }
    if queue.is_some() {
        lock(&runtime.queues.0).remove(&(handle as usize));
    }
    // SAFETY: the program's argument is passed on as it came.
    let status = unsafe { (runtime.api.core.hsa_queue_destroy)(handle) };
    shielded(|| queue.map(|queue| runtime.completions.drop_queue(&queue)));
    status
}

unsafe extern "C" fn on_packets(
    packets: *const Packet,
    count: u64,
    _index: u64,
    queue: *mut c_void,
    write: PacketWriter,
) {
    // SAFETY: the runtime passes `count` packets, and the data that was registered, which is in a live `Arc`.
    let (packets, queue) = unsafe {
        Arc::increment_strong_count(queue.cast::<Queue>());
        (std::slice::from_raw_parts(packets, count as usize), Arc::from_raw(queue.cast::<Queue>()))
    };
    let mut rewritten = Vec::with_capacity(packets.len() + 2);
    for packet in packets {
        let wanted = packet.is_dispatch() && queue.runtime.client.is_connected();
        match wanted.then(|| shielded(|| launch::rewrite(&queue, packet))).flatten() {
            Some(replacement) => rewritten.extend(replacement.into_iter().flatten()),
            None => rewritten.push(*packet),
        }
    }
    // One call for all: when the hardware queue is full, the runtime would let a second call overtake the first.
    // SAFETY: the writer copies the packets.
    unsafe { write(rewritten.as_ptr(), rewritten.len() as u64) };
}
