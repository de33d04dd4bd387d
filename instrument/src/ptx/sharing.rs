//! Lets the accesses of one stretch share counters and probes, where they are sure to cost the same.
//!
//! Moving every lane by whole sectors, or in shared memory by whole words, changes no count. So accesses that are such
//! a constant apart have one counter. Global accesses that are also two of the kernel's parameters apart, like `x[i]`
//! and `y[i]`, are *peers*: each has its counter, and one probe adds to all if the pointers are whole sectors apart.

use omniprobe_arch::BANK_BYTES;
use omniprobe_transport::{AccessKind, Space};
use rustc_hash::FxHashMap;

use super::abi::{Counter, Counters};
use super::access::Access;
use super::values::{Parameter, Value};
use crate::device::{SECTOR_BYTES, WARP_LANES};

/// Further from its base, an access could be too far from another for the table of sites.
const FURTHEST_OFFSET: u64 = 1 << 30;

/// What an access's registers hold: the base of its address, and its guard with its sense.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub base: Value<'a>,
    pub guard: Option<(Value<'a>, bool)>,
}

/// A probe that counts.
#[derive(Debug)]
pub struct Count<'a> {
    pub access: Access<'a>,
    /// A generic access has two counters: this one for global memory, and the next.
    pub counter: u32,
    /// Their counters are kept in the same register of sums.
    pub peers: Vec<Peer<'a>>,
}

/// Its address is the probe's, less the first of the `parameters`, plus the second and the `distance`.
#[derive(Debug)]
pub struct Peer<'a> {
    pub counter: u32,
    pub parameters: [Parameter<'a>; 2],
    pub distance: i64,
}

/// What decides an access's cost, but for its parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pattern<'a> {
    unknown: u32,
    /// The offset within a sector or a word.
    phase: i64,
    guard: Option<(Value<'a>, bool)>,
    space: Option<Space>,
    /// Sectors do not depend on it.
    kind: Option<(AccessKind, bool)>,
    bytes: u32,
    /// Its site, if it can share nothing.
    alone: Option<u32>,
}

#[derive(Default)]
pub struct Sharing<'a> {
    /// Each with the index of the statement that it precedes.
    pub probes: Vec<(usize, Count<'a>)>,
    /// A counter, and the offset of its first site.
    counters: FxHashMap<(Pattern<'a>, Option<Parameter<'a>>), (usize, i64)>,
    /// The index of a probe that can take peers, its parameter and its offset.
    leaders: FxHashMap<Pattern<'a>, (usize, Parameter<'a>, i64)>,
}

impl<'a> Sharing<'a> {
    pub fn add(&mut self, all: &mut Counters, statement: usize, site: u32, access: Access<'a>, operands: Operands<'a>) {
        let Operands { base: Value { unknown, parameter, constant }, guard } = operands;
        let (offset, space) = (constant.wrapping_add(access.address.offset), access.space);
        let unit = if space == Some(Space::Lds) { BANK_BYTES } else { SECTOR_BYTES };
        let pattern = Pattern {
            unknown,
            phase: offset.rem_euclid(unit.into()),
            guard,
            space,
            kind: (space != Some(Space::Global)).then_some((access.kind, access.is_increment)),
            bytes: access.bytes,
            alone: (access.condition.is_some() || offset.unsigned_abs() >= FURTHEST_OFFSET).then_some(site),
        };
        let spaces = space.map_or(vec![Space::Global, Space::Lds], |space| vec![space]);
        let (counter, origin) = *self.counters.entry((pattern, parameter)).or_insert((all.0.len(), offset));
        if counter == all.0.len() {
            all.0.extend(spaces.iter().map(|&space| Counter::of_accesses(space, access.bytes)));
            let pointer = parameter.filter(|_| space == Some(Space::Global));
            if pointer.and_then(|pointer| self.join(pattern, counter as u32, pointer, offset)).is_none() {
                self.leaders.extend(pointer.map(|pointer| (pattern, (self.probes.len(), pointer, offset))));
                self.probes.push((statement, Count { access, counter: counter as u32, peers: Vec::new() }));
            }
        }
        for counter in &mut all.0[counter..][..spaces.len()] {
            counter.sites.push((site, offset.wrapping_sub(origin) as i32));
        }
    }

    /// Makes `counter` the peer of an earlier probe, if there is one for it.
    fn join(&mut self, pattern: Pattern<'a>, counter: u32, pointer: Parameter<'a>, offset: i64) -> Option<()> {
        let &(index, first_pointer, origin) = self.leaders.get(&pattern)?;
        let (_, leader) = &mut self.probes[index];
        let peer = Peer { counter, parameters: [first_pointer, pointer], distance: offset.wrapping_sub(origin) };
        (leader.counter / WARP_LANES == counter / WARP_LANES).then(|| leader.peers.push(peer))
    }
}

#[cfg(test)]
mod tests {
    use omniprobe_transport::Probes;

    use crate::ptx::plan::{Probe, plan};
    use crate::ptx::{Options, Program, Unit};

    /// How many counters and probes there are if `code` comes before loads from `%a` and `%b`, in a kernel or not.
    fn counters_and_probes(kind: &str, code: &str) -> (usize, usize) {
        let body = format!(
            "(.param .u64 x, .param .align 8 .b8 more[16]) {{
            .reg .pred %p; .reg .b32 %i, %j; .reg .b64 %x, %y, %z, %step, %a, %b;
            ld.param.u64 %x, [x]; ld.param.u64 %y, [more+8]; mov.u32 %i, %tid.x;
            {code}
            ld.global.u32 %j, [%a]; ld.global.u32 %j, [%b]; @%p bra LOOP; }}"
        );
        let caller = if kind == ".entry" { "" } else { ".entry kernel() { call called, (0, 0); }" };
        let name = if kind == ".entry" { "kernel" } else { "called" };
        let module = format!(".version 8.0\n.target sm_90\n{kind} {name}{body}\n{caller}");
        let program = Program::new(vec![Unit::parse(module.as_bytes()).unwrap()]);
        let options = Options { probes: Probes::ACCESSES, count: true, scope: &Default::default(), max_registers: 64 };
        let plan = plan(&program, &program.reach("kernel").unwrap(), &options);
        let probes = plan.probes.iter().flat_map(|function| function.values().flatten());
        (plan.counters.0.len(), probes.filter(|probe| matches!(probe, Probe::Count(_))).count())
    }

    const BOTH_ARRAYS: &str = "mad.wide.s32 %a, %i, 4, %x; mad.wide.s32 %b, %i, 4, %y;";

    #[test]
    fn a_constant_distance_is_found_through_registers() {
        for code in [
            "mad.wide.s32 %a, %i, 4, %x; add.s64 %z, %a, 96; add.s64 %b, %z, -32;",
            "mad.wide.s32 %a, %i, 4, %x; add.s64 %b, %a, 64; LOOP:",
            "add.s64 %z, %x, 64; LOOP: add.s32 %i, %i, 1; mad.wide.s32 %a, %i, 4, %x; mad.wide.s32 %b, %i, 4, %z;",
        ] {
            assert_eq!(counters_and_probes(".entry", code), (1, 1), "{code}");
        }
    }

    #[test]
    fn one_index_into_two_of_a_kernels_arrays_takes_one_probe() {
        let as_nvcc =
            "cvta.to.global.u64 %z, %y; mul.wide.s32 %step, %i, 4; add.s64 %a, %x, %step; add.s64 %b, %step, %z;";
        assert_eq!([BOTH_ARRAYS, as_nvcc].map(|code| counters_and_probes(".entry", code)), [(2, 1); 2]);
        assert_eq!(counters_and_probes(".func", BOTH_ARRAYS), (2, 2));
    }

    #[test]
    fn accesses_that_may_cost_differently_share_nothing() {
        for code in [
            "mad.wide.s32 %a, %i, 4, %x; add.s64 %b, %a, 16;",
            "mad.wide.s32 %a, %i, 4, %x; mad.wide.s32 %b, %i, 8, %y;",
            "mad.wide.s32 %a, %i, 4, %x; mad.wide.u32 %b, %i, 4, %y;",
            "mad.wide.s32 %a, %i, 4, %x; add.s32 %j, %i, 8; mad.wide.s32 %b, %j, 4, %x;",
            "mad.wide.s32 %a, %i, 4, %x; add.s64 %b, %a, %y;",
            "mad.wide.s32 %a, %i, 4, %x; mov.u64 %b, %a; @%p add.s64 %b, %a, 64;",
            "mov.u64 %a, %clock64; mov.u64 %b, %clock64;",
            "mad.wide.s32 %a, %i, 4, %x; add.s64 %b, %a, 64; LOOP: add.s64 %a, %a, 32;",
            "LOOP: mov.u64 %b, %z; ld.local.u64 %a, [0]; mov.u64 %z, %a;",
            "ld.local.u64 %a, [0]; mov.u64 %b, %a; @%p bra LOOP; ld.local.u64 %b, [0]; LOOP:",
        ] {
            assert_eq!(counters_and_probes(".entry", code), (2, 2), "{code}");
        }
    }
}
