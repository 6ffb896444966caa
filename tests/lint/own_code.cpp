// A plugin for clang-tidy that keeps its checks to the project's own declarations, as clangd does.
// Otherwise they walk all of the system's and LLVM's headers for each file, which takes half of a
// run and reports nothing.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

using namespace clang;

class OwnCode : public ASTConsumer {
public:
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> own;
    for (Decl *declared : context.getTranslationUnitDecl()->decls())
      if (const SourceLocation place = declared->getLocation();
          place.isValid() && !context.getSourceManager().isInSystemHeader(place))
        own.push_back(declared);
    context.setTraversalScope(own);
  }
};

class Action : public PluginASTAction {
protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<OwnCode>();
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<Action> registration("own-code",
                                                       "checks only the project's code");

} // namespace
