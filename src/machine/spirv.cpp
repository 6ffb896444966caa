// Sources: the SPIR-V specification, and the Vulkan specification's "Shader Resource Interface".
#include "machine/spirv.h"

#include <llvm/Support/Endian.h>

#include <utility>

namespace spillway {
namespace {

/// A string keeps its quotes and escapes, and may span lines.
size_t length_of_word(std::string_view text) {
  if (text[0] == ';') return std::min(text.find('\n'), text.size());
  if (text[0] != '"') return std::min(text.find_first_of(" \n"), text.size());
  size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::string unquoted(std::string_view word) {
  std::string plain;
  for (size_t at = 1; at + 1 < word.size(); ++at) plain += word[word[at] == '\\' ? ++at : at];
  return plain;
}

/// Takes a line from `text`.
Strings next_words(std::string_view &text) {
  Strings words;
  while (!text.empty() && text[0] != '\n') {
    const size_t length = text[0] == ' ' ? 1 : length_of_word(text);
    if (text[0] != ' ' && text[0] != ';') words.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  text.remove_prefix(text.empty() ? 0 : 1);
  return words;
}

int number(std::string_view text) { return parse_integer(text).value_or(0); }

std::string kind_of_image(const SpirvInstruction &image, bool has_sampler) {
  const bool storage = image[5] == "2";
  if (image[1] == "Buffer") return storage ? "storage_texel_buffer" : "uniform_texel_buffer";
  return has_sampler ? "combined_image_sampler" : storage ? "storage_image" : "sampled_image";
}

std::string kind_of(const Spirv &module, const SpirvInstruction &type, const std::string &storage) {
  if (type.op == "OpTypeImage") return kind_of_image(type, false);
  if (type.op == "OpTypeSampledImage") return kind_of_image(module[type[0]], true);
  if (type.op == "OpTypeSampler") return "sampler";
  if (type.op.starts_with("OpTypeAccelerationStructure")) return "acceleration_structure";
  return storage == "StorageBuffer" || module.decoration(type.result, "BufferBlock")
             ? "storage_buffer"
             : "uniform_buffer";
}

Descriptor descriptor_of(const Spirv &module, const SpirvInstruction &variable) {
  constexpr int unbounded = 1024; // the count does not reach the code
  const SpirvInstruction &type = module[module[variable[0]][1]];
  const bool is_array = type.op == "OpTypeArray" || type.op == "OpTypeRuntimeArray";
  return {variable.result, number(module.decoration(variable.result, "DescriptorSet").value_or("")),
          number(module.decoration(variable.result, "Binding").value_or("")),
          kind_of(module, is_array ? module[type[0]] : type, variable[1]),
          is_array ? static_cast<int>(module.value_of(type[1]).value_or(unbounded)) : 1};
}

} // namespace

const std::string &SpirvInstruction::operator[](size_t operand) const {
  static const std::string none;
  return operand < operands.size() ? operands[operand] : none;
}

std::string SpirvInstruction::text() const {
  return (result.empty() ? "" : result + " = ") + op + (operands.empty() ? "" : " ") +
         join(operands, " ");
}

Spirv::Spirv(std::string_view text) {
  const auto version = match("; Version: ([0-9.]+)", text.substr(0, 100));
  version_ = version.empty() ? "1.0" : version[1];
  while (!text.empty()) {
    const Strings words = next_words(text);
    const size_t op = words.size() > 2 && words[1] == "=" ? 2 : 0;
    if (!words.empty())
      instructions_.push_back(
          {op > 0 ? words[0] : "", words[op], {words.begin() + op + 1, words.end()}});
  }
  index();
}

Spirv::Spirv(std::string version, std::vector<SpirvInstruction> instructions)
    : version_(std::move(version)), instructions_(std::move(instructions)) {
  index();
}

/// A line should end with its block, but glslang does not repeat it in the next.
void Spirv::index() {
  Location place;
  for (size_t i = 0; i < instructions_.size(); ++i) {
    SpirvInstruction &one = instructions_[i];
    if (!one.result.empty()) definitions_[one.result] = i;
    if (one.op == "OpDecorate") decorations_[{one[0], one[1]}] = one[2];
    if (one.op == "OpLine") place = {unquoted((*this)[one[0]][0]), number(one[1])};
    if (one.op == "OpNoLine" || one.op == "OpFunctionEnd") place = {};
    one.place = place;
  }
}

std::string Spirv::text() const {
  std::string all;
  for (const SpirvInstruction &one : instructions_) all += one.text() + "\n";
  return all;
}

const SpirvInstruction &Spirv::operator[](const std::string &id) const {
  static const SpirvInstruction none;
  const auto found = definitions_.find(id);
  return found == definitions_.end() ? none : instructions_[found->second];
}

std::optional<std::string> Spirv::decoration(const std::string &id, const std::string &name) const {
  const auto found = decorations_.find({id, name});
  return found == decorations_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int64_t> Spirv::value_of(const std::string &id) const {
  const SpirvInstruction &constant = (*this)[id];
  if (constant.op.ends_with("ConstantTrue")) return 1;
  if (constant.op.ends_with("ConstantFalse")) return 0;
  if (!constant.op.ends_with("Constant") || (*this)[constant[0]].op != "OpTypeInt")
    return std::nullopt;
  return parse_integer(constant[1]);
}

std::span<const SpirvInstruction> Spirv::from(const std::string &id) const {
  const auto found = definitions_.find(id);
  if (found == definitions_.end()) return {};
  return std::span(instructions_).subspan(found->second);
}

std::span<const SpirvInstruction> Spirv::body_of(const std::string &function) const {
  const auto rest = from(function);
  return {rest.begin(), std::ranges::find(rest, "OpFunctionEnd", &SpirvInstruction::op)};
}

Strings Spirv::functions_from(const std::string &function) const {
  Strings all{function};
  for (size_t i = 0; i < all.size(); ++i)
    for (const SpirvInstruction &one : body_of(all[i]))
      if (one.op == "OpFunctionCall" && !contains(all, one[1])) all.push_back(one[1]);
  return all;
}

std::vector<EntryPoint> Spirv::entry_points() const {
  std::vector<EntryPoint> all;
  for (const SpirvInstruction &one : instructions_)
    if (one.op == "OpEntryPoint") all.push_back({unquoted(one[2]), one[0], one[1]});
  return all;
}

std::vector<Descriptor> Spirv::descriptors() const {
  std::vector<Descriptor> all;
  for (const SpirvInstruction &one : instructions_)
    if (one.op == "OpVariable" && (one[1].starts_with("Uniform") || one[1] == "StorageBuffer"))
      all.push_back(descriptor_of(*this, one));
  return all;
}

bool is_spirv(std::string_view bytes) {
  return bytes.starts_with("\x03\x02\x23\x07") || bytes.starts_with("\x07\x23\x02\x03");
}

std::string without_source_language(std::string bytes) {
  constexpr size_t header_bytes = 20;
  constexpr uint32_t op_source = 3;
  const auto order = bytes.starts_with('\x03') ? llvm::endianness::little : llvm::endianness::big;
  for (size_t at = header_bytes; at + 8 <= bytes.size();) {
    const uint32_t word = llvm::support::endian::read32(&bytes[at], order);
    if ((word & 0xffff) == op_source) bytes.replace(at + 4, 4, 4, '\0');
    at += 4 * std::max<size_t>(word >> 16, 1);
  }
  return bytes;
}

} // namespace spillway
