#include "machine/symbol.h"
#include "report/floor_report.h"
#include "report/kernel_text.h"
#include "report/report.h"

#include <fmt/format.h>

namespace spillway {
namespace {

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string number_text(const std::optional<double> &number) {
  return number ? fmt::format("{:.3g}", *number) : "";
}

std::string mix_text(const Tally &tally) {
  Strings parts;
  for (size_t i = 0; i + 1 < work_names.size(); ++i)
    parts.push_back(fmt::format("{:>3.0f}", 100.0 * tally.mix.at(i) /
                                                std::max<double>(1, tally.instructions())));
  return join(parts, " ");
}

Strings row_of(const Profile &profile, const std::string &place, const Tally &tally,
               const std::string &source) {
  return {place,
          percent(tally.slots / std::max<double>(1, profile.total.slots)),
          std::to_string(tally.executions),
          percent(tally.lane_utilization(profile.rules.wave_size)),
          tally.divergent > 0 ? std::to_string(tally.divergent) : "",
          number_text(tally.conflict_ways()),
          number_text(tally.sectors_per_request()),
          mix_text(tally),
          fmt::format("{:.60}", source)};
}

std::string counts_text(const Profile &profile, const Style &style) {
  std::vector<Strings> rows{{"", "work", "executions", "lanes", "divergent", "bank ways",
                             "sectors a request", "int flt dbl mem bra", ""}};
  for (std::string &title : rows[0]) title = title.empty() ? title : style.dim(title);
  const auto add = [&](const std::string &name, const Tally &tally, const std::string &source) {
    if (tally.slots > 0) rows.push_back(row_of(profile, name, tally, source));
  };
  for (const ProfiledLine &line : profile.lines)
    add(short_place_text(line.place), line.tally, line.source);
  add("no line", profile.without_line, "");
  for (const ProfiledLoop &loop : profile.loops)
    add("loop at " + short_place_text(loop.place), loop.tally, "");
  add("in all", profile.total, "");
  return table(rows, "<>>>>>>><", "  ");
}

std::vector<Strings> measured_rows(const Profile &profile) {
  const Measured &measured = *profile.measured;
  const DeviceCeilings &most = measured.ceilings;
  std::vector<Strings> rows{{"time", duration_text(measured.microseconds) + ", without probes"},
                            {"instructions", fmt::format("about {:.2f} a cycle on each SM, of 4",
                                                         profile.total.slots / measured.cycles())}};
  const auto add_rate = [&](const char *name, double amount, double ceiling, const char *unit) {
    const double achieved = amount / measured.microseconds;
    if (amount > 0)
      rows.push_back({name, fmt::format("{:.4g} {}, {} of the measured {:.5g}", achieved / 1e3,
                                        unit, percent(achieved / ceiling), ceiling / 1e3)});
  };
  add_rate("bandwidth", profile.bytes_moved(), most.bytes_per_us, "GB/s (estimated)");
  add_rate("floats", profile.total.flops, most.flops_per_us, "GFLOP/s");
  add_rate("doubles", profile.total.double_flops, most.double_flops_per_us, "GFLOP/s");
  rows.push_back({"floor", floor_text(profile.floor(), profile.time_in_program_us())});
  if (const auto &region = measured.region)
    rows.push_back({"timed lines", fmt::format("{} of the warps' time; reading the clock changed "
                                               "the kernel's time by {:+.0f}%",
                                               percent(region->share), 100 * region->overhead)});
  return rows;
}

std::string profile_text(const Profile &profile, const std::string &device, const Style &style) {
  const std::string name = style.bold(shortened(profile.name, 80));
  if (!profile.skipped.empty()) return fmt::format("{}  not profiled: {}\n", name, profile.skipped);
  std::vector<Strings> rows = profile.measured ? measured_rows(profile) : std::vector<Strings>{};
  rows.push_back({"verdict", profile.diagnosis.text});
  for (const std::string &note : profile.notes) rows.push_back({style.warning("note"), note});
  std::string text = fmt::format(
      "{}  {}  {} blocks of {}, in {} of {}; {}\n{}\n{}", name, profile.target.name,
      describe(profile.geometry.grid), describe(profile.geometry.block),
      words_for(profile.target).waves, profile.rules.wave_size,
      profile.measured ? "counted on " + device : style.warning("simulated") + " on the CPU",
      table(rows, "<<", "  "), counts_text(profile, style));
  for (const Finding &finding : profile.findings) text += finding_text(finding, style);
  return text;
}

/// Its verdict, the lines that that names, and its findings.
std::string brief_text(const Profile &profile, const Style &style) {
  const std::string name = style.bold(shortened(profile.name, 80));
  if (!profile.skipped.empty())
    return fmt::format("{}  not profiled: {}\n", name,
                       shortened(on_one_line(profile.skipped), 200));
  std::vector<Strings> rows{{"verdict", profile.diagnosis.text}};
  if (profile.measured)
    rows.push_back({"floor", floor_text(profile.floor(), profile.time_in_program_us())});
  for (const ProfiledLine &line : profile.lines)
    if (contains(profile.diagnosis.lines, line.place))
      rows.push_back(
          {"line", fmt::format("{}  {:.100}", short_place_text(line.place), line.source)});
  std::map<std::string, std::vector<const Finding *>> by_check;
  for (const Finding &finding : profile.findings) by_check[finding.check].push_back(&finding);
  for (const auto &[check, alike] : by_check) {
    constexpr size_t most_shown = 3;
    for (const Finding *finding : std::span(alike).first(std::min(most_shown, alike.size())))
      rows.push_back(
          {check, fmt::format("{}: {}", short_place_text(finding->place), finding->message)});
    if (alike.size() > most_shown)
      rows.push_back({check, fmt::format("and {} more", alike.size() - most_shown)});
  }
  return fmt::format("{}  {} blocks of {}; {}\n{}", name, describe(profile.geometry.grid),
                     describe(profile.geometry.block),
                     profile.measured ? fmt::format("{} for this launch, {} for all",
                                                    duration_text(profile.measured->microseconds),
                                                    duration_text(profile.time_in_program_us()))
                                      : "simulated on the CPU",
                     table(rows, "<<", "  "));
}

} // namespace

std::string to_brief_text(const ProfileResult &result, const Style &style) {
  const size_t profiled = std::ranges::count(result.kernels, "", &Profile::skipped);
  const size_t room = std::max<size_t>(6, (brief_lines - 6) / std::max<size_t>(1, profiled));
  std::string text;
  for (const Profile &profile : result.kernels)
    text += first_lines(brief_text(profile, style), room);
  return text;
}

std::string to_text(const ProfileResult &result, const Style &style) {
  Strings parts;
  for (const Profile &profile : result.kernels)
    parts.push_back(profile_text(profile, result.device, style));
  return join(parts, "\n");
}

} // namespace spillway
