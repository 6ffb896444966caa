#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace spillway {

/// A failure that the user can act on. Any other exception is a bug in Spillway.
class Error : public std::runtime_error {
public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args &&...args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Bad input or bad usage.
class InputError : public Error {
  using Error::Error;
};

/// A compiler, library or device is absent. The message says how to get it.
class MissingTool : public Error {
  using Error::Error;
};

/// The user's compiler refused a source. The message holds the compiler's own.
class CompileError : public InputError {
  using InputError::InputError;
};

/// A compile was stopped at a limit of time or memory.
class CompileStopped : public CompileError {
  using CompileError::CompileError;
};

/// The store of results cannot be read or written. It is no fault of a candidate, and ends the
/// command.
class StoreError : public InputError {
  using InputError::InputError;
};

/// A kernel could not be loaded, crashed or hung. For a candidate this is one failure, no more.
class RunError : public Error {
  using Error::Error;
};

/// The input is sound, but this kernel cannot be tuned safely. It is left alone with the reason.
class Refusal : public Error {
  using Error::Error;
};

} // namespace spillway
