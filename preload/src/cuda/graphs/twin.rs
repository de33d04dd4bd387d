//! A graph's *twin* is a copy of it with events around each kernel. Launched in the graph's place, it times the
//! kernels.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cuda::context::Context;
use crate::cuda::contexts;
use crate::cuda::driver::{Driver, Failure, get};
use crate::cuda::sys::{self, Handle};
use crate::cuda::timed::Events;

/// Each launch that has not been reported needs a set of events of its own.
const MOST_EVENTS: usize = 1 << 16;

/// Each of a graph's nodes, with its type and the indices of those that it depends on.
pub type Structure = [(Handle, (i32, Vec<usize>))];

pub struct Twin {
    pub executable: Handle,
    pub context: Arc<Context>,
    graph: Handle,
    /// The nodes that record events.
    marks: Vec<Handle>,
    /// The first set is the one that the executable records.
    sets: Vec<Arc<Events>>,
}

/// A kernel's node in the twin, and the indices of the events before and after it.
#[derive(Clone, Copy)]
pub struct TwinNode {
    pub handle: Handle,
    pub events: [usize; 2],
}

impl Twin {
    /// Gives the twin, and its node for each of `graph`'s kernels. `context` must be current.
    pub fn new(
        driver: &Driver,
        context: &Arc<Context>,
        graph: Handle,
        structure: &Structure,
        flags: u64,
    ) -> Result<(Self, FxHashMap<Handle, TwinNode>), Failure> {
        let copy = get(|copy| driver.clone_graph(copy, graph))?;
        let mut twin = Self {
            executable: Handle::NULL,
            context: context.clone(),
            graph: copy,
            marks: Vec::new(),
            sets: Vec::new(),
        };
        let made = twin.add_marks(driver, structure).and_then(|nodes| {
            twin.executable = get(|executable| driver.instantiate(executable, copy, flags))?;
            Ok(nodes)
        });
        made.inspect_err(|_| _ = driver.destroy_graph(copy)).map(|nodes| (twin, nodes))
    }

    /// Marks lie on the paths between nodes, so in a chain of kernels one mark ends a kernel and starts the next.
    fn add_marks(&mut self, driver: &Driver, structure: &Structure) -> Result<FxHashMap<Handle, TwinNode>, Failure> {
        let (graph, mut events) = (self.graph, Events { context: self.context.clone(), handles: Vec::new() });
        let mut add_mark = |after: &[Handle]| {
            let event = self.context.event(driver)?;
            events.handles.push(event);
            // SAFETY: the count is that of the list.
            let mark = get(|mark| unsafe { driver.add_event_node(mark, graph, after.as_ptr(), after.len(), event) })?;
            self.marks.push(mark);
            Ok((mark, self.marks.len() - 1))
        };
        let copies = structure.iter().map(|&(node, _)| get(|copy| driver.find_in_clone(copy, node, graph)));
        let copies = copies.collect::<Result<Vec<_>, _>>()?;
        let ends = structure
            .iter()
            .zip(&copies)
            .map(|((_, (kind, _)), &copy)| (*kind == sys::NODE_KERNEL).then(|| add_mark(&[copy])).transpose());
        let ends = ends.collect::<Result<Vec<_>, Failure>>()?;

        let mut nodes = FxHashMap::default();
        for (index, (node, (_, dependencies))) in structure.iter().enumerate() {
            let (copy, last_of) = (copies[index], |&it: &usize| ends[it].map_or(copies[it], |(mark, _)| mark));
            let mut after: Vec<_> = dependencies.iter().map(last_of).collect();
            if let Some((_, end)) = ends[index] {
                let shared = if let [only] = dependencies[..] { ends[only] } else { None };
                let (mark, start) = shared.map_or_else(|| add_mark(&after), Ok)?;
                nodes.insert(*node, TwinNode { handle: copy, events: [start, end] });
                after = vec![mark];
            }
            for &earlier in dependencies {
                // This fails for an edge that lets kernels overlap, which does no harm beside the new ones.
                let _ = driver.remove_edge(graph, copies[earlier], copy);
            }
            for earlier in after {
                driver.add_edge(graph, earlier, copy)?;
            }
        }
        self.sets.push(Arc::new(events));
        Ok(nodes)
    }

    /// The twin's copy of one of the graph's nodes.
    pub fn node(&self, driver: &Driver, node: Handle) -> Result<Handle, Failure> {
        get(|copy| driver.find_in_clone(copy, node, self.graph))
    }

    /// The events that the next launch will record, or `None` if too many launches are queued.
    pub fn fresh_events(&mut self, driver: &Driver) -> Result<Option<Arc<Events>>, Failure> {
        let free = match self.sets.iter().position(|set| Arc::strong_count(set) == 1) {
            Some(free) => free,
            None if self.sets.len() * self.marks.len() >= MOST_EVENTS => return Ok(None),
            None => {
                let handles = self.marks.iter().map(|_| self.context.event(driver)).collect::<Result<_, _>>()?;
                self.sets.push(Arc::new(Events { context: self.context.clone(), handles }));
                self.sets.len() - 1
            }
        };
        if free != 0 {
            self.sets.swap(0, free);
            for (&mark, &event) in self.marks.iter().zip(&self.sets[0].handles) {
                driver.set_event_node(self.executable, mark, event)?;
            }
        }
        Ok(Some(self.sets[0].clone()))
    }

    /// Launches that are queued still run.
    pub fn destroy(self, driver: &Driver) {
        // The handles of a context that is gone may have been given out again.
        if contexts::all().iter().any(|context| Arc::ptr_eq(context, &self.context)) {
            let _ = driver.destroy_executable(self.executable);
            let _ = driver.destroy_graph(self.graph);
        }
    }
}
