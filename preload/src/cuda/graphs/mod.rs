//! Kernels in graphs.
//!
//! For each launch of an executable graph its kernel nodes are pointed at clones, and straight afterwards back at the
//! originals; a change only affects later launches. So each launch has its own tags and counters, and between launches
//! the graph is as the program made it. Nodes are named by handles of the source graph, which is therefore kept alive.
//!
//! To time the kernels that run unchanged, a graph's [`twin`] is launched in its place.
//! Patches need the twin too: kernels with no other node between them all get the orders of the last one.

mod executable;
mod launch;
mod node;
mod twin;

use std::sync::{Arc, LazyLock, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use self::executable::{DEVICE_OWNED, Executable, bar_patches, unseen};
use self::node::Node;
use super::driver::get;
use super::original::OriginalCall;
use super::session::Session;
use super::subscription;
use super::sys::{self, Handle, KernelNode};
use crate::core::guard::lock;
use crate::core::rehearsal::Turn;

const REMOVED: &str = "its node was removed from the graph after the graph was instantiated";
const RESHAPED: &str = "its graph was updated from one whose nodes were added in another order";
const NOT_CAPTURED: &str = "kernels that run in CUDA graphs are not counted and cannot be captured; choose a launch \
                            from before the graph, such as a warm-up, or turn graphs off";

static GRAPHS: LazyLock<Mutex<Graphs>> = LazyLock::new(Mutex::default);

/// The program's call, for an executable and one of its nodes.
type Change<'a> = &'a dyn Fn(Handle, Handle) -> sys::Status;

#[derive(Default)]
struct Graphs {
    executables: FxHashMap<Handle, (Handle, Arc<Mutex<Executable>>)>,
    /// Source graphs that the program believes it has destroyed.
    kept: FxHashSet<Handle>,
}

fn find(executable: Handle) -> Option<Arc<Mutex<Executable>>> {
    lock(&GRAPHS).executables.get(&executable).map(|(_, executable)| executable.clone())
}

fn read_or_say(session: &Session, graph: Handle) -> Option<Executable> {
    let say = |failure| unseen(session, &format!("the kernels in a CUDA graph run unseen: {}", String::from(failure)));
    Executable::read(session, graph).map_err(say).ok()
}

pub fn instantiated(session: &Session, handle: Handle, graph: Handle) -> Option<()> {
    if let Some(request) = crate::core::capture::request() {
        return (!request.is_over()).then(|| session.client.notice(NOT_CAPTURED));
    }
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
    let _turn = Turn::take(session.client);
    launch::launch(session, handle, &mut lock(&*find(handle)?), stream, original)
}
