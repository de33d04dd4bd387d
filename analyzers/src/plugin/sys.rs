//! The structures of include/omniprobe_analyzer.h.

use std::ffi::{c_char, c_void};

pub const VERSION: u32 = 1;
pub const ENTRY: &str = "omniprobe_analyzer_entry";
pub const ACCESS: u32 = 1;
pub const BLOCK: u32 = 2;

#[repr(C)]
pub struct Dispatch {
    pub kernel: *const c_char,
    pub architecture: *const c_char,
    pub id: u64,
    pub grid: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub wave_size: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct Record {
    pub record_type: u32,
    pub site: u32,
    pub file: *const c_char,
    pub line: u32,
    pub column: u32,
    pub mask: u64,
    pub time: u64,
    pub workgroup: [u32; 3],
    pub wave: u32,
    pub xcc: u32,
    pub shader_engine: u32,
    pub compute_unit: u32,
    pub lanes: u32,
    pub space: u32,
    pub kind: u32,
    pub bytes: u32,
    pub block: u32,
    pub ticks: u64,
    pub addresses: *const u64,
}

#[repr(C)]
pub struct Column {
    pub name: *const c_char,
    pub column_type: u32,
}

#[repr(C)]
pub union Value {
    pub text: *const c_char,
    pub unsigned: u64,
    pub signed: i64,
    pub float: f64,
}

#[repr(C)]
pub struct Rows {
    pub add: unsafe extern "C" fn(*mut Rows, *const Value),
}

pub type Begin = unsafe extern "C" fn(*const Dispatch) -> *mut c_void;
pub type Read = unsafe extern "C" fn(*mut c_void, *const Record, *mut Rows);
pub type Merge = unsafe extern "C" fn(*mut c_void, *const c_void);
pub type End = unsafe extern "C" fn(*mut c_void, *mut Rows) -> *const c_char;
pub type Release = unsafe extern "C" fn(*mut c_void);

#[repr(C)]
pub struct Analyzer {
    pub version: u32,
    pub records: u32,
    pub name: *const c_char,
    pub columns: *const Column,
    pub column_count: usize,
    pub begin: Option<Begin>,
    pub read: Option<Read>,
    pub merge: Option<Merge>,
    pub end: Option<End>,
    pub release: Option<Release>,
}

/// The text of a C string; `None` for a null pointer.
///
/// # Safety
/// `pointer` is null or points at a C string.
pub unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller promises it.
    let bytes = (!pointer.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(pointer) }.to_bytes());
    bytes.map(omniprobe_events::text::from_bytes)
}
