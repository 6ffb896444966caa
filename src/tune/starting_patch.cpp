#include "tune/starting_patch.h"

namespace spillway {

void leave_copy(TuneResult &result, const PatchedCopy &copy) {
  const auto move_span = [&](Span &span) { span.file = copy.users_path(span.file); };
  const auto move_edits = [&](Edits &edits) {
    for (Edit &edit : edits) move_span(edit.span);
  };
  const auto move_steps = [&](Schedule &schedule) {
    for (Step &step : schedule) {
      move_span(step.anchor);
      std::ranges::for_each(step.places, move_span);
    }
  };
  for (TunedKernel &kernel : result.kernels) {
    if (kernel.place) move_span(*kernel.place);
    move_steps(kernel.moves);
    for (Advice &advice : kernel.advice) move_steps(advice.moves);
  }
  for (KernelPatch &patch : result.kernel_patches) {
    if (patch.definition) move_span(*patch.definition);
    move_edits(patch.edits);
  }
  move_edits(result.edits);
  for (auto &[file, text] : std::exchange(result.originals, {}))
    result.originals[copy.users_path(file)] = std::move(text);
  result.unit.reset(); // its paths are the copy's, and `verify` has found a build already
}

} // namespace spillway
