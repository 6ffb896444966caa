// Float arithmetic that a literal, a constant or a parameter promotes to double stays in float.
//
//   x * 0.3      becomes      x * 0.3f
#include "moves/kernel/rewrite.h"
#include "source/other_builds.h"

namespace spillway {
namespace {

using namespace clang;

/// The types of the function's floats that another build may make doubles. One with no simple name
/// has an empty one.
std::set<std::string> names_of_changeable_floats(const BodyReading &reading) {
  const OtherBuilds &builds = reading.reader.ast.other_builds();
  std::set<std::string> names;
  const auto note = [&](const ValueDecl &declared, QualType type) {
    while (type->getPointeeOrArrayElementType() != type.getTypePtr())
      type = QualType(type->getPointeeOrArrayElementType(), 0);
    const bool deduced = declared.getType()->getContainedDeducedType() != nullptr;
    if (!type.getNonReferenceType()->hasFloatingRepresentation() || deduced ||
        builds.type_of(declared) == Firmness::fixed)
      return;
    names.insert(builds.type_name(declared).value_or(""));
  };
  const auto note_function = [&](const FunctionDecl &function) {
    note(function, function.getReturnType());
    for (const ParmVarDecl *parameter : function.parameters())
      note(*parameter, parameter->getType());
  };
  note_function(reading.function);
  each_node(reading.function.getBody(), [&](const Stmt &node) {
    if (const auto *member = dyn_cast<MemberExpr>(&node)) {
      const bool in_vector = !reading.reader.ast.place(member->getMemberDecl()->getLocation());
      if (in_vector && member->getType()->isFloatingType() &&
          builds.type_of(*member) != Firmness::fixed)
        names.insert("");
      note(*member->getMemberDecl(), member->getType());
    }
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    const auto *callee = name != nullptr ? dyn_cast<FunctionDecl>(name->getDecl()) : nullptr;
    if (callee != nullptr && !callee->isTemplateInstantiation()) note_function(*callee);
    if (name != nullptr && callee == nullptr) note(*name->getDecl(), name->getType());
  });
  if (names.size() > 1) names.erase(""); // as `real4` goes with `real`
  return names;
}

std::vector<Rewrite> find_promoted(const ParsedFunction &function) {
  // The host's results may be what the program checks the GPU's against.
  if (function.routine.promotions.empty() || function.declaration.hasAttr<CUDAHostAttr>())
    return {};
  const std::set<std::string> names = names_of_changeable_floats(function.reading);
  if (names.size() > 1 || names.contains("") ||
      (!names.empty() && !function.dialect.has_overloads)) {
    function.notes.refuse(fmt::format("another build may mean the floats of `{}` to be doubles",
                                      function.routine.name));
    return {};
  }
  std::vector<Rewrite> all;
  for (const Promotion &promotion : function.routine.promotions)
    for (Edit edit : promotion.to_floats) {
      if (!names.empty()) // a double where that type is one, and else a float
        edit.text =
            fmt::format("decltype({}() * 1.f)({})", *names.begin(), function.ast.text(edit.span));
      if (const Rewrite one{.description = "floats in place of promoted doubles",
                            .place = edit.span,
                            .edits = {edit}};
          !contains(all, one))
        all.push_back(one);
    }
  return all;
}

} // namespace

const Move moves::single_precision{
    .name = "single-precision",
    .needs = "float arithmetic in double",
    .phase = Phase::local,
    .propose =
        [](const Evidence &evidence) {
          if (!evidence.has_tolerance) throw Refusal("it changes results, so it needs --tolerance");
          return propose_rewrites(moves::single_precision, find_promoted, evidence, Ways::add_up,
                                  MoveClass::lossy);
        },
    .apply = [](Draft &draft, Steps steps) { apply_rewrites(find_promoted, draft, steps); }};

} // namespace spillway
