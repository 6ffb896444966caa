#include "source/reach.h"

#include "source/tokens.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

namespace spillway {
namespace {

using Tokens = std::span<const Token>;
using Words = std::vector<std::string_view>;

bool is_name(std::string_view word) { return llvm::isAlpha(word[0]) || word[0] == '_'; }
bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return contains(words, word);
}

/// The `}` of the `{` at `open`. Only the first branch of an `#if` counts, since each may open one.
size_t closing_brace(const std::vector<Token> &tokens, size_t open) {
  int depth = 0;
  int skipped_ifs = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    const std::string_view directive = directive_at(tokens, i);
    if (skipped_ifs > 0 ? directive.starts_with("if") : directive.starts_with("el")) ++skipped_ifs;
    if (skipped_ifs > 0 && directive == "endif") --skipped_ifs;
    if (skipped_ifs > 0 || tokens[i].in_directive) continue;
    if (tokens[i].text == "{") ++depth;
    if (tokens[i].text == "}" && --depth == 0) return i;
  }
  return tokens.size() - 1;
}

/// The `{` that ends the head which goes on at `from`, or the size if it is only declared.
size_t opening_brace(const std::vector<Token> &tokens, size_t from) {
  for (size_t i = from; i < tokens.size(); ++i) {
    if (tokens[i].in_directive) continue;
    if (tokens[i].text == "{") return i;
    if (is_among(tokens[i].text, {";", "=", ")", "}"})) break;
    if (tokens[i].text == "(") i = closing_parenthesis(tokens, i);
  }
  return tokens.size();
}

/// The definitions in the user's files, by name.
class Definitions {
public:
  explicit Definitions(const FileTexts &texts) {
    for (const auto &[file, text] : texts) {
      const std::vector<Token> &tokens = files[file] = tokenize(text);
      read_macros(tokens);
      read_declarations(tokens);
    }
  }

  /// `pieces` with all that they name.
  std::vector<Tokens> closure(std::vector<Tokens> pieces) const {
    std::set<const Token *> seen;
    for (const Tokens &piece : pieces) seen.insert(piece.data());
    const auto follow = [&](const Index &index, std::string_view name) {
      for (auto [one, end] = index.equal_range(name); one != end; ++one)
        if (seen.insert(one->second.data()).second) pieces.push_back(one->second);
    };
    for (size_t next = 0; next < pieces.size();) // it grows meanwhile
      for (const Tokens piece = pieces[next++]; const Token &token : piece) {
        follow(macros, token.text);
        follow(others, token.text);
        // A macro may end in a function's name.
        if (token.text != "operator" &&
            (&token == &piece.back() || is_among((&token + 1)->text, {"(", "<"})))
          follow(functions, token.text);
      }
    return pieces;
  }

  using Index = std::multimap<std::string_view, Tokens>;
  std::map<fs::path, std::vector<Token>> files;
  Index macros;
  Index functions;
  Index others; ///< types and variables

private:
  void read_macros(const std::vector<Token> &tokens) {
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (directive_at(tokens, i) != "define") continue;
      size_t end = i + 2;
      while (end < tokens.size() && !tokens[end].starts_line) ++end;
      if (end > i + 2) macros.emplace(tokens[i + 2].text, Tokens(&tokens[i + 2], end - i - 2));
    }
  }

  void read_declarations(const std::vector<Token> &tokens) {
    for (size_t i = 0, start = 0; i + 1 < tokens.size(); ++i) {
      if (tokens[i].in_directive) continue;
      if (is_among(tokens[i].text, {"struct", "class", "union"})) read_type(tokens, i);
      if (const size_t end = read_function(tokens, i); end != i)
        i = end;
      else if (is_among(tokens[i + 1].text, {";", "="}))
        read_names(Tokens(tokens).subspan(start), i + 1 - start);
      if (is_among(tokens[i].text, {";", "{", "}"})) start = i + 1;
    }
  }

  void read_type(const std::vector<Token> &tokens, size_t keyword) {
    if (keyword > 0 && is_among(tokens[keyword - 1].text, {"<", ",", "("})) return;
    const size_t open = opening_brace(tokens, keyword);
    if (open == tokens.size()) return;
    const Tokens whole(&tokens[keyword], closing_brace(tokens, open) + 1 - keyword);
    for (size_t i = keyword + 1; i < open && !is_among(tokens[i].text, {":", "<"}); ++i)
      if (is_name(tokens[i].text)) others.emplace(tokens[i].text, whole);
  }

  /// Where the function that is named at `name` ends; `name` if none is defined there.
  size_t read_function(const std::vector<Token> &tokens, size_t name) {
    if (!is_name(tokens[name].text) ||
        !(tokens[name].text == "operator" || is_among(tokens[name + 1].text, {"(", "<"})) ||
        is_among(tokens[name].text, {"template", "__attribute__", "__align__", "alignas"}))
      return name;
    size_t list = name + 1;
    while (list < tokens.size() && !is_among(tokens[list].text, {"(", ";", "{", "}"})) ++list;
    const size_t open = opening_brace(tokens, list);
    if (open == tokens.size() || open == list) return name;
    const size_t end = closing_brace(tokens, open);
    // An attribute or a return type looks like a name too.
    for (size_t i = name; i < open; ++i) {
      if (is_name(tokens[i].text) &&
          (tokens[i].text == "operator" || is_among(tokens[i + 1].text, {"(", "<"})))
        functions.emplace(tokens[i].text, Tokens(&tokens[i], end + 1 - i));
      if (tokens[i].text == "(") i = closing_parenthesis(tokens, i);
    }
    return end;
  }

  /// Those of a type's alias, or of variables in the device's memory.
  void read_names(Tokens rest, size_t declarators) {
    while (declarators > 0 && rest[0].in_directive) {
      rest = rest.subspan(1);
      --declarators;
    }
    const Tokens head = rest.first(declarators);
    if (std::ranges::none_of(head, [](const Token &token) {
          return is_among(token.text, {"typedef", "using", "namespace", "__shared__", "__device__",
                                       "__constant__", "__managed__"});
        }))
      return;
    const Tokens whole(rest.begin(), std::ranges::find(rest, ";", &Token::text));
    for (size_t i = 0; i < head.size() && head[i].text != "="; ++i) {
      if (is_name(head[i].text) && is_among(rest[i + 1].text, {";", "=", ",", "["}))
        others.emplace(head[i].text, whole);
      if (head[i].text == "(" && i > 0 && !head[i - 1].text.starts_with("__")) return; // a function
    }
  }
};

bool is_integer_type(std::string_view word) {
  return is_among(word, {"int", "unsigned", "long", "size_t", "ptrdiff_t", "uint", "int32_t",
                         "uint32_t", "int64_t", "uint64_t", "auto", "const", "std", "::"});
}

/// Rewrites the launch's sizes and indices in one dimension into single words, and then takes out
/// the forms that any grouping into blocks leaves as they are.
class Regrouping {
public:
  Regrouping(const Words &words, std::string_view dimension) {
    for (size_t i = 0; i < words.size(); ++i) {
      const auto builtin = builtins.find(words[i]);
      const bool has_member = i + 2 < words.size() && words[i + 1] == ".";
      if (builtin == builtins.end()) {
        words_.push_back(words[i]);
        continue;
      }
      words_.push_back(has_member && words[i + 2] != dimension ? "0" : builtin->second);
      if (has_member) i += 2;
    }
    reads_grid = contains(words_, "@grid");
    simplify();
    substitute_copies();
    simplify();
  }

  bool holds() const {
    return std::ranges::none_of(words_, [](std::string_view word) { return word[0] == '@'; });
  }

  bool reads_grid = false;

private:
  static inline const std::map<std::string_view, std::string_view> builtins{
      {"threadIdx", "@thread"},
      {"blockIdx", "@index"},
      {"blockDim", "@block"},
      {"gridDim", "@grid"}};

  std::string_view at(size_t i) const { return i < words_.size() ? words_[i] : ";"; }
  void put(size_t first, size_t end, std::string_view word) {
    words_[first] = word;
    words_.erase(words_.begin() + first + 1, words_.begin() + end);
  }

  /// Where the cast that ends just before `end` starts; `end` if there is none.
  size_t cast_before(size_t end) const {
    size_t first = end - 1;
    if (at(first) == ")" || at(first) == ">") {
      while (is_integer_type(at(first - 1))) --first;
      if (first == end - 1) return end;
      if (at(first - 1) == "(") return first - 1;
      return at(first - 1) == "<" && at(first - 2) == "static_cast" ? first - 2 : end;
    }
    return is_integer_type(at(first)) && at(first - 1) != "(" ? first : end;
  }

  bool joins(size_t i, std::string_view one, std::string_view sign, std::string_view other) const {
    return at(i + 1) == sign &&
           ((at(i) == one && at(i + 2) == other) || (at(i) == other && at(i + 2) == one));
  }

  bool simplify_at(size_t i) {
    const bool starts_sum = is_among(at(i - 1), {"=", "+=", "-=", "(", "[", "{", ",", "+", "return",
                                                 "<", "<=", ">", ">=", "==", "&&", "||", "?", ":"});
    const bool starts_product = starts_sum || at(i - 1) == "*" || at(i - 1) == "-";
    if (const size_t cast = cast_before(i); cast != i && !is_integer_type(at(i - 1)))
      put(cast, i + 1, at(i));
    else if (at(i - 1) == "(" && at(i + 1) == ")" && is_integer_type(at(i - 2)))
      put(i - 2, i + 2, at(i));
    else if (at(i - 1) == "(" && at(i + 1) == ")" && !is_name(at(i - 2)))
      put(i - 1, i + 2, at(i));
    else if (starts_product && joins(i, "@index", "*", "@block"))
      put(i, i + 3, "@start");
    else if (starts_product && joins(i, "@grid", "*", "@block"))
      put(i, i + 3, "all_threads");
    else if (starts_sum && joins(i, "@start", "+", "@thread") &&
             !is_among(at(i + 3), {"*", "/", "%"}))
      put(i, i + 3, "global_index");
    else
      return false;
    return true;
  }

  void simplify() {
    for (bool changed = true; std::exchange(changed, false);)
      for (size_t i = 0; i < words_.size(); ++i)
        if (words_[i][0] == '@') changed |= simplify_at(i);
  }

  /// After `int tx = threadIdx.x;`, `tx` stands for that. If it is ever assigned, that is one more
  /// use in no known form.
  void substitute_copies() {
    std::map<std::string_view, std::string_view> copies;
    bool declares = false;
    for (size_t i = 0; i < words_.size(); ++i) {
      declares = (declares || is_integer_type(at(i))) && !is_among(at(i), {";", "(", ")", "{"});
      if (declares && (is_integer_type(at(i - 1)) || at(i - 1) == ",") && at(i + 1) == "=" &&
          at(i + 2)[0] == '@' && is_among(at(i + 3), {";", ","}) &&
          copies.emplace(at(i), at(i + 2)).first->second == at(i + 2))
        put(i, i + 3, "0");
    }
    for (size_t i = 0; i < words_.size(); ++i)
      if (copies.contains(at(i)) && at(i - 1) != "." && at(i - 1) != "->")
        words_[i] = copies.at(at(i));
  }

  Words words_;
};

Words words_of(const std::vector<Tokens> &pieces) {
  Words words;
  for (const Tokens &piece : pieces) {
    for (const Token &token : piece) words.push_back(token.text);
    words.emplace_back(";");
  }
  return words;
}

/// Whether one of the words is matched whole.
bool has_word(const std::set<std::string_view> &words, const std::string &expression) {
  std::string all = " ";
  for (const std::string_view word : words)
    if (is_name(word)) all.append(word).append(" ");
  return !match((" (" + expression + ") ").c_str(), all).empty();
}

bool has_assembly(const std::set<std::string_view> &words, const char *expression) {
  return has_word(words, "_*asm_*") && std::ranges::any_of(words, [&](std::string_view word) {
           return word.ends_with('"') && !match(expression, word).empty();
         });
}

/// A volatile access or the result of an atomic may be a signal from elsewhere.
bool may_poll(const Words &words) {
  for (size_t i = 1; i + 1 < words.size(); ++i) {
    if (words[i] == "volatile" && words[i - 1].find("asm") == std::string::npos &&
        words[i - 1] != "__shared__" && words[i + 1] != "__shared__")
      return true;
    if (words[i].starts_with("atom") && words[i + 1] == "(" && words[i - 1] != ";" &&
        !is_among(words[i - 1], {"{", "}", ")", "else"}))
      return true;
  }
  return false;
}

bool declares_static_shared(const Words &words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] != "__shared__") continue;
    size_t first = i;
    while (first > 0 && !is_among(words[first - 1], {";", "{", "}"})) --first;
    if (!contains(std::span(words).subspan(first, i - first), "extern")) return true;
  }
  return false;
}

bool declares_dynamic_shared(const Words &words) {
  bool is_extern = false;
  bool is_shared = false;
  return std::ranges::any_of(words, [&](std::string_view word) {
    is_extern = word == "extern" || (is_extern && word != ";");
    is_shared = word == "__shared__" || (is_shared && word != ";");
    return (is_extern && is_shared) || word == "HIP_DYNAMIC_SHARED";
  });
}

/// The tokens from the end of the declaration before the kernel to its name.
Tokens head_of(const Definitions &definitions, const Span &name) {
  const Tokens before(
      definitions.files.at(name.file).begin(),
      std::ranges::lower_bound(definitions.files.at(name.file), name.begin, {}, &Token::offset));
  size_t first = before.size();
  while (first > 0 &&
         (before[first - 1].in_directive || !is_among(before[first - 1].text, {";", "{", "}"})))
    --first;
  return before.subspan(first);
}

bool hides_bounds(const Definitions &definitions, const SourceKernel &kernel, Tokens head) {
  std::vector<Tokens> pieces;
  const Span own = kernel.bound ? kernel.bound->span : Span{};
  for (const Token &token : head)
    if (!token.in_directive && (token.offset < own.begin || own.end <= token.offset))
      pieces.emplace_back(&token, 1);
  for (size_t next = 0; next < pieces.size(); ++next)
    for (const Tokens piece = pieces[next]; const Token &token : piece) {
      if (is_among(token.text, {"__launch_bounds__", "__maxnreg__"})) return true;
      for (auto [one, end] = definitions.macros.equal_range(token.text); one != end; ++one)
        if (std::ranges::count(pieces, one->second.data(), &Tokens::data) == 0)
          pieces.push_back(one->second);
    }
  return false;
}

std::vector<Tokens> starts_of(const Definitions &definitions, const std::string &kernel,
                              bool is_template) {
  std::vector<Tokens> starts;
  for (const auto &[name, tokens] : definitions.functions)
    if (name == kernel) starts.push_back(tokens);
  if (starts.empty())
    for (const auto &[file, tokens] : definitions.files) starts.emplace_back(tokens);
  // Any function object may be its argument.
  for (const auto &[name, tokens] : definitions.functions)
    if (is_template && name == "operator") starts.push_back(tokens);
  return starts;
}

} // namespace

Reach reach_of(const FileTexts &texts, const SourceKernel &kernel) {
  const Definitions definitions(texts);
  const Tokens head = kernel.name ? head_of(definitions, *kernel.name) : Tokens{};
  const bool is_template = std::ranges::count(head, "template", &Token::text) > 0;
  const std::vector<Tokens> pieces =
      definitions.closure(starts_of(definitions, kernel.identifier, is_template));
  const Words words = words_of(pieces);
  const std::set distinct(words.begin(), words.end());

  Reach reach;
  reach.is_configurable =
      is_template || std::ranges::any_of(distinct, [&](std::string_view word) {
        return is_among(word, {"endif", "typedef", "using"}) || definitions.macros.contains(word);
      });
  reach.cooperates =
      has_word(distinct, "__shared__|__(sync|shfl|ballot|any|all|activemask|match_|reduce_)[a-z_]*|"
                         "__cluster[A-Za-z_]*[a-z]|"
                         "this_(thread_block|grid|cluster)|coalesced_threads|(hip)?cub|wmma|"
                         "barrier|(work|sub)_group_[a-z_]*|hip(Thread|Block|Grid)[A-Za-z_]*") ||
      has_assembly(distinct, R"(%%|bar|shfl|vote|match|redux|mma|shared)");
  reach.orders_memory =
      has_word(
          distinct,
          "__threadfence[a-z_]*|cudaGridDependencySynchronize|this_(grid|cluster)|"
          "atomic(_ref)?|[a-z_]*(thread|work_item|mem)_fence|(__nv)?_+atomic_[a-z_]*|"
          "memory_order[a-z_]*|[a-z]*_semaphore|latch|__ldcv|__stwt|__cluster_barrier_[a-z_]*") ||
      has_assembly(distinct, R"(griddepcontrol|fence|membar|\.(acq|rel|volatile|mmio)|atom\.)") ||
      may_poll(words);
  reach.has_static_shared = declares_static_shared(words);
  reach.has_dynamic_shared = declares_dynamic_shared(words);
  reach.has_pointer_variables = std::ranges::any_of(pieces, [](Tokens piece) {
    const auto has = [&](std::string_view word) {
      return std::ranges::count(piece, word, &Token::text) > 0;
    };
    return (has("__device__") || has("__constant__") || has("__managed__")) && has("*") &&
           !has("(");
  });
  reach.hides_bounds = hides_bounds(definitions, kernel, head);
  for (size_t d = 0; d < 3; ++d) {
    const Regrouping regrouping(words, std::string_view("xyz").substr(d, 1));
    reach.regroupable[d] = regrouping.holds() && !reach.cooperates;
    reach.reads_grid[d] = regrouping.reads_grid;
  }
  return reach;
}

} // namespace spillway
