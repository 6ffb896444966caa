#include "source/accesses/accesses.h"

#include "source/accesses/access_reader.h"
#include "source/body_reader.h"

#include <clang/AST/RecordLayout.h>

namespace spillway {

using namespace clang;

Accesses::Accesses(const OutlineReader &reader, const FunctionDecl &kernel,
                   const FlatLaunch &launch)
    : ast(reader.ast), flat(launch) {
  AccessReader(reader, *this).read_kernel(kernel);
  find_unused_results();
}

// A helper often returns what its atomic does, to a caller that drops that.
void Accesses::find_unused_results() {
  if (llvm::any_of(all, [](const Access &one) { return one.kind >= Access::assertion; })) return;
  for (Access &atomic : all) {
    const auto uses = [&](const Polynomial &value) {
      return flows_from(value,
                        [&](SymbolId id, const Symbol &) { return id == atomic.result.symbol(); });
    };
    atomic.is_used =
        atomic.is_used &&
        (llvm::any_of(all,
                      [&](const Access &one) {
                        return uses(one.address) ||
                               (!is_local(one) && one.kind != Access::read && uses(one.value));
                      }) ||
         llvm::any_of(scopes, [&](const Scope &one) { return uses(one.condition); }) ||
         llvm::any_of(loops, [&](const Loop &one) { return uses(one.condition); }));
  }
}

const Storage *Accesses::storage_of(const Access &access) const {
  return access.storage < 0 ? nullptr : &storages.at(access.storage);
}

bool Accesses::is_local(const Access &access) const {
  return access.storage >= 0 && storage_of(access)->kind == Storage::local;
}

bool Accesses::is_within(int inner, int outer) const {
  while (inner > outer) inner = inner < std::ssize(loops) ? loops[inner].parent : -1;
  return inner == outer;
}

bool Accesses::encloses(int outer, int inner) const {
  while (inner > outer) inner = scopes[inner].parent;
  return inner == outer;
}

std::vector<const Access *> Accesses::made_by(const Stmt *part, int frame) const {
  std::set<const Stmt *> nodes;
  each_node(part, [&](const Stmt &node) { nodes.insert(&node); });
  std::vector<const Access *> found;
  for (const Access &access : all)
    if (nodes.contains(seen_from(access.site, frame))) found.push_back(&access);
  return found;
}

std::vector<Polynomial> Accesses::conditions(int scope, int until) const {
  std::vector<Polynomial> found;
  for (; scope > until; scope = scopes[scope].parent)
    if (scopes[scope].condition != 1) found.push_back(scopes[scope].condition);
  return found;
}

const Carried &Accesses::carried_by(const Symbol &symbol) const {
  const Symbol &own = symbol.kind == Symbol::left ? *symbols.only(symbol.operands[0]) : symbol;
  return *llvm::find_if(loops.at(own.number).carried,
                        [&](const Carried &one) { return &symbols[one.symbol] == &own; });
}

const Polynomial *Accesses::value_of(const Occurrence &site, size_t position) const {
  for (const Evaluated &one : llvm::reverse(evaluated))
    if (one.site == site && one.position <= position) return &one.value;
  return nullptr;
}

bool Accesses::flows_from(const Polynomial &value, Symbols::Test test,
                          Symbols::Test is_closed) const {
  std::set<SymbolId> followed;
  for (std::vector open{&value}; !open.empty();) {
    const Polynomial *next = open.back();
    open.pop_back();
    const auto follows = [&](SymbolId id, const Symbol &symbol) {
      if (symbol.kind == Symbol::carried && followed.insert(id).second)
        append(open, {&carried_by(symbol).entry, &carried_by(symbol).end});
      return test(id, symbol);
    };
    if (symbols.any(*next, follows, is_closed)) return true;
  }
  return false;
}

// What a loop within has left is the same in each trip, unless what went into it is not.
bool Accesses::varies_in(const Polynomial &value, int loop) const {
  const auto is_of = [](const Symbol &symbol) {
    return symbol.kind == Symbol::trip || symbol.kind == Symbol::carried;
  };
  const auto is_inner = [&](SymbolId, const Symbol &symbol) {
    return is_of(symbol) && is_within(static_cast<int>(symbol.number), loop);
  };
  return symbols.any(value, is_inner);
}

bool Accesses::varies_by_thread(const Polynomial &value) const {
  return flows_from(value, [](SymbolId id, const Symbol &symbol) {
    return id < Symbols::id_of(Coordinate::block, 0) ||
           (symbol.kind == Symbol::unknown && symbol.text == AccessReader::by_thread);
  });
}

bool Accesses::all_threads_reach(int scope) const {
  for (; scope >= 0; scope = scopes[scope].parent)
    if (const int loop = scopes[scope].loop; varies_by_thread(scopes[scope].condition) ||
                                             (loop >= 0 && varies_by_thread(loops[loop].condition)))
      return false;
  return true;
}

const Stmt *Accesses::seen_from(Occurrence site, int frame) const {
  while (site.frame > frame) site = frames[site.frame].call;
  return site.frame == frame ? site.node : nullptr;
}

const Stmt *Accesses::parent_of(const Occurrence &site) const {
  const FunctionDecl *function = frames[site.frame].function;
  return parents_.try_emplace(function, function->getBody()).first->second.getParent(site.node);
}

const Stmt *Accesses::statement_of(Occurrence site) const {
  for (const Stmt *parent = nullptr; (parent = parent_of(site)) != nullptr &&
                                     isa<Expr>(site.node) &&
                                     isa<Expr, DeclStmt, ReturnStmt>(parent);)
    site.node = parent;
  return site.node;
}

int Accesses::line_of(const Occurrence &site) const {
  const auto place = ast.place(site.node->getBeginLoc());
  return place ? place->line : site.frame > 0 ? line_of(frames[site.frame].call) : 0;
}

std::optional<std::string> Accesses::path_to(QualType type, int64_t offset) const {
  const ASTContext &context = ast.context;
  if (type->isScalarType()) return offset == 0 ? std::optional("") : std::nullopt;
  if (const ConstantArrayType *array = context.getAsConstantArrayType(type)) {
    const int64_t bytes = context.getTypeSizeInChars(array->getElementType()).getQuantity();
    const auto rest = bytes > 0 ? path_to(array->getElementType(), offset % bytes) : std::nullopt;
    return rest ? std::optional("[" + std::to_string(offset / bytes) + "]" + *rest) : rest;
  }
  const RecordDecl *record = type->getAsRecordDecl();
  if (record == nullptr || record->isUnion() || record->isInvalidDecl()) return std::nullopt;
  for (const FieldDecl *field : record->fields()) {
    const int64_t within = offset - static_cast<int64_t>(context.getFieldOffset(field) / 8);
    if (within < 0 || within >= context.getTypeSizeInChars(field->getType()).getQuantity() ||
        field->isBitField() || field->getIdentifier() == nullptr ||
        field->getAccess() == AS_private || field->getAccess() == AS_protected ||
        ast.may_be_left_out(field->getLocation(), frames[0].function->getLocation()))
      continue;
    if (const auto rest = path_to(field->getType(), within))
      return "." + field->getNameAsString() + *rest;
  }
  return std::nullopt;
}

NumberType number_type(const ASTContext &context, QualType type) {
  if (type.isNull() || !type->isScalarType()) return {};
  return {type->isRealFloatingType()                 ? NumberType::floating
          : type->isSignedIntegerOrEnumerationType() ? NumberType::is_signed
          : type->isIntegralOrEnumerationType()      ? NumberType::is_unsigned
                                                     : NumberType::other,
          static_cast<int>(context.getTypeSizeInChars(type).getQuantity())};
}

} // namespace spillway
