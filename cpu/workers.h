#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace spillway::cpu {

/// A group's code keeps the variables of all its threads on the stack.
constexpr size_t worker_stack_bytes = size_t{64} << 20;

/// Calls `work(first, end)` on stretches that together cover 0 to `count`, on a thread for each
/// core that the process may use, and returns when all are done.
void share_out(int64_t count, const std::function<void(int64_t, int64_t)> &work);

} // namespace spillway::cpu
