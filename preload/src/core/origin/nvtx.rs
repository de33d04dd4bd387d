//! Takes a program's NVTX ranges. Each copy of NVTX in it loads the library that `NVTX_INJECTION64_PATH` names, and
//! lets that fill its tables of functions.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use omniprobe_transport::text;

use super::ranges::{self, Domain};
use crate::core::guard::{lock, shielded};

const CALLBACKS_TABLE: u32 = 1;
const CORE_MODULE: u32 = 1;
const DOMAINS_MODULE: u32 = 5;
/// The result of a push or a pop that says nothing of the depth, as without a tool.
const NO_DEPTH: i32 = -2;

/// The handle of a domain or of a registered string points at its text, which is kept for good.
type Handle = Option<&'static String>;

/// The start of `NvtxExportTableCallbacks`.
#[repr(C)]
struct Callbacks {
    bytes: usize,
    function_table: unsafe extern "C" fn(module: u32, table: &mut *const *mut *const (), last: &mut u32) -> i32,
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    _colour_and_payload: [u64; 4],
    kind: i32,
    message: *const c_void,
}

const NARROW: i32 = 1;
const WIDE: i32 = 2;
const REGISTERED: i32 = 3;

/// # Safety
/// `message` is null, or is what its `kind` says.
unsafe fn read(kind: i32, message: *const c_void) -> String {
    // SAFETY: the caller vouches for the pointer.
    unsafe {
        match kind {
            _ if message.is_null() => String::new(),
            NARROW => text::from_bytes(CStr::from_ptr(message.cast::<c_char>()).to_bytes()),
            WIDE => {
                let letters = std::slice::from_raw_parts(message.cast::<u32>(), libc::wcslen(message.cast()));
                letters.iter().map(|&code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
            }
            REGISTERED => (*message.cast::<String>()).clone(),
            _ => String::new(),
        }
    }
}

fn domain_of(handle: Handle) -> Domain {
    Domain::Nvtx(handle.map_or(0, |name| std::ptr::from_ref(name).addr()))
}

/// # Safety
/// The attributes are as NVTX defines them.
unsafe fn name_in(domain: Handle, attributes: Option<&Attributes>) -> String {
    // SAFETY: the caller vouches for the message.
    let name = attributes.map(|it| unsafe { read(it.kind, it.message) }).unwrap_or_default();
    domain.map_or_else(|| name.clone(), |domain| format!("{domain}@{name}"))
}

fn plain(kind: i32, message: *const c_void) -> Attributes {
    Attributes { _colour_and_payload: [0; 4], kind, message }
}

unsafe extern "C" fn domain_push(domain: Handle, attributes: Option<&Attributes>) -> i32 {
    // SAFETY: these are the program's arguments to NVTX.
    shielded(|| ranges::push(domain_of(domain), unsafe { name_in(domain, attributes) }));
    NO_DEPTH
}

extern "C" fn domain_pop(domain: Handle) -> i32 {
    shielded(|| ranges::pop(domain_of(domain)));
    NO_DEPTH
}

unsafe extern "C" fn domain_start(domain: Handle, attributes: Option<&Attributes>) -> u64 {
    let id = ranges::new_id();
    // SAFETY: these are the program's arguments to NVTX.
    shielded(|| ranges::start(domain_of(None), id, unsafe { name_in(domain, attributes) }));
    id
}

extern "C" fn domain_end(_: Handle, id: u64) {
    end(id);
}

unsafe extern "C" fn push(attributes: Option<&Attributes>) -> i32 {
    // SAFETY: this is the program's argument to NVTX.
    unsafe { domain_push(None, attributes) }
}

unsafe extern "C" fn push_text<const KIND: i32>(message: *const c_void) -> i32 {
    // SAFETY: this is the program's argument to NVTX.
    unsafe { push(Some(&plain(KIND, message))) }
}

extern "C" fn pop() -> i32 {
    domain_pop(None)
}

unsafe extern "C" fn start(attributes: Option<&Attributes>) -> u64 {
    // SAFETY: this is the program's argument to NVTX.
    unsafe { domain_start(None, attributes) }
}

unsafe extern "C" fn start_text<const KIND: i32>(message: *const c_void) -> u64 {
    // SAFETY: this is the program's argument to NVTX.
    unsafe { start(Some(&plain(KIND, message))) }
}

extern "C" fn end(id: u64) {
    shielded(|| ranges::end(domain_of(None), id));
}

/// Equal texts get one handle, since a domain's name identifies it.
unsafe extern "C" fn keep<const KIND: i32>(message: *const c_void) -> Handle {
    static KEPT: Mutex<std::collections::BTreeSet<&'static String>> = Mutex::new(std::collections::BTreeSet::new());
    shielded(|| {
        // SAFETY: this is the program's argument to NVTX.
        let (text, mut kept) = (unsafe { read(KIND, message) }, lock(&KEPT));
        let handle = kept.get(&text).copied().unwrap_or_else(|| Box::leak(Box::new(text)));
        kept.insert(handle);
        handle
    })
}

unsafe extern "C" fn register<const KIND: i32>(_: Handle, message: *const c_void) -> Handle {
    // SAFETY: this is the program's argument to NVTX.
    unsafe { keep::<KIND>(message) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(export_table: unsafe extern "C" fn(u32) -> *const Callbacks) -> i32 {
    // The numbers are those of `NvtxCallbackIdCore` and `NvtxCallbackIdCore2`.
    let functions = [
        (CORE_MODULE, 4, start as *const ()),
        (CORE_MODULE, 5, start_text::<NARROW> as _),
        (CORE_MODULE, 6, start_text::<WIDE> as _),
        (CORE_MODULE, 7, end as _),
        (CORE_MODULE, 8, push as _),
        (CORE_MODULE, 9, push_text::<NARROW> as _),
        (CORE_MODULE, 10, push_text::<WIDE> as _),
        (CORE_MODULE, 11, pop as _),
        (DOMAINS_MODULE, 2, domain_start as _),
        (DOMAINS_MODULE, 3, domain_end as _),
        (DOMAINS_MODULE, 4, domain_push as _),
        (DOMAINS_MODULE, 5, domain_pop as _),
        (DOMAINS_MODULE, 10, register::<NARROW> as _),
        (DOMAINS_MODULE, 11, register::<WIDE> as _),
        (DOMAINS_MODULE, 12, keep::<NARROW> as _),
        (DOMAINS_MODULE, 13, keep::<WIDE> as _),
    ];
    // SAFETY: the tables are those of `nvtxTypes.h`, and only entries within their sizes are written.
    unsafe {
        let callbacks = export_table(CALLBACKS_TABLE).as_ref().filter(|it| it.bytes >= size_of::<Callbacks>());
        let Some(callbacks) = callbacks else { return 0 };
        for (module, index, function) in functions {
            let (mut table, mut last) = (std::ptr::null(), 0);
            if (callbacks.function_table)(module, &mut table, &mut last) != 0 && index < last {
                (*table.add(index as usize)).as_mut().into_iter().for_each(|entry| *entry = function);
            }
        }
    }
    1
}
