// The threads that one thread stands for under thread coarsening: what differs among them, and the
// text that each of them sees.
#pragma once

#include "moves/launch/request.h"
#include "source/effects.h"

namespace spillway {

class Elements {
public:
  using Statements = llvm::ArrayRef<const clang::Stmt *>;

  Elements(const Ast &ast, const clang::FunctionDecl &kernel, Coarsening &names,
           const Strings &private_arrays);

  bool is_given_to_a_macro(const clang::VarDecl &variable) const {
    return given_to_macros_.contains(&variable);
  }
  bool stays(const clang::VarDecl &variable) const {
    return never_changes(variable) && !is_given_to_a_macro(variable);
  }
  bool is_named_once(const clang::VarDecl &variable) const {
    return variables_.count(variable.getName()) == 1;
  }
  /// Whether it has one value for all elements, and may be evaluated once for them.
  bool is_common(const clang::Stmt *node) {
    return effects.as_built(node).is_pure() && !reads_an_element(node);
  }

  /// Makes `span`, which holds `nodes`, what element `index` sees.
  Edits renamed(const Span &span, Statements nodes, const std::string &index);
  std::string text_of(const clang::Expr &node, const std::string &index);
  /// The AST has no node for a name in a type, or in an `assert` that this build leaves out.
  Edits renamed_unseen(const Span &span, const std::string &index) const;

  EffectReader effects;
  std::map<const clang::Decl *, std::string> arrays;
  /// Arrays that count a loop for all elements, so that the first stands for each.
  std::set<const clang::Decl *> common_counters;
  std::set<int> dimensions_read;

private:
  bool reads_an_element(const clang::Stmt *node) const;
  /// Null unless it is that built-in variable, in a dimension in which the elements differ.
  Coarsening::Axis *axis_of(const clang::Stmt &node, const char *name) const;
  std::optional<Edit> renaming(const clang::Stmt &node, const std::string &index);

  const Ast &ast_;
  Coarsening &names_;
  std::multimap<std::string_view, const clang::VarDecl *> variables_;
  std::set<const clang::Decl *> given_to_macros_;
  std::set<size_t> known_names_; ///< where the AST has a name
};

} // namespace spillway
