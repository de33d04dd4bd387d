//! On the software GPU, a kernel with no clone is observed directly. Its sites come from its machine code.

use std::ffi::{CStr, c_void};

use omniprobe_arch::Architecture;
use omniprobe_codeobj::CodeObject;
use omniprobe_instrument::machine::{self, Survey};
use omniprobe_instrument::scope::Scope;
use omniprobe_transport::control::Settings;
use omniprobe_transport::observation::{self, Observe, Release, Request};
use omniprobe_transport::{Gpu, Probes, SiteTable};

use super::object::LoadedObject;

/// The software GPU's side of the interface.
#[derive(Clone, Copy)]
pub struct SoftwareGpu {
    observe: Observe,
    release: Release,
}

/// A kernel object that runs a kernel under observation, until this is dropped.
pub struct Observation {
    pub kernel_object: u64,
    release: Release,
}

impl Drop for Observation {
    fn drop(&mut self) {
        (self.release)(self.kernel_object);
    }
}

pub struct Observed {
    pub observation: Observation,
    pub probes: Probes,
    pub sites: SiteTable,
}

impl SoftwareGpu {
    /// Nothing on a card.
    pub fn find() -> Option<Self> {
        std::env::var_os("OMNIPROBE_EMULATE").filter(|target| !target.is_empty())?;
        // SAFETY: the names are C strings, and the types are those that this version of the interface gives them.
        unsafe {
            let symbol = |name: &CStr| Some(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())).filter(|it| !it.is_null());
            let version =
                std::mem::transmute::<*mut c_void, extern "C" fn() -> u32>(symbol(c"omniprobe_softgpu_version")?);
            (version() == observation::VERSION).then_some(Self {
                observe: std::mem::transmute::<*mut c_void, Observe>(symbol(observation::OBSERVE)?),
                release: std::mem::transmute::<*mut c_void, Release>(symbol(observation::RELEASE)?),
            })
        }
    }

    /// Nothing if the kernel's code cannot be found.
    pub fn observe(
        self,
        settings: &Settings,
        object: &LoadedObject,
        symbol: &[u8],
        gpu: &Gpu,
        descriptor_offset: u32,
    ) -> Option<Observed> {
        let file = CodeObject::parse(&object.bytes).ok()?;
        let probes = settings.needs.probes & (Probes::ACCESSES | Probes::BLOCKS | Probes::SCRATCH);
        let scope = settings.scope.as_deref().and_then(|scope| Scope::parse(scope).ok()).unwrap_or_default();
        let survey = machine::survey(object.code(Architecture::find(&gpu.architecture)?)?, symbol, probes, &scope)?;

        let loaded_at = |address: u64| address.wrapping_add(object.delta);
        let Survey { sites, mut watches, .. } = survey;
        watches.iter_mut().for_each(|watch| watch.address = loaded_at(watch.address));
        let linkage = file.section_addresses(".got").unwrap_or_default();
        let request = Request {
            kernel_object: *object.kernel_objects.get(symbol)?,
            descriptor_offset: descriptor_offset.into(),
            linkage: [linkage.start, linkage.end].map(loaded_at),
            watches: watches.as_ptr(),
            watch_count: watches.len(),
        };
        // SAFETY: the watches outlive the call.
        let kernel_object = Some(unsafe { (self.observe)(&request) }).filter(|&handle| handle != 0)?;
        let observation = Observation { kernel_object, release: self.release };
        Some(Observed { observation, probes, sites })
    }
}
