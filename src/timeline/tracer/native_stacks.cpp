#include "timeline/tracer/native_stacks.h"

#include <unwind.h>

namespace spillway {
namespace {

constexpr size_t deepest_stack = 128;
/// Recursion can make new stacks without end.
constexpr size_t most_nodes = 1 << 18;
constexpr size_t most_stacks = 1 << 15;

struct Frame {
  uintptr_t address;
  const uintptr_t *slot;
};

std::vector<Frame> frames_above(const void *frame) {
  std::vector<Frame> frames;
  _Unwind_Backtrace(
      [](_Unwind_Context *context, void *found) {
        auto &all = *static_cast<std::vector<Frame> *>(found);
        // On x86-64 a call leaves its return address just below the caller's stack pointer.
        if (_Unwind_GetIP(context) != 0)
          all.push_back(
              {_Unwind_GetIP(context), reinterpret_cast<uintptr_t *>(_Unwind_GetCFA(context)) - 1});
        return all.size() < deepest_stack ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &frames);
  std::erase_if(frames, [&](const Frame &one) { return one.slot <= frame; });
  return frames;
}

} // namespace

NativeStacks::Node *NativeStacks::Node::next() const {
  for (const auto &[address, caller] : callers)
    if (address == *slot) return caller;
  return nullptr;
}

__attribute__((noinline)) uint32_t NativeStacks::here() {
  const void *frame = __builtin_frame_address(0);
  if (const auto root = by_stack_pointer_.find(frame); root != by_stack_pointer_.end())
    for (const Node *node = &root->second; node != nullptr; node = node->next())
      if (node->slot == nullptr) return node->number;
  const uint32_t number = unwind(frame);
  asm volatile(""); // a tail call would give up this frame
  return number;
}

uint32_t NativeStacks::unwind(const void *frame) {
  std::vector<Frame> frames = frames_above(frame);
  Addresses addresses;
  for (const Frame &one : frames) addresses.push_back(one.address);
  if (numbers_.size() >= most_stacks && !numbers_.contains(addresses)) addresses.clear();
  const auto [known, is_new] = numbers_.try_emplace(addresses, numbers_.size());
  if (is_new) by_number_.push_back(&known->first);
  if (nodes_.size() >= most_nodes) return known->second;
  // A signal's frame keeps its return address elsewhere.
  for (const auto &[address, slot] : frames)
    if (*slot != address) return known->second;
  Node *node = &by_stack_pointer_[frame];
  for (const auto &[address, slot] : frames) {
    if (std::exchange(node->slot, slot) != slot) node->callers.clear(); // as after an `alloca`
    if (node->next() == nullptr) node->callers.emplace_back(address, &nodes_.emplace_back());
    node = node->next();
  }
  *node = {.number = known->second};
  return known->second;
}

} // namespace spillway
