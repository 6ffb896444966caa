// Kernels for bench/profile_speed.py: three that use local memory, and three that do not.
#define TILE 16

kernel void product(global float *c, global const float *a, global const float *b, int n) {
  local float left[TILE][TILE], right[TILE][TILE];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int first = 0; first < n; first += TILE) {
    left[y][x] = a[row * n + first + x];
    right[y][x] = b[(first + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void reduce(global float *sums, global const float *in) {
  local float partial[256];
  int t = get_local_id(0);
  partial[t] = in[get_global_id(0)];
  for (int step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < step) partial[t] += partial[t + step];
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}

kernel void transpose(global float *out, global const float *in, int n) {
  local float tile[TILE][TILE + 1];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}

kernel void stencil(global float *out, global const float *in, int n) {
  int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

kernel void escape(global int *trips, int n) {
  float2 c = (float2)(get_global_id(0), get_global_id(1)) * 3 / n - (float2)(2, 1.5f), z = 0;
  int trip = 0;
  for (; trip < 100 && z.x * z.x + z.y * z.y < 4; trip++)
    z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
  trips[get_global_id(1) * n + get_global_id(0)] = trip;
}

kernel void waves(global float *out, global const float *in) {
  float x = in[get_global_id(0)];
  out[get_global_id(0)] = exp(-x) * sin(10 * x) + sqrt(x) * log(1 + x);
}
