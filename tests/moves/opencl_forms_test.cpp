// The restructurings that need no edit of the host. PoCL runs the patches.
#include "harness/moves_fixture.h"
#include "harness/opencl_host.h"
#include "tune/workload.h"

namespace spillway {
namespace {

class OpenClForms : public InFolder {
protected:
  OpenClForms() { copy(project_file("tests/data/restructure/in_place.cl")); }

  Job job_for(const std::string &kernel, const std::string &type) const {
    write("k.toml", fmt::format("source = 'in_place.cl'\nkernel = '{0}'\nglobal = [64, 64]\n"
                                "block = [16, 4]\nargs = [{{ buffer = '{1}', count = 4096, fill = "
                                "'zero' }}, {{ buffer = '{1}', count = 4096, fill = 'zero' }}, "
                                "{{ int = 48 }}]\n",
                                kernel, type));
    return jobs_from_launch_file("k.toml", {}, outside / "launch").jobs.at(0);
  }

  /// By itself, and inside the guard of constants. With one buffer, only `alone` work-items run.
  void expect_same(const Move &move, const std::string &kernel, const std::string &type,
                   const Sizes &alone) const {
    const Job job = job_for(kernel, type);
    const Proposals proposals = propose(move, job.evidence);
    ASSERT_FALSE(proposals.schedules.empty()) << kernel << ": " << join(proposals.refusals, "; ");
    const Schedule &own = proposals.schedules[0];
    EXPECT_EQ(class_of(own), MoveClass::exact);
    const std::string original = read_file("in_place.cl");
    const std::vector<float> in = random_floats(4096);
    for (const Schedule &schedule :
         {own, combine(proposals.schedules.back(), first_of({&moves::constants}, job.evidence))}) {
      const std::string patched = patched_with(job.evidence, schedule);
      SCOPED_TRACE(patched);
      for (const auto &[n, buffers] : {std::pair{48, Buffers::two},
                                       {37, Buffers::two},
                                       {0, Buffers::two},
                                       {9, Buffers::one}}) {
        const auto result = [&](const std::string &source) {
          const std::vector<float> out =
              buffers == Buffers::one
                  ? run_opencl(source, kernel.c_str(), in, {n}, alone, {1, 1}, buffers)
                  : run_opencl(source, kernel.c_str(), in, {n}, {60, 63}, {12, 3});
          return std::string(reinterpret_cast<const char *>(out.data()), 4 * out.size());
        };
        const std::string expected = result(original);
        EXPECT_TRUE(n == 0 || expected.find_first_not_of('\0') != std::string::npos);
        EXPECT_TRUE(result(patched) == expected) << kernel << " with " << n;
      }
    }
  }

  std::string refusal(const Move &move, const std::string &kernel, const std::string &type) const {
    const Proposals proposals = propose(move, job_for(kernel, type).evidence);
    EXPECT_TRUE(proposals.schedules.empty()) << kernel;
    return join(proposals.refusals, "; ");
  }
};

TEST_F(OpenClForms, AnAccumulatorStaysInARegisterUnlessItsLoopReadsIt) {
  expect_same(moves::promote, "row_sums", "float", 50);
  expect_same(moves::promote, "columns", "float", 5);
  EXPECT_THAT(refusal(moves::promote, "running_sum", "float"), HasSubstr("after it has updated"));
  EXPECT_THAT(refusal(moves::promote, "gathered", "int"), HasSubstr("cannot test"));
}

TEST_F(OpenClForms, AtomicsMeetInLocalMemoryUnlessTheKernelMayReadThem) {
  expect_same(moves::aggregate_atomics, "histogram", "uint", 1);
  expect_same(moves::aggregate_atomics, "extremes", "int", 1);
  expect_same(moves::aggregate_atomics, "balance", "int", 1);
  EXPECT_THAT(refusal(moves::aggregate_atomics, "tickets", "int"), HasSubstr("result"));
  EXPECT_THAT(refusal(moves::aggregate_atomics, "read_back", "int"), HasSubstr("another way"));
  EXPECT_THAT(refusal(moves::aggregate_atomics, "called", "int"), HasSubstr("may call it"));
}

TEST_F(OpenClForms, WorkItemsThatKnowOnlyTheirGlobalIndexSwapIt) {
  expect_same(moves::remap, "transposed", "float", {7, 5});
  EXPECT_THAT(refusal(moves::remap, "by_group", "float"), HasSubstr("work-group"));
  EXPECT_THAT(refusal(moves::remap, "any_dimension", "float"), HasSubstr("get_global_id"));
}

} // namespace
} // namespace spillway
