//! What clones and patches count must be what the analyzers' model makes of the same addresses.

use omniprobe_analyzers::model::{Figures, Model, Operation};
use omniprobe_transport::record::{Access, Lanes, Wave};
use omniprobe_transport::ring::Tickets;
use omniprobe_transport::{Batch, Descriptor, Probes, Record, SiteTable, Space, WorkgroupFilter};

use super::*;
use crate::ptx::abi::{self, Counters, Link, Orders};
use crate::ptx::inline::Library;
use crate::ptx::patch::{self, Patch};
use crate::ptx::{KernelClone, Options};
use crate::scope::Scope;

const ORDERS: u64 = 0x1010;
const TABLE: u64 = 0x10_0000;
const COUNTERS: u64 = 0x20_0000;
const RESULTS: u64 = 0x30_0000;
const RING: u64 = 0x40_0000;
const LASTING_QUOTAS: u64 = 0x50_0000;
const COPIES: usize = 16;
const BUFFER: u64 = 0x7fff_ffff_f000;

/// One execution of a site. The `present` lanes come to it, and those that are `on` make the access.
struct Execution {
    addresses: Values,
    present: u32,
    on: u32,
}

impl Execution {
    /// Half are of whole warps. Most are evenly spaced, in runs or in pairs, since probes have short cuts for those.
    fn random(random: &mut fastrand::Rng, space: Space, bytes: u64) -> Self {
        let (stride, run) = (random.choice([0, 1, 1, 1, 2, 3, 8, 32, 33]).unwrap(), 1 << random.u64(..7).min(5));
        let (first, pitch) = (random.u64(..3) * random.u64(..2000), random.u64(..3) * random.u64(..200));
        let (kind, spread) = (random.u32(..8), 1 << random.u32(..14));
        let mut element = |lane: u64| match kind {
            0 => random.u64(..spread),
            1 => (lane & !1) * stride,
            2 => (lane & !2) * stride,
            3 => (31 - lane) * stride,
            _ => lane % run * stride + lane / run * (run * stride + pitch),
        };
        let base = if space == Space::Global { BUFFER } else { 0 };
        let addresses = std::array::from_fn(|lane| base + (first + element(lane as u64)) * bytes);
        let mut mask =
            || [random.u32(..), u32::MAX >> random.u32(..32), 0].get(random.usize(..10)).map_or(!0, |it| *it);
        Self { addresses, present: mask(), on: mask() }
    }

    fn evenly(stride: u64) -> Self {
        Self { addresses: std::array::from_fn(|lane| lane as u64 * stride), present: !0, on: !0 }
    }

    fn feed(&self, machine: &mut Machine) {
        let flags = |mask: u32| std::array::from_fn(|lane| u64::from(mask >> lane & 1));
        machine.input.extend([self.addresses, flags(self.present), flags(self.on)]);
    }
}

fn cost(sites: &SiteTable, site: u32, space: Space, mask: u32, addresses: &Values) -> Figures {
    let wave = Wave { mask: mask.into(), ..Wave::default() };
    let addresses = [*addresses, [0; LANES]].concat();
    let access = Access { site, space, wave, lanes: Lanes::Addresses(&addresses) };
    let operation = Operation::of(sites.sites[site as usize].access().unwrap());
    if mask == 0 { Figures::default() } else { Model::of("sm_90").cost(operation, &access) }
}

/// A kernel that runs `accesses` in a loop. Each reads an [`Execution`], whose address is `%at`.
fn looping(accesses: &[&str], rounds: usize, end: &str) -> String {
    let site = |access: &&str| {
        format!(
            "{{ ld.local.u64 %at, [0]; ld.local.u32 %x, [0]; ld.local.u32 %y, [0];
             setp.eq.u32 %p, %x, 0; @%p bra AWAY; setp.ne.u32 %p, %y, 0; @%p {access}; AWAY: }}\n"
        )
    };
    let sites: String = accesses.iter().map(site).collect();
    format!(
        ".version 7.0\n.target sm_70\n.address_size 64
        .func leave() {{ exit; }}
        .visible .entry kernel() {{ .reg .pred %p; .reg .b32 %round, %x, %y, %r<4>; .reg .b64 %at;
        mov.u32 %round, 0;
        LOOP: {sites} add.u32 %round, %round, 1; setp.lt.u32 %p, %round, {rounds}; @%p bra LOOP;
        {end}\nEND: ret; }}"
    )
}

fn clone_of(ptx: &str, architecture: u32) -> KernelClone {
    let program = Program::new(vec![Unit::parse(ptx.as_bytes()).unwrap()]).assembled_for(architecture);
    let options = Options { probes: Probes::ACCESSES, count: true, scope: &Scope::default(), max_registers: 64 };
    program.clone_kernel("kernel", &options).unwrap()
}

fn orders() -> Orders {
    Orders::new(1, WorkgroupFilter::ALL, [64, 1, 1], COUNTERS, COPIES)
}

/// A machine for a workgroup that is not the exemplar.
fn machine(orders: &[u8], table: &[u8]) -> Machine {
    let names = [("op_orders", ORDERS), ("op_sites", TABLE), ("%ctaid.x", 5), ("%smid", 27)];
    let mut machine = Machine { names: names.into_iter().collect(), ..Machine::default() };
    machine.write(ORDERS, orders);
    machine.write(TABLE, table);
    machine
}

fn for_clone(clone: &KernelClone, orders: Orders) -> Machine {
    machine(bytemuck::bytes_of(&orders), bytemuck::cast_slice(&clone.counters.site_table()))
}

/// Runs the finish kernel, and gives each site's figures with those of its examples.
fn finish(machine: &mut Machine, counters: &Counters, sites: &SiteTable) -> Vec<Figures> {
    let (orders, blocks) = counters.finish(COUNTERS, COPIES, 0, RESULTS);
    machine.write(ORDERS, bytemuck::bytes_of(&orders));
    machine.names.insert("orders", ORDERS);
    let module = abi::finish_module();
    for block in 0..blocks {
        machine.names.insert("%ctaid.x", block.into());
        machine.launch(&module, abi::FINISH_KERNEL, !0);
    }
    assert!((COUNTERS..).take(counters.device_bytes(COPIES)).all(|at| machine.read(at, 1) == 0), "counters are left");
    let sums: Vec<_> = (RESULTS..).step_by(8).take(counters.result_words()).map(|at| machine.read(at, 8) - 1).collect();
    let mut figures = vec![Figures::default(); sites.sites.len()];
    for record in (Batch { words: &counters.totals(&sums, 0), sites }).records() {
        let Record::Totals(totals) = record else { panic!("{record:?}") };
        figures[totals.site as usize] += totals.into();
    }
    for Sent { form, site, mask, addresses } in &machine.sent {
        let space = if *form == 0 { Space::Global } else { Space::Lds };
        figures[*site as usize] += cost(sites, *site, space, *mask, addresses);
    }
    figures
}

#[test]
fn one_launch_finishes_several_dispatches() {
    let clones = [1, 3, 2].map(|sites| clone_of(&looping(&ACCESSES[..sites], 1, ""), 90));
    let place = |start: u64, dispatch: usize| start + dispatch as u64 * 0x1_0000;
    let (tickets, heads) = (RING, [4096, 8192]);
    let link = Link::new(&Descriptor { tickets, ring_bytes: 1 << 16, ring_mask: 1, ..Descriptor::default() });
    let mut machine = machine(&[], bytemuck::bytes_of(&link));
    machine.names.extend([("orders", ORDERS), (abi::LINK_SYMBOL, TABLE), ("%nctaid.y", 3)]);
    for (ring, head) in (0..).zip(heads) {
        machine.write(tickets + ring * size_of::<Tickets>() as u64, &u64::to_le_bytes(head));
    }
    for (dispatch, KernelClone { counters, .. }) in clones.iter().enumerate() {
        let (orders, _) = counters.finish(place(COUNTERS, dispatch), COPIES, 2, place(RESULTS, dispatch));
        machine.write(ORDERS + (dispatch * size_of_val(&orders)) as u64, bytemuck::bytes_of(&orders));
        // The executions of its last counter.
        let last = counters.quota_bytes() + 8 * (counters.0.len() - 1);
        machine.write(place(COUNTERS, dispatch) + last as u64, &[10 + dispatch as u8]);
    }
    for (x, y) in (0..3).flat_map(|x| (0..3).map(move |y| (x, y))) {
        machine.names.extend([("%ctaid.x", x), ("%ctaid.y", y)]);
        machine.launch(&abi::finish_module(), abi::BATCH_FINISH_KERNEL, !0);
    }
    let results = |dispatch| {
        let words = (place(RESULTS, dispatch)..).step_by(8).map_while(|at| machine.read(at, 8).checked_sub(1));
        Vec::from_iter(words)
    };
    assert_eq!(results(0), [4096, 8192, 10, 0, 0]);
    assert_eq!(results(1), [4096, 8192, 0, 0, 0, 0, 0, 0, 11, 0, 0]);
    assert_eq!(results(2), [4096, 8192, 0, 0, 0, 12, 0, 0]);
    assert_eq!(results(3), []);
}

/// Feeds random executions to each site in turn, and gives what they should add up to. Only `takers` can be on.
fn feed(machine: &mut Machine, sites: &SiteTable, kinds: &[(Space, u32)], rounds: usize) -> Vec<Figures> {
    let (mut random, mut expected) = (fastrand::Rng::with_seed(7), vec![Figures::default(); kinds.len()]);
    for (site, &(space, takers)) in (0..rounds).flat_map(|_| (0..).zip(kinds)) {
        let bytes = sites.sites[site as usize].access().unwrap().bytes;
        let execution = Execution::random(&mut random, space, bytes.into());
        execution.feed(machine);
        let mask = execution.present & execution.on & takers;
        expected[site as usize] += cost(sites, site, space, mask, &execution.addresses);
    }
    expected
}

const ACCESSES: [&str; 13] = [
    "ld.global.u8 %r0, [%at]",
    "ld.global.u32 %r0, [%at]",
    "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%at]",
    "ld.shared.u16 %r0, [%at]",
    "ld.shared.u32 %r0, [%at]",
    "ld.shared.v2.u32 {%r0, %r1}, [%at]",
    "ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [%at]",
    "st.shared.v2.u32 [%at], {0, 0}",
    "st.shared.v4.u32 [%at], {0, 0, 0, 0}",
    "red.shared.add.u32 [%at], 0",
    "red.shared.add.u64 [%at], 0",
    "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}, [%at]",
    "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%at]",
];

fn check_clone(accesses: &[&str], rounds: usize, architecture: u32, orders: Orders) -> Machine {
    let kind = |access: &&str| {
        (
            if access.contains("global") { Space::Global } else { Space::Lds },
            if access.contains("x2.") { 0xffff } else { !0 },
        )
    };
    let clone = clone_of(&looping(accesses, rounds, ""), architecture);
    let mut machine = for_clone(&clone, orders);
    let expected = feed(&mut machine, &clone.sites, &Vec::from_iter(accesses.iter().map(kind)), rounds);
    machine.launch(&clone.ptx, "kernel", !0);
    for (access, (found, expected)) in
        accesses.iter().zip(finish(&mut machine, &clone.counters, &clone.sites).iter().zip(&expected))
    {
        assert_eq!(found, expected, "{access} on sm_{architecture}");
    }
    machine
}

#[test]
fn every_kind_of_access_is_counted_as_the_model_counts_it() {
    for architecture in [70, 90] {
        let machine = check_clone(&ACCESSES, 200, architecture, orders());
        let of_first_site = machine.sent.iter().filter(|sent| sent.site == 0).count();
        assert_eq!(of_first_site, 32, "16 clean examples and 16 wasteful ones");
    }
}

#[test]
fn a_repeat_sends_one_example_of_each_of_more_sites_than_there_are_lanes() {
    let machine = check_clone(&[[ACCESSES[1], ACCESSES[4]]; 20].concat(), 40, 90, orders().repeated());
    let mut sites: Vec<_> = machine.sent.iter().map(|sent| sent.site).collect();
    sites.sort_unstable();
    assert_eq!(sites, Vec::from_iter(0..40));
}

/// Runs a kernel whose sites have one index into the arrays at `pointers`, two sites for each. Gives its machine.
fn check_peers(pointers: &[u64], orders: Orders, executions: &[Execution]) -> Machine {
    const POINTERS: u64 = 0x60_0000;
    let sites = |index: usize| {
        let first =
            format!("ld.param.u64 %b, [pointers+{}]; cvta.to.global.u64 %b, %b; add.s64 %b, %b, %at;", 8 * index);
        format!("{first} @%p ld.global.u32 %r0, [%b+{}]; add.s64 %b, %b, 64; @%p st.global.u32 [%b], 0;", 32 * index)
    };
    let sites: String = (0..pointers.len()).map(sites).collect();
    let ptx = looping(&[&format!("mov.u32 %r0, 0; .reg .b64 %b; {sites}")], executions.len(), "");
    let clone = clone_of(&ptx.replace("kernel()", "kernel(.param .align 8 .b8 pointers[512])"), 90);
    let mut machine = for_clone(&clone, orders);
    machine.names.insert("pointers", POINTERS);
    machine.write(POINTERS, bytemuck::cast_slice(pointers));
    executions.iter().for_each(|execution| execution.feed(&mut machine));
    machine.launch(&clone.ptx, "kernel", !0);

    let starts = Vec::from_iter((0..).zip(pointers).flat_map(|(index, pointer)| [pointer + 32 * index, pointer + 64]));
    let addresses = |site: u32, execution: &Execution| execution.addresses.map(|at| at + starts[site as usize]);
    for (site, found) in (0..).zip(finish(&mut machine, &clone.counters, &clone.sites)) {
        let mut expected = Figures::default();
        for it in executions {
            expected += cost(&clone.sites, site, Space::Global, it.present & it.on, &addresses(site, it));
        }
        assert_eq!(found, expected, "site {site}");
    }
    for Sent { site, mask, addresses: sent, .. } in &machine.sent {
        let was_made = |it: &Execution| lanes(*mask).all(|lane| addresses(*site, it)[lane] == sent[lane]);
        assert!(executions.iter().any(was_made), "site {site}");
    }
    machine
}

#[test]
fn peers_are_counted_and_sent_as_themselves_wherever_their_arrays_start() {
    let mut random = fastrand::Rng::with_seed(3);
    let executions = Vec::from_iter((0..200).map(|_| Execution::random(&mut random, Space::Global, 4)));
    let measurements = [[0x1000, 0x9000, 0x20], [0x1004, 0x9004, 0x24], [0x1000, 0x9000, 0x24]].map(|pointers| {
        let machine = check_peers(&pointers, orders(), &executions);
        assert!((0..6).all(|site| machine.sent.iter().filter(|sent| sent.site == site).count() == 32));
        machine.calls["op_probe_measure_sectors"]
    });
    assert!(measurements[0].max(measurements[1]) < measurements[2], "{measurements:?}");
    check_peers(&Vec::from_iter((0..40).map(|index| index << 12)), orders().repeated(), &executions[..20]);
}

#[test]
fn repeats_that_share_their_quotas_send_only_what_is_new() {
    let clone = clone_of(&looping(&[ACCESSES[1]], 1, ""), 90);
    let mut machine = for_clone(&clone, orders().repeated().sharing(LASTING_QUOTAS));
    let sent = [4, 8, 4, 64].map(|stride| {
        Execution::evenly(stride).feed(&mut machine);
        machine.launch(&clone.ptx, "kernel", !0);
        machine.sent.len()
    });
    assert_eq!(sent, [0, 1, 1, 1]);
    let figures = finish(&mut machine, &clone.counters, &clone.sites)[0];
    assert_eq!([figures.executions, figures.lines_used], [4, 4 + 8 + 4 + 32]);
}

#[test]
fn a_filter_keeps_its_workgroups_and_no_others() {
    let filter = WorkgroupFilter { start: [1, 0, 1], end: [4, 2, 2], sample_every: 2 };
    let clone = clone_of(&looping(&[ACCESSES[1]], 1, ""), 90);
    let kept = (0..5 * 3 * 3).filter(|flat| {
        let mut machine = for_clone(&clone, Orders::new(1, filter, [5, 3, 3], COUNTERS, COPIES));
        machine.names.extend([("%nctaid.x", 5), ("%nctaid.y", 3)]);
        machine.names.extend([("%ctaid.x", flat % 5), ("%ctaid.y", flat / 5 % 3), ("%ctaid.z", flat / 15)]);
        Execution::evenly(4).feed(&mut machine);
        machine.launch(&clone.ptx, "kernel", !0);
        !machine.sent.is_empty()
    });
    assert_eq!(Vec::from_iter(kept), [16, 18, 22]);
}

#[test]
fn a_cached_copy_takes_the_passes_that_the_hardware_counted() {
    let rows: Vec<_> = include_str!("../../../../assets/nvidia-sm90-cached-copies.csv").lines().skip(1).collect();
    assert!(rows.len() > 50);
    for row in rows {
        let [bytes, sources, destinations, passes, _] = row.split(',').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let copy = format!("ld.local.u32 %r0, [0]; cp.async.ca.shared.global [%r0], [%at], {bytes}");
        let clone = clone_of(&looping(&[&copy], 1, ""), 90);
        let mut machine = for_clone(&clone, orders());
        let offsets = |list: &str| Vec::from_iter(list.split(' ').map(|it| it.parse().unwrap())).try_into().unwrap();
        Execution { addresses: offsets(sources), present: !0, on: !0 }.feed(&mut machine);
        machine.input.push_back(offsets(destinations));
        machine.launch(&clone.ptx, "kernel", !0);
        let conflicts: u64 =
            finish(&mut machine, &clone.counters, &clone.sites).iter().map(|it| it.bank_conflicts).sum();
        assert_eq!((bytes.parse::<u64>().unwrap() / 4 + conflicts).to_string(), passes, "{row}");
    }
}

/// Runs one site `rounds` times with lanes `stride` bytes apart, and then `end`.
fn evenly(access: &str, stride: u64, rounds: usize, end: &str) -> (Machine, Figures) {
    let clone = clone_of(&looping(&[access], rounds, end), 90);
    let mut machine = for_clone(&clone, orders().repeated().sharing(LASTING_QUOTAS));
    // An earlier repeat has found that no clean example is wanted.
    let refused: u32 = crate::device::fill("{{wants_clean}}", &crate::ptx::sums::CONSTANTS, &[]).parse().unwrap();
    machine.write(LASTING_QUOTAS, &refused.to_le_bytes());
    (0..rounds).for_each(|_| Execution::evenly(stride).feed(&mut machine));
    machine.launch(&clone.ptx, "kernel", !0);
    let figures = finish(&mut machine, &clone.counters, &clone.sites)[0];
    (machine, figures)
}

#[test]
fn sums_hold_the_most_waste_and_the_most_shortfall() {
    let figures = |site: usize, stride| {
        let (_, it) = evenly(ACCESSES[site], stride, 300, "");
        [it.executions, it.lines_needed, it.lines_used, it.bank_conflicts].map(|sum| sum as f64 / 300.0)
    };
    assert_eq!(
        [figures(0, 32), figures(2, 0), figures(4, 128)],
        [[1., 1., 32., 0.], [1., 1., 1., 0.], [1., 0., 0., 31.]]
    );
}

#[test]
fn the_usual_accesses_call_nothing() {
    for (site, stride) in [(1, 4), (2, 16), (3, 2), (4, 132), (6, 16), (11, 16)] {
        let (machine, figures) = evenly(ACCESSES[site], stride, 60, "");
        assert!(figures.executions == 60 && machine.calls.is_empty(), "{}: {:?}", ACCESSES[site], machine.calls);
    }
}

#[test]
fn sums_are_stored_whichever_way_their_keeper_leaves() {
    for way in ["ret", "exit", "bra END", "call leave, ()"] {
        let end = format!("mov.u32 %x, %laneid; setp.lt.u32 %p, %x, 3; @%p {way}; mov.u32 %x, 0;");
        assert_eq!(evenly(ACCESSES[1], 4, 5, &end).1.executions, 5, "{way}");
    }
}

#[test]
fn a_patch_counts_as_the_model_does() {
    assert!(check_patch(orders()) > 100);
    assert_eq!(check_patch(orders().repeated()), 5, "one example of each site's waste");
}

/// Gives the number of examples.
fn check_patch(orders: Orders) -> usize {
    const PC: u64 = 0x7000;
    let kinds = [(Space::Global, 4), (Space::Global, 16), (Space::Lds, 2), (Space::Lds, 4), (Space::Lds, 16)];
    let patch = Patch::of_loads(PC, &kinds);
    let call = |(index, &(space, bytes)): (u64, &(Space, u32))| {
        let (shared, key) = (u32::from(space == Space::Lds), PC / 16 + index);
        format!("call patched, ({ORDERS}, {key}, %at, {bytes}, {shared})")
    };
    let calls: Vec<_> = (0..).zip(&kinds).map(call).collect();
    let kernel = looping(&Vec::from_iter(calls.iter().map(String::as_str)), 200, "");
    let ptx = format!(
        "{kernel}\n.func patched(.reg .b64 %op_orders, .reg .b32 %key, .reg .b64 %at, .reg .b32 %bytes, .reg .b32 %shared)
        {{ {} ret; }}",
        Library::new(&patch::device_code(true)).expand("call op_patched, (%key, 1, %at, %bytes, %shared);", ""),
    );

    let ring_bytes = 1 << 16;
    let (rings, tickets, ring_stride) = (RING - u64::from(ring_bytes), RING / 2 * 3, ring_bytes);
    let link =
        Link::new(&Descriptor { rings, tickets, ring_bytes, ring_stride, ring_mask: 1, ..Descriptor::default() });
    let orders = patch.orders(link.halved().direct(1), orders, TABLE);
    let mut machine = machine(bytemuck::bytes_of(&orders), &patch.table);
    let expected = feed(&mut machine, &patch.sites, &kinds.map(|(space, _)| (space, !0)), 200);
    machine.launch(&ptx, "kernel", !0);
    let mut figures = finish(&mut machine, &patch.counters, &patch.sites);
    let head = machine.read(tickets + size_of::<Tickets>() as u64, 8);
    let words = Vec::from_iter((RING..RING + head).step_by(8).map(|at| machine.read(at, 8)));
    let examples = Batch { words: &words, sites: &patch.sites };
    for record in examples.records() {
        let Record::Access(access) = record else { panic!("{record:?}") };
        assert_eq!((access.wave.workgroup, access.wave.compute_unit), ([5, 0, 0], 27));
        let operation = Operation::of(patch.sites.sites[access.site as usize].access().unwrap());
        figures[access.site as usize] += Model::of("sm_90").cost(operation, &access);
    }
    assert_eq!(figures, expected);
    examples.records().count()
}
