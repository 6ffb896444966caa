#include "verify/verify.h"

#include "machine/symbol.h"
#include "runner/runner.h"
#include "runner/statistics.h"
#include "support/clock.h"
#include "support/progress.h"
#include "toolchain/tools.h"
#include "verify/evidence.h"
#include "verify/runtime_source.h"
#include "verify/sanitizer.h"
#include "verify/speed.h"

#include <random>

namespace spillway {
namespace {

/// After the first, timing ends at the next look if no time seems to have changed, and after the
/// second in any case.
constexpr double idle_timing_seconds = 3;
constexpr double timing_seconds = 15;

class Verifier {
public:
  Verifier(const Change &change, const VerifyOptions &options, Verification &result)
      : change_(change), options_(options), result_(result),
        workspace_(options, change, result.confinement) {}

  /// Each stage runs only if those before it found nothing.
  void run() {
    workspace_.build();
    result_.build = workspace_.recipe().description;
    if (differs_from_users_build(workspace_, program_file(options_.program)))
      result_.notes.push_back(fmt::format(
          "your own {} has other kernels than this build gives: it is out of date, or was built "
          "with other options, which --build takes",
          options_.program[0]));
    if (check_own_inputs() && check_variations() && check_with_sanitizer()) time_both();
    result_.cached_build = workspace_.build_was_cached;
    result_.cached_runs = workspace_.cached_runs;
  }

private:
  /// False if it is a failure. A wrong result outranks one that could not be compared.
  bool add(const InputResult &input) {
    result_.inputs.push_back(input);
    if (input.fails() && (result_.reason.empty() || input.outcome == InputResult::wrong)) {
      result_.verdict =
          input.outcome == InputResult::wrong ? Verification::wrong : Verification::unverified;
      result_.reason =
          fmt::format("{}: {}", describe_input(options_.program[0], input), input.reason);
      result_.blames_patch = input.blames_patch;
    }
    return !input.fails();
  }

  InputCheck &start_check(const Strings &arguments) {
    InputCheck &check = checks_.emplace_back(workspace_, options_, arguments);
    if (checks_.size() > 1 || !check.original_varies()) return check;
    checks_.pop_back();
    workspace_.fixes_seeds = true;
    if (!checks_.emplace_back(workspace_, options_, arguments).original_varies())
      result_.notes.emplace_back(
          "the program draws fresh random seeds, so all runs were given the same");
    return checks_.back();
  }

  bool check_own_inputs() {
    std::vector<Strings> all{{options_.program.begin() + 1, options_.program.end()}};
    append(all, options_.also);
    std::vector<std::array<const Run *, 2>> runs;
    for (const Strings &arguments : all) {
      announce("comparing " + describe_input(options_.program[0], {arguments}));
      InputCheck &check = start_check(arguments);
      add(check.plain());
      runs.push_back({&check.original(), &check.patched()});
      if (result_.verdict == Verification::wrong) break;
    }
    describe_original(checks_.front().original().trace);
    note_other_files(checks_.front());
    const PatchEvidence evidence = gather_evidence(workspace_, change_, runs);
    result_.evidence = evidence.files;
    append(result_.notes, evidence.notes);
    changed_kernels_ = evidence.changed_kernels;
    if (result_.reason.empty()) result_.reason = evidence.untried;
    if (result_.reason.empty()) result_.reason = change_left_out();
    return result_.reason.empty();
  }

  /// Such a file may as well be a log or a cache, so only the user can make it count.
  void note_other_files(const InputCheck &check) {
    Strings names;
    for (const auto &[file, hash] : check.original().written)
      if (const auto other = check.patched().written.find(file);
          !contains(options_.outputs, file) && file.extension() != ".pyc" &&
          (other == check.patched().written.end() || other->second != hash))
        names.push_back(display_path(file));
    names.resize(std::min<size_t>(names.size(), 4));
    if (!names.empty())
      result_.notes.push_back(
          fmt::format("the two programs write different {}, which is not in the "
                      "verdict; if that holds results, name it with --output",
                      join(names, ", ")));
  }

  /// An `#if` in a source that the program compiles may leave all of its change out.
  std::string change_left_out() {
    for (const auto &[file, texts] : change_.files) {
      const auto probe =
          extension_of(file) == ".cl" ? with_changes_made_errors(texts) : std::nullopt;
      const auto runs_with_errors = [&](const InputCheck &check) {
        RunRequest request = check.request();
        request.replaced = {{file, *probe}};
        const Run run = workspace_.run(Side::patched, request);
        return run.exit.ok() && run.read.contains(file) &&
               run.trace.faults.size() == check.patched().trace.faults.size() &&
               run.trace.kernels.size() == check.patched().trace.kernels.size();
      };
      if (probe && std::ranges::all_of(checks_, runs_with_errors))
        return fmt::format("the patch changes {} only in an #if branch that these runs leave out",
                           display_path(file));
    }
    return "";
  }

  void describe_original(const RunTrace &trace) {
    for (const DeviceInfo &device : list_devices().devices)
      if (result_.device.empty() && (device.api == Api::cuda) == trace.uses_cuda)
        result_.device = device.name;
    if (std::ranges::count(trace.faults, RunFault::overrun, &RunFault::kind) > 0)
      result_.notes.emplace_back("the original itself writes past a buffer");
    if (const auto failed = std::ranges::find(trace.faults, RunFault::failed_call, &RunFault::kind);
        failed != trace.faults.end())
      result_.notes.push_back("in the original itself " + failed->text);
  }

  /// The further arguments get mantissas alone: small whole numbers as data hide most.
  std::vector<DataVariation::Kind> variations_for(const InputCheck &check) const {
    using enum DataVariation::Kind;
    if (&check != &checks_.front()) return {mantissas};
    std::vector kinds{mantissas, signs, larger, smaller, dirty_memory};
    if (check.patched().trace.has_several_streams)
      append(kinds, {slow_main_stream, slow_side_streams});
    return kinds;
  }

  /// Those that hold a stream back need the GPU to themselves. The original's runs with no fresh
  /// seed may be in the cache.
  void run_variations_ahead() {
    if (!std::ranges::all_of(checks_, &InputCheck::is_light)) return;
    std::vector<RunRequest> of_original;
    std::vector<RunRequest> of_patched = sanitizer_requests();
    for (const InputCheck &check : checks_)
      for (const DataVariation::Kind kind : variations_for(check)) {
        const auto request = check.request_for(kind, result_.seed);
        if (!request || kind > DataVariation::dirty_memory ||
            contains(options_.skipped, DataVariation::names.at(kind)))
          continue;
        of_patched.push_back(*request);
        if (kind != DataVariation::dirty_memory && !options_.seed) of_original.push_back(*request);
      }
    workspace_.run_ahead(Side::original, of_original);
    workspace_.run_ahead(Side::patched, of_patched);
  }

  bool check_variations() {
    announce(fmt::format("comparing on varied data, with seed {}", result_.seed));
    run_variations_ahead();
    for (InputCheck &check : checks_)
      for (const DataVariation::Kind kind : variations_for(check)) {
        const InputResult input = contains(options_.skipped, DataVariation::names.at(kind))
                                      ? InputResult{check.request().arguments, kind}.ends(
                                            InputResult::left_out, "--skip rules it out")
                                      : check.varied(kind, result_.seed);
        if (!add(input) && input.outcome == InputResult::wrong) return false;
      }
    return result_.reason.empty();
  }

  bool wants_sanitizer() const {
    return checks_.front().original().trace.uses_cuda && !contains(options_.skipped, "sanitizer");
  }

  std::vector<RunRequest> sanitizer_requests() const {
    const auto sanitizer = wants_sanitizer() ? find_compute_sanitizer().path : std::nullopt;
    if (!sanitizer) return {};
    std::vector<RunRequest> requests;
    requests.reserve(checks_.size() + 1);
    for (const InputCheck &check : checks_)
      requests.push_back(sanitizer_request(workspace_, check, *sanitizer, "memcheck"));
    append(requests, racecheck_requests(workspace_, checks_.front(), *sanitizer, changed_kernels_));
    return requests;
  }

  bool check_with_sanitizer() {
    const std::vector<RunRequest> requests = sanitizer_requests();
    if (!requests.empty()) announce("running compute-sanitizer");
    if (requests.empty() && wants_sanitizer())
      result_.notes.emplace_back(
          "compute-sanitizer is not installed, so stray reads and races that "
          "left the results alone were not looked for");
    return std::ranges::all_of(
        requests, [&](const RunRequest &request) { return add(sanitize(workspace_, request)); });
  }

  bool time_pair(bool original_first) {
    InputCheck &check = checks_.front();
    RunRequest request = check.request();
    request.orders.timed = true;
    std::array<std::optional<Run>, 2> pair;
    for (const bool original : {original_first, !original_first})
      pair.at(original ? 0 : 1) =
          workspace_.run(original ? Side::original : Side::patched, request);
    if (const InputResult input = check.timed(*pair[0], *pair[1]); input.fails()) return add(input);
    for (size_t side = 0; side < 2; ++side) {
      times_.at(side).push_back({pair.at(side)->trace.times, pair.at(side)->seconds});
      for (const auto &[symbol, time] : pair.at(side)->trace.kernels)
        kernel_times_[signature_of(symbol)].at(side).push_back(time);
    }
    return true;
  }

  void time_both() {
    announce("timing both");
    SpeedVerdict speed;
    std::mt19937 coin(result_.seed); // a fixed order could fall into step with other work
    double seconds = 0;
    for (const size_t pairs : pairs_to_look_at) {
      while (times_[0].size() < pairs) {
        if (!time_pair(coin() % 2 == 0)) return;
        seconds += times_[0].back().wall_seconds + times_[1].back().wall_seconds;
      }
      speed = judge_speed(times_[0], times_[1]);
      if (speed.is_settled ||
          seconds > (speed.seems_changed ? timing_seconds : idle_timing_seconds))
        break;
    }
    result_.verdict = speed.verdict;
    result_.reason = speed.reason;
    result_.blames_patch = !result_.passes();
    result_.speeds = speed.speeds;
    describe_kernels();
  }

  void describe_kernels() {
    for (const auto &[signature, sides] : kernel_times_) {
      VerifiedKernel &kernel = result_.kernels.emplace_back();
      for (size_t side = 0; side < 2; ++side) {
        std::vector<double> microseconds;
        for (const KernelTime &time : sides.at(side)) {
          kernel.symbol = time.symbol;
          kernel.name = name_of(time.symbol);
          kernel.launches.at(side) = time.launches;
          microseconds.push_back(static_cast<double>(time.ns) / 1e3);
        }
        kernel.microseconds.at(side) = median(microseconds);
      }
    }
    std::ranges::stable_sort(result_.kernels, std::greater(), &VerifiedKernel::microseconds);
  }

  const Change &change_;
  const VerifyOptions &options_;
  Verification &result_;
  Workspace workspace_;
  std::deque<InputCheck> checks_;
  Strings changed_kernels_;
  std::array<std::vector<TimedRun>, 2> times_;
  std::map<std::string, std::array<std::vector<KernelTime>, 2>> kernel_times_;
};

} // namespace

std::string describe_input(const std::string &program, const InputResult &input) {
  constexpr std::array variations{"",
                                  " with other mantissas",
                                  " with other signs",
                                  " with larger values",
                                  " with smaller values",
                                  " with new memory not zeroed",
                                  " with its first stream held back",
                                  " with its other streams held back"};
  std::string text = program;
  for (const std::string &word : input.arguments)
    text += word.empty() || word.find(' ') != word.npos ? fmt::format(" '{}'", word) : " " + word;
  if (input.tool == "timing") return text + ", while timed";
  return text + variations.at(input.variation) + (input.tool.empty() ? "" : " under " + input.tool);
}

std::string describe_lines(const std::vector<Location> &lines) {
  Strings parts;
  for (const Location &line : lines)
    parts.push_back(fmt::format("{}:{}", display_path(line.file), line.line));
  return join(parts, ", called from ");
}

Verification verify(const Change &change, const VerifyOptions &options) {
  Verification result{.program = options.program,
                      .confinement = available_confinement(),
                      .seed = options.seed.value_or(std::random_device()() >> 1)};
  if (options.unconfined && result.confinement == Confinement::landlock)
    result.confinement = Confinement::none;
  if (result.confinement == Confinement::none && !options.unconfined) {
    result.reason =
        "nothing was run: this system has neither mount namespaces nor Landlock, so a "
        "bad patch or varied data could leave wrong results in your files. --unconfined "
        "runs the programs all the same";
    return result;
  }
  if (result.confinement == Confinement::none)
    result.notes.emplace_back(
        "writes were not confined: a file that the program writes outside its "
        "folder may now hold the results of any of these runs");
  Verifier(change, options, result).run();
  return result;
}

} // namespace spillway
