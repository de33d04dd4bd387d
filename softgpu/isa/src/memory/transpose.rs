//! What a transposing load does with the data that its lanes have loaded.

use crate::lanes::{LANES, Row};

/// Each group of 8 or 16 lanes has loaded a matrix of as many columns, one row after another. Gives each lane one column.
#[inline(always)]
pub(super) fn transpose(registers: &mut [Row], element_bits: u8, columns: u8) {
    match (element_bits, columns) {
        (8, 8) => transpose_as::<8, 2, 8>(registers),
        (_, 8) => transpose_as::<16, 4, 8>(registers),
        (4, _) => transpose_as::<4, 2, 16>(registers),
        (6, _) => transpose_as::<6, 3, 16>(registers),
        (8, _) => transpose_as::<8, 2, 16>(registers),
        _ => transpose_as::<16, 2, 16>(registers),
    }
}

#[inline(never)]
fn transpose_as<const BITS: usize, const DWORDS: usize, const COLUMNS: usize>(registers: &mut [Row]) {
    let (registers, elements) = (&mut registers[..DWORDS], 32 * DWORDS / BITS);
    let loaded: [u128; LANES] =
        std::array::from_fn(|lane| registers.iter().rev().fold(0, |bits, row| bits << 32 | u128::from(row[lane])));
    for lane in 0..LANES {
        let mut column = 0;
        for row in 0..elements {
            let index = row * COLUMNS + lane % COLUMNS;
            let element = loaded[lane / COLUMNS * COLUMNS + index / elements] >> (index % elements * BITS);
            column |= (element & ((1 << BITS) - 1)) << (row * BITS);
        }
        for (dword, register) in registers.iter_mut().enumerate() {
            register[lane] = (column >> (32 * dword)) as u32;
        }
    }
}
