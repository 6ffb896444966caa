// Gives the user's helpers one more parameter, with a default for their other callers.
#include "moves/restructure/restructuring.h"
#include "source/effects.h"
#include "source/other_builds.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>

namespace spillway {
namespace {

using namespace clang;

bool host_may_point_to(const Ast &ast, const FunctionDecl &helper) {
  return helper.hasAttr<CUDAHostAttr>() && llvm::any_of(ast.texts, [&](const auto &file) {
           const std::vector<Token> &code = ast.other_builds().file(file.first).code;
           return std::ranges::adjacent_find(code, [&](const Token &word, const Token &next) {
                    return word.text == helper.getNameAsString() && next.text != "(" &&
                           next.text != "<";
                  }) != code.end();
         });
}

} // namespace

// Only the first declaration may have the default.
Edits Restructuring::with_parameter(const FunctionDecl &declared, const std::string &declaration,
                                    const std::string &template_parameter) const {
  const auto own = [&](const std::string &text) {
    return declared.isFirstDecl() ? text : text.substr(0, text.find(" = "));
  };
  const FunctionTypeLoc type = declared.getFunctionTypeLoc();
  const auto end = type ? ast.token(type.getRParenLoc()) : std::nullopt;
  const FunctionTemplateDecl *pattern = declared.getDescribedFunctionTemplate();
  if (!end || end->file != body_.file || declared.isLocalExternDecl() ||
      declared.getFriendObjectKind() != Decl::FOK_None ||
      (declared.isOutOfLine() && !template_parameter.empty()) ||
      ast.may_be_left_out(declared.getLocation(), accesses.frames[0].function->getLocation()))
    throw Refusal("`{}` cannot be given another parameter", declared.getNameAsString());
  const Span list{end->file, written_out(ast.token(type.getLParenLoc())).end, end->begin,
                  end->line};
  Edits all{{end->before(), ", " + own(declaration)}};
  if (declared.getNumParams() == 0 && // which may be `(void)`
      (!contains(edits, Edit{list, ""}) || contains(edits, Edit{end->before(), own(declaration)})))
    all = {{list, ""}, {end->before(), own(declaration)}};
  if (template_parameter.empty()) return all;
  if (pattern != nullptr) {
    all.push_back(
        {written_out(ast.token(pattern->getTemplateParameters()->getRAngleLoc())).before(),
         ", " + own(template_parameter)});
    return all;
  }
  const Span start = written_out(ast.place(declared.getBeginLoc())).before();
  all.push_back({start, fmt::format("template <{}>\n{}", own(template_parameter),
                                    indent_at(text_, start.begin))});
  return all;
}

void Restructuring::pass_down(int frame, const std::string &declaration, const std::string &name,
                              const std::string &template_parameter) {
  for (; frame > 0; frame = accesses.frames[frame].call.frame) {
    const FunctionDecl &helper = written_definition(*accesses.frames[frame].function);
    const auto *call = dyn_cast<CallExpr>(accesses.frames[frame].call.node);
    const auto call_end = call != nullptr ? ast.spelling(call->getRParenLoc()) : std::nullopt;
    const auto *method = dyn_cast<CXXMethodDecl>(&helper);
    const bool is_functor = helper.getOverloadedOperator() == OO_Call;
    const bool is_lone_template =
        helper.getDescribedFunctionTemplate() != nullptr && !is_functor &&
        llvm::all_of(
            ast.other_builds().functions_named(helper.getNameAsString()),
            [&](const FunctionDecl *one) { return one->getFirstDecl() == helper.getFirstDecl(); });
    if (!call_end || helper.isExternC() || helper.isConstexpr() || host_may_point_to(ast, helper) ||
        (!is_lone_template && EffectReader(ast).has_namesakes(*call)) ||
        (!helper.getDeclName().isIdentifier() && !is_functor) ||
        (method != nullptr && method->getParent()->isLambda()) ||
        (is_functor && ast.other_builds().type_of(*call->getArg(0)) != Firmness::fixed) ||
        llvm::any_of(call->arguments(), llvm::IsaPred<CXXDefaultArgExpr>) ||
        llvm::any_of(helper.parameters(), [&](const ParmVarDecl *one) {
          return one->isParameterPack() || (one->hasDefaultArg() && !helper.isFirstDecl());
        }))
      throw Refusal("`{}` cannot be given another parameter", helper.getNameAsString());
    const Edits own = with_parameter(helper, declaration, template_parameter);
    Edits all{{call_end->before(), own[0].text.empty() ? name : ", " + name}};
    for (const FunctionDecl *declared : helper.redecls())
      append(all, with_parameter(*declared, declaration, template_parameter));
    append_new(edits, all);
  }
}

bool Restructuring::passes_host_code(int frame) const {
  for (; frame > 0; frame = accesses.frames[frame].call.frame)
    if (accesses.frames[frame].function->hasAttr<CUDAHostAttr>()) return true;
  return false;
}

} // namespace spillway
