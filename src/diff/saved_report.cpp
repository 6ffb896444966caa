#include "diff/saved_report.h"

#include "support/error.h"
#include "support/json.h"

namespace spillway {
namespace {

using nlohmann::json;

/// Null, and a field that an earlier release did not write, give the type's empty value.
template <typename Value> Value field(const json &object, const char *key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? Value() : found->get<Value>();
}

int number(const json &value, std::string_view name, int low = 0, int high = 1 << 28) {
  if (!value.is_number_integer() || value < low || value > high)
    throw InputError("'{}' is no whole number from {} to {}", name, low, high);
  return value;
}

int required(const json &object, const char *key) { return number(object.at(key), key); }

int count(const json &object, const char *key, int high = 1 << 28) {
  return object.contains(key) && !object[key].is_null() ? number(object[key], key, 0, high) : 0;
}

/// A name that only a later release knows stands for the last, which claims the least.
template <typename Enum> Enum named(const json &object, const char *key, const auto &names) {
  const auto position = std::ranges::find(names, field<std::string>(object, key)) - names.begin();
  return static_cast<Enum>(std::min(position, std::ssize(names) - 1));
}

template <typename Read> auto each(const json &object, const char *key, Read read) {
  std::vector<decltype(read(object))> all;
  if (object.contains(key))
    for (const json &item : object[key]) all.push_back(read(item));
  return all;
}

Location place_of(const json &object) {
  return {field<std::string>(object, "file"), count(object, "line"), 0};
}

Holder holder_of(const json &holder) {
  return {{holder.at("name"), named<Name::Quality>(holder, "named_by", quality_names),
           place_of(holder)},
          named<ValueKind>(holder, "kind", value_kind_names),
          count(holder, "registers", 1 << 12)};
}

LinePressure pressure_of(const json &line) {
  return {place_of(line),
          {count(line, "live"), count(line, "scalar_live")},
          count(line, "instructions"),
          field<std::string>(line, "source")};
}

LoopReport loop_of(const json &loop) {
  return {.place = {field<std::string>(loop, "file"), count(loop, "line"), count(loop, "column")},
          .fate = named<LoopReport::Fate>(loop, "fate", fate_names),
          .copies = loop.at("unrolled").is_null() ? std::nullopt
                                                  : std::optional(required(loop, "unrolled")),
          .instructions = count(loop, "instructions"),
          .registers = count(loop, "registers", 1 << 12),
          .source = field<std::string>(loop, "source")};
}

Finding finding_of(const json &finding) {
  return {named<Finding::Severity>(finding, "severity", severity_names),
          place_of(finding),
          finding.at("message"),
          field<std::string>(finding, "cost"),
          field<std::string>(finding, "help"),
          field<double>(finding, "weight"),
          finding.at("check"),
          field<std::string>(finding, "source"),
          count(finding, "column")};
}

Callee callee_of(const json &callee) {
  return {callee.at("symbol"), count(callee, "instructions"), count(callee, "frame_bytes"),
          field<bool>(callee, "recursive"), field<bool>(callee, "unlinked")};
}

Kernel kernel_of(const json &kernel) {
  const json &used = kernel.at("resources");
  const json usage = field<json>(kernel, "usage");
  const int wave_size = std::max(count(kernel, "simd_width", 64), count(usage, "wave_size", 64));
  return {.symbol = kernel.at("symbol"),
          .name = kernel.at("name"),
          .resources = {required(used, "registers"), required(used, "scalar_registers"),
                        required(used, "shared_bytes"), required(used, "stack_bytes"),
                        required(used, "spill_bytes")},
          .instructions = required(kernel, "instructions"),
          .barriers = count(usage, "barriers"),
          .wave_size = wave_size,
          .cu_mode = field<bool>(usage, "cu_mode"),
          .unbounded_stack = field<bool>(kernel, "unbounded_stack"),
          .parameter_bytes = each(kernel, "parameter_bytes",
                                  [](const json &n) { return number(n, "parameter_bytes"); }),
          .code_hash = field<std::string>(kernel, "code_hash"),
          .shared_granule = count(usage, "shared_granule"),
          .callees = each(kernel, "callees", callee_of)};
}

AssumedLaunch launch_of(const json &occupancy) {
  AssumedLaunch launch{.origin =
                           named<AssumedLaunch::Origin>(occupancy, "block_from", origin_names),
                       .dynamic_shared_bytes = count(occupancy, "dynamic_shared_bytes")};
  const json &block = occupancy.at("block");
  for (size_t i = 0; i < std::min(block.size(), launch.block.size()); ++i)
    launch.block.at(i) = number(block.at(i), "block", 1, max_block_threads);
  return launch;
}

Occupancy occupancy_of(const json &occupancy) {
  return {number(occupancy.at("waves"), "waves", 0, 1 << 12),
          number(occupancy.at("max_waves"), "max_waves", 1, 1 << 12),
          named<Limiter>(occupancy, "limiter", limiter_names)};
}

Explanation explanation_of(const json &kernel) {
  Explanation one{.target = find_target(kernel.at("target").get<std::string>()),
                  .kernel = kernel_of(kernel),
                  .origin = field<std::string>(kernel, "origin"),
                  .place = place_of(kernel),
                  .from_source = field<bool>(kernel, "from_source"),
                  .launch = launch_of(kernel.at("occupancy")),
                  .occupancy = occupancy_of(kernel.at("occupancy")),
                  .code_was_read = kernel.contains("loops"),
                  .loops = each(kernel, "loops", loop_of),
                  .findings = each(kernel, "findings", finding_of)};
  require_possible(one.kernel);
  one.occupancy.next = one.occupancy_with(one.kernel.resources).next;
  if (!kernel.contains("peak")) return one;
  const json &peak = kernel["peak"];
  one.registers = {.peak = {.place = place_of(peak),
                            .live = {count(peak, "live", 1 << 12), count(peak, "scalar_live")},
                            .holders = each(peak, "holders", holder_of)},
                   .lines = each(kernel, "pressure", pressure_of)};
  if (kernel.contains("from_source")) return one;
  // The first release wrote neither field, but what it did write tells them.
  if (!one.registers->lines.empty()) one.place = one.registers->lines[0].place;
  one.from_source = std::ranges::any_of(one.loops, [](const LoopReport &loop) {
    return loop.fate == LoopReport::kept && loop.copies;
  });
  return one;
}

LeftOut left_out_of(const json &part) {
  return {part.at("file"), part.at("cause"), named<LeftOut::Kind>(part, "kind", left_out_names)};
}

/// A report without `left_out` has each part as text alone.
LeftOut skipped_of(const json &part) {
  const std::string text = part;
  const size_t colon = text.find(": ");
  if (colon == std::string::npos) return {"", text, LeftOut::unknown_target};
  const std::string file = text.substr(0, colon);
  return {file, text.substr(colon + 2),
          language_of(file) ? LeftOut::not_compiled : LeftOut::unreadable};
}

json parse(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw InputError("it is UTF-16; save it as UTF-8, as -o does");
  return parse_json(text, {.skipped = "listing"}); // most of its size
}

ExplainReport report_of(const json &all) {
  if (!all.contains("schema") || !all.contains("kernels") || !all["kernels"].is_array())
    throw InputError("it has no 'schema' and 'kernels'");
  if (required(all, "schema") > json_schema)
    throw InputError("this Spillway reads reports up to schema {}", json_schema);
  if (!all["kernels"].empty() && !all["kernels"][0].contains("occupancy"))
    throw InputError("its kernels have no 'occupancy'");
  return {.kernels = each(all, "kernels", explanation_of),
          .skipped = all.contains("left_out") ? each(all, "left_out", left_out_of)
                                              : each(all, "skipped", skipped_of),
          .kernel_pattern = field<std::string>(all, "kernel_pattern")};
}

} // namespace

bool is_saved_report(const fs::path &file) {
  if (!fs::is_regular_file(file)) return false;
  const MappedFile mapped = map_file(file);
  const std::string_view text = trim(unmarked(mapped.bytes));
  return text.starts_with('{') || (extension_of(file) == ".json" && !text.starts_with('['));
}

ExplainReport read_saved_report(const fs::path &file) {
  const auto refusal = [&](std::string_view why) {
    return InputError("{} cannot be read as a report of `explain --format json`: {}", file.string(),
                      why);
  };
  const MappedFile mapped = map_file(file);
  try {
    ExplainReport report = report_of(parse(mapped.bytes));
    report.input = file;
    return report;
  } catch (const json::exception &error) {
    const std::string_view message = error.what();
    throw refusal(message.substr(message.find("] ") + 2)); // without the library's own number
  } catch (const InputError &error) {
    throw refusal(error.what());
  }
}

} // namespace spillway
