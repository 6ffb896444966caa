#pragma once

#include "exceptions.h"
#include "future.h"
#include "macros.h"

#include <string>
#include <vector>

namespace spillway::amp {
class Device;
}

// Visible, so that a program's shared libraries all use one copy of the runtime.
#pragma GCC visibility push(default)
namespace Concurrency {

enum queuing_mode { queuing_mode_immediate, queuing_mode_automatic };

enum access_type {
  access_type_none = 0,
  access_type_read = 1,
  access_type_write = 2,
  access_type_read_write = 3,
  access_type_auto = 4
};

class accelerator_view;

class accelerator {
public:
  static const wchar_t default_accelerator[];
  static const wchar_t cpu_accelerator[]; ///< holds data, and runs no kernel
  static const wchar_t direct3d_warp[];   ///< all cores of the CPU
  static const wchar_t direct3d_ref[];    ///< one core, with a fiber for each thread

  accelerator();
  explicit accelerator(const std::wstring &path);
  explicit accelerator(spillway::amp::Device &device) : device_(&device) {}

  static std::vector<accelerator> get_all();
  /// Fails once the default has been used.
  static bool set_default(const std::wstring &path);
  static accelerator_view get_auto_selection_view();

  std::wstring get_device_path() const;
  std::wstring get_description() const;
  unsigned get_version() const;
  size_t get_dedicated_memory() const; ///< in KiB
  bool get_is_emulated() const;
  bool get_is_debug() const { return false; }
  bool get_has_display() const { return false; }
  bool get_supports_double_precision() const;
  bool get_supports_limited_double_precision() const { return get_supports_double_precision(); }
  bool get_supports_cpu_shared_memory() const;
  access_type get_default_cpu_access_type() const;
  bool set_default_cpu_access_type(access_type type);
  accelerator_view get_default_view() const;
  accelerator_view create_view(queuing_mode mode = queuing_mode_automatic) const;

  SPILLWAY_PROPERTY(device_path, std::wstring)
  SPILLWAY_PROPERTY(description, std::wstring)
  SPILLWAY_PROPERTY(version, unsigned)
  SPILLWAY_PROPERTY(dedicated_memory, size_t)
  SPILLWAY_PROPERTY(is_emulated, bool)
  SPILLWAY_PROPERTY(is_debug, bool)
  SPILLWAY_PROPERTY(has_display, bool)
  SPILLWAY_PROPERTY(supports_double_precision, bool)
  SPILLWAY_PROPERTY(supports_limited_double_precision, bool)
  SPILLWAY_PROPERTY(supports_cpu_shared_memory, bool)
  SPILLWAY_SETTABLE(default_cpu_access_type, access_type)
  SPILLWAY_PROPERTY(default_view, accelerator_view)

  bool operator==(const accelerator &other) const { return device_ == other.device_; }
  bool operator!=(const accelerator &other) const { return device_ != other.device_; }

  spillway::amp::Device &spillway_device() const { return *device_; }

private:
  spillway::amp::Device *device_;
};

/// All views of an accelerator share its memory and its queue, and work is sent at once.
class accelerator_view {
public:
  Concurrency::accelerator get_accelerator() const { return owner_; }
  Concurrency::queuing_mode get_queuing_mode() const { return mode_; }
  unsigned get_version() const { return owner_.get_version(); }
  bool get_is_debug() const { return owner_.get_is_debug(); }
  bool get_is_auto_selection() const { return number_ < 0; }

  void flush() const {}
  void wait() const;
  completion_future create_marker() const;

  SPILLWAY_PROPERTY(accelerator, Concurrency::accelerator)
  SPILLWAY_PROPERTY(queuing_mode, Concurrency::queuing_mode)
  SPILLWAY_PROPERTY(version, unsigned)
  SPILLWAY_PROPERTY(is_debug, bool)
  SPILLWAY_PROPERTY(is_auto_selection, bool)

  bool operator==(const accelerator_view &other) const {
    return owner_ == other.owner_ && number_ == other.number_;
  }
  bool operator!=(const accelerator_view &other) const { return !(*this == other); }

private:
  friend class Concurrency::accelerator;
  accelerator_view(Concurrency::accelerator owner, Concurrency::queuing_mode mode, int64_t number)
      : owner_(owner), mode_(mode), number_(number) {}

  Concurrency::accelerator owner_;
  Concurrency::queuing_mode mode_;
  int64_t number_; ///< 0 for the default view
};

/// The preview's spelling.
inline std::vector<accelerator> get_accelerators() { return accelerator::get_all(); }

/// Waits for all work. There is nothing else to do before a library is unloaded.
void amp_uninitialize();

} // namespace Concurrency
#pragma GCC visibility pop
