// What Spillway knows of a source, as plain structs. Clang's headers stay behind this one.
#pragma once

#include "source/outline.h"
#include "support/dim3.h"
#include "support/edit.h"
#include "support/text.h"

#include <memory>

namespace spillway {

enum class Language { cuda, hip, opencl, hlsl, glsl, spirv, amp };

/// The scalars that a type is made of, when they are all alike: `float` for `float4`.
struct Scalar {
  enum Kind { mixed, integer, floating };
  Kind kind = mixed;
  int bytes = 0;
  bool is_signed = false;
};

struct Parameter {
  enum Kind { integer, boolean, enumeration, value, pointer, local_pointer };
  std::string name;
  std::string type;
  Kind kind = value;
  int bytes = 0;
  Scalar scalar; ///< of the value, or of what the pointer points to
  bool used = false;
  bool points_to_const = false;
  std::optional<Span> unrestricted; ///< its name, if it is a pointer that could take `restrict`
  std::optional<Span> uncopied;     ///< its name, if a copy of it may run code
  int alignment = 0;                ///< of what a pointer points to
  /// The integers in a struct, named as in `.size.x`.
  std::vector<Parameter> members;
  int offset = 0;        ///< of a member
  bool is_float = false; ///< one `float` or `double`
  /// A template, a macro or a typedef under an `#if` may give it another type. For a pointer, one
  /// that is no pointer.
  bool is_open = false;
  std::string builtin; ///< its type without typedefs, if that is a number's
  /// Where a pointer's target is a struct with floats among other members: its size, and the width
  /// of the float at each offset.
  int struct_bytes = 0;
  std::map<int, int> struct_floats;
};

struct KernelUses;
struct LaunchWrapper;

/// A launch as it is written, however often a template or a macro repeats it. The spans mean
/// something only when it is `editable`.
struct LaunchSite {
  enum Setting { in_code, in_macro_argument, in_macro_body };

  /// Why it cannot become a call of a host function that stands beside the kernel.
  std::string obstacle;
  bool editable() const { return obstacle.empty(); }
  Setting setting = in_code;
  std::shared_ptr<const LaunchWrapper> wrapper; ///< null for `<<<...>>>`

  Span name;                       ///< the kernel's, without its scope
  Span kernel;                     ///< the same with its scope and its template arguments
  Span call;                       ///< from the first token to the closing parenthesis
  std::vector<Span> configuration; ///< in `<<<...>>>`: grid and block, shared bytes and a stream
  Span opening;                    ///< the `<<<`, or a wrapper's name and `(`
  Span closing;                    ///< the `>>>(`, or a wrapper's kernel argument and a comma
  /// Its semicolon, or its end if a macro leaves that out, where the order of its parts matters. A
  /// launch evaluates its configuration before its arguments, and a call need not.
  std::optional<Span> ordered_until;
  bool precedes_definition = false;
  bool asks_for_shared = false; ///< it gives a size other than a literal 0

  // What this build shows, which is no proof for another.
  std::optional<Dim3> block;
  int64_t most_threads = 0; ///< among the blocks that are known, in any instantiation
  std::optional<int64_t> shared_bytes;
  std::optional<int> width_argument; ///< the kernel's argument that is also `blockDim.x`
};

/// What one launch gives one instantiation, in this build.
struct OwnLaunch {
  std::optional<Dim3> block;
  std::optional<int64_t> shared_bytes;
  bool asks_for_shared = false;
  std::optional<int> width_argument;
};

/// One declaration of a kernel, or its definition.
struct Declaration {
  Span head;                   ///< from the first specifier to the end of the name
  std::string template_header; ///< the whole `template <...>`
};

/// A `__launch_bounds__(...)`, `__maxnreg__(...)` or `max_registers<...>()` that the kernel has, or
/// the macro that an earlier patch wrote for a cap.
struct OwnBound {
  Span span;
  std::string word;
  Strings arguments;

  std::optional<std::string> threads() const {
    return word == "__launch_bounds__" ? std::optional(arguments.at(0)) : std::nullopt;
  }
};

/// A `__local` variable of an OpenCL kernel. Only a kernel may declare one.
struct LocalVariable {
  std::string name;
  Span statement;
  std::string as_parameter;
  std::vector<Span> scalar_uses; ///< where it must be read through a pointer once it is a parameter
  bool is_array = false;
};

/// `blockDim.x`, `get_num_groups(1)` and the like.
struct LaunchSize {
  enum Kind { block, grid, threads };
  Kind kind = block;
  int dimension = 0;

  int64_t in(const Geometry &geometry) const {
    if (kind == threads) return geometry.threads(dimension);
    return (kind == block ? geometry.block : geometry.grid).at(dimension);
  }
  auto operator<=>(const LaunchSize &) const = default;
};

struct KernelLambda;

/// A kernel, or one instantiation of a kernel template.
struct SourceKernel {
  std::string symbol;
  std::string identifier;
  std::optional<Span> name; ///< in the definition; absent when a macro or a library made it
  std::vector<Span> places; ///< of its name in each declaration, or of the macro that gives it
  std::optional<OwnBound> bound;
  std::shared_ptr<const KernelLambda> lambda; ///< that it is instantiated with, if any
  bool is_lambda = false;                     ///< it is what `as_lambda` made
  /// Why Clang's view of it cannot be trusted. When set, the fields below are empty.
  std::string parse_error;

  std::optional<int> routine; ///< in the model's outline
  std::vector<int> callbacks; ///< for a library's kernel, all the user's functions that it calls
  std::vector<Parameter> parameters;
  std::vector<LaunchSite> sites; ///< of all the template's instantiations
  std::vector<OwnLaunch> launches;
  std::vector<LaunchSize> launch_sizes; ///< OpenCL: those that it asks for
  bool cooperates = false;              ///< OpenCL: it uses local memory or barriers

  std::vector<Declaration> declarations; ///< the definition first
  Span parameter_list;                   ///< between the parentheses
  Span body;                             ///< with its braces
  Strings template_arguments;            ///< its own template parameters, as arguments
  std::vector<LocalVariable> locals;
  /// The end of its first declaration, where that is not the definition.
  std::optional<Span> prototype_end;
  /// The most threads a block that its attributes allow, as the source has that.
  std::optional<std::string> written_threads;
  bool is_internal = false;   ///< no other translation unit can name it
  bool is_in_c_block = false; ///< `extern "C" { }`

  std::shared_ptr<const KernelUses> uses; ///< of its name, in this translation unit
  bool can_move_body = false; ///< into a function of its own, which every build can call
};

/// What a kernel must keep to.
struct Budget {
  std::optional<int> registers;
  std::optional<int> scalar_registers;
  std::optional<int> waves;
  std::optional<Dim3> block; ///< the largest that it is launched with
  bool no_spills = false;

  bool empty() const { return !registers && !scalar_registers && !waves && !no_spills; }
};

struct BudgetPragma {
  Span span;
  Budget budget;
  size_t reach = 0; ///< where the head of the declaration after it ends
  Strings macros;   ///< the values that were taken, as in "REGS == 64"
};

/// A quick look, which errs towards yes.
bool mentions_budget_pragma(std::string_view text);

/// What to read besides the kernels.
enum class Detail { kernels, outline, outline_and_pragmas, outline_and_syntax };

struct Syntax;

struct SourceModel {
  std::vector<SourceKernel> kernels;
  FileTexts texts; ///< the user's files in the translation unit
  std::string first_error;
  std::vector<BudgetPragma> pragmas;
  std::vector<Routine> outline;   ///< the kernels and what they call, if asked for
  std::shared_ptr<Syntax> syntax; ///< if asked for
  std::string opening_includes;   ///< what preamble.h can precompile

  /// The kernel behind a symbol of the user's compiler, if Clang saw it.
  const SourceKernel *find(const std::string &symbol) const;
  /// The same or, failing that, the little that the kernel's tokens show.
  SourceKernel kernel(const std::string &symbol) const;
};

/// Parses with Clang. Errors are tolerated, and noted on the kernels that they touch.
SourceModel parse_source(const fs::path &file, const std::string &code,
                         const Strings &clang_arguments, Detail detail);

} // namespace spillway
