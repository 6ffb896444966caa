// The user's device code as statements and expressions with their places, which machine code is
// joined to through its line tables. Clang's headers stay behind this one.
#pragma once

#include "machine/disassembly.h"
#include "source/body.h"

namespace spillway {

/// The variable that an expression reads or writes through: `p` in `p[i].x`.
struct Root {
  enum Home { other, thread, shared };
  std::string name;  ///< empty when there is none
  Home home = other; ///< of the object that the expression means
  /// It is a pointer or a reference that the caller passed. `this` counts as the first parameter.
  std::optional<int> parameter;
  Location declared;
  int bytes = 0;         ///< of a thread's own array, struct or vector
  bool by_value = false; ///< it is a parameter
  bool is_lent = false;  ///< as an argument, its address is passed and not its value
  bool is_copy = false;  ///< a thread's own variable that only ever holds what it read from memory
  /// With `parameter`: the expression leaves the caller's object, through this member. Empty where
  /// an accessor hides which.
  std::optional<std::string> member;
  /// Of a thread's own struct: the thread's arrays that it was made to point to, each by `member`.
  std::vector<Root> pointees;

  /// What lies behind a member of this object that is a pointer.
  Root behind(const std::string &pointer) const {
    for (const Root &array : pointees)
      if (array.member == pointer || (pointer.empty() && pointees.size() == 1)) return array;
    return {.name = name, .parameter = parameter, .declared = declared, .member = pointer};
  }
};

struct Term {
  enum Kind { access, arithmetic, call, literal };
  Kind kind = arithmetic;
  Location at;
  std::string text;
  bool floating = false;

  Root root;         ///< access
  std::string index; ///< access: its subscripts that are not constants
  bool written = false;
  bool index_counts = false; ///< access: `index` is made of loop counters alone
  bool by_accessor = false;  ///< access: it is written as a call, such as of an `operator[]`
  int alignment = 0;         ///< access: of the nearest struct or vector around it

  std::string callee;          ///< call: the name
  std::optional<int> routine;  ///< call: the user's own function
  std::vector<Root> arguments; ///< call
  bool is_bare = false;        ///< call: it has no result, and is given nothing to write one to

  std::string divisor;      ///< arithmetic: of an integer `/` or `%`, when it is no constant
  int bits = 0;             ///< the size of such a divisor, or of the struct that `alignment` is of
  bool is_fallback = false; ///< arithmetic: the source has a faster way for some divisors

  Root target;              ///< what its result is assigned to
  bool accumulates = false; ///< the target is among its own operands
  bool returned = false;
};

/// A full expression, a declaration, or the condition of a branch or a loop with its keyword.
struct Statement {
  Extent extent;
  std::vector<Term> terms; ///< each before those inside it
  bool heads_loop = false;
};

struct UnrollRequest {
  enum Kind { none, full, factor };
  Kind kind = none;
  int count = 0;
};

/// A 64-bit integer variable that changes in a loop and indexes memory there.
struct WideIndex {
  std::string name;
  std::string type;
  Location declared;
};

/// What keeps a compiler from counting a loop's trips.
struct UnknownPart {
  enum Kind { start, bound, step };
  Kind kind = bound;
  std::string text;
};

struct SourceLoop {
  Extent extent;
  Extent header; ///< `for (...)` or `while (...)`
  UnrollRequest request;
  std::optional<int64_t> trips;
  std::string condition;
  bool leaves_early = false;        ///< by `break`, `return` or `goto`
  bool counts_to_parameter = false; ///< it steps by a constant from one, up to a parameter
  std::optional<Span> keyword;      ///< absent in a macro
  std::optional<Span> hint;         ///< its own unroll pragma or attribute
  bool takes_pragma = false;        ///< an unroll pragma before it suits every build
  std::vector<WideIndex> wide_indices;
  std::vector<UnknownPart> unknown_parts;
  bool is_fallback = false; ///< its count is a constant where a template's arguments give one
  bool halves = false;      ///< its counter is halved or doubled, as in a tree of shuffles
};

/// Float arithmetic that is carried out in double.
struct Promotion {
  enum Cause { literal, call, parameter, constant, member, deduced, integer_argument };
  Cause cause = literal;
  std::string text; ///< of the cause
  Location place;   ///< of the cause
  Extent statement;
  Extent island; ///< the expression that is in double
  Edits to_floats;
  std::vector<Extent> earlier; ///< the `auto` variables that hold parts of it
};

/// A `switch`, or a chain of conditions, whose arms differ only in the component that they take.
struct LaneSwitch {
  Extent extent;
  std::string vector;
  std::string selector;
  std::string scalar_type;
  bool in_memory = false;
  /// Set where arm `i` takes component `i` in every build, so that the first can stand for all.
  struct Indexing {
    Span whole;
    Span first_arm;
    Span component; ///< the `v.x` in that
    Span selector;
    int arms = 0;
    bool is_statement = false;
    bool has_default = false;
  };
  std::optional<Indexing> indexing;
};

/// Work whose results reach no store, call or return.
struct UnusedWork {
  Extent extent;
  bool is_loop = false;
  Strings variables;
  bool ends_in_shared = false; ///< it is stored to shared memory that nothing reads
};

/// An attribute that asks for at most so many registers, or for at least so many waves.
struct Cap {
  enum Kind { registers, scalar_registers, waves };
  Kind kind = registers;
  int value = 0;
  Location at;
};

struct Formal {
  std::string name;
  Location at;
  bool is_pointer = false;
};

/// A function of the user's, or one instantiation of a template.
struct Routine {
  std::string name;
  std::string file; ///< canonical
  Location at;      ///< of its name
  Extent extent;
  bool is_free = false;     ///< it is no member and no operator
  bool is_for_host = false; ///< as well as for the device
  std::vector<Formal> parameters;
  std::vector<Statement> statements;
  std::vector<SourceLoop> loops; ///< each before those inside it
  std::vector<int> callees;
  std::vector<int> callbacks; ///< the user's functions that it reaches through a library's
  std::vector<Cap> caps;
  std::vector<Promotion> promotions;
  std::vector<LaneSwitch> lane_switches;
  std::vector<UnusedWork> unused_work;
  Body body;
};

} // namespace spillway
