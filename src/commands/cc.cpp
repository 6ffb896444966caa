#include "commands/commands.h"
#include "fit/launcher.h"
#include "support/error.h"
#include "support/file_watch.h"
#include "support/output_file.h"
#include "support/progress.h"
#include "toolchain/overlay.h"

#include <llvm/ADT/ScopeExit.h>

namespace spillway {
namespace {

void require_success(const Exit &exit) {
  if (!exit.ok()) throw Unmet{exit.signal != 0 ? 128 + exit.signal : exit.status};
}

void pass_through(const Strings &command) {
  require_success(run_in_foreground({.arguments = command}, STDOUT_FILENO));
}

[[noreturn]] void fail(const std::string &reason) {
  announce(trim(reason));
  throw Unmet{};
}

/// A build system must not take an older output, or one over its budget, for this build's.
void remove_outputs(const CompilerCommand &command) {
  for (std::error_code absent; const fs::path &output : command.outputs)
    if (fs::is_regular_file(output, absent) && !is_source(output)) fs::remove(output, absent);
}

/// One patch for each target, since each has edits of its own.
void save_patches(const CompilerCommand &command, const BuildEdits &found) {
  std::map<std::string, FitResult> by_target;
  for (const auto &[target, serves, result] : found.fits) {
    FitResult &all = by_target[target.name];
    all.originals.insert(result.originals.begin(), result.originals.end());
    append_new(all.edits, result.edits);
    append(all.kernels, result.kernels);
  }
  const bool beside_output = command.outputs.size() == 1 && fs::is_regular_file(command.outputs[0]);
  const fs::path stem = beside_output ? command.outputs[0] : command.units[0].source.filename();
  for (auto &[target, all] : by_target) {
    const fs::path file = fmt::format("{}.{}.patch", stem.string(), target);
    all.patch = unified_diff(all.originals, all.edits);
    if (all.edits.empty())
      fs::remove(file);
    else
      write_output(file, patch_of_build(all));
  }
}

class BudgetedBuild {
public:
  BudgetedBuild(const CcArguments &arguments, Strings words, CompilerCommand command)
      : arguments_(arguments), words_(std::move(words)), command_(std::move(command)) {}

  /// A search takes long enough for a file to be saved meanwhile. The output would then be newer
  /// than that file, and no build system would compile it again.
  void run() const {
    llvm::scope_exit failed([&] { remove_outputs(command_); });
    constexpr int most_attempts = 3;
    for (int attempt = 1; !try_build(attempt == 1); ++attempt) {
      if (attempt == most_attempts)
        fail(fmt::format("spillway: error: {} or one of its headers keeps changing",
                         display_path(command_.units[0].source)));
      announce("spillway: a source was saved during the build, which starts again");
    }
    failed.release();
  }

private:
  BuildEdits find_edits() const try {
    FitOptions options = arguments_.options;
    options.pragmas_win = options.for_one_build = true;
    options.with_passes = false;
    return edits_for_build(command_, options, [](const FitResult &result) {
      if (const std::string text = choices_text(result); !text.empty()) announce(text);
    });
  } catch (const CompileError &) {
    pass_through(words_); // so that the error is in the compiler's own words
    throw;
  }

  /// False if a source changed. Times count only at first, since a file server's may be ahead.
  bool try_build(bool by_times) const {
    const FileWatch watch;
    const BuildEdits found = find_edits();
    const auto is_outdated = [&] {
      return found.are_outdated() ||
             (by_times &&
              std::ranges::any_of(found.inputs, std::bind_front(&FileWatch::saw_change, watch)));
    };
    if (is_outdated()) return false;
    if (!found.met()) fail(failures_text(found.fits.back().result));
    compile(found.edited);
    if (is_outdated()) return false;
    if (const Strings broken = broken_budgets(command_, found, arguments_.options.budget);
        !broken.empty())
      fail("spillway: error: " + join(broken, "\n"));
    if (arguments_.save_patch) save_patches(command_, found);
    return true;
  }

  void compile(const FileTexts &edited) const {
    if (edited.empty()) return pass_through(words_);
    const Overlay overlay(edited, command_.units[0].source);
    require_success(run_in_foreground(
        overlay.around({.arguments = without_remote_launchers(words_)}), STDOUT_FILENO));
    overlay.require_read();
  }

  const CcArguments &arguments_;
  Strings words_;
  CompilerCommand command_;
};

} // namespace

void run_cc(const CcArguments &arguments) {
  if (arguments.command.empty())
    throw InputError("cc takes -- and then a compiler with its arguments");
  const Strings words = take_assignments(arguments.command);
  CompilerCommand command = read_compiler_command(words);
  if (const std::string program = fs::path(words[0]).filename();
      !match("^(ocloc|glslang|glslc|dxc|spillway-amp)", program).empty())
    command.obstacle = fmt::format("through {}: it works with nvcc, Clang and hipcc", program);
  const bool has_budget = !arguments.options.budget.empty() || may_have_budget_pragma(command);
  if (has_budget && !command.obstacle.empty())
    throw InputError("cc cannot keep a budget {}", command.obstacle);
  if (!has_budget || command.units.empty()) become(words);
  BudgetedBuild(arguments, words, std::move(command)).run();
}

} // namespace spillway
