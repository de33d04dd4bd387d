//! Where LLVM's releases differ in how they cut accesses into machine instructions.
//!
//! A version number does not tell, because AMD's releases branch off between upstream's and take the number of the next.
//! So the compiler is given a sample to compile.

use omniprobe_arch::Architecture;

/// All that decides which machine instructions an access becomes, and where they reach.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub gpu: &'static Architecture,
    pub back_end: BackEnd,
}

/// How the back end that compiles a module behaves. The default is that of LLVM 17 to 22.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackEnd {
    /// Whether each side of a copy is cut by its own alignment. If not, both are cut by the smaller of the two.
    pub copies_use_own_alignment: bool,
}

impl BackEnd {
    /// LLVM IR whose machine code shows how a back end behaves.
    pub const SAMPLE: &str = "
        declare void @llvm.memcpy.p3.p1.i64(ptr addrspace(3), ptr addrspace(1), i64, i1)
        define void @stage(ptr addrspace(3) %to, ptr addrspace(1) %from) {
          call void @llvm.memcpy.p3.p1.i64(ptr addrspace(3) align 16 %to, ptr addrspace(1) align 4 %from, i64 16, i1 false)
          ret void
        }";

    /// The GPU to compile [`Self::SAMPLE`] for.
    pub const SAMPLE_GPU: &str = omniprobe_arch::GFX90A.name;

    /// The back end that made `assembly` of [`Self::SAMPLE`], with optimisation.
    pub fn from_assembly(assembly: &str) -> Self {
        Self { copies_use_own_alignment: assembly.contains("ds_write_b128") }
    }
}
