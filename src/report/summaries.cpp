#include "report/summaries.h"

#include "machine/binary.h"
#include "machine/symbol.h"

namespace spillway {

RecordSummary summarize_recording(const RecordingFile &file, Strings notes) {
  const Recording &recording = file.recording();
  RecordSummary summary{.file = file.path(),
                        .file_bytes = fs::file_size(file.path()),
                        .device = recording.device,
                        .kernel_us = static_cast<double>(recording.kernel_ns()) / 1000,
                        .copy_us = static_cast<double>(recording.copy_ns) / 1000,
                        .copies = recording.copies,
                        .notes = std::move(notes)};
  Strings targets;
  for (const Blob &module : recording.modules)
    targets.push_back(recording.api == Api::cuda ? read_binary(file.read(module)).target
                                                 : recording.device);
  for (const RecordedKernel &kernel : recording.kernels) {
    RecordSummary::Row row{.name = name_of(kernel.symbol),
                           .symbol = kernel.symbol,
                           .target = targets.empty() ? "" : targets[std::max(kernel.module, 0)],
                           .launches = kernel.launches,
                           .gpu_us = static_cast<double>(kernel.gpu_ns) / 1000,
                           .samples = kernel.samples.size(),
                           .refusal = kernel.refusal};
    row.share = summary.kernel_us > 0 ? row.gpu_us / summary.kernel_us : 0;
    for (const Launch &launch : kernel.samples)
      row.memory_bytes = std::max(row.memory_bytes, launch.memory_bytes());
    summary.kernels.push_back(row);
  }
  return summary;
}

} // namespace spillway
