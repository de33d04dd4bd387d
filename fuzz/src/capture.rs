//! The target for captures. A capture is a folder, so an input stands for a change to the one that the tests keep.
//!
//! | First byte | The rest is |
//! |---|---|
//! | `l`, `b` or `a` | The file `launch`, `before` or `after` |
//! | `p` | The address, the values and the marks of the one page in `after`, inside right checksums |
//! | Any other | The description, a NUL and the code, inside right checksums |

use std::fs;
use std::hint::black_box;
use std::path::Path;

use omniprobe_capture::{Capture, PAGE_BYTES, Page, Writer};
use omniprobe_replay::{Code, Run};

macro_rules! kept {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../tests/fixtures/walk-version-1.capture/", $name)))),*]
    };
}

const KEPT: [(&str, &[u8]); 3] = kept!["launch", "before", "after"];

pub fn capture(bytes: &[u8]) {
    black_box(replay(bytes));
}

fn replay(bytes: &[u8]) -> Option<Run> {
    let folder = tempfile::tempdir().expect("there is a folder for temporary files");
    let kept = unpack(folder.path());
    let (writer, (&kind, rest)) = (Writer::new(folder.path(), kept.id), bytes.split_first()?);
    match KEPT.iter().find(|(name, _)| name.as_bytes()[0] == kind) {
        Some((name, _)) => fs::write(folder.path().join(name), rest).ok()?,
        None if kind == b'p' => {
            let (&address, content) = rest.split_first_chunk()?;
            let page = |number: usize| -> Page {
                std::array::from_fn(|at| *content.get(number * PAGE_BYTES + at).unwrap_or(&0))
            };
            let mut after = writer.after().ok()?;
            after.add(u64::from_le_bytes(address), [&page(0), &page(1)]).and_then(|()| after.finish()).ok()?;
        }
        None => {
            let (text, code) = bytes.split_at(bytes.iter().position(|&byte| byte == 0)?);
            black_box(Code::in_file(&kept, &code[1..], None).is_ok());
            writer.describe(&serde_json::from_slice(text).ok()?, &code[1..]).ok()?;
        }
    }
    omniprobe_replay::rehearse(&Capture::open(folder.path()).ok()?).ok()
}

fn unpack(folder: &Path) -> Capture {
    KEPT.iter()
        .try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))
        .expect("a temporary file can be written");
    Capture::open(folder).expect("the kept capture opens")
}

/// One input of each kind, all of which are whole captures.
pub fn seeds() -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().expect("there is a folder for temporary files");
    let kept = unpack(folder.path());
    let description = serde_json::to_vec(&kept.description).expect("a description is JSON");
    let page = [&b"p"[..], &kept.description.allocations[0].pages().start.to_le_bytes(), &[1; 2 * PAGE_BYTES]].concat();
    let files = KEPT.iter().map(|(name, bytes)| [&name.as_bytes()[..1], bytes].concat());
    files.chain([page, [&description[..], &[0], &kept.code].concat()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_reach_the_comparison_and_damage_to_them_causes_no_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for seed in seeds() {
            assert!(!replay(&seed).unwrap().differences.is_empty());
        }
        let whole = seeds().pop().unwrap();
        let digits =
            Vec::from_iter((0..whole.len()).take_while(|&at| whole[at] != 0).filter(|&at| whole[at].is_ascii_digit()));
        for _ in 0..300 {
            let mut damaged = whole.clone();
            damaged[digits[random.usize(..digits.len())]] = random.u8(b'1'..=b'9');
            damaged[random.usize(digits[digits.len() - 1]..whole.len())] = random.u8(..);
            capture(&damaged);
        }
    }
}
