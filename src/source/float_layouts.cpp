#include "source/float_layouts.h"

#include "source/syntax.h"

#include <clang/AST/RecordLayout.h>

namespace spillway {
namespace {

using namespace clang;

constexpr int64_t largest_struct = 1 << 16;

int bytes_of(const ASTContext &context, QualType type) {
  return static_cast<int>(context.getTypeSizeInChars(type).getQuantity());
}

bool is_half(QualType type) {
  return type->getAsRecordDecl() != nullptr && type->getAsRecordDecl()->getName() == "__half";
}

/// Calls `visit` on each number and each pointer in an object, with its offset.
void each_scalar(const ASTContext &context, QualType type, int offset,
                 llvm::function_ref<void(QualType, int)> visit) {
  const RecordDecl *record = type->getAsRecordDecl();
  const auto *vector = type->getAs<VectorType>();
  if (type->isScalarType() || is_half(type)) {
    visit(type, offset);
  } else if (vector != nullptr || type->isConstantArrayType()) {
    const QualType element =
        vector != nullptr ? vector->getElementType() : context.getBaseElementType(type);
    for (int at = 0; at < bytes_of(context, type); at += bytes_of(context, element))
      each_scalar(context, element, offset + at, visit);
  } else if (record != nullptr && !record->isUnion() && !record->isInvalidDecl()) {
    const ASTRecordLayout &layout = context.getASTRecordLayout(record);
    if (const auto *derived = dyn_cast<CXXRecordDecl>(record))
      for (const CXXBaseSpecifier &base : derived->bases())
        if (const CXXRecordDecl *own = base.getType()->getAsCXXRecordDecl(); !base.isVirtual())
          each_scalar(context, base.getType(),
                      offset + static_cast<int>(layout.getBaseClassOffset(own).getQuantity()),
                      visit);
    for (const FieldDecl *field : record->fields())
      each_scalar(context, field->getType(),
                  offset + static_cast<int>(context.getFieldOffset(field) / 8), visit);
  }
}

void add_variables(const Ast &ast, const FunctionDecl &function, std::set<const Decl *> &seen,
                   OtherMemory &memory) {
  each_node(function.getBody(), [&](const Stmt &node) {
    const auto *call = dyn_cast<CallExpr>(&node);
    if (const FunctionDecl *callee = call != nullptr ? call->getDirectCallee() : nullptr;
        callee != nullptr && ast.place(callee->getLocation()) && seen.insert(callee).second)
      add_variables(ast, *callee, seen, memory);
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    const auto *variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
    if (variable == nullptr || !variable->isFileVarDecl() || !variable->hasAttr<CUDADeviceAttr>() ||
        variable->hasAttr<CUDAConstantAttr>() || !seen.insert(variable->getCanonicalDecl()).second)
      return;
    const QualType element = ast.context.getBaseElementType(variable->getType());
    if (const auto [known, is_new] = memory.variables.try_emplace(
            variable->getNameAsString(), float_layout(ast.context, element));
        !is_new || element.isConstQualified())
      known->second = {};
  });
}

} // namespace

FloatLayout float_layout(const ASTContext &context, QualType type) {
  if (type->isIncompleteType() || type->isFunctionType() ||
      context.getTypeSizeInChars(type).getQuantity() > largest_struct)
    return {};
  FloatLayout layout{bytes_of(context, type)};
  each_scalar(context, type, 0, [&](QualType part, int offset) {
    if ((part->isRealFloatingType() || is_half(part)) && !part->isBFloat16Type() &&
        bytes_of(context, part) <= 8)
      layout.widths[offset] = bytes_of(context, part);
  });
  return layout;
}

OtherMemory other_memory(const SourceModel &model, const SourceKernel &kernel) {
  OtherMemory memory;
  if (model.syntax == nullptr || !kernel.routine) return memory;
  const std::scoped_lock lock(model.syntax->mutex);
  const Ast &ast = model.syntax->ast;
  const FunctionDecl &function = model.syntax->reader.readings.at(*kernel.routine)->function;
  const auto entry = model.syntax->kernels.find(kernel.symbol); // a lambda's routine is not that
  for (const auto &[position, parameter] : llvm::enumerate(
           (entry != model.syntax->kernels.end() ? entry->second : &function)->parameters()))
    if (parameter->getType()->isRecordType())
      each_scalar(ast.context, parameter->getType(), 0, [&](QualType part, int offset) {
        if (part->isPointerType())
          memory.held[{position, offset}] = float_layout(ast.context, part->getPointeeType());
      });
  std::set<const Decl *> seen;
  add_variables(ast, function, seen, memory);
  return memory;
}

} // namespace spillway
