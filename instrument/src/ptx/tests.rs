use omniprobe_transport::record::Totals;
use omniprobe_transport::{AccessKind, Batch, Record, Space};

use super::*;

const MODULE: &str = r#"
.version 8.0
.target sm_52
.address_size 64
.global .align 4 .u32 total = 5;
.const .align 4 .b8 weights[8] = {1, 0, 0, 0, 2, 0, 0, 0};
.global .align 1 .b8 $str[2] = {65, 0};
.func (.param .b32 result) helper(.param .b64 from)
{
    .reg .b32 %r<2>; .reg .b64 %rd<2>;
    .loc 1 3 1
    ld.param.u64 %rd1, [from];
    ld.u32 %r1, [%rd1];  // generic
    st.param.b32 [result], %r1;
    ret;
}
.visible .entry kernel(.param .u64 data) .maxnreg 40
{
    .reg .pred %p<2>; .reg .b32 %r<13>; .reg .b64 %rd<4>;
    .shared .align 4 .b8 tile[4096];
    .loc 1 10 5
    ld.param.u64 %rd1, [data];
    mov.u64 %rd2, $str;
    ld.const.u32 %r1, [weights+4];
    .loc 1 11 5
    .loc 2 20 1, function_name $L__info_string0, inlined_at 1 11 5
    .loc 2 30 1, function_name $L__info_string1, inlined_at 2 20 1
    atom.global.add.u32 %r2, [total], %r1;
LOOP:
    .loc 1 12 5
    ld.global.u32 %r3, [%rd1];
    ld.global.u32 %r4, [%rd1+-64];
    ld.global.u32 %r5, [%rd1+4];
    add.s64 %rd1, %rd1, 4;
    ld.global.u32 %r6, [%rd1];
    novel.instruction {%r3, %r4}, -1.5e-3;
    @!%p1 bra LOOP;
    .loc 1 13 5
    mov.u32 %r7, %tid.x; mov.u32 %r8, %tid.y;
    shl.b32 %r9, %r7, 7; mad.lo.s32 %r10, %r8, 4, %r9; mov.u32 %r11, tile; add.s32 %r12, %r11, %r10;
    { .reg .b32 total; mov.b32 total, 0; st.shared.u32 [%r12], total; }
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r1}, %rd1, %rd2, 1, 1, 1, 0, 0;
    { .param .b32 out; call.uni (out), helper, (%rd1); }
    ret;
}
.file 1 "/a \"b\"/k\303\251.cu"
.file 2 "/include/atomic.h"
.section .debug_str { $L__info_string0: .b8 111,0
$L__info_string1: .b8 105,0 }
"#;

fn clone_with(ptx: &[u8], probes: Probes, scope: &str) -> Result<KernelClone, Error> {
    let options = Options { probes, count: true, scope: &Scope::parse(scope).unwrap(), max_registers: 64 };
    Program::new(vec![Unit::parse(ptx)?]).clone_kernel("kernel", &options)
}

fn counting() -> KernelClone {
    clone_with(MODULE.as_bytes(), Probes::ACCESSES, "").unwrap()
}

#[test]
fn sites_have_their_places_and_inline_chains() {
    let sites = counting().sites;
    let lines: Vec<_> = sites.sites.iter().map(|site| site.location.line).collect();
    assert_eq!(lines, [30, 12, 12, 12, 12, 13, 3]);
    let atomic = &sites.sites[0];
    let chain = std::iter::once(&atomic.location).chain(&atomic.inlined_at).map(|place| (&*place.function, place.line));
    assert_eq!(chain.collect::<Vec<_>>(), [("i", 30), ("o", 20), ("kernel", 11)]);
    assert_eq!(atomic.inlined_at[1].file, "/a \"b\"/ké.cu");
    assert_eq!(atomic.access().unwrap().kind, AccessKind::ReadWrite);
    let tile = sites.sites[5].access().unwrap().array.clone().unwrap();
    assert_eq!((&*tile.name, tile.bytes, tile.element_bytes, tile.row_bytes), ("tile", 4096, 4, 128));
    assert_eq!(sites.uncovered.into_iter().collect::<Vec<_>>(), [("wgmma.mma_async".into(), 1)]);
}

#[test]
fn variables_are_shared_and_the_rest_passes_through() {
    let clone = counting();
    assert_eq!((clone.variables, clone.max_registers), (vec!["weights".into(), "total".into()], 40));
    for text in [
        ".target sm_70",
        "ld.global.nc.u32  %r1, [%op_symbol0+4]",
        "$str[2] = {65, 0};",
        "{%r3, %r4}, -1.5e-3;",
        "[%r12], total;",
    ] {
        assert!(clone.ptx.contains(text), "{text}");
    }
}

#[test]
fn accesses_a_whole_number_of_sectors_apart_share_a_counter() {
    let clone = counting();
    let sites: Vec<_> = clone.counters.0.iter().map(|counter| &counter.sites[..]).collect();
    assert_eq!(sites, [&[(0, 0)][..], &[(1, 0), (2, -64)], &[(3, 0), (4, 0)], &[(5, 0)], &[(6, 0)], &[(6, 0)]]);

    let mut sums = vec![0; clone.counters.result_words()];
    sums[3..6].copy_from_slice(&[10, 3, 5]);
    sums[15..].copy_from_slice(&[2, 0, 31]);
    let words = clone.counters.totals(&sums, 0);
    let global = Totals { site: 1, executions: 10, lines_needed: 37, lines_used: 42, ..Totals::default() };
    let shared = Totals { site: 6, space: Space::Lds, executions: 2, bank_conflicts: 31, ..Totals::default() };
    let records: Vec<_> = Batch { words: &words, sites: &clone.sites }.records().collect();
    assert_eq!(records, [global, Totals { site: 2, ..global }, shared].map(Record::Totals));
}

#[test]
fn blocks_start_at_labels_and_after_branches() {
    let sites = clone_with(MODULE.as_bytes(), Probes::BLOCKS, "").unwrap().sites.sites;
    let blocks =
        sites.iter().map(|site| (site.block().unwrap().index, site.location.line, site.block().unwrap().end_line));
    assert_eq!(blocks.collect::<Vec<_>>(), [(0, 10, 11), (1, 12, 12), (2, 13, 13), (0, 3, 3)]);
    assert_eq!(sites[1].block().unwrap().instructions["ld"], 4);
}

#[test]
fn a_scope_takes_in_what_was_inlined_there() {
    let sites = clone_with(MODULE.as_bytes(), Probes::ACCESSES, "ké.cu:11").unwrap().sites.sites;
    assert_eq!(sites.iter().map(|site| site.location.line).collect::<Vec<_>>(), [30]);
}

#[test]
fn function_pointers_are_refused() {
    let refusal = |from, to| clone_with(MODULE.replace(from, to).as_bytes(), Probes::ACCESSES, "").unwrap_err();
    assert_eq!(refusal("helper, (%rd1)", "%rd2, (%rd1), prototype"), Error::IndirectCall);
    assert_eq!(refusal("%rd2, $str", "%rd2, helper"), Error::FunctionAddress("helper".into()));
}

#[test]
fn mutations_never_panic() {
    let mut random = fastrand::Rng::with_seed(4);
    let pieces: Vec<_> =
        MODULE.split_inclusive([' ', ',', '[', ']', '(', ')', ';', '\n', '.']).map(str::as_bytes).collect();
    let mut cloned = 0;
    for _ in 0..1500 {
        let mut mutant = pieces.clone();
        for _ in 0..random.usize(1..6) {
            let extremes: [&[u8]; 6] = [b"", b"\xff\"", b"0", b"99999999999", b"-9223372036854775808", b"/*"];
            let (at, other) = (random.usize(..pieces.len()), pieces[random.usize(..pieces.len())]);
            mutant[at] = if random.bool() { other } else { random.choice(extremes).unwrap() };
        }
        cloned += usize::from(clone_with(&mutant.concat(), Probes::ACCESSES | Probes::BLOCKS, "").is_ok());
    }
    assert!((100..1400).contains(&cloned), "{cloned}");
}

/// The sites of a kernel with this body.
fn sites_of(body: &str) -> Vec<omniprobe_transport::Site> {
    let registers = ".reg .pred %p; .reg .b32 %r<3>; .reg .b64 %rd<2>;";
    let files = ".file 1 \"/a/my k.py\"\n.file 2 \"/triton/standard.py\"\n.file 3 \"/b/x.py\"\n.file 4 \"/c/x.py\"";
    let module = format!(".version 8.0\n.target sm_90\n.entry kernel() {{ {registers}\n{body}\n}}\n{files}");
    clone_with(module.as_bytes(), Probes::ACCESSES, "").unwrap().sites.sites
}

#[test]
fn calls_are_read_from_a_comment_where_nothing_else_has_them() {
    let place = ".loc 2 293 36   // standard.py:293:36 @[ x.py:3 @[ my k.py:7:15 ] ]";
    let sites = sites_of(&format!("{place}\nld.shared.u32 %r1, [%r2];"));
    let calls: Vec<_> = sites[0].inlined_at.iter().map(|call| (&*call.file, call.line, call.column)).collect();
    assert_eq!(calls, [("x.py", 3, 0), ("/a/my k.py", 7, 15)]);
}

#[test]
fn each_byte_of_a_bulk_load_is_counted_once() {
    let copies = |body: &str| -> Vec<_> {
        let sites = sites_of(body).into_iter().map(|site| site.access().unwrap().clone());
        sites.map(|it| format!("{} {:?} {}", it.isa.unwrap().mnemonic, it.kind, it.bytes)).collect()
    };
    let bulk = "mbarrier.arrive.expect_tx.shared.b64 _, [%r2], 4096;
        @%p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r2], [%rd1], %r1, [%r2];
        cp.async.bulk.global.shared::cta.bulk_group [%rd1], [%r2], 512;
        cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%r2], [%r2], 16, [%r2];
        cp.async.bulk.commit_group;";
    assert_eq!(copies(bulk), ["cp.async.bulk Read 0", "cp.async.bulk Write 512"]);
    let tensor =
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%r2], [%rd1, {0}], [%r2];";
    assert_eq!(copies(&[bulk, tensor].concat()), ["mbarrier.expect_tx Read 4096", "cp.async.bulk Write 512"]);
}
