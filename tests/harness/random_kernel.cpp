#include "harness/random_kernel.h"

#include "emulator/launch.h"

#include <fmt/format.h>

#include <random>

namespace spillway {
namespace {

class Writer {
public:
  Writer(unsigned seed, Language language)
      : random_(seed), opencl_(language == Language::opencl), hip_(language == Language::hip) {}

  std::string write() {
    open();
    const std::array declarers{&Writer::load,        &Writer::load,    &Writer::cheap_integer,
                               &Writer::cheap_float, &Writer::uniform, &Writer::wide_index,
                               &Writer::wide_float,  &Writer::pointer, &Writer::several,
                               &Writer::array,       &Writer::vector,  &Writer::changing};
    for (int round = 2 + pick(2); round-- > 0;)
      for (const auto declare : shuffled(declarers)) (this->*declare)();
    if (pick(3) > 0) stack_array();
    for (const std::string &value : values_) line("acc = acc * 0.5f + {};", value);
    const std::array statements{
        &Writer::unrolled_loop, &Writer::hoisting_loop,  &Writer::branch, &Writer::exchange,
        &Writer::exchange,      &Writer::indexed_update, &Writer::call,   &Writer::overwrite};
    for (const auto statement : shuffled(statements)) (this->*statement)();
    if (pick(2) == 0) line("if ((id & 15) == {}) return;", pick(16));
    for (int row = 2; const std::string &value : shuffled(values_))
      line("out[id + {} * n] = acc = acc * 0.25f + {};", row++, value);
    return text_ + "}\n";
  }

private:
  int pick(size_t count) { return static_cast<int>(random_() % count); }
  std::string factor() { return fmt::format("0.{}f", 11 + pick(88)); }
  std::string any(const Strings &among) { return among.at(pick(among.size())); }
  std::string input() { return fmt::format("in[id + {} * n]", pick(100)); }
  std::string new_name() { return fmt::format("v{}", names_++); }
  const char *maybe_const() { return pick(2) == 0 ? "const " : ""; }
  const char *global() const { return opencl_ ? "__global " : ""; }

  template <typename List> List shuffled(List list) {
    for (size_t i = list.size(); i > 1; --i) std::swap(list[i - 1], list[pick(i)]);
    return list;
  }

  template <typename... Parts> void line(fmt::format_string<Parts...> form, Parts &&...parts) {
    text_ += "  " + fmt::format(form, std::forward<Parts>(parts)...) + "\n";
  }

  void open() {
    const char *device = opencl_ ? "" : "__device__ ";
    text_ = opencl_ ? "#pragma OPENCL FP_CONTRACT OFF\n"
            : hip_  ? "#include <hip/hip_runtime.h>\n"
                    : "";
    text_ += fmt::format(
        "{}__attribute__((noinline)) float blend(float a, float b) {{ return a * {} - b * {}; }}\n",
        device, factor(), factor());
    text_ += fmt::format("{}float gather({}const float *from, int stride, float x) {{\n", device,
                         global());
    const int count = 8 + pick(24);
    for (int i = 0; i < count; ++i) line("const float g{} = from[{} * stride] + x;", i, i);
    for (int i = 0; i < 2 * count; ++i)
      line("x = x * 0.25f + g{} * g{} * 0.01f;", i % count, pick(count));
    text_ += "  return x;\n}\n";
    text_ += opencl_ ? "__kernel void sample(__global float *restrict out, __global const float "
                       "*restrict in, int n, int m) {\n"
                     : "extern \"C\" __global__ void sample(float *__restrict__ out, const float "
                       "*__restrict__ in, int n, int m) {\n";
    constexpr int block = emulator::block_x * emulator::block_y;
    line("{} float tile[{}];", opencl_ ? "__local" : "__shared__", block);
    line("const int lane = {1} + {0} * {2};", emulator::block_x,
         opencl_ ? "get_local_id(0)" : "threadIdx.x", opencl_ ? "get_local_id(1)" : "threadIdx.y");
    line("const int id = {} * {} + lane;", opencl_ ? "get_group_id(0)" : "blockIdx.x", block);
    line("float acc = in[id];");
  }

  void declare(std::string_view type, const std::string &initialiser,
               std::string_view reading = "{}") {
    const std::string name = new_name();
    line("{}{} {} = {};", maybe_const(), type, name, initialiser);
    values_.push_back(fmt::format(fmt::runtime(reading), name));
  }

  void load() { declare("float", input()); }
  void cheap_integer() {
    declare("int", fmt::format("(id {} {}) * {}", any({"+", "^", "|"}), pick(999), 3 + pick(9)),
            "(float)({} & 31)");
  }
  void cheap_float() { declare("float", fmt::format("(float)lane * {} + {}", factor(), factor())); }
  void uniform() {
    declare("float", fmt::format("(float)m * {} + {}", factor(),
                                 pick(2) == 0 ? factor() : fmt::format("in[{}]", pick(50))));
  }
  void wide_float() {
    declare("double", fmt::format("(double){} * 0.{}", input(), 101 + pick(800)),
            "(float)({} * 1.1)");
  }
  void wide_index() {
    declare("long", fmt::format("(long)((int)({} * 500.0f) & 1023) * {}", input(), 3 + pick(9)),
            "in[{} + ((int)acc & 7)]");
  }

  void pointer() {
    const std::string name = new_name();
    line("{}const float *{} = in + id * {};", global(), name, 2 + pick(20));
    values_.push_back(name + "[(int)acc & 3]");
  }

  void several() {
    const Strings names{new_name(), new_name(), new_name()};
    line("{}float {} = {}, {} = {} * {}, {} = {};", maybe_const(), names[0], input(), names[1],
         names[0], input(), names[2], input());
    append(values_, names);
  }

  void changing() {
    const std::string name = changing_.emplace_back(new_name());
    line("float {} = {};", name,
         pick(2) == 0 ? input() : "(float)m"); // the second only starts the same in all threads
    values_.push_back(name);
  }

  void array() {
    const std::string name = arrays_.emplace_back(new_name());
    const bool zeros = pick(2) == 0;
    line("float {}[8]{};", name, zeros ? " = {0}" : "");
    line("for (int i = 0; i < {}; i++) {}[i] = in[id + (i + {}) * n];", zeros ? 5 : 8, name,
         pick(90));
    values_.push_back(
        fmt::format("{}[{}]", name, pick(2) == 0 ? "(int)acc & 7" : std::to_string(pick(8))));
  }

  void vector() {
    const std::string name = new_name();
    line("const float4 {} = (({}const float4 *)in)[id + {} * n];", name, global(), pick(20));
    append(values_, {fmt::format("{0}.x * {0}.w", name), fmt::format("({0}.y - {0}.z)", name)});
  }

  void unrolled_loop() {
    text_ += fmt::format("#pragma unroll {}\n", 16 << pick(2));
    line("for (int i = 0; i < 32; i++) {{");
    line("  acc = acc * 0.5f + in[id + i * n] * in[lane + (i + {}) * n] + {};", 32 + pick(50),
         any(values_));
    line("}}");
  }

  void hoisting_loop() {
    line("for (int t = 0; t < m; t++) {{");
    for (int i = 4 + pick(8); i-- > 0;)
      line("  acc = acc * 0.5f + in[(id * {} + {} * t) & 8191] * (float)((lane ^ {}) & 7);",
           3 + pick(40), 1 + pick(9), pick(64));
    line("  {0} = {0} * 0.5f + acc * {1};", any(changing_), factor());
    line("}}");
  }

  void branch() {
    line("if ((lane & {}) != 0) {{", 1 << pick(6));
    line("  const float own = {} * {};", any(values_), factor());
    line("  for (int t = 0; t < (lane & 3); t++) acc = acc * 0.5f + own + {};", any(values_));
    line("}} else");
    line("  {} += {};", any(changing_), any(values_));
  }

  void exchange() {
    const char *barrier = opencl_ ? "barrier(CLK_LOCAL_MEM_FENCE);" : "__syncthreads();";
    line("tile[lane] = acc + {};", any(values_));
    line("{}", barrier);
    line("acc = acc * 0.5f + tile[lane ^ {}];", 1 + pick(63));
    line("{}", barrier);
  }

  void indexed_update() {
    line("for (int t = 0; t < m; t++) {}[(t + lane) & 7] += acc * {};", any(arrays_), factor());
  }

  /// Too long for AMD to index in registers.
  void stack_array() {
    const std::string name = new_name();
    line("float {}[40] = {{0}};", name);
    line("for (int t = 0; t < 3 * m; t++) {}[(t * {} + lane) % 40] += acc + t;", name, 1 + pick(9));
    values_.push_back(
        fmt::format("{0}[lane % 40] * 0.01f + {0}[(id & 31) + {1}] * 0.02f", name, pick(9)));
  }

  void call() {
    line("acc = gather(in + id, n, acc * 0.001f);");
    if (pick(2) == 0) line("acc = blend(acc, {});", any(values_));
  }

  /// What was read from `out` cannot be read again later.
  void overwrite() {
    line("out[id + (n & 1)] = acc;");
    declare("float", "out[id]");
    line("acc = acc * 0.5f + {};", values_.back());
    line("out[id + (m & 8)] = acc;");
  }

  std::mt19937 random_;
  bool opencl_;
  bool hip_;
  std::string text_;
  int names_ = 0;
  Strings values_; ///< expressions that read each as a float
  Strings changing_;
  Strings arrays_;
};

} // namespace

std::string random_kernel(unsigned seed, Language language) {
  return Writer(seed, language).write();
}

} // namespace spillway
