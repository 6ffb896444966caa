#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Two cases build without a word:

- gfx942, gfx950 and gfx1250 have no image unit, and the device library's image functions are empty for them. The
  finding stands on the first such call. Use buffers on these chips.
- A test of the architecture, such as `#if __CUDA_ARCH__ >= 900`, leaves a kernel with no store at all.
  The finding stands on the test. Add a version for this target, or an `#error`.
)";

template <typename Wanted> bool has_operation(const Case &kernel, Wanted wanted) {
  return std::ranges::any_of(kernel.facts.code.operations, wanted);
}

std::optional<Finding> missing_images(const Case &kernel, const Routine &routine) {
  if (match("^gfx(9[45]|9-4|125)", kernel.facts.build.target.name).empty()) return std::nullopt;
  for (const Statement &statement : routine.statements)
    for (const Term &term : statement.terms)
      if (!term.routine &&
          !match("^((read|write)_image|tex[123]D[A-Z]|tex[123]D$|surf[123]D)", term.callee).empty())
        return Finding{
            Finding::error,
            term.at,
            fmt::format("`{}` compiles to nothing: {} has no image unit", term.callee,
                        kernel.facts.build.target.name),
            "the kernel's results are wrong, and the code that depends on the image is gone",
            "use a buffer on this chip",
            1};
  return std::nullopt;
}

std::optional<Finding> excluded_body(const Case &kernel, const Routine &routine) {
  for (int line = routine.extent.begin.line; line <= routine.extent.end.line; ++line)
    if (!match("^[ \t]*#[ "
               "\t]*if.*(__CUDA_ARCH|__HIP_ARCH|__gfx|__GFX|__AMDGCN|cl_(khr|amd|nv|intel)_|__"
               "opencl_c_|__IMAGE_SUPPORT__)",
               kernel.facts.files.text_at({routine.file, line}))
             .empty())
      return Finding{Finding::error,
                     {routine.file, line},
                     fmt::format("this test leaves the kernel with nothing to do on {}",
                                 kernel.facts.build.target.name),
                     "it launches, and stores nothing",
                     "add a version for this target, or an `#error`",
                     1};
  return std::nullopt;
}

Findings find(const Case &kernel) {
  const bool samples =
      has_operation(kernel, [](const Operation &op) { return op.space == Space::texture; });
  const bool acts = has_operation(kernel, [](const Operation &op) {
    return op.kind == Operation::store || op.kind == Operation::atomic ||
           op.kind == Operation::call || op.kind == Operation::barrier;
  });
  for (const Routine *routine : kernel.facts.routines) {
    if (const auto finding = samples ? std::nullopt : missing_images(kernel, *routine))
      return {*finding};
    if (const auto finding = acts || !kernel.facts.routines[0]->unused_work.empty()
                                 ? std::nullopt
                                 : excluded_body(kernel, *routine))
      return {*finding};
  }
  return {};
}

} // namespace

extern const Check unsupported_feature{"unsupported-feature",
                                       "A kernel silently compiles to nothing on this target", page,
                                       find, false};

} // namespace spillway
