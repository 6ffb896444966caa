// Several elements a thread, and wide accesses. Patched programs run on the CPU, under sanitizers
// that also check each alignment and each value that a patch tells the compiler to assume.
#include "harness/moves_fixture.h"
#include "harness/on_cpu.h"
#include "moves/kernel/demote.h"
#include "moves/launch/general_tier.h"

namespace spillway {
namespace {

const Strings rows{"wrapped", "leaves",           "strides", "sums",
                   "reduces", "moves_parameters", "jumps",   "counts"};
const Strings tiles{"blurs_2d", "mirrors_2d"};

class SeveralElements : public Moves {
protected:
  /// The program, with the first or the last plan for `move` applied to each of these kernels.
  std::string with(const std::string &move, const Strings &kernels, bool with_all) {
    Edits edits;
    for (const std::string &kernel : kernels) {
      select(kernel,
             contains(tiles, kernel) ? Geometry{{2, 3, 1}, {32, 8, 1}}
                                     : Geometry{{kernel == "strides" ? 1 : 5, 1, 1}, {256, 1, 1}},
             {1203, 45});
      std::vector<Schedule> plans = proposed(moves::coarsen, job.evidence);
      std::erase_if(plans, [&](const Schedule &plan) {
        return std::ranges::count(plan, move, &Step::description) == 0 ||
               !refusal_of(job.evidence, plan).empty();
      });
      if (plans.empty()) throw Error("`{}` is not proposed for {}", move, kernel);
      const Schedule plan =
          with_all ? combine(first_of({&moves::constants}, job.evidence), plans.front())
                   : plans.back();
      append(edits, apply_schedule(job.evidence, plan).edits);
    }
    return apply_edits(job.evidence.texts(), edits).begin()->second;
  }

  std::string sass_of(const Strings &descriptions) const {
    const Edits none;
    CandidateBuilder builder(job, job.evidence.texts(), none);
    return must_run({find_nvdisasm().require(),
                     builder.build(schedule_of(descriptions), LineNumbers::keep).file});
  }
};

TEST_F(SeveralElements, EveryShapeOfKernelKeepsItsResults) {
  REQUIRE_TOOL(find_clang());
  const std::string original = read_file(project_file("tests/data/programs/thread_shapes.cu"));
  read(original);
  const Printed expected = run_on_cpu(original);
  ASSERT_THAT(expected.block_sizes, ElementsAre("256", "64"));
  Strings all = rows;
  append(all, tiles);
  for (const auto &[move, kernels, with_all, block] :
       {std::tuple{"4 neighbouring elements a thread in x", all, true, "64"},
        {"8 neighbouring elements a thread in x", all, false, "32"},
        {"2 elements a thread in x", all, false, "128"},
        {"2 elements a thread in y", tiles, true, "128"}}) {
    const std::string program = with(move, kernels, with_all);
    const Printed printed = run_on_cpu(program);
    EXPECT_EQ(printed.text, expected.text) << program;
    EXPECT_THAT(printed.block_sizes, testing::Contains(block)) << move;
    EXPECT_EQ(must_run({*find_nvcc().path, "-arch=sm_90", "-c", write("patched.cu", program), "-o",
                        outside / "patched.o"}),
              "");
  }
}

constexpr const char *windows = R"(#include "show.h"
__global__ void __launch_bounds__(256) k(float *out, const float *in, int n, int taps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float parts[4] = {0};
  float near = 0;
  for (int j = 0; j < taps; j++) {
    parts[j % 4] += in[(i + 7 * j) % n];
    if (i % 8 > j) near += in[j];
  }
  if (i < n) out[i] = parts[i % 4] + near;
}
int main(int, char **words) {
  const int n = atoi(words[1]);
  float *out, *in, values[4096];
  for (int i = 0; i < 4096; i++) values[i] = i % 61 * 0.3f;
  cudaMalloc(&out, sizeof values), cudaMalloc(&in, sizeof values);
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  k<<<(n + 255) / 256, 256>>>(out, in, n, 9);
  show("out", out, 4096);
}
)";

TEST_F(SeveralElements, ComposeWithDivisionSelectsAndDemotion) {
  copy(project_file("tests/data/wrong/show.h"));
  load(windows);
  crowd(job.evidence);
  Schedule schedule = demotion(job.evidence, {}, {{256, 1, 1}, 4 << 10}, 4);
  ASSERT_EQ(schedule.at(0).description, "keep `parts` (line 4) in shared memory");
  append(schedule,
         schedule_of({"2 elements a thread in x", "divide by multiplying in `k`",
                      "selects for the branches in the loop at line 6", "unroll 2 at line 6"}));
  const std::string text = patched_with(job.evidence, schedule);
  for (const char *part : {"parts[j % 4][slot[e]]", "k_mod", "taken ?", "#pragma unroll 2"})
    EXPECT_THAT(text, HasSubstr(part));
  const OnCpu cpu;
  for (const char *size : {"1", "1000", "4096"})
    EXPECT_EQ(
        cpu.run(replaced(text, "k_tuned<<<", "puts(\"special\"), k_tuned<<<"), {}, {size}).output,
        "special\n" + cpu.run(windows, {}, {size}).output);
  EXPECT_EQ(must_run({*find_nvcc().path, "-arch=sm_90", "-c", write("main.cu", text), "-o",
                      outside / "main.o"}),
            "");
}

TEST_F(SeveralElements, AndLargerBlocksHoldForAnyGrid) {
  copy(project_file("tests/data/wrong/show.h"));
  // It has no bounds test, so a thread that the original launch lacks would show.
  const std::string original =
      replaced(replaced(windows, "if (i < n) out", "out"), "__launch_bounds__(256) ", "");
  load(original);
  const OnCpu cpu;
  for (const Strings &steps : {Strings{"blocks of 1024"},
                               {"blocks of 1024", "4 neighbouring elements a thread in x"},
                               {"blocks of 512", "2 elements a thread in x"}}) {
    const std::string text = patched_with(job.evidence, schedule_of(steps));
    for (const char *size : {"1", "1100"})
      EXPECT_EQ(
          cpu.run(replaced(text, "k_tuned<<<", "puts(\"special\"), k_tuned<<<"), {}, {size}).output,
          "special\n" + cpu.run(original, {}, {size}).output)
          << text;
  }
}

TEST_F(SeveralElements, MakeOneWarpOfABlockWithBarriers) {
  REQUIRE_TOOL(find_clang());
  const std::string original = R"(#include <cstdio>
__global__ void k(int *sums) {
  __shared__ int tile[512];
  tile[threadIdx.x] = threadIdx.x * (blockIdx.x + 3) % 7;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (threadIdx.x < step) tile[threadIdx.x] += 3 * tile[threadIdx.x + step];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = tile[0];
}
int main() {
  int sums[2];
  k<<<2, 512>>>(sums);
  printf("%d %d\n", sums[0], sums[1]);
}
)";
  read(original);
  select("k", {{2, 1, 1}, {512, 1, 1}}, {0});
  const std::string text = patched({"16 elements a thread in x"});
  const Printed printed = run_on_cpu(text);
  EXPECT_EQ(printed.text, run_on_cpu(original).text);
  EXPECT_THAT(printed.block_sizes, ElementsAre("32"));
  EXPECT_THAT(lines_of(text), testing::Each(testing::SizeIs(testing::Le(100))));
}

TEST_F(SeveralElements, OrdinarySpellingsKeepTheirResultsOrAreRefused) {
  copy(project_file("tests/data/wrong/show.h"));
  const std::string original = read_file(project_file("tests/data/programs/spellings.cu"));
  read(original);
  for (const char *name : {"binds", "starts_members", "constant_by_typedef"}) {
    select(name, {{4, 1, 1}, {256, 1, 1}}, {1000});
    EXPECT_THAT(proposed(moves::coarsen, job.evidence), IsEmpty()) << name;
    EXPECT_THAT(proposed(moves::select, job.evidence), IsEmpty()) << name;
  }
  select("qualified", {{4, 1, 1}, {256, 1, 1}}, {1000});
  const Edits capped = candidate_for({"allow 64 registers"}).edits;
  Edits edits;
  for (const char *name :
       {"one_line", "declares_together", "stores_an_object", "hides_a_function", "computes",
        "remarks", "in_c_block", "with_c_linkage", "declared_early", "changes_a_view"}) {
    select(name, {{4, 1, 1}, {256, 1, 1}}, {1000});
    Schedule schedule = schedule_of({"n = 1000", "4 elements a thread in x"});
    schedule.push_back(general_tier_step(*job.evidence.source.name));
    append(edits, apply_schedule(job.evidence, schedule).edits);
  }
  const std::string text = apply_edits(job.evidence.texts(), edits).begin()->second;
  for (int number = 1; number <= 7; ++number)
    EXPECT_THAT(text, HasSubstr(fmt::format("remark {}", number)));
  const OnCpu cpu;
  const OnCpu::Run expected = cpu.run(original);
  ASSERT_TRUE(expected.built) << expected.output;
  EXPECT_EQ(cpu.run(text).output, expected.output) << text;
  append(edits, capped);
  write_edits(job.evidence.texts(), edits);
  EXPECT_EQ(must_run({*find_nvcc().path, "-arch=sm_90", "-c", "main.cu", "-o", outside / "main.o"}),
            "");
}

constexpr const char *saxpy = R"(__global__ void k(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
void go(float *y, float *x, int n) { k<<<(n + 255) / 256, 256>>>(y, x + 4, 2, n); }
)";

TEST_F(SeveralElements, NeighboursUnderAnAlignmentGuardBecomeWideAccesses) {
  load(saxpy);
  const Strings steps{"4 neighbouring elements a thread in x", "wide accesses through `y`",
                      "wide accesses through `x`"};
  EXPECT_THAT(sass_of({steps[0]}), Not(HasSubstr(".128")));
  EXPECT_THAT(sass_of(steps), testing::AllOf(HasSubstr("LDG.E.128"), HasSubstr("STG.E.128")));
  EXPECT_THAT(patched(steps), HasSubstr("((size_t)y | (size_t)x) % 16 == 0"));
}

TEST_F(SeveralElements, WideAccessesNeedNoLaunchSite) {
  load("__global__ void k(float *out, const float *in) {\n  const float *own = in + 4 * "
       "threadIdx.x;\n"
       "  out[threadIdx.x] = own[0] + own[1] + own[2] + own[3];\n}\n");
  const Strings steps{"wide accesses through `in`"};
  EXPECT_THAT(sass_of(steps), HasSubstr("LDG.E.128"));
  EXPECT_THAT(patched(steps), HasSubstr("if ((size_t)in % 16 == 0)"));
}

TEST_F(SeveralElements, ThreadsThatDependOnTheirWarpOrOnTimeAreLeftAlone) {
  const Strings bodies{"v[t] += 1;", // the control
                       "v[t] = __shfl_down_sync(~0u, v[t], 1);",
                       "v[t] = lane();",
                       "v[atomicAdd(v, 1)] = t;",
                       "volatile int *w = v; if (t < 16) w[t] += w[t + 16];",
                       "for (int j = 0; j < v[t]; j++) __syncthreads();",
                       "v[t] = __syncthreads_count(v[t]);",
                       "v[t] = clock();",
                       R"(int id; asm("mov.u32 %0, %%laneid;" : "=r"(id)); v[t] = id;)",
                       "if (t > 5) goto end; v[t] = 1; end:;",
                       "int &own = v[t]; own += 1;",
                       "auto next = [&] { return t + 1; }; v[t] = next();",
                       "\n#ifdef OTHER\nt += threadIdx.x;\n#endif\nv[t] = 1;",
                       "v[t] = block_of().x;",
                       "const uint3 all = threadIdx; v[t] = all.x;",
                       "const dim3 size = blockDim; v[t] = size.x;"};
  std::string text = "__device__ int lane() { return threadIdx.x % 32; }\n"
                     "__device__ dim3 block_of() { return blockDim; }\n";
  for (size_t i = 0; i < bodies.size(); ++i)
    text += fmt::format("__global__ void k{0}(int *v) {{ int t = threadIdx.x; {1} }}\n"
                        "void go{0}(int *v) {{ k{0}<<<1, 256>>>(v); }}\n",
                        i, bodies[i]);
  read(text);
  for (size_t i = 0; i < bodies.size(); ++i) {
    select(fmt::format("k{}", i), {{1, 1, 1}, {256, 1, 1}}, {0});
    EXPECT_EQ(proposed(moves::coarsen, job.evidence).empty(), i > 0) << bodies[i];
  }
}

} // namespace
} // namespace spillway
