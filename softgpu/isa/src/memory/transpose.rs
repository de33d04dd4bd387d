//! What a transposing load does with the data that its lanes have loaded.

use crate::lanes::{LANES, Row};

/// Each group of lanes has loaded a matrix with a column for each of them, and gives each lane its column.
#[derive(Clone, Copy)]
pub(crate) enum Transposition {
    /// From LDS: 16 lanes have loaded one row after another.
    Lds { element_bits: u8 },
    /// From global memory: 8 lanes have each loaded a row of 16-bit elements.
    GlobalHalves,
    /// From global memory: of 16 lanes, four have loaded the left halves of four rows of bytes, the next four their
    /// right halves, and so on.
    GlobalBytes,
}

impl Transposition {
    #[inline(always)]
    pub(super) fn apply(self, registers: &mut [Row]) {
        let in_order = |piece| piece;
        match self {
            Self::Lds { element_bits: 4 } => transpose::<4, 2, 16>(registers, in_order),
            Self::Lds { element_bits: 6 } => transpose::<6, 3, 16>(registers, in_order),
            Self::Lds { element_bits: 8 } => transpose::<8, 2, 16>(registers, in_order),
            Self::Lds { .. } => transpose::<16, 2, 16>(registers, in_order),
            Self::GlobalHalves => transpose::<16, 4, 8>(registers, in_order),
            Self::GlobalBytes => {
                transpose::<8, 2, 16>(registers, |piece| piece & 8 | (piece & 1) << 2 | piece >> 1 & 3)
            }
        }
    }
}

/// `holder` gives the lane of a group that has loaded the matrix's piece of this number, counting along its rows.
#[inline(never)]
fn transpose<const BITS: usize, const DWORDS: usize, const COLUMNS: usize>(
    registers: &mut [Row],
    holder: impl Fn(usize) -> usize,
) {
    let (registers, elements) = (&mut registers[..DWORDS], 32 * DWORDS / BITS);
    let loaded: [u128; LANES] =
        std::array::from_fn(|lane| registers.iter().rev().fold(0, |bits, row| bits << 32 | u128::from(row[lane])));
    for lane in 0..LANES {
        let mut column = 0;
        for row in 0..elements {
            let index = row * COLUMNS + lane % COLUMNS;
            let element = loaded[lane / COLUMNS * COLUMNS + holder(index / elements)] >> (index % elements * BITS);
            column |= (element & ((1 << BITS) - 1)) << (row * BITS);
        }
        for (dword, register) in registers.iter_mut().enumerate() {
            register[lane] = (column >> (32 * dword)) as u32;
        }
    }
}
