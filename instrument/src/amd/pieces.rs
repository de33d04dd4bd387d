//! How LLVM's back end cuts an access into machine instructions.
//!
//! The two halves of a paired LDS instruction, such as `ds_read2_b32`, are two pieces: each has its own conflicts.

/// An offset and a width, in bytes.
pub(super) type Piece = (u32, u32);

/// The pieces of a load or store of `bytes` at `start`, from a pointer that is a multiple of `align`.
pub(super) fn of_value(start: u32, bytes: u32, align: u32, in_lds: bool) -> Vec<Piece> {
    let (mut pieces, mut at) = (Vec::new(), start);
    while at < start + bytes {
        let align = 1 << (align | at).trailing_zeros().min(4);
        // A wide LDS instruction needs its alignment. With less than a dword's, narrow ones would be no faster.
        let widest = if in_lds && align >= 4 { align } else { 16 };
        let fits = |&width: &u32| width <= widest && width <= start + bytes - at;
        let width = [16, 12, 8, 4, 2].into_iter().find(fits).unwrap_or(1);
        pieces.push((at, width));
        at += width;
    }
    pieces
}

/// The values in which a copy or fill of a known length is done. The last may overlap the one before it.
pub(super) fn of_copy(length: u32, align: u32) -> Vec<Piece> {
    if length == 12 && align >= 4 {
        return vec![(0, 12)];
    }
    let (mut pieces, mut at) = (Vec::new(), 0);
    let mut width = if align >= 4 { 16 } else { 8 };
    while at < length {
        let left = length - at;
        while width > left {
            // Only a copy of less than 16 bytes starts with 8.
            let narrower = if pieces.is_empty() { width / 2 } else { (width / 2).min(4) };
            if !pieces.is_empty() && narrower < left {
                break;
            }
            width = narrower;
        }
        pieces.push((at.min(length - width), width));
        at += width;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alignment_splits_lds_accesses_only() {
        assert_eq!(of_value(0, 28, 4, false), [(0, 16), (16, 12)]);
        assert_eq!(of_value(0, 16, 16, true), [(0, 16)]);
        assert_eq!(of_value(0, 16, 8, true), [(0, 8), (8, 8)]);
        assert_eq!(of_value(0, 12, 4, true), [(0, 4), (4, 4), (8, 4)]);
        assert_eq!(of_value(0, 7, 1, true), [(0, 4), (4, 2), (6, 1)]);
    }

    #[test]
    fn copies_end_with_an_overlap_where_it_saves_an_instruction() {
        assert_eq!(of_copy(20, 4), [(0, 16), (16, 4)]);
        assert_eq!(of_copy(24, 4), [(0, 16), (8, 16)]);
        assert_eq!(of_copy(3, 1), [(0, 2), (2, 1)]);
    }
}
