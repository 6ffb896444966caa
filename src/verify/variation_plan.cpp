#include "verify/variation_plan.h"

namespace spillway {
namespace {

struct FloatUploads {
  struct One {
    Number number = Number::unknown;
    uint64_t word_sum = 0;
    bool after_readback = true; ///< each time
  };

  std::map<std::string, One> by_hash;
  uint64_t sum_of_all = 0;

  /// Zeros are not varied, and results that go back to the device have been already. `other` tells
  /// the type of bytes that this program passes as another.
  FloatUploads(const RunTrace &trace, const FloatUploads *other) {
    std::set<std::string> results;
    for (const Readback &readback : trace.readbacks) results.insert(readback.hash);
    for (const Upload &upload : trace.uploads) {
      Number number = trace.declared(upload.buffer);
      if (number == Number::unknown) number = upload.guess;
      if (other != nullptr && other->by_hash.contains(upload.hash))
        number = other->by_hash.at(upload.hash).number;
      if (!holds_floats(number) || upload.word_sum == 0 ||
          (upload.after_readback && results.contains(upload.hash) &&
           !by_hash.contains(upload.hash)))
        continue;
      One &one = by_hash.try_emplace(upload.hash, number, upload.word_sum).first->second;
      one.after_readback &= upload.after_readback;
      sum_of_all += upload.word_sum;
    }
  }

  uint64_t sum_of_distinct() const {
    uint64_t sum = 0;
    for (const auto &[hash, one] : by_hash) sum += one.word_sum;
    return sum;
  }

  /// What `other` lacks was made from results, and so follows their rounding.
  bool has_only_derived_beyond(const FloatUploads &other) const {
    return std::ranges::all_of(by_hash, [&](const auto &upload) {
      return upload.second.after_readback || other.by_hash.contains(upload.first);
    });
  }
};

} // namespace

VariationPlan plan_variation(const RunTrace &original, const RunTrace &patched) {
  const FloatUploads ours(original, nullptr);
  const FloatUploads theirs(patched, &ours);
  const bool same_uploads =
      std::ranges::equal(ours.by_hash, theirs.by_hash,
                         [](const auto &a, const auto &b) { return a.first == b.first; });
  const bool same_values =
      ours.sum_of_all == theirs.sum_of_all || ours.sum_of_distinct() == theirs.sum_of_distinct();
  const bool same_inputs =
      ours.has_only_derived_beyond(theirs) && theirs.has_only_derived_beyond(ours);
  VariationPlan plan{.variation = {.by_value = !same_uploads && (same_values || !same_inputs)},
                     .is_alike = same_values || same_inputs};
  for (const FloatUploads *uploads : {&ours, &theirs})
    for (const auto &[hash, one] : uploads->by_hash)
      if (plan.variation.by_value || (ours.by_hash.contains(hash) && theirs.by_hash.contains(hash)))
        plan.variation.uploads.emplace(hash, one.number);
  return plan;
}

bool were_varied_unalike(const RunTrace &original, const RunTrace &patched) {
  std::map<std::string, bool> varied;
  for (const Upload &upload : original.uploads) varied.emplace(upload.hash, upload.varied);
  return std::ranges::any_of(patched.uploads, [&](const Upload &upload) {
    return varied.contains(upload.hash) && varied.at(upload.hash) != upload.varied;
  });
}

} // namespace spillway
