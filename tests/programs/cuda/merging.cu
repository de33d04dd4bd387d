// Neighbouring shared accesses that ptxas does and does not merge.
#define KERNEL(name, Type, arrays, writes, sum)    \
  extern "C" __global__ void name(Type *data) {    \
    __shared__ Type arrays;                        \
    int t = threadIdx.x;                           \
    writes;                                        \
    __syncthreads();                               \
    t ^= 8;                                        \
    data[t] = sum;                                 \
  }
#define TWO(a, b) a, b

KERNEL(four, float, s[1024], s[t] = data[0], s[4 * t] + s[4 * t + 1] + s[4 * t + 2] + s[4 * t + 3])
KERNEL(three, float, s[1024], s[t] = data[0], s[4 * t + 3] + s[4 * t + 1] + s[4 * t + 2])
KERNEL(gap, float, s[1024], s[t] = data[0], s[4 * t] + s[4 * t + 2])
KERNEL(pair, float, s[1024], s[2 * t] = data[0]; s[2 * t + 1] = data[1], s[2 * t] + s[2 * t + 1])
KERNEL(unaligned, float, s[1024], s[t] = data[0], s[3 * t] + s[3 * t + 1])
KERNEL(three_stores, float, s[1024], s[4 * t] = data[0]; s[4 * t + 1] = data[1]; s[4 * t + 2] = data[2], s[t])
KERNEL(doubles, double, s[1024], s[t] = data[0], s[2 * t] + s[2 * t + 1])
KERNEL(bytes, char, s[1024], s[t] = data[0], s[4 * t] + s[4 * t + 1] + s[4 * t + 2] + s[4 * t + 3])
KERNEL(after_odd_array, float, TWO(a[33], s[1024]), a[t] = s[t] = data[0], a[t] + s[4 * t] + s[4 * t + 1] + s[4 * t + 2])
KERNEL(interleaved, float, TWO(a[512], s[512]), for (int i = 0; i < 4; i++) a[4 * t + i] = s[4 * t + i] = data[i], a[t] + s[t])
KERNEL(tiles, float, TWO(a[32][32], s[32][32]), a[threadIdx.y][t] = s[threadIdx.y][t] = data[0], ({
  float sum = 0;
  for (int k = 0; k < 32; k++) sum += a[threadIdx.y][k] * s[k][t];
  sum;
}))
