// Sources: the Intel Graphics Compiler's description of `.ze_info`, and the listing that its vISA
// back end writes (G4_Kernel.cpp).
#include "machine/zebin.h"

#include "machine/elf.h"
#include "machine/operation.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/limits.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>

namespace spillway {
namespace {

using llvm::StringRef;

int number(std::string_view text) {
  return std::clamp<int64_t>(parse_integer(text).value_or(0), 0, 1 << 28);
}

/// The scalars of a YAML document by their paths, such as `/kernels/0/name`.
class Fields {
public:
  explicit Fields(std::string_view yaml) {
    llvm::SourceMgr sources;
    sources.setDiagHandler([](const llvm::SMDiagnostic &, void *) {});
    llvm::yaml::Stream stream(StringRef(yaml), sources);
    add("", stream.begin()->getRoot());
  }

  std::string text(const std::string &path) const {
    const auto found = values_.find(path);
    return found == values_.end() ? "" : found->second;
  }

private:
  void add(const std::string &path, llvm::yaml::Node *node) {
    using namespace llvm::yaml;
    if (std::ranges::count(path, '/') > deepest_nesting)
      throw InputError("the zebin's description is nested more than {} deep", deepest_nesting);
    llvm::SmallString<32> storage;
    if (auto *scalar = llvm::dyn_cast_or_null<ScalarNode>(node))
      values_[path] = scalar->getValue(storage);
    if (auto *list = llvm::dyn_cast_or_null<SequenceNode>(node))
      for (int i = 0; Node &item : *list) add(fmt::format("{}/{}", path, i++), &item);
    if (auto *map = llvm::dyn_cast_or_null<MappingNode>(node))
      for (KeyValueNode &entry : *map)
        if (auto *key = llvm::dyn_cast_or_null<ScalarNode>(entry.getKey()))
          add(path + "/" + key->getRawValue().str(), entry.getValue());
  }

  std::map<std::string, std::string> values_;
};

/// The value of a line such as `//.spill size 13120`.
std::string_view heading(const GenDump &dump, const std::string &name) {
  const StringRef rest = StringRef(dump.assembly).split("//." + name + " ").second;
  return rest.take_until([](char c) { return c == '\n'; }).trim();
}

std::string without_predicate(StringRef text) {
  return (text.starts_with("(") ? text.split(") ").second : text).str();
}

class ListingReader {
public:
  std::vector<Instruction> read(std::string_view assembly) {
    for (const StringRef raw : lines_of(assembly))
      if (StringRef line = raw.trim(); line.consume_front("// File: "))
        place_.file = line;
      else if (line.consume_front("// Line "))
        place_.line = number(line.take_while(llvm::isDigit));
      else if (!match("^[^ /]+:$", line).empty())
        labels_[line.drop_back().str()] = code_.size();
      else if (!line.empty() && !line.starts_with("//"))
        add(line);
    for (Instruction &instruction : code_) resolve_labels(instruction);
    return std::move(code_);
  }

private:
  /// Of the comments, those on spills stay.
  void add(StringRef line) {
    const auto [code, comment] = line.split("//");
    llvm::SmallVector<StringRef> words;
    llvm::SplitString(code, words);
    const auto spill = match("scratch space (spill|fill)", comment);
    code_.push_back(
        {offset_, llvm::join(words, " ") + (spill.empty() ? "" : " // " + std::string(spill[1]))});
    if (place_.line > 0) code_.back().locations = {place_};
    offset_ += code.contains("Compacted") ? 8 : 16;
  }

  void resolve_labels(Instruction &instruction) {
    const bool calls = without_predicate(instruction.text).starts_with("call");
    Strings words;
    for (const StringRef word : llvm::split(instruction.text, ' ')) {
      const auto label = labels_.find(word.str());
      const bool known = label != labels_.end() && label->second < code_.size();
      if (known && calls) code_[label->second].label = instruction.callee = word.str();
      words.push_back(known && !calls ? fmt::format("={:#x}", code_[label->second].offset)
                                      : word.str());
    }
    instruction.text = join(words, " ");
  }

  std::vector<Instruction> code_;
  std::map<std::string, size_t> labels_;
  Location place_;
  uint64_t offset_ = 0;
};

/// The loader's relocations may tell the two apart, so failing equal bytes an equal size will do.
const GenDump &dump_of(const std::string &name, std::string_view code,
                       const std::vector<GenDump> &dumps) {
  const GenDump *alike = nullptr;
  for (const GenDump &dump : dumps) {
    if (heading(dump, "kernel") != name || dump.bytes.size() != code.size()) continue;
    if (dump.bytes == code) return dump;
    alike = &dump;
  }
  if (alike == nullptr)
    throw InputError("ocloc dumped no assembly for {}; its graphics compiler must heed "
                     "IGC_ShaderDumpEnable",
                     name);
  return *alike;
}

class KernelReader {
public:
  KernelReader(const Fields &fields, std::string path) : fields_(fields), path_(std::move(path)) {}

  std::string name() const { return fields_.text(path_ + "/name"); }

  Kernel read(const GenDump &dump) const {
    Kernel kernel{
        .symbol = name(),
        .name = name(),
        .resources = {.registers = setting("grf_count"), .shared_bytes = setting("slm_size")},
        .barriers = setting("barrier_count"),
        .wave_size = std::max(1, setting("simd_size")),
        .unbounded_stack = fields_.text(path_ + "/execution_env/has_stack_calls") == "true",
        .code_hash = hash_of(dump.bytes)};
    if (setting("required_work_group_size/0") > 0)
      kernel.required_block = {setting("required_work_group_size/0"),
                               setting("required_work_group_size/1"),
                               setting("required_work_group_size/2")};
    add_private_memory(kernel, dump);
    require_possible(kernel);
    return kernel;
  }

private:
  int setting(const std::string &name) const {
    return number(fields_.text(path_ + "/execution_env/" + name));
  }

  /// The arrays that are kept apart from the spills, in bytes a hardware thread.
  int64_t private_space(int64_t width) const {
    int64_t bytes = 0;
    for (int i = 0;; ++i) {
      const std::string buffer = fmt::format("{}/per_thread_memory_buffers/{}/", path_, i);
      if (fields_.text(buffer + "usage").empty()) return bytes;
      if (fields_.text(buffer + "usage") == "private_space")
        bytes += number(fields_.text(buffer + "size")) *
                 (fields_.text(buffer + "is_simt_thread") == "true" ? width : 1);
    }
  }

  void add_private_memory(Kernel &kernel, const GenDump &dump) const {
    const int width = kernel.wave_size;
    const auto each = [&](int64_t bytes) { return (bytes + width - 1) / width; };
    // With calls on a stack this figure is a fixed reserve for all frames.
    const int spills = kernel.unbounded_stack ? 0 : number(heading(dump, "spill size"));
    const int64_t arrays = number(heading(dump, "private memory size")) + private_space(width);
    kernel.resources.spill_bytes = each(spills);
    kernel.resources.stack_bytes = each(spills) + each(arrays);
    if (spills > 0)
      kernel.notes.push_back(fmt::format(
          "the compiler counts {} B of spills a hardware thread, which {} work-items share", spills,
          width));
    if (kernel.unbounded_stack)
      kernel.notes.emplace_back(
          "its calls use a stack, on which the compiler does not count spills");
  }

  const Fields &fields_;
  std::string path_;
};

} // namespace

bool is_zebin(std::string_view bytes) {
  constexpr size_t e_machine = 18;
  return bytes.starts_with("\177ELF") && bytes.size() > e_machine + 2 &&
         read_integer(bytes, e_machine, 2) == llvm::ELF::EM_INTELGT;
}

GenProgram read_zebin(std::string_view bytes, const std::vector<GenDump> &dumps) {
  const Elf elf(bytes);
  const Fields fields(elf.section(".ze_info").bytes);
  GenProgram program{{.size = size_of(elf), .has_line_tables = true}};
  for (int i = 0;; ++i) {
    const KernelReader reader(fields, fmt::format("/kernels/{}", i));
    const std::string name = reader.name();
    if (name.empty()) return program;
    // It holds the functions that are called through pointers, and is never launched.
    if (name == "Intel_Symbol_Table_Void_Program") continue;
    const Elf::Symbol *symbol = elf.symbol(name);
    const GenDump &dump = dump_of(name, symbol != nullptr ? elf.bytes_of(*symbol) : "", dumps);
    const auto &code = program.code[name] = ListingReader().read(dump.assembly);
    program.binary.kernels.emplace_back(reader.read(dump)).instructions =
        static_cast<int>(code.size());
  }
}

/// The lanes decide whether a jump is taken, so only a plain `jmpi` cannot fall through.
Operation decode_gen(const Instruction &instruction) {
  const std::string text = without_predicate(instruction.text);
  const StringRef name = StringRef(text).take_while(llvm::isAlnum);
  const bool predicated = !match(R"(^\([^)]*f[0-9])", instruction.text).empty();
  if (StringRef(text).contains("EOT")) return {.kind = Operation::exit};
  if (name == "ret") return {.kind = Operation::back, .conditional = true};
  if (name == "call" || name == "calla") return {.kind = Operation::call};
  if (name == "cmp" || name == "cmpn") return {.kind = Operation::compare};
  if (text.ends_with("// spill")) return {.kind = Operation::store, .space = Space::stack};
  if (text.ends_with("// fill")) return {.kind = Operation::load, .space = Space::stack};
  if (!contains(std::array{"jmpi", "goto", "if", "else", "while", "break", "cont"}, name))
    return {};
  Operation op{.kind = Operation::branch, .conditional = predicated || name != "jmpi"};
  // Of two labels, the first is where the wave goes when it has no lanes, and the last where the
  // lanes go.
  const auto label = name == "if" ? match("=(0x[0-9a-f]+)", text) : match(".*=(0x[0-9a-f]+)", text);
  if (uint64_t target = 0; !label.empty() && !StringRef(label[1]).getAsInteger(0, target))
    op.targets.push_back(target);
  return op;
}

} // namespace spillway
