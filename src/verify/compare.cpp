#include "verify/compare.h"

#include "verify/values.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <deque>
#include <list>

namespace spillway {
namespace {

/// Readbacks of one size are tried against one another in any order only up to this.
constexpr size_t most_pairings = 4096;

/// One readback, or several that continue one another.
struct Piece {
  const Readback *first = nullptr;
  uint64_t size = 0;
  std::string_view bytes; ///< empty if they were not kept
  std::string hash;       ///< empty for a joined one
  std::shared_ptr<std::string> joined;

  explicit Piece(const Readback &one)
      : first(&one), size(one.size), bytes(one.bytes), hash(one.hash) {}

  bool is_kept() const { return bytes.size() == size; }

  bool is_continued_by(const Readback &next) const {
    return (first->buffer >= 0 && next.buffer == first->buffer &&
            next.offset == first->offset + size) ||
           (first->host_address != 0 && next.host_address == first->host_address + size);
  }

  void append(std::string_view more, uint64_t more_size) {
    if (!joined) joined = std::make_shared<std::string>(bytes);
    bytes = joined->append(more);
    size += more_size;
    hash.clear();
  }
};

using Pieces = std::vector<Piece>;

Pieces joined(const Pieces &pieces) {
  constexpr size_t most_open = 16;
  Pieces all;
  for (const Piece &piece : pieces) {
    const auto latest = llvm::reverse(llvm::MutableArrayRef(all).take_back(most_open));
    const auto open = std::ranges::find_if(
        latest, [&](const Piece &earlier) { return earlier.is_continued_by(*piece.first); });
    if (open != latest.end())
      open->append(piece.bytes, piece.size);
    else
      all.push_back(piece);
  }
  return all;
}

/// Each readback's size, and the rank of its place among all the places.
std::vector<std::pair<uint64_t, uint64_t>> pattern_of(const RunTrace &trace, const auto &place_of) {
  std::map<decltype(place_of(Readback{})), uint64_t> ranks;
  for (const Readback &one : trace.readbacks) ranks[place_of(one)];
  for (uint64_t rank = 0; auto &[place, own] : ranks) own = rank++;
  std::vector<std::pair<uint64_t, uint64_t>> pattern;
  pattern.reserve(trace.readbacks.size());
  for (const Readback &one : trace.readbacks) pattern.emplace_back(one.size, ranks[place_of(one)]);
  return pattern;
}

/// Whether the copies come from, or go to, the same places in the same order. Two results that have
/// changed places are then wrong.
bool are_read_alike(const RunTrace &a, const RunTrace &b) {
  const auto source = [](const Readback &one) { return std::pair(one.buffer, one.offset); };
  const auto target = [](const Readback &one) { return one.host_address; };
  const auto targets = pattern_of(a, target);
  const bool has_several_targets =
      std::ranges::any_of(targets, [](const auto &one) { return one.second > 0; });
  return pattern_of(a, source) == pattern_of(b, source) ||
         (has_several_targets && targets == pattern_of(b, target));
}

bool has_one_thread(const RunTrace &trace) {
  return std::ranges::all_of(trace.readbacks, [&](const Readback &one) {
    return one.thread == trace.readbacks.front().thread;
  });
}

std::map<uint64_t, Pieces> by_size(const Pieces &pieces) {
  std::map<uint64_t, Pieces> groups;
  for (const Piece &piece : pieces) groups[piece.size].push_back(piece);
  return groups;
}

bool have_same_sizes(const Pieces &a, const Pieces &b) {
  return std::ranges::equal(by_size(a), by_size(b), [](const auto &x, const auto &y) {
    return x.first == y.first && x.second.size() == y.second.size();
  });
}

class Comparer {
public:
  Comparer(const RunTrace &original, const Allowance &allowance)
      : original_(original), allowance_(allowance) {}

  void compare_readbacks(const RunTrace &other) {
    Pieces ours(original_.readbacks.begin(), original_.readbacks.end());
    Pieces theirs(other.readbacks.begin(), other.readbacks.end());
    if (has_one_thread(original_) && are_read_alike(original_, other)) {
      for (size_t i = 0; i < ours.size(); ++i) take(ours[i], theirs[i]);
      return;
    }
    drop_equal(ours, theirs);
    if (!have_same_sizes(ours, theirs)) {
      ours = joined(ours);
      theirs = joined(theirs);
    }
    auto their_groups = by_size(theirs);
    Pieces unpaired;
    for (const auto &[size, group] : by_size(ours))
      append(unpaired, pair_up(group, their_groups[size]));
    Pieces spare;
    for (const auto &[size, group] : their_groups) append(spare, group);
    find_among(unpaired, spare);
  }

  void add(Difference difference) {
    result.identical &= difference.error == 0;
    if (allowance_.unsteady.contains(difference.key)) return;
    if (!is_allowed(difference))
      result.beyond.push_back(std::move(difference));
    else if (difference.count == 0)
      result.largest_error = std::max(result.largest_error, difference.error);
  }

  Differences result;

private:
  bool is_allowed(const Difference &difference) const {
    return difference.count == 0 ||
           (difference.is_reordering && allowance_.unordered.contains(difference.key));
  }

  /// A residual that is read at each step shrinks towards its rounding error, so each value is held
  /// to the size of all that came from its buffer.
  double typical_of_series(int buffer, Number number) const {
    constexpr size_t longest_copy = 64 << 10;
    constexpr size_t longest_series = 16 << 20;
    const auto [known, is_new] = series_.try_emplace({buffer, number});
    if (!is_new || buffer < 0) return known->second;
    std::string all;
    for (const Readback &one : original_.readbacks)
      if (one.buffer == buffer && one.size <= longest_copy && all.size() < longest_series)
        all += one.bytes;
    return known->second = typical_size(number, all);
  }

  Difference between(const Piece &ours, std::string_view theirs) const {
    if (ours.bytes == theirs) return {};
    const Number number = known_or_guessed(original_.declared(ours.first->buffer), ours.bytes);
    Difference difference =
        compare_values(ours.first->buffer, number, ours.bytes, theirs, allowance_,
                       typical_of_series(ours.first->buffer, number));
    difference.readback = ours.first;
    difference.place += ours.first->offset / width_of(number);
    return difference;
  }

  void take(const Piece &ours, const Piece &theirs) {
    if (!ours.hash.empty() && ours.hash == theirs.hash) return;
    if (ours.is_kept() && theirs.is_kept())
      add(between(ours, theirs.bytes));
    else
      result.missing.push_back(ours.first);
  }

  static void drop_equal(Pieces &ours, Pieces &theirs) {
    std::map<std::string, std::array<size_t, 2>> counts;
    for (const Piece &piece : ours) ++counts[piece.hash][1];
    for (const Piece &piece : theirs) ++counts[piece.hash][0];
    for (size_t side = 0; Pieces *pieces : {&ours, &theirs}) {
      Pieces left;
      for (const Piece &piece : *pieces)
        if (size_t &partners = counts[piece.hash].at(side); partners > 0)
          --partners;
        else
          left.push_back(piece);
      *pieces = std::move(left);
      ++side;
    }
  }

  /// Takes pieces of one size. Gives those of ours that are left, and leaves `theirs` likewise.
  Pieces pair_up(const Pieces &ours, Pieces &theirs) {
    std::list<Piece> open(theirs.begin(), theirs.end());
    const bool searches =
        ours.size() * theirs.size() <= most_pairings && ours.size() + theirs.size() > 2;
    Pieces left;
    for (const Piece &piece : ours) {
      const auto partner = std::ranges::find_if(open, [&](const Piece &other) {
        return searches && piece.is_kept() && other.is_kept() &&
               is_allowed(between(piece, other.bytes));
      });
      if (partner == open.end()) {
        left.push_back(piece);
      } else {
        take(piece, *partner);
        open.erase(partner);
      }
    }
    theirs.assign(open.begin(), open.end());
    if (left.size() != theirs.size()) return left;
    for (size_t i = 0; i < left.size(); ++i) take(left[i], theirs[i]);
    theirs.clear();
    return {};
  }

  /// For copies that were merged or cut at other places: both sides are taken as one stream.
  void find_among(Pieces ours, Pieces theirs) {
    for (Pieces *pieces : {&ours, &theirs}) std::ranges::sort(*pieces, {}, &Piece::first);
    std::string stream;
    for (const Piece &piece : theirs)
      if (!ours.empty()) stream += piece.bytes;
    size_t next = 0;
    for (size_t searches = 0; const Piece &piece : ours) {
      const std::string_view ahead = std::string_view(stream).substr(next, piece.size);
      const bool follows =
          piece.is_kept() && ahead.size() == piece.size && is_allowed(between(piece, ahead));
      // A few bytes are found anywhere by chance.
      const void *elsewhere =
          follows || !piece.is_kept() || piece.size < 64 || ++searches > 64
              ? nullptr
              : memmem(stream.data(), stream.size(), piece.bytes.data(), piece.size);
      if (follows) add(between(piece, ahead));
      if (elsewhere != nullptr) next = static_cast<const char *>(elsewhere) - stream.data();
      if (follows || elsewhere != nullptr)
        next += piece.size;
      else
        result.missing.push_back(piece.first);
    }
  }

  const RunTrace &original_;
  const Allowance &allowance_;
  mutable std::map<std::pair<int, Number>, double> series_;
};

} // namespace

double Allowance::of(const ResultKey &key) const {
  const auto own = spread.find(key);
  return std::max(tolerance, own != spread.end() ? own->second : 0);
}

Differences compare_runs(const Run &original, const Run &other, const Allowance &allowance,
                         const VerifyOptions &options) {
  Comparer comparer(original.trace, allowance);
  // A timed run follows no copy.
  if (!options.outputs_only && !other.is_timed) comparer.compare_readbacks(other.trace);
  for (size_t i = 0; i < options.outputs.size(); ++i) {
    const std::string name = display_path(options.outputs[i]);
    if (!original.outputs[i]) continue;
    if (!other.outputs[i])
      comparer.add(
          {.key = name, .original = "a file", .patched = "none", .count = 1, .error = INFINITY});
    else if (original.outputs[i]->bytes != other.outputs[i]->bytes)
      comparer.add(
          compare_files(name, original.outputs[i]->bytes, other.outputs[i]->bytes, allowance));
  }
  std::ranges::stable_sort(comparer.result.beyond, {}, [](const Difference &difference) {
    return std::pair(difference.readback == nullptr, difference.readback);
  });
  return std::move(comparer.result);
}

double share_not_finite(const RunTrace &trace) {
  constexpr size_t samples = 256;
  double floats = 0;
  double not_finite = 0;
  for (const Readback &one : trace.readbacks) {
    const Number number = trace.declared(one.buffer);
    const size_t width = width_of(number);
    if (!holds_floats(number)) continue;
    for (size_t at = 0; at + width <= one.bytes.size();
         at += width * ((one.size / width / samples) | 1)) {
      ++floats;
      not_finite += std::isfinite(load_float(number, &one.bytes[at])) ? 0 : 1;
    }
  }
  return floats > 0 ? not_finite / floats : 0;
}

} // namespace spillway
