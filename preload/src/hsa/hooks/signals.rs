//! Learns where signals lie. A kernel that prints, asserts or allocates sets one to call the host.

use crate::core::guard::shielded;
use crate::hsa::runtime::runtime;
use crate::hsa::sys::{Handle, SUCCESS, Signal, Status};

/// The runtime keeps signals, and their mailboxes, side by side in whole pages, which it does not give back.
const PAGE_BYTES: usize = 4096;

/// # Safety
/// If `status` is a success, the runtime has written a new signal to `result`.
unsafe fn added(status: Status, result: *const Handle) -> Status {
    if status == SUCCESS {
        // SAFETY: the caller vouches for `result`, and a signal's handle is its address.
        let (signal, mailbox) = unsafe { (*result, (*(*result as *const Signal)).mailbox) };
        let add_page = |address: u64, name| {
            runtime().session.add_runtime_memory(address - address % PAGE_BYTES as u64, PAGE_BYTES, name);
        };
        shielded(|| {
            add_page(signal, "the runtime's signals");
            if mailbox != 0 {
                add_page(mailbox, "the runtime's mailboxes");
            }
        });
    }
    status
}

pub unsafe extern "C" fn create(value: i64, count: u32, consumers: *const Handle, result: *mut Handle) -> Status {
    // SAFETY: the program's arguments are passed on as they came.
    unsafe { added((runtime().session.api.core.hsa_signal_create)(value, count, consumers, result), result) }
}

pub unsafe extern "C" fn create_with(
    value: i64,
    count: u32,
    consumers: *const Handle,
    attributes: u64,
    result: *mut Handle,
) -> Status {
    let create = runtime().session.api.extension.hsa_amd_signal_create;
    // SAFETY: as in `create`.
    unsafe { added(create(value, count, consumers, attributes, result), result) }
}
