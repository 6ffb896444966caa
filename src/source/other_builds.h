// Clang's AST shows one build. A patch must suit the others too: those with other `-D` options, for
// other targets, of other instantiations, and after a macro or a typedef was given another value.
// This tells from the text, skipped branches included, where they may differ.
//
// A macro that stands for a number, a type or a formula in its arguments may get another value, so
// no proof may rest on the one that it has. Any other macro with several definitions, and one that
// drops its text or an argument, may stand for any code at all. That is a `doubt`.
#pragma once

#include "source/ast.h"
#include "source/directives.h"

#include <clang/AST/Expr.h>

#include <set>

namespace spillway {

/// What it takes to change a type or a size.
enum class Firmness {
  fixed,        ///< an edit of the very declaration
  editable,     ///< an edit of a macro, a typedef or a constant
  configurable, ///< no edit: an option, or another instantiation
};

/// What a caller has other means to deal with.
struct Excused {
  bool asserts = false;
  bool template_branches =
      false;                 ///< an `if constexpr`, unless a macro or a constant is in its test
  bool conditionals = false; ///< `#if` and its kin
};

class OtherBuilds {
public:
  explicit OtherBuilds(const Ast &ast);

  /// What lets another build compile other code here, as in "`#ifdef` at line 7". Empty if nothing
  /// does. Calls are not followed.
  std::string doubt(const Span &span, const Excused &excused = {}) const;
  std::string doubt(const clang::Stmt &node) const;
  /// The same for a definition, which a skipped branch may also hold another of.
  std::string doubt(const clang::FunctionDecl &definition, const Excused &excused = {}) const;
  /// Whether text in `span` that is in doubt has one of these words, or a macro that may give one.
  /// In a branch of an `#if`, those at the offsets `seen` are known from this build.
  bool may_hide(const Span &span, std::initializer_list<std::string_view> words,
                const std::set<size_t> &seen = {}) const;

  /// It is an argument of a macro that makes a whole statement, which an edit may let assign it.
  bool may_be_assigned(const clang::DeclRefExpr &name) const;

  /// Every build that compiles `user` also compiles `needed`.
  bool comes_with(const Span &needed, const Span &user) const;
  /// Every build that compiles `user` declares it in this way, but for its type.
  bool is_declared_alike(const clang::ValueDecl &declared, const Span &user) const;
  /// Some build may have a pragma or the start of a statement just before this one.
  bool may_have_prefix(const Span &statement) const;
  /// Some build may go on with an `else`.
  bool may_have_else(const Span &statement) const;
  /// The whole text of a node, with any macro that it begins or ends in.
  std::optional<Span> text_around(clang::SourceRange range) const;
  const DirectedText &file(const fs::path &path) const { return files_.at(path); }

  /// Of the numbers that it is, holds or points to.
  Firmness type_of(const clang::ValueDecl &declared) const;
  Firmness type_of(const clang::Expr &expression) const;
  /// Of its type and its dimensions.
  Firmness size_of(const clang::VarDecl &variable) const;
  /// The source's own words for the type that `type_of` is about, without qualifiers.
  std::optional<std::string> type_name(const clang::ValueDecl &declared) const;
  /// The value of an integer literal that no macro made.
  std::optional<uint64_t> written_number(const clang::Expr &expression) const;
  bool is_macro(std::string_view name) const { return macros_.contains(name); }

  /// The user's functions of one name, as they are written. Other types may choose any of them.
  std::vector<const clang::FunctionDecl *> functions_named(const std::string &name) const;
  /// The user's constructors, and the fields that have a value of their own.
  std::vector<const clang::NamedDecl *> initialisers() const;

private:
  struct Definition {
    bool takes_arguments = false;
    std::vector<std::string_view> parameters;
    std::span<const Token> body;
    bool conditional = false;
    bool replaceable = false; ///< by an option, or by a file that this build did not read
  };
  using Names = std::set<std::string_view>;

  void read_macros(const DirectedText &text, bool replaceable);
  void read_alternative_files();
  void read_skipped_declarations(const fs::path &path, const DirectedText &text);
  bool has_alternatives(std::string_view macro) const;
  bool has_alternatives(const clang::NamedDecl &declared) const;
  bool is_doubtful(std::span<const Token> tokens, size_t at, Names &open) const;
  /// In every build it is a formula in constants, and in integer parameters that the function there
  /// never changes. A loop's bound that is `N` or `n` is one.
  bool is_setting(std::string_view macro, const Span &use) const;
  bool is_made_of(std::string_view macro, const Names &parameters, Names &open) const;
  bool tests_only_templates(std::span<const Token> tokens, size_t keyword) const;
  bool is_formula(std::string_view macro, bool called, Names &open) const;
  bool is_formula(const Definition &definition, bool called, Names &open) const;
  bool is_constant_word(std::string_view word, bool called, Names &open) const;
  bool reaches(std::string_view word, std::string_view wanted, Names &seen) const;
  /// 0 unless every build makes an integer of one size of this name.
  int integer_bytes(std::string_view name, Names open = {}) const;
  Firmness firmness(std::span<const Token> tokens, Names &seen) const;
  Firmness firmness(clang::SourceRange range, Names &seen) const;
  Firmness firmness(const clang::NamedDecl &declared, Names &seen) const;
  std::span<const clang::NamedDecl *const> declared_as(std::string_view name) const;

  const Ast &ast_;
  std::map<fs::path, DirectedText> files_;
  std::string options_text_; ///< the `-D` options, as directives
  DirectedText options_;
  std::set<fs::path> alternative_files_; ///< that another build includes another in place of
  std::map<std::string_view, std::vector<Definition>> macros_;
  std::map<std::string, std::vector<const clang::NamedDecl *>, std::less<>> declarations_;
  Names skipped_names_; ///< that a skipped branch declares
};

/// Each `assert` in the text only compares variables: it calls nothing, assigns nothing, and does
/// not ask for its thread.
bool has_only_simple_asserts(const Ast &ast, const Span &text);

/// A function of the library's that only computes a number from its arguments.
bool is_arithmetic_function(std::string_view name);

} // namespace spillway
