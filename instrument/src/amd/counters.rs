//! The device memory in which the probe counts accesses, which `Descriptor::counters` points at.
//!
//! First comes a word for each site, in which the probe counts the examples that it has sent. From the next multiple of
//! 128 bytes follow the copies. Each has eight words for each site: global executions, excess lines, lines needed, one
//! unused, LDS executions, conflicts, and two unused.

use omniprobe_transport::record::{RecordBuffer, Totals};
use omniprobe_transport::{Record, Space};

const SITE_WORDS: usize = 8;

fn example_words(site_count: u32) -> usize {
    (site_count as usize).next_multiple_of(16)
}

/// The size of the counters, which must start zeroed. `copies` is `Descriptor::counter_copy_mask` plus one.
pub fn bytes(site_count: u32, copies: u32) -> usize {
    (example_words(site_count) + site_count as usize * copies as usize * SITE_WORDS) * 8
}

/// The totals of a finished dispatch. `counters` is exactly the memory that [`bytes`] asked for.
pub fn to_records(counters: &[u64], site_count: u32) -> RecordBuffer {
    let mut sums = vec![[0u64; SITE_WORDS]; site_count as usize];
    let copies = counters.get(example_words(site_count)..).unwrap_or_default().as_chunks::<SITE_WORDS>().0;
    for (site, counts) in (0..sums.len()).cycle().zip(copies) {
        sums[site].iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.wrapping_add(*count));
    }
    let mut records = RecordBuffer::default();
    for (site, [executions, excess, lines_needed, _, lds_executions, bank_conflicts, ..]) in (0..).zip(sums) {
        let lines_used = lines_needed.wrapping_add(excess);
        let global = Totals { site, space: Space::Global, executions, lines_needed, lines_used, bank_conflicts: 0 };
        let lds = Totals { site, space: Space::Lds, executions: lds_executions, bank_conflicts, ..Totals::default() };
        for totals in [global, lds].into_iter().filter(|totals| totals.executions > 0) {
            records.push(&Record::Totals(totals));
        }
    }
    records
}

#[cfg(test)]
mod tests {
    use omniprobe_transport::{Site, SiteTable};

    use super::*;

    #[test]
    fn copies_are_summed_and_idle_sites_left_out() {
        let mut counters = vec![0; bytes(3, 2) / 8];
        counters[..3].fill(99);
        counters[16 + 8..][..3].copy_from_slice(&[1, 1, 2]);
        counters[16 + 32..][..6].copy_from_slice(&[10, 10, 20, 0, 4, 5]);
        let sites = SiteTable { sites: vec![Site::default(); 3], ..SiteTable::default() };
        let records = to_records(&counters, 3);
        let global = Totals { site: 1, executions: 11, lines_needed: 22, lines_used: 33, ..Totals::default() };
        let lds = Totals { site: 1, space: Space::Lds, executions: 4, bank_conflicts: 5, ..Totals::default() };
        assert_eq!(records.batch(&sites).records().collect::<Vec<_>>(), [global, lds].map(Record::Totals));
    }
}
