//! Asks PyTorch's C++ library about autograd's nodes, which needs no GIL.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

use super::operators::name_after;
use crate::core::exports::{function, loaded, symbol};

/// This function takes a `std::weak_ptr<Node>`, so it exists only in versions whose nodes are held by
/// `std::shared_ptr`.
const WITNESS: &CStr = c"_ZN5torch8autograd4impl20set_grad_accumulatorERKN2at6TensorESt8weak_ptrINS0_4NodeEE";

/// libstdc++'s `std::shared_ptr<Node>`.
#[derive(PartialEq)]
#[repr(C)]
struct SharedNode {
    node: *const NodeStart,
    counts: *const Counts,
}

#[repr(C)]
struct Counts {
    _methods: usize,
    owners: AtomicI32,
}

/// The start of `torch::autograd::Node`.
#[repr(C)]
struct NodeStart {
    /// The word before the methods points at the class's `std::type_info`, whose second word is its name.
    methods: *const *const *const c_char,
    itself: SharedNode,
    number: u64,
}

pub struct Autograd {
    next_number: unsafe extern "C" fn() -> u64,
    /// C++ returns the pointer through a hidden first argument.
    current_node: Option<unsafe extern "C" fn(&mut SharedNode)>,
}

pub struct Node {
    pub number: u64,
    /// Such as `MmBackward0`. It is empty for a node that is not one of PyTorch's own operators.
    pub class: String,
}

/// `None` if the program had not loaded PyTorch at its first probed launch.
pub fn find() -> Option<&'static Autograd> {
    static AUTOGRAD: OnceLock<Option<Autograd>> = OnceLock::new();
    // SAFETY: the signatures are those of `SequenceNumber.h` and `function.h`.
    let find = || unsafe {
        let library = loaded(c"libtorch_cpu.so")?;
        let current_node = function(library, c"_ZN5torch8autograd16get_current_nodeEv");
        Some(Autograd {
            next_number: function(library, c"_ZN2at15sequence_number4peekEv")?,
            current_node: symbol(library, WITNESS).and(current_node),
        })
    };
    AUTOGRAD.get_or_init(find).as_ref()
}

impl Autograd {
    /// The number of the last node that this thread made.
    pub fn latest_number(&self) -> Option<u64> {
        // SAFETY: it only reads a thread-local counter.
        unsafe { (self.next_number)() }.checked_sub(1)
    }

    /// The node whose backward function this thread is running.
    pub fn running_node(&self) -> Option<Node> {
        let mut shared = SharedNode { node: std::ptr::null(), counts: std::ptr::null() };
        // SAFETY: the thread keeps a reference of its own to the node while that runs, so ours is never the last, and
        // can be given back at once. The node's pointer to itself confirms the layout.
        unsafe {
            self.current_node?(&mut shared);
            shared.counts.as_ref()?.owners.fetch_sub(1, Ordering::AcqRel);
            let node = shared.node.as_ref().filter(|node| node.itself == shared)?;
            let type_info = node.methods.sub(1).read();
            let class = (!type_info.is_null()).then(|| CStr::from_ptr(type_info.add(1).read()))?;
            let class = name_after("N5torch8autograd9generated", class.to_str().ok()?).unwrap_or_default();
            Some(Node { number: node.number, class: class.into() })
        }
    }
}
