#include "amp/runtime/device.h"
#include "amp/runtime/gpu_driver.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <map>

namespace spillway::amp {
namespace {

constexpr Sizes most_groups{INT_MAX, 65535, 65535};
constexpr int amd_shared_bytes = 65536;

class Gpu : Memory, public Device {
public:
  Gpu(const GpuDriver &driver, int number)
      : Memory((driver.vendor() == Vendor::nvidia ? "cuda:" : "hip:") + std::to_string(number)),
        Device(name, name, *this), driver_(driver) {
    std::array<char, 256> model{};
    check(driver.device(&handle_, number));
    check(driver.device_name(model.data(), model.size(), handle_));
    check(driver.device_bytes(&dedicated_bytes, handle_));
    description = model.data();
    is_gpu = true;
    if (driver.device_attribute == nullptr) return;
    version = attribute(GpuDriver::device_major) << 16 | attribute(GpuDriver::device_minor);
    shared_bytes_ = attribute(GpuDriver::device_shared_opt_in);
  }

  Limits limits(const Unit &unit, const KernelCode &code) override {
    return loaded(unit, code, true).limits;
  }

  /// A warp takes neighbours along x, unless the rows are shorter than it.
  Sizes untiled_group(const Sizes &threads) const override {
    const auto fitting = [](int64_t size, int64_t most) {
      return std::min<int64_t>(std::bit_ceil<uint64_t>(size), most);
    };
    const int64_t x = fitting(threads[0], untiled_threads / fitting(threads[1], 8));
    return {x, fitting(threads[1], untiled_threads / x), 1};
  }

  void run(Dispatch &dispatch) override {
    if (!dispatch.is_aligned) trace("a view's elements are not aligned for wide accesses");
    void *function = loaded(dispatch.unit, dispatch.code, dispatch.is_aligned).function;
    void *parameters = dispatch.parameters.data();
    auto &first = static_cast<Grid *>(parameters)->first_group;
    const Sizes groups = dispatch.groups();
    const auto [x, y, z] = dispatch.group;
    for (int64_t deep = 0; deep < groups[2]; deep += most_groups[2])
      for (int64_t down = 0; down < groups[1]; down += most_groups[1]) {
        first[1] = down;
        first[2] = deep;
        check(current().launch(function, groups[0], std::min(groups[1] - down, most_groups[1]),
                               std::min(groups[2] - deep, most_groups[2]), x, y, z,
                               dispatch.tile_memory_bytes, nullptr, &parameters, nullptr));
      }
  }

  void wait() override {
    if (used_) check(current().synchronize());
  }

private:
  struct Loaded {
    void *function = nullptr;
    Limits limits;
  };

  char *allocate(size_t bytes) override {
    char *data = nullptr;
    check(current().allocate(&data, bytes));
    check(driver_.fill(data, 0, bytes));
    return data;
  }
  // The driver may have shut down already, as the program ends.
  void free(char *data) noexcept override {
    if (enter() == 0) driver_.free(data);
  }
  void upload(char *to, const char *from, size_t bytes) override {
    check(current().upload(to, from, bytes));
  }
  void download(char *to, const char *from, size_t bytes) override {
    check(current().download(to, from, bytes));
  }
  void move(char *to, const char *from, size_t bytes) override {
    check(current().move(to, from, bytes));
  }

  void check(int result) const {
    if (result == 0) return;
    const std::string message = description + ": " + driver_.describe(result);
    if (result == GpuDriver::out_of_memory) throw Concurrency::out_of_memory(message.c_str());
    if (GpuDriver::is_fault(result))
      throw Concurrency::accelerator_view_removed(message.c_str(), result);
    throw Concurrency::runtime_exception(message.c_str(), Concurrency::runtime_exception::failed);
  }

  int attribute(int which) const {
    int value = 0;
    check(driver_.device_attribute(&value, which, handle_));
    return value;
  }

  int enter() const {
    return driver_.set_context != nullptr ? driver_.set_context(context_)
                                          : driver_.set_device(handle_);
  }

  /// The driver, with this device current on the calling thread. A context takes a while to make.
  const GpuDriver &current() {
    if (const std::scoped_lock lock(context_mutex_); !used_) {
      if (driver_.retain_context != nullptr) check(driver_.retain_context(&context_, handle_));
      used_ = true;
    }
    check(enter());
    return driver_;
  }

  /// The driver knows best which image fits. Machine code comes before PTX.
  void *load(const Unit &unit, bool is_aligned) {
    std::string tried;
    for (const Image *image = unit.images; image->vendor != Vendor::none; ++image) {
      if (image->vendor != driver_.vendor() || (!is_aligned && image->takes_any_alignment == 0))
        continue;
      void *module = nullptr;
      const int result = current().load(&module, image->bytes);
      if (result == 0) return module;
      tried += std::string(" ") + image->target + ": " + driver_.describe(result) + ".";
    }
    throw Concurrency::unsupported_feature(("the program has no code that " + description +
                                            " can load." + tried +
                                            " Build it with this GPU's --target")
                                               .c_str());
  }

  const Loaded &loaded(const Unit &unit, const KernelCode &code, bool is_aligned) {
    const std::scoped_lock lock(code_mutex_);
    if (const auto known = kernels_.find({&code, is_aligned}); known != kernels_.end())
      return known->second;
    void *&module = modules_[{&unit, is_aligned}];
    if (module == nullptr) module = load(unit, is_aligned);
    Loaded kernel;
    int fixed = 0;
    check(current().function(&kernel.function, module, code.symbol));
    check(driver_.function_attribute(&kernel.limits.threads, GpuDriver::function_threads,
                                     kernel.function));
    check(driver_.function_attribute(&fixed, GpuDriver::function_static_shared, kernel.function));
    kernel.limits.tile_memory_bytes = shared_bytes_ - fixed;
    if (driver_.set_function_attribute != nullptr)
      check(driver_.set_function_attribute(kernel.function, GpuDriver::function_dynamic_shared,
                                           shared_bytes_ - fixed));
    return kernels_[{&code, is_aligned}] = kernel;
  }

  const GpuDriver &driver_;
  int handle_ = 0;
  int shared_bytes_ = amd_shared_bytes;
  std::mutex context_mutex_;
  std::atomic<bool> used_ = false;
  void *context_ = nullptr;
  std::mutex code_mutex_;
  std::map<std::pair<const Unit *, bool>, void *> modules_;
  std::map<std::pair<const KernelCode *, bool>, Loaded> kernels_;
};

} // namespace

std::vector<Device *> gpus_of(Vendor vendor) {
  auto driver = std::make_unique<GpuDriver>(vendor);
  int count = 0;
  if (driver->init == nullptr || driver->init(0) != 0 || driver->device_count(&count) != 0 ||
      count == 0)
    return {};
  const GpuDriver &kept = *driver.release();
  std::vector<Device *> gpus(count);
  for (int number = 0; number < count; ++number) gpus[number] = new Gpu(kept, number);
  return gpus;
}

} // namespace spillway::amp
