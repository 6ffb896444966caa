// Vectors and structs are taken apart, so that one member's divergence does not spread to the rest.
// Variables and phis become stack slots, which the study promotes to values again.
#include "ir/lift_spirv.h"

#include "support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

namespace spillway {
namespace {

constexpr size_t most_bytes = 20 << 20; // inlining stops here
constexpr int deepest_call = 64;
constexpr int deepest_struct = 255; // SPIR-V's own limit
constexpr size_t most_scalars = 1 << 16;

const std::map<std::string, const char *, std::less<>> integer_ops{
    {"IAdd", "add"},
    {"ISub", "sub"},
    {"IMul", "mul"},
    {"UDiv", "udiv"},
    {"SDiv", "sdiv"},
    {"UMod", "urem"},
    {"SMod", "srem"},
    {"SRem", "srem"},
    {"ShiftLeftLogical", "shl"},
    {"ShiftRightLogical", "lshr"},
    {"ShiftRightArithmetic", "ashr"},
    {"BitwiseAnd", "and"},
    {"BitwiseOr", "or"},
    {"BitwiseXor", "xor"},
    {"LogicalAnd", "and"},
    {"LogicalOr", "or"},
    {"IEqual", "icmp eq"},
    {"INotEqual", "icmp ne"},
    {"LogicalEqual", "icmp eq"},
    {"LogicalNotEqual", "icmp ne"},
    {"ULessThan", "icmp ult"},
    {"SLessThan", "icmp slt"},
    {"ULessThanEqual", "icmp ule"},
    {"SLessThanEqual", "icmp sle"},
    {"UGreaterThan", "icmp ugt"},
    {"SGreaterThan", "icmp sgt"},
    {"UGreaterThanEqual", "icmp uge"},
    {"SGreaterThanEqual", "icmp sge"}};

/// The scalars of a value. For a pointer, the slots that it points to, or else the indices into
/// memory that made it.
struct Item {
  Strings parts;
  bool is_slots = false;
  std::string type; ///< of the value, or of what the slots hold
};

/// One call of a function.
struct Frame {
  int number = 0;
  int depth = 0;
  std::span<const SpirvInstruction> body;
  std::map<std::string, Item> items;
  std::map<std::string, Strings> phi_slots;
  Strings result_slots;
  std::string block;
};

class Lifter {
public:
  Lifter(const ShaderToLift &shader, Strings &metadata)
      : shader_(shader), module_(*shader.module), metadata_(metadata),
        scope_(add_metadata(
            R"(distinct !DISubprogram(name: "shader", unit: !0, spFlags: DISPFlagDefinition))")) {}

  std::string lift() {
    for (const SpirvInstruction &one : module_.instructions())
      if (one.op == "OpFunction")
        break;
      else
        add_global(one);
    inline_call(shader_.entry.function, {}, "", 0);
    return fmt::format("define void @{} () !dbg {} {{\n{}{}ret void\n}}\n",
                       quoted(shader_.entry.name), scope_, slots_, code_);
  }

private:
  static std::string quoted(const std::string &text) {
    std::string escaped;
    llvm::raw_string_ostream out(escaped);
    llvm::printEscapedString(text, out);
    return '"' + escaped + '"';
  }

  std::string add_metadata(std::string node) {
    metadata_.push_back(std::move(node));
    return fmt::format("!{}", metadata_.size() - 1);
  }

  void emit(const std::string &line) { code_ += line + "\n"; }

  void emit_at(const Location &place, const std::string &line) {
    if (place.line <= 0) return emit(line);
    std::string &scope = file_scopes_[place.file];
    if (scope.empty())
      scope = add_metadata(fmt::format(
          R"(!DILexicalBlockFile(scope: {}, file: !DIFile(filename: {}, directory: ""), discriminator: 0))",
          scope_, quoted(place.file)));
    emit(fmt::format("{}, !dbg !DILocation(line: {}, scope: {})", line, place.line, scope));
  }

  std::string value(const std::string &expression) {
    emit(fmt::format("%v{} = {}", ++names_, expression));
    return fmt::format("%v{}", names_);
  }

  std::string call(std::string_view name, const Strings &arguments = {}) {
    return value(fmt::format("call i64 (...) @ptx.{}({}{})", name, arguments.empty() ? "" : "i64 ",
                             join(arguments, ", i64 ")));
  }

  std::string binary(std::string_view op, const std::string &a, const std::string &b) {
    const std::string result = value(fmt::format("{} i64 {}, {}", op, a, b));
    return op.starts_with("icmp") ? value(fmt::format("zext i1 {} to i64", result)) : result;
  }

  std::string truth(const std::string &part) {
    return value(fmt::format("icmp ne i64 {}, 0", part));
  }

  /// An array or a matrix is one scalar, whose elements are not followed.
  size_t size_of(const std::string &type, int depth = 0) const {
    const SpirvInstruction &defined = module_[type];
    if (defined.op == "OpTypeVector")
      return std::clamp<int64_t>(parse_integer(defined[1]).value_or(1), 1, 16);
    size_t size = 0;
    for (const std::string &member : defined.op == "OpTypeStruct" ? defined.operands : Strings{}) {
      if (depth <= deepest_struct) size += size_of(member, depth + 1);
      if (depth > deepest_struct || size > most_scalars)
        throw InputError("a struct of the shader is nested more than {} deep, or has more than {} "
                         "members in all",
                         deepest_struct, most_scalars);
    }
    return std::max<size_t>(size, 1);
  }

  Strings new_slots(const std::string &type) {
    Strings slots(size_of(type));
    for (std::string &slot : slots)
      slots_ += (slot = fmt::format("%v{}", ++names_)) + " = alloca i64\n";
    return slots;
  }

  void store(const Strings &parts, const Strings &slots) {
    for (size_t i = 0; i < std::min(parts.size(), slots.size()); ++i)
      emit(fmt::format("store i64 {}, ptr {}", parts[i], slots[i]));
  }

  Strings load(Strings slots) {
    for (std::string &slot : slots) slot = value(fmt::format("load i64, ptr {}", slot));
    return slots;
  }

  const Item &item(const std::string &id) const {
    static const Item none;
    const auto own = frame_->items.find(id);
    if (own != frame_->items.end()) return own->second;
    const auto global = globals_.items.find(id);
    return global == globals_.items.end() ? none : global->second;
  }

  Strings parts_of(const std::string &id) const {
    return item(id).is_slots ? Strings{} : item(id).parts;
  }

  std::string part(const std::string &id, size_t i = 0) const {
    const Item &whole = item(id);
    return whole.parts.empty() || whole.is_slots ? "undef"
                                                 : whole.parts[std::min(i, whole.parts.size() - 1)];
  }

  /// LLVM's analyses see a 32-bit integer with its sign extended.
  std::string literal(int64_t number, const std::string &type) const {
    return std::to_string(module_[type][0] == "32" ? static_cast<int32_t>(number) : number);
  }

  std::string local_id(int dimension) {
    return shader_.block.at(dimension) == 1 ? "0" : call(fmt::format("tid.{}", "xyz"[dimension]));
  }

  std::string local_index() {
    std::string index = "0";
    for (int i = 2; i >= 0; --i)
      index = binary("add", binary("mul", index, std::to_string(shader_.block.at(i))), local_id(i));
    return index;
  }

  std::string builtin(const std::string &name, int dimension) {
    const std::string wave = std::to_string(shader_.wave_size);
    if (name == "LocalInvocationId") return local_id(dimension);
    if (name == "LocalInvocationIndex") return local_index();
    if (name == "SubgroupId") return binary("udiv", local_index(), wave);
    if (name == "SubgroupLocalInvocationId") return binary("urem", local_index(), wave);
    if (name == "SubgroupSize") return std::to_string(shader_.wave_size);
    if (name != "GlobalInvocationId") return call("pure");
    return binary("add", binary("mul", call("pure"), std::to_string(shader_.block.at(dimension))),
                  local_id(dimension));
  }

  Item variable(const SpirvInstruction &one) {
    if (!contains(std::array{"Function", "Private", "Input"}, one[1])) return {};
    const std::string &type = module_[one[0]][1];
    Item made{new_slots(type), true, type};
    Strings initial = parts_of(one[2]);
    if (const auto name = module_.decoration(one.result, "BuiltIn"))
      for (size_t i = 0; i < std::min<size_t>(made.parts.size(), 3); ++i)
        initial.push_back(builtin(*name, i));
    store(initial, made.parts);
    return made;
  }

  void add_global(SpirvInstruction one) {
    if (one.op == "OpSpecConstantOp" && one.operands.size() > 1) {
      one.op = "Op" + one[1];
      one.operands.erase(one.operands.begin() + 1);
    }
    if (!one.result.empty() && module_[one[0]].op.starts_with("OpType") &&
        !one.op.starts_with("OpType"))
      define(one);
  }

  /// Where a member starts among the scalars of its type, and the member's type.
  std::optional<std::pair<size_t, std::string>> member(const std::string &type,
                                                       std::optional<int64_t> index) const {
    const SpirvInstruction &defined = module_[type];
    if (!index || *index < 0) return std::nullopt;
    if (defined.op == "OpTypeVector" && static_cast<size_t>(*index) < size_of(type))
      return {{*index, defined[0]}};
    if (defined.op != "OpTypeStruct" || *index >= std::ssize(defined.operands)) return std::nullopt;
    size_t start = 0;
    for (int64_t i = 0; i < *index; ++i) start += size_of(defined[i]);
    return {{start, defined[*index]}};
  }

  /// Follows the operands from `first` on, which are ids in a pointer's chain and else numbers.
  std::optional<std::pair<size_t, std::string>>
  place_in(const Item &whole, const SpirvInstruction &one, size_t first) const {
    std::pair<size_t, std::string> place{0, whole.type};
    for (size_t i = first; i < one.operands.size(); ++i) {
      const auto next = member(place.second, one[i].starts_with('%')
                                                 ? module_.value_of(one[i])
                                                 : std::optional<int64_t>(parse_integer(one[i])));
      if (!next) return std::nullopt;
      place = {place.first + next->first, next->second};
    }
    return place.first + size_of(place.second) <= whole.parts.size() ? std::optional(place)
                                                                     : std::nullopt;
  }

  std::optional<Item> extract(const SpirvInstruction &one) const {
    const Item &whole = item(one[1]);
    const auto place = place_in(whole, one, 2);
    if (!place) return std::nullopt;
    const auto first = whole.parts.begin() + place->first;
    return Item{{first, first + size_of(place->second)}, whole.is_slots, place->second};
  }

  Strings insert(const SpirvInstruction &one) const {
    Strings parts = parts_of(one[2]);
    if (const auto place = place_in(item(one[2]), one, 3); place && !parts.empty())
      for (size_t i = 0; i < size_of(place->second); ++i) parts[place->first + i] = part(one[1], i);
    return parts;
  }

  Strings all_parts(const SpirvInstruction &one) const {
    Strings parts;
    for (size_t i = 1; i < one.operands.size(); ++i) append(parts, parts_of(one[i]));
    return parts;
  }

  Strings shuffle(const SpirvInstruction &one) const {
    const Strings both = all_parts(one);
    Strings parts;
    for (size_t i = 3; i < one.operands.size(); ++i) {
      const size_t index = parse_integer(one[i]).value_or(0);
      parts.push_back(index < both.size() ? both[index] : "undef");
    }
    return parts;
  }

  std::string component(const SpirvInstruction &one, size_t i, size_t size) {
    if (const auto number = module_.value_of(one.result)) return literal(*number, one[0]);
    if (const auto op = integer_ops.find(llvm::StringRef(one.op).substr(2));
        op != integer_ops.end())
      return binary(op->second, part(one[1], i), part(one[2], i));
    if (one.op == "OpConstantNull") return "0";
    if (one.op == "OpUndef") return "undef";
    if (one.op == "OpLogicalNot") return binary("xor", part(one[1], i), "1");
    if (one.op == "OpSelect")
      return value(fmt::format("select i1 {}, i64 {}, i64 {}", truth(part(one[1], i)),
                               part(one[2], i), part(one[3], i)));
    if (one.op.starts_with("OpAtomic") && one.op != "OpAtomicLoad") return call("atomic");
    if (one.op.starts_with("OpGroup") || one.op.starts_with("OpSubgroup")) return call("opaque");
    Strings inputs;
    for (size_t k = 1; k < one.operands.size(); ++k)
      append(inputs, size > 1 && one.op != "OpLoad" && parts_of(one[k]).size() == size
                         ? Strings{part(one[k], i)}
                         : parts_of(one[k]));
    return call("pure", inputs);
  }

  /// Nothing where it has to be worked out scalar by scalar.
  Strings rearranged(const SpirvInstruction &one) {
    if (one.op == "OpLoad" && item(one[1]).is_slots) return load(item(one[1]).parts);
    if (one.op == "OpPhi") return load(phi_slots(one));
    if (one.op == "OpCompositeExtract") return extract(one).value_or(Item{}).parts;
    if (one.op == "OpCompositeInsert") return insert(one);
    if (one.op == "OpVectorShuffle") return shuffle(one);
    if (one.op == "OpFunctionCall") return call_function(one);
    const bool passes_on = contains(std::array{"OpCompositeConstruct", "OpConstantComposite",
                                               "OpSpecConstantComposite", "OpCopyLogical",
                                               "OpUConvert", "OpSConvert", "OpBitcast"},
                                    one.op);
    return passes_on ? all_parts(one) : Strings{};
  }

  Item result_of(const SpirvInstruction &one) {
    if (one.op == "OpVariable") return variable(one);
    if (one.op == "OpCopyObject") return item(one[1]);
    if (one.op.ends_with("AccessChain"))
      return (item(one[1]).is_slots ? extract(one) : std::nullopt).value_or(Item{all_parts(one)});
    const size_t size = size_of(one[0]);
    Item made{rearranged(one), false, one[0]};
    if (made.parts.size() == size) return made;
    made.parts.clear();
    for (size_t i = 0; i < size; ++i) made.parts.push_back(component(one, i, size));
    return made;
  }

  void define(const SpirvInstruction &one) {
    Item made = result_of(one);
    frame_->items[one.result] = std::move(made);
  }

  const Strings &phi_slots(const SpirvInstruction &phi) {
    Strings &slots = frame_->phi_slots[phi.result];
    if (slots.empty()) slots = new_slots(phi[0]);
    return slots;
  }

  std::string label(const std::string &id) const {
    return fmt::format("b{}.{}", frame_->number, id.substr(id.empty() ? 0 : 1));
  }

  /// Gives the phis of a block what comes to them from the current one.
  std::string edge_to(const std::string &block) {
    for (const SpirvInstruction &one : module_.from(block)) {
      if (one.op != "OpPhi" && one.result != block && !one.op.ends_with("Line")) break;
      for (size_t i = 1; one.op == "OpPhi" && i < one.operands.size(); i += 2)
        if (one[i + 1] == frame_->block) store(parts_of(one[i]), phi_slots(one));
    }
    return "label %" + label(block);
  }

  void lift_switch(const SpirvInstruction &one) {
    std::string cases;
    for (size_t i = 2; i + 1 < one.operands.size(); i += 2)
      cases +=
          fmt::format(" i64 {}, {}", literal(parse_integer(one[i]).value_or(0), item(one[0]).type),
                      edge_to(one[i + 1]));
    emit_at(one.place,
            fmt::format("switch i64 {}, {} [{} ]", part(one[0]), edge_to(one[1]), cases));
  }

  void lift_step(const SpirvInstruction &one) {
    constexpr int workgroup_scope = 2;
    if (one.op == "OpLabel") {
      emit(label(frame_->block = one.result) + ":");
    } else if (one.op == "OpBranch") {
      emit("br " + edge_to(one[0]));
    } else if (one.op == "OpBranchConditional") {
      emit_at(one.place, fmt::format("br i1 {}, {}, {}", truth(part(one[0])), edge_to(one[1]),
                                     edge_to(one[2])));
    } else if (one.op == "OpSwitch") {
      lift_switch(one);
    } else if (one.op.starts_with("OpReturn")) {
      store(parts_of(one[0]), frame_->result_slots);
      emit(fmt::format("br label %end{}", frame_->number));
    } else if (one.op == "OpUnreachable") {
      emit("unreachable");
    } else if (one.op == "OpControlBarrier" && module_.value_of(one[0]) == workgroup_scope) {
      emit_at(one.place, fmt::format("%v{} = call i64 (...) @ptx.barrier()", ++names_));
    } else if (one.op == "OpStore" && item(one[0]).is_slots) {
      store(parts_of(one[1]), item(one[0]).parts);
    } else if (!one.result.empty() &&
               !contains(std::array{"OpFunction", "OpFunctionParameter"}, one.op)) {
      define(one);
    }
  }

  Strings call_function(const SpirvInstruction &one) {
    if (code_.size() > most_bytes || frame_->depth > deepest_call) return {};
    std::vector<Item> arguments;
    for (size_t i = 2; i < one.operands.size(); ++i) arguments.push_back(item(one[i]));
    return inline_call(one[1], arguments, one[0], frame_->depth + 1);
  }

  Strings inline_call(const std::string &function, std::span<const Item> arguments,
                      const std::string &type, int depth) {
    Frame frame{++names_, depth, module_.body_of(function), {}, {}, new_slots(type)};
    const auto first = std::ranges::find(frame.body, "OpLabel", &SpirvInstruction::op);
    if (first == frame.body.end()) return {};
    for (size_t next = 0; const SpirvInstruction &one : frame.body)
      if (one.op == "OpFunctionParameter" && next < arguments.size())
        frame.items[one.result] = arguments[next++];
    Frame *const caller = std::exchange(frame_, &frame);
    emit("br label %" + label(first->result));
    for (const SpirvInstruction &one : frame.body) lift_step(one);
    emit(fmt::format("end{}:", frame.number));
    frame_ = caller;
    return load(frame.result_slots);
  }

  const ShaderToLift &shader_;
  const Spirv &module_;
  Strings &metadata_;
  std::string scope_;
  std::map<std::string, std::string> file_scopes_;
  std::string slots_; ///< they must open the function
  std::string code_;
  int names_ = 0;
  Frame globals_;
  Frame *frame_ = &globals_;
};

} // namespace

std::string lift_spirv(const std::vector<ShaderToLift> &shaders) {
  Strings metadata{
      R"(distinct !DICompileUnit(language: DW_LANG_C, file: !DIFile(filename: "shader", directory: "")))",
      R"(!{i32 2, !"Debug Info Version", i32 3})"};
  std::string text = "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!1}\n";
  for (const char *name : {"pure", "opaque", "atomic", "barrier", "tid.x", "tid.y", "tid.z"})
    text += fmt::format("declare i64 @ptx.{}(...)\n", name);
  for (const ShaderToLift &shader : shaders) text += Lifter(shader, metadata).lift();
  for (size_t i = 0; i < metadata.size(); ++i) text += fmt::format("!{} = {}\n", i, metadata[i]);
  return text;
}

} // namespace spillway
