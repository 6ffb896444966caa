// A kernel template that runs a lambda, as Kokkos' and RAJA's do, is the same for every lambda. To
// its user, the lambda is the kernel.
#pragma once

#include "source/model.h"

namespace spillway {

/// Or a functor, where the template is a library's.
struct KernelLambda {
  std::string name; ///< "lambda at heavy.cpp:5"
  Span place;
  std::optional<Span> body; ///< with its braces, unless a macro has those
  std::optional<int> routine;
  /// A macro or `__host__` lets a compiler for the CPU see it, so it takes plain C++ alone.
  bool is_portable = true;

  /// The kernel's own, without their names. The numbers that it captures are their members.
  std::vector<Parameter> parameters;
  /// Those that it captures without naming them, in the order in which nvcc lays them out.
  Strings implicit_captures;
  /// What may give the host other code than the device, as in "`#if` at line 7".
  std::string doubt;

  /// Set where it can be given launch bounds of its own.
  struct Bounding {
    Span expression;
    Span kernel_name;
    std::string type;         ///< the template parameter that stands for it
    bool is_prepared = false; ///< an earlier patch has edited the template
  };
  std::optional<Bounding> bounding;
};

constexpr std::string_view bounds_macro = "SPILLWAY_BOUNDS_OF";

/// The kernel as its lambda: moves then edit that, and leave the template to the others.
SourceKernel as_lambda(const SourceKernel &kernel);

/// Whether an edit of its template would reach other lambdas, or cannot be made.
bool shares_its_template(const SourceModel &model, const SourceKernel &kernel);

/// What a report calls it: a lambda by its file and line.
std::string display_name(const SourceModel &model, const std::string &symbol);
/// As `kernel_matches`, and a lambda also by its `file:line`.
bool kernel_matches(const SourceModel &model, const std::string &pattern,
                    const std::string &symbol);

} // namespace spillway
