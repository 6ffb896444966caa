#include "fit/launcher.h"

#include "fit/binary_evaluator.h"
#include "fit/source.h"
#include "machine/container.h"
#include "machine/symbol.h"
#include "support/error.h"

namespace spillway {
namespace {

constexpr std::string_view unseen_budget = "SPILLWAY_UNSEEN_BUDGET";

/// Stops the compiler if a macro in a pragma has another value than the parser saw. A header that
/// is included twice may have two.
std::string check_of_macros(const BudgetPragma &pragma, const FitResult &result,
                            const std::string &test) {
  if (pragma.macros.empty()) return "";
  std::string differs = "(" + test + ")";
  for (const BudgetPragma &other : result.pragmas)
    if (other.span == pragma.span) differs += " && !(" + join(other.macros, " && ") + ")";
  return fmt::format(
      "#if {}\n#error \"Spillway read this budget with {}: put the macros that select "
      "it on the command line\"\n#endif",
      differs, join(pragma.macros, ", "));
}

/// A pragma that the parser skipped becomes a macro. That stops the compiler if it takes another
/// branch of the `#if`, as it does when a wrapper script defines a macro.
Edits without_pragmas(const FitResult &result, const std::string &test) {
  Edits edits;
  for (const BudgetPragma &pragma : result.pragmas)
    if (!std::ranges::count(edits, pragma.span, &Edit::span))
      edits.push_back({pragma.span, check_of_macros(pragma, result, test)});
  for (const auto &[file, text] : result.originals)
    for (const std::vector<Token> &line : budget_directives(text)) {
      if (std::ranges::any_of(result.pragmas, [&](const BudgetPragma &seen) {
            return seen.span.file == file && seen.span.begin == line[0].offset;
          }))
        continue;
      for (const Token &token : line)
        edits.push_back({{file, token.offset, token.offset + token.text.size()},
                         std::string(&token == line.data() ? unseen_budget : "")});
    }
  return edits;
}

std::string define_unseen_budget(const Strings &tests) {
  return fmt::format("#undef {0}\n#if ({1})\n#define {0} _Pragma(\"GCC error \\\"Spillway did not "
                     "see this budget: put the macros that select it on the command line\\\"\")\n"
                     "#else\n#define {0}\n#endif\n#line 1\n",
                     unseen_budget, join(tests, ") || ("));
}

FileTexts edited_files(const FitResult &result, const std::string &test) {
  Edits edits = result.edits;
  append(edits, without_pragmas(result, test)); // the compiler would warn of them
  FileTexts texts = apply_edits(result.originals, edits, LineNumbers::keep);
  for (auto &[file, text] : texts) text = std::string(unmarked(text));
  return texts;
}

/// Each target sees its own version of a file. The host sees the first.
std::string for_all_targets(const fs::path &file, const Strings &tests,
                            const std::vector<FileTexts> &versions) {
  const auto text_in = [&](const FileTexts &texts) {
    return texts.contains(file) ? texts.at(file) : std::string(unmarked(read_file(file)));
  };
  const std::string first = text_in(versions[0]);
  std::string others;
  for (size_t i = 1; i < versions.size(); ++i)
    if (const std::string text = text_in(versions[i]); text != first)
      others +=
          fmt::format("#{} {}\n#line 1\n{}\n\n", others.empty() ? "if" : "elif", tests[i], text);
  const std::string all =
      others.empty() ? first : fmt::format("{}#else\n#line 1\n{}\n\n#endif\n", others, first);
  return all.find(unseen_budget) == all.npos ? all : define_unseen_budget(tests) + all;
}

Strings chips_like(const Unit &unit, const Target &target) {
  Strings chips{chip_of(target.name)};
  for (const auto &[real, ptx] : unit.flags.architectures)
    if (test_for_target(unit, find_target(real)) == test_for_target(unit, target))
      chips.push_back(chip_of(real));
  return chips;
}

void add_edits(FileTexts &edited, const Strings &tests, const std::vector<FileTexts> &versions) {
  for (const FileTexts &version : versions)
    for (const auto &[file, unused] : version)
      if (const std::string text = for_all_targets(file, tests, versions);
          edited.try_emplace(file, text).first->second != text)
        throw InputError(
            "two sources of this command need different edits of {}; compile them one by one",
            display_path(file));
}

/// What one kernel must show in the compiler's output.
struct Promise {
  Budget budget;
  AssumedLaunch launch;
};

std::map<std::string, Promise> promises_for(const std::string &chip, const BuildEdits &found) {
  std::map<std::string, Promise> by_signature;
  for (const TargetFit &fit : found.fits)
    for (const FittedKernel &one : fit.result.kernels)
      if (contains(fit.serves, chip))
        by_signature[signature_of(one.kernel.symbol)] = {one.fitting.budget, one.launch};
  return by_signature;
}

Strings broken_in(const Image &image, const fs::path &output, const BuildEdits &found,
                  const Budget &for_others) {
  Strings broken;
  const auto promises = promises_for(chip_of(image.target), found);
  if (promises.empty() && for_others.empty()) return broken;
  for (const Binary binary = read_binary(image.unpack()); const Kernel &kernel : binary.kernels) {
    const auto known = promises.find(signature_of(kernel.symbol));
    const auto [budget, launch] = known != promises.end() ? known->second : Promise{for_others};
    const Usage usage = kernel.usage(volume(launch.block), launch.dynamic_shared_bytes);
    const int waves = occupancy(find_target(image.target), usage).waves;
    if (excess_over(budget, {kernel.resources, waves}) > 0)
      broken.push_back(fmt::format(
          "{} breaks its budget in {}: for {} it has {} registers{} and {} waves", kernel.name,
          output.string(), image.target, kernel.resources.registers,
          budget.no_spills ? fmt::format(", {} B of spills", kernel.resources.spill_bytes) : "",
          waves));
  }
  return broken;
}

} // namespace

bool BuildEdits::are_outdated() const {
  return std::ranges::any_of(fits, [](const TargetFit &fit) {
    return std::ranges::any_of(fit.result.originals, [](const auto &one) {
      return !fs::exists(one.first) || read_file(one.first) != one.second;
    });
  });
}

BuildEdits edits_for_build(const CompilerCommand &command, const FitOptions &options,
                           const std::function<void(const FitResult &)> &on_fit) {
  BuildEdits found;
  for (const Unit &unit : command.units) {
    Strings tests;
    std::vector<FileTexts> versions;
    for (const Target &target : targets_of(unit, command)) {
      found.fits.push_back({target, chips_like(unit, target), fit(unit, target, options)});
      const FitResult &result = found.fits.back().result;
      append(found.inputs, result.inputs);
      if (!result.met()) return found;
      on_fit(result);
      tests.push_back(test_for_target(unit, target));
      versions.push_back(edited_files(result, tests.back()));
    }
    add_edits(found.edited, tests, versions);
  }
  return found;
}

Strings broken_budgets(const CompilerCommand &command, const BuildEdits &found,
                       const Budget &for_all) {
  Strings broken;
  for (const fs::path &output : command.outputs) {
    const MappedFile file = fs::is_regular_file(output) ? map_file(output) : MappedFile{};
    // A program also holds the kernels of objects and libraries, which are not this command's.
    for (const Image &image : images_in(file.bytes))
      if (!image.is_ptx)
        append(broken, broken_in(image, output, found, command.links ? Budget{} : for_all));
  }
  return broken;
}

} // namespace spillway
