#include "project/embedding.h"

#include "source/tokens.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

std::string_view between(const Embedding &embedding, std::string_view file) {
  return file.substr(embedding.front.size(),
                     file.size() - embedding.front.size() - embedding.back.size());
}

Embedding string_at(const std::string &file, size_t begin, size_t end, std::string closing_quote) {
  return {.front = file.substr(0, begin),
          .back = file.substr(end),
          .closing_quote = std::move(closing_quote)};
}

std::vector<Embedding> raw_strings_in(const std::string &file) {
  std::vector<Embedding> found;
  for (const Token &token : tokenize(file)) {
    if (!token.text.starts_with("R\"")) continue;
    const size_t opening = token.text.find('(') + 1;
    const size_t closing = token.text.size() - (opening - 1); // that is one letter shorter
    found.push_back(string_at(file, token.offset + opening, token.offset + closing,
                              std::string(token.text.substr(closing))));
  }
  return found;
}

std::vector<Embedding> triple_quoted_in(const std::string &script) {
  std::vector<Embedding> found;
  for (size_t at = 0; (at = script.find_first_of("#'\"", at)) != script.npos;) {
    if (script[at] == '#') {
      at = script.find('\n', at);
      continue;
    }
    const std::string triple(3, script[at]);
    const std::string quote = script.compare(at, 3, triple) == 0 ? triple : triple.substr(2);
    size_t end = at + quote.size();
    while (end < script.size() && script.compare(end, quote.size(), quote) != 0)
      end += script[end] == '\\' ? 2 : 1;
    if (end >= script.size()) break;
    if (quote == triple)
      found.emplace_back(string_at(script, at + 3, end, quote)).has_escapes =
          match("[rR][bB]?$",
                std::string_view(script).substr(0, at).substr(at - std::min<size_t>(at, 2)))
              .empty();
    at = end + quote.size();
  }
  return found;
}

/// A text without its blanks and line continuations, and where each letter was.
struct Squeezed {
  std::string letters;
  std::vector<size_t> places;

  explicit Squeezed(std::string_view text) {
    for (size_t at = text.size() - unmarked(text).size(); at < text.size(); ++at)
      if (!llvm::isSpace(text[at]) && !text.substr(at).starts_with("\\\n") &&
          !text.substr(at).starts_with("\\\r\n")) {
        letters += text[at];
        places.push_back(at);
      }
  }
};

} // namespace

std::string Embedding::program_from(std::string_view file) const {
  return fmt::format("{}{}{}", before, between(*this, file), after);
}

std::string Embedding::kernel_code_of(std::string file) const {
  const auto is_code = [](char letter) { return letter != '\n'; };
  std::replace_if(file.begin(), file.begin() + front.size(), is_code, ' ');
  std::replace_if(file.end() - back.size(), file.end(), is_code, ' ');
  return file;
}

std::string Embedding::with_host_code(const std::string &kernel_code) const {
  return fmt::format("{}{}{}", front, between(*this, kernel_code), back);
}

bool Embedding::holds(const Span &place, size_t file_size) const {
  return place.begin >= front.size() && place.end <= file_size - back.size();
}

void Embedding::require_quotable(const std::string &text) const {
  if ((!closing_quote.empty() && text.find(closing_quote) != text.npos) ||
      (has_escapes && replaced(text, "\\\n", "").find('\\') != text.npos))
    throw CompileError("the string that holds the kernel cannot hold this edit");
}

std::optional<Embedding> find_embedding(std::string_view program, std::string_view file) {
  // A host may read the file line by line, and a C++ compiler gives a raw string plain line ends.
  const std::string plain =
      replaced(replaced(std::string(program), "\r\n", "\n"), "\xEF\xBB\xBF", "");
  const std::string plain_file =
      replaced(replaced(std::string(file), "\r\n", "\n"), "\xEF\xBB\xBF", "");
  const std::string_view code = trim(plain_file);
  if (const size_t at = plain.find(code); at != std::string::npos) {
    const std::string before = plain.substr(0, at);
    return Embedding{.before = trim(before).empty() ? "" : before + "\n#line 1\n",
                     .after = plain.substr(at + code.size())};
  }
  for (const std::string &form : {plain, replaced(plain, "\n", "\r\n")})
    if (const size_t at = file.find(form); at != std::string::npos && at == file.rfind(form))
      return Embedding{.front = std::string(file.substr(0, at)),
                       .back = std::string(file.substr(at + form.size()))};
  return std::nullopt;
}

std::vector<Embedding> strings_defining(const fs::path &name, const std::string &file,
                                        const std::string &identifier) {
  std::vector<Embedding> found =
      extension_of(name) == ".py" ? triple_quoted_in(file) : raw_strings_in(file);
  std::erase_if(found, [&](const Embedding &one) {
    const std::string code(between(one, file));
    return !mentions(code, "__global__") || !mentions(code, identifier);
  });
  return found;
}

std::optional<Embedding> within_program(Embedding part, std::string_view file,
                                        std::string_view program) {
  const Squeezed whole(program);
  const Squeezed own(between(part, file));
  const size_t at = own.letters.empty() ? whole.letters.npos : whole.letters.find(own.letters);
  if (at == whole.letters.npos) return std::nullopt;
  part.before = at == 0 ? "" : program.substr(0, whole.places[at]);
  part.after = trim(program.substr(whole.places[at + own.letters.size() - 1] + 1));
  return part;
}

} // namespace spillway
