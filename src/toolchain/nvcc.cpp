// nvcc runs its stages through a shell, which expands `$`, backticks and more in what it is given.
// So text of the user's that is not plain reaches it in a file or in the environment.
#include "support/error.h"
#include "toolchain/driver.h"
#include "toolchain/forwarded.h"

#include <llvm/ADT/StringRef.h>

#include <set>

namespace spillway {
namespace {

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

std::string name_in(llvm::StringRef macro) {
  return macro.substr(2, macro.find_first_of("=(") - 2).str();
}

/// Returns the directives for those that cannot be options. nvcc includes the C++ library before
/// them, so every other stays an option: `_GLIBCXX_USE_CXX11_ABI` would come too late.
std::string add_macros(Command &command, const Strings &macros) {
  std::string directives;
  std::set<std::string> in_directives;
  for (const std::string &macro : nvcc_macros(macros))
    if (is_plain(macro) && !in_directives.contains(name_in(macro))) {
      command.arguments.push_back(macro);
    } else {
      directives += macro_directive(macro);
      in_directives.insert(name_in(macro));
    }
  return directives;
}

/// The host compiler reads from a file the words that are not plain.
std::string through_file(const Strings &words, const fs::path &file) {
  std::string text;
  for (const std::string &word : words)
    text += "\"" + replaced(replaced(word, "\\", "\\\\"), "\"", "\\\"") + "\"\n";
  write_file(file, text);
  return "@" + file.string();
}

void add_others(Command &command, const Strings &options, const Places &places) {
  for (size_t i = 0; i < options.size(); ++i) {
    const bool is_for_host = i > 0 && options[i - 1] == "-Xcompiler";
    if (is_plain(options[i], true))
      command.arguments.push_back(options[i]);
    else if (const auto words = is_for_host ? forwarded_words(options[i]) : std::nullopt)
      command.arguments.push_back(
          through_file(*words, places.folder / fmt::format("host-options-{}", i)));
    else
      throw InputError("nvcc would hand the option '{}' to a shell; leave it out", options[i]);
  }
}

/// The source is compiled through a file that includes it.
std::string wrapper_for(const Unit &unit, Command &command) {
  std::string text = add_macros(command, unit.flags.macros);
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

// nvcc itself also splits between brackets and apostrophes, and then fails.
Strings nvcc_macros(const Strings &options) {
  Strings macros;
  for (const std::string &option : options) {
    const std::string kind = macros.emplace_back(option.substr(0, 2));
    char quote = 0;
    for (size_t at = kind.size(), depth = 0; at < option.size(); ++at) {
      const char letter = option[at];
      if (letter == ',' && quote == 0 && depth == 0) {
        macros.push_back(kind);
      } else if (letter == '\\' && at + 1 < option.size()) {
        if (option[++at] != ',') macros.back() += letter;
        macros.back() += option[at];
      } else {
        if (quote != 0 ? letter == quote : letter == '"' || letter == '\'') quote ^= letter;
        if (quote == 0)
          depth += llvm::StringRef("({<").count(letter) - llvm::StringRef(")}>").count(letter);
        macros.back() += letter;
      }
    }
    std::erase(macros, kind);
  }
  return macros;
}

std::string macro_directive(const std::string &option) {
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
  add_others(command, unit.flags.others, places);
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
