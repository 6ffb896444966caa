// A function that is given a kernel, a configuration and the kernel's arguments, and launches it:
//
//   template <typename Kernel, typename... Args>
//   void run(Kernel kernel, const Shape &shape, Args &&...args) {
//     kernel<<<shape.grid, shape.block>>>(std::forward<Args>(args)...);
//   }
#pragma once

#include "source/model.h"

namespace spillway {

struct LaunchWrapper {
  /// A parameter that is neither the kernel nor one of the kernel's arguments.
  struct Input {
    std::string type; ///< up to the name, as the kernel's scope can spell it
    std::string name;
    std::string object; ///< the struct that it is, refers to or points to, if a copy can be edited
    bool is_pointer = false;
  };
  /// An input, or a member of one, that every launch takes unchanged.
  struct Part {
    size_t input = 0;
    std::string member;
    std::string integer; ///< its type, unless it is a `dim3`

    bool operator==(const Part &) const = default;
  };

  std::string name; ///< with its scope
  std::string result;
  std::vector<Input> inputs;
  size_t kernel_position = 0;
  Part grid;
  Part block;
  std::optional<Part> shared; ///< absent if it asks for no dynamic shared memory
  /// It is `cudaLaunchKernelEx`, so only the run shows the attributes of a launch.
  bool takes_attributes = false;
  std::optional<Span> end; ///< of its definition, if that comes after the kernel's
};

/// The one attribute of a launch that is known to suit another grid and another kernel.
constexpr const char *overlap_attribute = "cudaLaunchAttributeProgrammaticStreamSerialization";

} // namespace spillway
