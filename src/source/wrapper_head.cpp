// What a function beside a kernel needs in order to take a wrapper's parameters, and to call it.
#include "source/wrapper_head.h"

#include "source/other_builds.h"
#include "source/wrapper_body.h"
#include "support/require.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>

namespace spillway {
namespace {

using namespace clang;

LaunchWrapper extended_launch() {
  return {.name = "cudaLaunchKernelEx",
          .result = "cudaError_t",
          .inputs = {{"const cudaLaunchConfig_t *", "config", "cudaLaunchConfig_t", true}},
          .kernel_position = 1,
          .grid = {0, "gridDim"},
          .block = {0, "blockDim"},
          .shared = LaunchWrapper::Part{0, "dynamicSmemBytes"},
          .takes_attributes = true};
}

/// Whether `file` is `header` or includes it, if only through others, in every build.
bool includes(const Ast &ast, const fs::path &file, const fs::path &header,
              std::set<fs::path> &seen) {
  if (file == header) return true;
  if (!seen.insert(file).second) return false;
  for (const Directive &one : ast.other_builds().file(file).directives)
    for (const auto &[path, text] : ast.texts)
      if (one.name == "include" && one.branch < 0 && !one.words.empty() &&
          llvm::any_of(
              one.words,
              [&](const spillway::Token &word) {
                return word.text.ends_with(path.filename().string() + '"') ||
                       word.text == path.stem().string();
              }) &&
          includes(ast, path, header, seen))
        return true;
  return false;
}

class HeadReader {
public:
  HeadReader(const Ast &ast, const FunctionDecl &wrapper, const FunctionDecl &kernel)
      : ast_(ast), wrapper_(wrapper), kernel_(kernel) {}

  LaunchWrapper read(size_t kernel_position) const {
    require(!isa<CXXMethodDecl>(wrapper_), "is a member of a class");
    require(wrapper_.hasBody() && ast_.token(wrapper_.getLocation()),
            "is not defined in the project's own files");
    require(is_alone(), "has overloads, or another definition");
    LaunchWrapper read{.name = name_of(wrapper_),
                       .result = result(),
                       .kernel_position = kernel_position,
                       .end = later_end()};
    for (const auto &[index, parameter] : llvm::enumerate(wrapper_.parameters().drop_back()))
      if (index != kernel_position) read.inputs.push_back(input(*parameter));
    read_wrapper_body(ast_, wrapper_, read);
    read_type(read, read.grid);
    read_type(read, read.block);
    return read;
  }

private:
  /// With arguments of other types, a call could reach another.
  bool is_alone() const {
    const OtherBuilds &builds = ast_.other_builds();
    const auto whole = builds.text_around(wrapper_.getSourceRange());
    const Span name = *ast_.token(wrapper_.getLocation());
    const auto body = ast_.place(wrapper_.getBody()->getBeginLoc());
    return whole && body && builds.is_declared_alike(wrapper_, *whole) &&
           builds.doubt({name.file, name.begin, body->begin}).empty() &&
           llvm::all_of(builds.functions_named(wrapper_.getNameAsString()),
                        [&](const FunctionDecl *other) {
                          return other->getCanonicalDecl() == wrapper_.getCanonicalDecl() ||
                                 !other->getDeclContext()->Equals(wrapper_.getDeclContext());
                        });
  }

  std::optional<Span> later_end() const {
    const SourceManager &sources = ast_.context.getSourceManager();
    const auto home = ast_.place(kernel_.getLocation());
    const auto end = ast_.token(wrapper_.getEndLoc());
    require(home && end && !ast_.may_be_left_out(wrapper_.getLocation(), kernel_.getLocation()),
            "is not in every build that has the kernel");
    if (sources.isBeforeInTranslationUnit(wrapper_.getLocation(), kernel_.getLocation())) {
      std::set<fs::path> seen;
      require(sources.isInMainFile(kernel_.getLocation()) ||
                  includes(ast_, home->file, end->file, seen),
              "is not in a file that the kernel's header includes");
      return std::nullopt;
    }
    require(end->file == home->file &&
                wrapper_.getLexicalDeclContext()->Equals(kernel_.getLexicalDeclContext()) &&
                !ast_.may_be_left_out(kernel_.getLocation(), wrapper_.getLocation()),
            "comes after the kernel, in another file, namespace or `#if`");
    return end->after();
  }

  bool needs_scope(const NamedDecl &declared) const {
    return !declared.getDeclContext()->getRedeclContext()->Encloses(kernel_.getDeclContext());
  }

  std::string name_of(const NamedDecl &declared) const {
    return needs_scope(declared)
               ? replaced(declared.getQualifiedNameAsString(), "(anonymous namespace)::", "")
               : declared.getNameAsString();
  }

  /// As it is written, since a macro or a typedef may differ under HIP, but with its namespace.
  std::string name_of(TypeLoc type) const {
    while (type.getNextTypeLoc()) type = type.getNextTypeLoc();
    const auto words = ast_.span(type.getSourceRange());
    require(words && !type.getType()->isDependentType() &&
                type.getType()->getContainedDeducedType() == nullptr,
            "has a configuration or a result whose type is deduced");
    const auto *alias = dyn_cast<TypedefType>(type.getTypePtr());
    const NamedDecl *declared =
        alias != nullptr ? cast<NamedDecl>(alias->getDecl()) : type.getType()->getAsTagDecl();
    if (declared == nullptr || !needs_scope(*declared) || type.getBeginLoc().isMacroID())
      return ast_.text(*words);
    require(!isa<ClassTemplateSpecializationDecl>(declared), "takes a template's instantiation");
    return name_of(*declared);
  }

  std::string result() const {
    const TypeLoc type = wrapper_.getFunctionTypeLoc().getReturnLoc();
    require(type.getType()->isVoidType() || type.getType()->isIntegralOrEnumerationType(),
            "returns something other than a status");
    return name_of(type);
  }

  LaunchWrapper::Input input(const ParmVarDecl &parameter) const {
    const QualType type = parameter.getType();
    const bool is_pointer = isa<PointerType>(type.getTypePtr());
    const bool is_indirect = is_pointer || isa<LValueReferenceType>(type.getTypePtr());
    const QualType target = is_indirect ? type->getPointeeType() : type;
    require(!parameter.getName().empty() && !parameter.hasDefaultArg() &&
                !type->isRValueReferenceType() && !isa<DecayedType>(type.getTypePtr()) &&
                !isa<PointerType, ParenType>(target.getTypePtr()),
            "has a parameter that a function beside the kernel could not pass on");
    const std::string name = name_of(parameter.getTypeSourceInfo()->getTypeLoc());
    const bool is_plain =
        target->isRecordType() && !target->isUnionType() && !copying_may_run_code(ast_, target);
    require(is_indirect || is_plain || !target->isRecordType(), "takes an object by value");
    return {.type = fmt::format("{}{} {}", is_indirect && target.isConstQualified() ? "const " : "",
                                name,
                                is_pointer    ? "*"
                                : is_indirect ? "&"
                                              : ""),
            .name = parameter.getNameAsString(),
            .object = is_plain ? name : "",
            .is_pointer = is_pointer};
  }

  /// The patch must be able to give it another value.
  void read_type(const LaunchWrapper &read, LaunchWrapper::Part &part) const {
    const DeclaratorDecl *declared =
        wrapper_.getParamDecl(part.input + (part.input >= read.kernel_position ? 1 : 0));
    if (!part.member.empty()) {
      require(!read.inputs[part.input].object.empty(), "has a configuration that cannot be copied");
      require(is_read_only(declared->getType()),
              "may write to its configuration, of which a second kernel gets a copy");
      declared = field(*declared, part.member);
    }
    const QualType type = declared->getType().getNonReferenceType();
    const RecordDecl *record = type->getAsRecordDecl();
    if (record != nullptr && record->getName() == "dim3") return;
    require(type->isIntegerType() && ast_.context.getTypeSize(type) >= 32,
            "has a grid or a block that is no `dim3` and no `int`");
    part.integer = name_of(declared->getTypeSourceInfo()->getTypeLoc());
  }

  /// Nothing that is done with it reaches the caller's object.
  static bool is_read_only(QualType type) {
    if (!type->isPointerOrReferenceType()) return true;
    const CXXRecordDecl *record = type->getPointeeCXXRecordDecl();
    return type->getPointeeType().isConstQualified() && record != nullptr &&
           !record->hasMutableFields();
  }

  static const FieldDecl *field(const DeclaratorDecl &object, const std::string &name) {
    const QualType type = object.getType().getNonReferenceType();
    for (const FieldDecl *one :
         (type->isPointerType() ? type->getPointeeType() : type)->getAsRecordDecl()->fields())
      if (one->getName() == name && one->getAccess() == AS_public && !one->isBitField() &&
          !one->getType().isConstQualified() && !one->getType()->isReferenceType())
        return one;
    throw Refusal("has a configuration whose `{}` cannot be assigned", name);
  }

  const Ast &ast_;
  const FunctionDecl &wrapper_;
  const FunctionDecl &kernel_;
};

} // namespace

bool may_be_wrapper(const FunctionDecl &callee, size_t kernel_position) {
  const ArrayRef<ParmVarDecl *> parameters = written_definition(callee).parameters();
  return kernel_position + 1 < parameters.size() && parameters.back()->isParameterPack();
}

LaunchWrapper read_wrapper(const Ast &ast, const FunctionDecl &callee, size_t kernel_position,
                           const FunctionDecl &kernel) {
  const FunctionDecl &wrapper = written_definition(callee);
  if (!ast.place(wrapper.getLocation()) && wrapper.getNameAsString() == "cudaLaunchKernelEx")
    return extended_launch();
  return HeadReader(ast, wrapper, kernel).read(kernel_position);
}

} // namespace spillway
