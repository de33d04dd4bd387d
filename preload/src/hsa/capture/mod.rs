//! Captures one dispatch. Its packet becomes four:
//!
//! | Packet | Purpose |
//! |---|---|
//! | A barrier | It says when the work before the kernel has ended. |
//! | A hold | The queue waits here while the input is saved. |
//! | The kernel | It is unchanged, but for its signal, which is ours. |
//! | A hold | The queue waits here while the results are saved. The program's signal is on it. |
//!
//! A thread of ours does the saving. On a card it [`read`]s whole allocations on both sides of the kernel. The software
//! GPU lets it [`watch`] the kernel instead, and so save only what that touches.

mod describe;
mod read;
mod watch;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use omniprobe_capture::{Allocation, AllocationKind, Description, Extent, PageLog, Writer};

use self::read::Reader;
use super::api::Result;
use super::kernels::{Kernels, LoadedKernel};
use super::queue::Queue;
use super::sys::{Handle, Packet};
use crate::core::allocations::Entries;
use crate::core::capture::{Request, Snapshot, new_id};
use crate::core::guard::{PANICKED, shielded, spawn};

/// How long the launching thread waits for the GPU, whose kernels may be waiting for that very thread.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// The hidden arguments that point into memory of the runtime's own.
const RUNTIME_POINTERS: [&str; 3] = ["hidden_multigrid_sync_arg", "hidden_heap_v1", "hidden_printf_buffer"];
/// The one through which a kernel calls the host. A replay has its own, so that is left out.
const HOSTCALL_BUFFER: &str = "hidden_hostcall_buffer";

/// Each signal starts at 1.
struct Signals {
    earlier_work: Handle,
    input_saved: Handle,
    kernel: Handle,
    results_saved: Handle,
}

struct Job {
    request: &'static Request,
    queue: Arc<Queue>,
    kernel: Arc<LoadedKernel>,
    description: Description,
    signals: Signals,
    is_saving: AtomicBool,
}

/// A capture whose packets are to be submitted.
pub struct Capturing {
    pub packets: [Packet; 4],
    job: Arc<Job>,
    /// Disconnects when the capture has ended.
    end: Receiver<()>,
}

/// `None` unless this is the dispatch that was asked for, and it can be captured.
pub fn offer(request: &'static Request, kernels: &Kernels, queue: &Arc<Queue>, packet: &Packet) -> Option<Capturing> {
    if request.is_over() {
        return None;
    }
    let (kernel, client) = (kernels.find(packet.kernel_object), queue.session.client);
    let candidate = kernel.candidate.get_or_init(|| request.candidate(describe::kernel(&kernel, &queue.device.gpu)));
    if !request.chooses(client, candidate) {
        return None;
    }
    let description = describe::dispatch(&request.order, &candidate.kernel, &kernel, queue, packet);
    let begun = description.and_then(|description| begin(request, queue, &kernel, description, packet));
    begun.inspect_err(|why| request.give_up(client, why)).ok()
}

fn begin(
    request: &'static Request,
    queue: &Arc<Queue>,
    kernel: &Arc<LoadedKernel>,
    description: Description,
    packet: &Packet,
) -> Result<Capturing> {
    let api = &queue.session.api;
    let signal = || api.create_signal().inspect(|&signal| api.store_signal(signal, 1));
    let signals =
        Signals { earlier_work: signal()?, input_saved: signal()?, kernel: signal()?, results_saved: signal()? };
    let mut packets = [
        Packet::barrier(0, signals.earlier_work),
        Packet::barrier(signals.input_saved, 0),
        Packet { completion_signal: signals.kernel, ..*packet },
        Packet::barrier(signals.results_saved, packet.completion_signal),
    ];
    packets.iter_mut().for_each(Packet::fence_with_host);

    let (queue, kernel) = (queue.clone(), kernel.clone());
    let job = Arc::new(Job { request, queue, kernel, description, signals, is_saving: false.into() });
    let log = watch::start(&job, packet.kernarg_address);
    let (running, end) = mpsc::channel();
    let worker = job.clone();
    let work = move || {
        let _running = running;
        worker.finish(|| log.map_or_else(|| worker.copy_around_kernel(), |log| worker.follow_kernel(log)));
    };
    spawn("omniprobe-capture", work).map_err(|error| format!("no thread could be started ({error})"))?;
    Ok(Capturing { packets, job, end })
}

impl Capturing {
    /// For the launching thread, once the packets have been submitted. The copies that it would ask for next would
    /// wait for the held kernel, and ours would wait behind those.
    pub fn wait(self) {
        let (interval, mut waited) = (Duration::from_millis(100), Duration::ZERO);
        while waited < PATIENCE && self.end.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            waited += if self.job.is_saving.load(SeqCst) { Duration::ZERO } else { interval };
        }
    }
}

impl Job {
    /// Lets the queue go on, whatever becomes of `work`.
    fn finish(&self, work: impl FnOnce() -> Result<()>) {
        if let Err(why) = shielded(work).unwrap_or_else(|| Err(PANICKED.into())) {
            self.request.give_up(self.queue.session.client, &why);
        }
        self.release(self.signals.input_saved);
        self.release(self.signals.results_saved);
    }

    /// The input is a whole capture before the kernel starts, since a fault on a card ends the program at once.
    fn copy_around_kernel(&self) -> Result<()> {
        let code = &self.kernel.object.bytes;
        self.wait_for(self.signals.earlier_work)?;
        let (mut snapshot, entries) = self.snapshot(true);
        snapshot.save_input(&mut Reader::new(&self.queue, entries, true), None)?;
        snapshot.describe(code, Err("the program ended before the kernel did".into()))?;
        self.release(self.signals.input_saved);

        self.wait_for(self.signals.kernel)?;
        let saved = snapshot.save_changes(&mut Reader::new(&self.queue, self.queue.session.allocations.lock(), true));
        snapshot.describe(code, saved.map(|()| self.duration()))
    }

    fn follow_kernel(&self, log: &PageLog) -> Result<()> {
        self.release(self.signals.input_saved);
        self.wait_for(self.signals.kernel)?;
        let (mut snapshot, entries) = self.snapshot(false);
        let saved = snapshot.save_input(&mut Reader::new(&self.queue, entries, false), Some(log));
        let saved = saved.and_then(|()| snapshot.save_writes(log));
        log.clear();
        saved.and_then(|()| snapshot.describe(&self.kernel.object.bytes, Ok(self.duration())))
    }

    /// A kernel that has been mended will touch pages that this one never came to, so whole allocations are saved.
    fn save_faulted(&self, log: &PageLog, fault: &str) -> Result<()> {
        self.is_saving.store(true, SeqCst);
        let (mut snapshot, entries) = self.snapshot(true);
        snapshot.save_input(&mut Reader::new(&self.queue, entries, false), Some(log))?;
        snapshot.describe(&self.kernel.object.bytes, Err(fault.into()))
    }

    /// The program can free nothing until the guard is dropped.
    fn snapshot(&self, needs_whole_allocations: bool) -> (Snapshot, MutexGuard<'static, Entries>) {
        let (entries, mut description) = (self.queue.session.allocations.lock(), self.description.clone());
        if needs_whole_allocations && description.extent == Extent::Touched {
            description.extent = Extent::Reachable;
        }
        let holds = |allocation: &Allocation, kind: &str| {
            description.hidden_pointer(kind).is_some_and(|pointer| allocation.range().contains(&pointer))
        };
        let mut allocations = read::allocations(&self.queue, &entries);
        allocations.retain(|allocation| !holds(allocation, HOSTCALL_BUFFER));
        for allocation in allocations.iter_mut().filter(|it| RUNTIME_POINTERS.iter().any(|kind| holds(it, kind))) {
            allocation.kind = AllocationKind::Runtime;
        }
        allocations.push(Allocation::new(self.kernel.object.range.clone(), AllocationKind::Module));
        (Snapshot::new(Writer::new(self.request.order.staging.path(), new_id()), description, allocations), entries)
    }

    fn wait_for(&self, signal: Handle) -> Result<()> {
        let api = &self.queue.session.api;
        self.is_saving.store(false, SeqCst);
        while api.is_open() {
            if api.load_signal(signal) <= 0 {
                self.is_saving.store(true, SeqCst);
                return Ok(());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Err("the runtime was shut down before the kernel ended".into())
    }

    fn release(&self, hold: Handle) {
        let api = &self.queue.session.api;
        if api.is_open() {
            api.store_signal(hold, 0);
        }
    }

    fn duration(&self) -> Option<u64> {
        let [start, end] = self.queue.session.api.packet_times(self.queue.device.agent, self.signals.kernel)?;
        end.checked_sub(start)
    }
}
