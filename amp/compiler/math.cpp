// Binds the functions of amp_math.h to libm, to NVIDIA's libdevice or to AMD's ocml.
#include "amp/compiler/back_end.h"

#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/IPO/Internalize.h>

namespace spillway::amp {
namespace {

using namespace llvm;

struct MathFunction {
  StringRef name;
  bool is_fast = false;
  bool is_double = false;
};

/// The standard library's constexpr overloads can be called in a kernel, and leave intrinsics.
std::optional<MathFunction> identify(const Function &function) {
  StringRef name = function.getName();
  const bool is_double = !function.arg_empty() && function.getArg(0)->getType()->isDoubleTy();
  const bool is_fast = name.consume_front("amp.fast.");
  const bool is_ours = is_fast || name.consume_front("amp.math.");
  if (!is_ours && !name.consume_front("llvm.")) return std::nullopt;
  name = name.split('.').first;
  if (!is_ours &&
      !is_contained({"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh",
                     "exp", "exp2", "exp10", "log", "log2", "log10", "pow"},
                    name))
    return std::nullopt;
  return MathFunction{name, is_fast, is_double};
}

std::string library_name(const MathFunction &math, BackEnd back_end) {
  const std::string plain = math.name.str() + (math.is_double ? "" : "f");
  if (back_end == BackEnd::nvidia) {
    if (math.is_fast && math.name.ends_with("sqrt")) // denormals count as zero, as in Direct3D
      return "llvm.nvvm." + math.name.str() + ".approx.ftz.f";
    const bool has_fast = math.is_fast && math.name != "exp2";
    return (has_fast ? "__nv_fast_" : "__nv_") + plain;
  }
  if (back_end == BackEnd::amd) {
    const bool has_fast = math.is_fast && !is_contained({"tan", "pow"}, math.name);
    return (has_fast ? "__ocml_native_" : "__ocml_") + math.name.str() +
           (math.is_double ? "_f64" : "_f32");
  }
  // LLVM vectorises its intrinsics with glibc's libmvec, which is good to 4 ulp.
  return math.is_fast ? "llvm." + (math.name == "rsqrt" ? "sqrt" : math.name.str()) + ".f32"
                      : plain;
}

void bind(Function &function, const MathFunction &math, BackEnd back_end) {
  const bool on_cpu = back_end == BackEnd::reference || back_end == BackEnd::split;
  const FunctionCallee bound = function.getParent()->getOrInsertFunction(
      library_name(math, back_end), function.getFunctionType());
  for (User *user : make_early_inc_range(function.users())) {
    auto *old = cast<CallInst>(user);
    IRBuilder<> at(old);
    CallInst *call = at.CreateCall(bound, to_vector_of<Value *>(old->args()));
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(Attribute::WillReturn);
    if (on_cpu && !math.is_fast) call->addFnAttr(Attribute::NoBuiltin);
    old->replaceAllUsesWith(on_cpu && math.name == "rsqrt"
                                ? at.CreateFDiv(ConstantFP::get(call->getType(), 1), call)
                                : call);
    old->eraseFromParent();
  }
  function.eraseFromParent();
}

void link(Module &module, const std::string &file) {
  SMDiagnostic fault;
  std::unique_ptr<Module> library = getLazyIRFileModule(file, fault, module.getContext());
  if (library == nullptr) diagnose({}, error, "cannot read " + file + ": " + fault.getMessage());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded,
                      [](Module &whole, const StringSet<> &added) {
                        internalizeModule(whole, [&](const GlobalValue &one) {
                          return !added.contains(one.getName());
                        });
                      });
}

} // namespace

void bind_math(Module &module, const Options &options) {
  std::vector<std::pair<Function *, MathFunction>> used;
  for (Function &function : module)
    if (const auto math = identify(function)) used.emplace_back(&function, *math);
  for (const auto &[function, math] : used) bind(*function, math, options.back_end);
  if (!used.empty())
    for (const std::string &file : options.libraries) link(module, file);
}

} // namespace spillway::amp
