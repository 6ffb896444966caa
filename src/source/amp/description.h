// What the front end knows of a kernel, and passes to the back ends in an annotation.
#pragma once

#include <llvm/Support/JSON.h>

namespace spillway::amp {

struct CaptureDescription {
  int64_t at = 0;
  int64_t array_bytes = 0; ///< 0 for a view; else `at` holds a reference to an array of this size
  int64_t rank = 0;
  int64_t element_bytes = 0;
  bool writable = false;
};

struct Description {
  std::string symbol;
  std::string name;
  int64_t rank = 0;
  bool is_tiled = false;
  std::vector<int64_t> tile; ///< x first; empty unless it is known when compiling
  int64_t function_bytes = 0;
  std::vector<CaptureDescription> captures;
};

inline llvm::json::Value toJSON(const CaptureDescription &one) {
  return llvm::json::Object{{"at", one.at},
                            {"array_bytes", one.array_bytes},
                            {"rank", one.rank},
                            {"element_bytes", one.element_bytes},
                            {"writable", one.writable}};
}

inline bool fromJSON(const llvm::json::Value &json, CaptureDescription &one,
                     llvm::json::Path path) {
  llvm::json::ObjectMapper in(json, path);
  return in && in.map("at", one.at) && in.map("array_bytes", one.array_bytes) &&
         in.map("rank", one.rank) && in.map("element_bytes", one.element_bytes) &&
         in.map("writable", one.writable);
}

inline bool fromJSON(const llvm::json::Value &json, Description &one, llvm::json::Path path) {
  llvm::json::ObjectMapper in(json, path);
  return in && in.map("symbol", one.symbol) && in.map("name", one.name) &&
         in.map("rank", one.rank) && in.map("is_tiled", one.is_tiled) && in.map("tile", one.tile) &&
         in.map("function_bytes", one.function_bytes) && in.map("captures", one.captures);
}

/// On a function with a `return` under a condition. spillway/amp/launch.h has one too.
constexpr llvm::StringLiteral early_return_mark = "spillway.returns";
constexpr llvm::StringLiteral annotation_prefix = "spillway.kernel ";

inline std::string as_annotation(const Description &one) {
  const llvm::json::Value json = llvm::json::Object{
      {"symbol", one.symbol},     {"name", one.name}, {"rank", one.rank},
      {"is_tiled", one.is_tiled}, {"tile", one.tile}, {"function_bytes", one.function_bytes},
      {"captures", one.captures}};
  return llvm::formatv("{0}{1}", annotation_prefix, json);
}

inline std::optional<Description> from_annotation(llvm::StringRef text) {
  if (!text.consume_front(annotation_prefix)) return std::nullopt;
  return llvm::expectedToOptional(llvm::json::parse<Description>(text));
}

} // namespace spillway::amp
