// To Clang, a header that `find_headers_in_any_case` finds is a missing one, and it then removes
// the file that -MD asks for. A build system would no longer see a header change.
#include "source/amp/front_end.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/Utils.h>

namespace spillway::amp {
namespace {

using namespace clang;

class Dependencies : public DependencyFileGenerator {
public:
  using DependencyFileGenerator::DependencyFileGenerator;

  void write(raw_ostream &out) { outputDependencyFile(out); }

  void maybeAddDependency(StringRef file, bool from_module, bool is_system, bool is_module_file,
                          bool is_missing) override {
    if (!is_missing)
      DependencyFileGenerator::maybeAddDependency(file, from_module, is_system, is_module_file,
                                                  false);
  }
  void finishedMainFile(DiagnosticsEngine &) override {}
};

} // namespace

std::function<void()> collect_dependencies(CompilerInstance &compiler) {
  const DependencyOutputOptions &options = compiler.getDependencyOutputOpts();
  if (options.OutputFile.empty()) return [] {};
  const auto all = std::make_shared<Dependencies>(options);
  all->attachToPreprocessor(compiler.getPreprocessor());
  return [all, file = options.OutputFile] {
    if (file == "-" || llvm::sys::fs::exists(file)) return;
    std::error_code error;
    llvm::raw_fd_ostream out(file, error);
    if (!error) all->write(out);
  };
}

} // namespace spillway::amp
