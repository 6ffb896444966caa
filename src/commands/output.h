#pragma once

#include "report/report.h"

namespace spillway {

struct OutputOptions {
  std::string format = "text";
  std::string file;
  std::string colour = "auto";

  Style style() const;
  void write(const std::string &text) const;
  void write(const Diagnostics &diagnostics) const;

  /// The command line offers each command only the formats that its result has.
  template <typename Result> void report(const Result &result) const {
    if constexpr (requires { to_html(result); })
      if (format == "html") return write(to_html(result));
    if constexpr (requires { to_markdown(result); })
      if (format == "markdown") return write(to_markdown(result));
    if constexpr (requires { diagnostics_of(result); })
      if (format == "sarif" || format == "gcc") return write(diagnostics_of(result));
    if constexpr (requires { to_brief_text(result, style()); })
      if (format == "brief") return write(first_lines(to_brief_text(result, style()), brief_lines));
    if (format == "brief") return write(first_lines(to_text(result, style()), brief_lines));
    write(format == "json" ? to_json_text(result) : to_text(result, style()));
  }
};

/// Claims `output`, and holds it against the files and folders that the user named as inputs.
void require_safe_output(const std::string &output, const std::vector<fs::path> &inputs);

} // namespace spillway
