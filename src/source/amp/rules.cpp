// `tile_static`, and the rules of `restrict(amp)` that no back end could do without. Direct3D's
// other limits, such as having no `char` and no `goto`, are not kept.
#include "source/amp/front_end.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/ParsedAttrInfo.h>
#include <clang/Sema/ParsedAttr.h>
#include <llvm/Support/SaveAndRestore.h>

namespace spillway::amp {
namespace {

using namespace clang;

constexpr llvm::StringLiteral tile_static_mark = "spillway.tile_static";

/// The constructor of a tile_static variable is not run. Clang has a way to say so, but not for a
/// lone object of a class, which becomes shared only once its declaration has been checked.
struct TileStatic : ParsedAttrInfo {
  TileStatic() {
    static constexpr Spelling spelling{ParsedAttr::AS_GNU, "spillway_tile_static"};
    Spellings = spelling;
  }

  AttrHandling handleDeclAttribute(Sema &, Decl *declaration, const ParsedAttr &) const override {
    ASTContext &context = declaration->getASTContext();
    auto *variable = dyn_cast<VarDecl>(declaration);
    if (variable == nullptr || !variable->isLocalVarDecl()) {
      report(context, declaration->getLocation(), "only a local variable can be tile_static");
      return AttributeNotApplied;
    }
    variable->addAttr(AnnotateAttr::CreateImplicit(context, tile_static_mark, nullptr, 0));
    if (variable->getType()->isArrayType())
      variable->addAttr(LoaderUninitializedAttr::CreateImplicit(context));
    return AttributeApplied;
  }
};

template <class Attribute> bool was_written(const FunctionDecl &function) {
  return llvm::any_of(function.specific_attrs<Attribute>(),
                      [](const Attribute *one) { return !one->isImplicit(); });
}

bool is_tile_static(const VarDecl &variable) {
  return llvm::any_of(variable.specific_attrs<AnnotateAttr>(), [](const AnnotateAttr *mark) {
    return mark->getAnnotation() == tile_static_mark;
  });
}

bool has_written_initialiser(const VarDecl &variable) {
  if (!variable.hasInit()) return false;
  const auto *call = dyn_cast<CXXConstructExpr>(variable.getInit()->IgnoreImplicit());
  return call == nullptr || variable.getInitStyle() != VarDecl::CallInit ||
         call->getParenOrBraceRange().isValid();
}

class Rules : public DynamicRecursiveASTVisitor {
public:
  explicit Rules(ASTContext &context) : context_(context) {}

  bool TraverseDecl(Decl *declaration) override {
    if (declaration == nullptr || declaration->isInvalidDecl() ||
        context_.getSourceManager().isInSystemHeader(declaration->getLocation()))
      return true;
    auto *function = dyn_cast<FunctionDecl>(declaration);
    if (function != nullptr && function->isDependentContext()) return true;
    const llvm::SaveAndRestore inside(function_, function != nullptr ? function : function_);
    return DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool TraverseLambdaExpr(LambdaExpr *lambda) override {
    if (lambda->isGenericLambda()) return true; // its instantiations come by themselves
    const llvm::SaveAndRestore<FunctionDecl *> inside(function_, lambda->getCallOperator());
    return TraverseStmt(lambda->getBody());
  }

  bool VisitFunctionDecl(FunctionDecl *function) override {
    const auto *method = dyn_cast<CXXMethodDecl>(function);
    if (method != nullptr && method->isVirtual()) refuse(function->getLocation(), "be virtual");
    return !function->isVariadic() || refuse(function->getLocation(), "take `...`");
  }
  bool VisitCXXDynamicCastExpr(CXXDynamicCastExpr *cast) override {
    return refuse(cast->getBeginLoc(), "use dynamic_cast");
  }
  bool VisitCXXTypeidExpr(CXXTypeidExpr *use) override {
    return refuse(use->getBeginLoc(), "use typeid");
  }
  bool VisitCXXNewExpr(CXXNewExpr *use) override {
    return use->getNumPlacementArgs() > 0 || refuse(use->getBeginLoc(), "allocate memory");
  }
  bool VisitCXXDeleteExpr(CXXDeleteExpr *use) override {
    return refuse(use->getBeginLoc(), "free memory");
  }
  bool VisitCXXThrowExpr(CXXThrowExpr *use) override { return refuse(use->getBeginLoc(), "throw"); }
  bool VisitCXXTryStmt(CXXTryStmt *use) override { return refuse(use->getBeginLoc(), "catch"); }

  bool VisitReturnStmt(ReturnStmt *exit) override {
    if (context_.getLangOpts().CUDAIsDevice && function_ != nullptr &&
        function_->hasAttr<CUDADeviceAttr>() &&
        !llvm::is_contained(function_->getBody()->children(), exit))
      function_->addAttr(AnnotateAttr::CreateImplicit(context_, early_return_mark, nullptr, 0));
    return true;
  }

  bool VisitVarDecl(VarDecl *variable) override {
    if (is_tile_static(*variable))
      share(*variable);
    else if (variable->isStaticLocal() && !variable->getType().isConstant(context_))
      refuse(variable->getLocation(), "have a static variable that is not const");
    return true;
  }

private:
  bool refuse(SourceLocation where, StringRef what) {
    if (function_ != nullptr && was_written<CUDADeviceAttr>(*function_))
      report(context_, where, "a restrict(amp) function cannot %0") << what;
    return true;
  }

  void share(VarDecl &variable) {
    const auto fault = [&](StringRef what) {
      report(context_, variable.getLocation(), "a tile_static variable %0") << what;
    };
    const QualType element = context_.getBaseElementType(variable.getType());
    if (element->isPointerType() || element->isReferenceType() || element->isNullPtrType())
      fault("cannot be a pointer or a reference");
    else if (has_written_initialiser(variable))
      fault("cannot have an initialiser");
    else if (!function_->hasAttr<CUDADeviceAttr>() || was_written<CUDAHostAttr>(*function_))
      fault("must be in a function that is restrict(amp) alone");
    if (!variable.hasAttr<CUDASharedAttr>())
      variable.addAttr(CUDASharedAttr::CreateImplicit(context_));
  }

  ASTContext &context_;
  FunctionDecl *function_ = nullptr;
};

} // namespace

void register_tile_static() {
  static const ParsedAttrInfoRegistry::Add<TileStatic> attribute("spillway_tile_static", "");
}

void apply_rules(Decl &declaration) {
  Rules(declaration.getASTContext()).TraverseDecl(&declaration);
}

} // namespace spillway::amp
