#include "moves/kernel/elements.h"

#include "moves/kernel/rewrite.h"
#include "source/other_builds.h"

#include <clang/Basic/SourceManager.h>

namespace spillway {

using namespace clang;

Elements::Elements(const Ast &ast, const FunctionDecl &kernel, Coarsening &names,
                   const Strings &private_arrays)
    : effects(ast, private_arrays), ast_(ast), names_(names) {
  const auto note = [&](const Decl *declared, SourceLocation at) {
    if (const auto place = ast_.spelling(at)) known_names_.insert(place->begin);
    if (const auto *variable = dyn_cast_or_null<VarDecl>(declared))
      variables_.emplace(variable->getName(), variable);
  };
  for (const ParmVarDecl *parameter : kernel.parameters())
    note(parameter, parameter->getLocation());
  each_node(kernel.getBody(), [&](const Stmt &node) {
    if (const auto *statement = dyn_cast<DeclStmt>(&node))
      for (const Decl *declared : statement->decls()) note(declared, declared->getLocation());
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    if (name != nullptr) note(nullptr, name->getLocation());
    if (name != nullptr && ast_.other_builds().may_be_assigned(*name))
      given_to_macros_.insert(name->getDecl());
    if (!launch_builtin(node).empty()) note(nullptr, node.getBeginLoc());
  });
}

Edits Elements::renamed(const Span &span, Statements nodes, const std::string &index) {
  Edits edits = renamed_unseen(span, index);
  for (const Stmt *node : nodes)
    each_node(node, [&](const Stmt &part) {
      if (const auto edit = renaming(part, index); edit && !contains(edits, *edit)) {
        require(span.holds(edit->span), "a macro makes a part of it");
        edits.push_back(*edit);
      }
    });
  return edits;
}

std::string Elements::text_of(const Expr &node, const std::string &index) {
  require(!ast_.context.getSourceManager().isMacroArgExpansion(node.getBeginLoc()),
          "a macro makes a part of it");
  const Span span = written_out(ast_.span(node.getSourceRange()));
  return text_with_edits(ast_.texts, span, renamed(span, {&node}, index));
}

Edits Elements::renamed_unseen(const Span &span, const std::string &index) const {
  Edits edits;
  const auto words = ast_.other_builds().file(span.file).code_in(span.begin, span.end);
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i].text;
    const size_t offset = words[i].offset;
    if (known_names_.contains(offset) ||
        (i > 0 && contains(std::array{".", "->", "::"}, words[i - 1].text)))
      continue;
    require(word != "threadIdx" && word != "blockDim", "it uses its thread's index in a type");
    for (auto [known, end] = variables_.equal_range(word); known != end; ++known)
      if (arrays.contains(known->second)) {
        require(variables_.count(word) == 1,
                "a type or an `assert` uses a name that is declared twice");
        edits.push_back({{span.file, offset, offset + word.size(), span.line},
                         fmt::format("{}[{}]", arrays.at(known->second),
                                     common_counters.contains(known->second) ? "0" : index)});
      }
  }
  return edits;
}

bool Elements::reads_an_element(const Stmt *node) const {
  if (node == nullptr || isa<UnaryExprOrTypeTraitExpr>(node)) return false;
  const auto *name = dyn_cast<DeclRefExpr>(node);
  return axis_of(*node, "threadIdx") != nullptr ||
         (name != nullptr && arrays.contains(name->getDecl()) &&
          !common_counters.contains(name->getDecl())) ||
         llvm::any_of(node->children(), [&](const Stmt *part) { return reads_an_element(part); });
}

Coarsening::Axis *Elements::axis_of(const Stmt &node, const char *name) const {
  const std::string builtin = launch_builtin(node);
  if (!builtin.starts_with(name)) return nullptr;
  for (Coarsening::Axis &axis : names_.axes)
    if (builtin.back() == "xyz"[axis.dimension]) return &axis;
  names_.still_named.insert(name);
  return nullptr;
}

std::optional<Edit> Elements::renaming(const Stmt &node, const std::string &index) {
  const auto whole = [&] { // a macro that stands for it would be lost
    require(ast_.spelling(node.getBeginLoc()) && ast_.spelling(node.getEndLoc()),
            "a macro reads its thread's index or its block's size");
    return written_out(ast_.span(node.getSourceRange()));
  };
  if (const Coarsening::Axis *axis = axis_of(node, "threadIdx")) {
    dimensions_read.insert(axis->dimension);
    return Edit{whole(), fmt::format("{}[{}]", axis->threads_name, index)};
  }
  if (Coarsening::Axis *axis = axis_of(node, "blockDim")) {
    axis->block_name = unused_name(ast_.texts, fmt::format("block_{}", "xyz"[axis->dimension]));
    return Edit{whole(), axis->block_name};
  }
  const auto *name = dyn_cast<DeclRefExpr>(&node);
  if (name == nullptr || !arrays.contains(name->getDecl())) return std::nullopt;
  return Edit{written_out(ast_.spelling(name->getLocation())),
              fmt::format("{}[{}]", arrays.at(name->getDecl()),
                          common_counters.contains(name->getDecl()) ? "0" : index)};
}

} // namespace spillway
