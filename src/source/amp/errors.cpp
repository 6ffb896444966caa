#include "source/amp/errors.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Sema/Sema.h>

namespace spillway::amp {
namespace {

using namespace clang;

/// Any list of constants would have matched.
bool is_about_tile_size(const Diagnostic &error) {
  if (error.getID() != diag::err_ovl_no_viable_member_function_in_call) return false;
  StringRef rest = error.getSourceManager().getCharacterData(error.getLocation());
  return rest.consume_front("tile") && rest.ltrim().starts_with('<');
}

bool names_std_exception(const Diagnostic &error) {
  for (unsigned i = 0; i < error.getNumArgs(); ++i)
    if (error.getArgKind(i) == DiagnosticsEngine::ak_qualtype)
      if (const CXXRecordDecl *record =
              QualType::getFromOpaquePtr(reinterpret_cast<void *>(error.getRawArg(i)))
                  ->getAsCXXRecordDecl())
        if (record->getQualifiedNameAsString() == "std::exception") return true;
  return false;
}

const NamedDecl *class_template_around(const DeclContext *scope) {
  const NamedDecl *outermost = nullptr;
  for (; scope != nullptr && !scope->isFunctionOrMethod(); scope = scope->getLexicalParent())
    if (const auto *record = dyn_cast<CXXRecordDecl>(scope)) {
      const auto *partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(record);
      outermost =
          partial != nullptr ? cast<NamedDecl>(partial) : record->getDescribedClassTemplate();
    }
  return outermost;
}

} // namespace

ErrorWatcher::ErrorWatcher(Sema &sema)
    : sema_(sema), printer_(*sema.getDiagnostics().getClient()),
      owned_(sema.getDiagnostics().takeClient()) {
  NumErrors = printer_.getNumErrors();
  NumWarnings = printer_.getNumWarnings();
}

ErrorWatcher &ErrorWatcher::install(Sema &sema) {
  auto *watcher = new ErrorWatcher(sema);
  sema.getDiagnostics().setClient(watcher);
  return *watcher;
}

void ErrorWatcher::HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &said) {
  DiagnosticConsumer::HandleDiagnostic(level, said);
  if (level >= DiagnosticsEngine::Error) keep_error(said);
  if (level == DiagnosticsEngine::Note && !faults.empty()) keep_note(said);
  if (!is_about_tile_size(said)) {
    printer_.HandleDiagnostic(level, said);
    return;
  }
  const DiagnosticStorage none{};
  printer_.HandleDiagnostic(
      level, {said.getDiags(), said.getLocation(), said.getID(), none,
              "the sizes in tile<...>() must be constants; for a run-time tile, write "
              "tile(extent<N>(...)) and give the kernel a dynamic_tiled_index<N>"});
}

void ErrorWatcher::keep_error(const Diagnostic &error) {
  faults.push_back({.id = error.getID(),
                    .where = error.getLocation(),
                    .ranges = error.getRanges(),
                    .is_about_std_exception = names_std_exception(error),
                    .class_template = class_template_around(sema_.CurContext)});
}

/// The numbers of the arguments are those in Clang's DiagnosticSemaKinds.td.
void ErrorWatcher::keep_note(const Diagnostic &note) {
  const auto integer = [&](unsigned i) -> uint64_t {
    return note.getArgKind(i) == DiagnosticsEngine::ak_uint ? note.getArgUInt(i)
                                                            : note.getArgSInt(i);
  };
  if (note.getID() == diag::note_ambiguous_candidate)
    faults.back().meanings.push_back(reinterpret_cast<const NamedDecl *>(note.getRawArg(0)));
  const unsigned is_object = 3, ordinal = 4, wants_rvalue = 5;
  if (note.getID() == diag::note_ovl_candidate_bad_value_category && integer(is_object) == 0 &&
      integer(wants_rvalue) == 0)
    faults.back().temporaries.insert(integer(ordinal));
  // This fault is in the candidate, and not at the call.
  if (note.getID() == diag::note_ovl_candidate_substitution_failure &&
      StringRef(note.getArgStdStr(1)).contains("corresponding template parameter ('int' vs"))
    faults.insert(faults.begin(), {.id = note.getID(), .where = note.getLocation()});
}

} // namespace spillway::amp
