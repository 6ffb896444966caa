// Stands between Clang and whatever prints its errors.
#pragma once

#include "source/amp/repairs.h"

#include <clang/Basic/Diagnostic.h>

namespace clang {
class Sema;
}

namespace spillway::amp {

/// Keeps each error for `repairs_for`, and words one anew whose remedy Clang cannot know.
class ErrorWatcher : public clang::DiagnosticConsumer {
public:
  /// The engine owns it, and it takes the place of the engine's printer.
  static ErrorWatcher &install(clang::Sema &sema);

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &said) override;
  void EndSourceFile() override { printer_.EndSourceFile(); }
  void finish() override {
    printer_.finish();
    at_end();
  }

  std::vector<Fault> faults;
  std::function<void()> at_end = [] {}; ///< nothing else is called after Clang's last output

private:
  explicit ErrorWatcher(clang::Sema &sema);
  void keep_error(const clang::Diagnostic &error);
  void keep_note(const clang::Diagnostic &note);

  clang::Sema &sema_;
  clang::DiagnosticConsumer &printer_;
  std::unique_ptr<clang::DiagnosticConsumer> owned_;
};

} // namespace spillway::amp
