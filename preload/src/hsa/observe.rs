//! A kernel with no clone is observed by an interpreter: the software GPU's own, or that of a shadow run. Its sites come
//! from its machine code.

use std::cell::LazyCell;
use std::ffi::{CStr, c_void};
use std::ops::Range;

use omniprobe_arch::Architecture;
use omniprobe_codeobj::CodeObject;
use omniprobe_instrument::machine::{self, Survey};
use omniprobe_instrument::scope::Scope;
use omniprobe_transport::control::Settings;
use omniprobe_transport::observation::{self, Observe, Release, Request, Watch};
use omniprobe_transport::{Probes, SiteTable, Sources};

use super::disassembler::Disassembler;
use super::object::LoadedObject;

/// `OMNIPROBE_OBSERVE`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    WithoutClone,
    Always,
    Never,
    /// As `WithoutClone`, and the software GPU plays a card.
    Shadow,
}

impl When {
    pub fn from_environment() -> Self {
        match std::env::var("OMNIPROBE_OBSERVE").as_deref() {
            Ok("always") => Self::Always,
            Ok("never") => Self::Never,
            Ok("shadow") => Self::Shadow,
            _ => Self::WithoutClone,
        }
    }
}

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

/// What is to be recorded in a kernel. Addresses are those of the loaded code object.
pub struct Surveyed {
    pub probes: Probes,
    pub sites: SiteTable,
    pub watches: Vec<Watch>,
    pub linkage: Range<u64>,
    pub disassembly: Sources,
}

impl Surveyed {
    /// Nothing if the kernel's code cannot be found. `gpu` is a name such as `gfx1101`, and not that of its family.
    pub fn new(settings: &Settings, object: &LoadedObject, symbol: &[u8], gpu: &str) -> Option<Self> {
        let (file, code) = (CodeObject::parse(&object.bytes).ok()?, object.code(Architecture::find(gpu)?)?);
        let probes = settings.needs.probes & (Probes::ACCESSES | Probes::BLOCKS | Probes::SCRATCH);
        let scope = settings.scope.as_deref().and_then(|scope| Scope::parse(scope).ok()).unwrap_or_default();
        let survey = machine::survey(code, symbol, probes, &scope)?;
        let disassembler = LazyCell::new(|| Disassembler::for_gpu(gpu));
        let disassembly = machine::disassembly(&file, code, symbol, &survey, |it| disassembler.as_ref()?.text(it));

        let loaded_at = |address: u64| address.wrapping_add(object.delta);
        let Survey { sites, mut watches, .. } = survey;
        watches.iter_mut().for_each(|watch| watch.address = loaded_at(watch.address));
        let linkage = file.section_addresses(".got").unwrap_or_default();
        Some(Self { probes, sites, watches, linkage: loaded_at(linkage.start)..loaded_at(linkage.end), disassembly })
    }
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

    pub fn observe(self, surveyed: &Surveyed, kernel_object: u64, descriptor_offset: u32) -> Option<Observation> {
        let request = Request {
            kernel_object,
            descriptor_offset: descriptor_offset.into(),
            linkage: [surveyed.linkage.start, surveyed.linkage.end],
            watches: surveyed.watches.as_ptr(),
            watch_count: surveyed.watches.len(),
        };
        // SAFETY: the watches outlive the call.
        let kernel_object = Some(unsafe { (self.observe)(&request) }).filter(|&handle| handle != 0)?;
        Some(Observation { kernel_object, release: self.release })
    }
}
