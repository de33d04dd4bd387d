//! Says when a program's kernels were built for a target that the emulated GPU cannot run. HIP itself does not.
//!
//! The program goes on, as it would on a card, since it may never use those kernels.

mod bundle;
mod crash;

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::io::{self, Read};
use std::sync::Mutex;

use omniprobe_arch::{Architecture, Feature};

use crate::exit;
use crate::loader::{self, Library};
use crate::model::Model;

const FAT_BINARY_MAGIC: u32 = u32::from_be_bytes(*b"HIPF");
const SPIRV: &str = "amdgcnspirv";

/// What clang hands to HIP for each source file.
#[repr(C)]
pub struct FatBinary {
    magic: u32,
    _version: u32,
    bundle: *const u8,
}

/// Device code that may not fit the GPU.
struct Suspect {
    file: String,
    targets: Vec<String>,
    takes_portable_code: bool,
    /// The address of a function of the HIP runtime that it is registered with.
    hip_function: usize,
}

struct State {
    /// Whether XNACK is on. It is unknown until the runtime has started.
    xnack: Option<bool>,
    suspects: Vec<Suspect>,
    reported_files: BTreeSet<String>,
}

static STATE: Mutex<State> = Mutex::new(State { xnack: None, suspects: Vec::new(), reported_files: BTreeSet::new() });

/// Reads the process's memory from an address on.
struct MemoryReader(*const u8);

impl Read for MemoryReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: only `bundle::targets` is given a reader, and it reads nothing beyond its bundle.
        unsafe {
            buffer.as_mut_ptr().copy_from_nonoverlapping(self.0, buffer.len());
            self.0 = self.0.add(buffer.len());
        }
        Ok(buffer.len())
    }
}

/// Takes note of code that is being handed to HIP.
///
/// # Safety
/// `code` must be what clang passes to `__hipRegisterFatBinary`.
pub unsafe fn register(code: *const FatBinary, hip_function: *mut c_void, takes_portable_code: impl Fn() -> bool) {
    let Some(model) = Model::get() else { return };
    // SAFETY: the caller's promise.
    let Some(code) = unsafe { code.as_ref() }.filter(|code| code.magic == FAT_BINARY_MAGIC) else { return };
    // HIP is the judge of a bundle in a format that is not known here.
    let Ok(targets) = bundle::targets(MemoryReader(code.bundle)) else { return };
    let fits = |xnack| targets.iter().any(|target| runs(target, model.architecture, xnack, false));
    if targets.is_empty() || fits(false) && fits(true) {
        return;
    }
    let library = Library::around(code.bundle.cast());
    let file = library.map_or("the program".into(), |library| library.path().display().to_string());
    let (takes_portable_code, hip_function) = (takes_portable_code(), hip_function as usize);
    let mut state = STATE.lock().unwrap();
    state.suspects.push(Suspect { file, targets, takes_portable_code, hip_function });
    state.judge(model);
}

/// Judges the code that has been registered, and from now on all code as it comes.
pub fn runtime_started(model: Model, xnack: bool) {
    stop_if_hip_is_too_old(model);
    let mut state = STATE.lock().unwrap();
    state.xnack = Some(xnack);
    state.judge(model);
}

/// A runtime that does not know the GPU would only say that it has found none.
fn stop_if_hip_is_too_old(model: Model) {
    let (name, first_rocm) = (model.architecture.name, model.emulation.first_rocm);
    if let Some(rocm) = (1..first_rocm).find(|major| loader::is_loaded(&format!("libamdhip64.so.{major}"))) {
        let is_known = |other: &&Architecture| other.emulation.is_some_and(|emulation| emulation.first_rocm <= rocm);
        let others = Vec::from_iter(Architecture::emulated().filter(is_known).map(|other| other.name)).join(", ");
        let cure = format_args!("use ROCm {first_rocm} or later, or --emulate one of {others}");
        exit::stop(exit::BAD_USAGE, format_args!("the program uses ROCm {rocm}, which does not know {name}; {cure}"));
    }
}

impl State {
    fn judge(&mut self, model: Model) {
        let Some(xnack) = self.xnack else { return };
        for suspect in std::mem::take(&mut self.suspects) {
            if !suspect.runs(model.architecture, xnack) && self.reported_files.insert(suspect.file.clone()) {
                exit::warn(format_args!("{}", suspect.complaint(model.architecture, xnack)));
                crash::guard(suspect.hip_function);
            }
        }
    }
}

impl Suspect {
    fn runs(&self, gpu: &Architecture, xnack: bool) -> bool {
        self.targets.iter().any(|target| runs(target, gpu, xnack, self.takes_portable_code))
    }

    fn complaint(&self, gpu: &Architecture, xnack: bool) -> String {
        let name = gpu.name;
        let other_gpu = Architecture::emulated().find(|other| self.runs(other, xnack));
        let shortcut = if self.runs(gpu, !xnack) {
            format!("set HSA_XNACK={}, or ", u8::from(!xnack))
        } else if self.targets.iter().any(|target| runs(target, gpu, xnack, true)) {
            "use ROCm 6.4 or later, or ".into()
        } else {
            other_gpu.map(|other| format!("use --emulate {}, or ", other.name)).unwrap_or_default()
        };
        let (file, targets) = (&self.file, self.targets.join(", "));
        let full_name = features(gpu, xnack).fold(name.to_owned(), |start, feature| start + ":" + feature);
        let line = format!(
            "the kernels of {file} cannot run: they were built for {targets}, and the software GPU is \
             {full_name}; {shortcut}rebuild with --offload-arch={name}"
        );
        line.replace(char::is_control, "?")
    }
}

/// What follows the GPU's name in its target.
fn features(gpu: &Architecture, xnack: bool) -> impl Iterator<Item = &'static str> {
    let all = [(Feature::SramEcc, "sramecc+"), (Feature::Xnack, if xnack { "xnack+" } else { "xnack-" })];
    all.into_iter().filter(|&(feature, _)| gpu.has(feature)).map(|(_, name)| name)
}

/// Whether HIP would load code for `target`. A feature that a target does not name may be on or off.
fn runs(target: &str, gpu: &Architecture, xnack: bool, takes_portable_code: bool) -> bool {
    let mut parts = target.split(':');
    let processor = parts.next().unwrap_or_default();
    let generic_target = gpu.emulation.and_then(|emulation| emulation.generic_target);
    let is_portable = processor == SPIRV || Some(processor) == generic_target;
    let is_on_gpu = |wanted| features(gpu, xnack).any(|feature| feature == wanted);
    (processor == gpu.name || is_portable && takes_portable_code) && parts.all(is_on_gpu)
}
