//! The function with which a program hands HIP its device code as it starts.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use crate::loader::Library;
use crate::targets::{self, FatBinary};

const REGISTER: &CStr = c"__hipRegisterFatBinary";

/// The function `name` of the HIP runtime that the code around `caller` was linked with.
fn hip_function(caller: *const c_void, name: &CStr) -> *mut c_void {
    // SAFETY: the names are C strings, and the library stays loaded while its own constructor runs.
    unsafe {
        let global = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        if !global.is_null() {
            return global;
        }
        // Python opens its modules privately. Two of them may bring different runtimes, so the answer is not kept.
        let Some(library) = Library::around(caller) else { return null_mut() };
        let library = libc::dlopen(library.name().as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() {
            return null_mut();
        }
        let private = libc::dlsym(library, name.as_ptr());
        libc::dlclose(library);
        // The search from the main program's handle starts with this library.
        if private == __hipRegisterFatBinary as *mut c_void { null_mut() } else { private }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterFatBinary(code: *const FatBinary) -> *mut c_void {
    let register = hip_function(code.cast(), REGISTER);
    if register.is_null() {
        return null_mut();
    }
    // This function came with HIP 6.4, as did generic targets and SPIR-V.
    let takes_portable_code = || !hip_function(code.cast(), c"hipLinkCreate").is_null();
    // SAFETY: the compiler made `code` for HIP's function, which has this signature.
    unsafe {
        targets::register(code, register, takes_portable_code);
        std::mem::transmute::<*mut c_void, unsafe extern "C" fn(*const FatBinary) -> *mut c_void>(register)(code)
    }
}
