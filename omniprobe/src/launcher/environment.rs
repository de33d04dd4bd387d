//! The variables that get the preload into a program.

use std::ffi::OsString;

use crate::cli::variables::Variables;
use crate::config::RunConfig;
use crate::libraries::Libraries;

/// Has NVTX tell the preload of its ranges. It takes one tool, and the user's own comes first.
pub fn nvtx_tool(libraries: &Libraries) -> Option<(String, OsString)> {
    const NVTX_TOOL: &str = "NVTX_INJECTION64_PATH";
    std::env::var_os(NVTX_TOOL).is_none().then(|| (NVTX_TOOL.into(), libraries.preload().into()))
}

/// Everything but the daemon's address.
pub fn for_program(config: &RunConfig) -> anyhow::Result<Variables> {
    let libraries = Libraries::unpack()?;
    let mut preloads = vec![libraries.preload().into_os_string()];
    preloads.extend(config.emulates.then(|| libraries.softgpu().into()));
    preloads.extend(std::env::var_os("LD_PRELOAD").filter(|earlier| !earlier.is_empty()));

    let mut variables = vec![("LD_PRELOAD".into(), preloads.join(":".as_ref()))];
    // A shared AddressSanitizer refuses to start if any library comes before it. Ours replace no allocator.
    const ASAN_OPTIONS: &str = "ASAN_OPTIONS";
    let mut options = OsString::from("verify_asan_link_order=0");
    options.extend(std::env::var_os(ASAN_OPTIONS).into_iter().flat_map(|theirs| [":".into(), theirs]));
    variables.push((ASAN_OPTIONS.into(), options));
    // Otherwise ROCr skips `OnLoad`, without a word, whenever a tool for rocprofiler-sdk is present.
    variables.push(("HSA_TOOLS_ROCPROFILER_V1_TOOLS".into(), "1".into()));
    // It only saves HIP a call, and that call is how the runtime shows us each packet.
    const DIRECT_DOORBELL: &str = "DEBUG_CLR_DIRECT_DOORBELL";
    if std::env::var_os(DIRECT_DOORBELL).is_some() {
        variables.push((DIRECT_DOORBELL.into(), "0".into()));
    }
    // HIP compiles its copy kernels there at start-up, and crashes if it cannot.
    if config.emulates && tempfile::tempfile().is_err() {
        variables.push(("TMPDIR".into(), crate::cache::directory()?.into()));
    }
    // FlyDSL leaves line tables off by default.
    const FLYDSL_LINES: &str = "FLYDSL_DEBUG_ENABLE_DEBUG_INFO";
    if config.instruments && std::env::var_os(FLYDSL_LINES).is_none() {
        variables.push((FLYDSL_LINES.into(), "true".into()));
    }
    // So does hiprtc, whose kernels are observed on the software GPU or in shadow runs.
    const HIPRTC_OPTIONS: &str = "HIPRTC_COMPILE_OPTIONS_APPEND";
    if config.instruments && std::env::var_os(HIPRTC_OPTIONS).is_none() {
        variables.push((HIPRTC_OPTIONS.into(), "-gline-tables-only".into()));
    }
    // So does nvcc, with which PyTorch builds an extension while the program runs.
    const NVCC_OPTIONS: &str = "NVCC_APPEND_FLAGS";
    if config.instruments && !config.emulates && std::env::var_os(NVCC_OPTIONS).is_none() {
        variables.push((NVCC_OPTIONS.into(), "-lineinfo".into()));
    }
    // A clone has neither the original's spills nor its instructions.
    const OBSERVE: &str = "OMNIPROBE_OBSERVE";
    if config.output.only_estimates() && config.emulates && std::env::var_os(OBSERVE).is_none() {
        variables.push((OBSERVE.into(), "always".into()));
    }
    if config.instruments {
        variables.extend(nvtx_tool(&libraries));
    }
    variables.extend(super::triton::variables(config)?);
    variables.extend(config.variables.iter().cloned());
    Ok(variables)
}
