#include "verify/source_lines.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>

namespace spillway {

std::vector<Location> lines_on_stack(const Workspace &workspace, Side side, const RunTrace &trace,
                                     int stack) {
  constexpr size_t most_lines = 2;
  const auto ignore = [](llvm::Error error) { llvm::consumeError(std::move(error)); };
  const FileTree &tree = workspace.tree(side);
  std::vector<Location> lines;
  for (const auto &[module, address] : stack < 0 ? Stack{} : trace.stacks.at(stack)) {
    const auto entry = tree.find(workspace.users_path(module));
    if (entry == tree.end() || lines.size() >= most_lines) continue;
    auto file = llvm::object::ObjectFile::createObjectFile(entry->second.source.string());
    if (!file) {
      ignore(file.takeError());
      continue;
    }
    const auto dwarf = llvm::DWARFContext::create(
        *file->getBinary(), llvm::DWARFContext::ProcessDebugRelocations::Process, nullptr, "",
        ignore, ignore);
    const llvm::DIInliningInfo inlined = dwarf->getInliningInfoForAddress(
        {address}, {llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath});
    for (uint32_t i = 0; i < inlined.getNumberOfFrames() && lines.size() < most_lines; ++i) {
      const llvm::DILineInfo &frame = inlined.getFrame(i);
      const fs::path source = workspace.users_path(fs::path(frame.FileName).lexically_normal());
      if (frame.Line > 0 && tree.contains(source))
        lines.push_back({source, static_cast<int>(frame.Line)});
    }
  }
  return lines;
}

} // namespace spillway
