#include "source/amp/front_end.h"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>

namespace spillway::amp {
namespace {

using namespace clang;

/// Sees each declaration, and each instantiation, before the code generator does.
class Consumer : public SemaConsumer {
  void InitializeSema(Sema &sema) override { sema_ = &sema; }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *declaration : group) {
      apply_rules(*declaration);
      auto *function = dyn_cast<FunctionDecl>(declaration);
      if (function == nullptr || function_object_of(*function) == nullptr) continue;
      kernels_.describe(*function);
      allow_captures_by_reference();
    }
    return true;
  }

  /// CUDA forbids them all, in errors that wait for the end of the file. We have checked them.
  void allow_captures_by_reference() const {
    for (auto &[function, errors] : sema_->DeviceDeferredDiags)
      std::erase_if(errors, [](const PartialDiagnosticAt &error) {
        return error.second.getDiagID() == diag::err_capture_bad_target ||
               error.second.getDiagID() == diag::warn_maybe_capture_bad_target_this_ptr;
      });
  }

  Sema *sema_ = nullptr;
  KernelDescriber kernels_;
};

class Action : public PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const CompilerInstance &compiler, const std::vector<std::string> &) override {
    return llvm::is_contained(llvm::make_first_range(compiler.getPreprocessorOpts().Macros),
                              "__SPILLWAY_AMP__");
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    add_restrict_syntax(compiler.getPreprocessor());
    find_headers_in_any_case(compiler.getPreprocessor());
    return std::make_unique<Consumer>();
  }
};

} // namespace

void register_front_end() {
  static const FrontendPluginRegistry::Add<Action> action("spillway-amp", "C++ AMP");
  register_tile_static();
}

} // namespace spillway::amp
