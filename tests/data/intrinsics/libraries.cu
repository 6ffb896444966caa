// A kernel for each of the toolkit's libraries of device code.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/pipeline>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>
#include <mma.h>

namespace cg = cooperative_groups;

__global__ void groups(int *v) {
  __shared__ int staged[32];
  const auto block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<32>(block);
  cg::memcpy_async(block, staged, v, sizeof staged);
  cg::wait(block);
  v[0] = cg::reduce(tile, staged[tile.thread_rank()], cg::plus<int>());
  v[1] = cg::inclusive_scan(tile, v[1]) + cg::coalesced_threads().shfl(v[2], 0);
  v[2] = cg::labeled_partition(tile, v[3]).size() + *cg::this_cluster().map_shared_rank(staged, 0);
  cg::this_grid().sync();
}

__global__ void blocks(float *v) {
  using Load = cub::BlockLoad<float, 128, 4, cub::BLOCK_LOAD_VECTORIZE>;
  using Reduce = cub::BlockReduce<float, 128>;
  using Scan = cub::BlockScan<float, 128>;
  __shared__ Reduce::TempStorage sums;
  __shared__ Scan::TempStorage scans;
  float items[4];
  Load().Load(v, items);
  Scan(scans).ExclusiveSum(items, items);
  v[0] = Reduce(sums).Sum(items);
}

__global__ void narrow_floats(__half2 *h, __nv_bfloat16 *b, __nv_fp8_e4m3 *e) {
  __stcs(h, __hfma2(__ldcs(h), h2exp(h[1]), __shfl_xor_sync(~0u, h[2], 1)));
  atomicAdd(b, __hmax(b[1] * b[2], __float2bfloat16(__low2float(h[0]))));
  atomicAdd(h, h[1] + h[2]);
  e[0] = __nv_fp8_e4m3(float(e[1]) + float(b[0]));
}

__global__ void matrices(const __half *a, float *c) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, a, 16);
  load_matrix_sync(right, a, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, 16, mem_row_major);
}

__global__ void asynchronous(int *v) {
  __shared__ int staged[32];
  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(staged, v, sizeof staged, pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  __pipeline_memcpy_async(staged, v, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  cuda::atomic_ref<int, cuda::thread_scope_device>(*v).fetch_add(staged[1]);
}
