// What Clang loads: the front end's additions, and the pass that starts each back end.
#include "amp/compiler/back_end.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>

namespace spillway::amp {

void register_front_end();

namespace {

using namespace llvm;

const int front_end = (register_front_end(), 0);

Options options;
const cl::opt<BackEnd, true> back_end("amp-back-end", cl::location(options.back_end),
                                      cl::values(clEnumValN(BackEnd::reference, "reference", ""),
                                                 clEnumValN(BackEnd::split, "split", ""),
                                                 clEnumValN(BackEnd::nvidia, "nvidia", ""),
                                                 clEnumValN(BackEnd::amd, "amd", "")));
const cl::opt<std::string, true> unit("amp-unit", cl::location(options.unit));
const cl::list<std::string, std::vector<std::string>> libraries("amp-library",
                                                                cl::location(options.libraries));
const cl::opt<bool, true> checks_bounds("amp-bounds", cl::location(options.checks_bounds));
const cl::opt<bool, true> any_alignment("amp-any-alignment",
                                        cl::location(options.takes_any_alignment));
const cl::opt<bool, true> keeps_lines("amp-lines", cl::location(options.keeps_lines));
const cl::opt<bool, true> needs_avx2("amp-avx2", cl::location(options.needs_avx2));
const cl::opt<bool, true> diagnoses("amp-diagnose", cl::location(options.diagnoses));
const cl::opt<bool, true> silent("amp-silent", cl::location(options.is_silent));
const cl::opt<bool, true> allows("amp-allow-divergent-barriers",
                                 cl::location(options.allows_divergent_barriers));
const cl::opt<int, true> max_registers("amp-max-registers", cl::location(options.max_registers));
const cl::opt<int, true> cap_unit("amp-cap-unit", cl::location(options.cap_unit));
const cl::opt<int, true> code_object("amp-code-object", cl::location(options.code_object));

void lower(Module &module, RunPasses run) {
  // Clang has put in the target's layout, and AMD's would have new variables in another space.
  const DataLayout of_target = module.getDataLayout();
  module.setDataLayout("e-i64:64-i128:128-n16:32:64");
  std::vector<Kernel> kernels = take_kernels(module, run);
  check_calls(module);
  if (options.back_end != BackEnd::reference) flatten(module, run);
  module.setDataLayout(of_target);
  if (options.back_end == BackEnd::reference) {
    build_reference(module, kernels, options);
  } else {
    if (options.diagnoses)
      for (const Kernel &kernel : kernels) check_flat_kernel(kernel, options);
    (options.back_end == BackEnd::split ? build_split : build_for_gpu)(module, kernels, options,
                                                                       run);
  }
  if (!options.keeps_lines) StripDebugInfo(module);
  if (verifyModule(module, &errs())) diagnose({}, error, "this is a bug in spillway-amp++");
}

struct Lower : PassInfoMixin<Lower> {
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) const {
    lower(module, [&](StringRef names) {
      ModulePassManager passes;
      cantFail(builder->parsePassPipeline(passes, names));
      analyses.invalidate(module, PreservedAnalyses::none());
      passes.run(module, analyses);
      analyses.invalidate(module, PreservedAnalyses::none());
    });
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  PassBuilder *builder;
};

void register_passes(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback(
      [&builder](ModulePassManager &passes, OptimizationLevel level) {
        options.optimises = level != OptimizationLevel::O0;
        passes.addPass(Lower{{}, &builder});
      });
}

} // namespace
} // namespace spillway::amp

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "spillway-amp", "1", spillway::amp::register_passes};
}
