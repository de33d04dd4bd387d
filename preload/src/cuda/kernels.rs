//! The program's kernels, each in one context.

use std::ffi::CStr;
use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_transport::control::Message;
use omniprobe_transport::{Dispatch, SiteTable, text};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Session;
use super::arguments::{Arguments, Layout};
use super::clones::Clone;
use super::contexts::Context;
use super::driver::{Failure, Outcome, get};
use super::images::{self, Image};
use super::sys::{self, Handle, Shape};
use crate::client::Client;
use crate::guard::lock;
use crate::kernel::KnownKernel;

pub struct Kernel {
    pub function: Handle,
    pub module: Handle,
    /// `None` if it was loaded in some way that is not intercepted.
    pub image: Option<Arc<Image>>,
    pub layout: Layout,
    pub known: KnownKernel,
    pub description: omniprobe_transport::Kernel,
    /// The clone with as many registers as its largest block allows, and the one with no more than the original.
    pub clones: [OnceLock<Outcome<Arc<Clone>>>; 2],
    shared_bytes: u32,
    /// Whether the daemon knows of the kernel, and if so whether of its sites.
    announced: Mutex<Option<bool>>,
    client: &'static Client,
}

/// The kernel that the program means by a `CUfunction` or a `CUkernel`. `context` must be current.
pub fn find(session: &Session, context: &Context, handle: Handle) -> Result<Arc<Kernel>, Failure> {
    if let Some(kernel) = lock(&context.kernels).get(&handle) {
        return Ok(kernel.clone());
    }
    let kernel = match get(|function| session.driver.kernel_function(function, handle)) {
        Ok(function) if function != handle => {
            images::adopt_function(session, function, handle);
            find(session, context, function)?
        }
        _ => Arc::new(Kernel::new(session, context, handle)?),
    };
    Ok(lock(&context.kernels).entry(handle).or_insert(kernel).clone())
}

impl Kernel {
    fn new(session: &Session, context: &Context, function: Handle) -> Result<Self, Failure> {
        let driver = &session.driver;
        // Left to the launch, lazy loading would count as the kernel's time.
        driver.load_function(function)?;
        let module = get(|module| driver.function_module(module, function))?;
        // SAFETY: the driver gives a C string that lives as long as the module.
        let symbol = unsafe { CStr::from_ptr(get(|name| driver.function_name(name, function))?) };
        let (image, symbol) = (images::of_function(session, module, function, symbol), symbol.to_bytes());
        let parameter = |index| get(|(offset, bytes): &mut _| driver.parameter(function, index, offset, bytes)).ok();
        let description = omniprobe_transport::Kernel {
            symbol: text::from_bytes(symbol),
            name: omniprobe_codeobj::demangle(&text::from_bytes(symbol)),
            gpu: context.gpu.clone(),
            code_hash: xxh3_64_with_seed(symbol, image.as_ref().map_or(0, |image| image.hash)),
            variant: image.as_ref().and_then(|image| image.variant.clone()),
            ..Default::default()
        };
        Ok(Self {
            function,
            module,
            layout: (0..).map_while(parameter).map(|(offset, bytes)| offset..offset + bytes).collect(),
            known: session.client.know(&description, image.as_ref().and_then(|image| image.library.as_deref())),
            image,
            description,
            clones: Default::default(),
            shared_bytes: driver.attribute(function, sys::FUNCTION_SHARED_BYTES)?,
            announced: Mutex::default(),
            client: session.client,
        })
    }

    /// Describes the kernel to the daemon, unless it knows as much.
    pub fn announce(&self, sites: Option<&Arc<SiteTable>>) {
        let mut announced = lock(&self.announced);
        if *announced < Some(sites.is_some()) {
            *announced = Some(sites.is_some());
            let sites = sites.cloned().unwrap_or_default();
            self.client.announce(&self.known, omniprobe_transport::Kernel { sites, ..self.description.clone() });
        }
    }

    /// Numbers a launch.
    pub fn dispatch(&self, shape: Shape, arguments: &Arguments) -> Dispatch {
        Dispatch {
            id: self.client.next_dispatch_id(),
            grid: shape.grid,
            workgroup_size: shape.block,
            lds_bytes: self.shared_bytes.saturating_add(shape.shared_bytes),
            arguments: arguments.describe(self.image.as_ref().map_or(&[], |image| &image.arguments)),
            ..Dispatch::default()
        }
    }
}

/// Pending dispatches keep their kernel, so this comes after the last word about them.
impl Drop for Kernel {
    fn drop(&mut self) {
        if lock(&self.announced).is_some() {
            self.client.send(&Message::Unloaded { kernel: self.known.id });
        }
    }
}
