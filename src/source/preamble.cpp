#include "source/preamble.h"

#include "source/ast.h"
#include "source/directives.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Tooling/Tooling.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

class Precompiler : public GeneratePCHAction {
public:
  explicit Precompiler(fs::path output) : output_(std::move(output)) {}

  bool BeginInvocation(CompilerInstance &compiler) override {
    compiler.getFrontendOpts().OutputFile = output_;
    compiler.getDiagnostics().setClient(new IgnoringDiagConsumer);
    return true;
  }

private:
  fs::path output_;
};

/// Where a file's first line of code is, or its first directive that defines or sets anything.
size_t end_of_opening(const std::string &text) {
  const DirectedText file(text);
  size_t end = file.code.empty() ? text.size() : file.code[0].offset;
  for (size_t i = file.has_include_guard() ? 2 : 0; i < file.directives.size(); ++i) {
    const Directive &one = file.directives[i];
    const bool is_once = one.name == "pragma" && !one.words.empty() && one.words[0].text == "once";
    if (one.name != "include" && !one.is_conditional() && !is_once) return std::min(end, one.begin);
  }
  return end;
}

} // namespace

std::string opening_includes(const Ast &ast) {
  const SourceManager &sources = ast.context.getSourceManager();
  std::vector<SourceLocation> ends;
  std::string includes;
  for (unsigned i = 0; i < sources.local_sloc_entry_size(); ++i) {
    const SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(i);
    if (!entry.isFile() || !entry.getFile().getContentCache().OrigEntry) continue;
    const auto start = SourceLocation::getFromRawEncoding(entry.getOffset());
    if (const auto own = ast.place(start)) {
      const std::string &text = ast.texts.at(own->file);
      if (const size_t end = end_of_opening(text); end < text.size())
        ends.push_back(start.getLocWithOffset(static_cast<int>(end)));
    } else if (const auto name = ast.place(entry.getFile().getIncludeLoc())) {
      if (llvm::any_of(ends,
                       [&](auto end) { return sources.isBeforeInTranslationUnit(end, start); }))
        break;
      const std::string &text = ast.texts.at(name->file);
      const auto header = match("^(<[^>\n]*>|\"[^\"\n]*\")", text.substr(name->begin, 256));
      if (header.empty()) break;
      includes += fmt::format("#include {}\n", text.substr(name->begin, header[0].size()));
    }
  }
  return includes;
}

Strings precompile(const std::string &includes, const Strings &clang_arguments,
                   const fs::path &output) {
  const Strings lenient{"-Xclang", "-fallow-pch-with-compiler-errors", "-Xclang",
                        "-fno-validate-pch"};
  Strings arguments = clang_arguments;
  append(arguments, lenient);
  const fs::path header = fs::path(output).replace_extension(".cu");
  write_file(header, includes);
  tooling::runToolOnCodeWithArgs(std::make_unique<Precompiler>(output), includes, arguments,
                                 header.string(), "/usr/bin/clang");
  if (!fs::exists(output)) return {};
  Strings result{"-Xclang", "-include-pch", "-Xclang", output};
  append(result, lenient);
  return result;
}

} // namespace spillway
