//! Uses everything that `omniprobe-isa` made public in release 0.1. This file is frozen.

use std::fmt::Debug;
use std::fmt::Display;
use std::ops::Range;

use omniprobe_isa as isa;

use crate::AllAutoTraits;

mod address_space {
    use super::*;
    fn map(this: &isa::AddressSpace, start: u64, bytes: u64) { unsafe { isa::AddressSpace::map(this, start, bytes) } }
    fn unmap(this: &isa::AddressSpace, start: u64, bytes: u64) { isa::AddressSpace::unmap(this, start, bytes) }
    fn contains(this: &isa::AddressSpace, start: u64, bytes: u64) -> bool { isa::AddressSpace::contains(this, start, bytes) }
    fn read<const BYTES: usize>(this: &isa::AddressSpace, address: u64) -> Option<[u8; BYTES]> { isa::AddressSpace::read::<BYTES>(this, address) }
    fn traits() { implements!(isa::AddressSpace: Default + AllAutoTraits); }
}

mod access {
    use super::*;
    fn literal(space: isa::Space, kind: isa::AccessKind, bytes: u32, paired: bool, fills_lds: bool) -> isa::Access { isa::Access { space, kind, bytes, paired, fills_lds } }
    fn traits() { implements!(isa::Access: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod access_kind {
    use super::*;
    use isa::AccessKind as It;
    fn exhaustive(it: isa::AccessKind) { match it { It::Read | It::Write | It::Atomic => {} } }
    const _: () = assert!(It::Read as u32 == 0 && It::Write as u32 == 1 && It::Atomic as u32 == 2);
    fn traits() { implements!(isa::AccessKind: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod flow {
    use super::*;
    use isa::Flow as It;
    fn exhaustive(it: isa::Flow) { match it { It::Next | It::Branch(..) | It::Call | It::Jump | It::End => {} } }
    fn variant_branch(field0: i32) -> isa::Flow { It::Branch(field0) }
    fn traits() { implements!(isa::Flow: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod footprint {
    use super::*;
    fn literal<'a>(is_lds: bool, lanes: u64, addresses: &'a [u64; 64]) -> isa::Footprint<'a> { isa::Footprint { is_lds, lanes, addresses } }
    fn traits<'a>() { implements!(isa::Footprint<'a>: AllAutoTraits); }
}

pub mod observer {
    use super::*;
    pub struct Required;
    impl isa::Observer for Required {
        fn id(&self) -> u64 { unreachable!() }
        fn tags(&self, _: u64) -> Range<u32> { unreachable!() }
        fn observe(&mut self, _: u32, _: &isa::Instruction, _: &isa::Wave) { unreachable!() }
    }
    fn id<This: isa::Observer>(this: &This) -> u64 { isa::Observer::id(this) }
    fn tags<This: isa::Observer>(this: &This, pc: u64) -> Range<u32> { isa::Observer::tags(this, pc) }
    fn observe<This: isa::Observer>(this: &mut This, tag: u32, instruction: &isa::Instruction, wave: &isa::Wave) { isa::Observer::observe(this, tag, instruction, wave) }
    fn as_object(_: &dyn isa::Observer) {}
}

mod space {
    use super::*;
    use isa::Space as It;
    fn exhaustive(it: isa::Space) { match it { It::Global | It::Lds | It::Flat | It::Scratch => {} } }
    const _: () = assert!(It::Global as u32 == 0 && It::Lds as u32 == 1 && It::Flat as u32 == 2 && It::Scratch as u32 == 3);
    fn traits() { implements!(isa::Space: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod instruction {
    use super::*;
    fn access(this: &isa::Instruction) -> Option<isa::Access> { isa::Instruction::access(this) }
    fn footprints(this: &isa::Instruction, wave: &isa::Wave, visit: &mut dyn FnMut(isa::Footprint<'_>)) { isa::Instruction::footprints(this, wave, visit) }
    fn flow(this: &isa::Instruction) -> isa::Flow { isa::Instruction::flow(this) }
    fn is_per_lane(this: &isa::Instruction) -> bool { isa::Instruction::is_per_lane(this) }
    fn mnemonic(this: &isa::Instruction) -> &'static str { isa::Instruction::mnemonic(this) }
    fn bytes(this: &isa::Instruction) -> u64 { isa::Instruction::bytes(this) }
    fn traits() { implements!(isa::Instruction: AllAutoTraits); }
}

fn decode(target: isa::Target, code: &[u8]) -> Option<isa::Instruction> { isa::decode(target, code) }

mod cause {
    use super::*;
    use isa::Cause as It;
    fn exhaustive(it: isa::Cause) { match it { It::UnknownInstruction(..) | It::Unmapped(..) | It::MisalignedAtomic(..) | It::StackOverflow(..) | It::Trap | It::Unsupported(..) => {} } }
    fn variant_unknown_instruction(field0: u32, field1: u32) -> isa::Cause { It::UnknownInstruction(field0, field1) }
    fn variant_unmapped(field0: u64) -> isa::Cause { It::Unmapped(field0) }
    fn variant_misaligned_atomic(field0: u64) -> isa::Cause { It::MisalignedAtomic(field0) }
    fn variant_stack_overflow(field0: u32) -> isa::Cause { It::StackOverflow(field0) }
    fn variant_unsupported(field0: &'static str) -> isa::Cause { It::Unsupported(field0) }
    fn traits() { implements!(isa::Cause: Clone + Copy + Debug + PartialEq + Eq + std::error::Error + Display + AllAutoTraits); }
}

mod fault {
    use super::*;
    fn literal(pc: u64, mnemonic: Option<&'static str>, cause: isa::Cause) -> isa::Fault { isa::Fault { pc, mnemonic, cause } }
    fn traits() { implements!(isa::Fault: Debug + AllAutoTraits); }
}

mod interpreter {
    use super::*;
    fn new<'a>(target: isa::Target, memory: &'a isa::AddressSpace) -> isa::Interpreter<'a> { isa::Interpreter::new(target, memory) }
    fn invalidate_code<'a>(this: &mut isa::Interpreter<'a>) { isa::Interpreter::invalidate_code(this) }
    fn run<'a>(this: &mut isa::Interpreter<'a>, wave: &mut isa::Wave, lds: &mut isa::Lds, instructions: u64, observer: Option<&mut dyn isa::Observer>) -> Result<isa::Pause, isa::Fault> { isa::Interpreter::run(this, wave, lds, instructions, observer) }
    fn traits<'a>() { implements!(isa::Interpreter<'a>: AllAutoTraits); }
}

mod pause {
    use super::*;
    use isa::Pause as It;
    fn exhaustive(it: isa::Pause) { match it { It::Preempted | It::Sleep | It::Barrier | It::GridBarrier(..) | It::Interrupt | It::End => {} } }
    fn variant_grid_barrier(field0: u32) -> isa::Pause { It::GridBarrier(field0) }
    fn traits() { implements!(isa::Pause: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

const _: u64 = isa::LDS_APERTURE;

mod lds {
    use super::*;
    fn new(bytes: u32) -> isa::Lds { isa::Lds::new(bytes) }
    fn traits() { implements!(isa::Lds: Default + AllAutoTraits); }
}

const _: u64 = isa::SCRATCH_APERTURE;
const _: [u32; 4] = isa::SCRATCH_DESCRIPTOR;
const _: usize = isa::LANES;

mod wave {
    use super::*;
    fn field_pc(it: &mut isa::Wave, value: u64) { it.pc = value }
    fn field_clock(it: &mut isa::Wave, value: u64) { it.clock = value }
    fn field_hardware_id(it: &mut isa::Wave, value: u32) { it.hardware_id = value }
    fn field_mode(it: &mut isa::Wave, value: u32) { it.mode = value }
    fn start(this: &mut isa::Wave, entry: u64, exec: u64, sgprs: &[u32], v0: &[u32; 64]) { isa::Wave::start(this, entry, exec, sgprs, v0) }
    fn exec(this: &isa::Wave) -> u64 { isa::Wave::exec(this) }
    fn traits() { implements!(isa::Wave: Default + AllAutoTraits); }
}

mod target {
    use super::*;
    use isa::Target as It;
    fn exhaustive(it: isa::Target) { match it { It::Gfx90a | It::Gfx942 => {} } }
    const _: () = assert!(It::Gfx90a as u32 == 0 && It::Gfx942 as u32 == 1);
    fn named(name: &str) -> Option<isa::Target> { isa::Target::named(name) }
    fn name(this: isa::Target) -> &'static str { isa::Target::name(this) }
    fn traits() { implements!(isa::Target: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}
