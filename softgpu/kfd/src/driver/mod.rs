//! Answers the requests that go to `/dev/kfd`. Each process that opens it gets a driver of its own.

mod events;
mod hidden;
mod memory;
mod quota;
pub mod sys;
mod virtual_memory;

use std::ffi::{CStr, c_int, c_ulong, c_void};
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::slice;
use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering::SeqCst};
use std::sync::{Arc, Once};
use std::time::Duration;

use omniprobe_arch::Feature;
use omniprobe_softgpu::{Gpu, LDS_APERTURE, Queue, SCRATCH_APERTURE, Scheduler, host_time};

use crate::model::Model;
use crate::targets;
use events::Events;
use memory::Memory;
pub use virtual_memory::VirtualMemory;

/// What is opened in place of the driver's devices. The runtime maps them to get memory, which is just what this gives.
pub const DEVICE: &CStr = c"/dev/zero";
/// The version of the driver's interface that brought the virtual memory API.
const VERSION: [u32; 2] = [1, 15];

static CURRENT: AtomicPtr<Driver> = AtomicPtr::new(null_mut());

pub struct Driver {
    pub model: Model,
    pub memory: Memory,
    events: Arc<Events>,
    /// One serves the queues of all the emulated GPUs.
    pub scheduler: Arc<Scheduler>,
    /// The descriptor of the latest request. Other libraries, such as ROCm's SMI, open `/dev/kfd` too.
    descriptor: AtomicI32,
}

impl Driver {
    fn new(model: Model) -> Self {
        let (memory, events) = (Memory::default(), Arc::<Events>::default());
        let gpu = Gpu::new(model.architecture, Arc::clone(&memory.space)).expect("a model is of an emulated GPU");
        let scheduler = Scheduler::new(gpu, events.clone());
        Self { model, memory, events, scheduler, descriptor: AtomicI32::new(-1) }
    }

    /// Starts this process's driver unless it runs already. Gives nothing if emulation is not asked for.
    pub fn start() -> Option<&'static Self> {
        /// A forked child has none of the GPU's threads, and their locks may be held, so it starts afresh.
        extern "C" fn forget_driver() {
            CURRENT.store(null_mut(), SeqCst);
        }
        static FORK_HANDLER: Once = Once::new();

        if Self::current().is_none() {
            let driver = Box::leak(Box::new(Self::new(Model::get()?)));
            let _ = CURRENT.compare_exchange(null_mut(), driver, SeqCst, SeqCst);
            // SAFETY: the handler only stores to an atomic.
            FORK_HANDLER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forget_driver)) });
        }
        Self::current()
    }

    /// Nothing until this process has opened `/dev/kfd`.
    pub fn current() -> Option<&'static Self> {
        // SAFETY: a driver is never freed.
        unsafe { CURRENT.load(SeqCst).as_ref() }
    }

    /// The driver, if the request is for it.
    pub fn for_request(descriptor: c_int, request: c_ulong) -> Option<&'static Self> {
        let driver = Self::current().filter(|_| (request >> 8) as u8 == sys::REQUEST_TYPE && descriptor >= 0)?;
        if driver.descriptor.load(SeqCst) != descriptor {
            // SAFETY: the caller keeps the descriptor open during its request.
            let file = rustix::fs::fstat(unsafe { BorrowedFd::borrow_raw(descriptor) }).ok()?;
            if file.st_rdev != rustix::fs::stat(DEVICE).ok()?.st_rdev {
                return None;
            }
            driver.descriptor.store(descriptor, SeqCst);
        }
        Some(driver)
    }

    /// Answers a request, or gives an errno.
    ///
    /// # Safety
    /// `arguments` must be what the kernel driver expects for `request`, and so must all that they point at.
    pub unsafe fn ioctl(&self, request: c_ulong, arguments: *mut c_void) -> Result<(), c_int> {
        // SAFETY: the caller's promise. Each arm takes the arguments as its own request's type, or the start of it.
        unsafe {
            match request as u8 {
                sys::GET_VERSION => *arguments.cast() = VERSION,
                sys::GET_CLOCK_COUNTERS => {
                    let now = host_time();
                    *arguments.cast() =
                        sys::ClockCounters { gpu: now, cpu: now, system: now, system_frequency: 1_000_000_000 };
                }
                sys::GET_PROCESS_APERTURES_NEW => self.describe_apertures(&mut *arguments.cast()),
                sys::SET_XNACK_MODE => self.set_xnack_mode(&mut *arguments.cast())?,

                sys::ALLOC_MEMORY_OF_GPU => self.memory.allocate(&mut *arguments.cast())?,
                sys::FREE_MEMORY_OF_GPU => self.memory.free(*arguments.cast())?,
                code @ (sys::MAP_MEMORY_TO_GPU | sys::UNMAP_MEMORY_FROM_GPU) => {
                    let request: &mut sys::MapMemory = &mut *arguments.cast();
                    request.devices_done = request.device_count;
                    // The GPUs share a page table, so memory stays mapped until it is freed.
                    if code == sys::MAP_MEMORY_TO_GPU {
                        self.memory.map(request.handle)?;
                    }
                }
                sys::AVAILABLE_MEMORY => {
                    let request: &mut sys::AvailableMemory = &mut *arguments.cast();
                    request.bytes = self.memory.quota.available(request.gpu_id);
                }
                sys::EXPORT_DMABUF => {
                    let request: &mut sys::ExportDmabuf = &mut *arguments.cast();
                    request.dmabuf = self.memory.virtual_memory.export(request.handle)?;
                }
                sys::GET_DMABUF_INFO => {
                    let request: &mut sys::DmabufInfo = &mut *arguments.cast();
                    (request.gpu_id, request.bytes) = self.memory.virtual_memory.describe(request.dmabuf)?;
                    (request.metadata_bytes, request.flags) = (0, sys::MEMORY_VRAM);
                }
                sys::IMPORT_DMABUF => {
                    let request: &mut sys::ImportDmabuf = &mut *arguments.cast();
                    // An import with an address is for sharing ordinary memory between processes.
                    if request.address != 0 {
                        return Err(libc::EINVAL);
                    }
                    request.handle = self.memory.virtual_memory.import(request.dmabuf)?.handle;
                }
                sys::SVM => {
                    let request = arguments.cast::<sys::Svm>();
                    let attributes =
                        slice::from_raw_parts_mut(request.add(1).cast(), (*request).attribute_count as usize);
                    self.memory.shared_virtual_memory(&*request, attributes);
                }

                sys::CREATE_EVENT => {
                    let request: &mut sys::CreateEvent = &mut *arguments.cast();
                    if request.page != 0 {
                        self.events.set_mailbox_page(request.page);
                    }
                    self.events.create(request)?;
                }
                sys::DESTROY_EVENT => self.events.destroy(*arguments.cast()),
                sys::SET_EVENT => self.events.set(*arguments.cast()),
                sys::RESET_EVENT => self.events.reset(*arguments.cast()),
                sys::WAIT_EVENTS => self.wait_for_events(&mut *arguments.cast())?,

                sys::CREATE_QUEUE => self.create_queue(&mut *arguments.cast())?,
                sys::DESTROY_QUEUE => self.scheduler.remove_queue(*arguments.cast()),

                sys::ACQUIRE_VM
                | sys::ALLOC_QUEUE_GWS
                | sys::GET_TILE_CONFIG
                | sys::RUNTIME_ENABLE
                | sys::SET_CU_MASK
                | sys::SET_MEMORY_POLICY
                | sys::SET_SCRATCH_BACKING_VA
                | sys::SET_TRAP_HANDLER
                | sys::UPDATE_QUEUE => {}
                _ => return Err(libc::EINVAL),
            }
        }
        Ok(())
    }

    /// A negative mode only asks. The runtime makes this request as it starts, with the value of `HSA_XNACK`.
    fn set_xnack_mode(&self, mode: &mut i32) -> Result<(), c_int> {
        if *mode > 0 && self.model.architecture.has(Feature::Xnack) {
            self.memory.enable_xnack();
        }
        let is_on = self.memory.has_xnack();
        if *mode == 0 && is_on {
            return Err(libc::EBUSY);
        }
        *mode = is_on.into();
        targets::runtime_started(self.model, is_on);
        Ok(())
    }

    /// # Safety
    /// As for [`Self::ioctl`].
    unsafe fn describe_apertures(&self, request: &mut sys::GetApertures) {
        let aperture = |base| [base, base + u64::from(u32::MAX)];
        for card in self.model.gpus().take(request.count as usize) {
            let (lds, scratch, global) = (aperture(LDS_APERTURE), aperture(SCRATCH_APERTURE), [1 << 16, (1 << 47) - 1]);
            let apertures = sys::Apertures { lds, scratch, global, gpu_id: card.id() };
            // SAFETY: the caller has room for `count` of them.
            unsafe { request.apertures.add(card.index as usize).write(apertures) };
        }
        request.count = self.model.gpu_count;
    }

    /// # Safety
    /// As for [`Self::ioctl`].
    unsafe fn wait_for_events(&self, request: &mut sys::WaitEvents) -> Result<(), c_int> {
        if request.timeout_ms != 0 {
            self.scheduler.look_at_queues();
        }
        // SAFETY: the caller passes `count` events.
        let events = unsafe { slice::from_raw_parts_mut(request.events, request.count as usize) };
        let done =
            self.events.wait(events, request.wait_for_all != 0, Duration::from_millis(request.timeout_ms.into()))?;
        request.result = if done { sys::WAIT_COMPLETE } else { sys::WAIT_TIMEOUT };
        Ok(())
    }

    /// # Safety
    /// As for [`Self::ioctl`].
    unsafe fn create_queue(&self, request: &mut sys::CreateQueue) -> Result<(), c_int> {
        // The runtime copies with kernels when it cannot have a DMA queue.
        if request.kind != sys::QUEUE_TYPE_AQL {
            return Err(libc::EINVAL);
        }
        // SAFETY: the runtime keeps a queue's memory until it has destroyed the queue.
        let queue = unsafe { Queue::new(request.ring, request.ring_bytes, request.read_index, request.write_index) };
        request.queue_id = self.scheduler.add_queue(queue).map_err(|_| libc::ENOMEM)?;
        // Nothing reads the doorbells, so the queues can share one.
        request.doorbell_offset = 0;
        Ok(())
    }
}
