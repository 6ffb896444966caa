// The files that users write or keep.
#include "diff/saved_report.h"
#include "launch_file/launch_file.h"
#include "reader.h"
#include "recording/manifest.h"
#include "toolchain/compile_database.h"

#include <zstd.h>

namespace spillway::fuzz {
namespace {

constexpr uint64_t most_bytes_made = 1 << 16; // more is within the limits, and only slow

/// The sample's chunks under another manifest. Hardly a change would get past zstd's checksum.
std::string with_manifest(std::string_view manifest) {
  static const std::string sample = read_file(data_file("recordings/v1.rec"));
  std::string frame(ZSTD_compressBound(manifest.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), manifest.data(), manifest.size(), 1));
  const std::array<uint64_t, 2> place{sample.size(), frame.size()};
  return sample + frame + std::string(reinterpret_cast<const char *>(&place), sizeof place) +
         "COMPLETE";
}

void read_recording(std::string_view input) {
  const RecordingFile file(
      as_file("run.rec", input.starts_with('{') ? with_manifest(input) : std::string(input)));
  const Recording &recording = file.recording();
  for (const Blob &module : recording.modules) file.read(module);
  for (const RecordedKernel &kernel : recording.kernels)
    for (const Launch &launch : kernel.samples) {
      file.digest(launch);
      for (const Region &region : launch.regions) file.read(region.contents);
      for (const Texture &texture : launch.textures) file.read(texture.contents);
    }
  const RecordSummary summary = summarize_recording(file, {});
  to_text(summary, Style{});
  to_json_text(summary);
}

Strings recording_seeds() {
  Recording recording = RecordingFile(data_file("recordings/v1.rec")).recording();
  Launch &launch = recording.kernels.at(0).samples.at(0);
  launch.textures.push_back({.contents = launch.regions.at(0).contents, .sampling = {1, 2}});
  return {read_file(data_file("recordings/v1.rec")), write_manifest(recording)};
}

/// After a zero byte, which TOML cannot hold, come the contents of `data.npy`.
void read_launch(std::string_view input) {
  const std::string_view toml = input.substr(0, input.find('\0'));
  as_file("data.npy", input.substr(std::min(toml.size() + 1, input.size())));
  as_file("smooth.cl", "");
  const LaunchFile launch = read_launch_file(as_file("launch.toml", toml));
  if (std::ranges::all_of(launch.arguments, [](const ArgumentSpec &argument) {
        return argument.contents.count * argument.type.bytes() <= most_bytes_made;
      })) {
    const fs::path recording = as_file("launch.rec", "");
    write_as_recording(launch, "smooth", Api::cuda, recording);
    const RecordingFile written(recording);
  }
}

Strings launch_seeds() {
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }\n";
  return {read_file(data_file("cases/smooth.toml")), std::string(R"(version = 1
source = "smooth.cl"
kernel = "smooth<float>"
flags = "-DN='1 2'"
global = [64, 4, 2]
block = [32, 2]
args = [
  { buffer = "float", file = "data.npy" },
  { buffer = "half2", count = 8, fill = "iota" },
  { buffer = "int", count = 8, fill = "random", seed = 3, range = [-4, 1e3] },
  { float2 = [1.5, -2] }, { uchar = 255 }, { long = -9 }, { half = 1e3 }, { int = true },
  { local = 4096 }, { local = 1073741824 },
])") + '\0' + "\x93NUMPY\1" + '\0' + static_cast<char>(header.size()) +
                                                         '\0' + header + "12345678"};
}

const ExplainReport &sample_report() {
  static const ExplainReport report = read_saved_report(data_file("reports/explain-1.json"));
  return report;
}

void read_budget(std::string_view input) {
  const Budgets budgets = read_budgets(as_file("budgets.toml", input));
  ExplainReport report = sample_report();
  report.gate = hold_to(budgets, report);
  render(report);
  render(compare(sample_report(), report, budgets));
}

Strings budget_seeds() { return {read_file(data_file("budgets/v1.toml"))}; }

void read_report(std::string_view input) {
  const fs::path file = as_file("input.json", input);
  if (!is_saved_report(file)) {
    read_compile_database(file);
    return;
  }
  const ExplainReport report = read_saved_report(file);
  render(compare(sample_report(), report, {}));
  render(compare(report, sample_report(), {}));
}

Strings report_seeds() {
  return {read_file(data_file("reports/explain-1.json")), to_json_text(sample_report()),
          R"([{"directory": ".", "file": "k.cu", "command":
"nvcc -gencode arch=compute_80,code=[sm_80,sm_90] -DA=1,B -I x -include y.h -Xptxas -O1 -x cu -c k.cu"},
{"directory": ".", "file": "k.cpp", "arguments": ["hipcc", "--offload-arch=gfx942", "-isystem", "z"]}])"};
}

} // namespace

const Reader recordings{"recording", read_recording, recording_seeds};
const Reader launch_files{"launch", read_launch, launch_seeds};
const Reader budget_files{"budget", read_budget, budget_seeds};
const Reader reports{"report", read_report, report_seeds};

} // namespace spillway::fuzz
