#include "timeline/tracer/tracer.h"

#include "recording/recorder_failure.h"

#include <llvm/ADT/Hashing.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

namespace spillway {
namespace {

constexpr size_t calls_between_writes = 1 << 14;
constexpr size_t most_setup_bytes = 32 << 20;

// To time one piece of work costs the program about 1.2 us, so one in 60 us is 2% of its time. A
// run may have a good many in advance. After those the timing comes in bursts, since to turn it on
// and off costs 40 us.
constexpr int64_t ns_for_one_timing = 60'000;
constexpr int64_t timings_in_advance = 8192;
constexpr int64_t timings_in_a_burst = 256;
constexpr int timings_of_each_line = 16;
constexpr uint64_t always_timed_bytes = 1 << 20;

constexpr size_t sampled_pieces = 16;
constexpr size_t piece_bytes = 64;
constexpr size_t most_samples = 1 << 18;
constexpr double bytes_hashed_in_a_ns = 8;
// Of the run. The larger is for the two hashes that tell whether a likely repeat is one.
constexpr double usual_hashing_share = 0.01;
constexpr double largest_hashing_share = 0.08;

thread_local bool asked_for_time = false;

uint64_t hash_bytes(const void *first, size_t size) {
  return llvm::xxh3_64bits({static_cast<const uint8_t *>(first), size}) | 1;
}

uint64_t hash_of_pieces(const char *bytes, size_t size) {
  std::array<char, sampled_pieces * piece_bytes> sample{};
  for (size_t i = 0; i < sampled_pieces; ++i)
    std::memcpy(&sample.at(i * piece_bytes),
                bytes + ((size - piece_bytes) * i / (sampled_pieces - 1)), piece_bytes);
  return hash_bytes(sample.data(), sample.size());
}

/// `dladdr` would search the module's symbols too.
const link_map *module_at(uintptr_t address) {
  dl_find_object found{};
  return _dl_find_object(reinterpret_cast<void *>(address), &found) == 0 ? found.dlfo_link_map
                                                                         : nullptr;
}

bool is_driver(const link_map *module) {
  constexpr std::array names{"libspillway", "libcuda",   "libcupti", "libnvidia", "libOpenCL",
                             "libpocl",     "libamdocl", "libhsa",   "libigdrcl"};
  if (module == nullptr) return false;
  const llvm::StringRef file = llvm::sys::path::filename(module->l_name);
  return std::ranges::any_of(names, [&](const char *name) { return file.starts_with(name); });
}

} // namespace

Tracer::Tracer(fs::path file)
    : file_(std::move(file)), clock_readers_(reinterpret_cast<decltype(clock_readers_)>(
                                  dlsym(RTLD_DEFAULT, "spillway_clock_readers"))) {
  pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
}

Tracer *Tracer::start(std::string_view api) {
  const auto folder = environment(tracer_folder_variable);
  if (!folder) return nullptr;
  in_forked_child = false; // a child that starts the driver is traced by itself
  auto *tracer = new Tracer(fs::path(*folder) / fmt::format("{}-{}.calls", getpid(), api));
  tracer->attempt([&] { spill_calls(tracer->log, tracer->file_); });
  return tracer;
}

void Tracer::fail(const std::exception &error) noexcept {
  stopped_ = true;
  leave_recorder_failure(file_.parent_path(), error.what());
}

uint32_t Tracer::stack_here() {
  const uint32_t native = native_.here();
  const uint32_t script = python_.here();
  const auto [known, is_new] = stacks_.try_emplace(uint64_t{native} << 32 | script, stacks_.size());
  if (!is_new) return known->second;
  CallStack &stack = log.stacks.emplace_back(CallStack{.script = python_.at(script)});
  for (const uintptr_t address : native_.at(native))
    if (const link_map *module = module_at(address); module != nullptr && !is_driver(module)) {
      std::error_code gone;
      const std::string file =
          *module->l_name != '\0' ? module->l_name : fs::read_symlink("/proc/self/exe", gone);
      if (!contains(log.modules, file)) log.modules.push_back(file);
      // A return address is past its call, perhaps on the next line.
      stack.frames.push_back(
          {static_cast<uint64_t>(std::ranges::find(log.modules, file) - log.modules.begin()),
           address - module->l_addr - 1});
    }
  times_taken_.push_back(0);
  return known->second;
}

void Tracer::note_timer() { asked_for_time = true; }

bool Tracer::has_read_clock() {
  bool has_read = std::exchange(asked_for_time, false);
  if (clock_readers_ == nullptr) return has_read;
  const ClockReaders &readers = *clock_readers_();
  for (void *reader : std::span(readers.addresses).first(readers.count)) {
    const auto [known, is_new] = is_programs_reader_.try_emplace(reader);
    if (is_new) known->second = !is_driver(module_at(reinterpret_cast<uintptr_t>(reader)));
    has_read |= known->second;
  }
  return has_read || readers.count == ClockReaders::most;
}

Call Tracer::begin(Call::Kind kind, uint64_t stream) {
  return {.site = stack_here(),
          .stream = streams_.try_emplace(stream, streams_.size()).first->second,
          .kind = kind,
          .after_clock = has_read_clock()};
}

bool Tracer::wants_time(const Call &call, uint64_t bytes) {
  const int64_t now = monotonic_ns();
  timing_paid_until_ = std::max(timing_paid_until_, now - (timings_in_advance * ns_for_one_timing));
  const int64_t affordable = (now - timing_paid_until_) / ns_for_one_timing;
  is_timing_ = affordable >= (is_timing_ ? 1 : timings_in_a_burst);
  int &taken = times_taken_.at(call.site);
  if (!is_timing_ && taken >= timings_of_each_line && bytes < always_timed_bytes) return false;
  taken = std::min(taken + 1, timings_of_each_line);
  timing_paid_until_ = std::min(timing_paid_until_ + ns_for_one_timing, now);
  return true;
}

void Tracer::add(Call call, const Transfer &transfer) {
  if (call.has_memory()) {
    call.detail = transfers_++;
    log.transfers.push_back(transfer);
  }
  log.calls.push_back(call);
  if (log.calls.size() >= calls_between_writes) spill_calls(log_with_spans(), file_);
  if (clock_readers_ != nullptr) clock_readers_()->count = 0;
}

void Tracer::add(const DeviceSpan &span) {
  const std::scoped_lock lock(spans_mutex_);
  spans_.push_back(span);
}

CallLog &Tracer::log_with_spans() {
  const std::scoped_lock lock(spans_mutex_);
  log.spans = std::exchange(spans_, {});
  return log;
}

uint32_t Tracer::setup_of(const LaunchSetup &launch) {
  const uint64_t shape =
      llvm::hash_combine(launch.kernel, hash_bytes(&launch.geometry, sizeof(Geometry)));
  const uint64_t key =
      shape ^ hash_bytes(launch.pointers.data(), launch.pointers.size() * sizeof(PointerArgument));
  if (const auto known = setups_.find(key); known != setups_.end()) {
    LaunchSetup &first = log.setups[known->second];
    for (size_t i = 0; i < first.arguments.size() && i < launch.arguments.size(); ++i)
      first.varying[i] =
          static_cast<char>(first.varying[i] | (first.arguments[i] ^ launch.arguments[i]));
    return known->second;
  }
  const bool has_room = setup_bytes_ < most_setup_bytes;
  const auto [known, is_new] =
      setups_.try_emplace(has_room ? key : launch.kernel, log.setups.size());
  if (!is_new) return known->second;
  LaunchSetup &added = log.setups.emplace_back(has_room ? launch : LaunchSetup{launch.kernel});
  added.varying.assign(added.arguments.size(), '\0');
  setup_bytes_ += sizeof added + (2 * added.arguments.size()) +
                  (added.pointers.size() * sizeof(PointerArgument));
  return known->second;
}

void Tracer::read_contents(Transfer &transfer) {
  const auto *bytes = reinterpret_cast<const char *>(transfer.host);
  if (transfer.bytes <= sampled_pieces * piece_bytes) {
    transfer.sample_hash = transfer.hash = hash_bytes(bytes, transfer.bytes);
    return;
  }
  transfer.sample_hash = hash_of_pieces(bytes, transfer.bytes);
  if (times_hashed_.size() >= most_samples) times_hashed_.clear();
  const auto [hashed, is_new] = times_hashed_.try_emplace(transfer.sample_hash);
  const double share = !is_new && hashed->second < 2 ? largest_hashing_share : usual_hashing_share;
  const int64_t now = monotonic_ns();
  if (hashing_ns_ + (transfer.bytes / bytes_hashed_in_a_ns) > share * (now - started_)) return;
  transfer.hash = hash_bytes(bytes, transfer.bytes);
  ++hashed->second;
  hashing_ns_ += monotonic_ns() - now;
}

void Tracer::finish() {
  log.device.sees_clocks = clock_readers_ != nullptr;
  // MPI may be handed the device's pointers, and reads them without a call that is seen here.
  log.device.shares_memory |= dlsym(RTLD_DEFAULT, "PMPI_Init") != nullptr;
  complete_log(log_with_spans(), file_);
  stopped_ = true;
}

} // namespace spillway
