// What the last search for a kernel found of each candidate, so that `cc` reaches the same choice
// with no compile. It holds figures and no text: the moves are proposed and proven again on today's
// source, and the choice is built and read back before it is used.
#pragma once

#include "fit/binary_evaluator.h"

#include <nlohmann/json.hpp>

namespace spillway {

class FitMemory : public BinaryEvaluator {
public:
  /// A kernel is the same one while its name, its figures, its budget and the compiler are. Without
  /// `recalls` it starts empty.
  FitMemory(const FitJob &fitted, bool recalls);

  /// Says so before the first compile.
  std::vector<FitEvaluation> evaluate(const std::vector<Schedule> &schedules,
                                      Effort effort) override;

  int compiles() const { return compiles_; }
  bool has_recalled() const { return has_recalled_; }
  void save() const;

private:
  std::string name_of(const Schedule &schedule);

  std::string key_;
  nlohmann::json known_ = nlohmann::json::object(); ///< by the candidate's name
  std::map<std::string, int> times_met_;
  int compiles_ = 0;
  bool has_recalled_ = false;
};

} // namespace spillway
