__global__ void columns(float *v) {
  __shared__ float square[32][32], padded[32][33];
  __shared__ double wide[1024];
  __shared__ float4 quads[256];
  int x = threadIdx.x, y = threadIdx.y;
  square[x][y] = v[y * 32 + x]; // expect: bank-conflict
  padded[x][y] = v[y * 32 + x]; // clean: bank-conflict uncoalesced
  wide[y * 32 + x] = x;         // clean: bank-conflict
  quads[x] = make_float4(x, y, 1, 2); // clean: bank-conflict
  __syncthreads();
  float sum = square[y][0];     // clean: bank-conflict
  sum += padded[y][x / 2];      // clean: bank-conflict
  sum += wide[x * 16];          // expect: bank-conflict
  sum += quads[x ^ 1].x + quads[x ^ 1].y + quads[x ^ 1].z + quads[x ^ 1].w; // clean: bank-conflict
  sum += square[(int)sum & 31][0]; // clean: bank-conflict
  if (x == 3) sum += square[x][1]; // clean: bank-conflict
  v[y * 32 + x] = sum;
}
__global__ void interleaved(float *v) {
  extern __shared__ float s[];
  s[threadIdx.x] = v[threadIdx.x];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    unsigned at = 2 * step * threadIdx.x;
    if (at < blockDim.x) s[at] += s[at + step]; // expect: bank-conflict
  }
  v[0] = s[0];
}
__global__ void small_tile(float *v) {
  __shared__ float tile[16][17], pairs[512];
  tile[threadIdx.y][threadIdx.x] = v[threadIdx.y * 16 + threadIdx.x]; // clean: bank-conflict uncoalesced
  pairs[2 * (threadIdx.y * 16 + threadIdx.x)] = 1;                    // expect: bank-conflict
  __syncthreads();
  v[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y] + pairs[0]; // clean: bank-conflict
}
void launch(float *v) { small_tile<<<1, dim3(16, 16)>>>(v); }
struct Body { float place[3], speed[3], mass, charge; };
__global__ void rows(float *out, const float *in, const Body *bodies, const int *at, int n, int incx) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) {
    sum += in[i * n + k]; // expect: uncoalesced
    sum *= in[k * n + i]; // clean: uncoalesced
  }
  sum += bodies[i].mass;  // expect: uncoalesced
  sum += in[at[i] * 64];  // clean: uncoalesced
  sum += in[i * incx];    // clean: uncoalesced
  sum += in[i / 32 * 64]; // clean: uncoalesced
  sum += ((const float4 *)in)[i].x * ((const float4 *)in)[i].y * ((const float4 *)in)[i].z * ((const float4 *)in)[i].w; // clean: uncoalesced
  if (i % 32 == 0) out[i * 32] = sum; // clean: uncoalesced
  if (i == n / 2) out[i * 64] = sum;  // clean: uncoalesced
  out[i * 33 + 1] = sum;              // expect: uncoalesced
}
__global__ void silenced(float *v) {
  v[threadIdx.x * 32] = 1; // spillway: ignore uncoalesced // clean: uncoalesced
  // Spillway: IGNORE spill, uncoalesced
  v[threadIdx.x * 64 + 1] = 2; // clean: uncoalesced
  v[threadIdx.x * 96 + 2] = 3; /* spillway: ignore spill */ // expect: uncoalesced
}
