#include "toolchain/compile_commands.h"

#include "support/error.h"
#include "support/json.h"
#include "support/overwrite_guard.h"
#include "support/process.h"

namespace spillway {
namespace {

fs::path object_in(const Strings &arguments, const fs::path &directory) {
  for (size_t i = 1; i + 1 < arguments.size(); ++i)
    if (arguments[i] == "-o" || arguments[i] == "--output-file")
      return fs::weakly_canonical(directory / arguments[i + 1]);
  return {};
}

std::optional<CompileCommand> command_for(const fs::path &source, Strings arguments,
                                          const fs::path &directory) {
  if (!arguments.empty() && arguments.front().ends_with("ccache"))
    arguments.erase(arguments.begin());
  if (arguments.empty()) return std::nullopt;
  Unit unit{.source = fs::weakly_canonical(directory / source),
            .compiler = arguments.front(),
            .directory = directory};
  require_not_output(unit.source);
  for (const std::string &word : arguments)
    if (word.starts_with('@')) require_not_output(unit.directory / word.substr(1));
  const bool hipcc = unit.compiler.ends_with("hipcc");
  const bool amp = unit.compiler.ends_with("spillway-amp++") && extension_of(unit.source) != ".c";
  const bool names_language = std::ranges::any_of(
      arguments, [](const std::string &word) { return !match("^--?x($|=|cu|hip)", word).empty(); });
  if (!hipcc && !amp && !language_of(unit.source) && !names_language) return std::nullopt;
  add_flags(unit.flags, {arguments.begin() + 1, arguments.end()}, unit.directory);
  const auto language = hipcc                 ? Language::hip
                        : amp                 ? Language::amp
                        : unit.flags.language ? unit.flags.language
                                              : language_of(unit.source);
  // The options of a shader's entry are those of a compiler that Spillway does not run.
  if (!language || is_shader(*language)) return std::nullopt;
  unit.language = *language;
  if (unit.language == Language::amp && !amp) unit.compiler.clear(); // it ran as a launcher
  return CompileCommand{unit, object_in(arguments, directory)};
}

/// Ninja lists its commands in the format of a compilation database, and runs none of them.
std::string commands_of_ninja(const fs::path &file) {
  const auto ninja = find_on_path("ninja");
  if (!ninja) throw MissingTool("ninja was not found. It is needed to read {}", display_path(file));
  const Exit exit = run({.arguments = {*ninja, "-f", file.filename(), "-t", "compdb"},
                         .directory = file.parent_path()});
  if (!exit.ok()) throw InputError("ninja cannot read it:{}", last_lines(exit.output));
  return exit.output.substr(std::min(exit.output.find('['), exit.output.size()));
}

/// Ninja also lists scripts whose first input is a source.
bool runs_a_compiler(const Unit &unit) {
  return unit.compiler.empty() ||
         !match("nvcc|clang|hipcc|amp", fs::path(unit.compiler).filename().native()).empty();
}

} // namespace

std::vector<CompileCommand> commands_in(const Strings &arguments, const fs::path &directory) {
  std::vector<CompileCommand> commands;
  for (const std::string &word : arguments)
    if (!word.starts_with('-') && is_source(word) && !is_header(word) &&
        fs::is_regular_file(directory / word))
      if (auto command = command_for(word, arguments, directory))
        commands.push_back(std::move(*command));
  return commands;
}

fs::path build_record_at(const fs::path &place) {
  if (!fs::is_directory(place)) return place;
  const fs::path database = place / "compile_commands.json";
  return fs::exists(database) || !fs::exists(place / "build.ninja") ? database
                                                                    : place / "build.ninja";
}

std::vector<CompileCommand> read_compile_commands(const fs::path &place) {
  const fs::path file = fs::absolute(build_record_at(place));
  require_not_output(file);
  const std::string text = read_file(file);
  const bool is_ninjas = extension_of(file) == ".ninja";
  try {
    std::vector<CompileCommand> commands;
    for (const auto &entry : parse_json(is_ninjas ? commands_of_ninja(file) : text))
      if (auto command = command_for(entry.at("file").get<std::string>(),
                                     entry.contains("arguments")
                                         ? entry.at("arguments").get<Strings>()
                                         : split_arguments(entry.at("command").get<std::string>()),
                                     file.parent_path() / entry.at("directory").get<std::string>());
          command && (!is_ninjas || runs_a_compiler(command->unit)))
        commands.push_back(std::move(*command));
    return commands;
  } catch (const nlohmann::json::exception &error) {
    throw InputError("{} is not a compilation database: {}", display_path(file), error.what());
  } catch (const InputError &error) {
    throw InputError("{}: {}", display_path(file), error.what());
  }
}

} // namespace spillway
