//! One loaded code object. Libraries load thousands of kernels and launch few, so most is worked out on first use.

use std::ops::Range;
use std::sync::OnceLock;

use omniprobe_arch::Architecture;
use omniprobe_codeobj::{CodeObject, KernelMetadata, LineTable, Metadata, ParameterNames};
use omniprobe_instrument::amd::{Clones, is_clone};
use omniprobe_instrument::machine::Code;
use omniprobe_transport::text;
use rustc_hash::FxHashMap;

use super::api::LoadedImage;
use super::origin;
use super::session::Session;
use super::sys::Handle;
use crate::core::allocations::{Kind, Memory};
use crate::core::build::Checksums;
use crate::core::capture;
use crate::core::client::Client;
use crate::core::notes::Notes;

/// What AMD's plugins put before the symbol of a kernel to name its clone.
pub const AMD_CLONE_PREFIX: &[u8] = b"__amd_crk_";

#[derive(Default)]
pub struct LoadedObject {
    pub executable: Handle,
    /// A copy of the file; empty when nothing is instrumented or captured.
    pub bytes: Vec<u8>,
    /// What the loader added to the file's addresses.
    pub delta: u64,
    pub range: Range<u64>,
    pub hash: u64,
    pub notes: Notes,
    /// Each kernel's `kernel_object`, by symbol.
    pub kernel_objects: FxHashMap<Vec<u8>, u64>,
    note: Vec<u8>,
    library: OnceLock<Option<String>>,
    /// By symbol.
    metadata: OnceLock<FxHashMap<Vec<u8>, KernelMetadata>>,
    code: OnceLock<Option<Code>>,
    debug_information: OnceLock<(Checksums, ParameterNames)>,
    clones: OnceLock<Clones>,
    variables_announced: OnceLock<()>,
}

impl LoadedObject {
    pub fn read(client: &Client, executable: Handle, image: LoadedImage) -> Result<Self, omniprobe_codeobj::Error> {
        let file = CodeObject::parse(image.bytes)?;
        let is_needed = client.settings().instrument || capture::request().is_some_and(|request| !request.is_over());
        let descriptors = file.kernel_descriptors().into_iter();
        Ok(Self {
            executable,
            bytes: if is_needed { image.bytes.to_vec() } else { Vec::new() },
            note: file.metadata_note().unwrap_or_default(),
            delta: image.delta,
            range: image.range,
            library: origin::file_in_uri(&image.uri).map_or_else(OnceLock::new, |file| Some(file).into()),
            hash: xxhash_rust::xxh3::xxh3_64(image.bytes),
            notes: Notes::find(image.bytes),
            kernel_objects: descriptors
                .map(|symbol| (symbol.name.into(), symbol.address.wrapping_add(image.delta)))
                .collect(),
            ..Self::default()
        })
    }

    /// `None` if it cannot be read.
    pub fn metadata(&self, symbol: &[u8]) -> Option<&KernelMetadata> {
        let read = || {
            let kernels = Metadata::parse(&self.note).unwrap_or_default().kernels.into_iter();
            kernels.filter_map(|kernel| Some((kernel.descriptor.strip_suffix(b".kd")?.into(), kernel))).collect()
        };
        self.metadata.get_or_init(read).get(symbol)
    }

    /// A code object is loaded on one GPU, so `gpu` is always the same.
    pub fn code(&self, gpu: &'static Architecture) -> Option<&Code> {
        self.code.get_or_init(|| Code::read(&CodeObject::parse(&self.bytes).ok()?, gpu)).as_ref()
    }

    fn debug_information(&self) -> &(Checksums, ParameterNames) {
        let lines = || CodeObject::parse(&self.bytes).and_then(|file| LineTable::read(&file));
        let read = || lines().map(|lines| (lines.checksums(), lines.parameter_names())).unwrap_or_default();
        self.debug_information.get_or_init(read)
    }

    pub fn checksums(&self) -> &Checksums {
        &self.debug_information().0
    }

    /// Names the kernel's arguments after its parameters, if the debug information has one for each.
    pub fn name_arguments(&self, symbol: &[u8], metadata: &mut KernelMetadata) {
        let names = self.debug_information().1.get(symbol);
        let names = names.filter(|names| names.len() == metadata.explicit_arguments().count());
        for (argument, name) in metadata.arguments.iter_mut().zip(names.into_iter().flatten()) {
            if argument.name.is_empty() {
                argument.name.clone_from(name);
            }
        }
    }

    pub fn clones(&self) -> &Clones {
        self.clones.get_or_init(|| Clones::read(&self.bytes))
    }

    /// The executable or library that it came from, as far as the library filter needs to know.
    pub fn library(&self, client: &Client) -> Option<&str> {
        let is_asked = client.choices().name_libraries || !client.settings().excluded_libraries.is_empty();
        let is_needed = client.settings().instrument && is_asked;
        self.library.get_or_init(|| if is_needed { self.search_for_library(client) } else { None }).as_deref()
    }

    fn search_for_library(&self, client: &Client) -> Option<String> {
        let is_original =
            |symbol: &&[u8]| !is_clone(&text::from_bytes(symbol)) && !symbol.starts_with(AMD_CLONE_PREFIX);
        let mut files = origin::files_that_register(self.kernel_objects.keys().map(Vec::as_slice).filter(is_original));
        let excluded = files.iter().filter(|file| client.selection().excludes(file)).count();
        if excluded == 0 || excluded == files.len() { files.pop() } else { None }
    }

    /// Makes each device variable an allocation, and what lies between them too: constants need have no symbol.
    pub fn announce_variables(&self, session: &Session) {
        self.variables_announced.get_or_init(|| {
            let add = |range: Range<u64>, name: &str| {
                if !range.is_empty() {
                    session.allocations.add(Memory::new(range.start, range.end - range.start, Kind::Variable(name)));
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
