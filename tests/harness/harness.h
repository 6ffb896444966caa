#pragma once

#include "runner/runner.h"
#include "support/error.h"
#include "toolchain/tools.h"

#include <gmock/gmock.h>
#include <nlohmann/json_fwd.hpp>

#define REQUIRE_TOOL(tool)                                                                         \
  if (const Tool needed = (tool); !needed.path) GTEST_SKIP() << needed.name << " is not installed"
#define REQUIRE_GPU()                                                                              \
  if (!has_nvidia_gpu()) GTEST_SKIP() << "there is no NVIDIA GPU"

namespace spillway {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// A file of the checkout. SPILLWAY_SOURCE_DIR in the environment lets the tests run on another
/// host.
fs::path project_file(const fs::path &name);
fs::path case_file(const fs::path &name);
bool has_nvidia_gpu();

/// Runs in an empty current folder, with a compile cache of its own.
class InFolder : public testing::Test {
protected:
  InFolder();
  ~InFolder() override;

  fs::path write(const fs::path &name, std::string_view text) const;
  void copy(const fs::path &file) const;

  static Exit spillway(Strings arguments, std::map<std::string, std::string> environment = {});
  /// Throws, which fails the test, unless the command succeeds.
  static std::string must_run(const Strings &arguments);
  nlohmann::json report(Strings arguments) const;
  /// Expects status 2 and one error, which it returns.
  static std::string error_of(const Strings &arguments,
                              const std::map<std::string, std::string> &environment = {});
  void apply(const std::string &patch) const;

  TempDir outside; ///< holds the folder, and what should not be seen in it
  fs::path folder = outside / "work";

private:
  fs::path previous_ = fs::current_path();
};

/// The message of the `E` that `action` throws.
template <typename E, typename Action> std::string message_of(Action action) {
  try {
    action();
  } catch (const E &error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

} // namespace spillway
