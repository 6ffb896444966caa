// The findings of `timeline`, on runs whose every cost is known.
#include "harness/harness.h"
#include "harness/scripted_run.h"
#include "timeline/folding.h"
#include "timeline/kernel_memory.h"

namespace spillway {
namespace {

constexpr uint64_t a = ScriptedRun::buffer(0);
constexpr uint64_t b = ScriptedRun::buffer(1);
constexpr uint64_t c = ScriptedRun::buffer(2);
constexpr int trips = 400;
constexpr int64_t long_ns = 20'000;

/// Each as `LINE REMEDY`, for a loop with this body.
Strings found_in(const std::function<void(ScriptedRun &, int)> &body) {
  ScriptedRun run;
  for (int trip = 0; trip < trips; ++trip) body(run, trip);
  const RunTimeline timeline = run.analysed();
  Strings found;
  for (const RunFinding &finding : timeline.findings)
    found.push_back(fmt::format("{} {}", timeline.run->sites[finding.site].frames.at(0).place.line,
                                finding.remedy));
  return found;
}

class RunChecks : public testing::Test {
protected:
  void SetUp() override { REQUIRE_TOOL(find_nvcc()); }
};

TEST_F(RunChecks, TellWhetherAThreadReadsOnlyItsOwnResults) {
  using enum Overlap;
  const std::vector<std::tuple<std::string, std::string, Overlap>> pairs{
      {"twice", "twice", within_threads},       {"twice", "in_place", within_threads},
      {"strided", "twice", within_threads},     {"strided", "strided", within_threads},
      {"pairs", "pairs", within_threads},       {"planes", "planes", within_threads},
      {"twice", "pairs", across_threads},       {"twice", "stencil", across_threads},
      {"twice", "gather", across_threads},      {"twice", "mirror", across_threads},
      {"twice", "first", across_threads},       {"by_block", "by_block", across_threads},
      {"sums", "first", across_threads},        {"twice", "rows", across_threads},
      {"indirect", "twice", across_threads},    {"through_call", "twice", across_threads},
      {"of_a_library", "twice", across_threads}};
  for (const auto &[writer, reader, expected] : pairs) {
    ScriptedRun script;
    script.launch(1, writer, b, a);
    script.launch(2, reader, c, b);
    script.launch(3, "twice", c + (1 << 20), a);
    const TracedRun run(script.log, 0, INT64_MAX);
    KernelMemory memory(run, ScriptedRun::finder());
    EXPECT_EQ(memory.overlap(run.calls[0], run.calls[1]), expected) << writer << ", " << reader;
    // A loop's trips are not known, so it may come to the other part of the buffer.
    EXPECT_EQ(memory.overlap(run.calls[1], run.calls[2]),
              reader == "strided" ? within_threads : apart)
        << reader;
  }
}

TEST_F(RunChecks, ACopyIsMadeOnceOnlyIfNothingMayWriteOverIt) {
  const auto with = [](const char *kernel, uint64_t out, uint64_t bytes = 1 << 20) {
    return found_in([=](ScriptedRun &run, int) {
      run.copy(1, Call::upload, a, bytes, 7);
      run.launch(2, kernel, out, a, long_ns);
    });
  };
  EXPECT_THAT(with("stencil", b), ElementsAre("1 copy-once"));
  EXPECT_THAT(with("to_variable", b), ElementsAre("1 copy-once"));
  for (const char *kernel : {"indirect", "through_call", "of_a_library"})
    EXPECT_THAT(with(kernel, b), ElementsAre("1 keep-on-device")) << kernel;
  EXPECT_THAT(with("in_place", a), ElementsAre("1 keep-on-device"));
  EXPECT_THAT(with("in_place", a, 4), IsEmpty()) << "a flag that is cleared for each trip";
}

TEST_F(RunChecks, BytesThatChangeAreNoRepeatButMayBePinned) {
  EXPECT_THAT(found_in([](ScriptedRun &run, int trip) {
                run.copy(1, Call::upload, a, 1 << 20, 7);
                run.log.transfers.back().hash = trip % 50 < 2 ? 1 + trip : 0; // unlike its samples
                run.launch(2, "twice", b, a, long_ns);
              }),
              ElementsAre("1 pin"));
  EXPECT_THAT(found_in([](ScriptedRun &run, int trip) {
                run.copy(1, Call::upload, a, 1 << 20, trip);
                run.log.transfers.back().host += trip * (uint64_t{2} << 20);
              }),
              IsEmpty())
      << "to pin memory for one copy costs more than it saves";
}

TEST_F(RunChecks, BytesThatChangeNowAndThenAreNotToBeCopiedOnce) {
  ScriptedRun run;
  for (int trip = 0; trip < trips; ++trip) {
    run.copy(1, Call::upload, a, 1 << 16, trip / 10);
    run.launch(2, "stencil", b, a, long_ns);
  }
  const RunFinding finding = run.analysed().findings.at(0);
  EXPECT_THAT(finding.message, HasSubstr("360 of its 400 copies"));
  EXPECT_THAT(finding.help, HasSubstr("when they have changed"));
}

TEST_F(RunChecks, ResultsThatGoBackUnchangedAreARepeat) {
  EXPECT_THAT(found_in([](ScriptedRun &run, int trip) {
                run.launch(1, "stencil", b, a, long_ns);
                run.copy(2, Call::download, b, 1 << 16, trip);
                run.copy(3, Call::upload, b, 1 << 16, trip);
              }),
              ElementsAre("3 copy-once"));
}

TEST_F(RunChecks, AWaitIsNeededForATimerAStreamOrTheHostsMemory) {
  const auto with = [](const std::function<void(ScriptedRun &, Call &, int)> &change) {
    return found_in([&](ScriptedRun &run, int trip) {
      change(run, run.launch(1, "stencil", b, a, long_ns), trip);
      run.wait(2);
    });
  };
  EXPECT_THAT(with([](ScriptedRun &, Call &, int) {}), ElementsAre("2 drop-wait"));
  EXPECT_THAT(found_in([](ScriptedRun &run, int trip) {
                if (trip == 0) run.copy(3, Call::upload, a, 4, 1);
                run.launch(1, "stencil", b, a, long_ns).stream = 1;
                Call &wait = run.wait(2);
                wait.scope = Call::stream_only;
                wait.stream = 1;
              }),
              ElementsAre("2 drop-wait"))
      << "a wait for one stream has nothing to do with another's work";
  EXPECT_THAT(with([](ScriptedRun &, Call &call, int) { call.after_clock = true; }), IsEmpty());
  EXPECT_THAT(with([](ScriptedRun &, Call &call, int) { call.pending = true; }), IsEmpty());
  EXPECT_THAT(with([](ScriptedRun &, Call &call, int trip) { call.stream = trip % 2; }), IsEmpty());
  EXPECT_THAT(with([](ScriptedRun &run, Call &, int) { run.log.device.shares_memory = true; }),
              IsEmpty());
  EXPECT_THAT(found_in([](ScriptedRun &run, int) {
                run.launch(1, "stencil", b, a, 50 * long_ns);
                run.wait(2);
              }),
              IsEmpty())
      << "beside a long kernel it costs too little";
}

TEST_F(RunChecks, AnAllocationCountsOnlyIfItsMemoryWasReleased) {
  const auto with = [](bool releases) {
    return found_in([=](ScriptedRun &run, int trip) {
      run.manage(1, Call::allocation, ScriptedRun::buffer(releases ? 0 : trip % 60));
      run.launch(2, "stencil", b, a, long_ns);
      if (releases) run.manage(3, Call::release, a);
    });
  };
  EXPECT_THAT(with(true), ElementsAre("1 allocate-once"));
  EXPECT_THAT(with(false), IsEmpty());
}

TEST_F(RunChecks, ShortLaunchesGetTheRemedyThatTheirAccessesAllow) {
  EXPECT_THAT(found_in([](ScriptedRun &run, int) { run.launch(1, "in_place", b, a); }),
              ElementsAre("1 loop-in-kernel"));
  EXPECT_THAT(found_in([](ScriptedRun &run, int trip) {
                run.launch(1, "stencil", trip % 2 == 0 ? a : b, trip % 2 == 0 ? b : a);
              }),
              ElementsAre("1 graph"));
  EXPECT_THAT(found_in([](ScriptedRun &run, int trip) {
                run.launch(1, "twice", b + (trip * sizeof(float) * ScriptedRun::threads), a);
              }),
              ElementsAre("1 batch"));
  EXPECT_THAT(found_in([](ScriptedRun &run, int) { run.launch(1, "in_place", b, a, 5000); }),
              IsEmpty());
  EXPECT_THAT(found_in([](ScriptedRun &run, int trip) {
                run.copy(1, Call::upload, a, 1 << 15, trip).end += 20 * long_ns;
                run.pause(20 * long_ns);
                run.launch(2, "stencil", b, a, long_ns);
              }),
              IsEmpty())
      << "a small upload that takes long is waiting, as for another process";
}

TEST_F(RunChecks, KernelsFuseOnlyWhereNoThreadNeedsAnother) {
  const auto with = [](const char *second, bool is_timed = false) {
    return found_in([=](ScriptedRun &run, int) {
      run.geometry.grid[0] = 16384;
      run.launch(1, "twice", b, a, 10'000);
      run.launch(2, second, c, b, 10'000).after_clock = is_timed;
    });
  };
  EXPECT_THAT(with("in_place"), ElementsAre("1 fuse"));
  EXPECT_THAT(with("stencil"), IsEmpty());
  EXPECT_THAT(with("in_place", true), IsEmpty());
  EXPECT_THAT(found_in([](ScriptedRun &run, int trip) {
                run.launch(1, "twice", b, a, 500'000);
                run.pause(1'000'000);
                run.launch(2, "in_place", c, b, 500'000);
                run.copy(3, Call::download, c, 4, trip);
              }),
              IsEmpty())
      << "one kernel would have to wait for the host's work between the two";
}

TEST_F(RunChecks, SavingsAddUpToWhatTheMendedProgramGains) {
  ScriptedRun slow;
  ScriptedRun mended;
  mended.copy(1, Call::upload, a, 1 << 18, 7);
  for (int trip = 0; trip < trips; ++trip) {
    slow.manage(1, Call::allocation, c);
    slow.copy(2, Call::upload, a, 1 << 18, 7);
    for (ScriptedRun *run : {&slow, &mended}) run->launch(3, "stencil", b, a, long_ns);
    slow.wait(4);
    slow.manage(5, Call::release, c);
  }
  const RunTimeline before = slow.analysed();
  const RunTimeline after = mended.analysed();
  EXPECT_THAT(after.findings, IsEmpty());
  EXPECT_NEAR(before.saving_ns() / (before.run->wall_ns - after.run->wall_ns), 1, 0.1);
}

TEST(RunSplit, SumsWithOverlapAndWithWorkThatWasNotTimed) {
  ScriptedRun run;
  for (int trip = 0; trip < 10; ++trip)
    run.launch(1, "of_a_library", b, a, long_ns).timed = trip < 4;
  run.copy(2, Call::download, b, 90'000, 1);
  run.log.spans.back().begin = run.log.spans.front().begin - 500; // beside the first kernel
  run.log.spans.back().end = run.log.spans.front().end;
  const RunTimeline timeline = run.analysed();
  const auto [kernels, copies, idle] = timeline.split;
  EXPECT_EQ(kernels, 10 * long_ns);
  EXPECT_EQ(copies, 500);
  EXPECT_EQ(kernels + copies + idle, timeline.run->wall_ns);
  EXPECT_EQ(timeline.estimated, 6);
}

TEST(RunSteps, FoldLoopsWithinLoopsWhateverTheirTrips) {
  ScriptedRun run;
  run.copy(1, Call::upload, a, 4, 1);
  for (int frame = 0; frame < 3; ++frame) {
    for (int step = 0; step < 2 + frame; ++step) {
      run.launch(2, "of_a_library", b, a);
      run.wait(3);
    }
    run.copy(4, Call::download, b, 4, frame);
  }
  const std::vector<RunStep> steps = fold_repeats(*run.analysed().run);
  ASSERT_EQ(steps.size(), 2);
  EXPECT_EQ(steps[1].count, 3);
  ASSERT_EQ(steps[1].body.size(), 2);
  EXPECT_EQ(steps[1].body[0].count, 9);
  EXPECT_EQ(steps[1].body[0].body.at(0).kernel_ns, 9 * 1000);
  EXPECT_EQ(steps[1].bytes, 3 * 4);
}

} // namespace
} // namespace spillway
