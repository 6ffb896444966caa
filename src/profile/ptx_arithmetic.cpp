// PTX's arithmetic. Approximate functions are the host's exact ones, and `.ftz` is not heeded, so
// a float may differ from a GPU's in its last bits.
#include "profile/ptx_values.h"

#include <cfenv>
#include <cmath>

namespace spillway {
namespace {

using namespace llvm;

enum Rounded { fused, quotient, root, narrowed, from_signed, from_unsigned };

/// An integer comes as its bits. Each operation rounds once.
template <typename T> T rounded(int direction, Rounded what, double a, double b, double c) {
#pragma STDC FENV_ACCESS ON
  std::fesetround(direction);
  const T result = what == from_signed     ? static_cast<T>(std::bit_cast<int64_t>(a))
                   : what == from_unsigned ? static_cast<T>(std::bit_cast<uint64_t>(a))
                   : what == narrowed      ? static_cast<T>(a)
                   : what == root          ? std::sqrt(static_cast<T>(a))
                   : what == quotient
                       ? static_cast<T>(a) / static_cast<T>(b)
                       : std::fma(static_cast<T>(a), static_cast<T>(b), static_cast<T>(c));
  std::fesetround(FE_TONEAREST);
  return result;
}

uint64_t permute(uint64_t low, uint64_t high, uint64_t selectors, uint64_t) {
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    const auto byte = static_cast<int8_t>((high << 32 | low) >> 8 * (selectors & 7));
    result |= static_cast<uint64_t>(((selectors & 8) != 0 ? byte >> 7 : byte) & 0xff) << 8 * i;
  }
  return result;
}

uint64_t low_bits(uint64_t count) {
  return maskTrailingOnes<uint64_t>(std::min<uint64_t>(count, 64));
}

uint64_t insert_field(uint64_t field, uint64_t into, uint64_t first, uint64_t count) {
  first &= 0xff;
  const uint64_t mask = first < 64 ? low_bits(count & 0xff) << first : 0;
  return (into & ~mask) | (field << first % 64 & mask);
}

/// `value` has been extended to 64 bits as its type asks.
uint64_t extract_field(uint64_t value, uint64_t first, uint64_t count, uint64_t is_signed) {
  first &= 0xff, count &= 0xff;
  if (is_signed == 0) return first < 64 ? value >> first & low_bits(count) : 0;
  const int64_t shifted = static_cast<int64_t>(value) >> std::min<uint64_t>(first, 63);
  return count == 0 ? 0 : SignExtend64(shifted, std::min<uint64_t>(count, 64));
}

class Arithmetic {
public:
  Arithmetic(const PtxOperation &operation, PtxValues &values)
      : op_(operation), name_(operation.name()), types_(operation.types()), values_(values),
        b_(values.builder) {
    if (types_.empty() || op_.operands.size() < 2) throw NotRunnable{};
    type_ = types_.back();
    signed_ = type_.starts_with('s');
    bits_ = bits_of_type(type_);
  }

  void lift() {
    if (name_ == "mov") return move();
    if (name_ == "setp") return set_predicate();
    Value *result = name_ == "selp"          ? b_.CreateSelect(in(3, "pred"), in(1), in(2))
                    : name_ == "set"         ? set()
                    : name_ == "cvt"         ? convert()
                    : type_.starts_with('f') ? saturated(of_floats())
                                             : of_integers();
    values_.write(op_.operands[0], result, types_.front().starts_with('s'));
  }

private:
  Value *in(size_t i, std::string_view type = {}) {
    if (i >= op_.operands.size()) throw NotRunnable{};
    return values_.read(op_.operands[i], type.empty() ? type_ : type);
  }
  Value *unary(Intrinsic::ID id, Value *x) { return b_.CreateUnaryIntrinsic(id, x); }
  Value *binary(Intrinsic::ID id, Value *x, Value *y) { return b_.CreateBinaryIntrinsic(id, x, y); }
  Value *resized(Value *x, int bits) { return b_.CreateIntCast(x, b_.getIntNTy(bits), signed_); }
  static Constant *real(const Value *like, double x) { return ConstantFP::get(like->getType(), x); }

  /// `mov.b64 {lo, hi}, x` unpacks, and `mov.b64 x, {lo, hi}` packs.
  void move() {
    const Strings to = items_of(op_.operands[0]);
    const Strings from = items_of(op_.operands[1]);
    if (op_.has("v2") || op_.has("v4") || to.empty() || from.empty()) throw NotRunnable{};
    Value *whole = from.size() == 1 ? values_.read(from[0], type_) : b_.getIntN(bits_, 0);
    for (size_t i = 0, each = bits_ / from.size(); from.size() > 1 && i < from.size(); ++i)
      whole = b_.CreateOr(
          whole, b_.CreateShl(resized(values_.read(from[i], "b" + std::to_string(each)), bits_),
                              i * each));
    for (size_t i = 0; i < to.size(); ++i)
      values_.write(to[i], i == 0 ? whole : b_.CreateLShr(whole, i * bits_ / to.size()));
  }

  Value *comparison() {
    using P = CmpInst::Predicate;
    static const std::map<std::string, std::array<P, 3>> kinds{
        // unsigned, signed, float
        {"eq", {P::ICMP_EQ, P::ICMP_EQ, P::FCMP_OEQ}},
        {"ne", {P::ICMP_NE, P::ICMP_NE, P::FCMP_ONE}},
        {"lt", {P::ICMP_ULT, P::ICMP_SLT, P::FCMP_OLT}},
        {"le", {P::ICMP_ULE, P::ICMP_SLE, P::FCMP_OLE}},
        {"gt", {P::ICMP_UGT, P::ICMP_SGT, P::FCMP_OGT}},
        {"ge", {P::ICMP_UGE, P::ICMP_SGE, P::FCMP_OGE}},
        {"lo", {P::ICMP_ULT, P::ICMP_ULT}},
        {"ls", {P::ICMP_ULE, P::ICMP_ULE}},
        {"hi", {P::ICMP_UGT, P::ICMP_UGT}},
        {"hs", {P::ICMP_UGE, P::ICMP_UGE}},
        {"num", {P::ICMP_EQ, P::ICMP_EQ, P::FCMP_ORD}},
        {"nan", {P::ICMP_NE, P::ICMP_NE, P::FCMP_UNO}}};
    StringRef how = op_.opcode[1];
    const bool unordered = how.consume_back("u");
    if (!kinds.contains(how.str()) || type_.ends_with("x2")) throw NotRunnable{};
    const P kind = kinds.at(how.str())[type_.starts_with('f') ? 2 : static_cast<int>(signed_)];
    return b_.CreateCmp(unordered ? CmpInst::getUnorderedPredicate(kind) : kind, in(1), in(2));
  }

  Value *combined(Value *test) {
    return op_.has("and")   ? b_.CreateAnd(test, in(3, "pred"))
           : op_.has("or")  ? b_.CreateOr(test, in(3, "pred"))
           : op_.has("xor") ? b_.CreateXor(test, in(3, "pred"))
                            : test;
  }

  void set_predicate() {
    const auto [first, second] = StringRef(op_.operands[0]).split('|');
    Value *test = comparison();
    Value *opposite = combined(b_.CreateNot(test));
    values_.write(first.str(), combined(test));
    if (!second.empty()) values_.write(second.str(), opposite);
  }

  Value *set() {
    Type *type = values_.type_of(types_.front());
    Value *test = combined(comparison());
    return type->isIntegerTy() ? b_.CreateSExt(test, type) : b_.CreateUIToFP(test, type);
  }

  Value *saturated(Value *x) {
    if (!op_.has("sat")) return x;
    return binary(Intrinsic::minnum, binary(Intrinsic::maxnum, x, real(x, 0)), real(x, 1));
  }

  bool is_directed() const { return op_.has("rz") || op_.has("rm") || op_.has("rp"); }

  Value *round_on_host(Type *to, Rounded what, std::array<Value *, 3> operands) {
    if (!to->isFloatTy() && !to->isDoubleTy()) throw NotRunnable{};
    for (Value *&x : operands)
      x = x->getType()->isIntegerTy() ? b_.CreateBitCast(resized(x, 64), b_.getDoubleTy())
                                      : b_.CreateFPCast(x, b_.getDoubleTy());
    const int direction = op_.has("rz") ? FE_TOWARDZERO : op_.has("rm") ? FE_DOWNWARD : FE_UPWARD;
    return b_.call_host(
        to->isDoubleTy() ? reinterpret_cast<const void *>(rounded<double>)
                         : reinterpret_cast<const void *>(rounded<float>),
        to, {b_.getInt32(direction), b_.getInt32(what), operands[0], operands[1], operands[2]});
  }

  Value *clamped(Value *x, const std::string &type) {
    const int bits = bits_of_type(type);
    const bool to_signed = type.starts_with('s');
    const APInt least = to_signed ? APInt::getSignedMinValue(bits).sext(128) : APInt(128, 0);
    const APInt most = APInt::getLowBitsSet(128, to_signed ? bits - 1 : bits);
    return binary(Intrinsic::smin, binary(Intrinsic::smax, resized(x, 128), b_.getInt(least)),
                  b_.getInt(most));
  }

  Value *convert() {
    Type *to = values_.type_of(types_.front());
    if (op_.has("relu") || op_.has("pack") || types_.size() != 2) throw NotRunnable{};
    if (is_directed())
      return saturated(round_on_host(to,
                                     type_.starts_with('f') ? narrowed
                                     : signed_              ? from_signed
                                                            : from_unsigned,
                                     {in(1), in(1), in(1)}));
    if (to->isVectorTy())
      return b_.CreateFPTrunc(
          b_.CreateInsertElement(b_.CreateVectorSplat(2, in(2)), in(1), uint64_t{1}), to);
    Value *x = in(1);
    if (x->getType()->isIntegerTy() && to->isIntegerTy())
      return b_.CreateIntCast(op_.has("sat") ? clamped(x, types_.front()) : x, to, signed_);
    for (const auto &[word, id] : {std::pair{"rni", Intrinsic::roundeven},
                                   {"rzi", Intrinsic::trunc},
                                   {"rmi", Intrinsic::floor},
                                   {"rpi", Intrinsic::ceil}})
      if (op_.has(word)) x = unary(id, x);
    if (to->isIntegerTy())
      return b_.CreateIntrinsic(
          to, types_.front().starts_with('s') ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, {x});
    Type *step = to->isHalfTy() ? b_.getFloatTy() : to;
    x = !x->getType()->isIntegerTy() ? b_.CreateFPCast(x, step)
        : signed_                    ? b_.CreateSIToFP(x, step)
                                     : b_.CreateUIToFP(x, step);
    return saturated(b_.CreateFPCast(x, to));
  }

  /// A sum and a product are both a fused multiply and add.
  Value *directed(Value *x) {
    Type *type = x->getType();
    if (name_ == "sqrt") return round_on_host(type, root, {x, x, x});
    if (name_ == "rcp") return round_on_host(type, quotient, {real(x, 1), x, x});
    if (name_ == "div") return round_on_host(type, quotient, {x, in(2), x});
    if (name_ == "add") return round_on_host(type, fused, {x, real(x, 1), in(2)});
    if (name_ == "sub") return round_on_host(type, fused, {in(2), real(x, -1), x});
    Value *zero = real(x, op_.has("rm") ? 0.0 : -0.0);
    return round_on_host(type, fused, {x, in(2), name_ == "mul" ? zero : in(3)});
  }

  Value *of_floats() {
    static const std::map<std::string, Intrinsic::ID> functions{
        {"abs", Intrinsic::fabs}, {"sqrt", Intrinsic::sqrt}, {"sin", Intrinsic::sin},
        {"cos", Intrinsic::cos},  {"lg2", Intrinsic::log2},  {"ex2", Intrinsic::exp2},
        {"tanh", Intrinsic::tanh}};
    Value *x = in(1);
    if (op_.has("relu") || op_.has("xorsign")) throw NotRunnable{};
    if (is_directed()) return directed(x);
    if (functions.contains(name_)) return unary(functions.at(name_), x);
    if (name_ == "neg") return b_.CreateFNeg(x);
    if (name_ == "rcp") return b_.CreateFDiv(real(x, 1), x);
    if (name_ == "rsqrt") return b_.CreateFDiv(real(x, 1), unary(Intrinsic::sqrt, x));
    if (name_ == "testp" && op_.has("finite")) return b_.createIsFPClass(x, fcFinite);
    if (name_ == "testp" && op_.has("infinite")) return b_.createIsFPClass(x, fcInf);
    Value *y = in(2);
    if (name_ == "add") return b_.CreateFAdd(x, y);
    if (name_ == "sub") return b_.CreateFSub(x, y);
    if (name_ == "mul") return b_.CreateFMul(x, y);
    if (name_ == "div") return b_.CreateFDiv(x, y);
    if (name_ == "min")
      return binary(op_.has("NaN") ? Intrinsic::minimum : Intrinsic::minnum, x, y);
    if (name_ == "max")
      return binary(op_.has("NaN") ? Intrinsic::maximum : Intrinsic::maxnum, x, y);
    if (name_ == "copysign") return binary(Intrinsic::copysign, y, x);
    if (name_ == "fma" || name_ == "mad")
      return b_.CreateIntrinsic(x->getType(), Intrinsic::fma, {x, y, in(3)});
    throw NotRunnable{};
  }

  Value *product() {
    const bool short_factors = name_.ends_with("24");
    const auto factor = [&](int i) {
      return resized(short_factors ? resized(in(i), 24) : in(i), 2 * bits_);
    };
    Value *whole = b_.CreateMul(factor(1), factor(2));
    if (op_.has("wide")) return whole;
    return resized(op_.has("hi") ? b_.CreateLShr(whole, short_factors ? 16 : bits_) : whole, bits_);
  }

  /// With the carry flag, which `addc`, `subc` and `madc` read and `.cc` writes.
  Value *sum(Value *x, Value *y) {
    const auto kind = name_.starts_with("sub") ? llvm::Instruction::Sub : llvm::Instruction::Add;
    if (op_.has("sat"))
      return binary(name_ == "sub" ? Intrinsic::ssub_sat : Intrinsic::sadd_sat, x, y);
    if (!op_.has("cc") && !name_.ends_with('c')) return b_.CreateBinOp(kind, x, y);
    const auto wide = [&](Value *part) { return b_.CreateZExt(part, b_.getIntNTy(2 * bits_)); };
    Value *all = b_.CreateBinOp(kind, wide(x), wide(y));
    if (name_.ends_with('c')) all = b_.CreateBinOp(kind, all, wide(values_.read("%carry", "pred")));
    if (op_.has("cc")) values_.write("%carry", b_.CreateIsNotNull(b_.CreateLShr(all, bits_)));
    return resized(all, bits_);
  }

  Value *shifted(Value *x) {
    Value *count = in(2, "u32");
    Value *within =
        b_.CreateZExtOrTrunc(binary(Intrinsic::umin, count, b_.getInt32(bits_ - 1)), x->getType());
    if (name_ == "shr" && signed_) return b_.CreateAShr(x, within);
    return b_.CreateSelect(b_.CreateICmpULT(count, b_.getInt32(bits_)),
                           name_ == "shl" ? b_.CreateShl(x, within) : b_.CreateLShr(x, within),
                           b_.getIntN(bits_, 0));
  }

  Value *funnelled() {
    Value *both = b_.CreateOr(b_.CreateShl(resized(in(2), 64), 32), resized(in(1), 64));
    Value *count = resized(op_.has("clamp") ? binary(Intrinsic::umin, in(3), b_.getInt32(32))
                                            : b_.CreateAnd(in(3), 31),
                           64);
    return op_.has("l") ? b_.CreateLShr(b_.CreateShl(both, count), 32) : b_.CreateLShr(both, count);
  }

  Value *by_truth_table() {
    const uint64_t table = parse_ptx_literal(op_.operands.back(), 32).value_or(0);
    Value *result = b_.getInt32(0);
    for (int row = 0; row < 8; ++row) {
      const auto term = [&](int i) {
        return (row >> (3 - i) & 1) != 0 ? in(i) : b_.CreateNot(in(i));
      };
      if ((table >> row & 1) != 0)
        result = b_.CreateOr(result, b_.CreateAnd({term(1), term(2), term(3)}));
    }
    return result;
  }

  /// `dp4a` multiplies four bytes by four, and `dp2a` two halves by two bytes.
  Value *dot_product() {
    const int count = name_ == "dp4a" ? 4 : 2;
    const auto part = [&](int operand, int first, int bits) {
      return b_.CreateIntCast(b_.CreateTrunc(b_.CreateLShr(in(operand), first), b_.getIntNTy(bits)),
                              b_.getInt32Ty(), types_.at(operand - 1).starts_with('s'));
    };
    Value *total = in(3);
    for (int i = 0; i < count; ++i)
      total = b_.CreateAdd(total, b_.CreateMul(part(1, i * 32 / count, 32 / count),
                                               part(2, 8 * (op_.has("hi") ? i + 2 : i), 8)));
    return total;
  }

  Value *on_host(uint64_t (*function)(uint64_t, uint64_t, uint64_t, uint64_t),
                 std::array<Value *, 4> arguments) {
    for (Value *&argument : arguments) argument = resized(argument, 64);
    return b_.call_host(reinterpret_cast<const void *>(function), b_.getInt64Ty(), arguments);
  }

  Value *of_bits(Value *x) {
    const auto leading_zeros = [&] { return binary(Intrinsic::ctlz, x, b_.getFalse()); };
    if (name_ == "not") return b_.CreateNot(x);
    if (name_ == "and") return b_.CreateAnd(x, in(2));
    if (name_ == "or") return b_.CreateOr(x, in(2));
    if (name_ == "xor") return b_.CreateXor(x, in(2));
    if (name_ == "shl" || name_ == "shr") return shifted(x);
    if (name_ == "shf") return funnelled();
    if (name_ == "lop3") return by_truth_table();
    if (name_ == "popc") return unary(Intrinsic::ctpop, x);
    if (name_ == "brev") return unary(Intrinsic::bitreverse, x);
    if (name_ == "clz") return leading_zeros();
    if (name_ == "bfind" && !signed_)
      return op_.has("shiftamt")
                 ? b_.CreateOr(leading_zeros(), b_.CreateSExt(b_.CreateIsNull(x), x->getType()))
                 : b_.CreateSub(b_.getIntN(bits_, bits_ - 1), leading_zeros());
    if (name_ == "prmt" && op_.opcode.size() == 2) return on_host(permute, {x, in(2), in(3), x});
    if (name_ == "bfi") return on_host(insert_field, {x, in(2), in(3, "u32"), in(4, "u32")});
    if (name_ == "bfe")
      return on_host(extract_field, {x, in(2, "u32"), in(3, "u32"), b_.getInt64(signed_ ? 1 : 0)});
    throw NotRunnable{};
  }

  Value *of_integers() {
    using Kind = llvm::Instruction;
    Value *x = in(1);
    const auto least = [&] {
      return binary(signed_ ? Intrinsic::smin : Intrinsic::umin, x, in(2));
    };
    const auto most = [&] { return binary(signed_ ? Intrinsic::smax : Intrinsic::umax, x, in(2)); };
    if (name_.starts_with("add") || name_.starts_with("sub")) return sum(x, in(2));
    if (name_.starts_with("mul")) return product();
    if (name_.starts_with("mad"))
      return sum(product(), in(3, "b" + std::to_string(op_.has("wide") ? 2 * bits_ : bits_)));
    if (name_ == "div") return b_.divide(signed_ ? Kind::SDiv : Kind::UDiv, x, in(2));
    if (name_ == "rem") return b_.divide(signed_ ? Kind::SRem : Kind::URem, x, in(2));
    if (name_ == "min" && !op_.has("relu")) return least();
    if (name_ == "max" && !op_.has("relu")) return most();
    if (name_ == "sad") return b_.CreateAdd(b_.CreateSub(most(), least()), in(3));
    if (name_ == "abs") return binary(Intrinsic::abs, x, b_.getFalse());
    if (name_ == "neg") return b_.CreateNeg(x);
    if (name_ == "dp4a" || name_ == "dp2a") return dot_product();
    return of_bits(x);
  }

  const PtxOperation &op_;
  const std::string &name_;
  Strings types_;
  PtxValues &values_;
  PortableBuilder &b_;
  std::string type_; ///< of the sources
  bool signed_ = false;
  int bits_ = 0;
};

} // namespace

void lift_arithmetic(const PtxOperation &operation, PtxValues &values) {
  Arithmetic(operation, values).lift();
}

} // namespace spillway
