#include "verify/change.h"

#include "support/error.h"
#include "support/escapes.h"
#include "support/output_file.h"
#include "support/process.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

constexpr std::string_view no_file = "/dev/null";
constexpr size_t most_stripped = 8;

std::string with_line_feeds(std::string_view text) {
  return replaced(std::string(text), "\r\n", "\n");
}

/// Git quotes a name with an accent in it, and writes each such byte in octal.
std::string name_in(std::string_view header) {
  if (!header.starts_with('"')) return std::string(trim(header.substr(0, header.find('\t'))));
  return c_unescaped(header.substr(1, header.rfind('"') - 1));
}

/// The part of a patch that is about one file.
struct Section {
  std::string old_name;
  std::string new_name;
  std::string hunks;
  bool renames = false;

  bool creates() const { return old_name == no_file || hunks.starts_with("@@ -0,0 "); }
};

std::vector<Section> sections_of(const std::string &patch) {
  const std::vector<std::string_view> lines = lines_of(patch);
  const auto starts = [&](size_t i, std::string_view mark) {
    return i < lines.size() && lines[i].starts_with(mark);
  };
  std::vector<Section> sections;
  bool in_hunks = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (starts(i, "rename from ") && starts(i + 1, "rename to ")) {
      sections.push_back(
          {"a/" + name_in(lines[i].substr(12)), "b/" + name_in(lines[i + 1].substr(10)), "", true});
    } else if (starts(i, "--- ") && starts(i + 1, "+++ ") && starts(i + 2, "@@ ")) {
      const Section section{name_in(lines[i].substr(4)), name_in(lines[++i].substr(4))};
      if (sections.empty() || !sections.back().renames ||
          sections.back().new_name != section.new_name)
        sections.push_back(section);
      in_hunks = true;
    } else if (starts(i, "diff ")) {
      in_hunks = false;
    } else if (starts(i, "GIT binary patch") || starts(i, "Binary files ")) {
      throw InputError("it changes a binary file, which cannot be applied");
    } else if (in_hunks) {
      sections.back().hunks += fmt::format("{}\n", lines[i]);
    }
  }
  return sections;
}

/// Where the names of a patch lead.
struct Placement {
  fs::path folder;
  size_t stripped = 0;

  fs::path of(const std::string &name) const {
    fs::path rest;
    for (size_t part = 0; const fs::path &one : fs::path(name))
      if (part++ >= stripped) rest /= one;
    return fs::weakly_canonical(folder / rest);
  }

  /// `diff -u k.cu k.new.cu` and `diff -u k.cu.orig k.cu` both mean k.cu.
  std::optional<fs::path> target_of(const Section &section) const {
    const bool is_backup = section.old_name.starts_with(section.new_name);
    for (const std::string &name :
         {is_backup ? section.new_name : section.old_name, section.new_name})
      if (name != no_file && fs::is_regular_file(of(name))) return of(name);
    return std::nullopt;
  }
};

Placement placement_of(const std::vector<Section> &sections) {
  std::vector<size_t> levels{1, 0};
  while (levels.size() < most_stripped) levels.push_back(levels.size());
  const auto lacking = [&](const Placement &placement) {
    return std::ranges::find_if(sections, [&](const Section &section) {
      return !section.creates() && !placement.target_of(section);
    });
  };
  for (const size_t stripped : levels)
    for (fs::path folder = fs::current_path(); folder.has_relative_path();
         folder = folder.parent_path())
      if (lacking({folder, stripped}) == sections.end()) return {folder, stripped};
  throw InputError("it changes {}, which is not in this folder or one above it",
                   lacking({fs::current_path(), 1})->old_name);
}

/// Line ends and a byte-order mark stay as the file has them, however the patch was saved.
std::string patched(const std::string &text, const Section &section, const fs::path &name) {
  if (section.hunks.empty()) return text;
  const std::string mark = text.substr(0, text.size() - unmarked(text).size());
  const TempDir scratch;
  write_file(scratch / "file", with_line_feeds(unmarked(text)));
  write_file(scratch / "patch",
             "--- file\n+++ file\n" + replaced(section.hunks, "\xEF\xBB\xBF", ""));
  if (!find_on_path("patch")) throw MissingTool("patch was not found: run `apt install patch`");
  const Exit exit = run({.arguments = {"patch", "--batch", "--forward", "-r", "-", "file", "patch"},
                         .directory = scratch.path()});
  if (!exit.ok())
    throw InputError("it does not apply to {}:\n{}", display_path(name),
                     trim(replaced(exit.output, "patching file file\n", "")));
  const std::string result = fs::exists(scratch / "file") ? read_file(scratch / "file") : "";
  return mark + (text.find("\r\n") != text.npos ? replaced(result, "\n", "\r\n") : result);
}

std::optional<std::string> text_if_any(const fs::path &file) {
  return fs::is_regular_file(file) ? std::optional(read_file(file)) : std::nullopt;
}

Change applied(const std::vector<Section> &sections) {
  const Placement placement = placement_of(sections);
  Change change{placement.folder};
  const auto now = [&](const fs::path &file) -> std::optional<std::string> & {
    return change.files.try_emplace(file, text_if_any(file), text_if_any(file)).first->second.after;
  };
  for (const Section &section : sections) {
    const fs::path file = placement.target_of(section).value_or(placement.of(section.new_name));
    if (section.creates() && !now(file).value_or("").empty())
      throw InputError("it creates {}, which exists", display_path(file));
    const std::string text = patched(now(file).value_or(""), section, file);
    now(file).reset();
    if (section.new_name != no_file)
      now(section.renames ? placement.of(section.new_name) : file) = text;
  }
  return change;
}

std::string git(Strings arguments, const fs::path &folder = {}) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks"});
  const TempDir scratch; // warnings must not get among what it prints
  const std::unique_ptr<FILE, int (*)(FILE *)> out(std::fopen((scratch / "out").c_str(), "we"),
                                                   std::fclose);
  if (!out || !run_in_foreground({arguments, folder}, fileno(out.get())).ok())
    throw InputError("name a patch: with none, verify judges the changes since git's HEAD, and "
                     "there is no commit here");
  return read_file(scratch / "out");
}

} // namespace

Change change_from_patch(const fs::path &patch) {
  const std::string text = with_line_feeds(unmarked(read_file(patch)));
  try {
    if (text.find('\0') != text.npos)
      throw InputError("it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    const std::vector<Section> sections = sections_of(text);
    if (sections.empty() && !trim(text).empty())
      throw InputError("it is no unified diff, such as `git diff` and `diff -u` write");
    return applied(sections);
  } catch (const InputError &error) {
    throw InputError("{}: {}", patch.string(), error.what());
  }
}

Change change_from_git() {
  Change change{fs::canonical(trim(git({"rev-parse", "--show-toplevel"})))};
  const std::string listed =
      git({"diff", "--name-status", "--no-renames", "--ignore-submodules", "-z", "HEAD", "--"},
          change.folder);
  llvm::SmallVector<llvm::StringRef> words;
  llvm::StringRef(listed).split(words, '\0', -1, false);
  for (size_t i = 0; i + 1 < words.size(); i += 2) {
    const fs::path file = change.folder / words[i + 1].str();
    if (fs::is_symlink(file)) continue;
    change.files[file].after = text_if_any(file);
    if (words[i] != "A")
      change.files[file].before =
          git({"cat-file", "--filters", "HEAD:" + words[i + 1].str()}, change.folder);
  }
  return change;
}

Change change_from_edits(const FileTexts &originals, const Edits &edits, const fs::path &folder,
                         const Change &start) {
  Change change{folder, start.files};
  for (const auto &[file, text] : apply_edits(originals, edits))
    change.files.try_emplace(file, originals.at(file)).first->second.after = text;
  return change;
}

Patch as_patch(const Change &change) {
  if (!find_on_path("diff")) throw MissingTool("diff was not found: run `apt install diffutils`");
  const auto files = llvm::make_first_range(change.files);
  Patch patch{.folder = patch_folder_for({files.begin(), files.end()})};
  const TempDir scratch;
  for (const auto &[file, texts] : change.files) {
    const std::string name = file.lexically_relative(patch.folder);
    Strings words{"diff", "--unified", "--text"};
    for (const auto &[side, text] : {std::pair{"a", &texts.before}, {"b", &texts.after}}) {
      write_file(scratch / side, text->value_or(""));
      append(words,
             {"--label", *text ? patch_header(side + ("/" + name)) : std::string(no_file), side});
    }
    const Exit exit = run({words, scratch.path(), {{"LC_ALL", "C"}}});
    if (exit.status > 1 || exit.signal != 0)
      throw Error("diff {}: {}", exit.describe(), exit.output);
    patch.text += exit.output;
  }
  return patch;
}

void apply_change(const Change &change) {
  FileTexts written;
  for (const auto &[file, texts] : change.files) {
    require_unchanged(file, texts.before);
    fs::create_directories(file.parent_path());
    require_writable(file);
    if (texts.after) written[file] = *texts.after;
  }
  write_outputs(written);
  for (const auto &[file, texts] : change.files)
    if (!texts.after) fs::remove(file);
}

} // namespace spillway
