// A SPIR-V module, in the text form that `spirv-dis` writes and `spirv-as` reads.
#pragma once

#include "machine/disassembly.h"
#include "support/text.h"

#include <span>
#include <unordered_map>

namespace spillway {

struct SpirvInstruction {
  std::string result; ///< an id such as `%12`; empty if it has none
  std::string op;
  Strings operands; ///< the result's type first, if it has one
  Location place;

  /// Empty past the last, so that a malformed module does no harm.
  const std::string &operator[](size_t operand) const;
  std::string text() const;
};

struct EntryPoint {
  std::string name;
  std::string model; ///< `GLCompute` for a compute shader
  std::string function;
};

/// A binding of the pipeline's layout.
struct Descriptor {
  std::string variable;
  int set = 0;
  int binding = 0;
  std::string kind; ///< as in VkDescriptorType, in lower case: `storage_buffer`
  int count = 1;
};

class Spirv {
public:
  explicit Spirv(std::string_view text);
  Spirv(std::string version, std::vector<SpirvInstruction> instructions);

  const std::string &version() const { return version_; }
  const std::vector<SpirvInstruction> &instructions() const { return instructions_; }
  std::string text() const;

  /// An empty instruction for an id that nothing defines.
  const SpirvInstruction &operator[](const std::string &id) const;
  /// The first value of a decoration, which is empty for one that takes none.
  std::optional<std::string> decoration(const std::string &id, const std::string &name) const;
  /// Of an integer constant; of a specialisation constant, its default.
  std::optional<int64_t> value_of(const std::string &id) const;

  /// The instruction that defines the id, and all that follow.
  std::span<const SpirvInstruction> from(const std::string &id) const;
  /// From its `OpFunction` up to its `OpFunctionEnd`.
  std::span<const SpirvInstruction> body_of(const std::string &function) const;
  /// The function, and then all that it calls.
  Strings functions_from(const std::string &function) const;
  std::vector<EntryPoint> entry_points() const;
  std::vector<Descriptor> descriptors() const;

private:
  void index();

  std::string version_;
  std::vector<SpirvInstruction> instructions_;
  std::unordered_map<std::string, size_t> definitions_;
  std::map<std::pair<std::string, std::string>, std::string> decorations_;
};

bool is_spirv(std::string_view bytes);

/// A binary whose `OpSource` names no language. SPIRV-Tools refuses one that is newer than itself,
/// such as Slang, though it has no bearing on the code.
std::string without_source_language(std::string bytes);

} // namespace spillway
