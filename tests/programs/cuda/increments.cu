// Shared atomics that ptxas does and does not turn into ATOMS.POPC.INC.
#define KERNEL(name, Type, atomic)                \
  extern "C" __global__ void name(Type *data) {   \
    __shared__ Type bins[256];                    \
    Type *bin = bins + data[threadIdx.x], old{}; \
    unsigned at = __cvta_generic_to_shared(bin);  \
    atomic;                                       \
    __syncthreads();                              \
    data[threadIdx.x] = bins[threadIdx.x] + old;  \
  }

KERNEL(one, int, atomicAdd(bin, 1))
KERNEL(in_block, unsigned, atomicAdd_block(bin, 1u))
KERNEL(guarded, int, if (data[0] > threadIdx.x) atomicAdd(bin, 1))
KERNEL(used, int, old = atomicAdd(bin, 1))
KERNEL(two, int, atomicAdd(bin, 2))
KERNEL(less, int, atomicSub(bin, 1))
KERNEL(unbounded, unsigned, atomicInc(bin, ~0u))
KERNEL(bounded, unsigned, atomicInc(bin, 99u))
KERNEL(wide, unsigned long long, atomicAdd(bin, 1ull))
KERNEL(reduction, int, asm volatile("red.shared.add.u32 [%0], 1;" ::"r"(at)))
KERNEL(with_sign, int, asm volatile("red.shared.add.s32 [%0], 1;" ::"r"(at)))
KERNEL(in_register, int, asm volatile("{ .reg .b32 a, b; mov.u32 a, 1; atom.shared.add.u32 b, [%0], a; }" ::"r"(at)))
