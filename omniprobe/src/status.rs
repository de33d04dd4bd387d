//! Exit statuses of our own. Otherwise the status is the program's.

use omniprobe_report::Ending;

pub const BAD_INPUT: u8 = 2;
pub const GATE_FAILED: u8 = 3;
/// The program succeeded, but omniprobe could not do its job.
pub const TOOL_FAILED: u8 = 125;

/// The status for a run whose program succeeded.
pub fn of(ending: Ending) -> u8 {
    match ending {
        Ending::Complete => 0,
        Ending::GateFailed => GATE_FAILED,
        Ending::Failed => TOOL_FAILED,
    }
}
