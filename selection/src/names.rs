//! The ways in which people spell a kernel's name.

use omniprobe_codeobj::base_name;

/// The parts of a demangled name that stand for the whole.
///
/// Of `void ns::fill<int>(int*)`, they start at `void`, `ns` or `fill`, and end after `fill`, `<int>` or `(int*)`.
pub fn short_spellings(name: &str) -> impl Iterator<Item = &str> {
    let base = base_name(name);
    let offset = base.as_ptr().addr() - name.as_ptr().addr();
    let (mut starts, mut bare_end, mut depth) = (vec![0, offset], base.len(), 0);
    for (at, byte) in base.bytes().enumerate() {
        match byte {
            b'<' if depth == 0 => (bare_end, depth) = (at, 1),
            b'<' | b'(' | b'{' => depth += 1,
            b'>' | b')' | b'}' => depth -= 1,
            b':' if depth == 0 && base[..at].ends_with(':') => {
                starts.push(offset + at + 1);
                bare_end = base.len();
            }
            _ => {}
        }
    }
    let mut ends = vec![offset + bare_end, offset + base.len(), name.len()];
    starts.dedup();
    ends.dedup();
    ends.into_iter().flat_map(move |end| starts.clone().into_iter().filter_map(move |start| name.get(start..end)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_cut_only_outside_brackets() {
        let spellings = |name| Vec::from_iter(short_spellings(name));
        assert_eq!(spellings("add_kernel"), ["add_kernel"]);
        assert_eq!(spellings("copy(a::b*)"), ["copy", "copy(a::b*)"]);
        assert_eq!(
            spellings("void Op<a::b>::run<c::d>()")[..4],
            ["void Op<a::b>::run", "Op<a::b>::run", "run", "void Op<a::b>::run<c::d>"]
        );
        assert_eq!(spellings("(anonymous namespace)::copy(int)")[..2], ["(anonymous namespace)::copy", "copy"]);
    }
}
