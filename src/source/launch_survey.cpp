#include "source/launch_survey.h"

#include "source/kernel_uses.h"
#include "source/launch_site.h"
#include "source/other_builds.h"
#include "source/wrapper_head.h"
#include "source/written_call.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

namespace spillway {

using namespace clang;

struct LaunchSurvey::Found {
  using Place = std::pair<fs::path, size_t>;
  /// A kernel's name in code that is compiled, and the call that it is the callee or an argument
  /// of.
  struct Reference {
    const DeclRefExpr *name = nullptr;
    const CallExpr *call = nullptr;
    std::optional<size_t> position;
  };
  /// One that is read once for all instantiations.
  struct Use {
    const Decl *instance = nullptr;
    Place name;
    Span place;
    std::optional<LaunchSite> site;
    OtherUse other; ///< if it is not edited
  };

  std::map<const FunctionDecl *, std::vector<Reference>> references; ///< by written definition
  std::map<const FunctionDecl *, std::vector<Use>> uses;
  std::set<Place> other_names; ///< known to mean something other than a kernel
  std::set<Place> dormant;     ///< in a template's text, which runs only as its instantiations
  std::vector<const StringLiteral *> stringified;
};

namespace {

using Found = LaunchSurvey::Found;

/// In `k`, `&k` and `(void *)k`.
const DeclRefExpr *kernel_in(const Expr &expression) {
  const Expr *bare = expression.IgnoreParenCasts();
  if (const auto *address = dyn_cast<UnaryOperator>(bare);
      address != nullptr && address->getOpcode() == UO_AddrOf)
    return kernel_in(*address->getSubExpr());
  const auto *name = dyn_cast<DeclRefExpr>(bare);
  return name != nullptr && is_kernel(name->getDecl()) ? name : nullptr;
}

class Finder : public ConstDynamicRecursiveASTVisitor {
public:
  Finder(const Ast &ast, Found &found) : ast_(ast), found_(found) {
    ShouldVisitTemplateInstantiations = true;
  }

  bool TraverseDecl(const Decl *declaration) override {
    const bool foreign = declaration != nullptr && !ast_.place(declaration->getLocation());
    return foreign || ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitLambdaExpr(const LambdaExpr *lambda) override {
    if (const FunctionTemplateDecl *generic = lambda->getDependentCallOperator())
      for (const FunctionDecl *instance : generic->specializations())
        TraverseStmt(instance->getBody());
    return true;
  }

  bool VisitCallExpr(const CallExpr *call) override {
    note_part(*call->getCallee(), *call, std::nullopt);
    for (const auto &[position, argument] : llvm::enumerate(call->arguments()))
      note_part(*argument, *call, position);
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *use) override {
    if (is_kernel(use->getDecl()) && seen_.insert(use).second) add({use});
    return note_name(use->getDecl(), use->getLocation());
  }
  bool VisitUnresolvedLookupExpr(const UnresolvedLookupExpr *use) override {
    note(found_.dormant, use->getNameLoc());
    return true;
  }
  bool VisitNamedDecl(const NamedDecl *declared) override {
    return note_name(declared, declared->getLocation());
  }
  bool VisitMemberExpr(const MemberExpr *use) override {
    return note_name(use->getMemberDecl(), use->getMemberLoc());
  }

  bool VisitStringLiteral(const StringLiteral *literal) override {
    const SourceManager &sources = ast_.context.getSourceManager();
    if (std::any_of(literal->tokloc_begin(), literal->tokloc_end(), [&](SourceLocation part) {
          return sources.isWrittenInScratchSpace(sources.getSpellingLoc(part));
        }))
      found_.stringified.push_back(literal);
    return true;
  }

private:
  void note_part(const Expr &part, const CallExpr &call, std::optional<size_t> position) {
    const DeclRefExpr *name = kernel_in(part);
    if (name == nullptr) return;
    seen_.insert(name);
    if (call.isInstantiationDependent() && !call.containsErrors())
      note(found_.dormant, name->getLocation());
    else
      add({name, &call, position});
  }

  void add(const Found::Reference &reference) {
    found_.references[&written_definition(*cast<FunctionDecl>(reference.name->getDecl()))]
        .push_back(reference);
  }

  bool note_name(const NamedDecl *meant, SourceLocation location) {
    if (!is_kernel(meant)) note(found_.other_names, location);
    return true;
  }

  void note(std::set<Found::Place> &places, SourceLocation location) const {
    if (const auto place = written_token(ast_, location)) places.emplace(place->file, place->begin);
  }

  const Ast &ast_;
  Found &found_;
  std::set<const DeclRefExpr *> seen_;
};

/// What a function does with a kernel, such as the user's own `allow_shared(k, bytes)`.
OtherUse::Kind use_by(const Ast &ast, const FunctionDecl &callee, size_t position) {
  const FunctionDecl &helper = written_definition(callee);
  const auto body = helper.hasBody() ? ast.span(helper.getBody()->getSourceRange()) : std::nullopt;
  if (!body || position >= helper.getNumParams()) return spillway::use_by(callee.getNameAsString());
  std::set<OtherUse::Kind> kinds;
  for (const OtherUse &use :
       uses_in(body->file, ast.text(*body), helper.getParamDecl(position)->getNameAsString()))
    if (use.kind != OtherUse::harmless) kinds.insert(use.kind);
  if (kinds.empty()) return OtherUse::harmless;
  return kinds.size() == 1 && *kinds.begin() < OtherUse::launch ? *kinds.begin()
                                                                : OtherUse::address;
}

OtherUse other_use(const Ast &ast, const Found::Reference &reference, const Span &place) {
  if (reference.name->isNonOdrUse() == NOUR_Unevaluated) return {};
  const FunctionDecl *callee =
      reference.call != nullptr && reference.position ? reference.call->getDirectCallee() : nullptr;
  if (callee == nullptr)
    return {OtherUse::address, fmt::format("{} takes its address", place_text(place)), true};
  const OtherUse::Kind kind = use_by(ast, *callee, *reference.position);
  const std::string name = callee->getNameAsString();
  if (kind != OtherUse::launch)
    return {kind, fmt::format("{} gives it to `{}`", place_text(place), name),
            kind == OtherUse::address};
  return {kind,
          fmt::format("the launch at {} goes through `{}`, {}", place_text(place), name,
                      name.find("Cooperative") != name.npos
                          ? "whose grid must fit the kernel's own occupancy"
                          : "which takes its arguments as untyped pointers"),
          true};
}

/// The program might print the text that an edit changes. A status is quoted only if it is an
/// error.
bool is_quoted(const Ast &ast, const Found &found, const LaunchSite &site, const Expr &call) {
  const SourceManager &sources = ast.context.getSourceManager();
  return site.setting != LaunchSite::in_code && call.getType()->isVoidType() &&
         llvm::any_of(found.stringified, [&](const StringLiteral *literal) {
           return sources.getExpansionLoc(literal->getEndLoc()) ==
                      sources.getExpansionLoc(call.getEndLoc()) &&
                  mentions(literal->getBytes().str(), ast.text(site.name));
         });
}

Found::Use read_reference(const Ast &ast, const Found &found, const Found::Reference &reference) {
  const auto &[name, call, position] = reference;
  const auto written = written_token(ast, name->getLocation());
  Found::Use use{.instance = name->getDecl()->getCanonicalDecl(),
                 .place = written.value_or(ast.place(name->getLocation()).value_or(Span{}))};
  use.name = {use.place.file, use.place.begin};
  const auto *launch = dyn_cast_or_null<CUDAKernelCallExpr>(call);
  if (launch != nullptr && !position && !call->containsErrors())
    use.site = read_launch_site(ast, *launch, *name);
  else if (launch == nullptr && position && call->getDirectCallee() != nullptr &&
           !isa<CXXOperatorCallExpr>(call) && !call->containsErrors() &&
           may_be_wrapper(*call->getDirectCallee(), *position))
    use.site = read_wrapped_site(ast, *call, *name, *position);
  else
    use.other = other_use(ast, reference, use.place);
  // A wrapper may set the kernel's attributes too.
  if (use.site) use.other.kind = launch != nullptr ? OtherUse::launch : OtherUse::address;
  if (use.site && use.site->editable() && is_quoted(ast, found, *use.site, *call))
    use.site->obstacle = "is also made into a string by a macro";
  return use;
}

/// A site in a template or a macro is met once for each expansion; what they agree on is kept.
void merge(LaunchSite &site, const LaunchSite &again) {
  if (site.block != again.block) site.block.reset();
  if (site.shared_bytes != again.shared_bytes) site.shared_bytes.reset();
  site.most_threads = std::max(site.most_threads, again.most_threads);
  site.asks_for_shared |= again.asks_for_shared;
  if (again.ordered_until) site.ordered_until = again.ordered_until;
  if (site.editable()) site.obstacle = again.obstacle;
  if (site.editable() && (site.call != again.call || site.configuration != again.configuration))
    site.obstacle = "has parts that a macro may add to";
}

std::string form_of(const LaunchSite &site) {
  return site.wrapper != nullptr ? site.wrapper->name : "<<<...>>>";
}

/// One function chooses the kernel, so it serves only the form that most sites have.
void keep_one_form(std::vector<LaunchSite> &sites) {
  std::map<std::string, int> counts;
  for (const LaunchSite &site : sites) counts[form_of(site)] += site.editable() ? 1 : 0;
  const auto most = std::ranges::max_element(counts, {}, [](auto &one) { return one.second; });
  for (LaunchSite &site : sites)
    if (site.editable() && form_of(site) != most->first)
      site.obstacle = fmt::format("has another form than those with `{}`", most->first);
}

/// Returns the place in `sites` of each name that is launched.
std::map<Found::Place, size_t> collect_sites(const std::vector<Found::Use> &uses,
                                             std::vector<LaunchSite> &sites) {
  std::map<Found::Place, size_t> numbers;
  for (const Found::Use &use : uses) {
    if (!use.site) continue;
    if (const auto [known, is_new] = numbers.emplace(use.name, sites.size()); is_new)
      sites.push_back(*use.site);
    else
      merge(sites[known->second], *use.site);
  }
  // A macro may also use its argument in another way, for which the name must stay.
  for (const Found::Use &use : uses)
    if (!use.site && numbers.contains(use.name))
      sites[numbers.at(use.name)].obstacle = "is put together by a macro";
  keep_one_form(sites);
  return numbers;
}

/// Tokens show the uses in code that is off, in macros that are not used, and in code with errors.
void add_unparsed_uses(const Ast &ast, const Found &found, const SourceKernel &kernel,
                       std::set<Found::Place> known, KernelUses &uses) {
  for (const Span &place : kernel.places) known.emplace(place.file, place.begin);
  for (const auto &[file, text] : ast.texts) {
    if (text.find(kernel.identifier) == text.npos) continue;
    const std::vector<spillway::Token> tokens = tokenize(text);
    for (const auto &[index, token] : llvm::enumerate(tokens)) {
      if (token.text != kernel.identifier) continue;
      const Found::Place place{file, token.offset};
      if (known.contains(place) || found.other_names.contains(place)) continue;
      OtherUse &use = uses.others.emplace_back(read_use(file, text, tokens, index));
      const auto call = enclosing_call(tokens, index);
      const bool is_dormant = found.dormant.contains(place);
      if (use.kind == OtherUse::address && !is_dormant && call &&
          ast.other_builds().is_macro(tokens[*call].text))
        use.kind = OtherUse::declaration; // for all that is known of the macro
      use.may_run &= !is_dormant && !token.in_directive &&
                     ast.other_builds().file(file).branch_at(token.offset) < 0;
    }
  }
}

} // namespace

LaunchSurvey::LaunchSurvey(const Ast &ast, ArrayRef<Decl *> declarations)
    : ast_(ast), found_(std::make_shared<Found>()) {
  Finder finder(ast, *found_);
  for (const Decl *declared : declarations) finder.TraverseDecl(declared);
  for (const auto &[definition, references] : found_->references)
    for (const Found::Reference &reference : references)
      found_->uses[definition].push_back(read_reference(ast, *found_, reference));
}

void LaunchSurvey::read(const FunctionDecl &function, SourceKernel &kernel) const {
  const std::vector<Found::Use> &all = found_->uses[&written_definition(function)];
  const std::map<Found::Place, size_t> numbers = collect_sites(all, kernel.sites);
  KernelUses uses;
  std::set<Found::Place> known;
  for (const Found::Use &use : all) {
    known.insert(use.name);
    const bool is_own = use.instance == function.getCanonicalDecl();
    if (is_own && use.site)
      kernel.launches.push_back({use.site->block, use.site->shared_bytes, use.site->asks_for_shared,
                                 use.site->width_argument});
    const LaunchSite *site = use.site ? &kernel.sites[numbers.at(use.name)] : nullptr;
    if (site != nullptr && site->editable()) {
      uses.has_editable_launch |= is_own;
      continue;
    }
    OtherUse other = use.other;
    if (site != nullptr)
      other = {use.other.kind,
               fmt::format("the launch at {} {}", place_text(use.place), site->obstacle), true,
               use.site->block};
    other.may_run &= is_own;
    uses.others.push_back(other);
  }
  add_unparsed_uses(ast_, *found_, kernel, std::move(known), uses);
  kernel.uses = std::make_shared<const KernelUses>(std::move(uses));
}

} // namespace spillway
