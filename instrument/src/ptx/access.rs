//! Which memory an instruction touches.

use omniprobe_transport::{AccessKind, AccessSite, IsaAccess, SiteKind, Space};

use super::statement::{Guard, Instruction};
use super::token::{Binding, Token, constant, type_bytes, vector_length};

/// `base + offset`, where the base is a register or a variable.
#[derive(Clone, Copy, Debug)]
pub struct Address<'a> {
    pub base: Option<Token<'a>>,
    pub offset: i64,
}

/// What a lane needs, beyond the guard, to take part.
#[derive(Clone, Copy, Debug)]
pub enum Condition<'a> {
    LaneBelow(u32),
    NonZero(Token<'a>),
    /// The predicate does not hold.
    Unless(Guard<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub kind: AccessKind,
    pub bytes: u32,
    pub address: Address<'a>,
    pub guard: Option<Guard<'a>>,
    pub condition: Option<Condition<'a>>,
    /// An ordinary `ld` or `st`, which the assembler may merge with its neighbours.
    pub plain: bool,
    /// An atomic in which lanes on one word of shared memory take one pass together. The planner finds these.
    pub is_increment: bool,
}

pub enum Touch<'a> {
    /// Nothing, or only constant or parameter memory.
    Nothing,
    Accesses(Vec<Access<'a>>),
    /// Memory that no probe sees; this names the kind of instruction.
    Uncovered(String),
}

const UNCOVERED: [&str; 25] = [
    "cp.async.bulk.tensor",
    "cp.async.bulk.global",
    "cp.async.bulk.shared",
    "cp.reduce.async.bulk",
    "wgmma.mma_async",
    "wmma.load",
    "wmma.store",
    "tcgen05.mma",
    "tcgen05.cp",
    "mbarrier",
    // It makes an address in another block's shared memory, and a generic access to that is in no space that is probed.
    "mapa",
    "multimem",
    "st.async",
    "st.bulk",
    "red.async",
    "tensormap",
    "tex",
    "tld4",
    "suld",
    "sust",
    "sured",
    "clusterlaunchcontrol.try_cancel",
    "cp.async.mbarrier",
    "ldmatrix.sync.aligned.m16n16",
    "stmatrix.sync.aligned.m16n8",
];

pub fn touch<'a>(instruction: &Instruction<'a>) -> Touch<'a> {
    let is = |prefix: &str| {
        instruction.opcode.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', ':']))
    };
    if let Some(name) = UNCOVERED.into_iter().find(|name| is(name)) {
        return Touch::Uncovered(name.into());
    }
    let operation = instruction.operation();
    let kind = match operation {
        "ld" | "ldu" | "ldmatrix" => AccessKind::Read,
        "st" | "stmatrix" => AccessKind::Write,
        "atom" | "red" => AccessKind::ReadWrite,
        "cp" if is("cp.async.ca") || is("cp.async.cg") => {
            return async_copy(instruction).map_or_else(|| Touch::Uncovered("cp.async".into()), Touch::Accesses);
        }
        _ => return Touch::Nothing,
    };
    let mut space = None;
    for qualifier in instruction.qualifiers() {
        match qualifier {
            "global" => space = Some(Space::Global),
            "shared" | "shared::cta" => space = Some(Space::Lds),
            "shared::cluster" => return Touch::Uncovered(format!("{operation}.{qualifier}")),
            "local" => space = Some(Space::Scratch),
            "const" | "param" | "param::entry" | "param::func" => return Touch::Nothing,
            _ => {}
        }
    }
    let access = single(instruction, kind, space);
    access.map_or_else(|| Touch::Uncovered(instruction.opcode.into()), |access| Touch::Accesses(vec![access]))
}

fn single<'a>(instruction: &Instruction<'a>, kind: AccessKind, space: Option<Space>) -> Option<Access<'a>> {
    let address = instruction.operands().into_iter().find_map(address)?;
    let guard = instruction.guard;
    if instruction.operation().ends_with("matrix") {
        // Eight lanes give the addresses of each matrix's 16-byte rows.
        let matrices = [("x1", 1), ("x2", 2), ("x4", 4)].into_iter().find(|(name, _)| instruction.has(name))?.1;
        let condition = (matrices < 4).then_some(Condition::LaneBelow(8 * matrices));
        return Some(Access { space, kind, bytes: 16, address, guard, condition, plain: false, is_increment: false });
    }
    let bytes =
        instruction.qualifiers().find_map(type_bytes)? * instruction.qualifiers().find_map(vector_length).unwrap_or(1);
    let ordered = ["volatile", "relaxed", "acquire", "release", "mmio"].iter().any(|word| instruction.has(word));
    let plain = kind != AccessKind::ReadWrite && !ordered;
    (bytes <= 32).then_some(Access { space, kind, bytes, address, guard, condition: None, plain, is_increment: false })
}

/// `cp.async [to], [from], size {, source size or ignore-source} {, cache policy}`
fn async_copy<'a>(instruction: &Instruction<'a>) -> Option<Vec<Access<'a>>> {
    let mut operands = instruction.operands();
    if instruction.has("L2::cache_hint") && operands.len() > 3 {
        operands.pop();
    }
    let [to, from, size, rest @ ..] = &operands[..] else { return None };
    let bytes = constant(size).filter(|size| matches!(size, 4 | 8 | 16))? as u32;
    let write = Access {
        space: Some(Space::Lds),
        kind: AccessKind::Write,
        bytes,
        address: address(to)?,
        guard: instruction.guard,
        condition: None,
        plain: false,
        is_increment: false,
    };
    // A lane with nothing to read still writes zeros.
    let condition = match rest.first().copied().unwrap_or(size) {
        literal if constant(literal) == Some(0) => return Some(vec![write]),
        literal if constant(literal).is_some() => None,
        [not @ .., last] if matches!(last.binding, Binding::Register { bits: 1, .. }) => {
            Some(Condition::Unless(Guard { predicate: *last, negated: !not.is_empty() }))
        }
        [size] => Some(Condition::NonZero(*size)),
        _ => return None,
    };
    let read =
        Access { space: Some(Space::Global), kind: AccessKind::Read, address: address(from)?, condition, ..write };
    Some(vec![read, write])
}

/// The site of the conflicts that a `cp.async.ca` has in L1's banks, beyond those of its write.
pub fn cached_copy_site(bytes: u32) -> SiteKind {
    let isa = Some(IsaAccess { mnemonic: IsaAccess::CACHED_COPY.into(), bytes });
    SiteKind::Access(AccessSite { kind: AccessKind::Read, bytes, isa, ..AccessSite::default() })
}

fn address<'a>(operand: &[Token<'a>]) -> Option<Address<'a>> {
    let inside =
        &operand.get(1..operand.iter().position(|token| token.text == "]")?).filter(|_| operand[0].text == "[")?;
    let base = inside.first().copied().filter(Token::is_identifier);
    Some(Address { base, offset: constant(&inside[usize::from(base.is_some())..])? })
}
