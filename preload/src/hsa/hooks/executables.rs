//! Learns which kernels are loaded.

use std::ffi::c_void;

use crate::core::guard::shielded;
use crate::hsa::api::LoadedImage;
use crate::hsa::object::LoadedObject;
use crate::hsa::runtime::{Runtime, runtime};
use crate::hsa::sys::{Handle, SUCCESS, Status};

pub unsafe extern "C" fn freeze(executable: Handle, options: *const c_void) -> Status {
    let Runtime { session, kernels, .. } = runtime();
    // SAFETY: the program's arguments are passed on as they came.
    let status = unsafe { (session.api.core.hsa_executable_freeze)(executable, options) };
    if status == SUCCESS && session.client.is_connected() {
        shielded(|| {
            let unreadable = |error| session.client.notice(format!("a code object's kernels run unchanged: {error}"));
            let learn = |image: LoadedImage| match LoadedObject::read(session.client, executable, image) {
                Ok(object) => kernels.add(object),
                Err(error) => unreadable(error.to_string()),
            };
            session.api.visit_code_objects(executable, learn).unwrap_or_else(unreadable);
        });
    }
    status
}

pub unsafe extern "C" fn destroy(executable: Handle) -> Status {
    let runtime = runtime();
    if runtime.is_live() {
        shielded(|| {
            // At exit, HIP waits for the device and then unloads: this may be the last chance to report.
            runtime.completions.poll(&runtime.session);
            runtime.kernels.forget(&runtime.session, |object| object.executable == executable);
        });
    }
    // SAFETY: the program's argument is passed on as it came.
    unsafe { (runtime.session.api.core.hsa_executable_destroy)(executable) }
}
