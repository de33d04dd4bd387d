use std::io::{self, ErrorKind};
use std::path::Path;

use super::version::{DEFINITIONS, hash};
use super::*;

fn messages() -> [Message; 3] {
    let route = Route { channel: 1, tag: 2 };
    [
        Message::Kernel { id: 1, kernel: Box::default() },
        Message::Begin { route, kernel: 1, dispatch: Dispatch::default() },
        Message::End { route, heads: vec![8; 40], records: vec![u64::MAX; 5], incomplete: None },
    ]
}

fn frames(messages: &[Message]) -> Vec<u8> {
    let mut frames = Vec::new();
    messages.iter().for_each(|message| encode(&mut frames, message).unwrap());
    frames
}

/// The messages up to the first error, when the bytes arrive in pieces of `piece_bytes`.
fn decode(frames: &[u8], piece_bytes: usize) -> (Vec<Message>, Option<io::Error>) {
    let (mut decoder, mut decoded) = (Decoder::default(), Vec::new());
    for piece in frames.chunks(piece_bytes) {
        decoder.push(piece);
        loop {
            match decoder.message() {
                Ok(Some(message)) => decoded.push(message),
                Ok(None) => break,
                Err(error) => return (decoded, Some(error)),
            }
        }
    }
    (decoded, None)
}

#[test]
fn messages_survive_any_split() {
    for piece_bytes in 1..50 {
        let (decoded, error) = decode(&frames(&messages()), piece_bytes);
        assert!(decoded == messages() && error.is_none(), "{decoded:?} {error:?}");
    }
}

#[test]
fn a_body_that_is_cut_short_is_refused_at_every_length() {
    for message in messages() {
        let body = &frames(&[message])[4..];
        for length in 0..body.len() {
            let (decoded, error) = decode(&[&(length as u32).to_le_bytes(), &body[..length]].concat(), 64);
            assert_eq!((decoded, error.map(|error| error.kind())), (vec![], Some(ErrorKind::InvalidData)));
        }
    }
}

#[test]
fn a_huge_length_is_refused_before_its_body_arrives() {
    let error = decode(&u32::MAX.to_le_bytes(), 4).1.unwrap();
    assert!(error.to_string().contains("over the limit"), "{error}");
}

#[test]
fn a_damaged_body_is_refused_or_leaves_the_other_messages_whole() {
    let (messages, mut random) = (messages(), fastrand::Rng::with_seed(1));
    let sound = frames(&messages);
    for damaged in 0..messages.len() {
        for at in frames(&messages[..damaged]).len() + 4..frames(&messages[..=damaged]).len() {
            for _ in 0..8 {
                let mut bytes = sound.clone();
                bytes[at] ^= random.u8(1..);
                let (mut decoded, error) = decode(&bytes, 64);
                let mut expected = messages.to_vec();
                if error.is_some() {
                    expected.truncate(damaged);
                } else {
                    decoded.remove(damaged);
                    expected.remove(damaged);
                }
                assert_eq!(decoded, expected, "byte {at}");
            }
        }
    }
}

#[test]
fn the_protocol_number_changes_with_a_message() {
    let renamed = DEFINITIONS[0].replace("SubBuffers", "Buffers");
    assert_ne!(hash(&[&[renamed.as_str()], &DEFINITIONS[1..]].concat()), PROTOCOL);
}

#[test]
fn the_protocol_number_covers_every_file_that_defines_a_serialised_type() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (mut paths, mut checked) = (vec![root.join("src"), root.join("events/src")], 0);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        if text.lines().any(|line| line.starts_with("#[derive(") && line.contains("Serialize")) {
            assert!(DEFINITIONS.contains(&text.as_str()), "add {} to DEFINITIONS", path.display());
            checked += 1;
        }
    }
    assert!(checked > 0);
}
