#include "diff/pairing.h"

#include "checks/explain_report.h"
#include "diff/pairing_shortlist.h"

#include <set>
#include <unordered_map>

namespace spillway::pairing {
namespace {

Group unpaired(Group group) {
  std::erase_if(group, [](const Candidate *c) { return c->pair.has_value(); });
  return group;
}

int size_of(const Candidate *c) { return std::max(1, c->kernel().instructions); }

auto cost_of(const Candidate *c) {
  const Resources &used = c->kernel().resources;
  return std::tuple(-threads_in_flight(*c->one), used.spill_bytes, used.stack_bytes, used.registers,
                    size_of(c));
}

/// As many of `more` as `fewer` has: those whose code is nearest to theirs in length.
Group nearest(Group more, Group fewer) {
  std::ranges::stable_sort(more, {}, size_of);
  std::ranges::stable_sort(fewer, {}, size_of);
  Group chosen;
  size_t at = 0;
  for (const Candidate *c : fewer) {
    const size_t last = more.size() - fewer.size() + chosen.size();
    const int64_t size = size_of(c);
    while (at < last && int64_t{size_of(more[at])} * size_of(more[at + 1]) < size * size) ++at;
    chosen.push_back(more[at++]);
  }
  return chosen;
}

/// `k<2>` may have become `k<2, 1>` or `k<1, 2>`. A template changes in one way for all of its
/// instantiations, so it is the position that explains the most of them; of equals, the last.
size_t position_of_change(const std::vector<Claim> &claims) {
  std::map<size_t, std::set<const Candidate *>> explained;
  for (const auto &[a, b, score] : claims)
    for (size_t position = 0; position <= a->arguments.size(); ++position)
      if (differ_at(*a, *b, position)) explained[position].insert({a, b});
  std::pair<size_t, size_t> best;
  for (const auto &[position, kernels] : explained)
    best = std::max(best, {kernels.size(), position});
  return best.second;
}

void find_previous_lambdas(Side &side) {
  const auto function_of = [](const Candidate *c) {
    return std::tie(c->name, c->path, c->one->target.name);
  };
  Group lambdas;
  for (Candidate &c : side)
    if (c.is_lambda()) lambdas.push_back(&c);
  std::ranges::stable_sort(lambdas, {}, [&](const Candidate *c) {
    return std::tuple_cat(function_of(c), std::tie(c->lambda_numbers));
  });
  for (size_t i = 1; i < lambdas.size(); ++i)
    if (const Candidate *last = lambdas[i - 1]; function_of(last) == function_of(lambdas[i]))
      lambdas[i]->previous = last->pair ? last->pair : last->previous;
}

class Pairing {
public:
  explicit Pairing(std::array<Side, 2> sides) : sides_(std::move(sides)) {}

  std::vector<KernelPair> run() && {
    pair_by_signature();
    pair_lambdas();
    pair_by_name();
    pair_by_code();
    pair_by_likeness();
    return std::move(pairs_);
  }

private:
  using Method = void (Pairing::*)(const Group &, const Group &);
  using C = const Candidate &;

  /// Empty for a lambda, whose name may now be another's.
  static std::string lasting(C c, const std::string &name) { return c.is_lambda() ? "" : name; }
  static std::string function_of(C c) { return c.is_lambda() ? c.name : ""; }

  /// A library holds a static kernel, or a template's instantiation, once for each of its objects.
  void pair_by_signature() {
    basis_ = KernelPair::signature;
    pass(&Pairing::in_order,
         [](C c) -> Strings { return {c.kernel().code_hash, c.signature, c.path}; });
    pass(&Pairing::if_alone, [](C c) -> Strings {
      return {lasting(c, c.signature), c.path, fs::path(c.one->place.file).filename()};
    });
    pass(&Pairing::if_as_many, [](C c) -> Strings { return {lasting(c, c.signature), c.path}; });
    pass(&Pairing::in_order,
         [](C c) -> Strings { return {lasting(c, c.kernel().code_hash), c.signature}; });
    pass(&Pairing::by_cost, [](C c) -> Strings { return {lasting(c, c.signature), c.path}; });
    pass(&Pairing::by_cost, [](C c) -> Strings { return {lasting(c, c.signature), c.home}; });
  }

  /// One that is rewritten is known only by standing where it stood, after the same neighbour.
  void pair_lambdas() {
    basis_ = KernelPair::lambda;
    pass(&Pairing::in_order, [](C c) -> Strings {
      return {c.kernel().code_hash.empty() ? "" : function_of(c), c.kernel().code_hash, c.path};
    });
    pass(&Pairing::in_order, [](C c) -> Strings {
      return {c.kernel().code_hash.empty() ? "" : function_of(c), c.kernel().code_hash};
    });
    pass(&Pairing::by<like_source_or_name>,
         [](C c) -> Strings { return {function_of(c), c.home}; });
    std::ranges::for_each(sides_, find_previous_lambdas);
    pass(&Pairing::by_cost, [](C c) -> Strings {
      return {function_of(c), c.home, std::to_string(c.previous.value_or(SIZE_MAX)),
              fmt::format("{}", fmt::join(c.kernel().parameter_bytes, ","))};
    });
    pass(&Pairing::by_cost, [](C c) -> Strings {
      return {function_of(c), c.home, std::to_string(c.previous.value_or(SIZE_MAX))};
    });
  }

  void pair_by_name() {
    const auto family = [](C c) -> Strings { return {c.stem, c.home}; };
    basis_ = KernelPair::name;
    pass(&Pairing::by_cost, [](C c) -> Strings { return {lasting(c, c.name), c.path}; });
    pass(&Pairing::by_cost, [](C c) -> Strings { return {lasting(c, c.name), c.home}; });
    basis_ = KernelPair::template_arguments;
    pass(&Pairing::by_template_parameters, family);
    basis_ = KernelPair::identifier;
    pass(&Pairing::by_cost,
         [](C c) -> Strings { return {lasting(c, c.identifier), join(c.arguments, ","), c.home}; });
    basis_ = KernelPair::template_arguments;
    pass(&Pairing::by<other_template_values>, family);
  }

  void pair_by_code() {
    basis_ = KernelPair::code;
    pass(&Pairing::as_equals,
         [](C c) -> Strings { return {c.kernel().code_hash, join(c.arguments, ",")}; });
    pass(&Pairing::as_equals, [](C c) -> Strings { return {c.kernel().code_hash}; });
  }

  void pair_by_likeness() {
    const auto any = [](C) -> Strings { return {"any"}; };
    basis_ = KernelPair::likeness;
    pass(&Pairing::by<like_source_or_name>,
         [](C c) -> Strings { return {join(c.arguments, ",")}; });
    pass(&Pairing::by<like_source_or_name>, any);
    pass(&Pairing::by<like_statements>, any);
    basis_ = KernelPair::parameters;
    pass(&Pairing::by<like_parameters>, any);
  }

  /// Hands `method` the unpaired kernels of each key: those of one target, then those of one chip.
  /// A key that starts empty, as without a hash of the code, takes no part.
  void pass(Method method, Strings (*key_of)(C)) {
    for (const bool exact : {true, false}) {
      std::unordered_map<std::string, size_t> places;
      std::vector<std::array<Group, 2>> groups;
      bool has_variants = false;
      for (size_t side = 0; side < sides_.size(); ++side)
        for (Candidate &c : sides_.at(side)) {
          Strings key = c.pair ? Strings() : key_of(c);
          if (key.empty() || key[0].empty()) continue;
          has_variants |= c.one->target.name != c.chip;
          key.push_back(exact ? c.one->target.name : c.chip);
          const size_t place = places.try_emplace(join(key, "\n"), groups.size()).first->second;
          groups.resize(places.size());
          groups[place].at(side).push_back(&c);
        }
      for (const auto &[before, after] : groups)
        if (!before.empty() && !after.empty()) (this->*method)(before, after);
      if (!has_variants) return;
    }
  }

  void add(Candidate &before, Candidate &after) {
    before.pair = after.pair = pairs_.size();
    const bool kept_its_number =
        basis_ == KernelPair::lambda && before.signature == after.signature;
    pairs_.push_back({before.index, after.index, kept_its_number ? KernelPair::signature : basis_});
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

  /// The cheapest with the cheapest, and so on. If one then regresses, one does in any other order.
  void by_cost(const Group &before, const Group &after) {
    Group was = before.size() > after.size() ? nearest(before, after) : before;
    Group now = after.size() > before.size() ? nearest(after, before) : after;
    std::ranges::stable_sort(was, {}, cost_of);
    std::ranges::stable_sort(now, {}, cost_of);
    in_order(was, now);
  }

  /// For kernels with equal claims. `old_17` and `new_17` are the only two with `17` in their
  /// names.
  void as_equals(const Group &before, const Group &after) {
    std::map<std::string_view, std::array<Group, 2>> by_word;
    for (const Group *side : {&before, &after})
      for (Candidate *c : *side)
        for (const std::string &word : c->words)
          by_word[word][side == &before ? 0 : 1].push_back(c);
    for (const auto &[word, sides] : by_word)
      if (sides[0].size() == 1 && sides[1].size() == 1)
        if_alone(unpaired(sides[0]), unpaired(sides[1]));
    by_cost(unpaired(before), unpaired(after));
  }

  void by_template_parameters(const Group &before, const Group &after) {
    std::vector<Claim> claims = shortlist(before, after, other_template_parameters);
    const size_t position = position_of_change(claims);
    std::erase_if(claims, [&](const Claim &claim) {
      return !differ_at(*claim.before, *claim.after, position);
    });
    grant(std::move(claims));
    by<other_template_parameters>(before, after);
  }

  /// A shortlist may miss a pair, which a shorter group then shows.
  template <const Measure &Likeness> void by(const Group &before, const Group &after) {
    constexpr int most_rounds = 16;
    for (size_t round = 0, count = SIZE_MAX; round < most_rounds && count != pairs_.size();
         ++round) {
      count = pairs_.size();
      grant(shortlist(before, after, Likeness));
    }
  }

  /// The best first.
  void grant(std::vector<Claim> claims) {
    std::ranges::stable_sort(claims, std::greater(), &Claim::score);
    for (auto first = claims.begin(), last = first; first != claims.end(); first = last) {
      while (last != claims.end() && last->score == first->score) ++last;
      grant_equal({first, last});
    }
  }

  /// A kernel's rivals are those that claim all that it does.
  void grant_equal(std::span<const Claim> claims) {
    std::unordered_map<const Candidate *, Group> others;
    for (const auto &[before, after, score] : claims)
      if (!before->pair && !after->pair) {
        others[before].push_back(after);
        others[after].push_back(before);
      }
    for (const Claim &claim : claims) {
      if (claim.before->pair || claim.after->pair) continue;
      const Group wanted = unpaired(others[claim.before]);
      Group rivals = unpaired(others[claim.after]);
      std::erase_if(rivals, [&](const Candidate *rival) {
        const Group &claimed = others[rival];
        return !std::ranges::all_of(wanted, [&](Candidate *c) { return contains(claimed, c); });
      });
      as_equals(rivals, wanted);
    }
  }

  std::array<Side, 2> sides_;
  KernelPair::Basis basis_ = KernelPair::signature;
  std::vector<KernelPair> pairs_;
};

} // namespace
} // namespace spillway::pairing

namespace spillway {

std::vector<KernelPair> pair_kernels(const std::vector<Explanation> &before,
                                     const std::vector<Explanation> &after) {
  return pairing::Pairing(pairing::sides_of(before, after)).run();
}

} // namespace spillway
