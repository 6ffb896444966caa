#pragma once

#include "moves/launch/guard.h"

namespace spillway {

/// The host function that all launches go through.
class Launcher {
public:
  explicit Launcher(const KernelText &text);

  /// It runs the `special` statements if all `tests` hold, and the preprocessor's if there is one.
  /// Else it makes the launch that it was given.
  std::string definition(const Strings &tests, const Strings &special, const std::string &comment,
                         const std::string &branch_test) const;
  /// A launch with the kernel's own arguments after `leading`.
  std::string launch(const std::string &kernel, const Strings &parts, Strings leading = {}) const;
  std::string general_name() const;
  /// Make each site call it.
  Edits site_edits() const;

  std::string name;
  Strings configuration; ///< the names of its first parameters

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
  std::string own_stream_type_; ///< empty where `cudaStream_t` will do
};

} // namespace spillway
