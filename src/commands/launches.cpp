#include "commands/launches.h"

#include "commands/input_files.h"
#include "project/launch_source.h"
#include "project/source_finder.h"
#include "runner/record_program.h"
#include "support/error.h"
#include "support/progress.h"

namespace spillway {

void Launches::require_sound(std::string_view command, const fs::path &source,
                             const CompilerOptions &compiler, const Strings &outputs) const {
  if (input.empty() == program.empty())
    throw InputError(
        "{} takes one of a recording, a launch file, or -- and a program with its arguments",
        command);
  std::ranges::for_each(outputs, claim_output);
  protect_program(program);
  for (const fs::path &file : {source, fs::path(input)}) {
    require_not_output(file);
    if (!file.empty() && !fs::is_regular_file(file))
      throw InputError("{}: no such file", file.string());
  }
  protect(compiler);
  protect(is_launch_file() ? unit_of(read_launch_file(input), source, compiler)
                           : with_options({.source = source}, compiler));
}

bool Launches::is_launch_file() const {
  if (input.empty() || looks_like_recording(input)) return false;
  if (extension_of(input) == ".toml") return true;
  throw InputError("{} is neither a recording nor a launch file (.toml). A program goes after --, "
                   "and a kernel's source needs a launch file that says how to run it",
                   input);
}

fs::path Launches::recording(const TempDir &scratch, const fs::path &source,
                             const CompilerOptions &compiler,
                             const std::string &kernel_pattern) const {
  if (program.empty()) return input;
  announce(fmt::format("recording {}", program.front()));
  // Other kernels are kept, even with --kernel: an edit reaches every instantiation of a template.
  RecordRequest request{.command = program, .output = scratch / "recording"};
  if (kernel_pattern.empty()) request.own_names = SourceFinder(source, compiler).project().names();
  for (const std::string &note : record_program(request)) announce("note: " + note);
  return scratch / "recording";
}

} // namespace spillway
