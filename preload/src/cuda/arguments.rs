//! A copy of a launch's arguments.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use super::sys::{self, Pointers};

/// Where each parameter lies in a kernel's block of them.
pub type Layout = Arc<[Range<usize>]>;

#[derive(Clone)]
pub struct Arguments {
    layout: Layout,
    bytes: Vec<u8>,
}

impl Arguments {
    /// `None` if the program has not given every argument, which is for the driver to complain of.
    ///
    /// # Safety
    /// `parameters` and `extra` are null, or as `cuLaunchKernel` takes them for a kernel with this layout.
    pub unsafe fn copy(layout: &Layout, parameters: Pointers, extra: Pointers) -> Option<Self> {
        let mut bytes = vec![0; layout.iter().map(|place| place.end).max().unwrap_or(0)];
        // SAFETY: the caller vouches for a pointer to each argument, or for a buffer of the stated size.
        unsafe {
            if !parameters.is_null() {
                for (index, place) in layout.iter().enumerate() {
                    let argument = Some(*parameters.add(index)).filter(|argument| !argument.is_null())?;
                    bytes[place.clone()].copy_from_slice(std::slice::from_raw_parts(argument.cast(), place.len()));
                }
            } else if !bytes.is_empty() {
                let buffer = extra_value(extra, sys::EXTRA_BUFFER_POINTER)?;
                let size = *extra_value(extra, sys::EXTRA_BUFFER_SIZE)?.cast::<usize>();
                let whole = std::slice::from_raw_parts(buffer.cast(), size).get(..bytes.len())?;
                bytes.copy_from_slice(whole);
            }
        }
        Some(Self { layout: layout.clone(), bytes })
    }

    /// All of them, each in its place.
    pub fn block(&self) -> &[u8] {
        &self.bytes
    }

    pub fn values(&self) -> impl Iterator<Item = &[u8]> {
        self.layout.iter().map(|place| &self.bytes[place.clone()])
    }

    /// A pointer to each argument, for the driver to read.
    pub fn pointers(&self) -> Vec<*mut c_void> {
        self.values().map(|value| value.as_ptr().cast_mut().cast()).collect()
    }
}

/// # Safety
/// `extra` is null, or pairs of a key and a value that end with a null key.
unsafe fn extra_value(extra: Pointers, key: usize) -> Option<*mut c_void> {
    let pairs = (0..).step_by(2).take_while(|_| !extra.is_null());
    // SAFETY: nothing is read beyond the null key.
    unsafe {
        let at = pairs.take_while(|&at| !(*extra.add(at)).is_null()).find(|&at| *extra.add(at) as usize == key)?;
        Some(*extra.add(at + 1)).filter(|value| !value.is_null())
    }
}
