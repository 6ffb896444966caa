#include "search/launcher.h"

#include "machine/container.h"
#include "search/fit_trials.h"
#include "support/cache.h"
#include "support/error.h"

#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using nlohmann::json;

json to_row(const Promise &promise) {
  const Budget &budget = promise.budget;
  return json::array({promise.symbol, budget.registers.value_or(0),
                      budget.scalar_registers.value_or(0), budget.waves.value_or(0),
                      promise.block_threads, promise.dynamic_shared_bytes, promise.target});
}

Promise from_row(const json &row) {
  const auto limit = [&](size_t i) {
    return row[i] == 0 ? std::nullopt : std::optional<int>(row[i].get<int>());
  };
  return {row[0], {limit(1), limit(2), limit(3)}, row[4], row[5], row[6]};
}

/// The promises, and then each edited file's name and text.
CacheEntry to_entry(const BuildEdits &found) {
  json rows = json::array();
  for (const Promise &promise : found.promises) rows.push_back(to_row(promise));
  CacheEntry entry{{rows.dump()}, found.edits.original_inputs};
  for (const auto &[file, text] : found.edits.edited) append(entry.outputs, {file, text});
  return entry;
}

BuildEdits from_entry(const CacheEntry &entry) {
  BuildEdits found{{.original_inputs = entry.inputs}};
  for (const json &row : json::parse(entry.outputs.at(0))) found.promises.push_back(from_row(row));
  for (size_t i = 1; i + 1 < entry.outputs.size(); i += 2)
    found.edits.edited[entry.outputs[i]] = entry.outputs[i + 1];
  return found;
}

std::string cache_key(const CompilerCommand &command, const FitOptions &options) {
  const Promise asked{.budget = options.budget,
                      .dynamic_shared_bytes = options.dynamic_shared_bytes.value_or(-1)};
  Strings parts{"cc",
                tool_identity("/proc/self/exe"),
                tool_identity(find_on_path(command.units[0].compiler).value_or("")),
                fs::current_path(),
                to_row(asked).dump(),
                describe(options.budget.block.value_or(Dim3{}))};
  append(parts, command.arguments);
  return join(parts, std::string_view("\0", 1));
}

FileTexts edited_files(const FitResult &result) {
  Edits edits = result.edits;
  for (const Span &pragma : result.pragmas)
    edits.push_back({pragma, ""}); // the compiler would warn of it
  FileTexts texts = apply_edits(result.originals, edits, LineNumbers::keep);
  for (auto &[file, text] : texts) text = std::string(unmarked(text));
  return texts;
}

/// Each target sees its own version of a file. The host, and code that is kept as PTX, see the
/// first.
FileTexts for_all_targets(const std::vector<std::pair<std::string, FileTexts>> &versions) {
  FileTexts all;
  for (const auto &[ignored, edited] : versions)
    for (const auto &[file, unused] : edited) {
      const auto text_in = [&](const FileTexts &texts) {
        return texts.contains(file) ? texts.at(file) : std::string(unmarked(read_file(file)));
      };
      const std::string first = text_in(versions[0].second);
      std::string others;
      for (const auto &[test, texts] : versions)
        if (text_in(texts) != first)
          others += fmt::format("#{} {}\n#line 1\n{}\n\n", others.empty() ? "if" : "elif", test,
                                text_in(texts));
      all[file] =
          others.empty() ? first : fmt::format("{}#else\n#line 1\n{}\n\n#endif\n", others, first);
    }
  return all;
}

void add_unit(BuildEdits &found, const Unit &unit, const CompilerCommand &command,
              FitOptions options) {
  options.for_one_build = true;
  std::vector<std::pair<std::string, FileTexts>> versions;
  for (const Target &target : targets_of(unit, command)) {
    FitResult result = fit(unit, target, options);
    versions.emplace_back(test_for_target(unit, target), edited_files(result));
    append(found.edits.original_inputs, result.inputs);
    for (const FittedKernel &one : result.kernels)
      for (const auto &[real, ptx] : unit.flags.architectures.empty()
                                         ? std::vector{std::pair{target.name, target.name}}
                                         : unit.flags.architectures)
        if (test_for_target(unit, find_target(real)) == versions.back().first)
          found.promises.push_back({one.kernel.symbol, one.fitting.budget,
                                    static_cast<int>(volume(one.launch.block)),
                                    one.launch.dynamic_shared_bytes, real});
    if (!result.met() && !found.failure) found.failure = std::move(result);
  }
  for (const auto &[file, text] : for_all_targets(versions))
    if (found.edits.edited.try_emplace(file, text).first->second != text)
      throw InputError(
          "two sources of this command need different edits of {}; compile them one by one",
          display_path(file));
}

} // namespace

BuildEdits edits_for_build(const CompilerCommand &command, const FitOptions &options) {
  const std::string key = cache_key(command, options);
  if (const auto cached = load_cached(key)) return from_entry(*cached);
  BuildEdits found;
  for (const Unit &unit : command.units) add_unit(found, unit, command, options);
  if (!found.failure) store_cached(key, to_entry(found));
  return found;
}

Strings broken_promises(const std::vector<Promise> &promises, const fs::path &output) {
  Strings broken;
  const MappedFile file = fs::is_regular_file(output) ? map_file(output) : MappedFile{};
  for (const Image &image : images_in(file.bytes)) {
    if (image.is_ptx) continue;
    const Binary binary = read_binary(image.unpack());
    for (const Promise &promise : promises) {
      const Kernel *kernel = promise.target == image.target ? binary.find(promise.symbol) : nullptr;
      if (kernel == nullptr) continue;
      const int waves =
          occupancy(find_target(promise.target),
                    kernel->usage(promise.block_threads, promise.dynamic_shared_bytes))
              .waves;
      if (excess_over(promise.budget, {kernel->resources, waves}) > 0)
        broken.push_back(fmt::format(
            "{} breaks its budget in {}: for {} it has {} registers and {} waves", kernel->name,
            output.string(), promise.target, kernel->resources.registers, waves));
    }
  }
  return broken;
}

} // namespace spillway
