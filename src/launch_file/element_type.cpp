#include "launch_file/element_type.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>

namespace spillway {
namespace {

struct Row {
  std::string_view names; ///< the usual one first
  Scalar scalar;
};

constexpr std::array rows{
    Row{"char,signed char,int8,int8_t", {Scalar::integer, 1, true}},
    Row{"uchar,unsigned char,uint8,uint8_t,bool", {Scalar::integer, 1, false}},
    Row{"short,int16,int16_t", {Scalar::integer, 2, true}},
    Row{"ushort,unsigned short,uint16,uint16_t", {Scalar::integer, 2, false}},
    Row{"int,int32,int32_t", {Scalar::integer, 4, true}},
    Row{"uint,unsigned,unsigned int,uint32,uint32_t", {Scalar::integer, 4, false}},
    Row{"long,long long,int64,int64_t", {Scalar::integer, 8, true}},
    Row{"ulong,unsigned long,unsigned long long,size_t,uint64,uint64_t",
        {Scalar::integer, 8, false}},
    Row{"half,float16", {Scalar::floating, 2, true}},
    Row{"float,float32", {Scalar::floating, 4, true}},
    Row{"double,float64", {Scalar::floating, 8, true}},
};

std::optional<Scalar> find_scalar(std::string_view name) {
  for (const Row &row : rows)
    if (llvm::is_contained(llvm::split(row.names, ','), llvm::StringRef(name))) return row.scalar;
  return std::nullopt;
}

template <typename T> std::string bytes_of(T value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

template <typename T> T value_of(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char *>(&value), sizeof value);
  return value;
}

} // namespace

std::optional<ElementType> find_element_type(std::string_view spelled) {
  const std::string name = lower_case(trim(spelled));
  // `int8`, `int16` and `float16` are scalars here, as in NumPy, and not OpenCL's vectors.
  if (const auto scalar = find_scalar(name)) return ElementType{name, *scalar};
  const auto vector = match("^([a-z]+)(2|4|8|16)$", name);
  const auto scalar = vector.empty() ? std::nullopt : find_scalar(vector[1]);
  if (!scalar) return std::nullopt;
  return ElementType{name, *scalar, static_cast<int>(*parse_integer(vector[2]))};
}

Strings element_type_names() {
  Strings names;
  for (const Row &row : rows) names.emplace_back(row.names.substr(0, row.names.find(',')));
  return names;
}

std::string encode_integer(int64_t value, int bytes) { return bytes_of(value).substr(0, bytes); }

std::string encode_float(double value, int bytes) {
  if (bytes == 2) return bytes_of(static_cast<_Float16>(static_cast<float>(value)));
  return bytes == 4 ? bytes_of(static_cast<float>(value)) : bytes_of(value);
}

int64_t decode_integer(std::string_view bytes, bool is_signed) {
  const auto bits = value_of<uint64_t>(bytes);
  return is_signed ? llvm::SignExtend64(bits, 8 * std::clamp<size_t>(bytes.size(), 1, 8)) : bits;
}

double decode_float(std::string_view bytes) {
  if (bytes.size() == 2) return static_cast<float>(value_of<_Float16>(bytes));
  return bytes.size() == 4 ? value_of<float>(bytes) : value_of<double>(bytes);
}

uint64_t random_bits(uint64_t seed, uint64_t index) {
  uint64_t z = (seed * 0xd1342543de82ef95) + ((index + 1) * 0x9e3779b97f4a7c15);
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

double random_fraction(uint64_t seed, uint64_t index) {
  return static_cast<double>(random_bits(seed, index) >> 11) * 0x1p-53;
}

} // namespace spillway
