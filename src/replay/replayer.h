#pragma once

#include "replay/device.h"

namespace spillway {

/// Replays one launch inside the runner. Every run starts from the recorded memory.
class Replayer {
public:
  Replayer(Device &device, const RecordingFile &file, const Launch &launch);

  Program &load(const Executable &executable);
  /// Runs the baseline a few times, to see whether it agrees with itself and with the recording.
  Reply run_baseline(const Trial &trial);
  Reply compare(const Trial &trial);
  Reply time(const Trial &trial, int pairs);
  Reply floor(const Trial &trial);
  /// The candidate must not have run before, since its counters only ever grow.
  Reply count(const Trial &trial);
  Reply probe(const Executable &executable);

private:
  /// The inputs of a trial, and what the baseline makes of them.
  struct Reference {
    Launch launch;
    std::vector<Memory> before;
    std::vector<Memory> after; ///< the same memory as `before` for a region that stays unchanged
    /// How far the floats of each region vary from run to run. Measured when first needed.
    std::optional<std::map<size_t, double>> spread;
  };

  std::vector<uint64_t> counters_of(const Executable &executable);
  Reference &reference(const Trial &trial);
  Memory upload(size_t region, const TakeBytes &change = nullptr);
  std::vector<Memory> memory_of(const Program &program) const;
  double run(const Executable &executable, const Reference &reference, bool restore_all);
  /// The relative error of each region that differs. It is infinite unless that holds floats.
  std::map<size_t, double> errors(const Trial &trial, const Executable &executable,
                                  const Reference &reference);
  const std::map<size_t, double> &spread_of(const Trial &trial, Reference &reference);
  Comparison compare_outputs(const Trial &trial, const Executable &executable,
                             Reference &reference);

  Device &device_;
  const RecordingFile &file_;
  const Launch &launch_;
  std::set<size_t> namesakes_;
  std::vector<Memory> working_; ///< empty for variables, which each program has for itself
  std::vector<Memory> recorded_;
  std::map<std::string, Reference> references_;
  std::vector<std::pair<std::string, std::unique_ptr<Program>>> programs_; ///< the latest used last
};

} // namespace spillway
