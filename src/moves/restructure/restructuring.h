// Shared by the moves that give a kernel's work to its threads in another way. Each reads the
// kernel's `Accesses`, edits its one body so that it serves both kernels, and leaves the launch to
// test what its proof rests on.
#pragma once

#include "moves/kernel/body_editor.h"
#include "moves/kernel/rewrite.h"
#include "moves/restructure/host_values.h"
#include "source/accesses/dependences.h"

#include <deque>

namespace spillway {

constexpr int warp_threads = 32;
constexpr int64_t resident_threads = 2048; ///< that a multiprocessor has room for
/// Two numbers below this add up without overflow in 32 bits.
constexpr int64_t roomy_int = int64_t{1} << 30;

/// The work of one move on one instantiation.
class Restructuring : public BodyEditor {
public:
  Restructuring(const Draft &draft, const Formatting &format, const Accesses &own);

  /// The body's template parameter that is true in the special kernel.
  const std::string &flag();
  std::string fresh(const std::string &wanted);
  /// A new name like that of the array in which an address lies.
  std::string fresh_for(const Polynomial &address, const std::string &before,
                        const std::string &after);
  void reorders() { move_class = MoveClass::reordered; }
  /// Threads that the GPU has room for.
  int64_t capacity() const;

  // What the launch is to test. Each throws Refusal if it cannot.
  void test(const Formula &formula) { request.tests.push_back(formula); }
  void test(const Premises &premises);
  void test_between(const Polynomial &value, int64_t least, int64_t limit);
  /// That the numbers which these accesses use have the types that they have now.
  void test_types(const AccessRange &range);
  /// Throws Refusal if it has an `#if`, for an edit that other builds' code might not survive.
  void require_one_text() const;
  /// Throws Refusal if an edit needs a branch of an `#if`.
  void check_branches() const;
  /// That the block is the recorded one, which it returns.
  const Dim3 &fix_block();

  /// Lets the special kernel give the body other indices than its own. Queries at positions that
  /// `is_dropped` picks never run there.
  void hide_builtins(std::initializer_list<Coordinate> which,
                     llvm::function_ref<bool(size_t)> is_dropped = nullptr);
  /// Gives each helper on the way to `frame` a last parameter, and passes `name` there.
  void pass_down(int frame, const std::string &declaration, const std::string &name,
                 const std::string &template_parameter = "");
  /// Whether the host, too, may call a helper on the way to `frame`.
  bool passes_host_code(int frame) const;
  /// `name` is the macro that guards the text; in OpenCL, the function that it is.
  void define(std::string name, std::string text);

  Span span_of(const clang::Expr &expression) const;
  std::string text_of(const clang::Expr &expression) const { return ast.text(span_of(expression)); }
  /// In parentheses, unless it is one word.
  std::string operand_text(const clang::Expr &expression) const;
  /// In words that hold in every build, and anywhere in the kernel.
  std::string type_text(const clang::Expr &object, clang::QualType type) const;
  void replace(const clang::Expr &expression, const std::string &text);
  /// In the special kernel alone.
  void replace_if_tuned(const clang::Expr &expression, const std::string &text);
  void wrap(const clang::Expr &expression, const std::string &before, const std::string &after);
  /// Puts statements before and after one, with braces if it needs them. `prefix` goes on its line.
  void surround(Occurrence statement, const Strings &before, const Strings &after,
                const std::string &prefix = "");
  /// Statements that follow one another become the `else` of `test`, which is an `if`.
  void put_in_else(const std::vector<const clang::Stmt *> &statements, const std::string &test);
  /// Puts a statement in a new loop that starts with `head`, between `first` and `last`.
  void nest(Occurrence statement, const Strings &before, const std::string &head,
            const Strings &first, const Strings &last = {});
  void open_body_with(const std::string &statement);
  void close_body_with(const Strings &statements);
  /// `head statement`, or the statements in braces.
  std::string controlled(const std::string &head, const Strings &statements) const;
  /// Whether the text of an expression in a loop means the same just before that, but for where it
  /// names `counter`.
  bool means_the_same_before(const clang::Expr &expression, const Loop &loop,
                             const clang::VarDecl *counter = nullptr) const;
  /// The accesses before the first `;` of a `for`, which come after any text that is put before the
  /// loop.
  std::vector<const Access *> accesses_in_head(const Loop &loop) const;
  Span in_original(const Span &span) const { return draft_.in_original(span); }
  using BodyEditor::indent_of;
  using BodyEditor::span_of;

  const Evidence &evidence;
  const Accesses &accesses;
  const Symbols &symbols;
  const Ast &ast;
  const Formatting &format;
  LaunchRequest request;
  HostValues host;
  MoveClass move_class = MoveClass::exact;
  std::string team;
  std::string instance; ///< the test for this instantiation, if its proof holds for no other
  Strings scaffolding;
  std::map<std::string, std::set<std::string>> types; ///< what each name stands for
  using Definition = std::pair<std::string, std::string>;
  std::vector<Definition> definitions;

private:
  /// The edits that give one declaration of a helper a last parameter.
  Edits with_parameter(const clang::FunctionDecl &declared, const std::string &declaration,
                       const std::string &template_parameter) const;
  void hide_in_group_call(const Access &query);

  const Draft &draft_;
  std::string flag_;
  std::set<std::string> names_;
};

using WriteMove = void (*)(Restructuring &, const std::vector<int64_t> &parameters);

/// Makes the same edits of every instantiation, or throws Refusal. Returns the class that they
/// need.
MoveClass restructure(Draft &draft, WriteMove write, const Step &step);

/// Calls `visit` on the instantiation that is tuned. Throws Refusal if it cannot be restructured.
void survey(const Draft &draft, llvm::function_ref<void(Restructuring &)> visit);

/// Proposes `others` and a step, with the class that this needs, if that applies to `draft` and the
/// main launch passes its tests. Else it notes the reason.
bool offer(Proposals &proposals, const Draft &draft, WriteMove write, Step step,
           Schedule others = {});

Step step_of(const Move &move, const Evidence &evidence, std::vector<int64_t> parameters,
             std::string description);

template <WriteMove write> void apply_restructuring(Draft &draft, Steps steps) {
  require(restructure(draft, write, steps.back()) <= steps.back().move_class,
          "after the moves before it, it would sum floats in another order");
}

/// That a type is one of these, as the patch spells it.
std::string type_test(const std::string &name, const std::set<std::string> &builtins);
/// Throws Refusal at the first that may do anything.
void require_nothing_opaque(const Accesses &accesses);

/// The index of the outermost loop around an access, or -1.
int outermost_loop(const Accesses &accesses, const Access &access);

/// The position from which on accesses can run after this one: its own, or the start of the
/// outermost loop around it.
size_t first_that_may_follow(const Accesses &accesses, const Access &access);

/// Its threads work together, by shared memory, barriers or warp operations.
bool cooperates(const Accesses &accesses);

} // namespace spillway
