#include "source/amp/front_end.h"

#include "source/amp/errors.h"
#include "source/amp/implied_names.h"
#include "source/amp/source_text.h"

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
public:
  Consumer(std::string repair_log, std::function<void()> write_dependencies)
      : repair_log_(std::move(repair_log)), write_dependencies_(std::move(write_dependencies)) {}

private:
  void InitializeSema(Sema &sema) override {
    sema_ = &sema;
    if (!repair_log_.empty()) {
      errors_ = &ErrorWatcher::install(sema);
      errors_->at_end = write_dependencies_;
    }
    Preprocessor &preprocessor = sema.getPreprocessor();
    const auto names = llvm::makeIntrusiveRefCnt<ImpliedNames>(sema);
    sema.addExternalSource(names);
    add_restrict_syntax(preprocessor, [&preprocessor, names](Token &token) {
      names->see(token);
      mend(preprocessor, token);
    });
  }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *declaration : group) {
      apply_rules(*declaration);
      auto *function = dyn_cast<FunctionDecl>(declaration);
      if (function != nullptr) mark_wide_main(*function);
      if (function == nullptr || function_object_of(*function) == nullptr) continue;
      kernels_.describe(*function);
      allow_captures_by_reference();
    }
    return true;
  }

  void HandleTranslationUnit(ASTContext &) override {
    if (errors_ == nullptr) return;
    errors_->faults.empty() ? add_main_for_wide_main(*sema_) : log_repairs();
  }

  void log_repairs() const {
    std::vector<Repair> all = read_repairs(repair_log_);
    for (const Repair &one : repairs_for(errors_->faults, sema_->getPreprocessor()))
      if (one != as_visual_cpp || !llvm::is_contained(all, one)) all.push_back(one);
    write_repairs(repair_log_, all);
  }

  /// CUDA forbids them all, in errors that wait for the end of the file. We have checked them.
  void allow_captures_by_reference() const {
    for (auto &[function, errors] : sema_->DeviceDeferredDiags)
      std::erase_if(errors, [](const PartialDiagnosticAt &error) {
        return error.second.getDiagID() == diag::err_capture_bad_target ||
               error.second.getDiagID() == diag::warn_maybe_capture_bad_target_this_ptr;
      });
  }

  std::string repair_log_; ///< only the driver gives one
  std::function<void()> write_dependencies_;
  Sema *sema_ = nullptr;
  ErrorWatcher *errors_ = nullptr;
  KernelDescriber kernels_;
};

class Action : public PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  /// The driver gives the log of repairs, and then headers to include.
  bool ParseArgs(const CompilerInstance &compiler, const std::vector<std::string> &words) override {
    if (!words.empty()) repair_log_ = words.front();
    for (const std::string &header : llvm::drop_begin(words, words.empty() ? 0 : 1))
      implied_includes_ += "#include <" + header + ">\n";
    return llvm::is_contained(llvm::make_first_range(compiler.getPreprocessorOpts().Macros),
                              "__SPILLWAY_AMP__");
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    Preprocessor &preprocessor = compiler.getPreprocessor();
    preprocessor.setPredefines(preprocessor.getPredefines() + implied_includes_);
    const std::vector<Repair> repairs = read_repairs(repair_log_);
    if (llvm::is_contained(repairs, as_visual_cpp)) define_visual_cpp_macros(preprocessor);
    const auto converter = std::make_shared<TextConverter>(preprocessor, repairs);
    convert_every_text(preprocessor, converter);
    find_headers_in_any_case(preprocessor, converter);
    return std::make_unique<Consumer>(repair_log_, collect_dependencies(compiler));
  }

  std::string repair_log_;
  std::string implied_includes_;
};

} // namespace

void register_front_end() {
  static const FrontendPluginRegistry::Add<Action> action("spillway-amp", "C++ AMP");
  register_tile_static();
}

} // namespace spillway::amp
