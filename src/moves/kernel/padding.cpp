// Shared arrays whose rows could be one element longer, which moves each row to other banks. That
// changes nothing if the array is only ever read and written with all its subscripts. Where a macro
// or a template sets a size, the rows grow only in the builds that have room for it.
//
//   __shared__ float tile[32][32];      becomes      __shared__ float tile[32][32 + 1];
#include "moves/kernel/rewrite.h"
#include "source/tokens.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ParentMap.h>
#include <clang/AST/TypeLoc.h>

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

/// A shared variable, with the text of its type.
struct SharedVariable {
  const VarDecl *variable = nullptr;
  std::string type;      ///< as in `float[N][N]`; empty if a macro declares it
  bool is_fixed = false; ///< it has one size in every build
  std::optional<Span> row;
  int64_t more = 0; ///< elements a row, if it can be padded
};

/// Without its storage class, and without the names that the statement declares before it.
std::string type_text(const Ast &ast, const DeclStmt &statement, const VarDecl &variable) {
  const auto start = ast.place(statement.getBeginLoc());
  const auto first = ast.token((*statement.decl_begin())->getLocation());
  const auto name = ast.token(variable.getLocation());
  const auto end = ast.token(variable.getEndLoc());
  if (!start || !first || !name || !end) return "";
  const std::string specifiers = ast.text({start->file, start->begin, first->begin});
  Strings words;
  for (const Token &token : tokenize(specifiers))
    if (!contains(std::array{"__shared__", "__local", "local", "tile_static", "static", "volatile"},
                  token.text))
      words.emplace_back(token.text);
  return join(words, " ") + ast.text({name->file, name->end, end->end});
}

bool has_fixed_size(const Ast &ast, const VarDecl &variable) {
  const VarDecl *written = &variable;
  for (const FunctionDecl &definition =
           written_definition(*cast<FunctionDecl>(variable.getDeclContext()));
       const Decl *declared : definition.decls())
    if (isa<VarDecl>(declared) && declared->getLocation() == variable.getLocation())
      written = cast<VarDecl>(declared);
  TypeLoc type = written->getTypeSourceInfo()->getTypeLoc().getUnqualifiedLoc();
  for (; const auto array = type.getAsAdjusted<ArrayTypeLoc>();
       type = array.getElementLoc().getUnqualifiedLoc())
    if (const Expr *size = array.getSizeExpr(); size == nullptr ||
                                                !isa<IntegerLiteral>(size->IgnoreImplicit()) ||
                                                size->getBeginLoc().isMacroID())
      return false;
  return !is_open_type(ast, type, written->getLocation());
}

void find_row(const Ast &ast, const FunctionDecl &function, SharedVariable &shared) {
  const VarDecl &array = *shared.variable;
  int dimensions = 0;
  const ConstantArrayType *row = nullptr;
  for (QualType type = array.getType(); ast.context.getAsConstantArrayType(type) != nullptr;
       type = row->getElementType(), ++dimensions)
    row = ast.context.getAsConstantArrayType(type);
  const auto close = ast.token(array.getTypeSpecEndLoc());
  if (dimensions < 2 || !close || ast.text(*close) != "]" || !shared.type.ends_with(']') ||
      !row->getElementType()->isArithmeticType() ||
      ast.context.getTypeSizeInChars(row).getQuantity() % 16 != 0 ||
      !is_only_indexed(ast, function, array, dimensions))
    return;
  const size_t open = ast.texts.at(close->file).rfind('[', close->begin) + 1;
  const Span size{close->file, open, close->begin, close->line};
  if (ast.text(size).find(']') != std::string::npos) return;
  shared.row = size;
  shared.more =
      std::max<int64_t>(1, 4 / ast.context.getTypeSizeInChars(row->getElementType()).getQuantity());
}

std::vector<SharedVariable> shared_variables(const Ast &ast, const FunctionDecl &function) {
  std::vector<SharedVariable> all;
  each_node(function.getBody(), [&](const Stmt &node) {
    const auto *statement = dyn_cast<DeclStmt>(&node);
    if (statement == nullptr) return;
    for (const Decl *declared : statement->decls()) {
      const auto *variable = dyn_cast<VarDecl>(declared);
      if (variable == nullptr || variable->isInvalidDecl() ||
          !isa<FunctionDecl>(variable->getDeclContext()) ||
          (!variable->hasAttr<CUDASharedAttr>() &&
           variable->getType().getAddressSpace() != LangAS::opencl_local))
        continue;
      all.push_back(
          {variable, type_text(ast, *statement, *variable), has_fixed_size(ast, *variable)});
      find_row(ast, function, all.back());
    }
  });
  return all;
}

std::string longer(const std::string &row, const std::string &more) {
  return fmt::format(fmt::runtime(is_literal(row) ? "{} + {}" : "({}) + {}"), row, more);
}

/// The bytes that all the variables take once each that can be padded is.
std::string padded_size(const Ast &ast, const std::vector<SharedVariable> &all) {
  Strings terms;
  for (const SharedVariable &shared : all) {
    std::string type = shared.type;
    if (shared.row)
      type = fmt::format("{}[{}]", type.substr(0, type.rfind('[')),
                         longer(ast.text(*shared.row), std::to_string(shared.more)));
    terms.push_back(fmt::format("sizeof({})", type));
  }
  return join(terms, " + ");
}

std::vector<Rewrite> find_paddings(const ParsedFunction &function) {
  const Ast &ast = function.ast;
  const std::vector<SharedVariable> all = shared_variables(ast, function.declaration);
  const SourceLocation start = function.declaration.getBody()->getBeginLoc();
  for (const SharedVariable &shared : all)
    if (shared.type.empty() || ast.may_be_left_out(shared.variable->getLocation(), start)) {
      function.notes.refuse("another build may have other shared variables, and no room for more");
      return {};
    }
  // What every device has, less some room for alignment.
  const int limit = (function.dialect.static_shared_bytes - 150) / 100 * 100;
  int64_t bytes = 0;
  for (const SharedVariable &shared : all)
    bytes += ast.context.getTypeSizeInCharsIfKnown(shared.variable->getType())
                 .value_or(CharUnits())
                 .getQuantity();
  // Padding adds at most a quarter.
  const bool is_fixed =
      std::ranges::all_of(all, &SharedVariable::is_fixed) && bytes + bytes / 4 <= limit;
  std::vector<Rewrite> found;
  for (const SharedVariable &shared : all) {
    if (!shared.row) continue;
    const std::string more =
        is_fixed ? std::to_string(shared.more)
                 : fmt::format("({} <= {} ? {} : 0)", padded_size(ast, all), limit, shared.more);
    found.push_back(
        {.anchor = ast.place(shared.variable->getLocation()),
         .description = fmt::format("pad the rows of `{}`", shared.variable->getNameAsString()),
         .place = *shared.row,
         .edits = {{*shared.row, longer(ast.text(*shared.row), more)}}});
  }
  return found;
}

Proposals propose_paddings(const Evidence &evidence) {
  Proposals proposals = propose_rewrites(moves::padding, find_paddings, evidence);
  if (evidence.has_dynamic_shared && !proposals.schedules.empty())
    throw Refusal("longer rows would take from the room of its dynamic shared memory");
  return proposals;
}

} // namespace

const Move moves::padding{
    .name = "padding",
    .needs = "shared array with rows of whole banks that is only ever indexed",
    .phase = Phase::local,
    .languages = with_amp,
    .propose = propose_paddings,
    .apply = [](Draft &draft, Steps steps) { apply_rewrites(find_paddings, draft, steps); }};

} // namespace spillway
