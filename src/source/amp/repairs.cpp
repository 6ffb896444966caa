#include "source/amp/repairs.h"

#include "source/amp/words.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/FormatVariadic.h>

namespace spillway::amp {
namespace {

using namespace clang;

/// Finds the edits for one fault, in the file that spells it.
class Repairer {
public:
  Repairer(const Fault &fault, const Preprocessor &preprocessor)
      : fault_(fault), sources_(preprocessor.getSourceManager()),
        file_(sources_.getFileID(sources_.getSpellingLoc(fault.where))),
        text_(sources_.getBufferData(file_)), words_(text_, preprocessor.getLangOpts()),
        at_(word_at(fault.where)),
        is_as_visual_cpp_(preprocessor.getIdentifierInfo("_MSC_VER")->hasMacroDefinition()) {}

  std::vector<Repair> run() {
    if (!is_as_visual_cpp_ && is_for_another_compiler()) return {as_visual_cpp};
    switch (fault_.id) {
    case diag::err_typename_missing:
    case diag::err_typename_missing_template: insert(at_, "typename "); break;
    case diag::err_template_spec_needs_header: add_template_header(); break;
    case diag::err_template_parameter_default_template_member: drop_default(); break;
    case diag::err_ambiguous_reference: prefer_own_name(); break;
    case diag::err_lvalue_reference_bind_to_temporary: bind_temporary(); break;
    case diag::err_undeclared_var_use:
    case diag::err_undeclared_var_use_suggest:
    case diag::err_unknown_typename:
    case diag::err_no_template: postpone_class_template(); break;
    case diag::err_typecheck_invalid_operands:
    case diag::err_ovl_no_viable_oper: pass_temporary_operands(); break;
    case diag::note_ovl_candidate_substitution_failure: deduce_as_int(); break;
    case diag::err_ovl_no_viable_conversion_in_cast:
    case diag::err_ovl_no_viable_function_in_init:
      fault_.is_about_std_exception ? give_message() : pass_temporary_arguments();
      break;
    case diag::err_nested_name_spec_non_tag: use_iterator_traits(); break;
    case diag::err_ovl_no_viable_function_in_call: mix_widths(); [[fallthrough]];
    default: pass_temporary_arguments();
    }
    return repairs_;
  }

private:
  /// Beyond the last word for a place in another file.
  size_t word_at(SourceLocation where) const {
    const auto [file, offset] = sources_.getDecomposedSpellingLoc(where);
    return file == file_ ? words_.find(offset) : words_.size();
  }
  void replace(size_t from, size_t to, std::string text) {
    repairs_.push_back({sources_.getFileEntryForID(file_)->tryGetRealPathName().str(), from,
                        to - from, std::move(text)});
  }
  void insert(size_t word, std::string text) {
    replace(words_[word].at, words_[word].at, std::move(text));
  }

  /// `#if _MSC_VER < 1800`, or an `#error` for all but Windows.
  bool is_for_another_compiler() const {
    int depth = 0;
    for (size_t i = at_; i-- > 0;) {
      if (words_[i - 1] != "#") continue;
      const StringRef line = text_.substr(words_[i].at).split('\n').first;
      if (line.starts_with("endif")) ++depth;
      if (depth == 0 && (line.starts_with("if") || line.starts_with("elif")) &&
          ((line.contains("_MSC_VER") && line.find_first_of("<>") != line.npos) ||
           (fault_.id == diag::err_pp_hash_error &&
            (line.contains("_MSC_VER") || line.contains("_WIN") || line.contains("_M_")))))
        return true;
      if (depth > 0 && line.starts_with("if")) --depth;
    }
    return false;
  }

  /// A specialisation with no `template <>`.
  void add_template_header() {
    size_t first = at_;
    while (first > 0 && !words_[first - 1].is_one_of({";", "{", "}"}) &&
           !text_.slice(words_[first - 1].end(), words_[first].at).contains('\n'))
      --first;
    insert(first, "template <> ");
  }

  /// `template <int N = 0> int Class<N>::member;`
  void drop_default() {
    if (fault_.ranges.empty()) return;
    const size_t first = word_at(fault_.ranges[0].getBegin());
    const size_t last = word_at(fault_.ranges[0].getEnd());
    if (words_[first - 1] == "=" && last < words_.size())
      replace(words_[first - 1].at, words_[last].end(), "");
  }

  /// Our headers, and C++17, put more under `using namespace std` than Visual C++'s did: `array`,
  /// `size`, `data` and `byte` among others.
  void prefer_own_name() {
    std::set<std::string> own, standard;
    for (const NamedDecl *one : fault_.meanings)
      if (!one->isImplicit()) // Clang's Microsoft mode declares a `type_info`
        (one->isInStdNamespace() ? standard : own).insert(one->getQualifiedNameAsString());
    if (standard.empty() || own.size() > 1 || words_[at_ - 1].is_one_of({"::", ".", "->"})) return;
    StringRef scope = *(own.empty() ? standard : own).begin();
    if (scope.consume_back(words_[at_].text) && !scope.contains('('))
      insert(at_, " ::" + scope.str());
  }

  /// `template <unsigned N> void f(index<N>)`, where the class's parameter is an int.
  void deduce_as_int() {
    size_t head = at_;
    while (head > 0 && words_[head] != "template") --head;
    const size_t end = words_.closing(at_ + 1);
    for (size_t first = head + 2; first < at_; ++first) {
      size_t name = first;
      while (words_[name].is_one_of(
          {"unsigned", "int", "long", "short", "size_t", "std", "::", "uint", "UINT", "uint32_t"}))
        ++name;
      if (name == first || !words_[first - 1].is_one_of({"<", ","}) ||
          (name == first + 1 && words_[first] == "int"))
        continue;
      for (size_t i = at_; i < end; ++i)
        if (words_[i] == words_[name].text && words_[i - 1].is_one_of({"<", ","}) &&
            words_[i + 1].is_one_of({">", ">>", ","})) {
          replace(words_[first].at, words_[name - 1].end(), "int");
          break;
        }
    }
  }

  /// Where the `exception` or `std::exception` starts that ends at `name`.
  size_t start_of(size_t name) const { return words_[name - 2] == "std" ? name - 2 : name; }
  void use_exception_with_message(size_t name) {
    replace(words_[start_of(name)].at, words_[name].end(), "_VcWithMessage<::std::exception>");
  }

  /// `std::exception("text")`: as a temporary, as a variable, or as a base class's initialiser.
  void give_message() {
    const size_t name =
        words_[at_] == "std" ? at_ + 2 : (words_[at_] == "exception" ? at_ : at_ - 1);
    if (words_[name] != "exception") return;
    const auto follows_colon = [&](size_t i) {
      return words_[i] == "exception" && words_[start_of(i) - 1].is_one_of({":", "public"});
    };
    if (!follows_colon(name)) {
      use_exception_with_message(name);
      return;
    }
    // Every constructor must name the new base. It must be in this file, for all users to get it.
    size_t base = name;
    while (base > 0 && (!follows_colon(base) || words_[base + 1] == "(")) --base;
    for (size_t i = base; base > 0 && i < words_.size(); ++i) {
      if (!follows_colon(i)) continue;
      if (i != base && words_[i + 1] != "(") break;
      use_exception_with_message(i);
    }
  }

  /// `Iterator::value_type`. There, even the iterators of a std::array are classes.
  void use_iterator_traits() {
    if (words_[at_ - 1] != "::" && words_[at_ + 1] == "::" &&
        words_[at_ + 2].is_one_of({"value_type", "difference_type", "reference"}))
      replace(words_[at_].at, words_[at_].end(),
              llvm::formatv("::std::iterator_traits<{0}>", words_[at_].text));
  }

  /// `std::max(0U, size)`. On 32-bit Windows `size_t` is `unsigned`.
  void mix_widths() {
    const Word name = words_[at_ + 2];
    if (words_[at_] == "std" && name.is_one_of({"min", "max"}) && words_[at_ + 3] == "(" &&
        words_[at_ - 1] != "::")
      replace(words_[at_].at, name.end(), name == "min" ? "_VcMin" : "_VcMax");
  }

  /// See spillway/visual_cpp/crt.h. A name is an lvalue already, or may be an overloaded function.
  void make_lvalue(size_t first, size_t last) {
    const auto is_of_name = [](const Word &one) {
      return one.kind == tok::raw_identifier || one == "::";
    };
    if (last >= words_.size() || first > last ||
        (words_[first] == "_VcLvalue" && words_.closing(first + 1) == last) ||
        std::all_of(words_.begin() + first, words_.begin() + last + 1, is_of_name))
      return;
    insert(first, "_VcLvalue(");
    replace(words_[last].end(), words_[last].end(), ")");
  }

  /// `T &name = T();` must keep the object alive, and an argument need not.
  void bind_temporary() {
    if (fault_.ranges.empty()) return;
    const size_t first = word_at(fault_.ranges[0].getBegin());
    const size_t last = word_at(fault_.ranges[0].getEnd());
    const bool is_declared =
        words_[first - 3] == "&" && words_[first - 1].is_one_of({"=", "(", "{"});
    if (is_declared && words_[last + (words_[first - 1] == "=" ? 1 : 2)] == ";")
      insert(first - 3, "&");
    else if (words_[first - 1].is_one_of({"(", ","}) || (is_declared && words_[last + 1] == ")"))
      make_lvalue(first, last);
  }

  void pass_temporary_operands() {
    if (fault_.temporaries.empty()) return;
    for (const CharSourceRange &operand : fault_.ranges)
      make_lvalue(word_at(operand.getBegin()), word_at(operand.getEnd()));
  }

  void pass_temporary_arguments() {
    if (fault_.temporaries.empty()) return;
    size_t open = at_;
    while (!words_[open].is_one_of({"(", "{", ";", "=", ""})) open = words_.closing(open) + 1;
    const size_t close = words_.closing(open);
    for (size_t first = open + 1, i = first, number = 1; i <= close; ++i) {
      if (i < close && words_[i] != ",") {
        i = words_.closing(i);
        continue;
      }
      if (fault_.temporaries.contains(number++)) make_lvalue(first, i - 1);
      first = i + 1;
    }
  }

  /// The last word of the declaration that starts at `first`. None at the end of its scope.
  std::optional<size_t> end_of_declaration(size_t first) const {
    for (size_t i = first; i < words_.size() && words_[i] != "}"; ++i) {
      i = words_.closing(i);
      if (words_[i] == ";" || (words_[i] == "}" && words_[i + 1] != ";")) return i;
    }
    return std::nullopt;
  }

  bool mentions(size_t first, size_t last, ArrayRef<StringRef> names) const {
    return std::any_of(words_.begin() + first, words_.begin() + last,
                       [&](const Word &one) { return llvm::is_contained(names, one.text); });
  }

  /// Visual C++ looks up a class template's names only when it is used. So the template moves
  /// behind the next declaration that has the name, and takes along those that depend on it.
  void postpone_class_template() {
    if (fault_.class_template == nullptr) return;
    std::vector<StringRef> classes{fault_.class_template->getName()};
    std::string moved;
    size_t first = word_at(fault_.class_template->getBeginLoc());
    for (; const auto last = end_of_declaration(first); first = *last + 1) {
      const size_t from = words_[first].at;
      const size_t to = words_[*last].end();
      if (mentions(first, *last, classes)) {
        moved += line_mark(from) + text_.slice(from, to).str();
        replace(from, to, line_mark(to));
        for (size_t i = first; i < *last && words_[i] != "{"; ++i)
          if (words_[i].is_one_of({"struct", "class"}) && words_[i + 2].is_one_of({"{", ":"}))
            classes.push_back(words_[i + 1].text);
      } else if (mentions(first, *last, words_[at_].text)) {
        replace(to, to, moved + line_mark(to));
        return;
      }
    }
    repairs_.clear();
  }

  std::string line_mark(size_t offset) const {
    return llvm::formatv("\n#line {0}\n",
                         sources_.getPresumedLineNumber(sources_.getComposedLoc(file_, offset)));
  }

  const Fault &fault_;
  const SourceManager &sources_;
  FileID file_;
  StringRef text_;
  Words words_;
  size_t at_;
  bool is_as_visual_cpp_;
  std::vector<Repair> repairs_;
};

/// Then the later one waits for another round.
bool clash(const Repair &a, const Repair &b) {
  return a.file == b.file && a.at <= b.at + b.length && b.at <= a.at + a.length &&
         (a == b || a.length + b.length > 0);
}

} // namespace

std::vector<Repair> repairs_for(const std::vector<Fault> &faults,
                                const Preprocessor &preprocessor) {
  const SourceManager &sources = preprocessor.getSourceManager();
  std::vector<Repair> all;
  for (const Fault &fault : faults) {
    const SourceLocation spelled = sources.getSpellingLoc(fault.where);
    if (spelled.isInvalid() || sources.isInSystemHeader(spelled) ||
        sources.getFileEntryForID(sources.getFileID(spelled)) == nullptr)
      continue;
    const std::vector<Repair> own = Repairer(fault, preprocessor).run();
    if (std::ranges::find_first_of(own, all, clash) == own.end()) llvm::append_range(all, own);
  }
  std::ranges::sort(all, std::greater()); // so that none moves the place of the next
  return all;
}

} // namespace spillway::amp
