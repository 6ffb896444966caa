// The analyses of machine code, run on each kernel of a build in turn.
#pragma once

#include "analysis/explanation.h"

namespace spillway {

/// What the kernels of one build share.
struct BuildStudy {
  /// Throws MissingTool without a disassembler.
  BuildStudy(const Build &built, const SourceModel &model);

  const Build &build;
  const SourceModel &source;
  Disassembly machine;
  Disassembly ptx;
};

struct KernelStudy {
  KernelStudy(const BuildStudy &shared, const Kernel &kernel);

  SourceFiles files;
  KernelFacts facts;
  Namer namer;
  PressureView pressure;
  std::vector<StudiedLoop> loops;

  /// Adds the registers and the loops.
  void describe(Explanation &explanation, const ExplainOptions &options) const;
};

} // namespace spillway
