// What `verify` found.
#pragma once

#include "machine/disassembly.h"
#include "verify/sandbox.h"
#include "verify/variation.h"

namespace spillway {

/// Where a wrong result shows. A list of lines is a call and its callers, and needs debug data.
struct Mismatch {
  std::optional<int> buffer; ///< in the order of allocation, from 1
  uint64_t buffer_bytes = 0;
  std::vector<Location> allocated_at;
  std::vector<Location> copied_at;
  std::string output; ///< a file, in place of a buffer
  std::optional<uint64_t> element;
  std::optional<uint64_t> line; ///< in place of an element, for a text
  std::string original;
  std::string patched;
  uint64_t differing = 0;
  uint64_t compared = 0;
  double largest_error = 0;
};

/// One input that was tried.
struct InputResult {
  enum Outcome : uint8_t { bitwise, tolerance, clean, left_out, unverified, wrong };
  static constexpr std::array outcome_names{"bitwise",  "tolerance",  "clean",
                                            "left_out", "unverified", "wrong"};

  Strings arguments;
  DataVariation::Kind variation = DataVariation::none;
  std::string tool; ///< of compute-sanitizer's, or `timing`
  Outcome outcome = bitwise;
  std::string reason;
  double largest_error = 0;
  std::optional<Mismatch> mismatch;
  /// An unverified result is the patch's doing, and not the program's or the machine's.
  bool blames_patch = false;

  bool fails() const { return outcome >= unverified; }
  InputResult &ends(Outcome how, std::string why, bool is_patchs_doing = true) {
    outcome = how;
    reason = std::move(why);
    blames_patch = is_patchs_doing && fails();
    return *this;
  }
};

/// The original's time over the patched program's.
struct Speedup {
  double original_us = 0;
  double patched_us = 0;
  double value = 1;
  double lowest = 0; ///< of the 95% interval
  double highest = 0;
};

struct Speeds {
  int pairs = 0;
  Speedup kernels;
  Speedup device;
  Speedup run; ///< the wall clock, less the driver's start and end
  Speedup wall;
};

struct VerifiedKernel {
  std::string symbol;
  std::string name;
  /// For the original and for the patched program.
  std::array<int64_t, 2> launches{};
  std::array<double, 2> microseconds{};
};

struct Verification {
  enum Verdict : uint8_t { faster, same, slower, wrong, unverified };
  static constexpr std::array verdict_names{"faster", "same", "slower", "wrong", "unverified"};

  Verdict verdict = unverified;
  std::string reason;
  bool blames_patch = false;
  Strings program;
  std::string device;
  std::string build;
  Confinement confinement = Confinement::none;
  uint32_t seed = 0;
  bool cached_build = false;
  int cached_runs = 0;
  /// For each patched file, what shows that it is in the program that ran.
  std::vector<std::pair<fs::path, std::string>> evidence;
  std::vector<InputResult> inputs;
  std::optional<Speeds> speeds;
  std::vector<VerifiedKernel> kernels;
  Strings notes;

  bool passes() const { return verdict == faster || verdict == same; }
  bool results_match() const { return verdict <= slower; }
  bool is_bitwise() const {
    return std::ranges::count(inputs, InputResult::tolerance, &InputResult::outcome) == 0;
  }
};

/// "./app 100003 with other signs"
std::string describe_input(const std::string &program, const InputResult &input);
/// "case.h:24, called from main.cu:30"
std::string describe_lines(const std::vector<Location> &lines);

} // namespace spillway
