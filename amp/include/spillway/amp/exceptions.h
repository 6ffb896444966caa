#pragma once

#include <cstdint>
#include <stdexcept>

namespace Concurrency {

/// Error codes are Windows' HRESULT values, which existing programs compare with.
class runtime_exception : public std::exception {
public:
  static constexpr int32_t failed = static_cast<int32_t>(0x80004005);
  static constexpr int32_t invalid_argument = static_cast<int32_t>(0x80070057);

  runtime_exception(const char *message, int32_t code) : message_(message), code_(code) {}
  explicit runtime_exception(int32_t code) : runtime_exception("C++ AMP failed", code) {}

  const char *what() const noexcept override { return message_.what(); }
  int32_t get_error_code() const noexcept { return code_; }

private:
  std::runtime_error message_; ///< copies without throwing
  int32_t code_;
};

class out_of_memory : public runtime_exception {
public:
  explicit out_of_memory(const char *message = "out of memory")
      : runtime_exception(message, static_cast<int32_t>(0x8007000E)) {}
};

class invalid_compute_domain : public runtime_exception {
public:
  explicit invalid_compute_domain(const char *message = "invalid compute domain")
      : runtime_exception(message, failed) {}
};

class unsupported_feature : public runtime_exception {
public:
  explicit unsupported_feature(const char *message = "unsupported feature")
      : runtime_exception(message, failed) {}
};

class uninitialized_object : public runtime_exception {
public:
  explicit uninitialized_object(const char *message = "uninitialized object")
      : runtime_exception(message, failed) {}
};

/// A kernel faulted, and the GPU's context is lost. The reason is the driver's error code.
class accelerator_view_removed : public runtime_exception {
public:
  accelerator_view_removed(const char *message, int32_t reason)
      : runtime_exception(message, static_cast<int32_t>(0x887A0005)), reason_(reason) {}
  explicit accelerator_view_removed(int32_t reason)
      : accelerator_view_removed("the accelerator was removed", reason) {}

  int32_t get_view_removed_reason() const noexcept { return reason_; }

private:
  int32_t reason_;
};

} // namespace Concurrency

namespace concurrency = Concurrency;
