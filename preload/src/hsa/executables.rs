//! The kernels that are loaded, by the address that a dispatch packet names.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_codeobj::{CodeObject, Metadata};
use omniprobe_instrument::amd::Clones;
use omniprobe_transport::control::Message;
use omniprobe_transport::text;
use rustc_hash::FxHashMap;

use super::Runtime;
use super::api::LoadedImage;
use super::entry::runtime;
use super::pairing::Paired;
use super::sys::{Handle, SUCCESS, Status};
use crate::guard::{lock, shielded};
use crate::notes::Notes;

/// One loaded code object. Libraries load thousands of kernels and launch few, so most is worked out on first use.
#[derive(Default)]
pub struct LoadedObject {
    executable: Handle,
    /// A copy of the file; empty when nothing is instrumented.
    pub bytes: Vec<u8>,
    note: Vec<u8>,
    /// What the loader added to the file's addresses.
    pub delta: u64,
    range: Range<u64>,
    /// The executable or library that it came from.
    pub library: Option<String>,
    pub hash: u64,
    pub notes: Notes,
    /// Each kernel's `kernel_object`, by symbol.
    pub kernel_objects: FxHashMap<Vec<u8>, u64>,
    metadata: OnceLock<Metadata>,
    clones: OnceLock<Clones>,
    variables_announced: OnceLock<()>,
}

pub struct LoadedKernel {
    pub object: Arc<LoadedObject>,
    pub symbol: Vec<u8>,
    pub paired: OnceLock<Paired>,
}

#[derive(Default)]
pub struct Kernels(Mutex<FxHashMap<u64, Arc<LoadedKernel>>>);

impl Kernels {
    /// A kernel whose loading was not seen gets an entry too, so that it is counted and named.
    pub fn find(&self, kernel_object: u64) -> Arc<LoadedKernel> {
        let unknown = || LoadedKernel::new(Arc::default(), format!("kernel_at_{kernel_object:#x}").into_bytes());
        lock(&self.0).entry(kernel_object).or_insert_with(unknown).clone()
    }

    pub fn forget_all(&self, runtime: &Runtime) {
        self.forget(runtime, |_| true);
    }

    fn learn(&self, runtime: &Runtime, executable: Handle, image: LoadedImage) -> Result<(), omniprobe_codeobj::Error> {
        let file = CodeObject::parse(image.bytes)?;
        let descriptors = file.kernel_descriptors().into_iter();
        let object = Arc::new(LoadedObject {
            executable,
            bytes: if runtime.client.settings().instrument { image.bytes.to_vec() } else { Vec::new() },
            note: file.metadata_note().unwrap_or_default(),
            delta: image.delta,
            range: image.range,
            library: file_of(&image.uri),
            hash: xxhash_rust::xxh3::xxh3_64(image.bytes),
            notes: Notes::find(image.bytes),
            kernel_objects: descriptors
                .map(|symbol| (symbol.name.into(), symbol.address.wrapping_add(image.delta)))
                .collect(),
            ..LoadedObject::default()
        });
        let kernels = object
            .kernel_objects
            .iter()
            .map(|(symbol, &address)| (address, LoadedKernel::new(object.clone(), symbol.clone())));
        lock(&self.0).extend(kernels);
        Ok(())
    }

    fn forget(&self, runtime: &Runtime, unloaded: impl Fn(&LoadedObject) -> bool) {
        let gone: Vec<_> =
            lock(&self.0).extract_if(|_, kernel| unloaded(&kernel.object)).map(|(_, kernel)| kernel).collect();
        for kernel in gone {
            if kernel.paired.get().is_some() {
                runtime.allocations.remove(runtime, kernel.object.range.clone());
            }
        }
    }
}

impl LoadedKernel {
    fn new(object: Arc<LoadedObject>, symbol: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { object, symbol, paired: OnceLock::new() })
    }
}

/// The last dispatch of an unloaded kernel has been reported by now, since each holds its kernel.
impl Drop for LoadedKernel {
    fn drop(&mut self) {
        if let Some((paired, client)) = self.paired.get().zip(crate::client::existing_client()) {
            client.send(&Message::Unloaded { kernel: paired.known.id });
        }
    }
}

impl LoadedObject {
    /// Empty if it cannot be read.
    pub fn metadata(&self) -> &Metadata {
        self.metadata.get_or_init(|| Metadata::parse(&self.note).unwrap_or_default())
    }

    pub fn clones(&self) -> &Clones {
        self.clones.get_or_init(|| Clones::read(&self.bytes))
    }

    /// Makes each device variable an allocation, and what lies between them too: constants need have no symbol.
    pub fn announce_variables(&self, runtime: &Runtime) {
        self.variables_announced.get_or_init(|| {
            let add = |range: Range<u64>, label: &str| {
                if !range.is_empty() {
                    runtime.allocations.add(runtime, range.start, range.start, range.end - range.start, Some(label));
                }
            };
            let mut covered = self.range.start;
            for variable in CodeObject::parse(&self.bytes).iter().flat_map(CodeObject::variables) {
                let start = variable.address.wrapping_add(self.delta);
                let end = start.saturating_add(variable.size);
                if covered <= start && end <= self.range.end && !variable.name.starts_with(b"__omniprobe") {
                    add(covered..start, "constants");
                    add(start..end, &omniprobe_codeobj::demangle(&text::from_bytes(variable.name)));
                    covered = end;
                }
            }
            add(covered..self.range.end, "constants");
        });
    }
}

/// The path in `file:///a%20b.so#offset=8192&size=100`.
fn file_of(uri: &[u8]) -> Option<String> {
    let mut parts =
        uri.strip_prefix(b"file://")?.split(|byte| b"#?".contains(byte)).next()?.split(|&byte| byte == b'%');
    let mut path = parts.next()?.to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        path.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
        path.extend_from_slice(rest);
    }
    Some(text::from_bytes(&path))
}

pub unsafe extern "C" fn freeze(executable: Handle, options: *const c_void) -> Status {
    let runtime = runtime();
    // SAFETY: the program's arguments are passed on as they came.
    let status = unsafe { (runtime.api.core.hsa_executable_freeze)(executable, options) };
    if status == SUCCESS && runtime.client.is_connected() {
        shielded(|| {
            let unreadable = |error: &dyn std::fmt::Display| {
                runtime.client.notice(format!("a code object's kernels run unchanged: {error}"))
            };
            let learn = |image: LoadedImage| {
                runtime.kernels.learn(runtime, executable, image).unwrap_or_else(|error| unreadable(&error))
            };
            runtime.api.visit_code_objects(executable, learn).unwrap_or_else(|error| unreadable(&error));
        });
    }
    status
}

pub unsafe extern "C" fn destroy(executable: Handle) -> Status {
    let runtime = runtime();
    if runtime.is_ours() {
        shielded(|| {
            // At exit, HIP waits for the device and then unloads: this may be the last chance to report.
            runtime.completions.reap(runtime);
            runtime.kernels.forget(runtime, |object| object.executable == executable);
        });
    }
    // SAFETY: the program's argument is passed on as it came.
    unsafe { (runtime.api.core.hsa_executable_destroy)(executable) }
}

#[cfg(test)]
mod tests {
    use super::file_of;

    #[test]
    fn uris_give_their_paths() {
        assert_eq!(file_of(b"file:///a%20b/c.so#offset=8192&size=100").unwrap(), "/a b/c.so");
        assert_eq!(file_of(b"memory://12#offset=0x1000&size=100"), None);
    }
}
