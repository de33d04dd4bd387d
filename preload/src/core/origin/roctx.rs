//! Stands before ROCTX's ranges, and before the calls with which a HIP program starts and stops a profiler.

use std::ffi::{CStr, c_char};

use omniprobe_transport::text;

use super::ranges::{self, Domain};
use crate::core::exports::Next;
use crate::core::guard::shielded;

/// # Safety
/// `name` is null or a C string.
unsafe fn read(name: *const c_char) -> String {
    // SAFETY: the caller vouches for it.
    if name.is_null() { String::new() } else { text::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()) }
}

/// `name(parameters) -> type = the result if no library has it, |result| what to note`
macro_rules! forwarded {
    ($(
        $name:ident($($parameter:ident: $type:ty)?) -> $result:ty = $absent:expr, |$given:pat_param| $note:expr;
    )*) => {$(
        #[unsafe(no_mangle)]
        #[allow(clippy::macro_metavars_in_unsafe)]
        unsafe extern "C" fn $name($($parameter: $type)?) -> $result {
            type Real = unsafe extern "C" fn($($type)?) -> $result;
            static NEXT: Next = Next::new(concat!(stringify!($name), "\0"));
            // SAFETY: the signature is that of the library's header, and the argument is the program's own.
            unsafe {
                let real = NEXT.find().map(|at| std::mem::transmute::<usize, Real>(at));
                let result = real.map_or_else(|| $absent, |real| real($($parameter)?));
                let $given = result;
                shielded(|| $note);
                result
            }
        }
    )*};
}

forwarded! {
    roctxRangePushA(name: *const c_char) -> i32 = 0, |_| ranges::push(Domain::Roctx, read(name));
    roctxRangePop() -> i32 = 0, |_| ranges::pop(Domain::Roctx);
    roctxRangeStartA(name: *const c_char) -> u64 = ranges::new_id(), |id| ranges::start(Domain::Roctx, id, read(name));
    roctxRangeStop(id: u64) -> () = (), |()| ranges::end(Domain::Roctx, id);
    roctxProfilerResume(thread: u64) -> i32 = 0, |_| ranges::set_profiling(true);
    roctxProfilerPause(thread: u64) -> i32 = 0, |_| ranges::set_profiling(false);
    hipProfilerStart() -> i32 = 0, |_| ranges::set_profiling(true);
    hipProfilerStop() -> i32 = 0, |_| ranges::set_profiling(false);
}
