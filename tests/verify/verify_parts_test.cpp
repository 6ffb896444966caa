// The parts of `verify` that need neither a device nor a clock.
#include "harness/verify_fixture.h"
#include "support/hash.h"
#include "verify/printed.h"
#include "verify/sanitizer.h"
#include "verify/speed.h"
#include "verify/values.h"

#include <numeric>
#include <random>

namespace spillway {
namespace {

template <typename T> std::string bytes_of(const std::vector<T> &values) {
  return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)};
}

template <typename T> std::vector<T> drawn(size_t count, double low, double high) {
  std::mt19937 random(count); // NOLINT(bugprone-random-generator-seed)
  std::vector<T> values(count);
  for (T &value : values) value = static_cast<T>(std::uniform_real_distribution(low, high)(random));
  return values;
}

std::vector<float> varied(std::vector<float> values, DataVariation variation) {
  const std::string hash = hash_of(bytes_of(values));
  variation.uploads[hash] = Number::float32;
  variation.apply({reinterpret_cast<char *>(values.data()), values.size() * sizeof(float)}, hash);
  return values;
}

TEST(Numbers, AParametersTypeSaysWhatItsBufferHolds) {
  EXPECT_EQ(number_behind(" float4 const*"), Number::float32);
  EXPECT_EQ(number_behind("double* restrict"), Number::float64);
  EXPECT_EQ(number_behind("__half2*"), Number::half);
  EXPECT_EQ(number_behind("unsigned long long const*"), Number::int64);
  EXPECT_EQ(number_behind("uchar4*"), Number::int8);
  for (const char *other : {"float", "float**", "void*", "char*", "Particle*", "Pair<float>*"})
    EXPECT_EQ(number_behind(other), Number::unknown) << other;
}

TEST(Numbers, BytesWithoutATypeAreFloatsOnlyIfTheyLookIt) {
  struct Particle {
    float x, v;
    int id;
  };
  std::vector<Particle> particles;
  for (const float x : drawn<float>(999, -5, 5))
    particles.push_back({x, 0, static_cast<int>(particles.size())});
  EXPECT_EQ(guess_number(bytes_of(particles)), Number::some_float32);
  EXPECT_EQ(guess_number(bytes_of(drawn<float>(1000, 0, 1))), Number::some_float32);
  EXPECT_EQ(guess_number(bytes_of(drawn<double>(1000, 0, 1))), Number::some_float64);
  EXPECT_EQ(guess_number(bytes_of(std::vector<double>{1, 2, 3, 40})), Number::some_float64);
  EXPECT_EQ(guess_number(bytes_of(drawn<int>(1000, -1e6, 1e6))), Number::unknown);
  EXPECT_EQ(guess_number(bytes_of(drawn<uint32_t>(1000, 0, 4e9))), Number::unknown);
  EXPECT_EQ(guess_number(bytes_of(drawn<char>(4000, 'A', 'T'))), Number::unknown);
  EXPECT_EQ(guess_number(bytes_of(std::vector<uint64_t>{0x7f123f800000, 0x7f1240000000})),
            Number::unknown);
}

TEST(Variations, KeepWhatProgramsRelyOn) {
  constexpr float largest = std::numeric_limits<float>::max();
  std::vector<float> sorted(100);
  std::iota(sorted.begin(), sorted.end(), 0.0F);
  for (const auto kind : {DataVariation::mantissas, DataVariation::signs, DataVariation::larger,
                          DataVariation::smaller}) {
    EXPECT_THAT(varied({0, INFINITY, largest, 1}, {kind, 1}),
                ElementsAre(0, INFINITY, largest, Not(1)));
    EXPECT_TRUE(std::ranges::is_sorted(varied(sorted, {kind, 1})));
    EXPECT_EQ(varied(sorted, {kind, 1}), varied(sorted, {kind, 1}));
    EXPECT_NE(varied(sorted, {kind, 1}), varied(sorted, {kind, 2}));
  }
  EXPECT_LT(varied(sorted, {DataVariation::signs, 1}).front(), 0);
}

TEST(Variations, ByValueTheyDoNotDependOnHowDataAreCut) {
  const std::vector<float> whole = drawn<float>(64, 1, 2);
  const DataVariation variation{.kind = DataVariation::signs, .seed = 3, .by_value = true};
  EXPECT_THAT(varied({whole[40], whole[9]}, variation),
              ElementsAre(varied(whole, variation)[40], varied(whole, variation)[9]));
}

TEST(Values, AToleranceIsForFloatsAlone) {
  const Allowance loose{.tolerance = 1e-3};
  const auto wrong = [&](Number number, const auto &a, const auto &b) {
    return compare_values(0, number, bytes_of(a), bytes_of(b), loose).count;
  };
  EXPECT_EQ(wrong(Number::float32, std::vector{1.0F, 0.0F}, std::vector{1.0001F, 1e-5F}), 0);
  EXPECT_EQ(wrong(Number::float32, std::vector{1.0F, 2.0F}, std::vector{NAN, 2.01F}), 2);
  for (const Number number : {Number::int32, Number::some_float32, Number::unknown})
    EXPECT_EQ(wrong(number, std::vector{1'000'000}, std::vector{1'000'001}), 1);
}

TEST(Values, AHugeMarkExcusesNoOtherValue) {
  for (const float mark : {1e9F, std::numeric_limits<float>::max()}) {
    const Difference found =
        compare_values(0, Number::float32, bytes_of(std::vector{mark, 1.0F, 2.0F}),
                       bytes_of(std::vector{mark, 1.0F, 3.0F}), {.tolerance = 1e-4});
    EXPECT_EQ(std::tie(found.count, found.place, found.original, found.patched),
              std::tuple(1, 2, "2", "3"));
  }
}

TEST(Values, BitForBitTellsTheZerosApart) {
  const std::string plus = bytes_of(std::vector{0.0F});
  const std::string minus = bytes_of(std::vector{-0.0F});
  EXPECT_EQ(compare_values(0, Number::float32, plus, minus, {}).count, 1);
  EXPECT_EQ(compare_values(0, Number::float32, plus, minus, {.tolerance = 1e-9}).count, 0);
}

TEST(Values, TextIsComparedByItsNumbers) {
  const auto first_wrong_line = [](const char *other, double tolerance) {
    return compare_files("f", "n 1000000\nx 0.124 1.5e+03\n", other, {tolerance}).place;
  };
  EXPECT_EQ(first_wrong_line("n 1000000\nx 0.125 1.5e+03\n", 1e-6), 0);
  EXPECT_EQ(first_wrong_line("n 1000000\nx 0.125 1.5e+03\n", 0), 2);
  EXPECT_EQ(first_wrong_line("n 1000000\nx 0.124 1.7e+03\n", 1e-3), 2);
  EXPECT_EQ(first_wrong_line("n 1000001\nx 0.124 1.5e+03\n", 1e-3), 1);
  EXPECT_EQ(first_wrong_line("n 1000000\n", 1e-3), 2);
}

TEST(Values, AShortNumberIsNoCoarseOne) {
  const Difference found = compare_files("f", "scale 1.5\n", "scale 1.6\n", {1e-6});
  EXPECT_EQ(found.count, 1);
  EXPECT_NEAR(found.error, 0.1 / 1.5, 1e-9);
}

TEST(Printed, ResultsCountAndTimingsDoNot) {
  const auto is_lost = [](const std::string &line) {
    return SteadyOutput(line).lost_in(replaced(line, "234", "117"), 0, false).has_value();
  };
  for (const char *result : {"Max wave speed: 234", "Second moment = 234",
                             "Timestep 10: energy 234", "Velocity: 234 m/s", "found 234 times",
                             "energy at time 0.004: 0.2345", "sum = 234.5 (7.1 ms)"})
    EXPECT_TRUE(is_lost(result)) << result;
  for (const char *timing : {"Time: 234", "kernel 0.234 (s)", "copy 234 GB/s", "sum = 7 (234 ms)",
                             "GFLOPS = 234", "Average time for 10 iterations: 0.234"})
    EXPECT_FALSE(is_lost(timing)) << timing;
}

TEST(Printed, OnlyWhatTheOriginalRepeatsCounts) {
  SteadyOutput steady("pid 41 sum 2304.1054\nPASS\n");
  steady.narrow("pid 42 sum 2304.1054\nPASS\n");
  EXPECT_FALSE(steady.lost_in("new line\npid 43 sum 2304.1054\nPASS\n", 0, false));
  EXPECT_TRUE(steady.lost_in("pid 43 sum 2304.1049\nPASS\n", 0, false));
  EXPECT_FALSE(steady.lost_in("pid 43 sum 2304.1049\nPASS\n", 1e-6, false));
  EXPECT_EQ(steady.lost_in("pid 43 sum 2304.1054\nFAIL\n", 1e-6, true).value().patched, "FAIL");
}

class Readbacks : public testing::Test {
protected:
  struct Copy {
    int buffer;
    std::vector<float> values;
    uint64_t first = 0;
    uint64_t host = 0;
  };

  spillway::Run run_with(const std::vector<Copy> &copies) {
    spillway::Run run;
    run.trace.buffers.assign(3, {.passed_as = {Number::float32}});
    for (const Copy &copy : copies) {
      const std::string &bytes = kept_.emplace_back(bytes_of(copy.values));
      run.trace.readbacks.push_back({.hash = hash_of(bytes),
                                     .size = bytes.size(),
                                     .buffer = copy.buffer,
                                     .offset = 4 * copy.first,
                                     .host_address = copy.host,
                                     .bytes = bytes});
    }
    return run;
  }

  std::string outcome(const std::vector<Copy> &patched, double tolerance = 0) {
    const spillway::Run original = run_with({{0, {1, 2, 3, 4}, 0, 100}, {1, {5, 6, 7, 8}, 0, 200}});
    const Differences found = compare_runs(original, run_with(patched), {tolerance}, {});
    if (!found.beyond.empty()) return fmt::format("wrong at {}", found.beyond[0].original);
    return !found.missing.empty() ? "missing" : found.identical ? "identical" : "allowed";
  }

private:
  std::deque<std::string> kept_;
};

TEST_F(Readbacks, MayComeInAnotherOrderButNotFromEachOthersBuffers) {
  EXPECT_EQ(outcome({{1, {5, 6, 7, 8}}, {0, {1, 2, 3, 4}}}), "identical");
  EXPECT_EQ(outcome({{1, {5, 6, 7, 8.001}}, {0, {1.001, 2, 3, 4}}}, 1e-3), "allowed");
  EXPECT_EQ(outcome({{0, {5, 6, 7, 8}}, {1, {1, 2, 3, 4}}}), "wrong at 1");
  EXPECT_EQ(outcome({{1, {5, 6, 7, 8}, 0, 300}, {0, {1, 2, 3, 4}, 0, 400}}), "wrong at 1");
}

TEST_F(Readbacks, MayBeCutUpOrJoinedOrBeMore) {
  EXPECT_EQ(outcome({{0, {1, 2}}, {1, {5, 6}}, {0, {3, 4}, 2}, {1, {7, 8}, 2}}), "identical");
  EXPECT_EQ(outcome({{0, {1, 2}}, {1, {5, 6}}, {0, {3, 4}, 2}, {1, {7, 9}, 2}}), "wrong at 8");
  EXPECT_EQ(outcome({{0, {1, 2, 3, 4, 5, 6, 7, 8}}}), "identical");
  EXPECT_EQ(outcome({{2, {9}}, {0, {1, 2, 3, 4}}, {1, {5, 6, 7, 8}}}), "identical");
}

TEST_F(Readbacks, ThatAreDroppedOrCutShortAreNeverAPass) {
  EXPECT_EQ(outcome({{1, {5, 6, 7, 8}}}), "missing");
  EXPECT_EQ(outcome({{0, {1, 2, 3, 4}}, {1, {5, 6, 7}}}), "missing");
  EXPECT_EQ(outcome({{0, {1, 2, 3, 4, 5, 6, 7, 9}}}), "missing");
}

TEST_F(Readbacks, OfAShrinkingResidualAreHeldToItsFirstSize) {
  const spillway::Run original = run_with({{0, {10}}, {0, {0.1}}, {0, {0.001}}});
  EXPECT_TRUE(compare_runs(original, run_with({{0, {10}}, {0, {0.1}}, {0, {0.001002}}}), {1e-4}, {})
                  .none());
  EXPECT_FALSE(
      compare_runs(original, run_with({{0, {10}}, {0, {0.11}}, {0, {0.001}}}), {1e-4}, {}).none());
}

class SpeedVerdicts : public testing::Test {
protected:
  /// Mean milliseconds.
  struct Program {
    double kernels, copies, host;
  };

  /// Looks at the times as `verify` does.
  Verification::Verdict verdict(const Program &original, const Program &patched, double noise) {
    std::array<std::vector<TimedRun>, 2> runs;
    SpeedVerdict found;
    for (const size_t pairs : pairs_to_look_at) {
      while (runs[0].size() < pairs) {
        runs[0].push_back(run_of(original, noise));
        runs[1].push_back(run_of(patched, noise));
      }
      found = judge_speed(runs[0], runs[1]);
      if (found.is_settled) break;
    }
    return found.verdict;
  }

private:
  TimedRun run_of(const Program &program, double noise) {
    const auto ns = [&](double ms) {
      return static_cast<int64_t>(1e6 * ms * std::lognormal_distribution(0.0, noise)(random_));
    };
    Times times{ns(program.kernels), ns(program.copies)};
    times.device_ns = times.kernel_ns + times.copy_ns;
    times.run_ns = times.device_ns + ns(program.host);
    return {times, static_cast<double>(times.run_ns + ns(500)) / 1e9};
  }

  std::mt19937 random_{1}; // NOLINT(bugprone-random-generator-seed)
};

TEST_F(SpeedVerdicts, NoiseAloneIsTheSameInAtLeast19Of20) {
  for (const double noise : {0.01, 0.05, 0.3}) {
    int same = 0;
    for (int i = 0; i < 200; ++i)
      same += verdict({10, 5, 20}, {10, 5, 20}, noise) == Verification::same ? 1 : 0;
    EXPECT_GE(same, 190) << noise;
  }
}

TEST_F(SpeedVerdicts, WorkThatOnlyMovesIsNoGain) {
  EXPECT_EQ(verdict({10, 5, 20}, {5, 5, 20}, 0.02), Verification::faster);
  EXPECT_EQ(verdict({10, 5, 20}, {12, 5, 5}, 0.02), Verification::faster);
  EXPECT_EQ(verdict({10, 5, 20}, {5, 5, 25}, 0.01), Verification::same);
  EXPECT_EQ(verdict({10, 5, 20}, {5, 10, 20}, 0.01), Verification::same);
  EXPECT_EQ(verdict({10, 5, 20}, {1, 5, 40}, 0.02), Verification::slower);
  EXPECT_EQ(verdict({10, 5, 2000}, {13, 5, 2000}, 0.02), Verification::slower);
}

TEST_F(SpeedVerdicts, ASureGainOnTheDeviceWaitsForANoisyHost) {
  int faster = 0;
  for (int i = 0; i < 200; ++i)
    faster += verdict({10, 0.1, 100}, {2, 0.1, 200}, 0.3) == Verification::faster ? 1 : 0;
  EXPECT_LE(faster, 10);
}

TEST(Sanitizer, ItsFirstErrorBecomesOneLineAndAWarningIsNone) {
  EXPECT_EQ(first_sanitizer_error(
                "========= COMPUTE-SANITIZER\n========= Invalid __global__ read of size 4 bytes\n"
                "=========     at k(float *)+0x70\n=========     Access to 0x1 is out of bounds\n"),
            "Invalid __global__ read of size 4 bytes at k(float *)+0x70");
  EXPECT_EQ(first_sanitizer_error(
                "========= Warning: Race reported between\n========= ERROR SUMMARY: 0 errors\n"),
            "");
}

class Patches : public VerifyFixture {
protected:
  std::string after(const std::string &patch, const fs::path &file) const {
    write_file(outside / "p", patch);
    return change_from_patch(outside / "p").files.at(folder / file).after.value_or("deleted");
  }

  const std::string hunk = "@@ -1,2 +1,2 @@\n-one\n+1\n two\n";
};

TEST_F(Patches, ApplyHoweverTheyAndTheFileWereSaved) {
  const std::string mark = "\xEF\xBB\xBF";
  const std::string patch = "--- a/k.cu\n+++ b/k.cu\n" + hunk;
  write("k.cu", "one\ntwo\n");
  EXPECT_EQ(after(mark + replaced(patch, "\n", "\r\n"), "k.cu"), "1\ntwo\n");
  write("k.cu", mark + "one\r\ntwo\r\n");
  EXPECT_EQ(after(patch, "k.cu"), mark + "1\r\ntwo\r\n");
  EXPECT_EQ(read_file("k.cu"), mark + "one\r\ntwo\r\n");
}

TEST_F(Patches, FindTheirFilesHoweverTheyAreNamed) {
  for (const char *file : {"my src/ké.cu", "k.cu", "k.new.cu", "k.cu.orig"})
    write(file, "one\ntwo\n");
  EXPECT_EQ(after("--- \"a/my src/k\\303\\251.cu\"\n+++ \"b/my src/k\\303\\251.cu\"\n" + hunk,
                  "my src/ké.cu"),
            "1\ntwo\n");
  EXPECT_EQ(after("--- k.cu\t2026-01-01\n+++ k.new.cu\t2026-01-02\n" + hunk, "k.cu"), "1\ntwo\n");
  EXPECT_EQ(after("--- k.cu.orig\n+++ k.cu\n" + hunk, "k.cu"), "1\ntwo\n");
  fs::current_path("my src");
  EXPECT_EQ(after("A message\n\n--- a/k.cu\n+++ b/k.cu\n" + hunk + "-- \n2.39.5\n", "k.cu"),
            "1\ntwo\n");
}

TEST_F(Patches, MayCreateDeleteAndRename) {
  write("k.cu", "one\ntwo\n");
  EXPECT_EQ(after("--- /dev/null\n+++ b/new/k.h\n@@ -0,0 +1 @@\n+new\n", "new/k.h"), "new\n");
  EXPECT_EQ(after("--- a/k.cu\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-one\n-two\n", "k.cu"), "deleted");
  const std::string renaming =
      "diff --git a/k.cu b/j.cu\nrename from k.cu\nrename to j.cu\n--- a/k.cu\n+++ b/j.cu\n" + hunk;
  EXPECT_EQ(after(renaming, "j.cu"), "1\ntwo\n");
  EXPECT_EQ(after(renaming, "k.cu"), "deleted");
}

TEST_F(Patches, ThatCannotBeAppliedSayWhy) {
  write("k.cu", "other\ntext\n");
  const auto error = [&](const std::string &patch) {
    return message_of<InputError>([&] { after(patch, "k.cu"); });
  };
  EXPECT_THAT(error("--- a/k.cu\n+++ b/k.cu\n" + hunk), HasSubstr("does not apply to k.cu"));
  EXPECT_THAT(error("--- a/j.cu\n+++ b/j.cu\n" + hunk),
              HasSubstr("a/j.cu, which is not in this folder"));
  EXPECT_THAT(error("int main() {}\n"), HasSubstr("no unified diff"));
  write_file(outside / "empty", "");
  EXPECT_THAT(change_from_patch(outside / "empty").files, IsEmpty());
}

} // namespace
} // namespace spillway
