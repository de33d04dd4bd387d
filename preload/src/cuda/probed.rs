//! One dispatch of a clone or of a patched kernel, and the finish kernel that follows it.

use std::ffi::c_void;
use std::sync::Arc;

use omniprobe_instrument::ptx::abi::{Counters, FinishOrders, Orders};
use omniprobe_instrument::ptx::patch::{ORDERS_OFFSET, Patch, PatchOrders};
use omniprobe_transport::{Probes, Probing};

use super::arguments::Arguments;
use super::clone::LoadedClone;
use super::driver::Outcome;
use super::patch::{Hold, LoadedPatch};
use super::queue::Queue;
use super::rings::{Rings, Scratch};
use super::session::Session;
use super::sys::{Handle, Shape};
use crate::core::launch::{InFlight, Launch, Reports, Results, Template};
use crate::core::pool::Block;

/// The code that has a dispatch's probes.
pub enum Code {
    Clone(Arc<LoadedClone>),
    Patch { loaded: Arc<LoadedPatch>, orders: Block<()>, hold: Hold },
}

impl Code {
    pub fn patch(session: &Session, queue: &Queue, (loaded, hold): (Arc<LoadedPatch>, Hold)) -> Outcome<Self> {
        let orders =
            queue.context.rings()?.constant_block(&session.driver, ORDERS_OFFSET + size_of::<PatchOrders>())?;
        Ok(Self::Patch { loaded, orders, hold })
    }

    fn counters(&self) -> &Counters {
        match self {
            Self::Clone(clone) => &clone.counters,
            Self::Patch { loaded, .. } => &loaded.patch.counters,
        }
    }

    /// Those that its repeated dispatches can share.
    fn quotas(&self) -> u64 {
        match self {
            Self::Clone(clone) => clone.quotas.address(),
            Self::Patch { loaded, .. } => loaded.quotas.address(),
        }
    }
}

fn orders_address(block: &Block<()>) -> u64 {
    block.address() + ORDERS_OFFSET as u64
}

/// How to launch a probed dispatch.
pub enum Way {
    /// This function in the kernel's place, with these parameters.
    Instead(Handle, Vec<*mut c_void>),
    /// The kernel itself, whose callbacks are to get this address.
    WithOrders(u64),
}

/// Dropping it cancels the dispatch.
pub struct Probed {
    code: Code,
    dispatch: InFlight,
    rings: Arc<Rings>,
    orders: Orders,
    scratch: Scratch,
    copies: usize,
    /// Set for a patched kernel that was launched without its orders, and so probed nothing.
    pub missed_orders: bool,
}

impl Probed {
    /// Makes all ready for `code` to carry out `launch`, and tells the daemon to expect it.
    pub fn begin(
        session: &Session,
        queue: &Queue,
        mut launch: Launch,
        code: Code,
        shape: Shape,
        is_repeat: bool,
    ) -> Outcome<Self> {
        let (rings, counters) = (queue.context.rings()?.clone(), code.counters());
        let copies = counters.copies(shape.grid);
        let scratch = rings.scratch(&session.driver, counters.device_bytes(copies), counters.result_words())?;
        let route = rings.channel.claim()?;
        let dispatch = match code {
            Code::Clone(_) => launch.begin(route, session.probes(), session.counts())?,
            Code::Patch { .. } => {
                launch.provenance.probing = Probing::Patch;
                launch.begin(route, Probes::ACCESSES, session.counts())?
            }
        };
        let filter = session.client.selection().workgroups(shape.grid);
        let orders = Orders::new(route.tag, filter, shape.grid, scratch.counters.address(), copies);
        let orders = match (is_repeat, session.client.choices().share_examples) {
            (false, _) => orders,
            (true, false) => orders.repeated(),
            (true, true) => orders.repeated().sharing(code.quotas()),
        };
        if let Code::Patch { loaded, orders: place, .. } = &code {
            let link = if session.counts() { rings.link.direct(route.tag) } else { rings.link };
            let orders = loaded.patch.orders(link, orders, loaded.table.address());
            session.driver.upload_small(orders_address(place), bytemuck::bytes_of(&orders), queue.stream)?;
        }
        Ok(Self { code, dispatch, rings, orders, scratch, copies, missed_orders: false })
    }

    pub fn keep(&self) -> Template {
        self.dispatch.keep()
    }

    /// A clone's parameters point into `self` and `arguments`.
    pub fn way(&self, arguments: &Arguments) -> Way {
        match &self.code {
            Code::Clone(clone) => {
                let mut pointers = arguments.pointers();
                pointers.push((&raw const self.orders).cast_mut().cast());
                Way::Instead(clone.function, pointers)
            }
            Code::Patch { orders, .. } => Way::WithOrders(orders_address(orders)),
        }
    }

    /// The orders and the blocks of the kernel that sums its counters.
    pub fn finish(&self) -> (FinishOrders, u32) {
        let (counters, results) = (self.scratch.counters.address(), self.scratch.results.address());
        self.code.counters().finish(counters, self.copies, self.rings.count(), results)
    }

    /// The rings' heads and then the counters' sums, or `None` until the finish kernel has ended.
    pub fn results(&self) -> Option<Vec<u64>> {
        self.scratch.results()
    }

    /// Reports the dispatch, with its [`Self::results`] or with the reason why there are none.
    pub fn end(self, results: Outcome<Vec<u64>>, reports: &mut Reports) {
        let mut heads = match results {
            Ok(heads) => heads,
            Err(why) => {
                self.rings.spoil();
                return reports.end(self.dispatch, Err(why));
            }
        };
        let sums = heads.split_off(self.rings.count() as usize);
        self.rings.advance(&heads);
        let (gap, totals) = (self.gap(&sums), self.code.counters().totals(&sums, self.dispatch.route().tag));
        reports.end_with(self.dispatch, Results { heads, totals }, gap);
    }

    /// Why a patch has missed accesses, if it has.
    fn gap(&self, sums: &[u64]) -> Option<String> {
        let Code::Patch { loaded, hold, .. } = &self.code else { return None };
        if self.missed_orders {
            return Some("the Sanitizer API did not announce its launch, so its probes were off".into());
        }
        if hold.is_broken() {
            return Some("its patch had to be taken out for a graph's sake, perhaps before it ran".into());
        }
        let offset = Patch::stray(sums, loaded.start)?;
        Some(format!("it ran a memory instruction that omniprobe does not know, at offset {offset:#x}"))
    }
}
