// let ptxas spill to shared memory
__global__ void __launch_bounds__(256) negate(float *v) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900 && defined(__NVCC__) && __CUDACC_VER_MAJOR__ >= 13 && \
    !defined(__CUDACC_DEBUG__) && !defined(__CUDACC_RDC__) && !defined(__CUDACC_EWP__)
  asm volatile(".pragma \"enable_smem_spilling\";");
#endif
  v[threadIdx.x] = -v[threadIdx.x];
}
