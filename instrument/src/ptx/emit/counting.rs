//! Writes the probes that count on the device.

use std::collections::BTreeMap;

use omniprobe_arch::BANK_BYTES;
use omniprobe_transport::{AccessKind, Space};

use crate::device::{self, SECTOR_BYTES, WARP_LANES};
use crate::ptx::abi::{EXAMPLE_FUNCTION, PROBE_PREFIX};
use crate::ptx::access::{Access, Condition};
use crate::ptx::copies::BulkCopy;
use crate::ptx::inline::Library;
use crate::ptx::plan::{Plan, Probe};
use crate::ptx::program::Reach;
use crate::ptx::sharing::{Count, Peer};
use crate::ptx::statement::Statement;
use crate::ptx::sums::CLAIMED;

/// With more, the time to compile the quick probes outweighs what they save.
const MOST_QUICK_COUNTERS: usize = 512;
pub const CACHED_COPY_FUNCTION: &str = "op_probe_cached_copy";

/// How a module counts.
pub struct Counting<'a> {
    library: Library<'a>,
    is_quick: bool,
    has_redux: bool,
    /// Whether a called function can end its thread, and with it the sums of its callers.
    pub calls_may_exit: bool,
}

/// One of the functions of `measure.ptx`.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Sectors,
    Words,
    Banks,
}

impl Method {
    const ALL: [Self; 3] = [Self::Sectors, Self::Words, Self::Banks];

    fn of(access: &Access, space: Space) -> Self {
        let broadcasts = access.kind != AccessKind::ReadWrite || access.is_increment;
        match space {
            Space::Lds if access.bytes <= BANK_BYTES && broadcasts => Self::Words,
            Space::Lds => Self::Banks,
            _ => Self::Sectors,
        }
    }

    fn name(self) -> &'static str {
        ["measure_sectors", "measure_words", "measure_banks"][self as usize]
    }

    /// What it takes after the mask of the lanes that are present.
    fn arguments(self, access: &Access, on: &str, address: &str) -> String {
        let values = [access.bytes, access.kind as u32];
        let more: String = values.iter().take([1, 0, 2][self as usize]).map(|it| format!(", {it}")).collect();
        format!("{on}, {address}{more}")
    }

    fn call(self, arguments: &str) -> String {
        format!("call (%op_one), {PROBE_PREFIX}{}, (%op_word, {arguments});", self.name())
    }
}

pub fn counted<'p, 'a>(probes: &'p BTreeMap<usize, Vec<Probe<'a>>>) -> impl Iterator<Item = (&'p Access<'a>, u32)> {
    probes.values().flatten().filter_map(|probe| match probe {
        Probe::Count(Count { access, counter, .. }) => Some((access, *counter)),
        _ => None,
    })
}

impl<'a> Counting<'a> {
    pub fn new(code: &'a str, reach: &Reach, plan: &Plan, has_redux: bool) -> Self {
        let exits = |statement: &Statement| matches!(statement, Statement::Instruction(it) if it.operation() == "exit");
        Self {
            library: Library::new(code),
            is_quick: plan.counters.0.len() <= MOST_QUICK_COUNTERS,
            has_redux,
            calls_may_exit: reach.functions[1..].iter().any(|function| function.body.iter().any(exits)),
        }
    }

    /// The functions that the probes of `plan` call.
    pub fn functions(&self, plan: &Plan) -> String {
        let is_used = |method: &Method| {
            let spaces = |access: &Access| access.space.map_or([Space::Global, Space::Lds], |space| [space; 2]);
            let mut accesses = plan.probes.iter().flat_map(counted).map(|(access, _)| access);
            accesses.any(|access| spaces(access).iter().any(|&space| Method::of(access, space) == *method))
        };
        let names = Method::ALL.into_iter().filter(is_used).map(Method::name).chain(["tally"]);
        let functions =
            names.map(|name| self.library.callable(&format!("op_{name}"), &format!("{PROBE_PREFIX}{name}")));
        self.library.flattened(EXAMPLE_FUNCTION, EXAMPLE_FUNCTION) + &functions.collect::<String>()
    }

    /// The function that counts cached copies, if `plan` has any.
    pub fn cached_copy_function(&self, plan: &Plan) -> Option<String> {
        let mut probes = plan.probes.iter().flat_map(BTreeMap::values).flatten();
        probes
            .any(|it| matches!(it, Probe::CachedCopy { .. }))
            .then(|| self.library.flattened(CACHED_COPY_FUNCTION, ""))
    }

    pub fn inlined(&self, call: &str) -> String {
        self.library.expand(call, EXAMPLE_FUNCTION)
    }

    pub fn copy(&self, copy: &BulkCopy, counter: u32) -> String {
        let unless = copy.guard.map_or(String::new(), |guard| format!("{} mov.u32 %op_on, 0;", guard.opposite()));
        let call = format!("call op_count_copy, (%op_wave, %op_counters, {counter}, %op_on, {});", copy.size.text);
        format!("selp.u32 %op_on, 1, 0, %op_kept; {unless}\n{}", self.inlined(&call))
    }

    /// Counts an access in `space`. The registers `on` and `address` say whether a lane makes it, and where.
    pub fn probe(&self, count: &Count, space: Space, on: &str, address: &str) -> String {
        let (access, method) = (&count.access, Method::of(&count.access, space));
        let counter = count.counter + u32::from(access.space.is_none() && space == Space::Lds);
        let by_itself = |counter, address: &str| {
            let (sums, form) = (sums_of(counter), device::space_bits(space));
            format!(
                "{{ {}
setp.eq.u32 %op_test, %op_one, 0; @%op_test bra.uni OP_DONE;
call ({sums}), {PROBE_PREFIX}tally, (%op_word, {sums}, %op_wave, {counter}, %op_counters, %op_quotas, %op_one, {form});
setp.lt.u32 %op_test, {sums}, {CLAIMED:#x}; @%op_test bra.uni OP_TALLIED;
xor.b32 {sums}, {sums}, {CLAIMED:#x};
call {EXAMPLE_FUNCTION}, (%op_wave, {counter}, %op_word, {form}, {on}, {address});
OP_TALLIED: }}\n",
                method.call(&method.arguments(access, on, address))
            )
        };
        let of_peer = |&Peer { counter, parameters: [first, own], distance }: &Peer| {
            format!(
                "{{ .reg .b64 %op_peer, %op_first; ld.param.u64 %op_peer, {own}; ld.param.u64 %op_first, {first};
sub.s64 %op_peer, %op_peer, %op_first; add.s64 %op_peer, %op_peer, {distance}; add.s64 %op_peer, %op_peer, {address};
{}}}\n",
                by_itself(counter, "%op_peer")
            )
        };
        let quick =
            if self.is_quick { self.for_whole_warps(count, counter, method, on, address) } else { String::new() };
        let all = by_itself(counter, address) + &count.peers.iter().map(of_peer).collect::<String>();
        format!("{{ activemask.b32 %op_word;\n{quick}OP_TALLY: @!%op_kept bra.uni OP_DONE;\n{all}OP_DONE: }}")
    }

    /// Counts for a probe and all its peers at once, or else leaves for `OP_TALLY`.
    fn for_whole_warps(&self, count: &Count, counter: u32, method: Method, on: &str, address: &str) -> String {
        let Count { access, peers, .. } = count;
        let counters = peers.iter().map(|peer| peer.counter).chain([counter]);
        let keepers = counters.fold(0u32, |keepers, counter| keepers | 1 << (counter % WARP_LANES));
        let add = |name: &str, arguments: &str| {
            let sums = sums_of(counter);
            self.inlined(&format!("call ({sums}), {name}, ({sums}, {keepers:#x}, {arguments});")) + "bra.uni OP_DONE;\n"
        };
        let arguments = method.arguments(access, on, address);
        let usual = match method {
            Method::Sectors => add("op_quick_sectors", &arguments),
            // Lanes of less than a word mostly share theirs.
            Method::Words if access.bytes < BANK_BYTES => add("op_quick_row", &arguments),
            _ if !self.has_redux || access.bytes < BANK_BYTES => String::new(),
            _ => {
                let lanes = if let Some(Condition::LaneBelow(lanes)) = access.condition { lanes } else { WARP_LANES };
                let expected = u32::MAX >> (WARP_LANES - lanes);
                add("op_quick_banks", &format!("{on}, {address}, {}, {expected:#x}", access.bytes.ilog2()))
            }
        };
        let measure = match method {
            // A call would first wait for the loads that are on their way.
            Method::Sectors => self.inlined(&format!("call (%op_one), op_{}, (-1, {arguments});", method.name())),
            _ => method.call(&arguments),
        };
        format!(
            "{} setp.ne.or.u32 %op_test, %op_word, %op_whole, %op_test; @%op_test bra.uni OP_TALLY;
{usual}OP_SLOW:
{measure}
setp.eq.u32 %op_test, %op_one, 0; @%op_test bra.uni OP_DONE;
{}",
            may_differ(peers),
            add("op_quick_tally", "%op_one")
        )
    }
}

/// The register that has `counter`'s sums.
fn sums_of(counter: u32) -> String {
    format!("%op_sums{}", counter / WARP_LANES)
}

/// Sets `%op_test` unless the pointers of all `peers` are whole sectors from their probe's.
fn may_differ(peers: &[Peer]) -> String {
    let add_differing_bits = |Peer { parameters: [first, own], .. }: &Peer| {
        format!(
            "ld.param.u32 %op_a, {first}; ld.param.u32 %op_b, {own}; lop3.b32 %op_bits, %op_bits, %op_a, %op_b, 0xf6;\n"
        )
    };
    format!(
        "{{ .reg .b32 %op_bits, %op_a, %op_b; mov.u32 %op_bits, 0;
{}and.b32 %op_bits, %op_bits, {}; setp.ne.u32 %op_test, %op_bits, 0; }}",
        peers.iter().map(add_differing_bits).collect::<String>(),
        SECTOR_BYTES - 1
    )
}
