//! Notices when a profiler in the program, such as `torch.profiler`, finds the driver's only subscription taken by us.

use std::ffi::c_void;

use super::session::session;
use super::subscription;
use crate::core::exports::Next;
use crate::core::guard::shielded;

const NOT_INITIALIZED: i32 = 15;
const MULTIPLE_SUBSCRIBERS: i32 = 39;

type Subscribe = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void) -> i32;

#[unsafe(no_mangle)]
unsafe extern "C" fn cuptiSubscribe(subscriber: *mut c_void, callback: *mut c_void, user: *mut c_void) -> i32 {
    static NEXT: Next = Next::new("cuptiSubscribe\0");
    let Some(real) = NEXT.find() else { return NOT_INITIALIZED };
    // SAFETY: the signature is that of `cupti.h`, and the arguments are the program's own.
    let status = unsafe { std::mem::transmute::<usize, Subscribe>(real)(subscriber, callback, user) };
    if status == MULTIPLE_SUBSCRIBERS && matches!(subscription::sanitizer(), Some(Ok(_))) {
        shielded(|| {
            session().inspect(|session| {
                session.client.notice(
                    "the program's own profiler will see no kernels, since patching takes the driver's only \
                     subscription; run with --no-patching to leave it to that profiler",
                )
            })
        });
    }
    status
}
