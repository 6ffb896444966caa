// With `restrict`, the compiler may load before an earlier store, and through the read-only cache.
#include "moves/file_top.h"
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

// The runtime has no call for an allocation's start, but hands out the driver's.
constexpr const char *apart_definition = R"(#ifndef SPILLWAY_APART
#define SPILLWAY_APART
// Whether each pointer is into another allocation. Only nvcc's builds can ask.
#if defined(__NVCC__) && CUDART_VERSION >= 11030
template <typename... T> static bool are_apart(T *...pointers) {
  static void *const get_attribute = [] {
    void *function = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuPointerGetAttribute", &function, 12000, 0);
#else
    cudaGetDriverEntryPoint("cuPointerGetAttribute", &function, 0);
#endif
    return function;
  }();
  const int range_start = 11; // CU_POINTER_ATTRIBUTE_RANGE_START_ADDR
  size_t starts[] = {(size_t)pointers...};
  for (size_t &start : starts) {
    if (start == 0) continue;
    if (!get_attribute || ((int (*)(void *, int, size_t))get_attribute)(&start, range_start, start))
      return false;
    for (size_t *earlier = starts; earlier != &start; ++earlier)
      if (*earlier == start) return false;
  }
  return true;
}
#else
template <typename... T> static bool are_apart(T *...) { return false; }
#endif
#endif

)";

/// Each launch can test its pointers, and the kernel can come by no pointer but those.
bool can_be_guarded(const Subject &subject) {
  return subject.owns_launches && subject.by_nvcc && !subject.has_other_pointers &&
         !subject.reach.has_pointer_variables &&
         std::ranges::none_of(subject.source.parameters, [](const Parameter &one) {
           return one.scalar.kind == Scalar::mixed ||
                  (one.kind == Parameter::pointer && one.is_open);
         });
}

} // namespace

std::vector<Plan> propose_no_alias(const Subject &subject) {
  const std::vector<Parameter> &parameters = subject.source.parameters;
  // `restrict` also promises that no one else writes the memory while the kernel runs, so a load
  // may be lifted above the wait for what it reads.
  if (std::ranges::count(parameters, Parameter::pointer, &Parameter::kind) < 2 ||
      !std::ranges::all_of(subject.launches, &KnownLaunch::buffers_apart) ||
      subject.dependence.orders_memory || subject.reach.orders_memory)
    return {};
  // Compilers move `restrict` accesses across barriers, so there only inputs may have it.
  const bool cooperates = subject.dependence.cooperates || subject.reach.cooperates;
  Edits edits;
  for (const Parameter &one : parameters)
    if (one.unrestricted && (one.points_to_const || !cooperates))
      edits.push_back({one.unrestricted->before(),
                       subject.language == Language::opencl ? "restrict " : "__restrict__ "});
  if (edits.empty()) return {};
  Move move{.kind = "no-alias",
            .slot = "no-alias",
            .description = "`restrict` on " + count_of(edits.size(), "pointer"),
            .place = subject.source.name};
  if (can_be_guarded(subject)) {
    move.description += ", where the launch finds them apart";
    const fs::path &file = subject.source.body.file;
    Edits helpers;
    if (!mentions(subject.texts.at(file), "SPILLWAY_APART"))
      helpers.push_back(at_top(subject.texts, file, apart_definition));
    move.apply = [edits, helpers](Rewrite &rewrite) {
      rewrite.restricting = edits;
      append(rewrite.helpers, helpers);
    };
  } else {
    move.move_class = MoveClass::assumed;
    move.condition = "its buffers never overlap";
    move.apply = [edits](Rewrite &rewrite) { append(rewrite.edits, edits); };
  }
  return {{move}};
}

std::string apart_test(const Subject &subject) {
  Strings pointers;
  for (const Parameter &parameter : subject.source.parameters)
    if (parameter.kind == Parameter::pointer) pointers.push_back(parameter.name);
  return fmt::format("are_apart({})", join(pointers, ", "));
}

} // namespace spillway
