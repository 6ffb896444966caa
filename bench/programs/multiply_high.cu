// Each key is multiplied with a table of 64-bit words, and the high halves are summed.
#include "host.h"

using Word = unsigned long long;

__global__ void multiply_high(Word *sums, const Word *keys, const Word *table, int count,
                              int words) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Word key = keys[i], sum = 0;
  for (int k = 0; k < words; k++) sum += __umul64hi(key, table[k]);
  sums[i] = sum;
}

int main(int argc, char **argv) {
  int count = scaled(1 << 20, argc, argv), words = 512;
  auto keys = random_values<Word>(count, 0, 1.8e19), table = random_values<Word>(words, 0, 1.8e19);
  Word *sums = zeros_on_device<Word>(count), *left = to_device(keys), *right = to_device(table);
  for (int i = 0; i < repeats; i++)
    multiply_high<<<blocks_for(count, 256), 256>>>(sums, left, right, count, words);

  return verdict(sums, count, 0, [&](int i) {
    Word sum = 0;
    for (Word word : table) sum += (unsigned __int128)keys[i] * word >> 64;
    return sum;
  });
}
