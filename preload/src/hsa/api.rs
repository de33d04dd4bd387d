//! The runtime's own functions, behind safe calls.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::Pod;

use super::sys::{self, GetInfo, Handle, LoaderTable, Status};

/// A failed call, as a clause for the user.
pub type Result<T> = std::result::Result<T, String>;

pub fn check(function: &str, status: Status) -> Result<()> {
    if status == sys::SUCCESS { Ok(()) } else { Err(format!("{function} failed with status {status:#x}")) }
}

/// The functions as they were before this library hooked them.
pub struct Api {
    pub core: sys::core::Functions,
    pub extension: sys::extension::Functions,
    pub recent: Option<sys::recent::Functions>,
    open: AtomicBool,
}

/// A code object of an executable that has just been frozen.
pub struct LoadedImage<'a> {
    pub bytes: &'a [u8],
    /// What the loader added to the file's addresses.
    pub delta: u64,
    pub range: std::ops::Range<u64>,
    pub uri: Vec<u8>,
}

impl Api {
    pub fn new(
        core: sys::core::Functions,
        extension: sys::extension::Functions,
        recent: Option<sys::recent::Functions>,
    ) -> Self {
        Self { core, extension, recent, open: AtomicBool::new(true) }
    }

    /// Whether the functions may still be called.
    pub fn is_open(&self) -> bool {
        self.open.load(Ordering::Acquire)
    }

    pub fn close(&self) {
        self.open.store(false, Ordering::Release);
    }

    pub fn agents(&self, device_type: u32) -> Vec<Handle> {
        let mut agents: Vec<Handle> = Vec::new();
        // SAFETY: `collect` gets the vector that it expects.
        unsafe { (self.core.hsa_iterate_agents)(collect, (&raw mut agents).cast()) };
        agents.retain(|&agent| info(self.core.hsa_agent_get_info, agent, sys::AGENT_INFO_DEVICE) == Some(device_type));
        agents
    }

    pub fn agent_name(&self, agent: Handle) -> String {
        let name: [u8; 64] = info(self.core.hsa_agent_get_info, agent, sys::AGENT_INFO_NAME).unwrap_or([0; 64]);
        String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default()).into()
    }

    pub fn wave_size(&self, agent: Handle) -> u32 {
        info(self.core.hsa_agent_get_info, agent, sys::AGENT_INFO_WAVEFRONT_SIZE).unwrap_or(64)
    }

    /// The period of the clock that `s_memrealtime` reads, in nanoseconds: 40 on an MI200 and 10 on an MI300.
    pub fn tick_nanoseconds(&self, agent: Handle) -> Option<u32> {
        let hertz: u64 = info(self.core.hsa_agent_get_info, agent, sys::AMD_AGENT_INFO_TIMESTAMP_FREQUENCY)?;
        Some((1_000_000_000 + hertz / 2).checked_div(hertz)? as u32).filter(|&period| period > 0)
    }

    /// The shader clock at its fastest.
    pub fn cycles_per_nanosecond(&self, agent: Handle) -> Option<f64> {
        let megahertz: u32 = info(self.core.hsa_agent_get_info, agent, sys::AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY)?;
        (megahertz > 0).then(|| f64::from(megahertz) / 1e3)
    }

    /// The first pool of `agents` that has `flag` and can be allocated from.
    pub fn pool(&self, agents: &[Handle], flag: u32) -> Result<Handle> {
        let mut pools: Vec<Handle> = Vec::new();
        for &agent in agents {
            // SAFETY: `collect` gets the vector that it expects.
            unsafe { (self.extension.hsa_amd_agent_iterate_memory_pools)(agent, collect, (&raw mut pools).cast()) };
        }
        let get = self.extension.hsa_amd_memory_pool_get_info;
        let fits = |&pool: &Handle| {
            info(get, pool, sys::AMD_MEMORY_POOL_INFO_SEGMENT) == Some(sys::AMD_SEGMENT_GLOBAL)
                && info::<u32>(get, pool, sys::AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS).is_some_and(|flags| flags & flag != 0)
                && info(get, pool, sys::AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED) == Some(1u8)
        };
        pools.into_iter().find(fits).ok_or_else(|| format!("the runtime has no memory pool with flag {flag}"))
    }

    /// Whether the host can map `gpu`'s memory: the card has a large BAR.
    pub fn host_reaches_memory(&self, gpu: Handle) -> bool {
        let pool = self.pool(&[gpu], sys::AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED).ok();
        let mut access = sys::AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
        if let Some((&cpu, pool)) = self.agents(sys::DEVICE_TYPE_CPU).first().zip(pool) {
            // SAFETY: the attribute is a 32-bit enumeration.
            unsafe {
                (self.extension.hsa_amd_agent_memory_pool_get_info)(
                    cpu,
                    pool,
                    sys::AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
                    &mut access,
                )
            };
        }
        access != sys::AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
    }

    /// On its way to device memory, what the host writes passes a cache that older GPUs, such as gfx906 and gfx908, do
    /// not see into. This empties it, if the GPU has a register for that.
    pub fn flush_host_data_path(&self, agent: Handle) {
        let registers = info::<[usize; 2]>(self.core.hsa_agent_get_info, agent, sys::AMD_AGENT_INFO_HDP_FLUSH);
        if let Some(register) = registers.map(|[memory, _]| memory).filter(|&register| register != 0) {
            // SAFETY: the runtime has mapped the register for this. Reading it back waits for the write.
            unsafe {
                (register as *mut u32).write_volatile(1);
                (register as *const u32).read_volatile();
            }
        }
    }

    /// Has the runtime copy memory that a GPU can reach.
    pub fn copy_to_host(&self, address: u64, bytes: usize) -> Result<Vec<u8>> {
        let mut copy = vec![0u8; bytes];
        // SAFETY: the destination is our vector, and the copy has ended when the call returns.
        let status = unsafe { (self.core.hsa_memory_copy)(copy.as_mut_ptr() as u64, address, bytes) };
        check("hsa_memory_copy", status).map(|()| copy)
    }

    /// Loads a code object of ours until the runtime shuts down, and gives the kernel object that `symbol` names.
    pub fn load_kernel(&self, agent: Handle, code_object: &'static [u8], symbol: &CStr) -> Result<u64> {
        let (core, rounding) = (&self.core, sys::DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT);
        let profile = info(core.hsa_agent_get_info, agent, sys::AGENT_INFO_PROFILE).ok_or("the GPU has no profile")?;
        let (bytes, length) = (code_object.as_ptr(), code_object.len());
        let (mut reader, mut executable, mut kernel) = (0, 0, 0);
        // SAFETY: the code object lasts for ever, options are optional, and results go to locals.
        unsafe {
            check("reading it", (core.hsa_code_object_reader_create_from_memory)(bytes, length, &mut reader))?;
            check("making room for it", (core.hsa_executable_create_alt)(profile, rounding, null(), &mut executable))?;
            let load = core.hsa_executable_load_agent_code_object;
            check("loading it", load(executable, agent, reader, null(), null_mut()))?;
            check("freezing it", (core.hsa_executable_freeze)(executable, null()))?;
            let find = core.hsa_executable_get_symbol_by_name;
            check("finding it", find(executable, symbol.as_ptr(), &agent, &mut kernel))?;
        }
        info(core.hsa_executable_symbol_get_info, kernel, sys::EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)
            .ok_or_else(|| "it has no address".into())
    }

    /// A signal that has to be polled. One that wakes its waiters would take one of the driver's few events.
    pub fn create_signal(&self) -> Result<Handle> {
        let mut signal = 0;
        // SAFETY: there are no consumers to list, and the result goes to a local.
        let status =
            unsafe { (self.extension.hsa_amd_signal_create)(0, 0, null(), sys::AMD_SIGNAL_AMD_GPU_ONLY, &mut signal) };
        check("hsa_amd_signal_create", status).map(|()| signal)
    }

    /// `signal` here and below is a live queue's doorbell, one that the program waits for, or one from
    /// [`Self::create_signal`], which lasts for ever.
    pub fn load_signal(&self, signal: Handle) -> i64 {
        // SAFETY: the signal exists.
        unsafe { (self.core.hsa_signal_load_scacquire)(signal) }
    }

    pub fn store_signal(&self, signal: Handle, value: i64) {
        // SAFETY: the signal exists.
        unsafe { (self.core.hsa_signal_store_screlease)(signal, value) }
    }

    /// The start and end, in nanoseconds, of the packet that completed `signal`.
    pub fn packet_times(&self, agent: Handle, signal: Handle) -> Option<[u64; 2]> {
        let mut ticks = [0; 2];
        // SAFETY: the signal exists, and the result goes to a local of the right size.
        let status = unsafe { (self.extension.hsa_amd_profiling_get_dispatch_time)(agent, signal, &mut ticks) };
        (status == sys::SUCCESS).then_some([self.nanoseconds(ticks[0])?, self.nanoseconds(ticks[1])?])
    }

    /// Converts ticks of the system's clock.
    pub fn nanoseconds(&self, ticks: u64) -> Option<u64> {
        let mut frequency = 0u64;
        // SAFETY: the result goes to a local of the right size, which stays 0 if the call fails.
        unsafe { (self.core.hsa_system_get_info)(sys::SYSTEM_INFO_TIMESTAMP_FREQUENCY, (&raw mut frequency).cast()) };
        let nanoseconds = (u128::from(ticks) * 1_000_000_000).checked_div(frequency.into())?;
        Some(nanoseconds.try_into().unwrap_or(u64::MAX))
    }

    /// Calls `visit` with each code object of `executable`, while the program's call to freeze it is under way.
    pub fn visit_code_objects(&self, executable: Handle, mut visit: impl FnMut(LoadedImage)) -> Result<()> {
        unsafe extern "C" fn collect_second(_executable: Handle, object: Handle, list: *mut c_void) -> Status {
            // SAFETY: the list is passed on as it came.
            unsafe { collect(object, list) }
        }
        let (mut loader, mut objects) = (LoaderTable::default(), Vec::<Handle>::new());
        // SAFETY: the runtime fills in no more than the size that it is given.
        unsafe {
            (self.core.hsa_system_get_major_extension_table)(
                sys::EXTENSION_AMD_LOADER,
                1,
                size_of_val(&loader),
                &mut loader,
            )
        };
        let (Some(iterate), Some(get)) = (loader.iterate_loaded_code_objects, loader.loaded_code_object_get_info)
        else {
            return Err("the runtime has no loader extension".into());
        };
        // SAFETY: `collect_second` gets the vector that it expects.
        check("listing code objects", unsafe { iterate(executable, collect_second, (&raw mut objects).cast()) })?;
        for object in objects {
            visit(loaded_image(get, object).ok_or("the runtime does not say where a code object's bytes are")?);
        }
        Ok(())
    }
}

fn loaded_image<'a>(get: GetInfo, object: Handle) -> Option<LoadedImage<'a>> {
    let storage: u32 = info(get, object, sys::VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE)?;
    let base: usize = info(get, object, sys::VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE)?;
    let size: usize = info(get, object, sys::VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE)?;
    if storage != sys::VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY || base == 0 {
        return None;
    }
    let uri_length: u32 = info(get, object, sys::VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH)?;
    let mut uri = vec![0u8; uri_length as usize + 1];
    // SAFETY: there is room for the length that the runtime gave, and for a terminator.
    unsafe { get(object, sys::VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI, uri.as_mut_ptr().cast()) };
    uri.truncate(uri_length as usize);
    let start: u64 = info(get, object, sys::VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE)?;
    Some(LoadedImage {
        // SAFETY: HSA requires a code object's bytes to outlive the executable that they were loaded into.
        bytes: unsafe { std::slice::from_raw_parts(base as *const u8, size) },
        delta: info(get, object, sys::VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA)?,
        range: start..start + info::<u64>(get, object, sys::VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE)?,
        uri,
    })
}

/// Reads an attribute of at most 64 bytes.
fn info<T: Pod>(get: GetInfo, handle: Handle, attribute: u32) -> Option<T> {
    let mut value = [0u64; 8];
    // SAFETY: no attribute that this module asks for is larger than the buffer.
    let status = unsafe { get(handle, attribute, value.as_mut_ptr().cast()) };
    (status == sys::SUCCESS).then(|| bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&value)[..size_of::<T>()]))
}

/// A visitor whose data is a `Vec<Handle>`.
unsafe extern "C" fn collect(handle: Handle, list: *mut c_void) -> Status {
    // SAFETY: each caller passes its own vector, and waits.
    unsafe { (*list.cast::<Vec<Handle>>()).push(handle) };
    sys::SUCCESS
}
