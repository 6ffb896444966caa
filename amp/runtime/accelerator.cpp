#include "amp/runtime/device.h"
#include "amp/runtime/source.h"

#include <algorithm>

namespace spillway::amp {
namespace {

/// Bits for the vendors that some unit of the program has no code for.
std::atomic<unsigned> lacking_vendors;

unsigned bit_of(Vendor vendor) { return 1U << static_cast<unsigned>(vendor); }

/// The best first.
const std::vector<Device *> &devices() {
  static const auto &all = *[] {
    auto *found = new std::vector<Device *>;
    for (const Vendor vendor : {Vendor::nvidia, Vendor::amd})
      if ((lacking_vendors & bit_of(vendor)) == 0)
        std::ranges::copy(gpus_of(vendor), std::back_inserter(*found));
    found->insert(found->end(), {&all_cores_device(), &reference_device(), &host_device()});
    return found;
  }();
  return all;
}

std::wstring widened(const std::string &ascii) { return {ascii.begin(), ascii.end()}; }

Device &device_at(const std::wstring &path) {
  std::string known;
  for (Device *device : devices()) {
    if (widened(device->path) == path) return *device;
    known += (known.empty() ? "" : ", ") + device->path;
  }
  invalid_argument(("there is no accelerator '" + std::string(path.begin(), path.end()) +
                    "'; there are " + known)
                       .c_str());
}

std::atomic<Device *> chosen_default;

Device &default_device() {
  if (chosen_default == nullptr) {
    const char *path = std::getenv("CPPAMP_DEFAULT_ACCELERATOR");
    Device *none = nullptr;
    chosen_default.compare_exchange_strong(
        none, path != nullptr && *path != '\0' ? &device_at(widened(path)) : devices().front());
  }
  return *chosen_default;
}

} // namespace

access_type Device::cpu_access_for(access_type asked) {
  if (this == &host_device()) return Concurrency::access_type_read_write;
  if (asked != Concurrency::access_type_auto) return asked;
  default_cpu_access.compare_exchange_strong(asked, &memory == &host_memory()
                                                        ? Concurrency::access_type_read_write
                                                        : Concurrency::access_type_none);
  return default_cpu_access;
}

__attribute__((constructor(101))) static void start() { share_the_console(); }

/// Each unit calls this before the program's own constructors run. The number rises when abi.h
/// changes, so that an object from another release fails to link and is not misread.
extern "C" __attribute__((visibility("default"))) void spillway_amp_register_3(const Unit *unit) {
  unsigned present = 0;
  for (const Image *image = unit->images; image->vendor != Vendor::none; ++image)
    present |= bit_of(image->vendor);
  lacking_vendors |= ~present;
}

} // namespace spillway::amp

namespace Concurrency {

using namespace spillway::amp;

const wchar_t accelerator::default_accelerator[] = L"default";
const wchar_t accelerator::cpu_accelerator[] = L"cpu";
const wchar_t accelerator::direct3d_warp[] = L"direct3d\\warp";
const wchar_t accelerator::direct3d_ref[] = L"direct3d\\ref";

accelerator::accelerator() : device_(&default_device()) {}

accelerator::accelerator(const std::wstring &path)
    : device_(path == default_accelerator ? &default_device() : &device_at(path)) {}

std::vector<accelerator> accelerator::get_all() {
  std::vector<accelerator> all;
  for (Device *device : devices()) all.emplace_back(*device);
  return all;
}

bool accelerator::set_default(const std::wstring &path) {
  Device *none = nullptr;
  return chosen_default.compare_exchange_strong(none, accelerator(path).device_);
}

accelerator_view accelerator::get_auto_selection_view() {
  return {accelerator(), queuing_mode_automatic, -1};
}

std::wstring accelerator::get_device_path() const { return widened(device_->path); }
std::wstring accelerator::get_description() const { return widened(device_->description); }
unsigned accelerator::get_version() const { return device_->version; }
size_t accelerator::get_dedicated_memory() const { return device_->dedicated_bytes / 1024; }
bool accelerator::get_is_emulated() const { return !device_->is_gpu; }
bool accelerator::get_supports_double_precision() const { return device_ != &host_device(); }
bool accelerator::get_supports_cpu_shared_memory() const {
  return &device_->memory == &host_memory();
}

access_type accelerator::get_default_cpu_access_type() const {
  return device_->cpu_access_for(access_type_auto);
}

bool accelerator::set_default_cpu_access_type(access_type type) {
  access_type unset = access_type_auto;
  return device_->default_cpu_access.compare_exchange_strong(unset, type);
}

accelerator_view accelerator::get_default_view() const {
  return {*this, queuing_mode_automatic, 0};
}

accelerator_view accelerator::create_view(queuing_mode mode) const {
  static std::atomic<int64_t> made;
  return {*this, mode, ++made};
}

void accelerator_view::wait() const {
  await_all();
  owner_.spillway_device().wait();
}

completion_future accelerator_view::create_marker() const {
  return in_background({}, [device = &owner_.spillway_device()] { device->wait(); });
}

void amp_uninitialize() {
  await_all();
  for (Device *device : devices()) device->wait();
}

} // namespace Concurrency
