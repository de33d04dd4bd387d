use omniprobe_events::record::{RecordBuffer, Span, Wave};
use omniprobe_events::{BlockSite, Record, SiteKind};

use super::state::REMEMBERED_WAVES;
use super::*;
use crate::testing::{analyse, dispatch, site, wave};

/// Three blocks, whose lines fall as their indices rise.
fn three_blocks() -> Dispatch {
    let instructions = BTreeMap::from([("v_add_f32".into(), 2), ("s_branch".into(), 1)]);
    let block = |index| BlockSite { index, end_line: 70_009 - index, instructions: instructions.clone() };
    dispatch("gfx942", (0..3).map(|index| site(70_002 - index, SiteKind::Block(block(index)))).collect())
}

fn entry(site: u32, workgroup: u32, time: u64, mask: u64) -> Record<'static> {
    Record::BlockEntry { site, wave: Wave { time, workgroup: [workgroup, 0, 0], ..wave(mask) } }
}

#[test]
fn a_block_lasts_until_its_own_wave_enters_the_next() {
    let mut records = RecordBuffer::default();
    let entries = [(0, 0, 100, !0), (0, 1 << 16, 105, !0), (1, 0, 110, 0xffff), (2, 1 << 16, 135, !0), (2, 0, 170, !0)];
    entries.into_iter().for_each(|(site, workgroup, time, mask)| records.push(&entry(site, workgroup, time, mask)));
    let table = analyse(&BasicBlockAnalysis, &three_blocks(), &[records]);

    let rows: Vec<_> = table.shares().map(|(row, share)| (row.block().index, row.executions.count, share)).collect();
    assert_eq!(rows, [(2, 2, 0.0), (1, 1, 0.6), (0, 2, 0.4)]);
    assert_eq!(table.rows.iter().map(|row| table.branchiness([row])).collect::<Vec<_>>(), [0.0, 0.75, 0.0]);
    assert_eq!(table.rows[1].instructions(), [("v_add_f32", 32), ("s_branch", 1)]);
    assert_eq!(table.rows[2].executions.durations.five_figures(), [10, 10, 30, 30, 30].map(Some));
    assert!(table.includes_probe_time);
}

#[test]
fn measured_blocks_and_their_units_meet_across_threads() {
    let threads = [0, 1].map(|index| {
        let mut records = RecordBuffer::default();
        for (site, compute_unit) in [(0, 3), (1, 3), (0, 4)] {
            let wave = Wave { index, compute_unit, workgroup: [compute_unit.into(), 0, 0], ..wave(1) };
            records.push(&Record::Block(Span { site, wave, ticks: 7 }));
        }
        records
    });
    let table = analyse(&BasicBlockAnalysis, &three_blocks(), &threads);
    assert_eq!(table.rows.iter().map(BlockRow::duration).collect::<Vec<_>>(), [14, 28]);
    let unit = |ticks, workgroup| Unit { waves: 2, ticks, workgroups: vec![[workgroup, 0, 0]], listed_waves: 2 };
    assert_eq!(table.units.into_values().collect::<Vec<_>>(), [unit(28, 3), unit(14, 4)]);
    assert!(!table.includes_probe_time);
}

#[test]
fn memory_is_bounded_and_a_long_lived_wave_is_kept() {
    let (dispatch, mut records) = (three_blocks(), RecordBuffer::default());
    for workgroup in 1..=350_000 {
        records.push(&entry(0, workgroup, workgroup.into(), 1));
        if workgroup % 50_000 == 0 {
            records.push(&entry(1, 0, workgroup.into(), 1));
        }
    }
    let mut state = BasicBlockAnalysis.begin(&dispatch);
    BasicBlockAnalysis.read(&mut state, records.batch(&dispatch.kernel.sites), &mut |_| {});
    assert!(state.open[0].len() + state.open[1].len() <= 2 * REMEMBERED_WAVES);
    let table = BasicBlockAnalysis.end(&dispatch, &dispatch.kernel, vec![state]);
    assert_eq!(table.duration(), 300_000);
    assert!(table.omits_workgroups);
    assert_eq!(table.units.values().map(|unit| unit.waves).sum::<u64>(), 350_000);
}
