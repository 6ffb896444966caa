// Shared by the moves that tell the compiler something of a kernel's arguments.
#pragma once

#include "moves/launch/guard.h"

namespace spillway {

/// The integers and floats that the kernel uses and a guard can test, with their values in the main
/// launch. Throws Refusal if the kernel can have no guard.
std::map<IntegerInput, int64_t> testable_arguments(const Evidence &evidence);

bool holds_for_all(const Fact &fact, std::span<const KnownLaunch> launches);

Step step_for(const Move &move, const Evidence &evidence, const Fact &fact,
              std::string description);
void request_facts(Draft &draft, Steps steps);

} // namespace spillway
