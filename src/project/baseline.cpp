#include "project/baseline.h"

#include "machine/relocatable.h"

#include <fmt/format.h>

namespace spillway {
namespace {

/// NVRTC instantiates the templates that the program names, and Clang must be given a use of each.
std::string uses_of_named_templates(const Unit &unit) {
  std::string text;
  for (const std::string &option : unit.flags.others)
    if (option.starts_with(name_expression_option))
      text += fmt::format("\nvoid *spillway_named_{} = (void *){};", text.size(),
                          option.substr(name_expression_option.size()));
  return text;
}

} // namespace

bool Baseline::rebuilds(const Kernel &recorded, std::string_view module) const {
  const Kernel *rebuilt = build.binary.find(recorded.symbol);
  if (rebuilt == nullptr) return false;
  return objects.empty()
             ? rebuilt->same_code(recorded)
             : rebuilt->resources == recorded.resources && are_linked_into(objects, module);
}

BuildOptions Baseline::masked(BuildOptions options) const {
  if (!embedding.is_in_string() && embedding.after.empty()) return options;
  std::string &text = options.edited.try_emplace(unit.source, read_file(unit.source)).first->second;
  text = embedding.kernel_code_of(text) + "\n" + embedding.after;
  return options;
}

Unit Baseline::with_text_before(const TempDir &folder) const {
  Unit whole = unit;
  if (embedding.before.empty()) return whole; // and its builds are found in the cache
  write_file(folder / "before.h", embedding.before);
  whole.flags.forced_includes.push_back(folder / "before.h");
  return whole;
}

bool Baseline::can_edit(const Span &place, const FileTexts &texts) const {
  if (scratch != nullptr && is_inside(place.file, fs::canonical(scratch->path()))) return false;
  return place.file != unit.source || embedding.holds(place, texts.at(place.file).size());
}

Program program_of(const Baseline &baseline, const std::optional<Target> &target) {
  const auto folder = std::make_shared<TempDir>(); // each parse reads it
  const Unit &unit = baseline.unit;
  const std::string sequel =
      uses_nvrtc(unit) ? "\n" + baseline.embedding.after + uses_of_named_templates(unit) : "";
  return read_program(baseline.with_text_before(*folder), target,
                      baseline.embedding.kernel_code_of(read_file(unit.source)),
                      [folder, sequel] { return std::string(sequel); });
}

} // namespace spillway
