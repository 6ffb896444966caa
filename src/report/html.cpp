// One page that needs no other file. It holds the JSON report with a few more fields, and the
// modules of share/html, which draw it.
#include "report/diff_text.h"
#include "report/json_values.h"
#include "report/occupancy_curves.h"
#include "support/parallel.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Base64.h>
#include <llvm/Support/Compression.h>

#include <set>

namespace spillway {
namespace {

/// `<` is escaped so that no text can end the element that holds it.
std::string script_text(const Json &value) {
  const std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(text).split(parts, '<');
  return llvm::join(parts, "\\u003c");
}

/// An import map lets the modules import each other from within the page.
Json modules_json(const fs::path &folder) {
  std::map<std::string, std::string> imports;
  for (const fs::path &file : fs::directory_iterator(folder))
    if (file.extension() == ".js")
      imports["spillway/" + file.filename().string()] =
          "data:text/javascript;base64," + llvm::encodeBase64(read_file(file));
  return {{"imports", imports}};
}

std::string page(const char *command, const std::string &subject, Json report) {
  const fs::path folder = installed_part("share/html");
  report.update({{"command", command}, {"subject", subject}});
  return fmt::format(fmt::runtime(read_file(folder / "page.html")),
                     fmt::arg("style", read_file(folder / "page.css")),
                     fmt::arg("modules", script_text(modules_json(folder))),
                     fmt::arg("report", script_text(report)));
}

std::string packed(const Json &value) {
  llvm::SmallVector<uint8_t> bytes;
  llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(script_text(value)), bytes);
  return llvm::encodeBase64(bytes);
}

void add_words(Json &report, const Target &target) {
  const Words words = words_for(target);
  report["words"][target.name] = {
      {"registers", words.registers}, {"scalar_registers", words.scalar_registers},
      {"shared", words.shared},       {"waves", words.waves},
      {"where", words.where},         {"ir", words.ir},
      {"machine", words.machine}};
}

/// The lines that are named, and the short stretches between them: never a whole file.
Json excerpt_json(const std::string &file, const std::set<int> &named, SourceFiles &files) {
  constexpr int longest_stretch = 16;
  Json lines = Json::array();
  int previous = *named.begin() - 1;
  for (const int line : named) {
    const bool readable = !files.text_at({file, line}).empty();
    const int first = readable && line - previous <= longest_stretch ? previous + 1 : line;
    for (int i = first; i <= line; ++i) lines.push_back({i, files.text_at({file, i})});
    previous = line;
  }
  return {{"file", shown_path(file)}, {"lines", lines}};
}

/// The file of the first place comes first.
Json sources_json(const std::vector<Location> &places) {
  Strings order;
  std::map<std::string, std::set<int>> named;
  for (const Location &place : places) {
    if (place.line == 0) continue;
    if (!named.contains(place.file)) order.push_back(place.file);
    named[place.file].insert(place.line);
  }
  SourceFiles files;
  return list_of(order,
                 [&](const std::string &file) { return excerpt_json(file, named[file], files); });
}

void add_places(std::vector<Location> &places, const auto &items) {
  for (const auto &item : items) places.push_back(item.place);
}

std::vector<Location> places_of(const Explanation &one) {
  std::vector<Location> places{one.place};
  for (const ListedLine &line : one.listing) places.push_back(line.location);
  if (one.registers) add_places(places, one.registers->lines);
  add_places(places, one.loops);
  add_places(places, one.findings);
  return places;
}

/// Each check that found something, with its highest severity.
Json checks_json(std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  Json checks = Json::object();
  for (const Finding &finding : findings)
    checks.emplace(finding.check, severity_names.at(finding.severity));
  return checks;
}

/// What the table of kernels shows, and all the rest packed.
Json entry_json(const Explanation &one) {
  const OccupancyCurves curves = occupancy_curves(one);
  Json whole = explanation_json(one);
  whole["sources"] = sources_json(places_of(one));
  whole["curves"] = {{"registers", curves.registers},
                     {"shared_bytes", curves.shared_bytes},
                     {"block_threads", curves.block_threads}};
  Json entry = summary_json(one);
  entry.erase("symbol");
  entry.update({{"checks", checks_json(one.findings)}, {"packed", packed(whole)}});
  return entry;
}

} // namespace

std::string to_html(const ExplainReport &report) {
  const std::vector<const Explanation *> order = ranked(report.kernels);
  Json::array_t kernels(order.size());
  parallel_for(order.size(), [&](size_t i) { kernels[i] = entry_json(*order[i]); });
  Json all = Json::parse(to_json_text(
      ExplainReport{.builds = report.builds, .skipped = report.skipped, .gate = report.gate}));
  for (const Explanation &one : report.kernels) add_words(all, one.target);
  all["kernels"] = std::move(kernels);
  return page("explain", report.input, std::move(all));
}

std::string to_html(const DiffReport &report) {
  Json all = Json::parse(to_json_text(report));
  const auto number = [](const std::optional<int> &value) { return value ? Json(*value) : Json(); };
  for (size_t i = 0; i < report.kernels.size(); ++i)
    all["kernels"][i].update(
        {{"origin", report.kernels[i].latest().origin},
         {"figures", list_of(figures_of(report.kernels[i]), [&](const FigureChange &figure) {
            return Json::array({figure.name, number(figure.before), number(figure.after)});
          })}});
  return page("diff",
              fmt::format("{} → {}: {}", report.old_input, report.new_input, report.tally()),
              std::move(all));
}

std::string to_html(const ProfileResult &result) {
  Json all = Json::parse(to_json_text(result));
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    std::vector<Location> places;
    add_places(places, result.kernels[i].lines);
    add_places(places, result.kernels[i].findings);
    all["kernels"][i]["sources"] = sources_json(places);
  }
  return page("profile", result.device.empty() ? "a simulation" : result.device, std::move(all));
}

std::string to_html(const TuneReport &report) {
  Json all = Json::parse(to_json_text(report));
  all["applied"] = report.applied;
  return page("tune", report.result.device, std::move(all));
}

std::string to_html(const RunTimeline &timeline) {
  Json all = Json::parse(to_json_text(timeline));
  all.update(drawing_json(timeline));
  return page("timeline", join(timeline.command, " "), std::move(all));
}

std::string to_html(const FitReport &report) {
  Json all = Json::parse(to_json_text(report));
  const FittedKernel &first = report.result.kernels.at(0);
  add_words(all, first.target);
  all["applied"] = report.applied;
  return page("fit", shown_path(first.place.file), std::move(all));
}

} // namespace spillway
