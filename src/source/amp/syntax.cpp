// The prelude turns `restrict(...)` into a pragma, whose handler may read ahead and put tokens
// back. It puts Clang's attributes where Clang takes them, which depends on what is being declared.
#include "source/amp/front_end.h"

#include <clang/Lex/Preprocessor.h>

namespace spillway::amp {
namespace {

using namespace clang;
using Tokens = SmallVector<Token, 16>;

enum Sides { cpu = 1, accelerator = 2 };

/// Follows the tokens that the parser gets, to know what the last parameter list belongs to.
class Context {
public:
  enum Owner { function, lambda, pointer };

  void see(const Token &token) {
    if (token.is(tok::l_paren)) open_.push_back({owner_of_new_list(), false});
    if (token.isOneOf(tok::star, tok::amp) && !open_.empty() &&
        (last_ == tok::l_paren || last_ == tok::coloncolon))
      open_.back().holds_pointer = true;
    if (token.is(tok::r_paren) && !open_.empty()) closed_ = open_.pop_back_val();
    if (token.is(tok::l_square))
      in_operator_name_ =
          last_ == tok::kw_operator || last_ == tok::kw_new || last_ == tok::kw_delete;
    last_ = token.getKind();
  }

  Owner owner() const { return last_ == tok::r_square ? lambda : closed_.owner; }
  bool follows_specifier() const { return last_ != tok::r_paren && last_ != tok::r_square; }

private:
  struct Parentheses {
    Owner owner = function;
    bool holds_pointer = false;
  };

  Owner owner_of_new_list() const {
    if (last_ == tok::r_square && !in_operator_name_) return lambda;
    return last_ == tok::r_paren && closed_.holds_pointer ? pointer : function;
  }

  SmallVector<Parentheses> open_;
  Parentheses closed_;
  tok::TokenKind last_ = tok::unknown;
  bool in_operator_name_ = false;
};

/// 0 if these are not restrictions, so that `restrict` is somebody's name.
int sides_in(ArrayRef<Token> parenthesised) {
  int sides = 0;
  for (const Token &token : parenthesised.drop_front().drop_back()) {
    if (token.is(tok::comma)) continue;
    const IdentifierInfo *word = token.getIdentifierInfo();
    const int side = llvm::StringSwitch<int>(word != nullptr ? word->getName() : "")
                         .Case("cpu", cpu)
                         .Cases({"amp", "direct3d"}, accelerator)
                         .Case("auto", cpu | accelerator)
                         .Default(0);
    if (side == 0) return 0;
    sides |= side;
  }
  return sides;
}

class Restrict : public PragmaHandler {
public:
  Restrict(Preprocessor &preprocessor, std::function<void(Token &)> watch)
      : PragmaHandler("spillway_restrict"), preprocessor_(preprocessor) {
    preprocessor.setTokenWatcher([this, watch = std::move(watch)](const Token &token) {
      context_.see(token);
      watch(const_cast<Token &>(token)); // it is the parser's own
    });
  }

  void HandlePragma(Preprocessor &, PragmaIntroducer introducer, Token &) override {
    Tokens words;
    while (preprocessor_.LexUnexpandedToken(words.emplace_back()), words.back().isNot(tok::eod));
    words.pop_back();
    int sides = sides_in(words);
    if (sides == 0) {
      words.insert(words.begin(), spelled({"restrict"}, introducer.Loc).front());
      put_back(words);
    } else if (earlier_sides_ != nullptr) {
      *earlier_sides_ |= sides;
    } else {
      earlier_sides_ = &sides; // in case another `restrict` comes next
      const Token following = next();
      earlier_sides_ = nullptr;
      place(sides, {following}, introducer.Loc);
    }
  }

private:
  void place(int sides, Tokens ahead, SourceLocation where) {
    const Context::Owner owner = context_.owner();
    if (owner == Context::lambda) {
      // After `mutable` it is too late. A lambda with no attribute is for both sides.
      put_back(ahead);
      if (!context_.follows_specifier()) put_back(attribute(sides, where));
      return;
    }
    while (ahead.back().isOneOf(tok::kw_throw, tok::kw_noexcept)) read_specification(ahead);
    const bool is_type =
        owner == Context::pointer || ahead.back().isOneOf(tok::r_paren, tok::greater);
    if (sides == cpu || is_type) {
      put_back(ahead); // the CPU's side is the default, and Clang's types have no side
    } else if (ahead.back().is(tok::arrow)) {
      declare_for_both_sides(ahead, where);
    } else {
      put_back(ahead.pop_back_val());
      ahead.append(attribute(sides, where));
      put_back(ahead);
    }
  }

  /// An attribute after a trailing return type would belong to that type.
  void declare_for_both_sides(Tokens ahead, SourceLocation where) {
    while (!ahead.back().isOneOf(tok::l_brace, tok::semi, tok::eof))
      if (ahead.back().is(tok::l_paren))
        read_parentheses(ahead);
      else
        ahead.push_back(next());
    const auto pragma = [&](StringRef word) {
      put_back(spelled({"__pragma", "(", "clang", "force_cuda_host_device", word, ")"}, where),
               true);
    };
    pragma("end");
    put_back(ahead);
    pragma("begin");
  }

  // These leave the token after what they read at the back.
  void read_specification(Tokens &ahead) {
    ahead.push_back(next());
    if (ahead.back().is(tok::l_paren)) read_parentheses(ahead);
  }
  void read_parentheses(Tokens &ahead) {
    for (int depth = 1; depth > 0 && ahead.back().isNot(tok::eof);) {
      ahead.push_back(next());
      depth += static_cast<int>(ahead.back().is(tok::l_paren)) -
               static_cast<int>(ahead.back().is(tok::r_paren));
    }
    if (ahead.back().isNot(tok::eof)) ahead.push_back(next());
  }

  Tokens attribute(int sides, SourceLocation where) {
    return spelled({"__attribute__", "(", "(", (sides & cpu) != 0 ? "host" : ",", ",",
                    (sides & accelerator) != 0 ? "device" : ",", ")", ")"},
                   where);
  }

  Tokens spelled(ArrayRef<StringRef> words, SourceLocation where) {
    Tokens tokens;
    for (const StringRef word : words) {
      Token &token = tokens.emplace_back();
      token.startToken();
      token.setKind(llvm::StringSwitch<tok::TokenKind>(word)
                        .Case("(", tok::l_paren)
                        .Case(")", tok::r_paren)
                        .Case(",", tok::comma)
                        .Default(tok::raw_identifier));
      preprocessor_.CreateString(word, token, where, where);
      if (token.is(tok::raw_identifier)) preprocessor_.LookUpIdentifierInfo(token);
    }
    return tokens;
  }

  Token next() {
    Token token;
    preprocessor_.Lex(token);
    return token;
  }

  void put_back(ArrayRef<Token> tokens, bool expand = false) {
    amp::put_back(preprocessor_, tokens, expand);
  }

  Preprocessor &preprocessor_;
  Context context_;
  int *earlier_sides_ = nullptr;
};

} // namespace

void put_back(Preprocessor &preprocessor, ArrayRef<Token> tokens, bool expand) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): the preprocessor takes it so
  auto owned = std::make_unique<Token[]>(tokens.size());
  std::ranges::copy(tokens, owned.get());
  preprocessor.EnterTokenStream(std::move(owned), tokens.size(), !expand, false);
}

void add_restrict_syntax(Preprocessor &preprocessor, std::function<void(Token &)> watch) {
  preprocessor.AddPragmaHandler(new Restrict(preprocessor, std::move(watch)));
}

} // namespace spillway::amp
