// Clang must read all that nvcc offers a kernel.
#include "harness/harness.h"
#include "toolchain/build.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

constexpr std::string_view on_device = "__attribute__((device))";

std::string without(const char *expression, std::string text) {
  for (auto found = match(expression, text); !found.empty(); found = match(expression, text))
    text.replace(found[0].data() - text.data(), found[0].size(), " ");
  return text;
}

/// The heads of the device functions in preprocessed code, as `RESULT NAME(PARAMETERS)`.
Strings device_declarations(const std::string &code) {
  std::string text;
  for (const std::string_view line : lines_of(code))
    if (!line.starts_with('#')) text += without(R"("[^"]*")", std::string(line)) + " ";
  llvm::SmallVector<llvm::StringRef> pieces;
  llvm::SplitString(text, pieces, ";{}");
  Strings heads;
  for (const llvm::StringRef piece : pieces)
    if (piece.contains(on_device))
      heads.push_back(without(R"(__attribute__ *\(\(([^()]|\([^()]*\))*\)\)|)"
                              "(static|inline|__inline__|extern|constexpr) ",
                              piece.str()));
  return heads;
}

/// A call with arguments of the parameters' types, which must give the result's type. Empty for
/// a constructor, for what is the compiler's own, and for `long double`, which no device has.
/// Clang's `clock` gives an `int`.
std::string use_of(const std::string &head) {
  const auto parts = match(R"(^([^()]*[ *&])([A-Za-z_0-9]+) *\(([^()]*)\))", head);
  if (parts.empty() || trim(parts[1]).empty() ||
      !match("template|operator|long double| clock *\\(|_impl *\\(|"
             "__(nvvm_|cuda|internal|prof_trigger|(u128|f2|f4)Atomic)",
             head)
           .empty())
    return "";
  Strings arguments;
  for (const llvm::StringRef parameter : llvm::split(parts[3], ','))
    if (const std::string_view written = trim(parameter.split('=').first);
        !contains(Strings{"", "void", "..."}, written))
      arguments.push_back(fmt::format("given<void({})>()", written));
  return fmt::format("{{ static_assert(__is_same(decltype({}({})), {})); }}\n", parts[2],
                     join(arguments, ", "), parts[1]);
}

class Intrinsics : public InFolder {
protected:
  void SetUp() override { REQUIRE_TOOL(find_nvcc()); }

  static std::string first_error_in(const fs::path &source, const char *target) {
    return read_source_model({.source = source}, find_target(target)).first_error;
  }
};

TEST_F(Intrinsics, EachThatTheToolkitDeclaresIsDeclaredAlike) {
  const Exit exit =
      run({.arguments = {*find_nvcc().path, "-E", "-arch=sm_100", write("empty.cu", "")}});
  if (!exit.ok()) GTEST_SKIP() << "this nvcc is older than sm_100";
  std::string uses;
  for (const std::string &head : device_declarations(exit.output)) uses += use_of(head);
  EXPECT_GT(lines_of(uses).size(), 1000);
  EXPECT_THAT(uses, HasSubstr("__stcs(given<void(float4 *"));
  const std::string source = R"(template <class F> struct Parameter;
template <class T> struct Parameter<void(T)> { using type = T; };
template <class F> __device__ typename Parameter<F>::type given();
__device__ void use() {
)" + uses + "}\n";
  const std::string error = first_error_in(write("uses.cu", source), "sm_100");
  const auto line = match("^uses.cu:([0-9]+)", error);
  EXPECT_EQ(error, "") << (line.empty() ? "" : lines_of(source).at(*parse_integer(line[1]) - 1));
}

TEST_F(Intrinsics, ThoseBuiltIntoNvccAreParsed) {
  must_run({*find_nvcc().path, "-ptx", "-arch=sm_90",
            project_file("tests/data/intrinsics/built_in.cu")});
  EXPECT_EQ(first_error_in(project_file("tests/data/intrinsics/built_in.cu"), "sm_90"), "");
}

TEST_F(Intrinsics, TheToolkitsLibrariesAreParsed) {
  EXPECT_EQ(first_error_in(project_file("tests/data/intrinsics/libraries.cu"), "sm_90"), "");
}

} // namespace
} // namespace spillway
