#include "harness/harness.h"
#include "launch_file/element_type.h"
#include "machine/binary.h"
#include "recording/manifest.h"
#include "recording/sampler.h"

namespace spillway {
namespace {

using Recordings = InFolder;

std::string integers(int count, const std::function<int(int)> &value) {
  std::string bytes;
  for (int i = 0; i < count; ++i) bytes += encode_integer(value(i), 4);
  return bytes;
}

std::string hash_of_bytes(std::string_view bytes) {
  return hash_contents(bytes.size(), [&](uint64_t at, std::span<char> out) {
    bytes.copy(out.data(), out.size(), at);
  });
}

// Recorded from data/programs/tiny.cu by release 0.1.0, on an H200. It must open, whole, in every
// release.
TEST_F(Recordings, OfVersionOneStillOpen) {
  const RecordingFile file(project_file("tests/data/recordings/v1.rec"));
  const Recording &recording = file.recording();
  EXPECT_THAT(recording.device, HasSubstr("H200"));
  EXPECT_EQ(recording.copies, 1);
  const RecordedKernel &kernel = recording.kernels.at(0);
  EXPECT_EQ(kernel.launches, 2);
  EXPECT_GT(kernel.gpu_ns, 0);
  EXPECT_EQ(read_binary(file.read(recording.modules.at(kernel.module))).find(kernel.symbol)->name,
            "count_up");

  const Launch &launch = kernel.samples.at(0);
  EXPECT_EQ(launch.geometry, (Geometry{{1, 1, 1}, {64, 1, 1}}));
  EXPECT_EQ(launch.arguments.at(0).offset, 16);
  EXPECT_EQ(launch.arguments.at(1).bytes, encode_integer(60, 4));
  EXPECT_EQ(launch.regions.at(0).variable, "step");
  EXPECT_EQ(file.read(launch.regions.at(0).contents), encode_integer(3, 4));
  const Region &buffer = launch.regions.at(launch.arguments.at(0).region);
  EXPECT_EQ(file.read(buffer.contents), integers(64, [](int i) { return i; }));
  EXPECT_EQ(buffer.hash_after,
            hash_of_bytes(integers(64, [](int i) { return i < 4 ? i : i + 3; })));
}

TEST_F(Recordings, KeepMemoryWholeAndStoreEqualChunksOnce) {
  const std::string noise = integers(2'500'001, [](int i) { return random_bits(0, i); });
  RecordingWriter writer("run.rec");
  writer.finish({.modules = {writer.add(noise), writer.add(noise),
                             writer.add(std::string(70 << 20, '\0')), writer.add("")}});
  const RecordingFile file("run.rec");
  EXPECT_TRUE(file.read(file.recording().modules.at(1)) == noise);
  EXPECT_TRUE(file.read(file.recording().modules.at(2)) == std::string(70 << 20, '\0'));
  EXPECT_EQ(file.read(file.recording().modules.at(3)), "");
  EXPECT_LT(fs::file_size("run.rec"), noise.size() + 10'000);
}

TEST_F(Recordings, ThatAreCutDamagedOrNewerGetAClearError) {
  const std::string whole = read_file(project_file("tests/data/recordings/v1.rec"));
  for (size_t length = 12; length < whole.size(); length += 61)
    EXPECT_THAT(message_of<InputError>(
                    [&] { RecordingFile(write("cut.rec", whole.substr(0, length))).recording(); }),
                HasSubstr("cut short"));
  std::string newer = whole;
  newer[12] = 2;
  EXPECT_THAT(error_of({"tune", write("newer.rec", newer)}), HasSubstr("version 2"));
  std::string damaged = whole;
  damaged[whole.size() - 60] ^= 1;
  EXPECT_THAT(error_of({"tune", write("damaged.rec", damaged)}), HasSubstr("is damaged"));
  damaged = whole;
  damaged[500] ^= 1;
  EXPECT_THAT(error_of({"tune", write("damaged.rec", damaged)}), HasSubstr("is damaged"));
}

TEST_F(Recordings, MayLackOnlyTheFieldsThatTheFormatMakesOptional) {
  Recording recording;
  Launch &launch = recording.kernels.emplace_back().samples.emplace_back();
  launch.geometry.grid = launch.geometry.block = {1, 1, 1};
  launch.opencl.dimensions = 2;
  const auto without = [&](const std::string &field) {
    return read_manifest(replaced(write_manifest(recording), '"' + field + '"', R"("other")"));
  };
  EXPECT_EQ(without("none").kernels[0].samples[0].opencl.dimensions, 2);
  EXPECT_EQ(without("opencl").kernels[0].samples[0].opencl.dimensions, Launch{}.opencl.dimensions);
  for (const char *field : {"geometry", "arguments", "regions", "shared_bytes"})
    EXPECT_THROW(without(field), InputError) << field;
}

TEST_F(Recordings, OnAFullDiskFailWithTheReason) {
  EXPECT_THAT(message_of<InputError>([] { RecordingWriter("/dev/full").finish({}); }),
              HasSubstr("No space left"));
}

/// The samples of a run of launches, each given as its number of blocks and one argument.
std::vector<Launch> samples_of(const std::vector<std::pair<int, int>> &launches) {
  Sampler sampler;
  std::vector<Launch> samples;
  for (const auto &[blocks, argument] : launches) {
    const Shape shape{{.grid = {blocks, 1, 1}}, 0, {std::to_string(argument)}};
    if (sampler.wants(shape)) {
      samples.push_back({.geometry = shape.geometry, .arguments = {{shape.arguments[0]}}});
      sampler.add_sample(shape);
    }
    sampler.count(shape, samples);
  }
  return samples;
}

TEST(Sampling, KeepsAWarmUpApartFromTheRealLaunches) {
  const std::vector<Launch> samples = samples_of({{1, 5}, {900, 5}, {900, 5}, {1, 5}, {900, 5}});
  ASSERT_EQ(samples.size(), 2);
  EXPECT_EQ(samples[1].count, 3);
  EXPECT_EQ(samples[1].number, 2);
  EXPECT_FALSE(samples[1].grid_varies[0] || samples[1].arguments[0].varies);
}

TEST(Sampling, SeesThatACounterVariesAndStillCatchesALateLargeLaunch) {
  std::vector<std::pair<int, int>> launches(5000);
  for (size_t step = 0; step < launches.size(); ++step) launches[step] = {8, step};
  launches.emplace_back(4096, 0);
  const std::vector<Launch> samples = samples_of(launches);
  ASSERT_EQ(samples.size(), 6);
  EXPECT_GT(samples[4].count, 4000);
  EXPECT_TRUE(samples[4].arguments[0].varies);
  EXPECT_FALSE(samples[4].grid_varies[0]);
  EXPECT_EQ(samples[5].geometry.grid[0], 4096);
}

} // namespace
} // namespace spillway
