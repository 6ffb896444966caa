#include "verify/reference.h"

#include "verify/values.h"

#include <cmath>
#include <unordered_set>

namespace spillway {
namespace {

/// Sums in another order stay well within this. More is a race, or a fresh random input.
constexpr double widest_spread = 1e-3;
/// A few runs show only a part of the spread.
constexpr double spread_margin = 4;

bool is_about_time(std::string_view line) {
  return !match("time|elapsed|took|duration|latency|speed|rate|throughput|bandwidth|flop|ops|perf|"
                "fps|"
                "cycles|clock|date|memory|/ ?s|sec|[0-9( ][mun]?s([^a-z]|$)|\xc2\xb5s",
                lower_case(line))
              .empty();
}

bool are_near(const std::vector<TextNumber> &a, const std::vector<TextNumber> &b) {
  constexpr double share = 0.05;
  return std::ranges::equal(a, b, [](const TextNumber &x, const TextNumber &y) {
    return std::abs(x.value - y.value) <= (share * std::abs(x.value)) + (1.01 * x.last_digit);
  });
}

} // namespace

Reference::Reference(Workspace &workspace, const VerifyOptions &options, RunRequest request,
                     Allowance allowance)
    : workspace_(workspace), options_(options), request_(std::move(request)),
      allowance_(std::move(allowance)) {
  repeat(1);
  for (std::string_view line : lines_of(first().printed))
    if (!is_about_time(line)) steady_lines_.emplace_back(line);
}

void Reference::repeat(size_t count) {
  while (runs_.size() < count) {
    RunRequest request = request_;
    // A seed that is fresh each time would only fill the cache.
    if (request.orders.variation.uploads.empty() || options_.seed) request.number = runs_.size();
    runs_.push_back(workspace_.run(Version::original, request));
    if (runs_.size() > 1) learn_from(runs_.back());
  }
}

void Reference::learn_from(const Run &another) {
  note_printed(another.printed);
  const Differences found =
      compare_runs(first(), another, {.finite_only = allowance_.finite_only}, options_);
  const auto hashes = [](const Run &run) {
    std::set<std::string> all;
    for (const Upload &upload : run.trace.uploads)
      if (!upload.after_readback) all.insert(upload.hash);
    return all;
  };
  const std::string cause = hashes(first()) != hashes(another)
                                ? "; what it uploads does too, so give it a fixed seed"
                                : "";
  if (!found.missing.empty() || another.exit.describe() != first().exit.describe()) {
    shapeless_ = true;
    unsteadiness_ = "the original's copies or its exit status differ from run to run" + cause;
  }
  for (const Difference &difference : found.beyond)
    if (difference.error <= std::max(widest_spread, allowance_.tolerance)) {
      double &spread = allowance_.spread[difference.key];
      spread = std::max(spread, spread_margin * difference.error);
    } else if (difference.is_reordering) {
      allowance_.unordered.insert(difference.key);
    } else {
      allowance_.unsteady.insert(difference.key);
      const auto *file = std::get_if<std::string>(&difference.key);
      unsteadiness_ = fmt::format(
          "the original's own results in {} differ from run to run by more than rounding{}",
          file != nullptr ? *file : fmt::format("buffer {}", std::get<int>(difference.key) + 1),
          cause);
    }
}

void Reference::note_printed(const std::string &printed) {
  const std::vector<std::string_view> lines = lines_of(printed);
  const std::unordered_set<std::string_view> again(lines.begin(), lines.end());
  std::erase_if(steady_lines_, [&](const std::string &line) { return !again.contains(line); });
}

std::optional<std::pair<std::string, std::string>> Reference::lost_line(const std::string &printed,
                                                                        bool exact) const {
  constexpr size_t most_searches = 1000;
  const std::vector<std::string_view> lines = lines_of(printed);
  const std::unordered_set<std::string_view> all(lines.begin(), lines.end());
  const std::vector<std::string_view> own = lines_of(first().printed);
  for (size_t searches = 0; const std::string &line : steady_lines_) {
    if (all.contains(line)) continue;
    if (++searches > most_searches) break;
    const size_t place = std::ranges::find(own, line) - own.begin();
    const std::string_view other = place < lines.size() ? lines[place] : "";
    std::vector<TextNumber> numbers;
    const std::string words = without_numbers(line, numbers);
    // A program's own measure of its error moves freely with the rounding.
    const bool is_error = !match("err|diff|resid|delta|norm|dev|match", lower_case(line)).empty();
    const auto is_near = [&](std::string_view candidate) {
      std::vector<TextNumber> others;
      return without_numbers(candidate, others) == words && (is_error || are_near(numbers, others));
    };
    if (exact || !(is_near(other) || std::ranges::any_of(lines, is_near)))
      return std::pair(line.substr(0, 200), std::string(other.substr(0, 200)));
  }
  return std::nullopt;
}

} // namespace spillway
