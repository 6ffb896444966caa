#include "source/accesses/access_reader.h"
#include "source/accesses/accessors.h"
#include "source/other_builds.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>

namespace spillway {

using namespace clang;

int64_t AccessReader::size_of(QualType type) const {
  return type->isIncompleteType() || type->isFunctionType()
             ? 1
             : context_.getTypeSizeInChars(type).getQuantity();
}

NumberType AccessReader::cell_type(QualType type) const {
  if (type.isNull()) return {};
  return {number_type(context_, type).kind, static_cast<int>(size_of(type))};
}

// What is too large or too odd to take apart is one leaf.
std::vector<AccessReader::Leaf> AccessReader::leaves(QualType type) const {
  constexpr size_t most_leaves = 32;
  if (type.isNull() || type->isScalarType() || type->isIncompleteType()) return {{0, type}};
  std::vector<Leaf> parts;
  const auto *record = type->getAsRecordDecl();
  const auto *derived = dyn_cast_or_null<CXXRecordDecl>(record);
  if (const ConstantArrayType *array = context_.getAsConstantArrayType(type)) {
    for (size_t i = 0; i < array->getZExtSize() && i <= most_leaves; ++i)
      parts.push_back(
          {static_cast<int64_t>(i) * size_of(array->getElementType()), array->getElementType()});
  } else if (record != nullptr && !record->isUnion() && !record->isInvalidDecl() &&
             (derived == nullptr || (derived->getNumVBases() == 0 && !derived->isPolymorphic())) &&
             llvm::none_of(record->fields(), [](const FieldDecl *field) {
               return field->isBitField() || field->getType()->isReferenceType();
             })) {
    for (const auto &[offset, base] : bases_of(context_, *record))
      parts.push_back({offset, base->getType()});
    for (const FieldDecl *field : record->fields())
      if (!field->isZeroSize(context_))
        parts.push_back(
            {static_cast<int64_t>(context_.getFieldOffset(field) / 8), field->getType()});
  }
  std::vector<Leaf> all;
  for (const Leaf &part : parts)
    for (const Leaf &leaf : leaves(part.type))
      all.push_back({part.offset + leaf.offset, leaf.type});
  return all.empty() || all.size() > most_leaves ? std::vector<Leaf>{{0, type}} : all;
}

Access &AccessReader::record(Access::Kind kind, const Stmt &at, std::string name) {
  return out_.all.emplace_back(
      Access{.kind = kind, .site = {&at, frame_}, .scope = scope_, .name = std::move(name)});
}

Access &AccessReader::record(Access::Kind kind, const Stmt &at, const Polynomial &address,
                             QualType type) {
  const SymbolId storage = symbols_.storage_of(address);
  const auto is_own = [&](SymbolId id, const Symbol &symbol) {
    return symbol.kind == Symbol::storage && out_.storages.at(id).kind != Storage::memory;
  };
  // A `carried` symbol names its variable, and holds no pointer to that.
  const auto is_closed = [](SymbolId, const Symbol &symbol) {
    return symbol.kind == Symbol::carried;
  };
  if (storage < 0 && symbols_.any(address, is_own, is_closed))
    opaque(at, "a pointer that may be to one of several variables");
  if (type.isVolatileQualified() &&
      (storage < 0 || out_.storages.at(storage).kind == Storage::memory))
    opaque(at, "volatile memory");
  Access &access = record(kind, at);
  access.storage = storage;
  access.address = address;
  access.type = type;
  access.bytes = static_cast<int>(size_of(type));
  return access;
}

Polynomial AccessReader::argument(const ParmVarDecl &parameter, int64_t offset, QualType type) {
  auto path = offset < 0 ? "" : out_.path_to(parameter.getType(), offset);
  if (!path) path = getter_at(ast_, parameter.getType(), offset);
  const bool is_pointer = offset >= 0 && type->isPointerType();
  const Polynomial symbol = symbols_.make(
      {is_pointer ? Symbol::storage : Symbol::argument, parameter.getFunctionScopeIndex(), offset,
       path ? parameter.getNameAsString() + *path : "", number_type(context_, type)});
  if (!is_pointer) return symbol;
  const LangAS space = type->getPointeeType().getAddressSpace();
  out_.storages[*symbol.symbol()] = {.kind = space == LangAS::opencl_local ? Storage::shared
                                                                           : Storage::memory,
                                     .variable = &parameter,
                                     .is_argument = true,
                                     .is_restrict = parameter.getType().isRestrictQualified(),
                                     .is_constant = space == LangAS::opencl_constant};
  return symbol;
}

Polynomial AccessReader::variable_outside(const VarDecl &variable) {
  const bool is_shared = variable.hasAttr<CUDASharedAttr>() ||
                         variable.getType().getAddressSpace() == LangAS::opencl_local;
  const bool is_dynamic = is_shared && variable.hasExternalStorage(); // all such are one
  const Polynomial at = symbols_.make(
      {Symbol::storage, is_dynamic ? 0 : reinterpret_cast<intptr_t>(variable.getCanonicalDecl()), 0,
       "outside"});
  out_.storages.try_emplace(
      *at.symbol(),
      Storage{.kind = is_shared ? Storage::shared : Storage::memory,
              .variable = &variable,
              .frame = variable.isLocalVarDecl() ? frame_ : 0,
              .is_constant = variable.hasAttr<CUDAConstantAttr>() ||
                             context_.getBaseElementType(variable.getType()).isConstQualified()});
  return at;
}

Polynomial AccessReader::load_number(const Polynomial &address, QualType type) {
  Polynomial value = memory_.read(address, cell_type(type));
  const Symbol *loaded = symbols_.only(value);
  if (loaded == nullptr || loaded->kind != Symbol::load || loaded->operands.size() > 2 ||
      loaded->operands[1] != address)
    return value;
  const Symbol *whole = symbols_.only(loaded->operands[0]);
  const auto offset = address.without(symbols_.storage_of(address)).number();
  return whole != nullptr && whole->kind == Symbol::argument && offset && type->isScalarType()
             ? argument(*out_.frames[0].function->getParamDecl(whole->number), *offset, type)
             : value;
}

AccessReader::Value AccessReader::load(const Polynomial &address, QualType type, const Stmt &at) {
  Value value;
  for (const Leaf &leaf : leaves(type)) {
    const Polynomial place = address + leaf.offset;
    if (const SymbolId storage = symbols_.storage_of(place);
        leaf.type.isVolatileQualified() && storage >= 0 &&
        out_.storages.at(storage).kind == Storage::shared)
      memory_.set_contents(storage, unknown(at, {}, {})[0]);
    value.push_back(load_number(place, leaf.type));
    record(Access::read, at, place, leaf.type).value = value.back();
  }
  return value;
}

void AccessReader::store(const Polynomial &address, QualType type, const Value &value,
                         const Stmt &at) {
  const std::vector<Leaf> parts = leaves(type);
  const Value each = parts.size() == value.size() ? value : unknown(at, type, value);
  for (const auto &[leaf, part] : llvm::zip(parts, each)) {
    const Polynomial place = address + leaf.offset;
    record(Access::write, at, place, leaf.type).value = part;
    if (symbols_.storage_of(place) >= 0)
      memory_.write(place, cell_type(leaf.type), part);
    else
      lose_track(at);
  }
}

void AccessReader::lose_track(const Stmt &at) {
  const Polynomial news = unknown(at, {}, {}, "written")[0];
  memory_.set_contents(-1, news);
  for (const auto &[id, storage] : out_.storages)
    if (storage.kind != Storage::local && !storage.is_constant) memory_.set_contents(id, news);
}

AccessReader::Value AccessReader::opaque(const Stmt &at, std::string what, QualType type) {
  record(Access::opaque, at, std::move(what));
  lose_track(at);
  return unknown(at, type, {}, by_thread);
}

// In a loop it may be another in each trip.
AccessReader::Value AccessReader::unknown(const Stmt &at, QualType type, Value sources,
                                          const char *text) {
  if (loop_ >= 0) sources.push_back(symbols_.make({Symbol::trip, loop_}));
  sources.emplace_back(frame_);
  Value value;
  for (const Leaf &leaf : leaves(type))
    value.push_back(symbols_.make({Symbol::unknown, reinterpret_cast<intptr_t>(&at), leaf.offset,
                                   text, cell_type(leaf.type), sources}));
  return value;
}

void AccessReader::note_type(const ValueDecl &declared) {
  const auto *function = dyn_cast<FunctionDecl>(&declared);
  QualType type =
      (function != nullptr ? function->getReturnType() : declared.getType()).getNonReferenceType();
  while (type->isPointerType() || type->isArrayType())
    type = QualType(type->getPointeeOrArrayElementType(), 0);
  const OtherBuilds &builds = ast_.other_builds();
  if (!type->isBuiltinType() || type->isVoidType() ||
      declared.getType()->getContainedDeducedType() != nullptr ||
      builds.type_of(declared) == Firmness::fixed)
    return;
  note_type(type, builds.type_name(declared).value_or(""),
            declared.getDeclContext() == out_.frames[0].function);
}

void AccessReader::note_type(const ExplicitCastExpr &conversion) {
  const QualType type = conversion.getTypeAsWritten();
  const SourceRange words = conversion.getTypeInfoAsWritten()->getTypeLoc().getSourceRange();
  if (const auto span = ast_.span(words);
      span && type->isBuiltinType() && !type->isVoidType() &&
      ast_.other_builds().type_of(conversion) != Firmness::fixed)
    note_type(type, ast_.text(*span), frame_ == 0);
}

void AccessReader::note_type(QualType type, const std::string &name, bool is_in_kernel) {
  const OtherBuilds &builds = ast_.other_builds();
  const auto *alias = type->getAs<TypedefType>();
  const auto *given = dyn_cast<SubstTemplateTypeParmType>(type.getTypePtr());
  // The template of a helper, or of a struct, gets its types from the kernel.
  if (given != nullptr && !is_in_kernel) return;
  if (given == nullptr && !builds.is_macro(name) &&
      (alias == nullptr || !ast_.place(alias->getDecl()->getLocation()))) {
    const bool is_computed = type->getAs<DecltypeType>() != nullptr ||
                             (alias != nullptr && alias->getDecl()->getDeclContext()->isRecord());
    if (is_computed && out_.frames[0].function->getPrimaryTemplate() != nullptr)
      out_.needs_its_types = true;
    else if (is_computed)
      out_.open_types.push_back({out_.all.size()});
    return; // or else a macro makes the whole declaration
  }
  const bool is_visible =
      given != nullptr || builds.is_macro(name) ||
      (alias != nullptr && alias->getDecl()->getDeclContext()->getRedeclContext()->Encloses(
                               out_.frames[0].function->getDeclContext()));
  out_.open_types.push_back(
      {out_.all.size(), is_visible ? name : "",
       type.getCanonicalType().getUnqualifiedType().getAsString(context_.getPrintingPolicy())});
}

} // namespace spillway
