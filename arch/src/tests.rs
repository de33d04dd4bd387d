//! What every row must satisfy, so that a new row cannot break what other crates assume.

use crate::{ARCHITECTURES, Architecture, Direction, Vendor};

#[test]
fn no_row_hides_another() {
    for row in ARCHITECTURES {
        for prefix in row.prefixes {
            assert_eq!(Architecture::find(prefix), Some(row));
            assert_eq!(Vendor::of(prefix), Some(row.vendor));
        }
        for &machine in row.elf_machines {
            assert_eq!(Architecture::of_elf_machine(machine), Some(row));
        }
    }
}

#[test]
fn names_are_found_with_their_suffixes() {
    let name = |name| Architecture::find(name).map(|row| row.name);
    assert_eq!(name("gfx90a:sramecc+:xnack-"), Some("gfx90a"));
    assert_eq!(name("sm_90a"), Some("NVIDIA"));
    assert_eq!(name("gfx900"), Some("gfx9"));
    assert_eq!([name("gfx803"), name("")], [None, None]);
}

#[test]
fn lane_groups_cover_a_wave_and_follow_from_the_first() {
    let members = |mask: u64| (0..64).filter(move |lane| mask >> lane & 1 == 1);
    for memory in ARCHITECTURES.iter().filter_map(|row| row.memory) {
        for direction in [Direction::Read, Direction::Write] {
            assert!(memory.line_bytes(direction).is_power_of_two());
            for bytes in [4, 8, 12, 16] {
                let groups = memory.lane_groups(direction, bytes);
                assert!(groups.banks.is_power_of_two() && groups.banks <= 64);
                assert!(groups.masks[0] >> 32 == 0);
                for lane in 0..64 {
                    let expected: u64 = members(groups.masks[0]).map(|member| 1 << (member ^ lane)).sum();
                    let own: Vec<_> = groups.masks.iter().filter(|&mask| mask >> lane & 1 == 1).collect();
                    assert_eq!(own, [&expected], "lane {lane} of {groups:x?}");
                }
            }
        }
    }
}

#[test]
fn an_emulated_row_gives_the_driver_its_own_name_and_line() {
    assert!(Architecture::emulated().count() >= 2);
    for row in Architecture::emulated() {
        let emulation = row.emulation.unwrap();
        let version = emulation.target_version;
        assert_eq!(format!("gfx{}{}{:x}", version / 10_000, version / 100 % 100, version % 100), row.name);
        assert_eq!(emulation.caches[1].line_bytes, row.memory.unwrap().line_bytes(Direction::Read));
    }
}
