//! The kernels that are loaded, by the address that a dispatch packet names.

use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_transport::Gpu;
use rustc_hash::FxHashMap;

use super::object::LoadedObject;
use super::pairing::Paired;
use super::session::Session;
use crate::core::capture::Candidate;
use crate::core::guard::lock;

pub struct LoadedKernel {
    pub object: Arc<LoadedObject>,
    pub symbol: Vec<u8>,
    /// Only under `omniprobe capture`.
    pub candidate: OnceLock<Candidate>,
    paired: OnceLock<Paired>,
}

impl LoadedKernel {
    fn new(object: Arc<LoadedObject>, symbol: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { object, symbol, candidate: OnceLock::new(), paired: OnceLock::new() })
    }

    /// Worked out at the kernel's first dispatch.
    pub fn paired(&self, session: &Session, gpu: &Gpu) -> &Paired {
        self.paired.get_or_init(|| Paired::new(session, &self.object, &self.symbol, gpu))
    }
}

#[derive(Default)]
pub struct Kernels(Mutex<FxHashMap<u64, Arc<LoadedKernel>>>);

impl Kernels {
    /// A kernel whose loading was not seen gets an entry too, so that it is counted and named.
    pub fn find(&self, kernel_object: u64) -> Arc<LoadedKernel> {
        let unknown = || LoadedKernel::new(Arc::default(), format!("kernel_at_{kernel_object:#x}").into_bytes());
        lock(&self.0).entry(kernel_object).or_insert_with(unknown).clone()
    }

    pub fn add(&self, object: LoadedObject) {
        let object = Arc::new(object);
        let kernels = object.kernel_objects.iter();
        lock(&self.0)
            .extend(kernels.map(|(symbol, &address)| (address, LoadedKernel::new(object.clone(), symbol.clone()))));
    }

    /// Forgets the kernels, and the variables, of each code object that `is_unloaded`.
    pub fn forget(&self, session: &Session, is_unloaded: impl Fn(&LoadedObject) -> bool) {
        let gone: Vec<_> = lock(&self.0).extract_if(|_, kernel| is_unloaded(&kernel.object)).collect();
        for (_, kernel) in gone.iter().filter(|(_, kernel)| kernel.paired.get().is_some()) {
            session.allocations.release(kernel.object.range.clone());
        }
    }
}
