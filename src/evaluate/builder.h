// Compiles candidates, and reads back what the compiler made of them.
#pragma once

#include "evaluate/job.h"
#include "moves/candidate.h"

#include <atomic>

namespace spillway {

struct BuiltCandidate {
  using Versions = std::map<Version, Kernel>;

  Candidate candidate;
  std::string file;
  std::string options;
  /// By the baseline's symbol. A clone has only those that the samples run.
  std::map<std::string, Versions> versions;
  /// Set when it can no longer be launched with every block that the baseline could.
  std::string assumption;
  /// Where its machine code for a sample fuses other multiplies and adds than the baseline's; empty
  /// if nowhere. It disassembles both. Not set for a clone, or where a driver compiles.
  std::function<std::string(const Sample &)> other_rounding;

  /// What the patched program would run for a sample.
  const Kernel &kernel_for(const Sample &sample) const;
  Executable executable_for(const Sample &sample) const;
  /// What it would run for a launch like that one which got this version.
  Executable executable_for(const Sample &sample, Version version) const;
  /// Equal for candidates that run the same code in the same way on every sample.
  std::string fingerprint(const Job &job) const;
};

/// All of it is safe to call from many threads.
class CandidateBuilder {
public:
  /// `accepted` holds the edits for earlier kernels, which a whole file is built with.
  CandidateBuilder(const Job &job, const FileTexts &originals, const Edits &accepted);

  BuiltCandidate baseline();
  /// Its whole file. Throws Error when a step is refused, or the compiler refuses or ignores it. A
  /// compile may always take some times as long as the baseline's.
  BuiltCandidate build(const Schedule &schedule, LineNumbers numbers, const Limits &limits = {30});
  /// All in one compile; see clones.h. Throws CompileError. Each must then pass `read_back`.
  std::vector<BuiltCandidate> build_clones(std::span<const Candidate> candidates,
                                           const Limits &limits);
  /// Sets its assumption, and throws CompileError if the compiler ignored a step.
  void read_back(BuiltCandidate &built) const;
  /// The patched file must also compile as a whole, host code included.
  void check_whole_file(const Candidate &candidate, const Limits &limits = {30}) const;

private:
  BuiltCandidate build_whole(Candidate candidate, LineNumbers numbers, const Limits &limits);
  BuildOptions options_with(FileTexts edited, Limits limits) const;
  FileTexts texts_with(const Candidate &candidate, LineNumbers numbers) const;
  void build_cuda(BuiltCandidate &built, const BuildOptions &options) const;
  void build_opencl(BuiltCandidate &built, const BuildOptions &options) const;

  const Job &job_;
  const FileTexts &originals_;
  const Edits &accepted_;
  TempDir scratch_;
  std::atomic<int> files_ = 0;
};

} // namespace spillway
