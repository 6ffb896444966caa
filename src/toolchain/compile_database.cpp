#include "toolchain/compile_database.h"

#include "support/error.h"
#include "toolchain/compile_commands.h"

namespace spillway {

std::vector<Unit> read_compile_database(const fs::path &place) {
  std::vector<Unit> units;
  for (CompileCommand &command : read_compile_commands(place))
    units.push_back(std::move(command.unit));
  return units;
}

Unit with_options(Unit unit, const CompilerOptions &options) {
  add_flags(unit.flags, options.arguments, fs::current_path());
  if (!options.compiler.empty()) unit.compiler = options.compiler;
  unit.language = unit.flags.language.value_or(unit.language);
  return unit;
}

Unit unit_for(const fs::path &source, const CompilerOptions &options, Language fallback) {
  if (!fs::is_regular_file(source)) throw InputError("{}: no such file", source.string());
  const fs::path file = fs::canonical(source);
  if (options.database.empty())
    return with_options(
        {.source = file,
         .language = is_amp_source(file) ? Language::amp : language_of(source).value_or(fallback),
         .directory = fs::current_path()},
        options);
  Strings known;
  for (const Unit &unit : read_compile_database(options.database)) {
    if (unit.source == file) return with_options(unit, options);
    known.push_back(display_path(unit.source));
  }
  throw InputError("the compilation database has no GPU source {}; {}", display_path(file),
                   suggest(display_path(file), known));
}

} // namespace spillway
