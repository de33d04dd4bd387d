use omniprobe_transport::{AccessKind, DEVICE_ABI, Probes, SharedArray};

use super::manifest::{Manifest, Role, Unreadable};
use super::*;
use crate::ir::Module;
use crate::ir::syntax::unquote;
use crate::scope::Scope;

const TILE: &str = include_str!("tile.ll");

fn rewritten(ir: &str, scope: &str) -> Result<Rewritten, ParseError> {
    let scope = &Scope::parse(scope).unwrap();
    rewrite(ir, &Options { clones: &EVERY_CLONE, scope, target: Some("gfx942"), unmerged: Some(ir) })
}

fn stored_manifest(ir: &str, probes: Probes) -> Vec<u8> {
    let module = Module::parse(ir).unwrap();
    unquote(&module.variables[&Role::Manifest.symbol(probes, "tile")].initializer.unwrap()[1..])
}

fn manifest(scope: &str, probes: Probes) -> Manifest {
    Manifest::decode(&stored_manifest(&rewritten(TILE, scope).unwrap().ir, probes)).unwrap()
}

#[test]
fn sites_have_their_place_inline_chain_and_array() {
    let Manifest { table, imports, .. } = manifest("", Probes::ACCESSES);
    let summary = |site: &omniprobe_transport::Site| {
        (site.location.line, site.access().unwrap().kind, site.access().unwrap().bytes)
    };
    let sites: Vec<_> = table.sites.iter().map(summary).collect();
    assert_eq!(sites, [(70000, AccessKind::Read, 8), (4, AccessKind::Write, 4), (5, AccessKind::ReadWrite, 4)]);

    let read = &table.sites[0];
    assert_eq!((&*read.location.file, &*read.location.function), ("/src/caf\\xe9, \"x\".h", "fetch"));
    assert_eq!((&*read.inlined_at[0].file, read.inlined_at[0].line), ("/src/tile.hip", 3));
    let write = table.sites[1].access().unwrap();
    assert_eq!(write.array, Some(SharedArray { name: "rows".into(), bytes: 4224, element_bytes: 4, row_bytes: 132 }));
    assert_eq!(write.ir_bytes, Some(8));
    assert_eq!(Vec::from_iter(table.uncovered.keys()), ["llvm.amdgcn.future.load"]);
    assert_eq!(imports, ["elsewhere"]);
}

#[test]
fn blocks_have_the_lines_of_the_function_that_holds_them() {
    let sites = manifest("", Probes::BLOCKS).table.sites;
    let lines = |site: &omniprobe_transport::Site| {
        (site.block().unwrap().index, site.location.line, site.block().unwrap().end_line)
    };
    assert_eq!(Vec::from_iter(sites.iter().map(lines)), [(0, 3, 4), (1, 5, 5), (2, 6, 6)]);
    assert_eq!(sites[0].block().unwrap().instructions["load"], 2);
}

#[test]
fn the_innermost_line_decides_the_scope() {
    assert_eq!(manifest("tile.hip:3", Probes::ACCESSES).table.sites, []);
    assert_eq!(manifest(":70000", Probes::ACCESSES | Probes::BLOCKS).table.sites.len(), 2);
}

#[test]
fn the_module_is_kept_and_a_second_run_adds_no_clone() {
    let once = rewritten(TILE, "").unwrap().ir;
    let (before, after) = TILE.split_once("@llvm.used").unwrap();
    assert!(once.starts_with(before) && once.contains(&after[after.find('\n').unwrap()..]));
    let functions = |ir: &str| Module::parse(ir).unwrap().functions.len();
    assert_eq!(functions(&rewritten(&once, "").unwrap().ir), functions(&once));
    let host = TILE.replace("amdgcn-amd-amdhsa", "x86_64-linux-gnu");
    assert_eq!(rewritten(&host, "").unwrap().ir, host);
}

#[test]
fn the_triple_alone_may_name_the_gpu() {
    let rewritten = |ir: &str| {
        rewrite(ir, &Options { clones: &EVERY_CLONE, scope: &Scope::default(), target: None, unmerged: None }).unwrap()
    };
    let probes = |ir: &str| -> Vec<String> {
        let calls = |line: &&str| line.contains("call void @__omniprobe_access(") || line.contains("s.getreg");
        rewritten(ir).ir.lines().filter(calls).map(String::from).collect()
    };
    let with_triple = |triple| TILE.replace(" \"target-cpu\"=\"gfx90a\"", "").replace("amdgcn-amd", triple);
    for (triple, gpu) in [
        ("amdgpu9.0a-amd", "gfx90a"),
        ("amdgpu9.42-amd", "gfx942"),
        ("amdgpu9.50-amd", "gfx950"),
        ("amdgpu11.00-amd", "gfx1100"),
    ] {
        let expected = probes(&TILE.replace("gfx90a", gpu));
        assert!(!expected.is_empty());
        assert_eq!(probes(&with_triple(triple)), expected, "{gpu}");
    }
    assert!(rewritten(&with_triple("amdgpu10.10-amd")).warning.unwrap().ends_with("none for gfx1010"));
    assert!(rewritten(&with_triple("amdgpu-amd")).warning.unwrap().starts_with("the IR names no GPU"));
}

#[test]
fn a_manifest_of_a_later_abi_is_refused() {
    let mut bytes = Manifest::default().encode();
    bytes[0] += 1;
    assert_eq!(Manifest::decode(&bytes), Err(Unreadable::Version(DEVICE_ABI + 1)));
}

#[test]
fn clones_of_abi_1_are_found_and_have_no_real_time() {
    let clones = Clones::read(include_bytes!("../../../tests/fixtures/spread.abi1.hsaco"));
    assert_eq!(clones.find("spread", Probes::ACCESSES).unwrap().sites.sites.len(), 2);
    assert!(!clones.have_real_time());
    assert!(Manifest::has_real_time(&Manifest::default().encode()));
}

#[test]
fn mutated_manifests_never_panic() {
    let (mut random, stored) =
        (fastrand::Rng::with_seed(2), stored_manifest(&rewritten(TILE, "").unwrap().ir, Probes::BLOCKS));
    let refused = (0..5000).filter(|_| {
        let mut bytes = stored.clone();
        bytes[random.usize(4..stored.len())] = random.u8(..);
        Manifest::decode(&bytes).is_err()
    });
    assert!(refused.count() > 500);
}

#[test]
fn mutated_ir_is_refused_or_rewritten() {
    let seeds = [TILE, include_str!("../../../tests/programs/instrument/intrinsics.ll")];
    let words: Vec<&str> =
        seeds.iter().flat_map(|seed| seed.split_whitespace()).chain(["4294967295", "-1", "0", "é", "\n"]).collect();
    let mut random = fastrand::Rng::with_seed(3);
    let (mut accepted, mut refused) = (0, 0);
    let rounds = std::env::var("OMNIPROBE_MUTATIONS").map_or(1000, |rounds| rounds.parse().unwrap());
    for _ in 0..rounds {
        let mut parts: Vec<&str> = random.choice(seeds).unwrap().split_inclusive([' ', '(', ')', ',', '.']).collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..parts.len());
            match random.u8(..4) {
                0 => _ = parts.remove(at),
                1 => parts[at] = parts[random.usize(..parts.len())],
                2 => parts[at] = parts[at].get(..random.usize(..=parts[at].len())).unwrap_or(""),
                _ => _ = parts.splice(at..=at, [random.choice(&words).unwrap(), " "]),
            }
        }
        match rewritten(&parts.concat(), "") {
            Ok(_) => accepted += 1,
            Err(_) => refused += 1,
        }
    }
    assert!(accepted > rounds / 5 && refused > rounds / 20, "{accepted} accepted, {refused} refused");
}
