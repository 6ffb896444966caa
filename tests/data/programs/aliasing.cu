// A sum that stays in memory, since it might be one of its own terms. With `same`, it is.
#include <string>
#include <vector>

constexpr int threads = 1024, terms = 2048;

__global__ void k(unsigned *sums, const unsigned *values) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int term = 0; term < terms; term++) sums[i] += values[term * threads + i];
}

unsigned *ones(const std::string &kind) {
  std::vector<unsigned> host(threads * terms, 1);
  unsigned *memory = nullptr;
  size_t bytes = host.size() * sizeof host[0];
  kind == "managed"  ? cudaMallocManaged(&memory, bytes)
  : kind == "pooled" ? cudaMallocAsync(&memory, bytes, 0)
                     : cudaMalloc(&memory, bytes);
  cudaMemcpy(memory, host.data(), bytes, cudaMemcpyDefault);
  return memory;
}

void add(unsigned *sums, const unsigned *values) { k<<<threads / 32, 32>>>(sums, values); }

int main(int argc, char **argv) {
  std::string kind = argc > 1 ? argv[1] : "plain";
  unsigned *values = ones(kind), *sums = kind == "same" ? values + 100 * threads : ones(kind);
  add(sums, values);
  unsigned sum = 0;
  cudaMemcpy(&sum, sums, sizeof sum, cudaMemcpyDefault);
  return sum == (kind == "same" ? terms + 101 : terms + 1) ? 0 : 1;
}
