// target: sm_90a
// follow "`__launch_bounds__(256, 1)`": void split_roles( => void __launch_bounds__(256, 1) split_roles(
__global__ void split_roles(const float *in, float *out) {
  __shared__ float box[128];
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;"); // expect: cap-ignored
    box[threadIdx.x] = in[threadIdx.x];
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
  }
  __syncthreads();
  out[threadIdx.x] = box[threadIdx.x & 127];
}
__global__ void __launch_bounds__(256, 1) bounded_roles(float *out) {
  if (threadIdx.x < 128) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;"); // clean: cap-ignored
  out[threadIdx.x] = 1;
}

#define PRODUCT(d, a, b) asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;" : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "l"(a), "l"(b))
#define FENCE asm volatile("wgmma.fence.sync.aligned;" ::: "memory")
#define WAIT asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory")
// follow "only before `wgmma.fence`": sum.x *= by; => ;
__global__ void __launch_bounds__(128) touches(float4 *out, unsigned long a, unsigned long b, float by) {
  float4 sum = out[threadIdx.x];
  FENCE;
  PRODUCT(sum, a, b); // expect: ptxas-advice
  sum.x *= by;
  PRODUCT(sum, b, a);
  WAIT;
  out[threadIdx.x] = sum;
}
__global__ void __launch_bounds__(128) pipelined(float4 *out, unsigned long a, unsigned long b) {
  float4 sum = out[threadIdx.x];
  FENCE;
  PRODUCT(sum, a, b); // clean: ptxas-advice
  PRODUCT(sum, b, a);
  WAIT;
  out[threadIdx.x] = sum;
}
