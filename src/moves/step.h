// A move is a kind of edit. A step is one use of it, as plain data, and a schedule is the steps
// that make one candidate.
#pragma once

#include "source/model.h"
#include "target/target.h"

#include <span>

namespace spillway {

class Draft;
struct Evidence;
struct Move;

enum class MoveClass {
  exact,     ///< the same operations on the same values for every input and every launch
  reordered, ///< the same float terms, summed in another order; patched only with a tolerance
  lossy,     ///< other float operations; proposed only with a tolerance
  assumed,   ///< right on the recorded launches; patched only with `--allow assumed`
  advice,    ///< needs an edit that is out of the patch's reach
};

struct Step {
  /// What any step must gain, since each makes the patch longer.
  static constexpr double usual_price = 0.003;

  const Move *move = nullptr;
  /// What it acts on, in the original text. `Draft::locate` follows it through earlier steps.
  Span anchor;
  /// Steps of one move with one anchor and one slot are alternatives, unless they were proposed
  /// together.
  int slot = 0;
  std::vector<int64_t> parameters;
  std::vector<Span> places; ///< further anchors

  std::string description;
  MoveClass move_class = MoveClass::exact;
  std::string condition;             ///< what must hold, or be done, for a step that is not exact
  bool pins = false;                 ///< it helps only launches that have a recorded value
  bool needs_round_size = false;     ///< or only those with some sizes, such as multiples of 4
  bool reaches_every_launch = false; ///< though its move usually needs a guard
  double price = usual_price;

  bool suits_few_launches() const { return pins || needs_round_size; }
  bool restructures() const;

  /// It helps only the launches that pass a guard.
  bool needs_guard() const;
  /// Where a report points to.
  const Span &place() const { return places.empty() ? anchor : places.front(); }
};

using Schedule = std::vector<Step>;
using Steps = std::span<const Step>;

/// `schedule` with `proposal` in place of whatever held its slots, or excludes it.
Schedule combine(Schedule schedule, const Schedule &proposal);
std::string key_of(const Step &step);
/// Equal for schedules with the same steps, in whatever order.
std::string key_of(const Schedule &schedule);
bool has_pins(const Schedule &schedule);
bool suits_few_launches(const Schedule &schedule);
MoveClass class_of(const Schedule &schedule);
bool reorders(const Schedule &schedule);

/// What a move would try, the likeliest first.
struct Proposals {
  std::vector<Schedule> schedules;
  Strings refusals; ///< why a place that seems to suit it is left alone

  /// Unless it is empty, or there already.
  void add(Schedule schedule);
  void refuse(std::string reason);
};

Proposals only(Schedule schedule);

/// Steps are applied in this order.
enum class Phase {
  launch,      ///< says what the guard and the launch are to be, which are written last
  promotion,   ///< takes accumulators out of memory, so that later moves find variables
  restructure, ///< shares the work out in another way; these share one parse
  local,      ///< rewrites a part of a function; each such move parses what the one before has made
  pressure,   ///< changes where values are kept; these share one parse
  coarsening, ///< rewrites the whole body, as it has become
  hint,       ///< needs no parse
};

constexpr unsigned languages(auto... all) { return ((1U << static_cast<unsigned>(all)) | ...); }
constexpr unsigned kernel_languages = languages(Language::cuda, Language::hip, Language::opencl);
constexpr unsigned with_amp = kernel_languages | languages(Language::amp);

/// What of a launch a move decides. Two moves that decide one part exclude each other.
enum Decides : unsigned {
  which_thread = 1, ///< does which work
  block_shape = 2,
  elements_a_thread = 4,
  grid_size = 8,
};

/// To add one, define it in a file of its own and name it in moves.def.
struct Move {
  std::string_view name;
  std::string_view kind = name; ///< in reports, which several moves may share
  std::string_view needs;       ///< what it looks for, as in "found no ..."
  Phase phase = Phase::hint;
  unsigned languages = kernel_languages;
  std::optional<Vendor> vendor;
  /// Its first proposal tells the compiler what the launches show, and other moves are tried on
  /// top.
  bool states_facts = false;
  bool depends_on_data = false; ///< its gain does
  unsigned decides = 0;

  /// For speed, and to lower register pressure. Each throws Refusal if the kernel rules it out.
  Proposals (*propose)(const Evidence &) = nullptr;
  Proposals (*relieve)(const Evidence &) = nullptr;
  /// Gets all its steps of a schedule, and throws Refusal if they do not suit the draft.
  void (*apply)(Draft &, Steps) = nullptr;
};

} // namespace spillway
