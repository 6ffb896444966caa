// What holds the registers, and what became of each loop.
#include "harness/harness.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

class Studied : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_nvcc());
    REQUIRE_TOOL(find_nvdisasm());
    REQUIRE_TOOL(find_amd_device_libraries("gfx1100"));
  }

  json kernel(Strings arguments) const {
    arguments.insert(arguments.begin(), "explain");
    return report(arguments).at("kernels").at(0);
  }
};

json holder(const json &snapshot, const char *name) {
  for (const json &one : snapshot.at("holders"))
    if (one.at("name") == name) return one;
  throw Error("no holder is called {}: {}", name, snapshot.dump());
}

int registers_in(const json &holders) {
  int sum = 0;
  for (const json &one : holders) sum += one.at("registers").get<int>();
  return sum;
}

using Holders = Studied;

TEST_F(Holders, NameTheFilterBanksArraysOnEveryVendor) {
  for (const auto &[file, target] : {std::pair{"filter_bank.cu", "sm_90"},
                                     {"filter_bank.cu", "sm_120"},
                                     {"filter_bank.cl", "gfx1100"},
                                     {"filter_bank.cl", "gfx942"}}) {
    SCOPED_TRACE(target);
    const json explained =
        kernel({case_file(file), "--target", target, "--at", fmt::format("{}:16", file)});
    EXPECT_EQ(holder(explained.at("peak"), "coef").at("line"), 8);
    EXPECT_GE(holder(explained.at("peak"), "state").at("registers"), 40);
    const json in_loop = holder(explained.at("at"), "coef");
    EXPECT_NEAR(in_loop.at("registers"), 48, 1);
    EXPECT_EQ(in_loop.at("kind"), "data");
    EXPECT_EQ(in_loop.at("cheap_registers"), 0);
  }
}

TEST_F(Holders, AreNeverNamedAfterABarrier) {
  write("k.hip", R"(#include <hip/hip_runtime.h>
__global__ __launch_bounds__(1024) void k(float *v, int n) {
  __shared__ float tile[1024];
  float sum[140] = {};
  for (int t = 0; t < n; t++) {
    tile[threadIdx.x] = v[t * 1024 + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 140; i++) sum[i] += tile[i] * tile[threadIdx.x ^ 1];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 140; i++) v[i * 1024 + threadIdx.x] = sum[i];
}
)");
  const std::string peak = kernel({"k.hip", "--target", "gfx942"}).at("peak").dump();
  EXPECT_NE(peak.find(R"("sum")"), peak.npos) << peak;
  EXPECT_EQ(peak.find(R"x("__syncthreads()")x"), peak.npos) << peak;
}

TEST_F(Holders, ShowTheAddressesThatAmdKeepsForTheLastLoop) {
  const json addresses =
      holder(kernel({case_file("filter_bank.cl")}).at("peak"), "addresses into history");
  EXPECT_NEAR(addresses.at("registers"), 80, 2);
  EXPECT_EQ(addresses.at("kind"), "address");
  EXPECT_EQ(addresses.at("line"), 10);
  EXPECT_EQ(addresses.at("next_use").at("line"), 21);
  EXPECT_GT(addresses.at("cheap_registers"), 60);
}

TEST_F(Holders, SumToWhatIsLiveAndTheGapToWhatIsAllocated) {
  // CUDA files take long to build as HIP, so AMD's targets get one of them.
  for (const fs::path &file : fs::directory_iterator(case_file("")))
    if (file.extension() == ".cl" || file.filename() == "costs.cu") copy(file);
  for (const auto &[target, sources] :
       {std::pair{"sm_100", case_file("")}, {"gfx90a", folder}, {"gfx1201", folder}}) {
    const json all = report({"explain", sources, "--target", target}).at("kernels");
    ASSERT_GT(all.size(), 8);
    for (const json &one : all) {
      SCOPED_TRACE(fmt::format("{} {}", target, one.at("name").dump()));
      const json &peak = one.at("peak");
      EXPECT_EQ(registers_in(peak.at("holders")), peak.at("live"));
      EXPECT_EQ(registers_in(peak.at("scalar_holders")), peak.at("scalar_live"));
      int allocated = peak.at("live");
      for (const json &part : peak.at("gap")) allocated += part.get<int>();
      EXPECT_EQ(allocated, one.at("resources").at("registers"));
    }
  }
}

TEST_F(Holders, AreNamedThroughInliningAndHeldAcrossACall) {
  write("k.cu", R"(__device__ void fill(float *to, const float *from) {
  for (int i = 0; i < 12; i++) to[i] = from[i * 64 + threadIdx.x];
}
__device__ __noinline__ float chase(const float *v, int n) {
  float s = 0;
  while (n-- > 0) s = v[(int)s];
  return s;
}
__global__ void k(float *v, int n) {
  float weights[12];
  fill(weights, v);
  v[n] = 0;
  float x = chase(v, n);
  for (int i = 0; i < 12; i++) x = x * weights[i] + 1;
  v[threadIdx.x] = x;
})");
  for (const char *target : {"sm_90", "gfx1100"}) {
    SCOPED_TRACE(target);
    const json weights =
        holder(kernel({"k.cu", "--target", target, "--at", "k.cu:6"}).at("at"), "weights");
    EXPECT_EQ(weights.at("registers"), 12);
    EXPECT_EQ(weights.at("line"), 2);
  }
}

TEST_F(Holders, AreGivenAtAnyLineThatHasCode) {
  const std::string file = case_file("filter_bank.cu");
  const json explained = kernel({file, "--at", "filter_bank.cu:14"});
  EXPECT_EQ(explained.at("at").at("line"), 14);
  EXPECT_EQ(holder(explained.at("at"), "gain").at("line"), 11);
  int most = 0;
  for (const json &line : explained.at("pressure")) most = std::max<int>(most, line.at("live"));
  EXPECT_EQ(most, explained.at("peak").at("live"));
  EXPECT_THAT(error_of({"explain", file, "--at", "filter_bank.cu:1"}),
              HasSubstr("no machine code comes from"));
  EXPECT_THAT(error_of({"explain", file, "--at", "14"}), HasSubstr("FILE:LINE"));
}

using Loops = Studied;

TEST_F(Loops, CountWhatPtxasAddsToTheFrontEnd) {
  const json loop =
      kernel({case_file("unrolling.cu"), "--kernel", "unrolled_twice_over"}).at("loops").at(0);
  EXPECT_EQ(loop.at("line"), 4);
  EXPECT_EQ(loop.at("requested"), nullptr);
  EXPECT_EQ(loop.at("unrolled"), 16);
  EXPECT_EQ(loop.at("unrolled_by_assembler"), 4);
}

TEST_F(Loops, AreCountedThoughNvccPlacesThemInTheirBodyButNotALibrarysOwn) {
  write("k.cu", R"(__global__ void logs(float *v, int n) {
  float x = 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      x += logf(v[i * j]);
    }
  *v = x;
}
__global__ void bessel(float *v, int n) {
  float x = 0;
  for (int i = 0; i < n; i++) {
    x += jnf(n, v[i]);
  }
  *v = x;
})");
  const json loops = kernel({"k.cu", "--kernel", "logs"}).at("loops");
  EXPECT_EQ(loops.at(0).at("unrolled"), 1);
  EXPECT_EQ(loops.at(1).at("unrolled"), 4);
  EXPECT_EQ(kernel({"k.cu", "--kernel", "bessel"}).at("loops").at(0).at("unrolled"), 1);
}

TEST_F(Loops, HaveACopyForEachCallOrBarrierThatTheirMachineLoopHolds) {
  write("k.cu", R"(__device__ __noinline__ void step(float *p) { *p *= 3; }
template <int Copies> __global__ void calls(float *v, int n) {
#pragma unroll Copies
  for (int r = 0; r < n; r++) step(v + r);
}
template <int Copies> __global__ void waits(long *v, long n) {
  long sum = threadIdx.x;
#pragma unroll Copies
  for (long r = 0; r < 4096; r++) {
    sum = sum * 3 + n;
    __syncthreads();
  }
  v[threadIdx.x] = sum;
}
template __global__ void calls<1>(float *, int);
template __global__ void calls<4>(float *, int);
template __global__ void waits<1>(long *, long);
template __global__ void waits<4>(long *, long);)");
  const json explained = report({"explain", "k.cu"});
  for (const json &one : explained.at("kernels"))
    EXPECT_EQ(one.at("loops").at(0).at("unrolled"),
              one.at("name").get<std::string>().ends_with("<1>") ? 1 : 4)
        << one.at("name");
}

using LaunchSites = Studied;

TEST_F(LaunchSites, GiveEachInstantiationItsOwnBlockAndSharedMemory) {
  write("k.cu",
        R"(template <int N> __global__ void fill(float *v) { v[blockIdx.x * N + threadIdx.x] = 1; }
template <int N> void through(float *v) { fill<N><<<8, N, 4 * N>>>(v); }
void run(float *v, int threads) {
  fill<32><<<800, 32>>>(v);
  fill<256><<<100, 256>>>(v);
  fill<256><<<100, 192>>>(v);
  fill<1><<<1, threads>>>(v);
  through<64>(v);
  through<128>(v);
})");
  std::map<std::string, std::string> launches;
  const json explained = report({"explain", "k.cu", "--summary"});
  for (const json &one : explained.at("kernels")) {
    const json &launch = one.at("occupancy");
    launches[one.at("name")] = fmt::format("{} {} {}", launch.at("block")[0].dump(),
                                           launch.at("dynamic_shared_bytes").dump(),
                                           launch.at("block_from").get<std::string>());
    EXPECT_EQ(one.at("notes").dump().find("blocks of 192") != std::string::npos,
              one.at("name") == "fill<256>");
  }
  EXPECT_EQ(launches, (std::map<std::string, std::string>{{"fill<1>", "256 0 assumed"},
                                                          {"fill<32>", "32 0 launch_site"},
                                                          {"fill<64>", "64 256 launch_site"},
                                                          {"fill<128>", "128 512 launch_site"},
                                                          {"fill<256>", "256 0 launch_site"}}));
}

TEST_F(Loops, TellFullUnrollingFromNone) {
  for (const auto &[file, target] : {std::pair{"filter_bank.cu", "sm_80"},
                                     {"filter_bank.cu", "sm_100"},
                                     {"filter_bank.cl", "gfx1100"}}) {
    const json explained = kernel({case_file(file), "--target", target});
    Strings loops;
    for (const json &loop : explained.at("loops"))
      loops.push_back(fmt::format("{} {} {}", loop.at("line").dump(), loop.at("requested").dump(),
                                  loop.at("unrolled").dump()));
    EXPECT_THAT(loops, ElementsAre("8 \"full\" 48", "10 \"full\" 40", "13 1 1", "16 \"full\" 48",
                                   "18 \"full\" 40", "21 \"full\" 40"))
        << target;
  }
}

TEST_F(Loops, AreNotTakenForTheLoopOfAMemset) {
  write("k.cu", R"(__global__ void k(int *v, const short *data, int length, int rounds) {
  unsigned char table[32768];
  do {
    memset(table, 0, sizeof table);
#pragma unroll 2
    for (int i = 0; i < length; i++) {
      v[threadIdx.x] += table[data[i] & 32767]++;
    }
  } while (--rounds > 0);
})");
  EXPECT_EQ(kernel({"k.cu"}).at("loops").at(1).at("unrolled"), 2);
}

TEST_F(Loops, AreKeptThoughClangsPtxHidesWhereTheirBodyWasInlined) {
  write("rounds.cu", R"(__device__ unsigned mixed(unsigned x) {
#pragma unroll
  for (int round = 0; round < 30; round++) x = (x ^ x >> 7) * 0x9e3779b9u + round;
  return x;
}
__global__ void k(unsigned *v) {
#pragma unroll 1
  for (int i = 0; i < 3; i++)
    v[i] = mixed(v[i]);
}
)");
  const json loop = kernel({"rounds.cu", "--compiler", find_clang().require()}).at("loops").back();
  EXPECT_EQ(loop.at("line"), 8);
  EXPECT_EQ(loop.at("fate"), "kept");
  EXPECT_GT(loop.at("instructions"), 60);
}

TEST_F(Loops, AreCompiledWithEachFactorSideBySide) {
  const std::string file = case_file("wide_dot.cl");
  const json unroll =
      kernel({file, "--target", "gfx1030", "--unroll", "wide_dot.cl:11=1,4,16"}).at("unroll");
  std::vector<std::array<int, 3>> rows;
  for (const json &trial : unroll.at("trials"))
    rows.push_back({trial.at("loop").at("unrolled"), trial.at("resources").at("registers"),
                    trial.at("waves")});
  EXPECT_THAT(rows,
              ElementsAre(std::array{1, 24, 16}, std::array{4, 48, 16}, std::array{16, 70, 12}));
  EXPECT_NE(unroll.at("recommended"), 16);
  EXPECT_THAT(error_of({"explain", file, "--unroll", "wide_dot.cl:12=2"}),
              HasSubstr("wide_dot.cl:11"));
  EXPECT_THAT(error_of({"explain", file, "--unroll", "wide_dot.cl:11=0"}),
              HasSubstr("from 1 to 1024"));
}

TEST_F(Loops, TakeAFactorInAHeaderSavedOnWindows) {
  write("my sum.h",
        "\xEF\xBB\xBF__device__ float sum(const float *v, int n) {\r\n  float s = 0;\r\n"
        "  for (int i = 0; i < n; i++) s += v[i * 32 + threadIdx.x];\r\n  return s;\r\n}\r\n");
  write("k.cu", "#include \"my sum.h\"\n__global__ void k(float *v, int n) { v[threadIdx.x] = "
                "sum(v, n); }\n");
  const json trials = kernel({"k.cu", "--unroll", "my sum.h:3=1,2,8"}).at("unroll").at("trials");
  for (const json &trial : trials) EXPECT_EQ(trial.at("loop").at("unrolled"), trial.at("factor"));
  EXPECT_GT(trials.at(0).at("loop").at("instructions_per_iteration"),
            trials.at(2).at("loop").at("instructions_per_iteration"));
}

} // namespace
} // namespace spillway
