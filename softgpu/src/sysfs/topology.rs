//! The files under `/sys` in which the driver describes the machine. Node 0 is the CPU, and the GPUs follow.

use omniprobe_isa::Target;

use super::sys::GpuInfo;
use crate::model::{self, COMPUTE_UNITS, Model, SIMDS_PER_UNIT};

pub const ROOTS: [&str; 2] = ["/sys/devices/virtual/kfd/kfd/topology", "/sys/class/kfd/kfd/topology"];
/// The clocks count instructions, and one is taken to last a nanosecond.
const CLOCK_MHZ: u32 = 1000;

type Properties = Vec<(&'static str, u64)>;

/// The content of the file at `path`, which is relative to the topology's folder.
pub fn file(model: Model, path: &str) -> Option<String> {
    let properties = match path.split('/').collect::<Vec<_>>()[..] {
        ["generation_id"] => return Some("1\n".into()),
        ["system_properties"] => vec![("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)],
        ["nodes", node, ref rest @ ..] => {
            let node: u32 = node.parse().ok().filter(|&node| node <= model.gpus)?;
            match *rest {
                ["gpu_id"] => return Some(format!("{}\n", node.checked_sub(1).map_or(0, model::gpu_id))),
                ["properties"] if node == 0 => cpu(model),
                ["properties"] => gpu(model, node - 1),
                ["mem_banks", "0", "properties"] => memory(node),
                ["caches", index, "properties"] => cache(model.target, node, index.parse().ok()?),
                ["io_links", index, "properties"] => {
                    link(node, index.parse().ok().filter(|&index| index < model.gpus)?)
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(properties.iter().map(|(name, value)| format!("{name} {value}\n")).collect())
}

fn system_value(name: i32) -> u64 {
    // SAFETY: `sysconf` takes no pointers.
    unsafe { libc::sysconf(name) }.max(1) as u64
}

fn cpu(model: Model) -> Properties {
    vec![
        ("cpu_cores_count", system_value(libc::_SC_NPROCESSORS_ONLN)),
        ("simd_count", 0),
        ("mem_banks_count", 1),
        ("caches_count", 0),
        ("io_links_count", model.gpus.into()),
        ("cpu_core_id_base", 0),
        ("max_engine_clk_ccompute", CLOCK_MHZ.into()),
    ]
}

fn first_simd_id(node: u32) -> u64 {
    0x8000_0000 + 0x1000 * u64::from(node)
}

fn gpu(model: Model, index: u32) -> Properties {
    const AQL_DOORBELLS: u64 = 2 << 12;
    // With this the runtime reports `sramecc+`, as it does for real cards.
    const SRAM_ECC: u64 = 1 << 26;
    // With this, pinned host memory has the same address on the GPU.
    const SVM_API: u64 = 1 << 27;
    let (version, device) = match model.target {
        Target::Gfx90a => (90010, 0x740f),
        Target::Gfx942 => (90402, 0x74a1),
    };
    vec![
        ("cpu_cores_count", 0),
        ("simd_count", (COMPUTE_UNITS * SIMDS_PER_UNIT).into()),
        ("mem_banks_count", 1),
        ("caches_count", 2),
        ("io_links_count", model.gpus.into()),
        ("simd_id_base", first_simd_id(index + 1)),
        ("max_waves_per_simd", model::WAVES_PER_SIMD.into()),
        ("lds_size_in_kb", (model::LDS_BYTES >> 10).into()),
        ("num_gws", 64),
        ("wave_front_size", 64),
        ("array_count", 1),
        ("simd_arrays_per_engine", 1),
        ("cu_per_simd_array", COMPUTE_UNITS.into()),
        ("simd_per_cu", SIMDS_PER_UNIT.into()),
        ("max_slots_scratch_cu", 32),
        ("gfx_target_version", version),
        ("vendor_id", 0x1002),
        ("device_id", device),
        ("location_id", u64::from(index + 1) << 8),
        ("drm_render_minor", (model::FIRST_RENDER_MINOR + index).into()),
        ("hive_id", u64::from(model.gpus > 1)),
        ("unique_id", model::gpu_id(index).into()),
        // The runtime divides by this. When their queues are refused it copies with kernels.
        ("num_sdma_engines", 2),
        ("num_sdma_queues_per_engine", 2),
        ("num_cp_queues", 24),
        ("max_engine_clk_fcompute", CLOCK_MHZ.into()),
        ("capability", AQL_DOORBELLS | SRAM_ECC | SVM_API),
        ("num_xcc", 1),
    ]
}

fn memory(node: u32) -> Properties {
    const SYSTEM: u64 = 0;
    const VISIBLE_TO_HOST: u64 = 1;
    let host_bytes = system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE);
    let (kind, bytes) = if node == 0 { (SYSTEM, host_bytes) } else { (VISIBLE_TO_HOST, model::MEMORY_BYTES) };
    vec![
        ("heap_type", kind),
        ("size_in_bytes", bytes),
        ("flags", 0),
        ("width", 4096),
        ("mem_clk_max", CLOCK_MHZ.into()),
    ]
}

fn cache(target: Target, node: u32, index: u64) -> Properties {
    const GPU_DATA: u64 = 9;
    let (kilobytes, line) = match (index, target) {
        (0, Target::Gfx90a) => (16, 64),
        (0, Target::Gfx942) => (32, 128),
        (_, Target::Gfx90a) => (8192, 128),
        (_, Target::Gfx942) => (4096, 128),
    };
    let owner = ("processor_id_low", first_simd_id(node));
    vec![owner, ("level", index + 1), ("size", kilobytes), ("cache_line_size", line), ("type", GPU_DATA)]
}

/// Every node is linked to every other.
fn link(node: u32, index: u32) -> Properties {
    const PCIE: u64 = 2;
    const XGMI: u64 = 11;
    let other = index + u32::from(index >= node);
    let (kind, weight) = if node == 0 || other == 0 { (PCIE, 20) } else { (XGMI, 15) };
    vec![("type", kind), ("node_from", node.into()), ("node_to", other.into()), ("weight", weight), ("flags", 1)]
}

/// What libdrm says of each GPU.
pub fn gpu_info() -> GpuInfo {
    const VEGA_FAMILY: u32 = 141;
    GpuInfo { family_id: VEGA_FAMILY, counter_khz: CLOCK_MHZ * 1000, ..bytemuck::Zeroable::zeroed() }
}
