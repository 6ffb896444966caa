__kernel void columns(__global float *v) {
  __local float square[32][32], padded[32][33];
  uint x = get_local_id(0), y = get_local_id(1);
  square[x][y] = v[y * 32 + x]; // expect: bank-conflict
  padded[x][y] = v[y * 32 + x]; // clean: bank-conflict uncoalesced
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = square[y][x]; // clean: bank-conflict
  sum *= padded[y][0];      // clean: bank-conflict
  v[y * 32 + x] = sum;
}
__kernel void rows(__global float *out, __global const float *in, __global const int *at, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) {
    sum += in[i * n + k]; // expect: uncoalesced
    sum *= in[k * n + i]; // clean: uncoalesced
  }
  sum += in[at[i] * 64]; // clean: uncoalesced
  sum += dot(vload4(i, in), (float4)(1, 2, 3, 4)); // clean: uncoalesced
  if (get_local_id(0) == 0) out[i * 32] = sum;     // clean: uncoalesced
  out[i * 33 + 1] = sum;                           // expect: uncoalesced
}
