//! The vector ALU. Every opcode is a pure function of one lane, and this module does all that surrounds it: fetching
//! and modifying sources, output modifiers, and writing the active lanes.

pub(crate) mod compare;
pub(crate) mod dpp;
mod float8_table;
mod float_table;
mod integer_table;
pub(crate) mod opcode;
mod overflow;
mod radeon_table;

use crate::lanes::{LANES, Row};
use crate::mode;
use crate::narrow::Half;
use crate::operand::{Operand, Scalar, Type};
use crate::wave::{EXEC, M0, Wave};
use dpp::Dpp;
use opcode::{Lane, Opcode, Results, SOURCES};

/// One vector instruction, or one half of a packed one.
#[derive(Clone)]
pub(crate) struct VectorAlu {
    pub opcode: &'static Opcode,
    pub sources: [Source; SOURCES],
    pub destination: u16,
    pub placement: Placement,
    /// The scalar register that takes a comparison or a carry.
    pub mask_destination: u8,
    pub writes_exec: bool,
    /// What a floating-point result is multiplied by, and whether it is then clamped to [0, 1].
    pub output: Option<(f32, bool)>,
    pub dpp: Option<Box<Dpp>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub operand: Operand,
    pub modifier: Option<Modifier>,
}

impl Source {
    pub const UNUSED: Self = Self { operand: Operand::Scalar(Scalar::Constant(0)), modifier: None };
}

/// Some bits of a dword.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Part {
    pub shift: u8,
    pub bits: u8,
}

impl Part {
    pub const WHOLE: Self = Self { shift: 0, bits: 32 };

    pub fn half(high: bool) -> Self {
        Self { shift: 16 * u8::from(high), bits: 16 }
    }

    pub fn byte(index: u32) -> Self {
        Self { shift: 8 * index as u8, bits: 8 }
    }

    #[inline(always)]
    fn extract(self, dword: u32, signed: bool) -> u32 {
        let top = dword << (32 - self.bits - self.shift);
        if signed { (top as i32 >> (32 - self.bits)) as u32 } else { top >> (32 - self.bits) }
    }
}

/// What is done to a source, in this order. For 64 bits it applies to the high dword.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Modifier {
    /// For a dot product of halves, whether its low and its high half are each taken from the high half.
    pub halves: Option<[bool; 2]>,
    pub part: Part,
    pub signed: bool,
    pub clear: u32,
    pub flip: u32,
    pub half_to_float: bool,
}

impl Modifier {
    pub const NONE: Self =
        Self { halves: None, part: Part::WHOLE, signed: false, clear: 0, flip: 0, half_to_float: false };

    #[inline(always)]
    fn apply(self, row: &mut Row) {
        if let Some([low, high]) = self.halves.map(|halves| halves.map(Part::half)) {
            row.iter_mut().for_each(|dword| *dword = low.extract(*dword, false) | high.extract(*dword, false) << 16);
        }
        for dword in row.iter_mut() {
            *dword = self.part.extract(*dword, self.signed) & !self.clear ^ self.flip;
        }
        if self.half_to_float {
            // `for_each` would be left out of line, and so without AVX2.
            for dword in row.iter_mut() {
                *dword = crate::narrow::half_to_float(*dword).to_bits();
            }
        }
    }
}

/// Where a result goes in its register, and what becomes of the other bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    Whole,
    Padded { part: Part, signed: bool },
    Merged(Part),
}

/// Rows that hold sources and results while an instruction runs.
pub(crate) struct Workspace {
    sources: [[Row; 2]; SOURCES],
    results: [Results; 2],
}

impl Default for Workspace {
    fn default() -> Self {
        Self { sources: [[Row::ZERO; 2]; SOURCES], results: [Results::ZERO; 2] }
    }
}

/// Runs one instruction, or both halves of a packed one.
#[inline(always)]
pub(crate) fn run<const AVX2: bool>(parts: &[VectorAlu], wave: &mut Wave, workspace: &mut Workspace) {
    if wave.mode & (mode::INDEXES_REGISTERS | mode::CLAMPS_OVERFLOW) == 0 {
        run_together::<AVX2, false>(parts, wave, workspace);
    } else {
        run_in_rare_mode::<AVX2>(parts, wave, workspace);
    }
}

#[cold]
#[inline(never)]
fn run_in_rare_mode<const AVX2: bool>(parts: &[VectorAlu], wave: &mut Wave, workspace: &mut Workspace) {
    let indexed: Vec<_>;
    let parts = if wave.mode & mode::INDEXES_REGISTERS != 0 {
        indexed = parts.iter().map(|part| part.indexed(wave.sgpr(M0) as u16)).collect();
        &indexed
    } else {
        parts
    };
    run_together::<AVX2, true>(parts, wave, workspace);
}

/// Computes every result before it writes any.
#[inline(always)]
fn run_together<const AVX2: bool, const RARE_MODE: bool>(
    parts: &[VectorAlu],
    wave: &mut Wave,
    workspace: &mut Workspace,
) {
    let mut active = 0;
    for (part, results) in parts.iter().zip(&mut workspace.results) {
        active = part.compute::<AVX2, RARE_MODE>(wave, wave.lanes(), &mut workspace.sources, results);
    }
    for (part, results) in parts.iter().zip(&mut workspace.results) {
        part.write(wave, results, active);
    }
}

impl VectorAlu {
    /// Works out one lane, whatever `EXEC` is. A value goes to the scalar register `destination`, a verdict to `SCC`.
    #[inline(never)]
    pub fn run_once(&self, wave: &mut Wave, Workspace { sources, results: [results, _] }: &mut Workspace) {
        self.compute::<false, true>(wave, 1, sources, results);
        if self.opcode.gives_mask {
            wave.scc = results.mask[0] != 0;
        } else {
            wave.set_sgpr(self.destination as u8, results.value[0][0]);
        }
    }

    /// The low byte of `m0` is added to the registers that bits 12 to 15 choose: three sources, then the destination.
    fn indexed(&self, m0: u16) -> Self {
        let offset = |register: u16, operand: usize| (register + (m0 >> (12 + operand) & 1) * (m0 & 0xff)) % 512;
        let mut indexed = Self { destination: offset(self.destination, 3), ..self.clone() };
        for (index, source) in indexed.sources.iter_mut().enumerate() {
            if let Operand::Vector(register) = &mut source.operand {
                *register = offset(*register, index);
            }
        }
        indexed
    }

    /// Gives the lanes that are to be written.
    #[inline(always)]
    fn compute<const AVX2: bool, const RARE_MODE: bool>(
        &self,
        wave: &Wave,
        lanes: usize,
        spare: &mut [[Row; 2]; SOURCES],
        results: &mut Results,
    ) -> u64 {
        let mut active = wave.exec();
        let mut rows = [[&Row::ZERO; 2]; SOURCES];
        let mut dpp = self.dpp.as_deref();
        for (((source, &kind), spare), rows) in self.sources.iter().zip(self.opcode.sources).zip(spare).zip(&mut rows) {
            let last = usize::from(kind.is_wide());
            match (source.operand, dpp.take()) {
                (Operand::Vector(register), Some(dpp)) => active = dpp.permute(wave, register, &mut spare[..=last]),
                (Operand::Vector(register), None) => {
                    *rows = [wave.row(register), wave.row(register + 1)];
                    let Some(modifier) = source.modifier else { continue };
                    spare[0] = *rows[last];
                    modifier.apply(&mut spare[0]);
                    rows[last] = &spare[0];
                    continue;
                }
                (Operand::Scalar(scalar), _) if kind == Type::Mask => spare[0] = Row::from_mask(scalar.read(wave)),
                (Operand::Scalar(scalar), _) => {
                    let value = scalar.read(wave);
                    spare[0].fill(value as u32);
                    if kind.is_wide() {
                        spare[1].fill((value >> 32) as u32);
                    }
                }
            }
            if let Some(modifier) = source.modifier {
                modifier.apply(&mut spare[last]);
            }
            *rows = [&spare[0], &spare[1]];
        }
        if AVX2 {
            // SAFETY: only the interpreter's AVX2 entry sets `AVX2`, after it has checked the CPU.
            unsafe { (self.opcode.all_lanes)(&rows, results, lanes) };
        } else {
            (0..lanes).for_each(|lane| (self.opcode.one_lane)(&rows, results, lane));
        }
        if let Some((factor, clamp)) = self.output {
            scale_and_clamp(self.opcode.result, factor.into(), clamp, lanes, results);
        }
        if RARE_MODE && wave.mode & mode::CLAMPS_OVERFLOW != 0 {
            overflow::clamp(self.opcode, &rows, results);
        }
        active
    }

    #[inline(always)]
    fn write(&self, wave: &mut Wave, results: &mut Results, active: u64) {
        if self.opcode.result != Type::None {
            let register = wave.row_mut(self.destination);
            self.placement.place(&mut results.value[0], register);
            register.assign(&results.value[0], active);
            if self.opcode.result.is_wide() {
                wave.row_mut(self.destination + 1).assign(&results.value[1], active);
            }
        }
        if self.opcode.gives_mask {
            let mask = results.mask.as_mask() & active;
            wave.set_mask(self.mask_destination, mask);
            if self.writes_exec {
                wave.set_mask(EXEC, mask);
            }
        }
    }
}

impl Placement {
    #[inline(always)]
    fn place(self, result: &mut Row, old: &Row) {
        match self {
            Self::Whole => {}
            Self::Padded { part, signed } => {
                let low = Part { shift: 0, ..part };
                result.iter_mut().for_each(|dword| *dword = low.extract(*dword, signed) << part.shift);
            }
            Self::Merged(Part { shift, bits }) => {
                let mask = u32::MAX >> (32 - bits) << shift;
                (0..LANES).for_each(|lane| result[lane] = result[lane] << shift & mask | old[lane] & !mask);
            }
        }
    }
}

fn scale_and_clamp(kind: Type, factor: f64, clamp: bool, lanes: usize, results: &mut Results) {
    // A clamped NaN becomes zero.
    let modify = |value: f64| {
        if !clamp {
            value * factor
        } else if value > 0.0 {
            (value * factor).min(1.0)
        } else {
            0.0
        }
    };
    let [low, high] = results.value;
    for lane in 0..lanes {
        match kind {
            Type::F16 => Half(modify(Half::get([&low, &high], lane).0.into()) as f32).put(results, lane),
            Type::F16Pair => {
                <[f32; 2]>::get([&low, &high], lane).map(|half| modify(half.into()) as f32).put(results, lane)
            }
            Type::F32 => (modify(f32::get([&low, &high], lane).into()) as f32).put(results, lane),
            _ => modify(f64::get([&low, &high], lane)).put(results, lane),
        }
    }
}
