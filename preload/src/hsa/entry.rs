//! How the runtime hands over its API table, and takes it back.

use std::ffi::c_void;
use std::sync::Once;

use super::api::Api;
use super::hooks::{executables, memory, queues, signals, slots, waits};
use super::observe::SoftwareGpu;
use super::runtime::Runtime;
use super::sys::{self, ApiTable, Slot, TableVersion};
use crate::core::guard::shielded;
use crate::core::{capture, connection};

/// ROCr calls `OnLoad` in every loaded library that has this symbol.
#[unsafe(no_mangle)]
pub static HSA_AMD_TOOL_PRIORITY: u32 = 25;

/// # Safety
/// `table` is the runtime's API table, and no other thread uses the runtime yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OnLoad(table: *mut ApiTable, _version: u64, _failures: u64, _names: *const c_void) -> bool {
    // SAFETY: the caller's promise is passed on.
    shielded(|| unsafe { attach(table, "OnLoad") });
    true
}

#[unsafe(no_mangle)]
pub extern "C" fn OnUnload() {
    shielded(|| Runtime::current().filter(|runtime| runtime.is_live()).map(Runtime::shut_down));
}

/// For the library that speaks to rocprofiler-sdk.
///
/// # Safety
/// As for [`OnLoad`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omniprobe_attach_hsa(table: *mut ApiTable) {
    // SAFETY: the caller's promise is passed on.
    shielded(|| unsafe { attach(table, "rocprofiler_configure") });
}

unsafe fn attach(table: *mut ApiTable, route: &str) {
    // With rocprofiler-sdk installed, the table arrives by both routes.
    if Runtime::current().is_some_and(|runtime| runtime.session.api.is_open()) {
        return;
    }
    let Some(client) = connection::client() else { return };
    // SAFETY: the table and the two that it points at are the runtime's. Before major version 2, entries were inserted
    // in the middle of the extension table.
    let (core, extension, api) = unsafe {
        let (core, extension) = ((*table).core, (*table).extension);
        let known = (*extension).major == sys::AMD_EXT_API_TABLE_MAJOR_VERSION;
        let functions =
            sys::core::Functions::read(core).zip(sys::extension::Functions::read(extension)).filter(|_| known);
        let recent = sys::recent::Functions::read(extension);
        (core, extension, functions.map(|(core, extension)| Api::new(core, extension, recent)))
    };
    let Some(api) = api else {
        return client.notice(
            "this HSA runtime's API table is not one that omniprobe knows, so no kernel is seen; use ROCm 6.0 or later",
        );
    };
    Runtime::start(api, client);

    // SAFETY: each slot is used with the table that it is declared for.
    unsafe {
        hook(core, sys::core::hsa_queue_create, queues::create);
        hook(core, sys::core::hsa_queue_destroy, queues::destroy);
        hook(extension, sys::extension::hsa_amd_queue_intercept_create, queues::create_interceptible);
        hook(extension, sys::recent::hsa_amd_queue_create, queues::create_described);
        hook(core, sys::core::hsa_queue_add_write_index_scacq_screl, slots::take_with_both_fences);
        hook(core, sys::core::hsa_queue_add_write_index_scacquire, slots::take_with_acquire);
        hook(core, sys::core::hsa_queue_add_write_index_relaxed, slots::take_relaxed);
        hook(core, sys::core::hsa_queue_add_write_index_screlease, slots::take_with_release);
        hook(core, sys::core::hsa_executable_freeze, executables::freeze);
        hook(core, sys::core::hsa_executable_destroy, executables::destroy);
        if SoftwareGpu::find().is_some() {
            hook(core, sys::core::hsa_signal_wait_scacquire, waits::sleep);
        } else if client.settings().instrument {
            hook(core, sys::core::hsa_signal_wait_scacquire, waits::wait);
        }
        if client.settings().instrument || capture::request().is_some() {
            hook(extension, sys::extension::hsa_amd_memory_pool_allocate, memory::allocate);
            hook(extension, sys::extension::hsa_amd_memory_pool_free, memory::free);
            hook(extension, sys::extension::hsa_amd_memory_lock, memory::pin);
            hook(extension, sys::extension::hsa_amd_memory_lock_to_pool, memory::pin_to_pool);
            hook(extension, sys::extension::hsa_amd_memory_unlock, memory::unpin);
            hook(extension, sys::extension::hsa_amd_svm_attributes_set, memory::share);
            hook(extension, sys::extension::hsa_amd_vmem_map, memory::map);
            hook(extension, sys::extension::hsa_amd_vmem_unmap, memory::unmap);
            hook(extension, sys::extension::hsa_amd_vmem_address_free, memory::free_addresses);
        }
        if client.settings().instrument {
            hook(core, sys::core::hsa_signal_create, signals::create);
            hook(extension, sys::extension::hsa_amd_signal_create, signals::create_with);
        }
    }
    static AT_EXIT: Once = Once::new();
    // SAFETY: the handler is a plain function that lives as long as the process.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(report_what_has_ended) });
    if client.settings().verbose {
        client.notice(format!("attached to the HSA runtime through {route}"));
    }
}

unsafe fn hook<F: Copy>(table: *mut TableVersion, slot: Slot<F>, ours: F) {
    // SAFETY: the caller vouches for the table, which nobody else is using yet.
    if let Some(entry) = unsafe { slot.locate(table).map(|entry| &mut *entry) }.filter(|entry| entry.is_some()) {
        *entry = Some(ours);
    }
}

extern "C" fn report_what_has_ended() {
    let runtime = Runtime::current().filter(|runtime| runtime.is_live());
    shielded(|| runtime.map(|runtime| runtime.completions.settle(&runtime.session, None)));
}
