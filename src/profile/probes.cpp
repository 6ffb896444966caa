#include "profile/probes.h"

#include "runner/protocol.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <cstring>

namespace spillway {
namespace {

using llvm::StringRef;

constexpr size_t rows = 32;
constexpr size_t fields = sizeof(Counts) / sizeof(uint64_t);
constexpr size_t heat_words = 1 << AtomicHeat::index_bits;
constexpr size_t sketch_words = 1024;
constexpr size_t table_words = heat_words + sketch_words;

/// Without what would clash with the kernel's module: its head, its lines, and its own variable.
std::string functions_of(std::string_view library) {
  std::string text;
  for (const StringRef line : lines_of(library)) {
    if (line.trim().starts_with(".section")) break;
    if (match(R"(^[[:space:]]*\.(version|target|address_size|loc|file|extern)[[:space:]])", line)
            .empty())
      text += line.str() + "\n";
  }
  return text;
}

std::string with_insertions(const PtxProgram &program, std::string_view library,
                            Insertions insertions, size_t probes) {
  const std::string &text = program.text;
  insertions.emplace(
      text.find('\n', text.find(".address_size")),
      fmt::format("\n.visible .global .align 8 .b8 {}[{}];\n{}", counters_symbol,
                  (table_words * sizeof(uint64_t)) + (probes * rows * sizeof(Counts)),
                  functions_of(library)));
  return with_inserted(text, insertions);
}

Counts total_of(const std::vector<uint64_t> &counters, size_t probe) {
  Counts total;
  for (size_t row = 0; row < rows; ++row) {
    std::array<uint64_t, fields> words{};
    for (size_t i = 0; i < fields; ++i)
      words.at(i) = counters.at(table_words + (((probe * rows) + row) * fields) + i);
    total += std::bit_cast<Counts>(words);
  }
  return total;
}

std::string guard_of(const PtxOperation &op) {
  return op.predicate.empty() ? "" : fmt::format("@{} ", op.guard());
}

/// Declares `%spillway_on`, which says whether the lane's guard holds.
std::string with_guard_flag(const PtxOperation &op, const std::string &statements) {
  return fmt::format("{{\n\t.reg .b32 %spillway_on;\n\tmov.b32 %spillway_on, 0;\n"
                     "\t{}mov.b32 %spillway_on, 1;\n\t{}\n\t}}\n\t",
                     guard_of(op), statements);
}

// A shared address may be in 32 bits, and `cvt` takes a register that is wider than its type.
std::string access_probe(const PtxProgram &program, const PtxOperation &op, int place, int probe) {
  const IrStep &step = program.steps[op.step + place];
  const auto [base, distance] = op.address(place);
  const auto symbol = std::ranges::find(program.variables, base, &PtxVariable::name);
  const bool is_register = symbol == program.variables.end() && !parse_ptx_literal(base, 64);
  if (step.space == Space::constant)
    return with_guard_flag(
        op, fmt::format(".reg .b64 %spillway_at;\n\t{} %spillway_at, {};\n"
                        "\tcall spillway_constant, ({}, %spillway_on, %spillway_at);",
                        is_register && !base.starts_with("%rd") ? "cvt.u64.u32" : "mov.u64", base,
                        probe));
  const std::string space = step.space == Space::shared         ? "shared"
                            : step.space == Space::global       ? "global"
                            : symbol != program.variables.end() ? symbol->space
                                                                : "";
  return with_guard_flag(
      op, fmt::format(".reg .b64 %spillway_at;\n\t{} %spillway_at, {};\n"
                      "\tadd.s64 %spillway_at, %spillway_at, {};\n{}"
                      "\tcall spillway_access, ({}, %spillway_on, %spillway_at, {}, {});",
                      is_register && space == "shared" ? "cvt.u64.u32" : "mov.u64", base, distance,
                      space.empty() ? "" : "\tcvta." + space + ".u64 %spillway_at, %spillway_at;\n",
                      probe, step.served().bytes,
                      step.served().apart ? 2 : static_cast<int>(step.writes)));
}

/// In a loop with a call and an `atom`, ptxas lets lanes run ahead, and the warp stays in parts. If
/// nothing reads the result, this gives a `red` in its place, and makes a comment of the original.
std::string as_reduction(const std::vector<PtxOperation> &code, const PtxOperation &op) {
  const auto has = [&](const char *part) { return op.has(part); };
  if (op.name() != "atom" || op.is_inline_assembly ||
      std::ranges::any_of(std::array{"cas", "exch", "acquire", "acq_rel"}, has))
    return "";
  const auto names_result = [&](const std::string &operand) {
    return operand.find(op.operands.at(0)) != std::string::npos &&
           !match((op.operands.at(0) + "([^0-9]|$)").c_str(), operand).empty();
  };
  if (std::ranges::any_of(code, [&](const PtxOperation &other) {
        return std::ranges::count_if(other.operands, names_result) > (&other == &op ? 1 : 0);
      }))
    return "";
  return fmt::format("{}red.{} {}; // ", guard_of(op),
                     join({op.opcode.begin() + 1, op.opcode.end()}, "."),
                     join({op.operands.begin() + 1, op.operands.end()}, ", "));
}

bool leaves(const PtxOperation &op) {
  return contains(std::array{"bra", "brx", "ret", "exit", "trap"}, op.name());
}

bool is_counted_access(const IrStep &step) {
  return step.space == Space::constant || step.space == Space::global ||
         step.space == Space::shared || step.space == Space::generic;
}

std::string clock_read(const std::string &guard, bool entering) {
  return fmt::format("{0}mov.u64 %spillway_now, %clock64;\n"
                     "\t{0}{1}.s64 %spillway_inside, %spillway_inside, %spillway_now;\n\t",
                     guard, entering ? "sub" : "add");
}

/// A label stands where the statement after it does.
std::vector<bool> sides_of(const PtxProgram &program, const auto &is_inside) {
  const std::vector<PtxOperation> &code = program.functions.at(program.kernel);
  std::vector<bool> inside(code.size());
  for (size_t i = 1; i < code.size(); ++i)
    inside[i] = code[i].step < 0 ? inside[i - 1]
                                 : is_inside(program.steps[code[i].step]).value_or(inside[i - 1]);
  for (size_t i = code.size() - 1; i-- > 1;)
    if (code[i].step < 0) inside[i] = inside[i + 1];
  return inside;
}

} // namespace

std::string with_inserted(std::string_view text, const Insertions &insertions) {
  std::string result;
  size_t done = 0;
  for (const auto &[offset, addition] : insertions) {
    result.append(text, done, offset - done).append(addition);
    done = offset;
  }
  return result.append(text, done);
}

CountingProbes::CountingProbes(const PtxProgram &program, std::string_view library)
    : block_probes_(program.steps.size()), own_probes_(program.steps.size(), -1) {
  Insertions insertions;
  int probes = 0;
  for (const auto &[name, code] : program.functions)
    for (int block = -1; const PtxOperation &op : code) {
      if (!op.label.empty()) {
        block = -1;
        continue;
      }
      if (block < 0)
        insertions.emplace(op.offset,
                           fmt::format("call spillway_block, ({});\n\t", block = probes++));
      for (int place = 0; place < op.steps(); ++place) {
        block_probes_[op.step + place] = block;
        if (const IrStep &step = program.steps[op.step + place];
            is_counted_access(step) && step.served().bytes > 0 && !op.address().first.empty())
          insertions.emplace(
              op.offset, access_probe(program, op, place, own_probes_[op.step + place] = probes++));
      }
      insertions.emplace(op.offset, as_reduction(code, op));
      if (leaves(op) && !op.predicate.empty())
        insertions.emplace(
            op.offset, with_guard_flag(op, fmt::format("call spillway_branch, ({}, %spillway_on);",
                                                       own_probes_[op.step] = probes++)));
      if (leaves(op)) block = -1;
    }
  ptx = with_insertions(program, library, std::move(insertions), probes);
}

std::vector<Counts> CountingProbes::counts_from(const std::vector<uint64_t> &counters) const {
  std::vector<Counts> counts;
  for (size_t step = 0; step < block_probes_.size(); ++step) {
    counts.push_back(total_of(counters, block_probes_[step]));
    if (own_probes_[step] >= 0) counts.back() += total_of(counters, own_probes_[step]);
  }
  return counts;
}

std::optional<std::string>
with_timing_probes(const PtxProgram &program, std::string_view library,
                   const std::function<std::optional<bool>(const IrStep &)> &is_inside) {
  const std::vector<PtxOperation> &code = program.functions.at(program.kernel);
  const std::vector<bool> inside = sides_of(program, is_inside);
  if (!contains(inside, true)) return std::nullopt;
  std::map<std::string, bool> at_label;
  for (size_t i = 0; i < code.size(); ++i)
    at_label[program.scoped(code[i].label, code[i].offset)] = inside[i];
  Insertions insertions{{program.text.rfind("\n{", code[0].offset) + 2,
                         "\n\t.reg .b64 %spillway_inside, %spillway_start, %spillway_now;\n"
                         "\tmov.u64 %spillway_inside, 0;\n\tmov.u64 %spillway_start, %clock64;"}};
  for (size_t i = 1; i < code.size(); ++i) {
    const PtxOperation &op = code[i];
    std::string text = inside[i] != inside[i - 1] ? clock_read("", inside[i]) : "";
    const bool ends = op.step >= 0 && (op.name() == "ret" || op.name() == "exit");
    const bool jumps = op.step >= 0 && op.name() == "bra";
    if ((ends || jumps) &&
        inside[i] != (jumps && at_label[program.scoped(op.operands.at(0), op.offset)]))
      text += clock_read(guard_of(op), !inside[i]);
    if (ends)
      text += fmt::format("mov.u64 %spillway_now, %clock64;\n"
                          "\tsub.s64 %spillway_now, %spillway_now, %spillway_start;\n"
                          "\t{}call spillway_times, (%spillway_inside, %spillway_now);\n\t",
                          guard_of(op));
    insertions.emplace(op.offset, text);
  }
  return with_insertions(program, library, std::move(insertions), 1);
}

AtomicHeat atomics_from(const std::vector<uint64_t> &counters) {
  AtomicHeat heat;
  std::ranges::copy(std::span(counters).first(heat_words), heat.turns.begin());
  return heat;
}

// Flajolet, Fusy, Gandouet and Meunier, "HyperLogLog" (2007).
double distinct_sectors_from(const std::vector<uint64_t> &counters) {
  constexpr double size = sketch_words;
  const auto ranks = std::span(counters).subspan(heat_words, sketch_words);
  double sum = 0;
  for (const uint64_t rank : ranks) sum += std::ldexp(1, -static_cast<int>(rank));
  const double estimate = 0.7213 / (1 + (1.079 / size)) * size * size / sum;
  const double empty = std::ranges::count(ranks, 0);
  return estimate < 2.5 * size && empty > 0 ? size * std::log(size / empty) : estimate;
}

double share_from(const std::vector<uint64_t> &counters) {
  const Counts cycles = total_of(counters, 0);
  return static_cast<double>(cycles.waves) / std::max<double>(1, cycles.lanes);
}

} // namespace spillway
