// The operands of PTX statements as LLVM values, for the two halves of `portable_from_ptx`. A
// register is 64 bits, and a statement reads as many of them as its type has.
#pragma once

#include "profile/portable.h"
#include "profile/ptx_program.h"

namespace spillway {

/// The statement, or this form of it, cannot be run.
struct NotRunnable {};

class PtxValues {
public:
  PtxValues(PortableBuilder &code, const PtxProgram &program, const Launch &launch,
            AddressMap &memory)
      : builder(code), program_(program), launch_(launch), memory_(memory) {}

  llvm::Type *type_of(std::string_view type) const;
  llvm::Value *read(const std::string &operand, std::string_view type);
  void write(const std::string &operand, llvm::Value *value, bool is_signed = false);
  /// A variable as `function` sees it, laid out when first asked for. Null if there is none.
  Area *variable(const std::string &function, const std::string &name);

  PortableBuilder &builder;
  std::string scope; ///< the function that is being read
  size_t offset = 0; ///< of its statement

private:
  std::string key_of(const std::string &name) const {
    return scope + " " + program_.scoped(name, offset);
  }
  llvm::Value *slot(const std::string &name);
  llvm::Value *special(llvm::StringRef name);
  llvm::Value *bits_of(const std::string &operand, int width);
  void fill(Area &area, const PtxVariable &declared);

  const PtxProgram &program_;
  const Launch &launch_;
  AddressMap &memory_;
  std::map<std::string, llvm::Value *> registers_;
  std::map<std::pair<std::string, std::string>, Area *> variables_;
  Area *dynamic_shared_ = nullptr;
};

/// A statement that reads and writes only registers. Throws NotRunnable.
void lift_arithmetic(const PtxOperation &operation, PtxValues &values);

} // namespace spillway
