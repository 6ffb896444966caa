#include "timeline/call_log.h"

#include "support/error.h"

#include <fstream>

namespace spillway {
namespace {

enum class Part : uint8_t { calls, rest };

/// Takes each field that is stored, for writing and for reading alike.
template <typename Visit, typename T> void visit_fields(Visit &visit, T &value) {
  if constexpr (std::is_same_v<T, LoggedKernel>)
    visit(value.symbol, value.parameters, value.source, value.options);
  else if constexpr (std::is_same_v<T, LaunchSetup>)
    visit(value.kernel, value.geometry, value.pointers, value.arguments, value.varying);
  else if constexpr (std::is_same_v<T, CallStack>)
    visit(value.frames, value.script);
  else if constexpr (std::is_same_v<T, Location>)
    visit(value.file, value.line);
  else
    visit(value.device_name, value.device, value.first_failure, value.kernels, value.setups,
          value.modules, value.stacks);
}

/// Reading a list appends to it.
template <typename Stream> struct Archive {
  Stream file;

  void operator()(auto &...values) { (one(values), ...); }

  void bytes(void *first, size_t size) {
    if constexpr (std::is_same_v<Stream, std::ifstream>)
      file.read(static_cast<char *>(first), static_cast<std::streamsize>(size));
    else
      file.write(static_cast<char *>(first), static_cast<std::streamsize>(size));
  }

  template <typename T> void one(T &value) {
    if constexpr (std::is_trivially_copyable_v<T>)
      bytes(&value, sizeof value);
    else if constexpr (std::ranges::range<T>)
      list(value);
    else
      visit_fields(*this, value);
  }

  template <typename List> void list(List &values) {
    constexpr bool reads = std::is_same_v<Stream, std::ifstream>;
    const size_t first = reads ? values.size() : 0;
    size_t count = values.size();
    one(count);
    if (!file) return;
    values.resize(first + count);
    if constexpr (std::is_trivially_copyable_v<typename List::value_type>)
      bytes(values.data() + first, count * sizeof(typename List::value_type));
    else
      for (auto &value : values) one(value);
  }
};

void append_part(const fs::path &file, Part part, auto &...values) {
  Archive<std::ofstream> out{std::ofstream(file, std::ios::binary | std::ios::app)};
  out(part, values...);
  if (!out.file.flush()) throw Error("{} cannot be written; is its disk full?", file.string());
}

} // namespace

int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void spill_calls(CallLog &log, const fs::path &file) {
  append_part(file, Part::calls, log.calls, log.transfers, log.spans);
  log.calls.clear();
  log.transfers.clear();
  log.spans.clear();
}

void complete_log(CallLog &log, const fs::path &file) {
  spill_calls(log, file);
  append_part(file, Part::rest, log);
}

CallLog read_call_log(const fs::path &file) {
  CallLog log;
  log.calls.reserve(fs::file_size(file) / sizeof(Call)); // what stays untouched takes no memory
  Archive<std::ifstream> in{std::ifstream(file, std::ios::binary)};
  Part part{};
  for (in(part); in.file && part == Part::calls; in(part)) in(log.calls, log.transfers, log.spans);
  if (in.file) in(log);
  log.complete = in.file.good();
  return log;
}

} // namespace spillway
