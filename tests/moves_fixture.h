#pragma once

#include "harness.h"
#include "machine/symbol.h"
#include "replay/element_type.h"
#include "search/candidate.h"

namespace spillway {

class Moves : public InFolder {
protected:
  void SetUp() override { REQUIRE_TOOL(find_nvcc()); }

  /// The kernel `k` of main.cu, as if launched with 100 blocks of 256 and with `n` for each
  /// integer.
  void load(const std::string &text, int64_t n = 16) {
    Baseline baseline{unit_for(write("main.cu", text), {}, Language::cuda)};
    baseline.build = build(baseline.unit, find_target("sm_90"), {.with_ir = true});
    Project project;
    project.add_folder(folder);
    const Kernel &kernel =
        *std::ranges::find(baseline.build.binary.kernels, "k",
                           [](const Kernel &k) { return identifier_of(k.symbol); });
    job = start_job(baseline,
                    read_source_model(baseline.unit, baseline.build.target, Detail::outline),
                    kernel.symbol, project);
    Launch launch{{{100, 1, 1}, {256, 1, 1}}};
    for (const Parameter &parameter : job.subject.source.parameters)
      launch.arguments.push_back({encode_integer(parameter.kind == Parameter::boolean ? 1 : n,
                                                 std::min(parameter.bytes, 8))});
    job.subject.has_tolerance = true;
    add_samples(job, {.samples = {launch}}, 0, job.subject.source, kernel.symbol);
  }

  std::optional<Move> find_move(const std::string &description) const {
    for (const Plan &proposal : propose_moves(job.subject))
      for (const Move &move : proposal)
        if (move.description == description) return move;
    return std::nullopt;
  }

  Variant variant_of(const Strings &descriptions) const {
    Plan plan;
    for (const std::string &description : descriptions)
      plan.push_back(find_move(description).value());
    return realize(job.subject, plan).value();
  }

  Candidate candidate_of(const Strings &descriptions) const {
    const Edits none;
    return CandidateBuilder(job, job.subject.texts, none)
        .build(variant_of(descriptions), LineNumbers::keep);
  }

  /// main.cu after `patch`, once nvcc has compiled it without a warning.
  std::string patched(const Strings &descriptions) const {
    apply(unified_diff(job.subject.texts, variant_of(descriptions).edits).text);
    EXPECT_EQ(
        must_run({*find_nvcc().path, "-arch=sm_90", "-c", "main.cu", "-o", outside / "main.o"}),
        "");
    return read_file("main.cu");
  }

  Job job;
};

} // namespace spillway
