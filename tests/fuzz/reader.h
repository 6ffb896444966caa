#pragma once

#include "report/report.h"

namespace spillway::fuzz {

/// What is fuzzed. It may refuse its input with an `Error`, and in no other way.
struct Reader {
  std::string_view name;
  void (*read)(std::string_view input);
  /// Inputs that it takes. Those whose compiler is missing are left out.
  Strings (*seeds)();
};

extern const Reader binaries, disassembly, ir, recordings, launch_files, budget_files, reports;

fs::path data_file(const fs::path &name);
/// A file of this name and these contents, in a folder that lasts as long as the process.
fs::path as_file(const fs::path &name, std::string_view contents);

/// Where a reader takes several kinds of input, the first line says which.
std::pair<std::string, std::string_view> kind_and_rest(std::string_view input);

template <typename Report> void render(const Report &report) {
  to_text(report, Style{});
  to_json_text(report);
  to_markdown(report);
  to_sarif_text(diagnostics_of(report), "0");
}

} // namespace spillway::fuzz
