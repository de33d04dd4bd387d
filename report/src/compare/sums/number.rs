//! Whole numbers as spreadsheets spell them: `1,024`, `1.024`, `1 024`, `1024.00`, `1.23457E+11`.

const NOT_A_COUNT: &str = "which is not a whole number from 0 up; mend the cell, or write the table again";
const AMBIGUOUS: &str = "which can be read in two ways; save the sheet without thousands separators and decimals";
const NO_VALUE: [&str; 6] = ["", "na", "n/a", "nan", "null", "none"];

/// The mark that a file's delimiter rules out as the decimal mark, and so is the one between thousands.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    thousands: Option<char>,
}

impl Marks {
    pub fn with_delimiter(delimiter: u8) -> Self {
        let thousands = match delimiter {
            b',' => Some(','),
            b';' => Some('.'),
            _ => None,
        };
        Self { thousands }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub value: u64,
    pub rounded: bool,
}

/// `small` is a cell of the same row that is below 1000, and so shows whether the sheet has three decimals.
pub(super) fn parse(text: &str, marks: Marks, small: &str) -> Result<Option<Number>, &'static str> {
    let exact = |value| Some(Number { value, rounded: false });
    if let Ok(value) = text.parse() {
        return Ok(exact(value));
    }
    let text: String = text.chars().filter(|&c| !c.is_whitespace() && !"'’\"=_".contains(c)).collect();
    if NO_VALUE.iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Ok(None);
    }
    if text == "-" {
        // The accounting format's zero.
        return Ok(exact(0));
    }
    if text.contains(['e', 'E']) {
        let value: f64 = text.replace(',', ".").parse().map_err(|_| NOT_A_COUNT)?;
        let is_count = (0.0..u64::MAX as f64).contains(&value) && value.fract() == 0.0;
        return is_count.then_some(Some(Number { value: value as u64, rounded: true })).ok_or(NOT_A_COUNT);
    }

    let whole = match text.rfind(['.', ',']).map(|at| text.split_at(at)) {
        Some((whole, ending)) if ending[1..].bytes().all(|digit| digit == b'0') => {
            let mark = char::from(ending.as_bytes()[0]);
            let could_be_thousands = ending.len() == 4 && is_grouped(&text, mark);
            let is_decimal = !could_be_thousands || small.ends_with(ending) && !whole.contains(mark);
            if !is_decimal && marks.thousands != Some(mark) && !whole.contains(mark) {
                return Err(AMBIGUOUS);
            }
            if is_decimal { whole } else { &text }
        }
        _ => &text,
    };
    let mark = ['.', ','].into_iter().find(|&mark| is_grouped(whole, mark));
    mark.map_or(whole.into(), |mark| whole.replace(mark, "")).parse().map(exact).map_err(|_| NOT_A_COUNT)
}

/// Whether `mark` parts the digits into threes, or into India's twos and a three.
fn is_grouped(text: &str, mark: char) -> bool {
    let groups: Vec<_> = text.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && middle.iter().all(|group| (2..=3).contains(&group.len()))
        && last.len() == 3
        && groups.iter().all(|group| group.bytes().all(|digit| digit.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str, delimiter: u8, small: &str) -> Result<u64, &'static str> {
        parse(text, Marks::with_delimiter(delimiter), small).map(|number| number.unwrap().value)
    }

    #[test]
    fn every_spelling_of_a_count_gives_the_count() {
        for text in ["16,896", "16.896", "16 896", "16\u{202f}896", "16'896", "16896.0", "16.896,00", "1,6896E+04"] {
            for delimiter in *b",;\t" {
                assert_eq!(value(text, delimiter, "4"), Ok(16896), "{text}");
            }
        }
        assert_eq!(value("1,000,000", b'\t', "4"), Ok(1_000_000));
        assert_eq!(value("0.000", b',', "4"), Ok(0));
    }

    #[test]
    fn three_zeros_are_thousands_or_decimals_as_the_rest_of_the_file_shows() {
        assert_eq!(value("2,000", b',', "4"), Ok(2000));
        assert_eq!(value("2.000", b';', "4"), Ok(2000));
        assert_eq!(value("2.000", b';', "4.000"), Ok(2));
        assert_eq!(value("2.000", b',', "4"), Err(AMBIGUOUS));
    }

    #[test]
    fn what_is_no_count_is_refused() {
        for text in ["-3", "1.5", "12,34", "####", "1e-3", "1e30", "0.512", "99999999999999999999999", "é.000"] {
            assert_eq!(value(text, b',', "4"), Err(NOT_A_COUNT), "{text}");
        }
    }
}
