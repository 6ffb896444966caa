#include "source/wrapper_body.h"

#include "source/kernel_uses.h"
#include "source/other_builds.h"
#include "source/outline_reader.h"
#include "support/require.h"

#include <clang/AST/DeclCXX.h>
#include <llvm/ADT/StringExtras.h>

#include <deque>

namespace spillway {
namespace {

using namespace clang;
using Part = LaunchWrapper::Part;

/// Indices of tokens.
struct Run {
  size_t first = 0;
  size_t end = 0;
};

/// The body of the wrapper, or of a helper that fills in a `cudaLaunchConfig_t` for it.
struct Body {
  Body(const Ast &ast, const FunctionDecl &function) {
    const auto span = ast.span(function.getBody()->getSourceRange());
    require(span && ast.token(function.getLocation()), "is made by a macro");
    text = ast.text(*span);
    tokens = tokenize(text);
    branches = branches_of(text);
    for (size_t i = 0; i < tokens.size(); ++i)
      require(match("^(define|undef|include)$", directive_at(tokens, i)).empty(),
              "defines a macro or includes a file");
    std::erase_if(tokens, std::mem_fn(&spillway::Token::in_directive));
  }
  Body(const Body &) = delete;
  Body &operator=(const Body &) = delete;

  std::string_view at(size_t index) const {
    return index < tokens.size() ? tokens[index].text : "";
  }
  std::string joined(const Run &run) const {
    std::string all;
    for (size_t i = run.first; i < run.end; ++i) all += at(i);
    return all;
  }
  bool is_member(size_t index) const { return at(index - 1) == "." || at(index - 1) == "->"; }
  bool is_call(size_t index) const {
    return at(index + 1) == "(" && (llvm::isAlpha(at(index)[0]) || at(index)[0] == '_');
  }
  size_t next(size_t from, std::string_view word) const {
    while (from < tokens.size() && at(from) != word) ++from;
    return from;
  }
  Run statement_at(size_t index) const {
    size_t first = index;
    while (first > 0 && !contains(std::array{";", "{", "}"}, at(first - 1))) --first;
    return {first, next(index, ";")};
  }
  bool names(const Run &run, std::string_view word) const {
    return next(run.first, word) < run.end;
  }
  void explain(const Run &run) {
    for (size_t i = run.first; i < run.end; ++i) explained.insert(i);
  }

  /// The parts between commas, from `first` to the token `last`.
  std::vector<Run> split(size_t first, std::string_view last) const {
    std::vector<Run> parts{{first, first}};
    for (size_t i = first; i < tokens.size() && at(i) != last; parts.back().end = ++i) {
      if (at(i) == "(") i = closing_parenthesis(tokens, i);
      if (at(i) == ",") parts.push_back({i + 1});
    }
    return parts;
  }

  /// Whatever build and path reach `later` have passed `earlier`.
  bool always_precedes(size_t earlier, size_t later) const {
    int depth = 0;
    for (size_t i = earlier; i < later && depth >= 0; ++i)
      depth += at(i) == "{" ? 1 : at(i) == "}" ? -1 : 0;
    return earlier < later && depth >= 0 &&
           llvm::all_of(
               branches,
               [&](const Branch &branch) {
                 return !branch.holds(tokens[earlier].offset) || branch.holds(tokens[later].offset);
               });
  }

  std::string text;
  std::vector<spillway::Token> tokens;
  std::vector<Branch> branches;
  std::map<std::string, size_t, std::less<>> inputs; ///< by their names here
  std::set<size_t> explained;
};

class WrapperReader {
public:
  WrapperReader(const Ast &ast, const FunctionDecl &definition, LaunchWrapper &wrapper)
      : ast_(ast), wrapper_(wrapper), own_(bodies_.emplace_back(ast, definition)),
        kernel_(definition.getParamDecl(wrapper.kernel_position)->getName()),
        pack_(definition.parameters().back()->getName()) {
    for (const auto &[index, input] : llvm::enumerate(wrapper.inputs))
      own_.inputs[input.name] = index;
  }

  void read() {
    for (size_t i = 0; i < own_.tokens.size(); ++i) {
      if (own_.at(i) == kernel_ && own_.joined({i + 1, i + 3}) == "<<<") read_chevrons(i);
      if (own_.joined({i, i + 2}) == "hipLaunchKernelGGL(") read_hip_launch(i);
      if (own_.joined({i, i + 2}) == "cudaLaunchKernelEx(") read_extended_launch(i);
      if (own_.at(i) == "static" || own_.at(i) == "thread_local") require_constant(i);
    }
    require(grid_ && block_, "launches by other means than `<<<...>>>` or `cudaLaunchKernelEx`");
    require(*grid_ != *block_, "has one value for its grid and its block");
    wrapper_.grid = *grid_;
    wrapper_.block = *block_;
    for (const Body &body : bodies_)
      for (size_t i = 0; i < body.tokens.size(); ++i)
        if (!body.explained.contains(i)) check_use(body, i);
  }

private:
  /// Every launch must take the same input for it.
  void take(std::optional<Part> &known, Body &body, const Run &run) {
    const auto input = body.inputs.find(body.at(run.first));
    const size_t count = run.end - run.first;
    require(input != body.inputs.end() &&
                (count == 1 || (count == 3 && body.is_member(run.first + 2))),
            "works out a launch's grid, block or shared memory itself");
    const Part part{input->second, count == 3 ? std::string(body.at(run.first + 2)) : ""};
    require(known.value_or(part) == part, "has launches with different configurations");
    known = part;
    body.explain(run);
  }

  void take_shared(Body &body, const Run &run) {
    if (body.joined(run) != "0") take(wrapper_.shared, body, run);
  }

  void take_configuration(std::span<const Run> parts) {
    require(parts.size() >= 2, "has a macro for a launch's configuration");
    take(grid_, own_, parts[0]);
    take(block_, own_, parts[1]);
    if (parts.size() > 2) take_shared(own_, parts[2]);
  }

  void take_call(const Run &kernel, std::span<const Run> arguments) {
    const std::string forwarded = fmt::format(
        R"(^({0}|((::)?std::forward|static_cast)<([A-Za-z_0-9]+&*|decltype\({0}\))>\({0}\))\.\.\.$)",
        pack_);
    require(own_.joined(kernel) == kernel_, "launches another kernel too");
    require(arguments.size() == 1 && !match(forwarded.c_str(), own_.joined(arguments[0])).empty(),
            "does not pass the kernel's arguments on as they are");
    own_.explain(kernel);
    own_.explain(arguments[0]);
  }

  void read_chevrons(size_t kernel) {
    const std::vector<Run> parts = own_.split(kernel + 3, ">>");
    take_configuration(parts);
    take_call({kernel, kernel + 1}, own_.split(own_.next(parts.back().end, "(") + 1, ")"));
  }

  void read_hip_launch(size_t name) {
    const std::vector<Run> parts = own_.split(name + 2, ")");
    require(parts.size() > 5, "has a macro for a launch's configuration");
    take_configuration(std::span(parts).subspan(1));
    take_call(parts[0], std::span(parts).subspan(5));
  }

  void read_extended_launch(size_t name) {
    const std::vector<Run> parts = own_.split(name + 2, ")");
    const std::string_view object = own_.at(name + 3);
    require(parts.size() > 2 && own_.at(name + 2) == "&" && !own_.inputs.contains(object),
            "is given a `cudaLaunchConfig_t`, whose attributes are not known");
    take_call(parts[1], std::span(parts).subspan(2));
    const size_t declared = own_.next(0, object);
    require(own_.always_precedes(declared, name), unfollowed);
    own_.explain(parts[0]);
    if (own_.at(declared - 1) == "cudaLaunchConfig_t" && !helper_at(declared))
      return read_fields(own_, name);
    const auto helper = helper_at(declared);
    require(helper && std::ranges::count(own_.tokens, object, &spillway::Token::text) == 2,
            unfollowed);
    read_helper(*helper->first, helper->second);
  }

  /// In `Config name(input);` or `auto name = config_for(input);`, the function and the input.
  std::optional<std::pair<const FunctionDecl *, size_t>> helper_at(size_t declared) const {
    const bool is_assigned = own_.at(declared + 1) == "=";
    const size_t input = declared + (is_assigned ? 4 : 2);
    if (!own_.inputs.contains(own_.at(input)) || own_.at(input + 2) != ";") return std::nullopt;
    const std::string name(own_.at(is_assigned ? declared + 2 : declared - 1));
    std::vector<const FunctionDecl *> all = ast_.other_builds().functions_named(name);
    std::erase_if(all, [](const FunctionDecl *one) { return one->isDeleted(); });
    if (all.size() != 1 || all[0]->getNumParams() != 1 || !all[0]->hasBody()) return std::nullopt;
    return std::pair(all[0], input);
  }

  void read_helper(const FunctionDecl &helper, size_t input) {
    const auto *constructor = dyn_cast<CXXConstructorDecl>(&helper);
    require(ast_.other_builds().doubt(helper, {.conditionals = true}).empty() &&
                (constructor == nullptr ||
                 llvm::none_of(constructor->inits(), std::mem_fn(&CXXCtorInitializer::isWritten))),
            unfollowed);
    Body &body = bodies_.emplace_back(ast_, helper);
    body.inputs[helper.getParamDecl(0)->getNameAsString()] =
        own_.inputs.find(own_.at(input))->second;
    own_.explained.insert(input);
    for (size_t i = 0; i < body.tokens.size(); ++i) require(!body.is_call(i), unfollowed);
    read_fields(body, body.tokens.size() - 1);
  }

  /// The assignments to a `cudaLaunchConfig_t` that is used at `use`.
  void read_fields(Body &body, size_t use) {
    std::map<std::string_view, size_t> sizes;
    for (size_t i = 2; i < body.tokens.size(); ++i) {
      if (!body.is_member(i) || body.at(i + 1) != "=") continue;
      const Run value{i + 2, body.next(i, ";")};
      if (body.at(i) == "dynamicSmemBytes") take_shared(body, value);
      if (body.at(i) == "id" || body.at(i) == "attrs") check_attributes(body, value);
      if (body.at(i) != "gridDim" && body.at(i) != "blockDim") continue;
      require(body.statement_at(i).first == i - 2 && body.always_precedes(i, use), unfollowed);
      take(body.at(i) == "gridDim" ? grid_ : block_, body, value);
      body.explained.insert(i);
      sizes[body.at(i)] = i - 2;
    }
    require(sizes.size() == 2 && body.at(sizes["gridDim"]) == body.at(sizes["blockDim"]),
            unfollowed);
    require_only_filled(body, std::min(sizes["gridDim"], sizes["blockDim"]));
  }

  /// From `first` on, the configuration is not replaced or given away.
  static void require_only_filled(const Body &body, size_t first) {
    const std::string_view object = body.at(first);
    for (size_t i = first; (i = body.next(i + 1, object)) < body.tokens.size();)
      require(body.at(i + 1) == "." || body.at(i - 1) == "return" ||
                  body.joined({i - 3, i}) == "cudaLaunchKernelEx(&",
              unfollowed);
  }

  /// A cluster divides the grid, and a cooperative launch counts on the kernel's occupancy.
  static void check_attributes(const Body &body, const Run &value) {
    const std::string text = body.joined(value);
    const bool is_list = body.at(value.first - 2) == "attrs";
    const bool is_own = !body.inputs.contains(body.at(value.end - 1)) &&
                        !match("^&?[A-Za-z_0-9]+$", text).empty() && mentions(body.text, "id");
    require(is_list ? is_own || text == "nullptr" || text == "NULL" : text == overlap_attribute,
            "gives its launch an attribute that another kernel or grid might not suit");
  }

  /// Kernels of one type share an instantiation, and so what it remembers.
  void require_constant(size_t keyword) const {
    size_t end = keyword;
    for (int depth = 0; end < own_.tokens.size() && (depth > 0 || own_.at(end) != ";"); ++end)
      depth += own_.at(end) == "{" ? 1 : own_.at(end) == "}" ? -1 : 0;
    require(own_.at(keyword + 1).starts_with("const") && !own_.names({keyword, end}, kernel_),
            "has a static variable");
  }

  void check_use(const Body &body, size_t index) const {
    const std::string_view word = body.at(index);
    require(!body.is_member(index) || (word != "gridDim" && word != "blockDim"), unfollowed);
    if (body.is_member(index)) return;
    if (const auto input = body.inputs.find(word); input != body.inputs.end())
      check_input(body, index, input->second);
    if (&body != &own_) return;
    require(word != pack_, "does more with the kernel's arguments than pass them on");
    require(word != kernel_ || only_asks(index), "does more with the kernel than launch it");
  }

  void check_input(const Body &body, size_t index, size_t input) const {
    const bool has_member = body.is_member(index + 2) && !body.is_call(index + 2);
    const auto is_used = [&](const Part &part) {
      return part.input == input &&
             (part.member.empty() || !has_member || part.member == body.at(index + 2));
    };
    require(!is_used(wrapper_.grid) && !is_used(wrapper_.block),
            "changes or tests its grid or its block");
    const bool is_assigned =
        !match("^([-+*/|&]|<<)?=$", body.at(index + (has_member ? 3 : 1))).empty();
    require(!is_assigned || !wrapper_.shared || !is_used(*wrapper_.shared),
            "changes its shared memory");
  }

  /// What it gives the kernel to does the same for any kernel.
  bool only_asks(size_t kernel) const {
    const auto call = enclosing_call(own_.tokens, kernel);
    if (!call) return false;
    const std::string name(own_.at(*call));
    if (use_by(name) != OtherUse::address) return use_by(name) != OtherUse::launch;
    const std::vector<const FunctionDecl *> helpers = ast_.other_builds().functions_named(name);
    return !helpers.empty() && llvm::all_of(helpers, [&](const FunctionDecl *helper) {
      const auto body = helper->hasBody()
                            ? ast_.other_builds().text_around(helper->getBody()->getSourceRange())
                            : std::nullopt;
      return body && match("FuncSet|Launch|<<<", ast_.text(*body)).empty();
    });
  }

  static constexpr const char *unfollowed =
      "fills in its `cudaLaunchConfig_t` in a way that is not followed";

  const Ast &ast_;
  LaunchWrapper &wrapper_;
  std::deque<Body> bodies_;
  Body &own_;
  std::string kernel_;
  std::string pack_;
  std::optional<Part> grid_;
  std::optional<Part> block_;
};

/// A macro's own text may name a parameter, which the body's tokens would not show.
bool hides_parameter(const Ast &ast, const FunctionDecl &definition) {
  return any_node(definition.getBody(), [&](const Stmt &node) {
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    return name != nullptr && isa<ParmVarDecl>(name->getDecl()) &&
           !ast.spelling(name->getLocation());
  });
}

} // namespace

void read_wrapper_body(const Ast &ast, const FunctionDecl &definition, LaunchWrapper &wrapper) {
  require(!hides_parameter(ast, definition), "has a macro that names one of its parameters");
  WrapperReader(ast, definition, wrapper).read();
}

} // namespace spillway
