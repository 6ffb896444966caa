// Each kernel takes (out, in, n). A comment names a line for the tests, which give its counts.
kernel void mixed(global float *out, global const float *in, int n) {
  local float tile[4096];
  int t = get_local_id(0);
  for (int i = t; i < 4096; i += get_local_size(0)) tile[i] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = tile[t * n];                                       // strided
  sum += in[get_global_id(0) * n];                               // gathered
  out[t] = sum;
  if (t < 32)                                                    // half
    out[t + 128] = sum;                                          // first lanes
}

kernel void faults(global float *out, global const float *in, int n) {
  local float tile[128];
  int t = get_local_id(0);
  tile[t] = in[t];
  if (n != 1 && (n != 2 || t < 100))
    barrier(CLK_LOCAL_MEM_FENCE);                                // missed
  out[n == 3 ? 65536 : t] = tile[127 - t];                       // last
}
