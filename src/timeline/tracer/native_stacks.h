#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

namespace spillway {

/// Numbers the call stacks of a process.
///
/// Unwinding takes as long as a launch. So each stack is unwound once, and the places that held its
/// return addresses are kept in a trie. The same addresses in the same places are the same stack.
class NativeStacks {
public:
  using Addresses = std::vector<uintptr_t>; ///< the innermost first

  /// The number of the caller's stack.
  uint32_t here();
  const Addresses &at(uint32_t number) const { return *by_number_.at(number); }

private:
  struct Node {
    const uintptr_t *slot = nullptr; ///< of the next return address; null where a stack ends
    std::vector<std::pair<uintptr_t, Node *>> callers;
    uint32_t number = 0;

    Node *next() const;
  };

  uint32_t unwind(const void *frame);

  std::unordered_map<const void *, Node> by_stack_pointer_;
  std::deque<Node> nodes_;
  std::map<Addresses, uint32_t> numbers_;
  std::vector<const Addresses *> by_number_;
};

} // namespace spillway
