#pragma once

#include "profile/simulator.h"
#include "toolchain/build.h"
#include "toolchain/compile_database.h"

namespace spillway {

struct Simulated : Simulation {
  std::map<std::string, std::string>
      memory; ///< after the run, by `argument 1` or a variable's name
};

/// A launch file with its kernel built, for the tests that go below the command line.
class SimulatedLaunch {
public:
  SimulatedLaunch(const fs::path &launch_file, const std::string &target,
                  const CompilerOptions &options = {});

  /// `ir` takes the place of the build's own.
  Simulated run(const std::string &ir = "") const;

  Unit unit;
  Build built;
  std::string symbol;

private:
  TempDir scratch_;
};

/// Writes launch.toml for a kernel `(out, in, n)`, with 65536 floats in each buffer.
fs::path launch_of(const std::string &source, const std::string &kernel, int threads, int block,
                   int n);

} // namespace spillway
