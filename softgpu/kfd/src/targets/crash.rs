//! HIP 7 follows a null pointer when a program uses a kernel that has no code for the GPU. This ends such a run cleanly.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use crate::exit::{self, BAD_USAGE};
use crate::loader::Library;

/// An access below this address went through a null pointer.
const NULL_PAGE_BYTES: usize = 4096;

struct Guard {
    /// Where the HIP runtime is loaded.
    hip: usize,
    earlier_action: libc::sigaction,
}

static GUARD: OnceLock<Guard> = OnceLock::new();

/// Call this only once code is known not to fit. `hip_function` is the address of any function of the HIP runtime.
pub fn guard(hip_function: usize) {
    let Some(hip) = Library::around(hip_function as _) else { return };
    // SAFETY: an action is plain numbers, and the handler has the signature that `SA_SIGINFO` asks for.
    GUARD.get_or_init(|| unsafe {
        let (mut action, mut earlier_action): (libc::sigaction, _) = std::mem::zeroed();
        action.sa_sigaction = on_segmentation_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, &mut earlier_action);
        Guard { hip: hip.base(), earlier_action }
    });
}

extern "C" fn on_segmentation_fault(signal: c_int, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    let Some(guard) = GUARD.get() else { return };
    let instruction = context.uc_mcontext.gregs[libc::REG_RIP as usize] as *const c_void;
    let was_sent = info.si_code <= 0;
    // SAFETY: a signal that comes from a fault has an address.
    let through_null = !was_sent && (unsafe { info.si_addr() } as usize) < NULL_PAGE_BYTES;
    if through_null && Library::around(instruction).is_some_and(|library| library.base() == guard.hip) {
        exit::stop(BAD_USAGE, format_args!("stopped, because the program used a kernel that cannot run here"));
    }
    // Any other fault is the program's own. It happens again on return, under the earlier action.
    // SAFETY: the action came from `sigaction`.
    unsafe {
        libc::sigaction(signal, &guard.earlier_action, std::ptr::null_mut());
        if was_sent {
            libc::raise(signal);
        }
    }
}
