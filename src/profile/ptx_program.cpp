// Source: NVIDIA's Parallel Thread Execution ISA.
#include "profile/ptx_program.h"

#include "ir/ptx.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using llvm::StringRef;

bool is_any(std::string_view name, std::initializer_list<std::string_view> names) {
  return contains(names, name);
}

bool is_in_inline_assembly(std::string_view text, size_t offset) {
  constexpr size_t longest = 4096;
  const StringRef before = StringRef(text).take_front(offset).take_back(longest);
  const size_t mark = before.rfind(" inline asm");
  return mark != StringRef::npos && before.take_front(mark).ends_with("begin");
}

Space space_of(const PtxOperation &access) {
  for (const auto &[name, space] : {std::pair{"global", Space::global},
                                    {"shared", Space::shared},
                                    {"local", Space::stack},
                                    {"const", Space::constant},
                                    {"param", Space::none}})
    if (access.has(name)) return space;
  return Space::generic;
}

void describe_access(const PtxOperation &access, IrStep &step) {
  step.space = space_of(access);
  step.bytes = access.types().empty()
                   ? 0
                   : access.vector_length() * bits_of_type(access.types().front()) / 8;
  step.atomic = is_any(access.name(), {"atom", "red"});
  step.writes = step.atomic || access.name() == "st";
  step.is_volatile = access.has("volatile");
  step.is_retried = step.atomic && !access.has("cas") && !access.has("exch") &&
                    (step.bytes != 4 || contains(access.opcode.back(), 'f'));
  step.work = step.space == Space::none ? Work::other : Work::memory;
  step.slots = step.space == Space::none ? 0 : 1;
}

/// The lengths of ptxas's sequences on sm_90, roughly.
int slots_of(const PtxOperation &operation, Work work, int bits) {
  const std::string &name = operation.name();
  if (work == Work::integer && is_any(name, {"div", "rem"})) return bits == 64 ? 70 : 18;
  if (work == Work::integer && bits == 64 && is_any(name, {"mul", "mad"}))
    return operation.has("hi") ? 8 : 4;
  if (!is_any(name, {"div", "sqrt", "rcp"}) || operation.has("approx")) return 1;
  return operation.has("full") ? 3 : work == Work::doubles ? 16 : 9;
}

void describe_arithmetic(const PtxOperation &operation, IrStep &step) {
  const Strings types = operation.types();
  const bool floats = std::ranges::any_of(types, [](StringRef type) { return type.contains('f'); });
  step.work = operation.has("f64") ? Work::doubles : floats ? Work::floats : Work::integer;
  step.slots = slots_of(operation, step.work, bits_of_type(types.front()));
  if (floats && is_any(operation.name(), {"add", "sub", "mul", "div", "sqrt"})) step.flops = 1;
  if (floats && is_any(operation.name(), {"fma", "mad"})) step.flops = 2;
}

IrStep describe(const PtxOperation &operation, const Instruction &listed) {
  const std::string &name = operation.name();
  IrStep step{.locations = listed.locations};
  if (is_any(name, {"ld", "ldu", "st", "atom", "red"}))
    describe_access(operation, step);
  else if (is_any(name, {"tex", "tld4", "suld", "sust", "cp", "ldmatrix", "stmatrix"}))
    step.work = Work::memory;
  else if (is_any(name, {"bra", "brx", "call", "ret", "exit"}))
    step.work = Work::branch;
  else if (is_any(name, {"mov", "cvta"}))
    step.slots = 0;
  else if (!operation.types().empty() && !operation.has("sync") && name != "activemask")
    describe_arithmetic(operation, step);
  return step;
}

std::vector<IrStep> describe_async_copy(const PtxOperation &copy, const Instruction &listed) {
  IrStep store{.locations = listed.locations, .work = Work::memory, .space = Space::shared};
  store.bytes = static_cast<int>(parse_ptx_literal(copy.operands.at(2), 32).value_or(0));
  IrStep load = store;
  store.writes = true;
  load.space = Space::global;
  load.slots = 0;
  return {store, load};
}

/// `.shared .align 4 .b8 tile[4096];`, or `.global .f32 scale = 0f3F800000;`
std::optional<PtxVariable> read_variable(StringRef line) {
  const auto [head, initial] = line.split(';').first.split('=');
  const auto parts = match(
      R"((^|[ {(])\.(global|const|shared|local|param)[^.]*(\.align ([0-9]+))?.*\.([busf][0-9]+))"
      R"(( \.ptr.* \.align [0-9]+)?[[:blank:]]+([A-Za-z0-9_$]+)(\[([0-9]*)\])?)",
      head);
  if (parts.empty()) return std::nullopt;
  const int bytes = bits_of_type(parts[5]) / 8;
  return PtxVariable{"",
                     std::string(parts[2]),
                     std::string(parts[7]),
                     bytes,
                     parts[8].empty() ? 1
                                      : static_cast<uint64_t>(parse_integer(parts[9]).value_or(0)),
                     static_cast<int>(parse_integer(parts[4]).value_or(bytes)),
                     initial.empty() ? Strings{} : items_of(initial.trim())};
}

std::vector<PtxVariable> read_variables(std::string_view text) {
  std::vector<PtxVariable> variables;
  std::string function;
  for (const StringRef line : lines_of(text)) {
    if (line.starts_with(".section")) break;
    const StringRef code = line.split("//").first.trim();
    if (!code.starts_with(".") || code.starts_with(".loc\t") || code.starts_with(".reg")) continue;
    const auto head =
        match(R"(\.(entry|func) *(\([^)]*\))? *([A-Za-z0-9_$]+))", code.take_front(4096));
    if (!head.empty()) function = head[3];
    if (auto variable = read_variable(code)) {
      // A function's own are indented, or stand in its head.
      if (!head.empty() || llvm::isSpace(line[0])) variable->function = function;
      variables.push_back(std::move(*variable));
    }
  }
  return variables;
}

/// Of `.reg .b32 a, b<2>`.
Strings declared_registers(StringRef declaration) {
  constexpr int64_t most = 1024;
  Strings names;
  for (const StringRef item : llvm::split(declaration, ',')) {
    const auto parts = match("([%A-Za-z0-9_$]+)(<([0-9]+)>)?$", item.trim());
    if (parts.empty()) continue;
    if (parts[2].empty()) names.emplace_back(parts[1]);
    for (int i = 0; i < std::min<int64_t>(most, parse_integer(parts[3]).value_or(0)); ++i)
      names.push_back(fmt::format("{}{}", parts[1], i));
  }
  return names;
}

auto read_inner_names(StringRef text) {
  decltype(PtxProgram::inner_names) found;
  std::vector<std::pair<size_t, Strings>> open;
  for (size_t at = 0; at < text.size(); ++at) {
    const StringRef rest = text.drop_front(at);
    if (rest.starts_with("//") || rest.starts_with(".file")) {
      at += rest.split('\n').first.size();
    } else if (rest[0] == '{') {
      open.emplace_back(at, Strings{});
    } else if (rest[0] == '}' && !open.empty()) {
      for (const std::string &name : open.back().second) found[name][at] = open.back().first;
      open.pop_back();
    } else if (open.size() > 1 && rest.starts_with(".reg")) {
      append(open.back().second, declared_registers(rest.split(';').first));
    } else if (open.size() > 1 && rest[0] == ':') {
      open.back().second.emplace_back(text.slice(text.find_last_of(" \t\n{;", at) + 1, at));
    }
  }
  return found;
}

} // namespace

std::string PtxProgram::scoped(const std::string &name, size_t offset) const {
  if (const auto braces = inner_names.find(name); braces != inner_names.end())
    for (auto pair = braces->second.lower_bound(offset); pair != braces->second.end(); ++pair)
      if (pair->second <= offset) return fmt::format("{} {}", name, pair->second);
  return name;
}

PtxProgram::PtxProgram(std::string ptx, std::string symbol)
    : text(std::move(ptx)), kernel(std::move(symbol)), variables(read_variables(text)),
      inner_names(read_inner_names(text)) {
  const Disassembly all = parse_ptx(text, PtxOffsets::in_bytes);
  if (!all.contains(kernel)) throw InputError("the compiler's PTX does not have {}", kernel);
  for (Strings wanted{kernel}; !wanted.empty();) {
    const std::string function = std::move(wanted.back());
    wanted.pop_back();
    if (functions.contains(function)) continue;
    for (const Instruction &listed : all.at(function)) {
      PtxOperation &operation = functions[function].emplace_back(PtxOperation{
          PtxStatement(listed.text), listed.offset, is_in_inline_assembly(text, listed.offset)});
      if (!operation.label.empty()) continue;
      operation.step = steps.size();
      append(steps, operation.is_async_copy() ? describe_async_copy(operation, listed)
                                              : std::vector{describe(operation, listed)});
      for (const std::string &operand : operation.operands)
        if (all.contains(operand)) wanted.push_back(operand);
    }
  }
}

} // namespace spillway
