#include "verify/reference.h"

namespace spillway {
namespace {

/// Sums in another order stay well within this. More is a race, or a fresh random input.
constexpr double widest_spread = 1e-3;
/// A few runs show only a part of the spread.
constexpr double spread_margin = 4;

} // namespace

Reference::Reference(Workspace &workspace, const VerifyOptions &options, RunRequest request,
                     Allowance allowance)
    : workspace_(workspace), options_(options), request_(std::move(request)),
      allowance_(std::move(allowance)) {
  repeat(1);
  printed_ = SteadyOutput(first().printed);
}

void Reference::repeat(size_t count) {
  while (runs_.size() < count) {
    RunRequest request = request_;
    // A seed that is fresh each time would only fill the cache.
    if (request.orders.variation.uploads.empty() || options_.seed) request.number = runs_.size();
    runs_.push_back(workspace_.run(Side::original, request));
    if (runs_.size() > 1) learn_from(runs_.back());
  }
}

void Reference::learn_from(const Run &another) {
  printed_.narrow(another.printed);
  const Differences found =
      compare_runs(first(), another, {.finite_only = allowance_.finite_only}, options_);
  const auto hashes = [](const Run &run) {
    std::set<std::string> all;
    for (const Upload &upload : run.trace.uploads)
      if (!upload.after_readback) all.insert(upload.hash);
    return all;
  };
  const std::string cause = hashes(first()) != hashes(another)
                                ? "; what it uploads does too, so give it a fixed seed"
                                : "";
  if (!found.missing.empty() || another.exit.describe() != first().exit.describe()) {
    shapeless_ = true;
    unsteadiness_ = "the original's copies or its exit status differ from run to run" + cause;
  }
  for (const Difference &difference : found.beyond)
    if (difference.error <= std::max(widest_spread, allowance_.tolerance)) {
      double &spread = allowance_.spread[difference.key];
      spread = std::max(spread, spread_margin * difference.error);
    } else if (difference.is_reordering) {
      allowance_.unordered.insert(difference.key);
    } else {
      allowance_.unsteady.insert(difference.key);
      const auto *file = std::get_if<std::string>(&difference.key);
      unsteadiness_ = fmt::format(
          "the original's own results in {} differ from run to run by more than rounding{}",
          file != nullptr ? *file : fmt::format("buffer {}", std::get<int>(difference.key) + 1),
          cause);
    }
}

} // namespace spillway
