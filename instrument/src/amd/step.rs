//! One instruction of a function, with what the survey has learnt about it.

use omniprobe_transport::Location;

use super::access::Access;
use crate::ir::Instruction;

pub(super) struct Step<'a> {
    pub instruction: Instruction<'a>,
    /// The code that gives `accesses` their values.
    pub setup: String,
    pub accesses: Vec<Access>,
    /// The innermost first, and never empty if there are accesses.
    pub frames: Vec<Location>,
    /// The index of the function that it calls, if the clone is to call a copy of that.
    pub callee: Option<usize>,
}
