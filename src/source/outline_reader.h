// Shared by the files that make an outline from Clang's AST.
#pragma once

#include "source/ast.h"

#include <clang/AST/Expr.h>
#include <clang/AST/Stmt.h>

#include <set>

namespace spillway {

struct BodyReading;

class OutlineReader {
public:
  OutlineReader(const Ast &tree, Detail detail) : ast(tree), detail_(detail) {}

  /// Outlines the function and all that it calls. Nothing for one that is not the user's.
  std::optional<int> routine_for(const clang::FunctionDecl &function);

  /// The user's functions that a library's function calls, itself or through others.
  std::vector<int> callbacks_of(const clang::FunctionDecl &function);

  Location location(clang::SourceLocation location) const;
  Extent extent(clang::SourceRange range) const;
  /// On one line, and shortened.
  std::string text(const clang::Expr &expression) const;
  std::optional<int64_t> constant(const clang::Expr *expression) const;
  /// The arm of an `if` that a constant condition rules out, or null.
  const clang::Stmt *arm_never_taken(const clang::Stmt &statement) const;
  /// Whether the user wrote its body.
  bool is_users(const clang::FunctionDecl *function) const;
  Root root_of(const clang::Expr &expression) const;

  const Ast &ast;
  std::vector<Routine> routines;
  std::map<int, std::shared_ptr<const BodyReading>> readings; ///< by routine, if bodies are read
  /// A template's parameters that became `double` because a literal was passed.
  std::set<const clang::ParmVarDecl *> deduced_doubles;

private:
  Detail detail_;
  std::map<const clang::FunctionDecl *, int> numbers_;
  std::map<const clang::FunctionDecl *, std::vector<const clang::FunctionDecl *>> library_calls_;
  mutable std::map<const char *, std::string> files_;
};

/// Calls `visit` on a statement and on all inside it, each before its children.
template <typename Visit> void each_node(const clang::Stmt *root, Visit visit) {
  for (llvm::SmallVector<const clang::Stmt *, 32> open{root}; !open.empty();) {
    const clang::Stmt *node = open.pop_back_val();
    if (node == nullptr) continue;
    visit(*node);
    const size_t first = open.size();
    open.append(node->child_begin(), node->child_end());
    std::reverse(open.begin() + first, open.end());
  }
}

template <typename Test> bool any_node(const clang::Stmt *root, Test test) {
  bool found = false;
  each_node(root, [&](const clang::Stmt &node) { found = found || test(node); });
  return found;
}

/// The variable that an expression names, casts and parentheses aside.
const clang::VarDecl *variable_named(const clang::Expr *expression);
/// What an assignment, an increment or a decrement changes; null for any other node.
const clang::Expr *changed_by(const clang::Stmt &node);
/// The variable that a subscript, a member or a dereference starts from, and whether the object
/// lies within that variable and not behind a pointer.
std::pair<const clang::VarDecl *, bool> base_of(const clang::Expr &expression);

/// Whether the function of a local variable assigns to it or to a part of it, or lends it out
/// where it can be changed.
bool is_ever_changed(const clang::VarDecl &variable);
/// One of the math library's, by its name.
bool is_math(const clang::FunctionDecl &function);
/// Whether a template's arguments choose between a constant and a run-time value for it, as in
/// `N > 0 ? N : n`, there or in a variable that it uses.
bool falls_back_from_constant(const OutlineReader &reader, const clang::Expr *expression);
/// Whether a division runs only after a test for a cheaper divisor has failed.
bool follows_faster_way(const OutlineReader &reader, const clang::BinaryOperator &division);

/// Adds the terms of an expression or a declaration. `counters` are those of the enclosing loops.
void read_terms(OutlineReader &reader, const clang::Stmt &node, bool returned,
                const std::vector<const clang::VarDecl *> &counters, Statement &statement);
/// Also gives the variable that the loop counts with, or null.
std::pair<SourceLoop, const clang::VarDecl *> read_loop(const OutlineReader &reader,
                                                        const clang::Stmt &loop,
                                                        llvm::ArrayRef<const clang::Attr *> hints);
std::optional<LaneSwitch> as_lane_switch(const OutlineReader &reader, const clang::Stmt &node);
std::vector<UnusedWork> find_unused_work(const OutlineReader &reader,
                                         const clang::FunctionDecl &function);

} // namespace spillway
