// Counts the bits in which a received stream differs from the sent one, at each trial delay in
// words.
// other size: 5000011 11
// result: u32
// kind: 7
#include "case.h"
#include <cub/block/block_reduce.cuh>

template <int THREADS>
__global__ void count_errors(const unsigned *__restrict__ sent,
                             const unsigned *__restrict__ received, int words, unsigned *errors) {
  typedef cub::BlockReduce<unsigned, THREADS> BlockReduce;
  __shared__ typename BlockReduce::TempStorage temp;
  const int first = blockIdx.x * THREADS + threadIdx.x, stride = gridDim.x * THREADS;
  unsigned wrong = 0;
  for (int i = first; i < words; i += stride) wrong += __popc(sent[i] ^ received[i]);
  wrong = BlockReduce(temp).Sum(wrong);
  if (threadIdx.x == 0) atomicAdd(errors, wrong);
}

int main(int argc, char **argv) {
  int words = arg(argc, argv, 1, 8000000), delays = arg(argc, argv, 2, 16);
  unsigned *d_sent = upload(random_ints<unsigned>(words, 0, UINT_MAX));
  unsigned *d_received = upload(random_ints<unsigned>(words + delays, 0, UINT_MAX));
  unsigned *d_errors = device_zeros<unsigned>(delays);

  int multiprocessors;
  CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  for (int d = 0; d < delays; d++)
    count_errors<64><<<multiprocessors, 64>>>(d_sent, d_received + d, words, d_errors + d);
  report(download(d_errors, delays));
  return 0;
}
