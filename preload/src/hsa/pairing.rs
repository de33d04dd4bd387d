//! Finds a kernel's clone: by raw symbol, within its own code object.

use std::sync::Arc;

use omniprobe_codeobj::KernelMetadata;
use omniprobe_instrument::scope::Scope;
use omniprobe_transport::{Clock, Gpu, Kernel, Probes, SiteTable, text};

use super::executables::LoadedKernel;
use super::observe::{self, StandIn};
use super::{Runtime, amd_clones, arguments};
use crate::kernel::KnownKernel;

/// What is worked out at a kernel's first dispatch.
pub struct Paired {
    pub known: KnownKernel,
    pub metadata: KernelMetadata,
    /// `Err` has the cause and the cure.
    pub clone: Result<Substitute, String>,
}

/// What runs in the kernel's place.
pub struct Substitute {
    pub kernel_object: u64,
    /// Present if it is no clone, but the kernel itself under the software GPU's observation.
    pub stand_in: Option<StandIn>,
    pub metadata: KernelMetadata,
    /// Where in its arguments the descriptor's address goes.
    pub descriptor_offset: usize,
    /// Those that it has and that are wanted.
    pub probes: Probes,
    pub sites: Arc<SiteTable>,
    /// Whether one of AMD's plugins made it. It then tells its sites as it runs.
    pub is_amds: bool,
    /// Whether it can stamp its records with real time. If not, their times are in cycles.
    pub has_real_time: bool,
}

impl Paired {
    /// Also describes the kernel to the daemon.
    pub fn new(runtime: &Runtime, loaded: &LoadedKernel, gpu: &Gpu) -> Self {
        let object = &loaded.object;
        let mut metadata = object.metadata().kernel(&loaded.symbol).cloned().unwrap_or_default();
        for (argument, name) in metadata.arguments.iter_mut().zip(&object.notes.arguments) {
            argument.name = name.clone().into();
        }
        let symbol = text::from_bytes(&loaded.symbol);
        let wave_size = if metadata.wave_size == 0 { gpu.wave_size } else { metadata.wave_size };
        let mut kernel = Kernel {
            name: omniprobe_codeobj::demangle(&symbol),
            symbol,
            gpu: Gpu { wave_size, ..gpu.clone() },
            code_hash: object.hash,
            variant: object.notes.variant.clone(),
            ..Kernel::default()
        };
        let known = runtime.client.know(&kernel, object.library.as_deref());
        let clone = match known.wanted {
            Ok(()) => observe::unless_cloned(runtime, loaded, &metadata, &mut kernel, find_substitute),
            Err(_) => Err("it was not asked for".into()),
        };
        if let Ok(clone) = &clone {
            kernel.sites = clone.sites.clone();
            if !clone.has_real_time && matches!(kernel.gpu.clock, Clock::Nanoseconds { .. }) {
                kernel.gpu.clock = Clock::Cycles;
            }
            object.announce_variables(runtime);
            mind_scope(runtime, &clone.sites);
        }
        runtime.client.announce(&known, kernel);
        Self { known, metadata, clone }
    }
}

fn find_substitute(
    runtime: &Runtime,
    loaded: &LoadedKernel,
    original: &KernelMetadata,
    kernel: &mut Kernel,
) -> Result<Substitute, String> {
    if original.descriptor.is_empty() {
        return Err(
            "its code object has no metadata that can be read; build it as code object version 4 or later".into()
        );
    }
    let wanted = runtime.client.settings().needs.probes;
    let (clone, amds) = (loaded.object.clones().find(&kernel.symbol, wanted), amd_clones::symbol(&loaded.symbol));
    if clone.is_err() && loaded.object.kernel_objects.contains_key(&amds) {
        kernel.hashed_files = amd_clones::file_names(&loaded.object.bytes);
        // Nothing records which of the plugins it was.
        return Ok(Substitute { is_amds: true, ..load(loaded, original, &amds, wanted, SiteTable::default())? });
    }
    let clone = clone.map_err(|missing| missing.to_string())?;
    let clone = load(loaded, original, &text::to_bytes(&clone.symbol), clone.probes & wanted, clone.sites)?;
    Ok(Substitute { has_real_time: loaded.object.clones().have_real_time(), ..clone })
}

fn load(
    loaded: &LoadedKernel,
    original: &KernelMetadata,
    symbol: &[u8],
    probes: Probes,
    sites: SiteTable,
) -> Result<Substitute, String> {
    let object = &loaded.object;
    let found = object.kernel_objects.get(symbol).zip(object.metadata().kernel(symbol));
    let (&kernel_object, metadata) =
        found.ok_or("the linker dropped its clone; link without hiding or removing kernels")?;
    let descriptor_offset = arguments::descriptor_offset(original, metadata)
        .ok_or("its clone takes other arguments than it does; rebuild it with `omniprobe cc`")?;
    Ok(Substitute {
        kernel_object,
        stand_in: None,
        metadata: metadata.clone(),
        descriptor_offset,
        probes,
        sites: Arc::new(sites),
        is_amds: false,
        has_real_time: false,
    })
}

/// A compiled clone has the probes that it was compiled with, whatever scope the run is given.
fn mind_scope(runtime: &Runtime, sites: &SiteTable) {
    let Some(Ok(scope)) = runtime.client.settings().scope.as_deref().map(Scope::parse) else { return };
    if sites.sites.iter().any(|site| !scope.contains(&site.location.file, site.location.line)) {
        runtime
            .client
            .notice("some kernels have probes outside the scope: for HIP, set INSTRUMENTATION_SCOPE when compiling");
    }
}
