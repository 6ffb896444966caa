// Indices of 64 bits are worked out in 32, for launches in which none of them can get larger:
//
//   Index i = (Index)blockIdx.x * blockDim.x + threadIdx.x;
//
// The general kernel has `size_t` for `Index`, and the special one `int`.
#include "moves/restructure/magnitude.h"
#include "source/effects.h"
#include "source/other_builds.h"

#include <clang/AST/ExprCXX.h>

namespace spillway {
namespace {

using namespace clang;

class IndexNarrower {
public:
  explicit IndexNarrower(Restructuring &kernel)
      : kernel_(kernel), accesses_(kernel.accesses), context_(kernel.ast.context),
        magnitudes_(kernel), function_(*accesses_.frames[0].function) {
    for (const ParmVarDecl *parameter : function_.parameters()) note(*parameter, {parameter});
    each_node(function_.getBody(), [&](const Stmt &node) {
      if (const auto *declaration = dyn_cast<DeclStmt>(&node))
        for (const Decl *declared : declaration->decls())
          if (const auto *variable = dyn_cast<VarDecl>(declared))
            note(*variable, {declaration->decl_begin(), declaration->decl_end()});
      if (const auto *conversion = dyn_cast<ExplicitCastExpr>(&node);
          conversion != nullptr && is_wide(conversion->getType()))
        if (const auto span = type_span(conversion->getTypeInfoAsWritten()))
          words_[conversion] = *span;
    });
    while (!is_proven()) continue;
  }

  /// Narrowed operations; storing alone gains nothing.
  size_t count() const { return operations_; }

  void write() {
    require(operations_ > 0, "no index of 64 bits is left");
    require(!kernel_.request.map || !kernel_.request.adds_threads,
            "a team's loops take larger steps");
    std::map<std::string, std::string> names;
    std::vector<std::pair<const void *, Span>> in_order(words_.begin(), words_.end());
    std::ranges::sort(in_order, {}, [](const auto &one) { return one.second.begin; });
    for (const auto &[owner, span] : in_order) {
      const auto [known, is_new] = names.try_emplace(kernel_.ast.text(span));
      if (is_new) {
        known->second = kernel_.fresh("Index");
        kernel_.request.template_parameters.push_back(
            {"typename " + known->second, known->first, "int"});
        kernel_.scaffolding.push_back(fmt::format("typedef int {};", known->second));
      }
      if (parameters_.contains(owner))
        kernel_.request.retyping.push_back({kernel_.in_original(span), known->second});
      else
        append_new(kernel_.edits, {{span, known->second}});
    }
    kernel_.test_types({0, accesses_.all.size()});
    magnitudes_.test(values_, roomy_int);
    kernel_.request.advantages.emplace_back("32-bit indices");
  }

private:
  enum Width { narrow_signed, narrow_unsigned, wide };

  bool is_wide(QualType type) const {
    return type->isBuiltinType() && type->isIntegerType() && context_.getTypeSize(type) == 64;
  }

  std::optional<Span> type_span(const TypeSourceInfo *written) const {
    const auto span =
        written != nullptr
            ? kernel_.ast.span(written->getTypeLoc().getUnqualifiedLoc().getSourceRange())
            : std::nullopt;
    const std::string text = span ? kernel_.ast.text(*span) : "";
    const auto *alias = written != nullptr ? written->getType()->getAs<TypedefType>() : nullptr;
    return span && written->getTypeLoc().getBeginLoc().isFileID() && !mentions(text, "const") &&
                   !mentions(text, "auto") &&
                   (alias == nullptr || !alias->getDecl()->getDeclContext()->isFunctionOrMethod())
               ? span
               : std::nullopt;
  }

  /// Those of one declaration share their type's words.
  void note(const VarDecl &variable, const std::vector<const Decl *> &siblings) {
    if (!is_wide(variable.getType())) return;
    require(variable.getType()->getContainedDeducedType() == nullptr,
            "it has an `auto` variable of 64 bits");
    const auto span = type_span(variable.getTypeSourceInfo());
    if (!span || !llvm::all_of(siblings, [&](const Decl *one) {
          return isa<VarDecl>(one) && is_threads_own(cast<VarDecl>(one)) &&
                 is_wide(cast<VarDecl>(one)->getType());
        }))
      return;
    words_[&variable] = *span;
    if (isa<ParmVarDecl>(variable)) parameters_.insert(&variable);
  }

  Width own_width(QualType type) const {
    return !type->isIntegerType() || context_.getTypeSize(type) > 32           ? wide
           : type->isUnsignedIntegerType() && context_.getTypeSize(type) == 32 ? narrow_unsigned
                                                                               : narrow_signed;
  }

  /// As it would be in the special kernel.
  Width width_of(const Expr &node) const {
    if (!is_wide(node.getType())) return own_width(node.getType());
    if (const auto *unary = dyn_cast<UnaryOperator>(&node);
        isa<ParenExpr, ImplicitCastExpr>(node) ||
        (unary != nullptr && unary->getOpcode() != UO_Deref))
      return width_of(*cast<Expr>(*node.child_begin()));
    if (const auto *name = dyn_cast<DeclRefExpr>(&node))
      return words_.contains(name->getDecl()) ? narrow_signed : wide;
    if (isa<ExplicitCastExpr>(node)) return words_.contains(&node) ? narrow_signed : wide;
    if (const auto *test = dyn_cast<ConditionalOperator>(&node))
      return std::max(width_of(*test->getTrueExpr()), width_of(*test->getFalseExpr()));
    const auto *binary = dyn_cast<BinaryOperator>(&node);
    if (binary == nullptr) return wide;
    if (binary->isCommaOp()) return width_of(*binary->getRHS());
    return binary->isAssignmentOp() || binary->isShiftOp()
               ? width_of(*binary->getLHS())
               : std::max(width_of(*binary->getLHS()), width_of(*binary->getRHS()));
  }

  bool is_narrowed(const Expr &node) const {
    const auto *widened = dyn_cast<ImplicitCastExpr>(&node);
    return is_wide(node.getType()) && width_of(node) != wide &&
           (widened == nullptr || is_wide(widened->getSubExpr()->getType()));
  }

  /// A value below 0 means the same in either width only in sums and products, and as a subscript.
  bool may_be_negative(const Expr &node) const {
    const Stmt *user = accesses_.parent_of({&node, 0});
    const auto *binary = dyn_cast<BinaryOperator>(user);
    if (width_of(node) == narrow_unsigned) return false;
    if (isa<ParenExpr>(user) ||
        (isa<ImplicitCastExpr>(user) && is_wide(cast<Expr>(user)->getType())))
      return may_be_negative(*cast<Expr>(user));
    if (binary != nullptr &&
        std::max(width_of(*binary->getLHS()), width_of(*binary->getRHS())) == narrow_unsigned)
      return binary->isAdditiveOp() || binary->getOpcode() == BO_Mul;
    if (node.getType()->isSignedIntegerType()) return true;
    return isa<ArraySubscriptExpr, DeclStmt>(user) ||
           (isa<ConditionalOperator>(user) &&
            cast<ConditionalOperator>(user)->getCond() != &node) ||
           (binary != nullptr &&
            (binary->isAdditiveOp() ||
             contains(std::array{BO_Mul, BO_Assign, BO_AddAssign, BO_SubAssign},
                      binary->getOpcode())));
  }

  /// Nothing can tell its type: no reference to it, and no overload or template that it goes to.
  bool is_used_as_number(const Expr &node) const {
    const Stmt *user = accesses_.parent_of({&node, 0});
    while (isa_and_nonnull<ParenExpr, ImplicitCastExpr>(user))
      user = accesses_.parent_of({user, 0});
    if (const auto *call = dyn_cast_or_null<CallExpr>(user)) {
      const FunctionDecl *callee = call->getDirectCallee();
      return callee != nullptr && callee->getPrimaryTemplate() == nullptr &&
             !callee->isVariadic() &&
             kernel_.ast.other_builds().functions_named(callee->getNameAsString()).size() == 1 &&
             llvm::none_of(callee->parameters(), [&](const ParmVarDecl *one) {
               return one->getType()->isReferenceType() &&
                      is_wide(one->getType().getNonReferenceType());
             });
    }
    const auto *unary = dyn_cast_or_null<UnaryOperator>(user);
    const auto *binary = dyn_cast_or_null<BinaryOperator>(user);
    const auto *declaration = dyn_cast_or_null<DeclStmt>(user);
    return !isa_and_nonnull<UnaryExprOrTypeTraitExpr, CXXConstructExpr, InitListExpr, LambdaExpr,
                            AsmStmt, MaterializeTemporaryExpr>(user) &&
           (unary == nullptr || unary->getOpcode() != UO_AddrOf) &&
           (binary == nullptr || !(binary->isShiftOp() || binary->isShiftAssignOp()) ||
            kernel_.ast.other_builds().written_number(*binary->getRHS()).value_or(64) < 31) &&
           (declaration == nullptr || llvm::none_of(declaration->decls(), [](const Decl *one) {
              return isa<VarDecl>(one) && cast<VarDecl>(one)->getType()->isReferenceType();
            }));
  }

  void give_up(const void *owner) {
    if (!words_.contains(owner)) return;
    std::erase_if(words_,
                  [span = words_.at(owner)](const auto &one) { return one.second == span; });
  }

  void give_up_all_in(const Stmt &whole) {
    each_node(&whole, [&](const Stmt &node) {
      give_up(isa<DeclRefExpr>(node) ? static_cast<const void *>(cast<DeclRefExpr>(node).getDecl())
                                     : &node);
    });
  }

  /// If not, it gives up some.
  bool is_proven() {
    const size_t before = words_.size();
    values_.clear();
    operations_ = 0;
    each_node(function_.getBody(), [&](const Stmt &node) {
      const auto *expression = dyn_cast<Expr>(&node);
      if (expression != nullptr && is_narrowed(*expression) && !is_used_as_number(*expression))
        give_up_all_in(node);
    });
    for (const Access &access : accesses_.all) {
      const Storage *storage = accesses_.storage_of(access);
      if (!accesses_.is_local(access) || !words_.contains(storage->variable)) continue;
      const Symbol *only = kernel_.symbols.only(access.value);
      if (access.kind == Access::write && only != nullptr && only->text == "unset") continue;
      if (magnitudes_.of(access.value) && access.site.frame == 0)
        values_.push_back(access.value);
      else
        give_up(storage->variable);
    }
    for (const Evaluated &one : accesses_.evaluated) {
      const auto &node = *cast<Expr>(one.site.node);
      if (one.site.frame != 0 || !is_wide(node.getType()) || width_of(node) == wide) continue;
      const auto *update = dyn_cast<CompoundAssignOperator>(&node);
      if (update != nullptr &&
          !contains(std::array{BO_AddAssign, BO_SubAssign, BO_MulAssign}, update->getOpcode()) &&
          !(magnitudes_.is_never_negative(
                *accesses_.value_of({update->getRHS(), 0}, one.position)) &&
            llvm::all_of(accesses_.all, [&](const Access &read) {
              return read.site != Occurrence{update->getLHS(), 0} ||
                     magnitudes_.is_never_negative(read.value);
            })))
        give_up_all_in(node);
      if (node.isGLValue()) continue;
      const Stmt *user = accesses_.parent_of(one.site);
      // What is only widened matters where it meets a narrowed number.
      if (!is_narrowed(node) && !(isa_and_nonnull<BinaryOperator, ConditionalOperator>(user) &&
                                  llvm::any_of(user->children(), [&](const Stmt *part) {
                                    return is_narrowed(*cast<Expr>(part));
                                  })))
        continue;
      if (!magnitudes_.of(one.value) ||
          !(may_be_negative(node) || magnitudes_.is_never_negative(one.value)))
        give_up_all_in(is_narrowed(node) ? node : *user);
      values_.push_back(one.value);
      operations_ += isa<BinaryOperator>(node) ? 1 : 0;
    }
    return words_.size() == before &&
           (words_.empty() ||
            llvm::all_of(values_,
                         [&](const Polynomial &one) { return magnitudes_.of(one).has_value(); }) ||
            (words_.clear(), false));
  }

  Restructuring &kernel_;
  const Accesses &accesses_;
  const ASTContext &context_;
  Magnitudes magnitudes_;
  const FunctionDecl &function_;
  std::map<const void *, Span> words_; ///< the type of each variable and each cast that is narrowed
  std::set<const void *> parameters_;
  std::vector<Polynomial> values_;
  size_t operations_ = 0;
};

void require_plain_text(const Restructuring &kernel) {
  const std::string text =
      kernel.ast.text(kernel.span_of(*kernel.accesses.frames[0].function->getBody()));
  require(!mentions(text, "decltype") && !mentions(text, "typeof"),
          "it takes the type of a variable");
  require_nothing_opaque(kernel.accesses);
}

void write(Restructuring &kernel, const std::vector<int64_t> &) {
  require_plain_text(kernel);
  IndexNarrower(kernel).write();
}

Proposals propose_narrowing(const Evidence &evidence) {
  constexpr size_t fewest_operations = 4;
  Proposals proposals;
  const Draft draft(evidence);
  size_t count = 0;
  survey(draft, [&](Restructuring &kernel) { count = IndexNarrower(kernel).count(); });
  if (count >= fewest_operations)
    offer(proposals, draft, write,
          step_of(moves::narrow_indices, evidence, {}, "indices in 32 bits"));
  return proposals;
}

} // namespace

const Move moves::narrow_indices{.name = "narrow-indices",
                                 .needs = "arithmetic on 64-bit indices that its launch bounds",
                                 .phase = Phase::restructure,
                                 .languages = languages(Language::cuda),
                                 .propose = propose_narrowing,
                                 .apply = apply_restructuring<write>};

} // namespace spillway
