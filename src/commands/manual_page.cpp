#include "commands/usage.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr std::string_view opening = R"(.SH NAME
spillway \- explain, fit and tune GPU kernels
.SH SYNOPSIS
.B spillway
.IR COMMAND " [" OPTIONS ]
.SH DESCRIPTION
Spillway says what the compiler did to a CUDA, HIP or OpenCL kernel and why, and hands back a
verified patch that makes it faster or fit a register budget. Your files change only with
.BR \-\-apply .
.SH COMMANDS
)";

constexpr std::string_view ending = R"(.SH EXIT STATUS
.TP
.B 0
Success.
.TP
.B 1
A budget is not met, or a gate or a check of yours has failed.
.TP
.B 2
Bad input, or a tool is missing.
.TP
.B 70
A bug in Spillway.
.SH FILES
.TP
.I $XDG_CACHE_HOME/spillway
Compiles and measurements. Several runs may share it, and it may be removed.
.SH SEE ALSO
.BR spillway-amp++ (1),
and the manual in share/doc/spillway/docs in the installation.
)";

std::string roff(const std::string &text) {
  return "\\&" + replaced(replaced(replaced(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string section_of(const CommandUsage &command) {
  std::string text = fmt::format(".SS spillway {}\n{}.\n", command.name, roff(command.help));
  for (const OptionUsage &option : command.options) {
    const bool lists = !option.choices.empty() && option.value == "TEXT";
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n", roff(join(option.names, ", ")),
                        roff(lists ? join(option.choices, "|") : option.value), roff(option.help));
  }
  return text;
}

} // namespace

std::string manual_page(const Commands &commands, std::string_view version) {
  std::string text = fmt::format(".TH SPILLWAY 1 \"\" \"Spillway {}\"\n{}", version, opening);
  for (const CommandUsage &command : commands) text += section_of(command);
  return text + std::string(ending);
}

} // namespace spillway
