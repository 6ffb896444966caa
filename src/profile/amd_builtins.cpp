// Source: LLVM's AMDGPU user guide, for the intrinsics and for the hidden arguments of code object
// version 5, and the HSA specification for the dispatch packet.
#include "profile/amd_builtins.h"

#include <cstring>
#include <numbers>

namespace spillway {
namespace {

using namespace llvm;

uint64_t record_of_sizes(bool is_packet, const Launch &launch, AddressMap &memory) {
  const char *name = is_packet ? "the dispatch packet" : "the hidden arguments";
  if (const Area *known = memory.find(name)) return known->address;
  Area &area = memory.add(Space::constant, name, 256, 8);
  const auto put = [&](size_t at, size_t bytes, uint64_t value) {
    std::memcpy(&area.contents[at], &value, bytes);
  };
  const Geometry &sizes = launch.geometry;
  put(is_packet ? 2 : 64, 2,
      std::max({launch.opencl.dimensions, rank_of(sizes.grid), rank_of(sizes.block)}));
  for (size_t d = 0; d < 3; ++d) {
    put((is_packet ? 4 : 12) + (2 * d), 2, sizes.block[d]);
    put((is_packet ? 12 : 0) + (4 * d), 4, is_packet ? sizes.threads(d) : sizes.grid[d]);
    if (!is_packet) put(40 + (8 * d), 8, launch.opencl.offset[d]);
  }
  return area.address;
}

Value *of_floats(StringRef name, CallInst &call, PortableBuilder &b) {
  Value *x = call.getArgOperand(0);
  const auto real = [&](double value) { return ConstantFP::get(x->getType(), value); };
  const auto of = [&](Intrinsic::ID id, Value *y) { return b.CreateUnaryIntrinsic(id, y); };
  const auto turns = [&] { return b.CreateFMul(x, real(2 * std::numbers::pi)); };
  const auto split = [&](unsigned part) {
    return b.CreateExtractValue(
        b.CreateIntrinsic(Intrinsic::frexp, {x->getType(), b.getInt32Ty()}, {x}), part);
  };
  if (name == "rcp") return b.CreateFDiv(real(1), x);
  if (name == "rsq") return b.CreateFDiv(real(1), of(Intrinsic::sqrt, x));
  if (name == "sqrt") return of(Intrinsic::sqrt, x);
  if (name == "sin") return of(Intrinsic::sin, turns());
  if (name == "cos") return of(Intrinsic::cos, turns());
  if (name == "log") return of(Intrinsic::log2, x);
  if (name == "exp2") return of(Intrinsic::exp2, x);
  if (name == "fract") return b.CreateFSub(x, of(Intrinsic::floor, x));
  if (name == "frexp.mant") return split(0);
  if (name == "frexp.exp") return b.CreateSExtOrTrunc(split(1), call.getType());
  if (name != "fmed3") return nullptr;
  Value *y = call.getArgOperand(1);
  return b.CreateMaxNum(b.CreateMinNum(x, y),
                        b.CreateMinNum(b.CreateMaxNum(x, y), call.getArgOperand(2)));
}

} // namespace

Value *lift_amd_builtin(CallInst &call, PortableBuilder &builder, const Launch &launch,
                        AddressMap &memory) {
  StringRef name = Intrinsic::getBaseName(call.getIntrinsicID());
  name.consume_front("llvm.amdgcn.");
  if (name.consume_front("workitem.id.")) return builder.thread_index(name[0] - 'x');
  if (name.consume_front("workgroup.id.")) return builder.group_index(name[0] - 'x');
  if (name == "dispatch.ptr" || name == "implicitarg.ptr")
    return builder.CreateIntToPtr(
        builder.getInt64(record_of_sizes(name == "dispatch.ptr", launch, memory)), call.getType());
  if (call.arg_empty()) return nullptr;
  Value *first = call.getArgOperand(0);
  if (name == "is.shared" || name == "is.private")
    return builder.is_in(name == "is.shared" ? Space::shared : Space::stack,
                         builder.CreatePtrToInt(first, builder.getInt64Ty()));
  if (name == "alignbyte")
    return builder.CreateIntrinsic(
        call.getType(), Intrinsic::fshr,
        {first, call.getArgOperand(1), builder.CreateShl(call.getArgOperand(2), 3)});
  return first->getType()->isFloatingPointTy() ? of_floats(name, call, builder) : nullptr;
}

} // namespace spillway
