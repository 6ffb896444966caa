// An atomic on one of the first `in_table` elements of `array` goes to `table`.
__attribute__((always_inline)) void histogram_add_uint(__local uint *table, size_t in_table,
    volatile __global uint *array, volatile __global uint *at, uint value) {
  if ((size_t)(at - array) < in_table) atomic_add(table + (at - array), value);
  else atomic_add(at, value);
}

// Whether `bytes` at `place` lie outside all numbers from the address `first` to `last`.
__attribute__((always_inline))
bool histogram_misses(size_t place, size_t bytes, size_t first, size_t last) {
  return (place + bytes <= first && place + bytes <= last) ||
        (place >= first + sizeof(long) && place >= last + sizeof(long));
}

// combine atomics in local memory, 256 bins
__kernel void histogram(__global const uchar *pixels, __global uint *counts, int n) {
  // The work-group combines its atomics here.
  const uint rank = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
  const uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);
  __local uint counts_table[256];
  for (uint bin = rank; bin < 256; bin += items) counts_table[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (n == 0) goto flush;
  const size_t counts_bins =
      histogram_misses((size_t)&counts[0], 256 * sizeof counts[0],
                       (size_t)&pixels[(int)get_global_id(0)], (size_t)&pixels[(int)(n - 1)]) ? 256 : 0;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) histogram_add_uint(counts_table, counts_bins, counts, &counts[pixels[i]], 1);
  flush: barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = rank; bin < 256; bin += items)
    if (counts_table[bin] != 0) atomic_add(counts + bin, counts_table[bin]);
}
