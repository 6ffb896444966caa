#include "project/embedding.h"

#include "source/tokens.h"
#include "support/error.h"

namespace spillway {

std::string Embedding::program_from(std::string_view file) const {
  if (!file.starts_with(front) || !file.ends_with(back))
    throw CompileError("the edit lies outside the string that holds the kernel");
  return fmt::format("{}{}{}", before,
                     file.substr(front.size(), file.size() - front.size() - back.size()), after);
}

std::string Embedding::kernel_code_of(std::string file) const {
  program_from(file);
  const auto is_code = [](char letter) { return letter != '\n'; };
  std::replace_if(file.begin(), file.begin() + front.size(), is_code, ' ');
  std::replace_if(file.end() - back.size(), file.end(), is_code, ' ');
  return file;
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

std::vector<Embedding> strings_defining(const std::string &file, const std::string &identifier) {
  std::vector<Embedding> found;
  for (const Token &token : tokenize(file)) {
    if (!token.text.starts_with("R\"")) continue;
    const size_t opening = token.text.find('(') + 1; // the closing is one letter shorter
    const std::string code(token.text.substr(opening, token.text.size() - (2 * opening) + 1));
    if (mentions(code, "__global__") && mentions(code, identifier))
      found.push_back({.front = file.substr(0, token.offset + opening),
                       .back = file.substr(token.offset + opening + code.size())});
  }
  return found;
}

} // namespace spillway
