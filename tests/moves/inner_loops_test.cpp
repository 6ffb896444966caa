// Divisions as multiplications or steps, and branches as selects. PoCL runs the patches.
#include "harness/moves_fixture.h"
#include "harness/opencl_host.h"
#include "tune/workload.h"

namespace spillway {
namespace {

class InnerLoops : public InFolder {
protected:
  Job job_for(const std::string &kernel) const {
    write("k.toml",
          fmt::format(
              "source = 'k.cl'\nkernel = '{}'\nglobal = 64\nblock = 64\nargs = ["
              "{{ buffer = 'float', count = 64, fill = 'zero' }}, "
              "{{ buffer = 'float', count = 64, fill = 'zero' }}, {{ int = 7 }}, {{ int = 3 }}]\n",
              kernel));
    return jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  }

  /// Returns the patched source.
  static std::string expect_same(const Job &job, const Schedule &plan) {
    const std::string &kernel = job.evidence.source.identifier;
    const std::string patched = patched_with(job.evidence, plan);
    const std::vector<float> in = random_floats(256);
    for (const std::vector<int> &divisors : {std::vector{7, 3},
                                             {1, 1},
                                             {-1, 2},
                                             {-7, -3},
                                             {65536, 641},
                                             {INT32_MAX, INT32_MIN},
                                             {INT32_MIN, INT32_MAX}}) {
      const std::vector<float> expected =
          run_opencl(read_file("k.cl"), kernel.c_str(), in, divisors, 256, 64);
      EXPECT_GT(std::set(expected.begin(), expected.end()).size(), 100);
      EXPECT_TRUE(run_opencl(patched, kernel.c_str(), in, divisors, 256, 64) == expected)
          << divisors[0] << ", " << divisors[1] << "\n"
          << patched;
    }
    return patched;
  }
};

TEST_F(InnerLoops, DivisionsKeepTheirResultsAtTheEdgesOfEachType) {
  write("k.cl", read_file(case_file("inner_loops.cl")));
  for (const auto &[kernel, ways] : {std::pair{"divides_edges", 2}, {"divides_in_steps", 4}}) {
    const Job job = job_for(kernel);
    const std::vector<Schedule> plans = proposed(moves::division, job.evidence);
    EXPECT_EQ(plans.size(), ways) << kernel;
    for (const Schedule &plan : plans) expect_same(job, plan);
  }
}

TEST_F(InnerLoops, SelectsKeepTheResultsAndReadNothingNew) {
  write("k.cl", read_file(case_file("inner_loops.cl")));
  const Job job = job_for("selects");
  const Schedule all = proposed(moves::select, job.evidence).at(0);
  EXPECT_EQ(all.size(), 3);
  const std::string patched = expect_same(job, all);
  EXPECT_THAT(patched.substr(patched.find("void selects")), Not(HasSubstr("if (")));
}

class InnerLoopsInCuda : public Moves {
protected:
  /// Only the first body, a control, may get a proposal.
  void expect_refused(const Move &move, const Strings &bodies) {
    std::string text = "__device__ void change(int &d) { d++; }\n"
                       "__device__ float slow(float x) { while (x < 9) x *= 2; return x; }\n";
    for (size_t i = 0; i < bodies.size(); ++i)
      text += fmt::format("__global__ void k{}(int *v, float *f, int n, int d) {{\n  float s = "
                          "0;\n  {}\n  *f = s;\n}}\n",
                          i, bodies[i]);
    read(text);
    for (size_t i = 0; i < bodies.size(); ++i) {
      select(fmt::format("k{}", i), {{1, 1, 1}, {256, 1, 1}}, {16});
      EXPECT_EQ(proposed(move, job.evidence).empty(), i > 0) << bodies[i];
    }
  }
};

TEST_F(InnerLoopsInCuda, ADivisorThatMayChangeOrCannotBeReadEarlyIsLeftAlone) {
  expect_refused(
      moves::division,
      {"for (int i = 0; i < n; i++) v[i] = i % d;", "for (int i = 0; i < n; i++) v[i] = i % d++;",
       "for (int i = 0; i < n; i++) { v[i] = i % d; change(d); }",
       "int &e = d; for (int i = 0; i < n; i++) { v[i] = i % d; e++; }",
       "int *e = &d; for (int i = 0; i < n; i++) { v[i] = i % d; ++*e; }",
       "for (int i = 1; i < n; i++) v[i] = d % i;", "for (int i = 0; i < n; i++) v[i] = i % v[0];",
       "for (int i = 0; i < n; i++) { const int e = v[i]; v[i] = i % e; }",
       "for (int i = 0; i < n; i++) v[i] = i % 7;", "for (int i = 0; i < n; i++) s += f[i] / d;",
       "*v = n % d;"});
}

TEST_F(InnerLoopsInCuda, ABranchThatGuardsMoreThanValuesIsLeftAlone) {
  const std::string loop = "for (int i = 0; i < n; i++) if (i < d) ";
  expect_refused(moves::select,
                 {loop + "s += f[i];", loop + "f[i] = s + f[0];", loop + "s += v[i] / (d - i);",
                  loop + "s += slow(f[i]);", loop + "s += atomicAdd(v, v[i]);",
                  loop + "{ s += f[i]; break; }", loop + "{ s += f[i]; __syncthreads(); }",
                  loop + "s += ((volatile float *)f)[i];", loop + "s += __shfl_sync(1, f[i], 0);",
                  "for (int i = 0; i < n; i++) if (d++ < 9) s += f[i];", "if (n < d) s += f[n];"});
}

TEST_F(InnerLoopsInCuda, TheDivisionLeavesTheLoopAndThePatchCompiles) {
  load("// Spreads rows.\ntemplate <typename T>\n__global__ void k(T *v, long n, int d) {\n"
       "  for (long i = threadIdx.x; i < n; i += 256) v[i / d] += i % d;\n}\n"
       "void go(float *v, int n) { k<<<1, 256>>>(v, n, n); }\n");
  const std::string text =
      patched({"divide by multiplying in `k`", "n = 16", "unroll 2 at line 4"});
  EXPECT_THAT(text, HasSubstr("}\n\n// Spreads rows.\ntemplate <typename T>"));
  EXPECT_THAT(
      text,
      HasSubstr("  const unsigned long inverse_1 = k_inverse_long(d);\n  #pragma unroll 2\n  for"));
  EXPECT_THAT(text, HasSubstr("v[k_div_long(i, d, inverse_1)] += k_mod_long(i, d, inverse_1);"));
}

} // namespace
} // namespace spillway
