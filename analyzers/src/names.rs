//! Shortens kernels' names for the eye, and keeps the parts that tell them apart.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use omniprobe_events::text::printable;

/// The longest kernel name that is shown whole.
const MAX_CHARS: usize = 100;
/// What is left of those beside the hash.
const ROOM: usize = MAX_CHARS - " #123456".len();
/// The template arguments that a name shows of those in which it differs from its like.
const MOST_DIFFERENCES: usize = 6;

/// A kernel's name for the eye. A long one loses its parameters, its namespaces and then its innermost template
/// arguments, and gains a hash that tells it from similar names.
pub fn short_name(name: &str) -> String {
    if is_short(name) { printable(name).into() } else { with_hash(&shortened(name), name) }
}

/// The [`short_name`] of each. Those that would read alike show the template arguments in which they differ instead.
pub fn short_names(names: &[&str]) -> Vec<String> {
    let mut alike: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for &name in BTreeSet::from_iter(names).into_iter().filter(|name| !is_short(name)) {
        alike.entry(shortened(name)).or_default().insert(name);
    }
    let mut short = BTreeMap::new();
    for (text, group) in alike {
        let texts = by_differences(&group).unwrap_or_else(|| vec![text; group.len()]);
        short.extend(group.into_iter().zip(texts).map(|(name, text)| (name, with_hash(&text, name))));
    }
    names.iter().map(|name| short.get(name).cloned().unwrap_or_else(|| printable(name).into())).collect()
}

/// A kernel's name where room is short: without its result and parameters, and if it is still long, its namespaces.
pub fn brief_name(name: &str, room: usize) -> String {
    let head = split_parameters(name).0.trim_start_matches("void ");
    let text = if head.chars().nth(room).is_none() { head.into() } else { essence(name) };
    // CUTLASS wraps each kernel in a template that says nothing.
    let text = text.strip_prefix("Kernel2<").and_then(|inner| inner.strip_suffix('>')).unwrap_or(&text);
    printable(if text.is_empty() { name } else { text }).into()
}

fn is_short(name: &str) -> bool {
    name.chars().nth(MAX_CHARS).is_none()
}

fn fits(text: &str) -> bool {
    text.chars().nth(ROOM).is_none()
}

fn clipped(text: &str) -> String {
    if fits(text) { text.into() } else { text.chars().take(ROOM - 3).chain("...".chars()).collect() }
}

fn with_hash(text: &str, name: &str) -> String {
    format!("{} #{:06x}", printable(&clipped(text)), rustc_hash::FxBuildHasher.hash_one(name) & 0xff_ffff)
}

fn shortened(name: &str) -> String {
    let (head, parameters) = split_parameters(name);
    let dots = if parameters.is_empty() { "" } else { "(...)" };
    let essence = essence(name);
    let mut texts =
        [format!("{head}{dots}"), essence.clone()].into_iter().chain((1..6).rev().map(|it| folded(&essence, it)));
    texts.find(|text| fits(text)).unwrap_or_else(|| clipped(&folded(&essence, 1)))
}

/// What stands before a function's parameters, and those without their brackets.
pub(crate) fn split_parameters(name: &str) -> (&str, &str) {
    let mut depth = 0;
    for (at, character) in name.char_indices().rev().take_while(|_| name.ends_with(')')) {
        depth += i32::from(character == ')') - i32::from(character == '(');
        if depth == 0 {
            return (&name[..at], &name[at + 1..name.len() - 1]);
        }
    }
    (name, "")
}

/// Without the result, the namespaces, and all parameters and casts. A lambda goes by the function that it is in.
fn essence(name: &str) -> String {
    let name = split_parameters(name).0.trim_start_matches("void ").replace("(anonymous namespace)::", "");
    let (mut text, mut depth) = (String::new(), 0usize);
    for character in name.chars() {
        depth += usize::from(matches!(character, '(' | '{'));
        if depth == 0 {
            text.push(character);
        }
        depth = depth.saturating_sub(matches!(character, ')' | '}').into());
    }
    // A lambda's braces have left their colons behind.
    let text = text.replace("::::operator const", "").replace("::::operator", "").replace(" >", ">");
    let piece = |piece: &str| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(['<', '>', ',', ' ']).len());
        let word = word.trim_end_matches("::");
        // After `>`, the colons lead to a member and not out of a namespace.
        let last = if word.starts_with("::") { word } else { word.rsplit("::").next().unwrap_or(word) };
        format!("{last}{mark}")
    };
    text.split_inclusive(['<', '>', ',', ' ']).map(piece).collect()
}

/// Replaces what stands inside more than `kept_depth` brackets with dots.
fn folded(name: &str, kept_depth: usize) -> String {
    let (mut text, mut depth) = (String::new(), 0usize);
    for character in name.chars() {
        depth = depth.saturating_sub((character == '>').into());
        if depth <= kept_depth {
            text.push(character);
        }
        if character == '<' {
            text.push_str(if depth == kept_depth { "..." } else { "" });
            depth += 1;
        }
    }
    text
}

/// The words between a name's brackets and commas.
pub(crate) fn pieces(name: &str) -> impl Iterator<Item = &str> {
    name.split(['<', '>', ',']).map(str::trim).filter(|piece| !piece.is_empty())
}

/// Such as `gemm<..., 128, 64, ...>`. `None` if there is one name, or if they differ only in what [`essence`] drops.
fn by_differences(names: &BTreeSet<&str>) -> Option<Vec<String>> {
    let essences: Vec<_> = names.iter().map(|name| essence(name)).collect();
    let lists: Vec<Vec<_>> = essences.iter().map(|essence| pieces(essence).collect()).collect();
    let longest = lists.iter().map(Vec::len).max()?;
    let kinds = |places: &[usize]| {
        lists
            .iter()
            .map(|list| places.iter().map(|&it| list.get(it)).collect::<Vec<_>>())
            .collect::<BTreeSet<_>>()
            .len()
    };
    let differing: Vec<_> = (0..longest).filter(|&place| kinds(&[place]) > 1).collect();
    let mut places = Vec::new();
    for &place in &differing {
        if places.len() < MOST_DIFFERENCES && kinds(&[&places[..], &[place]].concat()) > kinds(&places) {
            places.push(place);
        }
    }
    // In lists of different lengths, everything after the first difference differs.
    if lists.iter().all(|list| list.len() == longest) && differing.len() <= MOST_DIFFERENCES {
        places = differing;
    }
    let text = |list: &Vec<&str>| {
        let (mut shown, mut next) = (Vec::new(), 1);
        for &place in places.iter().filter(|&&place| (1..list.len()).contains(&place)) {
            shown.extend((place > next).then_some("...").into_iter().chain([list[place]]));
            next = place + 1;
        }
        shown.extend((next < list.len()).then_some("..."));
        let family = list.first().copied().unwrap_or_default();
        if shown.is_empty() { without_common_start(family, &lists) } else { format!("{family}<{}>", shown.join(", ")) }
    };
    (!places.is_empty()).then(|| lists.iter().map(text).collect())
}

/// For a library's symbols, which spell their configuration out in one long word.
fn without_common_start(word: &str, lists: &[Vec<&str>]) -> String {
    let shares =
        |length: &usize| lists.iter().all(|list| list.first().is_some_and(|it| it.starts_with(&word[..*length])));
    let common = word.match_indices('_').map(|(at, _)| at + 1).take_while(shares).last().unwrap_or(0);
    let kept = word.floor_char_boundary(ROOM / 3);
    if common > kept { format!("{}...{}", &word[..kept], &word[common..]) } else { word.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_hashes(names: &[String]) -> Vec<String> {
        let short = short_names(&Vec::from_iter(names.iter().map(String::as_str)));
        short.iter().map(|name| name.split(" #").next().unwrap().into()).collect()
    }

    #[test]
    fn long_names_become_short_and_stay_apart() {
        let name =
            |tile| format!("void ck::gemm<ck::Grid<{}{tile}>, true>(float*)", "ck::Sequence<1, 2>, ".repeat(200));
        assert!(short_name(&name(64)).starts_with("gemm<Grid<...>, true> #"));
        assert_ne!(short_name(&name(64)), short_name(&name(128)));
        assert_eq!(without_hashes(&[name(64), name(128)]), ["gemm<..., 64, ...>", "gemm<..., 128, ...>"]);
        assert_eq!(short_name(&"é".repeat(5000)).chars().count(), MAX_CHARS);
        assert_eq!(short_name("copy(float*)"), "copy(float*)");
        assert!(
            short_name(&format!("void k<float, 4>({}int)", "float*, ".repeat(20)))
                .starts_with("void k<float, 4>(...) #")
        );
    }

    #[test]
    fn a_kernel_of_pytorch_keeps_the_name_of_its_operation() {
        let lambda = "at::native::direct_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda()#3}::operator()() const::\
                      {lambda()#7}::operator()() const::{lambda(float)#1}";
        let inner = format!(
            "at::native::gpu_kernel_impl_nocast<{lambda}>(at::TensorIteratorBase&, {lambda} const&)::{{lambda(int)#1}}"
        );
        let name = format!("void at::native::elementwise_kernel<128, 2, {inner}>(int, {inner})");
        assert_eq!(
            without_hashes(&[name]),
            ["elementwise_kernel<128, 2, gpu_kernel_impl_nocast<direct_copy_kernel_cuda>>"]
        );
    }

    #[test]
    fn symbols_of_one_long_word_keep_the_part_that_differs() {
        let name = |tile| format!("Cijk_Ailk_Bljk_{}MT{tile}_{}", "AF0EM1_".repeat(30), "WGM8_".repeat(30));
        let short = without_hashes(&[name("64x64"), name("128x32")]);
        assert!(short[0].starts_with("Cijk_Ailk_Bljk_") && short[0].contains("...MT64x64_"), "{short:?}");
        assert!(short[1].contains("...MT128x32_"), "{short:?}");
    }

    #[test]
    fn no_name_is_too_odd() {
        let mut random = fastrand::Rng::with_seed(1);
        let parts = ["<", ">", "(", ")", "{", "}", "::", ",", " ", "é", "_", "void ", "k"];
        for _ in 0..200 {
            let start = String::from_iter((0..150).map(|_| random.choice(parts).unwrap()));
            let names =
                [0, 1, 2].map(|_| start.clone() + random.choice(parts).unwrap() + random.choice(parts).unwrap());
            let short = short_names(&names.each_ref().map(String::as_str));
            assert!(short.iter().all(|name| name.chars().count() <= MAX_CHARS), "{short:?}");
        }
    }
}
