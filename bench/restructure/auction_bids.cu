// Rounds of an auction: each bidder picks the first lot with the best surplus, and every bid raises
// that lot's price.
// other size: 1777 3001 5
// result: i32
// kind: 1
#include "case.h"

constexpr unsigned kBlock = 64;

template <typename T>
__global__ void choose_lot(const T *__restrict__ worth, const T *__restrict__ price,
                           unsigned bidders, unsigned lots, int *__restrict__ choice,
                           T *__restrict__ surplus) {
  const unsigned b = threadIdx.x + kBlock * blockIdx.x;
  if (b >= bidders) return;
  worth += static_cast<size_t>(b) * lots;
  T best = 0;
  int where = -1; // no lot is worth its price
  for (unsigned k = 0; k < lots; ++k) {
    const T gain = worth[k] - price[k];
    if (gain > best) {
      best = gain;
      where = k;
    }
  }
  choice[b] = where;
  surplus[b] = best;
}

__global__ void raise_prices(const int *choice, unsigned bidders, int step, int *price) {
  const unsigned b = threadIdx.x + kBlock * blockIdx.x;
  if (b < bidders && choice[b] >= 0) atomicAdd(price + choice[b], step);
}

int main(int argc, char **argv) {
  const unsigned bidders = arg(argc, argv, 1, 2048), lots = arg(argc, argv, 2, 4096);
  const int rounds = arg(argc, argv, 3, 8);
  int *d_worth = upload(random_ints<int>((size_t)bidders * lots, 0, 999));
  int *d_price = upload(random_ints<int>(lots, 100, 110));
  int *d_choice = device_zeros<int>(bidders), *d_surplus = device_zeros<int>(bidders);

  const unsigned grid = (bidders - 1) / kBlock + 1;
  for (int r = 0; r < rounds; ++r) {
    choose_lot<int><<<grid, kBlock>>>(d_worth, d_price, bidders, lots, d_choice, d_surplus);
    raise_prices<<<grid, kBlock>>>(d_choice, bidders, 3, d_price);
  }
  std::vector<int> out = download(d_choice, bidders);
  append(out, download(d_surplus, bidders));
  append(out, download(d_price, lots));
  report(out);
  return 0;
}
