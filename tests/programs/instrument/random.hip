// Accesses of every width and kind, with seeded random lane patterns and masks.
#include "data.h"

constexpr int WAVES = 64, ROUNDS = 12, LANES = WAVES * 64 * ROUNDS, LDS_BYTES = 16384, GLOBAL_BYTES = 1 << 20;

// Some lanes reach a second buffer, which is too far from the first for an offset.
constexpr int IDLE = -1, FAR = 1 << 30;

template <int BYTES> struct Value;
template <> struct Value<1> { using Type = unsigned char; };
template <> struct Value<2> { using Type = unsigned short; };
template <> struct Value<4> { using Type = unsigned; };
template <> struct Value<8> { using Type = unsigned long long; };
template <> struct Value<12> {
  // Copied member by member, so that its padding is left alone.
  struct alignas(16) Type {
    unsigned x, y, z;
    __device__ Type(const Type &other) { *this = other; }
    __device__ void operator=(const Type &other) {
      unsigned a = other.x, b = other.y, c = other.z;
      x = a, y = b, z = c;
    }
  };
};
template <> struct Value<16> { using Type = unsigned __attribute__((vector_size(16))); };

template <int BYTES> __global__ void touch(const int *offsets, char *near, char *far) {
  using Type = typename Value<BYTES>::Type;
  __shared__ __attribute__((aligned(16))) char lds[LDS_BYTES + 16];
  for (int i = thread(); i < LANES; i += WAVES * 64) {
    int offset = offsets[i];
    if (offset == IDLE) continue;
    Type *global = (Type *)((offset & FAR ? far : near) + offset % FAR), *shared = (Type *)(lds + offset % LDS_BYTES);
    Type old = *shared;
    *shared = *global;
    *global = old;
    if constexpr (BYTES == 4 || BYTES == 8)
      if (offset % BYTES == 0) atomicAdd(shared, atomicAdd(global, 1));
    asm volatile("" ::: "memory");
  }
}

struct Dice {
  unsigned state;
  unsigned below(unsigned limit) { return mix(++state) % limit; }
};

void fill_wave(Dice &dice, int *offsets, int bytes) {
  const int strides[] = {0, 1, 1, 2, 3, 8, 31, 32, 33, 64, -1, -32};
  int unit = dice.below(6) == 0 ? 1 : bytes == 12 ? 16 : bytes, base = 4096 + dice.below(64), stride = strides[dice.below(12)];
  int shape = dice.below(8), row = 2 << dice.below(5), pitch = 1 + dice.below(70), range = 4 << dice.below(12);
  int masking = dice.below(6), from = dice.below(64), to = from + dice.below(64 - from);
  for (int lane = 0; lane < 64; lane++) {
    int element = shape < 3 ? lane * stride : shape == 3 ? lane % row + lane / row * pitch : shape == 4 ? lane / 2 * pitch : dice.below(range);
    bool active = masking < 2 || (masking == 2 ? lane >= from && lane <= to : dice.below(masking == 3 ? 2 : masking == 4 ? 5 : 30) == 0);
    offsets[lane] = active ? (base + element) * unit | (shape == 7 && dice.below(4) == 0 ? FAR : 0) : IDLE;
  }
}

template <int BYTES> void run(char *near, char *far) {
  Dice dice{BYTES << 24};
  Buffer<int> offsets(LANES);
  for (int wave = 0; wave < LANES; wave += 64) fill_wave(dice, &offsets.host[wave], BYTES);
  offsets.upload();
  touch<BYTES><<<WAVES / 2, 128>>>(offsets.device, near, far);
  check(hipDeviceSynchronize());
}

int main() {
  Buffer<char> near(GLOBAL_BYTES);
  char *huge;
  check(hipMalloc(&huge, size_t(5) << 29));
  char *last = huge + (size_t(5) << 29) - GLOBAL_BYTES;
  char *far = std::abs(last - near.device) > std::abs(huge - near.device) ? last : huge;
  run<1>(near.device, far), run<2>(near.device, far), run<4>(near.device, far);
  run<8>(near.device, far), run<12>(near.device, far), run<16>(near.device, far);
  std::puts("random: ok");
}
