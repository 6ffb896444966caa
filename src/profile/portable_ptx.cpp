// PTX's control flow, memory and cooperation. Calls are inlined as they are read. A statement that
// cannot be run is refused only when a thread comes to it.
#include "profile/ptx_values.h"
#include "support/error.h"

#include <cstring>

namespace spillway {
namespace {

using namespace llvm;

constexpr size_t most_statements = 400000;

class PtxLifter {
public:
  PtxLifter(PortableKernel &kernel, const PtxProgram &program, const Launch &launch,
            AddressMap &memory)
      : kernel_(kernel), program_(program), b_(kernel), values_(b_, program, launch, memory) {}

  void lift() {
    lift_function(program_.kernel);
    b_.CreateRetVoid();
  }

private:
  /// A function that is being inlined.
  struct Activation {
    std::string function;
    BasicBlock *after;
    std::map<std::string, BasicBlock *> labels;
  };

  BasicBlock *new_block() { return BasicBlock::Create(b_.getContext(), "", kernel_.code); }

  BasicBlock *&block_of(const std::string &label, const PtxOperation &from) {
    return calls_.back().labels[program_.scoped(label, from.offset)];
  }

  void go_on_at(BasicBlock *block) {
    b_.CreateBr(block);
    b_.SetInsertPoint(block);
  }

  void jump(BasicBlock *target) {
    if (target == nullptr) throw NotRunnable{};
    b_.CreateBr(target);
    b_.SetInsertPoint(new_block());
  }

  void end_thread() {
    b_.CreateRetVoid();
    b_.SetInsertPoint(new_block());
  }

  void lift_function(const std::string &function) {
    const std::vector<PtxOperation> &code = program_.functions.at(function);
    statements_ += code.size();
    if (statements_ > most_statements)
      throw Refusal("with its calls inlined it has over {} statements", most_statements);
    calls_.push_back({function, new_block()});
    const std::string caller = std::exchange(values_.scope, function);
    for (const PtxOperation &operation : code)
      if (!operation.label.empty() &&
          std::exchange(block_of(operation.label, operation), new_block()) != nullptr)
        throw Refusal("its PTX has the label {} twice", operation.label);
    for (const PtxOperation &operation : code)
      operation.label.empty() ? lift_guarded(operation)
                              : go_on_at(block_of(operation.label, operation));
    go_on_at(calls_.back().after);
    calls_.pop_back();
    values_.scope = caller;
  }

  void lift_guarded(const PtxOperation &op) {
    b_.mark(op.step);
    values_.offset = op.offset;
    BasicBlock *skip = op.predicate.empty() ? nullptr : new_block();
    if (skip != nullptr) {
      BasicBlock *run = new_block();
      b_.CreateCondBr(values_.read(op.guard(), "pred"), run, skip);
      b_.SetInsertPoint(run);
    }
    try {
      lift_statement(op);
    } catch (const NotRunnable &) {
      const std::string opcode = join(op.opcode, ".");
      b_.meet({Meeting::unsupported, op.step,
               !match("^(w|wg)?mma|^(ld|st|mov)matrix|^tcgen", opcode).empty()
                   ? fmt::format("the tensor instruction `{}`", opcode)
               : op.is_inline_assembly ? fmt::format("`{}`, in inline assembly", opcode)
                                       : fmt::format("`{}`", trim(opcode + " " + callee_of(op)))});
    }
    if (skip != nullptr) go_on_at(skip);
  }

  void lift_statement(const PtxOperation &op) {
    const std::string &name = op.name();
    if (name == "bra") return jump(block_of(op.operands.at(0), op));
    if (name == "ret") return jump(calls_.back().after);
    if (name == "exit") return end_thread();
    if (name == "trap") return trap(op);
    if (name == "call") return call(op);
    if (name == "cvta" || name == "isspacep") return change_space(op);
    if (name == "bar" || name == "barrier") return barrier(op);
    if (contains(std::array{"shfl", "vote", "match", "redux", "activemask"}, name))
      return cooperate(op);
    if (contains(std::array{"ld", "ldu", "st", "atom", "red"}, name)) return access(op);
    if (name == "cp") return copy_async(op);
    if (!contains(std::array{"membar", "fence", "prefetch", "prefetchu", "nanosleep"}, name))
      lift_arithmetic(op, values_);
  }

  void trap(const PtxOperation &op) {
    b_.meet({Meeting::trap, op.step});
    end_thread();
  }

  static std::string callee_of(const PtxOperation &op) {
    if (op.name() != "call") return "";
    return op.operands.at(op.operands.at(0).starts_with('(') ? 1 : 0);
  }

  Value *host_pointer(const Area &area, uint64_t bytes, int step) {
    return b_.access(step, Space::generic, b_.getInt64(area.address), b_.getInt64(bytes));
  }

  /// Either side may be a register or a number, and the callee's is always a variable.
  void pass(const std::string &own, const Area *theirs, bool inwards, int step) {
    if (theirs == nullptr) throw NotRunnable{};
    Value *far = host_pointer(*theirs, theirs->size, step);
    const std::string type = "b" + std::to_string(8 * theirs->size);
    if (const Area *area = values_.variable(values_.scope, own)) {
      const uint64_t bytes = std::min(area->size, theirs->size);
      Value *near = host_pointer(*area, bytes, step);
      b_.CreateMemCpy(inwards ? far : near, {}, inwards ? near : far, {}, bytes);
    } else if (inwards) {
      b_.CreateAlignedStore(values_.read(own, type), far, Align(1));
    } else {
      values_.write(own, b_.CreateAlignedLoad(values_.type_of(type), far, Align(1)));
    }
  }

  void call(const PtxOperation &op) {
    const std::string callee = callee_of(op);
    if (callee == "__assertfail") return trap(op);
    if (callee == "vprintf") return;
    if (!program_.functions.contains(callee) ||
        std::ranges::count(calls_, callee, &Activation::function) > 0)
      throw NotRunnable{};
    const Strings arguments =
        op.operands.back() == callee ? Strings{} : items_of(op.operands.back());
    for (size_t i = 0; i < arguments.size(); ++i)
      pass(arguments[i], values_.variable(callee, fmt::format("{}_param_{}", callee, i)), true,
           op.step);
    lift_function(callee);
    values_.offset = op.offset;
    if (op.operands[0] != callee)
      pass(items_of(op.operands[0]).at(0), values_.variable(callee, "func_retval0"), false,
           op.step);
  }

  void change_space(const PtxOperation &op) {
    const Space space = op.has("shared")  ? Space::shared
                        : op.has("local") ? Space::stack
                                          : Space::global;
    if (op.has("shared::cluster")) throw NotRunnable{};
    Value *address = values_.read(op.operands.at(1), "u64");
    values_.write(op.operands[0], op.name() == "isspacep" ? b_.is_in(space, address)
                                  : op.has("to")
                                      ? b_.CreateAnd(address, ~AddressMap::window_of(space))
                                      : b_.to_generic(space, address));
  }

  void barrier(const PtxOperation &op) {
    if (op.has("warp")) return void(b_.meet({Meeting::wave_barrier, op.step}));
    // A further operand counts the threads of a part of the block.
    if (op.has("arrive") || op.has("cluster") || op.operands.size() != (op.has("red") ? 3 : 1))
      throw NotRunnable{};
    if (!op.has("red")) return void(b_.meet({Meeting::barrier, op.step}));
    const char *how = op.has("popc") ? "popc" : op.has("and") ? "all" : "any";
    values_.write(op.operands[0], b_.meet({Meeting::barrier, op.step, how},
                                          {values_.read(op.operands[2], "pred")})[0]);
  }

  void cooperate(const PtxOperation &op) {
    const std::string &name = op.name();
    Meeting meeting{name == "shfl"    ? Meeting::shuffle
                    : name == "vote"  ? Meeting::vote
                    : name == "match" ? Meeting::match
                    : name == "redux" ? Meeting::reduce
                                      : Meeting::active_mask,
                    op.step};
    if (name != "activemask" && (!op.has("sync") || op.has("f32"))) throw NotRunnable{};
    if (op.has("sync")) meeting.how = op.opcode.at(op.opcode[1] == "sync" ? 2 : 1);
    if (op.has("s32")) meeting.how += ".signed";
    SmallVector<Value *> operands;
    for (size_t i = 1; i < op.operands.size(); ++i)
      operands.push_back(values_.read(op.operands[i], i > 1            ? "b32"
                                                      : name == "vote" ? "pred"
                                                                       : op.opcode.back()));
    const auto results = b_.meet(meeting, operands);
    const auto [first, second] = StringRef(op.operands.at(0)).split('|');
    values_.write(first.str(), results[0]);
    if (!second.empty()) values_.write(second.str(), results[1]);
  }

  Value *atomic(const PtxOperation &op, Value *pointer, const std::string &type) {
    using Kind = AtomicRMWInst;
    constexpr auto order = AtomicOrdering::SequentiallyConsistent;
    const size_t first = op.name() == "red" ? 1 : 2;
    Value *operand = values_.read(op.operands.at(first), type);
    if (op.has("cas"))
      return b_.CreateExtractValue(b_.CreateAtomicCmpXchg(pointer, operand,
                                                          values_.read(op.operands.at(3), type), {},
                                                          order, order),
                                   0);
    const bool real = type.starts_with('f');
    const bool is_signed = type.starts_with('s');
    for (const auto &[word, kind] : {std::pair{"add", real ? Kind::FAdd : Kind::Add},
                                     {"min", real        ? Kind::FMin
                                             : is_signed ? Kind::Min
                                                         : Kind::UMin},
                                     {"max", real        ? Kind::FMax
                                             : is_signed ? Kind::Max
                                                         : Kind::UMax},
                                     {"and", Kind::And},
                                     {"or", Kind::Or},
                                     {"xor", Kind::Xor},
                                     {"exch", Kind::Xchg},
                                     {"inc", Kind::UIncWrap},
                                     {"dec", Kind::UDecWrap}})
      if (op.has(word)) return b_.CreateAtomicRMW(kind, pointer, operand, {}, order);
    throw NotRunnable{};
  }

  /// A parameter of the kernel is known now.
  bool load_argument(const PtxOperation &op, const Area &area, int64_t distance) {
    const Strings targets = items_of(op.operands[0]);
    const std::string type = op.types().front();
    const int bits = bits_of_type(type);
    if (bits > 64 || !area.holds(area.address + distance, targets.size() * bits / 8)) return false;
    for (size_t i = 0; i < targets.size(); ++i) {
      uint64_t value = 0;
      std::memcpy(&value, &area.contents[distance + (i * bits / 8)], bits / 8);
      values_.write(targets[i], b_.getIntN(bits, value), type.starts_with('s'));
    }
    return true;
  }

  void access(const PtxOperation &op) {
    const IrStep &step = program_.steps[op.step];
    const auto [base, distance] = op.address();
    if (base.empty() || step.bytes == 0 || op.has("async") || op.has("shared::cluster"))
      throw NotRunnable{};
    const Area *area = values_.variable(values_.scope, base);
    if (op.has("param") && area != nullptr && area->space == Space::constant && !step.writes &&
        load_argument(op, *area, distance))
      return;
    Value *pointer = b_.access(op.step, step.space, address_in(op, 0), b_.getInt64(step.bytes));
    const std::string type = op.types().front();
    if (step.atomic) {
      if (op.has("v2") || op.has("v4")) throw NotRunnable{};
      Value *old = atomic(op, pointer, type);
      return op.name() == "atom" ? values_.write(op.operands[0], old) : void();
    }
    for (int at = 0; const std::string &item : items_of(op.operands.at(step.writes ? 1 : 0))) {
      Value *part = b_.CreatePtrAdd(pointer, b_.getInt64(at++ * bits_of_type(type) / 8));
      if (step.writes)
        b_.CreateAlignedStore(values_.read(item, type), part, Align(1));
      else
        values_.write(item, b_.CreateAlignedLoad(values_.type_of(type), part, Align(1)),
                      type.starts_with('s'));
    }
    if (step.is_volatile) b_.meet({Meeting::order, op.step});
  }

  Value *address_in(const PtxOperation &op, int which) {
    const auto [base, distance] = op.address(which);
    const Area *area = values_.variable(values_.scope, base);
    return b_.CreateAdd(area != nullptr ? b_.getInt64(area->address) : values_.read(base, "u64"),
                        b_.getInt64(distance));
  }

  /// The copy is done at once, which is one of the moments that a GPU may pick. So its waits have
  /// nothing to do.
  void copy_async(const PtxOperation &op) {
    if (!op.has("bulk") && (op.has("commit_group") || op.has("wait_group") || op.has("wait_all")))
      return;
    if (!op.is_async_copy()) throw NotRunnable{};
    Value *size = b_.getInt64(program_.steps[op.step].bytes);
    Value *to = b_.access(op.step, Space::shared, address_in(op, 0), size);
    b_.CreateMemSet(to, b_.getInt8(0), size, {});
    // The next operand is the bytes that are read, or a predicate that says none are.
    if (op.operands.size() > (contains(op.opcode, "L2::cache_hint") ? 4 : 3)) {
      const std::string &given = op.operands[3];
      size = StringRef(given).ltrim("!%").starts_with("p")
                 ? b_.CreateSelect(values_.read(given, "pred"), b_.getInt64(0), size)
                 : b_.CreateBinaryIntrinsic(
                       Intrinsic::umin, size,
                       b_.CreateZExt(values_.read(given, "u32"), b_.getInt64Ty()));
    }
    BasicBlock *reads = new_block();
    BasicBlock *done = new_block();
    b_.CreateCondBr(b_.CreateIsNull(size), done, reads);
    b_.SetInsertPoint(reads);
    b_.mark(op.step + 1);
    b_.CreateMemCpy(to, {}, b_.access(op.step + 1, Space::global, address_in(op, 1), size), {},
                    size);
    go_on_at(done);
  }

  PortableKernel &kernel_;
  const PtxProgram &program_;
  PortableBuilder b_;
  PtxValues values_;
  std::vector<Activation> calls_;
  size_t statements_ = 0;
};

} // namespace

PortableKernel portable_from_ptx(const PtxProgram &program, const Launch &launch,
                                 AddressMap &memory) {
  PortableKernel kernel{.steps = program.steps};
  kernel.module = std::make_unique<Module>("kernel", *kernel.context);
  PtxLifter(kernel, program, launch, memory).lift();
  memory.restore_variables();
  return kernel;
}

} // namespace spillway
