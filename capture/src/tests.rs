use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::*;

const START: u64 = 0x7000_0000_0000;
const FILES: [&str; 3] = ["launch", "before", "after"];

fn noise(seed: u64) -> Page {
    let mut page = [0; PAGE_BYTES];
    fastrand::Rng::with_seed(seed).fill(&mut page[..64]);
    page
}

fn address(index: u64) -> u64 {
    START + index * PAGE_BYTES as u64
}

fn description() -> Description {
    let allocations = vec![Allocation::new(START + 16..START + (1 << 30), AllocationKind::Device)];
    Description { symbol: "scale".into(), allocations, code_bytes: 4, ..Description::default() }
}

/// A capture of so many pages, of which the last was written.
fn write(description: &Description, id: u64, pages: u64) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let writer = Writer::new(folder.path(), id);
    writer.describe(description, b"code").unwrap();
    let (mut before, mut after) = (writer.before().unwrap(), writer.after().unwrap());
    (0..pages).rev().for_each(|index| before.add(address(index), [&noise(index)]).unwrap());
    after.add(address(pages - 1), [&noise(u64::MAX), &[Mark::Output as u8; PAGE_BYTES]]).unwrap();
    before.finish().and(after.finish()).unwrap();
    folder
}

fn read(folder: &Path) -> Result<(Capture, Pages, Option<Results>), Error> {
    let capture = Capture::open(folder)?;
    let before = capture.before()?;
    let results = capture.results(&before)?;
    Ok((capture, before, results))
}

fn refusal(folder: &Path) -> String {
    read(folder).map(drop).unwrap_err().to_string()
}

#[test]
fn what_is_written_is_read_back_and_is_private() {
    let folder = write(&description(), 7, 20_000);
    let (capture, before, results) = read(folder.path()).unwrap();
    assert_eq!((capture.id, &capture.description, &capture.code[..]), (7, &description(), &b"code"[..]));
    assert!(before.iter().map(|(at, page)| (at, *page)).eq((0..20_000).map(|index| (address(index), noise(index)))));
    let Results { values, marks } = results.unwrap();
    assert_eq!((values.get(address(19_999)), marks.byte(address(19_999) + 5)), (Some(&noise(u64::MAX)), Some(2)));
    for name in FILES {
        assert_eq!(fs::metadata(folder.path().join(name)).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    let folder = write(&description(), 7, 2);
    for name in FILES {
        let path = folder.path().join(name);
        let whole = fs::read(&path).unwrap();
        for index in 0..whole.len() {
            fs::write(&path, &whole[..index]).unwrap();
            assert!(refusal(folder.path()).starts_with(&format!("its file `{name}` is cut short")), "{name} {index}");
            let mut changed = whole.clone();
            changed[index] ^= 0x10;
            fs::write(&path, changed).unwrap();
            assert!(read(folder.path()).is_err(), "{name} {index}");
        }
        fs::write(&path, whole).unwrap();
    }
}

#[test]
fn what_is_foreign_or_missing_is_named() {
    let (folder, other) = (write(&description(), 7, 2), write(&description(), 8, 2));
    assert!(refusal(&folder.path().join("launch")).starts_with("it is not a capture"));
    fs::copy(other.path().join("after"), folder.path().join("after")).unwrap();
    assert!(refusal(folder.path()).starts_with("its file `after` belongs to another capture"));
    fs::remove_file(folder.path().join("after")).unwrap();
    assert!(refusal(folder.path()).starts_with("its file `after` is missing"));

    let mut launch = fs::read(folder.path().join("launch")).unwrap();
    launch[8] = 2;
    fs::write(folder.path().join("launch"), launch).unwrap();
    assert!(refusal(folder.path()).starts_with("it is a capture of version 2"));
    let later = Description { needs: vec!["clusters".into(), "textures".into()], ..description() };
    assert!(refusal(write(&later, 7, 1).path()).starts_with("it needs \"textures\""));
}

#[test]
fn a_description_that_cannot_be_is_refused() {
    type Change = fn(&mut Description);
    let changes: [(Change, &str); 5] = [
        (|it| it.allocations[0].bytes = u64::MAX, "an address is impossible"),
        (|it| it.allocations.push(it.allocations[0]), "allocations overlap"),
        (|it| it.allocations.clear(), "a page that cannot be"),
        (|it| it.arguments.push(Argument { bytes: 8, ..Argument::default() }), "outside its block"),
        (|it| it.build.sources.push(Source { copy: "../x".into(), ..Source::default() }), "outside the capture"),
    ];
    for (change, expected) in changes {
        let mut description = description();
        change(&mut description);
        assert!(refusal(write(&description, 7, 1).path()).contains(expected), "{expected}");
    }
}

#[test]
fn keys_and_kinds_from_later_releases_are_passed_over() {
    let text =
        r#"{"architecture": "sm_90", "launch": {"priority": 1}, "allocations": [{"bytes": 8, "kind": "array"}]}"#;
    let description: Description = serde_json::from_str(text).unwrap();
    assert_eq!((&*description.architecture, description.allocations[0].kind), ("sm_90", AllocationKind::Device));
}

#[test]
fn a_log_keeps_the_first_content_and_tells_outputs_from_updates() {
    let log = PageLog::default();
    log.touch(address(1) - 2, 4, false, true, noise);
    log.touch(address(1) + 1, 2, true, false, |_| panic!("it was fetched before"));
    log.touch(address(5), 1, true, false, noise);
    assert_eq!(log.pages(), [0, 1, 5].map(address));
    assert_eq!(log.before(address(1), |_| None), Some(noise(address(1))));
    assert_eq!(log.marks(address(0)).unwrap()[PAGE_BYTES - 3..], [0, 2, 2]);
    assert_eq!(log.marks(address(1)).unwrap()[..4], [2, 1, 0, 0]);
    assert_eq!(log.marks(address(5)), None);
}
