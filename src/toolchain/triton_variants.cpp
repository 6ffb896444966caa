// Triton 3 keeps the options of a variant in its JSON, but not its constexprs. What is left of
// those is in the IR: the shapes of the tiles, and the arguments that remain.
#include "toolchain/triton_variants.h"

#include <nlohmann/json.hpp>

#include <set>

namespace spillway {
namespace {

/// The most telling first.
using Parameters = std::vector<std::pair<std::string, std::string>>;

constexpr std::array always_named{"num_warps", "num_stages", "tile"};

struct Variant {
  Input *input;
  Parameters parameters;
  Strings named;

  std::string value_of(const std::string &key) const {
    const auto found = std::ranges::find(parameters, key, &Parameters::value_type::first);
    return found == parameters.end() ? "" : found->second;
  }
};

std::string text_beside(fs::path binary, const char *extension) {
  return fs::is_regular_file(binary.replace_extension(extension)) ? read_file(binary) : "";
}

/// Of what is loaded and stored: `128x32/32x64`.
std::string tiles_in(std::string_view ir) {
  Strings shapes;
  for (const std::string_view line : lines_of(ir))
    if (const auto shape = match(R"( tt\.(descriptor_)?(load|store|atomic_[a-z]+) .*)"
                                 "tensor<([0-9]+(x[0-9]+)*)x",
                                 line);
        !shape.empty() && !contains(shapes, shape[3]))
      shapes.emplace_back(shape[3]);
  return join(shapes, "/");
}

/// As Triton's own signatures have them: `*f16:16` is a pointer that 16 divides.
Parameters arguments_in(std::string_view ir) {
  Parameters arguments;
  const auto head = match("tt.func public [^\n]*", ir);
  for (std::string_view rest = head.empty() ? "" : head[0];;) {
    const auto one = match(R"(%([A-Za-z_0-9.]+): (!tt\.ptr<)?([A-Za-z0-9!.]+)([^%]*))", rest);
    if (one.empty()) return arguments;
    const auto divisor = match("tt.divisibility = ([0-9]+)", one[4]);
    arguments.emplace_back(one[1],
                           fmt::format("{}{}{}", one[2].empty() ? "" : "*", one[3],
                                       divisor.empty() ? "" : ":" + std::string(divisor[1])));
    rest.remove_prefix(one[0].data() + one[0].size() - rest.data());
  }
}

/// The sizes follow from the rest.
Parameters options_in(const nlohmann::json &object, const std::string &prefix = "") {
  Parameters options;
  if (!object.is_object()) return options;
  for (const auto &[key, value] : object.items())
    if ((value.is_number() || value.is_boolean()) && match("^shared$|_size$|_align$", key).empty())
      options.emplace_back(prefix + key, value.dump());
  return options;
}

Parameters parameters_of(const fs::path &binary) {
  const auto metadata = nlohmann::json::parse(text_beside(binary, ".json"), nullptr, false);
  const std::string ir = text_beside(binary, ".ttir");
  Parameters all{{"tile", tiles_in(ir)}};
  if (metadata.contains("constants")) // Triton 2 has them, by their position
    append(all, options_in(metadata["constants"], "arg"));
  append(all, options_in(metadata));
  append(all, arguments_in(ir));
  constexpr size_t hash_letters = 6;
  all.emplace_back("hash",
                   fs::absolute(binary).parent_path().filename().string().substr(0, hash_letters));
  return all;
}

size_t distinct_names(const std::vector<Variant> &variants, const std::string &further = "") {
  std::set<std::pair<Strings, std::string>> names;
  for (const Variant &one : variants) names.emplace(one.named, one.value_of(further));
  return names.size();
}

void name_by(std::vector<Variant> &variants, const std::string &key) {
  for (Variant &one : variants)
    if (const std::string value = one.value_of(key); !value.empty())
      one.named.push_back(fmt::format("{}={}", key, value));
}

/// A further parameter is named only if it tells some apart, and the hash only where none does.
void tell_apart(std::vector<Variant> &variants) {
  for (const char *key : always_named) name_by(variants, key);
  Strings keys;
  for (const Variant &one : variants)
    for (const auto &[key, value] : one.parameters)
      if (key != "hash" && !contains(keys, key)) keys.push_back(key);
  for (const std::string &key : keys)
    if (distinct_names(variants, key) > distinct_names(variants)) name_by(variants, key);
  std::map<Strings, int> namesakes;
  for (const Variant &one : variants) ++namesakes[one.named];
  for (Variant &one : variants)
    if (namesakes.at(one.named) > 1) one.named.push_back("hash=" + one.value_of("hash"));
}

} // namespace

void name_triton_variants(std::vector<Input> &inputs) {
  std::map<std::pair<fs::path, std::string>, std::vector<Variant>> by_kernel;
  for (Input &input : inputs)
    if (input.block_threads)
      by_kernel[{input.file.stem(), input.target.name}].push_back(
          {&input, parameters_of(input.file)});
  for (auto &[kernel, variants] : by_kernel) {
    tell_apart(variants);
    for (const Variant &one : variants)
      one.input->load = [load = one.input->load,
                         list = join(one.named, ", ")](const Limits &limits) {
        Build build = load(limits);
        for (Kernel &own : build.binary.kernels) own.name += "<" + list + ">";
        return build;
      };
  }
}

} // namespace spillway
