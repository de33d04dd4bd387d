//! The compute driver's topology, with every property that Linux lists. Node 0 is the CPU, and the GPUs follow.

use omniprobe_arch::{Cache, Feature};
use omniprobe_softgpu::{CLOCK_MHZ, COMPUTE_UNITS, SIMDS_PER_UNIT, waves_per_simd};

use super::tree::Tree;
use crate::model::{Card, MEMORY_BYTES, Model, hides_memory};

const DRIVER: &str = "devices/virtual/kfd/kfd";

type Properties = Vec<(&'static str, u64)>;

pub fn describe(model: Model, tree: &mut Tree) {
    tree.link("class/kfd/kfd".into(), format!("../../{DRIVER}"));
    tree.folder(format!("{DRIVER}/proc"));
    tree.value(format!("{DRIVER}/topology/generation_id"), 1);
    let platform = [("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)];
    tree.properties(format!("{DRIVER}/topology/system_properties"), &platform);
    describe_node(model, None, tree);
    model.gpus().for_each(|card| describe_node(model, Some(card), tree));
}

/// With no card, it describes the CPU.
fn describe_node(model: Model, card: Option<Card>, tree: &mut Tree) {
    let node = card.map_or(0, Card::node);
    let path = |name: &str| format!("{DRIVER}/topology/nodes/{node}/{name}");
    tree.value(path("gpu_id"), card.map_or(0, Card::id));
    tree.value(path("name"), card.map_or("", |_| model.architecture.name));
    tree.properties(path("properties"), &card.map_or_else(|| cpu(model), |card| gpu(model, card)));
    tree.properties(path("mem_banks/0/properties"), &memory(card));
    ["caches", "p2p_links", "perf"].into_iter().for_each(|name| tree.folder(path(name)));
    if let Some(card) = card {
        for (index, level) in (0..).zip(model.emulation.caches) {
            tree.properties(path(&format!("caches/{index}/properties")), &cache(card, index + 1, level));
        }
    }
    for (index, other) in linked_nodes(model, node).enumerate() {
        tree.properties(path(&format!("io_links/{index}/properties")), &link(node, other));
    }
}

/// Every node is linked to every other. Only a link from the CPU tells the runtime that a card has a large BAR.
fn linked_nodes(model: Model, node: u32) -> impl Iterator<Item = u32> {
    (0..=model.gpu_count).filter(move |&other| other != node && (node != 0 || !hides_memory()))
}

fn system_value(name: i32) -> u64 {
    // SAFETY: `sysconf` takes no pointers.
    unsafe { libc::sysconf(name) }.max(1) as u64
}

/// The CPU has a GPU's properties, mostly with the value zero, and lacks those from `max_engine_clk_fcompute` on.
fn cpu(model: Model) -> Properties {
    let value = |name| match name {
        "cpu_cores_count" => system_value(libc::_SC_NPROCESSORS_ONLN),
        "mem_banks_count" => 1,
        "io_links_count" => linked_nodes(model, 0).count() as u64,
        _ => 0,
    };
    let names = gpu(model, Card { index: 0 }).into_iter().map(|(name, _)| name);
    let shared = names.take_while(|&name| name != "max_engine_clk_fcompute").map(|name| (name, value(name)));
    shared.chain([("max_engine_clk_ccompute", CLOCK_MHZ.into())]).collect()
}

fn first_simd_id(card: Card) -> u64 {
    0x8000_0000 + 0x1000 * u64::from(card.node())
}

fn gpu(model: Model, card: Card) -> Properties {
    const AQL_DOORBELLS: u64 = 2 << 12;
    // With this the runtime reports `sramecc+`, as it does for real cards.
    const SRAM_ECC: u64 = 1 << 26;
    // With this, pinned host memory has the same address on the GPU.
    const SVM_API: u64 = 1 << 27;
    /// Without this, ROCr 7 leaves the driver open when it shuts down, and cannot start a second time.
    const DEBUG_FIRMWARE: u64 = 1 << 29;
    let sram_ecc = if model.architecture.has(Feature::SramEcc) { SRAM_ECC } else { 0 };
    let parts_of_unit = if model.architecture.has(Feature::WorkgroupProcessors) { 2 } else { 1 };
    vec![
        ("cpu_cores_count", 0),
        ("simd_count", (COMPUTE_UNITS * SIMDS_PER_UNIT).into()),
        ("mem_banks_count", 1),
        ("caches_count", model.emulation.caches.len() as u64),
        ("io_links_count", model.gpu_count.into()),
        ("p2p_links_count", 0),
        ("cpu_core_id_base", 0),
        ("simd_id_base", first_simd_id(card)),
        ("max_waves_per_simd", waves_per_simd(model.architecture).into()),
        ("lds_size_in_kb", (model.architecture.lds_bytes >> 10).into()),
        ("gds_size_in_kb", 0),
        ("num_gws", 64),
        ("wave_front_size", model.architecture.lanes.into()),
        ("array_count", 1),
        ("simd_arrays_per_engine", 1),
        ("cu_per_simd_array", (COMPUTE_UNITS * parts_of_unit).into()),
        ("simd_per_cu", (SIMDS_PER_UNIT / parts_of_unit).into()),
        ("max_slots_scratch_cu", 32),
        ("gfx_target_version", model.emulation.target_version.into()),
        ("vendor_id", model.architecture.vendor.pci_id().into()),
        ("device_id", model.emulation.device_id.into()),
        ("location_id", u64::from(card.pci_bus()) << 8),
        ("domain", 0),
        ("drm_render_minor", card.render_minor().into()),
        ("hive_id", u64::from(model.gpu_count > 1)),
        // The runtime divides by this. When their queues are refused it copies with kernels.
        ("num_sdma_engines", 2),
        ("num_sdma_xgmi_engines", 0),
        ("num_sdma_queues_per_engine", 2),
        ("num_cp_queues", 24),
        ("max_engine_clk_fcompute", CLOCK_MHZ.into()),
        ("local_mem_size", 0),
        ("fw_version", 0),
        ("capability", AQL_DOORBELLS | sram_ecc | SVM_API | DEBUG_FIRMWARE),
        ("capability2", 0),
        ("debug_prop", 0),
        ("sdma_fw_version", 0),
        ("unique_id", card.id().into()),
        ("num_xcc", 1),
        ("max_engine_clk_ccompute", CLOCK_MHZ.into()),
    ]
}

fn memory(card: Option<Card>) -> Properties {
    const SYSTEM: u64 = 0;
    const VISIBLE_TO_HOST: u64 = 1;
    const PRIVATE: u64 = 2;
    let host_bytes = system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE);
    let on_card = if hides_memory() { PRIVATE } else { VISIBLE_TO_HOST };
    let (kind, bytes) = if card.is_some() { (on_card, MEMORY_BYTES) } else { (SYSTEM, host_bytes) };
    vec![
        ("heap_type", kind),
        ("size_in_bytes", bytes),
        ("flags", 0),
        ("width", 4096),
        ("mem_clk_max", CLOCK_MHZ.into()),
    ]
}

fn cache(card: Card, level: u64, cache: Cache) -> Properties {
    const GPU_DATA: u64 = 9;
    vec![
        ("processor_id_low", first_simd_id(card)),
        ("level", level),
        ("size", cache.kilobytes.into()),
        ("cache_line_size", cache.line_bytes.into()),
        ("cache_lines_per_tag", 0),
        ("association", 0),
        ("latency", 0),
        ("type", GPU_DATA),
        ("sibling_map", 1),
    ]
}

fn link(from: u32, to: u32) -> Properties {
    const PCIE: u64 = 2;
    const XGMI: u64 = 11;
    let (kind, weight) = if from == 0 || to == 0 { (PCIE, 20) } else { (XGMI, 15) };
    vec![
        ("type", kind),
        ("version_major", 0),
        ("version_minor", 0),
        ("node_from", from.into()),
        ("node_to", to.into()),
        ("weight", weight),
        ("min_latency", 0),
        ("max_latency", 0),
        ("min_bandwidth", 0),
        ("max_bandwidth", 0),
        ("recommended_transfer_size", 0),
        ("recommended_sdma_engine_id_mask", 0),
        ("flags", 1),
    ]
}
