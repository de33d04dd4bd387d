//! Stops the run when the GPU cannot go on, and says where.

use omniprobe_isa::Fault;

use super::dispatch::Dispatch;
use crate::driver::Driver;

/// What a shell reports when ROCr aborts the program for a fault on a card.
const FAULT_STATUS: i32 = 128 + libc::SIGABRT;

pub fn bad_packet(reason: std::fmt::Arguments) -> ! {
    crate::stop(FAULT_STATUS, format_args!("the software GPU stopped at a bad packet: {reason}"))
}

pub fn in_kernel(driver: &Driver, dispatch: &Dispatch, [x, y, z]: [u32; 3], fault: &Fault) -> ! {
    let _ = driver.memory.allocation_at(fault.pc);
    let offset = fault.pc.wrapping_sub(dispatch.entry);
    let instruction = fault.mnemonic.map(|mnemonic| format!(", {mnemonic}")).unwrap_or_default();
    let place = format_args!("kernel at offset {offset:#x}{instruction}, workgroup ({x}, {y}, {z})");
    crate::stop(FAULT_STATUS, format_args!("the software GPU stopped in {place}: {}", fault.cause))
}
