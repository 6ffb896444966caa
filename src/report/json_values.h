// What the JSON reports share. Users' scripts rely on their names: add freely, and rename nothing.
// docs/json.md lists them.
#pragma once

#include "report/report.h"

#include <nlohmann/json.hpp>

namespace spillway {

using Json = nlohmann::ordered_json;

template <typename Range, typename Convert> Json list_of(const Range &items, Convert convert) {
  Json list = Json::array();
  for (const auto &item : items) list.push_back(convert(item));
  return list;
}

inline Json text_or_null(const std::string &text) { return text.empty() ? Json() : Json(text); }

std::string json_text(const Json &all);
std::string document(Json kernels, const Json &more = Json::object());
/// `file` and `line`, and then `more`.
Json placed(const Location &place, const Json &more = Json::object());
/// A kernel's name, place, resources and occupancy.
Json summary_json(const Explanation &one);
Json explanation_json(const Explanation &one);
Json change_json(const KernelChange &change);
Json gate_json(const Gate &gate);
Json finding_json(const Finding &finding);
Json moves_json(const Schedule &schedule);
Json snapshot_json(const Snapshot &snapshot);
Json resources_json(const Resources &resources);

} // namespace spillway
