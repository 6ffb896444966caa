// A function's variables: how each is declared, and where it is used.
#include "source/body_reader.h"
#include "source/other_builds.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

#include <set>

namespace spillway {
namespace {

using namespace clang;

std::optional<LocalValue> shape_of(const ASTContext &context, const VarDecl &variable) {
  LocalValue value{.name = variable.getNameAsString()};
  QualType type = variable.getType();
  const LangAS space = type.getAddressSpace();
  if (variable.isInvalidDecl() || value.name.empty() || !variable.hasLocalStorage() ||
      variable.hasAttr<CUDASharedAttr>() || variable.isConstexpr() ||
      (space != LangAS::Default && space != LangAS::opencl_private))
    return std::nullopt;
  for (; const auto *array = context.getAsConstantArrayType(type);
       type = array->getElementType(), ++value.dimensions)
    value.elements = std::max<int64_t>(value.elements, 1) * array->getSExtSize();
  const bool number =
      type->isBuiltinType() && (type->isIntegerType() || type->isRealFloatingType());
  if (type.isVolatileQualified() || (!number && (!type->isPointerType() || value.dimensions > 0)))
    return std::nullopt;
  value.kind = !number                 ? LocalValue::pointer
               : type->isIntegerType() ? LocalValue::integer
                                       : LocalValue::floating;
  value.bytes = static_cast<int>(context.getTypeSizeInChars(type).getQuantity());
  value.is_const = type.isConstQualified();
  return value;
}

bool is_all_zeros(const ASTContext &context, const Expr &initialiser) {
  const auto *list = dyn_cast<InitListExpr>(&initialiser);
  if (list != nullptr)
    return llvm::all_of(list->inits(),
                        [&](const Expr *part) { return is_all_zeros(context, *part); });
  Expr::EvalResult result;
  return initialiser.EvaluateAsRValue(result, context) && !result.HasSideEffects &&
         (result.Val.isInt() ? result.Val.getInt().isZero()
                             : result.Val.isFloat() && result.Val.getFloat().isPosZero());
}

class ValueReader {
public:
  explicit ValueReader(BodyReading &reading)
      : reading_(reading), ast_(reading.reader.ast), values_(reading.body.values) {}

  void run() {
    for (const ParmVarDecl *parameter : reading_.function.parameters())
      declare(*parameter, nullptr);
    each_node(reading_.function.getBody(), [&](const Stmt &node) {
      if (const auto *statement = dyn_cast<DeclStmt>(&node))
        for (const Decl *declared : statement->decls())
          if (const auto *variable = dyn_cast<VarDecl>(declared)) declare(*variable, statement);
      if (const auto *use = dyn_cast<DeclRefExpr>(&node)) note_use(*use);
    });
    std::map<std::string, size_t> written = names_written();
    for (auto [value, variable] : llvm::zip(values_, reading_.variables)) {
      value.named_once = declarations_[value.name] == 1;
      value.plain &=
          written[value.name] == places_[value.name].size() && is_alike_in_all_builds(*variable);
      value.uses_editable =
          value.plain && std::ranges::all_of(value.uses, [](const VariableUse &use) {
            return use.span.has_value();
          });
    }
  }

private:
  /// Any statement of its scope may come to name it, so every build must declare it for them all.
  bool is_alike_in_all_builds(const VarDecl &variable) const {
    const OtherBuilds &builds = ast_.other_builds();
    const auto body = builds.text_around(reading_.function.getBody()->getSourceRange());
    const auto scope = scopes_.find(&variable);
    const auto *block = scope != scopes_.end() ? dyn_cast<CompoundStmt>(scope->second) : nullptr;
    const auto last =
        scope == scopes_.end()
            ? body
            : ast_.place((block != nullptr ? block->body_back() : scope->second)->getEndLoc());
    return body && last && builds.is_declared_alike(variable, *last) &&
           !builds.may_hide(*body, {variable.getName()}, places_.at(variable.getNameAsString()));
  }

  int statement_of(const Stmt *node) const {
    while (node != nullptr && !reading_.statement_numbers.contains(node))
      node = reading_.parents.getParent(node);
    return node == nullptr ? -1 : reading_.statement_numbers.at(node);
  }

  void note_name(const std::string &name, SourceLocation location) {
    std::set<size_t> &known = places_[name];
    if (const auto place = ast_.spelling(location)) known.insert(place->begin);
  }

  void declare(const VarDecl &variable, const DeclStmt *statement) {
    ++declarations_[variable.getNameAsString()];
    note_name(variable.getNameAsString(), variable.getLocation());
    std::optional<LocalValue> value = shape_of(ast_.context, variable);
    if (!value || (value->is_const && reading_.reader.constant(variable.getInit()))) return;
    value->statement = statement_of(statement);
    if (statement != nullptr && value->statement < 0) return;
    if (statement != nullptr) scopes_[&variable] = reading_.parents.getParent(statement);
    // A pointer to any type is a pointer.
    value->type_is_fixed = isa<clang::PointerType>(variable.getType().getTypePtr()) ||
                           ast_.other_builds().type_of(variable) == Firmness::fixed;
    value->place = ast_.place(variable.getLocation()).value_or(Span{});
    value->line = reading_.reader.location(variable.getLocation()).line;
    value->const_word = value->is_const ? ast_.const_word(variable) : std::nullopt;
    if (statement != nullptr && value->kind != LocalValue::pointer &&
        ast_.other_builds().size_of(variable) != Firmness::configurable)
      value->declarator = declarator_of(variable, *statement);
    values_.push_back(std::move(*value));
    reading_.variables.push_back(&variable);
  }

  std::optional<LocalValue::Declarator> declarator_of(const VarDecl &variable,
                                                      const DeclStmt &statement) const {
    const auto start = ast_.place(statement.getBeginLoc());
    const auto first_name = ast_.token((*statement.decl_begin())->getLocation());
    const SourceLocation last =
        variable.getType()->isArrayType() ? variable.getTypeSpecEndLoc() : variable.getLocation();
    const auto name = ast_.token(variable.getLocation()) ? ast_.span({variable.getLocation(), last})
                                                         : std::nullopt;
    if (!start || !first_name || !name || name->end <= name->begin || variable.hasAttrs())
      return std::nullopt;
    const std::string type = ast_.text({start->file, start->begin, first_name->begin});
    if (type.find_first_of("*&({#/") != std::string::npos || mentions(type, "auto") ||
        mentions(type, "register"))
      return std::nullopt;
    LocalValue::Declarator parts{
        .type = {start->file, start->begin, start->begin + trim(type).size(), start->line},
        .name = *name,
        .comma_after = ast_.token_after(variable.getEndLoc(), tok::comma),
        .own_statement = reading_.statement_numbers.contains(&statement)};
    const auto *self = llvm::find(statement.decls(), &variable);
    if (self != statement.decl_begin())
      parts.comma_before = ast_.token_after(self[-1]->getEndLoc(), tok::comma);
    if ((self != statement.decl_begin() && !parts.comma_before) ||
        (self + 1 != statement.decl_end() && !parts.comma_after))
      return std::nullopt;
    if (!variable.hasInit()) return parts;
    const auto equals = ast_.token_after(last, tok::equal);
    const auto value = ast_.span(variable.getInit()->getSourceRange());
    parts.starts_as_zeros =
        variable.getType()->isArrayType() && is_all_zeros(ast_.context, *variable.getInit()) &&
        value && match("[A-EG-Za-eg-z_]", ast_.text(*value)).empty(); // no macro gives the zero
    if (!equals || !value ||
        (isa<InitListExpr, clang::StringLiteral>(variable.getInit()) && !parts.starts_as_zeros))
      return std::nullopt;
    parts.initialiser = Span{name->file, equals->begin, value->end, name->line};
    return parts;
  }

  /// The subscript that takes an element or a row of an array, or null.
  const Expr *subscript_of(const Expr &array) const {
    const auto *decay = dyn_cast_or_null<ImplicitCastExpr>(reading_.parents.getParent(&array));
    const auto *subscript =
        decay != nullptr ? dyn_cast_or_null<ArraySubscriptExpr>(reading_.parents.getParent(decay))
                         : nullptr;
    return subscript != nullptr && subscript->getLHS() == decay ? subscript : nullptr;
  }

  void note_use(const DeclRefExpr &name) {
    if (isa<VarDecl>(name.getDecl()))
      note_name(name.getDecl()->getNameAsString(), name.getLocation());
    const int number = reading_.number_of(name.getDecl());
    if (number < 0) return;
    LocalValue &value = values_[number];
    const Expr *element = &name;
    for (int i = 0; i < value.dimensions && element != nullptr; ++i)
      element = subscript_of(*element);
    const Stmt *operand = element;
    const Stmt *user = element != nullptr ? reading_.parents.getParent(element) : nullptr;
    while (isa_and_nonnull<ParenExpr, ConditionalOperator>(user))
      user = reading_.parents.getParent(operand = user);
    const auto *conversion = dyn_cast_or_null<ImplicitCastExpr>(user);
    const bool reads = conversion != nullptr && conversion->getCastKind() == CK_LValueToRValue;
    const bool writes = user != nullptr && !isa<CallExpr>(user) && changed_by(*user) == operand;
    value.plain &= (reads || writes) && !name.refersToEnclosingVariableOrCapture();

    std::optional<Span> span = ast_.spelling(name.getLocation());
    const auto end = element != nullptr ? ast_.spelling(element->getEndLoc()) : std::nullopt;
    span = span && end && end->end >= span->end
               ? std::optional(Span{span->file, span->begin, end->end, span->line})
               : std::nullopt;
    value.uses.push_back({span, statement_of(&name),
                          reading_.reader.location(name.getLocation()).line,
                          writes || ast_.other_builds().may_be_assigned(name)});
  }

  /// How often each name stands in the function's text, other than as a member.
  std::map<std::string, size_t> names_written() const {
    const auto name = ast_.token(written_definition(reading_.function).getLocation());
    const auto end = ast_.token(reading_.function.getBody()->getEndLoc());
    std::map<std::string, size_t> counts;
    if (!name || !end || name->file != end->file) return counts;
    const std::string text = ast_.text({name->file, name->end, end->end});
    std::string_view before;
    for (const spillway::Token &token : tokenize(text))
      if (const std::string_view previous = std::exchange(before, token.text);
          previous != "." && previous != "->")
        ++counts[std::string(token.text)];
    return counts;
  }

  BodyReading &reading_;
  const Ast &ast_;
  std::vector<LocalValue> &values_;
  std::map<std::string, int> declarations_;
  std::map<const VarDecl *, const Stmt *> scopes_;
  std::map<std::string, std::set<size_t>> places_; ///< of each name, where it means any variable
};

} // namespace

int BodyReading::number_of(const Decl *declared) const {
  const auto found = llvm::find(variables, declared);
  return found == variables.end() ? -1 : static_cast<int>(found - variables.begin());
}

void read_local_values(BodyReading &reading) { ValueReader(reading).run(); }

} // namespace spillway
