//! One launch: of a clone if it is wanted and can be had, and otherwise of the original, between two events.

use std::ffi::c_void;
use std::sync::Arc;

use omniprobe_instrument::ptx::abi::Orders;
use omniprobe_transport::Dispatch;
use omniprobe_transport::control::{Message, Route, Unchanged};

use super::arguments::Arguments;
use super::clones::{self, Clone};
use super::contexts::Context;
use super::driver::Outcome;
use super::kernels::{self, Kernel};
use super::pending::{Queue, Work};
use super::rings::{Rings, Scratch};
use super::sys::{self, Handle, Pointers, Shape, Status};
use super::{Original, Session};
use crate::process;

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
    original: &Original,
    instead: &dyn Fn(Handle, Pointers) -> Status,
) -> Option<()> {
    // A captured launch is dealt with when its graph runs.
    let (queue, _entered) = Queue::enter(session, request.stream)?;
    let kernel = kernels::find(session, &queue.context, request.function);
    let kernel = kernel.map_err(|failure| unseen(session, original, failure.into())).ok()?;
    // SAFETY: the caller vouches for the pointers.
    let arguments = unsafe { Arguments::copy(&kernel.layout, request.parameters, request.extra) };
    let arguments =
        arguments.ok_or_else(|| unseen(session, original, "its arguments could not be read".into())).ok()?;
    let dispatch = kernel.dispatch(request.shape, &arguments);

    let why = match Probed::begin(session, &queue, &kernel, request.shape, &dispatch) {
        Err(why) => why,
        Ok(probed) => match instead(probed.clone.function, probed.pointers(&arguments).as_mut_ptr()) {
            sys::SUCCESS => {
                original.replaced();
                probed.follow(session, &queue);
                return Some(());
            }
            status => probed.cancel(session, &queue.context, status),
        },
    };

    kernel.announce(None);
    let (context, launched) = (&queue.context, process::now());
    let start = context.mark(&session.driver, queue.stream);
    if original.run() == sys::SUCCESS {
        let end = context.mark(&session.driver, queue.stream);
        session.pending.add(
            session,
            &queue,
            Work::Unchanged { launches: vec![(kernel, dispatch, why)], launched, start, end },
        );
    } else {
        context.give_back(start?);
    }
    Some(())
}

/// A launch that we cannot make sense of is nearly always one that the driver refuses too.
fn unseen(session: &Session, original: &Original, why: String) {
    if original.run() == sys::SUCCESS {
        session.client.notice(format!("a CUDA kernel ran unseen: {why}"));
    }
}

/// A dispatch that the daemon has been told to expect.
pub struct Probed {
    pub clone: Arc<Clone>,
    pub kernel: Arc<Kernel>,
    route: Route,
    orders: Orders,
    scratch: Scratch,
    copies: usize,
}

fn rings(context: &Context) -> Outcome<&Rings> {
    Ok(context.rings.get().ok_or("there are no rings")?.as_ref()?)
}

impl Probed {
    /// Counts a launch of `kernel`, and makes all ready for its clone, or says why the original must run.
    pub fn begin(
        session: &'static Session,
        queue: &Queue,
        kernel: &Arc<Kernel>,
        shape: Shape,
        dispatch: &Dispatch,
    ) -> Result<Self, Unchanged> {
        kernel.known.choose()?;
        Self::prepare(session, queue, kernel, shape, dispatch).map_err(Unchanged::Skipped)
    }

    fn prepare(
        session: &'static Session,
        queue: &Queue,
        kernel: &Arc<Kernel>,
        shape: Shape,
        dispatch: &Dispatch,
    ) -> Outcome<Self> {
        let clone = clones::choose(session, queue, kernel, shape)?;
        let rings = rings(&queue.context)?;
        let copies = clone.counters.copies(shape.grid);
        let (counter_bytes, sums) = (clone.counters.device_bytes(copies), clone.counters.result_words());
        let scratch = rings.scratch(&session.driver, &queue.context, counter_bytes, sums)?;
        let route = match rings.channel.claim() {
            Ok(route) => route,
            Err(why) => {
                rings.give_back(scratch, &[]);
                return Err(why);
            }
        };
        let filter = session.client.settings().filter;
        let dispatch = Dispatch { probes: session.probes(), filter, counted: session.counts(), ..dispatch.clone() };
        kernel.announce(Some(&clone.sites));
        if !session.client.send(&Message::Begin { route, kernel: kernel.known.id, dispatch }) {
            return Err("the daemon has gone".into());
        }
        let orders = Orders::new(route.tag, filter, shape.grid, scratch.counters.address, copies);
        Ok(Self { clone, kernel: kernel.clone(), route, orders, scratch, copies })
    }

    /// The clone's parameters. They point into `self` and `arguments`.
    pub fn pointers(&self, arguments: &Arguments) -> Vec<*mut c_void> {
        let mut pointers = arguments.pointers();
        pointers.push((&raw const self.orders).cast_mut().cast());
        pointers
    }

    /// The driver has refused the clone with `status`.
    pub fn cancel(self, session: &Session, context: &Context, status: Status) -> Unchanged {
        session.client.send(&Message::Cancel { route: self.route });
        if let Ok(rings) = rings(context) {
            rings.give_back(self.scratch, &[]);
        }
        Unchanged::Skipped(format!("the driver refused to launch its clone, with CUDA error {status}"))
    }

    /// The clone has been launched: puts the finish kernel behind it.
    pub fn follow(self, session: &'static Session, queue: &Queue) {
        let launched = rings(&queue.context).and_then(|rings| {
            let Scratch { counters, results, .. } = &self.scratch;
            let (orders, blocks) =
                self.clone.counters.finish(counters.address, self.copies, rings.count(), results.address);
            Ok(session.driver.launch_warps(rings.finish, blocks, queue.stream, &orders)?)
        });
        match launched {
            Ok(()) => session.pending.add(session, queue, Work::Probed(self)),
            Err(why) => _ = session.client.send(&self.end(&queue.context, Err(why))),
        }
    }

    pub fn results(&self) -> Option<Vec<u64>> {
        self.scratch.results()
    }

    /// The dispatch's last message, from its results or from the reason why there are none.
    pub fn end(self, context: &Context, results: Outcome<Vec<u64>>) -> Message {
        let route = self.route;
        match rings(context).and_then(|rings| Ok((rings, results.inspect_err(|_| rings.spoil())?))) {
            Ok((rings, mut heads)) => {
                let records = self.clone.counters.totals(&heads.split_off(rings.count() as usize), route.tag);
                rings.give_back(self.scratch, &heads);
                Message::End { route, heads, records, incomplete: None }
            }
            Err(why) => Message::End { route, heads: Vec::new(), records: Vec::new(), incomplete: Some(why) },
        }
    }
}
