//! Starts the runtime, and finds the GPU to replay on and the pools to allocate from.

use std::ffi::{CStr, OsStr, c_void};

use anyhow::Context;

use super::sys::{self, Handle, Runtime, Visitor, call};

pub struct Agents {
    pub runtime: Runtime,
    pub host: Handle,
    pub gpu: Handle,
    /// Host memory that a GPU does not cache.
    pub host_pool: Handle,
    pub gpu_pool: Handle,
}

impl Agents {
    /// The GPU is the first that has the name `architecture`.
    pub fn start(library: &OsStr, architecture: &str) -> anyhow::Result<Self> {
        let (runtime, mut agents) = (Runtime::open(library)?, Vec::<Handle>::new());
        call!(runtime, hsa_init());
        call!(runtime, hsa_iterate_agents(sys::collect => Visitor, (&raw mut agents).cast() => *mut c_void));
        let (mut host, mut gpus) = (None, Vec::new());
        for agent in agents {
            let (mut name, mut kind) = ([0u8; 64], 0);
            call!(runtime, hsa_agent_get_info(agent => Handle, sys::AGENT_INFO_NAME => u32, name.as_mut_ptr() => *mut u8));
            call!(runtime, hsa_agent_get_info(agent => Handle, sys::AGENT_INFO_DEVICE => u32, &mut kind => &mut u32));
            match kind {
                sys::DEVICE_TYPE_CPU => host = host.or(Some(agent)),
                _ => gpus.push((
                    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
                    agent,
                )),
            }
        }
        let &(_, gpu) = gpus.iter().find(|(name, _)| name == architecture).with_context(|| {
            let names = Vec::from_iter(gpus.iter().map(|(name, _)| name.as_str())).join(", ");
            format!("the capture is for {architecture}, which is not among this machine's GPUs ({names}); use --emulate {architecture}")
        })?;
        let host = host.context("the runtime lists no CPU")?;
        let host_pool = pool(&runtime, host, sys::AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT)?;
        let gpu_pool = pool(&runtime, gpu, sys::AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)?;
        Ok(Self { runtime, host, gpu, host_pool, gpu_pool })
    }
}

fn pool(runtime: &Runtime, agent: Handle, flag: u32) -> anyhow::Result<Handle> {
    let mut pools = Vec::<Handle>::new();
    call!(runtime, hsa_amd_agent_iterate_memory_pools(agent => Handle, sys::collect => Visitor, (&raw mut pools).cast() => *mut c_void));
    let info = |pool: Handle, attribute: u32| {
        let mut value = 0;
        call!(runtime, hsa_amd_memory_pool_get_info(pool => Handle, attribute => u32, &mut value => &mut u32));
        Ok(value)
    };
    let fits = |&pool: &Handle| {
        info(pool, sys::AMD_MEMORY_POOL_INFO_SEGMENT).is_ok_and(|segment| segment == sys::AMD_SEGMENT_GLOBAL)
            && info(pool, sys::AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS).is_ok_and(|flags| flags & flag != 0)
    };
    pools.into_iter().find(fits).with_context(|| format!("the runtime has no memory pool with flag {flag}"))
}
