// A function's statements and variables, with the spans and the proofs that an edit of them needs.
#pragma once

#include "support/edit.h"
#include "support/location.h"
#include "support/text.h"

#include <functional>

namespace spillway {

/// A statement that another can be put before.
struct BodyStatement {
  Span before;
  /// Set for a loop's body that has no braces: where they would close.
  std::optional<Span> close;
  Extent extent;
  int parent = -1;   ///< the statement that it lies in
  int previous = -1; ///< between the same braces
  int next = -1;
  bool is_loop = false;
  bool opens_loop = false;
  /// No build has a pragma or an `if (...)` before it, which a new statement would part it from.
  bool takes_statement = true;
};

/// The largest value of variables, by name, as the user declares it.
using Ceilings = std::map<std::string, uint64_t>;
/// For an integer that is never negative, the most that it can be. Nothing where that is not
/// proven.
using Bound = std::function<std::optional<uint64_t>(const Ceilings &)>;

struct VariableUse {
  std::optional<Span> span; ///< with its subscripts; absent in the body of a macro
  int statement = -1;       ///< the innermost
  int line = 0;
  bool writes = false;
};

/// What a variable that is never assigned again was made from.
struct Recipe {
  std::string text;
  std::vector<int> operands; ///< among the body's variables
  int operations = 0;
  bool loads = false;      ///< from memory that is proven unchanged
  bool is_product = false; ///< of floats, which a compiler may fuse with a sum that it comes near
};

/// A parameter or a local variable: a number, a pointer, or an array of numbers.
struct LocalValue {
  enum Kind { integer, floating, pointer };
  std::string name;
  Kind kind = integer;
  int bytes = 0;        ///< of one element
  int64_t elements = 0; ///< 0 unless it is an array
  int dimensions = 0;
  bool type_is_fixed = true; ///< else `kind` and `bytes` are only this build's
  int statement = -1;        ///< that declares it, or holds the `for` that does; -1 for a parameter
  Span place;                ///< of its name, or of the macro that declares it
  int line = 0;
  std::vector<VariableUse> uses;

  /// It is only read and assigned: no pointer or reference to it exists, and no other build
  /// declares it otherwise or names it in other places.
  bool plain = true;
  /// No other variable of the function has its name.
  bool named_once = true;
  bool uses_editable = false; ///< it is plain, and each use has a span
  bool varies = false;        ///< it seems to depend on the thread
  bool uniform = false;       ///< it is proven the same in all threads of a block
  std::optional<Recipe> recipe;
  Bound bound;

  bool is_const = false;
  std::optional<Span> const_word;
  /// The parts of its declaration, where that is written out as `TYPE NAME[...] = ...`, and no
  /// option or instantiation changes its size.
  struct Declarator {
    Span type; ///< shared by all that the statement declares
    Span name; ///< with its dimensions
    std::optional<Span> comma_before;
    std::optional<Span> comma_after;
    std::optional<Span> initialiser; ///< from the `=`
    bool starts_as_zeros = false;    ///< an array with `= {0}`
    bool own_statement = false;      ///< it is not in the head of a `for`
  };
  std::optional<Declarator> declarator;

  bool is_assigned() const { return !plain || std::ranges::any_of(uses, &VariableUse::writes); }
};

struct Body {
  std::vector<BodyStatement> statements; ///< each before those inside it
  std::vector<LocalValue> values;        ///< in order of declaration
  std::optional<Span> head;              ///< from its first specifier to the end of its name
  std::optional<Span> start;             ///< before its `template <...>`, if it has one
  std::optional<Span> whole;             ///< from there to its closing brace
  bool head_is_plain = false; ///< it is device code alone, and no macro hides a specifier
};

} // namespace spillway
