// What `record` and `doctor` report.
#pragma once

#include "runner/runner.h"
#include "toolchain/tools.h"

namespace spillway {

struct RecordSummary {
  struct Row {
    std::string name;
    std::string symbol;
    std::string target;
    int64_t launches = 0;
    double gpu_us = 0;
    double share = 0; ///< of the GPU time of all kernels
    size_t samples = 0;
    uint64_t memory_bytes = 0; ///< that its largest sample reaches
    std::string refusal;
  };

  fs::path file;
  uint64_t file_bytes = 0;
  std::string device;
  double kernel_us = 0;
  double copy_us = 0;
  int64_t copies = 0;
  std::vector<Row> kernels;
  Strings notes;
};

RecordSummary summarize_recording(const RecordingFile &file, Strings notes);

struct Checkup {
  struct Part {
    Tool tool;
    std::string version;
  };
  std::vector<Part> parts;
  DeviceList devices;
};

} // namespace spillway
