// The replayer on a device whose kernels are scripts, so that a test says how each run comes out.
#include "harness/harness.h"
#include "runner/replayer.h"
#include "tune/tune.h"

#include <cstring>
#include <deque>

namespace spillway {
namespace {

constexpr size_t count = 1 << 16;
enum Buffer { sums, inputs, counters };

using Buffers = std::vector<std::span<float>>;
using Script = std::function<void(const Buffers &, int run)>;

/// A copy takes a microsecond for each 1000 bytes that it reads or writes.
class ScriptedDevice : public Device {
public:
  std::map<std::string, Script> scripts; ///< by symbol

  Memory allocate(uint64_t size) override {
    memory_.emplace_back(size / sizeof(float));
    return {memory_.size() - 1, size};
  }
  void upload(Memory to, uint64_t offset, std::span<const char> bytes) override {
    std::memcpy(&memory_[to.handle][offset / sizeof(float)], bytes.data(), bytes.size());
  }
  void download(Memory from, uint64_t offset, std::span<char> bytes) override {
    std::memcpy(bytes.data(), &memory_[from.handle][offset / sizeof(float)], bytes.size());
  }
  void copy(Memory to, Memory from) override { memory_[to.handle] = memory_[from.handle]; }
  double timed_copy(Memory to, Memory from) override { return (to.size + from.size) / 1000.0; }
  bool equal(Memory a, Memory b) override { return memory_[a.handle] == memory_[b.handle]; }
  std::unique_ptr<LoadedKernel> load(const Executable &executable) override {
    return std::make_unique<Scripted>(*this, scripts.at(executable.symbol));
  }

private:
  struct Scripted : LoadedKernel {
    Scripted(ScriptedDevice &owner, Script steps) : device(owner), script(std::move(steps)) {}
    int max_threads() const override { return 1; }
    std::optional<Memory> variable(const std::string &) const override {
      return device.allocate(4);
    }
    double run(const Launch &, const Geometry &, std::span<const Memory> regions) override {
      Buffers buffers;
      for (const Memory &region : regions) buffers.emplace_back(device.memory_[region.handle]);
      script(buffers, runs++);
      return 1;
    }

    ScriptedDevice &device;
    Script script;
    int runs = 0;
  };

  std::deque<std::vector<float>> memory_;
};

class Replaying : public InFolder {
protected:
  /// A variable is two zeros before the launch, and is given with its contents after it.
  Replayer &start(Script baseline, const std::map<std::string, std::string> &variables = {}) {
    RecordingWriter writer("run.rec");
    const Region zeros{.contents = writer.add(std::string(count * sizeof(float), '\0'))};
    launch_ = {.regions = {zeros, zeros, zeros}};
    for (const auto &[name, after] : variables)
      launch_.regions.push_back(
          {0, name, writer.add(std::string(8, '\0')),
           after.empty() ? "" : hash_contents(8, [&](uint64_t, std::span<char> out) {
             after.copy(out.data(), out.size());
           })});
    writer.finish({});
    device_.scripts["baseline"] = std::move(baseline);
    return replayer_.emplace(device_, file_.emplace("run.rec"), launch_);
  }

  Comparison::Verdict verdict_on(Script candidate) {
    Replay own = replay;
    own.candidate.symbol = std::to_string(device_.scripts.size());
    device_.scripts[own.candidate.symbol] = std::move(candidate);
    return replayer_.value().compare(own).comparison.verdict;
  }

  Replay replay{.baseline = {.symbol = "baseline"}, .float_bytes = {{sums, 4}, {inputs, 4}}};

private:
  ScriptedDevice device_;
  Launch launch_;
  std::optional<RecordingFile> file_;
  std::optional<Replayer> replayer_;
};

/// Every other run is off by `wobble`, as a sum of float atomics may be.
Script summing(float sum, float wobble = 0, Buffer buffer = sums) {
  return [=](const Buffers &buffers, int run) {
    std::ranges::fill(buffers[buffer], sum + (run % 2 == 0 ? 0 : wobble));
  };
}

TEST_F(Replaying, FloatsThatVaryAreComparedWithinTwiceTheBaselinesSpread) {
  const Reply first = start(summing(1, 1e-5)).run_baseline(replay);
  EXPECT_EQ(first.comparison.verdict, Comparison::within_tolerance);
  EXPECT_NEAR(first.spread, 1e-5, 1e-7);
  EXPECT_EQ(verdict_on(summing(1)), Comparison::identical);
  EXPECT_EQ(verdict_on(summing(1 - 1.5e-5)), Comparison::within_tolerance);
  EXPECT_EQ(verdict_on(summing(1 + 3e-5)), Comparison::different);
}

TEST_F(Replaying, VariablesOfOneNameAreLeftAsTheyAreIfTheLaunchDidNotChangeThem) {
  const std::string zeros(8, '\0');
  const auto matches = [&](const std::string &first, const std::string &second) {
    return start(summing(1), {{"_ZN11_INTERNAL_a1cE", first}, {"_ZN11_INTERNAL_b1cE", second}})
        .run_baseline(replay)
        .matches_recording;
  };
  EXPECT_TRUE(matches(zeros, zeros));
  EXPECT_FALSE(matches(zeros, "12345678"));
  EXPECT_THAT(message_of<RunError>([&] { matches("", ""); }), HasSubstr("are named c"));
  EXPECT_THAT(message_of<RunError>([&] { start(summing(1), {{"c", zeros}}).run_baseline(replay); }),
              HasSubstr("another size"));
}

TEST_F(Replaying, TheSpreadOfOneBufferExcusesNoOther) {
  const auto with_input = [](float value) -> Script {
    return [=](const Buffers &buffers, int run) {
      summing(1, 1e-5)(buffers, run);
      summing(value, 0, inputs)(buffers, run);
    };
  };
  start(with_input(1)).run_baseline(replay);
  EXPECT_EQ(verdict_on(with_input(1 + 1e-6)), Comparison::different);
}

TEST_F(Replaying, ASteadyBaselineExcusesNothing) {
  EXPECT_EQ(start(summing(1)).run_baseline(replay).spread, 0);
  EXPECT_EQ(verdict_on(summing(1 + 2e-7)), Comparison::different);
}

TEST_F(Replaying, AWideSpreadIsARace) {
  EXPECT_EQ(start(summing(1, 0.01)).run_baseline(replay).comparison.verdict, Comparison::different);
}

TEST_F(Replaying, IntegersThatVaryAreNoRounding) {
  EXPECT_EQ(start(summing(1, 1e-6, counters)).run_baseline(replay).comparison.verdict,
            Comparison::different);
}

TEST_F(Replaying, TheFloorCountsWholeInputsAndOnlyTheChangedPartOfAnOutput) {
  const Script fills_a_quarter = [](const Buffers &buffers, int) {
    std::ranges::fill(buffers[sums].first(count / 4), 1);
  };
  const DeviceRates rates = start(fills_a_quarter).floor(replay).rates;
  EXPECT_EQ(rates.bytes, 2.25 * count * sizeof(float));
  EXPECT_DOUBLE_EQ(rates.copy_us, rates.bytes / 1000.0);
}

} // namespace
} // namespace spillway
