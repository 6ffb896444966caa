// Kernels that reach memory through a library's accessors get the moves that plain pointers get.
#include "harness/restructured.h"

namespace spillway {
namespace {

using testing::Contains;
using testing::IsSupersetOf;

class Accessors : public Restructured {
protected:
  void SetUp() override {
    Restructured::SetUp();
    setenv("CPLUS_INCLUDE_PATH", project_file("tests/data/accessors/library").c_str(), 1);
  }
  void TearDown() override {
    unsetenv("CPLUS_INCLUDE_PATH");
    Restructured::TearDown();
  }

  static std::set<std::string_view> moves_of(const Tuned &kernel) {
    std::set<std::string_view> names;
    for (const Schedule &one : kernel.proposals) names.insert(one[0].move->name);
    return names;
  }
};

TEST_F(Accessors, KernelsGetTheirMovesAndKeepTheirResults) {
  copy(project_file("tests/data/restructure/results.h"));
  const std::string program = read_file(project_file("tests/data/accessors/kernels.cu"));
  random.seed(1);
  std::map<std::string, Tuned> kernels = tune(program);
  ASSERT_EQ(job.evidence.texts().size(), 2); // the library is not among the user's files
  EXPECT_THAT(moves_of(kernels.at("row_sums")), IsSupersetOf({"promote", "spread"}));
  EXPECT_THAT(moves_of(kernels.at("own_sums")), IsSupersetOf({"promote", "spread"}));
  EXPECT_THAT(moves_of(kernels.at("decode")), Contains("host-division"));
  EXPECT_THAT(moves_of(kernels.at("count")), Contains("aggregate-atomics"));
  EXPECT_THAT(moves_of(kernels.at("fill")), Contains("spread"));
  EXPECT_THAT(moves_of(kernels.at("hidden")), Not(Contains("promote")));
  for (const char *name : {"advances", "holds"})
    EXPECT_THAT(propose(moves::coarsen, kernels.at(name).evidence).refusals,
                Contains(HasSubstr("it may change its parameter `a`")));
  job.evidence = kernels.at("decode").evidence;
  kernels.at("decode").proposals.resize(1);
  kernels.at("decode").proposals.push_back(
      schedule_of({"2 elements a thread in x", "a.stride(1) = 1", "y.stride(1) = 1"}));
  expect_same_results(
      program, kernels,
      {{{}, {{}, {"37", "211"}, {"1", "150", "1"}}}, {{"-DLAYOUT=tensors::Broadcast"}, {{}}}}, 2);
  EXPECT_GT(special_launches, 5);
}

TEST_F(Moves, APackagesHeadersAreNotTheUsersEvenWithDashI) {
  write("site-packages/torch/include/half.h", "struct Half { short bits; };\n");
  write("k.cu", "#include <half.h>\n__global__ void k(Half *v) { v[0] = v[1]; }\n");
  const Unit unit = unit_for("k.cu", {{"-Isite-packages/torch/include"}}, Language::cuda);
  const SourceModel model = read_source_model(unit, find_target("sm_90"));
  EXPECT_EQ(model.first_error, "");
  EXPECT_EQ(model.texts.size(), 1);
}

} // namespace
} // namespace spillway
