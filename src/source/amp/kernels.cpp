// Names each kernel, and lists exactly which views and arrays its function object holds.
#include "source/amp/front_end.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>

namespace spillway::amp {
namespace {

using namespace clang;

const ClassTemplateSpecializationDecl *instance_of(QualType type, StringRef name) {
  const auto *record =
      dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return record != nullptr && record->getSpecializedTemplate()->getQualifiedNameAsString() == name
             ? record
             : nullptr;
}

int64_t number_in(const TemplateArgument &argument) {
  return argument.getAsIntegral().getSExtValue();
}

class CaptureFinder {
public:
  explicit CaptureFinder(ASTContext &context) : context_(context) {}

  void walk(QualType type, int64_t at, SourceLocation where) {
    if (const auto *window = instance_of(type, "spillway::amp::Window")) {
      add(*window, at, 0, true);
    } else if (instance_of(type, "Concurrency::array") != nullptr) {
      report(context_, where, "a kernel must capture an array by reference");
    } else if (type->isReferenceType()) {
      walk_reference(type.getNonReferenceType(), at, where);
    } else if (type->isPointerType() || type->isMemberPointerType()) {
      report(context_, where,
             "a kernel cannot capture a pointer (%0): use an array_view, and copy "
             "members into local variables")
          << type;
    } else if (const ConstantArrayType *array = context_.getAsConstantArrayType(type)) {
      const QualType element = array->getElementType();
      for (int64_t i = 0; i < array->getSExtSize() && !element->isArithmeticType(); ++i)
        walk(element, at + (i * bytes_of(element)), where);
    } else if (const CXXRecordDecl *record = type->getAsCXXRecordDecl()) {
      walk_record(*record, at, where);
    }
  }

  int64_t bytes_of(QualType type) const { return context_.getTypeSizeInChars(type).getQuantity(); }

  std::vector<CaptureDescription> found;

private:
  void walk_reference(QualType referent, int64_t at, SourceLocation where) {
    if (const auto *array = instance_of(referent, "Concurrency::array"))
      add(*array, at, bytes_of(referent), !referent.isConstQualified());
    else
      report(context_, where,
             "a kernel can capture only an array by reference, and this is %0: "
             "capture it by value")
          << referent;
  }

  void walk_record(const CXXRecordDecl &record, int64_t at, SourceLocation where) {
    if (record.isInvalidDecl()) return;
    if (record.isDynamicClass()) {
      report(context_, where, "a kernel cannot capture %0, which has virtual functions or bases")
          << &record;
      return;
    }
    const ASTRecordLayout &layout = context_.getASTRecordLayout(&record);
    for (const CXXBaseSpecifier &base : record.bases())
      walk(base.getType(),
           at + layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity(),
           where);
    for (const FieldDecl *field : record.fields())
      walk(field->getType(), at + (layout.getFieldOffset(field->getFieldIndex()) / 8),
           context_.getSourceManager().isInSystemHeader(field->getLocation())
               ? where
               : field->getLocation());
  }

  void add(const ClassTemplateSpecializationDecl &container, int64_t at, int64_t array_bytes,
           bool may_write) {
    const QualType element = container.getTemplateArgs()[0].getAsType();
    found.push_back({at, array_bytes, number_in(container.getTemplateArgs()[1]), bytes_of(element),
                     may_write && !element.isConstant(context_)});
  }

  ASTContext &context_;
};

void read_shape(QualType shape, Description &description) {
  if (const auto *untiled = instance_of(shape, "spillway::amp::Untiled")) {
    description.rank = number_in(untiled->getTemplateArgs()[0]);
    return;
  }
  const TemplateArgumentList &tiled = instance_of(shape, "spillway::amp::Tiled")->getTemplateArgs();
  description.is_tiled = true;
  for (const TemplateArgument &size : llvm::reverse(tiled[2].pack_elements()))
    description.tile.push_back(number_in(size));
  const auto *dynamic = instance_of(tiled[0].getAsType(), "Concurrency::dynamic_tiled_index");
  description.rank = dynamic != nullptr ? number_in(dynamic->getTemplateArgs()[0])
                                        : static_cast<int64_t>(description.tile.size());
}

/// The namespaces, classes and function around a lambda, or a function object's own name.
std::vector<std::string> scopes_of(const CXXRecordDecl &object) {
  std::vector<std::string> scopes;
  for (const DeclContext *scope = &object; scope != nullptr; scope = scope->getParent()) {
    const auto *named = dyn_cast<NamedDecl>(scope);
    const auto *method = dyn_cast<CXXMethodDecl>(scope);
    if (named == nullptr || (method != nullptr && method->getParent()->isLambda())) continue;
    std::string name = named->getNameAsString();
    std::erase_if(name, [](char letter) { return !llvm::isAlnum(letter) && letter != '_'; });
    if (!name.empty() && named->getDeclName()) scopes.insert(scopes.begin(), name);
  }
  return scopes;
}

/// As if it were `void scopes::line_N<numbers>()`, so that every vendor's tools show it well.
std::string mangled(std::vector<std::string> scopes, unsigned line, ArrayRef<int64_t> numbers) {
  if (scopes.empty()) scopes.emplace_back("kernel");
  scopes.push_back("line_" + std::to_string(line));
  std::string symbol = "_ZN";
  for (const std::string &scope : scopes) symbol += std::to_string(scope.size()) + scope;
  if (numbers.empty()) return symbol + "Ev";
  symbol += 'I';
  for (const int64_t number : numbers) symbol += "Li" + std::to_string(number) + "E";
  return symbol + "EEvv";
}

} // namespace

const CXXRecordDecl *function_object_of(const FunctionDecl &entry) {
  if (!entry.hasAttr<CUDAGlobalAttr>() || entry.getPrimaryTemplate() == nullptr ||
      entry.getPrimaryTemplate()->getQualifiedNameAsString() != "spillway::amp::kernel")
    return nullptr;
  const QualType type = entry.getTemplateSpecializationArgs()->get(1).getAsType();
  const auto *shifted = instance_of(type, "spillway::amp::Shifted");
  return (shifted != nullptr ? shifted->getTemplateArgs()[0].getAsType() : type)
      ->getAsCXXRecordDecl();
}

std::optional<Description> description_of(const FunctionDecl &function) {
  const auto *annotation = function.getAttr<AnnotateAttr>();
  return annotation != nullptr ? from_annotation(annotation->getAnnotation()) : std::nullopt;
}

void KernelDescriber::describe(FunctionDecl &function) {
  const CXXRecordDecl *object = function_object_of(function);
  if (object == nullptr || object->isInvalidDecl() || description_of(function)) return;
  ASTContext &context = function.getASTContext();
  const TemplateArgumentList &arguments = *function.getTemplateSpecializationArgs();
  Description description;
  read_shape(arguments[0].getAsType(), description);
  CaptureFinder captures(context);
  captures.walk(arguments[1].getAsType(), 0, object->getLocation());
  description.captures = captures.found;
  description.function_bytes = captures.bytes_of(arguments[1].getAsType());

  std::vector<std::string> scopes = scopes_of(*object);
  const unsigned line = context.getSourceManager().getPresumedLineNumber(object->getLocation());
  const std::vector<int64_t> numbers(description.tile.rbegin(), description.tile.rend());
  description.name = llvm::formatv("{0}, line {1}", llvm::join(scopes, "::"), line);
  if (const int earlier = uses_of_symbol_[mangled(scopes, line, numbers)]++; earlier > 0)
    scopes.push_back("version_" + std::to_string(earlier + 1));
  description.symbol = mangled(scopes, line, numbers);
  function.addAttr(AnnotateAttr::CreateImplicit(context, as_annotation(description), nullptr, 0));
}

} // namespace spillway::amp
