// Applies what the restructuring moves propose for a whole program, and runs each patch on the CPU
// beside the original. The program prints a line for each result: a name, and then numbers.
#pragma once

#include "harness/moves_fixture.h"
#include "harness/on_cpu.h"

#include <random>

namespace spillway {

class Restructured : public Moves {
protected:
  /// Another way to run the program than the one that it is tuned for.
  struct Trial {
    Strings options;
    std::vector<Strings> arguments;
  };
  struct Tuned {
    Evidence evidence;
    std::vector<Schedule> proposals;
    std::vector<RefusedMove> refused;
  };

  /// Reads the program, runs it with no arguments, and asks for proposals for its launches.
  std::map<std::string, Tuned> tune(const std::string &program);
  /// Each round applies one proposal to each kernel, with other moves on top where they suit.
  void expect_same_results(const std::string &program, std::map<std::string, Tuned> kernels,
                           const std::vector<Trial> &trials, size_t most_rounds);

  std::map<std::string_view, int> applied; ///< by move
  int special_launches = 0;
  std::mt19937 random{std::random_device()()}; ///< each program seeds it anew

private:
  Schedule with_others(const Evidence &evidence, Schedule schedule);

  OnCpu cpu_{OnCpu::Races::fail};
};

} // namespace spillway
