// Makes and ends buffers.
#include "amp/runtime/source.h"

#include "amp/runtime/device.h"

#include <algorithm>
#include <climits>

namespace spillway::amp {
namespace {

/// The stores over the program's own memory, by the address of their end. None overlap.
struct Wrapped {
  std::mutex mutex;
  std::map<uintptr_t, std::shared_ptr<Store>> stores;
  /// Held alone while sources move to another store.
  std::shared_mutex layout;
};

Wrapped &wrapped() {
  static Wrapped &all = *new Wrapped;
  return all;
}

Range addresses_of(const Store &store) {
  const auto begin = reinterpret_cast<uintptr_t>(store.user());
  return {begin, begin + store.bytes()};
}

/// One store for these addresses and for all that overlap them.
std::shared_ptr<Store> store_over(Range addresses) {
  auto &stores = wrapped().stores;
  std::vector<std::shared_ptr<Store>> joined;
  for (auto it = stores.upper_bound(addresses.begin);
       it != stores.end() && addresses_of(*it->second).begin < addresses.end; ++it) {
    const Range known = addresses_of(*it->second);
    if (known.begin <= addresses.begin && addresses.end <= known.end) return it->second;
    addresses = {std::min(addresses.begin, known.begin), std::max(addresses.end, known.end)};
    joined.push_back(it->second);
  }
  auto whole =
      std::make_shared<Store>(addresses.bytes(), reinterpret_cast<char *>(addresses.begin));
  for (const auto &old : joined) {
    const std::unique_lock alone(wrapped().layout);
    old->fetch(host_memory(), {{0, old->bytes()}});
    old->withdraw_rights();
    const size_t shift = old->user() - whole->user();
    for (Buffer *buffer : old->buffers) {
      auto &source = static_cast<Source &>(*buffer);
      source.range = {source.range.begin + shift, source.range.end + shift};
      source.store = whole;
      whole->buffers.push_back(buffer);
    }
    stores.erase(addresses_of(*old).end);
  }
  return stores[addresses.end] = whole;
}

std::unique_ptr<Source> source_of_its_own(size_t bytes) {
  auto source = std::make_unique<Source>();
  source->store = std::make_shared<Store>(bytes, nullptr);
  source->store->buffers.push_back(source.get());
  source->range = {0, bytes};
  return source;
}

} // namespace

void invalid_argument(const char *message) {
  throw Concurrency::runtime_exception(message, Concurrency::runtime_exception::invalid_argument);
}

size_t element_count(const int *extent, int rank) {
  size_t count = 1;
  for (int i = 0; i < rank; ++i) {
    if (extent[i] <= 0) invalid_argument("every dimension of an extent must be positive");
    count *= extent[i];
    if (count > INT_MAX) invalid_argument("an array or view has at most 2^31 - 1 elements");
  }
  return count;
}

Buffer *wrap(const void *host, size_t bytes) {
  if (host == nullptr) invalid_argument("a view cannot be made of a null pointer");
  auto source = std::make_unique<Source>();
  const accelerator_view view = Concurrency::accelerator(host_device()).get_default_view();
  source->home = {view, view, Concurrency::access_type_read_write};
  const auto begin = reinterpret_cast<uintptr_t>(host);
  const std::scoped_lock registry(wrapped().mutex);
  source->store = store_over({begin, begin + bytes});
  Store &store = *source->store;
  const size_t start = begin - addresses_of(store).begin;
  source->range = {start, start + bytes};
  const std::scoped_lock lock(store.mutex);
  store.trust_the_host(source->range);
  store.buffers.push_back(source.get());
  return source.release();
}

Buffer *allocate(size_t bytes, const Home &home) {
  auto source = source_of_its_own(bytes);
  source->home = home;
  source->home->cpu_access = device_of(home.view).cpu_access_for(home.cpu_access);
  source->is_open = source->home->cpu_access != Concurrency::access_type_none;
  source->store->claim(device_of(home.view).memory, {source->range});
  return source.release();
}

Buffer *allocate_without_source(size_t bytes) { return source_of_its_own(bytes).release(); }

void destroy(Buffer *buffer) noexcept {
  const std::unique_ptr<Source> source(static_cast<Source *>(buffer));
  await(*source);
  const std::scoped_lock registry(wrapped().mutex);
  Store &store = *source->store;
  if (store.user() == nullptr) return;
  const std::scoped_lock lock(store.mutex);
  try {
    store.fetch(host_memory(), {source->range});
  } catch (const std::exception &error) {
    std::fprintf(stderr, "C++ AMP: a view's data could not be written back: %s\n", error.what());
  }
  std::erase(store.buffers, buffer);
  if (store.buffers.empty()) wrapped().stores.erase(addresses_of(store).end);
}

const Home &home_of(const Buffer &buffer) {
  const auto &home = static_cast<const Source &>(buffer).home;
  if (!home) invalid_argument("the view has no source");
  return *home;
}

Memory &Source::memory(Memory &otherwise) const {
  return home ? device_of(home->view).memory : otherwise;
}

Source &source_of(const Region &region) {
  if (region.buffer == nullptr) throw Concurrency::uninitialized_object("the array was moved from");
  return static_cast<Source &>(*region.buffer);
}

Access::Access(const Region &region)
    : layout_((await(source_of(region)), wrapped().layout)), source(source_of(region)),
      store(*source.store), ranges(ranges_of(region, source.range.begin)), lock_(store.mutex) {}

char *Access::acquire(Memory &memory, bool to_write) {
  char *start = store.fetch(memory, ranges);
  return to_write ? store.claim(memory, ranges) : start;
}

} // namespace spillway::amp
