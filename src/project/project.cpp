#include "project/project.h"

#include "source/tokens.h"

#include <llvm/ADT/StringExtras.h>

#include <unistd.h>

namespace spillway {
namespace {

constexpr size_t most_entries = 200'000;
constexpr uintmax_t largest_source = 16 << 20;

/// What `nvcc --keep` leaves holds copies of the sources.
bool is_intermediate(const fs::path &file) {
  return !match(R"(\.cudafe1\.|\.(fatbin|reg)\.c$)", file.filename().native()).empty();
}

} // namespace

void Project::add_file(const fs::path &file) {
  std::error_code error;
  const bool is_script = extension_of(file) == ".py";
  if ((is_source(file) || is_script) && !is_intermediate(file) &&
      fs::file_size(file, error) <= largest_source && access(file.c_str(), R_OK) == 0)
    (is_script ? scripts_ : files_).insert(fs::weakly_canonical(file));
}

void Project::add_folder(const fs::path &folder) {
  if (std::ranges::any_of(folders_,
                          [&](const fs::path &known) { return is_inside(folder, known); }))
    return;
  folders_.insert(folder);
  std::error_code error;
  size_t entries = 0;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       entry != end; entry.increment(error)) {
    if (++entries > most_entries) {
      complete_ = false;
      return;
    }
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || contains(std::array{"CMakeFiles", "site-packages"}, name))
      entry.disable_recursion_pending();
    else
      add_file(entry->path());
  }
}

std::vector<fs::path> Project::files_mentioning(std::string_view identifier) const {
  std::vector<fs::path> found;
  for (const fs::path &file : files_)
    if (mentions(read_file(file), identifier)) found.push_back(file);
  return found;
}

Strings Project::names() const {
  std::set<std::string> names;
  for (const std::set<fs::path> &files : {files_, scripts_})
    for (const fs::path &file : files) {
      const std::string text = read_file(file);
      if (!extension_of(file).starts_with(".cu") && file.filename() != "setup.py" &&
          text.find("__global__") == text.npos && text.find("__device__") == text.npos)
        continue;
      for (llvm::StringRef rest = text, previous; !rest.empty();) {
        const auto in_word = [](char letter) { return llvm::isAlnum(letter) || letter == '_'; };
        const llvm::StringRef word = (rest = rest.drop_until(in_word)).take_while(in_word);
        names.emplace(word);
        if (previous == "struct" || previous == "class") names.insert("struct " + word.str());
        rest = rest.drop_front((previous = word).size());
      }
    }
  return {names.begin(), names.end()};
}

std::vector<fs::path> Project::includers_outside(const fs::path &header,
                                                 const FileTexts &unit) const {
  const std::string name = header.filename();
  std::vector<fs::path> found;
  std::ranges::copy_if(files_, std::back_inserter(found), [&](const fs::path &file) {
    if (unit.contains(file)) return false;
    const std::string text = read_file(file);
    return text.find(name + '"') != std::string::npos || text.find(name + '>') != std::string::npos;
  });
  return found;
}

} // namespace spillway
