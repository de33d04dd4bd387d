//! The layout of records and rings, as numbers for device code. Each is worked out from the host's own definition.

use omniprobe_transport::Space;
use omniprobe_transport::record::{Header, Kind, MAX_RECORD_WORDS, WAVE_WORDS, Wave};
use omniprobe_transport::ring::{CURSOR_STRIDE, Tickets};

const WORD_BYTES: usize = size_of::<u64>();
/// In a strided record the stride follows the base, and in a record of offsets the offsets do.
const AFTER_BASE: usize = WAVE_WORDS + 1;
const NO_BODY: Header = Header { words: 0, kind: Kind::Strided, space: Space::Global, tag: 0, site: 0 };

/// The low 16 bits of the header of a record in global memory.
pub(crate) fn form(kind: Kind, body_words: usize) -> usize {
    Header { words: WAVE_WORDS + body_words, kind, ..NO_BODY }.encode() as usize
}

/// A dispatch's tag, where a record's header has it.
pub(crate) fn tag_bits(tag: u16) -> usize {
    bits_of(Header { tag, ..NO_BODY })
}

/// The bits in which `header` differs from one with no length, space or tag.
const fn bits_of(header: Header) -> usize {
    (header.encode() ^ NO_BODY.encode()) as usize
}

/// The bits of a header that name `space`.
pub(crate) const fn space_bits(space: Space) -> usize {
    bits_of(Header { space, ..NO_BODY })
}

pub(super) const LDS_BIT: usize = space_bits(Space::Lds);

/// The word of a record that holds the one field that is 1 in `wave`, and the field's place in its half of that word.
fn place_of(wave: Wave) -> (usize, usize) {
    let words = wave.encode();
    let index = words.iter().position(|&word| word != 0).expect("each field is encoded");
    (1 + index, words[index].trailing_zeros() as usize % 32)
}

/// The words of an access with an offset for each of `lanes`, and of one with an address for each.
pub(super) fn irregular_words(lanes: usize) -> (usize, usize) {
    (AFTER_BASE + lanes.div_ceil(2), WAVE_WORDS + lanes)
}

pub(super) fn constants() -> Vec<(&'static str, usize)> {
    let kind = |kind| Header { kind, ..NO_BODY }.encode() as usize;
    let kind_unit = kind(Kind::Strided);
    let none = Wave::default();
    let (mask_word, _) = place_of(Wave { mask: 1, ..none });
    let (time_word, _) = place_of(Wave { time: 1, ..none });
    let (workgroup_word, _) = place_of(Wave { workgroup: [1, 0, 0], ..none });
    let (place_word, unit_shift) = place_of(Wave { compute_unit: 1, ..none });
    vec![
        // The header.
        ("words_mask", kind_unit - 1),
        ("kind_mask", LDS_BIT - kind_unit),
        ("strided_kind", kind(Kind::Strided)),
        ("offsets_kind", kind(Kind::Offsets)),
        ("addresses_kind", kind(Kind::Addresses)),
        ("padding_kind", kind(Kind::Padding)),
        ("lds_bit", LDS_BIT),
        ("tag_shift", tag_bits(1).ilog2() as usize),
        ("tag_mask", tag_bits(u16::MAX)),
        ("strided_words", AFTER_BASE + 1),
        ("strided_form", form(Kind::Strided, 2)),
        ("block_words", WAVE_WORDS + 1),
        ("longest_record_bytes", MAX_RECORD_WORDS * WORD_BYTES),
        // The words that follow it.
        ("mask_word", mask_word),
        ("mask_byte", mask_word * WORD_BYTES),
        ("time_word", time_word),
        ("time_byte", time_word * WORD_BYTES),
        ("workgroup_word", workgroup_word),
        ("workgroup_byte", workgroup_word * WORD_BYTES),
        ("place_word", place_word),
        ("place_byte", place_word * WORD_BYTES),
        ("engine_shift", place_of(Wave { shader_engine: 1, ..none }).1),
        ("xcc_shift", place_of(Wave { xcc: 1, ..none }).1),
        ("unit_shift", unit_shift),
        ("unit_factor", 1 << unit_shift),
        ("body_word", WAVE_WORDS),
        ("body_byte", WAVE_WORDS * WORD_BYTES),
        ("after_base_word", AFTER_BASE),
        ("after_base_dword", AFTER_BASE * 2),
        ("after_base_byte", AFTER_BASE * WORD_BYTES),
        // The rings.
        ("tickets_bytes", size_of::<Tickets>()),
        ("cursor_stride", CURSOR_STRIDE),
    ]
}
