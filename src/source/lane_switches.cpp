// Recognises a choice among the components of one vector by a run-time number.
#include "source/other_builds.h"
#include "source/roots.h"

#include <clang/AST/ExprCXX.h>
#include <fmt/format.h>

#include <set>
#include <utility>

namespace spillway {
namespace {

using namespace clang;

using Arm = std::vector<const Stmt *>;

struct Choice {
  const Expr *selector = nullptr;
  std::vector<Arm> arms;
  /// The value that leads to each arm; none for a default.
  std::vector<std::optional<int64_t>> values;
  bool regular = true; ///< one label to each arm, and none falls through
  /// What it tests is written the same way each time, and against plain numbers.
  bool written_out = true;
};

std::string printed(const OutlineReader &reader, const Stmt &node,
                    PrinterHelper *helper = nullptr) {
  std::string text;
  llvm::raw_string_ostream out(text);
  node.printPretty(out, helper, reader.ast.context.getPrintingPolicy());
  return text;
}

/// Its tokens, but for the one at `blank`. Two macros with one value print alike, and differ here.
Strings written(const Ast &ast, const Stmt &node, SourceLocation blank = {}) {
  Strings words;
  const auto left_out = ast.token(blank);
  if (const auto span = ast.other_builds().text_around(node.getSourceRange()))
    for (const spillway::Token &word :
         ast.other_builds().file(span->file).code_in(span->begin, span->end))
      words.emplace_back(left_out && left_out->begin == word.offset ? "" : word.text);
  return words;
}

void add_to(Arm &arm, const Stmt *node) {
  if (const auto *block = dyn_cast<CompoundStmt>(node))
    for (const Stmt *child : block->body()) add_to(arm, child);
  else if (!isa<BreakStmt, NullStmt>(node))
    arm.push_back(node);
}

Choice choice_of_switch(const OutlineReader &reader, const SwitchStmt &node) {
  Choice choice{node.getCond()};
  choice.regular = node.getInit() == nullptr && node.getConditionVariable() == nullptr;
  bool ended = true;
  for (const Stmt *child : node.getBody()->children()) {
    if (const auto *label = dyn_cast_or_null<SwitchCase>(child)) {
      const auto *numbered = dyn_cast<CaseStmt>(label);
      choice.arms.emplace_back();
      choice.values.push_back(numbered != nullptr ? reader.constant(numbered->getLHS())
                                                  : std::nullopt);
      choice.written_out &=
          numbered == nullptr ||
          reader.ast.other_builds().written_number(*numbered->getLHS()).has_value();
      choice.regular &= ended && !isa<SwitchCase>(label->getSubStmt()) &&
                        (numbered == nullptr || numbered->getRHS() == nullptr);
    }
    while (const auto *label = dyn_cast_or_null<SwitchCase>(child)) child = label->getSubStmt();
    choice.regular &= !choice.arms.empty() && !isa_and_nonnull<CompoundStmt>(child);
    ended = isa_and_nonnull<BreakStmt, ReturnStmt>(child);
    if (!choice.arms.empty() && child != nullptr) add_to(choice.arms.back(), child);
  }
  return choice;
}

/// `if (i == 0) ... else if (i == 1) ...`, or the same with `?:`.
Choice choice_of_chain(const OutlineReader &reader, const Stmt *node) {
  Choice choice;
  while (node != nullptr) {
    if (const auto *expression = dyn_cast<Expr>(node)) node = expression->IgnoreParenImpCasts();
    const auto *branch = dyn_cast<IfStmt>(node);
    const auto *select = dyn_cast<ConditionalOperator>(node);
    if (branch == nullptr && select == nullptr) {
      add_to(choice.arms.emplace_back(), node);
      choice.values.emplace_back();
      break;
    }
    const Expr *condition = branch != nullptr ? branch->getCond() : select->getCond();
    const auto *test = dyn_cast<BinaryOperator>(condition->IgnoreParenImpCasts());
    if (test == nullptr || test->getOpcode() != BO_EQ || !reader.constant(test->getRHS()) ||
        (choice.selector != nullptr &&
         printed(reader, *choice.selector) != printed(reader, *test->getLHS())))
      return {};
    choice.written_out &= reader.ast.other_builds().written_number(*test->getRHS()) &&
                          (choice.selector == nullptr || written(reader.ast, *choice.selector) ==
                                                             written(reader.ast, *test->getLHS()));
    choice.selector = test->getLHS();
    choice.values.push_back(reader.constant(test->getRHS()));
    choice.regular &=
        select != nullptr; // an `if` may hide a `break`, and its range has no semicolon
    add_to(choice.arms.emplace_back(),
           branch != nullptr ? branch->getThen() : select->getTrueExpr()->IgnoreParenImpCasts());
    node = branch != nullptr ? branch->getElse() : select->getFalseExpr();
  }
  return choice;
}

/// Prints an arm with its components blanked out, and notes them.
class Blanker : public PrinterHelper {
public:
  explicit Blanker(const OutlineReader &reader) : reader_(reader) {}

  bool handledStmt(Stmt *node, raw_ostream &out) override {
    std::string name;
    const Expr *base = nullptr;
    if (const auto *member = dyn_cast<MemberExpr>(node)) {
      name = member->getMemberDecl()->getNameAsString();
      base = member->getBase();
    } else if (const auto *lanes = dyn_cast<ExtVectorElementExpr>(node)) {
      name = lanes->getAccessor().getName();
      base = lanes->getBase();
    } else if (const auto *property = dyn_cast<MSPropertyRefExpr>(node)) { // C++ AMP's
      name = property->getPropertyDecl()->getName();
      base = as_written(property->getBaseExpr());
    }
    if (base == nullptr || match("^([xyzwrgba]|s[0-9a-fA-F])$", name).empty()) return false;
    out << printed(reader_, *base) << ".?";
    components.push_back({name, base, cast<Expr>(node)});
    return true;
  }

  struct Component {
    std::string name;
    const Expr *base;
    const Expr *whole;
  };
  std::vector<Component> components;

private:
  const OutlineReader &reader_;
};

/// An assignment, a `return` or a value, with nothing inside that could change the selector first.
bool has_one_effect(const Ast &ast, const Stmt &arm) {
  const auto is_pure = [&](const Stmt *part) {
    return isa<Expr>(part) && !cast<Expr>(part)->HasSideEffects(ast.context);
  };
  return isa<ReturnStmt, BinaryOperator>(arm) ? llvm::all_of(arm.children(), is_pure)
                                              : is_pure(&arm);
}

bool is_alike_in_all_builds(const Ast &ast, const Stmt &node, const Choice &choice,
                            const std::vector<std::vector<Blanker::Component>> &arms) {
  const OtherBuilds &builds = ast.other_builds();
  const auto words_of = [&](size_t i) {
    return written(ast, *choice.arms[i][0], arms[i][0].whole->getEndLoc());
  };
  for (size_t i = 1; i < arms.size(); ++i)
    if (words_of(i) != words_of(0)) return false;
  return choice.written_out && builds.doubt(node).empty() && node.getBeginLoc().isFileID() &&
         builds.type_of(*choice.selector) == Firmness::fixed &&
         builds.type_of(*arms[0][0].base) == Firmness::fixed;
}

/// It needs case `i` to take component `i` of one of CUDA's vectors.
std::optional<LaneSwitch::Indexing>
indexing_of(const Ast &ast, const Stmt &node, const Choice &choice,
            const std::vector<std::vector<Blanker::Component>> &arms) {
  const size_t count = arms.size();
  for (size_t i = 0; i < count; ++i)
    if (i > 3 || arms[i].size() != 1 || arms[i][0].name != std::string(1, "xyzw"[i]) ||
        (choice.values[i] ? std::cmp_not_equal(*choice.values[i], i) : i + 1 < count))
      return std::nullopt;
  const auto &[name, base, component] = arms[0][0];
  const RecordDecl *vector = base->getType()->getAsRecordDecl();
  const auto whole = ast.span(node.getSourceRange());
  const auto arm = ast.span(choice.arms[0][0]->getSourceRange());
  const auto lane = ast.span(component->getSourceRange());
  const auto selector = ast.span(choice.selector->getSourceRange());
  const bool simple = std::ranges::all_of(
      choice.arms, [&](const Arm &one) { return one.size() == 1 && has_one_effect(ast, *one[0]); });
  if (!choice.regular || !simple || choice.arms.size() != count || vector == nullptr ||
      ast.place(vector->getLocation()) || !whole || !arm || !lane || !selector ||
      choice.selector->HasSideEffects(ast.context) ||
      !choice.selector->getType()->isIntegerType() ||
      ast.context.getTypeSize(choice.selector->getType()) > 32 ||
      !is_alike_in_all_builds(ast, node, choice, arms))
    return std::nullopt;
  return LaneSwitch::Indexing{*whole,
                              *arm,
                              *lane,
                              *selector,
                              static_cast<int>(count),
                              !isa<Expr>(node),
                              !choice.values.back()};
}

} // namespace

std::optional<LaneSwitch> as_lane_switch(const OutlineReader &reader, const Stmt &node) {
  if (!isa<SwitchStmt, IfStmt, ConditionalOperator>(node)) return std::nullopt;
  const Choice choice = isa<SwitchStmt>(node) ? choice_of_switch(reader, cast<SwitchStmt>(node))
                                              : choice_of_chain(reader, &node);
  if (choice.arms.size() < 3 || reader.constant(choice.selector)) return std::nullopt;
  std::set<std::string> shapes;
  std::vector<std::vector<Blanker::Component>> arms;
  for (const Arm &arm : choice.arms) {
    Blanker blanker(reader);
    std::string shape;
    for (const Stmt *statement : arm) shape += printed(reader, *statement, &blanker);
    if (blanker.components.empty() && &arm == &choice.arms.back()) break; // a default
    shapes.insert(shape);
    arms.push_back(blanker.components);
  }
  if (shapes.size() != 1 || arms.size() < 3) return std::nullopt;
  for (size_t place = 0; place < arms[0].size(); ++place) {
    std::set<std::string> names;
    for (const auto &arm : arms) names.insert(arm[place].name);
    if (names.size() < arms.size()) continue;
    const auto &[name, base, whole] = arms[0][place];
    const Root root = reader.root_of(*whole);
    const auto *property = dyn_cast<MSPropertyRefExpr>(whole);
    const QualType scalar =
        property != nullptr ? property->getPropertyDecl()->getType() : whole->getType();
    const bool in_memory = root.home != Root::thread && variable_named(base) == nullptr;
    return LaneSwitch{
        .extent = reader.extent(node.getSourceRange()),
        .vector = reader.text(*base),
        .selector = reader.text(*choice.selector),
        .scalar_type =
            reader.ast.context.removeAddrSpaceQualType(scalar).getUnqualifiedType().getAsString(),
        .in_memory = in_memory,
        .indexing = in_memory && property == nullptr ? indexing_of(reader.ast, node, choice, arms)
                                                     : std::nullopt};
  }
  return std::nullopt;
}

} // namespace spillway
