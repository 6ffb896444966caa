// Edits on top of edits. A history is a list of edits of the first text, in order of position.
#pragma once

#include "support/edit.h"

namespace spillway {

/// One history that does both. `later` are edits of `texts`, which `history` has made, and must not
/// overlap. An edit that meets no earlier one stays an edit of its own.
Edits followed_by(Edits history, const FileTexts &texts, const Edits &later);

/// Where a span of the first text is now. What was inserted at its start stands before it. Nothing
/// if an edit has reached into it.
std::optional<Span> moved_by(const Edits &history, const Span &span);

} // namespace spillway
