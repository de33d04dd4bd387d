//! Hands the program our hooks when it looks the driver's functions up with `dlsym`.
//!
//! Every process under the launcher gets this `dlsym`, so it allocates nothing and changes no other look-up.

use std::ffi::{CStr, c_char, c_void};

use super::hooks::HOOKS;
use super::lookup::{find, in_driver, real_dlsym};

/// Either the result of a look-up, or the function to leave it to.
#[repr(C)]
struct Answer {
    symbol: usize,
    delegate: usize,
}

unsafe extern "C" fn answer(handle: *mut c_void, name: *const c_char) -> Answer {
    let delegated = Answer { symbol: 0, delegate: real_dlsym().unwrap_or(0) };
    // SAFETY: the caller of `dlsym` passes a C string.
    let name =
        (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }).filter(|name| name.to_bytes().starts_with(b"cu"));
    let Some(hook) = name.and_then(|name| HOOKS.iter().find(|hook| hook.symbol == name)) else { return delegated };

    // Each path ends with a look-up whose failure or success leaves `dlerror` as the caller expects it.
    let drivers = in_driver(hook.symbol);
    let is_search = handle == libc::RTLD_DEFAULT || handle == libc::RTLD_NEXT;
    if drivers.is_none() {
        // Our exports must not pass for a driver.
        let finds_ours = is_search || find(handle, hook.symbol) == find(libc::RTLD_DEFAULT, hook.symbol);
        return if finds_ours {
            Answer { symbol: find(libc::RTLD_NEXT, hook.symbol).unwrap_or(0), delegate: 0 }
        } else {
            delegated
        };
    }
    if !is_search && find(handle, hook.symbol) == drivers {
        Answer { symbol: (hook.address)(), delegate: 0 }
    } else {
        delegated
    }
}

/// glibc reads the return address to learn who asks, so other look-ups must reach it by a jump, not by a call.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    std::arch::naked_asm!(
        "push rdi", "push rsi", "push rax",
        "call {answer}",
        "pop rcx", "pop rsi", "pop rdi",
        "test rdx, rdx", "jz 2f", "jmp rdx",
        "2:", "ret",
        answer = sym answer,
    )
}
