// Compiles a variant, and reads back what the compiler made of it.
#pragma once

#include "moves/variant.h"
#include "search/job.h"

#include <atomic>

namespace spillway {

struct Candidate {
  struct Versions {
    Kernel general;
    std::optional<Kernel> special;
  };

  Variant variant;
  std::string file;
  std::string options;
  std::map<std::string, Versions> versions; ///< by the baseline's symbol
  /// Set when it can no longer be launched with every block that the baseline could.
  std::string assumption;
  /// Where its machine code for a sample fuses other multiplies and adds than the baseline's; empty
  /// if nowhere. It disassembles both. Not set where a driver compiles.
  std::function<std::string(const Sample &)> other_rounding;

  /// What the patched program would run for a sample.
  const Kernel &kernel_for(const Sample &sample) const;
  Executable executable_for(const Sample &sample, const Job &job) const;
  /// Equal for candidates that run the same code in the same way on every sample.
  std::string fingerprint(const Job &job) const;
};

class CandidateBuilder {
public:
  /// `accepted` holds the edits for earlier kernels, which every candidate is built with.
  CandidateBuilder(const Job &job, const FileTexts &originals, const Edits &accepted);

  Candidate baseline();
  /// Safe to call from many threads. Throws Error when the compiler refuses or ignores the variant.
  /// A compile may always take some times as long as the baseline's, and else `seconds`.
  Candidate build(const Variant &variant, LineNumbers numbers, double seconds = 30);
  /// The patched file must also compile as a whole, host code included.
  void check_whole_file(const Variant &variant) const;

private:
  BuildOptions options_for(const Variant &variant, LineNumbers numbers, double seconds) const;
  void build_cuda(Candidate &candidate, const BuildOptions &options) const;
  void build_opencl(Candidate &candidate, const BuildOptions &options) const;
  void read_back(Candidate &candidate) const;

  const Job &job_;
  const FileTexts &originals_;
  const Edits &accepted_;
  TempDir scratch_;
  std::atomic<int> files_ = 0;
};

std::string opencl_options(const Unit &unit);

/// Writes the program that `file_text` gives to the executable's file and has the device's driver
/// compile it, in a runner of its own. The driver's cache then spares the timing runner the wait.
Kernel build_on_device(const Baseline &baseline, const DeviceInfo &device,
                       const Executable &executable, std::string_view file_text,
                       double timeout_seconds);

} // namespace spillway
