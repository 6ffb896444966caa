// Source: NVIDIA's "Parallel Thread Execution ISA". The result is for analysis and never runs:
// widths are dropped, which is exact for indices that do not overflow.
#include "ir/flat_kernel.h"
#include "ir/ptx_statement.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/NoFolder.h>

namespace spillway {
namespace {

using llvm::StringRef;
using llvm::Value;
using Builder = llvm::IRBuilder<llvm::NoFolder>;
using Names = llvm::SmallVector<StringRef, 4>;

constexpr int most_parameters = 256;
constexpr int deepest_call = 256;

Names elements_of(StringRef operand) {
  Names elements;
  llvm::SplitString(operand, elements, "{}()[],| ");
  return elements;
}

/// What the lifter asks of a statement.
struct Parts : PtxStatement {
  using PtxStatement::PtxStatement;

  bool is(StringRef wanted) const { return name() == wanted; }
  bool is_signed() const { return opcode.back().starts_with('s'); }
  int bits() const { return bits_of_type(opcode.back()); }
  bool on_integers() const {
    return llvm::none_of(llvm::drop_begin(opcode), [](StringRef word) {
      return word.size() > 2 && word.ltrim("bt").starts_with("f") && llvm::isDigit(word.back());
    });
  }
  unsigned space() const {
    return has("global")                  ? global_space
           : has("shared")                ? shared_space
           : has("local")                 ? stack_space
           : has("const") || has("param") ? constant_space
                                          : generic_space;
  }
};

struct Lifting {
  const Disassembly &ptx;
  llvm::Module &module;
  Builder builder;
  FlatKernel kernel;
  size_t statements = 0;
};

/// One activation of a function. A call makes another, whose code goes in line.
class FunctionLifter {
public:
  FunctionLifter(Lifting &lifting, std::string symbol, FunctionLifter *caller, Site call)
      : lifting_(lifting), builder_(lifting.builder), symbol_(std::move(symbol)), caller_(caller),
        call_(std::move(call)), end_(new_block()) {}

  /// `arguments` and `results` name the caller's `.param` variables.
  void lift(const Names &arguments = {}, const Names &results = {}) {
    arguments_ = arguments;
    results_ = results;
    const std::vector<Instruction> &code = lifting_.ptx.at(symbol_);
    lifting_.statements += code.size();
    for (const Instruction &statement : code)
      if (statement.text.ends_with(':'))
        labels_[StringRef(statement.text).drop_back()].emplace_back(statement.offset, new_block());
    for (const Instruction &statement : code) lift_statement(statement);
    go_on_in(end_);
  }

private:
  llvm::BasicBlock *new_block() {
    return llvm::BasicBlock::Create(builder_.getContext(), "", lifting_.kernel.function);
  }

  void go_on_in(llvm::BasicBlock *block) {
    builder_.CreateBr(block);
    builder_.SetInsertPoint(block);
  }

  /// Inline assembly repeats its labels, each in a scope of its own.
  llvm::BasicBlock *block_at(StringRef label) {
    const auto &places = labels_[label];
    const auto *nearest = llvm::min_element(places, [&](const auto &a, const auto &b) {
      return std::abs(a.first - static_cast<int64_t>(now_->offset)) <
             std::abs(b.first - static_cast<int64_t>(now_->offset));
    });
    return places.empty() ? end_ : nearest->second;
  }

  Site site() const {
    Site here{now_->locations, now_->ptx_line};
    append(here.locations, call_.locations);
    return here;
  }

  Value *placed(Value *made) {
    lifting_.kernel.ptx_sites[llvm::cast<llvm::Instruction>(made)] = site();
    return made;
  }

  Value *call(const llvm::Twine &name, llvm::ArrayRef<Value *> arguments = {}) {
    auto *type = llvm::FunctionType::get(builder_.getInt64Ty(), true);
    return builder_.CreateCall(lifting_.module.getOrInsertFunction(("ptx." + name).str(), type),
                               arguments);
  }

  llvm::AllocaInst *slot(StringRef name) {
    llvm::AllocaInst *&known = slots_[name];
    if (known == nullptr) {
      llvm::BasicBlock &entry = lifting_.kernel.function->getEntryBlock();
      known = Builder(&entry, entry.begin()).CreateAlloca(builder_.getInt64Ty());
    }
    return known;
  }

  Value *read(StringRef name, const Parts &parts) {
    if (name.consume_front("!")) return builder_.CreateXor(read(name, parts), 1);
    if (const auto [base, offset] = name.split('+'); !offset.empty())
      return builder_.CreateAdd(read(base, parts), read(offset, parts));
    if (name.starts_with("-") || (!name.empty() && llvm::isDigit(name[0]))) {
      int64_t number = 0;
      if (name.rtrim('U').getAsInteger(0, number)) return call("pure");
      if (parts.has("pred")) return builder_.getInt64(number != 0 ? 1 : 0);
      if (parts.has("wide") && !parts.is_signed())
        return builder_.getInt64(static_cast<uint32_t>(number));
      return builder_.getInt64(parts.bits() == 32 ? static_cast<int32_t>(number) : number);
    }
    if (name.starts_with("__local_depot")) return call("stack");
    if (name.starts_with("%ctaid")) return call("ctaid");
    if (name == "WARP_SZ") return builder_.getInt64(32);
    if (name.starts_with("%tid") || name.starts_with("%ntid") || name == "%laneid")
      return call(name.drop_front());
    if (name.starts_with("%lanemask") || name.starts_with("%clock") || name == "%warpid")
      return call("opaque");
    const bool is_register =
        slots_.contains(name) || !match("^%([a-z]{1,2}[0-9]+|SPL?)$", name).empty();
    return is_register ? builder_.CreateLoad(builder_.getInt64Ty(), slot(name))
                       : call(name.starts_with("%") ? "pure" : "symbol");
  }

  Value *test(Value *value) { return builder_.CreateICmpNE(value, builder_.getInt64(0)); }

  void write(StringRef operand, Value *value, const Parts &parts) {
    const Names names = elements_of(operand);
    if (names.size() > 1) value = call("pure", value);
    for (StringRef name : names) {
      Value *kept =
          parts.predicate.empty()
              ? value
              : builder_.CreateSelect(test(read(parts.guard(), parts)), value, read(name, parts));
      builder_.CreateStore(kept, slot(name));
    }
  }

  llvm::SmallVector<Value *> sources(const Parts &parts, size_t first = 1) {
    llvm::SmallVector<Value *> values;
    for (StringRef operand :
         llvm::drop_begin(parts.operands, std::min(first, parts.operands.size())))
      for (StringRef name : elements_of(operand)) values.push_back(read(name, parts));
    return values;
  }

  void lift_statement(const Instruction &statement) {
    now_ = &statement;
    if (statement.text.ends_with(':'))
      return go_on_in(block_at(StringRef(statement.text).drop_back()));
    const Parts parts(statement.text);
    const bool flows = parts.is("bra") || parts.is("ret") || parts.is("exit") || parts.is("trap") ||
                       parts.is("call") || parts.is("bar") || parts.is("barrier") ||
                       parts.is("brx");
    if (!flows) return lift_computation(parts);
    llvm::BasicBlock *after = new_block();
    if (!parts.predicate.empty()) {
      llvm::BasicBlock *guarded = new_block();
      placed(builder_.CreateCondBr(test(read(parts.guard(), parts)), guarded, after));
      builder_.SetInsertPoint(guarded);
    }
    lift_flow(parts, after);
    builder_.SetInsertPoint(after);
  }

  void lift_flow(const Parts &parts, llvm::BasicBlock *after) {
    if (parts.is("trap")) {
      builder_.CreateUnreachable();
    } else if (parts.is("exit")) {
      builder_.CreateRetVoid();
    } else if (parts.is("ret") || parts.is("bra")) {
      builder_.CreateBr(parts.operands.empty() ? end_ : block_at(parts.operands[0]));
    } else if (parts.is("brx") && !parts.operands.empty()) {
      lift_jump_table(parts);
    } else {
      parts.is("call") ? lift_call(parts) : lift_barrier(parts);
      builder_.CreateBr(after);
    }
  }

  void lift_jump_table(const Parts &parts) {
    const std::string table = parts.operands.back() + ": .branchtargets";
    auto *jump = builder_.CreateSwitch(read(parts.operands[0], parts), new_block());
    Builder(jump->getDefaultDest()).CreateUnreachable();
    for (const Instruction &statement : lifting_.ptx.at(symbol_))
      if (StringRef targets = statement.text; targets.consume_front(table))
        for (StringRef label : elements_of(targets))
          jump->addCase(builder_.getInt64(jump->getNumCases()), block_at(label));
    placed(jump);
  }

  /// One that names a count of threads is meant for a part of the block.
  void lift_barrier(const Parts &parts) {
    const bool reduces = parts.has("red");
    const bool for_block = !parts.has("warp") && !parts.has("cluster") && !parts.has("arrive") &&
                           parts.operands.size() == (reduces ? 3U : 1U);
    if (for_block) placed(call("barrier"));
    if (reduces) write(parts.operands[0], call(for_block ? "pure" : "opaque"), parts);
  }

  void lift_call(const Parts &parts) {
    llvm::ArrayRef<std::string> operands = parts.operands;
    Names results;
    if (!operands.empty() && operands[0].starts_with('('))
      results = elements_of(operands.consume_front());
    if (operands.empty()) return;
    for (StringRef result : results)
      builder_.CreateStore(call("opaque"), slot((result + "+0").str()));
    const std::string callee = operands[0];
    int depth = 0;
    for (const FunctionLifter *up = this; up != nullptr; up = up->caller_)
      if (up->symbol_ == callee || ++depth > deepest_call) return;
    if (lifting_.ptx.contains(callee) && lifting_.statements < most_flat_instructions)
      FunctionLifter(lifting_, callee, this, site())
          .lift(operands.size() > 1 ? elements_of(operands[1]) : Names{}, results);
  }

  void lift_parameter(const Parts &parts) {
    const bool loads = parts.is("ld");
    const auto [name, offset] = StringRef(parts.operands[loads ? 1 : 0]).trim("[]").split('+');
    size_t position = 0;
    const bool formal = !name.rsplit("_param_").second.getAsInteger(10, position);
    if (loads && !formal && name.starts_with("%")) return lift_access(parts);
    if (loads && formal && caller_ == nullptr) {
      const bool whole = offset.empty() && position < most_parameters;
      return write(parts.operands[0],
                   whole ? lifting_.kernel.function->getArg(position) : call("pure"), parts);
    }
    const bool result = name.starts_with("func_retval") && !results_.empty();
    const bool argument = formal && position < arguments_.size();
    FunctionLifter &owner = result || argument ? *caller_ : *this;
    const StringRef variable = result ? results_[0] : argument ? arguments_[position] : name;
    llvm::AllocaInst *place = owner.slot((variable + "+" + (offset.empty() ? "0" : offset)).str());
    if (loads)
      return write(parts.operands[0], builder_.CreateLoad(builder_.getInt64Ty(), place), parts);
    const auto values = sources(parts);
    builder_.CreateStore(values.size() == 1 ? values[0] : call("pure", values), place);
  }

  Value *address_in(StringRef operand) { return read(operand.trim("[] "), Parts("add.s64")); }

  Value *access(const Parts &parts, bool loads, Value *address, unsigned space, int bits,
                SpecialAccess special = {}) {
    llvm::Type *type = builder_.getIntNTy(bits);
    Value *pointer = builder_.CreateIntToPtr(address, builder_.getPtrTy(space));
    llvm::Instruction *made =
        loads ? static_cast<llvm::Instruction *>(builder_.CreateLoad(type, pointer))
              : builder_.CreateStore(llvm::PoisonValue::get(type), pointer);
    if (parts.predicate.empty()) placed(made); // which lanes a guarded one has is not followed
    if (special.form != WaveAccess::plain) lifting_.kernel.special_accesses[made] = special;
    return made;
  }

  void lift_access(const Parts &parts) {
    const bool loads = !parts.is("st");
    Value *made = access(parts, loads, address_in(parts.operands[loads ? 1 : 0]), parts.space(),
                         std::max(8, parts.bits()) * parts.vector_length());
    if (loads)
      write(parts.operands[0], builder_.CreateSExtOrTrunc(made, builder_.getInt64Ty()), parts);
  }

  void lift_async_copy(const Parts &parts) {
    const int64_t bytes =
        parts.operands.size() > 2 ? parse_integer(parts.operands[2]).value_or(0) : 0;
    if (parts.has("bulk") || bytes < 4 || bytes > 16) return;
    for (const bool loads : {true, false})
      access(parts, loads, address_in(parts.operands[loads ? 1 : 0]),
             loads ? global_space : shared_space, 8 * bytes, {WaveAccess::async_copy});
  }

  /// Each eight lanes give the rows of one matrix.
  void lift_matrix_move(const Parts &parts) {
    const bool loads = parts.is("ldmatrix");
    if (parts.has("m8n8"))
      access(parts, loads, address_in(parts.operands[loads ? 1 : 0]), shared_space, 128,
             {WaveAccess::matrix_rows, parts.has("x4")   ? 32
                                       : parts.has("x2") ? 16
                                                         : 8});
  }

  /// PTX does not say which lane has which element. These are the layouts of `ldmatrix` and `mma`,
  /// and count only where the machine code has accesses of that kind and width.
  void lift_fragment_move(const Parts &parts) {
    const bool loads = parts.has("load");
    if (!parts.has("shared") || parts.operands.size() < 3) return;
    const int bits = parts.bits();
    const bool is_sum = parts.has("c") || parts.has("d");
    const bool by_rows = !is_sum && (bits == 8 || bits == 16);
    if (!by_rows && (!is_sum || bits != 32 || !parts.has("row"))) return;
    const int bytes = by_rows ? 16 : 8;
    Value *lane = call("laneid");
    Value *pitch = builder_.CreateMul(read(parts.operands[2], parts), builder_.getInt64(bits / 8));
    Value *offset = builder_.CreateMul(by_rows ? lane : builder_.CreateLShr(lane, 2), pitch);
    if (!by_rows)
      offset = builder_.CreateAdd(
          offset, builder_.CreateMul(builder_.CreateAnd(lane, 3), builder_.getInt64(bytes)));
    access(parts, loads, builder_.CreateAdd(address_in(parts.operands[loads ? 1 : 0]), offset),
           shared_space, 8 * bytes,
           by_rows ? SpecialAccess{WaveAccess::matrix_rows, 8}
                   : SpecialAccess{WaveAccess::fragment});
  }

  /// `ptx.atomic` takes the address, and what a swap compares with. An exchange takes nothing.
  void lift_atomic(const Parts &parts) {
    const size_t place = parts.is("atom") ? 1 : 0;
    llvm::SmallVector<Value *> arguments;
    if (!parts.has("exch") && parts.predicate.empty())
      arguments.push_back(address_in(parts.operands[place]));
    if (!arguments.empty() && parts.has("cas") && parts.operands.size() > 2)
      arguments.push_back(read(parts.operands[2], parts));
    Value *made = placed(call("atomic", arguments));
    if (place == 1) write(parts.operands[0], made, parts);
  }

  void lift_computation(const Parts &parts) {
    if (parts.operands.size() < 2 || parts.name().ends_with(':')) return;
    if (parts.is("ld") || parts.is("ldu") || parts.is("st"))
      return parts.has("param") ? lift_parameter(parts) : lift_access(parts);
    if (parts.is("atom") || parts.is("red")) return lift_atomic(parts);
    if (parts.is("cp")) return lift_async_copy(parts);
    if (parts.is("ldmatrix") || parts.is("stmatrix")) lift_matrix_move(parts);
    if (parts.is("wmma") && !parts.has("mma")) lift_fragment_move(parts);
    if (parts.operands[0].starts_with('[') || llvm::isDigit(parts.operands[0][0])) return;
    for (StringRef across_lanes : {"shfl", "vote", "match", "redux", "activemask", "elect",
                                   "mbarrier", "ldmatrix", "mma", "wmma"})
      if (parts.is(across_lanes)) return write(parts.operands[0], call("opaque"), parts);
    const auto values = sources(parts);
    Value *result = parts.on_integers() ? integer_result(parts, values) : nullptr;
    write(parts.operands[0], result != nullptr ? result : call("pure", values), parts);
  }

  Value *comparison(const Parts &parts, Value *a, Value *b) {
    using enum llvm::CmpInst::Predicate;
    static const llvm::StringMap<llvm::CmpInst::Predicate> predicates{
        {"eq", ICMP_EQ},  {"ne", ICMP_NE},  {"lt", ICMP_ULT}, {"le", ICMP_ULE}, {"gt", ICMP_UGT},
        {"ge", ICMP_UGE}, {"lo", ICMP_ULT}, {"ls", ICMP_ULE}, {"hi", ICMP_UGT}, {"hs", ICMP_UGE}};
    const auto found = predicates.find(parts.opcode[1]);
    if (found == predicates.end()) return nullptr;
    const auto predicate =
        parts.is_signed() ? llvm::ICmpInst::getSignedPredicate(found->second) : found->second;
    return builder_.CreateZExt(builder_.CreateICmp(predicate, a, b), builder_.getInt64Ty());
  }

  Value *product(const Parts &parts, Value *a, Value *b) {
    if (!parts.has("hi")) return builder_.CreateMul(a, b);
    if (parts.bits() != 32) return call("pure", {a, b});
    const uint64_t mask = parts.is_signed() ? ~uint64_t{0} : 0xffffffff;
    Value *full = builder_.CreateMul(builder_.CreateAnd(a, mask), builder_.CreateAnd(b, mask));
    return parts.is_signed() ? builder_.CreateAShr(full, 32) : builder_.CreateLShr(full, 32);
  }

  Value *integer_result(const Parts &parts, llvm::ArrayRef<Value *> in) {
    using enum llvm::Instruction::BinaryOps;
    static const llvm::StringMap<llvm::Instruction::BinaryOps> binary{
        {"add", Add}, {"sub", Sub}, {"and", And}, {"or", Or},
        {"xor", Xor}, {"shl", Shl}, {"shr", AShr}};
    if (parts.opcode.size() < 2) return nullptr; // it has no type
    if (in.size() == 1 && parts.is("cvt") &&
        (parts.bits() < 32 || parts.opcode[1].ends_with("16") || parts.opcode[1].ends_with('8')))
      return builder_.CreateAnd(
          in[0], parts.bits() == 8 || parts.opcode[1].ends_with('8') ? 0xff : 0xffff);
    if (in.size() == 1 && (parts.is("mov") || parts.is("cvta") || parts.is("cvt"))) return in[0];
    if (in.size() == 1 && parts.is("neg")) return builder_.CreateNeg(in[0]);
    if (in.size() == 1 && parts.is("not"))
      return builder_.CreateXor(in[0], parts.has("pred") ? 1 : -1);
    if (in.size() == 3 && (parts.is("mad") || parts.is("mad24")))
      return builder_.CreateAdd(product(parts, in[0], in[1]), in[2]);
    if (in.size() == 3 && parts.is("selp")) return builder_.CreateSelect(test(in[2]), in[0], in[1]);
    if (in.size() != 2) return nullptr;
    if (parts.is("mul") || parts.is("mul24")) return product(parts, in[0], in[1]);
    if (parts.is("setp")) return comparison(parts, in[0], in[1]);
    if (parts.is("div") || parts.is("rem"))
      return placed(builder_.CreateBinOp(parts.is("div") ? SDiv : SRem, in[0], in[1]));
    if (parts.is("shr") && !parts.is_signed()) return builder_.CreateLShr(in[0], in[1]);
    const auto found = binary.find(parts.opcode[0]);
    return found == binary.end() ? nullptr : builder_.CreateBinOp(found->second, in[0], in[1]);
  }

  Lifting &lifting_;
  Builder &builder_;
  std::string symbol_;
  FunctionLifter *caller_;
  Site call_;
  llvm::BasicBlock *end_;
  Names arguments_;
  Names results_;
  const Instruction *now_ = nullptr;
  llvm::StringMap<llvm::AllocaInst *> slots_;
  llvm::StringMap<llvm::SmallVector<std::pair<int64_t, llvm::BasicBlock *>, 1>> labels_;
};

} // namespace

FlatKernel lift_ptx(const Disassembly &ptx, const std::string &kernel, llvm::Module &module) {
  if (!ptx.contains(kernel)) return {};
  Lifting lifting{ptx, module, Builder(module.getContext())};
  const std::vector<llvm::Type *> parameters(most_parameters, lifting.builder.getInt64Ty());
  lifting.kernel.function = llvm::Function::Create(
      llvm::FunctionType::get(lifting.builder.getVoidTy(), parameters, false),
      llvm::Function::ExternalLinkage, "kernel", module);
  lifting.builder.SetInsertPoint(
      llvm::BasicBlock::Create(module.getContext(), "", lifting.kernel.function));
  FunctionLifter(lifting, kernel, nullptr, {}).lift();
  lifting.builder.CreateRetVoid();
  return std::move(lifting.kernel);
}

} // namespace spillway
