// With `restrict`, the compiler may load before an earlier store, and through the read-only cache.
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

// The runtime has no call for an allocation's start, but hands out the driver's.
constexpr const char *guard_helpers = R"(#ifndef SPILLWAY_APART
#define SPILLWAY_APART
template <bool On, typename P> struct restrict_if { typedef P type; };
template <typename P> struct restrict_if<true, P> { typedef P __restrict__ type; };

// Whether each pointer is into another allocation.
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
#endif

)";

bool takes_own_allocations(const LaunchSite &site, const std::vector<Parameter> &parameters) {
  std::set<std::string> seen;
  for (size_t i = 0; i < parameters.size(); ++i)
    if (parameters[i].kind == Parameter::pointer &&
        (!site.arguments.at(i).own_allocation || !seen.insert(site.arguments[i].text).second))
      return false;
  return true;
}

/// Each launch is known, and the kernel can come by no pointer but its arguments.
bool has_only_arguments(const Subject &subject) {
  return subject.owns_launches && !subject.has_variables &&
         std::ranges::none_of(subject.source.parameters, [](const Parameter &one) {
           return one.scalar.kind == Scalar::mixed;
         });
}

bool can_test_pointers(const LaunchSite &site, const std::vector<Parameter> &parameters) {
  for (size_t i = 0; i < parameters.size(); ++i)
    if (parameters[i].kind == Parameter::pointer && !site.arguments.at(i).is_passed_as_is)
      return false;
  return true;
}

/// Below the comments that open each file with a declaration, and so outside any namespace.
Edits helper_edits(const Subject &subject) {
  Edits edits;
  for (const Declaration &declaration : subject.source.declarations) {
    const std::string &text = subject.texts.at(declaration.head.file);
    const size_t code = tokenize(text).at(0).offset;
    const size_t start = line_start(text, code);
    const size_t at =
        trim(std::string_view(text).substr(start, code - start)).empty() ? start : code;
    const int line = 1 + std::count(text.begin(), text.begin() + at, '\n');
    append_new(edits, {{{declaration.head.file, at, at, line},
                        std::string(at == start ? "" : "\n") + guard_helpers}});
  }
  return edits;
}

/// Each parameter is renamed, and a local pointer takes its name.
std::function<void(Rewrite &)> behind_guard(const Subject &subject,
                                            const std::vector<const Parameter *> &pointers) {
  Edits edits;
  Strings statements;
  for (const Parameter *one : pointers) {
    const std::string given = unused_name(subject.texts, one->name + "_given");
    edits.push_back({*one->unrestricted, given});
    statements.push_back(fmt::format("typename restrict_if<{{}}, decltype({0})>::type {1} = {0};",
                                     given, one->name));
  }
  return [edits, statements, helpers = helper_edits(subject)](Rewrite &rewrite) {
    append(rewrite.edits, edits);
    append(rewrite.helpers, helpers);
    rewrite.restricting = statements;
  };
}

} // namespace

std::vector<Plan> propose_no_alias(const Subject &subject) {
  const std::vector<Parameter> &parameters = subject.source.parameters;
  if (std::ranges::count(parameters, Parameter::pointer, &Parameter::kind) < 2 ||
      !std::ranges::all_of(subject.launches, &KnownLaunch::buffers_apart))
    return {};
  const bool fences = std::ranges::any_of(subject.texts, [](const auto &file) {
    return file.second.find("fence") != std::string::npos;
  });
  std::vector<const Parameter *> pointers;
  Edits edits;
  for (const Parameter &one : parameters)
    // Compilers move `restrict` accesses across barriers and fences, so there only inputs may have
    // it.
    if (one.unrestricted && (one.points_to_const || (!subject.dependence.cooperates && !fences))) {
      pointers.push_back(&one);
      edits.push_back({one.unrestricted->before(),
                       subject.language == Language::opencl ? "restrict " : "__restrict__ "});
    }
  if (edits.empty()) return {};
  Move move{.kind = "no-alias",
            .slot = "no-alias",
            .description = "`restrict` on " + count_of(edits.size(), "pointer"),
            .place = subject.source.name,
            .apply = [edits](Rewrite &rewrite) { append(rewrite.edits, edits); }};
  const auto at_every_site = [&](const auto &holds) {
    return has_only_arguments(subject) &&
           std::ranges::all_of(subject.source.sites,
                               [&](const LaunchSite &site) { return holds(site, parameters); });
  };
  if (at_every_site(takes_own_allocations)) return {{move}};
  if (subject.by_nvcc && subject.source.can_become_template && at_every_site(can_test_pointers)) {
    move.description += ", where the launch finds them apart";
    move.apply = behind_guard(subject, pointers);
    return {{move}};
  }
  move.move_class = MoveClass::assumed;
  move.condition = "its buffers never overlap";
  return {{move}};
}

std::string apart_test(const Subject &subject, const LaunchSite &site) {
  Strings pointers;
  for (size_t i = 0; i < site.arguments.size(); ++i)
    if (subject.source.parameters.at(i).kind == Parameter::pointer)
      pointers.push_back(site.arguments[i].text);
  return fmt::format("are_apart({})", join(pointers, ", "));
}

} // namespace spillway
