// Keeps a variable in shared memory, with the thread as its last index: a wave's lanes then take
// neighbouring words whatever the other indices are, and no access has a bank conflict.
//
//   float w[4];                   becomes        __shared__ volatile float w[4][256];
//   w[i]                                         w[i][slot]
#include "moves/kernel/demote.h"

#include "analysis/work.h"
#include "moves/hints/register_cap.h"
#include "moves/launch/guard.h"
#include "moves/statements.h"

namespace spillway {
namespace {

int64_t words_of(const LocalValue &value) {
  return std::max<int64_t>(value.elements, 1) * value.bytes / 4;
}

bool can_be_demoted(const Evidence &evidence, const Body &body, const LocalValue &value) {
  if (!value.declarator || !value.declarator->own_statement || !value.uses_editable ||
      (value.bytes != 4 && value.bytes != 8) || (value.is_const && !value.const_word) ||
      (value.declarator->starts_as_zeros && value.dimensions > 1))
    return false;
  return evidence.language != Language::opencl ||
         body.statements[value.statement].parent < 0; // `__local` stands nowhere else
}

/// The accesses that a thread would make for each word, with the trips of the loops around them.
double traffic_of(const Evidence &evidence, const Routine &kernel, const LocalValue &value) {
  const auto runs_of = [&](int statement) {
    double runs = 1;
    for (; statement >= 0; statement = kernel.body.statements[statement].parent)
      if (const LoopPressure *loop = loop_of(evidence, kernel, kernel.body.statements[statement]))
        runs *= loop->trips ? static_cast<double>(*loop->trips) : usual_trips;
    return runs;
  };
  double accesses = runs_of(value.statement);
  for (const VariableUse &use : value.uses) accesses += runs_of(use.statement);
  return accesses / static_cast<double>(std::max<int64_t>(value.elements, 1));
}

int registers_held(const Evidence &evidence, const LocalValue &value) {
  int most = 0;
  for (const Holder &holder : evidence.pressure.holders)
    if (is_held(holder, value)) most = std::max(most, holder.registers);
  return static_cast<int>(std::min<int64_t>(most, words_of(value)));
}

class DemotionWriter {
public:
  DemotionWriter(const Draft &draft, std::vector<const LocalValue *> values)
      : evidence_(draft.evidence), texts_(draft.model().texts), kernel_(draft.kernel()),
        request_(draft.request), values_(std::move(values)), block_(*request_.demotion_block),
        slot_(unused_name(texts_, "slot")), columns_(unused_name(texts_, "columns")) {}

  Edits write() {
    open_kernel();
    for (const LocalValue *value : values_)
      for (const VariableUse &use : value->uses)
        if (const Edit index{use.span->after(), "[" + slot_ + "]"}; !contains(edits_, index))
          edits_.push_back(index);
    for (const LocalValue *value : values_) declare(*value);
    return edits_;
  }

private:
  bool follows_a_macro() const {
    return request_.demotes_by_own_bound && !is_literal(*evidence_.source.written_threads);
  }
  int row(int64_t threads) const {
    return row_threads(evidence_.target->vendor(), static_cast<int>(threads));
  }

  void open_kernel() {
    Strings lines{"// Some variables are kept in shared memory, a column for each thread, to free "
                  "registers."};
    if (follows_a_macro())
      lines.push_back(fmt::format("enum {{ {0} = (({1}) + {2}) / {3} * {3} }};", columns_,
                                  *evidence_.source.written_threads, row(1) - 1, row(1)));
    // A cap by count takes the place of the bounds that would have refused a larger block.
    if (!request_.demotes_by_own_bound ||
        (request_.cap_form == CapForm::by_count && evidence_.target->vendor() == Vendor::nvidia))
      lines.push_back(fmt::format("if ({} > {}) {}", evidence_.dialect().threads_in_block,
                                  follows_a_macro() ? columns_ : std::to_string(volume(block_)),
                                  evidence_.dialect().trap));
    lines.push_back(
        fmt::format("const unsigned {} = {};", slot_, evidence_.dialect().thread_in_block));
    const Span &body = kernel_.body;
    const std::string indent = "\n" + Formatting(texts_, kernel_).body;
    edits_.push_back(
        {{body.file, body.begin + 1, body.begin + 1, body.line}, indent + join(lines, indent)});
  }

  std::string shared_type(const LocalValue &value) const {
    const Edits no_const = value.const_word ? Edits{{*value.const_word, ""}} : Edits{};
    return fmt::format("{} volatile ", evidence_.dialect().shared) +
           text_with_edits(texts_, value.declarator->type, no_const);
  }

  /// A statement that declares several is cut at the commas beside the demoted ones.
  void declare(const LocalValue &value) {
    const LocalValue::Declarator &parts = *value.declarator;
    edits_.push_back(parts.comma_before ? Edit{*parts.comma_before, "; " + shared_type(value)}
                                        : Edit{parts.type, shared_type(value)});
    const bool next_is_demoted = std::ranges::any_of(values_, [&](const LocalValue *other) {
      return other->declarator->comma_before == parts.comma_after;
    });
    if (parts.comma_after && !next_is_demoted)
      edits_.push_back({*parts.comma_after, "; " + text_with_edits(texts_, parts.type)});
    std::string rest =
        fmt::format("[{}]", follows_a_macro() ? columns_ : std::to_string(row(volume(block_))));
    if (parts.initialiser)
      rest += parts.starts_as_zeros ? ";" : fmt::format("; {}[{}]", value.name, slot_);
    edits_.push_back({parts.name.after(), rest});
    if (parts.starts_as_zeros)
      edits_.push_back(
          {*parts.initialiser,
           fmt::format(
               "for (unsigned {0} = 0; {0} < sizeof {1} / sizeof {1}[0]; {0}++) {1}[{0}][{2}] = 0",
               unused_name(texts_, "row"), value.name, slot_)});
  }

  const Evidence &evidence_;
  const FileTexts &texts_;
  const SourceKernel &kernel_;
  const LaunchRequest &request_;
  std::vector<const LocalValue *> values_;
  Dim3 block_;
  std::string slot_;
  std::string columns_;
  Edits edits_;
};

int most_static_bytes(const Evidence &evidence) {
  return evidence.for_one_build ? INT_MAX : evidence.dialect().static_shared_bytes;
}

/// A `const` that is taken off its statement would meet the edit of its type.
bool is_named_by(const Schedule &schedule, const Body &body, const LocalValue &value) {
  return std::ranges::any_of(schedule, [&](const Step &step) {
    return std::ranges::any_of(body.values, [&](const LocalValue &other) {
      return other.statement == value.statement && (&other == &value || value.is_const) &&
             (step.anchor == other.place || contains(step.places, other.place));
    });
  });
}

void apply(Draft &draft, Steps steps) {
  std::vector<const LocalValue *> values;
  for (const Step &step : steps) {
    const auto [routine, value] = find_value(draft, step.place(), 0);
    if (!can_be_demoted(draft.evidence, routine.body, value))
      throw Refusal("not every use of `{}` can be edited any longer", value.name);
    draft.redeclares(value);
    draft.private_arrays.push_back(value.name);
    values.push_back(&value);
  }
  std::ranges::sort(values); // as they are declared
  const std::vector<int64_t> &numbers = steps.back().parameters;
  draft.request.demotion_block = {numbers.at(0), numbers.at(1), numbers.at(2)};
  draft.request.demotes_by_own_bound = numbers.at(3) == 1;
  draft.edit(DemotionWriter(draft, values).write());
}

} // namespace

Schedule demotion(const Evidence &evidence, const Schedule &beside, const Room &room,
                  int registers) {
  if (evidence.routines.empty() || evidence.source.body.file.empty() ||
      evidence.dialect().shared.empty())
    return {};
  const bool within_bound = volume(room.block) >= evidence.baseline.max_threads.value_or(INT_MAX);
  const bool by_own_bound = within_bound && evidence.source.written_threads;
  const bool is_exact = by_own_bound || (within_bound && evidence.for_one_build);
  if (!is_exact &&
      (!evidence.declared_block || volume(*evidence.declared_block) > volume(room.block)))
    return {};
  const Routine &kernel = evidence.routines[0];
  std::vector<std::pair<double, int>> ranked;
  for (int number = 0; const LocalValue &value : kernel.body.values) {
    const bool on_stack = registers_held(evidence, value) <= 1 && value.elements > 1 &&
                          4 * words_of(value) <= evidence.baseline.resources.stack_bytes;
    if (!is_named_by(beside, kernel.body, value) && can_be_demoted(evidence, kernel.body, value) &&
        (on_stack || 2 * registers_held(evidence, value) > words_of(value)))
      ranked.emplace_back(on_stack ? 0 : traffic_of(evidence, kernel, value), number);
    ++number;
  }
  std::ranges::sort(ranked);
  int64_t rows =
      std::min(room.bytes, most_static_bytes(evidence) - evidence.baseline.resources.shared_bytes) /
      (4 * row_threads(evidence.target->vendor(), static_cast<int>(volume(room.block))));
  Schedule steps;
  for (const auto &[traffic, number] : ranked) {
    const LocalValue &value = kernel.body.values[number];
    if (words_of(value) > rows || (traffic > 0 && registers < 0))
      continue; // the slot's index takes one
    rows -= words_of(value);
    registers -= registers_held(evidence, value);
    steps.push_back(
        {.move = &moves::demote,
         .anchor = *evidence.source.name,
         .parameters = {room.block[0], room.block[1], room.block[2], by_own_bound ? 1 : 0},
         .places = {value.place},
         .description = fmt::format("keep `{}` (line {}) in shared memory", value.name, value.line),
         .move_class = is_exact ? MoveClass::exact : MoveClass::assumed,
         .condition = is_exact ? "" : block_condition(volume(room.block))});
  }
  return steps;
}

const Move moves::demote{.name = "demote", .phase = Phase::pressure, .apply = apply};

} // namespace spillway
