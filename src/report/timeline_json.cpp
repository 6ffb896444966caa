#include "machine/symbol.h"
#include "report/json_values.h"
#include "timeline/folding.h"

namespace spillway {
namespace {

constexpr size_t most_drawn_steps = 2000;

Json frame_json(const SourceFrame &frame) {
  return placed(frame.place, {{"function", text_or_null(frame.function)}});
}

/// `file`, `line`, `function` and `called_from`.
Json place_json(const CallSite &site) {
  Json all = frame_json(site.frames.empty() ? SourceFrame{} : site.frames.front());
  all["called_from"] =
      list_of(llvm::drop_begin(site.frames, site.frames.empty() ? 0 : 1), frame_json);
  return all;
}

Json site_json(const CallSite &site) {
  Json all{{"kind", call_names.at(site.kind)},
           {"kernel", site.symbol.empty() ? Json() : Json(name_of(site.symbol))}};
  all.update(place_json(site));
  return all;
}

Json kernels_json(const RunTimeline &timeline) {
  const LoggedDevice &device = timeline.run->device;
  const std::string target =
      device.is_cuda ? fmt::format("sm_{}", device.capability) : timeline.run->device_name;
  std::map<std::string, SiteTotal> totals;
  for (const SiteTotal &one : timeline.sites)
    if (const std::string &symbol = timeline.run->sites[one.site].symbol; !symbol.empty()) {
      totals[symbol].calls += one.calls;
      totals[symbol].device_ns += one.device_ns;
    }
  std::vector<std::pair<std::string, SiteTotal>> order(totals.begin(), totals.end());
  std::ranges::stable_sort(order, std::greater(), [](auto &one) { return one.second.device_ns; });
  return list_of(order, [&](const auto &one) {
    return Json{{"name", name_of(one.first)},
                {"symbol", one.first},
                {"target", target},
                {"launches", one.second.calls},
                {"gpu_us", one.second.device_ns / 1e3}};
  });
}

Json finding_json(const TracedRun &run, const RunFinding &finding) {
  Json all{{"check", finding.check}};
  all.update(place_json(run.sites[finding.site]));
  all.update({{"message", finding.message},
              {"saving_us", finding.saving_ns / 1e3},
              {"remedy", finding.remedy},
              {"help", finding.help},
              {"calls", finding.calls},
              {"source", finding.source},
              {"related", list_of(finding.other_sites,
                                  [&](uint32_t site) { return site_json(run.sites[site]); })}});
  return all;
}

/// `room` counts down. What does not fit is one last entry, with `left_out`.
Json steps_json(const TracedRun &run, std::span<const RunStep> steps, size_t &room) {
  Json list = Json::array();
  for (; !steps.empty() && room > 0; steps = steps.subspan(1)) {
    --room;
    const RunStep &step = steps.front();
    Json one = step.site ? site_json(run.sites[*step.site])
                         : Json{{"body", steps_json(run, step.body, room)}};
    one.update({{"count", step.count},
                {"begin_us", step.begin / 1e3},
                {"end_us", step.end / 1e3},
                {"host_us", step.host_ns / 1e3},
                {"kernel_us", step.kernel_ns / 1e3},
                {"copy_us", step.copy_ns / 1e3},
                {"bytes", step.bytes}});
    list.push_back(std::move(one));
  }
  if (!steps.empty()) list.push_back({{"left_out", steps.size()}});
  return list;
}

} // namespace

std::string to_json_text(const RunTimeline &timeline) {
  const TracedRun &run = *timeline.run;
  const auto total_json = [&](const SiteTotal &total) {
    Json all = site_json(run.sites[total.site]);
    all.update({{"calls", total.calls},
                {"device_us", total.device_ns / 1e3},
                {"host_us", total.host_ns / 1e3},
                {"bytes", total.bytes}});
    return all;
  };
  return document(
      kernels_json(timeline),
      {{"device", run.device_name},
       {"wall_us", run.wall_ns / 1e3},
       {"kernel_us", timeline.split.kernel_ns / 1e3},
       {"copy_us", timeline.split.copy_ns / 1e3},
       {"idle_us", timeline.split.idle_ns / 1e3},
       {"first_work_us", timeline.first_work_ns / 1e3},
       {"last_work_us", timeline.last_work_ns / 1e3},
       {"launches", timeline.launches},
       {"estimated_calls", timeline.estimated},
       {"saving_us", timeline.saving_ns() / 1e3},
       {"findings",
        list_of(timeline.findings, [&](const RunFinding &one) { return finding_json(run, one); })},
       {"sites", list_of(timeline.sites, total_json)},
       {"notes", timeline.notes}});
}

Json drawing_json(const RunTimeline &timeline) {
  size_t room = most_drawn_steps;
  return {{"steps", steps_json(*timeline.run, fold_repeats(*timeline.run), room)},
          {"slices", list_of(timeline.slices, [](const TimeSplit &slice) {
             return Json::array({slice.kernel_ns, slice.copy_ns, slice.idle_ns});
           })}};
}

} // namespace spillway
