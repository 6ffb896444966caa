// Several elements a thread: a block has fewer threads, and each does the work of several in
// lockstep. Their loads are then in flight together, and what they have in common is done once.
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr int64_t warp = 32;

const Lockstep *lockstep_in(const Subject &subject, int dimension) {
  if (subject.routines.empty()) return nullptr;
  const std::vector<Lockstep> &known = subject.routines.front().locksteps;
  const auto found = std::ranges::find(known, dimension, &Lockstep::dimension);
  return found == known.end() ? nullptr : &*found;
}

Move move_for(const Subject &subject, const Elements &elements) {
  return {.kind = "elements",
          .slot = "elements",
          .description =
              fmt::format("{} {}elements a thread in {}", elements.count,
                          elements.adjacent ? "neighbouring " : "", "xyz"[elements.dimension]),
          .place = subject.source.name,
          .apply = [elements](Rewrite &rewrite) { rewrite.elements = elements; }};
}

/// With the moves that belong to it: wide accesses, and a block that is not left small.
std::vector<Plan> plans_for(const Subject &subject, const Elements &elements) {
  Plan plan{move_for(subject, elements)};
  if (elements.adjacent)
    for (const Plan &aligned : propose_alignment(subject)) append(plan, aligned);
  std::vector<Plan> plans;
  const Dim3 &block = subject.main_launch().geometry.block;
  if (rank_of(block) == 1)
    if (const auto larger =
            block_move(subject, {std::min(256 * elements.count, max_block_threads), 1, 1});
        larger && larger->move_class == MoveClass::exact)
      plans.push_back(combine(plan, {*larger}));
  if (elements.block_for(block)) plans.push_back(plan);
  return plans;
}

bool holds(const Span &outer, const Span &inner) {
  return outer.file == inner.file && outer.begin <= inner.begin && inner.end <= outer.end;
}

/// Moves the later lines of a quotation to where its first now stands.
std::string indented(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::string_view line : lines_of(trim(text))) {
    if (result.empty()) {
      result = line;
      continue;
    }
    result += '\n';
    if (!trim(line).empty())
      result +=
          fmt::format("{}{}", to, line.starts_with(from) ? line.substr(from.size()) : trim(line));
  }
  return result;
}

std::optional<std::string> spell(const Subject &subject, const Lockstep &lockstep,
                                 const Edits &others, const std::string &indent) {
  const std::string step = indents_of(subject).step;
  std::string text;
  std::set<const Edit *> placed;
  for (const Phrase &phrase : lockstep.phrases) {
    text += replaced(replaced(phrase.lead, "\t", step), "\n", "\n" + indent);
    if (!phrase.source) continue;
    Edits edits = phrase.edits;
    const auto is_taken_out = [&](const Edit &edit) {
      return std::ranges::any_of(phrase.edits, [&](const Edit &own) {
        return own.text.empty() && holds(own.span, edit.span);
      });
    };
    for (const Edit &edit : others)
      if (holds(*phrase.source, edit.span) && !is_taken_out(edit)) {
        edits.push_back(edit);
        placed.insert(&edit);
      }
    if (overlap(edits)) return std::nullopt;
    text += indented(text_with_edits(subject.texts, *phrase.source, edits),
                     indent_at(subject.texts.at(phrase.source->file), phrase.source->end),
                     std::string(indent_at(text, text.size())));
  }
  const bool whole = std::ranges::all_of(others, [&](const Edit &edit) {
    return placed.contains(&edit) || !holds(subject.source.body, edit.span);
  });
  return whole ? std::optional(text) : std::nullopt;
}

} // namespace

std::optional<Dim3> Elements::block_for(Dim3 block) const {
  if (block[dimension] % count != 0) return std::nullopt;
  block[dimension] /= count;
  // Apart from neighbours, a warp must still span whole sectors.
  const bool narrow = dimension == 0 && !adjacent && block[0] < warp / 2;
  return narrow || volume(block) < warp ? std::nullopt : std::optional(block);
}

std::optional<std::string> elements_text(const Subject &subject, const Rewrite &rewrite) {
  const Elements &elements = *rewrite.elements;
  const Lockstep &lockstep = *lockstep_in(subject, elements.dimension);
  const std::string indent = indents_of(subject).body;
  // New statements would name the variables as they were.
  if (!rewrite.statements.empty() || !rewrite.needs.empty() || !rewrite.demoted.empty())
    return std::nullopt;
  const auto body = spell(subject, lockstep, rewrite.edits, indent);
  if (!body) return std::nullopt;
  return fmt::format(
      fmt::runtime("\n{0}// One thread does the work of {count}, statement by statement."
                   "\n{0}constexpr int {N} = {count};"
                   "\n#define {each}({e}) _Pragma(\"unroll\") for (int {e} = 0; {e} < {N}; ++{e})"
                   "\n{0}unsigned {thread}[{N}];"
                   "\n{0}{each}({e}) {thread}[{e}] = " +
                   std::string(elements.adjacent ? "{N} * threadIdx.{d} + {e};"
                                                 : "threadIdx.{d} + {e} * blockDim.{d};") +
                   "{body}\n#undef {each}"),
      indent, fmt::arg("count", elements.count), fmt::arg("N", lockstep.count),
      fmt::arg("each", lockstep.each), fmt::arg("e", lockstep.element),
      fmt::arg("thread", lockstep.thread), fmt::arg("d", "xyz"[elements.dimension]),
      fmt::arg("body", *body));
}

std::vector<Plan> propose_elements(const Subject &subject) {
  if (!subject.owns_launches || subject.launches.empty() ||
      !subject.main_launch().block_is_steady() || subject.baseline.required_block)
    return {};
  std::vector<Plan> plans;
  for (const Elements &elements : {Elements{0, 4, true},
                                   {1, 4, false},
                                   {0, 4, false},
                                   {1, 2, false},
                                   {0, 2, true},
                                   {0, 2, false},
                                   {0, 8, true},
                                   {1, 8, false}})
    if (lockstep_in(subject, elements.dimension) != nullptr)
      append(plans, plans_for(subject, elements));
  return plans;
}

} // namespace spillway
