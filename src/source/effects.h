// What evaluating a part of a function can do, through everything that it calls, in this build or
// in another.
#pragma once

#include "source/outline_reader.h"

#include <clang/AST/Attr.h>

namespace spillway {

struct Effects {
  bool assigns = false; ///< to a variable of the function itself
  bool stores = false;
  bool loads = false;
  bool may_trap = false;           ///< it divides integers by what may be 0 or -1
  bool may_trap_elsewhere = false; ///< the same, once a macro or a constant has another value
  /// It may depend on other threads, on time, or on code that cannot be seen: barriers, warp
  /// operations, volatile memory, the result of an atomic, a callee that reads its thread's index,
  /// or text that another build may compile otherwise.
  bool opaque = false;

  bool is_pure() const { return !assigns && !stores && !opaque; }
  Effects &operator|=(const Effects &other);
};

class EffectReader {
public:
  /// `private_arrays` are volatile, but no two threads touch one element of them.
  explicit EffectReader(const Ast &ast, Strings private_arrays = {})
      : ast_(ast), private_arrays_(std::move(private_arrays)) {}

  /// For a caller that has itself made sure of the text of `node`.
  Effects as_built(const clang::Stmt *node, bool used = true);

  /// `node` is a statement of its own, or an expression whose value is `used`.
  Effects of(const clang::Stmt *node, bool used = true);

  /// As `of(node).is_pure()`, without reading on through all of a host library such as PyTorch.
  static bool is_pure(const Ast &ast, const clang::Stmt &node);

  Effects of_callee(const clang::FunctionDecl *callee);
  /// Whether another type could send a call to another function.
  bool has_namesakes(const clang::CallExpr &call) const { return !namesakes(call).empty(); }

private:
  bool is_settled(const Effects &so_far) const { return stops_at_opaque_ && so_far.opaque; }
  bool is_shared_volatile(const clang::Expr &expression) const;
  Effects of_node(const clang::Stmt &node, bool used);
  bool has_opaque_constructor();
  Effects of_call(const clang::CallExpr &call);
  Effects of_namesakes(const clang::CallExpr &call);
  std::vector<const clang::FunctionDecl *> namesakes(const clang::CallExpr &call) const;
  Effects of_body(const clang::FunctionDecl &definition);

  const Ast &ast_;
  Strings private_arrays_;
  bool stops_at_opaque_ = false;
  std::map<const clang::FunctionDecl *, Effects> callees_;
  std::vector<const clang::FunctionDecl *> open_; ///< those whose bodies are being read
};

/// "threadIdx.x" and its like; empty for anything else.
std::string launch_builtin(const clang::Stmt &node);
/// The name of the variable that an object is, or lies within: `v` in `v.x` and in `v[2]`, but not
/// in `v->x`.
const clang::DeclRefExpr *whole_of(const clang::Expr &object);
/// It is an automatic variable or a parameter, and no reference.
bool is_threads_own(const clang::ValueDecl *declared);
/// Within `scope`, the variable is neither changed nor given to anything that could change it.
bool is_only_read(const clang::VarDecl &variable, const clang::Stmt *scope);
/// It is constant, or a local that is only ever read.
bool never_changes(const clang::VarDecl &variable);

} // namespace spillway
