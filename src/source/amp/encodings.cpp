// Visual Studio saves a file as UTF-16 or in the system's code page, and Clang reads only UTF-8.
#include "source/amp/source_text.h"
#include "source/amp/words.h"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/JSON.h>

namespace spillway::amp {
namespace {

using namespace clang;

/// Windows-1252 is Latin-1, but for these from 0x80 on.
constexpr std::u16string_view beyond_latin_1 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

std::string from_windows_1252(StringRef bytes) {
  std::vector<llvm::UTF16> letters;
  for (const unsigned char byte : bytes.bytes()) {
    const size_t beyond = byte - 0x80U;
    letters.push_back(beyond < beyond_latin_1.size() ? beyond_latin_1[beyond] : byte);
  }
  std::string text;
  llvm::convertUTF16ToUTF8String(letters, text);
  return text;
}

} // namespace

std::string in_utf8(std::string bytes, const LangOptions &language) {
  std::string text;
  if (const ArrayRef<char> all(bytes.data(), bytes.size()); llvm::hasUTF16ByteOrderMark(all))
    return bytes.size() % 2 == 0 && llvm::convertUTF16ToUTF8String(all, text) ? text : bytes;
  if (llvm::json::isUTF8(bytes)) return bytes;
  // Comments need nothing, and a narrow literal keeps its bytes, as it does in Visual C++.
  size_t done = 0;
  for (const Word &word : Words(bytes, language)) {
    if (word.kind == tok::string_literal || word.kind == tok::char_constant) continue;
    text += bytes.substr(done, word.at - done) + from_windows_1252(word.text);
    done = word.end();
  }
  return text + bytes.substr(done);
}

} // namespace spillway::amp
