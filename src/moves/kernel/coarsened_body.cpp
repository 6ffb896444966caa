#include "moves/kernel/coarsened_body.h"

#include "moves/kernel/control_flow.h"
#include "moves/kernel/element_editor.h"

#include <llvm/Support/SaveAndRestore.h>

namespace spillway {
namespace {

using namespace clang;

/// Decides which branches and loops the elements take together.
class Coarsener : public ElementEditor {
public:
  Coarsener(const ParsedFunction &kernel, const Formatting &format,
            const std::vector<int> &dimensions, const Draft &draft)
      : ElementEditor(kernel, format, dimensions, draft.private_arrays), team_(draft.team),
        whole_body_(kernel.declaration.getBody()) {
    const Stmt &body = *kernel.declaration.getBody();
    can_start_again_ = !any_node(&body, [](const Stmt &node) {
      return isa<DeclStmt>(node) && llvm::any_of(cast<DeclStmt>(node).decls(), is_shared);
    });
    for (const ParmVarDecl *parameter : kernel.declaration.parameters())
      if (!elements_.stays(*parameter)) copy_parameter(*parameter);
    block(body, true);
    if (names.has_edge) return_true();
    if (elements_.dimensions_read.size() < dimensions.size()) edits.clear();
  }

private:
  void return_true() {
    for (const Span &word : returns_) edits.push_back({word.after(), " true"});
    if (!ends_in_return_)
      insert(text_.find_last_not_of(" \t\r\n", body_.end - 2) + 1,
             "\n" + format_.body + "return true;");
  }

  /// A block within the body, or a statement in place of one.
  void inner_block(const Stmt &node, bool ends_thread) {
    const size_t first = edits.size();
    block(node, ends_thread);
    if (isa<CompoundStmt>(node) && ast_.token(node.getEndLoc()) &&
        llvm::any_of(llvm::drop_begin(edits, first),
                     [](const Edit &edit) { return edit.text.find('\n') != edit.text.npos; }))
      break_before_end(span_of(node));
  }

  /// `ends_thread`: nothing of the kernel follows it. `in_braces`: the caller writes those.
  void block(const Stmt &node, bool ends_thread, bool in_braces = false) {
    const auto *braces = dyn_cast<CompoundStmt>(&node);
    const Stmt *single = &node;
    bool is_braced = braces != nullptr && ast_.token(braces->getLBracLoc());
    Statements rest =
        is_braced ? Statements(braces->body_begin(), braces->body_end()) : Statements(single);
    is_braced = is_braced || in_braces || is_freed(span_of(node));
    const ReturnStmt *last = ends_thread && !rest.empty() ? as_plain_return(rest.back()) : nullptr;
    if (last != nullptr) {
      returns_.push_back(written_out(ast_.token(last->getReturnLoc())));
      rest = rest.drop_back();
      ends_in_return_ |= !in_branch_;
    }
    for (; !rest.empty(); rest = rest.drop_front()) {
      if (ends_thread && is_braced && bounds_check(rest)) continue;
      if (jumps_out(rest.front())) return one_by_one(rest);
      if (const Statements run = arithmetic_run(rest); !run.empty()) {
        in_one_loop(run, rest.drop_front(run.size()));
        rest = rest.drop_front(run.size() - 1);
        continue;
      }
      const Effects effects = elements_.effects.as_built(rest.front(), false);
      statement(*rest.front(), is_braced);
      can_start_again_ &= !effects.stores && !effects.opaque;
    }
  }

  /// `if (outside) return;`, or an `if (inside)` around the rest of the kernel. While nothing has
  /// been stored, the caller can start again, with one element at a time.
  bool bounds_check(Statements rest) {
    const IfStmt *branch = as_plain_branch(*rest.front());
    if (branch == nullptr || branch->getElse() != nullptr ||
        !elements_.effects.as_built(branch->getCond()).is_pure())
      return false;
    const ReturnStmt *leaves = as_plain_return(only_statement(branch->getThen()));
    if (leaves == nullptr && rest.size() > 1) return false;
    const Span whole = span_of(*branch);
    const Span head{body_.file, whole.begin, written_out(ast_.token(branch->getRParenLoc())).end};
    if (elements_.is_common(branch->getCond())) {
      append(edits, elements_.renamed(head, {branch->getCond()}, "0"));
      const llvm::SaveAndRestore in_branch(in_branch_, true);
      inner_block(*branch->getThen(), true);
      return true;
    }
    if (!can_start_again_ || llvm::any_of(rest, [&](const Stmt *node) {
          return elements_.effects.as_built(node, false).opaque;
        }))
      return false;
    names.has_edge = true;
    break_before(whole);
    const std::string indent = indent_of(whole);
    const std::string test =
        for_each(fmt::format(fmt::runtime(leaves != nullptr ? "if ({}) return false;"
                                                            : "if (!({})) return false;"),
                             elements_.text_of(*branch->getCond(), e_)),
                 indent);
    const Span old{body_.file, whole.begin, leaves != nullptr ? whole.end : head.end, whole.line};
    edits.push_back({old, with_comments_of(old, test, indent)});
    if (leaves != nullptr) return true;
    free_from_branch(span_of(*branch->getThen()), head.end, indent);
    inner_block(*branch->getThen(), true);
    return true;
  }

  /// Each element goes its own way to the end of the kernel.
  void one_by_one(Statements rest) {
    for (const Stmt *node : rest) require_independent(*node);
    Span span = span_of(*rest.front());
    span.end = span_of(*rest.back()).end;
    break_before(span);
    enclose(span, hint_for(rest, indent_of(span)) + each_ + " [&] {", "}();",
            [&] { append(edits, elements_.renamed(span, rest, e_)); });
  }

  void statement(const Stmt &node, bool is_braced) {
    if ((isa<NullStmt>(node) || is_barrier(node)) && node.getBeginLoc().isFileID()) return;
    if (const auto *declaration = dyn_cast<DeclStmt>(&node))
      return declares_own_block(*declaration) ? void() : declare(*declaration);
    if (team_statement(node)) return;
    if (has_parts(node)) {
      if (isa<CompoundStmt>(node) && ast_.token(node.getBeginLoc()))
        return inner_block(node, false);
      if (common_branch(node) || common_loop(node) || joint_loop(node, is_braced) ||
          store(node, is_braced))
        return;
    }
    require_independent(node);
    for_each_element(node);
  }

  bool is_call_of_team(const Stmt *node) const {
    const auto *expression = dyn_cast_or_null<Expr>(only_statement(node));
    const auto *call =
        expression != nullptr ? dyn_cast<CallExpr>(expression->IgnoreImplicit()) : nullptr;
    const auto span = call != nullptr ? ast_.span(call->getSourceRange()) : std::nullopt;
    return !team_.empty() && span && ast_.text(*span).starts_with(team_ + "::");
  }

  /// `if (Tuned) Team::reduce(v, ...); else` the old tree. The team takes the whole array of a
  /// variable, and the old tree runs only with one element.
  bool team_statement(const Stmt &node) {
    const IfStmt *branch = as_plain_branch(node);
    const auto *several = branch != nullptr ? dyn_cast<CompoundStmt>(branch->getThen()) : nullptr;
    if (branch == nullptr || branch->getElse() == nullptr ||
        !is_call_of_team(several != nullptr && !several->body_empty() ? several->body_front()
                                                                      : branch->getThen()))
      return false;
    for (const Stmt *part :
         several != nullptr ? Statements(several->body_begin(), several->body_end()) : Statements{})
      if (!is_call_of_team(part)) for_each_element(*part);
    append(edits, elements_.renamed(span_of(*branch->getElse()), {branch->getElse()}, "0"));
    return true;
  }

  bool common_branch(const Stmt &node) {
    const IfStmt *branch = as_plain_branch(node);
    if (branch == nullptr || !elements_.is_common(branch->getCond())) return false;
    const Expr *test = branch->getCond();
    append(edits, elements_.renamed(written_out(ast_.span(test->getSourceRange())), {test}, "0"));
    inner_block(*branch->getThen(), false);
    if (branch->getElse() != nullptr) inner_block(*branch->getElse(), false);
    return true;
  }

  /// The variable that a loop's head declares or sets, and the value that it gets there.
  static std::pair<const VarDecl *, const Expr *> start_of(const ForStmt &loop) {
    if (const auto *init = dyn_cast_or_null<DeclStmt>(loop.getInit())) {
      const auto *counter =
          init->isSingleDecl() ? dyn_cast<VarDecl>(init->getSingleDecl()) : nullptr;
      return {counter, counter != nullptr ? counter->getInit() : nullptr};
    }
    const auto *set = dyn_cast_or_null<BinaryOperator>(loop.getInit());
    if (set == nullptr || set->getOpcode() != BO_Assign || !isa<DeclRefExpr>(set->getLHS()))
      return {};
    return {variable_named(set->getLHS()), set->getRHS()};
  }

  /// It is named only in loops that start by setting it, as in C89.
  bool only_counts(const VarDecl &variable, const Stmt *node) const {
    const auto names_it = [&](const Stmt &part) {
      return isa<DeclRefExpr>(part) && cast<DeclRefExpr>(part).getDecl() == &variable;
    };
    if (const auto *loop = dyn_cast_or_null<ForStmt>(node);
        loop != nullptr && start_of(*loop).first == &variable)
      return !any_node(start_of(*loop).second, names_it);
    return node == nullptr ||
           (!names_it(*node) && llvm::all_of(node->children(), [&](const Stmt *part) {
             return only_counts(variable, part);
           }));
  }

  /// A loop that counts alike for all elements stays one loop, and they share its counter.
  bool common_loop(const Stmt &node) {
    const ForStmt *loop = as_plain_loop(node);
    const auto [counter, start] =
        loop != nullptr ? start_of(*loop) : std::pair<const VarDecl *, const Expr *>();
    if (counter == nullptr || !is_threads_own(counter) || !elements_.is_common(start) ||
        (!isa<DeclStmt>(loop->getInit()) && !only_counts(*counter, whole_body_)))
      return false;
    const llvm::SaveAndRestore outer(elements_.common_counters);
    elements_.common_counters.insert(counter);
    if (!elements_.is_common(loop->getCond()) || !is_only_read(*counter, loop->getBody()) ||
        elements_.is_given_to_a_macro(*counter) ||
        variable_named(changed_by(*loop->getInc())) != counter ||
        !llvm::all_of(loop->getInc()->children(),
                      [&](const Stmt *part) { return elements_.is_common(part); }))
      return false;
    const Span header = written_out(ast_.span({loop->getForLoc(), loop->getRParenLoc()}));
    append(edits,
           elements_.renamed(header, {loop->getInit(), loop->getCond(), loop->getInc()}, "0"));
    inner_block(*loop->getBody(), false);
    return true;
  }

  /// Any other loop that stores, and is in none, runs for all elements while it can and then for
  /// each alone. Its body becomes a lambda, which takes one trip for a range of elements.
  bool joint_loop(const Stmt &node, bool is_braced) {
    const ForStmt *loop = as_plain_loop(node);
    const auto *init = loop != nullptr ? dyn_cast_or_null<DeclStmt>(loop->getInit()) : nullptr;
    if (init == nullptr || loop != &node || in_trip_ || !init->isSingleDecl() ||
        !isa<VarDecl>(init->getSingleDecl()) ||
        !elements_.effects.as_built(loop->getCond()).is_pure())
      return false;
    if (const Effects effects = elements_.effects.as_built(loop, false);
        effects.opaque || !effects.stores)
      return false;
    const Span whole = span_of(node);
    break_before(whole);
    const auto &counter = *cast<VarDecl>(init->getSingleDecl());
    if (is_braced && elements_.is_named_once(counter) &&
        !mentions(ast_.text({body_.file, whole.end, body_.end}), counter.getNameAsString()))
      write_trips(*loop, *init, whole);
    else
      enclose(whole, "{", "}", [&] { write_trips(*loop, *init, whole); });
    return true;
  }

  void write_trips(const ForStmt &loop, const DeclStmt &init, const Span &whole) {
    const std::string indent = indent_of(whole);
    const std::string inner = indent + format_.step;
    const std::string trip = fresh("trip");
    const std::string from = fresh("from");
    const std::string to = fresh("to");
    const std::string all = fresh("all");
    Edits widening;
    const std::string start = widen(init, init.getSingleDecl(), widening, indent);
    const std::string counter = text_with_edits(ast_.texts, span_of(init), widening) + start;
    const std::string test = elements_.text_of(*loop.getCond(), e_);
    const Span body = span_of(*loop.getBody());
    const bool is_braced = isa<CompoundStmt>(loop.getBody()) && text_[body.begin] == '{';
    const Span header{body_.file, whole.begin,
                      is_braced ? body.begin + 1 : written_out(ast_.token(loop.getRParenLoc())).end,
                      whole.line};
    edits.push_back({header, with_comments_of(header, counter, indent) +
                                 fmt::format("\n{}const auto {} = [&](int {}, int {}) {{", indent,
                                             trip, from, to)});
    std::string advance;
    {
      const llvm::SaveAndRestore in_trip(in_trip_, true);
      const llvm::SaveAndRestore range(each_, loop_over(from, to));
      // The step must not see what the body declares.
      require(!any_node(loop.getInc(),
                        [&](const Stmt &part) {
                          const auto *name = dyn_cast<DeclRefExpr>(&part);
                          const auto *variable =
                              name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
                          return variable != nullptr &&
                                 declares(*loop.getBody(), variable->getName());
                        }),
              "a loop's body declares a name that its step uses");
      advance = for_each(elements_.text_of(*loop.getInc(), e_) + ";", inner);
      block(*loop.getBody(), false, true);
    }
    const size_t end = is_braced ? text_.find_last_not_of(" \t\r\n", body.end - 2) + 1 : body.end;
    edits.push_back(
        {{body_.file, end, body.end, whole.line},
         fmt::format(
             "\n{1}{2}\n{0}}};"
             "\n{0}while (true) {{ // together while all go on, and then one by one"
             "\n{1}bool {3} = true;\n{1}{4}\n{1}if (!{3}) break;\n{1}{5}(0, {6});\n{0}}}\n{0}{7}",
             indent, inner, advance, all,
             for_each(fmt::format("{} &= (bool)({});", all, test), inner), trip, names.count_name,
             for_each(fmt::format("while ({0}) {1}({2}, {2} + 1);", test, trip, e_), indent))});
  }

  std::string team_;
  const Stmt *whole_body_;
  std::vector<Span> returns_; ///< that all elements take together
  bool can_start_again_ = true;
  bool in_branch_ = false; ///< one that the end of the kernel can be reached without
  bool ends_in_return_ = false;
};

} // namespace

CoarsenedBody coarsened_body(const ParsedFunction &kernel, const Formatting &format,
                             const std::vector<int> &dimensions, const Draft &draft) {
  const Coarsener coarsener(kernel, format, dimensions, draft);
  return {coarsener.edits, coarsener.names};
}

} // namespace spillway
