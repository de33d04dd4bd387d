//! Captures one launch. The thread that makes it waits for the stream's earlier work, has the input saved, makes the
//! program's own call, waits for the kernel, and has the results saved. Nothing but events is put into the stream, and
//! nothing is written to the program's memory.

mod describe;
mod memory;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use omniprobe_capture::{Description, Writer};

use self::memory::Reader;
use super::arguments::Arguments;
use super::context::{Context, nanoseconds};
use super::driver::{Outcome, get};
use super::images::Image;
use super::kernel::Kernel;
use super::original::OriginalCall;
use super::queue::Queue;
use super::request::Request;
use super::session::Session;
use super::sys;
use crate::core::capture::{self, Snapshot};
use crate::core::guard::{PANICKED, lock, shielded, spawn};

/// How long the launching thread waits for the GPU, whose kernels may be waiting for that very thread.
const PATIENCE: Duration = Duration::from_secs(30);

/// Held during the capture, so that no other thread's kernel comes between the saved memory and the captured one.
static LAUNCHING: Mutex<()> = Mutex::new(());

/// Counts a launch, and captures it if it is the one that is `wanted`. The caller makes the call if this has not.
///
/// # Safety
/// The request's pointers are as the driver takes them.
pub unsafe fn offer(
    session: &'static Session,
    wanted: &'static capture::Request,
    request: &Request,
    original: &OriginalCall,
) -> Option<()> {
    if wanted.is_over() {
        drop(lock(&LAUNCHING));
        return None;
    }
    let (queue, _entered) = Queue::enter(session, request.stream)?;
    let kernel = queue.context.kernel(session, request.function).ok()?;
    let candidate = kernel.candidate.get_or_init(|| wanted.candidate(kernel.known.description.clone()));
    if !wanted.chooses(session.client, candidate) {
        return None;
    }
    let work = || {
        // SAFETY: the caller vouches for the pointers.
        let (arguments, launch) = unsafe {
            (
                Arguments::copy(&kernel.layout, request.parameters, request.extra),
                describe::launch(session, &kernel, request),
            )
        };
        let arguments = arguments.ok_or("the launch does not give all the kernel's arguments")?;
        let job = Job::new(session, wanted, &queue, &kernel)?;
        let mut description = describe::dispatch(session, &wanted.order, &kernel, &job.image, &arguments);
        description.set_launch(launch);
        job.save_around(description, &queue, original)
    };
    if let Err(why) = shielded(work).unwrap_or_else(|| Err(PANICKED.into())) {
        wanted.give_up(session.client, &why);
    }
    Some(())
}

#[derive(Clone)]
struct Job {
    session: &'static Session,
    wanted: &'static capture::Request,
    context: Arc<Context>,
    image: Arc<Image>,
}

impl Job {
    fn new(
        session: &'static Session,
        wanted: &'static capture::Request,
        queue: &Queue,
        kernel: &Kernel,
    ) -> Outcome<Self> {
        let image = kernel.image.clone().ok_or("the kernel was loaded by a call that omniprobe does not see")?;
        Ok(Self { session, wanted, context: queue.context.clone(), image })
    }

    /// The input is a whole capture before the kernel starts, since nothing can be read after a fault.
    fn save_around(&self, description: Description, queue: &Queue, original: &OriginalCall) -> Outcome<()> {
        let wait_for_earlier_work =
            || queue.wait(self.session, PATIENCE).map_err(|why| format!("an earlier kernel {why}"));
        // That work may be waiting for another thread's launch.
        wait_for_earlier_work()?;
        let _launching = lock(&LAUNCHING);
        wait_for_earlier_work()?;
        let mut snapshot = self.aside(move |job| {
            let mut reader = Reader::new(job.session, &job.context, &description);
            let writer = Writer::new(job.wanted.order.staging.path(), capture::new_id());
            let mut snapshot = Snapshot::new(writer, description, reader.inventory.allocations());
            snapshot.save_input(&mut reader, None)?;
            snapshot.describe(job.code(), Err("the program ended before the kernel did".into()))?;
            Ok(snapshot)
        })?;

        let start = self.context.mark(&self.session.driver, queue.stream).ok_or("the kernel cannot be timed")?;
        let status = original.run();
        if status != sys::SUCCESS {
            return Err(format!("the driver refused the launch, with CUDA error {status}"));
        }
        // The program is told of a fault by its own next call, since the context keeps the error.
        let ended = queue.wait(self.session, PATIENCE);
        let took = ended.map_err(|why| format!("the kernel {why}")).map(|end| {
            let milliseconds = get(|took| self.session.driver.elapsed(took, start, end)).ok()?;
            u64::try_from(nanoseconds(milliseconds)).ok()
        });
        self.aside(move |job| {
            let outcome = took.and_then(|took| {
                let mut reader = Reader::new(job.session, &job.context, snapshot.description());
                snapshot.save_changes(&mut reader).map(|()| took)
            });
            snapshot.describe(job.code(), outcome)
        })
    }

    fn code(&self) -> &[u8] {
        self.image.binary().unwrap_or_default()
    }

    /// Does `work` on a thread that takes no signals, since a limit on file sizes sends one that ends the program.
    fn aside<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> Outcome<T> + Send + 'static) -> Outcome<T> {
        let (job, (answer, answered)) = (self.clone(), std::sync::mpsc::channel());
        let in_context = move || {
            let entered = job.session.driver.enter(job.context.handle).map_err(String::from);
            let _ = answer.send(entered.and_then(|_entered| work(&job)));
        };
        let thread =
            spawn("omniprobe-capture", in_context).map_err(|error| format!("no thread could be started ({error})"))?;
        let _ = thread.join();
        answered.try_recv().unwrap_or_else(|_| Err(PANICKED.into()))
    }
}
