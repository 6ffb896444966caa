// `#pragma spillway max_regs(N) max_sgprs(N) waves(N) no_spills block(X, Y, Z)`, before a kernel.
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
  /// For one time that the file is included.
  PragmaReader(const Ast &ast, clang::Preprocessor &preprocessor, const fs::path &file,
               clang::SourceLocation start)
      : preprocessor_(preprocessor), file_(file), start_(start), text_(ast.texts.at(file)),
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
      pragma.span.end = tokens_[next_ - 1].offset + tokens_[next_ - 1].text.size();
      pragma.reach = end_of_head();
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

  clang::SourceLocation at(size_t offset) const { return start_.getLocWithOffset(offset); }

  bool is_inactive(size_t offset) const {
    return std::ranges::any_of(
        preprocessor_.getPreprocessingRecord()->getSkippedRanges(), [&](clang::SourceRange range) {
          return range.getBegin() <= at(offset) && at(offset) < range.getEnd();
        });
  }

  size_t end_of_head() const {
    size_t directive_end = 0;
    for (const Token &token : llvm::drop_begin(tokens_, next_))
      if (token.text == "#" && token.starts_line)
        directive_end = end_of_line(token.offset);
      else if ((token.text == "{" || token.text == ";") && token.offset >= directive_end &&
               !is_inactive(token.offset))
        return token.offset;
    return text_.size();
  }

  bool on_line() const { return next_ < tokens_.size() && tokens_[next_].offset < place_.end; }
  std::string take() { return on_line() ? std::string(tokens_[next_++].text) : ""; }

  /// What a macro stands for at the pragma, without parentheses.
  std::string expanded(const std::string &word) const {
    const clang::MacroInfo *macro =
        preprocessor_
            .getMacroDefinitionAtLoc(preprocessor_.getIdentifierInfo(word), at(place_.begin))
            .getMacroInfo();
    if (macro == nullptr) return word;
    std::string text;
    for (const clang::Token &token : macro->tokens())
      if (!token.isOneOf(clang::tok::l_paren, clang::tok::r_paren))
        text += preprocessor_.getSpelling(token);
    return text;
  }

  /// A number, or a macro that stands for one.
  int take_number(BudgetPragma &pragma) {
    const std::string written = take();
    std::string word = written;
    for (int depth = 0; depth < 8; ++depth) word = expanded(word);
    if (word != written) pragma.macros.push_back(written + " == " + word);
    const auto number = parse_integer(word);
    if (!number || *number < 1 || *number > max_block_threads)
      fail(fmt::format("'{}' is no number from 1 to {}", word, max_block_threads));
    return static_cast<int>(*number);
  }

  void read_clause(BudgetPragma &pragma) {
    const std::string name = lower_case(take());
    const Strings known{"max_regs", "max_sgprs", "waves", "no_spills", "block"};
    if (!contains(known, name))
      fail(fmt::format("unknown budget '{}'; {}", name, suggest(name, known)));
    if (name == "no_spills")
      pragma.budget.no_spills = true;
    else
      read_numbers(name, pragma);
    if (on_line() && tokens_[next_].text == ",") ++next_;
  }

  void read_numbers(const std::string &name, BudgetPragma &pragma) {
    Dim3 numbers{1, 1, 1};
    std::string mark = take();
    for (size_t i = 0; mark == (i == 0 ? "(" : ",") && i < (name == "block" ? 3U : 1U);
         mark = take())
      numbers[i++] = take_number(pragma);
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
  }

  clang::Preprocessor &preprocessor_;
  const fs::path &file_;
  clang::SourceLocation start_;
  const std::string &text_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  Span place_;
};

} // namespace

std::vector<BudgetPragma> read_budget_pragmas(const Ast &ast, clang::Preprocessor &preprocessor) {
  std::vector<BudgetPragma> found;
  const clang::SourceManager &sources = ast.context.getSourceManager();
  for (unsigned i = 0; i < sources.local_sloc_entry_size(); ++i) {
    const clang::SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(i);
    if (!entry.isFile()) continue;
    const auto start = clang::SourceLocation::getFromRawEncoding(entry.getOffset());
    if (const auto place = ast.place(start);
        place && mentions_budget_pragma(ast.texts.at(place->file)))
      PragmaReader(ast, preprocessor, place->file, start).read(found);
  }
  return found;
}

bool mentions_budget_pragma(std::string_view text) {
  for (size_t at = 0; (at = text.find("ragma", at + 1)) != text.npos;)
    if (lower_case(text.substr(at, 48)).find("spillway") != std::string::npos) return true;
  return false;
}

} // namespace spillway
