// With `restrict`, the compiler may load before an earlier store, and through the read-only cache.
#include "moves/move.h"

namespace spillway {
namespace {

bool takes_own_allocations(const LaunchSite &site, const std::vector<Parameter> &parameters) {
  std::set<std::string> seen;
  for (size_t i = 0; i < parameters.size(); ++i)
    if (parameters[i].kind == Parameter::pointer &&
        (!site.arguments.at(i).own_allocation || !seen.insert(site.arguments[i].text).second))
      return false;
  return true;
}

/// Each pointer is another allocation at every launch, and the kernel can come by no other pointer.
bool is_proven(const Subject &subject) {
  const std::vector<Parameter> &parameters = subject.source.parameters;
  const auto may_hold_pointers = [](const Parameter &one) {
    return one.scalar.kind == Scalar::mixed;
  };
  return subject.owns_launches && !subject.has_variables &&
         std::ranges::none_of(parameters, may_hold_pointers) &&
         std::ranges::all_of(subject.source.sites, [&](const LaunchSite &site) {
           return takes_own_allocations(site, parameters);
         });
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
  Edits edits;
  for (const Parameter &one : parameters)
    // Compilers move `restrict` accesses across barriers and fences, so there only inputs may have
    // it.
    if (one.unrestricted && (one.points_to_const || (!subject.dependence.cooperates && !fences)))
      edits.push_back({one.unrestricted->before(),
                       subject.language == Language::opencl ? "restrict " : "__restrict__ "});
  if (edits.empty()) return {};
  const bool proven = is_proven(subject);
  return {{{.kind = "no-alias",
            .slot = "no-alias",
            .description = "`restrict` on " + count_of(edits.size(), "pointer"),
            .place = subject.source.name,
            .move_class = proven ? MoveClass::exact : MoveClass::assumed,
            .condition = proven ? "" : "its buffers never overlap",
            .apply = [edits](Rewrite &rewrite) { append(rewrite.edits, edits); }}}};
}

} // namespace spillway
