// Rewrites straight-line code for all the elements of a thread: its variables become arrays, and
// its statements loops over them.
#pragma once

#include "moves/kernel/body_editor.h"
#include "moves/kernel/elements.h"
#include "moves/kernel/rewrite.h"

namespace spillway {

class ElementEditor : public BodyEditor {
public:
  ElementEditor(const ParsedFunction &kernel, const Formatting &format,
                const std::vector<int> &dimensions, const Strings &private_arrays);

  Coarsening names;

protected:
  using Statements = Elements::Statements;

  static bool is_shared(const clang::Decl *declared);

  std::string fresh(const std::string &wanted);
  std::string loop_over(const std::string &from, const std::string &to) const;
  /// A statement of new text for each element, on a line that starts with `indent`.
  std::string for_each(const std::string &statement, const std::string &indent) const;
  /// Left to itself, a compiler may keep a loop over much code, and the arrays on the stack.
  std::string hint_for(Statements nodes, const std::string &indent) const;
  void copy_parameter(const clang::ParmVarDecl &parameter);
  void require_independent(const clang::Stmt &node);
  /// The first statements, as far as they only compute, if a loop for each would take more lines
  /// than one for all. There are no loads in them that their order could bring together.
  Statements arithmetic_run(Statements rest);
  /// Only the variables that `later` statements use become arrays.
  void in_one_loop(Statements run, Statements later);
  /// Whether taking it apart lets the elements share a barrier or a loop, or load before they
  /// store.
  bool has_parts(const clang::Stmt &node);
  void for_each_element(const clang::Stmt &node);
  /// An assignment to memory is taken in two steps: all the values, and then all the stores.
  bool store(const clang::Stmt &node, bool is_braced);
  void declare(const clang::DeclStmt &node);
  /// Makes an array of a variable. Returns the line that takes the place of its initialiser.
  std::string widen(const clang::DeclStmt &node, const clang::Decl *declared, Edits &into,
                    const std::string &indent);

  Elements elements_;
  std::string e_;
  std::string each_; ///< the head of a loop over the elements
  bool in_trip_ = false;

private:
  bool has_plain_type(const clang::Expr &value) const;
  /// In words that hold in every build.
  std::string type_of(const clang::Expr &value);
  /// Whether `variable` could be declared at `start` and hide nothing from `nodes`, which lie
  /// between there and its own place.
  bool may_move_up(const clang::VarDecl &variable, size_t start, Statements nodes) const;
  /// It touches no memory, and can leave no pointer to a variable behind.
  bool only_computes(const clang::Stmt &node);
  /// A number that differs among the elements, declared in the last statement of `run`.
  bool belongs_in(Statements run, const clang::Decl *declared);
  /// `float a = 1, b = 2;` becomes `a[e] = 1, b[e] = 2;`, and `arrays` gets the declarators.
  void make_assignments(const clang::DeclStmt &node, std::map<std::string, Strings> &arrays,
                        Edits &into);
  /// A store needs no steps if no load of its value can be from where another element stores.
  bool may_store_where_it_loads(const clang::Expr &target, const clang::Expr &source);
  bool can_be_shared(const clang::Decl *declared);
  /// The words that all the variables of a declaration have in common.
  Span specifiers_of(const clang::DeclStmt &node) const;
  /// Whether all its variables can be declared before any of them gets its value.
  bool may_stay_together(const clang::DeclStmt &node);
  /// Edits the declarator of one variable. Returns the line that gives it its values, if any.
  std::string declarator(const clang::DeclStmt &node, const clang::Decl *declared, Edits &into,
                         const std::string &indent);
  /// Each variable gets a statement of its own, since one may stay constant or keep its meaning
  /// only until the next is declared.
  void declare_apart(const clang::DeclStmt &node, const Span &specifiers,
                     const std::string &indent);
  /// Returns whether its initialiser was taken out.
  bool make_array(const clang::VarDecl &variable, const clang::DeclStmt &statement, Edits &own);

  const ParsedFunction &kernel_;
  std::map<std::string, int> fresh_;
};

} // namespace spillway
