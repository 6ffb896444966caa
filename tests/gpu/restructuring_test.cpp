// The programs that moves/restructuring_test.cpp runs on the CPU, with real warps and real blocks.
#include "harness/harness.h"
#include "harness/schedules.h"
#include "tune/workload.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

class RestructuredOnGpu : public InFolder, public testing::WithParamInterface<const char *> {
protected:
  void SetUp() override {
    REQUIRE_GPU();
    REQUIRE_TOOL(find_nvcc());
  }

  static void compile(const std::string &program) {
    must_run({*find_nvcc().path, "-arch=native", "main.cu", "-o", program});
  }

  /// Each line has a kernel, a hash of its integers, a sum and a status.
  static void expect_same(const Strings &size) {
    const auto lines = [&](const char *program) {
      std::vector<Strings> all;
      for (const std::string output = must_run({program, size[0], size[1]});
           const std::string_view line : lines_of(output))
        all.push_back(split_arguments(line));
      return all;
    };
    for (const auto &[old, found] : llvm::zip_equal(lines("./original"), lines("./patched"))) {
      EXPECT_EQ(found.at(1) + found.at(3), old.at(1) + old.at(3)) << old[0] << " at " << size[0];
      EXPECT_NEAR(std::stod(found[2]), std::stod(old[2]), 1e-4 * std::stod(old[2])) << old[0];
    }
  }
};

TEST_P(RestructuredOnGpu, PatchesKeepTheResultsAtOtherSizes) {
  const Strings words = split_arguments(GetParam());
  copy(project_file("tests/data/restructure/results.h"));
  write("main.cu", read_file(project_file("tests/data/restructure") / words[0]));
  compile("original");
  must_run({installation_root() / "bin/spillway", "record", "-o", "run.rec", "--", "./original",
            words[1], words[2]});
  std::vector<Job> jobs =
      jobs_from_recording(RecordingFile("run.rec"), {.kernel_pattern = "*"}).jobs;
  for (size_t round = 0; round < 3; ++round) {
    Edits edits;
    for (Job &job : jobs) {
      job.evidence.multiprocessors = job.device.units;
      std::vector<Schedule> all = propose_moves(job.evidence).schedules;
      std::erase_if(all, [&](const Schedule &one) {
        return !one[0].restructures() || !refusal_of(job.evidence, one).empty();
      });
      if (!all.empty())
        append_new(edits, apply_schedule(job.evidence, all[round * all.size() / 3]).edits);
    }
    ASSERT_THAT(edits, Not(testing::IsEmpty()));
    write("main.cu", apply_edits(jobs[0].evidence.texts(), edits).at(fs::canonical("main.cu")));
    compile("patched");
    for (const Strings &size : {Strings{words[1], words[2]}, {words[3], words[4]}, {"1", "13"}})
      expect_same(size);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, RestructuredOnGpu,
                         testing::Values("loops.cu 96 8192 37 4099", "trees.cu 5000 300 3001 77",
                                         "atomics.cu 5000000 100 3000017 3000",
                                         "indices.cu 700 1500 333 2049",
                                         "spellings.cu 60 8192 37 4099"),
                         [](const auto &info) {
                           return fs::path(split_arguments(info.param)[0]).stem().string();
                         });

} // namespace
} // namespace spillway
