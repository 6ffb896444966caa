// Where the local rewrites apply, and where they must not.
#include "harness/moves_fixture.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

class LocalRewrites : public Moves {
protected:
  Strings descriptions(std::initializer_list<const Move *> moves) const {
    Strings all;
    for (const Move *move : moves)
      for (const Schedule &schedule : proposed(*move, job.evidence))
        if (schedule.size() == 1) all.push_back(schedule[0].description);
    return all;
  }

  std::string findings() const {
    return report({"explain", "main.cu", "--block", "256"})
        .at("kernels")
        .at(0)
        .at("findings")
        .dump();
  }
};

TEST_F(LocalRewrites, EachMoveTakesAwayItsFinding) {
  load(read_file(case_file("respell.cu")));
  for (const char *check : {"fp64-promotion", "bank-conflict", "lane-switch"})
    EXPECT_THAT(findings(), HasSubstr(check));
  const std::string text =
      patched(descriptions({&moves::single_precision, &moves::fast_intrinsics, &moves::padding,
                            &moves::indexed_lane, &moves::no_alias}));
  for (const char *part :
       {"float *out, const float *__restrict__ in, const float4 *__restrict__ cells",
        "tile[32][32 + 1];", "tile[x][y] * 0.3f + (float)(THIRD);", "v = __fdividef(v, in[i] + 2);",
        "{ if ((unsigned)(j % 4) < 4) v += (&cells[j / 4].x)[j % 4]; }",
        "__fdividef(__fdividef(__sinf(v), 3.0f), (v + 1))",
        "+ 1 * rsqrtf(v + 1) + __fdividef(1.0f, rsqrtf(v))",
        "__expf(__fdividef(-v, 2.5f)) + powf(v - 9, 2)"})
    EXPECT_THAT(text, HasSubstr(part));
  for (const char *check : {"fp64-promotion", "bank-conflict", "lane-switch"})
    EXPECT_THAT(findings(), Not(HasSubstr(check)));
}

TEST_F(LocalRewrites, DeliberateDoublesHostCodeAndTemplatesForDoublesAreLeftAlone) {
  load(R"(__host__ __device__ float both(float x) { return expf(x) * 0.1; }
template <typename T> __global__ void k(T *v, double *sums) {
  v[0] = both(v[1]) + sin(v[2]) / v[3];
  sums[0] += log(sums[1]) / sums[2] * 0.3;
}
void *uses[] = {(void *)k<float>, (void *)k<double>};
)");
  EXPECT_THAT(descriptions({&moves::single_precision, &moves::fast_intrinsics}), IsEmpty());
}

TEST_F(LocalRewrites, ADoubleIsMultipliedByTheReciprocalOfWhatDoesNotChange) {
  load(R"(__global__ void k(double *v, double step, int n) {
  double sum = 1;
  for (int i = 0; i < n; i++) sum += v[i] * v[i] / step / (2 * n) + v[i] / sum + 1 / step + sum / v[0];
  sum /= step + 1;
  v[n] /= step / n;
  v[0] = sum;
}
)");
  const std::string text = patched({"doubles times a reciprocal"});
  for (const char *part :
       {"v[i] * v[i] * (1.0 / step) * (1.0 / (2 * n)) + v[i] / sum + 1 / step + sum / v[0];",
        "sum *= 1.0 / (step + 1);", "v[n] *= 1.0 / (step * (1.0 / n));"})
    EXPECT_THAT(text, HasSubstr(part));
}

TEST_F(LocalRewrites, AnArrayWhoseLayoutCanBeSeenIsNotPadded) {
  for (const char *use :
       {"((float *)tile)[n]", "tile[0][0] + sizeof tile", "*(&tile[0][0] + n)", "*tile[n]",
        "tile[0][0];\n#ifdef OTHER\n*v = *(float *)tile;\n#endif\n"}) {
    load(fmt::format("__global__ void k(float *v, int n) {{\n  __shared__ float tile[32][32];\n  "
                     "tile[n][threadIdx.x] = *v;\n  __syncthreads();\n  *v = {};\n}}\n",
                     use));
    EXPECT_THAT(proposed(moves::padding, job.evidence), IsEmpty()) << use;
  }
}

TEST_F(LocalRewrites, OnlyASwitchThatIsAnIndexBecomesOne) {
  const auto with = [&](const char *code) {
    load(fmt::format("__global__ void k(float *v, float4 *p, int n) {{\n  {}\n}}\n", code));
    return descriptions({&moves::indexed_lane});
  };
  EXPECT_THAT(with("switch (n) { case 0: *v += p[1].x; case 1: *v += p[1].y; break; case 2: *v += "
                   "p[1].z; }"),
              IsEmpty());
  EXPECT_THAT(with("switch (n) { case 1: *v = p[1].x; break; case 0: *v = p[1].y; break; case 2: "
                   "*v = p[1].z; }"),
              IsEmpty());
  EXPECT_THAT(with("switch (n) { case 0: *v = p[1].x; break; case 1: *v = p[1].y; break; case 2: "
                   "*v = p[1].z; break; default: *v = 0; }"),
              IsEmpty());
  EXPECT_THAT(with("switch (n++) { case 0: *v = p[n].x; break; case 1: *v = p[n].y; break; case 2: "
                   "*v = p[n].z; }"),
              IsEmpty());
  EXPECT_THAT(with("switch (n) { case 0: *v = p[n++].x; break; case 1: *v = p[n++].y; break; case "
                   "2: *v = p[n++].z; }"),
              IsEmpty());
  EXPECT_THAT(patched(with("*v = n == 0 ? p[1].x : n == 1 ? p[1].y : n == 2 ? p[1].z : p[1].w;")),
              HasSubstr("*v = ((&p[1].x)[(unsigned)(n) < 3 ? (unsigned)(n) : 3]);"));
}

TEST_F(LocalRewrites, OnlyAVariableThatIsUsedCanHoldAnotherPointer) {
  const auto class_with = [&](const std::string &statement) {
    load("__device__ float *alias;\n__global__ void k(float *out, const float *in) { " + statement +
         " out[0] = in[0]; }\nvoid go(float *a, float *b) { k<<<1, 1>>>(a, b); }\n");
    return proposed(moves::no_alias, job.evidence).at(0).at(0).move_class;
  };
  EXPECT_EQ(class_with(""), MoveClass::exact);
  EXPECT_EQ(class_with("*alias = 1;"), MoveClass::assumed);
}

TEST_F(LocalRewrites, OtherPointersAreTestedAtTheLaunch) {
  load("\xEF\xBB\xBF" + read_file(project_file("tests/data/programs/aliasing.cu")));
  const Strings steps{"`restrict` on 2 pointers, where the launch finds them apart"};
  const BuiltCandidate::Versions versions = built_with(steps).versions.begin()->second;
  EXPECT_TRUE(versions.at(Version::general).same_code(job.evidence.baseline));
  EXPECT_FALSE(versions.at(Version::special).same_code(job.evidence.baseline));
  const std::string text = patched(steps);
  EXPECT_THAT(text, testing::StartsWith("\xEF\xBB\xBF"));
  EXPECT_THAT(text, HasSubstr("are_apart(sums, values))"));
}

} // namespace
} // namespace spillway
