// The edits say which lines change, so no search for a common subsequence is needed.
#include "support/unified_diff.h"

#include "support/escapes.h"
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

namespace spillway {
namespace {

constexpr size_t context_lines = 3;

using Lines = std::vector<std::string>;

Lines split_keeping_ends(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return lines;
}

/// Old lines [first, last) become `added`.
struct Change {
  size_t first = 0;
  size_t last = 0;
  Lines added;
};

void drop_unchanged_ends(Change &change, const Lines &old) {
  const auto both_left = [&] { return change.first < change.last && !change.added.empty(); };
  for (; both_left() && old[change.first] == change.added.front(); ++change.first)
    change.added.erase(change.added.begin());
  for (; both_left() && old[change.last - 1] == change.added.back(); --change.last)
    change.added.pop_back();
}

std::vector<Change> changes_from(std::string_view text, const Lines &old, const Edits &edits) {
  const auto start_of = [&](size_t at) { return text.substr(0, at).rfind('\n') + 1; };
  const auto end_of = [&](size_t at) { return std::min(text.find('\n', at), text.size() - 1) + 1; };
  std::vector<Change> changes;
  for (auto edit = edits.begin(); edit != edits.end();) {
    const size_t begin = start_of(edit->span.begin);
    size_t copied = begin;
    std::string replacement;
    do { // edits that share a line make one change
      replacement.append(text.substr(copied, edit->span.begin - copied)).append(edit->text);
      copied = edit->span.end;
      ++edit;
    } while (edit != edits.end() && start_of(edit->span.begin) <= copied);
    const size_t end = end_of(copied);
    replacement.append(text.substr(copied, end - copied));

    Change change{.first = static_cast<size_t>(std::ranges::count(text.substr(0, begin), '\n')),
                  .added = split_keeping_ends(replacement)};
    change.last = change.first + split_keeping_ends(text.substr(begin, end - begin)).size();
    drop_unchanged_ends(change, old);
    if (change.first < change.last || !change.added.empty()) changes.push_back(change);
  }
  return changes;
}

void put(std::string &out, char mark, std::span<const std::string> lines) {
  for (const std::string &line : lines)
    out += fmt::format("{}{}{}", mark, line,
                       line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
}

/// `growth` is the number of lines that earlier hunks have added.
std::string hunk(std::span<const std::string> old, std::span<const Change> changes,
                 ptrdiff_t &growth) {
  const size_t first = changes.front().first - std::min(changes.front().first, context_lines);
  const size_t last = std::min(old.size(), changes.back().last + context_lines);
  const size_t new_first = first + growth;
  std::string body;
  size_t at = first;
  for (const Change &change : changes) {
    put(body, ' ', old.subspan(at, change.first - at));
    put(body, '-', old.subspan(change.first, change.last - change.first));
    put(body, '+', change.added);
    growth += std::ssize(change.added) - static_cast<ptrdiff_t>(change.last - change.first);
    at = change.last;
  }
  put(body, ' ', old.subspan(at, last - at));
  return fmt::format("@@ -{},{} +{},{} @@\n{}", first + 1, last - first, new_first + 1,
                     last + growth - new_first, body);
}

std::string file_diff(const std::string &name, std::string_view text, const Edits &edits) {
  const Lines old = split_keeping_ends(text);
  const std::vector<Change> changes = changes_from(text, old, edits);
  if (changes.empty()) return "";
  std::string out =
      fmt::format("--- {}\n+++ {}\n", patch_header("a/" + name), patch_header("b/" + name));
  ptrdiff_t growth = 0;
  for (auto first = changes.begin(); first != changes.end();) {
    auto last = first + 1;
    while (last != changes.end() && last->first - (last - 1)->last <= 2 * context_lines) ++last;
    out += hunk(old, {first, last}, growth);
    first = last;
  }
  return out;
}

} // namespace

// A tab ends the name, so that patch takes its spaces as part of it.
std::string patch_header(const std::string &name) {
  if (std::ranges::any_of(name, [](unsigned char c) { return c < ' '; }))
    return c_string_literal(name);
  return name.find(' ') == name.npos ? name : name + "\t";
}

fs::path patch_folder_for(const std::set<fs::path> &files) {
  fs::path folder = fs::current_path();
  for (const fs::path &file : files)
    while (!is_inside(file, folder)) folder = folder.parent_path();
  return folder;
}

Patch unified_diff(const FileTexts &originals, const Edits &edits) {
  std::set<fs::path> files;
  for (const Edit &edit : edits) files.insert(edit.span.file);
  Patch patch{.folder = patch_folder_for(files)};
  for (const fs::path &file : files) {
    const std::string &text = originals.at(file);
    patch.text +=
        file_diff(file.lexically_relative(patch.folder), text, edits_for(file, text, edits));
  }
  return patch;
}

int added_lines(const Patch &patch) {
  return static_cast<int>(std::ranges::count_if(lines_of(patch.text), [](std::string_view line) {
    return line.starts_with('+') && !line.starts_with("+++ ");
  }));
}

} // namespace spillway
