//! One message: a 64-byte header, optional lane headers and a payload, little-endian and aligned to 4 bytes.

use omniprobe_events::record::Wave;

pub(super) const HEADER_BYTES: usize = 64;
/// The size of one of AMD's sub-buffers, which no message can exceed.
pub const MAX_MESSAGE_BYTES: usize = 256 << 10;
/// The most sites that one kernel's messages may name.
pub const MAX_SITES: usize = 1 << 16;

pub(super) const ADDRESS: u32 = 0;
pub(super) const INTERVAL: u32 = 1;
pub(super) const BLOCK_START: u32 = 2;

/// Why the rest of a stream cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    /// The bytes end in the middle of a message.
    #[error("a message is cut short")]
    CutShort,
    /// A header contradicts itself.
    #[error("a message's size or lane count is impossible")]
    Malformed,
    /// A kernel has more sites than [`MAX_SITES`].
    #[error("the messages come from more than {MAX_SITES} places")]
    TooManySites,
}

#[derive(Clone, Copy)]
pub(super) struct Header<'a>(pub &'a [u8; HEADER_BYTES]);

impl Header<'_> {
    #[inline(always)]
    fn word(self, index: usize) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[index])
    }

    #[inline(always)]
    pub fn lanes(self) -> usize {
        self.0[56].into()
    }

    #[inline(always)]
    pub fn user_type(self) -> u32 {
        self.word(5) as u32
    }

    #[inline(always)]
    pub fn user_data(self) -> u32 {
        (self.word(5) >> 32) as u32
    }

    /// The file's hash; the line and the column; the type and the data.
    #[inline(always)]
    pub fn origin(self) -> [u64; 3] {
        [self.word(3), self.word(4), self.word(5)]
    }

    pub fn architecture(self) -> &'static str {
        let names = ["", "gfx906", "gfx908", "gfx90a", "gfx940", "gfx941", "gfx942"];
        names.get(usize::from(self.0[57])).unwrap_or(&"")
    }

    #[inline(always)]
    pub fn wave(self) -> Wave {
        let [x, y, z, ids] = [0, 16, 32, 48].map(|shift| (self.word(6) >> shift) as u16);
        Wave {
            mask: self.word(0),
            time: self.word(2),
            workgroup: [x.into(), y.into(), z.into()],
            index: ids as u8 & 15,
            xcc: (ids >> 4) as u8 & 15,
            shader_engine: (ids >> 8) as u8 & 7,
            compute_unit: ids >> 11 & 15,
        }
    }

    /// The length of the whole message, once it is known to suit its type.
    #[inline(always)]
    pub fn length(self) -> Result<usize, Damage> {
        let (size, lanes) = (self.word(1) & u64::MAX >> 2, self.lanes() as u64);
        let (is_vector, lane_headers) = (self.word(1) >> 62 & 1 == 1, (self.word(1) >> 63) * 4 * lanes);
        let fits_type = match self.user_type() {
            ADDRESS => is_vector && size == lane_headers + 8 * lanes,
            INTERVAL => !is_vector && size == lane_headers + 16,
            _ => size % 4 == 0 && size <= (MAX_MESSAGE_BYTES - HEADER_BYTES) as u64,
        };
        match fits_type && lanes > 0 && lanes == self.word(0).count_ones().into() {
            true => Ok(HEADER_BYTES + size as usize),
            false => Err(Damage::Malformed),
        }
    }
}
