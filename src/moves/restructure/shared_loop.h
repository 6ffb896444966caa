// Rewrites one loop so that the lanes of a team take its trips in turn, and combine what they have
// found after it.
#pragma once

#include "moves/restructure/restructuring.h"

namespace spillway {

class SharedLoop {
public:
  /// Throws Refusal if its trips depend on one another, or its head cannot be edited.
  SharedLoop(Restructuring &kernel, const Loop &own);

  /// Edits the head, and fills in `before`. The team has `lanes` in all.
  void share(const std::string &team, int64_t lanes);
  /// The statements by which a lane takes in another's values. `other` spells the other's value of
  /// a variable, given its number among `variables`.
  Strings combination(llvm::function_ref<std::string(size_t, const std::string &)> other);

  const Loop &loop;
  IndependentTrips trips;
  Strings before;
  Strings variables; ///< that lanes exchange

private:
  /// A variable that each trip steps.
  struct Stepped {
    const Carried *variable = nullptr;
    const clang::VarDecl *declared = nullptr;
    const clang::Expr *update = nullptr;
    const clang::Expr *amount = nullptr; ///< null for 1
    const clang::Expr *start = nullptr;  ///< if the loop's head gives it one
    char sign = '+';
    bool is_used = false; ///< its update is a `p++` that gives the old value
  };

  Stepped read_step(const Carried &variable) const;
  /// The `!=` that is to become a `<` or a `>`.
  const clang::BinaryOperator *read_inequality() const;
  void read_start(Stepped &stepped) const;
  std::string name_of(const Carried &variable) const;
  /// Of the counter, without the thread's index.
  Polynomial common_start() const;
  bool may_overflow() const;
  bool is_position(const Carried &payload, const Polynomial &value) const;
  std::string times_step(const Stepped &stepped, const std::string &factor) const;
  void share_step(const Stepped &stepped, const std::string &team, const std::string &first);
  void count_in_64_bits(const Stepped &stepped, const std::string &team, const std::string &first);
  /// Returns what notes the position in the loop's step.
  std::string track_position(const Reduction &reduction, const std::string &counter);

  Restructuring &kernel_;
  const Accesses &accesses_;
  std::vector<Stepped> stepped_; ///< the counter first
  std::map<const Reduction *, std::string> positions_;
  std::map<std::string, std::string> others_;
};

} // namespace spillway
