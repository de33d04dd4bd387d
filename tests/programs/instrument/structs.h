#pragma once
#include "data.h"

__global__ void four_neighbours(const float *in, float *out) {
  const float *own = in + 4 * thread();
  out[thread()] = own[0] + own[1] + own[2] + own[3];
}

struct Particle {
  float x, y, z, vx, vy, vz, mass;
};

__global__ void move_particles(Particle *particles) {
  Particle &own = particles[thread()];
  own.x += own.vx, own.y += own.vy, own.z += own.vz;
}

template <int WORDS> struct Words {
  float words[WORDS];
};

template <int WORDS> __global__ void copy_structs(const Words<WORDS> *in, Words<WORDS> *out) { out[thread()] = in[thread() ^ 5]; }

template <int WORDS> __global__ void stage_structs(const Words<WORDS> *in, Words<WORDS> *out) {
  __shared__ Words<WORDS> staged[64];
  staged[threadIdx.x] = in[thread()];
  __syncthreads();
  out[thread()] = staged[threadIdx.x ^ 5];
}

struct Pixel {
  unsigned char red, green, blue;
};

__global__ void to_grey(const Pixel *pixels, unsigned char *grey) {
  Pixel own = pixels[thread()];
  grey[thread()] = (own.red + 2 * own.green + own.blue) / 4;
}

struct Order {
  double price;
  int quantity;
  short discount;
  bool cancelled;
};

__global__ void total_orders(const Order *orders, double *totals) {
  const Order &own = orders[thread()];
  totals[thread()] = own.cancelled ? 0 : own.price * own.quantity - own.discount;
}

__global__ void butterflies(const float2 *in, float2 *out) {
  __shared__ float2 points[128];
  int t = threadIdx.x;
  points[t] = in[blockIdx.x * 128 + t], points[t + 64] = in[blockIdx.x * 128 + t + 64];
  for (int span = 1; span < 128; span *= 2) {
    __syncthreads();
    int low = t / span * 2 * span + t % span;
    float2 a = points[low], b = points[low + span];
    points[low] = a + b, points[low + span] = a - b;
  }
  __syncthreads();
  out[blockIdx.x * 128 + t] = points[t], out[blockIdx.x * 128 + t + 64] = points[t + 64];
}

template <int WORDS> void copy_and_stage(const Random<float> &in) {
  Zeros<float> copied(GROUP * WORDS), staged(GROUP * WORDS);
  auto moved = [&](int i) { return in[(i / WORDS ^ 5) * WORDS + i % WORDS]; };
  copy_structs<<<4, 64>>>((const Words<WORDS> *)in.device, (Words<WORDS> *)copied.device);
  copied.expect("copy_structs", moved);
  stage_structs<<<4, 64>>>((const Words<WORDS> *)in.device, (Words<WORDS> *)staged.device);
  staged.expect("stage_structs", moved);
}

inline void structs() {
  Random<float> in(4 * N), particles(7 * GROUP);
  Buffer<float> out(N);
  four_neighbours<<<GROUPS, GROUP>>>(in.device, out.device);
  out.expect("four_neighbours", [&](int i) { return sum(4, [&](int k) { return in[4 * i + k]; }); });
  butterflies<<<N / 256, 64>>>((const float2 *)in.device, (float2 *)out.device);
  out.expect("butterflies", [&](int i) {
    return sum(128, [&](int k) { return in[i / 256 * 256 + 2 * k + i % 2] * (__builtin_parity(k & i / 2) ? -1 : 1); });
  });
  move_particles<<<1, GROUP>>>((Particle *)particles.device);
  particles.expect("move_particles", [&](int i) { return in[i] + (i % 7 < 3 ? in[i + 3] : 0); });
  copy_and_stage<3>(in), copy_and_stage<4>(in), copy_and_stage<5>(in), copy_and_stage<7>(in), copy_and_stage<10>(in);

  Random<unsigned char> pixels(3 * N, 256);
  Buffer<unsigned char> grey(N);
  to_grey<<<GROUPS, GROUP>>>((const Pixel *)pixels.device, grey.device);
  grey.expect("to_grey", [&](int i) { return (pixels[3 * i] + 2 * pixels[3 * i + 1] + pixels[3 * i + 2]) / 4; });

  Buffer<Order> orders(GROUP);
  Buffer<double> totals(GROUP);
  for (int i = 0; i < GROUP; i++) orders.host[i] = {double(i), 3, 1, i % 5 == 0};
  orders.upload();
  total_orders<<<1, GROUP>>>(orders.device, totals.device);
  totals.expect("total_orders", [](int i) { return i % 5 ? 3 * i - 1 : 0; });
}
