#include "tune/whole_program.h"

#include "machine/symbol.h"
#include "support/progress.h"
#include "verify/verify.h"

namespace spillway {
namespace {

Edits edits_of(const std::vector<KernelPatch> &patches) {
  Edits edits;
  for (const KernelPatch &patch : patches) append_new(edits, patch.edits);
  return edits;
}

Verification verify_patches(const TuneResult &result, const std::vector<KernelPatch> &patches,
                            const VerifyOptions &options) try {
  return verify(
      change_from_edits(result.originals, edits_of(patches), result.patch.folder, result.start),
      options);
} catch (const PatchDoesNotBuild &error) {
  return {.verdict = Verification::wrong, .reason = error.what(), .blames_patch = true};
}

void withdraw(TuneResult &result, const KernelPatch &patch, const Verification &verification) {
  for (TunedKernel &kernel : result.kernels)
    if (kernel.place == patch.definition)
      kernel.withdraw(fmt::format("{}: {}", Verification::verdict_names.at(verification.verdict),
                                  verification.reason));
}

/// Adds one kernel's patch at a time, the heaviest first.
std::optional<Verification> keep_sound_patches(TuneResult &result, const VerifyOptions &options,
                                               const Verification &of_all) {
  std::vector<KernelPatch> kept;
  std::optional<Verification> of_kept;
  for (const KernelPatch &patch : result.kernel_patches) {
    kept.push_back(patch);
    if (kept.size() < result.kernel_patches.size())
      announce(fmt::format("verifying the patch of {}", patch.name));
    const Verification found = kept.size() == result.kernel_patches.size()
                                   ? of_all
                                   : verify_patches(result, kept, options);
    if (found.blames_patch) {
      withdraw(result, patch, found);
      kept.pop_back();
    } else {
      of_kept = found;
    }
  }
  result.kernel_patches = kept;
  result.edits = edits_of(kept);
  result.write_patch();
  return of_kept;
}

/// A gain over the original is no reason to keep moves that spoil the patch under them.
void hold_to_start(Verification &of_all, const Verification &of_start) {
  if (!of_all.speeds || !of_start.speeds ||
      of_all.speeds->kernels.highest >= of_start.speeds->kernels.lowest)
    return;
  of_all.verdict = Verification::slower;
  of_all.reason = "its kernels take longer than with the given patch alone";
  of_all.blames_patch = true;
}

/// A lambda is known by its line, which only its source tells.
void name_as_in(const TuneResult &result, Verification &verification) {
  for (VerifiedKernel &verified : verification.kernels)
    for (const TunedKernel &kernel : result.kernels)
      if (signature_of(kernel.symbol) == signature_of(verified.symbol)) verified.name = kernel.name;
}

} // namespace

ProgramCheck check_whole_program(TuneResult &result, VerifyOptions options,
                                 const std::optional<Verification> &of_start) {
  if (result.edits.empty()) return {of_start, of_start ? "" : "there is no patch"};
  if (options.program.empty())
    return {.reason = "tune was given no program. `spillway verify PATCH -- PROGRAM ARGS` runs it"};
  options.unit = result.unit;
  announce("verifying the patch on the whole program");
  std::optional<Verification> verification;
  try {
    verification = verify_patches(result, result.kernel_patches, options);
  } catch (const Error &error) {
    return {.reason = error.what()};
  }
  if (verification->inputs.empty() && !verification->blames_patch)
    return {.reason = verification->reason};
  if (of_start) hold_to_start(*verification, *of_start);
  if (verification->blames_patch) verification = keep_sound_patches(result, options, *verification);
  if (!verification) verification = of_start;
  if (verification) name_as_in(result, *verification);
  return {verification, verification ? "" : "the patch was withdrawn"};
}

} // namespace spillway
