//! One dispatch of a clone, and the finish kernel that follows it.

use std::ffi::c_void;
use std::sync::Arc;

use omniprobe_instrument::ptx::abi::Orders;

use super::arguments::Arguments;
use super::clone::LoadedClone;
use super::driver::Outcome;
use super::queue::Queue;
use super::rings::{Rings, Scratch};
use super::session::Session;
use super::sys::Shape;
use crate::core::launch::{InFlight, Launch, Reports, Results};

/// Dropping it cancels the dispatch.
pub struct Probed {
    pub clone: Arc<LoadedClone>,
    dispatch: InFlight,
    rings: Arc<Rings>,
    orders: Orders,
    scratch: Scratch,
    copies: usize,
}

impl Probed {
    /// Makes all ready for `clone` to run in place of `launch`, and tells the daemon to expect it.
    pub fn begin(
        session: &Session,
        queue: &Queue,
        launch: &Launch,
        clone: Arc<LoadedClone>,
        shape: Shape,
    ) -> Outcome<Self> {
        let rings = queue.context.rings()?.clone();
        let copies = clone.counters.copies(shape.grid);
        let (counter_bytes, sums) = (clone.counters.device_bytes(copies), clone.counters.result_words());
        let scratch = rings.scratch(&session.driver, counter_bytes, sums)?;
        let route = rings.channel.claim()?;
        let dispatch = launch.begin(route, session.probes(), session.counts())?;
        let filter = session.client.settings().filter;
        let orders = Orders::new(route.tag, filter, shape.grid, scratch.counters.address(), copies);
        Ok(Self { clone, dispatch, rings, orders, scratch, copies })
    }

    /// The clone's parameters. They point into `self` and `arguments`.
    pub fn pointers(&self, arguments: &Arguments) -> Vec<*mut c_void> {
        let mut pointers = arguments.pointers();
        pointers.push((&raw const self.orders).cast_mut().cast());
        pointers
    }

    /// Puts the kernel that sums the counters behind the clone, which has been launched.
    pub fn launch_finish(&self, session: &Session, queue: &Queue) -> Outcome<()> {
        let (counters, results) = (self.scratch.counters.address(), self.scratch.results.address());
        let (orders, blocks) = self.clone.counters.finish(counters, self.copies, self.rings.count(), results);
        Ok(session.driver.launch_warps(self.rings.finish, blocks, queue.stream, &orders)?)
    }

    /// `None` until the finish kernel has ended.
    pub fn results(&self) -> Option<Results> {
        let mut heads = self.scratch.results()?;
        let sums = heads.split_off(self.rings.count() as usize);
        Some(Results { heads, totals: self.clone.counters.totals(&sums, self.dispatch.route().tag) })
    }

    /// Reports the dispatch, with its results or with the reason why there are none.
    pub fn end(self, results: Outcome<Results>, reports: &mut Reports) {
        match &results {
            Ok(results) => self.rings.advance(&results.heads),
            Err(_) => self.rings.spoil(),
        }
        reports.end(self.dispatch, results);
    }
}
