#include "moves/dialect.h"

#include <fmt/format.h>

namespace spillway {
namespace {

// HIP has no `__trap()`, and for gfx11 Clang 22 crashes on most kernels that start with
// `__builtin_trap()`.
constexpr Dialect cuda{.name = "CUDA",
                       .inline_function = "static __device__ __forceinline__",
                       .no_alias = "__restrict__",
                       .shared = "__shared__",
                       .static_shared_bytes = 48 << 10,
                       .widest_unsigned = "unsigned long long",
                       .multiply_high = {"__umulhi", "__umul64hi"},
                       .thread_in_block =
                           "threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)",
                       .threads_in_block = "blockDim.x * blockDim.y * blockDim.z",
                       .sizes = {"blockDim.{1}", "gridDim.{1}", "gridDim.{1}"},
                       .trap = "{ /* fail the launch */ *(volatile int *)0 = 0; return; }"};

constexpr Dialect opencl{
    .name = "OpenCL",
    .has_overloads = false,
    .inline_function = "__attribute__((always_inline))", // OpenCL C 1.1 has no `static`
    .no_alias = "restrict",
    .shared = "__local",
    .static_shared_bytes = 32 << 10,
    .widest_unsigned = "unsigned long",
    .multiply_high = {"mul_hi", "mul_hi"},
    .thread_in_block = "get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) "
                       "* get_local_id(2))",
    .threads_in_block = "get_local_size(0) * get_local_size(1) * get_local_size(2)",
    .sizes = {"get_local_size({0})", "get_num_groups({0})", "get_global_size({0})"},
    .trap = "{ /* fail the launch */ *(volatile __global int *)0 = 0; return; }"};

constexpr Dialect amp{.name = "C++ AMP",
                      .static_shared_bytes = 48 << 10,
                      .widest_unsigned = "unsigned",
                      .trap = "__builtin_trap();"};

// Projects that build one file for CUDA and for HIP may define `__CUDA_ARCH__` for both. ptxas sees
// through an empty `asm`, and not through `max(x, min(x, clock))`.
constexpr VendorTraits nvidia{
    .spills_to_shared = true,
    .device_pass = "defined(__CUDA_ARCH__) && !defined(__HIP__)",
    .forget_word =
        R"("{ .reg .u32 z; mov.u32 z, %%clock; min.u32 z, z, %0; max.u32 %0, %0, z; }" : "+r")"};

constexpr VendorTraits amd{.has_scalar_registers = true,
                           .caps_by_waves = true,
                           .device_pass = "defined(__AMDGCN__)",
                           .forget_word = R"("" : "+v")"};

} // namespace

std::string Dialect::size(const LaunchSize &size) const {
  return fmt::format(fmt::runtime(sizes.at(size.kind)), size.dimension, "xyz"[size.dimension]);
}

const Dialect &dialect_of(Language language) {
  return language == Language::opencl ? opencl : language == Language::amp ? amp : cuda;
}

const VendorTraits &traits_of(Vendor vendor) { return vendor == Vendor::amd ? amd : nvidia; }

} // namespace spillway
