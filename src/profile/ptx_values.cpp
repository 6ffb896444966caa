#include "profile/ptx_values.h"

#include <cstring>

namespace spillway {

using namespace llvm;

Type *PtxValues::type_of(std::string_view type) const {
  if (type == "f16") return builder.getHalfTy();
  if (type == "f16x2") return FixedVectorType::get(builder.getHalfTy(), 2);
  if (type == "f32") return builder.getFloatTy();
  if (type == "f64") return builder.getDoubleTy();
  const int bits = bits_of_type(type);
  if (bits == 0 || bits > 64 || type.starts_with("bf") || type.ends_with("x2")) throw NotRunnable{};
  return builder.getIntNTy(bits);
}

Value *PtxValues::slot(const std::string &name) {
  Value *&known = registers_[key_of(name)];
  BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  if (known == nullptr) {
    IRBuilder<> start(&entry, entry.begin());
    start.CreateStore(start.getInt64(0), known = start.CreateAlloca(start.getInt64Ty()));
  }
  return known;
}

Value *PtxValues::special(StringRef name) {
  const auto [whole, part] = name.split('.');
  const size_t dimension = part.empty() ? 0 : StringRef("xyz").find(part);
  if (dimension > 2) throw NotRunnable{};
  const auto lane = [&] { return builder.CreateAnd(builder.lane(), 31); };
  const auto below = [&](int more) {
    return builder.CreateSub(builder.CreateShl(builder.getInt32(1 + more), lane()),
                             builder.getInt32(1));
  };
  if (whole == "%tid") return builder.thread_index(dimension);
  if (whole == "%ctaid") return builder.group_index(dimension);
  if (whole == "%ntid") return builder.getInt32(launch_.geometry.block.at(dimension));
  if (whole == "%nctaid") return builder.getInt32(launch_.geometry.grid.at(dimension));
  if (name == "%laneid") return lane();
  if (name == "%warpid") return builder.CreateLShr(builder.thread_number(), 5);
  if (name == "%smid") return builder.group_index(0);
  if (name == "%lanemask_lt") return below(0);
  if (name == "%lanemask_le") return below(1);
  if (name == "%lanemask_ge") return builder.CreateNot(below(0));
  if (name == "%lanemask_gt") return builder.CreateNot(below(1));
  if (name == "%dynamic_smem_size") return builder.getInt32(launch_.shared_bytes);
  if (name == "WARP_SZ") return builder.getInt32(32);
  if (name == "%clock" || name == "%clock64") return builder.meet({Meeting::clock})[0];
  if (!match("^%(envreg|globaltimer|n?cluster|nsmid|nwarpid|lanemask|pm[0-9]|.*smem)", name)
           .empty())
    throw NotRunnable{};
  return nullptr;
}

Value *PtxValues::bits_of(const std::string &operand, int width) {
  if (const auto literal = parse_ptx_literal(operand, width))
    return builder.getInt64(width == 1 ? static_cast<uint64_t>(*literal != 0) : *literal);
  if (operand.starts_with('!')) return builder.CreateNot(bits_of(operand.substr(1), width));
  if (Value *known = special(operand)) return known;
  const auto [name, distance] = StringRef(operand).split('+');
  if (const Area *area = variable(scope, name.str()))
    return builder.getInt64(area->address - AddressMap::window_of(area->space) +
                            parse_ptx_literal(distance, 64).value_or(0));
  // Inline assembly may name a register so. Anything else is a symbol that is not understood.
  if (!operand.starts_with('%') && !registers_.contains(key_of(operand))) throw NotRunnable{};
  return builder.CreateLoad(builder.getInt64Ty(), slot(operand));
}

Value *PtxValues::read(const std::string &operand, std::string_view type) {
  Type *wanted = type_of(type);
  const int width = bits_of_type(type);
  return builder.CreateBitCast(
      builder.CreateZExtOrTrunc(bits_of(operand, width), builder.getIntNTy(width)), wanted);
}

void PtxValues::write(const std::string &operand, Value *value, bool is_signed) {
  value = builder.CreateBitCast(
      value, builder.getIntNTy(value->getType()->getPrimitiveSizeInBits().getFixedValue()));
  builder.CreateStore(builder.CreateIntCast(value, builder.getInt64Ty(), is_signed), slot(operand));
}

void PtxValues::fill(Area &area, const PtxVariable &declared) {
  for (size_t i = 0; i < std::min(declared.initial.size(), declared.count); ++i) {
    StringRef item = declared.initial[i];
    item.consume_front("generic(");
    const Area *pointee = variable("", item.rtrim(')').str());
    const auto bits =
        pointee != nullptr ? pointee->address : parse_ptx_literal(item, 8 * declared.element_bytes);
    if (!bits || declared.element_bytes > 8) throw NotRunnable{};
    std::memcpy(&area.contents.at(i * declared.element_bytes), &*bits, declared.element_bytes);
  }
}

Area *PtxValues::variable(const std::string &function, const std::string &name) {
  if (name.starts_with('%')) return nullptr;
  const auto [known, is_new] = variables_.try_emplace({function, name});
  if (!is_new) return known->second;
  const PtxVariable *largest = nullptr; // each call declares its parameters anew
  for (const PtxVariable &one : program_.variables)
    if (one.function == function && one.name == name &&
        (largest == nullptr ||
         one.count * one.element_bytes > largest->count * largest->element_bytes))
      largest = &one;
  if (largest == nullptr) return known->second = function.empty() ? nullptr : variable("", name);

  if (largest->space == "shared" && largest->count == 0) {
    if (dynamic_shared_ == nullptr)
      dynamic_shared_ = &memory_.add(Space::shared, name, launch_.shared_bytes, 16);
    return known->second = dynamic_shared_;
  }
  StringRef position = name;
  const bool is_argument = position.consume_front(program_.kernel + "_param_");
  const Space space = largest->space == "shared"                 ? Space::shared
                      : largest->space == "global"               ? Space::global
                      : largest->space == "const" || is_argument ? Space::constant
                                                                 : Space::stack;
  Area &area =
      memory_.add(space, name, largest->count * largest->element_bytes, largest->alignment);
  known->second = &area;
  if (is_argument)
    memory_.bytes_of(launch_.arguments.at(parse_integer(position).value()))
        .copy(area.contents.data(), area.size);
  fill(area, *largest);
  return &area;
}

} // namespace spillway
