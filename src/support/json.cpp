#include "support/json.h"

#include "support/error.h"
#include "support/limits.h"

namespace spillway {
namespace {

using nlohmann::json;

class DepthLimit : public nlohmann::detail::json_sax_acceptor<json> {
public:
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the parser takes it as a template
  bool start_object(size_t) { return descend(); }
  bool start_array(size_t) { return descend(); }
  bool end_object() { return --depth_ >= 0; }
  bool end_array() { return --depth_ >= 0; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

private:
  bool descend() {
    if (++depth_ > deepest_nesting)
      throw InputError("it is nested more than {} deep", deepest_nesting);
    return true;
  }

  int depth_ = 0;
};

} // namespace

json parse_json(std::string_view text, std::string_view skipped) {
  DepthLimit limit;
  json::sax_parse(text, &limit);
  if (skipped.empty()) return json::parse(text);
  return json::parse(text, [&](int, json::parse_event_t event, const json &parsed) {
    return event != json::parse_event_t::key || parsed.get_ref<const std::string &>() != skipped;
  });
}

json parse_message_pack(std::string_view bytes) {
  DepthLimit limit;
  // A count that the bytes do not bear out must not reach the parser, which trusts it.
  if (!json::sax_parse(bytes, &limit, json::input_format_t::msgpack)) return {};
  return json::from_msgpack(bytes);
}

} // namespace spillway
