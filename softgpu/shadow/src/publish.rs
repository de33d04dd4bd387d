//! Sends the sample's records to the daemon, as if its workgroups had run in the order of their numbers.

use std::time::Duration;

use omniprobe_softgpu::COMPUTE_UNITS;
use omniprobe_transport::ring::{RingSet, try_publish};

use crate::run::Finished;

/// Where a record has its time, and where its header has the tag.
const TIME_WORD: usize = 2;
const TAG_SHIFT: u32 = 16;
const WAIT_INTERVAL: Duration = Duration::from_micros(100);

/// Moves the `heads` on. Gives `false` if the rings were shut down first.
pub fn publish(workgroups: &[Finished], rings: &RingSet, heads: &mut [u64], tag: u16) -> bool {
    let (mut start, mut record) = (0, Vec::new());
    for (turn, Finished { records, .. }) in workgroups.iter().enumerate() {
        let times = || each_record(records).map(|record| record[TIME_WORD]);
        let (first, last) = (times().min().unwrap_or(0), times().max().unwrap_or(0));
        let ((ring, cursor), head) = (rings.ring(turn % heads.len()), &mut heads[turn % heads.len()]);
        for kept in each_record(records) {
            kept.clone_into(&mut record);
            record[0] |= u64::from(tag) << TAG_SHIFT;
            record[TIME_WORD] = start + (record[TIME_WORD] - first);
            while !try_publish(ring, cursor, *head, &record) {
                if rings.is_aborted() {
                    return false;
                }
                std::thread::sleep(WAIT_INTERVAL);
            }
            *head += size_of_val(kept) as u64;
        }
        start += (last - first).div_ceil(COMPUTE_UNITS.into());
    }
    true
}

fn each_record(mut words: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || words.split_off(..usize::from(*words.first()? as u8)))
}
