// Monte Carlo price and exercise probability of a European call at several strikes. Changed: each
// block sums its payoffs and its count and makes one atomic for each; reorders float sums. other
// size: 777781 3 result: f64 kind: 2
#include "case.h"
#define BLOCK_SIZE 256

struct Market {
  double spot, drift, volatility;
};
struct Tally {
  double payoff;
  unsigned long long exercised;
};

__device__ double gaussian(unsigned path) {
  unsigned h = (path + 1u) * 2654435761u;
  h = (h ^ h >> 15) * 2246822519u;
  h ^= h >> 13;
  return normcdfinv((h + 0.5) / 4294967296.0);
}

__global__ void simulate(Market m, double strike, unsigned paths, Tally *tally) {
  __shared__ double warp_payoff[BLOCK_SIZE / 32];
  unsigned p = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  double payoff = 0.0;
  bool exercised = false;
  if (p < paths) {
    double price = m.spot * exp(m.drift + m.volatility * gaussian(p));
    if (price > strike) payoff = price - strike, exercised = true;
  }
  for (int d = 16; d > 0; d /= 2) payoff += __shfl_down_sync(0xffffffffu, payoff, d);
  if (threadIdx.x % 32 == 0) warp_payoff[threadIdx.x / 32] = payoff;
  int count = __syncthreads_count(exercised);
  if (threadIdx.x == 0 && count > 0) {
    for (int w = 1; w < BLOCK_SIZE / 32; w++) payoff += warp_payoff[w];
    atomicAdd(&tally->payoff, payoff);
    atomicAdd(&tally->exercised, (unsigned long long)count);
  }
}

int main(int argc, char **argv) {
  unsigned paths = arg(argc, argv, 1, 1 << 20);
  int strikes = arg(argc, argv, 2, 5);
  Market market = {10.0, 0.01, 0.25};
  Tally *d_tally = device_zeros<Tally>(strikes);

  for (int k = 0; k < strikes; k++)
    simulate<<<(paths + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE>>>(market, 9.0 + 0.5 * k, paths,
                                                                    &d_tally[k]);

  std::vector<double> out;
  for (const Tally &t : download(d_tally, strikes)) {
    out.push_back(t.payoff / paths);
    out.push_back((double)t.exercised / paths);
  }
  report(out);
  return 0;
}
