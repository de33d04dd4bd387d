//! Finds how a kernel can be probed. Its clone is found by raw symbol, within its own code object.

use std::sync::Arc;

use omniprobe_arch::Architecture;
use omniprobe_codeobj::KernelMetadata;
use omniprobe_instrument::machine;
use omniprobe_instrument::scope::Scope;
use omniprobe_transport::{Clock, Gpu, Kernel, Probes, SiteTable, Sources, text};

use super::api::Result;
use super::object::LoadedObject;
use super::observe::{Observation, SoftwareGpu, Surveyed, When};
use super::session::Session;
use super::shadow::Plan;
use super::{amd_clones, arguments, resources};
use crate::core::build;
use crate::core::client::Client;
use crate::core::kernel::KnownKernel;

/// What is worked out at a kernel's first dispatch.
pub struct Paired {
    pub known: Arc<KnownKernel>,
    pub metadata: KernelMetadata,
    /// `Err` has the cause and the cure.
    pub probing: Result<Probing>,
}

/// What runs in the kernel's place.
pub struct Probing {
    pub method: Method,
    pub kernel_object: u64,
    pub metadata: KernelMetadata,
    /// Where in its arguments the descriptor's address goes.
    pub descriptor_offset: usize,
    /// Those that it has and that are wanted.
    pub probes: Probes,
    pub sites: Arc<SiteTable>,
    /// For a kernel that has no source.
    disassembly: Sources,
}

pub enum Method {
    /// A clone that our pass made.
    Clone { has_real_time: bool },
    /// A clone that one of AMD's plugins made. It tells its sites as it runs.
    AmdClone,
    /// The kernel itself, which the software GPU observes for as long as this is kept.
    Observed { _observation: Observation },
    /// The kernel itself, which a card runs after its shadow.
    Shadow(Plan),
}

impl Method {
    /// Whether records can be stamped with real time. If not, their times are in cycles.
    pub fn has_real_time(&self) -> bool {
        matches!(self, Self::Clone { has_real_time: true })
    }
}

impl Probing {
    fn add_to(&self, description: &mut Kernel, object: &LoadedObject) {
        (description.sites, description.sources) = (self.sites.clone(), self.disassembly.clone());
        if matches!(self.method, Method::AmdClone) {
            description.hashed_files = amd_clones::file_names(&object.bytes);
        }
        if !self.method.has_real_time() && matches!(description.gpu.clock, Clock::Nanoseconds { .. }) {
            description.gpu.clock = Clock::Cycles;
        }
    }
}

impl Paired {
    pub fn new(session: &Session, object: &LoadedObject, symbol: &[u8], gpu: &Gpu) -> Self {
        let mut metadata = object.metadata(symbol).cloned().unwrap_or_default();
        for (argument, name) in metadata.arguments.iter_mut().zip(&object.notes.arguments) {
            argument.name = name.clone().into();
        }
        let wave_size = if metadata.wave_size == 0 { gpu.wave_size } else { metadata.wave_size };
        let description = Kernel {
            name: omniprobe_codeobj::demangle(&text::from_bytes(symbol)),
            symbol: text::from_bytes(symbol),
            gpu: Gpu { wave_size, ..gpu.clone() },
            code_hash: object.hash,
            variant: object.notes.variant.clone(),
            ..Kernel::default()
        };
        let (client, library) = (session.client, object.library(session.client));
        let known = KnownKernel::new(client, description, library);
        if !known.is_wanted() {
            return Self { known, metadata, probing: Err("it was not asked for".into()) };
        }
        if library.is_none() && !client.settings().excluded_libraries.is_empty() {
            client.notice(
                "--library-filter cannot tell which file some kernels came from, so it does not exclude them; \
                 choose kernels by name with -k",
            );
        }

        let probing = Original { client, object, symbol, metadata: &metadata }.probing(gpu);
        if let Ok(probing) = &probing {
            object.announce_variables(session);
            object.name_arguments(symbol, &mut metadata);
            let mut build = build::describe(library, object.checksums(), &probing.sites);
            build.may_allocate = metadata.arguments.iter().any(|argument| argument.kind == "hidden_heap_v1");
            known.announce_sites(|description| {
                probing.add_to(description, object);
                build
            });
            let is_observed = matches!(probing.method, Method::Observed { .. } | Method::Shadow(_));
            known.describe_resources(|| resources::describe(object, symbol, &metadata, gpu, is_observed));
            mind_scope(client, &probing.sites);
        }
        Self { known, metadata, probing }
    }
}

/// A kernel as the program built it.
struct Original<'a> {
    client: &'a Client,
    object: &'a LoadedObject,
    symbol: &'a [u8],
    metadata: &'a KernelMetadata,
}

impl Original<'_> {
    /// A clone, or else observation.
    fn probing(&self, gpu: &Gpu) -> Result<Probing> {
        if self.metadata.descriptor.is_empty() {
            return Err(
                "its code object has no metadata that can be read; build it as code object version 4 or later".into()
            );
        }
        let (clone, when) = (self.find_clone(), When::from_environment());
        let observes = if clone.is_ok() { when == When::Always } else { when != When::Never };
        let observed = || match SoftwareGpu::find().filter(|_| when != When::Shadow) {
            Some(software) => self.observe(software, gpu),
            None => self.shadow(gpu, clone.as_ref().err().cloned()),
        };
        observes.then(observed).flatten().map_or(clone, Ok)
    }

    fn find_clone(&self) -> Result<Probing> {
        let (wanted, amds) = (self.client.settings().needs.probes, amd_clones::symbol(self.symbol));
        match self.object.clones().find(&text::from_bytes(self.symbol), wanted) {
            Ok(clone) => {
                let method = Method::Clone { has_real_time: self.object.clones().have_real_time() };
                self.load(method, &text::to_bytes(&clone.symbol), clone.probes & wanted, clone.sites)
            }
            // Nothing records which of AMD's plugins it was.
            Err(_) if self.object.kernel_objects.contains_key(&amds) => {
                let probes = wanted & (Probes::ACCESSES | Probes::BLOCKS | Probes::INTERVALS);
                self.load(Method::AmdClone, &amds, probes, SiteTable::default())
            }
            Err(missing) => Err(missing.to_string()),
        }
    }

    fn load(&self, method: Method, symbol: &[u8], probes: Probes, sites: SiteTable) -> Result<Probing> {
        let found = self.object.kernel_objects.get(symbol).zip(self.object.metadata(symbol));
        let (&kernel_object, metadata) =
            found.ok_or("the linker dropped its clone; link without hiding or removing kernels")?;
        let descriptor_offset = arguments::descriptor_offset(self.metadata, metadata)
            .ok_or("its clone takes other arguments than it does; rebuild it with `omniprobe cc`")?;
        Ok(Probing {
            method,
            kernel_object,
            metadata: metadata.clone(),
            descriptor_offset,
            probes,
            sites: sites.into(),
            disassembly: Sources::default(),
        })
    }

    /// The descriptor's address goes behind all the arguments, the hidden ones too.
    fn observe(&self, software: SoftwareGpu, gpu: &Gpu) -> Option<Probing> {
        let descriptor_offset = self.metadata.argument_bytes.checked_next_multiple_of(8)?;
        let metadata = KernelMetadata { argument_bytes: descriptor_offset.checked_add(8)?, ..self.metadata.clone() };
        let surveyed = Surveyed::new(self.client.settings(), self.object, self.symbol, &gpu.architecture)?;
        let observation =
            software.observe(&surveyed, *self.object.kernel_objects.get(self.symbol)?, descriptor_offset)?;
        Some(Probing {
            kernel_object: observation.kernel_object,
            method: Method::Observed { _observation: observation },
            metadata,
            descriptor_offset: descriptor_offset as usize,
            probes: surveyed.probes,
            sites: surveyed.sites.into(),
            disassembly: surveyed.disassembly,
        })
    }

    /// Nothing if shadow runs are off, or the interpreter does not know the GPU.
    fn shadow(&self, gpu: &Gpu, no_clone: Option<String>) -> Option<Probing> {
        self.client.choices().shadow_budget?;
        let architecture = Architecture::find(&gpu.architecture).filter(|it| it.is_interpreted())?;
        let Surveyed { probes, sites, watches, linkage, disassembly } =
            Surveyed::new(self.client.settings(), self.object, self.symbol, &gpu.architecture)?;
        let floats = machine::floats(self.object.code(architecture)?, self.symbol);
        Some(Probing {
            method: Method::Shadow(Plan { watches, linkage, probes, floats, no_clone, tried: Default::default() }),
            kernel_object: *self.object.kernel_objects.get(self.symbol)?,
            metadata: self.metadata.clone(),
            descriptor_offset: 0,
            probes,
            sites: sites.into(),
            disassembly,
        })
    }
}

/// A compiled clone has the probes that it was compiled with, whatever scope the run is given.
fn mind_scope(client: &Client, sites: &SiteTable) {
    let Some(Ok(scope)) = client.settings().scope.as_deref().map(Scope::parse) else { return };
    if sites.sites.iter().any(|site| !scope.contains(&site.location.file, site.location.line)) {
        client.notice(
            "the scope does not apply to kernels that `omniprobe cc` has compiled, so their other lines are reported too; \
             to narrow them, compile them again with the scope in INSTRUMENTATION_SCOPE",
        );
    }
}
