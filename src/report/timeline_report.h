// A whole run in each of its formats.
#pragma once

#include "report/text_layout.h"
#include "timeline/timeline.h"

#include <nlohmann/json_fwd.hpp>

namespace spillway {

constexpr std::array call_names{"launch", "graph",      "upload",  "download", "device-copy",
                                "fill",   "allocation", "release", "wait",     "marker"};

/// A launch's kernel, and else the kind of call.
std::string title_of(const CallSite &site);

std::string to_text(const RunTimeline &timeline, const Style &style);
std::string to_brief_text(const RunTimeline &timeline, const Style &style);
std::string to_json_text(const RunTimeline &timeline);
std::string to_html(const RunTimeline &timeline);
/// What the page draws, beside the JSON report: the slices and the folded run.
nlohmann::ordered_json drawing_json(const RunTimeline &timeline);
/// In the Trace Event Format, which Perfetto opens. It may be far larger than memory should hold.
void write_trace_events(const RunTimeline &timeline, std::ostream &out);

} // namespace spillway
