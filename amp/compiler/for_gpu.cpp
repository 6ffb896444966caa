// The back ends for NVIDIA and AMD.
#include "amp/compiler/back_end.h"
#include "amp/compiler/bounds.h"
#include "amp/compiler/ptx_marks.h"
#include "cpu/barriers.h"
#include "spillway/amp/abi.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

namespace spillway::amp {
namespace {

using namespace llvm;

constexpr unsigned global_space = 1;
constexpr unsigned constant_space = 4;
constexpr Align widest_access = Align::Constant<16>();

struct Vocabulary {
  std::array<Intrinsic::ID, 3> local, group;
  const char *device_scope;
  const char *tile_scope;
  /// Assembly that leaves its operand as it is. ptxas would see through an empty one.
  const char *fresh;
  const char *fresh_operands;
};

const Vocabulary nvidia{{Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_tid_y,
                         Intrinsic::nvvm_read_ptx_sreg_tid_z},
                        {Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                         Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                         Intrinsic::nvvm_read_ptx_sreg_ctaid_z},
                        "device",
                        "block",
                        "{ .reg .u32 z; mov.u32 z, %clock; min.u32 z, z, $0; max.u32 $0, $0, z; }",
                        "=r,0"};
const Vocabulary amd{{Intrinsic::amdgcn_workitem_id_x, Intrinsic::amdgcn_workitem_id_y,
                      Intrinsic::amdgcn_workitem_id_z},
                     {Intrinsic::amdgcn_workgroup_id_x, Intrinsic::amdgcn_workgroup_id_y,
                      Intrinsic::amdgcn_workgroup_id_z},
                     "agent",
                     "workgroup",
                     "",
                     "=v,0"};

class Lowering {
public:
  Lowering(Kernel &kernel, const Options &options)
      : kernel_(kernel), options_(options), is_amd_(options.back_end == BackEnd::amd),
        words_(is_amd_ ? amd : nvidia), context_(kernel.code->getContext()),
        max_registers_(options.max_registers), barriers_(cpu::study_barriers(*kernel.code)) {}

  void run() {
    // A wave of AMD's runs both sides of a branch, and may do the returning side after the barrier.
    if (is_amd_ && (barriers_.writes_while_returning || barriers_.divergent))
      cpu::make_barriers_uniform(*kernel_.code);
    Function &code =
        *rebuild(kernel_, PointerType::get(context_, is_amd_ ? constant_space : 0), kernel_.symbol);
    mark_global_pointers(code);
    replace_builtins(code);
    scope_atomics(code);
    copy_elements_whole(code);
    for (GlobalVariable *shared : shared_variables(code))
      shared->setAlignment(std::max(shared->getAlign().valueOrOne(), widest_access));
    Type *parameters = ArrayType::get(Type::getInt8Ty(context_), kernel_.parameter_bytes());
    code.addParamAttr(0, Attribute::getWithAlignment(context_, parameter_alignment));
    code.addParamAttr(
        0, Attribute::get(context_, is_amd_ ? Attribute::ByRef : Attribute::ByVal, parameters));
    is_amd_ ? finish_for_amd(code) : finish_for_nvidia(code);
  }

private:
  int64_t side(unsigned dimension) const {
    if (kernel_.tile.empty()) return most_threads();
    return dimension < kernel_.tile.size() ? kernel_.tile[dimension] : 1;
  }
  int64_t most_threads() const {
    if (kernel_.tile.empty()) return kernel_.is_tiled ? most_tile_threads : untiled_threads;
    return side(0) * side(1) * side(2);
  }
  SyncScope::ID scope(bool beyond_the_tile) const {
    return context_.getOrInsertSyncScopeID(beyond_the_tile ? words_.device_scope
                                                           : words_.tile_scope);
  }

  /// The only pointers among the parameters are those of views, so none aliases tile memory.
  void mark_global_pointers(Function &code) const {
    for (LoadInst *load : cpu::all_of_kind<LoadInst>(code)) {
      if (!load->getType()->isPointerTy() ||
          !isa<Argument>(getUnderlyingObject(load->getPointerOperand())))
        continue;
      IRBuilder<> at(load);
      load->replaceAllUsesWith(
          at.CreateAddrSpaceCast(at.CreateAlignedLoad(at.getPtrTy(global_space),
                                                      load->getPointerOperand(), load->getAlign()),
                                 load->getType()));
      load->eraseFromParent();
    }
  }

  void replace_builtins(Function &code) {
    replace_calls(code, cpu::local_function, [&](IRBuilder<> &at, CallInst &call) {
      CallInst *local = at.CreateIntrinsic(words_.local[argument_of(call)], {});
      local->addRangeRetAttr({APInt(32, 0), APInt(32, side(argument_of(call)))});
      return local;
    });
    replace_calls(code, "spillway_amp_group", [&](IRBuilder<> &at, CallInst &call) {
      return at.CreateIntrinsic(words_.group[argument_of(call)], {});
    });
    replace_calls(code, "spillway_amp_inside",
                  [](IRBuilder<> &, CallInst &call) { return call.getArgOperand(0); });
    replace_calls(code, "spillway_amp_tile_memory", [&](IRBuilder<> &at, CallInst &call) {
      Module &module = *code.getParent();
      Type *type = ArrayType::get(at.getInt8Ty(), 0);
      GlobalVariable *memory = module.getOrInsertGlobal("tile_memory", type, [&] {
        return new GlobalVariable(module, type, false, GlobalValue::ExternalLinkage, nullptr,
                                  "tile_memory", nullptr, GlobalValue::NotThreadLocal,
                                  cpu::shared_space);
      });
      return at.CreateAddrSpaceCast(memory, call.getType());
    });
    replace_calls(code, "spillway_amp_fence", [&](IRBuilder<> &at, CallInst &call) {
      return at.CreateFence(AtomicOrdering::SequentiallyConsistent, scope(argument_of(call) != 0));
    });
    replace_calls(code, cpu::barrier_function,
                  [&](IRBuilder<> &at, CallInst &) { return barrier(at); });
    replace_calls(code, "spillway_amp_fresh", [&](IRBuilder<> &at, CallInst &call) {
      return at.CreateCall(
          InlineAsm::get(call.getFunctionType(), words_.fresh, words_.fresh_operands, true),
          call.getArgOperand(0));
    });
    int own_cap = 0;
    replace_calls(code, "spillway_amp_max_registers", [&](IRBuilder<> &, CallInst &call) {
      own_cap = std::min<int>(own_cap != 0 ? own_cap : INT_MAX, argument_of(call));
      return nullptr;
    });
    if (own_cap != 0) max_registers_ = own_cap;
  }

  /// PTX releases a barrier that waits only for threads that have exited, but its `.aligned` form
  /// also promises that a warp's threads arrive together.
  Value *barrier(IRBuilder<> &at) const {
    if (!is_amd_)
      return at.CreateIntrinsic(barriers_.returns_early
                                    ? Intrinsic::nvvm_barrier_cta_sync_all
                                    : Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                                {at.getInt32(0)});
    at.CreateFence(AtomicOrdering::Release, scope(false));
    at.CreateIntrinsic(Intrinsic::amdgcn_s_barrier, {});
    return at.CreateFence(AtomicOrdering::Acquire, scope(false));
  }

  /// Neither the host nor another GPU touches the data while a kernel runs.
  void scope_atomics(Function &code) const {
    for (Instruction &one : instructions(code))
      if (isa<AtomicRMWInst, AtomicCmpXchgInst>(one)) {
        setAtomicSyncScopeID(&one, scope(true));
        if (is_amd_) one.setMetadata("amdgpu.no.fine.grained.memory", MDNode::get(context_, {}));
      }
  }

  void finish_for_nvidia(Function &code) const {
    code.setCallingConv(CallingConv::PTX_Kernel);
    code.addParamAttr(0, Attribute::get(context_, "nvvm.grid_constant"));
    if (!kernel_.tile.empty())
      code.addFnAttr("nvvm.reqntid", formatv("{0},{1},{2}", side(0), side(1), side(2)).str());
    else if (!kernel_.is_tiled)
      code.addFnAttr("nvvm.maxntid", itostr(most_threads()));
    if (max_registers_ != 0) code.addFnAttr("nvvm.maxnreg", itostr(max_registers_));
  }

  void finish_for_amd(Function &code) const {
    code.setCallingConv(CallingConv::AMDGPU_KERNEL);
    code.setVisibility(GlobalValue::ProtectedVisibility);
    code.addFnAttr("uniform-work-group-size", "true");
    code.addFnAttr(
        "amdgpu-flat-work-group-size",
        formatv("{0},{1}", kernel_.tile.empty() ? 1 : most_threads(), most_threads()).str());
    if (!kernel_.tile.empty()) {
      SmallVector<Metadata *> sides;
      for (const int d : {0, 1, 2})
        sides.push_back(
            ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context_), side(d))));
      code.setMetadata("reqd_work_group_size", MDNode::get(context_, sides));
    }
    if (max_registers_ != 0)
      code.addFnAttr("amdgpu-num-vgpr", itostr(max_registers_ / options_.cap_unit));
    for (AllocaInst *generic : cpu::all_of_kind<AllocaInst>(code)) {
      IRBuilder<> at(generic);
      AllocaInst *own = at.CreateAlloca(generic->getAllocatedType(), generic->getArraySize());
      own->setAlignment(generic->getAlign());
      generic->replaceAllUsesWith(at.CreateAddrSpaceCast(own, generic->getType()));
      generic->eraseFromParent();
    }
  }

  Kernel &kernel_;
  const Options &options_;
  bool is_amd_;
  const Vocabulary &words_;
  LLVMContext &context_;
  int max_registers_;
  cpu::BarrierFacts barriers_;
};

/// With any more than `.loc` directives, PTX asks ptxas for a debug build.
void keep_directives_only(Module &module) {
  DebugInfoFinder found;
  found.processModule(module);
  if (found.compile_unit_count() == 0) return;
  const DICompileUnit &old = **found.compile_units().begin();
  module.getNamedMetadata("llvm.dbg.cu")->clearOperands();
  DIBuilder builder(module);
  DICompileUnit *unit =
      builder.createCompileUnit(old.getSourceLanguage(), old.getFile(), old.getProducer(), true, "",
                                0, "", DICompileUnit::DebugDirectivesOnly);
  for (DISubprogram *subprogram : found.subprograms())
    if (subprogram->getUnit() != nullptr) subprogram->replaceUnit(unit);
  builder.finalize();
}

/// For NVIDIA alone, since AMD's wide accesses need only the alignment of a word.
void state_alignments(Module &module, const std::vector<Kernel> &kernels, const Options &options) {
  bool assumes = false;
  for (const Kernel &kernel : kernels)
    if (options.takes_any_alignment)
      assume_word_alignment(*kernel.code);
    else
      assumes |= assume_aligned_elements(kernel);
  if (assumes) module.appendModuleInlineAsm(aligned_elements_mark);
}

} // namespace

void build_for_gpu(Module &module, std::vector<Kernel> &kernels, const Options &options,
                   RunPasses run) {
  for (Kernel &kernel : kernels) Lowering(kernel, options).run();
  run("function(sroa<preserve-cfg>)"); // what a copy went through must not stand between accesses
  if (options.back_end == BackEnd::nvidia) state_alignments(module, kernels, options);
  if (options.checks_bounds && options.optimises) {
    run("function(loop(loop-rotate),instsimplify)");
    for (const Kernel &kernel : kernels) version_loops(*kernel.code, Tester::thread);
  }
  for (const Kernel &kernel : kernels) lower_guards(*kernel.code);
  for (GlobalVariable &variable : make_early_inc_range(module.globals()))
    if (variable.getAddressSpace() == 0) move_to_space(variable, global_space);
  bind_math(module, options);
  if (options.back_end == BackEnd::nvidia) {
    keep_directives_only(module);
    run("nvvm-reflect");
  } else {
    module.addModuleFlag(Module::Error, "amdhsa_code_object_version", options.code_object);
  }
  run("globaldce,function(infer-address-spaces)");
}

} // namespace spillway::amp
