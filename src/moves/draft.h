// A kernel on its way through a schedule.
#pragma once

#include "moves/launch/request.h"
#include "moves/moves.h"
#include "support/error.h"

namespace spillway {

class Draft {
public:
  explicit Draft(const Evidence &known);

  const Program &program() const { return program_; }
  /// Reads the program as it has become. Throws Refusal if the kernel no longer parses.
  void parse();

  // As of the last parse.
  const SourceModel &model() const { return *model_; }
  const SourceKernel &kernel() const { return parsed_ ? parsed_->kernel : evidence.source; }
  const std::vector<Routine> &routines() const {
    return parsed_ ? parsed_->routines : evidence.routines;
  }
  /// Where a span of the last parse was in the original text, which must have had it.
  Span in_original(const Span &span) const;
  /// Where an anchor starts. Throws Refusal if an earlier step has taken that text away.
  Span locate(const Span &anchor) const;

  // Edits of the texts of the last parse, of the original ones, and of the program as it is now.
  // Each throws Refusal where it meets an earlier edit.
  void edit(const Edits &edits);
  void edit_original(const Edits &edits);
  void edit_current(const Edits &edits);
  /// As `edit`, for one that several steps may ask for.
  void edit_once(const Edit &edit);

  /// Puts a macro at the top of a file, unless that has one of this name.
  void define(const fs::path &file, std::string_view name, const std::string &text);
  /// The same for device code, which goes below the `#include`s that declare what it uses. `name`
  /// is the macro that guards it.
  void define_for_device(const fs::path &file, std::string_view name, const std::string &text);
  /// Declares, for later parses, a name that the body is to get as a parameter.
  void scaffold(const std::string &declaration);
  void remove_scaffolding();
  const Edits &definitions() const { return definitions_; }

  /// Moves that share a parse do not see one another's text. So none may name a variable that
  /// another redeclares, and the second throws Refusal.
  void names(const LocalValue &value);
  void redeclares(const LocalValue &value);

  const Evidence &evidence;
  LaunchRequest request;
  Strings build_options;
  Strings private_arrays; ///< in shared memory, with a column for each thread
  std::string flag; ///< the body's parameter that is true in the special kernel, if it has one
  std::string team; ///< the type of the threads that stand for a block, if there is one

private:
  struct Parsed {
    SourceKernel kernel;
    std::vector<Routine> routines;
  };

  Program program_;
  std::shared_ptr<const SourceModel> model_;
  std::optional<Parsed> parsed_;
  Edits before_parse_;
  Edits since_parse_;
  Edits made_once_;
  Edits definitions_;
  Strings scaffolding_;
  std::vector<Span> named_;
  std::vector<Span> redeclared_;
};

/// `edits` of a text, as edits of what `history` has made of it. Throws Refusal where they meet.
Edits rebased(const Edits &history, Edits edits);

} // namespace spillway
