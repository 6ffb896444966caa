#pragma once

#include "harness/harness.h"
#include "harness/schedules.h"
#include "launch_file/element_type.h"
#include "machine/symbol.h"

namespace spillway {

class Moves : public InFolder {
protected:
  void SetUp() override { REQUIRE_TOOL(find_nvcc()); }

  void read(const std::string &text) {
    baseline_ = {unit_for(write("main.cu", text), {}, Language::cuda)};
    baseline_.build =
        build(baseline_.unit, find_target("sm_90"), {.with_ir = true, .with_remarks = true});
    program_ = read_program(baseline_.unit, baseline_.build.target);
  }

  /// The kernel of this name, with no launch yet. Returns its symbol.
  std::string start(const std::string &name) {
    Project project;
    project.add_folder(folder);
    const Kernel &kernel =
        *std::ranges::find(baseline_.build.binary.kernels, name,
                           [](const Kernel &k) { return identifier_of(k.symbol); });
    job = start_job(baseline_, program_, kernel.symbol, project);
    job.evidence.has_tolerance = true;
    return kernel.symbol;
  }

  /// As if launched with a buffer for each pointer, and these values in turn for the others.
  void select(const std::string &name, const Geometry &geometry,
              const std::vector<int64_t> &values) {
    const std::string symbol = start(name);
    Launch launch{geometry};
    for (size_t next = 0; const Parameter &parameter : job.evidence.source.parameters) {
      Argument &argument = launch.arguments.emplace_back();
      if (parameter.kind == Parameter::pointer) {
        argument.region = static_cast<int>(launch.regions.size());
        launch.regions.emplace_back();
      }
      while (argument.region < 0 && std::ssize(argument.bytes) < parameter.bytes)
        argument.bytes += encode_integer(
            parameter.kind == Parameter::boolean ? 1 : values[next++ % values.size()],
            parameter.members.empty() ? std::min(parameter.bytes, 8) : 4);
    }
    add_samples(job, {.samples = {launch}}, {.symbol = symbol});
  }

  /// The kernel `k` of main.cu, as if launched with 100 blocks of 256 and with `n` for each
  /// integer.
  void load(const std::string &text, int64_t n = 16) {
    read(text);
    select("k", {{100, 1, 1}, {256, 1, 1}}, {n});
  }

  std::optional<Step> find_step(const std::string &description) const {
    for (const Schedule &proposal : propose_moves(job.evidence).schedules)
      for (const Step &step : proposal)
        if (step.description == description) return step;
    return std::nullopt;
  }

  Schedule schedule_of(const Strings &descriptions) const {
    Schedule schedule;
    for (const std::string &description : descriptions) {
      const auto step = find_step(description);
      if (!step) throw Error("`{}` is not proposed", description);
      schedule.push_back(*step);
    }
    return schedule;
  }

  Candidate candidate_for(const Strings &descriptions) const {
    return apply_schedule(job.evidence, schedule_of(descriptions));
  }

  BuiltCandidate built_with(const Strings &descriptions) const {
    const Edits none;
    return CandidateBuilder(job, job.evidence.texts(), none)
        .build(schedule_of(descriptions), LineNumbers::keep);
  }

  Kernel version_with(const Strings &descriptions, Version version) const {
    return built_with(descriptions).versions.begin()->second.at(version);
  }

  /// main.cu after `patch`, once nvcc has compiled it without a warning.
  std::string patched(const Strings &descriptions) const {
    apply(unified_diff(job.evidence.texts(), candidate_for(descriptions).edits).text);
    EXPECT_EQ(
        must_run({*find_nvcc().path, "-arch=sm_90", "-c", "main.cu", "-o", outside / "main.o"}),
        "");
    return read_file("main.cu");
  }

  struct Printed {
    std::string text;
    std::set<std::string> block_sizes;
  };

  /// Under sanitizers that also check each alignment and each value that a patch tells the compiler
  /// to assume.
  Printed run_on_cpu(const std::string &program, const Strings &options = {}) const {
    write_file(outside / "cpu.cpp", replaced(replaced(program, "<<<", "->*launch("), ">>>", ")"));
    Strings command{find_clang().require(),
                    "--driver-mode=g++",
                    "-std=c++20",
                    "-w",
                    "-ffp-contract=off",
                    "-fsanitize=address,undefined",
                    "-fno-sanitize-recover=all",
                    "-I.",
                    "-include",
                    project_file("tests/data/programs/cuda_on_cpu.h"),
                    outside / "cpu.cpp",
                    "-o",
                    outside / "cpu"};
    append(command, options);
    must_run(command);
    return run_again();
  }

  Printed run_again(Strings arguments = {}) const {
    arguments.insert(arguments.begin(), outside / "cpu");
    Printed printed;
    for (const std::string output = must_run(arguments); std::string_view line : lines_of(output))
      if (line.starts_with("launch "))
        printed.block_sizes.emplace(line.substr(7));
      else
        printed.text += std::string(line) + "\n";
    return printed;
  }

  Job job;

private:
  Baseline baseline_;
  Program program_;
};

} // namespace spillway
