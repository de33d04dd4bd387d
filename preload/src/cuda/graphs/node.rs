//! One kernel of an executable graph.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::twin::TwinNode;
use crate::core::launch::Template;
use crate::cuda::arguments::Arguments;
use crate::cuda::contexts;
use crate::cuda::driver::{Driver, Failure, Outcome, get};
use crate::cuda::kernel::Kernel;
use crate::cuda::queue::Queue;
use crate::cuda::repeats::Repeats;
use crate::cuda::session::Session;
use crate::cuda::sys::{Handle, KernelNode, Pointers, Shape};

pub struct Node {
    /// The node's handle, or why it cannot be changed.
    pub handle: Result<Handle, &'static str>,
    pub in_twin: Option<TwinNode>,
    pub kernel: Arc<Kernel>,
    pub context: Handle,
    pub shape: Shape,
    pub arguments: Arguments,
    pub repeats: Arc<Repeats>,
    /// One of its dispatches, for as long as the graph is launched from the same place.
    pub template: OnceCell<Template>,
}

impl Node {
    /// # Safety
    /// The parameters' pointers are as `cuLaunchKernel` takes them.
    pub unsafe fn new(
        session: &Session,
        handle: Result<Handle, &'static str>,
        parameters: &KernelNode,
    ) -> Option<Self> {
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
        let (shape, repeats) = (parameters.shape, kernel.shapes.of(parameters.shape));
        Some(Self { handle, in_twin: None, kernel, context, shape, arguments, repeats, template: OnceCell::new() })
    }

    pub fn point_at(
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

    pub fn point_back(&self, driver: &Driver, executable: Handle, node: Handle) -> Result<(), Failure> {
        self.point_at(driver, executable, node, self.kernel.function, self.arguments.pointers().as_mut_ptr())
    }

    /// Makes the node again for its kernel's patched code. The driver does so only if the function has changed.
    pub fn fit_to_patch(&self, driver: &Driver, queue: &Queue, executable: Handle, node: Handle) -> Outcome<()> {
        let (function, shape) =
            (queue.context.rings()?.finish, Shape { block: [32, 1, 1], shared_bytes: 0, ..self.shape });
        let mut unused = [0u64; 32];
        let mut pointers = [unused.as_mut_ptr().cast()];
        let other = KernelNode { function, shape, parameters: pointers.as_mut_ptr(), ..KernelNode::default() };
        // SAFETY: the finish kernel has one parameter, which is smaller than this one.
        unsafe { driver.set_kernel_node(executable, node, &other) }?;
        Ok(self.point_back(driver, executable, node)?)
    }

    pub fn is_patched(&self) -> bool {
        self.kernel.code.as_ref().is_some_and(|module| module.is_patched.load(Ordering::Relaxed))
    }
}
