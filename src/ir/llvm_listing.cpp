#include "ir/llvm_listing.h"

#include "ir/flat_kernel.h"
#include "support/error.h"
#include "support/text.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ModuleSlotTracker.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

namespace spillway {
namespace {

std::string text_of(const llvm::Instruction &instruction, llvm::ModuleSlotTracker &slots) {
  std::string text;
  llvm::raw_string_ostream out(text);
  instruction.print(out, slots);
  std::ranges::replace(text, '\n', ' ');
  return std::string(trim(std::string_view(text).substr(0, text.find(", !")))); // no metadata
}

auto declaration_of(const llvm::DILocation &at) {
  const llvm::DISubprogram &function = *at.getScope()->getSubprogram();
  return std::pair(function.getName(), function.getLine());
}

} // namespace

std::vector<Location> locations_of(const llvm::Instruction &instruction) {
  std::vector<Location> locations;
  for (const llvm::DILocation *at = instruction.getDebugLoc(); at != nullptr;
       at = at->getInlinedAt()) {
    if (at->getLine() != 0)
      locations.push_back({fs::path(at->getDirectory().str()) / at->getFilename().str(),
                           static_cast<int>(at->getLine()), static_cast<int>(at->getColumn())});
    // As in the line tables, the stub that calls an OpenCL kernel's body is left out.
    const llvm::DILocation *call = at->getInlinedAt();
    if (call != nullptr && call->getInlinedAt() == nullptr &&
        declaration_of(*call) == declaration_of(*at))
      break;
  }
  return locations;
}

std::unique_ptr<llvm::Module> read_llvm_ir(std::string_view text, llvm::LLVMContext &context) {
  llvm::SMDiagnostic error;
  const std::string terminated(text);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(terminated), {});
  auto module = std::make_unique<llvm::Module>("module", context);
  // parseIR would check it too, but aborts at a fault.
  if (llvm::LLParser(terminated, sources, error, module.get(), nullptr, context).Run(false))
    throw InputError("the compiler's LLVM IR cannot be read: {}", error.getMessage().str());
  std::string fault;
  llvm::raw_string_ostream out(fault);
  bool has_bad_lines = false;
  if (llvm::verifyModule(*module, &out, &has_bad_lines))
    throw InputError("the compiler's IR is not valid: {}", lines_of(fault).at(0));
  if (has_bad_lines) llvm::StripDebugInfo(*module);
  return module;
}

Disassembly list_llvm_ir(std::string_view text) {
  llvm::LLVMContext context;
  const auto module = read_llvm_ir(text, context);
  llvm::ModuleSlotTracker slots(module.get());
  Disassembly functions;
  for (const llvm::Function &function : *module) {
    if (function.isDeclaration()) continue;
    slots.incorporateFunction(function);
    std::vector<Instruction> &code = functions[function.getName().str()];
    for (const llvm::Instruction &instruction : llvm::instructions(function))
      code.push_back({code.size(), text_of(instruction, slots), locations_of(instruction)});
  }
  return functions;
}

std::string with_only_kernel(std::string_view text, const std::string &kernel) {
  llvm::LLVMContext context;
  const auto module = read_llvm_ir(text, context);
  for (llvm::Function &function : *module) {
    if (function.isDeclaration() || function.getName() == kernel) continue;
    function.setComdat(nullptr);
    if (function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL)
      function.deleteBody();
    else
      function.setLinkage(llvm::Function::InternalLinkage); // so that it goes unless it is called
  }
  std::string result;
  llvm::raw_string_ostream(result) << *module;
  return result;
}

} // namespace spillway
