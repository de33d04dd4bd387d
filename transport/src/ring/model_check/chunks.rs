//! The chunk protocol of NVIDIA's probes, under the interleavings and reorderings that loom explores.
//!
//! A warp writes its record to a mirror of the ring in device memory, and adds the record's size to the fill count of
//! its chunk. The warp that completes a chunk copies it to the ring. A finish kernel pads the last chunk.
//!
//! The probes are PTX and cannot run here, so [`Device`] repeats the steps of `send.ptx` and `finish.ptx`, with one
//! thread for each warp. Its comments name their labels. A change to their protocol must be made here too.

use std::sync::Arc;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use loom::sync::atomic::{AtomicU64, fence};
use loom::thread;
use omniprobe_events::record::{Header, Kind, Space};

use super::{Shared, Word};

const RING_WORDS: usize = 8;
const RING_BYTES: u64 = RING_WORDS as u64 * 8;
const CHUNK_BYTES: u64 = RING_BYTES / 2;
const CHUNK_WORDS: u64 = CHUNK_BYTES / 8;
/// The model's records all have the padding's kind, which allows any length. Real padding has this site.
const PADDING_SITE: u32 = 0;

/// A step of the protocol that is left out, to show that the check notices.
#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    /// The fill count is raised without release.
    RelaxedFill,
    /// A chunk's first word is stored without release.
    RelaxedFirstWord,
    /// A warp's writes may pass its read of the cursor's copy.
    RelaxedCursorCopy,
}

/// The state in device memory, and the ring that the host shares.
struct Device {
    shared: Arc<Shared>,
    mirror: [AtomicU64; RING_WORDS],
    fills: [AtomicU64; 2],
    cursor_copy: AtomicU64,
    abort_copy: AtomicU64,
    flaw: Flaw,
}

impl Device {
    fn new(flaw: Flaw) -> Arc<Self> {
        let zero = || AtomicU64::new(0);
        Arc::new(Self {
            shared: Shared::new(RING_WORDS, false, false),
            mirror: std::array::from_fn(|_| zero()),
            fills: [zero(), zero()],
            cursor_copy: zero(),
            abort_copy: zero(),
            flaw,
        })
    }

    fn unless(&self, flaw: Flaw, order: Ordering) -> Ordering {
        if self.flaw == flaw { Relaxed } else { order }
    }

    /// Sends a record whose body repeats its site. Gives `false` if the host aborted the wait.
    fn send(&self, site: u32, words: u64) -> bool {
        let bytes = words * 8;
        loop {
            // TICKET
            let ticket = self.shared.head.fetch_add(bytes, Relaxed);
            if !self.wait(ticket, bytes) {
                return false;
            }
            // TAKEN: a record that would cross into the next chunk becomes padding on both sides.
            let room = CHUNK_BYTES - ticket % CHUNK_BYTES;
            if bytes <= room {
                self.write(ticket, bytes, site);
                return true;
            }
            self.write(ticket, room, PADDING_SITE);
            self.write(ticket + room, bytes - room, PADDING_SITE);
            if site == PADDING_SITE {
                return true;
            }
        }
    }

    /// WAIT: until the whole of the ticket's last chunk is free.
    fn wait(&self, ticket: u64, bytes: u64) -> bool {
        let last = ticket + bytes - 1;
        let needed = last | (CHUNK_BYTES - 1);
        loop {
            // The PTX has a volatile load here, and relies on the GPU not to issue the warp's stores before the
            // branch on the loaded value is decided. C11 has no such ordering, so the model uses acquire.
            let cursor = self.cursor_copy.load(self.unless(Flaw::RelaxedCursorCopy, Acquire));
            if self.abort_copy.load(Relaxed) != 0 {
                return false;
            }
            let Some(beyond) = needed.checked_sub(cursor + RING_BYTES) else { return true };
            // Only the warp whose ticket opens the first waiting chunk reads the host's cursor.
            if last % CHUNK_BYTES < bytes && beyond < CHUNK_BYTES {
                let is_aborted = self.shared.abort.load(Relaxed) != 0;
                self.cursor_copy.fetch_max(self.shared.cursor.load(Acquire), Release);
                if is_aborted {
                    self.abort_copy.store(1, Relaxed);
                }
            }
            thread::yield_now();
        }
    }

    /// PIECE and COMMIT: writes to the mirror, and copies the chunk to the ring if that completes it.
    fn write(&self, position: u64, bytes: u64, site: u32) {
        let (start, words) = ((position % RING_BYTES / 8) as usize, (bytes / 8) as usize);
        let header = Header { words, kind: Kind::Padding, space: Space::Global, tag: 0, site };
        self.mirror[start].store(header.encode(), Relaxed);
        self.mirror[start + 1..start + words].iter().for_each(|word| word.store(site.into(), Relaxed));

        let chunk = (position % RING_BYTES / CHUNK_BYTES) as usize;
        if self.fills[chunk].fetch_add(bytes, self.unless(Flaw::RelaxedFill, Release)) + bytes >= CHUNK_BYTES {
            self.fills[chunk].store(0, Relaxed);
            fence(AcqRel);
            self.copy(chunk);
        }
    }

    /// COPY: the chunk's first word is 0 until all the others are there.
    fn copy(&self, chunk: usize) {
        let words = CHUNK_WORDS as usize;
        let (ring, first) = (&self.shared.ring, chunk * words);
        ring[first].store(0, Relaxed);
        (first + 1..first + words).for_each(|index| ring[index].store(self.mirror[index].load(Relaxed), Relaxed));
        ring[first].store(self.mirror[first].load(Relaxed), self.unless(Flaw::RelaxedFirstWord, Release));
    }

    /// PAD: pads until the head has left its chunk, and gives the position up to which the host must read.
    fn finish(&self) -> u64 {
        let mut end = u64::MAX;
        loop {
            let head = self.shared.head.load(Relaxed);
            end = end.min(head.next_multiple_of(CHUNK_BYTES));
            if head >= end {
                return end;
            }
            assert!(self.send(PADDING_SITE, (end - head) / 8));
        }
    }
}

/// The sites of the records that the host finds from `position` on, without the padding.
fn drain(device: &Device, position: &mut u64) -> Vec<u32> {
    let found = std::iter::from_fn(|| device.shared.receive(position));
    let sites = found.filter(|&site| site != PADDING_SITE).collect();
    assert!(position.is_multiple_of(CHUNK_BYTES), "a chunk arrived in part");
    sites
}

/// Two streams each send a record of half a chunk, and run the finish kernel. The records share a chunk, unless the finish
/// kernel of one stream pads it first. The host reads once while they run, and again afterwards.
fn two_streams(flaw: Flaw) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(move || {
        let device = Device::new(flaw);
        let streams = [1, 2].map(|site| {
            let device = device.clone();
            thread::spawn(move || {
                assert!(device.send(site, CHUNK_WORDS / 2));
                device.finish()
            })
        });
        let mut position = 0;
        let mut sites = drain(&device, &mut position);
        let ends = streams.map(|stream| stream.join().unwrap());
        sites.extend(drain(&device, &mut position));
        sites.sort_unstable();
        assert_eq!(sites, [1, 2], "a record was lost");
        assert!(ends.iter().all(|&end| end <= position), "the host cannot reach the end of a dispatch");
    });
}

#[test]
fn warps_of_two_streams_share_a_chunk_while_either_is_being_finished() {
    two_streams(Flaw::None);
}

#[test]
#[should_panic = "a record was lost"]
fn the_fill_counts_release_is_needed() {
    two_streams(Flaw::RelaxedFill);
}

/// The second record would cross into the next chunk, so it becomes padding, and so does its next ticket. That one
/// reaches into the ring's second lap, and waits for the host to read the first chunk.
#[test]
fn a_record_that_would_cross_a_chunk_arrives_whole_in_the_next_lap() {
    loom::model(|| {
        let device = Device::new(Flaw::None);
        assert!(device.send(1, 3));
        let theirs = device.clone();
        let stream = thread::spawn(move || {
            assert!(theirs.send(2, 3));
            theirs.finish()
        });
        let (mut position, mut sites) = (0, Vec::new());
        while position < CHUNK_BYTES {
            sites.extend(drain(&device, &mut position));
            thread::yield_now();
        }
        let end = stream.join().unwrap();
        sites.extend(drain(&device, &mut position));
        assert_eq!((sites, position), (vec![1, 2], end));
    });
}

#[test]
#[should_panic = "a record was torn"]
fn the_first_words_release_is_needed() {
    loom::model(|| {
        let device = Device::new(Flaw::RelaxedFirstWord);
        let theirs = device.clone();
        let warp = thread::spawn(move || theirs.send(1, CHUNK_WORDS));
        while device.shared.receive(&mut 0).is_none() {
            thread::yield_now();
        }
        assert!(warp.join().unwrap());
    });
}

/// One warp has used the ring's first lap, and another starts the second after the first has refreshed the cursor's
/// copy. The copy is then all that orders the second warp's writes after the first one's.
fn second_lap(flaw: Flaw) {
    loom::model(move || {
        let device = Device::new(flaw);
        let theirs = device.clone();
        let late_warp = thread::spawn(move || {
            while theirs.cursor_copy.load(Relaxed) == 0 {
                thread::yield_now();
            }
            theirs.send(4, CHUNK_WORDS)
        });
        let mut position = 0;
        for site in 1..=3 {
            assert!(device.send(site, CHUNK_WORDS));
            assert_eq!(device.shared.receive(&mut position), Some(site));
        }
        assert!(late_warp.join().unwrap());
        assert_eq!(device.shared.receive(&mut position), Some(4), "a record of the first lap came back");
    });
}

#[test]
fn a_warp_that_reads_only_the_cursors_copy_can_use_a_chunk_again() {
    second_lap(Flaw::None);
}

#[test]
#[should_panic = "a record of the first lap came back"]
fn the_cursors_copy_must_be_read_before_the_mirror_is_written() {
    second_lap(Flaw::RelaxedCursorCopy);
}

#[test]
fn the_abort_word_ends_a_wait_and_nothing_is_overwritten() {
    loom::model(|| {
        let device = Device::new(Flaw::None);
        assert!(device.send(1, CHUNK_WORDS) && device.send(2, CHUNK_WORDS));
        let theirs = device.clone();
        let warp = thread::spawn(move || theirs.send(3, CHUNK_WORDS));
        device.shared.abort.store(1, Release);
        assert!(!warp.join().unwrap());
        let mut position = 0;
        assert_eq!([(); 3].map(|()| device.shared.receive(&mut position)), [Some(1), Some(2), None]);
    });
}
