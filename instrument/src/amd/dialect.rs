//! What each family of AMD GPUs spells in its own way: waits, clocks and a wave's place. Each is a few lines of IR.

use omniprobe_arch::{Architecture, Encoding, Feature};

/// The bits of a [`Feature::ShortCycleCounter`], which wraps in less than a millisecond.
const SHORT_COUNTER_BITS: u32 = 20;

/// Hardware registers.
const HW_ID: usize = 4;
const XCC_ID: usize = 20;
const RADEON_HW_ID: usize = 23;

const WAIT_FOR_ALL: &str = "call void @llvm.amdgcn.s.waitcnt(i32 0)";
/// Stores have a counter of their own, for which there is no intrinsic.
const WAIT_FOR_STORES_TOO: &str = "call void @llvm.amdgcn.s.waitcnt(i32 0)
  call void asm sideeffect \"s_waitcnt_vscnt null, 0x0\", \"\"()";
const WAIT_FOR_EACH: &str = "call void @llvm.amdgcn.s.wait.loadcnt(i16 0)
  call void @llvm.amdgcn.s.wait.storecnt(i16 0)
  call void @llvm.amdgcn.s.wait.dscnt(i16 0)
  call void @llvm.amdgcn.s.wait.kmcnt(i16 0)";

const REAL_TIME_BY_INSTRUCTION: &str = "call i64 @llvm.amdgcn.s.memrealtime()";
/// The number is that of `MSG_RTN_GET_REALTIME`.
const REAL_TIME_BY_MESSAGE: &str = "call i64 @llvm.amdgcn.s.sendmsg.rtn.i64(i32 131)";

const INTRINSICS: [&str; 7] = [
    "i64 @llvm.amdgcn.s.memrealtime()",
    "i64 @llvm.amdgcn.s.sendmsg.rtn.i64(i32)",
    "void @llvm.amdgcn.s.wait.dscnt(i16)",
    "void @llvm.amdgcn.s.wait.kmcnt(i16)",
    "void @llvm.amdgcn.s.wait.loadcnt(i16)",
    "void @llvm.amdgcn.s.wait.storecnt(i16)",
    "void @llvm.amdgcn.s.waitcnt(i32)",
];

pub(super) struct Dialect {
    /// Waits for all of the wave's loads, stores and readings of a clock.
    pub wait: &'static str,
    /// A call that gives the ticks of the real-time clock.
    pub real_time: &'static str,
    /// The bits of a difference between two readings of the cycle counter that count, if not all do.
    pub cycle_mask: Option<u64>,
    /// Gives `%xcc`, `%engine` and `%unit`. A unit's number has its shader array above its four bits.
    pub place: String,
    /// Whether `ds_bpermute_b32` stays within each half of a wave of 64.
    pub permutes_within_halves: bool,
}

impl Dialect {
    pub fn of(gpu: &Architecture) -> Self {
        let (wait, real_time) = match gpu.encoding {
            Encoding::Gfx10 => (WAIT_FOR_STORES_TOO, REAL_TIME_BY_INSTRUCTION),
            Encoding::Gfx11 => (WAIT_FOR_STORES_TOO, REAL_TIME_BY_MESSAGE),
            Encoding::Gfx12 => (WAIT_FOR_EACH, REAL_TIME_BY_MESSAGE),
            _ => (WAIT_FOR_ALL, REAL_TIME_BY_INSTRUCTION),
        };
        Self {
            wait,
            real_time,
            cycle_mask: gpu.has(Feature::ShortCycleCounter).then_some((1 << SHORT_COUNTER_BITS) - 1),
            place: if gpu.has(Feature::WorkgroupProcessors) { radeon_place() } else { gfx9_place(gpu) },
            permutes_within_halves: gpu.has(Feature::HalfWavePermutes),
        }
    }

    /// Declares only the intrinsics that it calls, since an older LLVM lacks those of newer GPUs.
    pub fn declarations(&self) -> String {
        let is_called = |intrinsic: &&str| {
            let callee = intrinsic.split_inclusive('(').next().unwrap_or(intrinsic);
            self.wait.contains(callee) || self.real_time.contains(callee)
        };
        INTRINSICS.into_iter().filter(is_called).flat_map(|intrinsic| ["declare ", intrinsic, "\n"]).collect()
    }
}

/// Reads `bits` bits of a hardware register, from bit `start` on.
fn read(register: usize, start: usize, bits: usize) -> String {
    format!("call i32 @llvm.amdgcn.s.getreg(i32 {})", register | start << 6 | (bits - 1) << 11)
}

fn gfx9_place(gpu: &Architecture) -> String {
    let (xcc, engine_bits) =
        if gpu.has(Feature::SeveralDies) { (read(XCC_ID, 0, 4), 2) } else { ("add i32 0, 0".into(), 3) };
    format!("%engine = {}\n  %unit = {}\n  %xcc = {xcc}", read(HW_ID, 13, engine_bits), read(HW_ID, 8, 5))
}

/// The unit is the workgroup processor, which is also what HIP counts as a multiprocessor.
fn radeon_place() -> String {
    let [processor, array, engine] = [(10, 4), (16, 1), (18, 3)].map(|(start, bits)| read(RADEON_HW_ID, start, bits));
    format!(
        "%engine = {engine}
  %processor = {processor}
  %array = {array}
  %array.bit = shl i32 %array, 4
  %unit = or i32 %processor, %array.bit
  %xcc = add i32 0, 0"
    )
}
