//! On the software GPU, logs each page as the captured kernel first touches it.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Once, OnceLock};

use omniprobe_capture::watch::{Callbacks, WATCH, Watch};
use omniprobe_capture::{Page, PageLog};

use super::{HOSTCALL_BUFFER, Job};
use crate::core::guard::shielded;
use crate::hsa::observe::SoftwareGpu;
use crate::hsa::sys::Signal;

/// Where a hostcall buffer has the signal that wakes the host.
const DOORBELL_OFFSET: u64 = 16;
const SIGNAL_BYTES: u64 = 64;

/// A process captures only once.
static WATCHED: OnceLock<Watched> = OnceLock::new();

struct Watched {
    job: Arc<Job>,
    log: PageLog,
    /// What a replay makes anew.
    ignored: Vec<Range<u64>>,
}

/// `None` on a card, and on a software GPU that is to be treated as one.
pub fn start(job: &Arc<Job>, arguments: u64) -> Option<&'static PageLog> {
    SoftwareGpu::find().filter(|_| job.queue.device.traits.is_interpreted)?;
    // SAFETY: the name is a C string, and the software GPU's function of that name has this type.
    let watch =
        unsafe { std::mem::transmute::<*mut c_void, Option<Watch>>(libc::dlsym(libc::RTLD_DEFAULT, WATCH.as_ptr())) }?;
    let mut ignored = hostcall_memory(job).unwrap_or_default();
    ignored.push(arguments..arguments + job.description.argument_block.len() as u64);
    let watched = WATCHED.get_or_init(|| Watched { job: job.clone(), log: PageLog::default(), ignored });
    watch(job.signals.kernel, &Callbacks::new(access, fault)).then_some(&watched.log)
}

/// What a kernel writes to when it calls the host: the buffer, its signal, and that signal's mailbox.
fn hostcall_memory(job: &Job) -> Option<Vec<Range<u64>>> {
    let pointer = job.description.hidden_pointer(HOSTCALL_BUFFER)?;
    let entries = job.queue.session.allocations.lock();
    let buffer = entries.values().map(|entry| entry.allocation.range()).find(|range| range.contains(&pointer))?;
    // SAFETY: the runtime keeps the buffer and its signal in host memory, and a signal's handle is its address.
    let (signal, mailbox) = unsafe {
        let signal = ((pointer + DOORBELL_OFFSET) as *const u64).read();
        (signal, (signal as *const Signal).as_ref()?.mailbox)
    };
    Some(vec![buffer, signal..signal + SIGNAL_BYTES, mailbox..mailbox + 8])
}

unsafe extern "C" fn access(start: u64, bytes: u64, reads: bool, writes: bool) {
    if let Some(watched) = WATCHED.get().filter(|it| !it.ignored.iter().any(|range| range.contains(&start))) {
        // SAFETY: the software GPU promises that the range's pages can be read.
        shielded(|| watched.log.touch(start, bytes, reads, writes, |page| unsafe { (page as *const Page).read() }));
    }
}

unsafe extern "C" fn fault(text: *const u8, bytes: usize) {
    // A second wave that faults waits here, or it would end the program too early.
    static SAVED: Once = Once::new();
    // SAFETY: the software GPU passes so many bytes.
    let text = String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(text, bytes) });
    if let Some(Watched { job, log, .. }) = WATCHED.get() {
        SAVED.call_once(|| job.finish(|| job.save_faulted(log, &text)));
    }
}
