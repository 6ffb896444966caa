#include "project/flag_guesses.h"

namespace spillway {
namespace {

constexpr size_t most_include_folders = 16;

/// Only options that shape device code. The makefile is read, never run.
Strings options_in_makefile(std::string_view text, bool conditional_too) {
  Strings options;
  int depth = 0;
  for (std::string_view line : lines_of(text)) {
    line = trim(line.substr(0, line.find('#')));
    if (!match("^if(n?eq|n?def)", line).empty()) ++depth;
    if (line.starts_with("endif")) --depth;
    if (depth > 0 && !conditional_too) continue;
    for (const std::string &word : split_arguments(line)) {
      const auto option = match(
          R"(^([A-Za-z_]*[+:?]?=)?(-[DI][A-Za-z0-9_./][^$]*|--?(use_fast_math|std=c\+\+[0-9]+|)"
          R"((ftz|fmad|prec-div|prec-sqrt|rdc)=(true|false)|dc|expt-[a-z-]+|extended-lambda|restrict))$)",
          word);
      if (!option.empty() && !contains(options, option[2])) options.emplace_back(option[2]);
    }
  }
  return options;
}

std::optional<fs::path> makefile_for(const fs::path &source) {
  for (const fs::path &folder : {fs::current_path(), source.parent_path()})
    for (const char *name : {"GNUmakefile", "makefile", "Makefile"})
      if (fs::is_regular_file(folder / name)) return folder / name;
  return std::nullopt;
}

/// The folders with headers, the nearest to the source first, and the `include` folders above them.
std::vector<fs::path> header_folders(const fs::path &source, const Project &project) {
  std::set<fs::path> found{fs::current_path()};
  for (const fs::path &file : project.files()) {
    if (!is_header(file)) continue;
    fs::path folder = file.parent_path();
    for (fs::path above = folder; above.has_relative_path(); above = above.parent_path())
      if (above.filename() == "include") folder = above;
    found.insert(folder);
  }
  std::vector<fs::path> folders(found.begin(), found.end());
  std::ranges::stable_sort(folders, {}, [&](const fs::path &folder) {
    const fs::path way = folder.lexically_relative(source.parent_path());
    return std::distance(way.begin(), way.end());
  });
  folders.resize(std::min(folders.size(), most_include_folders));
  return folders;
}

} // namespace

std::vector<Unit> guess_units(const fs::path &source, const Project &project) {
  std::vector<Unit> units;
  const Language language = is_amp_source(source) ? Language::amp : Language::cuda;
  const auto add = [&](const Strings &options, const fs::path &directory, bool search_headers) {
    Unit unit{.source = source, .language = language, .directory = directory};
    add_flags(unit.flags, options, directory);
    if (search_headers) append(unit.flags.include_folders, header_folders(source, project));
    if (!contains(units, unit)) units.push_back(unit);
  };
  const std::optional<fs::path> makefile = makefile_for(source);
  const fs::path here = fs::current_path();
  if (makefile)
    add(options_in_makefile(read_file(*makefile), false), makefile->parent_path(), false);
  add({}, here, false);
  if (makefile) add(options_in_makefile(read_file(*makefile), true), makefile->parent_path(), true);
  add({}, here, true);
  if (language == Language::cuda) add({"--use_fast_math"}, here, true);
  add({"-DNDEBUG"}, here, true);
  if (language != Language::cuda) return units;
  add({"-std=c++20", "--expt-relaxed-constexpr", "--extended-lambda"}, here, true);
  // A binary of CUDA 12's does not tell of these two.
  add({"-fmad=false"}, here, true);
  add({"-rdc=true"}, here, true);
  return units;
}

Unit with_recorded_options(Unit unit, const Binary &recorded) {
  const Strings &options = recorded.assembler_options;
  const auto value_after = [&](std::string_view name) {
    const auto found = std::ranges::find(options, name);
    return found != options.end() && found + 1 != options.end() ? found[1] : "";
  };
  const auto add = [&](std::string_view name, const std::string &option) {
    if (unit.language == Language::cuda &&
        std::ranges::none_of(unit.flags.others, [&](const std::string &given) {
          return given.find(name) != given.npos;
        }))
      unit.flags.others.push_back(option);
  };
  if (const std::string cap = value_after("-maxrregcount"); !cap.empty())
    add("maxrregcount", "-maxrregcount=" + cap);
  if (value_after("-fmad") == "false") add("fmad", "-fmad=false");
  if (contains(options, "-g")) add("-G", "-G");
  if (contains(options, "-cpu-arch")) add("rdc", "-rdc=true"); // an option of nvlink's

  // The driver compiles older PTX as, say, sm_90a, which says nothing of how that PTX was made.
  const std::string named = value_after("-arch");
  const bool specific =
      named.size() > recorded.target.size() && named.starts_with(recorded.target) &&
      recorded.virtual_target.substr(8) == recorded.target.substr(3) && contains(options, "-m");
  unit.flags.architectures = {specific ? std::pair(named, "compute_" + named.substr(3))
                                       : std::pair(recorded.target, recorded.virtual_target)};
  return unit;
}

} // namespace spillway
