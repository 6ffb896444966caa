#include "support/edit_history.h"

#include <llvm/ADT/STLExtras.h>

#include <set>

namespace spillway {
namespace {

ptrdiff_t growth_of(const Edit &edit) {
  return std::ssize(edit.text) - static_cast<ptrdiff_t>(edit.span.end - edit.span.begin);
}

/// Merges `edit` with the edits of the history whose text it reaches into.
void add(Edits &history, Edit edit) {
  const Span now = edit.span;
  ptrdiff_t growth = 0;
  auto next = std::ranges::find_if(history, [&](const Edit &e) { return e.span.file == now.file; });
  const auto is_in_file = [&] { return next != history.end() && next->span.file == now.file; };
  const auto begin = [&] { return next->span.begin + growth; };
  const auto end = [&] { return begin() + next->text.size(); };
  while (is_in_file() && end() <= now.begin) growth += growth_of(*next++);

  edit.span.begin -= growth;
  edit.span.end -= growth;
  while (is_in_file() && begin() < now.end) {
    if (begin() <= now.begin) {
      edit.text.insert(0, next->text.substr(0, now.begin - begin()));
      edit.span.begin = next->span.begin;
    }
    if (now.end <= end()) edit.text += next->text.substr(now.end - begin());
    edit.span.end = next->span.end + (now.end - std::min(now.end, end()));
    growth += growth_of(*next);
    next = history.erase(next);
  }
  history.insert(next, std::move(edit));
}

} // namespace

Edits followed_by(Edits history, const FileTexts &texts, const Edits &later) {
  std::set<fs::path> files;
  for (const Edit &edit : later) files.insert(edit.span.file);
  for (const fs::path &file : files) // from the end, so that the places of the rest stay
    for (const Edits own = edits_for(file, texts.at(file), later);
         const Edit &edit : llvm::reverse(own))
      add(history, edit);
  return history;
}

std::optional<Span> moved_by(const Edits &history, const Span &span) {
  Span moved = span;
  for (const Edit &edit : history) {
    if (edit.span.file != span.file) continue;
    if (edit.span.end <= span.begin) {
      moved.begin += growth_of(edit);
      moved.end += growth_of(edit);
    } else if (edit.span.begin < span.end) {
      return std::nullopt;
    }
  }
  return moved;
}

} // namespace spillway
