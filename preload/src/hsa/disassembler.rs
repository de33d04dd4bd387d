//! Prints instructions with their operands, through the code object manager that HIP has loaded.

use std::ffi::{CStr, CString, c_char, c_void};

/// Its names in ROCm 7 and 6.
const LIBRARIES: [&CStr; 2] = [c"libamd_comgr.so.3", c"libamd_comgr.so.2"];

type Read = unsafe extern "C" fn(u64, *mut u8, u64, *mut c_void) -> u64;
type Print = unsafe extern "C" fn(*const c_char, *mut c_void);
type Annotate = extern "C" fn(u64, *mut c_void);
type Create = unsafe extern "C" fn(*const c_char, Read, Print, Annotate, *mut u64) -> u32;
type Disassemble = unsafe extern "C" fn(u64, u64, *mut c_void, *mut u64) -> u32;
type Destroy = unsafe extern "C" fn(u64) -> u32;

pub struct Disassembler {
    handle: u64,
    disassemble: Disassemble,
    destroy: Destroy,
}

/// What the callbacks of one call share.
struct Call<'a> {
    code: &'a [u8],
    text: String,
}

impl Disassembler {
    /// Nothing if the program has no such library. We load none into it.
    pub fn for_gpu(name: &str) -> Option<Self> {
        let target = CString::new(format!("amdgcn-amd-amdhsa--{name}")).ok()?;
        // SAFETY: the names are C strings, and the types are those of `amd_comgr.h`. The library is never closed.
        unsafe {
            let open = |name: &CStr| libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let library = LIBRARIES.into_iter().map(open).find(|library| !library.is_null())?;
            let find = |name: &CStr| libc::dlsym(library, name.as_ptr());
            let create =
                std::mem::transmute::<*mut c_void, Option<Create>>(find(c"amd_comgr_create_disassembly_info"))?;
            let disassemble =
                std::mem::transmute::<*mut c_void, Option<Disassemble>>(find(c"amd_comgr_disassemble_instruction"))?;
            let destroy =
                std::mem::transmute::<*mut c_void, Option<Destroy>>(find(c"amd_comgr_destroy_disassembly_info"))?;
            let mut handle = 0;
            let status = create(target.as_ptr(), read, print, annotate, &mut handle);
            (status == 0).then(|| Self { handle, disassemble, destroy })
        }
    }

    /// `code` is one whole instruction.
    pub fn text(&self, code: &[u8]) -> Option<String> {
        let (mut call, mut bytes) = (Call { code, text: String::new() }, 0);
        // SAFETY: the handle is alive, and the callbacks get the `Call` that they expect.
        let status = unsafe { (self.disassemble)(self.handle, 0, (&raw mut call).cast(), &mut bytes) };
        (status == 0 && bytes == code.len() as u64).then_some(call.text)
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and is not used again.
        unsafe { (self.destroy)(self.handle) };
    }
}

unsafe extern "C" fn read(from: u64, to: *mut u8, room: u64, call: *mut c_void) -> u64 {
    // SAFETY: the library passes our `Call` on, and has so much room at `to`.
    unsafe {
        let Call { code, .. } = &*call.cast();
        let code = code.get(from as usize..).unwrap_or_default();
        let bytes = room.min(code.len() as u64);
        to.copy_from_nonoverlapping(code.as_ptr(), bytes as usize);
        bytes
    }
}

unsafe extern "C" fn print(text: *const c_char, call: *mut c_void) {
    // SAFETY: the library passes a C string, and our `Call`.
    unsafe { (*call.cast::<Call>()).text = CStr::from_ptr(text).to_string_lossy().trim().into() };
}

extern "C" fn annotate(_target: u64, _call: *mut c_void) {}
