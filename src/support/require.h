#pragma once

#include "support/error.h"

namespace spillway {

/// Throws Refusal with the reason unless the condition holds.
inline void require(bool condition, std::string_view reason) {
  if (!condition) throw Refusal("{}", reason);
}

} // namespace spillway
