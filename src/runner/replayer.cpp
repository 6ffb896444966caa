#include "runner/replayer.h"

#include "launch_file/element_type.h"
#include "machine/symbol.h"
#include "runner/floats.h"
#include "runner/traffic.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

constexpr size_t programs_kept = 6;
constexpr int baseline_repeats = 3;
constexpr int warm_up_pairs = 2;
constexpr uint64_t evictor_bytes = 256 << 20;
constexpr int spread_repeats = 12;
constexpr double widest_spread = 1e-3;
/// One more run can lie further out than those that were seen.
constexpr double spread_margin = 2;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Static variables of several linked units may differ in nothing that a rebuild keeps. They stay
/// as the module sets them, and the recorded hashes show whether that is how the program had them.
std::set<size_t> find_namesakes(const Launch &launch) {
  std::map<std::string, std::set<size_t>> named;
  for (size_t i = 0; i < launch.regions.size(); ++i)
    if (!launch.regions[i].variable.empty())
      named[signature_of(launch.regions[i].variable)].insert(i);
  std::set<size_t> namesakes;
  for (auto &[name, regions] : named) {
    if (regions.size() == 1) continue;
    if (launch.regions[*regions.begin()].hash_after.empty())
      throw RunError("several of its program's variables are named {}", name);
    namesakes.merge(regions);
  }
  return namesakes;
}

} // namespace

Replayer::Replayer(Device &device, const RecordingFile &file, const Launch &launch)
    : device_(device), file_(file), launch_(launch), namesakes_(find_namesakes(launch)) {
  device.set_limits(launch);
  for (const Region &region : launch.regions)
    working_.push_back(region.variable.empty() ? device.place(region) : Memory{});
  for (size_t i = 0; i < launch.regions.size(); ++i) recorded_.push_back(upload(i));
  device.add_textures(launch, file);
}

Memory Replayer::upload(size_t region, const TakeBytes &change) {
  const Blob &contents = launch_.regions.at(region).contents;
  const Memory memory = device_.allocate(contents.size);
  file_.read(contents, [&](uint64_t offset, std::span<char> bytes) {
    if (change) change(offset, bytes);
    device_.upload(memory, offset, bytes);
  });
  return memory;
}

LoadedKernel &Replayer::load(const Executable &executable) {
  const std::string key = join({executable.file, executable.options, executable.symbol}, "\n");
  const auto known =
      std::ranges::find_if(programs_, [&](const auto &entry) { return entry.first == key; });
  if (known != programs_.end())
    std::rotate(known, known + 1, programs_.end());
  else
    programs_.emplace_back(key, device_.load(executable));
  if (programs_.size() > programs_kept) programs_.erase(programs_.begin());
  return *programs_.back().second;
}

std::vector<Memory> Replayer::memory_of(const LoadedKernel &program) const {
  std::vector<Memory> memory = working_;
  for (size_t i = 0; i < memory.size(); ++i) {
    const Region &region = launch_.regions[i];
    if (region.variable.empty() || namesakes_.contains(i)) continue;
    memory[i] = program.variable(region.variable).value_or(Memory{});
    if (memory[i].size != 0 && memory[i].size != region.contents.size)
      throw RunError("the variable {} has another size than in the recording", region.variable);
  }
  return memory;
}

double Replayer::run(const Executable &executable, const Reference &reference, bool restore_all,
                     bool is_cold) {
  LoadedKernel &program = load(executable);
  const std::vector<Memory> memory = memory_of(program);
  for (size_t i = 0; i < memory.size(); ++i)
    if (memory[i].size != 0 && (restore_all || reference.after[i] != reference.before[i]))
      device_.copy(memory[i], reference.before[i]);
  if (is_cold) { // by reading, which leaves no lines that the kernel would have to write back
    if (evictor_.size == 0) evictor_ = device_.allocate(evictor_bytes);
    device_.equal(evictor_, evictor_);
  }
  if (executable.added_arguments.empty())
    return program.run(reference.launch, executable.geometry, memory);
  Launch launch = reference.launch;
  for (const std::vector<uint32_t> &words : llvm::reverse(executable.added_arguments)) {
    std::string &bytes = launch.arguments.emplace(launch.arguments.begin())->bytes;
    for (const uint32_t word : words) bytes += encode_integer(word, sizeof word);
  }
  return program.run(launch, executable.geometry, memory);
}

Replayer::Reference &Replayer::reference(const Replay &replay) {
  const std::string key = baseline_key(replay);
  if (const auto known = references_.find(key); known != references_.end()) return known->second;

  Reference made{.launch = launch_, .before = recorded_};
  for (const auto &[position, offset, bytes, value] : replay.variation.integers)
    made.launch.arguments.at(position).bytes.replace(offset, bytes, encode_integer(value, bytes));
  const auto scramble = [&](const auto &layouts) {
    for (const auto &[region, layout] : layouts)
      made.before.at(region) = upload(region, [&](uint64_t offset, std::span<char> bytes) {
        scramble_floats(bytes, layout, region, offset, replay.variation.float_scale);
      });
  };
  if (replay.variation.scramble_floats) {
    scramble(replay.float_bytes);
    scramble(replay.float_members);
  }
  if (const int region = replay.variation.cleared_region; region >= 0)
    made.before.at(region) =
        upload(region, [](uint64_t, std::span<char> bytes) { std::ranges::fill(bytes, 0); });
  made.after = made.before;
  run(replay.baseline, made, true);
  const std::vector<Memory> memory = memory_of(load(replay.baseline));
  for (size_t i = 0; i < memory.size(); ++i) {
    if (memory[i].size == 0 || device_.equal(memory[i], made.before[i])) continue;
    made.after[i] = device_.allocate(memory[i].size);
    device_.copy(made.after[i], memory[i]);
  }
  return references_.emplace(key, std::move(made)).first->second;
}

std::map<size_t, double> Replayer::errors(const Replay &replay, const Executable &executable,
                                          const Reference &reference) {
  const std::vector<Memory> memory = memory_of(load(executable));
  const auto reader = [&](Memory from) -> ReadBytes {
    return
        [this, from](uint64_t offset, std::span<char> out) { device_.download(from, offset, out); };
  };
  std::map<size_t, double> found;
  for (size_t i = 0; i < memory.size(); ++i) {
    if (memory[i].size == 0 ? reference.after[i] == reference.before[i]
                            : device_.equal(memory[i], reference.after[i]))
      continue;
    const auto width = replay.float_bytes.find(i);
    const bool has_structs = replay.float_members.contains(i);
    if (memory[i].size == 0 || (width == replay.float_bytes.end() && !has_structs))
      return {{i, infinity}};
    if (replay.tolerance <= 0 && reference.spread && !reference.spread->contains(i))
      return {{i, infinity}};
    found[i] = has_structs ? relative_error(memory[i].size, replay.float_members.at(i),
                                            reader(memory[i]), reader(reference.after[i]))
                           : relative_error(memory[i].size, width->second, reader(memory[i]),
                                            reader(reference.after[i]));
  }
  return found;
}

// Float atomics round differently in another order. A wide spread is a race, and excuses nothing.
const std::map<size_t, double> &Replayer::spread_of(const Replay &replay, Reference &reference) {
  if (reference.spread) return *reference.spread;
  std::map<size_t, double> spread;
  for (int i = 0; i < (spread.empty() ? baseline_repeats : spread_repeats); ++i) {
    run(replay.baseline, reference, true);
    for (const auto &[region, error] : errors(replay, replay.baseline, reference))
      spread[region] = std::max(spread[region], error);
  }
  std::erase_if(spread, [](const auto &entry) { return entry.second > widest_spread; });
  return reference.spread.emplace(spread);
}

Comparison Replayer::compare_outputs(const Replay &replay, const Executable &executable,
                                     Reference &reference) {
  Comparison result;
  for (const auto &[region, error] : errors(replay, executable, reference)) {
    if (error == infinity) return {Comparison::different};
    result = {Comparison::within_tolerance, std::max(result.error, error)};
    if (replay.tolerance > 0 && error <= replay.tolerance) continue;
    const std::map<size_t, double> &spread = spread_of(replay, reference);
    if (!spread.contains(region) || error > spread_margin * spread.at(region))
      return {Comparison::different, result.error};
  }
  return result;
}

Reply Replayer::run_baseline(const Replay &replay) {
  Reference &expected = reference(replay);
  Reply reply{.writes_memory = expected.after != expected.before};
  for (int i = 0; i < baseline_repeats; ++i) {
    reply.baseline_us.push_back(run(replay.baseline, expected, true));
    const Comparison again = compare_outputs(replay, replay.baseline, expected);
    reply.comparison = {std::max(reply.comparison.verdict, again.verdict),
                        std::max(reply.comparison.error, again.error)};
  }
  reply.spread = reply.comparison.error;
  for (const auto &[region, error] : expected.spread.value_or(std::map<size_t, double>{}))
    reply.spread = std::max(reply.spread, error);
  if (replay.variation != Variation{.cleared_region = replay.variation.cleared_region})
    return reply;
  for (size_t i = 0; i < launch_.regions.size(); ++i) {
    const std::string &recorded = launch_.regions[i].hash_after;
    const auto read = [&](uint64_t offset, std::span<char> out) {
      device_.download(expected.after[i], offset, out);
    };
    // Floats that vary from run to run cannot be held to a hash.
    const bool varies = reply.comparison.verdict == Comparison::within_tolerance &&
                        (replay.float_bytes.contains(i) || replay.float_members.contains(i)) &&
                        expected.after[i] != expected.before[i];
    if (!recorded.empty() && !varies && hash_contents(expected.after[i].size, read) != recorded)
      reply.matches_recording = false;
  }
  return reply;
}

Reply Replayer::compare(const Replay &replay) {
  Reference &expected = reference(replay);
  Reply reply{.candidate_us = {run(replay.candidate, expected, true, replay.is_cold)}};
  reply.comparison = compare_outputs(replay, replay.candidate, expected);
  return reply;
}

Reply Replayer::time(const Replay &replay, int pairs, bool warms_up) {
  Reference &expected = reference(replay);
  Reply reply;
  const int first_pair = warms_up ? -warm_up_pairs : 0;
  for (int pair = first_pair; pair < pairs; ++pair) {
    // After one full restore, only what the launch writes needs restoring. Who goes first
    // alternates.
    const bool restore_all = pair == first_pair;
    const bool baseline_first = pair % 2 == 0;
    const double first = run(baseline_first ? replay.baseline : replay.candidate, expected,
                             restore_all, replay.is_cold);
    const double second = run(baseline_first ? replay.candidate : replay.baseline, expected,
                              restore_all, replay.is_cold);
    if (pair < 0) continue;
    reply.baseline_us.push_back(baseline_first ? first : second);
    reply.candidate_us.push_back(baseline_first ? second : first);
  }
  reply.comparison =
      compare_outputs(replay, pairs % 2 == 0 ? replay.baseline : replay.candidate, expected);
  return reply;
}

std::vector<uint64_t> Replayer::counters_of(const Executable &executable) {
  const Memory memory = load(executable).variable(counters_symbol).value_or(Memory{});
  std::vector<uint64_t> counters(memory.size / sizeof(uint64_t));
  device_.download(memory, 0, {reinterpret_cast<char *>(counters.data()), memory.size});
  return counters;
}

Reply Replayer::count(const Replay &replay) {
  Reply reply = compare(replay);
  reply.counters = counters_of(replay.candidate);
  return reply;
}

Reply Replayer::probe(const Executable &executable) {
  Reply reply;
  for (int i = 0; i < baseline_repeats; ++i)
    reply.candidate_us.push_back(load(executable).run({}, executable.geometry, {}));
  reply.counters = counters_of(executable);
  return reply;
}

Reply Replayer::floor(const Replay &replay) {
  const Reference &expected = reference(replay);
  uint64_t bytes = 0;
  for (size_t i = 0; i < launch_.regions.size(); ++i)
    if (expected.after[i] != expected.before[i])
      bytes += changed_bytes(device_, expected.before[i], expected.after[i]);
    else if (launch_.regions[i].variable.empty()) // a module's variables may be other kernels'
      bytes += expected.before[i].size;
  DeviceRates rates = device_.peak_rates();
  for (const Texture &texture : launch_.textures) rates.texture_bytes += texture.contents.size;
  rates.bytes = bytes + rates.texture_bytes;
  rates.copy_us = copy_time(device_, rates.bytes);
  rates.launch_us = copy_time(device_, 0);
  return {.rates = rates};
}

} // namespace spillway
