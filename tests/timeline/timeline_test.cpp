// `timeline` on real OpenCL programs.
#include "harness/harness.h"
#include "harness/scripted_run.h"
#include "timeline/kernel_memory.h"
#include "timeline/tracer/native_stacks.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::UnorderedElementsAre;

class TimelineOpenCl : public InFolder {
protected:
  void SetUp() override {
    REQUIRE_TOOL(find_clang());
    fs::create_directory("my café");
    fs::current_path("my café");
    for (const char *file : {"verify/host.h", "timeline/chain.c", "timeline/chain.cl"})
      fs::copy(project_file("tests/data") / file, ".");
    compile("-g");
  }

  static void compile(const char *option) {
    must_run({*find_clang().path, "-w", "-O2", option, "chain.c", "-o", "chain", "-lOpenCL"});
  }

  /// Its outermost line, after a field.
  static Strings placed(const json &list, const char *field) {
    Strings all;
    for (const json &one : list) {
      const json &outermost = one["called_from"].empty() ? one : one["called_from"].back();
      all.push_back(fmt::format("{} {}:{}", one[field].get<std::string>(),
                                outermost["file"].get<std::string>(),
                                outermost["line"].get<int>()));
    }
    return all;
  }
};

TEST_F(TimelineOpenCl, SplitsTheRunAndFindsTheLines) {
  const json all = report({"timeline", "--trace", "run.json", "--", "./chain"});
  EXPECT_NEAR(all["kernel_us"].get<double>() + all["copy_us"].get<double>() +
                  all["idle_us"].get<double>(),
              all["wall_us"], 0.01);
  EXPECT_GT(all["kernel_us"], 0);
  EXPECT_GT(all["copy_us"], 0);
  EXPECT_EQ(all["launches"], 300);
  EXPECT_EQ(all["kernels"].size(), 3);
  EXPECT_THAT(placed(all["findings"], "remedy"), Contains("copy-once chain.c:14"));
  EXPECT_THAT(placed(all["sites"], "kind"), Contains("download chain.c:19"));

  std::map<std::pair<int, int>, double> ends;
  int on_device = 0;
  const json trace = json::parse(read_file("run.json"));
  for (const json &event : trace.at("traceEvents")) {
    if (event["ph"] != "X") continue;
    double &end = ends[{event["pid"], event["tid"]}];
    EXPECT_GE(event["ts"].get<double>() + 0.002, end) << "a viewer drops slices that overlap";
    end = event["ts"].get<double>() + event["dur"].get<double>();
    on_device += event["pid"] == 2 && event["name"] == "smooth" ? 1 : 0;
  }
  EXPECT_EQ(on_device, 100);
}

TEST_F(TimelineOpenCl, ReadsWhatAKernelsThreadsTouch) {
  ScriptedRun script;
  for (int line = 1; const char *name : {"scale", "square", "smooth"}) {
    script.launch(line, name, ScriptedRun::buffer(line), ScriptedRun::buffer(line - 1));
    script.log.kernels.back().source = read_file("chain.cl");
    ++line;
  }
  script.log.device.is_cuda = false;
  const TracedRun run(script.log, 0, INT64_MAX);
  KernelMemory memory(run, ptx_finder_for(run));
  EXPECT_EQ(memory.overlap(run.calls[0], run.calls[1]), Overlap::within_threads);
  EXPECT_EQ(memory.overlap(run.calls[1], run.calls[2]), Overlap::across_threads);
}

TEST_F(TimelineOpenCl, OneChangedValueIsNoRepeatAndFunctionsStandInForLines) {
  compile("-g0");
  const json all = report({"timeline", "--", "./chain", "changing"});
  for (const json &finding : all["findings"]) EXPECT_NE(finding["check"], "repeated-copy");
  EXPECT_EQ(all["sites"][0]["file"], nullptr);
  EXPECT_THAT(all["sites"].dump(), HasSubstr(R"("function":"main")"));
  EXPECT_THAT(all["notes"].dump(), HasSubstr("build it with -g"));
}

TEST_F(TimelineOpenCl, ACallThatFailsIsNoted) {
  EXPECT_THAT(report({"timeline", "--", "./chain", "failing"})["notes"].dump(),
              HasSubstr("a call failed (OpenCL error -30)"));
}

TEST_F(TimelineOpenCl, PythonGetsItsOwnLines) {
  fs::copy(project_file("tests/data/timeline/fills.py"), ".");
  const json sites = report({"timeline", "--", "/usr/bin/python3", "fills.py"})["sites"];
  EXPECT_THAT(placed(sites, "kind"), UnorderedElementsAre("allocation fills.py:14",
                                                          "fill fills.py:23", "wait fills.py:24"));
}

TEST_F(TimelineOpenCl, SaysWhyThereIsNoTimeline) {
  EXPECT_THAT(error_of({"timeline"}), HasSubstr("name the program after --"));
  EXPECT_THAT(error_of({"timeline", "--", "true"}), HasSubstr("launched no CUDA kernel"));
  EXPECT_THAT(error_of({"timeline", "--", "./chain", "crash"}),
              HasSubstr("killed by SIGABRT before its timeline was complete"));
  EXPECT_THAT(error_of({"timeline", "--trace", "chain.c", "--", "./chain"}), HasSubstr("chain.c"));
}

uint32_t from_a_helper(NativeStacks &stacks, int depth) {
  return depth == 0 ? stacks.here() : from_a_helper(stacks, depth - 1);
}

TEST(NativeStacks, KnowsAStackAgainAndTellsItsCallersApart) {
  NativeStacks stacks;
  std::vector<std::array<uint32_t, 3>> numbers(3);
  for (auto &[first, second, deeper] : numbers) {
    first = from_a_helper(stacks, 2);
    second = from_a_helper(stacks, 2);
    deeper = from_a_helper(stacks, 3);
  }
  EXPECT_THAT(numbers, testing::Each(ElementsAre(0, 1, 2)));
  EXPECT_EQ(stacks.at(2).size(), stacks.at(1).size() + 1);
}

} // namespace
} // namespace spillway
