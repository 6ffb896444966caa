// Visual C++'s own spellings, each replaced by a standard one of no greater length. The names that
// start with `_Vc` are declared in spillway/visual_cpp/crt.h.
#include "source/amp/source_text.h"
#include "source/amp/words.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace spillway::amp {
namespace {

using namespace clang;

class Respeller {
public:
  Respeller(const std::string &text, const LangOptions &language)
      : words_(text, language), result_(text) {}

  std::string run() {
    for (size_t i = 0; i < words_.size(); ++i) {
      // With no such macro, this test would choose the code for an old Visual C++.
      if (word(i) == "_MSC_VER" && words_[i + 1].is_one_of({"<", "<="})) replace(i, i, "1900");
      if (words_[i].kind != tok::raw_identifier || word(i + 1) != "(") continue;
      if (word(i) == "each" && word(i - 1) == "for") range_loop(i);
      if (word(i).contains("printf") || word(i).contains("scanf")) format(i + 1);
      if (word(i) == "locale" || word(i - 1) == "locale") locale_name(i + 2);
      cast_of_several_words(i);
    }
    return result_;
  }

private:
  StringRef word(size_t i) const { return words_[i].text; }

  /// Blanks make up the length.
  void replace(size_t first, size_t last, StringRef text) {
    for (size_t i = first; i <= last; ++i)
      result_.replace(words_[i].at, word(i).size(), word(i).size(), ' ');
    result_.replace(words_[first].at, text.size(), text);
  }

  /// `for each (int x in all)`
  void range_loop(size_t each) {
    for (size_t i = each + 3, end = words_.closing(each + 1); i < end; ++i)
      if (word(i) == "in") {
        replace(each, each, "");
        replace(i, i, ":");
        return;
      }
  }

  /// `unsigned int(x)`. Where the words are a type for another reason, an alias does as well.
  void cast_of_several_words(size_t last) {
    size_t first = last + 1;
    SmallVector<StringRef> all;
    while (words_[first - 1].is_one_of(
        {"unsigned", "signed", "char", "short", "int", "long", "__int64", "double"}))
      all.push_back(word(--first));
    if (all.size() < 2 || word(first - 1) == "operator" || word(first - 2) == "define" ||
        words_[first].end() + 1 != words_[first + 1].at)
      return;
    const auto has = [&](StringRef one) { return llvm::count(all, one); };
    std::string alias = has("unsigned") != 0 ? "_VcU" : "_VcS";
    if (has("double") != 0) return;
    if (has("long") == 2 || has("__int64") != 0)
      alias += "LL";
    else
      alias += has("long") != 0 ? "L" : (has("short") != 0 ? "S" : (has("char") != 0 ? "C" : "I"));
    replace(first, last, alias);
  }

  /// `%I64d`, `%Iu` and `%ws`. glibc would read the first as a width of 64.
  void format(size_t open) {
    static const llvm::Regex size("^(%[-+ #0-9.*]*)(I64|I32|I|w)([diouxXsc])");
    for (size_t i = open, end = words_.closing(open); i < end; ++i) {
      if (!tok::isStringLiteral(words_[i].kind)) continue;
      std::string text = word(i).str();
      for (size_t at = 0; (at = text.find('%', at)) != text.npos; at += 2)
        if (SmallVector<StringRef> parts; size.match(StringRef(text).substr(at), &parts))
          text.replace(at + parts[1].size(), parts[2].size(),
                       parts[2] == "I64" ? "ll" : (parts[2] == "I32" ? "" : "l"));
      replace(i, i, text);
    }
  }

  /// `std::locale("chs")` would throw.
  void locale_name(size_t name) {
    static const llvm::Regex of_windows(R"re(^"([A-Za-z -]{3,}|([A-Z][A-Za-z_ ]+)?\.[0-9]+)"$)re");
    if (word(name + 1) == ")" && word(name) != "\"POSIX\"" && of_windows.match(word(name)) &&
        (word(name - 3) == "locale" || word(name - 4) == "std" || word(name - 4) == "imbue" ||
         word(name - 4) == "global"))
      replace(name, name, "\"C\"");
  }

  Words words_;
  std::string result_;
};

} // namespace

std::string in_standard_spelling(const std::string &text, const LangOptions &language) {
  return language.CPlusPlus11 ? Respeller(text, language).run() : text;
}

} // namespace spillway::amp
