#include "fit/source.h"

#include "machine/symbol.h"
#include "support/error.h"
#include "toolchain/tools.h"

#include <future>

namespace spillway {
namespace {

using Paths = std::vector<fs::path>;

bool has_budget(const fs::path &file) { return !budget_directives(read_file(file)).empty(); }

/// The parser leaves out system headers, which is what `-isystem` makes of the user's own.
Paths unparsed_inputs(const Compiled &compiled) {
  Paths files = compiled.build.inputs;
  std::erase_if(files, [&](const fs::path &file) {
    return compiled.source.texts.contains(fs::weakly_canonical(file));
  });
  return files;
}

/// `cc` edits only copies, so it may edit a library's kernel.
bool defines_kernel_over_budget(const fs::path &file, const Compiled &compiled,
                                const FitOptions &options) {
  if (!options.for_one_build || options.budget.empty() || is_system_path(file)) return false;
  const std::string text = read_file(file);
  return (text.find("__global__") != text.npos || text.find("__kernel") != text.npos) &&
         std::ranges::any_of(compiled.build.binary.kernels, [&](const Kernel &kernel) {
           return (options.budget.waves || options.budget.scalar_registers ||
                   kernel.resources.registers > options.budget.registers.value_or(INT_MAX) ||
                   (options.budget.no_spills && kernel.resources.spill_bytes > 0)) &&
                  compiled.source.find(kernel.symbol) == nullptr &&
                  mentions(text, identifier_of(kernel.symbol));
         });
}

/// Clang goes by the start of the name in the `#include` line. What a system header includes is one
/// too, so the headers in the folders above are named as well.
Unit with_own_headers(Unit unit, const Paths &wanted, const Paths &unparsed) {
  std::set<std::string> starts;
  for (const fs::path &file : wanted) {
    starts.insert(file.filename());
    for (const fs::path &folder : file.parent_path().relative_path())
      starts.insert(folder.string() + "/");
    for (const fs::path &other : unparsed)
      if (is_inside(file, other.parent_path()) && other.parent_path() != "/usr/include")
        starts.insert(other.filename());
  }
  for (const std::string &start : starts)
    unit.flags.others.push_back("--no-system-header-prefix=" + start);
  return unit;
}

} // namespace

Compiled compile_for_fit(const Unit &unit, const Target &target, const FitOptions &options) {
  const auto parse = [&](const Unit &parsed) {
    return read_source_model(parsed, target, Detail::outline_and_pragmas);
  };
  auto source = std::async(std::launch::async, parse, unit);
  Compiled compiled{unit,
                    build(unit, target,
                          {.with_ir = target.vendor() == Vendor::nvidia,
                           .with_remarks = true,
                           .limits = options.limits}),
                    {},
                    options.limits};
  compiled.source = source.get();

  const Paths unparsed = unparsed_inputs(compiled);
  Paths wanted;
  std::ranges::copy_if(unparsed, std::back_inserter(wanted), [&](const fs::path &file) {
    return has_budget(file) || defines_kernel_over_budget(file, compiled, options);
  });
  if (wanted.empty()) return compiled;
  compiled.source = parse(with_own_headers(unit, wanted, unparsed));
  for (const fs::path &file : unparsed_inputs(compiled))
    if (has_budget(file))
      throw InputError("{} has a #pragma spillway, and the compiler finds that file in a way that "
                       "Spillway cannot follow; name its folder with -I",
                       display_path(file));
  return compiled;
}

std::vector<std::vector<Token>> budget_directives(const std::string &text) {
  if (!mentions_budget_pragma(text)) return {};
  std::vector<std::vector<Token>> all;
  const std::vector<Token> tokens = tokenize(text);
  for (size_t i = 0; i + 2 < tokens.size(); ++i)
    if (directive_at(tokens, i) == "pragma" && lower_case(tokens[i + 2].text) == "spillway")
      all.emplace_back(tokens.begin() + i, std::find_if(tokens.begin() + i + 1, tokens.end(),
                                                        std::mem_fn(&Token::starts_line)));
  return all;
}

} // namespace spillway
