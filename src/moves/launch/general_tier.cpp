// A launch that lacks the pinned values still takes the special kernel, compiled without them. The
// search adds this to a schedule whose other steps gain by themselves.
//
//   (n == 16 ? k_tuned<true> : k_tuned<false>)<<<grid, block>>>(v, n);
#include "moves/launch/general_tier.h"

#include "moves/draft.h"

namespace spillway {

Step general_tier_step(const Span &kernel) {
  return {.move = &moves::general_tier,
          .anchor = kernel,
          .description = "the rest also for other values"};
}

const Move moves::general_tier{
    .name = "general-tier", .phase = Phase::launch, .apply = [](Draft &draft, Steps) {
      draft.request.has_general_tier = true;
    }};

} // namespace spillway
