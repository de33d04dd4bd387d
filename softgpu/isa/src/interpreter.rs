//! Runs waves: keeps decoded code, and steps through it with the widest SIMD that the CPU has.

use std::collections::hash_map::Entry;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use omniprobe_arch::Architecture;
use rustc_hash::FxHashMap;

use crate::instruction::Operation;
use crate::stop::{Cause, Fault, Pause};
use crate::vector::{self, Workspace};
use crate::{AddressSpace, Instruction, Lds, Observer, Watcher, Wave, matrix, mode};

const LONGEST_INSTRUCTION_DWORDS: u64 = 4;

/// Instructions up to and including the next that can jump, pause or change the mode.
type Block = Box<[Instruction]>;

/// One thread's interpreter.
pub struct Interpreter<'a> {
    architecture: &'a Architecture,
    memory: &'a AddressSpace,
    /// By observer and address. Each observer has copies with its own steps in them, so the others pay nothing.
    blocks: FxHashMap<(u64, u64), Block>,
    /// The same without their vector instructions, for waves that skip those.
    scalar_blocks: FxHashMap<(u64, u64), Block>,
    workspace: Box<Workspace>,
    matrices: matrix::Workspace,
    has_avx2: bool,
    watcher: Option<AssertUnwindSafe<Arc<dyn Watcher>>>,
}

impl<'a> Interpreter<'a> {
    /// `architecture` should be one that [is interpreted](Architecture::is_interpreted). Others have instructions that will fault.
    pub fn for_architecture(architecture: &'a Architecture, memory: &'a AddressSpace) -> Self {
        let has_avx2 =
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
        let (blocks, scalar_blocks, workspace, matrices) = Default::default();
        Self { architecture, memory, blocks, scalar_blocks, workspace, matrices, has_avx2, watcher: None }
    }

    /// Sets who is shown the accesses of the waves that run from now on.
    pub fn set_watcher(&mut self, watcher: Option<Arc<dyn Watcher>>) {
        self.watcher = watcher.map(AssertUnwindSafe);
    }

    /// Forgets decoded code, since other code may now be at its addresses.
    pub fn invalidate_code(&mut self) {
        self.blocks.clear();
        self.scalar_blocks.clear();
    }

    /// Runs `wave` until it pauses, or for a little over `instructions`.
    pub fn run(
        &mut self,
        wave: &mut Wave,
        lds: &mut Lds,
        instructions: u64,
        observer: Option<&mut dyn Observer>,
    ) -> Result<Pause, Fault> {
        mode::check(wave.mode).map_err(|cause| Fault { pc: wave.pc, mnemonic: None, cause })?;
        if self.has_avx2 {
            // SAFETY: the CPU has the features.
            unsafe { self.run_with_avx2(wave, lds, instructions, observer) }
        } else {
            self.run_blocks::<false>(wave, lds, instructions, observer)
        }
    }

    #[target_feature(enable = "avx2,fma")]
    fn run_with_avx2(
        &mut self,
        wave: &mut Wave,
        lds: &mut Lds,
        instructions: u64,
        observer: Option<&mut dyn Observer>,
    ) -> Result<Pause, Fault> {
        self.run_blocks::<true>(wave, lds, instructions, observer)
    }

    #[inline(always)]
    fn run_blocks<const AVX2: bool>(
        &mut self,
        wave: &mut Wave,
        lds: &mut Lds,
        instructions: u64,
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<Pause, Fault> {
        let deadline = wave.clock + instructions;
        let observer_id = observer.as_ref().map_or(0, |observer| observer.id());
        while wave.clock < deadline {
            let blocks = if wave.mode & mode::SKIPS_VECTOR == 0 { &mut self.blocks } else { &mut self.scalar_blocks };
            let block = match blocks.entry((observer_id, wave.pc)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(decode_block(self.architecture, self.memory, wave, observer.as_deref())?)
                }
            };
            for instruction in block {
                let pc = wave.pc;
                wave.pc += instruction.bytes();
                wave.clock += 1;
                let fault = |cause| Fault { pc, mnemonic: Some(instruction.mnemonic()), cause };
                match &instruction.operation {
                    Operation::Nothing => {}
                    Operation::Fence => fence(Ordering::SeqCst),
                    Operation::Scalar(alu) => alu.run(wave),
                    Operation::Vector(alu) => vector::run::<AVX2>(std::slice::from_ref(alu), wave, &mut self.workspace),
                    Operation::Packed(halves) => vector::run::<AVX2>(&**halves, wave, &mut self.workspace),
                    Operation::Matrix(product) => product.run::<AVX2>(wave, &mut self.matrices),
                    Operation::WaveProduct(product) => product.run::<AVX2>(wave, &mut self.matrices),
                    Operation::Uniform(alu) => alu.run_once(wave, &mut self.workspace),
                    Operation::Conversion(conversion) => conversion.run(wave),
                    Operation::Show(tag, shown) => {
                        wave.clock -= 1;
                        observer.iter_mut().for_each(|observer| observer.observe(*tag, shown, wave));
                    }
                    Operation::CrossLane(exchange) => exchange.run(wave),
                    Operation::ScalarMemory(access) => {
                        if let Some(watcher) = &self.watcher {
                            access.show(wave, self.memory, &*watcher.0);
                        }
                        access.run(wave, self.memory).map_err(fault)?;
                    }
                    Operation::VectorMemory(access) => {
                        if let Some(watcher) = &self.watcher {
                            access.show(wave, self.memory, &*watcher.0);
                        }
                        access.run(wave, lds, self.memory).map_err(fault)?;
                    }
                    Operation::Control(control) => {
                        if let Some(pause) = control.run(wave).map_err(fault)? {
                            return Ok(pause);
                        }
                    }
                }
            }
        }
        Ok(Pause::Preempted)
    }
}

/// Reads and decodes the instruction at `pc`.
fn fetch(architecture: &Architecture, memory: &AddressSpace, pc: u64) -> Result<Instruction, Fault> {
    let fault = |cause| Fault { pc, mnemonic: None, cause };
    let words: Vec<[u8; 4]> = (0..LONGEST_INSTRUCTION_DWORDS).map_while(|dword| memory.read(pc + 4 * dword)).collect();
    let word = |index: usize| words.get(index).copied().map(u32::from_le_bytes);
    let unknown = Cause::UnknownInstruction(word(0).ok_or(fault(Cause::Unmapped(pc)))?, word(1).unwrap_or(0));
    Instruction::decode(architecture, words.as_flattened()).ok_or(fault(unknown))
}

/// A bad instruction ends the block before it, so that it faults only if a wave gets there.
#[cold]
fn decode_block(
    architecture: &Architecture,
    memory: &AddressSpace,
    wave: &Wave,
    observer: Option<&dyn Observer>,
) -> Result<Block, Fault> {
    let skips_vector = wave.mode & mode::SKIPS_VECTOR != 0;
    let fetch = |pc| fetch(architecture, memory, pc).map(|it| if skips_vector { it.skipped_if_vector() } else { it });
    let (mut block, mut pc) = (Vec::new(), wave.pc);
    loop {
        let instruction = match fetch(pc) {
            Ok(instruction) => instruction,
            Err(fault) if block.is_empty() => return Err(fault),
            Err(_) => return Ok(block.into()),
        };
        for tag in observer.map_or(0..0, |observer| observer.tags(pc)) {
            block.push(fetch(pc)?.shown(tag));
        }
        pc += instruction.bytes();
        let last = matches!(&instruction.operation, Operation::Control(control) if control.ends_block());
        block.push(instruction);
        if last {
            return Ok(block.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use omniprobe_arch::GFX942;

    use super::*;

    const END: u64 = 0xbf81_0000;

    fn scrambled_wave(seed: u64, entry: u64) -> Wave {
        let (mut wave, mut random) = (Wave::default(), fastrand::Rng::with_seed(seed));
        // Neither half of these is a NaN or an infinity, whose payloads depend on the order of operands.
        let mut dword = || random.u32(..) & 0xbfff_bfff;
        wave.sgprs.fill_with(&mut dword);
        wave.vgprs.iter_mut().for_each(|row| row.fill_with(&mut dword));
        wave.pc = entry;
        wave
    }

    #[test]
    fn a_cpu_without_avx2_gives_the_same_results() {
        let mut code = Box::new([0, END]);
        let (memory, entry) = (AddressSpace::default(), code.as_ptr() as u64);
        // SAFETY: the waves only fetch instructions, and `code` outlives them.
        unsafe { memory.map(entry, 16) };
        let mut compared = 0;
        for opcode in 0..0x400 {
            // VOP3 or VOP3P, from v64, v96 and v128 to v0.
            code[0] = 0xd000_0000 | opcode << 16 | (0x140 | 0x160 << 9 | 0x180 << 18) << 32;
            if Instruction::decode(&GFX942, &std::hint::black_box(&code)[0].to_le_bytes()).is_none() {
                continue;
            }
            let [fast, plain] = [true, false].map(|use_avx2| {
                let (mut interpreter, mut wave) =
                    (Interpreter::for_architecture(&GFX942, &memory), scrambled_wave(opcode, entry));
                interpreter.has_avx2 &= use_avx2;
                assert_eq!(interpreter.run(&mut wave, &mut Lds::default(), 10, None).unwrap(), Pause::End);
                (wave.sgprs, wave.vgprs[..32].iter().map(|row| row.0).collect::<Vec<_>>())
            });
            assert!(fast == plain, "opcode {opcode:#x}");
            compared += 1;
        }
        assert!(compared > 500, "{compared}");
    }
}
