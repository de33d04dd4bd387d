//! Kernels in graphs.
//!
//! For each launch of an executable graph its kernel nodes are pointed at clones, and straight afterwards back at the
//! originals; a change only affects later launches. So each launch has its own tags and counters, and between launches
//! the graph is as the program made it. Nodes are named by handles of the source graph, which is therefore kept alive.

use std::sync::{Arc, LazyLock, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::Arguments;
use super::driver::{Driver, Failure, get};
use super::kernel::Kernel;
use super::original::OriginalCall;
use super::pending::{self, Work};
use super::queue::Queue;
use super::session::Session;
use super::sys::{self, Handle, KernelNode, Pointers, Shape};
use super::{contexts, images, launch};
use crate::core::guard::lock;

const NESTED: &str = "it is in a child graph, whose nodes cannot be changed for one launch";
const DEVICE_OWNED: &str = "the device may launch or update its graph";
const REMOVED: &str = "its node was removed from the graph after the graph was instantiated";
const RESHAPED: &str = "its graph was updated from one whose nodes were added in another order";
const ELSEWHERE: &str = "its graph was launched in a stream of another context";

static GRAPHS: LazyLock<Mutex<Graphs>> = LazyLock::new(Mutex::default);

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
}

struct Node {
    /// The node's handle, or why it cannot be changed.
    handle: Result<Handle, &'static str>,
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
        Some(Self { handle, kernel, context, shape: parameters.shape, arguments })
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
        let mut executable = Self { structure: Vec::new(), nodes: Vec::new(), frozen: None };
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
                    None => {
                        session.client.notice("a kernel in a CUDA graph runs unseen: the driver does not describe it")
                    }
                }
            }
            sys::NODE_GRAPH => {
                let child = Self::read(session, get(|child| driver.child_graph(handle, child))?)?;
                self.nodes.extend(child.nodes.into_iter().map(|node| Node { handle: Err(NESTED), ..node }));
            }
            sys::NODE_CONDITIONAL => {
                session.client.notice("the kernels in a CUDA graph's conditional nodes run unseen")
            }
            _ => {}
        }
        Ok(())
    }
}

fn find(executable: Handle) -> Option<Arc<Mutex<Executable>>> {
    lock(&GRAPHS).executables.get(&executable).map(|(_, executable)| executable.clone())
}

fn read_or_say(session: &Session, graph: Handle) -> Option<Executable> {
    let say =
        |failure| session.client.notice(format!("the kernels in a CUDA graph run unseen: {}", String::from(failure)));
    Executable::read(session, graph).map_err(say).ok()
}

pub fn instantiated(session: &Session, handle: Handle, graph: Handle) -> Option<()> {
    destroy_executable(session, handle);
    let mut executable = read_or_say(session, graph)?;
    let flags = get(|flags| session.driver.executable_flags(handle, flags)).unwrap_or(0);
    executable.frozen = (flags & sys::INSTANTIATE_DEVICE_LAUNCH != 0).then_some(DEVICE_OWNED);
    lock(&GRAPHS).executables.insert(handle, (graph, Arc::new(Mutex::new(executable))));
    Some(())
}

/// The executable has taken its parameters from `graph`. Its nodes keep the handles of the graph that it was made from.
pub fn updated(session: &Session, handle: Handle, graph: Handle) -> Option<()> {
    let executable = find(handle)?;
    let mut executable = lock(&executable);
    let before = std::mem::take(&mut executable.nodes);
    let update = read_or_say(session, graph)?;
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
    let nodes = &mut lock(&executable).nodes;
    let index = nodes.iter().position(|known| known.handle == Ok(node))?;
    // SAFETY: the caller vouches for the pointers.
    nodes.splice(index..=index, unsafe { Node::new(session, Ok(node), parameters) });
    Some(())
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
    let (graph, _) = graphs.executables.remove(&executable)?;
    let is_needed = graphs.executables.values().any(|(source, _)| *source == graph);
    (!is_needed && graphs.kept.remove(&graph)).then(|| _ = session.driver.destroy_graph(graph))
}

pub fn launch(session: &'static Session, handle: Handle, stream: Handle, original: &OriginalCall) -> Option<()> {
    let driver = &session.driver;
    let executable = find(handle)?;
    let executable = lock(&executable);
    let (queue, _entered) = Queue::enter(session, stream)?;
    let is_enabled = |node: &&Node| {
        let asked = node.handle.ok().filter(|_| session.instruments());
        !asked.is_some_and(|node| matches!(get(|enabled| driver.node_is_enabled(handle, node, enabled)), Ok(0)))
    };

    let (mut swapped, mut launches) = (Vec::new(), Vec::new());
    for node in executable.nodes.iter().filter(is_enabled) {
        let launch = node.kernel.launch(node.shape, &node.arguments);
        let pointed = launch.try_clone(|| {
            if let Some(why) = executable.frozen {
                return Err(why.into());
            }
            if node.context != queue.context.handle {
                return Err(ELSEWHERE.into());
            }
            let id = node.handle?;
            let probed = launch::begin(session, &queue, &node.kernel, &launch, node.shape)?;
            node.point_at(driver, handle, id, probed.clone.function, probed.pointers(&node.arguments).as_mut_ptr())
                .map_err(|failure| launch::refusal(failure.status))?;
            Ok((node, id, probed))
        });
        match pointed {
            Ok(pointed) => swapped.push(pointed),
            Err(why) => launches.push(launch.unchanged(why)),
        }
    }

    let status = original.run();
    for (node, id, probed) in swapped {
        let _ = node.point_at(driver, handle, id, node.kernel.function, node.arguments.pointers().as_mut_ptr());
        if status == sys::SUCCESS {
            launch::follow(session, &queue, probed);
        }
    }
    if status == sys::SUCCESS && !launches.is_empty() {
        if !session.instruments() {
            session.client.notice("kernels in CUDA graphs are counted but not timed");
        }
        let end = queue.context.mark(driver, stream);
        pending::add(session, &queue, Work::Unchanged { launches, launched: 0, start: None, end });
    }
    Some(())
}
