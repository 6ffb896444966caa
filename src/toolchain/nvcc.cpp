// nvcc runs its stages through a shell, which expands `$`, backticks and more in what it is given.
// So text of the user's that is not plain reaches it in a file or in the environment.
#include "support/error.h"
#include "toolchain/driver.h"

namespace spillway {
namespace {

bool is_plain(std::string_view text, bool commas = false) {
  const std::string_view special = "$`\"'\\;&|<>(){}*?!#\n";
  return text.find_first_of(special) == text.npos && (commas || text.find(',') == text.npos);
}

/// Starts at the first folder that is not plain, so that the order of the search is kept.
void add_folders(Command &command, const std::vector<fs::path> &folders, const char *option,
                 const char *variable) {
  Strings indirect;
  for (const fs::path &folder : folders) {
    if (indirect.empty() && is_plain(folder.string()))
      append(command.arguments, {option, folder});
    else if (folder.string().find(':') == std::string::npos)
      indirect.push_back(folder);
    else
      throw InputError("nvcc cannot search {}: its path has a colon", folder.string());
  }
  if (const auto inherited = environment(variable)) indirect.push_back(*inherited);
  if (!indirect.empty()) command.environment[variable] = join(indirect, ":");
}

/// The source is compiled through a file that includes it.
std::string wrapper_for(const Unit &unit, Command &command) {
  std::string text;
  for (const std::string &macro : unit.flags.macros) {
    // An unescaped comma separates macros for nvcc, so that option is left for it to split.
    if (text.empty() && is_plain(macro, true))
      command.arguments.push_back(macro);
    else
      text += macro_directive(macro);
  }
  for (const fs::path &file : unit.flags.forced_includes) text += include_directive(file);
  return text + include_directive(unit.source);
}

std::string architecture_option(const Unit &unit, const Target &target) {
  std::string ptx = "compute_" + target.name.substr(3);
  for (const auto &[real, built_from] : unit.flags.architectures)
    if (real == target.name && !built_from.empty()) ptx = built_from;
  return fmt::format("-gencode=arch={},code={}", ptx, target.name);
}

} // namespace

std::string include_directive(const fs::path &file) {
  if (file.string().find_first_of("\"\n") != std::string::npos)
    throw InputError("{} cannot be compiled: its path has a quote or a line break", file.string());
  return fmt::format("#include \"{}\"\n", file.string());
}

std::string macro_directive(std::string option) {
  for (size_t at = 0; (at = option.find("\\,", at)) != std::string::npos;) option.erase(at, 1);
  const size_t equals = std::min(option.find('='), option.size());
  const std::string name = option.substr(2, equals - 2);
  if (option.starts_with("-U")) return fmt::format("#undef {}\n", name);
  return fmt::format("#define {} {}\n", name,
                     equals < option.size() ? option.substr(equals + 1) : "1");
}

Invocation invoke_nvcc(const Unit &unit, const Target &target, Output output,
                       const Places &places) {
  if (!is_plain(places.folder.string()))
    throw InputError("nvcc cannot work in {}: set TMPDIR to a folder with a plain name",
                     places.folder.parent_path().string());
  Command command{.arguments = {compiler_of(unit), architecture_option(unit, target)}};
  for (const std::string &option : unit.flags.others) {
    if (!is_plain(option, true))
      throw InputError("nvcc would hand the option '{}' to a shell; leave it out", option);
    command.arguments.push_back(option);
  }
  add_folders(command, unit.flags.include_folders, "-I", "CPATH");
  add_folders(command, unit.flags.system_folders, "-isystem", "CPLUS_INCLUDE_PATH");
  const fs::path wrapper = places.folder / "unit.cu";
  write_file(wrapper, wrapper_for(unit, command));
  // Warnings about a candidate, or about a file that is only included here, must not fail it.
  append(command.arguments,
         {output == Output::object ? "-c" : "-cubin", "-lineinfo", "-w", "--keep", "--keep-dir",
          places.folder, "-MD", "-MF", places.dependencies(), "-o", places.output(), wrapper});
  return {.command = command,
          .kept_ir = places.folder / "unit.ptx",
          .for_remarks = {"-Xcicc", "--Xopt", "-Xcicc", "-pass-remarks=loop-unroll"}};
}

} // namespace spillway
