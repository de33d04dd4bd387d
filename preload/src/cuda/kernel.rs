//! One of the program's kernels, in one context.

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use omniprobe_transport::{Gpu, SiteTable, text};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::arguments::{Arguments, Layout};
use super::clone::LoadedClone;
use super::driver::{Failure, Outcome, get};
use super::images::{self, Image};
use super::patch::LoadedPatch;
use super::repeats::Shapes;
use super::session::Session;
use super::subscription::{self, Module};
use super::sys::{self, Handle, Shape};
use crate::core::build::{self, Checksums};
use crate::core::capture::Candidate;
use crate::core::kernel::KnownKernel;
use crate::core::launch::{self, Numbered};

pub struct Kernel {
    pub function: Handle,
    pub module: Handle,
    /// `None` if it was loaded in some way that is not intercepted.
    pub image: Option<Arc<Image>>,
    pub layout: Layout,
    pub known: Arc<KnownKernel>,
    /// The clone with the registers that suit its probes, and the one with no more than the original.
    pub clones: [OnceLock<Outcome<Arc<LoadedClone>>>; 2],
    /// The module's machine code, if it can be patched.
    pub code: Option<Arc<Module>>,
    pub patch: OnceLock<Outcome<Arc<LoadedPatch>>>,
    pub shapes: Shapes,
    /// Only under `omniprobe capture`.
    pub candidate: OnceLock<Candidate>,
    shared_bytes: u32,
}

impl Kernel {
    /// The function's context must be current.
    pub fn new(session: &Session, gpu: &Gpu, function: Handle) -> Result<Self, Failure> {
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
            gpu: gpu.clone(),
            code_hash: xxh3_64_with_seed(symbol, image.as_ref().map_or(0, |image| image.hash)),
            variant: image.as_ref().and_then(|image| image.variant.clone()),
            ..Default::default()
        };
        let library = image.as_ref().and_then(|image| image.library.as_deref());
        Ok(Self {
            function,
            module,
            layout: (0..).map_while(parameter).map(|(offset, bytes)| offset..offset + bytes).collect(),
            known: KnownKernel::new(session.client, description, library),
            image,
            clones: Default::default(),
            code: subscription::module(module),
            patch: OnceLock::new(),
            shapes: Shapes::default(),
            candidate: OnceLock::new(),
            shared_bytes: driver.attribute(function, sys::FUNCTION_SHARED_BYTES)?,
        })
    }

    pub fn symbol(&self) -> &str {
        &self.known.description.symbol
    }

    /// Tells the daemon of its sites and its build, unless that has been done. PTX and cubins have no checksums.
    pub fn announce_sites(&self, sites: impl FnOnce() -> Arc<SiteTable>) {
        self.known.announce_sites(|description| {
            description.sites = sites();
            let file = self.image.as_ref().and_then(|image| image.library.as_deref());
            build::describe(file, &Checksums::new(), &description.sites)
        });
    }

    /// Whether it is known that no launch of it can run a clone.
    pub fn has_no_clone(&self) -> bool {
        matches!(self.clones[0].get(), Some(Err(_)))
    }

    /// Whether it is known that it can have neither a clone nor a patch.
    pub fn is_beyond_probes(&self) -> bool {
        self.has_no_clone() && self.code.is_none()
    }

    /// Whether a launch of it that is chosen may turn out to need a patch.
    pub fn may_be_patched(&self) -> bool {
        self.code.is_some() && !matches!(self.clones[0].get(), Some(Ok(_)))
    }

    pub fn number_launch(&self, shape: Shape) -> Numbered {
        let lds_bytes = self.shared_bytes.saturating_add(shape.shared_bytes);
        Numbered::new(&self.known, launch::Shape { grid: shape.grid, workgroup_size: shape.block, lds_bytes })
    }

    /// The name, if it is known, and the bytes of each of `arguments`.
    pub fn named<'a>(&self, arguments: &'a Arguments) -> impl Iterator<Item = (Option<String>, &'a [u8])> {
        let names = self.image.as_ref().map_or(&[][..], |image| &image.arguments);
        arguments.values().enumerate().map(|(index, value)| (names.get(index).cloned(), value))
    }
}
