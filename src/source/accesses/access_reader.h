// Walks a kernel as one thread would, with symbols for what it does not know. Shared by the files
// that make `Accesses`.
#pragma once

#include "source/accesses/accesses.h"
#include "source/accesses/known_memory.h"
#include "source/effects.h"

#include <clang/AST/ExprCXX.h>

namespace spillway {

class AccessReader {
public:
  /// The text of an unknown that may differ among threads.
  static constexpr const char *by_thread = "by thread";

  AccessReader(const OutlineReader &reader, Accesses &accesses)
      : reader_(reader), ast_(reader.ast), context_(ast_.context), out_(accesses),
        symbols_(accesses.symbols), effects_(ast_), memory_(symbols_) {}

  void read_kernel(const clang::FunctionDecl &kernel);

private:
  /// One polynomial for each of its type's `leaves`.
  using Value = std::vector<Polynomial>;
  struct Leaf {
    int64_t offset = 0;
    clang::QualType type;
  };
  /// A thread that has jumped, and goes on elsewhere.
  struct Jump {
    KnownMemory memory;
    int scope = 0;
    Value result;
  };
  using Jumps = std::vector<Jump>;
  /// What a loop is known to change so far.
  struct Changes {
    std::map<Polynomial, clang::QualType> cells;
    std::set<SymbolId> blurred;
    std::map<Polynomial, Polynomial> steps; ///< by address

    bool operator==(const Changes &) const = default;
  };

  /// How much has been recorded, so that what follows can be taken back.
  using Mark = std::array<size_t, 7>;

  // read_statements.cpp
  Mark mark() const;
  void go_back_to(const Mark &mark);
  void run(const clang::Stmt *node);
  void declare(const clang::VarDecl &variable, const clang::Stmt &at);
  Polynomial allocate(const void *owner, const clang::VarDecl *variable);
  void branch(const Polynomial &condition, llvm::function_ref<void()> yes,
              llvm::function_ref<void()> no);
  void run_switch(const clang::SwitchStmt &node);
  void run_assembly(const clang::AsmStmt &node);
  void jump(Jumps *to, Value result = {});
  /// The threads of `jumps` join in, which came from within `scope`.
  void join(const Jumps &jumps, int scope, Value *result = nullptr);
  int enter(const Polynomial &condition);
  Polynomial path_to(int scope, int from);
  bool skips_assertion(const clang::Stmt &node);

  // read_loops.cpp
  void run_loop(const clang::Stmt &node);
  Changes assigned_in(const clang::Stmt &node);
  void make_trip(const clang::Stmt &node, int number, const Changes &changes);
  Changes changes_of(const Loop &loop, Changes changes);
  bool is_used_in(const Loop &loop, const Carried &one) const;
  void leave(Loop &loop, KnownMemory entry);

  // read_expressions.cpp
  void note_value(const clang::Expr &node, const Polynomial &value);
  Value value(const clang::Expr &node);
  Polynomial number(const clang::Expr &node) { return value(node).at(0); }
  Polynomial address(const clang::Expr &node);
  /// For its effects alone.
  void discard(const clang::Expr *node);
  Value compute(const clang::Expr &node);
  Polynomial locate(const clang::Expr &node);
  Polynomial locate(const clang::DeclRefExpr &name);
  Polynomial locate(const clang::MemberExpr &member);
  /// A macro that stands for a parameter here may stand for a constant in another build.
  Polynomial as_setting(const clang::Expr &node, const Polynomial &value);
  std::optional<Polynomial> named_constant(const clang::Expr &node);
  Value convert(const clang::CastExpr &node);
  /// Nothing for a conversion to a virtual base.
  std::optional<int64_t> offset_of_base(const clang::CastExpr &node) const;
  Polynomial converted(const Polynomial &value, clang::QualType from, clang::QualType to);
  Polynomial unary(const clang::UnaryOperator &node);
  Value binary(const clang::BinaryOperator &node);
  Polynomial arithmetic(clang::BinaryOperatorKind operation, const Polynomial &a,
                        const Polynomial &b, clang::QualType left, clang::QualType right);
  /// Returns the address, and the old value.
  std::pair<Polynomial, Polynomial> update(const clang::Expr &node);
  Value choose(const clang::AbstractConditionalOperator &node,
               llvm::function_ref<Value(const clang::Expr &)> arm);
  Value listed(const clang::InitListExpr &list);
  Value fetch(const clang::Expr &object);

  // read_memory.cpp
  std::vector<Leaf> leaves(clang::QualType type) const;
  NumberType cell_type(clang::QualType type) const;
  int64_t size_of(clang::QualType type) const;
  Value load(const Polynomial &address, clang::QualType type, const clang::Stmt &at);
  void store(const Polynomial &address, clang::QualType type, const Value &value,
             const clang::Stmt &at);
  Polynomial load_number(const Polynomial &address, clang::QualType type);
  Polynomial argument(const clang::ParmVarDecl &parameter, int64_t offset, clang::QualType type);
  Polynomial variable_outside(const clang::VarDecl &variable);
  Access &record(Access::Kind kind, const clang::Stmt &at, std::string name = "");
  Access &record(Access::Kind kind, const clang::Stmt &at, const Polynomial &address,
                 clang::QualType type);
  /// Other threads may have written to all but its own variables.
  void lose_track(const clang::Stmt &at);
  Value opaque(const clang::Stmt &at, std::string what, clang::QualType type = {});
  Value unknown(const clang::Stmt &at, clang::QualType type, Value sources, const char *text = "");
  void note_type(const clang::ValueDecl &declared);
  void note_type(const clang::ExplicitCastExpr &conversion);
  void note_type(clang::QualType type, const std::string &name, bool is_in_kernel);

  // read_calls.cpp
  /// For a call that returns a reference, its address.
  Value call(const clang::CallExpr &node);
  bool is_in_library() const {
    return frame_ > 0 && !reader_.is_users(out_.frames[frame_].function);
  }
  /// It is the user's, a library's accessor, or what that calls.
  bool is_followed(const clang::FunctionDecl &callee);
  /// Has the launch test the type of an accessor, if an edit elsewhere could change its layout.
  void note_accessor(const clang::Expr &object);
  void initialise(const clang::CXXCtorInitializer &one,
                  const clang::CXXConstructorDecl &constructor, const Polynomial &object,
                  const clang::Expr &at);
  Value construct(const clang::CXXConstructExpr &node);
  Value follow(const clang::FunctionDecl &callee, const clang::Expr &node,
               const std::optional<Polynomial> &object,
               llvm::ArrayRef<const clang::Expr *> arguments);
  /// Each parameter is `passed` an address, or else a value.
  Value enter_function(const clang::FunctionDecl &callee, const clang::Expr &node,
                       const std::optional<Polynomial> &object,
                       const std::vector<std::pair<Polynomial, Value>> &passed,
                       clang::QualType result_type);
  /// Takes a call, made since there were so many frames, for one atomic if it is a loop of swaps
  /// that makes one.
  std::optional<Polynomial> as_atomic(const clang::CallExpr &node, size_t frames, bool is_used);
  void note_template_arguments(const clang::CallExpr &node, const clang::FunctionDecl &callee);
  void require_no_doubt(const clang::FunctionDecl &function);
  Polynomial pass(const clang::ParmVarDecl &parameter, const clang::Expr &argument, Value &value);
  Value call_library(const clang::FunctionDecl &callee, const clang::Expr &node,
                     llvm::ArrayRef<const clang::Expr *> arguments);

  // read_builtins.cpp
  std::optional<Value> query(const clang::Expr &node);
  std::optional<Value> builtin_call(const clang::CallExpr &node, const clang::FunctionDecl &callee);
  std::optional<Value> work_item_call(const clang::CallExpr &node, const std::string &name);
  std::optional<Value> group_call(const clang::CallExpr &node, const clang::FunctionDecl &callee);
  std::optional<Value> arithmetic_call(const clang::CallExpr &node, const std::string &name);
  Value atomic(const clang::CallExpr &node, const std::string &name);
  Access &record_atomic(const clang::CallExpr &node, const std::string &name, const Polynomial &at,
                        const Polynomial &operand, bool is_used);
  Value collective(const clang::CallExpr &node, const std::string &name);
  Value block_reduction(const clang::CallExpr &node, const std::string &name);
  Value barrier(const clang::CallExpr &node);
  /// What a functor makes of two numbers.
  Polynomial combination(const clang::Expr &functor, const Polynomial &a, const Polynomial &b,
                         clang::QualType type);

  const OutlineReader &reader_;
  const Ast &ast_;
  clang::ASTContext &context_;
  Accesses &out_;
  Symbols &symbols_;
  EffectReader effects_;

  KnownMemory memory_;
  std::map<std::pair<const clang::Decl *, int>, Polynomial> addresses_; ///< null is `this`
  std::map<size_t, Mark> last_entry_;                                   ///< by frame
  int frame_ = 0;
  int scope_ = 0;
  int loop_ = -1;
  Jumps *returns_ = nullptr;
  Jumps *breaks_ = nullptr;
  Jumps *continues_ = nullptr;
  const clang::Expr *discarded_ = nullptr;
  size_t steps_ = 0;
};

} // namespace spillway
