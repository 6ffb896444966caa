#include "machine/symbol.h"
#include "report/timeline_report.h"

namespace spillway {
namespace {

struct Room {
  size_t sites;
  size_t findings;
};

std::string time_text(double ns) { return ns > 0 ? duration_text(ns / 1e3) : "-"; }

std::string split_text(const RunTimeline &timeline, const Style &style) {
  const int64_t wall = timeline.run->wall_ns;
  const auto row = [&](const char *name, int64_t ns, const std::string &remark = "") {
    return Strings{name, time_text(ns), fmt::format("{:.1f}%", 100.0 * ns / wall), remark};
  };
  const int64_t before = timeline.first_work_ns;
  const int64_t after = wall - timeline.last_work_ns;
  return fmt::format(
      "{} ran for {} on {}\n{}", style.bold(on_one_line(join(timeline.command, " "))),
      time_text(wall), timeline.run->device_name,
      table({row("kernels", timeline.split.kernel_ns, count_of(timeline.launches, "launch")),
             row("copies", timeline.split.copy_ns),
             row("idle device", timeline.split.idle_ns,
                 fmt::format("{} before its first work, {} in between, {} after its last",
                             time_text(before), time_text(timeline.split.idle_ns - before - after),
                             time_text(after)))},
            "<>><", "  "));
}

/// With the first caller, which tells the uses of a helper apart.
std::string place_text(const CallSite &site) {
  return site.where() + (site.frames.size() > 1 ? " < " + site.where(1) : "");
}

std::string sites_text(const RunTimeline &timeline, size_t most, const Style &style) {
  std::vector<Strings> rows{{"where", "what", "calls", "on the device", "in the call", "bytes"}};
  for (std::string &title : rows[0]) title = style.dim(title);
  for (const SiteTotal &total :
       std::span(timeline.sites).first(std::min(most, timeline.sites.size()))) {
    const CallSite &site = timeline.run->sites[total.site];
    rows.push_back({shortened(place_text(site), 60), shortened(title_of(site), 40),
                    std::to_string(total.calls), time_text(total.device_ns),
                    time_text(total.host_ns), total.bytes > 0 ? bytes_text(total.bytes) : ""});
  }
  if (timeline.sites.size() > most)
    rows.push_back({fmt::format("and {} more", timeline.sites.size() - most)});
  return table(rows, "<<>>>>", "  ");
}

std::string finding_text(const RunTimeline &timeline, const RunFinding &finding,
                         const Style &style) {
  const CallSite &site = timeline.run->sites[finding.site];
  Strings callers;
  for (size_t i = 1; i < std::min<size_t>(site.frames.size(), 4); ++i)
    callers.push_back(site.where(i));
  return fmt::format("{}: {} {} [{}]\n{}    saves about {}{}\n    help: {}\n",
                     style.bold(site.where()), style.warning("warning:"), finding.message,
                     finding.check,
                     finding.source.empty()
                         ? ""
                         : fmt::format("    | {}\n", style.code(shortened(finding.source, 120))),
                     time_text(finding.saving_ns),
                     callers.empty() ? "" : "; called from " + join(callers, " < "), finding.help);
}

std::string report_text(const RunTimeline &timeline, const Room &room, const Style &style) {
  Strings parts{split_text(timeline, style), sites_text(timeline, room.sites, style)};
  const size_t shown = std::min(room.findings, timeline.findings.size());
  for (const RunFinding &finding : std::span(timeline.findings).first(shown))
    parts.push_back(finding_text(timeline, finding, style));
  std::string ending =
      timeline.findings.empty()
          ? "No finding: no copy, wait, allocation or launch is seen to waste both 0.2 ms and 3% "
            "of the time.\n"
          : fmt::format("{} would save about {}, of the {} from the device's first work to its "
                        "last.{}\n",
                        count_of(timeline.findings.size(), "finding"),
                        time_text(timeline.saving_ns()),
                        time_text(timeline.last_work_ns - timeline.first_work_ns),
                        shown < timeline.findings.size() ? " --format text has them all." : "");
  for (const std::string &note : timeline.notes)
    ending += fmt::format("{} {}\n", style.warning("note:"), note);
  parts.push_back(ending);
  return join(parts, "\n");
}

} // namespace

std::string title_of(const CallSite &site) {
  return site.symbol.empty() ? call_names.at(site.kind) : name_of(site.symbol);
}

std::string to_text(const RunTimeline &timeline, const Style &style) {
  return report_text(timeline, {24, SIZE_MAX}, style);
}

std::string to_brief_text(const RunTimeline &timeline, const Style &style) {
  return report_text(timeline, {10, 7}, style);
}

} // namespace spillway
