// Keeps a variable in shared memory, with the thread as its last index: a wave's lanes then take
// neighbouring words whatever the other indices are, and no access has a bank conflict.
//
//   float w[4];  ...  w[i]        becomes        __shared__ volatile float w[4][256];  ...
//   w[i][slot]
#include "analysis/work.h"
#include "moves/guard.h"
#include "moves/statements.h"

#include <fmt/format.h>

namespace spillway {
namespace {

int64_t words_of(const LocalValue &value) {
  return std::max<int64_t>(value.elements, 1) * value.bytes / 4;
}

bool can_be_demoted(const Subject &subject, const Body &body, const LocalValue &value) {
  if (!value.declarator || !value.declarator->own_statement || !value.uses_editable ||
      (value.bytes != 4 && value.bytes != 8) || (value.is_const && !value.const_word) ||
      (value.declarator->starts_as_zeros && value.dimensions > 1))
    return false;
  return subject.language != Language::opencl ||
         body.steps[value.step].parent < 0; // `__local` stands nowhere else
}

/// The accesses that a thread would make for each word, with the trips of the loops around them.
double traffic_of(const Subject &subject, const Routine &kernel, const LocalValue &value) {
  const auto runs_of = [&](int step) {
    double runs = 1;
    for (; step >= 0; step = kernel.body.steps[step].parent)
      if (const CrowdedLoop *loop = loop_of(subject, kernel, kernel.body.steps[step]))
        runs *= loop->trips ? static_cast<double>(*loop->trips) : usual_trips;
    return runs;
  };
  double accesses = runs_of(value.step);
  for (const VariableUse &use : value.uses) accesses += runs_of(use.step);
  return accesses / static_cast<double>(std::max<int64_t>(value.elements, 1));
}

int registers_held(const Subject &subject, const LocalValue &value) {
  int most = 0;
  for (const Holder &holder : subject.crowding.holders)
    if (is_held(holder, value)) most = std::max(most, holder.registers);
  return static_cast<int>(std::min<int64_t>(most, words_of(value)));
}

class DemotionWriter {
public:
  DemotionWriter(const Subject &subject, const Rewrite &rewrite)
      : subject_(subject), rewrite_(rewrite), values_(subject.routines[0].body.values),
        block_(*rewrite.demotion_block), slot_(unused_name(subject.texts, "slot")),
        columns_(unused_name(subject.texts, "columns")) {}

  Edits write() {
    open_kernel();
    for (int number : rewrite_.demoted) {
      for (const VariableUse &use : values_[number].uses)
        if (const Edit index{use.span->after(), "[" + slot_ + "]"}; !contains(edits_, index))
          edits_.push_back(index);
    }
    for (int number : rewrite_.demoted) declare(values_[number]);
    return edits_;
  }

private:
  bool opencl() const { return subject_.language == Language::opencl; }

  bool follows_a_macro() const {
    return rewrite_.demotes_by_own_bound && !is_literal(*subject_.source.written_threads);
  }
  int row(int64_t threads) const {
    return row_threads(subject_.target->vendor(), static_cast<int>(threads));
  }

  void open_kernel() {
    Strings lines{"// Some variables are kept in shared memory, a column for each thread, to free "
                  "registers."};
    if (follows_a_macro())
      lines.push_back(fmt::format("enum {{ {0} = (({1}) + {2}) / {3} * {3} }};", columns_,
                                  *subject_.source.written_threads, row(1) - 1, row(1)));
    // A cap by count takes the place of the bounds that would have refused a larger block.
    if (!rewrite_.demotes_by_own_bound ||
        (rewrite_.cap_form == CapForm::by_count && subject_.target->vendor() == Vendor::nvidia))
      lines.push_back(fmt::format(
          "if ({} > {}) {}",
          opencl() ? "get_local_size(0) * get_local_size(1) * get_local_size(2)"
                   : "blockDim.x * blockDim.y * blockDim.z",
          follows_a_macro() ? columns_ : std::to_string(volume(block_)), trap_statement(subject_)));
    lines.push_back(fmt::format(
        "const unsigned {} = {};", slot_,
        opencl() ? "get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * "
                   "get_local_id(2))"
                 : "threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)"));
    const Span &body = subject_.source.body;
    const std::string indent = "\n" + indents_of(subject_).body;
    edits_.push_back(
        {{body.file, body.begin + 1, body.begin + 1, body.line}, indent + join(lines, indent)});
  }

  std::string shared_type(const LocalValue &value) const {
    const Edits no_const = value.const_word ? Edits{{*value.const_word, ""}} : Edits{};
    return (opencl() ? "__local volatile " : "__shared__ volatile ") +
           text_with_edits(subject_.texts, value.declarator->type, no_const);
  }

  /// A statement that declares several is cut at the commas beside the demoted ones.
  void declare(const LocalValue &value) {
    const LocalValue::Declarator &parts = *value.declarator;
    edits_.push_back(parts.comma_before ? Edit{*parts.comma_before, "; " + shared_type(value)}
                                        : Edit{parts.type, shared_type(value)});
    const bool next_is_demoted = std::ranges::any_of(rewrite_.demoted, [&](int other) {
      return values_[other].declarator->comma_before == parts.comma_after;
    });
    if (parts.comma_after && !next_is_demoted)
      edits_.push_back({*parts.comma_after, "; " + text_with_edits(subject_.texts, parts.type)});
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
               unused_name(subject_.texts, "row"), value.name, slot_)});
  }

  const Subject &subject_;
  const Rewrite &rewrite_;
  const std::vector<LocalValue> &values_;
  Dim3 block_;
  std::string slot_;
  std::string columns_;
  Edits edits_;
};

/// What every device that may build the source has.
int most_static_bytes(const Subject &subject) {
  if (subject.for_one_build) return INT_MAX;
  return (subject.language == Language::opencl ? 32 : 48) << 10;
}

} // namespace

Plan demotion(const Subject &subject, const Plan &plan, const Room &room, int registers) {
  if (subject.routines.empty() || subject.source.body.file.empty()) return {};
  const bool within_bound = volume(room.block) >= subject.baseline.max_threads.value_or(INT_MAX);
  const bool by_own_bound = within_bound && subject.source.written_threads;
  const bool is_exact = by_own_bound || (within_bound && subject.for_one_build);
  if (!is_exact &&
      (!subject.declared_block || volume(*subject.declared_block) > volume(room.block)))
    return {};
  const Routine &kernel = subject.routines[0];
  std::vector<std::pair<double, int>> ranked;
  for (int number = 0; const LocalValue &value : kernel.body.values) {
    // A `const` that is taken off its statement would meet the edit of its type.
    const bool named = std::ranges::any_of(plan, [&](const Move &move) {
      return std::ranges::any_of(kernel.body.values, [&](const LocalValue &other) {
        return other.step == value.step && (&other == &value || value.is_const) &&
               (contains(move.names, other.name) || contains(move.retyped, other.name));
      });
    });
    const bool on_stack = registers_held(subject, value) <= 1 && value.elements > 1 &&
                          4 * words_of(value) <= subject.baseline.resources.stack_bytes;
    if (!named && can_be_demoted(subject, kernel.body, value) &&
        (on_stack || 2 * registers_held(subject, value) > words_of(value)))
      ranked.emplace_back(on_stack ? 0 : traffic_of(subject, kernel, value), number);
    ++number;
  }
  std::ranges::sort(ranked);
  int64_t rows =
      std::min(room.bytes, most_static_bytes(subject) - subject.baseline.resources.shared_bytes) /
      (4 * row_threads(subject.target->vendor(), static_cast<int>(volume(room.block))));
  Plan moves;
  for (const auto &[traffic, number] : ranked) {
    const LocalValue &value = kernel.body.values[number];
    if (words_of(value) > rows || (traffic > 0 && registers < 0))
      continue; // the slot's index takes one
    rows -= words_of(value);
    registers -= registers_held(subject, value);
    moves.push_back(
        {.kind = "demote",
         .slot = "demote",
         .description = fmt::format("keep `{}` (line {}) in shared memory", value.name, value.line),
         .place = value.declarator->name,
         .move_class = is_exact ? MoveClass::exact : MoveClass::assumed,
         .condition = is_exact ? "" : block_condition(volume(room.block)),
         .apply =
             [number, by_own_bound, block = room.block](Rewrite &rewrite) {
               rewrite.demotes_by_own_bound = by_own_bound;
               rewrite.demoted.insert(number);
               rewrite.demotion_block = block;
             },
         .retyped = {value.name}});
  }
  return moves;
}

Edits demotion_edits(const Subject &subject, const Rewrite &rewrite) {
  return rewrite.demoted.empty() ? Edits{} : DemotionWriter(subject, rewrite).write();
}

// ptxas before 13.0 does not know the pragma, and refuses it in a debug or a separate build.
std::string shared_spilling_text(const Subject &subject) {
  const char *toolchain =
      subject.by_nvcc
          ? "defined(__NVCC__) && __CUDACC_VER_MAJOR__ >= 13 && \\\n"
            "    !defined(__CUDACC_DEBUG__) && !defined(__CUDACC_RDC__) && !defined(__CUDACC_EWP__)"
          : "defined(__clang__) && CUDA_VERSION >= 13000 && \\\n"
            "    defined(__OPTIMIZE__) && !defined(__CLANG_RDC__)";
  const std::optional<std::string> &threads = subject.source.written_threads;
  return fmt::format(
      "\n#if {} && {}\n{}{}{}\n#endif", architecture_test(subject), toolchain,
      indents_of(subject).body,
      threads && !is_literal(*threads) ? fmt::format("if (({}) % 32 == 0) ", *threads) : "",
      R"(asm volatile(".pragma \"enable_smem_spilling\";");)");
}

Move shared_spilling(const Subject &subject) {
  return {.kind = "demote",
          .slot = "shared spilling",
          .description = "let ptxas spill to shared memory",
          .place = subject.source.name,
          .apply = [](Rewrite &rewrite) { rewrite.spills_to_shared = true; }};
}

} // namespace spillway
