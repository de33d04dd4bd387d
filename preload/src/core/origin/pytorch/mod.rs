//! Names the PyTorch operator that is launching, and ties a launch of the backward pass to its forward line.
//!
//! Autograd numbers its nodes as the forward pass makes them. So the line of a probed forward launch is kept under the
//! latest number, and a backward launch looks up the number of the node that is running.

mod autograd;
mod operators;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use omniprobe_transport::{Location, Provenance};

use self::autograd::Node;
use crate::core::guard::lock;

/// Far more than one pass of a model has.
const MOST_FORWARDS: usize = 1 << 15;

/// By node number. Each thread has its own numbers, so one that two threads have used is `None`.
static FORWARDS: Mutex<BTreeMap<u64, Option<Forward>>> = Mutex::new(BTreeMap::new());

struct Forward {
    thread: ThreadId,
    line: Location,
    module: Option<String>,
    operators: Vec<Arc<str>>,
}

pub fn describe(provenance: &mut Provenance, kernel: u64) -> Option<()> {
    let autograd = autograd::find()?;
    let operators = operators::running(kernel, provenance.caller.as_ref().map_or(0, |caller| caller.line));
    provenance.operator = operators.first().map(|name| format!("aten::{name}"));
    let mut forwards = lock(&FORWARDS);
    if let Some(node) = autograd.running_node() {
        let forward = forwards.get(&node.number)?.as_ref().filter(|forward| forward.made(&node))?;
        provenance.forward = Some(forward.line.clone());
        provenance.module = provenance.module.take().or_else(|| forward.module.clone());
        return Some(());
    }
    let (thread, line, module) = (std::thread::current().id(), provenance.caller.clone()?, provenance.module.clone());
    let first = forwards.entry(autograd.latest_number()?).or_insert(Some(Forward { thread, line, module, operators }));
    first.take_if(|first| first.thread != thread);
    if forwards.len() > MOST_FORWARDS {
        forwards.pop_first();
    }
    Some(())
}

impl Forward {
    /// An operator that needs no gradient makes no node, and finds the number of an earlier operator's.
    fn made(&self, node: &Node) -> bool {
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        let operation = node.class.split_once("Backward").map(|(operation, _)| plain(operation));
        operation.is_some_and(|operation| self.operators.iter().any(|name| plain(name).starts_with(&operation)))
    }
}
