// One kernel of an explanation, as text.
#pragma once

#include "report/explain_report.h"
#include "report/text_layout.h"

namespace spillway {

/// Each vendor's users know these things by their own words.
struct Words {
  const char *registers;
  const char *shared;
  const char *waves;
  const char *where;
  const char *ir;
  const char *machine;
};

Words words_for(const Target &target);
std::string limiter_text(Limiter limiter, const Words &words);
/// `in_full` lists every holder, the scalar ones too.
std::string snapshot_text(const Snapshot &snapshot, std::string_view title, bool in_full,
                          const Words &words, const Style &style);
std::string kernel_text(const Explanation &one, const Style &style);

} // namespace spillway
