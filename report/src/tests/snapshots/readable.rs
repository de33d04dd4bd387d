//! Turns each kind of output into text that says what a reader of the file gets, and is the same on every machine.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::Cursor;
use std::path::{Path, PathBuf};

use html5gum::{DefaultEmitter, Token, Tokenizer};
use parquet::file::reader::{FileReader, SerializedFileReader};

/// Every file in the folder, under its name.
pub(super) fn folder(folder: &Path) -> String {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let file = |path: &PathBuf| {
        let bytes = fs::read(path).unwrap();
        let content = match path.extension().unwrap().to_str().unwrap() {
            "parquet" => parquet(path),
            "png" => picture(&bytes),
            "perfetto" => timeline(&bytes),
            "html" => page(str::from_utf8(&bytes).unwrap()),
            _ => String::from_utf8(bytes).unwrap(),
        };
        format!("---- {} ----\n{}\n", path.file_name().unwrap().display(), without_circumstances(&content))
    };
    paths.iter().map(file).collect()
}

/// Hides the time of writing, the folder of the checkout and the version.
fn without_circumstances(text: &str) -> String {
    let hide = |text: &str, start: &str| {
        let mut parts = text.split(start);
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |all, part| format!("{all}{start}...{}", &part[part.find('"').unwrap()..]))
    };
    let text = hide(&hide(text, "\"timestamp\":\""), "\"SRCROOT\": {\n          \"uri\": \"");
    text.replace(concat!(env!("CARGO_PKG_VERSION"), "\""), "VERSION\"")
}

fn parquet(path: &Path) -> String {
    let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
    let metadata = reader.metadata().file_metadata();
    let mut schema = Vec::new();
    parquet::schema::printer::print_schema(&mut schema, metadata.schema());
    let mut out = String::from_utf8(schema).unwrap();
    let coverage = metadata.key_value_metadata().unwrap().iter().find(|pair| pair.key == "omniprobe.coverage");
    writeln!(out, "{}", coverage.unwrap().value.as_ref().unwrap().trim_end()).unwrap();
    for row in reader.get_row_iter(None).unwrap() {
        let cells: Vec<_> = row.unwrap().get_column_iter().map(|(_, cell)| cell.to_string()).collect();
        writeln!(out, "{}", cells.join(" ")).unwrap();
    }
    out
}

/// The size, a digest of the pixels, and the description. Another compressor would give the same.
fn picture(bytes: &[u8]) -> String {
    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let (info, digest) = (reader.info(), xxhash_rust::xxh3::xxh3_64(&pixels));
    format!("{}x{} pixels {digest:016x} {:?}", info.width, info.height, info.utf8_text[0].get_text().unwrap())
}

/// The page's elements and text, however they are quoted, escaped and closed, without the style sheet and the script.
fn page(html: &str) -> String {
    const OPTIONAL_END: [&str; 8] = ["html", "body", "li", "thead", "tbody", "tr", "th", "td"];
    // Of a plot only the words are kept, since the snapshots of PNG have its pixels.
    const IN_PLOT: [&str; 6] = ["text", "rect", "line", "polyline", "circle", "image"];
    const ON_OWN_LINE: [&str; 14] =
        ["meta", "section", "h1", "h2", "h3", "p", "div", "tr", "li", "article", "pre", "figure", "button", "nav"];
    let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut out, mut is_code) = (String::new(), false);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::StartTag(tag) if IN_PLOT.contains(&text(&tag.name).as_str()) => out.push(' '),
            Token::EndTag(tag) if IN_PLOT.contains(&text(&tag.name).as_str()) => {}
            Token::StartTag(tag) => {
                let name = text(&tag.name);
                is_code = name == "style" || name == "script";
                write!(out, "{}<{name}", if ON_OWN_LINE.contains(&name.as_str()) { "\n" } else { "" }).unwrap();
                for (name, value) in &tag.attributes {
                    write!(out, " {}={:?}", text(name), text(value)).unwrap();
                }
                out.push('>');
            }
            Token::EndTag(tag) if !OPTIONAL_END.contains(&text(&tag.name).as_str()) => {
                is_code = false;
                write!(out, "</{}>", text(&tag.name)).unwrap();
            }
            Token::String(content) if !is_code => out += &text(&content).replace('<', "&lt;").replace('\n', ""),
            Token::Error(error) => panic!("the page is not well formed: {error:?}"),
            _ => {}
        }
    }
    out
}

/// Each protobuf packet's fields by number. Tracks' ids are hashes, so they are numbered in the order of their coming.
fn timeline(bytes: &[u8]) -> String {
    let mut out = String::new();
    fields(bytes, &[], &mut Vec::new(), &mut out);
    out
}

fn fields(mut bytes: &[u8], path: &[u64], tracks: &mut Vec<u64>, out: &mut String) {
    while !bytes.is_empty() {
        let (key, number) = (varint(&mut bytes), varint(&mut bytes));
        let (path, has_length) = ([path, &[key >> 3]].concat(), key & 7 == 2);
        let content = bytes.split_off(..if has_length { number as usize } else { 0 }).unwrap();
        write!(out, "{}:", key >> 3).unwrap();
        match path[..] {
            [1] | [1, 11 | 12 | 60] | [1, 11, 4] | [1, 12, _] => {
                out.push('{');
                fields(content, &path, tracks, out);
                out.push('}');
            }
            [1, 60, 1 | 5] | [1, 11, 11] => {
                if !tracks.contains(&number) {
                    tracks.push(number);
                }
                write!(out, "#{}", tracks.iter().position(|&track| track == number).unwrap()).unwrap();
            }
            _ if has_length => write!(out, "{:?}", str::from_utf8(content).unwrap()).unwrap(),
            _ => write!(out, "{number}").unwrap(),
        }
        out.push(if path.len() == 1 { '\n' } else { ' ' });
    }
}

fn varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    bytes.split_off(..length).unwrap().iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
}
