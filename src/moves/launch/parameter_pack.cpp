#include "moves/launch/parameter_pack.h"

#include "source/tokens.h"

namespace spillway {

std::optional<Span> parameter_pack(const FileTexts &texts, const SourceKernel &kernel) {
  const Span &list = kernel.parameter_list;
  if (list.file.empty()) return std::nullopt;
  const std::string text = text_with_edits(texts, list);
  const std::vector<Token> tokens = tokenize(text);
  if (tokens.size() < 2 || tokens[tokens.size() - 2].text != "..." || tokens.back().text == ">")
    return std::nullopt;
  return Span{list.file, list.begin + tokens[tokens.size() - 2].offset,
              list.begin + tokens.back().offset + tokens.back().text.size(), list.line};
}

} // namespace spillway
