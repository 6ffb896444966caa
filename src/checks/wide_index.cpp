#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
GPUs add, multiply and compare 32 bits at a time, so a `size_t` or `long` index takes two registers and
two or more instructions at each step. The finding stands on a 64-bit variable that changes in an
innermost loop and indexes memory there, where at least three instructions, and a tenth of the loop,
work on upper halves in the statements that compute it. A loop gets one finding, on its counter if that
is such a variable.

If the index stays below 2^31, declare it `int` or `unsigned`. That cannot be seen from the kernel, so
this is a note.
)";

/// Those that assign the variable or index with it.
bool involves(const Statement &statement, const std::string &name) {
  return std::ranges::any_of(statement.terms, [&](const Term &term) {
    return term.target.name == name || mentions(term.index, name);
  });
}

/// The counter of an inner loop is a constant in each copy of that.
bool is_unrolled_away(const Case &kernel, const WideIndex &index) {
  return std::ranges::any_of(kernel.study.loops, [&](const StudiedLoop &loop) {
    return loop.source != nullptr && loop.main == nullptr &&
           loop.source->header.holds(index.declared);
  });
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  Findings found;
  for (const StudiedLoop &loop : kernel.study.loops) {
    if (loop.source == nullptr || loop.main == nullptr) continue;
    const auto in_main = [&](int i) {
      return facts.loop_depth(i) > 0 &&
             &facts.loops.all[facts.loops.innermost[facts.code.block_of[i]]] == loop.main;
    };
    const bool innermost = std::ranges::none_of(kernel.study.loops, [&](const StudiedLoop &other) {
      return other.main != nullptr && other.main != loop.main &&
             contains(loop.main->blocks, other.main->header);
    });
    const auto upper_halves_of = [&](const WideIndex &index) -> int {
      return std::ranges::count_if(loop.instructions, [&](int i) {
        return facts.code.operations[i].carries && in_main(i) &&
               std::ranges::any_of(facts.statements_at(facts.chain_of(i)[0]),
                                   [&](const PlacedStatement &one) {
                                     return involves(*one.statement, index.name);
                                   });
      });
    };
    std::vector<WideIndex> costly =
        innermost ? loop.source->wide_indices : std::vector<WideIndex>{};
    std::erase_if(costly, [&](const WideIndex &index) {
      const int upper = upper_halves_of(index);
      return upper < 3 || 10 * upper < loop.report.instructions || is_unrolled_away(kernel, index);
    });
    if (costly.empty()) continue;
    // The others are worked out from the counter.
    const WideIndex index = std::ranges::max(costly, {}, [&](const WideIndex &one) {
      return std::pair(loop.source->header.holds(one.declared), upper_halves_of(one));
    });
    const int upper = upper_halves_of(index);
    found.push_back(
        {Finding::note, index.declared,
         fmt::format("the index `{}` is a 64-bit `{}` in the loop on line {}", index.name,
                     index.type, loop.report.place.line),
         fmt::format("{} of the loop's {} instructions work on upper halves", upper,
                     loop.report.instructions),
         "if it stays below 2^31, declare it `int` or `unsigned`",
         kernel.share_of(loop.instructions) * upper / std::max(upper, loop.report.instructions)});
  }
  return found;
}

} // namespace

extern const Check wide_index{.name = "wide-index",
                              .summary = "A hot loop does its index arithmetic in 64 bits",
                              .page = page,
                              .run = find,
                              .negligible = Finding::warning};

} // namespace spillway
