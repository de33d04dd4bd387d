//! What cannot be captured or replayed gets one clear line.

use std::fs;

use omniprobe_capture::{Allocation, AllocationKind, Capture, Description, Writer};
use omniprobe_tests::{HipBuild, Run};

use super::{CASES, Desk, WALK, Way, assert_one_line};

/// The kept capture with another description.
fn changed(change: impl FnOnce(&mut Description)) -> Desk {
    let desk = Desk::with_kept(Way::Emulated);
    let mut capture = Capture::open(&desk.path("c")).unwrap();
    change(&mut capture.description);
    Writer::new(&capture.path, capture.id).describe(&capture.description, &capture.code).unwrap();
    desk
}

#[test]
fn a_cut_damaged_or_foreign_capture_is_refused() {
    type Change = fn(&mut Vec<u8>);
    let changes: [(&str, Change, &str); 5] = [
        ("before", |bytes| bytes.truncate(2000), "cannot read c: its file `before` is cut short"),
        ("after", |bytes| bytes[100] ^= 1, "cannot read c: its file `after` is damaged"),
        ("launch", |bytes| bytes.truncate(100), "cannot read c: its file `launch` is cut short"),
        ("launch", |bytes| bytes[0] = b'#', "cannot read c: it is not a capture"),
        ("launch", |bytes| bytes[8] = 9, "it is a capture of version 9"),
    ];
    for (name, change, expected) in changes {
        let desk = Desk::with_kept(Way::Emulated);
        let mut bytes = fs::read(desk.path("c").join(name)).unwrap();
        change(&mut bytes);
        fs::write(desk.path("c").join(name), bytes).unwrap();
        assert_one_line(desk.omniprobe("replay c").finish(), 2, expected);
    }
    let desk = changed(|description| description.architecture = "xe3".into());
    assert_one_line(desk.omniprobe("replay c").finish(), 2, "it was made on xe3, which this omniprobe does not know");
    assert_one_line(desk.omniprobe("replay c/launch").finish(), 2, "it is not a capture");
    assert_one_line(desk.omniprobe("tune absent -D A=1").finish(), 2, "cannot read absent: No such file");
}

#[test]
fn addresses_that_cannot_be_had_are_named() {
    let everything = Allocation::new(1 << 20..0x7000_0000_0000, AllocationKind::Device);
    let desk = changed(|description| description.allocations.insert(0, everything));
    assert_one_line(
        desk.omniprobe("replay c").finish(),
        125,
        "0x100000 to 0x700000000000, which the kernel used, cannot be had",
    );
}

#[test]
fn a_wrong_gpu_file_or_name_is_refused() {
    let desk = Desk::with_kept(Way::Emulated);
    desk.add_code("others", CASES, &["-DMENDED"]);
    for (flags, expected) in [
        ("--emulate gfx90a", "its code is for gfx942; use --emulate gfx942"),
        ("--code c/launch", "it holds no AMD code object"),
        ("--code others", "it has no one kernel walk; choose among"),
        ("--code others --kernel prints", "its arguments have (8) bytes, and the captured ones (8, 8, 8, 4)"),
        ("--block 2048", "its workgroups have 2048 threads"),
        ("--ignore totals", "the capture has no buffer totals"),
        ("--rebuild", "the capture has no sources"),
    ] {
        assert_one_line(desk.omniprobe(&format!("replay c {flags}")).finish(), 2, expected);
    }
}

#[test]
fn a_dispatch_that_never_comes_is_explained() {
    let (desk, program) = (Desk::new(Way::Emulated), HipBuild::new(WALK).build());
    assert_one_line(desk.capture("-k walk -d 4", &program).finish(), 125, "walk was launched only 3 times");
    assert_one_line(desk.capture("-k run", &program).finish(), 125, "the program's are walk");
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 0);

    fs::create_dir(desk.path("c")).unwrap();
    fs::write(desk.path("c/notes"), "mine").unwrap();
    assert_one_line(desk.capture("-k walk", &program).finish(), 2, "it is a folder that holds other files");
}

#[test]
fn a_full_disk_leaves_the_program_right_and_no_capture() {
    for way in [Way::Emulated, Way::AsOnACard] {
        let desk = Desk::new(way);
        // As soon as the runtime has started, the program's files can grow no further.
        let finished = desk.capture_case("cramped", "");
        assert_eq!(finished.stdout, "1010102\n");
        assert_one_line(finished, 125, "nothing was captured: the capture cannot be written (File too large");
        assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 0);
    }
}
