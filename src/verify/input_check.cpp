#include "verify/input_check.h"

#include "verify/source_lines.h"

#include <cmath>
#include <csignal>

namespace spillway {
namespace {

constexpr double patience = 20; ///< times the original's run
constexpr double least_patience_seconds = 30;
/// Of the original, before a difference is held against the patch. A small one may be the
/// original's own, from a sum whose order seldom changes.
constexpr size_t runs_for_large_difference = 3;
constexpr size_t runs_for_small_difference = 8;
constexpr double small_difference = 1e-3;

/// The first that `original` does not have as well. Buffers may be numbered differently.
const RunFault *new_fault(const RunTrace &original, const RunTrace &other) {
  const auto alike_in = [](const RunTrace &trace, const RunFault &fault) {
    return std::ranges::count_if(trace.faults, [&](const RunFault &one) {
      return one.kind == fault.kind &&
             (one.kind != RunFault::failed_call || one.text == fault.text);
    });
  };
  for (const RunFault &fault : other.faults)
    if (fault.kind != RunFault::blind_spot && alike_in(other, fault) > alike_in(original, fault))
      return &fault;
  return nullptr;
}

const RunFault *blind_spot_of(const RunTrace &trace) {
  const auto found = std::ranges::find(trace.faults, RunFault::blind_spot, &RunFault::kind);
  return found == trace.faults.end() ? nullptr : &*found;
}

std::string at_lines(const std::vector<Location> &lines) {
  return lines.empty() ? "" : " at " + describe_lines(lines);
}

} // namespace

InputCheck::InputCheck(Workspace &workspace, const VerifyOptions &options, const Strings &arguments)
    : workspace_(workspace), options_(options),
      reference_(workspace, options, {.arguments = arguments}, {.tolerance = options.tolerance}) {
  const std::string name = describe_input(options.program[0], {arguments});
  const char *hint = workspace.confinement() != Confinement::landlock
                         ? ""
                         : "\nOutside its own folder it could create files, and make no other "
                           "change. --unconfined lifts that.";
  if (!original().exit.ok())
    throw InputError("the original fails: {} {}{}{}", name, original().exit.describe(),
                     original().exit.output, hint);
  for (size_t i = 0; i < options.outputs.size(); ++i)
    if (!original().outputs[i] &&
        arguments == Strings(options.program.begin() + 1, options.program.end()))
      throw InputError("the original does not write {}{}", display_path(options.outputs[i]), hint);
}

RunRequest InputCheck::request() const {
  return {.arguments = reference_.request().arguments,
          .timeout_seconds = least_patience_seconds + (patience * original().seconds)};
}

std::string InputCheck::buffer_text(Side side, const RunTrace &trace, int buffer,
                                    Mismatch &mismatch) const {
  if (buffer < 0) return "a buffer";
  mismatch.buffer = buffer + 1;
  mismatch.buffer_bytes = trace.buffers.at(buffer).bytes;
  mismatch.allocated_at = lines_on_stack(workspace_, side, trace, trace.buffers[buffer].stack);
  const std::string &use = trace.buffers[buffer].first_use;
  return fmt::format("buffer {} ({} bytes{})", buffer + 1, mismatch.buffer_bytes,
                     !mismatch.allocated_at.empty()
                         ? ", allocated" + at_lines(mismatch.allocated_at)
                     : use.empty() ? ""
                                   : ", " + use);
}

InputResult &InputCheck::blame_fault(InputResult &result, const Run &patched,
                                     const RunFault &fault) const {
  Mismatch mismatch;
  const std::string buffer = buffer_text(Side::patched, patched.trace, fault.buffer, mismatch);
  const std::string where =
      at_lines(lines_on_stack(workspace_, Side::patched, patched.trace, fault.stack));
  if (fault.buffer >= 0) result.mismatch = mismatch;
  if (fault.kind == RunFault::overrun)
    return result.ends(InputResult::wrong,
                       fmt::format("the patched program writes {} of {}", fault.text, buffer));
  if (fault.kind == RunFault::unawaited_copy)
    return result.ends(
        InputResult::wrong,
        fmt::format("the patched program never waits for its copy from {}{}", buffer, where));
  return result.ends(InputResult::wrong,
                     fmt::format("in the patched program {}{}", fault.text, where));
}

InputResult &InputCheck::blame_difference(InputResult &result, const Run &original,
                                          const Difference &difference) const {
  Mismatch &mismatch = result.mismatch.emplace(Mismatch{.original = difference.original,
                                                        .patched = difference.patched,
                                                        .differing = difference.count,
                                                        .compared = difference.total,
                                                        .largest_error = difference.error});
  (difference.is_line ? mismatch.line : mismatch.element) = difference.place;
  std::string what;
  if (const Readback *readback = difference.readback) {
    what = buffer_text(Side::original, original.trace, readback->buffer, mismatch);
    const std::vector<Readback> &all = original.trace.readbacks;
    if (std::ranges::count(all, readback->buffer, &Readback::buffer) > 1)
      what += fmt::format(
          ", in copy {} from it,",
          std::ranges::count(all.data(), readback + 1, readback->buffer, &Readback::buffer));
    mismatch.copied_at =
        lines_on_stack(workspace_, Side::original, original.trace, readback->stack);
  } else {
    what = mismatch.output = std::get<std::string>(difference.key);
  }
  if (difference.total == 0)
    return result.ends(InputResult::wrong, "the patched program does not write " + what);
  const char *quote = difference.is_line ? "`" : "";
  return result.ends(InputResult::wrong,
                     fmt::format("{0} {1} of {2} is {5}{3}{5}, and {5}{4}{5} in the original",
                                 difference.is_line ? "line" : "element", difference.place, what,
                                 difference.patched, difference.original, quote));
}

InputResult InputCheck::judge(Reference &reference, const Run &patched, InputResult result) {
  const Run &original = reference.first();
  if (patched.exit.timed_out)
    return result.ends(InputResult::unverified,
                       fmt::format("the patched program was stopped after {:.0f} s, where the "
                                   "original takes {:.2g} s",
                                   patched.seconds, original.seconds));
  if (const RunFault *fault = patched.is_timed ? nullptr : new_fault(original.trace, patched.trace))
    return blame_fault(result, patched, *fault);
  const auto compare = [&] {
    return compare_runs(original, patched, reference.allowance(), options_);
  };
  const bool ends_alike = patched.exit.describe() == original.exit.describe();
  Differences found = compare();
  for (size_t runs = 2; !found.none() || !ends_alike; ++runs) {
    const bool is_small =
        !found.beyond.empty() && std::ranges::all_of(found.beyond, [](const Difference &one) {
          return one.error <= small_difference || one.is_reordering;
        });
    if (runs > (is_small ? runs_for_small_difference : runs_for_large_difference)) break;
    reference.repeat(runs);
    found = compare();
  }
  if (reference.is_shapeless())
    return result.ends(InputResult::unverified, reference.unsteadiness(), false);
  if (!found.beyond.empty()) return blame_difference(result, original, found.beyond.front());
  if (!ends_alike)
    return result.ends(InputResult::wrong,
                       fmt::format("the patched program {}, and the original {}{}",
                                   patched.exit.describe(), original.exit.describe(),
                                   patched.exit.output));
  if (!found.missing.empty()) {
    const Readback &lost = *found.missing.front();
    Mismatch unused;
    const bool was_kept = lost.bytes.size() == lost.size;
    return result.ends(
        InputResult::unverified,
        fmt::format(
            "the original gets {} bytes back from {}{}, and {}. If files hold all its "
            "results, name them with --output and pass --outputs-only",
            lost.size, buffer_text(Side::original, original.trace, lost.buffer, unused),
            at_lines(lines_on_stack(workspace_, Side::original, original.trace, lost.stack)),
            was_kept ? "the patched program gets nothing that can be compared with them"
                     : "they differ, past the 4 GiB that are kept of a run"));
  }
  if (!reference.unsteadiness().empty())
    return result.ends(InputResult::unverified, reference.unsteadiness(), false);
  result.outcome = found.identical ? InputResult::bitwise : InputResult::tolerance;
  result.largest_error = found.largest_error;
  return result;
}

std::optional<std::string> InputCheck::why_not_comparable() const {
  const RunTrace &trace = original().trace;
  if (trace.kernels.empty())
    return "the original launched no CUDA kernel, nor an OpenCL one through a loader that takes "
           "layers";
  if (!trace.complete) return "the original must end through exit() or by returning from main";
  if (options_.outputs_only) return std::nullopt;
  if (const RunFault *blind = blind_spot_of(trace))
    return fmt::format("the original uses {}, which is not followed; name its result files with "
                       "--output and pass --outputs-only",
                       blind->text);
  if (trace.readbacks.empty() && options_.outputs.empty())
    return "the original gets nothing back from the device, so there is nothing to compare";
  return std::nullopt;
}

std::optional<SteadyOutput::Lost> InputCheck::lost_line(const Run &patched) {
  const auto lost = [&] {
    return reference_.printed().lost_in(patched.printed, options_.tolerance,
                                        rounds_otherwise_ ||
                                            !reference_.allowance().spread.empty());
  };
  if (options_.outputs_only || !lost()) return std::nullopt;
  reference_.repeat(runs_for_small_difference);
  return lost();
}

bool InputCheck::original_varies() {
  if (why_not_comparable()) return false;
  reference_.repeat(2);
  return !reference_.unsteadiness().empty();
}

InputResult InputCheck::plain() {
  InputResult result{reference_.request().arguments};
  patched_ = workspace_.run(Side::patched, request());
  if (const RunFault *fault = new_fault(original().trace, patched_->trace);
      fault != nullptr && fault->kind == RunFault::failed_build)
    throw PatchDoesNotBuild("the patched program's kernels do not build:{}",
                            last_lines(fault->text));
  if (const auto why = why_not_comparable())
    return result.ends(InputResult::unverified, *why, false);
  reference_.repeat(2);
  result = judge(reference_, *patched_, result);
  if (result.outcome == InputResult::wrong && result.mismatch && result.mismatch->differing > 0) {
    if (!compare_runs(*patched_, workspace_.run(Side::patched, request()), reference_.allowance(),
                      options_)
             .none())
      result.reason += "; its results also vary from run to run, as with a race";
    else if (options_.tolerance > 0 && is_ill_conditioned(reference_, *patched_))
      result.ends(InputResult::unverified,
                  result.reason +
                      ". But a change in the last place of its inputs moves the original's "
                      "results as far, so this tolerance is too tight to judge by");
  }
  if (result.fails()) return result;
  if (!patched_->trace.complete)
    return result.ends(InputResult::unverified,
                       "the patched program must end through exit() or by returning from main");
  rounds_otherwise_ = result.outcome != InputResult::bitwise;
  if (const auto lost = lost_line(*patched_))
    result.ends(
        InputResult::unverified,
        fmt::format("the device's results agree, but the patched program prints `{}` where "
                    "the original prints `{}`. If that is meant, name its result files with "
                    "--output and pass --outputs-only",
                    lost->patched, lost->original));
  return result;
}

std::optional<std::string> InputCheck::why_not_taken(const Reference &varied) const {
  const Run &run = varied.first();
  // A program's own check fails on varied data, perhaps in an `assert`, after the results are back.
  if (run.exit.timed_out || (run.exit.signal != 0 && run.exit.signal != SIGABRT))
    return "the original " + run.exit.describe();
  if (const RunFault *fault = new_fault(original().trace, run.trace))
    return fault->kind == RunFault::failed_call ? "in the original " + fault->text
                                                : "the original writes past a buffer";
  const bool has_output = std::ranges::any_of(run.outputs, &std::optional<MappedFile>::has_value);
  if (!has_output && (options_.outputs_only || run.trace.readbacks.empty()))
    return fmt::format("the original {} before it had results", run.exit.describe());
  if (const DataVariation::Kind kind = varied.request().orders.variation.kind;
      kind >= DataVariation::dirty_memory &&
      !compare_runs(original(), run, reference_.allowance(), options_).none())
    return fmt::format("the original's own results depend on {}",
                       kind == DataVariation::dirty_memory ? "what new memory holds"
                                                           : "the timing of its streams");
  return std::nullopt;
}

// Rounding errors grow with the data's condition, which a variation may spoil. If inputs that
// differ in their last place move the original's results about as far, the patch is not to blame.
bool InputCheck::is_ill_conditioned(const Reference &varied, const Run &patched) {
  constexpr double margin = 8;
  RunRequest request = varied.request();
  DataVariation &variation = request.orders.variation;
  if (variation.kind == DataVariation::none)
    variation = plan_variation(original().trace, original().trace).variation;
  variation.nudged = true;
  const Run nudged = workspace_.run(Side::original, request);
  const Differences own = compare_runs(varied.first(), nudged, {.finite_only = true}, options_);
  if (!own.missing.empty() || nudged.exit.describe() != varied.first().exit.describe()) return true;
  const Differences found = compare_runs(varied.first(), patched, varied.allowance(), options_);
  return !found.beyond.empty() && std::ranges::all_of(found.beyond, [&](const Difference &theirs) {
    return std::ranges::any_of(own.beyond, [&](const Difference &ours) {
      return ours.key == theirs.key && margin * ours.error >= theirs.error &&
             margin * ours.count >= theirs.count;
    });
  });
}

bool InputCheck::is_light() const {
  constexpr double longest_seconds = 2;
  constexpr uint64_t most_bytes = 1 << 30;
  return std::ranges::all_of(std::array{&original(), &patched()}, [](const Run *run) {
    uint64_t bytes = 0;
    for (const Buffer &buffer : run->trace.buffers) bytes += buffer.bytes;
    return run->seconds < longest_seconds && bytes < most_bytes && run->written.empty();
  });
}

std::optional<RunRequest> InputCheck::request_for(DataVariation::Kind kind, uint32_t seed) const {
  RunRequest varied = request();
  DataVariation &variation = varied.orders.variation;
  if (kind < DataVariation::dirty_memory) {
    variation = plan_variation(original().trace, patched_->trace).variation;
    variation.seed = seed;
    if (variation.uploads.empty()) return std::nullopt;
  }
  variation.kind = kind;
  return varied;
}

InputResult InputCheck::varied(DataVariation::Kind kind, uint32_t seed) {
  constexpr double most_not_finite = 0.5;
  const bool of_uploads = kind < DataVariation::dirty_memory;
  InputResult result{reference_.request().arguments, kind};
  const auto wanted = request_for(kind, seed);
  if (!wanted) return result.ends(InputResult::left_out, "it uploads no floats");
  RunRequest varied_request = *wanted;
  Allowance allowance = reference_.allowance();
  allowance.finite_only = of_uploads;
  Reference varied(workspace_, options_, varied_request, allowance);
  if (const auto why = why_not_taken(varied)) return result.ends(InputResult::left_out, *why);
  varied_request.timeout_seconds += patience * varied.first().seconds;
  const Run patched = workspace_.run(Side::patched, varied_request);
  result = judge(varied, patched, result);
  if (!result.fails())
    return share_not_finite(varied.first().trace) >
                   most_not_finite + share_not_finite(original().trace)
               ? result.ends(InputResult::left_out, "most of the original's results are not finite")
               : result;
  const bool rounds_otherwise = options_.tolerance > 0 || !varied.allowance().spread.empty();
  const InputResult blank{result.arguments, kind};
  if (!result.blames_patch) return InputResult(blank).ends(InputResult::left_out, result.reason);
  if (new_fault(varied.first().trace, patched.trace) != nullptr || !of_uploads) return result;
  if (rounds_otherwise && is_ill_conditioned(varied, patched))
    return InputResult(blank).ends(InputResult::left_out,
                                   "a change in the last place of these inputs moves the "
                                   "original's results as far as the patch does");
  if (!plan_variation(original().trace, patched_->trace).is_alike ||
      were_varied_unalike(varied.first().trace, patched.trace))
    result.ends(InputResult::unverified,
                fmt::format("{}. But the patch changes what is uploaded, so the two may have got "
                            "unlike data; --skip {} leaves this out",
                            result.reason, DataVariation::names.at(kind)));
  return result;
}

InputResult InputCheck::timed(const Run &original, const Run &patched) {
  InputResult result{.arguments = reference_.request().arguments, .tool = "timing"};
  if (!original.exit.ok())
    return result.ends(InputResult::unverified,
                       "in one run the original " + original.exit.describe(), false);
  reference_.printed().narrow(original.printed);
  result = judge(reference_, patched, result);
  if (const auto lost = result.fails() ? std::nullopt : lost_line(patched))
    result.ends(
        InputResult::wrong,
        fmt::format("the patched program prints `{}` where the original prints `{}`, though "
                    "not when its copies are waited for: a wait is missing, or there is a race",
                    lost->patched, lost->original));
  return result;
}

} // namespace spillway
