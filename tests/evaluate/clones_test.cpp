#include "evaluate/clones.h"
#include "harness/moves_fixture.h"

namespace spillway {
namespace {

class Clones : public Moves {};

TEST_F(Clones, HaveTheMachineCodeOfTheirPatches) {
  load(R"(namespace app {
__device__ float tap(const float *v, int i, int n) {
  float sum = 0;
  for (int j = 0; j < n; j++) sum += v[(i + j) % n];
  return sum;
}
template <typename T> __global__ void k(T *out, const float *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = tap(v, i, n);
}
__global__ void other(float *v) { *v = 1; }
}
void go(float *v, int n) { app::k<<<100, 256>>>(v, v, n); app::other<<<1, 1>>>(v); }
)");
  const std::vector<Strings> all{{"unroll 2 at line 4"},
                                 {"n = 16", "blocks of 512"},
                                 {"divide by multiplying in `tap`", "allow 64 registers"},
                                 {"divide by multiplying in `tap`", "2 elements a thread in x"}};
  std::vector<Candidate> candidates;
  for (const Strings &steps : all)
    ASSERT_TRUE(can_be_cloned(job, candidates.emplace_back(candidate_for(steps))));
  const Edits none;
  const std::vector<BuiltCandidate> clones =
      CandidateBuilder(job, job.evidence.texts(), none).build_clones(candidates, {60});
  std::set<std::string> codes;
  for (size_t i = 0; i < all.size(); ++i) {
    EXPECT_EQ(clones.at(i).fingerprint(job), built_with(all[i]).fingerprint(job)) << i;
    codes.insert(clones[i].fingerprint(job));
  }
  EXPECT_EQ(codes.size(), all.size());
  EXPECT_FALSE(can_be_cloned(job, candidate_for({"ptxas -O2"})));
}

} // namespace
} // namespace spillway
