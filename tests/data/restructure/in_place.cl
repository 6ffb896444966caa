// Each takes `out`, `in` and a size. Those from `running_sum` on only look as if a move suited them.
#define WIDTH 5
#define min(a, b) a < b ? a : b

// With one buffer, a row holds its own accumulator.
__kernel void row_sums(__global float *out, __global const float *in, int n) {
  const int i = get_global_id(0) + get_global_size(0) * get_global_id(1);
  if (i >= 50) return;
  for (int j = 0; j < n; j++) out[i * 64 + 3] += in[i * 64 + j] * 0.5f;
}

__kernel void columns(__global float *out, __global const float *in, int n) {
  const uint i = get_global_id(0);
  uint j;
  if (i < WIDTH && get_global_id(1) == 0) {
    out[i] = 1;
#pragma unroll 2
    for (j = 0; j < n; ++j) {
      const float x = in[(n - 1 - j) * WIDTH + i];
      out[i] = x > 0 ? out[i] + x : out[i] * x;
    }
  }
}

__kernel void histogram(__global uint *out, __global const uint *in, int n) {
  if (get_global_id(1) > 0) return;
  for (int i = get_global_id(0); i < 60 * n; i += get_global_size(0))
    atomic_inc(&out[in[i] % 300]);
}

__kernel void extremes(__global int *out, __global const int *in, int n) {
  const size_t i = get_global_id(0);
  if (i >= n) return;
  const int v = in[i];
  if (v & 1) atomic_min(out + 1, v); else atomic_min(out + (v >> 3 & 15), v / 2);
}

__kernel void balance(__global int *out, __global const int *in, int n) {
  const int v = in[get_global_id(0)];
  if (v < 0) atomic_sub(out, v >> 12), atomic_dec(out + 2); else atomic_add(out + 9, n);
}

__kernel void transposed(__global float *out, __global const float *in, int n) {
  const int row = get_global_id(0), column = get_global_id(1);
  if (row < n && column < 61) out[row * 61 + column] = in[row * 61 + column] + row - get_global_size(1);
}

__kernel void running_sum(__global float *out, __global const float *in, int n) {
  const int i = get_global_id(0);
  for (int j = 0; j < n; j++) {
    out[i] += in[j];
    out[i] *= in[j + 1];
  }
}

__kernel void gathered(__global int *out, __global const int *in, int n) {
  for (int j = 0; j < n; j++) out[get_global_id(0)] += in[in[j] & 63];
}

__kernel void tickets(__global int *out, __global const int *in, int n) {
  out[1 + get_global_id(0)] = atomic_inc(out);
}

__kernel void read_back(__global int *out, __global const int *in, int n) {
  atomic_inc(out + get_global_id(0));
  out[64 + get_global_id(0)] = in[get_global_id(0)];
}

__kernel void by_group(__global float *out, __global const float *in, int n) {
  out[get_global_id(0) * 61 + get_global_id(1)] = get_local_id(0);
}

__kernel void any_dimension(__global float *out, __global const float *in, int n) {
  out[get_global_id(0) * 61 + get_global_id(1)] = get_global_id(n & 1);
}

__kernel void called(__global int *out, __global const int *in, int n) { atomic_inc(out); }

__kernel void caller(__global int *out, __global const int *in, int n) {
  if (get_global_id(0) < n) called(out, in, n);
}
