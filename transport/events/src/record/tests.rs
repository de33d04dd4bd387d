use super::*;
use crate::{Site, SiteTable};

fn table() -> SiteTable {
    SiteTable { sites: vec![Site::default(); 8], ..SiteTable::default() }
}

#[test]
fn every_lane_pattern_survives_its_shortest_form() {
    let (mut rng, sites) = (fastrand::Rng::with_seed(1), table());
    for round in 0..3000 {
        let (base, stride) = (rng.u64(..), rng.i64(-4096..4096));
        let addresses: Vec<u64> = match round % 3 {
            0 => (0..64).map(|lane| base.wrapping_add_signed(lane * stride)).collect(),
            1 => (0..64).map(|_| base.wrapping_add(rng.u64(..1 << 30))).collect(),
            _ => (0..64).map(|_| rng.u64(..)).collect(),
        };
        let mask = (rng.u64(..) >> rng.u32(..64)).max(1);
        let workgroup = [rng.u32(..), rng.u32(..), rng.u32(..)];
        let wave = Wave { mask, time: rng.u64(..), workgroup, index: 31, xcc: 7, shader_engine: 3, compute_unit: 300 };
        let mut buffer = RecordBuffer::default();
        buffer.push_lanes(5, Space::Lds, wave, &addresses);

        let records: Vec<_> = buffer.batch(&sites).records().collect();
        let [Record::Access(access)] = records[..] else { panic!("{records:?}") };
        assert_eq!((access.site, access.space, access.wave), (5, Space::Lds, wave));
        assert!(access.active().all(|(lane, address)| addresses[lane] == address));
        assert!(round % 3 != 0 || matches!(access.lanes, Lanes::Strided { .. }));
    }
}

#[test]
fn damaged_records_yield_only_known_sites_and_lanes_that_exist() {
    let (mut rng, sites) = (fastrand::Rng::with_seed(2), table());
    let mut buffer = RecordBuffer::default();
    for site in 0..8 {
        let addresses: Vec<u64> = (0..64).map(|_| rng.u64(..) >> (site * 8)).collect();
        buffer.push_lanes(site, Space::Global, Wave { mask: 0xff_ffff, ..Wave::default() }, &addresses);
    }
    for _ in 0..20_000 {
        let mut words = buffer.words().to_vec();
        for _ in 0..8 {
            let at = rng.usize(..words.len());
            words[at] ^= 1 << rng.u32(..64);
        }
        for record in (Batch { words: &words, sites: &sites }).records() {
            if let Record::Access(access) = record {
                assert!(access.site < 8);
                assert_eq!(access.active().count(), access.wave.mask.count_ones() as usize);
            }
        }
    }
}

#[test]
fn an_extension_of_any_length_comes_back_and_so_do_the_records_after_it() {
    let (sites, wave) = (table(), Wave { mask: 5, time: 9, ..Wave::default() });
    for length in [0, 1, 122] {
        let body = vec![u64::MAX; length];
        let sent = [Record::Extension(Extension::new(7, wave, 42, &body)), Record::BlockEntry { site: 1, wave }];
        let mut buffer = RecordBuffer::with_tag(3);
        sent.iter().for_each(|record| buffer.push(record));

        assert_eq!(Vec::from_iter(buffer.batch(&sites).records()), sent);
        let frame = Frame::decode(buffer.words()[0]).unwrap();
        assert_eq!((frame.words(), frame.tag(), frame.site(), frame.is_padding()), (6 + length, 3, 7, false));
        assert_eq!(buffer.batch(&SiteTable::default()).records().next(), None);
    }
}
