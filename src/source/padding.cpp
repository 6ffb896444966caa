// Shared arrays whose rows could be one element longer, which moves each row to other banks. That
// changes nothing if the array is only ever read and written with all its subscripts.
#include "source/outline_reader.h"
#include "source/tokens.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ParentMap.h>
#include <clang/AST/TypeLoc.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

bool is_element_access(const ParentMap &parents, const Stmt *node, int dimensions) {
  for (; dimensions > 0; --dimensions) {
    const Stmt *decay = parents.getParent(node);
    const auto *subscript = isa_and_nonnull<ImplicitCastExpr>(decay)
                                ? dyn_cast_or_null<ArraySubscriptExpr>(parents.getParent(decay))
                                : nullptr;
    if (subscript == nullptr || subscript->getBase() != decay) return false;
    node = subscript;
  }
  const Stmt *user = parents.getParent(node);
  const auto *conversion = dyn_cast_or_null<ImplicitCastExpr>(user);
  return conversion != nullptr
             ? conversion->getCastKind() == CK_LValueToRValue
             : user != nullptr && !isa<CallExpr>(user) && changed_by(*user) == node;
}

/// Uses in inactive code, or in a macro's body, make the two counts differ.
bool is_only_indexed(const Ast &ast, const FunctionDecl &function, const VarDecl &array,
                     int dimensions) {
  const ParentMap parents(function.getBody());
  int64_t accesses = 0;
  bool plain = true;
  each_node(function.getBody(), [&](const Stmt &node) {
    if (const auto *use = dyn_cast<DeclRefExpr>(&node);
        use != nullptr && use->getDecl() == &array) {
      plain &= is_element_access(parents, use, dimensions);
      ++accesses;
    }
  });
  const auto body = ast.span(function.getBody()->getSourceRange());
  const std::string text = body ? ast.text(*body) : "";
  return plain && std::ranges::count(tokenize(text), array.getNameAsString(),
                                     &spillway::Token::text) == accesses + 1;
}

std::optional<Respelling> padding_of(const Ast &ast, const FunctionDecl &function,
                                     const VarDecl &array) {
  if ((!array.hasAttr<CUDASharedAttr>() &&
       array.getType().getAddressSpace() != LangAS::opencl_local) ||
      array.isInvalidDecl())
    return std::nullopt;
  int dimensions = 0;
  const ConstantArrayType *row = nullptr;
  for (QualType type = array.getType(); ast.context.getAsConstantArrayType(type) != nullptr;
       type = row->getElementType(), ++dimensions)
    row = ast.context.getAsConstantArrayType(type);
  const auto close = ast.token(array.getTypeSpecEndLoc());
  if (dimensions < 2 || !close || ast.text(*close) != "]" ||
      !row->getElementType()->isArithmeticType() ||
      ast.context.getTypeSizeInChars(row).getQuantity() % 16 != 0 ||
      !is_only_indexed(ast, function, array, dimensions))
    return std::nullopt;
  const size_t open = ast.texts.at(close->file).rfind('[', close->begin) + 1;
  const Span size{close->file, open, close->begin, close->line};
  const std::string text = ast.text(size);
  if (text.find(']') != std::string::npos) return std::nullopt;
  const int64_t more =
      std::max<int64_t>(1, 4 / ast.context.getTypeSizeInChars(row->getElementType()).getQuantity());
  return Respelling{
      Respelling::padding,
      fmt::format("pad the rows of `{}`", array.getNameAsString()),
      size,
      {{size, fmt::format(fmt::runtime(match("^[0-9]+$", text).empty() ? "({}) + {}" : "{} + {}"),
                          text, more)}}};
}

} // namespace

std::vector<Respelling> find_paddings(const OutlineReader &reader, const FunctionDecl &function) {
  std::vector<Respelling> found;
  each_node(function.getBody(), [&](const Stmt &node) {
    if (const auto *statement = dyn_cast<DeclStmt>(&node))
      for (const Decl *declared : statement->decls())
        if (const auto *array = dyn_cast<VarDecl>(declared))
          if (auto padding = padding_of(reader.ast, function, *array)) found.push_back(*padding);
  });
  return found;
}

} // namespace spillway
