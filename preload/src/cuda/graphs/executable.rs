//! What is known of an executable graph, read from the graph that it was made from.

use omniprobe_transport::Provenance;
use rustc_hash::FxHashMap;

use super::node::Node;
use super::twin::Twin;
use crate::core::origin;
use crate::cuda::driver::{Failure, get};
use crate::cuda::patching::{self, Standstill};
use crate::cuda::repeats::Sampler;
use crate::cuda::session::Session;
use crate::cuda::sys::{self, Handle, KernelNode};
use crate::cuda::{contexts, images, subscription};

pub const NESTED: &str = "it is in a child graph, whose nodes cannot be changed for one launch";
pub const DEVICE_OWNED: &str = "the device may launch or update its graph";

#[derive(Default)]
pub struct Executable {
    /// Each of the source graph's nodes, with its type and the indices of those that it depends on.
    pub structure: Vec<(Handle, (i32, Vec<usize>))>,
    pub nodes: Vec<Node>,
    /// Why no node can be changed.
    pub frozen: Option<&'static str>,
    /// It is given up when the program changes the executable in a way that is not repeated in the twin.
    pub twin: Option<Twin>,
    /// Whether the program has ever turned a node on or off.
    pub has_switches: bool,
    pub sampler: Sampler,
    /// Where its latest launch with probes came from.
    pub origin: Provenance,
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
    pub fn read(session: &Session, graph: Handle) -> Result<Self, Failure> {
        let driver = &session.driver;
        let mut executable = Self::default();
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
    pub fn make_twin(&mut self, session: &Session, graph: Handle, flags: u64) -> Option<()> {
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

    /// Notes where the launch that this thread is making comes from, and says whether the last one did too.
    pub fn find_origin(&mut self) -> bool {
        let mut origin = Provenance::default();
        origin::describe(&mut origin, 0);
        let is_same = origin == self.origin;
        if !is_same {
            self.origin = origin;
            self.nodes.iter_mut().for_each(|node| drop(node.template.take()));
        }
        is_same
    }

    pub fn give_up_twin(&mut self, session: &Session) -> Option<()> {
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

pub fn unseen(session: &Session, notice: &str) {
    session.client.notice(notice);
    patching::bar(session, &subscription::modules());
    Standstill::begin().inspect(Standstill::bar_all);
}

pub fn bar_patches<'a>(session: &Session, nodes: impl IntoIterator<Item = &'a Node>) {
    let modules = nodes.into_iter().filter_map(|node| node.kernel.code.clone());
    patching::bar(session, &Vec::from_iter(modules));
}
