// `#pragma spillway max_regs(N) max_sgprs(N) waves(N) block(X, Y, Z)`, before a kernel.
#include "source/budget_pragmas.h"

#include "source/tokens.h"
#include "support/error.h"
#include "target/target.h"

#include <clang/Lex/PreprocessingRecord.h>
#include <clang/Lex/Preprocessor.h>

namespace spillway {
namespace {

class PragmaReader {
public:
  PragmaReader(const Ast &ast, clang::Preprocessor &preprocessor, const fs::path &file)
      : ast_(ast), preprocessor_(preprocessor), file_(file), text_(ast.texts.at(file)),
        tokens_(tokenize(text_)) {}

  void read(std::vector<BudgetPragma> &found) {
    for (next_ = 0; next_ + 2 < tokens_.size();) {
      const size_t start = tokens_[next_].offset;
      const std::string name = lower_case(tokens_[next_ + 2].text);
      const bool directive =
          tokens_[next_].text == "#" && tokens_[next_ + 1].text == "pragma" && name == "spillway";
      const bool in_macro = tokens_[next_].text == "_Pragma" && name.starts_with("\"spillway");
      next_ += directive ? 3 : 1;
      if ((!directive && !in_macro) || is_inactive(start)) continue;
      place_ = {file_, start, end_of_line(start),
                static_cast<int>(1 + std::count(text_.begin(), text_.begin() + start, '\n'))};
      if (in_macro) fail("write it as `#pragma spillway`, not as `_Pragma`");
      BudgetPragma &pragma = found.emplace_back(BudgetPragma{.span = place_});
      do read_clause(pragma);
      while (on_line());
      pragma.span.end = tokens_[next_ - 1].offset + 1;
      const auto opening =
          std::find_if(tokens_.begin() + next_, tokens_.end(),
                       [](const Token &token) { return token.text == "{" || token.text == ";"; });
      pragma.reach = opening == tokens_.end() ? 0 : opening->offset;
    }
  }

private:
  [[noreturn]] void fail(std::string_view reason) const {
    throw InputError("{}:{}: #pragma spillway: {}", display_path(file_), place_.line, reason);
  }

  size_t end_of_line(size_t at) const {
    const size_t end = std::min(text_.find('\n', at), text_.size());
    return end < text_.size() && trim(std::string_view(text_).substr(at, end - at)).ends_with('\\')
               ? end_of_line(end + 1)
               : end;
  }

  bool is_inactive(size_t offset) const {
    return std::ranges::any_of(preprocessor_.getPreprocessingRecord()->getSkippedRanges(),
                               [&](clang::SourceRange range) {
                                 const auto first = ast_.place(range.getBegin());
                                 const auto &sources = ast_.context.getSourceManager();
                                 return first && first->file == file_ && first->begin <= offset &&
                                        offset < sources.getFileOffset(range.getEnd());
                               });
  }

  bool on_line() const { return next_ < tokens_.size() && tokens_[next_].offset < place_.end; }
  std::string take() { return on_line() ? std::string(tokens_[next_++].text) : ""; }

  /// A number, or a macro that stands for one.
  int take_number() {
    std::string word = take();
    for (int depth = 0; depth < 8; ++depth)
      if (const clang::MacroInfo *macro =
              preprocessor_.getMacroInfo(preprocessor_.getIdentifierInfo(word));
          macro != nullptr && macro->getNumTokens() == 1)
        word = preprocessor_.getSpelling(macro->getReplacementToken(0));
    const auto number = parse_integer(word);
    if (!number || *number < 1 || *number > max_block_threads)
      fail(fmt::format("'{}' is no number from 1 to {}", word, max_block_threads));
    return static_cast<int>(*number);
  }

  void read_clause(BudgetPragma &pragma) {
    const std::string name = lower_case(take());
    const Strings known{"max_regs", "max_sgprs", "waves", "block"};
    if (!contains(known, name))
      fail(fmt::format("unknown budget '{}'; {}", name, suggest(name, known)));
    Dim3 numbers{1, 1, 1};
    std::string mark = take();
    for (size_t i = 0; mark == (i == 0 ? "(" : ",") && i < (name == "block" ? 3U : 1U);
         mark = take())
      numbers[i++] = take_number();
    if (mark != ")" || tokens_[next_ - 2].text == name)
      fail(fmt::format("write it as {}(N)", name));
    if (volume(numbers) > max_block_threads)
      fail(fmt::format("a block takes at most {} threads", max_block_threads));
    if (name == "block")
      pragma.budget.block = numbers;
    else
      (name == "waves"      ? pragma.budget.waves
       : name == "max_regs" ? pragma.budget.registers
                            : pragma.budget.scalar_registers) = numbers[0];
    if (on_line() && tokens_[next_].text == ",") ++next_;
  }

  const Ast &ast_;
  clang::Preprocessor &preprocessor_;
  const fs::path &file_;
  const std::string &text_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  Span place_;
};

} // namespace

std::vector<BudgetPragma> read_budget_pragmas(const Ast &ast, clang::Preprocessor &preprocessor) {
  std::vector<BudgetPragma> found;
  for (const auto &[file, text] : ast.texts)
    if (mentions_budget_pragma(text)) PragmaReader(ast, preprocessor, file).read(found);
  return found;
}

bool mentions_budget_pragma(std::string_view text) {
  for (size_t at = 0; (at = text.find("ragma", at + 1)) != text.npos;)
    if (lower_case(text.substr(at, 48)).find("spillway") != std::string::npos) return true;
  return false;
}

} // namespace spillway
