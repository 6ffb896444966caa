#pragma once

#include "analysis/source_listing.h"
#include "toolchain/build.h"

namespace spillway {

struct ExplainOptions {
  std::string kernel_pattern;
  std::optional<Dim3> block;
  std::optional<int> dynamic_shared_bytes;
  bool with_listing = false;
};

/// The launch that occupancy is worked out for.
struct AssumedLaunch {
  enum Origin { option, kernel_attribute, launch_site, launch_bounds, assumed };
  Dim3 block{256, 1, 1};
  Origin origin = assumed;
  int dynamic_shared_bytes = 0;
};

struct Explanation {
  Target target;
  Kernel kernel;
  AssumedLaunch launch;
  Occupancy occupancy;
  std::vector<ListedLine> listing;
  Strings notes;
};

/// The kernels of a build that match the pattern, by name. `source` is empty for a bare binary.
std::vector<Explanation> explain(const Build &build, const SourceModel &source,
                                 const ExplainOptions &options);

/// Whether any of the user's files in a build launches a kernel, so that a parse is worth its time.
bool has_launch_sites(const Build &build);

} // namespace spillway
