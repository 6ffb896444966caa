// AMD computes floats, and many loads, in vector registers even when every lane has the same value.
// Read back from one lane, such a variable lives in an SGPR. ptxas does this by itself.
//
//   const float w = weights[0];      becomes      float w = weights[0];  SPILLWAY_SCALAR(w);
#include "moves/statements.h"

namespace spillway {
namespace {

/// Where the variable can be read back; -1 if nowhere.
int place_to_read(const Body &body, const LocalValue &value) {
  const bool suits = value.uniform && value.bytes == 4 && value.kind != LocalValue::pointer &&
                     can_be_assigned(value);
  return suits ? statement_after(body, value) : -1;
}

Proposals propose_scalars(const Evidence &evidence) {
  if (evidence.routines.empty()) return {};
  const Body &body = evidence.routines[0].body;
  Schedule schedule;
  for (const LocalValue &value : body.values)
    if (const int statement = place_to_read(body, value);
        statement >= 0 && std::ranges::any_of(evidence.pressure.holders, [&](const Holder &holder) {
          return is_held(holder, value);
        }))
      schedule.push_back({.move = &moves::scalar,
                          .anchor = value.place,
                          .slot = rank_at_place(body, value),
                          .places = {body.statements[statement].before},
                          .description = fmt::format("keep `{}` in an SGPR", value.name)});
  return only(schedule);
}

void apply(Draft &draft, Steps steps) {
  // Without the `asm`, the compiler drops the read of what it knows to be uniform.
  const TargetMacro scalar{
      "SPILLWAY_SCALAR(x)", "x is the same in every thread, so an SGPR can hold it.",
      "defined(__AMDGCN__)",
      R"(do { int bits_ = 0; __builtin_memcpy(&bits_, &x, sizeof(x) < 4 ? sizeof(x) : 4); \
  __asm__("" : "+v"(bits_)); bits_ = __builtin_amdgcn_readfirstlane(bits_); \
  __builtin_memcpy(&x, &bits_, sizeof(x) < 4 ? sizeof(x) : 4); } while (0))"};
  for (const Step &step : steps) {
    const auto [routine, value] = find_value(draft, step.anchor, step.slot);
    const int statement = place_to_read(routine.body, value);
    if (statement < 0) throw Refusal("`{}` is no longer known to be uniform", value.name);
    make_assignable(draft, value);
    scalar.define(draft, routine.file);
    put_before(draft, routine.body.statements[statement],
               fmt::format("SPILLWAY_SCALAR({});", value.name));
  }
}

} // namespace

const Move moves::scalar{.name = "scalar",
                         .phase = Phase::pressure,
                         .vendor = Vendor::amd,
                         .relieve = propose_scalars,
                         .apply = apply};

} // namespace spillway
