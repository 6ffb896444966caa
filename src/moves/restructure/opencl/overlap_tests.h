// Tests, for just before a loop, that none of its trips touches a stretch of memory. An address
// that moves by equal steps lies between those of the first trip and the last.
#pragma once

#include "moves/restructure/counted_for.h"
#include "moves/restructure/restructuring.h"

namespace spillway {

class OverlapTests {
public:
  /// Throws Refusal unless the loop counts up to a bound that can be named before it.
  OverlapTests(Restructuring &kernel, const Loop &loop);

  /// That `other` stays outside `count` elements from the element `place` on. Throws Refusal.
  void add(const Access &other, const std::string &place, int64_t count);

  /// All together, from a new line on.
  std::string text() const;

  const CountedFor head;
  Strings all;

private:
  std::string address_at(const clang::Expr &element, const std::string &counter) const;
  std::string as_counter(const std::string &text) const;

  Restructuring &kernel_;
  const Accesses &accesses_;
  const Loop &loop_;
  bool steps_by_one_ = false;
};

/// Neither `restrict` nor their address spaces keep the two apart.
bool may_overlap(const Accesses &accesses, const Access &written, const Access &other);

/// The expression that an access of the kernel's own reads or changes, if that is a number. Else
/// null.
const clang::Expr *element_of(const Access &access);

} // namespace spillway
