// The part of disassembly.h that reads DWARF.
#include "machine/disassembly.h"
#include "machine/elf.h"
#include "support/error.h"
#include "support/escapes.h"
#include "support/limits.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugLine.h>
#include <llvm/Object/ObjectFile.h>

namespace spillway {
namespace {

using PathKind = llvm::DILineInfoSpecifier::FileLineInfoKind;

/// Line tables are a help, not a need: what cannot be read is left out in silence.
void ignore(llvm::Error error) { llvm::consumeError(std::move(error)); }

/// LLVM sets aside whatever a compressed section says that it needs.
void require_modest_sections(const Elf &elf) {
  uint64_t left = largest_image_bytes;
  for (const Elf::Section &section : elf.sections) {
    if ((section.flags & llvm::ELF::SHF_COMPRESSED) == 0) continue;
    const uint64_t size = read_integer(section.bytes, offsetof(llvm::ELF::Elf64_Chdr, ch_size), 8);
    if (size > left) throw InputError("its debug information unpacks to more than 1 GiB");
    left -= size;
  }
}

/// Passes a list of folders or files in a line table's header, whose fields say their own forms.
bool skip_entries(const llvm::DWARFDataExtractor &data, uint64_t &at,
                  const llvm::dwarf::FormParams &sizes) {
  using namespace llvm::dwarf;
  std::vector<Form> forms(data.getU8(&at));
  for (Form &form : forms) {
    data.getULEB128(&at); // what the field means
    form = static_cast<Form>(data.getULEB128(&at));
    if (!contains(std::array{DW_FORM_string, DW_FORM_line_strp, DW_FORM_strp, DW_FORM_udata,
                             DW_FORM_data1, DW_FORM_data2, DW_FORM_data4, DW_FORM_data8,
                             DW_FORM_data16},
                  form))
      return false;
  }
  const uint64_t count = data.getULEB128(&at);
  if (count > data.size()) return false;
  for (uint64_t i = 0; i < count * forms.size(); ++i)
    llvm::DWARFFormValue::skipValue(forms[i % forms.size()], data, &at, sizes);
  return true;
}

/// LLVM takes an unknown form in the header of a DWARF 5 line table to be impossible, and crashes.
bool is_safe_to_parse(std::string_view section, uint64_t at) {
  const llvm::DWARFDataExtractor data(section, true, 8);
  const auto format = data.getInitialLength(&at).second;
  const llvm::dwarf::FormParams sizes{data.getU16(&at), 8, format};
  if (sizes.Version < 5) return true;
  at += 2 + sizes.getDwarfOffsetByteSize() + 5; // up to the number of standard opcodes
  const int opcodes = data.getU8(&at);
  at += std::max(opcodes, 1) - 1;
  const bool has_sound_folders = skip_entries(data, at, sizes);
  return has_sound_folders && skip_entries(data, at, sizes);
}

class Dwarf {
public:
  explicit Dwarf(std::string_view bytes) {
    require_modest_sections(Elf(bytes));
    auto object = llvm::object::ObjectFile::createELFObjectFile({bytes, "binary"});
    if (!object) throw InputError("damaged GPU binary: {}", llvm::toString(object.takeError()));
    object_ = std::move(*object);
    context_ =
        llvm::DWARFContext::create(*object_, llvm::DWARFContext::ProcessDebugRelocations::Process,
                                   nullptr, "", ignore, ignore);
    for (const auto &unit : context_->normal_units())
      if (const auto table =
              llvm::dwarf::toSectionOffset(unit->getUnitDIE().find(llvm::dwarf::DW_AT_stmt_list)))
        is_sound_ &= is_safe_to_parse(line_tables(), *table);
  }

  llvm::DWARFContext &context() { return *context_; }
  /// ptxas copies paths from the PTX with their escapes.
  bool is_cubin() const { return object_->getArch() == llvm::Triple::nvptx64; }
  std::string_view line_tables() const { return context_->getDWARFObj().getLineSection().Data; }

  std::vector<Location> locations_at(uint64_t address, uint64_t section) {
    if (!is_sound_) return {};
    const llvm::DIInliningInfo frames = context_->getInliningInfoForAddress(
        {address, section}, {PathKind::AbsoluteFilePath, llvm::DINameKind::ShortName});
    std::vector<Location> locations;
    uint32_t count = frames.getNumberOfFrames();
    // An OpenCL kernel is a stub that calls its body, which is declared in the same words.
    const auto declaration = [&](uint32_t i) {
      return std::tie(frames.getFrame(i).FunctionName, frames.getFrame(i).StartLine);
    };
    if (count > 1 && declaration(count - 1) == declaration(count - 2)) --count;
    for (uint32_t i = 0; i < count; ++i)
      if (const llvm::DILineInfo &frame = frames.getFrame(i); frame.Line != 0)
        locations.push_back(
            {frame.FileName, static_cast<int>(frame.Line), static_cast<int>(frame.Column)});
    return locations;
  }

private:
  std::unique_ptr<llvm::object::ObjectFile> object_;
  std::unique_ptr<llvm::DWARFContext> context_;
  bool is_sound_ = true;
};

/// From the first kernel's descriptor; a compile gives all its kernels one size of wave.
int wave_size_of(const Elf &elf) {
  constexpr size_t code_properties = 56;
  constexpr uint64_t wave32_flag = 1 << 10;
  for (const Elf::Symbol &symbol : elf.symbols)
    if (symbol.name.ends_with(".kd") && symbol.section != 0)
      return (read_integer(elf.bytes_of(symbol), code_properties, 2) & wave32_flag) != 0 ? 32 : 64;
  return 0;
}

/// A direct call makes its target in a pair of SGPRs, from the program counter and a distance.
void name_callees(std::vector<Instruction> &code, uint64_t start,
                  const std::map<uint64_t, std::string_view> &functions) {
  std::map<llvm::StringRef, uint64_t> addresses; // by the pair's first register
  const auto number = [](llvm::StringRef operand) {
    return operand.ltrim(" s[").take_while(llvm::isDigit);
  };
  for (Instruction &instruction : code) {
    const auto [name, operands] = llvm::StringRef(instruction.text).split(' ');
    const llvm::StringRef last = operands.rsplit(", ").second;
    const bool calls = name == "s_swappc_b64" || name == "s_swap_pc_i64";
    const bool adds = name == "s_add_u32" || name == "s_add_co_u32" || name == "s_add_nc_u64";
    const auto known = addresses.find(number(calls ? last : operands));
    uint64_t distance = 0;
    if (name == "s_getpc_b64" || name == "s_get_pc_i64")
      addresses[number(operands)] = start + instruction.offset + 4;
    else if (known == addresses.end())
      continue;
    else if (adds && !last.getAsInteger(0, distance))
      known->second += static_cast<int32_t>(distance);
    else if ((calls || name == "s_setpc_b64" || name == "s_set_pc_i64") && // or a tail call
             functions.contains(known->second))
      instruction.callee = functions.at(known->second);
  }
}

} // namespace

Disassembly disassemble_code_object(std::string_view bytes, const std::string &target,
                                    bool with_lines) {
  const Elf elf(bytes);
  const AmdDisassembler disassembler(target, wave_size_of(elf));
  std::optional<Dwarf> dwarf;
  if (with_lines) dwarf.emplace(bytes);
  std::map<uint64_t, std::string_view> starts;
  for (const Elf::Symbol &symbol : elf.symbols)
    if (symbol.type == llvm::ELF::STT_FUNC) starts[symbol.value] = symbol.name;
  Disassembly functions;
  for (const Elf::Symbol &symbol : elf.symbols) {
    if (symbol.type != llvm::ELF::STT_FUNC || symbol.section == 0) continue;
    std::vector<Instruction> code = disassembler.decode(elf.bytes_of(symbol));
    for (Instruction &instruction : code)
      if (dwarf)
        instruction.locations =
            dwarf->locations_at(symbol.value + instruction.offset, symbol.section);
    name_callees(code, symbol.value, starts);
    functions.emplace(symbol.name, std::move(code));
  }
  return functions;
}

// A cubin built with -lineinfo has line tables and no compile units, so the tables are walked
// alone.
std::vector<fs::path> files_in_line_table(std::string_view binary) {
  Dwarf dwarf(binary);
  llvm::DWARFDataExtractor data(dwarf.line_tables(), true, 8);
  llvm::DWARFDebugLine::SectionParser tables(data, dwarf.context(), dwarf.context().normal_units());
  std::vector<fs::path> files;
  while (!tables.done() && is_safe_to_parse(dwarf.line_tables(), tables.getOffset())) {
    const auto table = tables.parseNext(ignore, ignore);
    for (uint64_t index = 0; index <= table.Prologue.FileNames.size(); ++index)
      if (std::string name; table.getFileNameByIndex(index, "", PathKind::AbsoluteFilePath, name))
        files.emplace_back(dwarf.is_cubin() ? c_unescaped(name) : name);
  }
  return files;
}

} // namespace spillway
