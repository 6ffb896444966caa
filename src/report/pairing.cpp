#include "report/pairing.h"

#include "machine/symbol.h"
#include "report/explain_report.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

namespace spillway {
namespace {

/// A kernel as the passes see it.
struct Candidate {
  const Explanation *one = nullptr;
  size_t index = 0;
  std::string chip;
  std::string signature;
  std::string stem; ///< its name without template arguments
  std::string identifier;
  Strings arguments;
  std::string path; ///< of its origin, below the folder that all origins share
  std::string home; ///< its origin's file name, if kernels of other files have the same name
  std::set<std::string> lines;
  bool paired = false;

  const Kernel &kernel() const { return one->kernel; }
};
using Side = std::vector<Candidate>;
using Group = std::vector<Candidate *>;

/// `a<b, c<d, e>>` gives `a`, then `b` and `c<d, e>`.
std::pair<std::string, Strings> split_name(const std::string &name) {
  Strings arguments;
  int depth = 0;
  for (size_t i = name.size(), end = i - 1; name.ends_with('>') && i-- > 0;) {
    depth += llvm::StringRef(">)}").contains(name[i]) - llvm::StringRef("<({").contains(name[i]);
    if (depth != 0 && (depth != 1 || name[i] != ',')) continue;
    arguments.emplace(arguments.begin(), trim(name.substr(i + 1, end - i - 1)));
    end = i;
    if (depth == 0) return {name.substr(0, i), arguments};
  }
  return {name, {}};
}

/// Braces and the like are in every kernel, and say nothing.
std::set<std::string> telling_lines(const Explanation &one) {
  constexpr size_t shortest = 8;
  std::set<std::string> lines;
  if (one.registers)
    for (const LinePressure &line : one.registers->lines)
      if (line.source.size() >= shortest && line.place != one.place) lines.insert(line.source);
  return lines;
}

fs::path shared_folder(const std::vector<Explanation> &kernels) {
  fs::path folder = kernels.empty() ? "" : fs::path(kernels[0].origin).parent_path();
  for (const Explanation &one : kernels)
    while (folder.has_relative_path() && !is_inside(one.origin, folder))
      folder = folder.parent_path();
  return folder;
}

Side side_of(const std::vector<Explanation> &kernels) {
  const fs::path folder = shared_folder(kernels);
  Side side;
  for (const Explanation &one : kernels) {
    auto [stem, arguments] = split_name(one.kernel.name);
    side.push_back({.one = &one,
                    .index = side.size(),
                    .chip = chip_of(one.target.name),
                    .signature = signature_of(one.kernel.symbol),
                    .stem = std::move(stem),
                    .identifier = identifier_of(one.kernel.symbol),
                    .arguments = std::move(arguments),
                    .path = fs::path(one.origin).lexically_relative(folder),
                    .lines = telling_lines(one)});
  }
  return side;
}

/// Every shader may be called `main`, and then only its file tells which it is.
void find_homes(Side &before, Side &after) {
  std::set<std::string> common;
  for (const Side *side : {&before, &after}) {
    std::map<std::pair<std::string, std::string>, std::string> paths;
    for (const Candidate &c : *side)
      if (paths.try_emplace({c.chip, c.kernel().name}, c.path).first->second != c.path)
        common.insert(c.stem);
  }
  for (Side *side : {&before, &after})
    for (Candidate &c : *side)
      if (common.contains(c.stem)) c.home = fs::path(c.one->origin).filename();
}

bool same_code(const Candidate &a, const Candidate &b) {
  return !a.kernel().code_hash.empty() && a.kernel().code_hash == b.kernel().code_hash;
}

bool is_subsequence(const Strings &part, const Strings &whole) {
  auto next = part.begin();
  for (const std::string &argument : whole)
    if (next != part.end() && *next == argument) ++next;
  return next == part.end();
}

/// The larger, the more alike. Nothing for two that cannot be the same kernel.
using Score = std::optional<std::pair<int, int>>;

/// A template parameter was added or dropped, or a kernel became a template.
Score with_other_parameters(const Candidate &a, const Candidate &b) {
  const bool grew = a.arguments.size() < b.arguments.size();
  const Strings &fewer = (grew ? a : b).arguments;
  const Strings &more = (grew ? b : a).arguments;
  if (fewer.size() == more.size() || !is_subsequence(fewer, more)) return std::nullopt;
  return {{same_code(a, b) ? 1 : 0, -std::abs(a.kernel().instructions - b.kernel().instructions)}};
}

/// Whether the one has the other's template arguments, and more that start at `position`.
bool differ_at(const Candidate &a, const Candidate &b, size_t position) {
  const bool grew = a.arguments.size() < b.arguments.size();
  const Strings &fewer = (grew ? a : b).arguments;
  const Strings &more = (grew ? b : a).arguments;
  return fewer.size() != more.size() && position <= fewer.size() &&
         std::equal(fewer.begin(), fewer.begin() + position, more.begin()) &&
         std::equal(fewer.rbegin(), fewer.rend() - position, more.rbegin());
}

/// `k<2>` may have become `k<2, 1>` or `k<1, 2>`. A template changes in one way for all of its
/// instantiations, so it is the position that explains the most of them; of equals, the last.
size_t position_of_change(const Group &before, const Group &after) {
  size_t most_arguments = 0;
  for (const Candidate *a : before) most_arguments = std::max(most_arguments, a->arguments.size());
  std::pair<size_t, size_t> best;
  for (size_t position = 0; position <= most_arguments; ++position) {
    std::set<const Candidate *> explained;
    for (const Candidate *a : before)
      for (const Candidate *b : after)
        if (differ_at(*a, *b, position)) explained.insert({a, b});
    best = std::max(best, {explained.size(), position});
  }
  return best.second;
}

/// A tile size or a flag changed. With another type it is another kernel.
Score with_other_values(const Candidate &a, const Candidate &b) {
  const auto is_value = [](const std::string &text) {
    return !match(R"(^(\(.*\))?(-?[0-9]+[ul]*|true|false)$)", text).empty();
  };
  if (a.arguments.size() != b.arguments.size()) return std::nullopt;
  int differences = 0;
  for (size_t i = 0; i < a.arguments.size(); ++i) {
    if (a.arguments[i] == b.arguments[i]) continue;
    if (!is_value(a.arguments[i]) || !is_value(b.arguments[i])) return std::nullopt;
    ++differences;
  }
  return differences == 0 ? Score() : Score({same_code(a, b) ? 1 : 0, -differences});
}

/// `scale` and `scale_v2`, or `wide_dot` and `WideDot`.
bool are_named_alike(const Candidate &a, const Candidate &b) {
  constexpr size_t shortest = 4;
  const std::string first = replaced(lower_case(a.identifier), "_", "");
  const std::string second = replaced(lower_case(b.identifier), "_", "");
  return a.identifier != b.identifier && std::min(first.size(), second.size()) >= shortest &&
         (first.find(second) != std::string::npos || second.find(first) != std::string::npos);
}

/// Renamed and changed at once. Its source tells, where both sides have that; else its name must.
Score by_likeness(const Candidate &a, const Candidate &b) {
  constexpr int enough_percent = 60;
  if (!a.lines.empty() && !b.lines.empty()) {
    const int shared = std::ranges::count_if(
        a.lines, [&](const std::string &line) { return b.lines.contains(line); });
    const int percent = 100 * shared / std::max(a.lines.size(), b.lines.size());
    if (shared >= 2 && percent >= enough_percent) return {{percent, are_named_alike(a, b) ? 1 : 0}};
    if (shared == 0) return std::nullopt;
  }
  const bool same_parameters = a.kernel().parameter_bytes == b.kernel().parameter_bytes;
  return same_parameters && are_named_alike(a, b) ? Score({0, 1}) : Score();
}

class Pairing {
public:
  Pairing(const std::vector<Explanation> &before, const std::vector<Explanation> &after)
      : before_(side_of(before)), after_(side_of(after)) {
    find_homes(before_, after_);
  }

  std::vector<KernelPair> run() && {
    pair_by_signature();
    pass(KernelPair::name, &Pairing::if_alone,
         [](const Candidate &c) -> Strings { return {c.kernel().name, c.home}; });
    const auto family = [](const Candidate &c) -> Strings { return {c.stem, c.home}; };
    pass(KernelPair::template_arguments, &Pairing::by_parameters, family);
    pass(KernelPair::identifier, &Pairing::if_alone, [](const Candidate &c) -> Strings {
      return {c.identifier, join(c.arguments, ","), c.home};
    });
    pass(KernelPair::template_arguments, &Pairing::by<with_other_values>, family);
    pass(KernelPair::code, &Pairing::if_alone, [](const Candidate &c) -> Strings {
      return {c.kernel().code_hash, join(c.arguments, ",")};
    });
    pass(KernelPair::code, &Pairing::if_alone,
         [](const Candidate &c) -> Strings { return {c.kernel().code_hash}; });
    pass(KernelPair::likeness, &Pairing::by<by_likeness>,
         [](const Candidate &c) -> Strings { return {"any", join(c.arguments, ",")}; });
    return std::move(pairs_);
  }

private:
  using Method = void (Pairing::*)(const Group &, const Group &);

  /// A library holds a static kernel, or a template's instantiation, once for each of its objects.
  void pair_by_signature() {
    const auto signature = [&](Method method, auto key) {
      pass(KernelPair::signature, method, key);
    };
    signature(&Pairing::in_order, [](const Candidate &c) -> Strings {
      return {c.kernel().code_hash, c.signature, c.path};
    });
    signature(&Pairing::if_alone, [](const Candidate &c) -> Strings {
      return {c.signature, c.path, fs::path(c.one->place.file).filename()};
    });
    signature(&Pairing::if_as_many,
              [](const Candidate &c) -> Strings { return {c.signature, c.path}; });
    signature(&Pairing::in_order,
              [](const Candidate &c) -> Strings { return {c.kernel().code_hash, c.signature}; });
    signature(&Pairing::if_alone,
              [](const Candidate &c) -> Strings { return {c.signature, c.home}; });
  }

  /// Hands `method` the unpaired kernels of each key: those of one target, then those of one chip.
  /// A key that starts empty, as without a hash of the code, takes no part.
  void pass(KernelPair::Basis basis, Method method, Strings (*key_of)(const Candidate &)) {
    basis_ = basis;
    for (const bool exact : {true, false}) {
      std::map<Strings, std::array<Group, 2>> groups;
      for (Side *side : {&before_, &after_})
        for (Candidate &c : *side) {
          if (c.paired) continue;
          Strings key = key_of(c);
          key.push_back(exact ? c.one->target.name : c.chip);
          if (!key[0].empty()) groups[key][side == &before_ ? 0 : 1].push_back(&c);
        }
      for (const auto &[key, sides] : groups) (this->*method)(sides[0], sides[1]);
    }
  }

  void add(Candidate &before, Candidate &after) {
    before.paired = after.paired = true;
    pairs_.push_back({before.index, after.index, basis_});
  }

  void in_order(const Group &before, const Group &after) {
    for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) add(*before[i], *after[i]);
  }

  void if_as_many(const Group &before, const Group &after) {
    if (before.size() == after.size()) in_order(before, after);
  }

  void if_alone(const Group &before, const Group &after) {
    if (before.size() == 1) if_as_many(before, after);
  }

  void by_parameters(const Group &before, const Group &after) {
    const size_t position = position_of_change(before, after);
    by_score(before, after, [&](const Candidate &a, const Candidate &b) {
      return differ_at(a, b, position) ? with_other_parameters(a, b) : Score();
    });
    by_score(before, after, with_other_parameters);
  }

  template <Score (*Judge)(const Candidate &, const Candidate &)>
  void by(const Group &before, const Group &after) {
    by_score(before, after, Judge);
  }

  /// Pairs those that are each other's one best choice. That can settle others, so it repeats.
  void by_score(const Group &before, const Group &after,
                const std::function<Score(const Candidate &, const Candidate &)> &judge) {
    struct Choice {
      Score score;
      Candidate *sole = nullptr;

      void offer(const Score &offered, Candidate *other) {
        if (offered >= score) sole = offered == score ? nullptr : other;
        score = std::max(score, offered);
      }
    };
    constexpr int most_rounds = 4;
    for (size_t round = 0, count = SIZE_MAX; round < most_rounds && count != pairs_.size();
         ++round) {
      count = pairs_.size();
      std::map<Candidate *, Choice> choices;
      for (Candidate *a : before)
        for (Candidate *b : after)
          if (const Score score = a->paired || b->paired ? Score() : judge(*a, *b)) {
            choices[a].offer(score, b);
            choices[b].offer(score, a);
          }
      for (Candidate *a : before)
        if (Candidate *b = choices[a].sole; b != nullptr && choices[b].sole == a) add(*a, *b);
    }
  }

  Side before_;
  Side after_;
  KernelPair::Basis basis_ = KernelPair::signature;
  std::vector<KernelPair> pairs_;
};

} // namespace

std::vector<KernelPair> pair_kernels(const std::vector<Explanation> &before,
                                     const std::vector<Explanation> &after) {
  return Pairing(before, after).run();
}

} // namespace spillway
