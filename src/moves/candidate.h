// A schedule, applied to a kernel.
#pragma once

#include "moves/launch/launch_plan.h"
#include "moves/step.h"
#include "support/error.h"

namespace spillway {

struct Candidate {
  Edits edits; ///< of the original texts
  Strings build_options;
  LaunchPlan launch;
  std::optional<int> register_cap;
  bool spills_to_shared = false;
  /// Set if a cap may keep another build's kernel from a block that it takes today.
  std::string assumption;

  // Parts of `edits`, which are enough to measure it.
  Edits device_edits;
  Edits special_edits; ///< without the general kernel, if there is a special one
  Edits definitions;   ///< of macros, at the top of a file
};

/// A step that does not suit the kernel, or what the steps before it have made of that.
class StepRefused : public Refusal {
public:
  StepRefused(const Move &refuser, const Refusal &reason) : Refusal(reason), move(&refuser) {}

  const Move *move;
};

/// What becomes of the general kernel's registers, which an edit of the body may raise.
enum class General { as_compiled, fits_large_blocks };

/// Safe to call from many threads. Throws StepRefused.
Candidate apply_schedule(const Evidence &evidence, const Schedule &schedule,
                         General general = General::as_compiled);

/// Whether `General::fits_large_blocks` can be written.
bool can_fit_large_blocks(const Evidence &evidence);

/// Throws CompileError if what the compiler made of the candidate is known to be wrong.
void require_sound(const Evidence &evidence, const Candidate &candidate, const Binary &built);

} // namespace spillway
