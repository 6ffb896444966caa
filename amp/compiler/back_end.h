// The front end compiles a file's kernels once, to LLVM IR that names no machine. Each back end
// then starts from that IR, in a Clang of its own, before that Clang's optimiser.
#pragma once

#include "cpu/thread_code.h"
#include "source/amp/description.h"

namespace spillway::amp {

enum class BackEnd { reference, split, nvidia, amd };

struct Options {
  BackEnd back_end = BackEnd::reference;
  std::string unit;                   ///< the name of the file's table, and the stem of its others
  std::vector<std::string> libraries; ///< the vendor's mathematics, as bitcode
  bool checks_bounds = false;
  bool optimises = false;
  bool takes_any_alignment = false; ///< see wide_accesses.cpp
  bool keeps_lines = false;
  bool needs_avx2 = false;
  bool diagnoses = false; ///< one back end speaks for all
  bool is_silent = false;
  bool allows_divergent_barriers = false;
  int max_registers = 0;
  int cap_unit = 1;      ///< the registers that one unit of `amdgpu-num-vgpr` stands for
  int code_object = 500; ///< its version on AMD, where the generic targets need 600
};

struct Kernel : Description {
  std::string key;
  bool may_return_early = false;  ///< from a function that leads to a barrier
  llvm::Function *code = nullptr; ///< `void (ptr parameters)`

  // The parameters are a Grid, the extent, the function object, and each array's window.
  int64_t function_at() const;
  int64_t copy_at(size_t capture) const;
  int64_t window_at(size_t capture) const {
    return captures[capture].array_bytes != 0 ? copy_at(capture)
                                              : function_at() + captures[capture].at;
  }
  int64_t parameter_bytes() const { return copy_at(captures.size()); }
};

constexpr llvm::Align parameter_alignment = llvm::Align::Constant<16>();

/// Runs passes that are named as for `opt`.
using RunPasses = llvm::function_ref<void(llvm::StringRef)>;

/// Gives each kernel its entry, and drops all that none of them needs.
std::vector<Kernel> take_kernels(llvm::Module &module, RunPasses run);
/// Leaves each kernel one function.
void flatten(llvm::Module &module, RunPasses run);
/// Has each member that is read from a struct in a register be the value that was put there.
void unpack_small_structs(llvm::Function &code);
/// Moves a flat kernel's code, with line tables of its own, to a function of these parameters.
llvm::Function *rebuild(Kernel &kernel, llvm::ArrayRef<llvm::Type *> parameters,
                        const llvm::Twine &name);

void check_calls(llvm::Module &module);
void check_flat_kernel(const Kernel &kernel, const Options &options);
enum Severity { warning, error };
/// Prints it as Clang would. After an error, ends the process.

void diagnose(const llvm::DebugLoc &where, Severity severity, const llvm::Twine &message);

/// Of a flat kernel.
void find_read_only_captures(Kernel &kernel);

/// Makes loads and stores of each copy of a small element or a part of one, before guards are
/// lowered.
void copy_elements_whole(llvm::Function &code);
/// Says that each view's elements have their `usual_alignment`. False if none has any.
bool assume_aligned_elements(const Kernel &kernel);
void assume_word_alignment(llvm::Function &code);

void bind_math(llvm::Module &module, const Options &options);

void build_reference(llvm::Module &module, std::vector<Kernel> &kernels, const Options &options);
void build_split(llvm::Module &module, std::vector<Kernel> &kernels, const Options &options,
                 RunPasses run);
void build_for_gpu(llvm::Module &module, std::vector<Kernel> &kernels, const Options &options,
                   RunPasses run);
/// The reference's object gets the unit's table, and the split code's object the lists of captures.
void add_captures(llvm::Module &module, const std::vector<Kernel> &kernels, const Options &options);
void add_unit_table(llvm::Module &module, const std::vector<Kernel> &kernels,
                    const Options &options);

inline std::string split_name(const Options &options, size_t kernel) {
  return options.unit + "_split_" + std::to_string(kernel);
}

/// Replaces each call of a builtin by what `make` returns, or by nothing.
void replace_calls(llvm::Function &code, llvm::StringRef builtin,
                   llvm::function_ref<llvm::Value *(llvm::IRBuilder<> &, llvm::CallInst &)> make);
/// The value of a builtin's argument, which the headers always give as a constant.
inline unsigned argument_of(const llvm::CallInst &call) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue();
}
llvm::GlobalVariable *move_to_space(llvm::GlobalVariable &variable, unsigned space);
/// The variables of the group that a flat kernel uses.
std::vector<llvm::GlobalVariable *> shared_variables(llvm::Function &code);

} // namespace spillway::amp
