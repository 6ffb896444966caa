// Fewer threads, or larger blocks, leave a small grid too little to fill the device with. The
// search adds this where it has measured such a loss.
//
//   if (grid.x >= 264) k_tuned<<<...>>>(v, n); else k<<<grid, block>>>(v, n);
#include "moves/launch/least_grid.h"

#include "moves/draft.h"

namespace spillway {

Step least_grid_step(const Span &kernel, int64_t blocks) {
  return {.move = &moves::least_grid,
          .anchor = kernel,
          .parameters = {blocks},
          .description = fmt::format("for {} blocks or more", blocks)};
}

const Move moves::least_grid{.name = "least-grid",
                             .kind = "weak-fact",
                             .phase = Phase::launch,
                             .apply = [](Draft &draft, Steps steps) {
                               draft.request.least_blocks = steps.back().parameters.at(0);
                             }};

} // namespace spillway
