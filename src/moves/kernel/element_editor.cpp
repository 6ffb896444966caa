#include "moves/kernel/element_editor.h"

#include "moves/kernel/control_flow.h"
#include "source/other_builds.h"

#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/SaveAndRestore.h>

namespace spillway {
namespace {

using namespace clang;

bool is_zero(const Expr &value) {
  const Expr *bare = value.IgnoreImpCasts();
  const auto *integer = dyn_cast<IntegerLiteral>(bare);
  const auto *real = dyn_cast<FloatingLiteral>(bare);
  return bare->getBeginLoc().isFileID() && ((integer != nullptr && integer->getValue().isZero()) ||
                                            (real != nullptr && real->getValue().isZero()));
}

/// An array of it can be declared, and its elements assigned, with no code of the user's.
bool suits_an_array(const ASTContext &context, QualType type) {
  const CXXRecordDecl *record = context.getBaseElementType(type)->getAsCXXRecordDecl();
  return type.isTriviallyCopyableType(context) &&
         (record == nullptr ||
          (record->hasTrivialDefaultConstructor() && record->hasSimpleCopyAssignment()));
}

std::string name_of_threads(const FileTexts &texts, char dimension) {
  const std::string usual = fmt::format("t{}", dimension);
  return unused_name(texts, usual) == usual
             ? usual
             : unused_name(texts, fmt::format("thread_{}", dimension));
}

bool is_large(const Stmt *node) {
  return any_node(node, [](const Stmt &part) {
    const auto *call = dyn_cast<CallExpr>(&part); // `threadIdx.x` is a call of a member
    return is_loop(part) || (call != nullptr && call->getBuiltinCallee() == 0 &&
                             !isa_and_nonnull<CXXMethodDecl>(call->getDirectCallee()));
  });
}

std::string decayed(const std::string &expression) {
  return fmt::format("typename std::decay<decltype({})>::type", expression);
}

} // namespace

ElementEditor::ElementEditor(const ParsedFunction &kernel, const Formatting &format,
                             const std::vector<int> &dimensions, const Strings &private_arrays)
    : BodyEditor(kernel.ast, format,
                 written_out(kernel.ast.span(kernel.declaration.getBody()->getSourceRange()))),
      names{.count_name = unused_name(kernel.ast.texts, "N")},
      elements_(kernel.ast, kernel.declaration, names, private_arrays), kernel_(kernel) {
  for (const int dimension : dimensions)
    names.axes.push_back(
        {.dimension = dimension, .threads_name = name_of_threads(ast_.texts, "xyz"[dimension])});
  e_ = fresh("e");
  each_ = loop_over("0", names.count_name);
}

bool ElementEditor::is_shared(const Decl *declared) { return declared->hasAttr<CUDASharedAttr>(); }

std::string ElementEditor::fresh(const std::string &wanted) {
  const int number = ++fresh_[wanted];
  return unused_name(ast_.texts, number == 1 ? wanted : fmt::format("{}_{}", wanted, number));
}

std::string ElementEditor::loop_over(const std::string &from, const std::string &to) const {
  return fmt::format("for (int {0} = {1}; {0} < {2}; ++{0})", e_, from, to);
}

std::string ElementEditor::for_each(const std::string &statement, const std::string &indent) const {
  const bool fits = indent.size() + each_.size() + statement.size() < longest_line;
  return each_ + (fits ? " " : "\n" + indent + format_.step) + statement;
}

std::string ElementEditor::hint_for(Statements nodes, const std::string &indent) const {
  return llvm::any_of(nodes, is_large) && !in_trip_ ? "#pragma unroll\n" + indent : "";
}

void ElementEditor::copy_parameter(const ParmVarDecl &parameter) {
  const std::string name = parameter.getNameAsString();
  if (!suits_an_array(ast_.context, parameter.getType()) ||
      copying_may_run_code(ast_, parameter.getType()))
    throw Refusal("it may change its parameter `{}`, which is an object with code of its own",
                  name);
  const std::string &copy = elements_.arrays[&parameter] = fresh(name + "_of");
  insert(body_.begin + 1,
         fmt::format("\n{0}{1} {2}[{3}];\n{0}{4}", format_.body,
                     parameter.getType().isConstQualified() || parameter.getType()->isRecordType()
                         ? decayed(name)
                         : "decltype(" + name + ")",
                     copy, names.count_name,
                     for_each(fmt::format("{}[{}] = {};", copy, e_, name), format_.body)));
}

bool ElementEditor::has_plain_type(const Expr &value) const {
  return isa<BuiltinType>(value.getType().getTypePtr()) &&
         ast_.other_builds().type_of(value) == Firmness::fixed;
}

std::string ElementEditor::type_of(const Expr &value) {
  const std::string text = elements_.text_of(value, "0");
  return has_plain_type(value)
             ? value.getType().getUnqualifiedType().getAsString(ast_.context.getPrintingPolicy())
             : decayed(text);
}

void ElementEditor::require_independent(const Stmt &node) {
  if (elements_.effects.as_built(&node, false).opaque)
    throw Refusal("line {} has what cannot be shown to be independent of other threads, such as a "
                  "warp operation, a barrier in a branch or a `while`, volatile memory, the result "
                  "of an atomic, a lambda, an `assert`, or a call that varies with the build",
                  kernel_.reading.reader.location(node.getBeginLoc()).line);
}

bool ElementEditor::may_move_up(const VarDecl &variable, size_t start, Statements nodes) const {
  const auto place = ast_.token(variable.getLocation());
  const auto names_another = [&](const Stmt &part) {
    const auto *name = dyn_cast<DeclRefExpr>(&part);
    return name != nullptr && name->getDecl() != &variable &&
           name->getDecl()->getDeclName() == variable.getDeclName();
  };
  return place &&
         !mentions(ast_.text({body_.file, start, place->begin}), variable.getNameAsString()) &&
         llvm::none_of(nodes, [&](const Stmt *node) { return any_node(node, names_another); });
}

bool ElementEditor::only_computes(const Stmt &node) {
  const Effects effects = elements_.effects.as_built(&node, false);
  return !effects.opaque && !effects.loads && !has_parts(node) && !jumps_out(&node) &&
         !any_node(&node, [](const Stmt &part) {
           const Expr *target = changed_by(part);
           return target != nullptr && !target->getType()->isArithmeticType();
         });
}

bool ElementEditor::belongs_in(Statements run, const Decl *declared) {
  const auto *variable = dyn_cast<VarDecl>(declared);
  return !can_be_shared(declared) && variable->getType()->isArithmeticType() &&
         variable->hasInit() &&
         (variable->getType()->getContainedAutoType() == nullptr ||
          has_plain_type(*variable->getInit()->IgnoreImpCasts())) &&
         may_move_up(*variable, span_of(*run.front()).begin, run) &&
         ast_.text(specifiers_of(*cast<DeclStmt>(run.back()))).find('/') == text_.npos;
}

Elements::Statements ElementEditor::arithmetic_run(Statements rest) {
  constexpr size_t lines_of_one_loop = 4;
  const llvm::SaveAndRestore varying(elements_.arrays);
  size_t count = 0;
  size_t lines = 0;
  for (; !in_trip_ && count < rest.size() && only_computes(*rest[count]); ++count) {
    const auto *declaration = dyn_cast<DeclStmt>(rest[count]);
    if (declaration != nullptr && !llvm::all_of(declaration->decls(), [&](const Decl *declared) {
          return belongs_in(rest.take_front(count + 1), declared) &&
                 elements_.arrays.try_emplace(declared).second;
        }))
      break;
    lines += (declaration != nullptr ? llvm::range_size(declaration->decls()) : 0) +
             (is_large(rest[count]) ? 1 : 0);
  }
  return rest.take_front(count > 1 && lines > lines_of_one_loop ? count : 0);
}

void ElementEditor::in_one_loop(Statements run, Statements later) {
  Span span = span_of(*run.front());
  span.end = with_remark(span_of(*run.back())).end;
  const std::string after = ast_.text({body_.file, span.end, body_.end});
  const auto is_used_later = [&](const Decl *declared) {
    const auto &variable = *cast<VarDecl>(declared);
    const auto names_it = [&](const Stmt &part) {
      return isa<DeclRefExpr>(part) && cast<DeclRefExpr>(part).getDecl() == declared;
    };
    return mentions(after, variable.getNameAsString()) ||
           llvm::any_of(later, [&](const Stmt *node) { return any_node(node, names_it); });
  };
  std::map<std::string, Strings> arrays; // by their type
  Edits within;
  for (const Stmt *node : run)
    if (const auto *declaration = dyn_cast<DeclStmt>(node);
        declaration != nullptr && llvm::any_of(declaration->decls(), is_used_later))
      make_assignments(*declaration, arrays, within);
  break_before(span);
  const std::string indent = indent_of(span);
  std::string opening;
  for (const auto &[type, declarators] : arrays)
    opening += listed(indent, type + " ", declarators, ";\n" + indent);
  enclose(span, opening + "#pragma unroll\n" + indent + each_ + " {", "}", [&] {
    append(edits, within);
    append(edits, elements_.renamed(span, run, e_));
  });
}

void ElementEditor::make_assignments(const DeclStmt &node, std::map<std::string, Strings> &arrays,
                                     Edits &into) {
  const Span specifiers = specifiers_of(node);
  into.push_back({specifiers, ""});
  for (const Decl *declared : node.decls()) {
    const auto &variable = *cast<VarDecl>(declared);
    Edits own;
    make_array(variable, node, own);
    arrays[std::string(trim(text_with_edits(ast_.texts, specifiers, own)))].push_back(
        fmt::format("{}[{}]", variable.getNameAsString(), names.count_name));
    const Span name = written_out(ast_.token(variable.getLocation()));
    into.push_back({name.after(), fmt::format("[{}]", e_)});
    if (const size_t line = line_start(text_, name.begin);
        line > specifiers.end && line + indent_at(text_, line).size() == name.begin)
      into.push_back({{name.file, line, name.begin, name.line}, indent_of(specifiers)});
  }
}

bool ElementEditor::has_parts(const Stmt &node) {
  return elements_.effects.as_built(&node, false).stores ||
         any_node(&node, [](const Stmt &part) { return is_barrier(part) || is_loop(part); });
}

void ElementEditor::for_each_element(const Stmt &node) {
  const Span span = span_of(node);
  const Edits renamed = elements_.renamed(span, {&node}, e_);
  const std::string text = text_with_edits(ast_.texts, span, renamed);
  const std::string opening = hint_for({&node}, indent_of(span)) + each_;
  // An edit of a macro may make two statements of it.
  const bool needs_braces =
      ast_.other_builds().is_macro(ast_.text(*ast_.place(node.getBeginLoc())));
  break_before(span);
  if (!needs_braces && !is_loop(node) &&
      (isa<CompoundStmt>(node) || for_each(text, indent_of(span)).find('\n') == text.npos)) {
    insert(span.begin, opening + " ");
    return append(edits, renamed);
  }
  enclose(span, opening + (needs_braces ? " {" : ""), needs_braces ? "}" : "",
          [&] { append(edits, renamed); });
}

bool ElementEditor::may_store_where_it_loads(const Expr &target, const Expr &source) {
  const DeclRefExpr *array = whole_of(target);
  if (array == nullptr || !is_shared(array->getDecl()))
    return elements_.effects.as_built(&source).loads || elements_.effects.as_built(&target).loads;
  return any_node(&source, [&](const Stmt &part) {
    return isa<DeclRefExpr>(part) && cast<DeclRefExpr>(part).getDecl() == array->getDecl();
  });
}

bool ElementEditor::store(const Stmt &node, bool is_braced) {
  const Stmt &bare = isa<Expr>(node) ? *cast<Expr>(node).IgnoreImplicit() : node;
  const auto *binary = dyn_cast<BinaryOperator>(&bare);
  const Expr *target = changed_by(bare);
  if (target == nullptr || isa<UnaryOperator>(bare) || !ast_.token(cast<Expr>(bare).getExprLoc()) ||
      (whole_of(*target) != nullptr && is_threads_own(whole_of(*target)->getDecl())) ||
      (binary == nullptr && cast<CXXOperatorCallExpr>(bare).getOperator() != OO_Equal))
    return false;
  const Expr &source = *(binary != nullptr ? binary->getRHS() : cast<CallExpr>(bare).getArg(1));
  const bool updates = isa<CompoundAssignOperator>(bare);
  const Effects effects = elements_.effects.as_built(&source);
  if (!elements_.effects.as_built(target).is_pure() ||
      (updates ? !effects.is_pure() : effects.opaque) || effects.assigns ||
      target->refersToBitField() || !suits_an_array(ast_.context, target->getType()) ||
      (!updates && !may_store_where_it_loads(*target, source)))
    return false;
  const Span whole = span_of(node);
  const std::string indent = indent_of(whole) + (is_braced ? "" : format_.step);
  const std::string name = fresh("value");
  const std::string value = fmt::format("{}[{}]", name, e_);
  const auto assignment = [&](const std::string &to, StringRef sign, const std::string &from) {
    return for_each(fmt::format("{} {} {};", to, sign.str(), from), indent);
  };
  const std::string place = elements_.text_of(*target, e_);
  Strings lines{fmt::format("{} {}[{}];", type_of(*target), name, names.count_name)};
  if (updates) lines.push_back(assignment(value, "=", place));
  lines.push_back(hint_for({&source}, indent) + assignment(value,
                                                           updates ? binary->getOpcodeStr() : "=",
                                                           elements_.text_of(source, e_)));
  lines.push_back(assignment(place, "=", value));
  const std::string text = with_comments_of(whole, join(lines, "\n" + indent), indent);
  break_before(whole);
  edits.push_back(
      {whole, is_braced ? text : fmt::format("{{\n{}{}\n{}}}", indent, text, indent_of(whole))});
  return true;
}

bool ElementEditor::can_be_shared(const Decl *declared) {
  const auto *variable = dyn_cast<VarDecl>(declared);
  require(!isa<DecompositionDecl>(declared), "it has a structured binding");
  if (variable == nullptr || !variable->hasLocalStorage() || is_shared(variable)) return true;
  return is_threads_own(variable) && elements_.stays(*variable) &&
         elements_.is_common(variable->getInit());
}

Span ElementEditor::specifiers_of(const DeclStmt &node) const {
  Span span = span_of(node);
  span.end = written_out(ast_.token((*node.decl_begin())->getLocation())).begin;
  int depth = 0;
  for (const Token &word : ast_.other_builds().file(span.file).code_in(span.begin, span.end)) {
    depth += word.text == "<" ? 1 : word.text == ">" ? -1 : word.text == ">>" ? -2 : 0;
    if (depth == 0 && contains(std::array{"*", "&", "&&", "("}, word.text))
      return {span.file, span.begin, word.offset, span.line};
  }
  return span;
}

bool ElementEditor::may_stay_together(const DeclStmt &node) {
  const QualType type = cast<VarDecl>(*node.decl_begin())->getType();
  return llvm::all_of(node.decls(), [&](const Decl *declared) {
    const auto &variable = *cast<VarDecl>(declared);
    return variable.getType() == type && !(type.isConstQualified() && can_be_shared(declared)) &&
           elements_.effects.as_built(variable.getInit()).is_pure() &&
           may_move_up(variable, span_of(node).begin, {&node});
  });
}

void ElementEditor::declare(const DeclStmt &node) {
  require_independent(node);
  const Span whole = span_of(node);
  if (llvm::all_of(node.decls(), [&](const Decl *one) { return can_be_shared(one); }))
    return append(edits, elements_.renamed(whole, {&node}, "0"));
  require(llvm::all_of(node.decls(), llvm::IsaPred<VarDecl>),
          "it declares a type beside a variable");
  break_before(whole);
  const std::string indent = indent_of(whole);
  const Span specifiers = specifiers_of(node);
  require(elements_.renamed_unseen(specifiers, e_).empty(), "a type is that of another variable");
  if (!may_stay_together(node)) return declare_apart(node, specifiers, indent);
  std::string assignments;
  for (const Decl *declared : node.decls()) {
    Edits own;
    assignments += declarator(node, declared, own, indent);
    append_new(edits, own); // they share one `const`
  }
  const std::string in_one_line = replaced(assignments, ";\n" + indent + each_, ",");
  const bool shares_a_loop = in_one_line.size() <= longest_line + 1 && only_computes(node) &&
                             cast<VarDecl>(*node.decl_begin())->getType()->isArithmeticType();
  insert(whole.end, shares_a_loop ? in_one_line : assignments);
}

std::string ElementEditor::declarator(const DeclStmt &node, const Decl *declared, Edits &into,
                                      const std::string &indent) {
  if (!can_be_shared(declared)) return widen(node, declared, into, indent);
  const Span own = written_out(ast_.span({declared->getLocation(), declared->getEndLoc()}));
  append(into, elements_.renamed(own, {cast<VarDecl>(declared)->getInit()}, "0"));
  return "";
}

void ElementEditor::declare_apart(const DeclStmt &node, const Span &specifiers,
                                  const std::string &indent) {
  const Span whole = span_of(node);
  Span start = specifiers; // what the next specifiers take the place of
  std::string assignment;
  for (const Decl *declared : node.decls()) {
    Edits own;
    const std::string before =
        start == specifiers ? "" : fmt::format(";{}\n{}", assignment, indent);
    assignment = declarator(node, declared, own, indent);
    if (const std::string words = text_with_edits(ast_.texts, specifiers, own);
        before + words != ast_.text(start))
      edits.push_back(
          {start, before + (start == specifiers ? words : std::string(trim(words)) + " ")});
    std::erase_if(own, [&](const Edit &edit) { return specifiers.holds(edit.span); });
    append(edits, own);
    if (declared == *(node.decl_end() - 1)) break;
    const Span comma = written_out(ast_.token_after(
        ast_.context.getSourceManager().getExpansionRange(declared->getEndLoc()).getEnd(),
        tok::comma));
    start = {whole.file, comma.begin, text_.find_first_not_of(" \t\r\n", comma.end), whole.line};
  }
  insert(whole.end, assignment);
}

std::string ElementEditor::widen(const DeclStmt &node, const Decl *declared, Edits &into,
                                 const std::string &indent) {
  const auto &variable = *cast<VarDecl>(declared);
  const bool had_value = make_array(variable, node, into);
  // Its text stays as it is, so no dimension may be the `sizeof` of what has become an array.
  const SourceLocation name = variable.getLocation();
  const Span rest = written_out(
      ast_.other_builds().text_around({name, std::max(name, variable.getTypeSpecEndLoc())}));
  require(elements_.renamed_unseen(rest, e_).empty() && ast_.text(rest).find("[]") == text_.npos,
          "an array takes its size from its values, or from another variable");
  if (!had_value) return "";
  const std::string assignment =
      for_each(fmt::format("{}[{}] = {};", variable.getNameAsString(), e_,
                           elements_.text_of(*variable.getInit(), e_)),
               indent);
  return "\n" + indent + // the last edit takes the initialiser out
         with_comments_of(into.back().span, hint_for({variable.getInit()}, indent) + assignment,
                          indent);
}

bool ElementEditor::make_array(const VarDecl &variable, const DeclStmt &statement, Edits &own) {
  const QualType type = variable.getType();
  const auto refuse = [&](const char *what) {
    throw Refusal("`{}` cannot become an array, since it {}", variable.getNameAsString(), what);
  };
  if (!is_threads_own(&variable) || !suits_an_array(ast_.context, type))
    refuse("is a reference, or an object that cannot simply be assigned");
  const Span name = written_out(ast_.token(variable.getLocation()));
  const auto equals = ast_.token_after(
      type->isArrayType() ? variable.getTypeSpecEndLoc() : variable.getLocation(), tok::equal);
  if (!equals && variable.getEndLoc() != variable.getLocation() &&
      variable.getEndLoc() != variable.getTypeSpecEndLoc())
    refuse("has no plain `=` after its name");
  const Span head{name.file, span_of(statement).begin, name.begin, name.line};
  if (const auto word = find_word(text_, head, "auto")) {
    if (!statement.isSingleDecl() || !type->isArithmeticType()) refuse("is declared `auto`");
    own.push_back({*word, type_of(*variable.getInit()->IgnoreImpCasts())});
  }
  elements_.arrays[&variable] = variable.getNameAsString();
  own.push_back({name, fmt::format("{}[{}]", variable.getNameAsString(), names.count_name)});
  if (ast_.context.getBaseElementType(type).isConstQualified()) {
    auto word = ast_.const_word(variable);
    if (!word && !type->isPointerType())
      word = ast_.const_word(*cast<VarDecl>(*statement.decl_begin()));
    if (!word || variable.isConstexpr())
      refuse("has no `const` of its own that could be taken off");
    own.push_back({*word, ""});
  }
  if (!equals) return false;
  const Span value = written_out(ast_.span(variable.getInit()->getSourceRange()));
  if (type->isArrayType()) { // zeros fill the larger array too
    if (match(R"(^\{ *(0\.?0*f?)? *\}$)", ast_.text(value)).empty())
      refuse("is an array with values");
    return false;
  }
  if (is_zero(*variable.getInit()) && type->isArithmeticType() &&
      ast_.other_builds().type_of(variable) == Firmness::fixed) {
    own.push_back({value, "{}"});
    return false;
  }
  own.push_back(
      {{name.file, text_.find_last_not_of(' ', equals->begin - 1) + 1, value.end, name.line}, ""});
  return true;
}

} // namespace spillway
