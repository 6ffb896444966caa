#pragma once

#include "moves/launch/wrapper_call.h"

namespace spillway {

/// The host function that all launches go through.
class Launcher {
public:
  explicit Launcher(const KernelText &text);

  /// It runs the `special` statements if all `tests` hold, and the preprocessor's if there is one.
  /// Else it makes the launch that it was given.
  std::string definition(const Strings &tests, const Strings &special, const std::string &comment,
                         const std::string &branch_test) const;
  /// The statements of a launch with the kernel's own arguments after `leading`.
  Strings launch(const std::string &kernel, const Strings &parts, Strings leading = {}) const;
  /// The grid (0) or the block (1) can only be a number.
  bool is_flat(size_t part) const;
  std::string general_name() const;
  /// Make each site call it.
  Edits site_edits() const;

  std::string name;
  /// How it names the grid and the block, and any shared bytes and stream.
  Strings configuration;
  std::optional<WrapperCall> wrapped; ///< unless it launches with `<<<...>>>`

private:
  bool names_stream_type() const;
  std::string stream_typedef() const;
  std::string declared(size_t part, const std::string &scope = "") const;
  bool needs_prototype() const;
  Strings prototype_parameters() const;
  std::string head(const Strings &own) const;
  Edits in_order(const LaunchSite &site) const;

  const KernelText &text_;
  const SourceKernel &source_;
  std::vector<LaunchSite> sites_; ///< those that it takes over
  std::string own_stream_type_;   ///< empty where `cudaStream_t` will do
};

} // namespace spillway
