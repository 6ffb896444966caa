#include "launch_file/launch_file.h"

#include "launch_file/data_file.h"
#include "support/overwrite_guard.h"
#include "support/toml_file.h"

namespace spillway {
namespace {

using namespace toml_file;

constexpr int64_t largest_buffer_bytes = int64_t{1} << 37;

Dim3 read_size(const toml::node &node, std::string_view what, int64_t high) {
  const auto items = items_of(node);
  if (items.empty() || items.size() > 3) fail(node, "{} must have one, two or three numbers", what);
  Dim3 size{1, 1, 1};
  for (size_t i = 0; i < items.size(); ++i) size[i] = integer_in(*items[i], what, 1, high);
  return size;
}

Geometry read_geometry(const Fields &fields) {
  const Dim3 global = read_size(fields.at("global"), "'global'", INT32_MAX);
  Geometry geometry{.block = read_size(fields.at("block"), "'block'", 1 << 16)};
  for (size_t i = 0; i < global.size(); ++i) {
    const int64_t block = geometry.block[i];
    geometry.grid[i] = (global[i] + block - 1) / block;
    if (global[i] % block != 0)
      fail(fields.at("global"),
           "'global' counts threads in all and must be a multiple of 'block': {} is no multiple of "
           "{}, but {} is",
           global[i], block, geometry.threads(i));
  }
  if (static_cast<double>(global[0]) * global[1] * global[2] >= 0x1p62)
    fail(fields.at("global"), "'global' is more threads than any device can launch");
  return geometry;
}

ElementType read_type(const toml::node &at, const std::string &name) {
  const auto type = find_element_type(name);
  if (!type) fail(at, "unknown type '{}'; {}", name, suggest(name, element_type_names()));
  return *type;
}

std::pair<int64_t, int64_t> limits_of(const Scalar &scalar) {
  const int bits = std::min(63, (8 * scalar.bytes) - (scalar.is_signed ? 1 : 0));
  const auto high = static_cast<int64_t>((uint64_t{1} << bits) - 1);
  return {scalar.is_signed ? -high - 1 : 0, high};
}

std::string encode(const toml::node &node, const ElementType &type) {
  if (type.scalar.kind == Scalar::floating) {
    if (!node.is_number()) fail(node, "a {} must be a number", type.name);
    return encode_float(node.value_or(0.0), type.scalar.bytes);
  }
  if (node.is_boolean()) return encode_integer(node.as_boolean()->get() ? 1 : 0, type.scalar.bytes);
  const auto [low, high] = limits_of(type.scalar);
  return encode_integer(integer_in(node, "the " + type.name, low, high), type.scalar.bytes);
}

ArgumentSpec read_scalar(const toml::table &table, bool is_member) {
  if (table.size() != 1)
    fail(table, "an argument is one scalar such as {{ int = 4 }}, a {{ buffer = ... }}, {{ null = "
                "true }}, a {{ struct = [...] }} or {{ local = BYTES }}");
  const auto entry = table.begin();
  ArgumentSpec argument{.type = read_type(table, std::string(entry->first.str()))};
  const auto lanes = items_of(entry->second);
  const bool is_array = is_member && !lanes.empty() && lanes.size() % argument.type.lanes == 0;
  if (std::ssize(lanes) != argument.type.lanes && !is_array)
    fail(table, "a {} takes {}", argument.type.name, count_of(argument.type.lanes, "number"));
  for (const toml::node *lane : lanes) argument.bytes += encode(*lane, argument.type);
  return argument;
}

bool is_raw(const Fields &fields) {
  const toml::node *raw = fields.find("raw");
  if (raw != nullptr && (!raw->is_boolean() || fields.find("file") == nullptr))
    fail(*raw, "'raw' goes with 'file', and is true or false");
  return raw != nullptr && raw->as_boolean()->get();
}

void count_elements(const Fields &fields, const ElementType &type, BufferSpec &buffer) {
  const toml::node &at = fields.at("file");
  const std::string name = fields.text("file");
  const uint64_t bytes = fs::file_size(buffer.file) - buffer.file_offset;
  if (bytes == 0) fail(at, "{} holds no data", name);
  if (bytes > largest_buffer_bytes) fail(at, "{} holds more than a buffer may (128 GiB)", name);
  if (buffer.count != 0 && bytes != buffer.count * type.bytes())
    fail(at, "{} holds {} bytes of data, but {} of {} take {}", name, bytes,
         count_of(buffer.count, "element"), type.name, buffer.count * type.bytes());
  if (bytes % type.bytes() != 0)
    fail(at, "{} holds {} bytes of data, which is no multiple of the {} that a {} takes", name,
         bytes, type.bytes(), type.name);
  buffer.count = bytes / type.bytes();
}

void read_data_file(const Fields &fields, const ElementType &type, const fs::path &folder, bool raw,
                    BufferSpec &buffer) {
  const toml::node &at = fields.at("file");
  buffer.fill = BufferSpec::from_file;
  buffer.file = folder / fields.text("file");
  if (!fs::is_regular_file(buffer.file)) fail(at, "there is no file {}", buffer.file.string());
  require_not_output(buffer.file);
  try {
    const MappedFile data = map_file(buffer.file);
    if (!raw) buffer.file_offset = data_offset(buffer.file, data.bytes, type);
  } catch (const InputError &error) {
    fail(at, "{}", error.what());
  }
  count_elements(fields, type, buffer);
}

void read_fill(const Fields &fields, const ElementType &type, BufferSpec &buffer) {
  const Strings fills{"zero", "iota", "random"};
  const std::string fill = lower_case(trim(fields.text("fill")));
  if (!contains(fills, fill))
    fail(fields.at("fill"), "unknown fill '{}'; {}", fill, suggest(fill, fills));
  buffer.fill = static_cast<BufferSpec::Fill>(std::ranges::find(fills, fill) - fills.begin());
  if (const toml::node *seed = fields.find("seed"))
    buffer.seed = integer_in(*seed, "'seed'", 0, INT64_MAX);
  // Random integers are safe as indices into a buffer of the same length.
  const double highest =
      std::min<double>(buffer.count, static_cast<double>(limits_of(type.scalar).second) + 1);
  buffer.range = {0, type.scalar.kind == Scalar::floating ? 1 : highest};
  const toml::node *range = fields.find("range");
  if (range == nullptr) return;
  const auto ends = items_of(*range);
  const bool numbers = ends.size() == 2 && ends[0]->is_number() && ends[1]->is_number();
  if (numbers) buffer.range = {ends[0]->value_or(0.0), ends[1]->value_or(0.0)};
  if (!numbers || buffer.fill != BufferSpec::random || !(buffer.range[0] < buffer.range[1]) ||
      !(std::max(-buffer.range[0], buffer.range[1]) < 0x1p63))
    fail(*range, "'range' goes with fill = \"random\", as [LOW, HIGH] with LOW below HIGH");
}

ArgumentSpec read_buffer(const toml::table &table, const Fields &fields, const fs::path &folder,
                         size_t position) {
  fields.allow_only({"buffer", "count", "fill", "file", "raw", "seed", "range"});
  ArgumentSpec argument{.kind = ArgumentSpec::buffer,
                        .type = read_type(table, fields.text("buffer"))};
  BufferSpec &buffer = argument.contents;
  buffer.seed = position;
  const bool from_file = fields.find("file") != nullptr;
  if (from_file == (fields.find("fill") != nullptr))
    fail(table, "a buffer takes either 'fill' or 'file'");
  if (!from_file || fields.find("count") != nullptr)
    buffer.count =
        integer_in(fields.at("count"), "'count'", 1, largest_buffer_bytes / argument.type.bytes());
  if (const bool raw = is_raw(fields); from_file)
    read_data_file(fields, argument.type, folder, raw, buffer);
  else
    read_fill(fields, argument.type, buffer);
  return argument;
}

ArgumentSpec read_null(const Fields &fields) {
  fields.allow_only({"null"});
  if (!fields.at("null").is_boolean() || !fields.at("null").value_or(false))
    fail(fields.at("null"), "a null pointer is written {{ null = true }}");
  return {.kind = ArgumentSpec::null, .bytes = encode_integer(0, sizeof(uint64_t))};
}

ArgumentSpec read_local(const Fields &fields) {
  fields.allow_only({"local"});
  return {.kind = ArgumentSpec::local,
          .local_bytes =
              static_cast<uint64_t>(integer_in(fields.at("local"), "'local'", 1, 1 << 30))};
}

ArgumentSpec read_argument(const toml::node &node, const fs::path &folder, size_t position,
                           bool is_member = false);

ArgumentSpec read_struct(const Fields &fields, const fs::path &folder, size_t position) {
  constexpr size_t seeds_apart = 1000; // so that no two buffers get the same numbers
  fields.allow_only({"struct"});
  const toml::node &list = fields.at("struct");
  if (!list.is_array() || list.as_array()->empty())
    fail(list, "'struct' lists its members in order, as in [{{ int = 4 }}, {{ null = true }}]");
  ArgumentSpec whole{.kind = ArgumentSpec::structure};
  for (const toml::node *item : items_of(list)) {
    const size_t seed = (seeds_apart * (position + 1)) + whole.members.size();
    ArgumentSpec &member = whole.members.emplace_back(read_argument(*item, folder, seed, true));
    member.line = item->source().begin.line;
    if (member.kind == ArgumentSpec::local) fail(*item, "a struct cannot hold 'local' memory");
  }
  return whole;
}

ArgumentSpec read_argument(const toml::node &node, const fs::path &folder, size_t position,
                           bool is_member) {
  if (!node.is_table()) fail(node, "an argument names its type, as in {{ int = 4 }}");
  const Fields fields(*node.as_table());
  if (fields.find("buffer") != nullptr)
    return read_buffer(*node.as_table(), fields, folder, position);
  if (fields.find("null") != nullptr) return read_null(fields);
  if (fields.find("struct") != nullptr) return read_struct(fields, folder, position);
  if (fields.find("local") != nullptr) return read_local(fields);
  return read_scalar(*node.as_table(), is_member);
}

} // namespace

uint64_t ArgumentSpec::buffer_bytes() const {
  uint64_t total = contents.count * type.bytes();
  for (const ArgumentSpec &member : members) total += member.buffer_bytes();
  return total;
}

LaunchFile read_launch_file(const fs::path &file) {
  const toml::table table = parse(file, "launch file");
  const Fields fields(table);
  require_known_version(fields, "launch file", launch_file_version);
  fields.allow_only({"version", "source", "kernel", "flags", "global", "block", "args"});

  const fs::path folder = fs::absolute(file).parent_path();
  LaunchFile launch{.file = file,
                    .source = folder / fields.text("source"),
                    .kernel = std::string(trim(fields.text("kernel"))),
                    .geometry = read_geometry(fields)};
  if (!fs::is_regular_file(launch.source))
    fail(fields.at("source"), "there is no file {} ('source' is relative to the launch file)",
         display_path(launch.source));
  require_not_output(launch.source);
  if (fields.find("flags") != nullptr) launch.flags = split_arguments(fields.text("flags"));
  for (const toml::node *item : items_of(fields.at("args"))) {
    launch.arguments.push_back(read_argument(*item, folder, launch.arguments.size()));
    launch.arguments.back().line = item->source().begin.line;
  }
  return launch;
}

} // namespace spillway
