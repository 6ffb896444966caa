#include "machine/symbol.h"
#include "source/amp/front_end.h"
#include "source/budget_pragmas.h"
#include "source/lambda_reader.h"
#include "source/launch_survey.h"
#include "source/preamble.h"
#include "source/syntax.h"
#include "source/tokens.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Mangle.h>
#include <clang/Frontend/ASTUnit.h>
#include <clang/Tooling/Tooling.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

class ErrorLog : public DiagnosticConsumer {
public:
  struct Entry {
    SourceLocation location;
    std::string message;
  };

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override {
    if (level < DiagnosticsEngine::Error) return;
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    std::string place;
    if (diagnostic.getLocation().isValid()) {
      const PresumedLoc where =
          diagnostic.getSourceManager().getPresumedLoc(diagnostic.getLocation());
      place = fmt::format("{}:{}: ", display_path(where.getFilename()), where.getLine());
    }
    entries.push_back({diagnostic.getLocation(), place + text.c_str()});
  }

  std::vector<Entry> entries;
};

/// One pass over the user's declarations.
class Survey : public ConstDynamicRecursiveASTVisitor {
public:
  explicit Survey(const Ast &ast) : ast_(ast) { ShouldVisitTemplateInstantiations = true; }

  bool TraverseDecl(const Decl *declaration) override {
    const bool foreign = declaration != nullptr && !ast_.place(declaration->getLocation());
    return foreign || ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitFunctionDecl(const FunctionDecl *function) override {
    if (is_kernel(function) && function->doesThisDeclarationHaveABody() &&
        !function->isDependentContext() && !contains(kernels, function))
      kernels.push_back(function);
    return true;
  }

  std::vector<const FunctionDecl *> kernels;

private:
  const Ast &ast_;
};

/// Whether the body means the same in a function of its own, in the code that was left out too.
bool body_bears_moving(const Ast &ast, const SourceKernel &kernel) {
  const std::string body = ast.text(kernel.body);
  for (const Parameter &one : kernel.parameters) // it would name a reference
    if (one.uncopied && !match(("decltype[ (]+" + one.name + " *\\)").c_str(), body).empty())
      return false;
  const std::vector<Branch> branches = branches_of(body);
  const bool opencl = ast.context.getLangOpts().OpenCL;
  return std::ranges::none_of(tokenize(body), [&](const Token &token) {
    if (contains(std::array{"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"}, token.text))
      return true;
    // Only a kernel may declare such variables, and those that move to it become pointers.
    const bool is_about_locals =
        contains(std::array{"__local", "local", "__constant", "constant"}, token.text) ||
        (token.text == "sizeof" && !kernel.locals.empty()) ||
        std::ranges::any_of(kernel.locals, [&](const LocalVariable &local) {
          return !local.is_array && local.name == token.text;
        });
    return opencl && is_about_locals && std::ranges::any_of(branches, [&](const Branch &branch) {
             return branch.holds(token.offset);
           });
  });
}

std::string error_in(const Ast &ast, const ErrorLog &errors, const FunctionDecl &function) {
  const SourceManager &sources = ast.context.getSourceManager();
  const CharSourceRange range =
      sources.getExpansionRange(written_definition(function).getSourceRange());
  for (const auto &[location, message] : errors.entries)
    if (location.isValid() &&
        sources.isPointWithin(sources.getExpansionLoc(location), range.getBegin(), range.getEnd()))
      return message;
  if (!function.isInvalidDecl()) return "";
  return errors.entries.empty() ? "its declaration is invalid" : errors.entries.front().message;
}

std::string symbol_of(MangleContext &mangler, const FunctionDecl &function) {
  if (!mangler.shouldMangleDeclName(&function) || !function.hasAttr<CUDAGlobalAttr>())
    return function.getNameAsString();
  std::string symbol;
  llvm::raw_string_ostream out(symbol);
  mangler.mangleName(GlobalDecl(&function, KernelReferenceKind::Kernel), out);
  return symbol;
}

/// None where Clang has errors in it.
std::shared_ptr<const KernelLambda> lambda_of(Syntax &syntax, const ErrorLog &errors,
                                              const FunctionDecl &function,
                                              const SourceKernel &kernel, Detail detail) {
  const auto lambda = read_kernel_lambda(syntax.ast, function, kernel,
                                         detail != Detail::kernels ? &syntax.reader : nullptr);
  const auto is_in_it = [&](const ErrorLog::Entry &error) {
    const auto place = error.location.isValid() ? syntax.ast.place(error.location) : std::nullopt;
    return place && lambda->body && lambda->body->holds(*place);
  };
  return lambda != nullptr && std::ranges::none_of(errors.entries, is_in_it) ? lambda : nullptr;
}

/// The instantiations of libraries' kernels that run a lambda or a functor of the user's.
void add_library_kernels(ASTUnit &unit, Syntax &syntax, const ErrorLog &errors,
                         MangleContext &mangler, Detail detail, SourceModel &model) {
  for (const Decl *declared : llvm::make_range(unit.top_level_begin(), unit.top_level_end())) {
    const auto *function = dyn_cast<FunctionDecl>(declared);
    if (function == nullptr || !function->hasAttr<CUDAGlobalAttr>() || function->isInvalidDecl() ||
        !function->isTemplateInstantiation() || !function->hasBody() ||
        syntax.ast.place(function->getLocation()) || amp::description_of(*function))
      continue;
    SourceKernel kernel{.symbol = symbol_of(mangler, *function),
                        .identifier = function->getNameAsString()};
    read_kernel_head(syntax.ast, *function, kernel);
    kernel.lambda = lambda_of(syntax, errors, *function, kernel, detail);
    if (kernel.lambda == nullptr || !syntax.kernels.emplace(kernel.symbol, function).second)
      continue;
    kernel.routine = kernel.lambda->routine;
    kernel.callbacks = syntax.reader.callbacks_of(*function);
    model.kernels.push_back(std::move(kernel));
  }
}

/// CUB and Thrust name a namespace after the architectures that nvcc builds for.
std::string without_library_version(const std::string &symbol) {
  for (std::string name = name_of(symbol);;) {
    const auto found = match("(THRUST|CUB|_V)_[0-9]+_[A-Za-z0-9_]*::", name);
    if (found.empty()) return name;
    name.erase(found[0].data() - name.data(), found[0].size());
  }
}

/// A lambda's name holds the parameters of the function around it, in which the two compilers
/// spell packs and dependent types differently.
std::string without_parameter_lists(const std::string &symbol) {
  std::string name;
  int depth = 0;
  for (const char letter : without_library_version(symbol)) {
    depth += letter == '(' ? 1 : 0;
    if (depth == 0) name += letter;
    depth -= letter == ')' ? 1 : 0;
  }
  return name;
}

} // namespace

const SourceKernel *SourceModel::find(const std::string &symbol) const {
  if (std::ranges::count(kernels, symbol, &SourceKernel::symbol) == 1)
    return &*std::ranges::find(kernels, symbol, &SourceKernel::symbol);
  // Clang and nvcc may mangle one parameter type in two ways; then a unique name must do.
  for (const auto key : {signature_of, name_of, without_library_version, without_parameter_lists}) {
    const auto same = [&, wanted = key(symbol)](const SourceKernel &k) {
      return key(k.symbol) == wanted;
    };
    if (std::ranges::count_if(kernels, same) == 1) return &*std::ranges::find_if(kernels, same);
  }
  return nullptr;
}

SourceKernel SourceModel::kernel(const std::string &symbol) const {
  if (const SourceKernel *known = find(symbol)) return *known;
  return find_unparsed_kernel(
      texts, symbol, first_error.empty() ? "Clang's preprocessor leaves it out" : first_error);
}

SourceModel parse_source(const fs::path &file, const std::string &code,
                         const Strings &clang_arguments, Detail detail) {
  amp::register_front_end();
  const auto parsed = std::make_shared<std::pair<ErrorLog, std::unique_ptr<ASTUnit>>>();
  auto &[errors, unit] = *parsed;
  unit = tooling::buildASTFromCodeWithArgs(code, clang_arguments, file.string(), "/usr/bin/clang",
                                           std::make_shared<PCHContainerOperations>(),
                                           tooling::getClangStripDependencyFileAdjuster(), {},
                                           &errors);
  SourceModel model{.first_error = errors.entries.empty() ? "" : errors.entries.front().message};
  if (unit == nullptr) return model;

  const auto syntax = std::make_shared<Syntax>(parsed, unit->getASTContext(), detail);
  const Ast &ast = syntax->ast;
  Survey survey(ast);
  std::vector<Decl *> users;
  llvm::copy_if(ast.own_declarations(), std::back_inserter(users), [&](const Decl *declared) {
    return ast.place(declared->getLocation()).has_value();
  });
  ast.context.setTraversalScope(users); // or the first `getParents` would read every header
  for (const Decl *declared : users) survey.TraverseDecl(declared);
  const LaunchSurvey launches(ast, users);
  const std::unique_ptr<MangleContext> mangler(ast.context.createMangleContext());
  OutlineReader &outline = syntax->reader;
  for (const FunctionDecl *function : survey.kernels) {
    if (!error_in(ast, errors, *function).empty()) {
      const std::string symbol =
          function->isInvalidDecl() ? function->getNameAsString() : symbol_of(*mangler, *function);
      model.kernels.push_back(
          find_unparsed_kernel(ast.texts, symbol, error_in(ast, errors, *function)));
      continue;
    }
    const FunctionDecl &definition = written_definition(*function);
    SourceKernel kernel{.symbol = symbol_of(*mangler, *function),
                        .identifier = function->getNameAsString(),
                        .name = ast.token(definition.getLocation())};
    for (const FunctionDecl *declared : definition.redecls())
      if (const auto place = ast.place(declared->getLocation())) kernel.places.push_back(*place);
    read_kernel_head(ast, *function, kernel);
    read_kernel_body(ast, *function, kernel);
    kernel.can_move_body = kernel.can_move_body && body_bears_moving(ast, kernel);
    if (detail != Detail::kernels) kernel.routine = outline.routine_for(*function);
    kernel.lambda = lambda_of(*syntax, errors, *function, kernel, detail);
    syntax->kernels[kernel.symbol] = function;
    launches.read(*function, kernel);
    model.kernels.push_back(std::move(kernel));
  }
  add_library_kernels(*unit, *syntax, errors, *mangler, detail, model);
  for (auto &[kernel, function] : find_amp_kernels(ast)) {
    kernel.parse_error = error_in(ast, errors, *function);
    if (kernel.parse_error.empty()) read_kernel_body(ast, *function, kernel);
    if (kernel.parse_error.empty() && detail != Detail::kernels)
      kernel.routine = outline.routine_for(*function);
    model.kernels.push_back(std::move(kernel));
  }
  model.outline = std::move(outline.routines);
  model.texts = ast.texts;
  if (detail == Detail::outline_and_pragmas)
    model.pragmas = read_budget_pragmas(ast, unit->getPreprocessor());
  if (detail == Detail::outline_and_syntax) {
    model.syntax = syntax;
    model.opening_includes = opening_includes(ast);
  }
  return model;
}

} // namespace spillway
