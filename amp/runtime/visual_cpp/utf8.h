#pragma once

#include <codecvt>
#include <locale>
#include <string>

namespace spillway::amp {

inline std::string as_utf8(const std::wstring &text) {
  return std::wstring_convert<std::codecvt_utf8<wchar_t>>("?").to_bytes(text);
}

/// Bytes that are not UTF-8 are read as Latin-1.
inline std::wstring from_utf8(const std::string &text) {
  std::wstring latin_1;
  for (const unsigned char byte : text) latin_1 += byte;
  return std::wstring_convert<std::codecvt_utf8<wchar_t>>("", latin_1).from_bytes(text);
}

} // namespace spillway::amp
