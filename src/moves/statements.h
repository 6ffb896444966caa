// Shared by the moves that put new statements into a function.
#pragma once

#include "moves/move.h"

namespace spillway {

/// New statements, with what they need elsewhere in the file.
struct Insertion {
  Edits statements;
  Edits needs;

  void put(const Subject &subject, const Step &step, const std::string &statement);
  /// Defines a macro at the top of a routine's file. It is `definition` where `condition` holds,
  /// and does nothing on any other target.
  void define(const Subject &subject, const Routine &routine, std::string_view head,
              std::string_view comment, std::string_view condition, std::string_view definition);
  /// Takes the `const` off a variable. False if that cannot be done, or might change its meaning.
  bool make_assignable(const LocalValue &value);

  void operator()(Rewrite &rewrite) const {
    append(rewrite.statements, statements);
    append(rewrite.needs, needs);
  }
};

/// The first statement that has the variable in scope and set; -1 if there is none.
int step_after(const Body &body, const LocalValue &value);
/// The statement that holds `step`, and stands between the same braces as the variable's
/// declaration.
int beside_declaration(const Body &body, const LocalValue &value, int step);
/// Whether a holder's name is this variable's, or one of several that it may be.
bool is_held(const Holder &holder, const LocalValue &value);
/// What the compiler made of the loop that a step is; null if that is not known.
const CrowdedLoop *loop_of(const Subject &subject, const Routine &routine, const Step &step);
/// Ends the launch with an error.
std::string trap_statement(const Subject &subject);

} // namespace spillway
