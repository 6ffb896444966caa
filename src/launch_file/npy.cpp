// Source: NumPy's description of the format, numpy.lib.format.
#include "launch_file/npy.h"

#include "support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>

namespace spillway {
namespace {

constexpr size_t version_end = 8;

/// A Python dictionary, between the header's length and the data.
std::string_view header_of(std::string_view bytes, const std::string &name) {
  if (bytes.size() < version_end + 4) throw InputError("{} is cut short", name);
  const int version = static_cast<unsigned char>(bytes[npy_magic.size()]);
  if (version < 1 || version > 3)
    throw InputError("{} is a NumPy file of version {}, and Spillway reads 1 to 3", name, version);
  const std::string_view length = bytes.substr(version_end, version == 1 ? 2 : 4);
  const std::string_view rest = bytes.substr(version_end + length.size());
  const size_t size = decode_integer(length, false);
  if (size > rest.size()) throw InputError("{} is cut short", name);
  return rest.substr(0, size);
}

void require_type(std::string_view header, const std::string &name, const ElementType &type) {
  const Scalar &scalar = type.scalar;
  const char kind = scalar.kind == Scalar::floating ? 'f' : scalar.is_signed ? 'i' : 'u';
  const std::string wanted = fmt::format("{}{}", kind, scalar.bytes);
  const auto held = match(R"(['"]descr['"] *: *['"](([<>|=]?)([^'"]*))['"])", header);
  if (!held.empty() && (held[2] != ">" || scalar.bytes == 1) &&
      (held[3] == wanted || (held[3] == "b1" && wanted == "u1")))
    return;
  throw InputError("{0} holds {1}{2}, but a buffer of {3} needs {4}{5}: convert it with "
                   "astype('{4}{5}')",
                   name, held.empty() ? "records" : held[1],
                   !held.empty() && held[2] == ">" ? " (big-endian)" : "", type.name,
                   scalar.bytes == 1 ? '|' : '<', wanted);
}

/// Python 2 wrote `(256L,)`.
std::optional<uint64_t> count_in(std::string_view header) {
  const auto shape = match(R"(['"]shape['"] *: *\(([^)]*)\))", header);
  if (shape.empty()) return std::nullopt;
  llvm::SmallVector<llvm::StringRef> sides;
  llvm::SplitString(shape[1], sides, ", L");
  uint64_t count = 1;
  for (const llvm::StringRef text : sides) {
    uint64_t side = 0;
    if (text.getAsInteger(10, side)) return std::nullopt;
    count = llvm::SaturatingMultiply(count, side);
  }
  return count;
}

} // namespace

uint64_t npy_data_offset(std::string_view bytes, const std::string &name, const ElementType &type) {
  const std::string_view header = header_of(bytes, name);
  const auto count = count_in(header);
  const auto order = match(R"(['"]fortran_order['"] *: *(True|False))", header);
  if (!count || order.empty()) throw InputError("{} has a damaged header", name);
  require_type(header, name, type);
  if (order[1] == "True")
    throw InputError("{} is in Fortran order: save it through numpy.ascontiguousarray", name);
  const uint64_t start = header.data() + header.size() - bytes.data();
  const uint64_t held = bytes.size() - start;
  const uint64_t wanted = llvm::SaturatingMultiply<uint64_t>(*count, type.scalar.bytes);
  if (held != wanted)
    throw InputError("{} {}: its shape takes {} bytes, and it holds {}", name,
                     held < wanted ? "is cut short" : "has bytes past its array", wanted, held);
  return start;
}

} // namespace spillway
