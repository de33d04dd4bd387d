use omniprobe_events::AccessKind::{Read, Write};
use omniprobe_events::record::{Access, Lanes, RecordBuffer, Totals};

use super::*;
use crate::model::{Figures, reference};
use crate::testing::{access_site, analyse, dispatch, wave};

fn strided(site: u32, space: Space, stride: i64) -> Record<'static> {
    Record::Access(Access { site, space, wave: wave(u64::MAX), lanes: Lanes::Strided { base: 4096, stride } })
}

#[test]
fn remembered_patterns_give_the_figures_of_the_reference() {
    let mut random = fastrand::Rng::with_seed(3);
    for architecture in ["gfx906", "gfx942", "gfx950", "gfx1030", "gfx1200", "sm_90"] {
        let operations: Vec<_> = (0..6).map(|_| reference::random_operation(&mut random)).collect();
        let sites = (1..).zip(&operations).map(|(line, it)| access_site(line, it.kind, it.bytes)).collect();
        let dispatch = dispatch(architecture, sites);
        let mut threads = [RecordBuffer::default(), RecordBuffer::default()];
        let mut expected = [[Figures::default(); 2]; 6];
        for _ in 0..1500 {
            let (site, space) = (random.usize(..6), random.choice([Space::Global, Space::Lds]).unwrap());
            let origin = if space == Space::Lds { 1 << 20 } else { 0x7f << 40 };
            let wave = wave(reference::random_mask(&mut random));
            let addresses = reference::random_addresses(&mut random, origin, operations[site].bytes);
            // The same pattern comes again, in place and moved, as it does in a loop.
            for shift in [0, 0, 1 << random.u32(..12), 4096] {
                let addresses = addresses.map(|address| address + shift);
                threads[random.usize(..2)].push_lanes(site as u32, space, wave, &addresses);
                let access = Access { site: 0, space, wave, lanes: Lanes::Addresses(&addresses) };
                expected[site][space as usize] += reference::cost(Model::of(architecture), operations[site], &access);
            }
        }
        let table = analyse(&MemoryAnalysis { examples: true }, &dispatch, &threads);
        assert_eq!(table.rows.iter().map(|row| row.figures).collect::<Vec<_>>(), expected.as_flattened());
        assert!(table.rows.iter().all(|row| (1..=256).contains(&row.examples.len())));
    }
}

#[test]
fn totals_add_to_the_accesses_that_were_sent() {
    let mut records = RecordBuffer::default();
    records.push(&strided(0, Space::Global, 128));
    let totals = Totals { executions: 9, lines_needed: 18, lines_used: 576, ..Totals::default() };
    records.push(&Record::Totals(totals));
    records.push(&Record::Totals(Totals { space: Space::Lds, ..Totals::default() }));
    let table = analyse(&MemoryAnalysis::default(), &dispatch("gfx942", vec![access_site(1, Read, 4)]), &[records]);
    assert_eq!(table.rows.len(), 1);
    assert_eq!(table.total(), Figures { executions: 10, lines_needed: 20, lines_used: 640, bank_conflicts: 0 });
}

#[test]
fn copies_of_one_access_are_one_row_and_scratch_is_counted_apart() {
    let mut inlined = access_site(7, Read, 4);
    inlined.inlined_at.push(Default::default());
    let sites = vec![access_site(7, Read, 4), access_site(7, Write, 4), access_site(7, Read, 4), inlined];
    let mut records = RecordBuffer::default();
    (0..4).for_each(|site| records.push(&strided(site, Space::Global, 4)));
    records.push(&strided(0, Space::Scratch, 4));
    let table = analyse(&MemoryAnalysis::default(), &dispatch("gfx942", sites), &[records]);
    assert_eq!(table.rows.iter().map(|row| row.figures.executions).collect::<Vec<_>>(), [2, 1, 1]);
    assert_eq!(table.scratch_executions, 1);
}
