#include "project/known_builds.h"

#include "support/error.h"

#include <cstring>
#include <span>

namespace spillway {
namespace {

bool has_any(const fs::path &folder, std::initializer_list<const char *> names) {
  std::error_code unreadable;
  return std::ranges::any_of(
      names, [&](const char *name) { return fs::is_regular_file(folder / name, unreadable); });
}

/// The nearest one above a binary that a build would run in.
std::optional<fs::path> build_folder_of(const fs::path &binary) {
  constexpr int most_levels = 5;
  if (!match("/(site|dist)-packages/", binary.native()).empty()) return std::nullopt;
  fs::path folder = binary.parent_path();
  for (int level = 0; level < most_levels && folder.has_relative_path();
       ++level, folder = folder.parent_path()) {
    if (has_any(folder, {"CMakeCache.txt", "build.ninja", "compile_commands.json", "setup.py"}))
      return folder;
    // CMake puts one in each of its folders.
    if (level < 2 && has_any(folder, {"GNUmakefile", "makefile", "Makefile"}) &&
        !fs::exists(folder / "CMakeFiles"))
      return folder;
  }
  return std::nullopt;
}

} // namespace

std::optional<fs::path> project_folder_of(const fs::path &binary) {
  auto folder = build_folder_of(binary);
  if (!folder || !has_any(*folder, {"CMakeCache.txt"})) return folder;
  const std::string cache = read_file(*folder / "CMakeCache.txt");
  const auto home = match("\nCMAKE_HOME_DIRECTORY:INTERNAL=([^\r\n]*)", cache);
  return !home.empty() && fs::is_directory(home[1]) ? fs::canonical(home[1]) : folder;
}

void KnownBuilds::read(const fs::path &place) {
  const fs::path file = fs::weakly_canonical(fs::absolute(build_record_at(place)));
  if (files_.insert(file).second) add(read_compile_commands(place), display_path(file));
}

void KnownBuilds::look_in(const fs::path &folder) {
  std::vector<fs::path> places{folder, folder / "build"};
  std::error_code none;
  for (const fs::path &inner : fs::directory_iterator(folder / "build", none))
    if (inner.filename().string().starts_with("temp.")) places.push_back(inner);
  for (const fs::path &place : places) try {
      if (has_any(place, {"compile_commands.json", "build.ninja"})) read(place);
    } catch (const InputError &error) {
      failures.emplace_back(error.what());
    } catch (const MissingTool &error) {
      failures.emplace_back(error.what());
    }
}

void KnownBuilds::look_around(const fs::path &binary) {
  if (const auto folder = build_folder_of(binary)) look_in(*folder);
}

void KnownBuilds::add(const std::vector<CompileCommand> &more, const std::string &record) {
  for (const CompileCommand &command : more)
    if (std::ranges::count(entries_, command.unit, &Entry::unit) == 0)
      entries_.push_back({command, record});
}

// The host code of an object file has each kernel's symbol, which it registers.
std::vector<KnownBuilds::Entry> KnownBuilds::making(const std::string &symbol,
                                                    const Binary &module) const {
  constexpr size_t most_compared = 16;
  const auto others =
      std::span(module.kernels).first(std::min(module.kernels.size(), most_compared));
  std::multimap<ptrdiff_t, const Entry *, std::greater<>> ranked;
  for (const Entry &entry : entries_) {
    if (entry.object.extension() != ".o" || !fs::is_regular_file(entry.object)) continue;
    const MappedFile object = map_file(entry.object);
    const auto has = [&](const std::string &name) {
      return memmem(object.bytes.data(), object.bytes.size(), name.c_str(), name.size() + 1) !=
             nullptr;
    };
    if (has(symbol)) ranked.emplace(std::ranges::count_if(others, has, &Kernel::symbol), &entry);
  }
  std::vector<Entry> found;
  for (const auto &[count, entry] : ranked) found.push_back(*entry);
  return found;
}

} // namespace spillway
