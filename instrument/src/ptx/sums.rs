//! The register in which a lane adds up one counter. `device/nvidia/tally.ptx` says how it is used.
//!
//! | Bits | Hold |
//! |---|---|
//! | 0-6 | Executions. The sums are full when the highest of these bits is set. |
//! | 7-17 | Their shortfall: the sectors by which they needed less than a full warp's ideal |
//! | 18-28 | Their waste |
//! | 29, 30 | Whether examples may be wanted of clean executions, and of wasteful ones |
//! | 31 | Whether the execution at hand is to be sent as an example |

use crate::device::WARP_LANES;

const FULL: usize = 1 << 6;
const SUM_BITS: usize = 11;
const SHORTFALL_SHIFT: usize = 7;
const WASTE_SHIFT: usize = SHORTFALL_SHIFT + SUM_BITS;
const FLAGS_SHIFT: usize = WASTE_SHIFT + SUM_BITS;
pub const CLAIMED: usize = 4 << FLAGS_SHIFT;

// Sums are stored by the execution after the one that fills them.
const _: () = assert!((FULL + 1) * (WARP_LANES as usize - 1) < 1 << SUM_BITS && CLAIMED == 1 << 31);

pub const CONSTANTS: [(&str, usize); 9] = [
    ("full", FULL),
    ("sum_bits", SUM_BITS),
    ("shortfall_shift", SHORTFALL_SHIFT),
    ("shortfall_unit", 1 << SHORTFALL_SHIFT),
    ("waste_shift", WASTE_SHIFT),
    ("waste_unit", 1 << WASTE_SHIFT),
    ("wants_clean", 1 << FLAGS_SHIFT),
    ("wants_wasteful", 2 << FLAGS_SHIFT),
    ("claimed", CLAIMED),
];
