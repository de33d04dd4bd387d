//! A clone that has been loaded into a context.

use std::sync::{Arc, Mutex};

use omniprobe_codeobj::demangle;
use omniprobe_instrument::ptx::KernelClone;
use omniprobe_instrument::ptx::abi::{self, Counters};
use omniprobe_transport::SiteTable;

use super::driver::{Driver, Outcome};
use super::rings::Rings;
use super::session::Session;
use super::sys::{self, Handle};
use super::{allocations, compile};
use crate::core::allocations::Kind;
use crate::core::guard::lock;
use crate::core::pool::Block;

pub struct LoadedClone {
    pub function: Handle,
    pub sites: Arc<SiteTable>,
    pub counters: Counters,
    pub quotas: Block<()>,
    module: Handle,
    variables: Vec<u64>,
    /// The values of [`sys::FUNCTION_SETTINGS`] that were last copied from the original.
    settings: Mutex<[Option<u32>; sys::FUNCTION_SETTINGS.len()]>,
}

impl LoadedClone {
    /// Loads `cubin`, which is `clone` compiled, and points it at the rings and at its original's variables.
    pub fn load(
        session: &Session,
        rings: &Rings,
        original_module: Handle,
        symbol: &str,
        clone: KernelClone,
        cubin: &[u8],
    ) -> Outcome<Self> {
        let driver = &session.driver;
        let mut variables = Vec::new();
        for name in &clone.variables {
            let missing = |_| format!("the driver does not give the address of its variable {name}");
            let (address, bytes) = driver.variable(original_module, name).map_err(missing)?;
            allocations::add(session, address, bytes as u64, Kind::Variable(&demangle(name)));
            variables.push(address);
        }
        let module = compile::load(driver, cubin)?;
        // The linker drops the table from a clone that has no use for it.
        if let Ok((table, _)) = driver.variable(module, abi::LINK_SYMBOL) {
            let addresses = [bytemuck::bytes_of(&rings.link), bytemuck::cast_slice(&variables)].concat();
            driver.upload_now(table, &addresses, rings.stream)?;
        } else if !clone.sites.sites.is_empty() || !variables.is_empty() {
            return Err("its clone has lost the table of addresses".into());
        }
        let mut sites = clone.sites;
        for site in &mut sites.sites {
            for place in std::iter::once(&mut site.location).chain(&mut site.inlined_at) {
                place.function = demangle(&place.function);
            }
        }
        let (function, sites) = (driver.function(module, symbol)?, Arc::new(sites));
        let quotas = rings.quotas(driver, &clone.counters)?;
        Ok(Self { function, sites, counters: clone.counters, quotas, module, variables, settings: Mutex::default() })
    }

    /// The program may change the original's attributes between launches. If one cannot be set and it matters, the
    /// clone's launch fails, and the original runs.
    pub fn copy_settings(&self, driver: &Driver, original: Handle) {
        for (attribute, copied) in sys::FUNCTION_SETTINGS.into_iter().zip(&mut *lock(&self.settings)) {
            let Ok(value) = driver.attribute(original, attribute) else { continue };
            if *copied != Some(value) && driver.attribute(self.function, attribute).ok() != Some(value) {
                let _ = driver.set_function_attribute(self.function, attribute, value.cast_signed());
            }
            *copied = Some(value);
        }
    }

    /// The driver lets a clone that is still running end first, as it does for the program's own module.
    pub fn unload(&self, session: &Session, context: Handle) {
        for &address in &self.variables {
            allocations::remove(session, address, 1);
        }
        if let Ok(_entered) = session.driver.enter(context) {
            let _ = session.driver.unload_module(self.module);
        }
    }
}
