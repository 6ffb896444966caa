// Source: OASIS, Static Analysis Results Interchange Format (SARIF) Version 2.1.0.
#include "report/json_values.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

constexpr const char *schema_address =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

std::string uri_of(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path)
    uri += llvm::isAlnum(c) || llvm::StringRef("/-._~").contains(c)
               ? std::string(1, c)
               : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return uri;
}

/// In a message, braces mark a placeholder (3.11.5), and `[text](target)` a link (3.11.6).
Json message_json(const std::string &text) {
  return {{"text", replaced(replaced(replaced(text, "{", "{{"), "}", "}}"), "](", "] (")}};
}

Json physical_json(const Location &place) {
  const std::string &path = shown_path(place.file);
  Json all{{"artifactLocation", {{"uri", uri_of(path)}}}};
  if (!path.starts_with('/')) all["artifactLocation"]["uriBaseId"] = "SRCROOT";
  // Compilers count columns in bytes and SARIF in characters, so a result takes its whole line.
  if (place.line > 0) all["region"] = {{"startLine", place.line}};
  return all;
}

Json result_json(const Diagnostic &one, size_t rule) {
  Strings lines{one.headline()};
  append(lines, one.details);
  Json location = Json::object();
  if (!one.place.file.empty()) location["physicalLocation"] = physical_json(one.place);
  if (!one.kernel.empty())
    location["logicalLocations"] =
        Json::array({{{"fullyQualifiedName", one.kernel}, {"kind", "function"}}});
  return {{"ruleId", one.check},
          {"ruleIndex", rule},
          {"level", severity_names.at(one.severity)},
          {"message", message_json(join(lines, "\n"))},
          {"locations", location.empty() ? Json::array() : Json::array({location})}};
}

Json rule_json(const std::string &name) {
  Json rule{{"id", name}, {"shortDescription", message_json(std::string(summary_of(name)))}};
  for (const Check *check : all_checks())
    if (check->name == name) {
      rule["help"] = message_json(std::string(trim(check->page)));
      rule["help"]["markdown"] = rule["help"]["text"];
    }
  return rule;
}

} // namespace

std::string to_sarif_text(const Diagnostics &all, std::string_view version) {
  Strings rules;
  const Json results = list_of(all, [&](const Diagnostic &one) {
    if (!contains(rules, one.check)) rules.push_back(one.check);
    return result_json(one, std::ranges::find(rules, one.check) - rules.begin());
  });
  const Json driver{
      {"name", "Spillway"}, {"version", version}, {"rules", list_of(rules, rule_json)}};
  const Json run{
      {"tool", {{"driver", driver}}},
      {"originalUriBaseIds", {{"SRCROOT", {{"uri", uri_of((fs::current_path() / "").string())}}}}},
      {"results", results}};
  return json_text(
      {{"$schema", schema_address}, {"version", "2.1.0"}, {"runs", Json::array({run})}});
}

} // namespace spillway
