//! Which addresses a replay must have of the driver, whose units are far larger than a capture's pages.

use std::ops::Range;

use omniprobe_capture::{AllocationKind, Description};

use crate::addresses::{self, AddressTaken};

/// The driver moves a reservation that does not start on a multiple of this, and reports success.
const RESERVATION_BYTES: u64 = 32 << 20;

/// All its ranges are in order, and none overlap.
#[derive(Debug, Default, PartialEq)]
pub struct Layout {
    pub reservations: Vec<Range<u64>>,
    /// The pages in those that allocations touch.
    pub on_device: Vec<Range<u64>>,
    /// The pages of host memory that lie outside the reservations. Only those can be the host's again.
    pub on_host: Vec<Range<u64>>,
}

impl Layout {
    /// Keeps this process's own libraries and heaps out of the addresses.
    pub fn take(description: &Description) -> Result<Self, AddressTaken> {
        let layout = Self::of(description);
        layout.reservations.iter().chain(&layout.on_host).cloned().try_for_each(addresses::take).map(|()| layout)
    }

    fn of(description: &Description) -> Self {
        let of_kind = |is_wanted: fn(AllocationKind) -> bool| {
            let allocations = description.allocations.iter().filter(|it| is_wanted(it.kind));
            Vec::from_iter(allocations.map(|it| it.pages()))
        };
        let mut on_device = of_kind(|kind| !matches!(kind, AllocationKind::Host | AllocationKind::Module));
        let mut on_host = rounded(&of_kind(|kind| kind == AllocationKind::Host), 1);
        // Host memory that a reservation covers moves to the device, and may make that reservation cover more.
        loop {
            let reservations = rounded(&on_device, RESERVATION_BYTES);
            let is_covered = |host: &mut Range<u64>| overlapping(&reservations, host).next().is_some();
            let moved = Vec::from_iter(on_host.extract_if(.., is_covered));
            if moved.is_empty() {
                return Self { reservations, on_device: rounded(&on_device, 1), on_host };
            }
            on_device.extend(moved);
        }
    }
}

/// The whole `unit`s that `ranges` touch, in order, and joined where they meet.
pub fn rounded(ranges: &[Range<u64>], unit: u64) -> Vec<Range<u64>> {
    let mut whole = Vec::from_iter(ranges.iter().map(|it| it.start / unit * unit..it.end.next_multiple_of(unit)));
    whole.sort_by_key(|range| range.start);
    whole.dedup_by(|next, last| {
        let meets = next.start <= last.end;
        if meets {
            last.end = last.end.max(next.end);
        }
        meets
    });
    whole
}

/// The parts of the `sorted` ranges that lie in `range`.
pub fn overlapping(sorted: &[Range<u64>], range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let (first, Range { start, end }) = (sorted.partition_point(|it| it.end <= range.start), range.clone());
    sorted[first..].iter().take_while(move |it| it.start < end).map(move |it| it.start.max(start)..it.end.min(end))
}

#[cfg(test)]
mod tests {
    use omniprobe_capture::Allocation;

    use super::*;

    #[test]
    fn host_memory_stays_the_hosts_unless_it_shares_a_reservation() {
        let mut description = Description::default();
        let megabytes = |range: Range<u64>| range.start << 20..range.end << 20;
        for (range, kind) in [
            (10..11, AllocationKind::Host),
            (34..36, AllocationKind::Device),
            (60..65, AllocationKind::Host),
            (90..91, AllocationKind::Host),
            (200..201, AllocationKind::Module),
            (300..301, AllocationKind::Managed),
        ] {
            description.allocations.push(Allocation::new(megabytes(range), kind));
        }
        let expected = Layout {
            reservations: [32..96, 288..320].map(megabytes).into(),
            on_device: [34..36, 60..65, 90..91, 300..301].map(megabytes).into(),
            on_host: vec![megabytes(10..11)],
        };
        assert_eq!(Layout::of(&description), expected);
    }
}
