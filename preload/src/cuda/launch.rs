//! One launch: of a clone if it is wanted and can be had, and otherwise of the original, between two events.

use std::sync::Arc;

use super::arguments::Arguments;
use super::cloning;
use super::driver::Outcome;
use super::kernel::Kernel;
use super::original::OriginalCall;
use super::pending::{self, Work};
use super::probed::Probed;
use super::queue::Queue;
use super::session::Session;
use super::sys::{self, Handle, Pointers, Shape, Status};
use crate::core::launch::{Launch, Reports};
use crate::core::process;

pub struct Request {
    pub function: Handle,
    pub shape: Shape,
    pub stream: Handle,
    pub parameters: Pointers,
    pub extra: Pointers,
}

/// `instead` makes the program's call with another function and other parameters.
///
/// # Safety
/// The request's pointers are as `cuLaunchKernel` takes them.
pub unsafe fn launch(
    session: &'static Session,
    request: &Request,
    original: &OriginalCall,
    instead: &dyn Fn(Handle, Pointers) -> Status,
) -> Option<()> {
    // A captured launch is dealt with when its graph runs.
    let (queue, _entered) = Queue::enter(session, request.stream)?;
    let kernel = queue.context.kernel(session, request.function);
    let kernel = kernel.map_err(|failure| unseen(session, original, failure.into())).ok()?;
    // SAFETY: the caller vouches for the pointers.
    let arguments = unsafe { Arguments::copy(&kernel.layout, request.parameters, request.extra) };
    let arguments =
        arguments.ok_or_else(|| unseen(session, original, "its arguments could not be read".into())).ok()?;
    let launch = kernel.launch(request.shape, &arguments);

    let swapped = launch.try_clone(|| {
        let probed = begin(session, &queue, &kernel, &launch, request.shape)?;
        match instead(probed.clone.function, probed.pointers(&arguments).as_mut_ptr()) {
            sys::SUCCESS => original.replaced(),
            status => return Err(refusal(status)),
        }
        follow(session, &queue, probed);
        Ok(())
    });
    let Err(why) = swapped else { return Some(()) };

    let launches = vec![launch.unchanged(why)];
    let (context, launched) = (&queue.context, process::now());
    let start = context.mark(&session.driver, queue.stream);
    if original.run() == sys::SUCCESS {
        let end = context.mark(&session.driver, queue.stream);
        pending::add(session, &queue, Work::Unchanged { launches, launched, start, end });
    } else {
        context.give_back(start?);
    }
    Some(())
}

/// A launch that we cannot make sense of is nearly always one that the driver refuses too.
fn unseen(session: &Session, original: &OriginalCall, why: String) {
    if original.run() == sys::SUCCESS {
        session.client.notice(format!("a CUDA kernel ran unseen: {why}"));
    }
}

/// Makes all ready for a clone of `kernel` to run in place of `launch`.
pub fn begin(session: &Session, queue: &Queue, kernel: &Arc<Kernel>, launch: &Launch, shape: Shape) -> Outcome<Probed> {
    let clone = cloning::choose(session, queue, kernel, shape)?;
    Probed::begin(session, queue, launch, clone, shape)
}

/// Why the original runs after the driver has refused its clone with `status`.
pub fn refusal(status: Status) -> String {
    format!("the driver refused to launch its clone, with CUDA error {status}")
}

/// The clone has been launched: has it reported when it ends.
pub fn follow(session: &'static Session, queue: &Queue, probed: Probed) {
    match probed.launch_finish(session, queue) {
        Ok(()) => pending::add(session, queue, Work::Probed(probed)),
        Err(why) => probed.end(Err(why), &mut Reports::new(session.client)),
    }
}
