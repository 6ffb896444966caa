// C++ AMP as it was written for Visual C++ and Windows.
#include "harness/amp_harness.h"

namespace spillway {
namespace {

class AmpForWindows : public AmpFolder {
protected:
  std::string output_of(Strings build, const Strings &command = {"./program"}) const {
    append(build, {"--target", "cpu", "-o", "program"});
    must_build(build);
    return output_on(Accelerator::all_cores, command);
  }
};

TEST_F(AmpForWindows, AConsoleProgramGetsItsLibrary) {
  EXPECT_EQ(output_of({program_file("windows.cpp"), "-Wall", "-Wextra", "-DUNICODE", "-D_UNICODE"},
                      {"./program", "café"}),
            "wide narrow café Press any key to continue . . . \n22 checks\n");
  EXPECT_THAT(read_file("program"), Not(HasSubstr("libtbb")));
}

TEST_F(AmpForWindows, WhatOnlyVisualCppTakesIsRepairedAndTheFileStaysAsItIs) {
  copy(program_file("repairs.cpp"));
  copy(program_file("check.h"));
  write("map", "a program of this name is not the header");
  EXPECT_EQ(output_of({"repairs.cpp", "-Wall", "-Wextra"}), "11 checks\n");
  EXPECT_EQ(read_file("repairs.cpp"), read_file(program_file("repairs.cpp")));
}

TEST_F(AmpForWindows, ARepairNeitherHidesNorMovesAnError) {
  write("k.cpp", R"(struct Box {}; void take(Box &); void bump(int &);
template <int N> struct Early { enum { value = late }; };
const int late = 1;
void f() { take(Box()); }
void g() { bump(1 + 1); }
)");
  const Exit exit = amp({"-c", "k.cpp", "-fno-caret-diagnostics"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.output,
              testing::MatchesRegex("k.cpp:5:12: error: no matching function for call to 'bump'\n"
                                    "k.cpp:1:[0-9]+: note: [^\n]*\n"));
}

TEST_F(AmpForWindows, ThePplRunsBesideKernels) {
  EXPECT_EQ(output_of({program_file("ppl.cpp"), "-Wall", "-Wextra"}), "16 checks\n");
}

TEST_F(AmpForWindows, AMissingHeaderIsImpliedButAProgramsOwnNamesStay) {
  write("own.cpp", R"(#include <amp.h>
using namespace concurrency;
typedef unsigned long DWORD;
struct LARGE_INTEGER { char own; };
struct task { int event; };
int parallel_for(int x) { return x; }
int own() { return parallel_for(sizeof(DWORD) + sizeof(LARGE_INTEGER)) + task{10}.event; }
)");
  write("k.cpp", R"(#include <stdio.h>
#include <omp.h>
int own();
int wmain() {
  concurrency::critical_section lock;
  printf("%d %d %d", own(), lock.try_lock(), omp_get_num_threads());
})");
  write("first.h", "namespace Concurrency {}\nnamespace concurrency = Concurrency;");
  EXPECT_EQ(output_of({"own.cpp", "k.cpp", "-include", "first.h", "-w"}), "19 1 1");
}

TEST_F(AmpForWindows, AMissingOneTbbIsNamed) {
  const Exit exit =
      amp({"-fsyntax-only", "-nostdlibinc", "-I", write("absent/strings.h", "").parent_path(),
           write("k.cpp", "#include <concurrent_vector.h>")});
  EXPECT_THAT(exit.output, HasSubstr("The PPL runs on oneTBB, whose headers were not found"));
}

TEST_F(AmpForWindows, FilesAreReadInWindowsEncodingsAndAnyCase) {
  const std::u16string wide =
      u"\ufeff#include \"stdafx.h\"\r\n#include <WINDOWS.H>\r\n"
      u"void main() { wprintf(L\"%s %s %x\", L\"日本\", größe, *narrow & 255); }";
  write("k.cpp", std::string(reinterpret_cast<const char *>(wide.data()), 2 * wide.size()));
  write("StdAfx.h", "#include <wchar.h> // \xe9\r\nconst wchar_t *gr\xf6\xdf"
                    "e = L\"\x80\xe9\";\r\nconst char narrow[2] = \"\xe9\";\r\n");
  EXPECT_EQ(output_of({"k.cpp", "-MMD", "-MF", "k.d"}), "日本 €é e9");
  EXPECT_THAT(read_file("k.d"), HasSubstr("StdAfx.h"));
}

} // namespace
} // namespace spillway
