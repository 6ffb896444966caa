#pragma once

#include "report/report.h"

namespace spillway {

struct OutputOptions {
  std::string format = "text";
  std::string file;
  std::string colour = "auto";

  Style style() const;
  void write(const std::string &text) const;

  template <typename Result> void report(const Result &result) const {
    write(format == "json" ? to_json_text(result) : to_text(result, style()));
  }
};

/// Fails early if `output` cannot be written, or if writing it would destroy a source or an input.
void require_safe_output(const std::string &output, const std::vector<fs::path> &inputs);

} // namespace spillway
