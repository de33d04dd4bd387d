//! One launch of an executable graph.

use std::sync::Arc;

use omniprobe_transport::control::Unchanged;

use super::executable::{Executable, NESTED, bar_patches};
use super::node::Node;
use super::twin::TwinNode;
use crate::core::launch::Numbered;
use crate::core::process;
use crate::cuda::driver::{Outcome, get};
use crate::cuda::launch;
use crate::cuda::original::OriginalCall;
use crate::cuda::patching::{self, Standstill};
use crate::cuda::pending::{self, Work};
use crate::cuda::probed::{Probed, Way};
use crate::cuda::queue::Queue;
use crate::cuda::session::Session;
use crate::cuda::subscription::{self, Order, Orders};
use crate::cuda::sys::{self, Handle};
use crate::cuda::timed::{Events, Span, Timed, Unprobed};

const ELSEWHERE: &str = "its graph was launched in a stream of another context";
const UNTIMED: &str = "some kernels in CUDA graphs are counted but not timed: they are in a child graph, or their \
                       graph allocates memory, has conditions or is queued too often";
const CHAINED: &str = "its graph allocates memory, has conditions or is queued too often";

/// An enabled node's launch, and whether the user's options choose it.
struct Step {
    index: usize,
    launch: Numbered,
    choice: Result<(), Unchanged>,
}

pub fn launch(
    session: &'static Session,
    handle: Handle,
    executable: &mut Executable,
    stream: Handle,
    original: &OriginalCall,
) -> Option<()> {
    let (queue, _entered) = Queue::enter(session, stream)?;
    let steps = steps(session, handle, executable);
    let node = |step: &Step| &executable.nodes[step.index];
    let is_new = |step: &Step| step.choice.is_err() && node(step).repeats.mean().is_none();
    let may_be_patched = |step: &Step| step.choice.is_ok() && node(step).kernel.may_be_patched();
    let is_timed = executable.sampler.takes(session) || steps.iter().any(|step| is_new(step) || may_be_patched(step));

    let is_repeat = steps.iter().any(|step| step.choice.is_ok()) && executable.find_origin();
    let keeps = is_repeat && session.counts() && session.client.choices().share_examples;

    let twin = is_timed.then(|| ready_twin(session, &queue, executable)).flatten();
    let (target, events) = twin.map_or((handle, None), |(twin, events)| (twin, Some(events)));
    let is_launched =
        Run { session, queue: &queue, executable, target, events, is_timed, keeps }.submit(steps, original);
    if !is_launched && target != handle {
        executable.give_up_twin(session);
        bar_patches(session, &executable.nodes);
        launch::unseen(session, original, "the driver refused to launch the copy of its graph".into());
    }
    Some(())
}

fn steps(session: &Session, handle: Handle, executable: &Executable) -> Vec<Step> {
    let is_enabled = |node: &Node| {
        let asked = node.handle.ok().filter(|_| executable.has_switches);
        !asked.is_some_and(|node| matches!(get(|enabled| session.driver.node_is_enabled(handle, node, enabled)), Ok(0)))
    };
    let step = |(index, node): (usize, &Node)| {
        let launch = node.kernel.number_launch(node.shape);
        Step { index, choice: launch.choose(), launch }
    };
    executable.nodes.iter().enumerate().filter(|(_, node)| is_enabled(node)).map(step).collect()
}

/// The twin's executable, and the events that its next launch will record.
fn ready_twin(session: &Session, queue: &Queue, executable: &mut Executable) -> Option<(Handle, Arc<Events>)> {
    let twin = executable.twin.as_mut().filter(|twin| Arc::ptr_eq(&twin.context, &queue.context))?;
    let (handle, events) = (twin.executable, twin.fresh_events(&session.driver));
    Some((handle, events.inspect_err(|_| _ = executable.give_up_twin(session)).ok()??))
}

struct Run<'a> {
    session: &'static Session,
    queue: &'a Queue,
    executable: &'a Executable,
    /// What is launched: the executable, or its twin if there are `events`.
    target: Handle,
    events: Option<Arc<Events>>,
    is_timed: bool,
    /// Whether probed dispatches are kept as their nodes' templates.
    keeps: bool,
}

impl Run<'_> {
    /// Says whether the driver took it.
    fn submit(self, steps: Vec<Step>, original: &OriginalCall) -> bool {
        let Self { session, queue, executable, target, is_timed, .. } = self;
        let driver = &session.driver;
        bar_patches(session, executable.nodes.iter().filter(|node| self.changeable(node).is_err()));
        let (mut chosen, mut unchanged, mut orders) = (Vec::new(), Vec::new(), Orders::default());
        for Step { index, launch, choice } in steps {
            let node = &executable.nodes[index];
            let prepared = choice.and_then(|()| self.prepare(node, &launch, &mut orders).map_err(Unchanged::Skipped));
            match prepared {
                Ok((id, probed)) => chosen.push((node, id, probed)),
                Err(why) => unchanged.push((node, launch, why)),
            }
        }
        if !chosen.is_empty() {
            session.client.send_queued();
        }
        let spans: Vec<_> = unchanged.iter().map(|(node, ..)| self.span(node)).collect();

        // A node that was not chosen may share its module with one that was.
        let standstill = Standstill::begin().inspect(|standstill| {
            let fits =
                |node| self.changeable(node).is_ok_and(|id| node.fit_to_patch(driver, queue, target, id).is_ok());
            let unfit = unchanged.iter().map(|(node, ..)| *node).filter(|node| node.is_patched() && !fits(node));
            unfit.flat_map(|node| &node.kernel.code).for_each(|module| standstill.bar(module));
        });
        let launched = process::now();
        let start = (is_timed && !unchanged.is_empty()).then(|| queue.context.mark(driver, queue.stream)).flatten();
        let (is_launched, orders) = subscription::launch_with(orders, || match self.events {
            Some(_) => driver.launch_graph(target, queue.stream).map(|()| original.replaced()).is_ok(),
            None => original.run() == sys::SUCCESS,
        });
        drop(standstill);

        if is_launched && !unchanged.is_empty() {
            let end = queue.mark_end(session, is_timed);
            // The GPU is at work by now, and so does not wait for this.
            let describe = |((node, launch, why), span): ((&Node, Numbered, _), _)| {
                if let (Span::Estimated, Some(account)) = (span, node.repeats.account(&launch, &why)) {
                    account.count();
                    return None;
                }
                let (kernel, arguments, repeats) = (node.kernel.clone(), node.arguments.clone(), node.repeats.clone());
                Some(Unprobed { original: launch.unchanged(why), kernel, arguments, repeats, span })
            };
            let launches = unchanged.into_iter().zip(spans).filter_map(describe).collect();
            let timed = Timed { launches, launched, start, idle: 0, end, events: self.events, counted_in: None };
            if is_timed || !timed.launches.is_empty() {
                pending::add(session, queue, Work::Unchanged(timed));
            }
        } else if let Some(start) = start {
            queue.context.give_back(start);
        }
        for (node, id, probed) in &mut chosen {
            if let Way::Instead(..) = probed.way(&node.arguments) {
                let _ = node.point_back(driver, target, *id);
            }
            probed.missed_orders = orders.get(id).is_some_and(|order| !order.is_handed_over);
        }
        if is_launched {
            launch::follow(session, queue, chosen.into_iter().map(|(.., probed)| probed));
        }
        is_launched
    }

    fn in_twin(&self, node: &Node) -> Option<TwinNode> {
        node.in_twin.filter(|_| self.events.is_some())
    }

    /// The node's handle in the target, or why it cannot be changed.
    fn changeable(&self, node: &Node) -> Result<Handle, &'static str> {
        match self.executable.frozen {
            Some(why) => Err(why),
            None if node.context != self.queue.context.handle => Err(ELSEWHERE),
            None => self.in_twin(node).map_or(node.handle, |node| Ok(node.handle)),
        }
    }

    fn is_single(&self) -> bool {
        self.executable.structure.len() == 1
    }

    /// Makes a chosen node run with probes, and gives its handle.
    fn prepare(&self, node: &Node, numbered: &Numbered, orders: &mut Orders) -> Outcome<(Handle, Probed)> {
        let (driver, id) = (&self.session.driver, self.changeable(node)?);
        let may_patch = if self.events.is_some() || self.is_single() { Ok(()) } else { Err(CHAINED) };
        let launch = || match node.template.get().filter(|_| numbered.is_untuned()) {
            Some(template) => numbered.clone().like(template),
            None => {
                numbered.clone().with_arguments(node.kernel.named(&node.arguments)).in_group(&self.executable.origin)
            }
        };
        let probed = launch::begin(self.session, self.queue, &node.kernel, launch, node.shape, may_patch)?;
        if self.keeps && numbered.is_untuned() {
            node.template.get_or_init(|| probed.keep());
        }
        match probed.way(&node.arguments) {
            Way::Instead(clone, mut parameters) => node
                .point_at(driver, self.target, id, clone, parameters.as_mut_ptr())
                .map_err(|failure| launch::refusal(failure.status))?,
            Way::WithOrders(address) => {
                node.fit_to_patch(driver, self.queue, self.target, id)?;
                orders.insert(id, Order::new(node.kernel.function, address));
            }
        }
        Ok((id, probed))
    }

    /// Makes a node run without probes if it can, and says how it is timed.
    fn span(&self, node: &Node) -> Span {
        let is_restored =
            node.context == self.queue.context.handle && patching::restore(self.session, self.queue, &node.kernel);
        match self.in_twin(node) {
            _ if !self.is_timed => Span::Estimated,
            _ if !is_restored => Span::Unknown,
            Some(node) => Span::Between(node.events),
            None if self.is_single() && node.handle != Err(NESTED) => Span::Whole,
            None => {
                self.session.client.notice(UNTIMED);
                Span::Unknown
            }
        }
    }
}
