// With `restrict`, the compiler may load before an earlier store, and through the read-only cache.
//
//   if (are_apart(out, in)) k_tuned<<<...>>>(out, in);
//   __global__ void k_tuned(float *__restrict__ out, const float *__restrict__ in)
#include "moves/file_top.h"
#include "moves/launch/guard.h"
#include "moves/launch/parameter_pack.h"

namespace spillway {
namespace {

// The runtime has no call for an allocation's start, but hands out the driver's. `{0}` is the test
// for the toolkits whose call for that is `{1}`.
constexpr const char *apart_text = R"(#ifndef SPILLWAY_APART
#define SPILLWAY_APART
// Whether each pointer is into another allocation. Only nvcc's builds can ask the driver.
template <typename... T> static bool are_apart(T *...pointers) {{
  static void *get = nullptr;
#if defined(__NVCC__) && {0}
  static int failed = {1};
  if (failed) return false;
#endif
  const int range_start = 11; // CU_POINTER_ATTRIBUTE_RANGE_START_ADDR
  size_t starts[] = {{(size_t)pointers...}};
  for (size_t &start : starts) {{
    if (!get || (start && ((int (*)(void *, int, size_t))get)(&start, range_start, start)))
      return false;
    for (size_t *earlier = starts; earlier != &start; ++earlier)
      if (start && *earlier == start) return false;
  }}
  return true;
}}
#endif

)";

/// Each launch can test its pointers, and the kernel can come by no pointer but those.
bool can_be_guarded(const Evidence &evidence) {
  return evidence.owns_launches && evidence.by_nvcc && !evidence.has_other_pointers &&
         !evidence.reach.has_pointer_variables &&
         !parameter_pack(evidence.texts(), evidence.source) &&
         std::ranges::none_of(evidence.source.parameters, [](const Parameter &one) {
           return one.scalar.kind == Scalar::mixed ||
                  (one.kind == Parameter::pointer && one.is_open);
         });
}

Edits restricting(const Evidence &evidence) {
  // Compilers move `restrict` accesses across barriers, so there only inputs may have it.
  const bool cooperates = evidence.dependence.cooperates || evidence.reach.cooperates;
  Edits edits;
  for (const Parameter &one : evidence.source.parameters)
    if (one.unrestricted && (one.points_to_const || !cooperates))
      edits.push_back(
          {one.unrestricted->before(), fmt::format("{} ", evidence.dialect().no_alias)});
  return edits;
}

Proposals propose_no_alias(const Evidence &evidence) {
  const Edits edits = restricting(evidence);
  if (edits.empty() ||
      std::ranges::count(evidence.source.parameters, Parameter::pointer, &Parameter::kind) < 2)
    return {};
  if (!std::ranges::all_of(evidence.launches, &KnownLaunch::buffers_apart))
    throw Refusal("a launch has two pointers into one allocation");
  // `restrict` also promises that no one else writes the memory while the kernel runs, so a load
  // may be lifted above the wait for what it reads.
  if (evidence.dependence.orders_memory || evidence.reach.orders_memory)
    throw Refusal("the kernel may wait for data that is written while it runs");
  Step step{.move = &moves::no_alias,
            .anchor = *evidence.source.name,
            .description = "`restrict` on " + count_of(edits.size(), "pointer")};
  if (can_be_guarded(evidence)) {
    step.description += ", where the launch finds them apart";
  } else {
    step.move_class = MoveClass::assumed;
    step.condition = "its buffers never overlap";
  }
  return only({step});
}

void apply(Draft &draft, Steps) {
  if (can_be_guarded(draft.evidence))
    draft.request.restricting = restricting(draft.evidence);
  else
    draft.request.always_restricting = restricting(draft.evidence);
}

} // namespace

const Move moves::no_alias{.name = "no-alias",
                           .needs = "two pointers that could take `restrict`",
                           .phase = Phase::launch,
                           .states_facts = true,
                           .propose = propose_no_alias,
                           .apply = apply};

Strings apart_tests(const SourceKernel &kernel, const Guard &guard) {
  Strings all;
  for (const Parameter &parameter : kernel.parameters)
    if (guard.apart && parameter.kind == Parameter::pointer) all.push_back(parameter.name);
  Strings tests;
  if (guard.apart) tests.push_back(fmt::format("are_apart({})", join(all, ", ")));
  for (const ApartGroup &group : guard.apart_groups) {
    Strings names;
    for (const PointerInput &pointer : group) names.push_back(pointer.name);
    if (!std::ranges::all_of(names, [&](const std::string &name) { return contains(all, name); }))
      tests.push_back(fmt::format("are_apart({})", join(names, ", ")));
  }
  return tests;
}

Edits apart_definition(const Evidence &evidence) {
  const fs::path &file = evidence.source.body.file;
  if (mentions(evidence.texts().at(file), "SPILLWAY_APART")) return {};
  constexpr int with_versions = 12050;
  const std::string text =
      evidence.toolkit >= with_versions
          ? fmt::format(
                apart_text, "CUDART_VERSION >= 12050",
                R"(cudaGetDriverEntryPointByVersion("cuPointerGetAttribute", &get, 12000, 0))")
          : fmt::format(apart_text, "CUDART_VERSION >= 11030 && CUDART_VERSION < 13000",
                        R"(cudaGetDriverEntryPoint("cuPointerGetAttribute", &get, 0))");
  return {at_top(evidence.texts(), file, text)};
}

} // namespace spillway
