#include "source/float_layouts.h"
#include "source/other_builds.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include <set>

namespace spillway {
namespace {

using namespace clang;

/// Walks a kernel and all the user's functions that it calls.
class BodyReader : public ConstDynamicRecursiveASTVisitor {
public:
  BodyReader(const Ast &ast, SourceKernel &kernel) : ast_(ast), kernel_(kernel) {}

  bool VisitCallExpr(const CallExpr *call) override {
    const FunctionDecl *callee = call->getDirectCallee();
    if (callee == nullptr) return true;
    if (ast_.context.getLangOpts().OpenCL && !callee->hasBody())
      note_builtin(*call, callee->getName());
    if (!callee->hasBody() || !ast_.place(callee->getLocation())) return true;
    if (!entered_.insert(callee->getCanonicalDecl()).second) return true;
    ++calls_deep_;
    TraverseStmt(callee->getBody());
    --calls_deep_;
    return true;
  }

  bool VisitDeclStmt(const DeclStmt *statement) override {
    for (const Decl *declared : statement->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declared);
          variable != nullptr && calls_deep_ == 0)
        note_variable(*statement, *variable);
    return true;
  }

  bool VisitImplicitCastExpr(const ImplicitCastExpr *cast) override {
    if (cast->getCastKind() == CK_ArrayToPointerDecay)
      decayed_.insert(cast->getSubExpr()->IgnoreParens());
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *use) override {
    const auto local = locals_.find(use->getDecl());
    if (local == locals_.end()) return true;
    LocalVariable &variable = kernel_.locals[local->second];
    const auto place = ast_.token(use->getLocation());
    // As a parameter an array is a pointer, which `sizeof` and `&` would notice.
    if (variable.is_array ? !decayed_.contains(use) : !place)
      kernel_.can_move_body = false;
    else if (!variable.is_array)
      variable.scalar_uses.push_back(*place);
    return true;
  }

private:
  void note_builtin(const CallExpr &call, StringRef name) {
    kernel_.cooperates |=
        name.contains("barrier") || name.contains("work_group_") || name.contains("sub_group_");
    static const std::map<StringRef, LaunchSize::Kind> queries{
        {"get_local_size", LaunchSize::block},
        {"get_num_groups", LaunchSize::grid},
        {"get_global_size", LaunchSize::threads}};
    const auto query = queries.find(name);
    if (query == queries.end() || call.getNumArgs() != 1) return;
    const auto dimension = call.getArg(0)->getIntegerConstantExpr(ast_.context);
    if (!dimension || dimension->getLimitedValue() > 2) return;
    const LaunchSize size{query->second, static_cast<int>(dimension->getLimitedValue())};
    if (!contains(kernel_.launch_sizes, size)) kernel_.launch_sizes.push_back(size);
  }

  void note_variable(const DeclStmt &statement, const VarDecl &variable) {
    const LangAS space = variable.getType().getAddressSpace();
    // A static variable would be split in two; `__constant` may stand only in a kernel.
    if ((variable.isStaticLocal() && !variable.hasAttr<CUDASharedAttr>()) ||
        space == LangAS::opencl_constant)
      kernel_.can_move_body = false;
    const bool declared_with_locals = llvm::any_of(statement.decls(), [](const Decl *other) {
      return isa<VarDecl>(other) &&
             cast<VarDecl>(other)->getType().getAddressSpace() == LangAS::opencl_local;
    });
    if (!declared_with_locals) return;
    kernel_.cooperates = true;
    if (space != LangAS::opencl_local || !add_local(statement, variable))
      kernel_.can_move_body = false;
  }

  bool add_local(const DeclStmt &statement, const VarDecl &variable) {
    const auto start = ast_.place(statement.getBeginLoc());
    const auto semicolon = ast_.token(statement.getEndLoc());
    const auto first_name = ast_.token((*statement.decl_begin())->getLocation());
    const auto declarator = ast_.span({variable.getLocation(), variable.getEndLoc()});
    if (!start || !semicolon || !first_name || !declarator) return false;
    const bool is_array = variable.getType()->isArrayType();
    const std::string specifiers = ast_.text({start->file, start->begin, first_name->begin});
    locals_[&variable] = kernel_.locals.size();
    kernel_.locals.push_back(
        {.name = variable.getNameAsString(),
         .statement = {start->file, start->begin, semicolon->end, start->line},
         .as_parameter = specifiers + (is_array ? "" : "*") + ast_.text(*declarator),
         .is_array = is_array});
    return specifiers.find('*') == std::string::npos;
  }

  const Ast &ast_;
  SourceKernel &kernel_;
  int calls_deep_ = 0;
  std::set<const Decl *> entered_;
  std::set<const Stmt *> decayed_;
  std::map<const Decl *, size_t> locals_;
};

void read_struct_floats(const ASTContext &context, QualType type, Parameter &parameter) {
  if (parameter.kind != Parameter::pointer || parameter.scalar.kind != Scalar::mixed) return;
  const FloatLayout layout = float_layout(context, type->getPointeeType());
  parameter.struct_bytes = layout.stride;
  parameter.struct_floats = layout.widths;
}

/// What the walk takes back for a declaration or a use, another build may have in text that it
/// skips.
void allow_for_other_builds(const Ast &ast, const FunctionDecl &function, SourceKernel &kernel) {
  const OtherBuilds &builds = ast.other_builds();
  const auto body = builds.text_around(function.getBody()->getSourceRange());
  if (!body) return;
  if (builds.may_hide(*body, {"static"})) kernel.can_move_body = false;
  if (!ast.context.getLangOpts().OpenCL) return;
  const bool has_locals = builds.may_hide(*body, {"__local", "local"});
  kernel.cooperates |= has_locals || builds.may_hide(*body, {"barrier", "work_group_barrier"});
  if (has_locals || builds.may_hide(*body, {"__constant", "constant"}))
    kernel.can_move_body = false;
  for (const LocalVariable &local : kernel.locals)
    if (builds.may_hide(*body, {local.is_array ? std::string_view("sizeof") : local.name}))
      kernel.can_move_body = false;
}

} // namespace

void read_kernel_body(const Ast &ast, const FunctionDecl &function, SourceKernel &kernel) {
  BodyReader(ast, kernel).TraverseStmt(function.getBody());
  allow_for_other_builds(ast, function, kernel);
  for (auto [declared, parameter] : llvm::zip(function.parameters(), kernel.parameters))
    read_struct_floats(ast.context, declared->getType(), parameter);
}

} // namespace spillway
