#include "toolchain/compile_time.h"

#include "ir/llvm_listing.h"
#include "support/clock.h"
#include "toolchain/driver.h"
#include "toolchain/tools.h"

namespace spillway {
namespace {

class Timer {
public:
  Timer(const Unit &unit, const Build &built, const Limits &limits)
      : unit_(unit), built_(built), limits_(limits) {}

  /// NVIDIA's stages are programs of their own.
  /// Each stage is a program of its own. ptxas can also be timed on one kernel.
  CompileTimes time_programs(const Strings &kernels) const {
    CompileTimes times;
    for (Cost program :
         watch(invoke(unit_, built_.target, Output::device_binary, places_).command).programs) {
      program.name = stage_of(program.name);
      const auto same = std::ranges::find(times.stages, program.name, &Cost::name);
      if (same == times.stages.end())
        times.stages.push_back(program);
      else
        *same = {same->name, same->seconds + program.seconds,
                 std::max(same->peak_bytes, program.peak_bytes)};
    }
    write_file(scratch_ / "unit.ptx", built_.ir);
    for (const std::string &kernel : kernels) {
      Strings arguments{find_ptxas().require(), "-arch", built_.target.name};
      append(arguments, built_.binary.assembler_options);
      append(arguments, {"--entry", kernel, scratch_ / "unit.ptx", "-o", places_.output()});
      times.kernels[kernel] = measure(stage_of("ptxas"), {.arguments = arguments});
    }
    return times;
  }

  /// Clang is one program, so it is stopped after each stage and started again.
  CompileTimes time_clang(const Strings &kernels) const {
    CompileTimes times;
    Command front = invoke(unit_, built_.target, Output::ir, places_).command;
    append(front.arguments, {"-Xclang", "-disable-llvm-passes"});
    times.stages.push_back(measure("front end", front));
    const std::string plain = read_file(places_.output());
    times.stages.push_back(measure("optimiser", from_ir(plain, {"-S", "-emit-llvm"})));
    times.stages.push_back(
        measure("code generator",
                from_ir(read_file(places_.output()), {"-c", "-Xclang", "-disable-llvm-passes"})));
    for (const std::string &kernel : kernels)
      times.kernels[kernel] =
          measure("optimiser and code generator", from_ir(with_only_kernel(plain, kernel), {"-c"}));
    return times;
  }

private:
  Exit watch(Command command) const {
    command.watched = true;
    return run_compiler(std::move(command), unit_, built_.target, places_, limits_);
  }

  Cost measure(std::string name, const Command &command) const {
    return time_compiler(std::move(name), command, unit_, built_.target, places_, limits_);
  }

  Command from_ir(const std::string &ir, const Strings &more) const {
    write_file(scratch_ / "unit.ll", ir);
    Strings arguments{compiler_of(unit_),
                      triple_option(built_.target),
                      "-mcpu=" + built_.target.name,
                      "-nogpulib",
                      "-w",
                      "-O3"};
    for (const std::string &option : unit_.flags.others)
      if (option.starts_with("-O")) arguments.push_back(option);
    if (built_.target.vendor() == Vendor::amd_vliw) // as in the whole build
      append(arguments, {"-mllvm", "-amdgpu-internalize-symbols"});
    append(arguments, more);
    append(arguments, {scratch_ / "unit.ll", "-o", places_.output()});
    return {.arguments = arguments};
  }

  const Unit &unit_;
  const Build &built_;
  const Limits &limits_;
  TempDir scratch_;
  Places places_{scratch_.path()};
};

} // namespace

Cost time_compiler(std::string name, Command command, const Unit &unit, const Target &target,
                   const Places &places, const Limits &limits) {
  command.watched = true;
  const Stopwatch clock;
  const Exit exit = run_compiler(std::move(command), unit, target, places, limits);
  Cost cost{std::move(name), clock.seconds()};
  for (const Cost &program : exit.programs)
    cost.peak_bytes = std::max(cost.peak_bytes, program.peak_bytes);
  return cost;
}

CompileTimes time_nvidia(const Unit &unit, const Build &built, const Strings &kernels,
                         const Limits &limits) {
  return Timer(unit, built, limits).time_programs(kernels);
}

CompileTimes time_amp(const Unit &unit, const Build &built, const Strings &kernels,
                      const Limits &limits) {
  return time_nvidia(unit, built, built.target.vendor() == Vendor::nvidia ? kernels : Strings{},
                     limits);
}

CompileTimes time_clang(const Unit &unit, const Build &built, const Strings &kernels,
                        const Limits &limits) {
  return Timer(unit, built, limits).time_clang(kernels);
}

} // namespace spillway
