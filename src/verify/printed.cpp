#include "verify/printed.h"

#include "verify/values.h"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

namespace spillway {
namespace {

constexpr size_t longest_quoted = 200;
/// A sum of many results, or their difference, moves further than any one of them.
constexpr double share_for_rounding = 0.05;

bool has(const char *expression, std::string_view text) {
  return !match(expression, lower_case(text)).empty();
}

// A timing may be steady by chance, above all if it has few digits.
std::vector<bool> numbers_that_count(std::string_view line) {
  const char *const label =
      "(^|[^a-z])((run|wall|cpu|gpu)?times?|timing|elapsed|took|duration|latency|"
      "speed-?up|throughput|perf(ormance)?|fps|cycles|free)([^a-z]|$)|"
      "flop|[kmgt]i?b/s|[([][mun]?s(ec[a-z]*)?[])]";
  const char *const unit =
      "^ ?[([]?(([mun]|\xc2\xb5|milli|micro|nano)?s(ec[a-z]*)?|[kmgt](i?b|[a-z]{3,})/s(ec)?|"
      "[kmgt]?fl?ops?|fps|cycles|x)([^a-z]|$)";
  std::vector<TextNumber> numbers;
  without_numbers(line, numbers);
  std::vector<bool> counts;
  for (const char *from = line.data(); const TextNumber &number : numbers) {
    const char *end = number.text.data() + number.text.size();
    const bool is_coarse =
        number.last_digit > 0 && std::abs(number.value) < 1000 * number.last_digit;
    counts.push_back(!has(label, {std::exchange(from, end), &number.text.front()}) &&
                     !has(unit, {end, line.data() + line.size()}) &&
                     !(is_coarse && has(label, line)));
  }
  return counts;
}

class Lines {
public:
  explicit Lines(std::string_view printed)
      : all(lines_of(printed)), known_(all.begin(), all.end()) {}

  bool has(std::string_view text) const { return known_.contains(text); }

  std::optional<std::string_view> like(const std::string &words, size_t occurrence) {
    for (; indexed_ < all.size(); ++indexed_) {
      std::vector<TextNumber> unused;
      by_words_[without_numbers(all[indexed_], unused)].push_back(all[indexed_]);
    }
    const std::vector<std::string_view> &alike = by_words_[words];
    return occurrence < alike.size() ? std::optional(alike[occurrence]) : std::nullopt;
  }

  const std::vector<std::string_view> all;

private:
  std::unordered_set<std::string_view> known_;
  std::unordered_map<std::string, std::vector<std::string_view>> by_words_;
  size_t indexed_ = 0;
};

std::vector<TextNumber> numbers_in(std::string_view line) {
  std::vector<TextNumber> numbers;
  without_numbers(line, numbers);
  return numbers;
}

} // namespace

SteadyOutput::SteadyOutput(std::string_view printed) {
  std::unordered_map<std::string, size_t> seen;
  for (std::string_view text : lines_of(printed)) {
    std::vector<TextNumber> numbers;
    const std::string words = without_numbers(text, numbers);
    lines_.push_back({std::string(text), words, seen[words]++, lines_.size(),
                      std::vector(numbers.size(), true)});
  }
}

void SteadyOutput::narrow(std::string_view printed) {
  Lines again(printed);
  std::vector<Line> kept;
  for (Line &line : lines_) {
    if (!again.has(line.text)) {
      const auto other = again.like(line.words, line.occurrence);
      const std::vector<TextNumber> ours = numbers_in(line.text);
      const std::vector<TextNumber> theirs = numbers_in(other.value_or(""));
      if (!other || ours.size() != theirs.size()) continue;
      for (size_t i = 0; i < ours.size(); ++i)
        if (ours[i].text != theirs[i].text) line.counts[i] = false;
    }
    kept.push_back(std::move(line));
  }
  lines_ = std::move(kept);
}

std::optional<SteadyOutput::Lost> SteadyOutput::lost_in(std::string_view printed, double tolerance,
                                                        bool rounded) const {
  Lines others(printed);
  const double share = std::max(tolerance, rounded ? share_for_rounding : 0);
  for (const Line &line : lines_) {
    if (others.has(line.text)) continue;
    const auto other = others.like(line.words, line.occurrence);
    const std::vector<TextNumber> ours = numbers_in(line.text);
    const std::vector<TextNumber> theirs = numbers_in(other.value_or(""));
    const std::vector<bool> is_result = numbers_that_count(line.text);
    // A line of timings may be reworded. A program's measure of its own error moves with any
    // rounding.
    if ((contains(is_result, false) && !other) ||
        (other && share > 0 && has("err|diff|resid|delta|deviat|match", line.text)))
      continue;
    bool is_lost = !other || ours.size() != theirs.size();
    for (size_t i = 0; !is_lost && i < ours.size(); ++i)
      is_lost =
          line.counts[i] && is_result[i] &&
          std::abs(ours[i].value - theirs[i].value) >
              (share > 0 ? (share * std::abs(ours[i].value)) + (1.01 * ours[i].last_digit) : 0);
    if (!is_lost) continue;
    const std::string_view shown =
        other.value_or(line.place < others.all.size() ? others.all[line.place] : "");
    return Lost{line.text.substr(0, longest_quoted), std::string(shown.substr(0, longest_quoted))};
  }
  return std::nullopt;
}

} // namespace spillway
