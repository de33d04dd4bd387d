//! The types that a buffer's elements can have, and how far apart two of them are.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A type of number. It is parsed from and shown as a name such as `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ElementType(usize);

#[derive(Clone, Copy)]
enum Kind {
    Signed,
    Unsigned,
    Float { exponent_bits: u32, specials: Specials },
}

/// Which codes are not finite.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// Those with the largest exponent.
    Ieee,
    /// All ones is NaN, and there is no infinity.
    Finite,
    /// Negative zero is NaN, there is no infinity, and the bias is one larger.
    FiniteUnsignedZero,
}

const fn float(exponent_bits: u32, specials: Specials) -> Kind {
    Kind::Float { exponent_bits, specials }
}

/// Each type's name, size and kind, and the C++ types that have elements of it.
const TYPES: [(&str, usize, Kind, &[&str]); 16] = [
    ("f64", 8, float(11, Specials::Ieee), &["double"]),
    ("f32", 4, float(8, Specials::Ieee), &["float"]),
    ("f16", 2, float(5, Specials::Ieee), &["_Float16", "half", "__half", "__half2", "c10::Half"]),
    (
        "bf16",
        2,
        float(8, Specials::Ieee),
        &["__bf16", "std::bfloat16_t", "hip_bfloat16", "__hip_bfloat16", "c10::BFloat16"],
    ),
    ("e4m3", 1, float(4, Specials::Finite), &["__hip_fp8_e4m3", "c10::Float8_e4m3fn"]),
    ("e5m2", 1, float(5, Specials::Ieee), &["__hip_fp8_e5m2", "c10::Float8_e5m2"]),
    ("e4m3fnuz", 1, float(4, Specials::FiniteUnsignedZero), &["__hip_fp8_e4m3_fnuz", "c10::Float8_e4m3fnuz"]),
    ("e5m2fnuz", 1, float(5, Specials::FiniteUnsignedZero), &["__hip_fp8_e5m2_fnuz", "c10::Float8_e5m2fnuz"]),
    ("i64", 8, Kind::Signed, &["long", "long long"]),
    ("i32", 4, Kind::Signed, &["int"]),
    ("i16", 2, Kind::Signed, &["short"]),
    ("i8", 1, Kind::Signed, &["char", "signed char"]),
    ("u64", 8, Kind::Unsigned, &["unsigned long", "unsigned long long"]),
    ("u32", 4, Kind::Unsigned, &["unsigned int"]),
    ("u16", 2, Kind::Unsigned, &["unsigned short"]),
    ("u8", 1, Kind::Unsigned, &["unsigned char", "bool"]),
];

impl FromStr for ElementType {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.trim();
        let found = TYPES.iter().position(|(short, .., long)| short.eq_ignore_ascii_case(name) || long.contains(&name));
        found
            .map(Self)
            .ok_or_else(|| format!("there is no type {name}; choose from {}", TYPES.map(|it| it.0).join(", ")))
    }
}

impl ElementType {
    /// Such as `f32`.
    pub fn name(self) -> &'static str {
        TYPES[self.0].0
    }

    pub(super) fn bytes(self) -> usize {
        TYPES[self.0].1
    }

    /// The type that a demangled parameter such as `HIP_vector_type<float, 4u> const*` points at.
    pub(super) fn pointed_at_by(parameter: &str) -> Option<Self> {
        let target = parameter.split_once('*').filter(|(_, rest)| !rest.contains('*'))?.0;
        let wrappers = ["HIP_vector_type<", "std::complex<", "c10::complex<"];
        let target = wrappers.iter().find_map(|it| target.strip_prefix(it)?.split([',', '>']).next()).unwrap_or(target);
        let is_qualifier = |word: &&str| ["const", "volatile"].contains(word) || word.starts_with("__vector(");
        let name = Vec::from_iter(target.split_whitespace().filter(|word| !is_qualifier(word))).join(" ");
        TYPES.iter().position(|(.., long)| long.contains(&&*name)).map(Self)
    }

    fn sign_bit(self) -> u64 {
        1 << (8 * self.bytes() - 1)
    }

    /// `None` for an integer.
    pub(super) fn float(self, bits: u64) -> Option<f64> {
        let Kind::Float { exponent_bits, specials } = TYPES[self.0].2 else { return None };
        if self.bytes() == 8 {
            return Some(f64::from_bits(bits));
        }
        let (magnitude, fraction_bits) = (bits & (self.sign_bit() - 1), 8 * self.bytes() as u32 - 1 - exponent_bits);
        let (exponent, fraction) = ((magnitude >> fraction_bits) as i32, magnitude & ((1 << fraction_bits) - 1));
        let bias = (1 << (exponent_bits - 1)) - i32::from(specials != Specials::FiniteUnsignedZero);
        let value = match specials {
            Specials::Ieee if exponent == (1 << exponent_bits) - 1 => {
                [f64::NAN, f64::INFINITY][usize::from(fraction == 0)]
            }
            Specials::Finite if magnitude == self.sign_bit() - 1 => f64::NAN,
            Specials::FiniteUnsignedZero if bits == self.sign_bit() => f64::NAN,
            _ => {
                let significand = fraction | u64::from(exponent > 0) << fraction_bits;
                significand as f64 * 2f64.powi(exponent.max(1) - bias - fraction_bits as i32)
            }
        };
        Some(if bits == magnitude { value } else { -value })
    }

    /// How many steps lie between two floats.
    pub(super) fn ulps_between(self, first: u64, second: u64) -> u64 {
        let ordered = |bits: u64| if bits < self.sign_bit() { bits as i64 } else { -((bits - self.sign_bit()) as i64) };
        ordered(first).abs_diff(ordered(second))
    }

    pub(super) fn show(self, bits: u64) -> String {
        match (self.float(bits), TYPES[self.0].2) {
            (Some(value), _) if self.bytes() == 8 => format!("{value:?}"),
            (Some(value), _) => format!("{:?}", value as f32),
            (None, Kind::Signed) => ((bits ^ self.sign_bit()).wrapping_sub(self.sign_bit()) as i64).to_string(),
            (None, _) => bits.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> ElementType {
        name.parse().unwrap()
    }

    #[test]
    fn every_type_shows_its_largest_value_and_its_specials() {
        let cases = [
            ("f32", u64::from((-1.5e-40f32).to_bits()), "-1.5e-40"),
            ("f64", 0.1f64.to_bits(), "0.1"),
            ("f16", 0x7bff, "65504.0"),
            ("f16", 0xfc00, "-inf"),
            ("bf16", 0x3fc0, "1.5"),
            ("e4m3", 0x7e, "448.0"),
            ("e4m3", 0x7f, "NaN"),
            ("e5m2", 0x7b, "57344.0"),
            ("e4m3fnuz", 0x7f, "240.0"),
            ("e4m3fnuz", 0x80, "NaN"),
            ("e5m2fnuz", 0x7f, "57344.0"),
            ("i16", 0xfffe, "-2"),
            ("u16", 0xfffe, "65534"),
        ];
        for (name, bits, shown) in cases {
            assert_eq!(named(name).show(bits), shown, "{name}");
        }
    }

    #[test]
    fn steps_are_counted_through_zero() {
        assert_eq!(named("f16").ulps_between(0x8002, 0x0003), 5);
        assert_eq!(named("f64").ulps_between(1 << 63, 0), 0);
    }

    #[test]
    fn only_a_pointer_to_numbers_gives_a_type() {
        let name = |parameter| ElementType::pointed_at_by(parameter).map(ElementType::name);
        assert_eq!(name("unsigned int const*"), Some("u32"));
        assert_eq!(name("HIP_vector_type<float, 4u> const*"), Some("f32"));
        assert_eq!([name("float"), name("float**"), name("Node*")], [None; 3]);
    }
}
