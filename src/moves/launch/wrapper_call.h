// A launcher for launches that go through a wrapper. It has the wrapper's parameters, and calls the
// wrapper with either kernel:
//
//   inline void launch_k(const Shape &shape, float *v, int n) {
//     const dim3 grid = shape.grid, block = shape.block;
//     if (block.x == 256) {
//       auto tuned = shape;
//       tuned.block = 128;
//       run(k_tuned, tuned, v, n);
//     } else run(k, shape, v, n);
//   }
#pragma once

#include "moves/launch/guard.h"
#include "source/launch_wrapper.h"

namespace spillway {

class WrapperCall {
public:
  WrapperCall(const KernelText &text, const LaunchWrapper &wrapper);

  /// Those of the launcher that come before the kernel's own.
  Strings parameters() const;
  /// The statement that names those of the grid and the block which `code` reads, if it needs one.
  Strings declarations(const std::string &code) const;
  /// That the launch has no attribute which the special kernel might not suit.
  Strings attribute_tests() const;
  /// `parts` are those of `configuration`, or what takes their place.
  Strings launch(const std::string &kernel, const Strings &parts, const Strings &arguments) const;
  /// Makes a site call `launcher`.
  Edits site_edits(const LaunchSite &site, const std::string &launcher) const;

  const LaunchWrapper &wrapper;
  Strings inputs;        ///< the launcher's names for the wrapper's
  Strings configuration; ///< the grid and the block as `dim3`s, and any shared bytes

private:
  std::string fresh(const std::string &wanted);
  std::string text_of(const LaunchWrapper::Part &part) const;

  const KernelText &text_;
  Strings taken_;
  Strings copies_; ///< the names of the copies that take another grid or block
};

} // namespace spillway
