#include "support/edit.h"

#include "support/error.h"
#include "support/output_file.h"
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace spillway {
namespace {

bool uses_crlf(std::string_view text) {
  const size_t first = text.find('\n');
  return first != std::string_view::npos && first > 0 && text[first - 1] == '\r';
}

std::string with_crlf(std::string_view text) {
  std::string result;
  for (char c : text) {
    if (c == '\n' && !result.ends_with('\r')) result += '\r';
    result += c;
  }
  return result;
}

auto newlines_in(std::string_view text) { return std::ranges::count(text, '\n'); }

bool is_continued(std::string_view text, size_t newline) {
  return text.substr(0, newline).ends_with('\\') || text.substr(0, newline).ends_with("\\\r");
}

/// Of the one that holds `offset`, if any does. No directive can stand within it.
std::optional<size_t> end_of_define(std::string_view text, size_t offset) {
  size_t start = line_start(text, offset);
  while (start > 0 && is_continued(text, start - 1)) start = line_start(text, start - 1);
  if (match("^[ \t]*#[ \t]*define", text.substr(start, offset - start)).empty())
    return std::nullopt;
  size_t end = text.find('\n', offset);
  while (end != text.npos && is_continued(text, end)) end = text.find('\n', end + 1);
  return std::min(end, text.size());
}

std::string apply_to(std::string_view original, const Edits &edits, LineNumbers numbers) {
  std::string result;
  size_t copied = 0;
  std::optional<size_t> renumbered;
  bool is_in_macro = false;
  const auto copy_until = [&](size_t end) {
    // An insertion at the very end of a `#define` still belongs to it.
    if (renumbered && (*renumbered < end || (*renumbered == end && !is_in_macro))) {
      const size_t at = std::max(copied, *std::exchange(renumbered, std::nullopt));
      result += fmt::format("{}\n#line {}\n", original.substr(copied, at - copied),
                            1 + newlines_in(original.substr(0, at)));
      copied = at;
    }
    result.append(original.substr(copied, end - copied));
  };
  for (const auto &[span, text] : edits) {
    copy_until(span.begin);
    result.append(text);
    copied = span.end;
    const bool shifts =
        newlines_in(text) != newlines_in(original.substr(span.begin, span.end - span.begin));
    if (numbers == LineNumbers::shift || !shifts) continue;
    const std::optional<size_t> macro_end = end_of_define(original, span.begin);
    is_in_macro = macro_end >= span.end;
    renumbered = is_in_macro ? *macro_end : span.end;
  }
  copy_until(original.size());
  return result;
}

} // namespace

bool overlap(const Edits &edits) {
  for (size_t i = 0; i < edits.size(); ++i)
    for (size_t j = 0; j < i; ++j)
      if (const Span &a = edits[i].span, &b = edits[j].span;
          a.begin < b.end && b.begin < a.end && a.file == b.file)
        return true;
  return false;
}

bool conflict(const Edits &a, const Edits &b) {
  const auto inserted_at = [](const Edits &edits, const Span &place) {
    std::string text;
    for (const Edit &edit : edits)
      if (edit.span.starts_with(place) && edit.span.begin == edit.span.end) text += edit.text;
    return text;
  };
  Edits both = a;
  append_new(both, b);
  return overlap(both) || std::ranges::any_of(b, [&](const Edit &edit) {
           const std::string other = inserted_at(a, edit.span);
           return edit.text.find('\n') == std::string::npos && !other.empty() &&
                  other != inserted_at(b, edit.span);
         });
}

void append_new(Edits &edits, const Edits &more) {
  const size_t old = edits.size();
  for (const Edit &edit : more)
    if (std::find(edits.begin(), edits.begin() + old, edit) == edits.begin() + old)
      edits.push_back(edit);
}

Edits edits_for(const fs::path &file, std::string_view original, const Edits &edits) {
  Edits own;
  for (const Edit &edit : edits)
    if (edit.span.file == file)
      own.push_back({edit.span, uses_crlf(original) ? with_crlf(edit.text) : edit.text});
  std::ranges::stable_sort(own, {},
                           [](const Edit &e) { return std::pair(e.span.begin, e.span.end); });
  for (size_t i = 1; i < own.size(); ++i)
    if (own[i].span.begin < own[i - 1].span.end)
      throw std::logic_error(
          fmt::format("edits overlap at {}:{}", file.string(), own[i].span.line));
  return own;
}

FileTexts apply_edits(const FileTexts &originals, const Edits &edits, LineNumbers numbers) {
  FileTexts edited;
  for (const Edit &edit : edits) {
    const fs::path &file = edit.span.file;
    if (edited.contains(file)) continue;
    const std::string &original = originals.at(file);
    edited[file] = apply_to(original, edits_for(file, original, edits), numbers);
  }
  return edited;
}

void require_unchanged(const fs::path &file, const std::optional<std::string> &as_read) {
  if (fs::is_regular_file(file) ? read_file(file) != as_read : as_read.has_value())
    throw InputError("{} changed while Spillway was at work, so the patch was not applied",
                     display_path(file));
}

void write_edits(const FileTexts &originals, const Edits &edits) {
  const FileTexts edited = apply_edits(originals, edits);
  for (const auto &[file, text] : edited) {
    require_unchanged(file, originals.at(file));
    require_writable(file);
  }
  write_outputs(edited);
}

std::string text_with_edits(const FileTexts &originals, const Span &span, const Edits &edits) {
  const std::string_view text =
      std::string_view(originals.at(span.file)).substr(span.begin, span.end - span.begin);
  Edits inner;
  for (const auto &[place, replacement] : edits)
    if (place.file == span.file && span.begin <= place.begin && place.end <= span.end)
      inner.push_back({{span.file, place.begin - span.begin, place.end - span.begin}, replacement});
  return apply_to(text, edits_for(span.file, text, inner), LineNumbers::shift);
}

size_t line_start(std::string_view text, size_t offset) {
  const size_t newline = text.substr(0, offset).rfind('\n');
  if (newline != std::string_view::npos) return newline + 1;
  return std::min(offset, text.size() - unmarked(text).size());
}

std::string_view indent_at(std::string_view text, size_t offset) {
  const std::string_view line = text.substr(line_start(text, offset));
  return line.substr(0, line.find_first_not_of(" \t"));
}

} // namespace spillway
