// Lets ptxas spill to shared memory, with a pragma that opens the kernel's body.
#include "moves/hints/shared_spilling.h"

#include "moves/launch/guard.h"

namespace spillway {
namespace {

// ptxas before 13.0 does not know the pragma, and refuses it in a debug or a separate build.
std::string pragma_lines(const Evidence &evidence) {
  const char *toolchain =
      evidence.by_nvcc
          ? "defined(__NVCC__) && __CUDACC_VER_MAJOR__ >= 13 && \\\n"
            "    !defined(__CUDACC_DEBUG__) && !defined(__CUDACC_RDC__) && !defined(__CUDACC_EWP__)"
          : "defined(__clang__) && CUDA_VERSION >= 13000 && \\\n"
            "    defined(__OPTIMIZE__) && !defined(__CLANG_RDC__)";
  const std::optional<std::string> &threads = evidence.source.written_threads;
  return fmt::format(
      "\n#if {} && {}\n{}{}{}\n#endif", architecture_test(evidence), toolchain,
      Formatting(evidence.texts(), evidence.source).body,
      threads && !is_literal(*threads) ? fmt::format("if (({}) % 32 == 0) ", *threads) : "",
      R"(asm volatile(".pragma \"enable_smem_spilling\";");)");
}

void apply(Draft &draft, Steps) {
  const Evidence &evidence = draft.evidence;
  const Span &body = evidence.source.body;
  draft.request.spills_to_shared = true;
  if (body.file.empty()) return;
  const bool ends_line =
      !match("^.[ \t\r]*\n",
             std::string_view(evidence.texts().at(body.file)).substr(body.begin, 80))
           .empty();
  draft.edit_original({{{body.file, body.begin + 1, body.begin + 1, body.line},
                        pragma_lines(evidence) + (ends_line ? "" : "\n")}});
}

} // namespace

Step shared_spilling_step(const Evidence &evidence) {
  return {.move = &moves::shared_spilling,
          .anchor = *evidence.source.name,
          .description = "let ptxas spill to shared memory"};
}

const Move moves::shared_spilling{.name = "shared-spilling", .kind = "demote", .apply = apply};

} // namespace spillway
