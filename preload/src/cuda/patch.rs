//! The sites of a kernel's machine code, with their table in device memory.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use omniprobe_codeobj::cubin_code;
use omniprobe_instrument::ptx::patch::Patch;
use omniprobe_transport::text;

use super::driver::Outcome;
use super::rings::Rings;
use super::sanitizer::Sanitizer;
use super::session::Session;
use super::subscription::Module;
use crate::core::pool::Block;

pub struct LoadedPatch {
    pub patch: Patch,
    pub table: Block<()>,
    pub quotas: Block<()>,
    /// The address of the kernel's first instruction.
    pub start: u64,
}

impl LoadedPatch {
    pub fn load(
        session: &Session,
        sanitizer: &Sanitizer,
        rings: &Rings,
        module: &Module,
        symbol: &str,
        architecture: u32,
    ) -> Outcome<Self> {
        // Such a launch could not be given its orders.
        if ["LaunchDevice", "cudaGraphLaunch"]
            .iter()
            .any(|call| memchr::memmem::find(&module.cubin, call.as_bytes()).is_some())
        {
            return Err("its module launches kernels from the device".into());
        }
        let mut functions = cubin_code::reachable(&module.cubin, &text::to_bytes(symbol)).into_iter();
        let kernel = functions.next().ok_or("its machine code is not in the module that the driver describes")?;
        let start = sanitizer.address(module.handle, kernel.name)?;
        // The driver loads only the functions that a kernel can call, and the others have no address.
        let called = functions.filter_map(|it| sanitizer.address(module.handle, it.name).ok().map(|at| (it, at)));
        let functions: Vec<_> = std::iter::once((kernel, start)).chain(called.filter(|&(_, at)| at != 0)).collect();
        let patch = Patch::new(&functions, architecture, session.counts(), &session.scope);
        let table = rings.constant_block(&session.driver, patch.table.len())?;
        session.driver.upload_now(table.address(), &patch.table, rings.stream)?;
        let quotas = rings.quotas(&session.driver, &patch.counters)?;
        Ok(Self { patch, table, quotas, start })
    }
}

/// Keeps a module patched.
pub struct Hold(Arc<Module>);

impl Hold {
    pub fn new(module: &Arc<Module>) -> Self {
        module.users.fetch_add(1, Ordering::Relaxed);
        Self(module.clone())
    }

    pub fn is_broken(&self) -> bool {
        !self.0.is_patched.load(Ordering::Relaxed) && self.0.is_barred.load(Ordering::Relaxed)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.users.fetch_sub(1, Ordering::Relaxed);
    }
}
