// Source: NumPy's description of the format, numpy.lib.format.
#include "replay/npy.h"

#include "support/error.h"

#include <fstream>

namespace spillway {

uint64_t npy_data_offset(const fs::path &file, const ElementType &type) {
  constexpr size_t longest_header = 1 << 16;
  std::string start(std::min<uint64_t>(fs::file_size(file), longest_header), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.size() < 12 || !start.starts_with("\x93NUMPY"))
    throw InputError("{} is not a NumPy file", file.string());
  const size_t length_bytes = start[6] == 1 ? 2 : 4;
  const uint64_t end = 8 + length_bytes + decode_integer(start.substr(8, length_bytes), false);
  if (end > start.size()) throw InputError("{} is cut short", file.string());

  const std::string header = start.substr(8 + length_bytes, end - 8 - length_bytes);
  const Scalar &scalar = type.scalar;
  const char kind = scalar.kind == Scalar::floating ? 'f' : scalar.is_signed ? 'i' : 'u';
  const std::string wanted =
      fmt::format("{}{}{}", scalar.bytes == 1 ? '|' : '<', kind, scalar.bytes);
  const auto found = match("'descr': *'([^']*)'", header);
  const std::string_view held = found.empty() ? "records" : found[1];
  if (held != wanted && (held != "|b1" || wanted != "|u1"))
    throw InputError("{} holds {}, but a buffer of {} needs {}: convert it with astype('{}')",
                     file.string(), held, type.name, wanted, wanted);
  if (!match("'fortran_order': *True", header).empty())
    throw InputError("{} is in Fortran order: save it through numpy.ascontiguousarray",
                     file.string());
  return end;
}

} // namespace spillway
