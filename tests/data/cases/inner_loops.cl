// Divisions by a value that a loop leaves alone, and short branches in loops, in each form that has
// a rule. Every kernel takes two divisors, and must give the same bits after each rewrite.
#define EDGES {0, 1, 2, -1, -2, 6, 7, 8, 46340, 65535, 65536, 1 << 30, INT_MAX - 1, INT_MAX, INT_MIN + 1}
#define KEEP(hash) out[get_global_id(0)] = (hash ^ hash >> 24 ^ hash >> 48) & 0xFFFFFF

__kernel void divides_edges(__global float *out, __global const float *in, int a, int b) {
  const int edges[] = EDGES;
  const long wide = (long)a * 100003 + b;
  const uint bits = as_uint(in[get_global_id(0)]) * 2654435761u;
  ulong hash = 0;
  for (int j = 0; j < 30; j++) {
    const int x = j < 15 ? edges[j] : (int)(bits * j) >> j | 1;
    const long y = (long)x * (int)bits;
    hash = hash * 1000003 + (x / a);
    hash = hash * 1000003 + (x % a);
    hash = hash * 1000003 + ((uint)x / b + (uint)x % b);
    hash = hash * 1000003 + (y / wide - y % wide);
    hash = hash * 1000003 + ((ulong)y / (ulong)wide + (ulong)y % a);
  }
  KEEP(hash);
}

int digits(int x, int base) {
  int sum = 0;
  for (int j = 0; j < 5; j++) {
    sum += x % base;
    x /= base;
  }
  return sum;
}

__kernel void divides_in_steps(__global float *out, __global const float *in, int a, int b) {
  ulong hash = digits(get_global_id(0) * 977, b);
  for (int row = 0; row < 3; row++) {
    const int width = (a & 15) + row + 1;
    for (int i = get_global_id(0) - 20; i < 200; i += row * 5 + 1) {
      hash = hash * 31 + i / width / b + i % (b | 1) % width;
      short low = i;
      low %= width;
      if (row > 0) hash += low + i / row;
    }
  }
  KEEP(hash);
}

__kernel void selects(__global float *out, __global const float *in, int a, int b) {
  __local float tile[64];
  const int t = get_local_id(0);
  tile[t] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0, most = -1;
  int count = 0;
  for (int j = -15; j < 15; j++) {
    const int at = t + j * (a & 3);
    if (at >= 0 && at < 63) {
      const float v = tile[at] * 0.5f + tile[at + 1];
      sum += v;
      if (v > most) most = v;
      count++;
    } else
      sum -= 0.25f;
  }
  for (int j = 0; j < 40; j++) {
    const long far = (j + (b & 7)) % 4 ? 1L << 40 : j;
    if (far > 40) continue;
    const float v = in[far];
    count += 2;
    if (v < 0) continue;
    sum = sum * 0.75f + v;
  }
  for (int j = 0; j < 9; j++)
    if (count & 1 << j) sum += tile[j];
  out[get_global_id(0)] = sum + most + count;
}
