#include "verify/patched_copy.h"

namespace spillway {
namespace {

/// In a mount namespace the copy would stand at the user's own paths, which this process cannot
/// arrange for itself.
Confinement confinement_for(const VerifyOptions &options) {
  return options.unconfined ? Confinement::none : available_confinement(Confinement::landlock);
}

void set_variable(const std::string &name, const std::optional<std::string> &value) {
  value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
}

} // namespace

PatchedCopy::PatchedCopy(const Change &change, VerifyOptions options)
    : options_(std::move(options)), workspace_(options_, change, confinement_for(options_)) {
  const auto variables = workspace_.build_patched_alone();
  for (const auto &[name, value] : variables) {
    variables_[name] = environment(name.c_str());
    set_variable(name, value);
  }
  fs::current_path(variables.at("PWD"));
}

PatchedCopy::~PatchedCopy() {
  for (const auto &[name, value] : variables_) set_variable(name, value);
  std::error_code gone;
  fs::current_path(home_, gone);
}

} // namespace spillway
