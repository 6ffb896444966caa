#pragma once

#include "runner/device.h"

namespace spillway {

/// Replays one launch inside the runner. Every run starts from the recorded memory.
class Replayer {
public:
  Replayer(Device &device, const RecordingFile &file, const Launch &launch);

  LoadedKernel &load(const Executable &executable);
  /// Runs the baseline a few times, to see whether it agrees with itself and with the recording.
  Reply run_baseline(const Replay &replay);
  Reply compare(const Replay &replay);
  Reply time(const Replay &replay, int pairs, bool warms_up = true);
  Reply floor(const Replay &replay);
  /// The candidate must not have run before, since its counters only ever grow.
  Reply count(const Replay &replay);
  Reply probe(const Executable &executable);

private:
  /// The inputs of a replay, and what the baseline makes of them.
  struct Reference {
    Launch launch;
    std::vector<Memory> before;
    std::vector<Memory> after; ///< the same memory as `before` for a region that stays unchanged
    /// How far the floats of each region vary from run to run. Measured when first needed.
    std::optional<std::map<size_t, double>> spread;
  };

  std::vector<uint64_t> counters_of(const Executable &executable);
  Reference &reference(const Replay &replay);
  Memory upload(size_t region, const TakeBytes &change = nullptr);
  std::vector<Memory> memory_of(const LoadedKernel &program) const;
  double run(const Executable &executable, const Reference &reference, bool restore_all,
             bool is_cold = false);
  /// The relative error of each region that differs. It is infinite unless that holds floats.
  std::map<size_t, double> errors(const Replay &replay, const Executable &executable,
                                  const Reference &reference);
  const std::map<size_t, double> &spread_of(const Replay &replay, Reference &reference);
  Comparison compare_outputs(const Replay &replay, const Executable &executable,
                             Reference &reference);

  Device &device_;
  const RecordingFile &file_;
  const Launch &launch_;
  std::set<size_t> namesakes_;
  std::vector<Memory> working_; ///< empty for variables, which each program has for itself
  std::vector<Memory> recorded_;
  Memory evictor_; ///< larger than any cache
  std::map<std::string, Reference> references_;
  std::vector<std::pair<std::string, std::unique_ptr<LoadedKernel>>>
      programs_; ///< the latest used last
};

} // namespace spillway
