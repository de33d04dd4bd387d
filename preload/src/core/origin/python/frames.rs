//! Reads this thread's Python frames straight from CPython's memory.
//!
//! A launch often comes with the GIL released and a runtime's locks held, so waiting for the GIL could deadlock. There
//! is no need to: a thread's frames stand still while it is in a call, and they keep alive all that is read here.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use omniprobe_transport::text;

use crate::core::exports::{function, symbol};

const MOST_FRAMES: usize = 512;
/// Offsets in every `PyObject` and every `PyTypeObject`.
const OBJECT_TYPE: usize = 8;
const TYPE_NAME: usize = 24;

/// The offsets of one version's private structures.
struct Layout {
    version: &'static str,
    /// The pointers to follow from a thread's state to its innermost frame.
    innermost: &'static [usize],
    previous: usize,
    code: usize,
    variables: usize,
    /// The frame's pointer to its instruction, and where a code object's instructions begin. 3.10 has neither.
    instructions: Option<(usize, usize)>,
    /// The byte that says who owns a frame. From [`FIRST_INTERNAL_OWNER`] on, the frame runs no Python.
    owner: Option<usize>,
    /// In a code object. The function's name follows it.
    file: usize,
}

const FIRST_INTERNAL_OWNER: u8 = 3;

const V3_11: Layout = Layout {
    version: "3.11.",
    innermost: &[56, 8],
    previous: 48,
    code: 32,
    variables: 72,
    instructions: Some((56, 184)),
    owner: None,
    file: 112,
};
const V3_12: Layout = Layout {
    version: "3.12.",
    innermost: &[56, 0],
    previous: 8,
    code: 0,
    instructions: Some((56, 192)),
    owner: Some(70),
    ..V3_11
};
const V3_13: Layout = Layout { version: "3.13.", innermost: &[72], instructions: Some((56, 200)), ..V3_12 };
const LAYOUTS: [Layout; 5] = [
    Layout { version: "3.10.", innermost: &[24], previous: 24, variables: 352, instructions: None, file: 104, ..V3_11 },
    V3_11,
    V3_12,
    V3_13,
    Layout { version: "3.14.", variables: 80, instructions: Some((56, 208)), owner: Some(74), ..V3_13 },
];

/// The interpreter. None of these functions allocates, or changes a reference count.
struct Python {
    layout: &'static Layout,
    code_type: usize,
    is_initialized: unsafe extern "C" fn() -> i32,
    thread_state: unsafe extern "C" fn() -> usize,
    frame_line: unsafe extern "C" fn(usize) -> i32,
    code_line: unsafe extern "C" fn(usize, i32) -> i32,
    length: unsafe extern "C" fn(usize) -> isize,
    letters: unsafe extern "C" fn(usize, *mut u32, isize, i32) -> usize,
}

impl Python {
    fn find() -> Option<Self> {
        let all = libc::RTLD_DEFAULT;
        // Builds without a GIL, and those for debugging, have other layouts. Only they have these symbols.
        let is_unusual = [c"_Py_DecRefShared", c"_Py_NegativeRefcount"].iter().any(|name| symbol(all, name).is_some());
        // SAFETY: the signatures are those of `Python.h`, and the version is a C string.
        unsafe {
            let version = CStr::from_ptr(function::<unsafe extern "C" fn() -> *const c_char>(all, c"Py_GetVersion")?());
            Some(Self {
                layout: LAYOUTS
                    .iter()
                    .find(|it| !is_unusual && version.to_bytes().starts_with(it.version.as_bytes()))?,
                code_type: symbol(all, c"PyCode_Type")?,
                is_initialized: function(all, c"Py_IsInitialized")?,
                thread_state: function(all, c"PyGILState_GetThisThreadState")?,
                frame_line: function(all, c"PyFrame_GetLineNumber")?,
                code_line: function(all, c"PyCode_Addr2Line")?,
                length: function(all, c"PyUnicode_GetLength")?,
                letters: function(all, c"PyUnicode_AsUCS4")?,
            })
        }
    }
}

/// The pointer at `offset` in `object`, unless it is null. Python 3.14 keeps flags in the low bits of some.
///
/// # Safety
/// The object is alive, and has a pointer there.
unsafe fn field(object: usize, offset: usize) -> Option<usize> {
    // SAFETY: the caller vouches for it.
    Some(unsafe { *((object + offset) as *const usize) } & !1).filter(|&pointer| pointer != 0)
}

/// A frame that is running a code object. It must not be kept beyond the launch.
pub struct Frame {
    python: &'static Python,
    address: usize,
    code: usize,
}

/// From the innermost outwards. There are none if the interpreter's version is not known.
pub fn of_this_thread() -> impl Iterator<Item = Frame> {
    static PYTHON: OnceLock<Option<Python>> = OnceLock::new();
    // SAFETY: the layout is this version's, and each pointer leads to a part of this thread's own stack. Another
    // thread frees that only once the interpreter has begun to end.
    let frames = PYTHON.get_or_init(Python::find).as_ref().map(|python| unsafe {
        let layout = python.layout;
        let state = ((python.is_initialized)() != 0).then(|| (python.thread_state)()).filter(|&state| state != 0);
        let innermost =
            state.and_then(|state| layout.innermost.iter().try_fold(state, |at, &offset| field(at, offset)));
        let all = std::iter::successors(innermost, |&frame| field(frame, layout.previous)).take(MOST_FRAMES);
        all.filter_map(move |address| {
            if layout.owner.is_some_and(|owner| *((address + owner) as *const u8) >= FIRST_INTERNAL_OWNER) {
                return None;
            }
            let code =
                field(address, layout.code).filter(|&code| field(code, OBJECT_TYPE) == Some(python.code_type))?;
            Some(Frame { python, address, code })
        })
    });
    frames.into_iter().flatten()
}

impl Frame {
    /// The addresses of its code and of that code's names. Those of code that was freed are hardly all used again.
    pub fn identity(&self) -> [usize; 3] {
        // SAFETY: a code object has its names there.
        let name = |index: usize| unsafe { field(self.code, self.python.layout.file + index * size_of::<usize>()) };
        [self.code, name(0).unwrap_or(0), name(1).unwrap_or(0)]
    }

    pub fn file(&self) -> String {
        self.name_at(self.python.layout.file)
    }

    pub fn function(&self) -> String {
        self.name_at(self.python.layout.file + size_of::<usize>())
    }

    fn name_at(&self, offset: usize) -> String {
        /// Python spells a byte that is not UTF-8 as this plus the byte.
        const ESCAPED: u32 = 0xdc00;
        // SAFETY: a code object has a string there, strings never change, and there is room for all its letters.
        let codes = unsafe {
            let Some(string) = field(self.code, offset) else { return String::new() };
            let mut codes = vec![0; (self.python.length)(string).max(0) as usize];
            (self.python.letters)(string, codes.as_mut_ptr(), codes.len() as isize, 0);
            codes
        };
        let mut bytes = Vec::with_capacity(codes.len());
        for code in codes {
            match char::from_u32(code) {
                Some(letter) if !letter.is_ascii() => bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
                Some(_) => bytes.push(code as u8),
                None => bytes.push(code.wrapping_sub(ESCAPED) as u8),
            }
        }
        text::from_bytes(&bytes)
    }

    /// 0 if it is not known.
    pub fn line(&self) -> u32 {
        // SAFETY: the frame's instruction lies in its code object, or just before it if it has not begun.
        let line = unsafe {
            match self.python.layout.instructions {
                None => (self.python.frame_line)(self.address),
                Some((pointer, first)) => field(self.address, pointer)
                    .map_or(0, |at| (self.python.code_line)(self.code, at.wrapping_sub(self.code + first) as i32)),
            }
        };
        line.try_into().unwrap_or(0)
    }

    /// # Safety
    /// The function has a variable, which holds an object or nothing.
    pub unsafe fn class_of_first_variable(&self) -> Option<String> {
        // SAFETY: the frame keeps the object alive, and that keeps its type, whose name is a C string.
        unsafe {
            let class = field(field(self.address, self.python.layout.variables)?, OBJECT_TYPE)?;
            Some(text::from_bytes(CStr::from_ptr(*((class + TYPE_NAME) as *const *const c_char)).to_bytes()))
        }
    }
}
