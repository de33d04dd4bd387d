//! One access to memory that other threads and processes watch. On x86 it is done once, and seen in program order.

#[repr(C, packed)]
#[derive(Clone, Copy)]
struct Unaligned<T>(T);

/// # Safety
/// `pointer` must be readable for a `T`.
#[inline(always)]
pub(crate) unsafe fn read<T: Copy>(pointer: *mut u8) -> T {
    // SAFETY: the caller's promise; the wrapper has no alignment.
    unsafe { pointer.cast::<Unaligned<T>>().read_volatile().0 }
}

/// # Safety
/// `pointer` must be writable for a `T`.
#[inline(always)]
pub(crate) unsafe fn write<T: Copy>(pointer: *mut u8, value: T) {
    // SAFETY: the caller's promise; the wrapper has no alignment.
    unsafe { pointer.cast::<Unaligned<T>>().write_volatile(Unaligned(value)) }
}
