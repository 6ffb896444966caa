// Most of a compile is of headers. So many candidates are compiled at once, each as a renamed copy
// of the kernel and of the functions that it edits, in a file whose own kernels are left empty.
// Clones only rank candidates: a winner is built from its patch, and measured again.
#pragma once

#include "evaluate/job.h"
#include "moves/candidate.h"

namespace spillway {

bool can_be_cloned(const Job &job, const Candidate &candidate);

/// The identifier that a version has in the clone of that number.
std::string identifier_in(const Job &job, const Candidate &candidate, Version version,
                          size_t clone);

/// The name of a kernel's instantiation, were it called `identifier` and had `leading` as a first
/// template argument.
std::string renamed_instance(const std::string &symbol, const std::string &identifier,
                             const std::string &leading = "");

struct Clones {
  FileTexts texts; ///< the edited files
  Strings options;
};

/// Of a template, they instantiate only what the samples run.
Clones with_clones(const Job &job, std::span<const Candidate> candidates);

} // namespace spillway
