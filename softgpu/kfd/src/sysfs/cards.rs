//! The kernel module, and each GPU as a card with a DRM device. `rocminfo` and ROCm's SMI library read these.

use super::tree::Tree;
use crate::model::{Card, MARKETING_NAME, MEMORY_BYTES, Model};

const DRM_MAJOR: u32 = 226;
/// The PCI class of a processing accelerator.
const ACCELERATOR: u32 = 0x12_0000;

pub fn describe(model: Model, tree: &mut Tree) {
    tree.value("module/amdgpu/initstate".into(), "live");
    tree.folder("module/amdgpu/parameters".into());
    model.gpus().for_each(|card| describe_card(model, card, tree));
}

fn describe_card(model: Model, card: Card, tree: &mut Tree) {
    let slot = format!("0000:{:02x}:00.0", card.pci_bus());
    // It is not among the PCI devices, where it could hide a real one in the same slot.
    let device = format!("devices/virtual/amdgpu/{slot}");
    let (vendor, product) = (model.architecture.vendor.pci_id(), model.emulation.device_id);
    for (name, value) in [
        ("vendor", format!("{vendor:#06x}")),
        ("device", format!("{product:#06x}")),
        ("subsystem_vendor", format!("{vendor:#06x}")),
        ("subsystem_device", format!("{product:#06x}")),
        ("revision", "0x00".into()),
        ("class", format!("{ACCELERATOR:#08x}")),
        ("numa_node", "0".into()),
        ("unique_id", format!("{:016x}", card.id())),
        ("product_name", MARKETING_NAME.to_string_lossy().into()),
        ("mem_info_vram_total", MEMORY_BYTES.to_string()),
        ("mem_info_vis_vram_total", MEMORY_BYTES.to_string()),
        ("power/runtime_status", "active".into()),
        ("uevent", format!("DRIVER=amdgpu\nPCI_ID={vendor:04X}:{product:04X}\nPCI_SLOT_NAME={slot}")),
    ] {
        tree.value(format!("{device}/{name}"), value);
    }
    for (prefix, minor) in [("card", card.index), ("renderD", card.render_minor())] {
        let folder = format!("{device}/drm/{prefix}{minor}");
        tree.value(format!("{folder}/dev"), format!("{DRM_MAJOR}:{minor}"));
        tree.link(format!("{folder}/device"), format!("../../../{slot}"));
        tree.link(format!("class/drm/{prefix}{minor}"), format!("../../{folder}"));
    }
}
