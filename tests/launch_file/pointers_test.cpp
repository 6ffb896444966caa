// Null pointers, and structs that hold buffers.
#include "harness/harness.h"
#include "launch_file/launch_file.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

class LaunchPointers : public InFolder {
protected:
  std::string launch(const std::string &source, const std::string &arguments) const {
    return write("k.toml",
                 fmt::format("source = '{}'\nkernel = 'k'\nglobal = 64\nblock = 32\nargs = [{}]\n",
                             source, arguments));
  }

  Launch recorded(const std::string &arguments, Api api) const {
    write("k.cu", "");
    write_as_recording(read_launch_file(launch("k.cu", arguments)), "k", api, outside / "launch");
    return RecordingFile(outside / "launch").recording().kernels.at(0).samples.at(0);
  }

  const std::string floats = "{ buffer = 'float', count = 64, fill = 'random' }";
};

TEST_F(LaunchPointers, AStructIsLaidOutAsInC) {
  struct Inner {
    std::array<short, 3> a;
    double b;
    char c;
  };
  struct Outer {
    char a;
    Inner inner;
    int b;
    float *data;
    float *absent;
  } given{};
  const Launch made = recorded(
      "{ struct = [{ char = 1 }, { struct = [{ short = [2, 3, 4] }, { double = 5 }, { char = 6 }] "
      "}, { int = 7 }, " +
          floats + ", { null = true }] }, " + floats,
      Api::cuda);
  ASSERT_EQ(made.arguments.at(0).bytes.size(), sizeof given);
  made.arguments[0].bytes.copy(reinterpret_cast<char *>(&given), sizeof given);
  EXPECT_THAT((std::array<double, 5>{1.0 * given.a, 1.0 * given.inner.a[2], given.inner.b,
                                     1.0 * given.inner.c, 1.0 * given.b}),
              ElementsAre(1, 4, 5, 6, 7));
  EXPECT_EQ(reinterpret_cast<uint64_t>(given.data), made.regions.at(0).address);
  EXPECT_EQ(given.absent, nullptr);
  EXPECT_EQ(made.arguments.at(1).region, 1);
  EXPECT_GT(made.regions.at(1).address, made.regions[0].address + 256);

  const std::string wide = "{ struct = [{ char = 1 }, { double4 = [1, 2, 3, 4] }] }";
  EXPECT_EQ(recorded(wide, Api::cuda).arguments[0].bytes.size(), 48);
  EXPECT_EQ(recorded(wide, Api::opencl).arguments[0].bytes.size(), 64);
}

constexpr const char *kernel_with_a_view =
    R"(struct View { int n; float *data; const float *mask; };
__global__ void k(View v, const float *bias) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < v.n) v.data[i] += (v.mask ? v.mask[i] : 1) + (bias ? bias[i] : 0);
})";

// A launch that changes no memory would be skipped.
TEST_F(LaunchPointers, ReachACudaKernelOnGpu) {
  REQUIRE_GPU();
  REQUIRE_TOOL(find_nvcc());
  write("k.cu", kernel_with_a_view);
  const std::string file = launch("k.cu", "{ struct = [{ int = 64 }, " + floats +
                                              ", { null = true }] }, { null = true }");
  const auto kernel = report({"tune", file, "--budget", "2"}).at("kernels").at(0);
  EXPECT_EQ(kernel.at("skipped"), nullptr);
  EXPECT_GT(kernel.at("candidates").at("measured"), 0);
  EXPECT_EQ(kernel.at("candidates").at("wrong"), 0);
}

// The simulator fails a launch that strays, as this one does unless each member arrives.
TEST_F(LaunchPointers, ReachACudaKernel) {
  REQUIRE_TOOL(find_nvcc());
  REQUIRE_TOOL(find_nvdisasm());
  write("k.cu", kernel_with_a_view);
  const auto profile = [&](const std::string &members) {
    return Strings{"profile", launch("k.cu", "{ struct = [" + members + "] }, { null = true }"),
                   "--simulate"};
  };
  const Exit exit = spillway(profile("{ int = 64 }, " + floats + ", { null = true }"));
  EXPECT_TRUE(exit.ok()) << exit.output;
  EXPECT_THAT(exit.output, HasSubstr("k.cu:4"));
  EXPECT_THAT(error_of(profile("{ int = 64 }, " + floats)),
              HasSubstr("argument 1 is a struct of 16 bytes, but k takes `View v` there, of 24"));
  EXPECT_THAT(error_of(profile(floats + ", { null = true }, { int = 64 }")),
              HasSubstr("this member is a buffer of float, but the integer `v.n` lies there"));
}

TEST_F(LaunchPointers, ReachAnOpenClKernelUnlessAStructHoldsABuffer) {
  write("k.cl", R"(typedef struct { char on; long n; } Sizes;
kernel void k(global float *v, global const float *bias, Sizes sizes) {
  int i = get_global_id(0);
  if (!bias && sizes.on == 1 && sizes.n == 64) v[i] += 1;
})");
  const auto tune = [&](const std::string &second) {
    return Strings{
        "tune",
        launch("k.cl", floats + ", { null = true }, { struct = [{ char = 1 }, " + second + "] }"),
        "--budget", "1"};
  };
  // A launch that changes no memory would be skipped.
  EXPECT_EQ(report(tune("{ long = 64 }")).at("kernels").at(0).at("skipped"), nullptr);
  EXPECT_THAT(error_of(tune(floats)), HasSubstr("k.toml:5: an OpenCL buffer has no address"));
}

TEST_F(LaunchPointers, WithAMistakeAreRefused) {
  const auto refusal = [&](const std::string &argument) {
    return message_of<InputError>([&] { recorded(argument, Api::cuda); });
  };
  EXPECT_THAT(refusal("{ null = false }"), HasSubstr("is written { null = true }"));
  EXPECT_THAT(refusal("{ struct = [] }"), HasSubstr("lists its members in order"));
  EXPECT_THAT(refusal("{ struct = [{ local = 4 }] }"), HasSubstr("cannot hold 'local'"));
  EXPECT_THAT(refusal("{ struct = [{ int2 = [1, 2, 3] }] }"), HasSubstr("takes 2 numbers"));
  EXPECT_THAT(refusal("{ int = [1, 2] }"), HasSubstr("takes 1 number"));
}

} // namespace
} // namespace spillway
