#include "moves/restructure/restructuring.h"

#include "moves/launch/guard.h"
#include "source/effects.h"
#include "source/other_builds.h"
#include "source/syntax.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

namespace spillway {
namespace {

using namespace clang;

std::string instance_test(const Accesses &accesses, std::set<std::string> &declarations) {
  const FunctionDecl &kernel = *accesses.frames[0].function;
  const TemplateArgumentList *arguments = kernel.getTemplateSpecializationArgs();
  const SourceManager &sources = accesses.ast.context.getSourceManager();
  Strings tests;
  for (unsigned i = 0; arguments != nullptr && i < arguments->size(); ++i) {
    const TemplateArgument &given = arguments->get(i);
    const std::string name =
        kernel.getPrimaryTemplate()->getTemplateParameters()->getParam(i)->getNameAsString();
    if (given.getKind() == TemplateArgument::Integral && !name.empty()) {
      tests.push_back(
          fmt::format("(long long){} == {}", name, given.getAsIntegral().getExtValue()));
      continue;
    }
    const TagDecl *tag =
        given.getKind() == TemplateArgument::Type ? given.getAsType()->getAsTagDecl() : nullptr;
    const bool comes_later = tag != nullptr && !sources.isBeforeInTranslationUnit(
                                                   tag->getLocation(), kernel.getLocation());
    require(given.getKind() == TemplateArgument::Type && !name.empty() &&
                (tag == nullptr ||
                 (tag->getIdentifier() != nullptr && !tag->isInAnonymousNamespace() &&
                  tag->getDeclContext()->isFileContext() &&
                  (!comes_later || (tag->getDeclContext() == kernel.getDeclContext() &&
                                    tag->getKind() == Decl::CXXRecord)))),
            "its template's arguments choose its code, and its launch cannot name them");
    if (comes_later)
      declarations.insert(fmt::format("{} {};", tag->getKindName().str(), tag->getNameAsString()));
    tests.push_back(type_test(name, {given.getAsType().getCanonicalType().getAsString(
                                        accesses.ast.context.getPrintingPolicy())}));
  }
  return join(tests, " && ");
}

std::string rank_text(const char *index, const char *size, const std::array<bool, 3> &is_flat) {
  std::string text;
  for (int d = 2; d >= 0; --d)
    if (!is_flat.at(d))
      text = text.empty() ? fmt::format("{}.{}", index, "xyz"[d])
                          : fmt::format("({0}.{2} + {1}.{2} * {3})", index, size, "xyz"[d], text);
  return text;
}

std::string count_text(const char *size, const std::array<bool, 3> &is_flat) {
  Strings sides;
  for (int d = 0; d < 3; ++d)
    if (!is_flat.at(d)) sides.push_back(fmt::format("{}.{}", size, "xyz"[d]));
  return join(sides, " * ");
}

} // namespace

Restructuring::Restructuring(const Draft &draft, const Formatting &formatting, const Accesses &own)
    : BodyEditor(own.ast, formatting, draft.kernel().body), evidence(draft.evidence), accesses(own),
      symbols(own.symbols), ast(own.ast), format(formatting), request(draft.request),
      host(own, draft.evidence, request), draft_(draft) {
  for (int d = 1; d < 3; ++d) {
    if (own.needs_flat.block.at(d)) test(is_equal(Formula::block(d), 1));
    if (own.needs_flat.grid.at(d)) test(is_equal(Formula::grid(d), 1));
  }
  request.branch_tests.insert(own.branches.conditions.begin(), own.branches.conditions.end());
  if (!own.needs_its_types) return;
  test_types({0, own.all.size()});
  instance = instance_test(own, request.type_declarations);
}

const std::string &Restructuring::flag() {
  if (!flag_.empty()) return flag_;
  flag_ = unused_name(evidence.texts(), "Tuned");
  const BodyParameter parameter{"bool " + flag_, "false", "true"};
  if (!contains(request.template_parameters, parameter))
    request.template_parameters.push_back(parameter);
  scaffolding.push_back(fmt::format(R"(__attribute__((annotate("{}"))) constexpr bool {} = true;)",
                                    tuned_annotation, flag_));
  return flag_;
}

// A name must be new to the function that gets it, and no macro. Others' it may hide.
std::string Restructuring::fresh(const std::string &wanted) {
  const auto is_taken = [&](const std::string &name) {
    return names_.contains(name) || ast.other_builds().is_macro(name) ||
           llvm::any_of(accesses.frames, [&](const CallFrame &frame) {
             const auto text = ast.other_builds().text_around(frame.function->getSourceRange());
             return (text && mentions(ast.text(*text), name)) ||
                    any_node(frame.function->getBody(), [&](const Stmt &node) {
                      const auto *used = dyn_cast<DeclRefExpr>(&node);
                      return used != nullptr && used->getDecl()->getNameAsString() == name;
                    });
           });
  };
  std::string name = wanted;
  for (int number = 2; is_taken(name); ++number) name = fmt::format("{}_{}", wanted, number);
  names_.insert(name);
  return name;
}

std::string Restructuring::fresh_for(const Polynomial &address, const std::string &before,
                                     const std::string &after) {
  std::string name = name_of(accesses, address);
  if (name.ends_with(')')) name.erase(name.rfind('.')); // an accessor's `.data()`
  name.erase(0, name.find_last_of(". ") + 1);
  return fresh(before + name.substr(0, name.find('[')) + after);
}

int64_t Restructuring::capacity() const {
  return std::max(1, evidence.multiprocessors) * resident_threads;
}

void Restructuring::test(const Premises &premises) {
  for (const Polynomial &value : premises.not_negative) {
    const auto formula = host.is_not_negative(value);
    require(formula.has_value(), "whether its trips touch different elements depends on values "
                                 "that the launch does not have");
    test(*formula);
  }
  if (premises.apart.empty()) return;
  require(evidence.by_nvcc, "only nvcc's builds can test that its pointers are apart");
  const auto pointer = [&](SymbolId id) {
    const Symbol &symbol = symbols[id];
    return PointerInput{static_cast<int>(symbol.number), static_cast<int>(symbol.offset),
                        symbol.text};
  };
  std::set<PointerInput> all;
  std::set<ApartGroup> pairs;
  for (const auto &[written, other] : premises.apart) {
    const auto [first, second] = std::minmax({pointer(written), pointer(other)});
    all.insert({first, second});
    pairs.insert({first, second});
  }
  // One call is shorter, and asks more: that two inputs are apart too.
  if (const ApartGroup group(all.begin(), all.end()); are_apart(group, evidence.main_launch()))
    pairs = {group};
  for (const ApartGroup &group : pairs) {
    if (!are_apart(group, evidence.main_launch()))
      throw Refusal("`{}` and `{}` point into one allocation", group[0].name, group[1].name);
    if (!contains(request.apart_groups, group)) request.apart_groups.push_back(group);
  }
}

void Restructuring::test_between(const Polynomial &value, int64_t least, int64_t limit) {
  const auto formula = host.formula(value);
  require(formula.has_value(), "it depends on a value that the launch does not have");
  test(least == 1 ? Formula::operation(">", *formula, 0) : is_at_least(*formula, least));
  test(is_below(*formula, limit));
}

void Restructuring::test_types(const AccessRange &range) {
  for (const OpenType &one : accesses.open_types) {
    if (one.position < range.first || one.position > range.end) continue;
    require(!one.name.empty(), "it has a type that may change, and that its launch cannot name");
    types[one.name].insert(one.builtin);
  }
}

void Restructuring::require_one_text() const {
  require(accesses.branches.groups.empty(), "an `#if` may give other code in another build");
}

void Restructuring::check_branches() const {
  const BranchTests &branches = accesses.branches;
  for (const Edit &edit : edits) {
    const bool is_blank = trim(edit.text).empty() && edit.span.begin == edit.span.end;
    require(is_blank || llvm::none_of(branches.groups,
                                      [&](const Span &group) {
                                        return group.file == edit.span.file &&
                                               group.begin < edit.span.end &&
                                               edit.span.begin <= group.end;
                                      }),
            "it would have to be edited within an `#if`");
    require(
        llvm::none_of(branches.variables, [&](auto &name) { return mentions(edit.text, name); }),
        "it would need a variable that an `#if` declares");
  }
}

const Dim3 &Restructuring::fix_block() {
  require(evidence.main_launch().block_is_steady(), "its block varies between launches");
  request.fixes_block = true;
  return evidence.main_launch().geometry.block;
}

void Restructuring::hide_in_group_call(const Access &query) {
  const FlatLaunch &flat = accesses.flat;
  const std::string thread = rank_text("threadIdx", "blockDim", flat.block);
  const std::string threads = count_text("blockDim", flat.block);
  const std::string wide = "(unsigned long long)";
  const std::map<std::string, std::string> formulas{
      {"thread_block::thread_rank", thread},
      {"thread_block::size", threads},
      {"thread_block::thread_index", "dim3(threadIdx)"},
      {"thread_block::group_index", "dim3(blockIdx)"},
      {"thread_block::group_dim", "dim3(blockDim)"},
      {"grid_group::thread_rank",
       fmt::format("{}{} * {} + {}", wide, rank_text("blockIdx", "gridDim", flat.grid), threads,
                   thread)},
      {"grid_group::size",
       fmt::format("{}{} * {}", wide, count_text("gridDim", flat.grid), threads)}};
  const std::string &formula = formulas.at(replaced(query.name, "num_threads", "size"));
  require(query.site.frame == 0, "a helper asks a cooperative group for its thread");
  replace_if_tuned(*cast<Expr>(query.site.node), formula);
  for (const char *name : builtin_names)
    if (mentions(formula, name)) request.builtins_read.insert(name);
}

void Restructuring::hide_builtins(std::initializer_list<Coordinate> which,
                                  llvm::function_ref<bool(size_t)> is_dropped) {
  require_nothing_opaque(accesses);
  if (request.map) return; // its move has hidden them
  const bool hides_threads = contains(which, Coordinate::thread);
  for (const Access &access : accesses.all)
    if (access.kind == Access::query && access.name.find("::") != std::string::npos &&
        (hides_threads || access.name.starts_with("grid") ||
         access.name.ends_with("group_index")) &&
        !(is_dropped && is_dropped(accesses.position_of(access))))
      hide_in_group_call(access);
  for (const Coordinate builtin : which) {
    const std::string name = builtin_names.at(static_cast<size_t>(builtin));
    for (const Access &access : accesses.all) {
      if (access.kind != Access::query || access.name != name ||
          (is_dropped && is_dropped(accesses.position_of(access))))
        continue;
      const Stmt *body = accesses.frames[access.site.frame].function->getBody();
      require(any_node(body, [&](const Stmt &node) { return &node == access.site.node; }),
              "a default argument names a built-in variable");
      const auto text = ast.other_builds().text_around(body->getSourceRange());
      require(!text || ast.text(*text).find("::" + name) == std::string::npos,
              "it names a built-in variable with `::`");
      request.builtins_read.insert(name);
      pass_down(access.site.frame, fmt::format("dim3 {0} = ::{0}", name), name);
    }
  }
}

void Restructuring::define(std::string name, std::string text) {
  if (std::ranges::count(definitions, name, &Definition::first) == 0)
    definitions.emplace_back(std::move(name), std::move(text));
}

Span Restructuring::span_of(const Expr &expression) const {
  const Span span = written_out(ast.span(expression.getSourceRange()));
  require(span.file == body_.file, "a part of it is in another file");
  return span;
}

std::string Restructuring::operand_text(const Expr &expression) const {
  const std::string text = text_of(expression);
  return isa<BinaryOperator, AbstractConditionalOperator>(expression.IgnoreImplicit()) ||
                 ast.other_builds().is_macro(text)
             ? "(" + text + ")"
             : text;
}

std::string Restructuring::type_text(const Expr &object, QualType type) const {
  const OtherBuilds &builds = ast.other_builds();
  const FunctionDecl *kernel = accesses.frames[0].function;
  const auto printed = [&] {
    return replaced(type.getUnqualifiedType().getAsString(ast.context.getPrintingPolicy()),
                    "unsigned int", "unsigned");
  };
  const Expr *bare = object.IgnoreParenImpCasts();
  if (const auto *unary = dyn_cast<UnaryOperator>(bare))
    return type_text(*unary->getSubExpr(), type);
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(bare))
    return type_text(*element->getBase(), type);
  if (const auto *sum = dyn_cast<BinaryOperator>(bare);
      sum != nullptr && sum->getType()->isPointerType())
    return type_text(*(sum->getLHS()->getType()->isPointerType() ? sum->getLHS() : sum->getRHS()),
                     type);
  const ValueDecl *declared = isa<MemberExpr>(bare)    ? cast<MemberExpr>(bare)->getMemberDecl()
                              : isa<DeclRefExpr>(bare) ? cast<DeclRefExpr>(bare)->getDecl()
                                                       : nullptr;
  if (const auto *call = dyn_cast<CallExpr>(bare)) declared = call->getDirectCallee();
  std::string name = declared != nullptr ? builds.type_name(*declared).value_or("") : "";
  if (builds.is_macro(name)) return name;
  if (const auto *given = type->getAs<SubstTemplateTypeParmType>();
      given != nullptr && type->getAs<TypedefType>() == nullptr) {
    // A helper's parameter stands for the kernel's, if that has one of the same type.
    if (const TemplateArgumentList *all = kernel->getTemplateSpecializationArgs())
      for (const auto &[index, argument] : llvm::enumerate(all->asArray()))
        if (argument.getKind() == TemplateArgument::Type &&
            ast.context.hasSameUnqualifiedType(argument.getAsType(), type) &&
            (given->getAssociatedDecl()->getAsFunction() != kernel || given->getIndex() == index))
          return kernel->getPrimaryTemplate()
              ->getTemplateParameters()
              ->getParam(index)
              ->getNameAsString();
    require(builds.type_of(object) != Firmness::configurable ||
                kernel->getPrimaryTemplate() == nullptr,
            "it has a type that its kernel cannot name");
    type = type.getCanonicalType();
  }
  const auto *alias = type->getAs<TypedefType>();
  require(alias == nullptr || alias->getDecl()->getDeclContext()->getRedeclContext()->Encloses(
                                  kernel->getDeclContext()),
          "it has a type that only a part of it can name");
  return printed();
}

void Restructuring::replace(const Expr &expression, const std::string &text) {
  append_new(edits, {{span_of(expression), text}});
}

void Restructuring::wrap(const Expr &expression, const std::string &before,
                         const std::string &after) {
  const Span span = span_of(expression);
  const Edit opening{span.before(), before};
  if (!before.empty() && contains(edits, opening)) return;
  if (!before.empty()) edits.push_back(opening);
  if (!after.empty()) edits.push_back({span.after(), after});
}

void Restructuring::replace_if_tuned(const Expr &expression, const std::string &text) {
  wrap(expression, fmt::format("({} ? {} : ", flag(), text), ")");
}

void Restructuring::surround(Occurrence statement, const Strings &before, const Strings &after,
                             const std::string &prefix) {
  if (isa_and_nonnull<AttributedStmt>(accesses.parent_of(statement)))
    statement.node = accesses.parent_of(statement);
  const Span whole = span_of(*statement.node);
  const Stmt *parent = accesses.parent_of(statement);
  const auto *test = dyn_cast_or_null<IfStmt>(parent);
  const bool is_braced = isa_and_nonnull<CompoundStmt>(parent) && ast.token(parent->getBeginLoc());
  require(whole.file == body_.file &&
              (is_braced || (parent != nullptr && body_of_loop(*parent) == statement.node) ||
               (test != nullptr &&
                (test->getThen() == statement.node || test->getElse() == statement.node))),
          "it has a statement that nothing can stand beside, as in a `switch` or in a loop's head");
  const std::string indent = indent_of(whole);
  const auto lines = [&](const Strings &all) {
    return replaced(join(all, "\n"), "\n", "\n" + indent);
  };
  const size_t gap = text_.find_last_not_of(" \t\r\n", whole.begin - 1) + 1;
  const bool follows_comment =
      text_.substr(line_start(text_, gap), gap - line_start(text_, gap)).find("//") != text_.npos;
  if (!is_braced) insert(follows_comment ? whole.begin : gap, follows_comment ? "{ " : " {");
  if (!before.empty() || !after.empty() || !is_braced) break_before(whole);
  if (!before.empty() && text_[whole.begin] == '#')
    insert(line_start(text_, whole.begin), indent + lines(before) + "\n");
  else if (!before.empty())
    insert(whole.begin, lines(before) + "\n" + indent);
  if (!prefix.empty()) insert(whole.begin, prefix);
  std::string closing = after.empty() ? "" : "\n" + indent + lines(after);
  if (!is_braced)
    closing += fmt::format("\n{}}}",
                           indent_at(text_, written_out(ast.place(parent->getBeginLoc())).begin));
  if (!closing.empty()) insert(with_remark(whole).end, closing);
}

void Restructuring::put_in_else(const std::vector<const Stmt *> &statements,
                                const std::string &test) {
  Span span = span_of(*statements.front());
  span.end = with_remark(span_of(*statements.back())).end;
  const Stmt *parent = accesses.parent_of({statements.front(), 0});
  require(isa<CompoundStmt>(parent) && ast.token(parent->getBeginLoc()) &&
              llvm::none_of(statements,
                            [&](const Stmt *one) {
                              const auto *declaration = dyn_cast<DeclStmt>(one);
                              return declaration != nullptr &&
                                     llvm::any_of(declaration->decls(), [&](const Decl *declared) {
                                       return mentions(
                                           ast.text({span.file, span.end, span_of(*parent).end}),
                                           cast<NamedDecl>(declared)->getNameAsString());
                                     });
                            }),
          "its tree or its barrier stands alone under a test, or declares what is used later");
  break_before(span);
  const std::string indent = indent_of(span);
  const std::string opening =
      replaced(test, "\n", "\n" + indent) + (test.ends_with('}') ? " " : "\n" + indent) + "else";
  if (statements.size() == 1 && isa<Expr, ForStmt, WhileStmt>(statements[0]) &&
      !ast.text(span).starts_with("for"))
    return insert(span.begin, opening + " ");
  enclose(span, opening + " {", "}", [] {});
}

void Restructuring::nest(Occurrence statement, const Strings &before, const std::string &head,
                         const Strings &first, const Strings &last) {
  if (isa_and_nonnull<AttributedStmt>(accesses.parent_of(statement)))
    statement.node = accesses.parent_of(statement);
  const Span span = with_remark(span_of(*statement.node));
  require(isa<CompoundStmt>(accesses.parent_of(statement)), "its loop stands alone under a test");
  break_before(span);
  const std::string indent = indent_of(span);
  std::string opening = head + " {";
  for (const std::string &one : llvm::reverse(before)) opening.insert(0, one + "\n");
  opening += replaced("\n" + join(first, "\n"), "\n", "\n" + format.step);
  std::string closing;
  for (const std::string &one : last) closing += fmt::format("{}{}\n{}", format.step, one, indent);
  const Edits own = std::exchange(edits, {});
  enclose(span, replaced(opening, "\n", "\n" + indent), closing + "}", [] {});
  append(edits, own);
}

void Restructuring::open_body_with(const std::string &statement) {
  const size_t start = with_remark({body_.file, body_.begin, body_.begin + 1}).end;
  insert(start, "\n" + format.body + statement);
}

void Restructuring::close_body_with(const Strings &statements) {
  const size_t end = text_.find_last_not_of(" \t\r\n", body_.end - 2) + 1;
  insert(end, replaced("\n" + join(statements, "\n"), "\n", "\n" + format.body));
  if (text_.find('\n', end) >= body_.end) insert(body_.end - 1, "\n" + format.outer);
}

std::string Restructuring::controlled(const std::string &head, const Strings &statements) const {
  constexpr size_t usual_depth = 3;
  const std::string inner = replaced(join(statements, "\n"), "\n", "\n" + format.step);
  if (statements.size() > 1) return fmt::format("{} {{\n{}{}\n}}", head, format.step, inner);
  const bool fits =
      head.size() + inner.size() + (usual_depth * format.step.size()) < longest_line &&
      inner.find('\n') == inner.npos;
  return head + (fits ? " " : "\n" + format.step) + inner;
}

std::vector<const Access *> Restructuring::accesses_in_head(const Loop &loop) const {
  const auto *counted = dyn_cast<ForStmt>(loop.site.node);
  return accesses.made_by(counted != nullptr ? counted->getInit() : nullptr, loop.site.frame);
}

bool Restructuring::means_the_same_before(const Expr &expression, const Loop &loop,
                                          const VarDecl *counter) const {
  const auto other_variable = [&](const Stmt &node) {
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    return name != nullptr && name->getDecl() != counter ? dyn_cast<VarDecl>(name->getDecl())
                                                         : nullptr;
  };
  std::set<SymbolId> changed;
  for (const Carried &one : loop.carried) changed.insert(symbols.storage_of(one.address));
  for (const Access *one : accesses_in_head(loop))
    if (one->changes_memory()) changed.insert(one->storage);
  return EffectReader(ast).of(&expression).is_pure() &&
         !any_node(&expression,
                   [&](const Stmt &node) {
                     const VarDecl *variable = other_variable(node);
                     return variable != nullptr && declares(*loop.site.node, variable->getName());
                   }) &&
         llvm::none_of(accesses.made_by(&expression, loop.site.frame), [&](const Access *one) {
           const bool names_counter = one->site.frame == loop.site.frame &&
                                      isa<DeclRefExpr>(one->site.node) &&
                                      other_variable(*one->site.node) == nullptr;
           return accesses.is_local(*one) && changed.contains(one->storage) && !names_counter;
         });
}

std::string type_test(const std::string &name, const std::set<std::string> &builtins) {
  Strings tests;
  for (const std::string &builtin : builtins)
    tests.push_back(fmt::format("std::is_same<{}, {}>::value", name,
                                replaced(builtin, "unsigned int", "unsigned")));
  return tests.size() == 1 ? tests[0] : "(" + join(tests, " || ") + ")";
}

int outermost_loop(const Accesses &accesses, const Access &access) {
  int outermost = accesses.scopes[access.scope].loop;
  while (outermost >= 0 && accesses.loops[outermost].parent >= 0)
    outermost = accesses.loops[outermost].parent;
  return outermost;
}

size_t first_that_may_follow(const Accesses &accesses, const Access &access) {
  const int outermost = outermost_loop(accesses, access);
  return outermost >= 0 ? accesses.loops[outermost].accesses.first : accesses.position_of(access);
}

void require_nothing_opaque(const Accesses &accesses) {
  for (const Access &access : accesses.all)
    if (access.kind == Access::opaque)
      throw Refusal("line {} has {}", accesses.line_of(access.site), access.name);
}

bool cooperates(const Accesses &accesses) {
  return llvm::any_of(accesses.all, [&](const Access &access) {
    return access.kind == Access::barrier || access.kind == Access::collective ||
           (access.storage >= 0 && accesses.storage_of(access)->kind == Storage::shared);
  });
}

} // namespace spillway
