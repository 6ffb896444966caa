// Checks a launch, brings its data to the device, and lays out its parameters.
#include "amp/runtime/device.h"
#include "amp/runtime/source.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <span>

namespace spillway::amp {
namespace {

using std::to_string;

constexpr int deepest_tile = 64;

[[noreturn]] void refuse(const KernelCode &code, const std::string &reason) {
  throw Concurrency::invalid_compute_domain(
      ("parallel_for_each in " + std::string(code.name) + ": " + reason).c_str());
}

void check_domain(const KernelCode &code, const Launch &how) {
  for (int i = 0; i < how.rank; ++i) {
    const auto in_dimension = [&] { return " in dimension " + to_string(i); };
    if (how.extent[i] <= 0)
      refuse(code, "the extent is " + to_string(how.extent[i]) + in_dimension() +
                       ", and must be positive");
    if (how.tile == nullptr) continue;
    if (how.tile[i] <= 0 || how.tile[i] > most_tile_threads)
      refuse(code, "a tile has " + to_string(how.tile[i]) + " threads" + in_dimension() +
                       "; the limits are 1 and " + to_string(most_tile_threads));
    if (!how.may_be_ragged && how.extent[i] % how.tile[i] != 0)
      refuse(code, "the tile's " + to_string(how.tile[i]) + " does not divide the extent's " +
                       to_string(how.extent[i]) + in_dimension() + "; use pad() or truncate()");
  }
}

void check_limits(const Dispatch &dispatch, Device &device) {
  const Limits limits = device.limits(dispatch.unit, dispatch.code);
  const auto check = [&](size_t wanted, size_t limit, const char *what) {
    if (wanted > limit)
      refuse(dispatch.code, "a tile has " + to_string(wanted) + what + "; the limit on " +
                                device.description + " is " + to_string(limit));
  };
  const auto [x, y, z] = dispatch.group;
  check(x * y * z, limits.threads, " threads");
  check(z, deepest_tile, " threads in the first of its three dimensions");
  check(dispatch.tile_memory_bytes, limits.tile_memory_bytes, " bytes of run-time tile memory");
}

/// The last two dimensions are x and y, and all others share z.
Sizes as_xyz(const KernelCode &code, const int *sizes, int rank) {
  Sizes xyz{1, 1, 1};
  for (int i = 0; i < rank; ++i) {
    int64_t &size = xyz[std::min(rank - 1 - i, 2)];
    size *= sizes[i];
    if (size > INT_MAX) refuse(code, "all but the last two dimensions multiply to over 2^31 - 1");
  }
  return xyz;
}

const WindowHead &window_of(const Capture &capture, const void *function) {
  const char *place = static_cast<const char *>(function) + capture.at;
  return capture.copy_at == 0 ? *reinterpret_cast<const WindowHead *>(place)
                              : **reinterpret_cast<const WindowHead *const *>(place);
}

Region region_of(const Capture &capture, const WindowHead &window) {
  const int *extent = reinterpret_cast<const int *>(&window + 1);
  const int *stride = extent + capture.rank;
  return {window.buffer,
          window.offset,
          static_cast<size_t>(capture.element_bytes),
          {extent, stride},
          {stride, stride + capture.rank}};
}

/// Where the captured arrays are, or else the arrays behind captured views, or else the default.
Device &choose_device(const KernelCode &code, const void *function, const accelerator_view *view) {
  Device *chosen = view != nullptr && !view->get_is_auto_selection() ? &device_of(*view) : nullptr;
  Device *behind_view = nullptr;
  for (const Capture &capture : std::span(code.captures, code.capture_count)) {
    const auto &home = source_of(region_of(capture, window_of(capture, function))).home;
    if (!home) continue;
    Device &holder =
        device_of(&device_of(home->view) == &host_device() ? home->associated : home->view);
    if (capture.copy_at == 0) {
      if (behind_view == nullptr && &holder != &host_device()) behind_view = &holder;
    } else if (chosen == nullptr) {
      chosen = &holder;
    } else if (chosen != &holder) {
      invalid_argument(("parallel_for_each in " + std::string(code.name) + " runs on " +
                        chosen->description + " and captures an array on " + holder.description)
                           .c_str());
    }
  }
  if (chosen == nullptr) chosen = behind_view;
  return chosen != nullptr ? *chosen : Concurrency::accelerator().spillway_device();
}

void bind(const Capture &capture, const void *function, Device &device, Dispatch &dispatch) {
  const WindowHead &window = window_of(capture, function);
  char *place = dispatch.parameters.data() +
                (capture.copy_at == 0 ? dispatch.code.function_at + capture.at : capture.copy_at);
  Access access(region_of(capture, window));
  // The host's own addresses stay behind, so that a recording holds no pointer that leads nowhere.
  char *start = access.acquire(device.memory, capture.writable != 0);
  const Range buffer = access.source.range;
  const WindowHead head =
      dispatch.code.checks_bounds != 0
          ? bounded_head(start + buffer.begin, window.offset, buffer.bytes(), capture.element_bytes)
          : WindowHead{start + access.ranges.front().begin};
  dispatch.is_aligned &=
      reinterpret_cast<uintptr_t>(head.data) % usual_alignment(capture.element_bytes) == 0;
  std::memcpy(place, &head, sizeof head);
  std::memcpy(place + sizeof head, &window + 1, 2 * capture.rank * sizeof(int));
  if (capture.copy_at != 0)
    std::memset(&dispatch.parameters[dispatch.code.function_at + capture.at], 0, sizeof(void *));
}

} // namespace

FoundKernel find_kernel(const Unit &unit, const char *key) {
  for (const KernelCode &code : std::span(unit.kernels, unit.kernel_count))
    if (std::strcmp(code.key, key) == 0) return {unit, code};
  throw Concurrency::unsupported_feature(
      ("no code was generated for the kernel " + std::string(key) +
       ": its type must not depend on whether a function is restrict(amp) or restrict(cpu)")
          .c_str());
}

void launch(const FoundKernel &kernel, const void *function, const Launch &how) {
  const KernelCode &code = kernel.code;
  check_domain(code, how);
  Device &device = choose_device(code, function, how.view);
  const Sizes threads = as_xyz(code, how.extent, how.rank);
  const bool is_tiled = how.tile != nullptr;
  Dispatch dispatch{kernel.unit,
                    code,
                    std::vector<char>(code.parameter_bytes),
                    threads,
                    is_tiled ? as_xyz(code, how.tile, how.rank) : device.untiled_group(threads),
                    is_tiled,
                    how.tile_memory_bytes};
  check_limits(dispatch, device);

  char *parameters = dispatch.parameters.data();
  std::ranges::copy(dispatch.group, (new (parameters) Grid{})->group_size);
  std::memcpy(parameters + sizeof(Grid), how.extent, how.rank * sizeof(int));
  std::memcpy(parameters + code.function_at, function, code.function_bytes);
  for (const Capture &capture : std::span(code.captures, code.capture_count))
    bind(capture, function, device, dispatch);
  trace("run %s on %s", code.name, device.path.c_str());
  device.run(dispatch);
}

} // namespace spillway::amp
