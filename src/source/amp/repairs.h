// Visual C++ takes some code that Clang refuses even in its Microsoft mode. Clang's error says
// where it is, so the front end logs an edit for that place, and the driver compiles again with the
// edits. Valid code is never touched, and no file is changed.
#pragma once

#include <clang/Basic/SourceLocation.h>

#include <set>
#include <vector>

namespace clang {
class NamedDecl;
class Preprocessor;
} // namespace clang

namespace spillway::amp {

/// An edit to the text that all earlier ones have left.
struct Repair {
  std::string file;
  size_t at = 0;
  size_t length = 0;
  std::string text;

  auto operator<=>(const Repair &) const = default;
};

/// This one is no edit: it asks for `define_visual_cpp_macros`.
inline const Repair as_visual_cpp{.text = "_MSC_VER"};
/// `_MSC_VER`, `_WIN32` and their like, in the user's files alone.
void define_visual_cpp_macros(clang::Preprocessor &preprocessor);

/// One of Clang's errors, with what its notes say.
struct Fault {
  unsigned id = 0;
  clang::SourceLocation where;
  std::vector<clang::CharSourceRange> ranges;
  std::vector<const clang::NamedDecl *> meanings; ///< of an ambiguous name
  bool is_about_std_exception = false;
  std::set<size_t> temporaries; ///< the arguments, from 1, for which a function wants an lvalue
  const clang::NamedDecl *class_template = nullptr; ///< if the error is among its declarations
};

/// In the order in which they must be made.
std::vector<Repair> repairs_for(const std::vector<Fault> &faults,
                                const clang::Preprocessor &preprocessor);

std::vector<Repair> read_repairs(const std::string &log);
void write_repairs(const std::string &log, const std::vector<Repair> &repairs);

} // namespace spillway::amp
