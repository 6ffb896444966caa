#pragma once

#include "harness/harness.h"

namespace spillway {

/// Where a C++ AMP program's kernels run. NVIDIA's and AMD's are simulated, and `gpu` is real.
enum class Accelerator { all_cores, reference, nvidia, amd, gpu };

class AmpFolder : public InFolder {
protected:
  void SetUp() override { REQUIRE_TOOL(find_amp_clang()); }

  static fs::path compiler() { return installation_root() / "bin/spillway-amp++"; }
  static fs::path program_file(const std::string &name) {
    return project_file("tests/data/amp/" + name);
  }

  static Exit amp(Strings arguments) {
    arguments.insert(arguments.begin(), compiler());
    return run({arguments});
  }
  /// Expects it to say nothing.
  static void must_build(const Strings &arguments) {
    const Exit exit = amp(arguments);
    if (!exit.ok() || !exit.output.empty())
      throw std::runtime_error(exit.describe() + "\n" + exit.output);
  }

  /// Builds ./program for all that this machine can simulate, and returns those.
  std::vector<Accelerator> build_everywhere(const fs::path &source, Strings options = {}) const {
    std::vector<Accelerator> all{Accelerator::all_cores, Accelerator::reference};
    append(options, {source, "-Wall", "-Wextra", "--target", "cpu"});
    if (find_amd_device_libraries("gfx1100").path) {
      all.push_back(Accelerator::amd);
      append(options, {"--target", "gfx1100"});
      Strings for_ir = options;
      append(for_ir, {"--offload-device-only", "-S", "-emit-llvm", "-o", outside / "amd.ll"});
      must_build(for_ir);
    }
    if (find_ptxas().path) {
      all.push_back(Accelerator::nvidia);
      append(options, {"--target", "sm_80"});
    }
    append(options, {"-o", "program"});
    must_build(options);
    return all;
  }

  std::string output_on(Accelerator where, const Strings &arguments = {"./program"},
                        bool traced = false) const {
    constexpr std::array paths{"direct3d\\warp", "direct3d\\ref", "cuda:0", "hip:0", "cuda:0"};
    Command command{.arguments = arguments, .timeout_seconds = 200};
    command.environment["CPPAMP_DEFAULT_ACCELERATOR"] = paths.at(static_cast<int>(where));
    if (traced) command.environment["SPILLWAY_AMP_TRACE"] = "1";
    if (where == Accelerator::amd) command.environment["SIMULATED_IR"] = outside / "amd.ll";
    if (where == Accelerator::amd || where == Accelerator::nvidia) {
      command.environment["LD_LIBRARY_PATH"] = outside.path();
      for (const char *name : {"libcuda.so.1", "libamdhip64.so"})
        if (!fs::exists(outside / name))
          fs::create_symlink(SPILLWAY_SIMULATED_DRIVER, outside / name);
    }
    const Exit exit = run(command);
    return exit.output + (exit.ok() ? "" : exit.describe());
  }
};

} // namespace spillway
