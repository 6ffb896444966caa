// Polynomial fingerprint, modulo a prime, of every window of a text, for finding repeated passages.
// other size: 5000011 37 4294967291
// result: u32
// kind: 5
#include "case.h"

typedef unsigned long long u64;

struct PolynomialHash {
  unsigned base, prime;
  __device__ unsigned operator()(unsigned h, unsigned char next) const {
    return ((u64)h * base + next) % prime;
  }
};

template <class Hash>
__global__ void fingerprint(const unsigned char *text, long windows, int width, Hash extend,
                            unsigned *prints) {
  long start = blockIdx.x * (long)blockDim.x + threadIdx.x;
  if (start >= windows) return;
  unsigned h = 0;
  for (int k = 0; k != width; k++) h = extend(h, text[start + k]);
  prints[start] = h;
}

int main(int argc, char **argv) {
  long windows = arg(argc, argv, 1, 8000000);
  int width = arg(argc, argv, 2, 48);
  unsigned prime = arg(argc, argv, 3, 2147483629);
  unsigned char *d_text = upload(random_ints<unsigned char>(windows + width - 1, 32, 126));
  unsigned *d_prints = device_zeros<unsigned>(windows);

  PolynomialHash hash = {lcg() % prime, prime};
  const int threads = 192;
  fingerprint<<<(windows + threads - 1) / threads, threads>>>(d_text, windows, width, hash,
                                                              d_prints);
  report(download(d_prints, windows));
  return 0;
}
