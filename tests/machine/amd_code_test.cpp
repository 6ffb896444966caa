// What AMD instructions do in sequence, which LLVM's table of opcodes cannot tell.
#include "analysis/liveness.h"
#include "harness/harness.h"
#include "machine/binary.h"
#include "machine/code.h"

namespace spillway {
namespace {

Code code_of(const Strings &lines, int wave_size = 64) {
  Disassembly listing;
  for (const std::string &line : lines) listing["k"].push_back({4 * listing["k"].size(), line});
  return read_code(listing, "k", Vendor::amd, wave_size);
}

std::vector<int> pressure_of(Code code) {
  std::vector<int> counts;
  for (const Pressure &pressure : find_liveness(code).pressure)
    counts.push_back(pressure.registers);
  return counts;
}

TEST(AmdCode, AConversionToFp8KeepsWhatItDoesNotFill) {
  const auto with = [](const char *first, const char *second) {
    return pressure_of(code_of({"v_mov_b32_e32 v4, 1", "v_mov_b32_e32 v3, 2", first, second,
                                "ds_write_b32 v3, v4", "s_endpgm"}));
  };
  const char *low = "v_cvt_pk_fp8_f32 v4, v3, v3";
  EXPECT_THAT(with(low, "s_nop 0"), ElementsAre(1, 2, 2, 2, 2, 0));
  EXPECT_THAT(with(low, "v_cvt_pk_fp8_f32 v4, v3, v3 op_sel:[0,0,1]"),
              ElementsAre(1, 1, 2, 2, 2, 0));
  EXPECT_THAT(with("v_cvt_sr_fp8_f32 v4, v3, v3", "s_nop 0"), ElementsAre(1, 2, 2, 2, 2, 0));
}

TEST(AmdCode, ACopyToLdsReadsItsAddressAndWritesNoRegister) {
  for (const char *text :
       {"global_load_lds_dwordx4 v[2:3], off", "global_load_async_to_lds_b128 v1, v[2:3], off",
        "buffer_load_dwordx4 v2, s[4:7], 0 offen lds"}) {
    const Operation op = decode_amd({.text = text}, 64);
    EXPECT_EQ(std::tuple(op.kind, op.space, op.bytes),
              std::tuple(Operation::load, Space::global, 16));
    EXPECT_THAT(op.defs, IsEmpty()) << text;
    EXPECT_THAT(op.uses, testing::Each(testing::Field(&Use::role, Role::address))) << text;
  }
}

// v1 is for the `else` alone, so the lanes of the `then` need not keep it.
TEST(AmdCode, AChangeOfModeDoesNotHideAnElse) {
  const std::vector<int> counts = pressure_of(
      code_of({"v_mov_b32_e32 v1, 1", "s_and_saveexec_b32 s0, vcc_lo", "s_set_vgpr_msb 0",
               "s_cbranch_execz 1", "v_mov_b32_e32 v2, 2", "s_and_not1_saveexec_b32 s0, s0",
               "s_wait_alu 0xfffe", "s_cbranch_execz 1", "v_add_nc_u32_e32 v2, 3, v1",
               "s_or_b32 exec_lo, exec_lo, s0", "ds_store_b32 v2, v2", "s_endpgm"},
              32));
  EXPECT_EQ(counts.at(4), 1);
  EXPECT_EQ(counts.at(8), 2);
}

TEST(AmdCode, ALiteralWhereTheChipTakesNoneIsSurvived) {
  const std::string_view add_with_literal("\x00\x00\x01\xd1\xff\x02\x02\x00", 8);
  EXPECT_EQ(AmdDisassembler("gfx90a").count(add_with_literal), 1);
}

/// The last instruction's space, offset, width, and whether its address is a run-time one.
std::tuple<Space, int, int, bool> last_access(const Strings &lines, int wave_size = 64) {
  const Operation op = code_of(lines, wave_size).operations.back();
  return {op.space, op.displacement, op.bytes, op.indexed};
}

TEST(AmdCode, TheStackIsTheBufferThatTheFunctionWasHanded) {
  EXPECT_EQ(last_access({"buffer_load_ushort v1, off, s[0:3], s32 offset:6"}),
            std::tuple(Space::stack, 6, 2, false));
  EXPECT_EQ(last_access({"s_add_u32 s0, s0, s7", "s_addc_u32 s1, s1, 0",
                         "buffer_store_dword v1, v0, s[0:3], 0 offen offset:8"}),
            std::tuple(Space::stack, 8, 4, true));
  EXPECT_EQ(
      last_access({"s_mov_b64 s[10:11], s[2:3]", "s_mov_b64 s[8:9], s[0:1]",
                   "s_load_dwordx4 s[0:3], s[4:5], 0x0", "s_add_u32 s8, s8, s7",
                   "s_addc_u32 s9, s9, 0", "buffer_store_dword v1, off, s[8:11], 0 offset:12"}),
      std::tuple(Space::stack, 12, 4, false));
}

TEST(AmdCode, AProgramsOwnBufferIsGlobalWhereverItsDescriptorIs) {
  EXPECT_EQ(
      last_access({"s_load_dwordx2 s[0:1], s[4:5], 0x0", "s_mov_b32 s2, -1",
                   "s_mov_b32 s3, 0x27000", "buffer_load_dwordx4 v[0:3], v0, s[0:3], 0 offen"}),
      std::tuple(Space::global, 0, 16, true));
  EXPECT_EQ(last_access({"buffer_load_b64 v[0:1], v0, s[0:3], null offen"}),
            std::tuple(Space::global, 0, 8, true));
}

TEST(AmdCode, ALargeStackOffsetPassesThroughAnSgpr) {
  const Strings by_buffer{"s_mov_b32 s4, 0x40100",
                          "buffer_load_dword v1, off, s[0:3], s4 offset:4"};
  EXPECT_EQ(last_access(by_buffer), std::tuple(Space::stack, 4104, 4, false));
  EXPECT_EQ(last_access(by_buffer, 32), std::tuple(Space::stack, 8204, 4, false));
  EXPECT_EQ(last_access({"s_add_i32 s0, s32, 0x1010", "scratch_store_dwordx3 off, v[0:2], s0"}),
            std::tuple(Space::stack, 4112, 12, false));
  // Around a loop it is an index.
  const Code loop = code_of({"s_mov_b32 s0, 0", "scratch_load_dword v1, off, s0",
                             "s_add_i32 s0, s0, 4", "s_cbranch_scc1 65533"});
  EXPECT_TRUE(loop.operations[1].indexed);
}

/// Compiled by LLVM, and read back as any code object is.
class AmdObject : public InFolder {
protected:
  Code compiled(const std::string &chip, const std::string &body, const Strings &options = {}) {
    write("k.ll", R"(
      declare i32 @llvm.amdgcn.workitem.id.x()
      define internal i32 @square(i32 %x) noinline { %y = mul i32 %x, %x  ret i32 %y }
      define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) #0 {
        entry:
        %id = call i32 @llvm.amdgcn.workitem.id.x())" +
                      body + R"(
        ret void
      }
      attributes #0 = { "amdgpu-flat-work-group-size"="32,32" })");
    Strings llc{"llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=" + chip, "-filetype=obj", "k.ll"};
    append(llc, options);
    must_run(llc);
    must_run({"ld.lld-22", "-shared", "k.o", "-o", "k.co"});
    const std::string bytes = read_file("k.co");
    return read_code(disassemble_code_object(bytes, chip), "k", Vendor::amd,
                     read_binary(bytes).kernels.at(0).wave_size);
  }
};

TEST_F(AmdObject, Gfx1250HasVgprsPast255) {
  Code code = compiled(
      "gfx1250",
      R"(
    %p = getelementptr <32 x i32>, ptr addrspace(1) %out, i32 %id)" +
          [] {
            std::string loads;
            std::string stores;
            for (int i = 0; i < 28; ++i) {
              loads += fmt::format("\n%v{} = load volatile <32 x i32>, ptr addrspace(1) %p", i);
              stores += fmt::format("\nstore volatile <32 x i32> %v{}, ptr addrspace(1) %p", i);
            }
            return loads + stores;
          }());
  EXPECT_EQ(std::ranges::max(pressure_of(code)), 28 * 32 + 1); // and the offset
}

TEST_F(AmdObject, AMaskOf64LanesTakesTwoSgprsOnRdna) {
  const char *body = R"(
    %less = icmp ult i32 %id, %n
    %chosen = select i1 %less, i32 %id, i32 7
    store i32 %chosen, ptr addrspace(1) %out)";
  for (const size_t words : {1, 2}) {
    const Code code =
        compiled("gfx1100", body, {fmt::format("-mattr=+wavefrontsize{}", 32 * words)});
    const auto compare = std::ranges::find(code.operations, Operation::compare, &Operation::kind);
    ASSERT_NE(compare, code.operations.end());
    EXPECT_EQ(compare->defs.size(), words);
  }
}

TEST_F(AmdObject, AFarBranchIsNoReturnAndACallFindsItsFunction) {
  for (const char *chip : {"gfx90a", "gfx1200", "gfx1250"}) {
    const Code code = compiled(chip, R"(
      br label %loop
      loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      call void asm sideeffect ".space 400", ""()
      %next = add i32 %i, 1
      %again = icmp slt i32 %next, %n
      br i1 %again, label %loop, label %done
      done:
      %result = call i32 @square(i32 %id)
      store i32 %result, ptr addrspace(1) %out)",
                               {"-amdgpu-s-branch-bits=6"});
    const auto own = std::span(code.operations).first(code.own_instructions);
    EXPECT_EQ(std::ranges::count(own, Operation::back, &Operation::kind), 0) << chip;
    EXPECT_TRUE(std::ranges::any_of(code.blocks, [&](const Block &block) {
      return block.successors.size() == 1 &&
             code.blocks[block.successors[0].to].begin < block.begin &&
             code.instructions[block.end - 1].text.find("pc_") != std::string::npos;
    })) << chip;
    ASSERT_EQ(code.callees.size(), 1) << chip;
    EXPECT_EQ(code.functions[code.callees.begin()->second].symbol, "square");
  }
}

} // namespace
} // namespace spillway
