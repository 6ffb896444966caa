#include "verify/observer/observer.h"

#include "support/hash.h"

#include <fmt/format.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>
#include <unistd.h>

namespace spillway {
namespace {

constexpr int deepest_stack = 48;

int64_t time_covered(std::vector<std::pair<uint64_t, uint64_t>> spans) {
  std::ranges::sort(spans);
  uint64_t covered = 0;
  uint64_t reached = 0;
  for (const auto &[begin, end] : spans)
    if (end > reached) covered += end - std::max(begin, std::exchange(reached, end));
  return covered;
}

/// The observer is loaded by the driver, part of the way into its start. The program's own work
/// until then shows as time on the processor, and the driver's mostly as time in the kernel.
std::chrono::microseconds user_time_so_far() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return std::chrono::seconds(usage.ru_utime.tv_sec) +
         std::chrono::microseconds(usage.ru_utime.tv_usec);
}

uint64_t word_sum_of(std::string_view bytes) {
  uint64_t sum = 0;
  for (size_t at = 0; at + sizeof(uint32_t) <= bytes.size(); at += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    const uint64_t mixed = word * uint64_t{0x9e3779b97f4a7c15};
    sum += mixed ^ (mixed >> 29);
  }
  return sum;
}

void for_each_row(const HostRows &rows, const auto &visit) {
  for (size_t z = 0; z < rows.depth; ++z)
    for (size_t y = 0; y < rows.height; ++y)
      visit(rows.first + (z * rows.slice_pitch) + (y * rows.row_pitch));
}

/// A read into read-only memory fails, where a store would crash.
bool is_writable(char *byte) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  const bool wrote = write(ends[1], byte, 1) == 1 && read(ends[0], byte, 1) == 1;
  for (const int end : ends) close(end);
  return wrote;
}

} // namespace

uint64_t guard_bytes_for(uint64_t bytes) {
  return std::clamp<uint64_t>(bytes, 16 << 10, 256 << 10);
}

size_t HostRows::extent() const {
  return size() == 0 ? 0 : ((depth - 1) * slice_pitch) + ((height - 1) * row_pitch) + width;
}

std::string HostRows::gather() const {
  std::string bytes;
  bytes.reserve(size());
  for_each_row(*this, [&](const char *row) { bytes.append(row, width); });
  return bytes;
}

bool HostRows::scatter(std::string_view bytes) const {
  if (size() == 0 || !is_writable(first)) return false;
  for_each_row(*this, [&](char *row) { bytes.remove_prefix(bytes.copy(row, width)); });
  return true;
}

Observer::Observer(const fs::path &orders_file, std::string_view api)
    : orders(decode_orders(read_file(orders_file))), folder_(orders_file.parent_path()),
      process_(getpid()), writer_(folder_, api), ran_(user_time_so_far()) {}

Observer *Observer::start(std::string_view api) {
  const auto file = environment(observer_orders_variable);
  return file ? new Observer(*file, api) : nullptr;
}

void Observer::attempt(const std::function<void()> &work) noexcept {
  if (getpid() != process_) return; // a forked child
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  try {
    work();
  } catch (const std::exception &error) {
    stopped_ = true;
    std::ofstream(folder_ / "observer.error") << "the program cannot be observed: " << error.what();
  }
}

int Observer::stack_here() {
  std::vector<void *> addresses(deepest_stack);
  addresses.resize(backtrace(addresses.data(), deepest_stack));
  const auto [known, is_new] = stacks_.emplace(addresses, stacks_.size());
  if (!is_new) return known->second;
  Stack stack;
  for (void *address : addresses) {
    Dl_info info{};
    link_map *module = nullptr;
    if (dladdr1(address, &info, reinterpret_cast<void **>(&module), RTLD_DL_LINKMAP) == 0) continue;
    std::error_code ignored;
    // A return address is past its call, perhaps on the next line.
    stack.emplace_back(
        fs::canonical(*module->l_name != '\0' ? module->l_name : "/proc/self/exe", ignored),
        reinterpret_cast<uint64_t>(address) - module->l_addr - 1);
  }
  writer_.write(stack);
  return known->second;
}

int Observer::add_buffer(uint64_t bytes) {
  writer_.write(Buffer{bytes, stack_here()});
  return buffers_++;
}

void Observer::passed_as(const BufferUse &use) {
  if (use.buffer >= 0 && uses_.emplace(use.buffer, use.number).second) writer_.write(use);
}

void Observer::launched(const std::string &symbol) {
  const auto [kernel, is_new] = kernels_.try_emplace(symbol);
  if (is_new) writer_.write(KernelTime{symbol});
  ++kernel->second.launches;
}

Upload Observer::describe_upload(int buffer, std::string_view bytes) const {
  return {hash_of(bytes), buffer, guess_number(bytes), word_sum_of(bytes), has_read_back_};
}

std::optional<std::string> Observer::upload(int buffer, std::string_view bytes) {
  Upload upload = describe_upload(buffer, bytes);
  upload.varied = orders.variation.uploads.contains(upload.hash);
  writer_.write(upload);
  if (!upload.varied) return std::nullopt;
  std::string varied(bytes);
  orders.variation.apply(varied, upload.hash);
  return varied;
}

std::optional<std::string> Observer::upload_in_place(int buffer, const HostRows &rows) {
  std::string bytes = rows.gather();
  Upload upload = describe_upload(buffer, bytes);
  if (orders.variation.uploads.contains(upload.hash)) {
    std::string varied = bytes;
    orders.variation.apply(varied, upload.hash);
    upload.varied = rows.scatter(varied);
  }
  writer_.write(upload);
  return upload.varied ? std::optional(std::move(bytes)) : std::nullopt;
}

Readback Observer::readback_here(int buffer, uint64_t offset, const void *host) {
  has_read_back_ = true;
  return {.buffer = buffer,
          .offset = offset,
          .host_address = reinterpret_cast<uint64_t>(host),
          .stack = stack_here(),
          .thread = gettid()};
}

void Observer::add(Readback readback, std::string_view bytes) {
  readback.hash = hash_of(bytes);
  readback.size = bytes.size();
  readback.stored_at = writer_.store(readback.hash, bytes);
  if (!bytes.empty()) writer_.write(readback);
}

void Observer::add(const RunFault &fault) {
  if (faults_.emplace(fault.text, fault.buffer).second) writer_.write(fault);
}

void Observer::check_guard(int buffer, std::string_view guard) {
  if (const size_t first = guard.find_first_not_of(guard_fill(buffer)); first != guard.npos)
    add({RunFault::overrun,
         fmt::format("bytes {} to {} past the end", first,
                     guard.find_last_not_of(guard_fill(buffer))),
         buffer});
}

void Observer::after_wait(SharedRange &range, std::string now) {
  range.has_results |= range.seen && range.seen != now;
  if (range.seen) range.seen = std::move(now);
}

void Observer::before_launch(SharedRange &range, std::string now) {
  if (range.seen == now) return;
  take_results(range);
  range.seen = upload_in_place(range.buffer, range.host) ? range.host.gather() : std::move(now);
}

void Observer::take_results(SharedRange &range) {
  if (!std::exchange(range.has_results, false)) return;
  has_read_back_ = true;
  add({.buffer = range.buffer, .thread = process_}, *range.seen);
}

void Observer::add_work(const char *symbol, uint64_t begin, uint64_t end) {
  if (end <= begin) return;
  (symbol != nullptr ? kernel_spans_ : copy_spans_).emplace_back(begin, end);
  if (symbol == nullptr) return;
  auto kernel = kernels_.find(symbol);
  if (kernel == kernels_.end()) kernel = kernels_.try_emplace(symbol).first;
  ++kernel->second.launches;
  kernel->second.ns += end - begin;
}

void Observer::driver_starts() {
  if (driver_starting_++ == 0) ran_ += Clock::now() - running_since_;
}

void Observer::driver_started() {
  if (driver_starting_ == 0) return;
  if (--driver_starting_ == 0) running_since_ = Clock::now();
}

void Observer::finish() {
  driver_starts();
  for (const auto &[symbol, time] : kernels_)
    writer_.write(KernelTime{symbol, time.launches, time.ns});
  Spans all = kernel_spans_;
  append(all, copy_spans_);
  writer_.write(Times{time_covered(kernel_spans_), time_covered(copy_spans_), time_covered(all),
                      std::chrono::nanoseconds(ran_).count()});
  writer_.write(Ended{});
  stopped_ = true;
}

} // namespace spillway
