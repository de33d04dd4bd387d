use super::*;

fn assert_agrees(source: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) {
    let reference = regress::Regex::new(source).unwrap();
    let pattern = Pattern::new(source).unwrap_or_else(|error| panic!("{source} {error}"));
    for text in texts {
        let text = text.as_ref();
        assert_eq!(pattern.is_in(text), Ok(reference.find(text).is_some()), "{source} in {text:?}");
    }
}

#[test]
fn patterns_mean_what_they_mean_in_ecmascript() {
    let names = [
        "void fill<float>(float*) [clone .kd]",
        "void ns::fill<Pair<int, int> >(Pair<int, int>*)",
        "scan(Op<main::{lambda(int)#1}>&&)",
        "gemm_64x64",
        "GEMM_64x32_slow",
        "größe",
        "a\nb",
        "",
    ];
    let sources = [
        r"fill\<float\>",
        r"[[]clone \.kd]",
        r"\{lambda|#1}",
        r"{lambda",
        r"[&&]{2}",
        r"^(?!.*slow).*64",
        r"(?<!ns::)fill",
        r"(?<=^\w+ (\w+::)*)fill",
        r"_(\d+)x\1",
        r"<(?<type>\w+), \k<type>>",
        r"^(?:(x)|g)\1emm",
        r"\1(g)emm",
        r"(?i:gemm)_\d\dx32",
        r"\bfill\b",
        r"^\w+$",
        r"r\b",
        r"a.b",
        r"a[^]b",
        r"(?s:a.b)",
        r"\x67r\u00f6\u{df}\145",
        r"\a\e|\h|\z|\A|\p{L}",
        r"[\d-x]{5}",
        r".*|x",
        r".*?x",
        "",
    ];
    sources.into_iter().for_each(|source| assert_agrees(source, names));
}

#[test]
fn random_patterns_agree_with_the_reference() {
    let pieces = r"a b c < - , 1 . ^ $ | * + ? *? {2} {1,2} { } ( ( ) ) (?: (?= (?! (?<= (?<! (?i: [ [^ ] \b \B \w \W \d \s \< \x61 A";
    let (pieces, mut random) = (Vec::from_iter(pieces.split(' ')), fastrand::Rng::with_seed(1));
    let mut sound = 0;
    while sound < 3000 {
        let source: String = (0..random.usize(1..9)).filter_map(|_| random.choice(&pieces).copied()).collect();
        if regress::Regex::new(&source).is_ok() {
            sound += 1;
            let mut text =
                || (0..random.usize(..7)).filter_map(|_| random.choice(b"aabbcA<- 1{").map(|&it| it as char)).collect();
            assert_agrees(&source, Vec::<String>::from_iter((0..12).map(|_| text())));
        }
    }
}

#[test]
fn nested_repeats_are_decided_on_long_names() {
    let name = "Pair<int, float>, ".repeat(1000);
    for source in ["^(.*)*(.*)*x$", "(.+)+(.+)+x$", "^(.|.|..)*x$", r"^(?!z)(.*)*(.*)*x$", ".*(?<!y)x$"] {
        let pattern = Pattern::new(source).unwrap();
        assert_eq!([pattern.is_in(&name), pattern.is_in(&format!("{name}x"))], [Ok(false), Ok(true)], "{source}");
    }
}

#[test]
fn a_search_without_an_end_is_stopped_and_short_ones_still_work() {
    let pattern = Pattern::new(r"^(.*)*(.*)*\1\2x$").unwrap();
    assert_eq!(pattern.is_in(&"a".repeat(5000)), Err(Undecided));
    assert_eq!([pattern.is_in("ax"), pattern.is_in("ab")], [Ok(true), Ok(false)]);
}

#[test]
fn errors_name_their_cause() {
    let error = |source| Pattern::new(source).err().unwrap().to_string();
    assert!(error("copy(float*").contains("at character 5"), "{}", error("copy(float*"));
    assert!(error("((a{1000}){1000}){1000}").contains("write a simpler pattern"));
}
