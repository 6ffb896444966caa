#include "moves/launch/thread_map.h"

#include "source/tokens.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include <bit>

namespace spillway {

std::string Prologue::value_of(const Formula &formula, const std::string &name) {
  if (const auto number = formula.number()) return std::to_string(*number);
  for (const KernelParameter &one : parameters)
    if (one.words == std::vector{formula}) return one.name;
  return parameters.emplace_back(KernelParameter{fresh_(name), {formula}}).name;
}

std::string Prologue::declare(const std::string &name, const std::string &value) {
  std::string own = fresh_(name);
  declared_[statements.emplace_back(fmt::format("const unsigned {} = {};", own, value))] = own;
  return own;
}

void Prologue::leave_if(const std::string &test) {
  statements.push_back(fmt::format("if ({}) {};", test, leave));
}

void Prologue::split(const std::string &index, const LaunchShape &old, int dimension,
                     ThreadView &into) {
  const std::string size =
      value_of(old.block.at(dimension), fmt::format("block_{}", "xyz"[dimension]));
  into.thread.at(dimension) = size == "1" ? "0" : fmt::format("{} % {}", index, size);
  into.block.at(dimension) = size == "1" ? index : fmt::format("{} / {}", index, size);
}

void Prologue::drop_unused(const std::string &rest) {
  std::string later = rest;
  Strings kept;
  for (const std::string &statement : llvm::reverse(statements)) {
    if (declared_.contains(statement) && !mentions(later, declared_.at(statement))) continue;
    kept.insert(kept.begin(), statement);
    later += "\n" + statement;
  }
  statements = kept;
  std::erase_if(parameters, [&](const KernelParameter &one) { return !mentions(later, one.name); });
}

Formula threads_in(const LaunchShape &shape, int dimension) {
  return shape.grid.at(dimension) * shape.block.at(dimension);
}

Formula has_fewer_threads(const LaunchShape &shape, int dimension, int64_t limit) {
  const Formula &grid = shape.grid.at(dimension);
  const auto block = shape.block.at(dimension).number();
  return block ? is_below(grid, (limit + *block - 1) / *block)
               : is_below(grid.wide() * shape.block.at(dimension), limit);
}

} // namespace spillway
