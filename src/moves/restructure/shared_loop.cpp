#include "moves/restructure/shared_loop.h"

#include "moves/restructure/team.h"
#include "source/effects.h"
#include "source/other_builds.h"

namespace spillway {
namespace {

using namespace clang;

/// The parts of `a, b, c`.
std::vector<const Expr *> comma_parts(const Stmt *node) {
  const auto *expression = dyn_cast_or_null<Expr>(node);
  if (expression == nullptr) return {};
  const auto *comma = dyn_cast<BinaryOperator>(expression->IgnoreParens());
  if (comma == nullptr || !comma->isCommaOp()) return {expression->IgnoreParens()};
  std::vector<const Expr *> parts = comma_parts(comma->getLHS());
  append(parts, comma_parts(comma->getRHS()));
  return parts;
}

bool names(const Expr *expression, const VarDecl *variable) {
  const auto *name = dyn_cast<DeclRefExpr>(expression->IgnoreParenImpCasts());
  return name != nullptr && name->getDecl() == variable;
}

/// A `size_t` that starts at -1 makes no trips, and must make none in the next lane either.
bool may_start_wrapped(const Symbols &symbols, const Counter &counter) {
  const auto is_size = [&](SymbolId id) {
    const Symbol &symbol = symbols[id];
    return is_never_negative(symbols, Polynomial::of(id)) ||
           (symbol.kind == Symbol::argument && symbol.type.kind == NumberType::is_unsigned);
  };
  return counter.variable->type->isUnsignedIntegerType() &&
         symbols[counter.variable->symbol].type.bytes == 8 &&
         llvm::any_of(counter.variable->entry.terms(), [&](const Polynomial::Term &term) {
           return term.coefficient < 0 || !llvm::all_of(term.factors, is_size);
         });
}

} // namespace

SharedLoop::SharedLoop(Restructuring &kernel, const Loop &own)
    : loop(own), trips(independent_trips(kernel.accesses, own)), kernel_(kernel),
      accesses_(kernel.accesses) {
  const Counter &counter = trips.counter;
  require(isa<ForStmt, WhileStmt>(loop.site.node) &&
              kernel.ast.token(loop.site.node->getBeginLoc()),
          "a macro makes its loop");
  stepped_.push_back(read_step(*counter.variable));
  for (const Carried *one : trips.stepped)
    if (one != counter.variable) stepped_.push_back(read_step(*one));
  const NumberType type = number_type(kernel.ast.context, counter.variable->type);
  const bool is_signed = type.kind == NumberType::is_signed;
  // As an unsigned number, a start below 0 is past the end.
  require(type.bytes >= 4 &&
              (counter.counts_down
                   ? is_signed && counter.compared.kind == type.kind && counter.bound.number()
                   : !is_signed || counter.compared.kind == type.kind ||
                         is_never_negative(kernel.symbols, counter.variable->entry)),
          "its loop's counter might wrap if it took larger steps");
  if (counter.must_meet_bound) read_inequality();
  for (const Reduction &reduction : trips.reductions) {
    variables.push_back(name_of(*reduction.variable));
    for (const Carried *payload : reduction.payloads) variables.push_back(name_of(*payload));
  }
}

// A counter that started past its bound would overflow, or leave its array. An unsigned one may
// wrap.
const BinaryOperator *SharedLoop::read_inequality() const {
  const auto *counted = dyn_cast<ForStmt>(loop.site.node);
  const auto *test = dyn_cast<BinaryOperator>(
      (counted != nullptr ? counted->getCond() : cast<WhileStmt>(loop.site.node)->getCond())
          ->IgnoreParenImpCasts());
  const Stepped &own = stepped_[0];
  const QualType type = own.declared->getType();
  require(
      test != nullptr && test->getOpcode() == BO_NE && kernel_.ast.token(test->getOperatorLoc()) &&
          (names(test->getLHS(), own.declared) || names(test->getRHS(), own.declared)) &&
          own.sign == '+' && times_step(own, "").empty() &&
          (type->isPointerType() ||
           (own.start != nullptr && kernel_.ast.other_builds().written_number(*own.start) == 0) ||
           (trips.counter.compared.kind == NumberType::is_signed && type->isSignedIntegerType() &&
            kernel_.ast.other_builds().type_of(*own.declared) == Firmness::fixed)),
      "its loop tests by `!=`, and might be meant to wrap");
  return test;
}

std::string SharedLoop::name_of(const Carried &variable) const {
  const SymbolId id = kernel_.symbols.storage_of(variable.address);
  const Storage &storage = accesses_.storages.at(id);
  const auto offset = variable.address.without(id).number();
  const auto path = storage.variable == nullptr || !offset ? std::nullopt
                    : variable.type.isNull()
                        ? ""
                        : accesses_.path_to(storage.variable->getType(), *offset);
  require(path && storage.frame == loop.site.frame &&
              !declares(*loop.site.node, storage.variable->getName(), storage.variable),
          "its loop updates a variable that has no name beside that");
  return storage.variable->getNameAsString() + *path;
}

SharedLoop::Stepped SharedLoop::read_step(const Carried &variable) const {
  Stepped stepped{&variable,
                  accesses_.storages.at(kernel_.symbols.storage_of(variable.address)).variable};
  int updates = 0;
  for (const Access &access : accesses_.in(loop.accesses))
    if (access.changes_memory() && access.address == variable.address) {
      ++updates;
      if (access.site.frame == loop.site.frame &&
          accesses_.scopes[access.scope].loop == accesses_.number_of(loop))
        stepped.update = dyn_cast<Expr>(access.site.node);
    }
  const auto *counted = dyn_cast<ForStmt>(loop.site.node);
  const Expr *target = stepped.update != nullptr ? changed_by(*stepped.update) : nullptr;
  // Anywhere else, the rest of the trip would see the larger step.
  const auto *body = dyn_cast<CompoundStmt>(body_of_loop(*loop.site.node));
  const auto is_read_after = [&] {
    bool has_passed = false;
    return llvm::any_of(accesses_.in(loop.accesses), [&](const Access &access) {
      has_passed |= access.changes_memory() && access.address == variable.address;
      return has_passed && access.kind == Access::read && access.address == variable.address;
    });
  };
  const auto *unary = dyn_cast_or_null<UnaryOperator>(stepped.update);
  stepped.is_used =
      (counted == nullptr || !contains(comma_parts(counted->getInc()), stepped.update)) &&
      (body == nullptr || !llvm::is_contained(body->body(), stepped.update));
  require(
      updates == 1 && target != nullptr && names(target, stepped.declared) && !is_read_after() &&
          (!stepped.is_used || (unary != nullptr && unary->isPostfix() &&
                                !kernel_.ast.context.isPromotableIntegerType(target->getType()))),
      "its loop steps a variable in the midst of its work");
  if (unary != nullptr) {
    stepped.sign = unary->isIncrementOp() ? '+' : '-';
  } else {
    const auto *binary = cast<BinaryOperator>(stepped.update);
    if (binary->getOpcode() == BO_Assign)
      binary = dyn_cast<BinaryOperator>(binary->getRHS()->IgnoreParenImpCasts());
    require(
        binary != nullptr && names(binary->getLHS(), stepped.declared) &&
            contains(std::array{BO_Add, BO_Sub, BO_AddAssign, BO_SubAssign}, binary->getOpcode()) &&
            kernel_.means_the_same_before(*binary->getRHS(), loop),
        "its loop's step has no name before that");
    stepped.sign = binary->getOpcodeStr()[0];
    stepped.amount = binary->getRHS();
  }
  kernel_.span_of(*stepped.update);
  read_start(stepped);
  return stepped;
}

void SharedLoop::read_start(Stepped &stepped) const {
  const auto *counted = dyn_cast<ForStmt>(loop.site.node);
  const Stmt *head = counted != nullptr ? counted->getInit() : nullptr;
  if (const auto *declaration = dyn_cast_or_null<DeclStmt>(head);
      declaration != nullptr && llvm::is_contained(declaration->decls(), stepped.declared) &&
      stepped.declared->getInitStyle() == VarDecl::CInit)
    stepped.start = stepped.declared->getInit();
  int mentioned = 0;
  for (const Expr *part : comma_parts(head))
    if (const auto *assigned = dyn_cast<BinaryOperator>(part);
        assigned != nullptr && assigned->getOpcode() == BO_Assign &&
        names(assigned->getLHS(), stepped.declared)) {
      stepped.start = assigned->getRHS();
      --mentioned;
    }
  each_node(head, [&](const Stmt &node) {
    mentioned +=
        isa<DeclRefExpr>(node) && cast<DeclRefExpr>(node).getDecl() == stepped.declared ? 1 : 0;
  });
  require(mentioned == 0 &&
              (stepped.start != nullptr ? !isa<InitListExpr>(stepped.start)
                                        : !declares(*loop.site.node, stepped.declared->getName())),
          "the head of its loop uses one start for another");
  if (stepped.start == nullptr) return;
  kernel_.span_of(*stepped.start);
  require(!stepped.start->IgnoreImpCasts()->getType()->isFloatingType(),
          "its loop starts an integer from a float");
}

Polynomial SharedLoop::common_start() const {
  Polynomial start = trips.counter.variable->entry;
  const Polynomial thread = Symbols::of(Coordinate::thread, 0);
  const Polynomial block =
      Symbols::of(Coordinate::block, 0) * Symbols::of(Coordinate::block_size, 0);
  for (const Polynomial &index : {thread, block})
    if (start.common_with(index) == index) start = start - index;
  return start;
}

bool SharedLoop::may_overflow() const {
  const Counter &counter = trips.counter;
  if (number_type(kernel_.ast.context, counter.variable->type).bytes > 4 || counter.counts_down)
    return false;
  const Polynomial start = common_start();
  if (!kernel_.host.has(counter.bound)) return true;
  if (!start.number())
    return start != counter.variable->entry || !kernel_.host.has(start) ||
           kernel_.host.typical(start).value_or(-1) < 0;
  return std::abs(*start.number()) > INT16_MAX ||
         (start.number() < 0 && counter.compared.kind == NumberType::is_unsigned);
}

std::string SharedLoop::times_step(const Stepped &stepped, const std::string &factor) const {
  return stepped.amount == nullptr || kernel_.text_of(*stepped.amount) == "1"
             ? factor
             : factor + " * " + kernel_.operand_text(*stepped.amount);
}

void SharedLoop::share_step(const Stepped &stepped, const std::string &team,
                            const std::string &first) {
  const std::string name = stepped.declared->getNameAsString();
  std::string offset = times_step(stepped, team + "::lane()");
  if (&stepped == stepped_.data() && may_start_wrapped(kernel_.symbols, trips.counter)) {
    require(stepped.start == nullptr || EffectReader(kernel_.ast).of(stepped.start).is_pure(),
            "its loop's counter might wrap if it took larger steps");
    offset =
        fmt::format("((long long){} < 0 ? 0 : {})",
                    stepped.start != nullptr ? kernel_.operand_text(*stepped.start) : name, offset);
  }
  if (stepped.start == nullptr)
    before.push_back(fmt::format("{} {}= {};", name, stepped.sign, offset));
  else if (stepped.declared->getType()->getContainedDeducedType() != nullptr &&
           kernel_.ast.context.isPromotableIntegerType(stepped.declared->getType()))
    throw Refusal("its loop's counter would get another type");
  else if (kernel_.text_of(*stepped.start) == "0" && stepped.sign == '+')
    kernel_.replace(*stepped.start, offset);
  else if (const auto *sum = dyn_cast<BinaryOperator>(stepped.start->IgnoreImplicit());
           sum != nullptr && (sum->isAdditiveOp() || sum->isMultiplicativeOp()))
    kernel_.wrap(*stepped.start, "", fmt::format(" {} {}", stepped.sign, offset));
  else
    kernel_.replace(*stepped.start, fmt::format("{} {} {}", kernel_.operand_text(*stepped.start),
                                                stepped.sign, offset));
  const std::string size = times_step(stepped, team + "::size");
  const std::string update = fmt::format("{}{} {}= {}", first, name, stepped.sign, size);
  kernel_.replace(*stepped.update,
                  stepped.is_used
                      ? fmt::format("(({}) {} {})", update, stepped.sign == '+' ? '-' : '+', size)
                      : update);
}

void SharedLoop::count_in_64_bits(const Stepped &stepped, const std::string &team,
                                  const std::string &first) {
  kernel_.require_one_text();
  const auto *counted = dyn_cast<ForStmt>(loop.site.node);
  const auto *test = counted != nullptr ? dyn_cast<BinaryOperator>(counted->getCond()) : nullptr;
  const auto *declaration =
      counted != nullptr ? dyn_cast_or_null<DeclStmt>(counted->getInit()) : nullptr;
  require(
      test != nullptr && stepped.start != nullptr && stepped.sign == '+' &&
          contains(comma_parts(counted->getInc()), stepped.update) &&
          llvm::none_of(comma_parts(counted->getInc()),
                        [&](const Expr *part) {
                          return part != stepped.update &&
                                 llvm::any_of(accesses_.made_by(part, loop.site.frame),
                                              [&](const Access *one) {
                                                return one->address == stepped.variable->address;
                                              });
                        }) &&
          (names(test->getLHS(), stepped.declared) || names(test->getRHS(), stepped.declared)) &&
          (declaration != nullptr ? declaration->isSingleDecl()
                                  : comma_parts(counted->getInit()).size() == 1),
      "its loop's counter might wrap if it took larger steps");
  const Expr &tested = names(test->getLHS(), stepped.declared) ? *test->getLHS() : *test->getRHS();
  const std::string name = stepped.declared->getNameAsString();
  const std::string type = kernel_.type_text(tested, stepped.declared->getType());
  const std::string wide = kernel_.fresh(name + "_wide");
  const bool keeps_value = kernel_.ast.context.hasSameUnqualifiedType(
      stepped.start->IgnoreImpCasts()->getType(), stepped.declared->getType());
  Span head = written_out(kernel_.ast.place(counted->getInit()->getBeginLoc()));
  head.end = kernel_.span_of(*stepped.start).end;
  kernel_.edits.push_back(
      {head, fmt::format("long long {} = {}{} + {}", wide, keeps_value ? "" : "(" + type + ")",
                         kernel_.operand_text(*stepped.start),
                         times_step(stepped, fmt::format("(long long){}::lane()", team)))});
  kernel_.replace(tested, wide);
  kernel_.replace(*stepped.update,
                  fmt::format("{}{} += {}", replaced(first, "? " + name + " :", "? " + wide + " :"),
                              wide, times_step(stepped, team + "::size")));
  const auto *braces = dyn_cast<CompoundStmt>(counted->getBody());
  require(braces == nullptr || (!braces->body_empty() && !declares(*braces, name)),
          "its loop declares its counter's name again");
  kernel_.surround(
      {braces != nullptr ? braces->body_front() : counted->getBody(), loop.site.frame},
      {fmt::format("{}{} = ({}){};", declaration != nullptr ? type + " " : "", name, type, wide)},
      {});
}

bool SharedLoop::is_position(const Carried &payload, const Polynomial &value) const {
  const Carried &counter = *trips.counter.variable;
  if (const Symbol *choice = kernel_.symbols.only(value);
      choice != nullptr && choice->kind == Symbol::choice)
    return is_position(payload, choice->operands[1]) && is_position(payload, choice->operands[2]);
  return value.symbol() == payload.symbol ||
         (value == counter.entry + (*counter.step * Polynomial::of(loop.trip)) &&
          !trips.counter.counts_down && payload.type->isIntegerType() &&
          number_type(kernel_.ast.context, payload.type).bytes >=
              number_type(kernel_.ast.context, counter.type).bytes &&
          (!may_overflow() ||
           payload.type->isSignedIntegerType() == counter.type->isSignedIntegerType()));
}

// Of equal values the first must win, even of 0 and -0.
std::string SharedLoop::track_position(const Reduction &reduction, const std::string &counter) {
  if (!reduction.fold.compared || reduction.depends_on_order() ||
      (!reduction.is_floating && reduction.payloads.empty()))
    return "";
  for (const Carried *payload : reduction.payloads)
    if (is_position(*payload, payload->end)) {
      positions_[&reduction] = name_of(*payload);
      return "";
    }
  const std::string name = name_of(*reduction.variable);
  const std::string stem = name.substr(0, name.find_first_of(".["));
  const std::string seen = kernel_.fresh(stem + "_seen");
  const std::string &position = positions_[&reduction] = kernel_.fresh(stem + "_at");
  const bool is_wide =
      may_overflow() || number_type(kernel_.ast.context, trips.counter.variable->type).bytes > 4;
  before.push_back(fmt::format("auto {} = {};", seen, name));
  before.push_back(fmt::format("{} {} = 0; // where it was found, so that the first of equals wins",
                               is_wide ? "long long" : "int", position));
  variables.push_back(position);
  const auto *counted = dyn_cast<ForStmt>(loop.site.node);
  require(counted != nullptr && contains(comma_parts(counted->getInc()), stepped_[0].update),
          "its loop has no step in which to note where a value was found");
  return fmt::format("{0} = {1} != {2} ? {3}{4} : {0}, {2} = {1}, ", position, name, seen,
                     trips.counter.variable->type->isPointerType() ? "(long long)"
                     : trips.counter.counts_down                   ? "-"
                                                                   : "",
                     counter);
}

void SharedLoop::share(const std::string &team, int64_t lanes) {
  kernel_.test(trips.premises);
  if (!trips.reductions.empty() || trips.has_float_atomics || !accesses_.open_types.empty())
    kernel_.test_types(loop.accesses);
  if (trips.depends_on_order()) kernel_.reorders();
  std::string noting;
  for (const Reduction &reduction : trips.reductions) {
    noting += track_position(reduction, stepped_[0].declared->getNameAsString());
    const int identity = reduction.fold.kind == Fold::product ? 1 : 0;
    const std::string name = name_of(*reduction.variable);
    if (reduction.fold.is_idempotent() ||
        (!reduction.variable->type.isNull() && reduction.variable->entry == identity))
      continue;
    before.push_back(
        fmt::format("if ({}::lane() != 0) {} = {};", team,
                    reduction.variable->type.isNull()
                        ? fmt::format("for (auto &{0} : {1}) {0}", kernel_.fresh("one"), name)
                        : name,
                    identity));
  }
  for (const Access *access : kernel_.accesses_in_head(loop))
    require(before.empty() || llvm::none_of(trips.reductions,
                                            [&](const Reduction &one) {
                                              return access->storage == kernel_.symbols.storage_of(
                                                                            one.variable->address);
                                            }),
            "the head of its loop uses what the loop adds to");
  for (const Stepped &stepped : stepped_) {
    const bool is_counter = &stepped == stepped_.data();
    if (const Polynomial *amount =
            stepped.amount != nullptr
                ? accesses_.value_of({stepped.amount, loop.site.frame}, loop.accesses.end)
                : nullptr;
        amount != nullptr && amount->number().value_or(INT64_MAX) > INT16_MAX)
      kernel_.test_between(*amount, 1, roomy_int / lanes);
    if (is_counter && may_overflow())
      count_in_64_bits(stepped, team, noting);
    else
      share_step(stepped, team, is_counter ? noting : "");
  }
  const Counter &counter = trips.counter;
  if (const BinaryOperator *test = counter.must_meet_bound ? read_inequality() : nullptr)
    kernel_.edits.push_back({*kernel_.ast.token(test->getOperatorLoc()),
                             names(test->getLHS(), stepped_[0].declared) ? "<" : ">"});
  if (may_overflow() || number_type(kernel_.ast.context, counter.variable->type).bytes != 4) return;
  if (!counter.bound.number()) kernel_.test_between(counter.bound, 1, roomy_int);
  if (!counter.counts_down && !common_start().number())
    kernel_.test_between(common_start() + 1, 1, roomy_int);
}

Strings
SharedLoop::combination(llvm::function_ref<std::string(size_t, const std::string &)> other) {
  Strings statements;
  const auto value_of = [&](const std::string &name) {
    return other(std::ranges::find(variables, name) - variables.begin(), name);
  };
  const auto declared = [&](const std::string &name) {
    std::string stem = name;
    std::ranges::replace_if(stem, [](char c) { return c == '.' || c == '['; }, '_');
    std::erase(stem, ']');
    std::string &own = others_[name];
    if (own.empty()) own = kernel_.fresh("other_" + stem);
    statements.push_back(fmt::format("const auto {} = {};", own, value_of(name)));
    return own;
  };
  for (const Reduction &reduction : trips.reductions) {
    const Fold &fold = reduction.fold;
    const std::string name = name_of(*reduction.variable);
    if (reduction.variable->type.isNull()) {
      const std::string one = kernel_.fresh("one");
      statements.push_back(
          fmt::format("for (auto &{0} : {1}) {0} += {2};", one, name, other(0, one)));
    } else if (positions_.contains(&reduction)) {
      const std::string &position = positions_.at(&reduction);
      Strings taken{name};
      for (const Carried *payload : reduction.payloads) taken.push_back(name_of(*payload));
      if (!contains(taken, position)) taken.push_back(position);
      for (std::string &one : taken) one += " = " + declared(one);
      statements.push_back(kernel_.controlled(
          fmt::format("if ({0} {2} {1} || ({0} == {1} && {3} < {4}))", others_.at(name), name,
                      fold.kind == Fold::minimum ? '<' : '>', others_.at(position), position),
          {join(taken, ", ") + ";"}));
    } else if (fold.kind == Fold::sum) {
      statements.push_back(fmt::format("{} += {};", name, value_of(name)));
    } else {
      const bool names_it_twice =
          !reduction.is_floating && (fold.kind == Fold::minimum || fold.kind == Fold::maximum);
      const bool may_skip_it = fold.kind == Fold::flag;
      const std::string given = names_it_twice || may_skip_it ? declared(name) : value_of(name);
      statements.push_back(fmt::format("{} = {};", name,
                                       combination_text(fold, reduction.is_floating, name, given)));
    }
  }
  return statements;
}

} // namespace spillway
