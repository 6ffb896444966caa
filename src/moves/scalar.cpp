// AMD computes floats, and many loads, in vector registers even when every lane has the same value.
// Read back from one lane, such a variable lives in an SGPR. ptxas does this by itself.
#include "moves/statements.h"

#include <fmt/format.h>

namespace spillway {

std::vector<Plan> propose_scalars(const Subject &subject) {
  if (subject.routines.empty() || subject.target->vendor() != Vendor::amd) return {};
  const Routine &kernel = subject.routines[0];
  Plan plan;
  for (const LocalValue &value : kernel.body.values) {
    Insertion insertion;
    const int step = step_after(kernel.body, value);
    const bool held = std::ranges::any_of(
        subject.crowding.holders, [&](const Holder &holder) { return is_held(holder, value); });
    if (!value.uniform || !held || value.bytes != 4 || value.kind == LocalValue::pointer ||
        step < 0 || !insertion.make_assignable(value))
      continue;
    // Without the `asm`, the compiler drops the read of what it knows to be uniform.
    insertion.define(
        subject, kernel, "SPILLWAY_SCALAR(x)",
        "x is the same in every thread, so an SGPR can hold it.", "defined(__AMDGCN__)",
        R"(do { int bits_ = 0; __builtin_memcpy(&bits_, &x, sizeof(x) < 4 ? sizeof(x) : 4); \
  __asm__("" : "+v"(bits_)); bits_ = __builtin_amdgcn_readfirstlane(bits_); \
  __builtin_memcpy(&x, &bits_, sizeof(x) < 4 ? sizeof(x) : 4); } while (0))");
    insertion.put(subject, kernel.body.steps[step],
                  fmt::format("SPILLWAY_SCALAR({});", value.name));
    plan.push_back({.kind = "scalar",
                    .slot = fmt::format("scalar {} {}", value.name, value.line),
                    .description = fmt::format("keep `{}` in an SGPR", value.name),
                    .place = kernel.body.steps[step].before,
                    .apply = insertion,
                    .names = {value.name}});
  }
  return {plan};
}

} // namespace spillway
