#include "harness/random_program.h"

#include <fmt/format.h>

#include <random>
#include <span>

namespace spillway {
namespace {

constexpr const char *prelude = R"(#include "show.h"
#include <assert.h>
#ifdef WIDE
typedef long long index_t;
typedef double real;
#define SCALAR double
#else
typedef int index_t;
typedef float real;
#define SCALAR float
#endif
typedef float plain;
#ifndef STEP
#define STEP 3
#endif
#ifndef BLOCK
#define BLOCK 256
#endif
#define COUNT 1000
#define MASK 15
#define LAST 2
#define FIRST_LANE 0
#define SECOND_LANE 1
#define WEIGHT_X 2
#define WEIGHT_Y 2
#define TWICE(x) ((x) + (x))
#define LATER(x)
#define KEEP(x) (void)(x)
#define THREAD threadIdx.x
#ifdef EXTRA
#define POST(x) x = 9 - x
#define SKEW (threadIdx.x % 5)
#define BUMP (w += 1)
#define PICK(a, b) (b)
#define MORE v += 1
__device__ int twin(int x) { return x + threadIdx.x % 3; }
#else
#define POST(x)
#define SKEW 0
#define BUMP 0
#define PICK(a, b) (a)
#define MORE (void)0
__device__ int twin(int x) { return x + 1; }
#endif
__device__ int branched(int x) {
#ifdef EXTRA
  x += threadIdx.x % 7;
#endif
  return x % 11;
}
template <typename T> __device__ T halved(T x) { return x / 2; }
template <typename T> __device__ int by_size(T) {
  if constexpr (sizeof(T) == 8) return threadIdx.x % 4; else return 1;
}
template <typename T> __device__ void mark(T *out, int i) { out[i] += 100; }
struct Same { __device__ int operator()(int x) const { return x % 3; } };
struct ByLane { __device__ int operator()(int x) const { return (x + threadIdx.x) % 3; } };
template <typename T> T *numbers(int seed) {
  T *device;
  cudaMalloc(&device, 4400 * sizeof(T));
  fill(device, 4400, [&](size_t i) { return T(noise(i + seed) * 8 / 3.0); });
  return device;
}
)";

// `@` stands for the kernel's type, and `$` for a number that makes a name its own. `v` is the
// thread's result so far. Only `table` is read beyond the thread's own element.
constexpr std::array ordinary_parts{
    "for (int j = 0; j < 6; j++) v += (i + j * 37) / w + (i + j) % w;",
    "for (int j = 0; j < 9; j++)\n    if ((i + j) % 3 == 0) v += table[i + j] * 2;",
    "const @ held$ = v + i;\n  v *= 3;\n  v -= table[i];\n  v += held$;",
    "const size_t far$ = threadIdx.x * 3;\n  v += 1;\n  v += table[far$];",
    "@ sums$[4] = {0};\n  for (int j = 0; j < 4; j++) sums$[j] += table[i + j];\n  v += sums$[i % "
    "4];",
    "v += TWICE(table[i]) + halved(v) + STEP;",
    "switch (i % 4) {\n  case 0: v += cells[i].x; break;\n  case 1: v += cells[i].y; break;\n"
    "  case 2: v += cells[i].z; break;\n  }",
};

constexpr std::array treacherous_parts{
    "POST(v);",
    "LATER(v);",
    "MORE;",
    "int kept$ = 1;\n  KEEP(kept$);\n  v += kept$;",
    "v += THREAD % 5;",
    "v += SKEW;",
    "v += PICK(1, i % 13);",
    "assert(v + i > -1e30 && i < n);",
    "assert(threadIdx.x < blockDim.x);",
    "v += twin(i);",
    "v += branched(i);",
    "v += by_size(v);",
    "v += Op()(i);",
    "\n#ifdef EXTRA\n  v += threadIdx.x;\n#endif",
    "int common$ = 2;\n  POST(common$);\n  v += common$;",
    "if constexpr (sizeof(@) == 8) v += threadIdx.x;",
    "const int size$[sizeof(i)] = {0};\n  v += sizeof size$;",
    "auto next$ = [&] { return w++; };\n  for (int j = 0; j < 3; j++) v += (i + next$()) / w;",
    "const index_t id$ = (index_t)i << (sizeof(index_t) * 8 - 14);\n"
    "  for (int j = 0; j < 4; j++) v += (id$ + j) / w % 1000;",
    "for (int j = 0; j < 4; j++) v += @(i + j) / w;",
    "for (int j = 0; j < 4; j++) v += (i + j) / w + BUMP;",
    "for (int j = 0; j < 4; j++) {\n#ifdef EXTRA\n    w++;\n#endif\n    v += (i + j) % w;\n  }",
    "\n#ifdef EXTRA\n  if (i % 2)\n#endif\n  for (int j = 0; j < 4; j++) v += (i + j) / w;",
    "\n#ifdef EXTRA\n#pragma unroll 2\n#endif\n  for (int j = 0; j < w; j++) v += table[j];",
    "for (int j = 0; j < 5; j++)\n    if (j < i % 4) v += table[j] + (MORE, 1);",
    "for (int j = 0; j < 5; j++) {\n    if (j < i % 4) {\n      v += table[j];\n    }\n"
    "#ifdef EXTRA\n    else v -= 1;\n#endif\n  }",
    "const size_t far$ = (size_t)(threadIdx.x & MASK) << 0, big$ = 0;\n  v += far$ + big$;",
    "const size_t far$ = (size_t)threadIdx.x * MASK;\n  v += 1;\n  v += far$ / 1000;",
    "int base$ = i;\n  const int held$ = base$ + 5;\n  v += 1;\n  POST(base$);\n  v += held$ + "
    "base$;",
    "const int held$ = i + w;\n  v += 1;\n  v += BUMP;\n  v += held$;",
    "@ row$[2] = {FIRST_LANE};\n  row$[1] = v;\n  v += row$[i % 2];",
    "switch (i % 3) {\n  case FIRST_LANE: v += cells[i].x; break;\n"
    "  case SECOND_LANE: v += cells[i].y; break;\n  case LAST: v += cells[i].z; break;\n  }",
    "v += i % 3 == 0 ? cells[i].x * WEIGHT_X : i % 3 == 1 ? cells[i].y * WEIGHT_Y : cells[i].z * "
    "WEIGHT_X;",
};

constexpr std::array openings{
    "",
    "__shared__ @ tile[32][32];\n  tile[threadIdx.x / 32][threadIdx.x % 32] = table[i];\n"
    "  __syncthreads();\n  v += tile[0][threadIdx.x % 32];",
    "\n#ifdef EXTRA\n  v += blockIdx.x;\n#endif",
};

// The second reads `in` after the store, which shows whether the two are taken to be apart.
constexpr std::array endings{"out[i] = v;", "out[i] = v;\n  out[i] += in[i];",
                             "out[i] = v;\n  if (v > 30) return mark(out, i);",
                             "out[i] = v;\n  return mark(out, i);"};

// `%` stands for the kernel, with its template's arguments. A comment marks what may be edited.
constexpr std::array launches{
    "%<<<4/*grid*/, /*block*/256>>>(out, /*in*/in, table, cells, /*n*/1000, /*w*/7);",
    "%<<<(COUNT + BLOCK - 1) / BLOCK, BLOCK>>>(out, /*in*/in, table, cells, COUNT, STEP + 4);",
    "const int n = /*n*/1000;\n  %<<<dim3(4), dim3(/*block*/256)>>>(out, in + /*skew*/0, table, "
    "cells, n, 7);",
    "int calls = 0;\n  auto next = [&] { return out + 1024 * calls++; };\n"
    "  while (calls < 2) %<<<4, 256>>>(next(), in, table, cells, /*n*/1000, 7);",
    "struct { int last = 6; int operator()() { return ++last; } } next;\n"
    "  %<<<4, 256>>>(out, in, table, cells, 1000, next());\n"
    "  %<<<4, 256>>>(out + 1024, in, table, cells, 1000, next());",
    "\n#ifdef EXTRA\n  in = out;\n#endif\n  %<<<4, BLOCK>>>(out, in, table, cells, 1000, 7);",
    "%<<<4, 256>>>(out, in, table, cells, 1000, 7);\n"
    "  %<<<4, 256>>>(out + 1024, in, table, cells, 1000, 18446744073709551613ull % 10);",
};

constexpr std::array types{"float", "real", "SCALAR", "plain", "T"};

/// Deals out each of its cards before any again, so that few seeds meet them all.
class Deck {
public:
  Deck(std::span<const char *const> cards, std::mt19937 &random) : all_(cards), random_(random) {}

  std::string deal() {
    if (left_.empty()) left_.assign(all_.begin(), all_.end());
    std::swap(left_[random_() % left_.size()], left_.back());
    const std::string card = left_.back();
    left_.pop_back();
    return card;
  }

private:
  std::span<const char *const> all_;
  std::mt19937 &random_;
  Strings left_;
};

class ProgramWriter {
public:
  explicit ProgramWriter(unsigned seed) : seed_(seed), random_(seed) {}

  std::string write() {
    std::string text = prelude;
    std::string calls;
    for (int k = 0; k < random_kernels; ++k) {
      const std::string part = treacherous_part(k);
      const bool needs_template = part.find("Op()") != std::string::npos;
      const std::string type = k == 0 ? "float" : needs_template ? "T" : types_.deal();
      const char *header = type == "T" ? "template <typename T, typename Op> " : "";
      text += replaced(header + kernel(k, part) + header + host(k, type == "T"), "@", type);
      calls += type != "T" ? fmt::format("  go{}();\n", k)
                           : fmt::format("  go{0}<float, Same>();\n#ifdef WIDE\n"
                                         "  go{0}<double, ByLane>();\n#endif\n",
                                         k);
    }
    return text + "int main() {\n" + calls + "}\n";
  }

private:
  /// One a kernel, since a move that is refused for one would hide a fault with another. The first
  /// kernel has none. Seeds that follow each other go through them all.
  std::string treacherous_part(int k) const {
    return k == 0
               ? ""
               : treacherous_parts[(seed_ * (random_kernels - 1) + k) % treacherous_parts.size()];
  }

  std::string kernel(int k, const std::string &treacherous) {
    Strings parts{treacherous};
    for (size_t i = 0; i < (k == 0 ? ordinary_parts.size() : 2); ++i)
      parts.insert(parts.begin() + random_() % (parts.size() + 1), ordinary_.deal());
    std::string body;
    for (size_t i = 0; i < parts.size(); ++i)
      body += "  " + replaced(parts[i], "$", std::to_string(i)) + "\n";
    return fmt::format(
        "__global__ void {}k{}(@ *out, const @ *in, const @ *table, const float4 *cells, int n, {} "
        "w) {{\n  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n  @ v = in[i];\n  {}\n"
        "  if (i >= n) return;\n{}  {}\n}}\n",
        k % 3 == 0 ? "__launch_bounds__(256) " : "", k, random_() % 3 == 0 ? "index_t" : "int",
        openings[k % 4 == 0 ? 1
                 : k == 7   ? 2
                            : 0],
        body, endings_.deal());
  }

  std::string host(int k, bool is_template) {
    std::string launch = launches_.deal();
    for (size_t at = 0; (at = launch.find("%<<<")) != std::string::npos;)
      launch.replace(at, 1, fmt::format("k{}{}", k, is_template ? "<T, Op>" : ""));
    return fmt::format("void go{0}() {{\n  @ *out = numbers<@>(1), *in = numbers<@>(2), *table = "
                       "numbers<@>(3);\n  const float4 *cells = (float4 *)numbers<float>(4);\n"
                       "  {1}\n  show(\"k{0}\", out, 4400);\n}}\n",
                       k, launch);
  }

  unsigned seed_;
  std::mt19937 random_;
  Deck ordinary_{ordinary_parts, random_};
  Deck endings_{endings, random_};
  Deck launches_{launches, random_};
  Deck types_{types, random_};
};

} // namespace

std::string random_program(unsigned seed) { return ProgramWriter(seed).write(); }

std::string OtherBuild::edited(std::string program) const {
  for (const auto &[from, to] : edits) program = replaced(program, from, to);
  return program;
}

std::vector<OtherBuild> other_builds(unsigned seed) {
  // A build that fails a launch's guard runs the general kernel, and shows nothing of the special
  // one. So the second keeps the launches as they are, and the third changes one thing in them.
  const std::array<OtherBuild, 3> of_launches{
      OtherBuild{{"-DSTEP=5"}, {{"/*n*/1000", "997"}, {"COUNT 1000", "COUNT 900"}}},
      OtherBuild{{"-DBLOCK=512"}, {{"/*block*/256", "128"}, {"4/*grid*/", "8"}}},
      OtherBuild{{}, {{"/*w*/7", "6"}, {"/*skew*/0", "1"}, {"/*block*/256", "320"}}}};
  return {{{"-DNDEBUG"}},
          {{"-DEXTRA", "-DWIDE"}},
          {{"-DNDEBUG"},
           {{"/*in*/in", "out"},
            {"LATER(x)", "LATER(x) x += 3"},
            {"KEEP(x) (void)(x)", "KEEP(x) x += 1"},
            {"THREAD threadIdx.x", "THREAD blockIdx.x"},
            {"MASK 15", "MASK 2000000011"},
            {"FIRST_LANE 0", "FIRST_LANE 1"},
            {"SECOND_LANE 1", "SECOND_LANE 0"},
            {"WEIGHT_Y 2", "WEIGHT_Y 5"},
            {"float plain", "double plain"}}},
          of_launches[seed % of_launches.size()]};
}

} // namespace spillway
