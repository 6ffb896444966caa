#pragma once

#include "support/files.h"

#include <map>
#include <vector>

namespace spillway {

/// A run of bytes in a source file.
struct Span {
  fs::path file; ///< canonical
  size_t begin = 0;
  size_t end = 0;
  int line = 0;

  Span before() const { return {file, begin, begin, line}; }
  Span after() const { return {file, end, end, line}; }
  bool starts_with(const Span &other) const { return begin == other.begin && file == other.file; }
  bool holds(const Span &inner) const {
    return begin <= inner.begin && inner.end <= end && file == inner.file;
  }
  bool operator==(const Span &) const = default;
};

/// Replaces a span. New lines are written as LF, and take the file's own line end when applied.
struct Edit {
  Span span;
  std::string text;

  bool operator==(const Edit &) const = default;
};

using Edits = std::vector<Edit>;

bool overlap(const Edits &edits);

/// Whether the patches of two kernels cannot both be applied: they overlap, or add different
/// parameters to one function.
bool conflict(const Edits &a, const Edits &b);

/// Adds those that are not there yet, as when two kernels need the same macro.
void append_new(Edits &edits, const Edits &more);

/// The text of files by path, as they were first read: edits keep their meaning even if the user
/// saves a file in the meantime.
using FileTexts = std::map<fs::path, std::string>;

enum class LineNumbers {
  shift,
  /// Follow each edit with `#line`. `assert` bakes line numbers into the code, which would make
  /// equal candidates look different.
  keep,
};

/// The edits of one file in order of position, with its line ends. Insertions at one place keep
/// their order, and come before a replacement that starts there.
Edits edits_for(const fs::path &file, std::string_view original, const Edits &edits);

/// The new text of each file that `edits` touch.
FileTexts apply_edits(const FileTexts &originals, const Edits &edits,
                      LineNumbers numbers = LineNumbers::shift);

/// Throws InputError otherwise. `as_read` is nothing for a file that did not exist.
void require_unchanged(const fs::path &file, const std::optional<std::string> &as_read);
/// Writes edits into the user's files, unless one has changed since it was read.
void write_edits(const FileTexts &originals, const Edits &edits);

/// The text of a span with those of `edits` applied that lie within it.
std::string text_with_edits(const FileTexts &originals, const Span &span, const Edits &edits = {});

/// The offset at which the line that holds `offset` starts, past a byte-order mark.
size_t line_start(std::string_view text, size_t offset);
/// The blanks that open the line that holds `offset`.
std::string_view indent_at(std::string_view text, size_t offset);

} // namespace spillway
