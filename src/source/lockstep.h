// A kernel's body, rewritten so that one thread does the work of several.
#pragma once

#include "support/edit.h"

namespace spillway {

/// New text, and then a part of the source. Other moves' edits still reach that part.
struct Phrase {
  std::string lead; ///< a tab stands for one level of indentation
  std::optional<Span> source;
  Edits edits;

  bool operator==(const Phrase &) const = default;
};

/// The statements expect these names: a constant, a macro `each(e)` that repeats a statement for
/// each element, and an array with each element's `threadIdx` in the dimension.
struct Lockstep {
  int dimension = 0;
  std::string count;
  std::string each;
  std::string element;
  std::string thread;
  std::vector<Phrase> phrases;

  bool operator==(const Lockstep &) const = default;
};

} // namespace spillway
