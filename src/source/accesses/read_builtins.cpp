// What the analysis knows by name: of CUDA, its cooperative groups and CUB, and of OpenCL.
#include "source/accesses/access_reader.h"
#include "source/other_builds.h"

#include <clang/AST/DeclTemplate.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

std::optional<Coordinate> builtin_named(StringRef name) {
  const auto *const found = std::ranges::find(builtin_names, name);
  if (found == builtin_names.end()) return std::nullopt;
  return static_cast<Coordinate>(found - builtin_names.begin());
}

/// An index over all dimensions, and how many there are.
std::pair<Polynomial, Polynomial> linear(Coordinate index, Coordinate size,
                                         const std::array<bool, 3> &is_flat) {
  Polynomial rank;
  Polynomial count = 1;
  for (int d = 0; d < 3; ++d) {
    if (is_flat.at(d)) continue;
    rank = rank + (count * Symbols::of(index, d));
    count = count * Symbols::of(size, d);
  }
  return {rank, count};
}

std::string class_of(const Expr &object) {
  const CXXRecordDecl *record = object.getType()->getAsCXXRecordDecl();
  return record != nullptr ? record->getNameAsString() : "";
}

bool is_in(const Decl &declared, StringRef space) {
  for (const DeclContext *outer = declared.getDeclContext(); outer != nullptr;
       outer = outer->getParent())
    if (const auto *named = dyn_cast<NamespaceDecl>(outer);
        named != nullptr && named->getName() == space)
      return true;
  return false;
}

} // namespace

std::optional<AccessReader::Value> AccessReader::query(const Expr &node) {
  if (const std::string name = launch_builtin(node); !name.empty()) {
    const std::string whole = name.substr(0, name.size() - 2);
    return Value{record(Access::query, node, whole).value =
                     Symbols::of(*builtin_named(whole), name.back() - 'x')};
  }
  // Clang's are objects that convert to `dim3` and `uint3`.
  const auto *conversion = dyn_cast<CXXMemberCallExpr>(&node);
  const VarDecl *variable =
      conversion != nullptr ? variable_named(conversion->getImplicitObjectArgument()) : nullptr;
  const auto builtin = variable != nullptr && !ast_.place(variable->getLocation())
                           ? builtin_named(variable->getName())
                           : std::nullopt;
  if (!builtin) return std::nullopt;
  record(Access::query, node, variable->getNameAsString());
  return Value{Symbols::of(*builtin, 0), Symbols::of(*builtin, 1), Symbols::of(*builtin, 2)};
}

std::optional<AccessReader::Value> AccessReader::builtin_call(const CallExpr &node,
                                                              const FunctionDecl &callee) {
  const std::string name = callee.getNameAsString();
  if (is_in(callee, "cooperative_groups")) return group_call(node, callee);
  if (const auto *member = dyn_cast<CXXMemberCallExpr>(&node);
      member != nullptr && class_of(*member->getImplicitObjectArgument()) == "BlockReduce")
    return block_reduction(node, name);
  if (name == "__syncthreads" || name == "barrier" || name == "work_group_barrier")
    return barrier(node);
  if (!match("^__(shfl|ballot|any|all|match_|reduce_|syncwarp|syncthreads_|activemask)", name)
           .empty())
    return collective(node, name);
  if (!match("^atom(ic[A-Z][A-Za-z]*|(ic)?_(add|sub|min|max|and|or|xor|inc|dec|(cmp)?xchg))$", name)
           .empty())
    return atomic(node, name);
  if (!match("^__ld(g|ca|cg|cs|lu)$", name).empty())
    return load(number(*node.getArg(0)), node.getType(), node);
  if (name == "__builtin_assume") return Value{};
  if (name == "__builtin_expect" || name == "__builtin_assume_aligned")
    return value(*node.getArg(0));
  if (auto asked = work_item_call(node, name)) return asked;
  if (context_.getLangOpts().OpenCL && name.starts_with("get_"))
    return opaque(node, fmt::format("a call of `{}`", name), node.getType());
  return arithmetic_call(node, name);
}

std::optional<AccessReader::Value> AccessReader::work_item_call(const CallExpr &node,
                                                                const std::string &name) {
  const auto dimension = context_.getLangOpts().OpenCL && node.getNumArgs() == 1
                             ? reader_.constant(node.getArg(0))
                             : std::nullopt;
  if (!dimension || *dimension < 0 || *dimension > 2) return std::nullopt;
  const auto of = [&](Coordinate builtin) {
    return Symbols::of(builtin, static_cast<int>(*dimension));
  };
  const Polynomial offset = symbols_.make({Symbol::unknown, 0, *dimension, "global offset"});
  const std::map<std::string_view, Polynomial> known{
      {"get_local_id", of(Coordinate::thread)},
      {"get_group_id", of(Coordinate::block)},
      {"get_local_size", of(Coordinate::block_size)},
      {"get_num_groups", of(Coordinate::grid_size)},
      {"get_global_size", of(Coordinate::grid_size) * of(Coordinate::block_size)},
      {"get_global_id",
       offset + (of(Coordinate::block) * of(Coordinate::block_size)) + of(Coordinate::thread)}};
  if (!known.contains(name)) return std::nullopt;
  return Value{record(Access::query, node, name).value = known.at(name)};
}

std::optional<AccessReader::Value> AccessReader::group_call(const CallExpr &node,
                                                            const FunctionDecl &callee) {
  const std::string name = callee.getNameAsString();
  if (name == "this_thread_block" || name == "this_grid")
    return Value(leaves(node.getType()).size());
  const auto *member = dyn_cast<MemberExpr>(node.getCallee()->IgnoreParenImpCasts());
  const Expr *group = member != nullptr        ? member->getBase()
                      : node.getNumArgs() == 1 ? node.getArg(0)
                                               : nullptr;
  const std::string kind = group != nullptr ? class_of(*group->IgnoreParenImpCasts()) : "";
  if (kind == "thread_block" && name == "sync") return barrier(node);
  const FlatLaunch &flat = out_.flat;
  const auto [rank, threads] = linear(Coordinate::thread, Coordinate::block_size, flat.block);
  const auto [block, blocks] = linear(Coordinate::block, Coordinate::grid_size, flat.grid);
  const bool is_grid = kind == "grid_group";
  if (!is_grid && kind != "thread_block")
    return opaque(node, "a tile or another group", node.getType());
  Value result;
  if (name == "thread_rank")
    result = {is_grid ? rank + (threads * block) : rank};
  else if (name == "size" || name == "num_threads")
    result = {is_grid ? threads * blocks : threads};
  else if (!is_grid && (name == "group_index" || name == "thread_index" || name == "group_dim"))
    for (int d = 0; d < 3; ++d)
      result.push_back(Symbols::of(name == "group_index"    ? Coordinate::block
                                   : name == "thread_index" ? Coordinate::thread
                                                            : Coordinate::block_size,
                                   d));
  else
    return opaque(node, fmt::format("a group's `{}`", name), node.getType());
  out_.needs_flat.block = flat.block;
  if (is_grid) out_.needs_flat.grid = flat.grid;
  record(Access::query, node, kind + "::" + name).value = result[0];
  return result;
}

std::optional<AccessReader::Value> AccessReader::arithmetic_call(const CallExpr &node,
                                                                 const std::string &name) {
  const NumberType type = number_type(context_, node.getType());
  const auto limit = match("^(u?l?l?|f)(min|max)f?$", name);
  const bool fuses = !match("^(fmaf?|__fmaf_rn|__fma_rn|mad)$", name).empty();
  const bool makes_vector = !match("^make_[a-z]+[1-4]$", name).empty();
  if (!makes_vector &&
      (type.kind == NumberType::other || node.getNumArgs() != (fuses           ? 3
                                                               : limit.empty() ? UINT_MAX
                                                                               : 2)))
    return std::nullopt;
  Value operands;
  for (const Expr *argument : node.arguments()) append(operands, value(*argument));
  if (makes_vector) return operands;
  if (fuses) return Value{symbols_.operation("*", {operands[0], operands[1]}, type) + operands[2]};
  if (!node.isGLValue()) return Value{symbols_.operation(std::string(limit[2]), operands, type)};
  // `std::min` and `std::max` return their first argument unless the other beats it.
  const bool is_min = limit[2] == "min";
  const Polynomial beats =
      symbols_.operation("<", {operands[is_min ? 1 : 0], operands[is_min ? 0 : 1]}, type);
  const Polynomial at = allocate(&node, nullptr);
  store(at, node.getType(), {symbols_.choice(beats, operands[1], operands[0])}, node);
  return Value{at};
}

AccessReader::Value AccessReader::atomic(const CallExpr &node, const std::string &name) {
  const bool is_used = discarded_ != &node;
  const Polynomial at = number(*node.getArg(0));
  Value operands;
  for (const Expr *argument : llvm::drop_begin(node.arguments()))
    append(operands, value(*argument));
  const bool never_wraps =
      name == "atomicInc" &&
      (operands[0] == UINT32_MAX || operands[0] == -1 ||
       operands[0] == symbols_.operation("~", {0}, {NumberType::is_unsigned, 4}));
  const Polynomial operand = never_wraps            ? 1
                             : operands.size() == 1 ? operands[0]
                                                    : symbols_.operation(name, operands);
  return {record_atomic(node, never_wraps ? "atomicAdd" : name, at, operand, is_used).result};
}

Access &AccessReader::record_atomic(const CallExpr &node, const std::string &name,
                                    const Polynomial &at, const Polynomial &operand, bool is_used) {
  Access &access = record(Access::atomic, node, at,
                          node.getArg(0)->getType()->getPointeeType().getUnqualifiedType());
  access.value = operand;
  access.name = name;
  access.result = unknown(node, access.type, {1}, by_thread)[0];
  access.is_used = is_used;
  access.depends_on_order = !access.type->isIntegerType();
  memory_.set_contents(access.storage, unknown(node, {}, {}, by_thread)[0]);
  return access;
}

AccessReader::Value AccessReader::barrier(const CallExpr &node) {
  record(Access::barrier, node);
  lose_track(node);
  return {};
}

AccessReader::Value AccessReader::collective(const CallExpr &node, const std::string &name) {
  Value operands;
  for (const Expr *argument : node.arguments()) append(operands, value(*argument));
  operands.push_back(unknown(node, {}, {}, by_thread)[0]);
  const Polynomial result = symbols_.operation(name, operands, cell_type(node.getType()));
  record(Access::collective, node, name).value = result;
  lose_track(node);
  return leaves(node.getType()).size() == 1 ? Value{result}
                                            : unknown(node, node.getType(), {result});
}

// The result is an operation on the thread's value, on what the functor makes of two unknowns, and
// on those.
AccessReader::Value AccessReader::block_reduction(const CallExpr &node, const std::string &name) {
  const QualType type = node.getType();
  if (!type->isArithmeticType() || node.getNumArgs() != (name == "Sum" ? 1 : 2) ||
      !node.getArg(0)->getType()->isArithmeticType())
    return opaque(node, "a reduction of CUB's that is not followed", type);
  const Polynomial input = number(*node.getArg(0));
  const Polynomial a = unknown(node, type, {0})[0];
  const Polynomial b = unknown(node, type, {1})[0];
  Polynomial combined = a + b;
  if (name != "Sum") combined = combination(*node.getArg(1), a, b, type);
  const Polynomial result = symbols_.operation(
      "BlockReduce", {input, combined, a, b, unknown(node, {}, {}, by_thread)[0]}, cell_type(type));
  record(Access::collective, node, "BlockReduce").value = result;
  lose_track(node);
  return {result};
}

Polynomial AccessReader::combination(const Expr &functor, const Polynomial &a, const Polynomial &b,
                                     QualType type) {
  const CXXRecordDecl *record = functor.getType()->getAsCXXRecordDecl();
  const std::string name = record != nullptr ? lower_case(record->getNameAsString()) : "";
  const NumberType numbers = cell_type(type);
  out_.needs_its_types |= ast_.other_builds().type_of(functor) != Firmness::fixed;
  if (record != nullptr && !ast_.place(record->getLocation())) {
    if (name == "sum" || name == "plus") return a + b;
    if (name.starts_with("min"))
      return symbols_.choice(symbols_.operation("<", {b, a}, numbers), b, a);
    if (name.starts_with("max"))
      return symbols_.choice(symbols_.operation("<", {a, b}, numbers), b, a);
  }
  const auto *method = record != nullptr && record->isEmpty()
                           ? record->lookup(context_.DeclarationNames.getCXXOperatorName(OO_Call))
                                 .find_first<CXXMethodDecl>()
                           : nullptr;
  if (!reader_.is_users(method) || method->getNumParams() != 2)
    return symbols_.operation("functor", {a, b});
  std::vector<std::pair<Polynomial, Value>> passed{{0, {a}}, {0, {b}}};
  return enter_function(*method->getDefinition(), functor, Polynomial(), passed, type)[0];
}

} // namespace spillway
