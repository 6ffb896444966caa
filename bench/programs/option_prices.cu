// Black and Scholes's price of a call, averaged over a range of volatilities.
#include "host.h"

__device__ float normal_below(float x) { return 0.5 * erfcf(-x * 0.70710678118654752); }

__global__ void option_prices(float *prices, const float *spots, const float *strikes,
                              const float *years, int count, int scenarios, float rate) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float sum = 0;
  for (int k = 0; k < scenarios; k++) {
    float volatility = 0.1 + 0.02 * k, spread = volatility * sqrtf(years[i]);
    float drift = (rate + 0.5 * volatility * volatility) * years[i];
    float d = (logf(spots[i] / strikes[i]) + drift) / spread;
    sum +=
        spots[i] * normal_below(d) - strikes[i] * expf(-rate * years[i]) * normal_below(d - spread);
  }
  prices[i] = sum / scenarios;
}

int main(int argc, char **argv) {
  int count = scaled(4000000, argc, argv), scenarios = 16;
  float rate = 0.03f;
  auto spots = random_values<float>(count, 5, 30), strikes = random_values<float>(count, 5, 30);
  auto years = random_values<float>(count, 0.25, 10);
  float *prices = zeros_on_device<float>(count), *spot = to_device(spots);
  float *strike = to_device(strikes), *term = to_device(years);
  for (int i = 0; i < repeats; i++)
    option_prices<<<blocks_for(count, 128), 128>>>(prices, spot, strike, term, count, scenarios,
                                                   rate);

  return verdict(prices, count, 1e-3, [&](int i) {
    const auto below = [](double x) { return (1 + std::erf(x / std::sqrt(2))) / 2; };
    double sum = 0, discounted = strikes[i] * std::exp(-rate * years[i]);
    for (int k = 0; k < scenarios; k++) {
      double spread = (0.1 + 0.02 * k) * std::sqrt(years[i]);
      double middle = std::log(spots[i] / discounted) / spread;
      sum += spots[i] * below(middle + spread / 2) - discounted * below(middle - spread / 2);
    }
    return sum / scenarios;
  });
}
