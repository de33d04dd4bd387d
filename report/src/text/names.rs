//! Shortens kernel names for the eye. Files keep them whole.

use std::hash::BuildHasher;

use omniprobe_transport::text::printable;

const MAX_CHARS: usize = 100;

/// A long name loses its parameters or its innermost template arguments, and gains a hash that tells it from its neighbours.
pub(crate) fn short_name(name: &str) -> String {
    if name.chars().count() <= MAX_CHARS {
        return printable(name).into();
    }
    let room = MAX_CHARS - " #123456".len();
    // The template arguments say more than the parameters do.
    let without_parameters =
        name.find(">(").filter(|_| name.ends_with(')')).map(|end| format!("{}(...)", &name[..=end]));
    let fitting = without_parameters
        .into_iter()
        .chain((0..4).rev().map(|depth| folded(name, depth)))
        .find(|text| text.chars().count() <= room);
    let short = fitting.unwrap_or_else(|| folded(name, 0).chars().take(room - 3).chain("...".chars()).collect());
    format!("{} #{:06x}", printable(&short), rustc_hash::FxBuildHasher.hash_one(name) & 0xff_ffff)
}

/// Replaces what stands inside more than `kept_depth` brackets with dots.
fn folded(name: &str, kept_depth: usize) -> String {
    let (mut text, mut depth) = (String::new(), 0usize);
    for c in name.chars() {
        if matches!(c, '>' | ')') {
            depth = depth.saturating_sub(1);
        }
        if depth <= kept_depth {
            text.push(c);
        }
        if matches!(c, '<' | '(') {
            text.push_str(if depth == kept_depth { "..." } else { "" });
            depth += 1;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_become_short_and_stay_apart() {
        let name =
            |tile| format!("void ck::gemm<ck::Grid<{}{tile}>, true>(float*)", "ck::Sequence<1, 2>, ".repeat(200));
        assert!(short_name(&name(64)).starts_with("void ck::gemm<ck::Grid<...>, true>(float*) #"));
        assert_ne!(short_name(&name(64)), short_name(&name(128)));
        assert_eq!(short_name(&"é".repeat(5000)).chars().count(), MAX_CHARS);
        assert_eq!(short_name("copy(float*)"), "copy(float*)");
        assert!(
            short_name(&format!("void k<float, 4>({}int)", "float*, ".repeat(20)))
                .starts_with("void k<float, 4>(...) #")
        );
    }
}
