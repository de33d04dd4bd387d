//! AMD's library filter file.
//!
//! Its `include` lists tell AMD's tool where else to look for clones. The preload sees every code object that is
//! loaded, so those are checked and need nothing done.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use omniprobe_selection::Pattern;
use serde::Deserialize;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct LibraryFilter {
    #[serde(default, rename = "include")]
    _include: Vec<String>,
    #[serde(default, rename = "include_with_deps")]
    _include_with_deps: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
}

/// The excluded paths, as anchored ECMAScript patterns.
pub fn read(path: &Path) -> anyhow::Result<Vec<String>> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the library filter {name}; check the path given to --library-filter"))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "the library filter {name} is over 16 MiB; check the path");
    let text = omniprobe_transport::text::from_file(&bytes)
        .with_context(|| format!("the library filter {name} is not a text file; save it as UTF-8"))?;
    let patterns = parse(&text).map_err(|error| {
        anyhow!(r#"the library filter {name} is wrong: {error}; it should look like {{"exclude": ["/opt/rocm/**"]}}"#)
    })?;
    let is_sound = patterns.iter().all(|pattern| Pattern::new(pattern).is_ok());
    ensure!(is_sound, "the library filter {name} has a path that is too long to be searched for; shorten it with **");
    Ok(patterns)
}

fn parse(text: &str) -> serde_json::Result<Vec<String>> {
    // serde would take an array for the struct too.
    serde_json::from_str::<serde_json::Map<_, _>>(text)?;
    let filter: LibraryFilter = serde_json::from_str(text)?;
    Ok(filter.exclude.iter().map(|glob| pattern(glob.trim())).collect())
}

fn pattern(glob: &str) -> String {
    let within_folder = |part: &str| {
        let pieces = part.chars().map(|c| match c {
            '*' => "[^/]*".into(),
            '?' => "[^/]".into(),
            _ => regress::escape(&c.to_string()),
        });
        pieces.collect::<String>()
    };
    format!("^{}$", glob.split("**").map(within_folder).collect::<Vec<_>>().join("[^]*"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excludes(glob: &str, path: &str) -> bool {
        Pattern::new(&pattern(glob)).unwrap().is_in(path).unwrap()
    }

    #[test]
    fn globs_match_whole_paths() {
        assert!(excludes("/opt/**", "/opt/rocm/lib/librocblas.so"));
        assert!(excludes("**/lib?.so", "/a/b/libm.so"));
        assert!(excludes("/a (1)/*.so", "/a (1)/c++.so"));
        assert!(!excludes("/opt/*", "/opt/rocm/lib"));
        assert!(!excludes("libm.so", "/lib/libm.so"));
        assert!(!excludes("/lib/libm.so", "/lib/libmXso"));
    }

    #[test]
    fn many_stars_are_decided_on_long_paths() {
        let (glob, path) = ("**a*".repeat(40) + ".so", "/aaaa".repeat(800));
        assert!(!excludes(&glob, &path) && excludes(&glob, &format!("{path}.so")));
    }

    #[test]
    fn unknown_keys_pass_and_wrong_types_name_their_place() {
        assert_eq!(parse(r#"{"note": 1, "include": ["a"]}"#).unwrap(), [""; 0]);
        assert!(parse("{\n\"exclude\": \"a\"}").unwrap_err().to_string().contains("line 2"));
        assert!(parse("[]").is_err());
    }
}
