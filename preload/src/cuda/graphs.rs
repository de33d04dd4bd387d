//! Kernels in graphs.
//!
//! For each launch of an executable graph its kernel nodes are pointed at clones, and straight afterwards back at the
//! originals; a change only affects later launches. So each launch has its own tags and counters, and between launches
//! the graph is as the program made it. Nodes are named by handles of the source graph, which is therefore kept alive.
//!
//! Where it can be, a graph's [`Twin`] is launched in its place, so that the kernels that run unchanged are timed.
//! Patches need the twin too: kernels with no other node between them all get the orders of the last one.

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::Arguments;
use super::driver::{Driver, Failure, Outcome, get};
use super::kernel::Kernel;
use super::original::OriginalCall;
use super::patching::Standstill;
use super::pending::{self, Work};
use super::probed::Way;
use super::queue::Queue;
use super::session::Session;
use super::subscription::{self, Order, Orders};
use super::sys::{self, Handle, KernelNode, Pointers, Shape};
use super::timed::{Span, Timed};
use super::twin::{Twin, TwinNode};
use super::{contexts, images, launch, patching};
use crate::core::guard::lock;
use crate::core::process;

const NESTED: &str = "it is in a child graph, whose nodes cannot be changed for one launch";
const DEVICE_OWNED: &str = "the device may launch or update its graph";
const REMOVED: &str = "its node was removed from the graph after the graph was instantiated";
const RESHAPED: &str = "its graph was updated from one whose nodes were added in another order";
const ELSEWHERE: &str = "its graph was launched in a stream of another context";
const UNTIMED: &str = "some kernels in CUDA graphs are counted but not timed: they are in a child graph, or their \
                       graph allocates memory, has conditions or is queued too often";
const CHAINED: &str = "its graph allocates memory, has conditions or is queued too often";

static GRAPHS: LazyLock<Mutex<Graphs>> = LazyLock::new(Mutex::default);

/// The program's call, for an executable and one of its nodes.
type Change<'a> = &'a dyn Fn(Handle, Handle) -> sys::Status;

#[derive(Default)]
struct Graphs {
    executables: FxHashMap<Handle, (Handle, Arc<Mutex<Executable>>)>,
    /// Source graphs that the program believes it has destroyed.
    kept: FxHashSet<Handle>,
}

struct Executable {
    /// Each of the source graph's nodes, with its type and the indices of those that it depends on.
    structure: Vec<(Handle, (i32, Vec<usize>))>,
    nodes: Vec<Node>,
    /// Why no node can be changed.
    frozen: Option<&'static str>,
    /// It is given up when the program changes the executable in a way that is not repeated in the twin.
    twin: Option<Twin>,
    /// Whether the program has ever turned a node on or off.
    has_switches: bool,
}

struct Node {
    /// The node's handle, or why it cannot be changed.
    handle: Result<Handle, &'static str>,
    in_twin: Option<TwinNode>,
    kernel: Arc<Kernel>,
    context: Handle,
    shape: Shape,
    arguments: Arguments,
}

impl Node {
    /// # Safety
    /// The parameters' pointers are as `cuLaunchKernel` takes them.
    unsafe fn new(session: &Session, handle: Result<Handle, &'static str>, parameters: &KernelNode) -> Option<Self> {
        let driver = &session.driver;
        let (function, context) = match *parameters {
            KernelNode { function: Handle::NULL, kernel, context, .. } => (kernel, context),
            KernelNode { function, .. } => (function, Handle::NULL),
        };
        let context =
            if context == Handle::NULL { get(|current| driver.current_context(current)).ok()? } else { context };
        let _entered = driver.enter(context).ok()?;
        let kernel = contexts::current(session, context).ok()?.kernel(session, function).ok()?;
        // SAFETY: the caller vouches for the pointers.
        let arguments = unsafe { Arguments::copy(&kernel.layout, parameters.parameters, parameters.extra) }?;
        Some(Self { handle, in_twin: None, kernel, context, shape: parameters.shape, arguments })
    }

    fn point_at(
        &self,
        driver: &Driver,
        executable: Handle,
        node: Handle,
        function: Handle,
        parameters: Pointers,
    ) -> Result<(), Failure> {
        let parameters = KernelNode { function, shape: self.shape, parameters, ..KernelNode::default() };
        // SAFETY: callers give a pointer for each of the function's parameters.
        unsafe { driver.set_kernel_node(executable, node, &parameters) }
    }

    fn point_back(&self, driver: &Driver, executable: Handle, node: Handle) -> Result<(), Failure> {
        self.point_at(driver, executable, node, self.kernel.function, self.arguments.pointers().as_mut_ptr())
    }

    /// Makes the node again for its kernel's patched code. The driver does so only if the function has changed.
    fn fit_to_patch(&self, driver: &Driver, queue: &Queue, executable: Handle, node: Handle) -> Outcome<()> {
        let (function, shape) =
            (queue.context.rings()?.finish, Shape { block: [32, 1, 1], shared_bytes: 0, ..self.shape });
        let mut unused = [0u64; 32];
        let mut pointers = [unused.as_mut_ptr().cast()];
        let other = KernelNode { function, shape, parameters: pointers.as_mut_ptr(), ..KernelNode::default() };
        // SAFETY: the finish kernel has one parameter, which is smaller than this one.
        unsafe { driver.set_kernel_node(executable, node, &other) }?;
        Ok(self.point_back(driver, executable, node)?)
    }

    fn is_patched(&self) -> bool {
        self.kernel.code.as_ref().is_some_and(|module| module.is_patched.load(Ordering::Relaxed))
    }
}

/// Calls a driver function that first gives a count, and then fills a list.
fn list(fill: impl Fn(*mut Handle, &mut usize) -> Result<(), Failure>) -> Result<Vec<Handle>, Failure> {
    let mut count = get(|count| fill(std::ptr::null_mut(), count))?;
    let mut handles = vec![Handle::NULL; count];
    if count > 0 {
        fill(handles.as_mut_ptr(), &mut count)?;
    }
    Ok(handles)
}

impl Executable {
    fn read(session: &Session, graph: Handle) -> Result<Self, Failure> {
        let driver = &session.driver;
        let mut executable =
            Self { structure: Vec::new(), nodes: Vec::new(), frozen: None, twin: None, has_switches: false };
        // SAFETY: `list` gives room for as many as it asks for.
        let handles = list(|nodes, count| unsafe { driver.graph_nodes(graph, nodes, count) })?;
        let indices: FxHashMap<_, _> = handles.iter().copied().zip(0..).collect();
        for handle in handles {
            let kind = get(|kind| driver.node_type(handle, kind))?;
            let dependencies = list(|nodes, count| {
                let mut edges = vec![0; *count];
                let edges = if nodes.is_null() { std::ptr::null_mut() } else { edges.as_mut_ptr() };
                // SAFETY: as above, and there is as much room for edges.
                unsafe { driver.node_dependencies(handle, nodes, edges, count) }
            })?;
            let dependencies = dependencies.iter().filter_map(|node| indices.get(node).copied()).collect();
            executable.structure.push((handle, (kind, dependencies)));
            executable.read_node(session, handle, kind)?;
        }
        Ok(executable)
    }

    /// `graph` is the one that was read. A single kernel needs no twin, since events can stand around its launch.
    fn make_twin(&mut self, session: &Session, graph: Handle, flags: u64) -> Option<()> {
        let handle = self.nodes.first()?.context;
        let can_copy = self.structure.iter().all(|(_, (kind, _))| sys::COPYABLE_NODES.contains(kind))
            && self.nodes.iter().all(|node| node.context == handle && node.handle != Err(DEVICE_OWNED));
        if !can_copy || self.structure.len() == 1 || flags & sys::INSTANTIATE_DEVICE_LAUNCH != 0 {
            return None;
        }
        let _entered = session.driver.enter(handle).ok()?;
        let context = contexts::current(session, handle).ok()?;
        let (twin, nodes) = Twin::new(&session.driver, &context, graph, &self.structure, flags).ok()?;
        for node in &mut self.nodes {
            node.in_twin = node.handle.ok().and_then(|handle| nodes.get(&handle).copied());
        }
        self.twin = Some(twin);
        Some(())
    }

    fn give_up_twin(&mut self, session: &Session) -> Option<()> {
        self.twin.take().map(|twin| twin.destroy(&session.driver))
    }

    fn read_node(&mut self, session: &Session, handle: Handle, kind: i32) -> Result<(), Failure> {
        let driver = &session.driver;
        match kind {
            sys::NODE_KERNEL => {
                let updatable = get(|value| driver.kernel_node_attribute(handle, sys::NODE_DEVICE_UPDATABLE, value));
                let changeable =
                    if updatable.is_ok_and(|value| value[0] as u32 != 0) { Err(DEVICE_OWNED) } else { Ok(handle) };
                let parameters = get(|parameters| driver.kernel_node(handle, parameters)).ok();
                if let Some(KernelNode { function, kernel, .. }) = parameters.filter(|node| node.kernel != Handle::NULL)
                {
                    images::adopt_function(session, function, kernel);
                }
                // SAFETY: the pointers are the driver's own.
                match parameters.and_then(|parameters| unsafe { Node::new(session, changeable, &parameters) }) {
                    Some(node) => self.nodes.push(node),
                    None => unseen(session, "a kernel in a CUDA graph runs unseen: the driver does not describe it"),
                }
            }
            sys::NODE_GRAPH => {
                let child = Self::read(session, get(|child| driver.child_graph(handle, child))?)?;
                self.nodes.extend(child.nodes.into_iter().map(|node| Node { handle: Err(NESTED), ..node }));
            }
            sys::NODE_CONDITIONAL => unseen(session, "the kernels in a CUDA graph's conditional nodes run unseen"),
            _ => {}
        }
        Ok(())
    }
}

fn find(executable: Handle) -> Option<Arc<Mutex<Executable>>> {
    lock(&GRAPHS).executables.get(&executable).map(|(_, executable)| executable.clone())
}

fn unseen(session: &Session, notice: &str) {
    session.client.notice(notice);
    patching::bar(session, &subscription::modules());
    Standstill::begin().inspect(Standstill::bar_all);
}

fn bar_patches<'a>(session: &Session, nodes: impl IntoIterator<Item = &'a Node>) {
    let modules = nodes.into_iter().filter_map(|node| node.kernel.code.clone());
    patching::bar(session, &Vec::from_iter(modules));
}

fn read_or_say(session: &Session, graph: Handle) -> Option<Executable> {
    let say = |failure| unseen(session, &format!("the kernels in a CUDA graph run unseen: {}", String::from(failure)));
    Executable::read(session, graph).map_err(say).ok()
}

pub fn instantiated(session: &Session, handle: Handle, graph: Handle) -> Option<()> {
    destroy_executable(session, handle);
    let mut executable = read_or_say(session, graph)?;
    let flags = get(|flags| session.driver.executable_flags(handle, flags)).unwrap_or(0);
    executable.frozen = (flags & sys::INSTANTIATE_DEVICE_LAUNCH != 0).then_some(DEVICE_OWNED);
    // The device's launches of it are never seen.
    if executable.frozen.is_some() {
        bar_patches(session, &executable.nodes);
    }
    executable.make_twin(session, graph, flags);
    lock(&GRAPHS).executables.insert(handle, (graph, Arc::new(Mutex::new(executable))));
    Some(())
}

/// The executable has taken its parameters from `graph`. Its nodes keep the handles of the graph that it was made from.
pub fn updated(session: &Session, handle: Handle, graph: Handle) -> Option<()> {
    let executable = find(handle)?;
    let mut executable = lock(&executable);
    let before = std::mem::take(&mut executable.nodes);
    let had_twin = executable.give_up_twin(session).is_some();
    let mut update = read_or_say(session, graph)?;
    if had_twin {
        update.make_twin(session, graph, get(|flags| session.driver.executable_flags(handle, flags)).unwrap_or(0));
        executable.twin = update.twin.take();
    }
    let shapes =
        |executable: &Executable| executable.structure.iter().map(|(_, shape)| shape.clone()).collect::<Vec<_>>();
    if shapes(&executable) != shapes(&update) || before.len() != update.nodes.len() {
        executable.frozen = Some(RESHAPED);
    }
    let handles = before.iter().map(|node| node.handle).chain(std::iter::repeat(Err(RESHAPED)));
    executable.nodes = update.nodes.into_iter().zip(handles).map(|(node, handle)| Node { handle, ..node }).collect();
    Some(())
}

/// # Safety
/// The driver has just accepted `parameters`.
pub unsafe fn node_changed(session: &Session, executable: Handle, node: Handle, parameters: &KernelNode) -> Option<()> {
    let executable = find(executable)?;
    let mut executable = lock(&executable);
    let Some(index) = executable.nodes.iter().position(|known| known.handle == Ok(node)) else {
        return executable.give_up_twin(session);
    };
    let in_twin = executable.nodes[index].in_twin;
    // SAFETY: the caller vouches for the pointers.
    let new = unsafe { Node::new(session, Ok(node), parameters) }.map(|new| Node { in_twin, ..new });
    executable.nodes.splice(index..=index, new);
    let twins = executable.twin.as_ref().zip(in_twin).filter(|_| executable.frozen.is_none());
    // SAFETY: as above.
    let repeated =
        twins.map(|(twin, node)| unsafe { session.driver.set_kernel_node(twin.executable, node.handle, parameters) });
    if !matches!(repeated, Some(Ok(()))) {
        executable.give_up_twin(session);
    }
    Some(())
}

/// The program has changed something other than a kernel's parameters. `repeat` does so to another executable's node.
pub fn changed_otherwise(session: &Session, executable: Handle, node: Handle, repeat: Change) -> Option<()> {
    let executable = find(executable)?;
    let mut executable = lock(&executable);
    let twin = executable.twin.as_ref()?;
    if twin.node(&session.driver, node).is_ok_and(|node| repeat(twin.executable, node) == sys::SUCCESS) {
        return Some(());
    }
    executable.give_up_twin(session)
}

pub fn node_switched(session: &Session, executable: Handle, node: Handle, repeat: Change) -> Option<()> {
    lock(&*find(executable)?).has_switches = true;
    changed_otherwise(session, executable, node, repeat)
}

/// A child graph has taken its kernels from `graph`, and they may be others than before.
pub fn child_changed(session: &Session, graph: Handle) -> Option<()> {
    subscription::sanitizer()?.ok()?;
    read_or_say(session, graph).map(|child| bar_patches(session, &child.nodes))
}

pub fn node_destroyed(handle: Handle) -> Option<()> {
    let executables: Vec<_> = lock(&GRAPHS).executables.values().map(|(_, executable)| executable.clone()).collect();
    for executable in executables {
        lock(&executable)
            .nodes
            .iter_mut()
            .filter(|node| node.handle == Ok(handle))
            .for_each(|node| node.handle = Err(REMOVED));
    }
    Some(())
}

pub fn destroy(session: &Session, graph: Handle, original: &OriginalCall) -> Option<()> {
    let mut graphs = lock(&GRAPHS);
    let is_needed = session.instruments() && graphs.executables.values().any(|(source, _)| *source == graph);
    (is_needed && graphs.kept.insert(graph)).then(|| original.replaced())
}

pub fn destroy_executable(session: &Session, executable: Handle) -> Option<()> {
    let mut graphs = lock(&GRAPHS);
    let (graph, executable) = graphs.executables.remove(&executable)?;
    lock(&executable).give_up_twin(session);
    let is_needed = graphs.executables.values().any(|(source, _)| *source == graph);
    (!is_needed && graphs.kept.remove(&graph)).then(|| _ = session.driver.destroy_graph(graph))
}

pub fn launch(session: &'static Session, handle: Handle, stream: Handle, original: &OriginalCall) -> Option<()> {
    let driver = &session.driver;
    let executable = find(handle)?;
    let mut executable = lock(&executable);
    let (queue, _entered) = Queue::enter(session, stream)?;
    let twin = executable.twin.as_mut().filter(|twin| Arc::ptr_eq(&twin.context, &queue.context));
    let twin = twin.map(|twin| Ok(twin.fresh_events(driver)?.map(|events| (twin.executable, events)))).transpose();
    let twin = twin.inspect_err(|_: &Failure| _ = executable.give_up_twin(session)).ok().flatten().flatten();
    let target = twin.as_ref().map_or(handle, |&(twin, _)| twin);
    let in_twin = |node: &Node| node.in_twin.filter(|_| twin.is_some());
    let is_enabled = |node: &&Node| {
        let asked = node.handle.ok().filter(|_| executable.has_switches);
        !asked.is_some_and(|node| matches!(get(|enabled| driver.node_is_enabled(handle, node, enabled)), Ok(0)))
    };

    let changeable = |node: &Node| match executable.frozen {
        Some(why) => Err(why),
        None if node.context != queue.context.handle => Err(ELSEWHERE),
        None => in_twin(node).map_or(node.handle, |node| Ok(node.handle)),
    };
    bar_patches(session, executable.nodes.iter().filter(|node| changeable(node).is_err()));

    let may_patch = if twin.is_some() || executable.structure.len() == 1 { Ok(()) } else { Err(CHAINED) };
    let (mut chosen, mut unchanged, mut orders) = (Vec::new(), Vec::new(), Orders::default());
    for node in executable.nodes.iter().filter(is_enabled) {
        let launch = node.kernel.launch(node.shape, &node.arguments);
        let prepared = launch.try_clone(|| {
            let id = changeable(node)?;
            let probed = launch::begin(session, &queue, &node.kernel, &launch, node.shape, may_patch)?;
            match probed.way(&node.arguments) {
                Way::Instead(clone, mut parameters) => node
                    .point_at(driver, target, id, clone, parameters.as_mut_ptr())
                    .map_err(|failure| launch::refusal(failure.status))?,
                Way::WithOrders(address) => {
                    node.fit_to_patch(driver, &queue, target, id)?;
                    orders.insert(id, Order::new(node.kernel.function, address));
                }
            }
            Ok((node, id, probed))
        });
        match prepared {
            Ok(prepared) => chosen.push(prepared),
            Err(why) => unchanged.push((node, launch.unchanged(why))),
        }
    }
    let span = |node: &Node| match in_twin(node) {
        _ if node.context != queue.context.handle || !patching::restore(session, &queue, &node.kernel) => Span::Unknown,
        Some(node) => Span::Between(node.events),
        None if executable.structure.len() == 1 && node.handle != Err(NESTED) => Span::Whole,
        None => {
            session.client.notice(UNTIMED);
            Span::Unknown
        }
    };
    let (plain, launches): (Vec<_>, Vec<_>) =
        unchanged.into_iter().map(|(node, original)| (node, (original, span(node)))).unzip();

    // A node that was not chosen may share its module with one that was.
    let standstill = Standstill::begin().inspect(|standstill| {
        let fits = |node: &Node| changeable(node).is_ok_and(|id| node.fit_to_patch(driver, &queue, target, id).is_ok());
        let unfit = plain.iter().filter(|node| node.is_patched() && !fits(node));
        unfit.flat_map(|node| &node.kernel.code).for_each(|module| standstill.bar(module));
    });
    let launched = process::now();
    let start = (!launches.is_empty()).then(|| queue.context.mark(driver, stream)).flatten();
    let (is_launched, orders) = subscription::launch_with(orders, || match twin {
        Some(_) => driver.launch_graph(target, stream).map(|()| original.replaced()).is_ok(),
        None => original.run() == sys::SUCCESS,
    });
    drop(standstill);
    if is_launched && !launches.is_empty() {
        let (end, events) = (queue.context.mark(driver, stream), twin.map(|(_, events)| events));
        pending::add(session, &queue, Work::Unchanged(Timed { launches, launched, start, end, events }));
    } else if let Some(start) = start {
        queue.context.give_back(start);
    }
    for (node, id, mut probed) in chosen {
        if let Way::Instead(..) = probed.way(&node.arguments) {
            let _ = node.point_back(driver, target, id);
        }
        probed.missed_orders = orders.get(&id).is_some_and(|order| !order.is_handed_over);
        if is_launched {
            launch::follow(session, &queue, probed);
        }
    }
    if !is_launched && target != handle {
        executable.give_up_twin(session);
        bar_patches(session, &executable.nodes);
        launch::unseen(session, original, "the driver refused to launch the copy of its graph".into());
    }
    Some(())
}
