// Shared by the moves that act on a function's variables and put new statements into it.
#pragma once

#include "moves/draft.h"

namespace spillway {

struct FoundValue {
  const Routine &routine;
  const LocalValue &value;
};

/// One macro may declare several variables, which then have one place. This tells them apart.
int rank_at_place(const Body &body, const LocalValue &value);

// Each finds in the draft's last parse what a step was proposed for, or throws Refusal.
FoundValue find_value(const Draft &draft, const Span &place, int rank);
const BodyStatement &find_statement(const Draft &draft, const Span &before);

/// The edits that put a new statement before one of `text`.
Edits put_before(const std::string &text, const BodyStatement &before,
                 const std::string &statement);
void put_before(Draft &draft, const BodyStatement &before, const std::string &statement);

/// A macro that does nothing but where `condition` holds.
struct TargetMacro {
  std::string head; ///< its name, with its parameters
  std::string comment;
  std::string_view condition;
  std::string definition;

  void define(Draft &draft, const fs::path &file) const;
};

/// It has no `const`, or one that can be taken off without a change of meaning.
bool can_be_assigned(const LocalValue &value);
void make_assignable(Draft &draft, const LocalValue &value);

/// The first statement that has the variable in scope and set; -1 if there is none.
int statement_after(const Body &body, const LocalValue &value);
/// The statement that holds `statement`, and stands between the same braces as the variable's
/// declaration.
int beside_declaration(const Body &body, const LocalValue &value, int statement);
/// Whether a holder's name is this variable's, or one of several that it may be.
bool is_held(const Holder &holder, const LocalValue &value);
/// What the compiler made of the loop that a statement is; null if that is not known.
const LoopPressure *loop_of(const Evidence &evidence, const Routine &routine,
                            const BodyStatement &statement);

/// Above the comment that a function may have.
Span above_function(const FileTexts &texts, const Routine &routine);

} // namespace spillway
