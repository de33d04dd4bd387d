//! One launch. If it is chosen, a clone or the patched kernel runs; otherwise the original runs, and may be timed.

use std::sync::Arc;

use omniprobe_instrument::ptx::abi::BATCH_DISPATCHES;
use omniprobe_transport::control::Unchanged;
use omniprobe_transport::{Account, Probes};

use super::arguments::Arguments;
use super::driver::Outcome;
use super::kernel::Kernel;
use super::original::OriginalCall;
use super::pending::{self, Work};
use super::probed::{Code, Probed, Way};
use super::queue::Queue;
use super::request::Request;
use super::rings::Rings;
use super::session::Session;
use super::subscription::{self, Order, Orders};
use super::sys::{self, Handle, Pointers, Shape, Status};
use super::timed::{self, Span, Timed, Unprobed};
use super::{capture, cloning, patching, rehearsal, resources, routines};
use crate::core::launch::{Launch, Numbered, Reports};
use crate::core::process;
use crate::core::rehearsal::{HasRun, Turn};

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
    if let Some(wanted) = crate::core::capture::request() {
        // SAFETY: the caller vouches for the pointers.
        return unsafe { capture::offer(session, wanted, request, original) };
    }
    let (queue, _entered) = match Queue::legacy(session, request.stream) {
        Some(queue) => (queue, None),
        // A captured launch is dealt with when its graph runs.
        None => Queue::enter(session, request.stream).map(|(queue, entered)| (queue, Some(entered)))?,
    };
    let count_and_follow = |account: Account| {
        (subscription::launch_plainly(|| original.run()) == sys::SUCCESS).then(|| {
            account.count();
            queue.mark_end(session, false);
        })
    };
    let routine = routines::find(request, || Some(queue.context.id)).map(|routine| routine.account);
    if let Some(account) = routine.filter(|_| !routines::is_in_sample(session.client.last_dispatch_id())) {
        session.client.next_dispatch_id();
        return count_and_follow(account);
    }
    let kernel = queue.context.kernel(session, request.function);
    let kernel = kernel.map_err(|failure| unseen(session, original, failure.into())).ok()?;
    // SAFETY: the caller vouches for the pointers.
    let arguments = unsafe { Arguments::copy(&kernel.layout, request.parameters, request.extra) };
    let arguments =
        arguments.ok_or_else(|| unseen(session, original, "its arguments could not be read".into())).ok()?;
    let (numbered, mut turn) = (kernel.number_launch(request.shape), Turn::take(session.client));
    let call = Call { session, queue: &queue, shape: request.shape, original, instead };

    let probe = |()| call.probe(&kernel, &arguments, &numbered, turn.as_mut()).map_err(Unchanged::Skipped);
    let probed = numbered.choose().and_then(probe);
    if numbered.is_trial() {
        routines::forget();
    }
    let (why, repeats) = (probed.err()?, kernel.shapes.of(request.shape));
    // A rehearsal may have run the original already.
    let span = match original.is_done() {
        true => Span::Unknown,
        false if routine.is_some() || repeats.wants_timing(session, &numbered) => Span::Whole,
        false => Span::Estimated,
    };
    let is_restored = !original.is_done() && patching::restore(session, &queue, &kernel);
    let account = repeats.account(&numbered, &why);
    // With rehearsals, every launch must wait for its turn.
    let is_settled = is_restored && turn.is_none() && repeats.is_past_first();
    let is_always_refused = || kernel.is_beyond_probes() && session.client.selection().is_everything();
    let is_routine = |_: &_| is_settled && (numbered.is_passed_over_for_good() || is_always_refused());
    routines::update(queue.context.id, &kernel, request, account.filter(is_routine));
    match (span, account) {
        (Span::Estimated, Some(account)) => count_and_follow(account),
        _ => {
            let launch = Unprobed { original: numbered.unchanged(why), kernel, arguments, repeats, span };
            call.time(launch, is_restored, routine.and(account))
        }
    }
}

/// The program's call, and where its kernel is to run.
struct Call<'a> {
    session: &'static Session,
    queue: &'a Queue,
    shape: Shape,
    original: &'a OriginalCall<'a>,
    instead: &'a dyn Fn(Handle, Pointers) -> Status,
}

impl Call<'_> {
    /// Launches a clone or the patched kernel, or says why neither can run.
    fn probe(
        &self,
        kernel: &Arc<Kernel>,
        arguments: &Arguments,
        numbered: &Numbered,
        turn: Option<&mut Turn>,
    ) -> Outcome<()> {
        let &Self { session, queue, shape, original, instead } = self;
        let _entered = session.driver.enter(queue.context.handle)?;
        let (describe, mut rehearsed) = (|| numbered.clone().with_arguments(kernel.named(arguments)), None);
        let set_stage = || rehearsal::Card::new(session, queue, kernel, arguments, instead);
        if let Some(Err(HasRun(why))) = turn.map(|turn| turn.rehearse(rehearsed.insert(describe()), set_stage)) {
            original.replaced();
            return Err(why);
        }
        let mut probed = begin(session, queue, kernel, || rehearsed.unwrap_or_else(describe), shape, Ok(()))?;
        match probed.way(arguments) {
            Way::Instead(clone, mut parameters) => match instead(clone, parameters.as_mut_ptr()) {
                sys::SUCCESS => original.replaced(),
                status => return Err(refusal(status)),
            },
            Way::WithOrders(orders) => {
                let orders = Orders::from_iter([(Handle::NULL, Order::new(kernel.function, orders))]);
                let (status, orders) = subscription::launch_with(orders, || original.attempt());
                probed.missed_orders = orders.values().any(|order| !order.is_handed_over);
                if status != sys::SUCCESS {
                    return Err(format!("the driver refused to launch it when patched, with CUDA error {status}"));
                }
            }
        }
        follow(session, queue, [probed]);
        Ok(())
    }

    /// Launches the original, between events if it is in the sample and its code `is_restored`.
    fn time(&self, launch: Unprobed, is_restored: bool, counted_in: Option<Account<'static>>) -> Option<()> {
        let &Self { session, queue, original, .. } = self;
        let (is_marked, launched) = (matches!(launch.span, Span::Whole), process::now());
        let start = (is_marked && is_restored).then(|| queue.context.mark(&session.driver, queue.stream)).flatten();
        let called = process::now();
        if subscription::launch_plainly(|| original.run()) == sys::SUCCESS {
            let (call, end) = (process::now().saturating_sub(called), queue.mark_end(session, is_marked));
            let idle = if start.is_some_and(|start| timed::has_waited(session, queue, start)) { call } else { 0 };
            counted_in.inspect(|account| account.count());
            let timed = Timed { launches: [launch].into(), launched, start, idle, end, events: None, counted_in };
            pending::add(session, queue, Work::Unchanged(timed));
        } else {
            queue.context.give_back(start?);
        }
        Some(())
    }
}

/// A launch that we cannot make sense of is nearly always one that the driver refuses too.
pub fn unseen(session: &Session, original: &OriginalCall, why: String) {
    if original.run() == sys::SUCCESS {
        session.client.notice(format!("a CUDA kernel ran unseen: {why}"));
    }
}

/// Makes all ready for `launch` to be probed: by a clone of `kernel`, or if it can have none and `may_patch`, by a
/// patch. It is described only then, since some kernels are refused at each of their launches.
pub fn begin(
    session: &Session,
    queue: &Queue,
    kernel: &Arc<Kernel>,
    launch: impl FnOnce() -> Launch,
    shape: Shape,
    may_patch: Result<(), &str>,
) -> Outcome<Probed> {
    let code = match cloning::choose(session, queue, kernel, shape) {
        Err(no_clone) if kernel.has_no_clone() && session.probes().contains(Probes::ACCESSES) => {
            let patched = may_patch.map_err(String::from).and_then(|()| patching::patch(session, queue, kernel));
            Code::patch(session, queue, patched.map_err(|why| format!("{no_clone}; nor can it be patched: {why}"))?)?
        }
        clone => Code::Clone(clone?),
    };
    kernel.known.describe_resources(|| Some(resources::describe(session, &queue.context, kernel)));
    Probed::begin(session, queue, launch(), code, shape, kernel.shapes.of(shape).probe_again())
}

/// Why the original runs after the driver has refused its clone with `status`.
pub fn refusal(status: Status) -> String {
    format!("the driver refused to launch its clone, with CUDA error {status}")
}

/// These have been launched: puts finish kernels behind them, and has them reported when they end.
pub fn follow(session: &'static Session, queue: &Queue, dispatches: impl IntoIterator<Item = Probed>) {
    let mut dispatches = dispatches.into_iter().peekable();
    while dispatches.peek().is_some() {
        let batch = Vec::from_iter(dispatches.by_ref().take(BATCH_DISPATCHES));
        let orders = Vec::from_iter(batch.iter().map(Probed::finish));
        let launch = |rings: &Arc<Rings>| rings.launch_finish(&session.driver, queue.stream, &orders);
        let launched = queue.context.rings().and_then(launch);
        for probed in batch {
            match &launched {
                Ok(()) => pending::add(session, queue, Work::Probed(probed)),
                Err(why) => probed.end(Err(why.clone()), &mut Reports::new(session.client)),
            }
        }
    }
}
