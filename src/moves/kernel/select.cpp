// Short branches in loops that only compute into a thread's own variables. Every thread runs the
// arm, reading no memory that it would not have read, and then keeps the new values or the old:
//
//   const bool taken = (j < n);
//   const auto old_sum = sum;
//   sum += tile[taken ? j : 0];
//   sum = taken ? sum : old_sum;
#include "moves/kernel/rewrite.h"
#include "source/effects.h"
#include "source/other_builds.h"

#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

namespace spillway {
namespace {

using namespace clang;
using Statements = ArrayRef<const Stmt *>;

constexpr int most_statements = 16;
/// An input that never takes the branch pays for all of these, at each trip.
constexpr int most_operations = 12;

/// It is one instruction, or two.
bool is_cheap_function(std::string_view name) {
  return !match(
              "^(__)?(u?l?l?(min|max|abs)|f(min|max|abs|ma)|mad|u?m(ul|ad)24|clamp|copysign|"
              "saturate|"
              "popc(ount|ll)?|clz(ll)?|[fd](add|sub|mul)_rn|fmaf_rn|as_[a-z]+|[a-z]+_as_[a-z]+)f?$",
              name)
              .empty();
}

/// Writes the edits for one outermost branch, or throws Refusal.
class SelectWriter {
public:
  SelectWriter(const Ast &ast, EffectReader &effects)
      : ast_(ast), builds_(ast.other_builds()), effects_(effects) {}

  Edits edits;
  std::string dear; ///< what makes the arms too slow to run when they are not taken

  /// The compiler makes selects itself where an arm has only a little arithmetic.
  bool is_worth_trying() const { return loads_ > 0 || statements_ > 2; }

  void branch(const IfStmt &node, const std::string &guard) {
    const std::string indent = indent_of(node);
    const std::string inner = indent + "  ";
    const std::string taken = open(node, guard, "{\n" + inner, "");
    Span end = end_of(*node.getThen());
    std::string restores =
        arm(*node.getThen(), taken, written_out(ast_.token(node.getRParenLoc())), ";", inner);
    if (const Stmt *other = node.getElse()) {
      require(declares_nothing_for(*node.getThen(), *other), "its arms declare the same name");
      const std::string untaken = fresh("taken");
      const Span word = written_out(ast_.token(node.getElseLoc()));
      edits.push_back({{word.file, end.begin, word.end, word.line}, restores});
      restores = arm(*other, untaken, word,
                     fmt::format("\n{}const bool {} = {}!{};", inner, untaken,
                                 guard.empty() ? "" : guard + " && ", taken),
                     inner);
      end = end_of(*other);
    }
    edits.push_back({end, fmt::format("{}\n{}}}", restores, indent)});
  }

  /// `if (test) continue;`, which the `rest` of a loop's body follows.
  void skip(const IfStmt &node, Statements rest, const std::string &guard,
            const CompoundStmt &body) {
    const std::string indent = indent_of(node);
    const std::string taken = open(node, guard, "", "!");
    const Span close = written_out(ast_.token(node.getRParenLoc()));
    const auto [saves, restores] = bookkeeping(rest, body, taken, indent);
    edits.push_back({{close.file, close.end, after(*node.getThen()), close.line}, ";" + saves});
    for (; !rest.empty() && !is_skip(*rest.front()); rest = rest.drop_front())
      statement(*rest.front(), taken);
    if (!rest.empty()) skip(cast<IfStmt>(*rest.front()), rest.drop_front(), taken, body);
    edits.push_back({end_of(body).before(), restores});
  }

  static bool is_skip(const Stmt &node) {
    const auto *branch = dyn_cast<IfStmt>(&node);
    return branch != nullptr && branch->getElse() == nullptr &&
           isa_and_nonnull<ContinueStmt>(only_statement(branch->getThen()));
  }

private:
  std::string fresh(const std::string &wanted) {
    const int number = ++names_[wanted];
    return unused_name(ast_.texts, number == 1 ? wanted : fmt::format("{}_{}", wanted, number));
  }

  std::string indent_of(const Stmt &node) const {
    const Span start = written_out(ast_.token(node.getBeginLoc()));
    return std::string(indent_at(ast_.texts.at(start.file), start.begin));
  }

  size_t after(const Stmt &node) const { return written_out(ast_.statement(node)).end; }

  /// A block's closing brace with the blanks before it, or else the place after a statement.
  Span end_of(const Stmt &node) const {
    Span end = written_out(ast_.statement(node)).after();
    const auto *block = dyn_cast<CompoundStmt>(&node);
    if (block == nullptr) return end;
    require(!block->body_empty() && ast_.token(block->getRBracLoc()),
            "an arm is empty, or a macro closes it");
    const std::string &text = ast_.texts.at(end.file);
    end.begin = text.find_last_not_of(" \t\r\n", end.end - 2) + 1;
    return end;
  }

  /// Turns `if (test)` into the declaration of a flag, and returns its name.
  std::string open(const IfStmt &node, const std::string &guard, const std::string &lead,
                   const char *negation) {
    require(!node.isConstexpr() && node.getInit() == nullptr &&
                node.getConditionVariable() == nullptr && effects_.of(node.getCond()).is_pure() &&
                !node.getCond()->isEvaluatable(ast_.context),
            "its condition is a constant, declares a variable or has effects");
    const std::string taken = fresh("taken");
    const Span word = written_out(ast_.token(node.getIfLoc()));
    edits.push_back(
        {{word.file, word.begin, written_out(ast_.token(node.getLParenLoc())).begin, word.line},
         fmt::format("{}const bool {} = {}{}", lead, taken, guard.empty() ? "" : guard + " && ",
                     negation)});
    ++statements_;
    return taken;
  }

  /// Returns the statements that must end it. `opening` takes the place of its brace.
  std::string arm(const Stmt &node, const std::string &taken, const Span &before,
                  const std::string &opening, const std::string &indent) {
    const auto *block = dyn_cast<CompoundStmt>(&node);
    const Stmt *single = &node;
    const Statements parts =
        block != nullptr ? Statements(block->body_begin(), block->body_end()) : Statements(single);
    const auto [saves, restores] = bookkeeping(parts, node, taken, indent);
    const Span gap{before.file, before.end,
                   written_out(ast_.statement(node)).begin + (block != nullptr ? 1 : 0),
                   before.line};
    require(ast_.text(gap).find('/') == std::string::npos, "a comment stands before an arm");
    edits.push_back({gap, opening + saves + (block != nullptr ? "" : "\n" + indent)});
    for (const Stmt *part : parts) statement(*part, taken);
    return restores;
  }

  /// The statements that save and restore what `parts` assign themselves, if that outlives `scope`.
  std::pair<std::string, std::string> bookkeeping(Statements parts, const Stmt &scope,
                                                  const std::string &taken,
                                                  const std::string &indent) {
    Strings saved;
    std::pair<std::string, std::string> result;
    for (const Stmt *part : parts) {
      if (is_skip(*part)) break;
      const Expr *target = changed_by(*part);
      const DeclRefExpr *name = target != nullptr ? whole_of(*target) : nullptr;
      if (name == nullptr || declares(scope, name->getDecl()->getName(), name->getDecl())) continue;
      require(isa<VarDecl>(name->getDecl()), "it assigns a structured binding");
      const auto &variable = *cast<VarDecl>(name->getDecl());
      const std::string text = ast_.text(written_out(ast_.span(target->getSourceRange())));
      require((variable.hasInit() || isa<ParmVarDecl>(variable)) &&
                  text.find('[') == std::string::npos && !declares(scope, variable.getName()),
              "it assigns an element, or a variable that has no value yet");
      if (contains(saved, text)) continue;
      saved.push_back(text);
      const std::string old = fresh("old_" + variable.getNameAsString());
      require(builds_.is_declared_alike(variable, written_out(ast_.place(target->getBeginLoc()))),
              "another build may declare what it assigns otherwise");
      const std::string type = ast_.context.getLangOpts().CPlusPlus ? "auto" : type_of(*target);
      result.first += fmt::format("\n{}{} const {} = {};", indent, type, old, text);
      // In reverse, in case one is a part of another.
      result.second.insert(0, fmt::format("\n{0}{1} = {2} ? {1} : {3};", indent, text, taken, old));
    }
    return result;
  }

  /// In words that hold in every build.
  std::string type_of(const Expr &object) const {
    if (builds_.type_of(object) == Firmness::fixed)
      return ast_.context.removeAddrSpaceQualType(object.getType())
          .getUnqualifiedType()
          .getAsString();
    const Expr *named = object.IgnoreParenImpCasts();
    while (isa<ArraySubscriptExpr, UnaryOperator>(named))
      named = cast<Expr>(*named->child_begin())->IgnoreParenImpCasts();
    const auto *name = dyn_cast<DeclRefExpr>(named);
    const auto type = name != nullptr && !object.getType()->isPointerType()
                          ? builds_.type_name(*name->getDecl())
                          : std::nullopt;
    require(type.has_value(), "the type of what it assigns has no name in every build");
    return *type;
  }

  /// A plain `0` would turn a `char` into an `int`, and does not go with a struct.
  std::string zero_for(const Expr &object) const {
    if (builds_.type_of(object) == Firmness::fixed) return "0";
    const std::string type = type_of(object);
    return ast_.context.getLangOpts().CPlusPlus && !builds_.is_macro(type) ? type + "()"
                                                                           : "(" + type + ")0";
  }

  void count_cost(const Stmt &root) {
    each_node(&root, [&](const Stmt &node) {
      const auto *binary = dyn_cast<BinaryOperator>(&node);
      const auto *call = dyn_cast<CallExpr>(&node);
      if (call != nullptr && isa<CXXMemberCallExpr>(call)) return; // of `threadIdx`
      if ((call == nullptr && (binary == nullptr || binary->getOpcode() == BO_Assign)) ||
          cast<Expr>(node).isEvaluatable(ast_.context))
        return;
      if (++operations_ > most_operations && dear.empty()) dear = "a long arm";
      if (call != nullptr && !is_cheap_function(call->getDirectCallee()->getNameAsString()))
        dear = fmt::format("`{}`", call->getDirectCallee()->getNameAsString());
      else if (binary != nullptr &&
               contains(std::array{"/", "%", "/=", "%="}, binary->getOpcodeStr()) &&
               !(binary->getType()->isIntegerType() && builds_.written_number(*binary->getRHS())))
        dear = "a division";
    });
  }

  /// The two arms come to share one scope.
  bool declares_nothing_for(const Stmt &first, const Stmt &second) const {
    const std::string text = ast_.text(written_out(ast_.statement(second)));
    return std::ranges::none_of(
        tokenize(text), [&](const spillway::Token &token) { return declares(first, token.text); });
  }

  void statement(const Stmt &node, const std::string &taken) {
    require(++statements_ <= most_statements, "it is long");
    if (const auto *inner = dyn_cast<IfStmt>(&node)) return branch(*inner, taken);
    if (const auto *declaration = dyn_cast<DeclStmt>(&node)) {
      for (const Decl *declared : declaration->decls()) {
        const auto *variable = dyn_cast<VarDecl>(declared);
        require(variable != nullptr && is_threads_own(variable) &&
                    !variable->getType()->isArrayType() && !variable->getType()->isRecordType(),
                "it declares an array, a struct or a static variable");
        if (variable->hasInit()) value(*variable->getInit(), taken);
      }
      return count_cost(node);
    }
    const Effects effects = effects_.of(&node);
    require(changed_by(node) != nullptr && !isa<CallExpr>(node) && !effects.stores &&
                !effects.may_trap_elsewhere && cast<Expr>(node).getExprLoc().isFileID(),
            "it does more than compute into a thread's own variables");
    for (const Stmt *operand : node.children()) value(*cast<Expr>(operand), taken);
    count_cost(node);
  }

  void value(const Expr &node, const std::string &taken) {
    const Effects effects = effects_.of(&node);
    require(effects.is_pure() && !effects.may_trap_elsewhere,
            "it has effects, or may divide by zero");
    guard_loads(node, taken);
  }

  void guard_loads(const Stmt &node, const std::string &taken) {
    const auto *read = dyn_cast<ImplicitCastExpr>(&node);
    if (read != nullptr && read->getCastKind() == CK_LValueToRValue)
      return guard_load(*read->getSubExpr()->IgnoreParens(), taken);
    if (!launch_builtin(node).empty()) return;
    // A loop in a callee might never end for values that the branch was to keep from it.
    const auto *call = dyn_cast<CallExpr>(&node);
    require(!isa<CXXConstructExpr, ArraySubscriptExpr>(node) &&
                (call == nullptr || (!ast_.place(call->getDirectCallee()->getLocation()) ||
                                     call->getDirectCallee()->isImplicit())),
            "it calls a function of the program's, or makes an object");
    require(call == nullptr ||
                builds_.functions_named(call->getDirectCallee()->getNameAsString()).empty(),
            "another type may send a call to a function of the program's");
    if (call != nullptr)
      for (const ParmVarDecl *parameter : call->getDirectCallee()->parameters())
        require(!parameter->getType()->isPointerType() && !parameter->getType()->isReferenceType(),
                "it passes a pointer or a reference");
    for (const Stmt *part : node.children()) guard_loads(*part, taken);
  }

  void guard_load(const Expr &object, const std::string &taken) {
    const DeclRefExpr *name = whole_of(object);
    std::vector<const Expr *> indices;
    for (const Expr *part = &object; name != nullptr && part != name;) {
      const auto *subscript = dyn_cast<ArraySubscriptExpr>(part);
      if (subscript != nullptr && !is_within_bounds(*subscript))
        indices.push_back(subscript->getIdx());
      part = cast<Expr>(subscript != nullptr ? subscript->getBase() : *part->child_begin())
                 ->IgnoreParenImpCasts();
    }
    const bool has_an_element = name != nullptr && !name->getType()->isIncompleteArrayType() &&
                                !name->getDecl()->getType()->isReferenceType();
    require(name == nullptr || builds_.is_declared_alike(
                                   *name->getDecl(), written_out(ast_.place(object.getBeginLoc()))),
            "another build may declare what it reads otherwise");
    if (has_an_element) {
      for (const Expr *index : indices) choose(*index, taken, "0");
    } else {
      require(object.getType()->isArithmeticType() &&
                  !ast_.context.isPromotableIntegerType(object.getType()) &&
                  !object.getType()->isHalfType(),
              "it loads something other than a whole word");
      choose(object, taken, zero_for(object), true);
    }
    loads_ += has_an_element && indices.empty() ? 0 : 1;
  }

  /// In every build: a macro or a constant may get a value that only the branch keeps out.
  bool is_within_bounds(const ArraySubscriptExpr &subscript) const {
    const auto index = builds_.written_number(*subscript.getIdx());
    const auto *array =
        ast_.context.getAsConstantArrayType(subscript.getBase()->IgnoreParenImpCasts()->getType());
    const auto *variable = dyn_cast<VarDecl>(whole_of(subscript)->getDecl());
    return index == 0 || (index && array != nullptr && *index < array->getZExtSize() &&
                          variable != nullptr && builds_.size_of(*variable) == Firmness::fixed);
  }

  void choose(const Expr &node, const std::string &taken, const std::string &otherwise,
              bool enclose = false) {
    const Span span = written_out(ast_.span(node.getSourceRange()));
    // A macro may use its argument in other ways too.
    require(!ast_.context.getSourceManager().isMacroArgExpansion(node.getBeginLoc()),
            "it loads within the argument of a macro");
    edits.push_back({span, fmt::format(fmt::runtime(enclose ? "({} ? {} : {})" : "{} ? {} : {}"),
                                       taken, ast_.text(span), otherwise)});
  }

  const Ast &ast_;
  const OtherBuilds &builds_;
  EffectReader &effects_;
  std::map<std::string, int> names_;
  int statements_ = 0;
  int loads_ = 0;
  int operations_ = 0;
};

class SelectFinder {
public:
  explicit SelectFinder(const ParsedFunction &function)
      : function_(function), ast_(function.ast), effects_(ast_) {}

  std::vector<Rewrite> found;

  void walk(const Stmt *node, const Stmt *loop) {
    if (node == nullptr || isa<Expr>(node)) return;
    if (const auto *branch = dyn_cast<IfStmt>(node);
        branch != nullptr && loop != nullptr &&
        attempt(*branch, *loop, [&](SelectWriter &writer) { writer.branch(*branch, ""); }))
      return;
    const auto *body =
        loop != nullptr && node == body_of_loop(*loop) ? dyn_cast<CompoundStmt>(node) : nullptr;
    for (size_t next = 0; const Stmt *part : node->children()) {
      ++next;
      if (body != nullptr && SelectWriter::is_skip(*part) &&
          attempt(*body, *loop, [&](SelectWriter &writer) {
            writer.skip(cast<IfStmt>(*part), {body->body_begin() + next, body->body_end()}, "",
                        *body);
          }))
        return;
      walk(part, body_of_loop(*node) != nullptr ? node : loop);
    }
  }

private:
  bool attempt(const Stmt &scope, const Stmt &loop,
               llvm::function_ref<void(SelectWriter &)> write) try {
    const Span whole = written_out(ast_.statement(scope));
    require(ast_.text(whole).find('#') == std::string::npos, "it holds a directive");
    const OtherBuilds &builds = ast_.other_builds();
    require(builds.doubt(whole).empty() && (!isa<IfStmt>(scope) || !builds.may_have_else(whole)),
            "another build may give it other code");
    SelectWriter writer(ast_, effects_);
    write(writer);
    if (!writer.is_worth_trying()) return false;
    if (!writer.dear.empty())
      throw Refusal("an input that seldom takes it would pay for {} at each trip", writer.dear);
    const Span keyword = written_out(ast_.place(loop.getBeginLoc()));
    found.push_back({.anchor = keyword,
                     .description = fmt::format("selects for the branches in the loop at line {}",
                                                keyword.line),
                     .place = whole,
                     .edits = writer.edits});
    return true;
  } catch (const Refusal &refusal) {
    function_.notes.refuse(fmt::format("the branch at line {} stays, since {}",
                                       function_.reading.reader.location(scope.getBeginLoc()).line,
                                       refusal.what()));
    return false;
  }

  const ParsedFunction &function_;
  const Ast &ast_;
  EffectReader effects_;
};

std::vector<Rewrite> find_selects(const ParsedFunction &function) {
  SelectFinder finder(function);
  finder.walk(function.declaration.getBody(), nullptr);
  return std::move(finder.found);
}

} // namespace

const Move moves::select{
    .name = "select",
    .needs = "branch in a loop that the compiler would not turn into selects itself",
    .phase = Phase::local,
    .languages = with_amp,
    .depends_on_data = true,
    .propose =
        [](const Evidence &evidence) {
          return propose_rewrites(moves::select, find_selects, evidence);
        },
    .apply = [](Draft &draft, Steps steps) { apply_rewrites(find_selects, draft, steps); }};

} // namespace spillway
