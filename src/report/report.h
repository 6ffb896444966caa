// Each result as text for people and as JSON. These only render: every figure is in the structs.
#pragma once

#include "analysis/explanation.h"
#include "report/summaries.h"
#include "report/text_layout.h"
#include "search/tune.h"

namespace spillway {

constexpr int json_schema = 1;

std::string to_text(const std::vector<Explanation> &kernels, const Style &style);
std::string to_text(const RecordSummary &summary, const Style &style);
std::string to_text(const Checkup &checkup, const Style &style);

struct TuneReport {
  TuneResult result;
  fs::path patch_file; ///< where the patch was written, if anywhere
  bool applied = false;
};
std::string to_text(const TuneReport &report, const Style &style);

std::string to_json_text(const std::vector<Explanation> &kernels);
std::string to_json_text(const RecordSummary &summary);
std::string to_json_text(const Checkup &checkup);
std::string to_json_text(const TuneReport &report);

} // namespace spillway
