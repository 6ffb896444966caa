// What one thread of a kernel reads and writes, and where, as polynomials in its indices, the
// kernel's arguments and the trips of its loops. Calls of the user's functions are followed. Every
// move that restructures a kernel takes its proof from this.
//
// It assumes that no subscript wraps, and that the program has no race. Different pointer arguments
// count as different memory, so a proof that relies on that must have it tested: see dependences.h.
#pragma once

#include "source/accesses/branch_tests.h"
#include "source/accesses/symbols.h"
#include "source/outline_reader.h"

#include <clang/AST/ParentMap.h>

namespace spillway {

/// A part of a function, in one call of it.
struct Occurrence {
  const clang::Stmt *node = nullptr;
  int frame = 0;

  bool operator==(const Occurrence &) const = default;
};

/// Positions in `Accesses::all`.
struct AccessRange {
  size_t first = 0;
  size_t end = 0;

  bool holds(size_t position) const { return first <= position && position < end; }
};

/// The kernel, or one call of a function of the user's.
struct CallFrame {
  const clang::FunctionDecl *function = nullptr;
  Occurrence call; ///< with no node for the kernel
  AccessRange accesses;
  std::vector<Polynomial> arguments; ///< 0 for one that is no number and no pointer
  Polynomial result;
};

struct Storage {
  enum Kind { local, shared, memory };
  Kind kind = local;
  const clang::VarDecl *variable = nullptr; ///< for a pointer argument, its parameter
  int frame = 0;
  int loop = -1;            ///< the innermost that a local is declared in
  bool is_argument = false; ///< then its symbol tells which
  bool is_restrict = false;
  bool is_constant = false; ///< no kernel can write it
};

/// What must hold for a thread to get somewhere.
struct Scope {
  int parent = -1;
  Polynomial condition = 1;
  int loop = -1; ///< the innermost that it lies in
};

struct Access {
  enum Kind {
    read,
    write,
    atomic,
    query,      ///< of its own index or of the launch's sizes
    barrier,    ///< of the whole block
    collective, ///< any other call that several threads make together
    assertion,
    opaque, ///< it may do anything
  };
  Kind kind = read;
  Occurrence site;
  int scope = 0;
  SymbolId storage = -1; ///< also -1 for an address that cannot be traced
  Polynomial address;
  clang::QualType type;
  int bytes = 0;
  Polynomial value; ///< that is read, written or returned; an atomic's operand
  std::string name; ///< of the function or the built-in variable, or what is opaque

  // Of an atomic.
  Polynomial result;
  bool is_used = false;                        ///< its result is
  bool depends_on_order = false;               ///< another one may give other bits
  const clang::FunctionDecl *helper = nullptr; ///< the user's loop of swaps, which it stands for

  bool touches_memory() const { return kind <= atomic; }
  bool changes_memory() const { return kind == write || kind == atomic; }
};

/// An expression's value, or its address if it names an object.
struct Evaluated {
  Occurrence site;
  size_t position = 0; ///< of the next access
  int scope = 0;
  Polynomial value;
};

/// A variable, or a place in memory, that one trip leaves for the next. With no type, all that has
/// been written to a storage at varying addresses.
struct Carried {
  Polynomial address;
  clang::QualType type;
  SymbolId symbol = -1;
  Polynomial entry;
  Polynomial end; ///< after a trip
  SymbolId left = -1;
  /// Set if each trip adds this, and something uses it. It then has the value entry + trip * step.
  std::optional<Polynomial> step;
};

struct Loop {
  Occurrence site;
  int parent = -1;
  int scope = 0;        ///< of its body
  AccessRange accesses; ///< with its test and its step
  SymbolId trip = -1;
  Polynomial condition;
  /// It is tested before each trip, by a test that changes nothing, and left in no other way.
  bool is_regular = true;
  std::vector<Carried> carried;
};

/// A type that a macro, a typedef or the kernel's template names, with the number that it is here.
struct OpenType {
  size_t position = 0;
  std::string name; ///< empty if only the function that uses it can name it
  std::string builtin;
};

/// The dimensions, of the block and of the grid, that count as 1. Cooperative groups put all three
/// into each index.
struct FlatLaunch {
  std::array<bool, 3> block{};
  std::array<bool, 3> grid{};

  bool operator==(const FlatLaunch &) const = default;
};

struct Trees;

class Accesses {
public:
  /// Throws Refusal if the kernel is too large, or if another build may compile other code there.
  Accesses(const OutlineReader &reader, const clang::FunctionDecl &kernel, const FlatLaunch &flat);

  const Storage *storage_of(const Access &access) const;
  bool is_local(const Access &access) const;
  llvm::ArrayRef<Access> in(const AccessRange &range) const {
    return llvm::ArrayRef(all).slice(range.first, range.end - range.first);
  }
  size_t position_of(const Access &access) const { return &access - all.data(); }
  int number_of(const Loop &loop) const { return static_cast<int>(&loop - loops.data()); }
  /// Whether `inner` is `outer`, or lies in it. Every loop lies in -1.
  bool is_within(int inner, int outer) const;
  /// Those that a part of a function makes, with what it calls.
  std::vector<const Access *> made_by(const clang::Stmt *part, int frame) const;
  /// Whether each thread that gets to `inner` has been through `outer`.
  bool encloses(int outer, int inner) const;
  /// The conditions from `scope` out to `until`, which is left out.
  std::vector<Polynomial> conditions(int scope, int until = -1) const;
  const Carried &carried_by(const Symbol &symbol) const;
  /// The latest value of an expression before `position`; null if it has none.
  const Polynomial *value_of(const Occurrence &site, size_t position = SIZE_MAX) const;

  /// As `Symbols::any`, and through all that earlier trips of a loop have left.
  bool flows_from(const Polynomial &value, Symbols::Test test,
                  Symbols::Test is_closed = nullptr) const;
  /// It may differ among the trips of the loop, or of one within that.
  bool varies_in(const Polynomial &value, int loop) const;
  /// It may differ among the threads of a block.
  bool varies_by_thread(const Polynomial &value) const;
  bool all_threads_reach(int scope) const;

  /// The call, or the node itself, by which `frame` gets to a site. Null if it does not.
  const clang::Stmt *seen_from(Occurrence site, int frame) const;
  const clang::Stmt *parent_of(const Occurrence &site) const;
  /// The statement, or the part of the head of one, that holds a site.
  const clang::Stmt *statement_of(Occurrence site) const;
  int line_of(const Occurrence &site) const;
  /// What follows an object's name to name the number at an offset: `.size[2]`.
  std::optional<std::string> path_to(clang::QualType type, int64_t offset) const;

  const Ast &ast;
  FlatLaunch flat;
  /// Those of `flat` that a group's index was read with, and that the launch must therefore test.
  FlatLaunch needs_flat;
  /// Other types, or other arguments of the kernel's template, would lead it to other code.
  bool needs_its_types = false;
  BranchTests branches;
  Symbols symbols;
  std::vector<Access> all; ///< in the order of the text, with each loop's once
  std::vector<Evaluated> evaluated;
  std::vector<CallFrame> frames;
  std::vector<Scope> scopes{{}};
  std::vector<Loop> loops; ///< each before those inside it
  std::map<SymbolId, Storage> storages;
  std::vector<OpenType> open_types;
  mutable std::map<int, std::shared_ptr<const Trees>> trees; ///< by the block's size

private:
  void find_unused_results();

  mutable std::map<const clang::FunctionDecl *, clang::ParentMap> parents_;
};

NumberType number_type(const clang::ASTContext &context, clang::QualType type);

/// A variable with this annotation is true in the kernel that is being made, and counts as 1.
constexpr const char *tuned_annotation = "spillway_tuned";

} // namespace spillway
