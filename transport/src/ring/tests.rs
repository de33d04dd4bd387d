use std::sync::Arc;

use omniprobe_events::record::{Extension, Header, Kind, Record, RecordBuffer, Space, Wave};

use super::*;

fn record(tag: u16, words: usize, fill: u64) -> Vec<u64> {
    let mut record = vec![fill; words];
    record[0] = Header { words, kind: Kind::Addresses, space: Space::Global, tag, site: 0 }.encode();
    record
}

fn smallest() -> (Arc<RingSet>, RingReader) {
    let set = Arc::new(RingSet::create(Geometry { count: 1, bytes: Geometry::MIN_BYTES }).unwrap());
    (set.clone(), RingReader::new(set, 0))
}

fn drain_all(reader: &mut RingReader) -> Vec<u64> {
    let mut all = Vec::new();
    while reader.drain(|_| Verdict::Sites(1), |_, words| all.extend_from_slice(words)) == Drained::Batch {}
    all
}

#[test]
fn records_that_fill_the_ring_exactly_fit() {
    let (set, mut reader) = smallest();
    let (ring, cursor) = set.ring(0);
    assert!(try_publish(ring, cursor, 0, &record(1, 64, 7)));
    assert!(try_publish(ring, cursor, 512, &record(1, 64, 8)));
    assert!(!try_publish(ring, cursor, 1024, &record(1, 6, 9)));
    assert_eq!(drain_all(&mut reader), [record(1, 64, 7), record(1, 64, 8)].concat());
    assert!(try_publish(ring, cursor, 1024, &record(1, 6, 9)));
    assert_eq!(drain_all(&mut reader), record(1, 6, 9));
}

#[test]
fn a_record_that_overshoots_by_one_word_waits_and_arrives_whole() {
    let (set, mut reader) = smallest();
    let (ring, cursor) = set.ring(0);
    assert!(try_publish(ring, cursor, 0, &record(1, 64, 7)));
    assert!(!try_publish(ring, cursor, 512, &record(1, 65, 8)));
    assert_eq!(drain_all(&mut reader), record(1, 64, 7));
    assert!(try_publish(ring, cursor, 512, &record(1, 65, 8)));
    assert!(try_publish(ring, cursor, 1032, &record(1, 6, 9)));
    assert_eq!(drain_all(&mut reader), [record(1, 65, 8), record(1, 6, 9)].concat());
}

#[test]
fn racing_writers_lose_nothing_and_keep_their_order() {
    const EACH: u64 = 2000;
    let (set, mut reader) = smallest();
    let head = AtomicU64::new(0);
    let mut next = [0; 3];
    std::thread::scope(|scope| {
        for tag in 0..3 {
            let ((ring, cursor), head) = (set.ring(0), &head);
            scope.spawn(move || {
                for number in 0..EACH {
                    let record = record(tag, 6 + number as usize % 60, number);
                    let ticket = head.fetch_add(record.len() as u64 * 8, Ordering::Relaxed);
                    while !try_publish(ring, cursor, ticket, &record) {
                        std::thread::yield_now();
                    }
                }
            });
        }
        while next != [EACH; 3] {
            let check = |tag: u16, mut words: &[u64]| {
                while !words.is_empty() {
                    let number = &mut next[usize::from(tag)];
                    words = words.strip_prefix(&record(tag, 6 + *number as usize % 60, *number)[..]).unwrap();
                    *number += 1;
                }
            };
            if reader.drain(|_| Verdict::Sites(1), check) == Drained::Empty {
                std::thread::yield_now();
            }
        }
    });
    assert_eq!(reader.position(), head.into_inner());
}

#[test]
fn garbage_and_strange_tags_are_not_read() {
    let (set, mut reader) = smallest();
    let (ring, cursor) = set.ring(0);
    assert!(try_publish(ring, cursor, 0, &record(1, 6, 7)));
    assert_eq!(reader.drain(|_| Verdict::Unknown, |_, _| panic!()), Drained::UnknownTag);
    assert_eq!(reader.drain(|_| Verdict::Sites(0), |_, _| panic!()), Drained::Garbage);
    ring[0].store(0x3f80_0000_3f80_0000, Ordering::Relaxed);
    assert_eq!(reader.drain(|_| Verdict::Sites(1), |_, _| panic!()), Drained::Garbage);
}

#[test]
fn an_extension_is_carried_like_any_record() {
    let (set, mut reader) = smallest();
    let (ring, cursor) = set.ring(0);
    let mut extension = RecordBuffer::with_tag(1);
    extension.push(&Record::Extension(Extension::new(0, Wave::default(), 42, &[1, 2])));
    assert!(try_publish(ring, cursor, 0, extension.words()));
    assert!(try_publish(ring, cursor, 64, &record(1, 6, 9)));
    assert_eq!(drain_all(&mut reader), [extension.words(), &record(1, 6, 9)].concat());
}
