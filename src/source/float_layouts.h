// Where floats lie in memory, as the types of a kernel's source tell.
#pragma once

#include "source/model.h"

namespace clang {
class ASTContext;
class QualType;
} // namespace clang

namespace spillway {

/// Of one element of an array.
struct FloatLayout {
  int stride = 0;
  std::map<int, int> widths; ///< by offset
};

/// Empty for a type that is incomplete, or very large.
FloatLayout float_layout(const clang::ASTContext &context, clang::QualType type);

/// The memory that a kernel reaches by other ways than a pointer among its parameters.
struct OtherMemory {
  /// Behind the pointers in a struct, by the parameter's position and the pointer's offset.
  std::map<std::pair<int, int>, FloatLayout> held;
  std::map<std::string, FloatLayout> variables; ///< `__device__` ones, by their identifier
};

OtherMemory other_memory(const SourceModel &model, const SourceKernel &kernel);

} // namespace spillway
