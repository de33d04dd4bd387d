use super::*;

#[test]
fn ranges_exclude_their_end() {
    let scope = Scope::parse("k.cpp:10:20,42").unwrap();
    let lines: Vec<u32> = (0..50).filter(|&line| scope.contains("/src/k.cpp", line)).collect();
    assert_eq!(lines, (10..20).chain([42]).collect::<Vec<_>>());
}

#[test]
fn absolute_paths_are_equal_and_others_are_suffixes() {
    let scope = Scope::parse("/src/k.cpp; a.cpp ;;:7;c:/odd.h").unwrap();
    for (file, line) in [("/src/k.cpp", 1), ("/src/data.cpp", 1), ("other.h", 7), ("/c:/odd.h", 1)] {
        assert!(scope.contains(file, line), "{file}:{line}");
    }
    for (file, line) in [("/old/src/k.cpp", 1), ("other.h", 8), ("/src/k.cpp", 0)] {
        assert!(!scope.contains(file, line), "{file}:{line}");
    }
    assert!(Scope::parse(" ; ").unwrap().contains("", 0));
}

#[test]
fn dots_in_either_path_do_not_matter() {
    for entry in ["./k.hip", "../src/k.hip", "src/./k.hip", "src//k.hip", "/src/k.hip", "/build/../src/k.hip"] {
        let scope = Scope::parse(entry).unwrap();
        for file in ["/src/k.hip", "/src/./k.hip", "/build/../src/k.hip"] {
            assert!(scope.contains(file, 1), "{entry} and {file}");
        }
        assert!(!scope.contains("/src/mask.hip", 1), "{entry}");
    }
    for file in ["k.hip", "./k.hip"] {
        assert!(Scope::parse("./k.hip").unwrap().contains(file, 1), "{file}");
    }
}

#[test]
fn files_mean_the_same_however_they_were_saved() {
    let clean = Scope::parse("é.hip:10:20,42;b.h;:5").unwrap();
    let messy = "  # hot loops\r\n\r\n é.hip : 10 : 20 , 42 \r\n\tb.h ; :5";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{messy}").encode_utf16().flat_map(bytes).collect();
    let saved: [Vec<u8>; 5] = [
        messy.into(),
        messy.replace("\r\n", "\r").into(),
        format!("\u{feff}{messy}\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(Scope::parse_file(&bytes, "scope").unwrap(), clean);
    }
}

#[test]
fn errors_give_place_and_cause() {
    for (entry, cause) in [
        ("k.hip:20:10", "holds no line"),
        ("k.hip:10:10", "holds no line"),
        ("k.hip:1:2:3", "one colon too many"),
        ("k.hip:10-20", "'10-20' is not a line number"),
        ("k.hip:ten", "'ten' is not a line number"),
        ("k.hip:", "'' is not a line number"),
        ("k.hip:99999999999", "is not a line number"),
    ] {
        let error = Scope::parse_file(format!("a.h\r\n{entry}").as_bytes(), "hot.txt").unwrap_err();
        assert_eq!(error.place, format!("hot.txt:2, entry '{entry}'"));
        assert!(error.cause.contains(cause), "{error}");
    }
    assert!(Scope::parse_file(b"k\0.\0h\0", "hot.txt").unwrap_err().cause.contains("UTF-8"));
    assert!(Scope::read_file(Path::new("/dev/zero")).unwrap_err().cause.contains("16 MiB"));
}

#[test]
fn mutated_scopes_are_refused_or_print_as_they_parse() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..20_000 {
        let mut bytes = b"# c\r\n/src/k.cpp:10:20,42;b.h\n:5,4294967295\n".to_vec();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..bytes.len());
            match random.u8(..3) {
                0 => bytes[at] = random.u8(..),
                1 => bytes.insert(at, random.choice(*b":;,# \n09./\xff\xfe").unwrap()),
                _ => _ = bytes.remove(at),
            }
        }
        match Scope::parse_file(&bytes, "scope") {
            Ok(scope) => {
                assert_eq!(Scope::parse(&scope.to_string()), Ok(scope));
                accepted += 1;
            }
            Err(_) => refused += 1,
        }
    }
    assert!(accepted > 1000 && refused > 1000);
}
