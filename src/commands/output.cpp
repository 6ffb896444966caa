#include "commands/output.h"

#include "search/project.h"
#include "support/error.h"

#include <cstring>
#include <unistd.h>

namespace spillway {

Style OutputOptions::style() const {
  const bool terminal = file.empty() && isatty(STDOUT_FILENO) != 0 && !environment("NO_COLOR") &&
                        environment("TERM") != "dumb";
  return {.colour = colour == "always" || (colour == "auto" && terminal)};
}

void OutputOptions::write(const std::string &text) const {
  if (!file.empty()) return write_file(file, text);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw InputError("cannot write the report: {}", std::strerror(errno));
}

void OutputOptions::write(const Diagnostics &diagnostics) const {
  write(format == "sarif" ? to_sarif_text(diagnostics, SPILLWAY_VERSION)
                          : to_gcc_text(diagnostics));
}

void require_safe_output(const std::string &output, const std::vector<fs::path> &inputs) {
  if (output.empty()) return;
  require_writable(output);
  const bool is_input = std::ranges::any_of(inputs, [&](const fs::path &input) {
    return !input.empty() &&
           fs::weakly_canonical(fs::absolute(input)) == fs::weakly_canonical(fs::absolute(output));
  });
  if (is_input || (fs::exists(output) && (language_of(output) || is_header(output))))
    throw InputError("{} would be overwritten; name another file for the output", output);
}

} // namespace spillway
