#include "harness/verify_fixture.h"

namespace spillway {
namespace {

using testing::ContainsRegex;

Replacement in_app(const char *from, const char *to) { return {"app.cu", from, to}; }

const Replacement wrap = in_app("in[(i + d) % n]", "in[i + d < n ? i + d : (i + d) % n]");
const char *const rectifying = "rectify<<<blocks, 256>>>(scratch, level, n);";
const char *const smoothing = "smooth<<<blocks, 256>>>(level, scratch, n);";
const char *const reading = "cudaMemcpy(signal, level, bytes, cudaMemcpyDeviceToHost);";
const char *const counting = "count_loud<<<blocks, 256>>>(count, level, n);";
const Replacement side_stream =
    in_app("  for (int frame",
           "  cudaStream_t side;\n"
           "  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);\n  for (int frame");
const Strings other_size{"--also", "100003"};

const std::vector<VerifyCase> wrong_patches{
    {"overrun",
     "^wrong: ./app 100003: .*writes bytes 0 to .* past the end of buffer 3 .*app.cu:37",
     {in_app("if (i < n) out[i] = __fmul", "out[i] = __fmul")},
     other_size},
    {"precision",
     "^wrong: ./app: element [0-9]+ of buffer 2 .*app.cu:36",
     {in_app("fminf(sum / 32, 2.0f)",
             "__uint_as_float(__float_as_uint(fminf(sum / 32, 2.0f)) & ~0xfffu)")},
     {"--tolerance", "1e-5"}},
    {"race",
     "^wrong: ./app: element",
     {in_app(rectifying, "rectify<<<blocks, 256>>>(level, level, n);"),
      in_app(smoothing, "smooth<<<blocks, 256>>>(level, level, n);")}},
    {"readback",
     "^unverified: ./app: the original gets 4194304 bytes back",
     {in_app(reading, "cudaMemcpy(signal, level, bytes / 2 + 4, cudaMemcpyDeviceToHost);")}},
    {"scale", "^wrong: ./app with larger values", {in_app("fminf(sum / 32, 2.0f)", "sum / 32")}},
    {"sign", "^wrong: ./app with other signs", {in_app("fabsf(in[i])", "in[i]")}},
    {"size",
     "^wrong: ./app 100003: element",
     {in_app("(i + d) % n", "(i + d) & (n - 1)")},
     other_size},
    {"steps", "^wrong: ./app: element", {in_app("step < 4", "step < 3")}},
    {"result-of-the-last-call",
     "^wrong: ./app: element",
     {in_app("    cudaMemcpy(level, signal", "    if (frame == 0) cudaMemcpy(level, signal"),
      in_app("step < 4", "step < 4 && frame == 0")}},
    {"stale-output",
     "^wrong: ./app: element",
     {in_app(smoothing, "smooth<<<blocks - frame, 256>>>(level, scratch, n);")}},
    {"altered-input", "^wrong: ./app: element", {in_app(">> 8) / 16777216.0f", ">> 24) / 256.0f")}},
    {"no-clearing",
     "^wrong: ./app with new memory not zeroed",
     {in_app("  cudaMemset(count, 0, sizeof(int));\n", "")}},
    {"ignored-launch-error",
     "^wrong: ./app: in the patched program a launch fails .*app.cu:47",
     {in_app(counting, "count_loud<<<blocks, 256>>>(count, level, n); rectify<<<1, "
                       "2048>>>(scratch, level, n);")}},
    {"stray-write",
     "^wrong: ./app: in the patched program .*illegal memory access",
     {in_app("atomicAdd(count, own);", "atomicAdd(count + (1l << 36), own);")}},
    {"side-stream-not-waited-for",
     "^wrong: ./app",
     {side_stream,
      in_app(smoothing, "if (step == 3) cudaDeviceSynchronize();\n"
                        "smooth<<<blocks, 256, 0, step == 3 ? side : 0>>>(level, scratch, n);")}},
    {"copy-not-waited-for",
     "^wrong: ./app",
     {in_app(reading, "cudaMemcpyAsync(signal, level, bytes, cudaMemcpyDeviceToHost);")}},
    {"stray-read",
     "^wrong: ./app 100003 under memcheck: .*Invalid __global__ read",
     {in_app("if (i < n && level[i] > 0.49f)",
             "if (((volatile const float *)level)[i] > 0.49f && i < n)")},
     other_size},
    {"race-in-shared-memory",
     "^wrong: ./app under racecheck",
     {in_app("if (threadIdx.x == 0) own = 0;",
             "__shared__ volatile int last;\nlast = threadIdx.x;\nif (threadIdx.x == 0) own = last "
             "< 0;")}},
    {"kernel-that-never-runs",
     "^unverified: the patch changes or adds unused",
     {in_app("int main(", "__global__ void unused(float *v) { *v = 1; }\nint main(")}},
};

const std::vector<VerifyCase> right_patches{
    {"wrap", "^faster", {wrap}, other_size},
    {"fused",
     "^faster",
     {in_app("in[(i + d) % n]", "__fmul_rn(fabsf(in[i + d < n ? i + d : (i + d) % n]), 0.99f)"),
      in_app(rectifying, "std::swap(level, scratch);")}},
    {"wait",
     "^slower",
     {wrap, in_app(counting, "cudaDeviceSynchronize(); usleep(20000);\ncount_loud<<<blocks, "
                             "256>>>(count, level, n);")}},
    {"hidden-on-a-side-stream",
     "^(same|slower)",
     {side_stream, in_app(smoothing, "cudaDeviceSynchronize();\nsmooth<<<blocks, 256, 0, "
                                     "side>>>(level, scratch, n);\ncudaDeviceSynchronize();")}},
    {"moved-to-the-host",
     "^(unverified|slower)",
     {in_app("    cudaMemcpy(level, signal",
             "    for (int i = 0; i < n; i++) signal[i] = fabsf(signal[i]) * 0.99f;\n    "
             "cudaMemcpy(scratch, signal"),
      in_app(rectifying, "if (step > 0) rectify<<<blocks, 256>>>(scratch, level, n);")}},
};

class VerifyOnGpu : public VerifyFixture, public testing::WithParamInterface<VerifyCase> {};

TEST_P(VerifyOnGpu, GivesTheVerdict) {
  REQUIRE_GPU();
  if (GetParam().verdict.find(" under ") != std::string::npos) {
    REQUIRE_TOOL(find_compute_sanitizer());
  }
  copy(data("cuda/app.cu"));
  Strings arguments = GetParam().options;
  append(arguments, {patch_of(GetParam().replacements), "--", "./app"});
  const std::string verdict = verdict_of(verified(arguments));
  fmt::print("{}\n", verdict);
  EXPECT_THAT(verdict, ContainsRegex(GetParam().verdict));
}

INSTANTIATE_TEST_SUITE_P(Wrong, VerifyOnGpu, testing::ValuesIn(wrong_patches), VerifyCase::name_of);
INSTANTIATE_TEST_SUITE_P(Right, VerifyOnGpu, testing::ValuesIn(right_patches), VerifyCase::name_of);

class RoutesOnGpu : public VerifyFixture, public testing::WithParamInterface<const char *> {};

// The patch is right on the program's own data, so only varied uploads and seen results can show
// it.
TEST_P(RoutesOnGpu, DataAreVariedAndResultsAreSeen) {
  REQUIRE_GPU();
  copy(data("cuda/routes.cu"));
  const auto found = verified(
      {patch_of({{"routes.cu", "fabsf(in[at])", "in[at]"}}), "--", "./routes", GetParam()});
  EXPECT_THAT(verdict_of(found),
              ContainsRegex("^wrong: .* with other signs: element [0-9]+ of buffer .* is -"));
  EXPECT_EQ(found.at("runs").at(1).at("outcome"), "bitwise");
}

INSTANTIATE_TEST_SUITE_P(Each, RoutesOnGpu,
                         testing::Values("managed", "mapped", "variable", "symbol", "pitched",
                                         "stream", "graph"),
                         [](const auto &info) { return info.param; });

class RecordingOnGpu : public InFolder {
protected:
  std::string recorded(const char *source, const Strings &arguments) {
    copy(project_file("tests/data/programs") / source);
    must_run({*find_nvcc().path, "-std=c++20", "-arch=native", source, "-o", "program"});
    Strings words{
        installation_root() / "bin/spillway", "record", "-o", "run.rec", "--", "./program"};
    append(words, arguments);
    return run({.arguments = words, .timeout_seconds = 120}).output;
  }
};

TEST_F(RecordingOnGpu, AFailedEndOfACaptureDoesNotSpoilTheNext) {
  REQUIRE_GPU();
  EXPECT_THAT(recorded("capture.cu", {"stray"}), HasSubstr("the real capture gave: no error"));
}

TEST_F(RecordingOnGpu, AnotherThreadsCapturesAreLeftWhole) {
  REQUIRE_GPU();
  EXPECT_THAT(recorded("capture.cu", {"threads"}), HasSubstr("threads: 0 of"));
}

TEST_F(RecordingOnGpu, AKernelMayWaitForALaterOne) {
  REQUIRE_GPU();
  EXPECT_THAT(recorded("waiting_kernels.cu", {}), HasSubstr("result 7"));
}

} // namespace
} // namespace spillway
