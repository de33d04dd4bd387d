// Bulk and tensor copies of known sizes. Needs sm_90.
#include "../../../assets/workloads/portable.h"
#include <cuda.h>
#include <cuda/barrier>
#include <cuda/ptx>

constexpr int BLOCKS = 64, SIDE = 32, TILE = SIDE * SIDE;

// Starts a load of `bytes`, and waits for it.
template <typename F> __device__ void load(int bytes, F start) {
  __shared__ uint64_t barrier;
  using namespace cuda::ptx;
  if (threadIdx.x == 0) {
    mbarrier_init(&barrier, 1);
    fence_proxy_async();
    mbarrier_arrive_expect_tx(sem_release, scope_cta, space_shared, &barrier, bytes);
    start(&barrier);
  }
  __syncthreads();
  while (!mbarrier_try_wait_parity(&barrier, 0)) {}
}

__global__ void bulk(const int *in, int *out, int bytes) {
  __shared__ alignas(128) int tile[TILE];
  using namespace cuda::ptx;
  load(bytes, [&](uint64_t *barrier) { cp_async_bulk(space_cluster, space_global, tile, in + blockIdx.x * TILE, bytes, barrier); });
  if (threadIdx.x == 0) {
    cp_async_bulk(space_global, space_shared, out + blockIdx.x * TILE, tile, uint32_t(sizeof tile));
    cp_async_bulk_commit_group();
    cp_async_bulk_wait_group(n32_t<0>());
  }
}

__global__ void tensor(const __grid_constant__ CUtensorMap map, int *out) {
  __shared__ alignas(128) int tile[TILE];
  using namespace cuda::ptx;
  const int corner[] = {0, int(blockIdx.x) * SIDE};
  load(sizeof tile, [&](uint64_t *barrier) { cp_async_bulk_tensor(space_cluster, space_global, tile, &map, corner, barrier); });
  out[blockIdx.x * TILE + threadIdx.x] = -tile[threadIdx.x];
}

int main() {
  Buffer<int> in(BLOCKS * TILE), out(BLOCKS * TILE);
  for (int i = 0; i < BLOCKS * TILE; i++) in.host[i] = i;
  in.upload();
  bulk<<<BLOCKS, 64>>>(in.device, out.device, 4 * TILE);
  out.expect("bulk", [](int i) { return i; });

  decltype(&cuTensorMapEncodeTiled) encode;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault));
  CUtensorMap map;
  cuuint64_t sizes[] = {SIDE, BLOCKS * SIDE}, strides[] = {4 * SIDE};
  cuuint32_t box[] = {SIDE, SIDE}, steps[] = {1, 1};
  encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, in.device, sizes, strides, box, steps, {}, {}, {}, {});
  tensor<<<BLOCKS, TILE>>>(map, out.device);
  out.expect("tensor", [](int i) { return -i; });
  std::puts("copies: ok");
}
