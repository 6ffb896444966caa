// Several elements a thread, and wide accesses. Patched programs run on the CPU, under sanitizers
// that also check each alignment and each value that a patch tells the compiler to assume.
#include "moves_fixture.h"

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
      std::vector<Plan> plans = propose_elements(job.subject);
      std::erase_if(plans, [&](const Plan &plan) {
        return std::ranges::count(plan, move, &Move::description) == 0 ||
               !realize(job.subject, plan);
      });
      if (plans.empty()) throw Error("`{}` is not proposed for {}", move, kernel);
      const Plan plan =
          with_all ? combine(propose_constants(job.subject).at(0), plans.front()) : plans.back();
      append(edits, realize(job.subject, plan).value().edits);
    }
    return apply_edits(job.subject.texts, edits).begin()->second;
  }

  std::string sass_of(const Strings &descriptions) const {
    const Edits none;
    CandidateBuilder builder(job, job.subject.texts, none);
    return must_run({find_nvdisasm().require(),
                     builder.build(variant_of(descriptions), LineNumbers::keep).file});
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

constexpr const char *saxpy = R"(__global__ void k(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
void go(float *y, float *x, int n) { k<<<(n + 255) / 256, 256>>>(y, x + 4, 2, n); }
)";

TEST_F(SeveralElements, NeighboursUnderAnAlignmentGuardBecomeWideAccesses) {
  load(saxpy);
  const Strings moves{"4 neighbouring elements a thread in x", "wide accesses through `y`, `x`"};
  EXPECT_THAT(sass_of({moves[0]}), Not(HasSubstr(".128")));
  EXPECT_THAT(sass_of(moves), testing::AllOf(HasSubstr("LDG.E.128"), HasSubstr("STG.E.128")));
  EXPECT_THAT(patched(moves), HasSubstr("(size_t)y % 16 == 0 && (size_t)x % 16 == 0"));
}

TEST_F(SeveralElements, WideAccessesNeedNoLaunchSite) {
  load("__global__ void k(float *out, const float *in) {\n  const float *own = in + 4 * "
       "threadIdx.x;\n"
       "  out[threadIdx.x] = own[0] + own[1] + own[2] + own[3];\n}\n");
  const Strings moves{"wide accesses through `out`, `in`"};
  EXPECT_THAT(sass_of(moves), HasSubstr("LDG.E.128"));
  EXPECT_THAT(patched(moves), HasSubstr("if ((size_t)out % 16 == 0 && (size_t)in % 16 == 0)"));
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
    EXPECT_EQ(propose_elements(job.subject).empty(), i > 0) << bodies[i];
  }
}

} // namespace
} // namespace spillway
