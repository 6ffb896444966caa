kernel void product(global float *c, global const float *a, global const float *b) {
  local float left[16][16], right[16][16];
  const int y = get_local_id(1), x = get_local_id(0), side = get_global_size(0);
  const int row = get_global_id(1), column = get_global_id(0);
  float sum = 0;
  for (int start = 0; start < side; start += 16) {
    left[y][x] = a[row * side + start + x];
    right[y][x] = b[(start + y) * side + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * side + column] = sum;
}

kernel void reduction(global float *sums, global const float *terms) {
  local float part[256];
  const int x = get_local_id(0);
  part[x] = terms[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = 128; reach > 0; reach /= 2) {
    if (x < reach) part[x] += part[x + reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (x == 0) sums[get_group_id(0)] = part[0];
}

kernel void bodies(global float4 *pulls, global const float4 *positions) {
  local float4 near[256];
  const int i = get_global_id(0), count = get_global_size(0);
  const float4 own = positions[i];
  float x = 0, y = 0, z = 0;
  for (int start = 0; start < count; start += 256) {
    near[get_local_id(0)] = positions[start + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 256; j++) {
      const float4 other = near[j];
      const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
      const float inverse = native_rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
      const float pull = other.w * inverse * inverse * inverse;
      x += dx * pull;
      y += dy * pull;
      z += dz * pull;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  pulls[i] = (float4)(x, y, z, 0);
}
