// Thread coarsening, after Magni, Dubach and O'Boyle (SC 2013), on source text. One thread stands
// for several of its block, and takes each statement for all of them before the next. That is an
// order in which the threads might have run anyway, so it needs no proof about aliasing, and it
// puts their loads before their stores. A variable that differs among them becomes an array.
#include "source/body_reader.h"
#include "source/effects.h"
#include "source/other_builds.h"

#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using namespace clang;
using Statements = ArrayRef<const Stmt *>;

constexpr size_t most_lines = 150;

bool is_barrier(const Stmt &node) {
  const auto *call = dyn_cast<CallExpr>(&node);
  return call != nullptr && call->getDirectCallee() != nullptr &&
         call->getDirectCallee()->getNameAsString() == "__syncthreads";
}

/// Whether a `return`, or a `break` or a `continue` of an enclosing loop, lies within it.
bool jumps_out(const Stmt *node, bool in_loop = false, bool in_switch = false) {
  if (node == nullptr || isa<Expr>(node)) return false;
  if (isa<ReturnStmt, ContinueStmt, BreakStmt>(node))
    return isa<ReturnStmt>(node) || (!in_loop && (isa<ContinueStmt>(node) || !in_switch));
  return llvm::any_of(node->children(), [&](const Stmt *part) {
    return jumps_out(part, in_loop || body_of_loop(*node) != nullptr,
                     in_switch || isa<SwitchStmt>(node));
  });
}

/// A `return` of nothing. `return f(x);` is legal too.
bool only_returns(const Stmt *node) {
  const auto *back = dyn_cast_or_null<ReturnStmt>(node);
  return back != nullptr && back->getRetValue() == nullptr && back->getReturnLoc().isFileID();
}

const IfStmt *as_plain_branch(const Stmt &node) {
  const auto *branch = dyn_cast<IfStmt>(&node);
  return branch != nullptr && branch->getIfLoc().isFileID() && branch->getElseLoc().isFileID() &&
                 !branch->isConstexpr() && branch->getInit() == nullptr &&
                 branch->getConditionVariable() == nullptr
             ? branch
             : nullptr;
}

/// Throws Unsuitable for a kernel that it cannot rewrite.
class LockstepWriter {
public:
  LockstepWriter(const Ast &ast, const FunctionDecl &kernel, int dimension)
      : ast_(ast), kernel_(kernel), effects_(ast), all_(fresh("all")),
        result_{dimension, fresh("Elements"), fresh("FOR_EACH"), fresh("e"),
                fresh(std::string("thread_") + "xyz"[dimension])},
        each_(fmt::format("{}({}) ", result_.each, result_.element)) {}

  Lockstep write() {
    note_names();
    for (const ParmVarDecl *parameter : kernel_.parameters())
      if (!stays(*parameter)) copy_parameter(*parameter);
    block(*kernel_.getBody(), true);
    require(reads_thread_);
    return result_;
  }

private:
  std::string fresh(const std::string &wanted) const { return unused_name(ast_.texts, wanted); }
  bool is_builtin(const Stmt &node, const char *name) const {
    return launch_builtin(node) == fmt::format("{}.{}", name, "xyz"[result_.dimension]);
  }

  bool stays(const VarDecl &variable) const {
    return never_changes(variable) && !given_to_macros_.contains(&variable);
  }

  void note_names() {
    const auto note = [&](const Decl *declared, SourceLocation at) {
      if (const auto place = ast_.spelling(at)) known_names_.insert(place->begin);
      if (const auto *variable = dyn_cast_or_null<VarDecl>(declared))
        variables_.emplace(variable->getName(), variable);
    };
    for (const ParmVarDecl *parameter : kernel_.parameters())
      note(parameter, parameter->getLocation());
    each_node(kernel_.getBody(), [&](const Stmt &node) {
      if (const auto *statement = dyn_cast<DeclStmt>(&node))
        for (const Decl *declared : statement->decls()) note(declared, declared->getLocation());
      const auto *name = dyn_cast<DeclRefExpr>(&node);
      if (name != nullptr) note(nullptr, name->getLocation());
      if (name != nullptr && ast_.other_builds().may_be_assigned(*name))
        given_to_macros_.insert(name->getDecl());
      if (!launch_builtin(node).empty()) note(nullptr, node.getBeginLoc());
    });
  }

  /// The AST has no node for a name in a type, or in an `assert` that this build leaves out.
  void rename_unseen(const Span &span, const std::string &index, Edits &edits) const {
    const auto words = ast_.other_builds().file(span.file).code_in(span.begin, span.end);
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string_view word = words[i].text;
      const size_t offset = words[i].offset;
      if (known_names_.contains(offset) ||
          (i > 0 && contains(std::array{".", "->", "::"}, words[i - 1].text)))
        continue;
      require(word != "threadIdx" && word != "blockDim");
      for (auto [known, end] = variables_.equal_range(word); known != end; ++known)
        if (arrays_.contains(known->second)) {
          require(variables_.count(word) == 1);
          edits.push_back({{span.file, offset, offset + word.size(), span.line},
                           fmt::format("{}[{}]", arrays_.at(known->second), index)});
        }
    }
  }

  void say(const std::string &text) { result_.phrases.push_back({text}); }
  void line(const std::string &text) { say("\n" + std::string(depth_, '\t') + text); }
  void open(const std::string &text) {
    line(text);
    ++depth_;
  }
  void close(const std::string &text = "}") {
    --depth_;
    line(text);
  }

  /// Copies `span`, which holds `nodes`, as element `index` sees it.
  void quote(const Span &span, Statements nodes, const std::string &index, Edits edits = {}) {
    for (const Stmt *node : nodes)
      each_node(node, [&](const Stmt &part) {
        if (const auto edit = renaming(part, index); edit && !contains(edits, *edit)) {
          require(span.begin <= edit->span.begin && edit->span.end <= span.end);
          edits.push_back(*edit);
        }
      });
    rename_unseen(span, index, edits);
    result_.phrases.push_back({"", span, edits});
  }
  void quote(const Expr &node) { quote(node, result_.element); }
  void quote(const Expr &node, const std::string &index) {
    require(!ast_.context.getSourceManager().isMacroArgExpansion(node.getBeginLoc()));
    quote(need(ast_.span(node.getSourceRange())), {&node}, index);
  }
  void quote(Statements nodes) {
    Span span = need(ast_.statement(*nodes.front()));
    span.end = need(ast_.statement(*nodes.back())).end;
    quote(span, nodes, result_.element);
  }

  std::optional<Edit> renaming(const Stmt &node, const std::string &index) {
    const auto whole = [&] { // a macro that stands for it would be lost
      require(ast_.spelling(node.getBeginLoc()) && ast_.spelling(node.getEndLoc()));
      return need(ast_.span(node.getSourceRange()));
    };
    reads_thread_ |= is_builtin(node, "threadIdx");
    if (is_builtin(node, "threadIdx"))
      return Edit{whole(), fmt::format("{}[{}]", result_.thread, index)};
    if (is_builtin(node, "blockDim"))
      return Edit{whole(), fmt::format("({} * {})", result_.count, launch_builtin(node))};
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    if (name == nullptr || !arrays_.contains(name->getDecl())) return std::nullopt;
    return Edit{need(ast_.spelling(name->getLocation())),
                fmt::format("{}[{}]", arrays_.at(name->getDecl()), index)};
  }

  /// Whether it has one value for all elements, and may be evaluated once for them.
  bool is_common(const Stmt *node) {
    bool common = effects_.as_built(node).is_pure();
    each_node(node, [&](const Stmt &part) { common &= !differs(part); });
    return common;
  }

  bool differs(const Stmt &node) const {
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    return is_builtin(node, "threadIdx") || (name != nullptr && arrays_.contains(name->getDecl()));
  }

  void copy_parameter(const ParmVarDecl &parameter) {
    const std::string name = parameter.getNameAsString();
    const std::string &copy = arrays_[&parameter] = fresh(name + "_of");
    line(fmt::format("typename std::decay<decltype({})>::type {}[{}];", name, copy, result_.count));
    line(fmt::format("{}{}[{}] = {};", each_, copy, result_.element, name));
  }

  /// `ends_thread`: nothing of the kernel follows it.
  void block(const Stmt &node, bool ends_thread) {
    const auto *braces = dyn_cast<CompoundStmt>(&node);
    const Stmt *single = &node;
    Statements rest = braces != nullptr && ast_.token(braces->getLBracLoc())
                          ? Statements(braces->body_begin(), braces->body_end())
                          : Statements(single);
    if (ends_thread && !rest.empty() && only_returns(rest.back())) rest = rest.drop_back();
    for (; !rest.empty(); rest = rest.drop_front()) {
      if (ends_thread && bounds_check(rest)) continue;
      if (jumps_out(rest.front())) return one_by_one(rest);
      statement(*rest.front(), ends_thread && rest.size() == 1);
    }
  }

  /// `if (outside) return;`, or an `if (inside)` around the rest of the kernel.
  bool bounds_check(Statements rest) {
    const IfStmt *branch = as_plain_branch(*rest.front());
    if (branch == nullptr || branch->getElse() != nullptr ||
        !effects_.as_built(branch->getCond()).is_pure())
      return false;
    const bool leaves = only_returns(only_statement(branch->getThen()));
    if (!leaves && rest.size() > 1) return false;
    if (is_common(branch->getCond())) {
      line(leaves ? "if (" : "if (!(");
      quote(*branch->getCond());
      say(leaves ? ") return;" : ")) return;");
    } else {
      test_all(*branch->getCond(), leaves);
      open(fmt::format("if (!{}) {{ // at the edge", all_));
      one_by_one(rest);
      line("return;");
      close();
    }
    if (!leaves) scope(*branch->getThen(), true);
    return true;
  }

  void test_all(const Expr &test, bool negated) {
    if (!std::exchange(has_flag_, true))
      result_.phrases.insert(result_.phrases.begin(), {fmt::format("\nbool {};", all_)});
    line(all_ + " = true;");
    line(fmt::format("{}{} &= {}(", each_, all_, negated ? "!" : "(bool)"));
    quote(test);
    say(");");
  }

  /// Each element goes its own way to the end of the kernel.
  void one_by_one(Statements rest) {
    for (const Stmt *node : rest) require(!effects_.as_built(node, false).opaque);
    open(each_ + "[&] {");
    line("");
    quote(rest);
    close("}();");
  }

  void scope(const Stmt &node, bool ends_thread) {
    open("{");
    block(node, ends_thread);
    close();
  }

  void statement(const Stmt &node, bool ends_thread) {
    if (isa<NullStmt>(node) && node.getBeginLoc().isFileID()) return;
    if (is_barrier(node) && node.getBeginLoc().isFileID()) return line("__syncthreads();");
    if (const auto *declaration = dyn_cast<DeclStmt>(&node)) return declare(*declaration);
    if (isa<CompoundStmt>(node) && ast_.token(node.getBeginLoc())) return scope(node, ends_thread);
    if (common_branch(node, ends_thread) || common_loop(node) || joint_loop(node) || store(node))
      return;
    require(!effects_.as_built(&node, false).opaque);
    const bool simple = isa<Expr>(node) && !is_in_macro(node);
    simple ? line(each_) : open(each_ + "{");
    if (!simple) line("");
    quote(Statements(&node));
    if (!simple) close();
  }

  /// An edit of the macro may make two statements of it.
  bool is_in_macro(const Stmt &node) const {
    const auto start = ast_.place(node.getBeginLoc());
    return start && ast_.other_builds().is_macro(ast_.text(*start));
  }

  bool common_branch(const Stmt &node, bool ends_thread) {
    const IfStmt *branch = as_plain_branch(node);
    if (branch == nullptr || !is_common(branch->getCond())) return false;
    line("if (");
    quote(*branch->getCond());
    body(") {", *branch->getThen(), ends_thread);
    if (branch->getElse() != nullptr) body(" else {", *branch->getElse(), ends_thread);
    return true;
  }

  void body(const std::string &opening, const Stmt &node, bool ends_thread = false) {
    say(opening);
    ++depth_;
    block(node, ends_thread);
    close();
  }

  static const Stmt *without_hint(const Stmt &node) {
    const auto *hinted = dyn_cast<AttributedStmt>(&node);
    return hinted != nullptr ? hinted->getSubStmt() : &node;
  }

  /// A loop that counts alike for all elements stays one loop, and they share its counter.
  bool common_loop(const Stmt &node) {
    const auto *loop = dyn_cast<ForStmt>(without_hint(node));
    const auto *init = loop != nullptr ? dyn_cast_or_null<DeclStmt>(loop->getInit()) : nullptr;
    const auto *counter = init != nullptr && init->isSingleDecl()
                              ? dyn_cast<VarDecl>(init->getSingleDecl())
                              : nullptr;
    if (counter == nullptr || loop->getInc() == nullptr || loop->getCond() == nullptr ||
        loop->getConditionVariable() != nullptr || !ast_.token(loop->getForLoc()) ||
        jumps_out(loop->getBody()) || !is_threads_own(counter) || !is_common(init) ||
        !is_common(loop->getCond()) || !is_only_read(*counter, loop->getBody()) ||
        given_to_macros_.contains(counter) ||
        variable_named(changed_by(*loop->getInc())) != counter ||
        !llvm::all_of(loop->getInc()->children(),
                      [&](const Stmt *part) { return is_common(part); }))
      return false;
    Span header = need(ast_.statement(node));
    const std::string &text = ast_.texts.at(header.file);
    if (const size_t start = line_start(text, header.begin); // where a new pragma would go
        start + indent_at(text, start).size() == header.begin)
      header.begin = start;
    header.end = need(ast_.token(loop->getRParenLoc())).end;
    line("");
    quote(header, {init, loop->getCond(), loop->getInc()}, result_.element);
    body(" {", *loop->getBody());
    return true;
  }

  /// Any other loop that is in none runs for all elements while it can, and then for each alone.
  bool joint_loop(const Stmt &node) {
    const auto *loop = dyn_cast<ForStmt>(without_hint(node));
    if (loop == nullptr || in_joint_loop_ || loop->getCond() == nullptr ||
        loop->getConditionVariable() != nullptr || loop->getInc() == nullptr ||
        !ast_.token(loop->getForLoc()) || jumps_out(loop->getBody()) ||
        !effects_.as_built(loop->getCond()).is_pure() || effects_.as_built(loop).opaque)
      return false;
    open("{");
    if (const auto *init = dyn_cast_or_null<DeclStmt>(loop->getInit()))
      declare(*init);
    else if (loop->getInit() != nullptr)
      statement(*loop->getInit(), false);
    open("while (true) {");
    test_all(*loop->getCond(), false);
    line(fmt::format("if (!{}) break;", all_));
    in_joint_loop_ = true;
    scope(*loop->getBody(), false);
    in_joint_loop_ = false;
    line(each_);
    quote(*loop->getInc());
    say(";");
    close();
    line(each_ + "for (; ");
    Span rest = need(ast_.span(loop->getCond()->getSourceRange()));
    rest.end = need(ast_.statement(*loop)).end;
    forget_declared_in(loop->getBody());
    quote(rest, {loop->getCond(), loop->getInc(), loop->getBody()}, result_.element);
    close();
    return true;
  }

  void forget_declared_in(const Stmt *node) {
    each_node(node, [&](const Stmt &part) {
      if (const auto *declaration = dyn_cast<DeclStmt>(&part))
        for (const Decl *declared : declaration->decls()) arrays_.erase(declared);
    });
  }

  /// An assignment to memory is taken in two steps: all the values, and then all the stores.
  bool store(const Stmt &node) {
    const Stmt &bare = isa<Expr>(node) ? *cast<Expr>(node).IgnoreImplicit() : node;
    const auto *binary = dyn_cast<BinaryOperator>(&bare);
    const Expr *target = changed_by(bare);
    if (target == nullptr || isa<UnaryOperator>(bare) ||
        !ast_.token(cast<Expr>(bare).getExprLoc()) ||
        (whole_of(*target) != nullptr && is_threads_own(whole_of(*target)->getDecl())))
      return false;
    const Expr &source = *(binary != nullptr ? binary->getRHS() : cast<CallExpr>(bare).getArg(1));
    const bool updates = isa<CompoundAssignOperator>(bare);
    const Effects effects = effects_.as_built(&source);
    if (!effects_.as_built(target).is_pure() || (updates ? !effects.is_pure() : effects.opaque) ||
        effects.assigns || target->refersToBitField())
      return false;
    const std::string name = fresh("value");
    const std::string value = fmt::format("{}[{}]", name, result_.element);
    const auto assign = [&](const std::string &sign, const Expr &from) {
      line(fmt::format("{}{} {} ", each_, value, sign));
      quote(from);
      say(";");
    };
    open("{");
    line("typename std::decay<decltype(");
    quote(*target, "0");
    say(fmt::format(")>::type {}[{}];", name, result_.count));
    if (updates) assign("=", *target);
    assign(updates ? binary->getOpcodeStr().str() : "=", source);
    line(each_);
    quote(*target);
    say(" = " + value + ";");
    close();
    return true;
  }

  bool can_be_shared(const Decl *declared) {
    const auto *variable = dyn_cast<VarDecl>(declared);
    if (variable == nullptr || !variable->hasLocalStorage() || variable->hasAttr<CUDASharedAttr>())
      return true;
    return is_threads_own(variable) && stays(*variable) && is_common(variable->getInit());
  }

  void declare(const DeclStmt &node) {
    require(!effects_.as_built(&node).opaque);
    const Span whole = need(ast_.statement(node));
    line("");
    if (llvm::all_of(node.decls(), [&](const Decl *one) { return can_be_shared(one); }))
      return quote(whole, {&node}, "0");
    Edits edits;
    std::vector<const VarDecl *> initialised;
    for (const Decl *declared : node.decls()) {
      require(isa<VarDecl>(declared));
      if (widen(*cast<VarDecl>(declared), whole, edits))
        initialised.push_back(cast<VarDecl>(declared));
    }
    require(has_plain_dimensions(node));
    result_.phrases.push_back({"", whole, edits});
    for (const VarDecl *variable : initialised) {
      line(fmt::format("{}{}[{}] = ", each_, variable->getNameAsString(), result_.element));
      quote(*variable->getInit());
      say(";");
    }
  }

  /// Its text stays as it is, so no dimension may be the `sizeof` of what has become an array.
  bool has_plain_dimensions(const DeclStmt &node) const {
    Edits edits;
    for (const Decl *declared : node.decls())
      rename_unseen(
          need(ast_.other_builds().text_around(
              {declared->getLocation(),
               std::max(declared->getLocation(), cast<VarDecl>(declared)->getTypeSpecEndLoc())})),
          result_.element, edits);
    return edits.empty();
  }

  /// Makes an array of a variable. Returns whether its initialiser was taken out.
  bool widen(const VarDecl &variable, const Span &statement, Edits &edits) {
    const QualType type = variable.getType();
    require(is_threads_own(&variable) && type.isTriviallyCopyableType(ast_.context));
    const Span name = need(ast_.token(variable.getLocation()));
    arrays_[&variable] = variable.getNameAsString();
    edits.push_back({name, fmt::format("{}[{}]", variable.getNameAsString(), result_.count)});
    const std::string head = ast_.text({name.file, statement.begin, name.begin});
    if (const auto word = ast_.const_word(variable); word && type.isConstQualified())
      append_new(edits, {{*word, ""}});
    const auto equals = ast_.token_after(
        type->isArrayType() ? variable.getTypeSpecEndLoc() : variable.getLocation(), tok::equal);
    require(!mentions(head, "auto") && (equals || variable.getEndLoc() == variable.getLocation() ||
                                        variable.getEndLoc() == variable.getTypeSpecEndLoc()));
    if (!equals) return false;
    const Span value = need(ast_.span(variable.getInit()->getSourceRange()));
    if (type->isArrayType()) { // zeros fill the larger array too
      require(!match(R"(^\{ *(0\.?0*f?)? *\}$)", ast_.text(value)).empty());
      return false;
    }
    require(!type->isRecordType() || type->getAsCXXRecordDecl()->hasTrivialDefaultConstructor());
    const size_t begin = ast_.texts.at(name.file).find_last_not_of(' ', equals->begin - 1) + 1;
    edits.push_back({{name.file, begin, value.end, name.line}, ""});
    return true;
  }

  const Ast &ast_;
  const FunctionDecl &kernel_;
  EffectReader effects_;
  std::string all_;
  Lockstep result_;
  std::string each_;
  std::map<const Decl *, std::string> arrays_;
  std::multimap<std::string_view, const VarDecl *> variables_;
  std::set<const Decl *> given_to_macros_;
  std::set<size_t> known_names_; ///< where the AST has a name
  int depth_ = 0;
  bool reads_thread_ = false;
  bool has_flag_ = false;
  bool in_joint_loop_ = false;
};

bool is_short_and_plain(const std::string &text) {
  const std::vector<std::string_view> lines = lines_of(text);
  return lines.size() <= most_lines && !mentions(text, "decltype") && !mentions(text, "typeof") &&
         std::ranges::none_of(lines, [](std::string_view line) {
           return !match("^#[ \t]*pragma", trim(line)).empty() &&
                  match("pragma[ \t]+(no)?unroll", line).empty();
         });
}

/// An `assert` stays, with each element's names, if it only compares values.
void require_simple_asserts(const Ast &ast, const Span &body) {
  const OtherBuilds &builds = ast.other_builds();
  const auto words = builds.file(body.file).code_in(body.begin, body.end);
  bool within = false;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string_view word = words[i].text;
    const bool calls =
        (llvm::isAlnum(word.back()) || word.back() == '_') && words[i + 1].text == "(";
    if (within &&
        (calls || !match("^(\\+\\+|--|([-+*/%&|^]|<<|>>)?=|threadIdx|blockDim)$", word).empty()))
      require_no_doubt(builds.doubt(body));
    within = word == "assert" || (within && word != ";");
  }
}

/// A callee that another build may compile otherwise might read its thread's index there.
void require_no_doubt_in_calls(const Ast &ast, const FunctionDecl &caller,
                               std::set<const FunctionDecl *> &seen) {
  each_node(caller.getBody(), [&](const Stmt &node) {
    const auto *call = dyn_cast<CallExpr>(&node);
    const FunctionDecl *callee = call != nullptr ? call->getDirectCallee() : nullptr;
    if (callee == nullptr || !ast.place(callee->getLocation()) || !seen.insert(callee).second)
      return;
    require_no_doubt(ast.other_builds().doubt(*callee));
    require_no_doubt_in_calls(ast, *callee, seen);
  });
}

} // namespace

std::vector<Lockstep> find_locksteps(BodyReading &reading) {
  const Ast &ast = reading.reader.ast;
  const FunctionDecl &function = reading.function;
  const auto body = ast.span(function.getBody()->getSourceRange());
  const auto name = ast.token(written_definition(function).getLocation());
  if (!function.hasAttr<CUDAGlobalAttr>() || !body || !name || !is_short_and_plain(ast.text(*body)))
    return {};
  std::vector<Lockstep> found;
  for (const int dimension : {0, 1}) try {
      const auto head = ast.other_builds().file(name->file).directives_in(name->begin, body->begin);
      require_no_doubt(head.empty()
                           ? ast.other_builds().doubt(*body, true)
                           : ast.other_builds().doubt({name->file, name->begin, body->begin}));
      require_simple_asserts(ast, *body);
      std::set<const FunctionDecl *> seen;
      require_no_doubt_in_calls(ast, function, seen);
      found.push_back(LockstepWriter(ast, function, dimension).write());
    } catch (const Unsuitable &unsuitable) {
      reading.refuse("several elements a thread", unsuitable.reason);
    }
  return found;
}

} // namespace spillway
