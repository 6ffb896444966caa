// Seismic trace stacking. For each dip, azimuth and time, a thread sums the traces of a gather
// along that plane, and gives their semblance.
#include "host.h"

constexpr int traces = 32, samples = 256;

__global__ void trace_stack(float *semblance, const float *gathers, const float2 *offsets, int dips,
                            int azimuths, int window, float mute) {
  __shared__ float gather[traces][samples];
  __shared__ int shift[traces];
  int time = threadIdx.x, plane = blockIdx.x % (dips * azimuths);
  const float *source = gathers + blockIdx.x / (dips * azimuths) * traces * samples;
  for (int trace = 0; trace < traces; trace++) gather[trace][time] = source[trace * samples + time];
  float slowness = sinf(0.02f * (plane / azimuths)), azimuth = 0.37f * (plane % azimuths);
  float east = slowness * cosf(azimuth), north = slowness * sinf(azimuth);
  if (time < traces) shift[time] = floorf(east * offsets[time].x + north * offsets[time].y + 0.5f);
  __syncthreads();

  float power = 0, energy = 0;
  for (int lag = -window; lag <= window; lag++) {
    float sum = 0;
    for (int trace = 0; trace < traces; trace++) {
      int at = time + lag + shift[trace];
      if (at < 0 || at >= samples) continue;
      float amplitude = gather[trace][at];
      if (fabsf(amplitude) > mute) {
        sum += amplitude;
        energy += amplitude * amplitude;
      }
    }
    power += sum * sum;
  }
  semblance[blockIdx.x * samples + time] = energy > 0 ? power / (traces * energy) : 0;
}

int main(int argc, char **argv) {
  int count = scaled(64, argc, argv), dips = 12, azimuths = 17, window = 5;
  int blocks = count * dips * azimuths;
  float mute = 0.2f;
  auto gathers = random_values<float>(count * traces * samples, -1, 1);
  std::vector<float2> offsets;
  for (int trace = 0; trace < traces; trace++)
    offsets.push_back(make_float2(61.0f * (trace % 8) - 200, 97.0f * (trace / 8) - 150));

  float *semblance = zeros_on_device<float>(blocks * samples), *data = to_device(gathers);
  float2 *places = to_device(offsets);
  for (int i = 0; i < repeats; i++)
    trace_stack<<<blocks, samples>>>(semblance, data, places, dips, azimuths, window, mute);

  return verdict(semblance, blocks * samples, 1e-4, [&](int i) {
    int plane = i / samples % (dips * azimuths), first = i / samples / (dips * azimuths) * traces;
    double slowness = std::sin(0.02 * (plane / azimuths)), azimuth = 0.37 * (plane % azimuths);
    double power = 0, energy = 0;
    for (int time = i % samples - window; time <= i % samples + window; time++) {
      double sum = 0;
      for (int k = 0; k < traces; k++) {
        int at = time + std::lround(slowness * (std::cos(azimuth) * offsets[k].x +
                                                std::sin(azimuth) * offsets[k].y));
        double amplitude = at >= 0 && at < samples ? gathers[(first + k) * samples + at] : 0;
        if (std::fabs(amplitude) > mute) sum += amplitude, energy += amplitude * amplitude;
      }
      power += sum * sum;
    }
    return energy > 0 ? power / (traces * energy) : 0;
  });
}
