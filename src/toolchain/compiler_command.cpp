#include "toolchain/compiler_command.h"

#include "support/error.h"
#include "toolchain/mirror.h"
#include "toolchain/tools.h"

#include <set>
#include <utility>

namespace spillway {
namespace {

using Names = std::initializer_list<std::string_view>;

std::string value_of(const Strings &arguments, Names names) {
  for (size_t i = arguments.size(); i-- > 1;)
    for (std::string_view name : names) {
      if (arguments[i - 1] == name) return arguments[i];
      if (arguments[i].starts_with(std::string(name) + "="))
        return arguments[i].substr(name.size() + 1);
    }
  return "";
}

bool has_any(const Strings &arguments, Names names) {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return contains(arguments, name); });
}

bool is_source(const Strings &arguments, size_t i) {
  const bool is_value =
      contains(Names{"-o", "-MF", "-MT", "-MQ", "-include", "--pre-include"}, arguments[i - 1]);
  return !is_value &&
         (language_of(arguments[i]) ||
          contains(Names{".c", ".cc", ".cpp", ".cxx"}, extension_of(arguments[i]))) &&
         fs::is_regular_file(arguments[i]);
}

std::string with_own_name(std::string_view text, const std::string &name) {
  return fmt::format("#line 1 \"{}\"\n{}", replaced(replaced(name, "\\", "\\\\"), "\"", "\\\""),
                     unmarked(text));
}

} // namespace

Strings with_response_files(const Strings &arguments) {
  Strings all;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool named_next =
        contains(Names{"--options-file", "-optf"}, arguments[i]) && i + 1 < arguments.size();
    const std::string file = named_next                      ? arguments[i + 1]
                             : arguments[i].starts_with('@') ? arguments[i].substr(1)
                                                             : "";
    const bool is_response = fs::is_regular_file(file);
    append(all, is_response ? split_arguments(read_file(file)) : Strings{arguments[i]});
    if (is_response && named_next) ++i;
  }
  return all;
}

CompilerCommand read_compiler_command(const Strings &arguments) {
  CompilerCommand command{with_response_files(arguments)};
  const Strings &words = command.arguments;
  const size_t first = words.size() > 1 && words[0].ends_with("ccache") ? 1 : 0;
  const std::string program = fs::path(words[first]).filename();
  if (match("nvcc|clang|hipcc", program).empty() ||
      has_any(words, {"-E", "--preprocess", "-M", "-MM", "-fsyntax-only"}))
    return command;
  command.output = value_of(words, {"-o", "--output-file"});
  command.dependency_file = value_of(words, {"-MF", "--dependency-output"});

  Unit unit{.compiler = words[first], .directory = fs::current_path()};
  add_flags(unit.flags, {words.begin() + first + 1, words.end()}, unit.directory);
  const bool hipcc = program.find("hipcc") != std::string::npos;
  for (size_t i = first + 1; i < words.size(); ++i) {
    const auto language = has_any(words, {"-x", "--x"}) || unit.flags.language ? unit.flags.language
                          : hipcc ? Language::hip
                                  : language_of(words[i]);
    if (!is_source(words, i) || !language) continue;
    Unit &own = command.units.emplace_back(unit);
    own.source = fs::canonical(words[i]);
    own.language = *language;
    // Spillway's builds default to -O3, as hipcc does. Clang itself does not.
    if (!hipcc && !uses_nvcc(own))
      own.flags.others.insert(own.flags.others.begin(),
                              own.language == Language::opencl ? "-O2" : "-O0");
    if (command.dependency_file.empty() && has_any(words, {"-MD", "-MMD"}))
      command.dependency_file =
          fs::path(command.output.empty() ? own.source.filename() : command.output)
              .replace_extension(".d");
  }
  return command;
}

std::vector<Target> targets_of(const Unit &unit, const CompilerCommand &command) {
  std::vector<Target> targets;
  std::set<std::string> tests;
  for (const auto &[real, ptx] : unit.flags.architectures)
    if (const Target target = find_target(real); tests.insert(test_for_target(unit, target)).second)
      targets.push_back(target);
  if (!targets.empty()) return targets;
  if (uses_nvcc(unit) && value_of(command.arguments, {"-arch", "--gpu-architecture"}).empty())
    return {find_target("sm_75")};
  throw InputError("a budget needs its GPU named, as in -arch=sm_90 or --offload-arch=gfx942, and "
                   "the command for {} names none",
                   display_path(unit.source));
}

std::string test_for_target(const Unit &unit, const Target &target) {
  if (target.vendor() != Vendor::nvidia)
    return fmt::format("defined(__{}__)", chip_of(target.name));
  std::string seen = target.name;
  for (const auto &[real, ptx] : unit.flags.architectures)
    if (real == target.name && !ptx.empty()) seen = ptx;
  return fmt::format("defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {}0", match("[0-9]+", seen).at(0));
}

bool may_have_budget_pragma(const Unit &unit) {
  const IncludedFiles included = follow_includes(unit);
  return !included.complete || std::ranges::any_of(included.files, [](const fs::path &file) {
    return mentions_budget_pragma(read_file(file));
  });
}

Exit run_with_edits(const CompilerCommand &command, const BuildOptions &edits) {
  const TempDir scratch;
  const std::string root = scratch / "mirror";
  BuildOptions named = edits;
  for (const fs::path &input : edits.original_inputs)
    if (!is_system_path(input)) named.edited.try_emplace(fs::canonical(input), read_file(input));
  Strings arguments = command.arguments;
  std::map<fs::path, std::string> typed;
  for (size_t i = 1; i < arguments.size(); ++i)
    if (std::error_code absent;
        named.edited.contains(fs::canonical(arguments[i], absent)) && arguments[i - 1] != "-MT") {
      const fs::path file = fs::canonical(arguments[i]);
      typed[file] = std::exchange(arguments[i], root + file.string());
    }
  for (auto &[file, text] : named.edited)
    text = with_own_name(text, typed.contains(file) ? typed[file] : file.string());

  const Unit mirrored = mirror_unit(command.units[0], named, root);
  complete_mirror(root);
  Strings added;
  for (const fs::path &folder : mirrored.flags.include_folders)
    added.push_back("-I" + folder.string());
  if (uses_nvcc(mirrored)) added.emplace_back("-Xcompiler");
  added.push_back(fmt::format("-fdebug-prefix-map={}=", root));
  arguments.insert(std::ranges::find(arguments, mirrored.compiler) + 1, added.begin(), added.end());
  Exit exit = run({.arguments = arguments});
  exit.output = replaced(exit.output, root, "");
  if (const fs::path &rules = command.dependency_file; fs::is_regular_file(rules))
    write_file(rules, replaced(read_file(rules), root, ""));
  return exit;
}

} // namespace spillway
